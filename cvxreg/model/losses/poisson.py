"""The Poisson loss, for counts."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ...arithmetic.rounding import Floats
from ..inputs import require_non_negative
from ..variables import Variables
from .regression import LogLink


class PoissonLoss(LogLink):
    """The weighted mean of eᵐ − y·m, for y ≥ 0. The logarithm of an exposure is an `offset`."""

    kind = "poisson"
    error_name = "mean Poisson loss"

    def _check_domain(self, y: Any) -> None:
        require_non_negative(y, "y")

    def expression(self, variables: Variables) -> cp.Expression:
        m, y = self._predictions_less(variables, 0), variables.constant(self._exact_y)
        return self._weighted_mean(variables, cp.exp(m) - cp.multiply(y, m))

    def row_losses(self, margins: Floats) -> Floats:
        return self.predicted(margins) - self.y * margins

    @property
    def typical_curvature(self) -> float:
        return self._mean(self.y)

    def formula(self) -> str:
        return self._over_rows("exp(mᵢ) − yᵢmᵢ")
