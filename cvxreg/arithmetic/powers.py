"""Rational powers of arrays of any kind in `balls`, and the edges of their domains."""

from __future__ import annotations

import numpy as np
from flint import arb, fmpq

from .balls import Array, Field, Scalar, are_zero, exp, field_of, like, log, where, widened
from .doubles import Doubles
from .float_bounds import gamma, inflate

#: A power of a rational is worked out exactly only if its exponent has no part above this.
_LONGEST = 1000


def positive(values: Array) -> Array:
    """NaN for each that is not surely positive."""
    is_positive = values > 0
    return values if is_positive.all() else where(is_positive, values, like(values, arb("nan")))


def at_least_abs(values: Array) -> Array:
    """Numbers with no radius, which no absolute value in the balls exceeds."""
    if isinstance(values, Doubles):
        return Doubles.exactly(inflate(np.abs(values.high) + values.radius))
    return abs(values) if field_of(values) is Field.FLOATS else _each_upper(values)


def at_most_abs(values: Array) -> Array:
    """The same from below."""
    if isinstance(values, Doubles):
        lower = np.abs(values.high) * (1 - gamma(0)) - inflate(values.radius)
        return Doubles.exactly(np.maximum(lower, 0))
    return abs(values) if field_of(values) is Field.FLOATS else _each_lower(values)


def power(values: Array, exponent: fmpq) -> Array:
    """|values|^exponent. For a negative exponent it is not finite where a ball holds zero."""
    kind = field_of(values)
    if not exponent:
        return kind.full(len(values), 1)
    if kind is Field.FLOATS:
        return np.abs(values) ** float(exponent)
    if kind is not Field.DOUBLES:
        return _each_power(values, exponent)
    sizes = abs(values)
    if exponent.q == 1 and abs(exponent) <= 4:
        found = sizes
        for _ in range(abs(int(exponent.p)) - 1):
            found = found * sizes
        return found if exponent > 0 else 1 / found
    found = exp(log(sizes) * kind.number(exponent))
    if exponent < 0 or (is_known := found > 0).all():
        return found
    # The power rises, so it lies between zero and its value at any greater number.
    tops = Doubles.exactly(at_least_abs(values).high + 2.0 ** -min(700 / float(exponent), 700))
    tops = widened(kind.full(len(values)), exp(log(tops) * kind.number(exponent)))
    return where(is_known, found, where(~are_zero(values), tops, 0))


def signed_power(values: Array, exponent: fmpq) -> Array:
    """With the sign of each value, for a positive exponent."""
    sizes, is_negative = power(values, exponent), values < 0
    if field_of(values) is Field.FLOATS:
        return np.copysign(sizes, values)
    if not (is_known := is_negative | (values > 0) | are_zero(values)).all():
        sizes = where(is_known, sizes, widened(field_of(values).full(len(values)), sizes))
    return where(is_negative, -sizes, sizes)


def _power(value: Scalar, exponent: fmpq) -> Scalar:
    size = abs(value)
    if isinstance(size, fmpq) and (size or exponent > 0):
        if size in (0, 1):
            return size
        if max(abs(exponent.p), exponent.q) <= _LONGEST:
            root = fmpq(size.p.root(int(exponent.q)), size.q.root(int(exponent.q)))
            if root ** int(exponent.q) == size:
                return root ** int(exponent.p)
    if (ball := arb(size)) > 0:
        return ball ** arb(exponent)
    if exponent < 0 or not ball.is_finite():
        return arb("nan")
    return ball if ball == 0 else (ball.abs_upper() ** arb(exponent)).union(arb(0))


_each_power = np.frompyfunc(_power, 2, 1)
_each_upper = np.frompyfunc(lambda x: x.abs_upper() if type(x) is arb else abs(x), 1, 1)
_each_lower = np.frompyfunc(
    lambda x: abs(x) if type(x) is not arb or not x.is_finite() else x.abs_lower(), 1, 1
)
