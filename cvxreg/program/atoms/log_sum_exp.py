"""log(1 + Σₖ exp(mₖ)) over each run. Its gradient is the probabilities p.

CVXPY's log Σₖ exp(mₖ) is read as m₀ + log(1 + Σₖ exp(mₖ − m₀)), since that second part is
strictly convex.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.balls import Array, exp, greater, like, log1p, middles, repeated, run_sums, sqrt
from ..applying import applied
from ..combination import Combination
from ..context import Context, Rule
from ..formula import Formula
from ..nodes import groups_of, indices


@dataclass(frozen=True)
class LogSumExp(Formula):
    length: int

    name, text, vanishes_below = "log_sum_exp", "log(1 + Σ exp(m))", True
    is_stretchable = is_positive = True

    @property
    def tilt(self) -> int | None:  # type: ignore[override]
        return 1 if self.length == 1 else None

    def _terms(self, m: Array) -> tuple[Any, Array, Any]:
        """Any number t for each run, which keeps floats in range; exp(m − t); and exp(−t)."""
        if not (m > 100).any():
            return 0, exp(m), 1
        top = middles(self.recession(m))
        return top, exp(m - repeated(top, self.length)), exp(-top)

    def h(self, m: Array) -> Array:
        top, odds, first = self._terms(m)
        return top + log1p(run_sums(odds, self.length) + (first - 1))

    def slope(self, m: Array) -> Array:
        _, odds, first = self._terms(m)
        return odds / repeated(first + run_sums(odds, self.length), self.length)

    def curvature(self, m: Array) -> tuple[Array, Array]:
        """The Hessian is diag(p) − ppᵀ."""
        shares = self.slope(m)
        return shares, sqrt(shares)

    def recession(self, rates: Array) -> Array:
        top = greater(rates[:: self.length], like(rates, 0))
        for k in range(1, self.length):
            top = greater(top, rates[k :: self.length])
        return top

    def expression(self, m: Any) -> Any:
        table = cp.reshape(m, (self.length, -1), order="F")
        return cp.log_sum_exp(cp.vstack([np.zeros((1, table.shape[1])), table]), axis=0)


def _read(node: Any, reader: Context) -> Combination:
    argument, groups = reader.affine(node), groups_of(node)
    length = groups.shape[1] - 1
    first = argument.take(groups[:, 0])
    if not length:
        return first
    rows = argument.take(groups[:, 1:].ravel()) - argument.take(np.repeat(groups[:, 0], length))
    return first + applied(LogSumExp(length), rows, indices((node.size, length)))


RULES: dict[type, Rule] = {cp.log_sum_exp: _read}
