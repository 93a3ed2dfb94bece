"""The sum of absolute values, Σⱼ wⱼ·|θⱼ|."""

import cvxpy as cp

from ..variables import Columns, Variables
from .base import ConvexRegularizer


class L1(ConvexRegularizer):
    """Σⱼ wⱼ·|θⱼ|.

    `weights` is a vector, or a mapping from columns whose weight is not 1. With `standardize`,
    θⱼ is measured in units of column j's standard deviation sⱼ: Σⱼ wⱼ·sⱼ·|θⱼ|.

    With a matrix D as `operator` it is ‖Dθ‖₁, which for differences is the total variation.
    """

    kind = "l1"

    def _of_row(self, variables: Variables, loss: Columns) -> cp.Expression:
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
