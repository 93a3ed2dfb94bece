"""Floating-point arithmetic of any precision, behind NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from flint import arb, arb_mat, arf
from scipy.linalg import lapack

from ..arithmetic.precision import precision
from ..arithmetic.rounding import exponent

Array = Any  # Of float64, or of arf objects.


class Breakdown(Exception):
    """The arithmetic overflowed, or met a singular matrix."""


class Field:
    """float64. The tolerances guide the search for a face; no proof uses them."""

    dtype: Any = float

    def __init__(self, bits: int = 53) -> None:
        self.bits = bits
        self.one = self.power(0)
        self.infinity = self.one * np.inf
        #: The weight of the proximal terms that keep every linear system invertible.
        self.damping = self.power(-bits * 3 // 4)
        #: Below this, relative to its terms, a number is taken for zero.
        self.tolerance = self.power(-bits * 3 // 5)

    def power(self, exponent: int) -> Any:
        return np.float64(math.ldexp(1.0, max(exponent, -5000)) if exponent < 1024 else math.inf)

    def number(self, ball: arb) -> Any:
        return float(ball)

    def array(self, balls: Iterable[arb]) -> Array:
        return np.array([self.number(ball) for ball in balls], dtype=self.dtype)

    def full(self, shape: Any, value: Any = 0) -> Array:
        return np.full(shape, self.one * value, dtype=self.dtype)

    def exponent(self, value: Any) -> int:
        return math.frexp(value)[1]

    def sqrt(self, value: Any) -> Any:
        return self.number(arb(value).sqrt())

    def is_finite(self, values: Array) -> bool:
        return bool(np.isfinite(values).all())

    def solve(self, matrix: Array, vector: Array) -> Array:
        if not len(vector):
            return vector
        solution = self._solve(matrix, vector)
        if not self.is_finite(solution):
            raise Breakdown
        return solution

    def solve_damped(self, matrix: Array, rows: Array, top: Array, bottom: Array) -> list[Array]:
        """x and y, where matrix·x + rowsᵀ·y = top and rows·x − damping·y = bottom."""
        corner = self.full((len(rows),) * 2)
        corner[np.diag_indices(len(rows))] = -self.damping
        whole = np.block([[matrix, rows.T], [rows, corner]])
        return np.split(self.solve(whole, np.concatenate([top, bottom])), [len(top)])

    def _solve(self, matrix: Array, vector: Array) -> Array:
        *_, solution, info = lapack.dgesv(matrix, vector)
        return solution * np.nan if info else solution


class WideField(Field):
    """python-flint's floats, whose exponents have no limit. Use it at its own precision."""

    dtype = object

    def power(self, exponent: int) -> Any:
        return arf((1, int(exponent)))

    def number(self, ball: arb) -> Any:
        middle = ball.mid()
        return arf(middle.man_exp()) if middle.is_finite() else arf(float(middle))

    def exponent(self, value: Any) -> int:
        return exponent(arb(value))

    def is_finite(self, values: Array) -> bool:
        return all(value.is_finite() for value in values.flat)

    def solve_damped(self, matrix: Array, rows: Array, top: Array, bottom: Array) -> list[Array]:
        """With y eliminated. That squares the condition number, which more bits make up for."""
        with precision(2 * self.bits + 128):
            B, c, weight = _balls(rows), _balls(bottom[:, None]), 1 / arb(self.damping)
            across = B.transpose() * weight
            left, right = _balls(matrix) + across * B, _balls(top[:, None]) + across * c
            x = left.solve(right, nonstop=True, algorithm="approx").mid() if len(top) else right
            found = [self.array(each.entries()) for each in (x, (B * x - c) * weight)]
        if not all(map(self.is_finite, found)):
            raise Breakdown
        return found

    def _solve(self, matrix: Array, vector: Array) -> Array:
        solution = _balls(matrix).solve(_balls(vector[:, None]), nonstop=True, algorithm="approx")
        return self.array(solution.entries())


def _balls(matrix: Array) -> arb_mat:
    return arb_mat(*matrix.shape, matrix.ravel().tolist())


@contextmanager
def working_in(bits: int) -> Iterator[Field]:
    # Balls need a few bits more than a float, and an exponential's large arguments need more still.
    with precision(bits + 64), np.errstate(all="ignore"):
        yield Field() if bits == 53 else WideField(bits)


def peak(values: Array, at_least: Any) -> Any:
    """The largest absolute value, or `at_least`."""
    return max(np.abs(values).max(), at_least) if values.size else at_least
