"""A float matrix times sums of two floats, with a bound on the error."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from .deadline import check_time
from .doubles import Doubles, joined, normalized, summed
from .float_bounds import gamma, inflate
from .products import LONGEST_SUM, runs, tiles
from .rounding import Floats


def times(
    matrix: Any, vector: Doubles, less: Doubles | None = None, is_fine: bool = False
) -> Doubles:
    """M·v − `less`, where M has entries in [-1, 1]. v may be a table with a vector in each row.

    While a tile is in the cache, it is cut into two slices and a tail. The vector is cut into
    digits and a remainder. The digits are so short that their products with a slice are sums of
    integers up to 2⁵³, in some unit, and so are exact. `is_fine` gives some 18 bits more.
    """
    if not sparse.issparse(matrix) and len(matrix) > LONGEST_SUM:
        parts = runs(len(matrix), LONGEST_SUM)
        return joined([times(matrix[k], vector, less and less[k], is_fine) for k in parts])
    if sparse.issparse(matrix):
        row_runs = column_runs = [slice(None)]
        length = int(row_sums(matrix, np.ones(matrix.shape[1])).max(initial=1))
    else:
        row_runs, column_runs = tiles(matrix, 512)
        length = min(column_runs[0].stop, matrix.shape[1])
    spare = 53 - (length - 1).bit_length()
    width = min(35 if is_fine else 26, spare - 8)
    bits = spare - width
    count = -(-(2 * width + (18 if is_fine else 1)) // bits)

    top = np.frexp(np.abs(vector.high).max(axis=-1, keepdims=True))[1]
    if less is not None:  # It must not overflow in the vector's unit.
        top = np.maximum(top, np.frexp(np.abs(less.high).max())[1] - 200)
    high, low = np.ldexp(vector.high, -top), np.ldexp(vector.low, -top)
    digits = _digits(high, low, bits, count)

    shape = *high.shape[:-1], matrix.shape[0]
    terms = np.empty((len(column_runs), 2 * count + 3, *shape))
    for rows in row_runs:
        check_time()
        for each, columns in zip(terms, column_runs, strict=True):
            tail = matrix.data if sparse.issparse(matrix) else matrix[rows, columns]
            for k in range(2):
                head = _rounded(tail, width * (k + 1))
                own = slice(k * (count + 1), (k + 1) * (count + 1))
                each[own, ..., rows] = _product(matrix, head, digits[..., columns])
                tail = np.subtract(tail, head, out=head)
            each[-1, ..., rows] = _product(matrix, tail, high[..., columns])
    terms = terms.reshape(-1, *shape)
    # The slices times the remainder, and the tails times the high parts, are float products.
    sizes = np.abs(digits[-1]) + 2.0 ** (-2 * width - 1) * np.abs(high)
    error = row_sums(matrix, gamma(length) * sizes + np.ldexp(vector.radius, -top))
    error = inflate(error, matrix.shape[1])
    if less is not None:
        levels = (np.ldexp(-x, -top)[None] for x in (less.high, less.low) if x.any())
        terms = np.concatenate([terms, *levels])
        error = error + np.ldexp(less.radius, -top)
    whole = summed(terms, error, is_fine or len(terms) > 32)
    high, low, radius = (np.ldexp(x, top) for x in (whole.high, whole.low, whole.radius))
    return normalized(high, low, radius)


def roughly_times(matrix: Any, vector: Floats, radius: Floats) -> Doubles:
    """The same in floats, for a vector that is within a radius and one rounding of this one."""
    length = matrix.shape[1]
    if sparse.issparse(matrix):
        high = _product(matrix, matrix.data, vector)
    else:  # A long sum goes in runs, so that no term is rounded many times.
        high = reduce(np.add, (vector[..., k] @ matrix[:, k].T for k in runs(length, 4096)))
        length = min(length, 4096) + length // 4096
    error = row_sums(matrix, gamma(length) * np.abs(vector) + radius)
    return Doubles(high, 0 * high, inflate(error, matrix.shape[1]) + 0 * high)


def _rounded(values: Floats, bits: int) -> Floats:
    """The nearest multiples of 2^−bits, for values of at most 2^(51 − bits)."""
    pivot = 1.5 * 2.0 ** (52 - bits)
    found = values + pivot
    found -= pivot
    return found


def _digits(high: Floats, low: Floats, bits: int, count: int) -> Floats:
    """Of high + low, which is at most 1: so many digits, and then the float nearest what remains.

    Digit k is a multiple of 2^(−bits·(k + 1)), and at most 2^(−bits·k). After the first, half
    of that may come from each part.
    """
    digits, parts = np.zeros((count + 1, *high.shape)), [high, low]
    for k in range(count):
        for place in range(1 + (bits * (k + 1) > 53)):
            own = _rounded(parts[place], bits * (k + 1))
            digits[k] += own
            parts[place] = parts[place] - own
    digits[count] = parts[0] + parts[1]
    return digits


def _product(matrix: Any, entries: Floats, table: Floats) -> Floats:
    """Each vector of the table, times a tile; or times a sparse matrix with these entries."""
    if not sparse.issparse(matrix):
        return table @ entries.T
    own = type(matrix)((entries, matrix.indices, matrix.indptr), matrix.shape)
    return (own @ table.reshape(-1, table.shape[-1]).T).T.reshape(*table.shape[:-1], -1)


def row_sums(matrix: Any, sizes: Floats) -> Floats:
    """For each row: the sum of the sizes at the places where it may have an entry."""
    if sparse.issparse(matrix):
        return _product(matrix, np.ones(len(matrix.data)), sizes)
    return sizes.sum(axis=-1, keepdims=True)
