"""Huber's loss: squares near zero, and absolute values beyond a threshold."""

from __future__ import annotations

from typing import Any, Unpack

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Floats, rational
from ..inputs import plain, show, strictly_between
from ..variables import Variables
from .base import Options
from .regression import Regression


class HuberLoss(Regression):
    """The weighted sum of r² where |r| ≤ threshold, and 2·threshold·|r| − threshold² beyond.

    r is the residual m − y. This is CVXPY's `huber`, which is twice SciPy's.
    """

    kind = "huber"
    parameter_names = ("threshold",)
    is_mean = False
    error_name = "mean Huber loss"

    def __init__(self, X: Any, y: Any, threshold: Any, **options: Unpack[Options]) -> None:
        self.threshold = plain(strictly_between(threshold, "threshold", 0))
        super().__init__(X, y, **options)

    def expression(self, variables: Variables) -> cp.Expression:
        # CVXPY asks for the threshold's sign, which only a literal has.
        threshold = variables._replace(is_literal=True).number(rational(self.threshold))
        terms = cp.huber(self._predictions_less(variables, 1), threshold)
        return self._weighted_sum(variables, terms)

    def row_losses(self, margins: Floats) -> Floats:
        sizes = np.abs(margins - self.y)
        inside = np.minimum(sizes, float(self.threshold))
        return inside * (2 * sizes - inside)

    @property
    def typical_curvature(self) -> float:
        return 2 / max(1.0, self._spread / float(self.threshold))

    def formula(self) -> str:
        return self._over_rows(f"huber(mᵢ − yᵢ, {show(self.threshold)})")
