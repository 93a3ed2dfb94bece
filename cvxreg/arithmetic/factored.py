"""A matrix of floats whose rows and columns have exact factors, which are not multiplied out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..limits.memory import require_dense
from . import vectors
from .matrix import ExactMatrix
from .products import row_blocks, two_product
from .read_only import cached_array, read_only
from .rounding import Floats, Integers
from .vectors import Exact


class Factored(ExactMatrix):
    """S = diag(left)·base·diag(right). Each entry of `scaled` is within four roundings of it.

    Products go through `base`. What asks for `rationals` gets them, slowly.
    """

    is_rounded = True
    base: Floats
    left: Exact
    right: Exact

    def __init__(self, scaled: Floats, exponents: Integers, *parts: Any) -> None:
        names = "scaled", "exponents", "base", "left", "right"
        vars(self).update(zip(names, read_only((scaled, exponents, *parts)), strict=True))

    @staticmethod
    def of(matrix: ExactMatrix, left: Exact, right: Exact) -> ExactMatrix | None:
        """From rational factors. None unless the matrix is dense floats, and all is in range."""
        rows, columns = map(vectors.nearest_floats, (left, right))
        # The two factors and the two products each round by u, as long as none underflows.
        sizes = np.abs(np.append(rows, columns))
        is_tame = 2.0**-99 < sizes.min() <= sizes.max() < 2**99
        is_tame &= abs(matrix.exponents).max() <= 500
        if matrix.is_sparse or matrix.is_rounded or not is_tame:
            return None
        sizes = np.abs(scaled := matrix.scaled * rows[:, None] * columns)
        if np.count_nonzero(sizes > 2.0**-300) < np.count_nonzero(matrix.scaled):
            return None
        # The margin keeps the true entries below 1 too.
        shifts = np.frexp(sizes.max(axis=0) * (1 + 2.0**-40))[1]
        scaled *= (units := np.ldexp(1.0, -shifts))
        if left.dtype == right.dtype == float and not any(
            two_product(matrix.scaled[k], rows[k, None])[1].any()
            or two_product(matrix.scaled[k] * rows[k, None], columns)[1].any()
            for k in row_blocks(scaled)
        ):
            return ExactMatrix(scaled, matrix.exponents + shifts)  # Nothing was rounded.
        parts = matrix.scaled, left.copy(), vectors.product(right, units)
        return Factored(scaled, matrix.exponents + shifts, *parts)

    @cached_array
    def rationals(self) -> Exact:
        require_dense(self.shape, rational=True)
        base, left, right = map(vectors.objects, (self.base, self.left, self.right))
        return base * left[:, None] * right

    @property
    def pattern(self) -> Floats:
        return self.base

    def columns(self, positions: Sequence[int]) -> Factored:
        k = list(positions)
        return Factored(
            self.scaled[:, k], self.exponents[k], self.base[:, k], self.left, self.right[k]
        )

    def rows(self, index: Any) -> Factored:
        parts = self.base[index], self.left[index], self.right
        return Factored(self.scaled[index], self.exponents, *parts)
