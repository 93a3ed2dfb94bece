"""Σᵢ wᵢ·exp(mᵢ). Each term is its own slope and curvature."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb, fmpq

from ...arithmetic.real import Number
from ...arithmetic.rounding import ONE, ZERO, Floats
from .. import formulas
from ..arguments import elementwise
from ..atom import Recession
from ..exponential import Exponential, SlopeForm, spelled
from ..rule import Rule


class Exp(Exponential):
    @property
    def formula(self) -> formulas.Formula:
        return formulas.Exp()

    def at(self, rows: Any, weights: Any) -> tuple[arb, Any, Any]:
        terms = np.exp(rows) if weights is None else np.exp(rows) * weights
        return arb(terms.sum()), terms, terms

    def slope_forms(self, rows: list[Number]) -> list[SlopeForm]:
        return [{spelled(m) or None: ONE} for m in rows]

    def recession(self, direction: Sequence[fmpq]) -> Recession:
        rates = self.rates(direction)[0]
        return Recession(None if any(rate > 0 for rate in rates) else ZERO, any(rates))

    def float_row_slopes(self, u: Floats) -> Floats:
        return self.float_weights * np.exp(self.float_rows(u))

    def float_value(self, u: Floats) -> float:
        return float(self.float_row_slopes(u).sum())

    def float_row_curvature(self, u: Floats) -> Floats:
        return np.sqrt(self.float_row_slopes(u))

    def leaders(self, rows: Floats) -> Any:
        return np.full(self.rows, -1)

    def expression(self, rows: Any) -> Any:
        return self.float_weights @ cp.exp(rows)


RULES: dict[type, Rule] = {cp.exp: lambda node, reader: elementwise(Exp, reader.affine(node))}
