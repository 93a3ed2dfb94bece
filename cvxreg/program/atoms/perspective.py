"""s·f(v/s) for the runs (v, s), where s ≥ 0: a loss over its own scale, and relative entropy."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq

from ...arithmetic import vectors
from ...arithmetic.affine import Affine
from ...arithmetic.balls import Array, are_zero, exp, field_of, lesser, like, repeated, where
from ...arithmetic.powers import positive
from ...arithmetic.rounding import Integers
from ...arithmetic.vectors import Exact
from ..applying import applied, paired
from ..arguments import lone_variables, term_of
from ..combination import Combination, Outputs
from ..context import Context, Rule
from ..formula import Formula, Refuted
from ..function import Function
from .entropy import NegEntropy
from .log import NegLog
from .norm import never_all_zero
from .piecewise import SQUARE, Piecewise, huber


def _interleaved(first: Array, second: Array) -> Array:
    return where(np.arange(2 * len(first)) % 2 == 0, repeated(first, 2), repeated(second, 2))


class Perspective(Formula):
    """Its Hessian is f″(u)/s times bbᵀ, where u = v/s and b = (1, −u)."""

    length, is_conic, is_rank_one, growth = 2, True, True, 1.0

    @property
    @abstractmethod
    def inner(self) -> Formula:
        """f."""

    @abstractmethod
    def conjugate(self, slopes: Array) -> Array:
        """A convex function that is never negative, and is f* wherever that conjugate is finite."""

    def _ratios(self, m: Array) -> tuple[Array, Array]:
        """u and s. Where s is zero and v is not, they are others on the same straight piece."""
        v, s = m[::2], m[1::2]
        for side, start, _ in self.inner.pieces:
            is_beyond = are_zero(s) & (v > 0 if side > 0 else v < 0)
            v, s = where(~is_beyond, v, like(m, 2 * start)), where(~is_beyond, s, like(m, 1))
        return v / positive(s), positive(s)

    def h(self, m: Array) -> Array:
        is_apex = are_zero(m[::2]) & are_zero(m[1::2])
        m = where(np.repeat(~is_apex, 2), m, like(m, 1))
        u, scales = self._ratios(m)
        found = scales * self.inner.h(u)
        if self.inner.pieces and (is_level := are_zero(m[1::2])).any():
            found = where(is_level, self.inner.slope(u) * m[::2], found)
        return where(~is_apex, found, 0)

    def slope(self, m: Array) -> Array:
        u = self._ratios(m)[0]
        slopes = self.inner.slope(u)
        return _interleaved(slopes, self.inner.h(u) - u * slopes)

    def curvature(self, m: Array) -> tuple[Array, Array]:
        u, scales = self._ratios(m)
        d = self.inner.curvature(u)[0] / scales  # type: ignore[index]
        return repeated(d, 2), _interleaved(field_of(m).full(len(u), 1), -u)

    def room(self, slopes: Array) -> Array:
        """(a, b) is a slope just if a is one of f's, and b + f*(a) ≤ 0.

        By convexity, moving a by r ≤ 1 raises f* by at most r·(f*(a − 1) + f*(a + 1)).
        """
        a, b = slopes[::2], slopes[1::2]
        rise = 1 + self.conjugate(a - 1) + self.conjugate(a + 1)
        room = lesser(-(b + self.conjugate(a)) / rise, like(a, 1))
        return lesser(room, self.inner.room(a)) if self.inner.pieces else room

    def recession(self, rates: Array) -> Array | None:
        is_level = rates[1::2] == 0
        if (rates.reshape(-1, 2)[:, self.edges] < 0).any():
            return None
        if (limits := self.inner.recession(rates[::2][is_level])) is None:
            return None
        found = self.h(np.where(np.repeat(is_level, 2), fmpq(0), rates))
        found[is_level] = limits
        return found

    def is_bent_along(self, rows: Affine, rates: Array) -> bool:
        """As s grows, a run with v ≠ 0 falls for ever. Some run has that if their rows v clash."""
        fading = 2 * np.flatnonzero((rates[::2] == 0) & (rates[1::2] > 0))
        return not self.inner.edges and len(fading) > 0 and never_all_zero(rows.take(fading))

    def ray_through(self, m: Array) -> Array | None:
        return None if self.inner.pieces else m

    def at_edge(self, is_zero: Any) -> tuple[Any, Formula | None]:
        """f(0) is zero. Where s is zero, h is the limit of f's slope times v, if it has one."""
        if is_zero[1] and (pieces := self.inner.pieces):
            return is_zero, Piecewise(pieces[0].slope, pieces[1].slope)
        return np.array([True, is_zero[1]]), None


class RelativeEntropy(Perspective):
    name, text, edges, inner = "rel_entr", "m₁·log(m₁/m₂)", (0, 1), NegEntropy()

    def conjugate(self, slopes: Array) -> Array:
        return exp(slopes - 1)

    def sinks_along(self, rates: Array) -> bool:
        return bool(((rates[::2] == 0) & (rates[1::2] > 0)).any())

    def expression(self, m: Any) -> Any:
        return cp.rel_entr(m[::2], m[1::2])


@dataclass(frozen=True)
class OverScale(Perspective):
    """Of Huber's function with this threshold, or of the square if there is none."""

    threshold: fmpq | None

    name, edges = "over_scale", (1,)

    @property
    def text(self) -> str:
        return "m₁²/m₂" if self.threshold is None else f"m₂·huber(m₁/m₂, {self.threshold})"

    def require_convex(self) -> None:
        if self.threshold is not None and not self.threshold > 0:
            raise Refuted("Huber's threshold is not positive")

    @property
    def inner(self) -> Formula:
        return SQUARE if self.threshold is None else huber(self.threshold)

    def conjugate(self, slopes: Array) -> Array:
        return slopes * slopes / 4

    def expression(self, m: Any) -> Any:
        """Huber's is the least of w²/s + 2M·|v − w|. Not every version of CVXPY has it."""
        v, s = m[::2], m[1::2]
        w = v if self.threshold is None else cp.Variable(v.size)
        squares = cp.hstack([cp.quad_over_lin(w[i], s[i]) for i in range(v.size)])
        return (
            squares
            if self.threshold is None
            else squares + 2 * float(self.threshold) * cp.abs(v - w)
        )


def _read_relative_entropy(node: Any, reader: Context) -> Combination:
    """A constant argument leaves an atom of one row."""
    first, second = (reader.non_negative(node, k, node.shape) for k in range(2))
    x, y = first.if_constant(), second.if_constant()
    if y is None and x is not None and vectors.are_rational(x):
        return applied(NegLog(), second).times(x) + _unevaluated(x)
    is_scale = y is not None and vectors.are_rational(y) and (y > 0).all()
    if x is None and is_scale and lone_variables(first):
        return applied(NegEntropy(), first.times(vectors.reciprocal(y))).times(y)
    return paired(RelativeEntropy(), first, second)


def _unevaluated(x: Exact) -> Combination:
    """x·log(x) as rows with no variable, which is far quicker than many exact values."""

    def weighted(places: Integers, weights: Exact) -> Function:
        return term_of(NegEntropy(), Combination.constant(x[places]), weights)

    return Combination.of(Outputs(weighted), len(x)).times(vectors.are_non_zero(x) * 1.0)


def _read_divergence(node: Any, reader: Context) -> Combination:
    first, second = (reader.value(arg, node.shape) for arg in node.args)
    return _read_relative_entropy(node, reader) - first + second


RULES: dict[type, Rule] = {cp.rel_entr: _read_relative_entropy, cp.kl_div: _read_divergence}
