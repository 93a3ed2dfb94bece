"""Arrays of exactly known numbers: float64 where that holds them all, and otherwise objects."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from .pacing import paced
from .products import two_product
from .real import Number, Real, is_plain_zero, nearest, total
from .rounding import Floats, Integers, nearest_float, rational

Exact: TypeAlias = Any


def numbers(values: Exact) -> list[Any]:
    """The entries of a vector, as rationals or reals."""
    if values.dtype == object:
        return values.tolist()
    if len(values) and (values == values[0]).all():
        return [rational(values[0].item())] * len(values)
    distinct, places = np.unique(values, return_inverse=True)
    exact = [rational(value) for value in paced(distinct.tolist())]
    return [exact[k] for k in places.tolist()]


def objects(values: Exact) -> Exact:
    if values.dtype == object:
        return values
    return np.fromiter(numbers(values.ravel()), object, values.size).reshape(values.shape)


def vector(entries: Iterable[Number]) -> Exact:
    """The numbers as an array, of floats if those hold them."""
    listed, floats = list(entries), []
    for entry in paced(listed):
        rounded = math.inf if isinstance(entry, Real) else nearest_float(entry)
        if math.isinf(rounded) or rational(rounded) != entry:
            return np.fromiter(listed, object, len(listed))
        floats.append(rounded)
    return np.array(floats, dtype=float)


def filled(size: int, number: Number) -> Exact:
    return np.repeat(vector([number]), size)


def joined(parts: list[Exact]) -> Exact:
    mixed = any(part.dtype == object for part in parts)
    return np.concatenate([objects(part) if mixed else part for part in parts])


def are_signs(values: Exact) -> bool:
    return values.dtype != object and bool((np.abs(values) == 1).all())


def are_rational(values: Exact) -> bool:
    return values.dtype != object or not any(isinstance(value, Real) for value in values.flat)


def are_non_zero(values: Exact) -> Any:
    if values.dtype != object:
        return values != 0
    return np.array([not is_plain_zero(value) for value in values], dtype=bool)


def product(a: Exact, b: Exact) -> Exact:
    """Of two vectors, entry by entry."""
    if a.dtype != object and b.dtype != object:
        with np.errstate(all="ignore"):
            rounded = a * b
        if are_signs(a) or are_signs(b):
            return rounded
        # In the normal range a product is exact if that of the mantissas is.
        normal = (np.isfinite(rounded) & (np.abs(rounded) > 2.0**-1022)) | (a == 0) | (b == 0)
        if normal.all() and not two_product(np.frexp(a)[0], np.frexp(b)[0])[1].any():
            return rounded
    pairs = zip(numbers(a), numbers(b), strict=True)
    return vector(y * x if isinstance(y, Real) else x * y for x, y in paced(pairs))


def reciprocal(values: Exact) -> Exact:
    """Of rationals that are not zero."""
    return values if are_signs(values) else vector(1 / value for value in numbers(values))


def sums(values: Exact, starts: Integers) -> Exact:
    """The sum of each run of entries. The runs begin at `starts`."""
    if len(starts) == len(values):
        return values
    whole = values.dtype != object and (values == np.trunc(values)).all()
    if whole and np.abs(values).max() < 2.0**52 / len(values):  # No partial sum can round.
        return np.add.reduceat(values, starts)
    ends, exact = [*starts[1:].tolist(), len(values)], numbers(values)
    add = total if any(isinstance(x, Real) for x in exact) else lambda run: sum(run, fmpq(0))
    return vector(add(exact[start:end]) for start, end in zip(starts.tolist(), ends, strict=True))


def nearest_floats(values: Exact) -> Floats:
    if values.dtype != object:
        return values
    return np.array([nearest(value) for value in values.flat], float).reshape(values.shape)
