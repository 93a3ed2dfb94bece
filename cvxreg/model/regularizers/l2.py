"""The squared Euclidean norm, Σⱼ wⱼ·θⱼ²."""

import cvxpy as cp

from ..variables import Columns, Variables
from .base import ConvexRegularizer


class L2(ConvexRegularizer):
    """Σⱼ wⱼ·θⱼ², which is θᵀθ without weights.

    `weights` is a vector, or a mapping from columns whose weight is not 1. With `standardize`,
    θⱼ is measured in units of column j's standard deviation sⱼ: Σⱼ wⱼ·(sⱼ·θⱼ)².
    """

    kind = "l2"

    def expression(self, variables: Variables, loss: Columns) -> cp.Expression:
        # Not norm(θ) ≤ √C: the dual value of this form is λ itself.
        if not self.arguments():
            return cp.sum_squares(variables.coef)
        weights = self.given_weights(loss)
        if self.standardize:
            weights = [w * variance for w, variance in zip(weights, loss.variances, strict=True)]
        return variables.vector(weights) @ cp.square(variables.coef)

    def formula(self) -> str:
        if not self.arguments():
            return "θᵀθ"
        return f"Σ {self._weight_symbol()}{'(sⱼθⱼ)²' if self.standardize else 'θⱼ²'}"
