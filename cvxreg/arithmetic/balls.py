"""Numbers that stay rational while they can, and are otherwise enclosed in balls.

Python's operators mix the two kinds. A comparison is true only if it holds for every point of a
ball, so a test that has too little precision, or meets a NaN, fails.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from flint import arb, fmpq

from .rounding import ZERO

Scalar: TypeAlias = fmpq | arb
#: A NumPy array of scalars.
Array: TypeAlias = Any


def array(values: Iterable[Scalar]) -> Array:
    return np.fromiter(values, object)


def zeros(*shape: int) -> Array:
    return np.full(shape, ZERO, dtype=object)


def as_balls(values: Array) -> Array:
    return array(map(arb, values))


def dot(first: Array, second: Array) -> Scalar:
    return sum(first * second, ZERO)


def square_root(value: Scalar) -> Scalar:
    """Of a number that is not negative, although its ball may reach below zero."""
    if isinstance(value, fmpq) and (value.p * value.q).is_square():
        return value.sqrt()
    return arb(value).nonnegative_part().sqrt()


def length(vector: Array) -> Scalar:
    """The Euclidean norm."""
    return square_root(dot(vector, vector))


def _greater(first: Scalar, second: Scalar) -> Scalar:
    if first >= second:
        return first
    return second if second >= first else arb(first).max(second)


#: Of two scalars, or entry by entry.
greater = np.frompyfunc(_greater, 2, 1)


def lesser(first: Any, second: Any) -> Any:
    return -greater(-first, -second)
