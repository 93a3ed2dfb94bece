"""Σᵢ wᵢ·log(1 + exp(mᵢ)). With p = h′, h″ = p(1 − p) and h‴ = h″·(1 − 2p), so |h‴| ≤ h″."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb, fmpq
from scipy.special import expit

from ...arithmetic.real import Number
from ...arithmetic.rounding import ZERO, Floats
from .. import formulas
from ..arguments import elementwise
from ..atom import Recession
from ..exponential import Exponential, SlopeForm, probability_forms
from ..rule import Rule


class Logistic(Exponential):
    @property
    def formula(self) -> formulas.Formula:
        return formulas.Logistic()

    def at(self, rows: Any, weights: Any) -> tuple[arb, Any, Any]:
        """With e = exp(m): h = log(1 + e), h′ = e/(1 + e), h″ = e/(1 + e)²."""
        odds = np.exp(rows)
        terms, whole = np.log1p(odds), odds + 1.0
        if weights is not None:
            terms, odds = terms * weights, odds * weights
        slopes = odds / whole
        return arb(terms.sum()), slopes, slopes / whole

    def slope_forms(self, rows: list[Number]) -> list[SlopeForm]:
        return [probability_forms([m])[0] for m in rows]

    def recession(self, direction: Sequence[fmpq]) -> Recession:
        rates, denominator = self.rates(direction)
        pairs = zip(rates, self.data.exact_weights, strict=True)
        slope = sum((weight * rate for rate, weight in pairs if rate > 0), ZERO)
        return Recession(slope * self.factor / denominator, any(rates))

    def float_value(self, u: Floats) -> float:
        rows = self.float_rows(u)
        return float(self.float_weights @ (np.maximum(rows, 0) + np.log1p(np.exp(-np.abs(rows)))))

    def float_row_slopes(self, u: Floats) -> Floats:
        return self.float_weights * expit(self.float_rows(u))

    def float_row_curvature(self, u: Floats) -> Floats:
        return np.sqrt(self.float_weights) / (2 * np.cosh(self.float_rows(u) / 2))

    def expression(self, rows: Any) -> Any:
        return self.float_weights @ cp.logistic(rows)


RULES: dict[type, Rule] = {
    cp.logistic: lambda node, reader: elementwise(Logistic, reader.affine(node))
}
