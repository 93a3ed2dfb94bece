"""Exact numbers and rows from rough ones, for a certificate or for a problem on the side."""

from __future__ import annotations

import numpy as np
from flint import arb, fmpq

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array
from ..arithmetic.matrix import ExactMatrix, dense
from ..arithmetic.rank import Span
from ..arithmetic.rounding import ZERO, Floats, exponent, rational_matrix
from ..limits.deadline import check_time
from ..program.form import Block

#: The most bits that a power of two in a fraction may have.
_LONGEST = 1_000_000


def rational_middle(ball: arb) -> fmpq:
    """For a hint: the ball's midpoint, or zero if that is too small to write out.

    FLINT aborts the process on one that is too large or not finite, so that is an `OverflowError`.
    """
    if not ball.is_finite() or (size := exponent(ball)) > _LONGEST:
        raise OverflowError("a number is too large to write as a fraction")
    return ball.mid().fmpq() if size > -_LONGEST else ZERO


def floats_of(block: Block, size: int) -> Floats:
    """Its matrix, with a column for each of so many variables."""
    matrix = np.zeros((block.count, size))
    matrix[:, block.variables] = dense(block.rows.matrix.floats())[:, :-1]
    return matrix


def rows_of(matrix: Floats, levels: Floats) -> Affine:
    return Affine(ExactMatrix.stack([matrix, levels[:, None]]))


def with_levels(rows: Affine, levels: Floats) -> Affine:
    """The same A, with another c."""
    last, matrix = ExactMatrix.stack([levels[:, None]]), rows.products.matrix
    return Affine(matrix.beside(np.arange(rows.width), last, np.ones(rows.count)))


class Kernel(Span):
    """The vectors that the rows of a span take to zero."""

    def completed(self, vector: Array) -> Array:
        """The one that agrees with this rational vector outside the pivots."""
        found = vector.copy()
        if self._echelon is not None:
            for column, row in reversed(self._echelon.pivots.items()):
                check_time()
                found[column] = sum([entry * found[j] for j, entry in row.items()], ZERO)
        elif self.pivots:
            others = np.setdiff1d(np.arange(len(vector)), self.pivots)
            left, rest = (rational_matrix(self._table[:, k]) for k in (self.pivots, others))
            found[self.pivots] = left.solve(rest * rational_matrix(-vector[others, None])).entries()
        return found
