"""mᵀPm for a positive semidefinite P, of one run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq, fmpq_mat
from scipy.linalg import lapack

from ...arithmetic import vectors
from ...arithmetic.affine import Affine
from ...arithmetic.balls import Array, run_sums
from ...arithmetic.definite import is_semidefinite
from ...arithmetic.matrix import ExactMatrix
from ...arithmetic.rounding import Floats
from .base import Formula, Refuted


@dataclass(frozen=True)
class QuadForm(Formula):
    matrix: tuple[tuple[fmpq, ...], ...]

    name, text, degree = "quad_form", "mᵀPm", 2

    @property
    def length(self) -> int:  # type: ignore[override]
        return len(self.matrix)

    def require_convex(self) -> None:
        if any(len(row) != self.length for row in self.matrix):
            raise Refuted("the matrix of a quad_form is not square")
        matrix = fmpq_mat(self.matrix)
        if matrix != matrix.transpose() or not is_semidefinite(matrix):
            raise Refuted("the matrix of a quad_form is not positive semidefinite")

    @cached_property
    def hessian(self) -> Affine:
        table = vectors.vector(2 * entry for row in self.matrix for entry in row)
        return Affine(
            ExactMatrix.stack([table.reshape(self.length, -1), np.zeros((self.length, 1))])
        )

    def h(self, m: Array) -> Array:
        return run_sums(m * self.slope(m), self.length) / 2

    def slope(self, m: Array) -> Array:
        return self.hessian.times(m)

    def bending(self, rows: Affine) -> Affine:
        return rows.mapped(np.array(self.matrix, dtype=object))

    def recession(self, rates: Array) -> Array | None:
        return None if (self.slope(rates) != 0).any() else self.h(rates)

    def is_bent_along(self, rows: Affine, rates: Array) -> bool:
        return False

    def expression(self, m: Any) -> Any:
        return cp.sum_squares(triangle(self.hessian.matrix.floats()[:, :-1] / 2) @ m)


def triangle(gram: Floats) -> Floats:
    """For the search: an R with RᵀR near a semidefinite matrix, by pivoted Cholesky."""
    factor, order, rank, _ = lapack.dpstrf(gram)
    return np.triu(factor)[: max(rank, 1), np.argsort(order)]
