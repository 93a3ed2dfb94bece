"""The quantile, or pinball, loss."""

from __future__ import annotations

from typing import Any, Unpack

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Floats, rational
from ..inputs import plain, show, strictly_between
from ..variables import Variables
from .base import Options
from .regression import Regression


class QuantileLoss(Regression):
    """The weighted sum of q·(y − m)₊ + (1 − q)·(m − y)₊, for a quantile q between 0 and 1."""

    kind = "quantile"
    parameter_names = ("quantile",)
    is_mean = False
    error_name = "mean pinball loss"

    def __init__(self, X: Any, y: Any, quantile: Any, **options: Unpack[Options]) -> None:
        self.quantile = plain(strictly_between(quantile, "quantile", 0, 1))
        super().__init__(X, y, **options)

    def expression(self, variables: Variables) -> cp.Expression:
        # It is r₊ − q·r for r = m − y, which has one kink a row.
        r, q = self._predictions_less(variables, 1), variables.number(rational(self.quantile))
        return self._weighted_sum(variables, cp.pos(r)) - q * self._weighted_sum(variables, r)

    def row_losses(self, margins: Floats) -> Floats:
        r = margins - self.y
        return np.maximum(-float(self.quantile) * r, float(1 - self.quantile) * r)

    @property
    def typical_curvature(self) -> float:
        return 1 / (self._spread or 1.0)

    def formula(self) -> str:
        q = show(self.quantile)
        return self._over_rows(f"{q}·(yᵢ − mᵢ)₊ + (1 − {q})·(mᵢ − yᵢ)₊")
