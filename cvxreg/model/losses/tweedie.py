"""The Tweedie loss between Poisson's and the gamma, for amounts that may be zero."""

from __future__ import annotations

from typing import Any, Unpack

import cvxpy as cp

from ...arithmetic.rounding import Floats, rational
from ..inputs import plain, require_non_negative, show, strictly_between
from ..variables import Variables
from .base import Options
from .regression import LogLink


class TweedieLoss(LogLink):
    """The weighted mean of e^((2−p)m)/(2 − p) − y·e^((1−p)m)/(1 − p), for y ≥ 0 and 1 < p < 2."""

    kind = "tweedie"
    parameter_names = ("power",)
    error_name = "mean Tweedie loss"

    def __init__(self, X: Any, y: Any, power: Any, **options: Unpack[Options]) -> None:
        self.power = plain(strictly_between(power, "power", 1, 2))
        super().__init__(X, y, **options)

    def _check_domain(self, y: Any) -> None:
        require_non_negative(y, "y")

    def expression(self, variables: Variables) -> cp.Expression:
        m, y = self._predictions_less(variables, 0), variables.constant(self._exact_y)
        up, down = (variables.number(x) for x in self._rates)
        rising = self._weighted_mean(variables, cp.exp(up * m))
        falling = self._weighted_mean(variables, cp.multiply(y, cp.exp(-(down * m))))
        return rising / up + falling / down

    @property
    def _rates(self) -> tuple[Any, Any]:
        return 2 - rational(self.power), rational(self.power) - 1

    def row_losses(self, margins: Floats) -> Floats:
        up, down = map(float, self._rates)
        return self.predicted(up * margins) / up + self.y * self.predicted(-down * margins) / down

    @property
    def typical_curvature(self) -> float:
        return self._mean(self.y) ** float(2 - self.power)

    def formula(self) -> str:
        up, down = (f"({k} − {show(self.power)})" for k in (2, 1))
        return self._over_rows(f"exp({up}mᵢ)/{up} − yᵢ·exp({down}mᵢ)/{down}")
