"""h(m) = the greatest y·m − q·y²/2 over the slopes lower ≤ y ≤ upper.

Every piecewise linear or quadratic atom of one row is this, for some three numbers.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import arb, fmpq

from ...arithmetic.balls import Array, Scalar, array, dot, greater, lesser, zeros
from ...arithmetic.rounding import ONE, ZERO
from .base import Formula, Minorant, Neighbourhood, Refuted


@dataclass(frozen=True)
class Piecewise(Formula):
    """None is no limit."""

    lower: fmpq | None
    upper: fmpq | None
    q: fmpq = ZERO

    name = "piecewise"

    @property
    def text(self) -> str:
        known = {LINEAR: "m", SQUARE: "m²", ABS: "|m|", POS: "pos(m)", SQUARED_POS: "pos(m)²"}
        if self.upper is not None and self == huber(self.upper / 2):
            return f"Σ huber(m, {self.upper / 2})"
        return "Σ " + known.get(self, f"piecewise(m, {self.lower}, {self.upper}, {self.q})")

    def require_convex(self, weights: Array) -> None:
        ends = [end for end in (self.lower, self.upper) if end is not None]
        if self.q < 0 or ends != sorted(ends) or (len(ends) < 2 and not self.q and self != WALL):
            raise Refuted("these three numbers make no piecewise atom")

    def best_slopes(self, m: Array) -> Array:
        """A y that attains the greatest, for rational m in the domain."""
        if self.q:
            return self._clipped(m / self.q)
        return array([self.lower, self._clipped(ZERO), self.upper])[(m >= 0) * 1 + (m > 0)]

    def _clipped(self, y: Array) -> Array:
        y = y if self.lower is None else greater(y, self.lower)
        return y if self.upper is None else lesser(y, self.upper)

    def h(self, m: Array) -> Array:
        if self.q:
            y = self._clipped(m / self.q)
            return y * (m - y * (self.q / 2))
        if self.upper is None:
            return np.where(m <= 0, ZERO, arb("inf"))
        return greater(m * self.lower, m * self.upper)

    def value(self, m: Array, w: Array) -> Scalar:
        return dot(w, self.h(m))

    def minorant(self, near: Neighbourhood, w: Array, slopes: Array | None) -> Minorant:
        """Let t = |x − q·y| ≤ far, and let y have some room on both sides.

        Any slope y ± κt is then allowed for κ ≤ room/far, and with κ ≤ 1/q it gives
        h(x) ≥ y·x − q·y²/2 + κt²/2. For x = m + Δ and e = m − q·y, t² ≥ Δ²/2 − e².
        """
        m = near.centre
        if self == WALL and not (m <= 0).all():
            raise Refuted("the point breaks a linear constraint")
        y = self.best_slopes(m) if slopes is None else slopes
        rooms = [abs(y - end) for end in (self.lower, self.upper) if end is not None]
        if (self._clipped(y) != y).any():
            raise Refuted("a slope is not one of its atom's")
        e = m - y * self.q
        limits = [room / (abs(e) + near.reach) for room in rooms]
        kappa = limits.pop() if not self.q else array([1 / self.q] * len(m))
        for limit in limits:
            kappa = lesser(kappa, limit)
        gaps = self.h(m) - y * (m - y * (self.q / 2)) + kappa * (e * e / 2)
        curvature = near.rows.gram(w * kappa / 2)
        return Minorant(dot(w, gaps), near.rows.transposed_times(w * y), curvature)

    def slopes_along(self, near: Neighbourhood, rates: Array) -> Array:
        """Beyond q·upper the slope is `upper` throughout, and below q·lower it is `lower`."""
        slopes, is_known, values = zeros(len(rates)), rates == 0, near.values
        for end, side in ((self.lower, -1), (self.upper, 1)):
            if end is not None:
                is_beyond = ((values - end * self.q) * side > 0) | (self.lower == self.upper)
                slopes, is_known = np.where(is_beyond, rates * end, slopes), is_known | is_beyond
        if not is_known.all():
            raise Refuted("a null direction moves a row that may be at a kink, or is curved")
        return slopes


LINEAR = Piecewise(ONE, ONE)
SQUARE = Piecewise(None, None, ONE / 2)
ABS = Piecewise(-ONE, ONE)
POS = Piecewise(ZERO, ONE)
SQUARED_POS = Piecewise(ZERO, None, ONE / 2)
#: The constraint m ≤ 0: zero where it holds, and +∞ elsewhere.
WALL = Piecewise(ZERO, None)


def huber(threshold: fmpq) -> Piecewise:
    return Piecewise(-2 * threshold, 2 * threshold, ONE / 2)
