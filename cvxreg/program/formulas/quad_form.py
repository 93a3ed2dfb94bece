"""mᵀPm for a positive semidefinite P. The rows share one weight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_mat

from ...arithmetic.balls import Array, Scalar, dot, zeros
from ...arithmetic.definite import is_semidefinite
from ...arithmetic.rounding import ZERO
from .base import Formula, Minorant, Neighbourhood, Refuted


@dataclass(frozen=True)
class QuadForm(Formula):
    matrix: tuple[tuple[fmpq, ...], ...]

    name, text = "quad_form", "mᵀPm"

    def require_convex(self, weights: Array) -> None:
        count = len(weights)
        if [len(row) for row in self.matrix] != [count] * count or (weights != weights[0]).any():
            raise Refuted("a quad_form needs a square matrix of its rows' size, and one weight")
        matrix = fmpq_mat(self.matrix)
        if matrix != matrix.transpose() or not is_semidefinite(matrix):
            raise Refuted("the matrix of a quad_form is not positive semidefinite")

    def times(self, m: Array) -> Array:
        return np.array(self.matrix, dtype=object) @ m

    def value(self, m: Array, w: Array) -> Scalar:
        return w[0] * dot(m, self.times(m))

    def minorant(self, near: Neighbourhood, w: Array, slopes: Array | None) -> Minorant:
        """A quadratic is its own Taylor series."""
        rows = near.rows.matrix.entries()[:, :-1]
        gradient = near.rows.transposed_times(self.times(near.centre))
        return Minorant(ZERO, gradient * (2 * w[0]), rows.T @ self.times(rows) * (2 * w[0]))

    def slopes_along(self, near: Neighbourhood, rates: Array) -> Array:
        if self.times(rates).any():
            raise Refuted("a null direction is not in the null space of a quad_form")
        return zeros(len(rates))
