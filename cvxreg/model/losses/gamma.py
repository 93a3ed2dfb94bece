"""The gamma loss, for positive amounts."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ...arithmetic.rounding import Floats
from ..inputs import refuse_where
from ..variables import Variables
from .regression import LogLink


class GammaLoss(LogLink):
    """The weighted mean of m + y·e⁻ᵐ, for y > 0."""

    kind = "gamma"
    error_name = "mean gamma loss"

    def _check_domain(self, y: Any) -> None:
        refuse_where(y <= 0, y, "y", "be positive")

    def expression(self, variables: Variables) -> cp.Expression:
        m, y = self._predictions_less(variables, 0), variables.constant(self._exact_y)
        return self._weighted_mean(variables, m + cp.multiply(y, cp.exp(-m)))

    def row_losses(self, margins: Floats) -> Floats:
        return margins + self.y * self.predicted(-margins)

    def formula(self) -> str:
        return self._over_rows("mᵢ + yᵢ·exp(−mᵢ)")
