"""The sum of absolute values, Σⱼ wⱼ·|θⱼ|."""

import cvxpy as cp

from ..losses.base import Loss
from ..variables import Variables
from .base import ConvexRegularizer


class L1(ConvexRegularizer):
    """The sum of absolute values, Σⱼ wⱼ·|θⱼ|. It is the lasso's regularizer, and selects columns.

    Use it as a penalty, `loss + lam * L1()`, or as a budget, `L1() <= C`.

    Parameters
    ----------
    weights : number, array or mapping, optional
        The wⱼ, which are 1 by default. A mapping gives them for some columns. A weight of 0 leaves
        its column unpenalized.
    standardize : bool, default False
        Whether θⱼ is measured in column j's standard deviation sⱼ, so that sⱼ·θⱼ stands for it.
    operator : matrix, optional
        With a matrix D, the regularizer is ‖Dθ‖₁. If D takes differences, that is total variation.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> cr.Problem(loss + 4 * cr.L1()).solve().coef
    array([1., 0.])
    """

    kind = "l1"

    def _of_row(self, variables: Variables, loss: Loss) -> cp.Expression:
        if self.operator is not None:
            return cp.norm1(self.operator.times(variables.coef, variables, loss.names))
        if not self.arguments():
            return cp.norm1(variables.coef)
        weights = self.given_weights(loss)
        if self.standardize:
            weights = [s * w for s, w in zip(loss.exact_deviations, weights, strict=True)]
        return variables.vector(weights) @ cp.abs(variables.coef)

    def formula(self) -> str:
        if self.operator is not None:
            return "‖Dθ‖₁"
        return f"Σ {self._weight_symbol()}{'sⱼ' if self.standardize else ''}|θⱼ|"
