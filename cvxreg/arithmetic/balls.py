"""Arrays of balls in several precisions, with the few functions that they all answer to.

An array holds `Doubles`, or python-flint's balls and rationals as objects. Rationals stay exact for
as long as they can. A comparison is true only if it holds for every point of a ball, so a test that
has too little precision, or meets a NaN, fails. The search also passes plain floats through here.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from flint import arb, ctx, fmpq

from ..limits.memory import require_numbers
from . import doubles, vectors
from .doubles import Doubles
from .float_bounds import Intervals, inflate, ldexp
from .pacing import paced
from .real import Number, Real, enclose
from .rounding import ONE, ZERO, Floats, ball_powers, exponent, float_above, power_of_two, rational

Scalar: TypeAlias = fmpq | arb
Array: TypeAlias = Any

_to_balls, _middles = np.frompyfunc(arb, 1, 1), np.frompyfunc(arb.mid, 1, 1)
_UNIT_BALL, _ZERO = arb(0, 1), arb(0)


class Field(Enum):
    """A kind of array."""

    FLOATS = "floats"
    DOUBLES = "doubles"
    BALLS = "balls"
    RATIONALS = "rationals"

    def of(self, values: Array) -> Array:
        """An array of this kind, from one of any kind or of exact numbers."""
        if self in (Field.BALLS, Field.RATIONALS):
            require_numbers(len(values))
        if isinstance(values, Doubles):
            if self in (Field.FLOATS, Field.DOUBLES):
                return values.high if self is Field.FLOATS else values
            if self is Field.RATIONALS and not values.radius.any():
                return vectors.objects(values.high) + vectors.objects(values.low)
            return values.balls()
        if values.dtype != object:
            if self in (Field.FLOATS, Field.DOUBLES):
                return values if self is Field.FLOATS else Doubles.exactly(values)
            return _to_balls(values) if self is Field.BALLS else vectors.objects(values)
        if self is Field.RATIONALS:
            return array(map(_rational_or_ball, values))
        is_plain = set(map(type, values)) <= {arb}
        balls = values if is_plain else array(x if type(x) is arb else ball(x) for x in values)
        if self is Field.BALLS:
            return balls
        return balls.astype(float) if self is Field.FLOATS else Doubles.of(balls)

    def number(self, value: Number | Scalar | float) -> Any:
        """A scalar that mixes with arrays of this kind."""
        if value is ZERO or (type(value) is int and abs(value) < 100):
            return _whole(self._value_, int(value))
        value = rational(value) if isinstance(value, int | float) else value
        if self is Field.RATIONALS:
            return _rational_or_ball(value)
        if self is not Field.DOUBLES:
            return ball(value) if self is Field.BALLS else np.float64(ball(value))
        own = ball(value)
        return Doubles.exactly(float(own)) if own == float(own) else Doubles.of([own])[0]

    def full(self, size: int, value: Number | Scalar | float = ZERO) -> Array:
        one = self.number(value)
        if isinstance(one, Doubles):
            return Doubles(*(np.full(size, x) for x in (one.high, one.low, one.radius)))
        (found := np.empty(size, float if self is Field.FLOATS else object)).fill(one)
        return found


@cache
def _whole(kind: str, value: int) -> Any:
    """A small one is exact in each kind, at any precision."""
    return {"floats": np.float64, "doubles": Doubles.exactly, "balls": arb}.get(kind, fmpq)(value)


def field_of(values: Array) -> Field:
    """An array of objects counts as one of balls if it starts with a ball."""
    if isinstance(values, Doubles):
        return Field.DOUBLES
    if values.dtype != object:
        return Field.FLOATS
    return Field.BALLS if len(values) and type(values[0]) is arb else Field.RATIONALS


def like(values: Array, number: Number | Scalar | float) -> Any:
    return field_of(values).number(number)


def ball(number: Number | Scalar) -> arb:
    """At the working precision."""
    return enclose(number, ctx.prec) if isinstance(number, Real) else arb(number)


def _rational_or_ball(number: Number | Scalar) -> Scalar:
    if isinstance(number, arb) and number.is_exact() and abs(exponent(number)) < 100_000:
        return number.fmpq() if number.is_finite() else number
    return ball(number) if isinstance(number, Real) else number


def array(values: Iterable[Any]) -> Array:
    return np.fromiter(paced(values), object)


def are_rational(values: Array) -> bool:
    return field_of(values) is Field.RATIONALS and all(type(x) is fmpq for x in values)


def are_zero(values: Array) -> Any:
    """Whether each is exactly zero."""
    if isinstance(values, Doubles):
        return (values.high == 0) & (values.radius == 0)
    return values == (_ZERO if field_of(values) is Field.BALLS else 0)


def are_same(first: Array, second: Array) -> Any:
    """Whether each pair is exactly one number."""
    if isinstance(first, Doubles):
        return first.is_same_as(second)
    return (first <= second) & (second <= first)


def where(chosen: Any, first: Array, second: Any) -> Array:
    """`second` may be a scalar, or 0."""
    if isinstance(first, Doubles) and np.shape(chosen) == first.high.shape and chosen.all():
        return first
    second = like(first, 0) if isinstance(second, int) else second
    choose = doubles.where if isinstance(first, Doubles) else np.where
    return choose(chosen, first, second)


def sums(values: Array, targets: Any, size: int) -> Array:
    """An array of this size, to which each entry is added at its target."""
    if (field := field_of(values)) is Field.FLOATS and size == 1:
        return values.sum(keepdims=True, dtype=float)
    is_injective = not np.count_nonzero(targets[1:] <= targets[:-1])
    if is_injective and len(targets) == size:
        return values
    if field is Field.FLOATS and is_injective:
        return _spread(values, targets, size)
    if field is Field.FLOATS:
        return np.bincount(targets, values, size).astype(float, copy=False)
    if field is Field.DOUBLES:
        if not is_injective:
            return values.sums(targets, size)
        parts = values.high, values.low, values.radius
        return Doubles(*(_spread(part, targets, size) for part in parts))
    totals = field.full(size)
    np.add.at(totals, targets, values)
    return totals


def _spread(values: Floats, targets: Any, size: int) -> Floats:
    found = np.zeros(size)
    found[targets] = values
    return found


def run_sums(values: Array, length: int) -> Array:
    """Of each run of so many entries."""
    if length == 1:
        return values
    if isinstance(values, Doubles):
        return values.sums(np.arange(len(values)) // length, len(values) // length)
    return values.reshape(-1, length).sum(axis=1)


def repeated(values: Array, length: int) -> Array:
    if isinstance(values, Doubles):
        return Doubles(*(repeated(x, length) for x in (values.high, values.low, values.radius)))
    return values if length == 1 else values.repeat(length)


def shifted(values: Array, exponents: Any) -> Array:
    """Times 2^exponents."""
    field = field_of(values)
    if field is Field.DOUBLES:
        return values.shifted(exponents)
    if field is Field.FLOATS:
        return ldexp(values, exponents)
    if field is Field.BALLS:
        return values * ball_powers(np.atleast_1d(exponents))
    return values * array(map(power_of_two, np.atleast_1d(exponents)))


def widened(values: Array, radii: Array, factor: arb | None = None) -> Array:
    """By the radii, times any factor that is not negative."""
    if isinstance(values, Doubles):
        extra = np.abs(radii.high) + radii.radius
        extra = extra if factor is None else extra * float_above(factor)
        return Doubles(values.high, values.low, inflate(values.radius + extra))
    return values + (radii if factor is None else radii * like(radii, factor)) * _UNIT_BALL


def middles(values: Array) -> Array:
    """Without the radii, so that every comparison is decided."""
    field = field_of(values)
    if field is Field.DOUBLES:
        return Doubles(values.high, values.low, np.zeros(values.high.shape))
    if field is Field.FLOATS:
        return values
    require_numbers(np.size(values))
    return _middles(_to_balls(values))


def intervals(values: Array) -> Intervals:
    field = field_of(values)
    if field is Field.DOUBLES:
        return Intervals.rounded(values.high, values.radius)
    if field is Field.FLOATS:
        return Intervals(values, np.zeros(len(values)))
    return Intervals.of(_to_balls(values))


def rough(values: Array) -> Floats:
    return Field.FLOATS.of(values)


def norm(values: Array) -> arb:
    """An upper bound on the Euclidean norm."""
    return arb((values * values).sum() if len(values) else 0).abs_upper().sqrt().upper()


def _square_root(value: Scalar) -> Scalar:
    if isinstance(value, fmpq) and (value.p * value.q).is_square():
        return value.sqrt()
    return arb(value).nonnegative_part().sqrt()


def _exp(value: Scalar) -> Scalar:
    return ONE if isinstance(value, fmpq) and not value else arb(value).exp()


def _log(value: Scalar) -> Scalar:
    return ZERO if isinstance(value, fmpq) and value == 1 else arb(value).log()


def _log1p(value: Scalar) -> Scalar:
    return arb(value).log1p()


def _greater(first: Scalar, second: Scalar) -> Scalar:
    if first >= second:
        return first
    return second if second >= first else arb(first).max(second)


def _either(for_floats: Any, for_objects: Any, count: int = 1) -> Any:
    each = np.frompyfunc(for_objects, count, 1)

    def function(*operands: Any) -> Array:
        is_objects = field_of(operands[0]) in (Field.BALLS, Field.RATIONALS)
        require_numbers(np.size(operands[0]) if is_objects else 0)
        return (each if is_objects else for_floats)(*operands)

    return function


#: Of numbers that are not negative, although their balls may reach below zero.
sqrt = _either(np.sqrt, _square_root)
exp, log, log1p = _either(np.exp, _exp), _either(np.log, _log), _either(np.log1p, _log1p)
greater = _either(np.maximum, _greater, 2)


def lesser(first: Array, second: Any) -> Array:
    return -greater(-first, -second)
