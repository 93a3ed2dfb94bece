"""Conversions between floats, rationals and balls."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mat
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

ZERO, ONE = fmpq(0), fmpq(1)

_UNDERFLOW = arb((1, -1075))  # At or below this, the nearest float is zero.
_OVERFLOW = arb((1, 1024))


def rational(value: Any) -> fmpq:
    """The rational that a finite int, float, Fraction or Decimal stores."""
    if type(value) is float:
        return fmpq(*value.as_integer_ratio())
    if isinstance(value, fmpq):
        return value
    if isinstance(value, int | np.integer | np.bool_):
        return fmpq(int(value))
    return fmpq(*value.as_integer_ratio())


def rational_matrix(entries: NDArray[Any]) -> fmpq_mat:
    """From a table of rationals."""
    return fmpq_mat(*entries.shape, entries.ravel().tolist())


def power_of_two(exponent: int) -> fmpq:
    exponent = int(exponent)
    return fmpq(1 << exponent) if exponent >= 0 else fmpq(1, 1 << -exponent)


@lru_cache(maxsize=4096)
def ball_power_of_two(exponent: int) -> arb:
    return arb((1, int(exponent)))


def ball_powers(exponents: Integers) -> Any:
    """An array of the balls 2^exponents."""
    return np.fromiter(map(ball_power_of_two, exponents.tolist()), object, len(exponents))


def nearest_float(value: fmpq) -> float:
    """The float nearest a rational, ties to even; ±inf beyond the range, and never -0.0."""
    try:
        # Python rounds the quotient of two ints correctly, subnormals included.
        return int(value.p) / int(value.q) + 0.0
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def round_ball(ball: arb) -> float | None:
    """The float that every point of the ball rounds to, or None if they do not agree."""
    guess = float(ball)
    # The gap towards zero is the smaller of the two gaps to a float's neighbours.
    if (
        1e-290 < abs(guess) < 1e290
        and abs(ball - guess) < abs(guess - math.nextafter(guess, 0)) / 2
    ):
        return guess
    if abs(ball) < _UNDERFLOW:
        return 0.0
    if abs(ball) > _OVERFLOW:
        return math.inf if ball > 0 else -math.inf
    if not abs(ball) < 4 * _OVERFLOW or ball.contains(0):
        return None
    # Rounding is monotone, so the two ends decide it. Both are rounded outwards.
    low, high = nearest_float(ball.lower().fmpq()), nearest_float(ball.upper().fmpq())
    return low if low == high else None


def rounding_error(nearest: Floats) -> float:
    """A nearest float is within half a unit in the last place. Half the least float is no float."""
    return max(math.ulp(np.abs(nearest).max()) / 2, math.ulp(0.0))


def float_above(ball: arb) -> float:
    """A float that no point of the ball exceeds."""
    top = float(ball.upper())
    return math.inf if math.isnan(top) else math.nextafter(top, math.inf)


def exponent(value: fmpq | arb) -> int:
    """An e with |value| < 2^e, within two of the least. Of a ball, its midpoint. Zero gives 0."""
    if isinstance(value, fmpq):
        return int(value.p.bit_length() - value.q.bit_length() + 1) if value else 0
    # A ball without bounds holds zero, so zero can stand for it.
    mantissa, shift = value.mid().man_exp() if value.is_finite() else (0, 0)
    return int(mantissa).bit_length() + int(shift)


def largest(balls: Sequence[arb]) -> arb:
    """An exact number that no absolute value in the balls exceeds."""
    tops = [ball.abs_upper() for ball in balls]
    return max(tops, default=arb(0)) if all(top.is_finite() for top in tops) else arb("inf")
