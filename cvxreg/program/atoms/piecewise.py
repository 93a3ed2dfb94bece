"""h(m) = the greatest y·m − q·y²/2 over the slopes lower ≤ y ≤ upper.

Every piecewise linear or quadratic atom of one row is this, for some three numbers.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb, fmpq

from ...arithmetic.affine import Affine
from ...arithmetic.balls import Array, are_same, field_of, greater, lesser, like, where
from ...arithmetic.rounding import ONE, ZERO
from ..formula import Formula, Piece, Refuted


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
        known |= {AT_MOST_ZERO: "m ≤ 0", AT_LEAST_ZERO: "m ≥ 0", EQUAL_TO_ZERO: "m = 0"}
        if self.upper is not None and self.upper > 0 and self == huber(self.upper / 2):
            return f"huber(m, {self.upper / 2})"
        return known.get(self, f"piecewise(m, {self.lower}, {self.upper}, {self.q})")

    def require_convex(self) -> None:
        ends = [end for end in (self.lower, self.upper) if end is not None]
        is_ordered = len(ends) < 2 or ends[0] < ends[1] or self == LINEAR
        if self.q < 0 or not is_ordered or (self.is_constraint and any(ends)):
            raise Refuted("these three numbers make no piecewise atom")

    @cached_property
    def is_linear(self) -> bool:
        return self.lower is not None and self.lower == self.upper

    @cached_property
    def is_square(self) -> bool:  # type: ignore[override]
        return self == SQUARE

    @property
    def is_never_negative(self) -> bool:  # type: ignore[override]
        """The slope y = 0 gives the value 0."""
        return (self.lower or ZERO) <= 0 <= (self.upper or ZERO)

    @cached_property
    def has_kink(self) -> bool:
        return not (self.q or self.is_linear)

    @cached_property
    def is_constraint(self) -> bool:
        return not self.q and (self.lower is None or self.upper is None)

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        ends = () if self.is_linear else ((-1, self.lower), (1, self.upper))
        return tuple(Piece(side, end * self.q, end) for side, end in ends if end is not None)

    def h(self, m: Array) -> Array:
        if self.is_constraint:
            is_met = m <= 0 if self.upper is None else np.ones(len(m), dtype=bool)
            is_met &= m >= 0 if self.lower is None else True
            return where(is_met, field_of(m).full(len(m)), like(m, arb("nan")))
        if self.has_kink:
            return greater(m * like(m, self.lower), m * like(m, self.upper))
        if self.is_square:
            return m * m
        y = self.slope(m)
        return y * (m - y * like(m, self.q / 2))

    def slope(self, m: Array) -> Array:
        if not self.q:
            below = field_of(m).full(len(m), self.lower or ZERO)
            return below if self.is_linear else where(~(m > 0), below, like(m, self.upper or ZERO))
        y = m * like(m, 1 / self.q)
        y = y if self.lower is None else greater(y, like(m, self.lower))
        return y if self.upper is None else lesser(y, like(m, self.upper))

    def curvature(self, m: Array) -> tuple[Array, None] | None:
        if not self.q:
            return None
        curvature = field_of(m).full(len(m), 1 / self.q)
        for side, start, _ in self.pieces:
            curvature = where(m < like(m, start) if side > 0 else m > like(m, start), curvature, 0)
        return curvature, None

    def room(self, slopes: Array) -> Array | None:
        rooms = []
        for side, _, end in self.pieces:
            # A difference would gain a radius, even where the two are the same.
            near, far = (slopes, like(slopes, end))[::side]
            rooms.append(where(~are_same(near, far), far - near, 0))
        return lesser(*rooms) if len(rooms) == 2 else rooms[0] if rooms else None

    def recession(self, rates: Array) -> Array | None:
        for end, is_that_way in ((self.lower, rates < 0), (self.upper, rates > 0)):
            if end is None and is_that_way.any():
                return None
        return rates * np.where(rates > 0, self.upper or ZERO, self.lower or ZERO)

    def is_bent_along(self, rows: Affine, rates: Array) -> bool:
        return False

    @property
    def degree(self) -> int:
        return 2 if self.q else 1

    @property
    def softness(self) -> fmpq:
        return self.q

    def expression(self, m: Any) -> Any:
        """For a constraint, the constraint."""
        if self.is_constraint:
            return m == 0 if not self.pieces else self.pieces[0].side * m >= 0
        if not self.q:
            low, high = float(self.lower), float(self.upper)  # type: ignore[arg-type]
            if self == ABS:
                return cp.abs(m)
            return low * m if self.is_linear else low * m + (high - low) * cp.pos(m)
        if len(self.pieces) == 2:
            return cp.huber(m, float(self.pieces[1].start)) / float(2 * self.q)
        return cp.square(cp.pos(-self.pieces[0].side * m) if self.pieces else m) / float(2 * self.q)


LINEAR = Piecewise(ONE, ONE)
SQUARE = Piecewise(None, None, ONE / 2)
ABS = Piecewise(-ONE, ONE)
POS = Piecewise(ZERO, ONE)
SQUARED_POS = Piecewise(ZERO, None, ONE / 2)
#: Linear constraints, or *walls*. Each is zero where it holds, and +∞ elsewhere.
AT_MOST_ZERO, AT_LEAST_ZERO = Piecewise(ZERO, None), Piecewise(None, ZERO)
EQUAL_TO_ZERO = Piecewise(None, None)
#: Each wall, by the side of zero that it keeps its row on.
WALLS = {-1: AT_MOST_ZERO, 0: EQUAL_TO_ZERO, 1: AT_LEAST_ZERO}


def huber(threshold: fmpq) -> Piecewise:
    return Piecewise(-2 * threshold, 2 * threshold, ONE / 2)
