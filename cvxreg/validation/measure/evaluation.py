"""A function's value at someone's point, free of cancellation."""

from __future__ import annotations

import math

from flint import arb

from ...arithmetic.precision import precision
from ...arithmetic.real import FIRST_BITS, Number, enclose
from ...arithmetic.rounding import Floats, round_ball
from ...arithmetic.vectors import numbers
from ...program.function import Function
from ...program.values import value_at

#: Near a minimum the excess is the square of the error, so this is well over twice 53.
BITS = 192


def ball_at(function: Function, point: Floats) -> arb:
    """A narrow ball around its value."""
    with precision(BITS + 64):
        return enclose(value_at(function, numbers(point)), BITS)


def difference(first: arb, second: arb) -> float:
    """first − second, or 0.0 where the balls cannot tell them apart.

    An exponential has no finite ball beyond about 2^BITS, and then counts as inf.
    """
    with precision(BITS + 64):
        gap = first - second
        if not gap.is_finite():
            return math.inf
        return 0.0 if gap.contains(0) else float(gap)


def excess_over(minimum: Number, value: arb) -> float:
    """Their `difference`. More bits of a minimum resume its solve, so few are tried first."""
    for bits in (FIRST_BITS, 2 * FIRST_BITS):
        with precision(BITS + 64):
            if excess := round_ball(value - enclose(minimum, bits)):
                return excess
    return difference(value, enclose(minimum, BITS))
