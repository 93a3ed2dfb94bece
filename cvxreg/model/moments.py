"""The exact weighted sums of a matrix's columns, and of their squares."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic import products
from ..arithmetic.matrix import ExactMatrix


def column_moments(matrix: ExactMatrix, weights: ExactMatrix | None) -> tuple[list[fmpq], ...]:
    """Σᵢ Wᵢ·Sᵢⱼ and Σᵢ Wᵢ·Sᵢⱼ² for each column j, where S and W are the scaled forms."""
    scaled, ones = matrix.scaled, np.ones((matrix.shape[0], 1), dtype=object)
    factors, extra = (ones, 1) if weights is None else weights.integers
    if matrix.is_sparse:
        values, denominator = ExactMatrix(scaled.data, matrix.exponents).integers
        sums = [_column_sums(scaled, x, factors[:, 0]) for x in (values, values * values)]
        return _over(sums[0], denominator * extra), _over(sums[1], denominator**2 * extra)
    totals, denominator = matrix.transposed_times(factors[:, 0].tolist())
    first = _over(totals, denominator * extra)
    if matrix.slices_with(weights):
        column = None if weights is None else weights.scaled[:, 0]
        squares, bits = products.gram(scaled, column, diagonal=True)
        return first, _over(squares, 1 << bits)
    values, denominator = matrix.integers
    return first, _over((values * values * factors).sum(axis=0), denominator**2 * extra)


def _column_sums(matrix: Any, stored: Any, factors: Any) -> Any:
    """Of a sparse matrix: each stored entry's stand-in, times its row's factor."""
    running = np.cumsum(stored * factors[matrix.indices])
    return np.diff(np.append(np.zeros(1, object), running)[matrix.indptr])


def _over(values: Any, denominator: int) -> list[fmpq]:
    return [fmpq(int(value), denominator) for value in values]
