"""A matrix's columns in floats, weighted and centred, a block at a time.

No matrix here is larger than the square of the shorter side, so wide and sparse data stay cheap.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..arithmetic.float_gram import float_diagonal
from ..arithmetic.products import row_blocks
from ..arithmetic.rounding import Floats, Integers, exponent, nearest_float, power_of_two
from ..model.losses.base import Loss
from ..program.normal_equations import NormalEquations

_BLOCK_ENTRIES = 1 << 20


class Centred:
    """A = √W·(S − means), where the weights W sum to 1. S is the matrix over 2^exponents."""

    def __init__(self, scaled: Any, exponents: Integers, weights: Floats | None, centre: bool):
        self.n_rows, self.exponents, self._scaled = scaled.shape[0], exponents, scaled
        weights = np.ones(self.n_rows) if weights is None else weights
        weights = weights / weights.sum()
        self._roots = np.sqrt(weights)[:, None]
        self._means = weights @ scaled if centre else np.zeros(scaled.shape[1])
        #: Of each column, before it is centred.
        self.raw_squares = float_diagonal(scaled, weights)

    @cached_property
    def squares(self) -> Floats:
        """Of each column of A; zero where that is lost in rounding."""
        if sparse.issparse(self._scaled):
            squares, noise = self.raw_squares - self._means**2, 1e-13
        else:
            blocks = (self.block(slice(None), rows) for rows in row_blocks(self._scaled))
            squares, noise = sum(float_diagonal(block, None) for block in blocks), 1e-15
        return np.where(squares > noise * self.raw_squares, squares, 0.0)

    @staticmethod
    def of(loss: Loss) -> Centred:
        """Of X, at the best intercept. Columns after X's own are there too."""
        data = loss.data
        return Centred(
            data.matrix.scaled, data.matrix.exponents, data.float_weights, loss.intercept
        )

    def block(self, columns: Integers | slice, rows: slice = slice(None)) -> Floats:
        """Dense."""
        if sparse.issparse(self._scaled):
            part = self._scaled[:, columns][rows].toarray()
        else:
            part = self._scaled[rows][:, columns]
        return self._roots[rows] * (part - self._means[columns])

    def slices(self, columns: Integers, scales: Floats, n_rows: int) -> Iterator[Floats]:
        """Of the first rows of A on these columns, times their scales; transposed if it is wide."""
        short, long = sorted([n_rows, len(columns)])
        step = max(short, _BLOCK_ENTRIES // short)
        for start in range(0, long, step):
            part = slice(start, min(start + step, long))
            if len(columns) > n_rows:
                yield (self.block(columns[part], slice(n_rows)) * scales[part]).T
            else:
                yield self.block(columns, part) * scales

    def triangle(self, columns: Integers, scales: Floats) -> Floats:
        """The R of those slices' QR factorization."""
        R: Any = np.zeros((0, min(self.n_rows, len(columns))))
        for part in self.slices(columns, scales, self.n_rows):
            R = np.linalg.qr(np.vstack([R, part]), mode="r")
        return R


def scaled_gram(gram: NormalEquations, columns: Sequence[int]) -> tuple[Floats, Integers]:
    """On these columns, in floats whose diagonal is near 1; and each column's power of two."""
    exponents = np.array([-(-exponent(gram.column(j)[j]) // 2) for j in columns], dtype=int)
    scaled = list(zip(columns, map(power_of_two, -exponents), strict=True))
    floats = [[nearest_float(gram.column(j)[k] * a * b) for k, b in scaled] for j, a in scaled]
    return np.array(floats), exponents
