"""The squared Euclidean norm, Σⱼ wⱼ·θⱼ²."""

import cvxpy as cp
import numpy as np

from ..formulation import Variables
from ..losses.base import Loss
from ..separable import Separable, non_zero
from .base import ConvexRegularizer


class L2(ConvexRegularizer):
    """Σⱼ wⱼ·θⱼ², which is θᵀθ without weights.

    `weights` is a vector, or a mapping from columns whose weight is not 1. With `standardize`,
    θⱼ is measured in units of column j's standard deviation sⱼ: Σⱼ wⱼ·(sⱼ·θⱼ)².
    """

    kind = "l2"

    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        # Not norm(θ) ≤ √C: the dual value of this form is λ itself.
        if not self.arguments():
            return cp.sum_squares(variables.coef)
        units = loss.standard_deviations if self.standardize else 1.0
        scales = np.sqrt(self._float_weights(loss)) * units
        return cp.sum_squares(cp.multiply(scales, variables.coef))

    def convex_part(self, loss: Loss) -> Separable:
        weights = self.given_weights(loss)
        if self.standardize:
            weights = [w * variance for w, variance in zip(weights, loss.variances, strict=True)]
        return Separable(square=non_zero(enumerate(weights)))

    def formula(self) -> str:
        if not self.arguments():
            return "θᵀθ"
        return f"Σ {self._weight_symbol()}{'(sⱼθⱼ)²' if self.standardize else 'θⱼ²'}"
