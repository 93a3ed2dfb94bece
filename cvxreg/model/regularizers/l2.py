"""The squared Euclidean norm, Σⱼ wⱼ·θⱼ²."""

from typing import Any

import cvxpy as cp

from ...arithmetic.rounding import ZERO
from ...inputs.columns import PerColumn
from ..losses.base import Loss
from ..variables import Variables
from .base import ConvexRegularizer


class L2(ConvexRegularizer):
    """The sum of squares, Σⱼ wⱼ·(θⱼ − cⱼ)², which by default is θᵀθ. It is ridge's regularizer.

    Use it as a penalty, `loss + lam * L2()`, or as a budget, `L2() <= C`. Neither takes a root.

    Parameters
    ----------
    weights : number, array or mapping, optional
        The wⱼ, which are 1 by default. A mapping gives them for some columns. A weight of 0 leaves
        its column unpenalized.
    standardize : bool, default False
        Whether θⱼ is measured in column j's standard deviation sⱼ, so that sⱼ·θⱼ stands for it.
    center : number, array or mapping, optional
        The cⱼ towards which the coefficients shrink, which are 0 by default.
    operator : matrix, optional
        With a matrix D, the regularizer is ‖D(θ − c)‖².

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> cr.Problem(loss + 1 * cr.L2()).solve().coef
    array([1.5, 0.5])
    """

    kind = "l2"

    def __init__(
        self,
        weights: Any = None,
        standardize: bool = False,
        *,
        center: Any = None,
        operator: Any = None,
    ) -> None:
        super().__init__(weights, standardize, operator=operator)
        self._center = None if center is None else PerColumn(center, "center")

    @property
    def center(self) -> Any:
        return None if self._center is None else self._center.given

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | ({} if self._center is None else {"center": self.center})

    def _of_row(self, variables: Variables, loss: Loss) -> cp.Expression:
        theta = variables.coef
        if self._center is not None:
            theta = theta - variables.vector(self._center.resolve(loss.names, ZERO))
        if self.operator is not None:
            theta = self.operator.times(theta, variables, loss.names)
        # Not norm(θ) ≤ √C: the dual value of this form is λ itself.
        if self._weights is None and not self.standardize:
            return cp.sum_squares(theta)
        weights = self.given_weights(loss)
        if self.standardize:
            weights = [w * variance for w, variance in zip(weights, loss.variances, strict=True)]
        return variables.vector(weights) @ cp.square(theta)

    def formula(self) -> str:
        if not self.arguments():
            return "θᵀθ"
        whole, entry = ("θ", "θⱼ") if self._center is None else ("(θ − center)", "(θⱼ − centerⱼ)")
        if self.operator is not None:
            return f"‖D{whole}‖²"
        return f"Σ {self._weight_symbol()}{f'(sⱼ{entry})' if self.standardize else entry}²"
