"""The sum of absolute values, Σⱼ wⱼ·|θⱼ|."""

import cvxpy as cp

from ..formulation import Variables
from ..losses.base import Loss
from ..separable import Separable, non_zero
from .base import ConvexRegularizer


class L1(ConvexRegularizer):
    """Σⱼ wⱼ·|θⱼ|.

    `weights` is a vector, or a mapping from columns whose weight is not 1. With `standardize`,
    θⱼ is measured in units of column j's standard deviation sⱼ: Σⱼ wⱼ·sⱼ·|θⱼ|.
    """

    kind = "l1"

    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        units = loss.standard_deviations if self.standardize else 1.0
        return (self._float_weights(loss) * units) @ cp.abs(variables.coef)

    def convex_part(self, loss: Loss) -> Separable:
        weights = self.given_weights(loss)
        if self.standardize:
            weights = [s * w for s, w in zip(loss.exact_deviations, weights, strict=True)]
        return Separable(absolute=non_zero(enumerate(weights)))

    def formula(self) -> str:
        return f"Σ {self._weight_symbol()}{'sⱼ' if self.standardize else ''}|θⱼ|"
