"""A float matrix times sums of two floats, with a bound on the error."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from .deadline import check_time
from .doubles import Doubles, joined, normalized, summed
from .float_bounds import gamma, inflate, ldexp
from .products import LONGEST_SUM, runs, tiles
from .rounding import Floats

_RUN = 4096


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
    # The second slice is so much smaller that it needs fewer digits.
    counts = [-(-(k * width + (9 if is_fine else 1)) // bits) for k in (2, 1)]

    top = np.frexp(np.abs(vector.high).max(axis=-1, keepdims=True))[1]
    if less is not None:  # It must not overflow in the vector's unit.
        top = np.maximum(top, np.frexp(np.abs(less.high).max())[1] - 200)
    high, low = ldexp(vector.high, -top), ldexp(vector.low, -top)
    tables = _digits(high, low, bits, counts)

    shape = *high.shape[:-1], matrix.shape[0]
    terms = np.empty((len(column_runs), sum(counts) + 3, *shape))
    for rows in row_runs:
        check_time()
        for each, columns in zip(terms, column_runs, strict=True):
            tail = matrix.data if sparse.issparse(matrix) else matrix[rows, columns]
            first = _rounded(tail, width)
            each[: counts[0] + 1, ..., rows] = _product(matrix, first, tables[0][..., columns])
            tail = np.subtract(tail, first, out=first)
            second = _rounded(tail, 2 * width)
            each[counts[0] + 1 : -1, ..., rows] = _product(matrix, second, tables[1][..., columns])
            tail -= second
            each[-1, ..., rows] = _product(matrix, tail, high[..., columns])
    terms = terms.reshape(-1, *shape)
    # The slices times their remainders, and the tails times the high parts, are float products.
    sizes = np.abs(tables[0][-1]) + 2.0 ** (-width - 1) * np.abs(tables[1][-1])
    sizes += 2.0 ** (-2 * width - 1) * np.abs(high)
    error = row_sums(matrix, gamma(length) * sizes + ldexp(vector.radius, -top))
    error = inflate(error, matrix.shape[1])
    if less is not None:
        levels = (ldexp(-x, -top)[None] for x in (less.high, less.low) if x.any())
        terms = np.concatenate([terms, *levels])
        error = error + ldexp(less.radius, -top)
    whole = summed(terms, error, is_fine or len(terms) > 32)
    high, low, radius = (ldexp(x, top) for x in (whole.high, whole.low, whole.radius))
    return normalized(high, low, radius)


def in_floats(matrix: Any, vector: Floats) -> Floats:
    """M·v. A long sum goes in runs, so that no term is rounded many times."""
    if sparse.issparse(matrix) or matrix.shape[1] <= _RUN:
        return (matrix @ vector.T).T
    return reduce(np.add, (vector[..., k] @ matrix[:, k].T for k in runs(matrix.shape[1], _RUN)))


def around(matrix: Any, vector: Floats, radius: Floats, product: Floats) -> Doubles:
    """M·w, for any w within a radius and a few roundings of v, from what `in_floats` gave for v."""
    length = matrix.shape[1]
    terms = length if sparse.issparse(matrix) else min(length, _RUN) + length // _RUN
    error = row_sums(matrix, gamma(terms) * np.abs(vector) + radius)
    return Doubles(product, nothing := 0 * product, inflate(error, length) + nothing)


def _rounded(values: Floats, bits: int) -> Floats:
    """The nearest multiples of 2^−bits, for values of at most 2^(51 − bits)."""
    pivot = 1.5 * 2.0 ** (52 - bits)
    found = values + pivot
    found -= pivot
    return found


def _digits(high: Floats, low: Floats, bits: int, counts: list[int]) -> list[Floats]:
    """Of high + low, which is at most 1: so many digits, and then the float nearest what remains.

    There is a table for each count. Digit k is a multiple of 2^(−bits·(k + 1)), and at most
    2^(−bits·k). After the first, half of that may come from each part.
    """
    digits, tables = [], {}
    for count in range(1, max(counts) + 1):
        digit = _rounded(high, bits * count)
        high = high - digit
        if bits * count > 53:
            own = _rounded(low, bits * count)
            digit, low = digit + own, low - own
        digits.append(digit)
        if count in counts:
            tables[count] = np.array([*digits, high + low])
    return [tables[count] for count in counts]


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
