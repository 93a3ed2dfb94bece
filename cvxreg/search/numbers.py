"""The two kinds of number that Newton's method works in: floats at first, and then long floats.

Long floats are the midpoints of python-flint's balls, in NumPy arrays of objects.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq
from scipy import linalg

from ..arithmetic.balls import Array, array
from ..arithmetic.rounding import ball_power_of_two, power_of_two, rational

_to_balls, _middles = np.frompyfunc(arb, 1, 1), np.frompyfunc(arb.mid, 1, 1)


def _is_long(values: Any) -> bool:
    return isinstance(values, arb) or np.asarray(values).dtype == object


def converted(values: Any, is_long: bool) -> Any:
    """A number or an array, of any kind."""
    if is_long:
        return _middles(_to_balls(values))
    return values.astype(float) if isinstance(values, np.ndarray) else np.float64(float(values))


def middles(values: Any) -> Any:
    """Without the balls' radii, which would grow until nothing compared true."""
    return _middles(values) if _is_long(values) else values


def log2(values: Any) -> Any:
    return converted(np.log(values), False) / np.log(2)


def powers_of_two(exponents: Any, is_long: bool) -> Array:
    if not is_long:
        return np.exp2(exponents)
    whole = np.floor(exponents)
    powers = array(map(ball_power_of_two, whole.astype(int).tolist()))
    return powers * np.exp2(exponents - whole)


def column(values: Array) -> arb_mat:
    return arb_mat(len(values), 1, values.tolist())


def entries(matrix: arb_mat) -> Array:
    return array(matrix.entries()).reshape(matrix.nrows(), matrix.ncols())


def solved(matrix: Array, right: Array) -> Array:
    """For a positive definite matrix. Raises `ZeroDivisionError` if it seems not to be one."""
    if _is_long(matrix):
        square = arb_mat(*matrix.shape, matrix.ravel().tolist())
        return middles(entries(square.solve(column(right), algorithm="approx")).ravel())
    factor, failed = linalg.lapack.dpotrf(matrix)
    if failed:
        raise ZeroDivisionError
    return linalg.lapack.dpotrs(factor, right)[0]


def short_fraction(value: fmpq, bits: float) -> fmpq | None:
    """One within 2^-bits of the value, with too few digits for that to be chance."""
    short = rational(Fraction(int(value.p), int(value.q)).limit_denominator(1 << int(bits / 2.5)))
    return short if abs(short - value) < power_of_two(-int(bits)) else None
