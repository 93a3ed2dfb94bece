"""A float matrix times sums of two floats, with a bound on the error."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from ..limits.deadline import check_time
from .doubles import Doubles, joined, summed
from .float_bounds import gamma, inflate, ldexp
from .products import LONGEST_SUM, runs, tiles
from .rounding import Floats

#: No sum of floats is longer than this, before it is added to others.
_RUN = 4096


class _Digits:
    """A vector of at most 2^top, cut for sums of so many products with slices of this width.

    The digits are so short that their products with a slice are sums of integers up to 2⁵³, in some
    unit, and so are exact. Digit k is a multiple of 2^(top − bits·k), and at most 2^bits of those.
    After the first, half of that may come from the high part and half from the low part.

    Attributes:
        tables: For each slice: its digits, and then the float nearest what they leave. For the
            tail: the high parts. So the last row of each meets its slice in a float product.
        errors: Each entry's share in a bound on the error of those products. That is γ times the
            last rows, since the slices and the tail are at most 1, 2^(−width−1) and 2^(−2·width−1).
            It also covers the rounding of those rows, and the low parts that the tail leaves out.
    """

    def __init__(self, high: Floats, low: Floats, length: int, width: int, top: int = 0) -> None:
        bits, digits, rests = 53 - (length - 1).bit_length() - width, [], {}
        # The second slice is so much smaller that it needs fewer digits.
        first, second = ((k * width + max(width - 27, 0)) // bits + 1 for k in (2, 1))
        rest = high
        for k in range(1, first + 1):
            digits.append(_rounded(rest, bits * k - top))
            rest = rest - digits[-1]
            if bits * k > 53:
                digits[-1] += (own := _rounded(low, bits * k - top))
                low = low - own
            if k in (first, second):
                rests[k] = rest + low
        self.tables = [np.array([*digits[:k], rests[k]]) for k in (first, second)]
        self.tables.append(high[None])
        sizes = np.abs(rests[second]) + 2.0**-width * np.abs(high)
        self.errors = gamma(length) * (np.abs(rests[first]) + 2.0 ** (-width - 1) * sizes)


def _slices(entries: Floats, width: int) -> list[Floats]:
    """Two slices and a tail, with this sum. After the first, each is at most half the last unit."""
    tail = entries.copy("K")  # NumPy is quicker on one piece of memory, and in place.
    first = _rounded(tail, width)
    tail -= first
    second = _rounded(tail, 2 * width)
    tail -= second
    return [first, second, tail]


def times(
    matrix: Any, vector: Doubles, less: Doubles | None = None, is_fine: bool = False
) -> Doubles:
    """M·v − `less`, where M has entries in [-1, 1]. v may be a table with a vector in each row.

    A tile is sliced and multiplied while it is in the cache. `is_fine` gives some 18 bits more.
    """
    if not sparse.issparse(matrix) and len(matrix) > LONGEST_SUM:
        parts = runs(len(matrix), LONGEST_SUM)
        return joined([times(matrix[k], vector, less and less[k], is_fine) for k in parts])
    if sparse.issparse(matrix):
        row_runs = column_runs = [slice(None)]
        length = int(row_sums(matrix, np.ones(matrix.shape[1])).max(initial=1))
    else:
        # Short sums round less, but few rows need long ones to fill a tile.
        longest = 512 if is_fine else min(max(512, (1 << 16) // max(len(matrix), 1)), _RUN)
        row_runs, column_runs = tiles(matrix, longest)
        length = min(column_runs[0].stop, matrix.shape[1])
    width = min(35 if is_fine else 26 + (length > 512), 45 - (length - 1).bit_length())

    top = np.frexp(peak := np.abs(vector.high).max(axis=-1, keepdims=True))[1]
    if less is not None:  # It must not overflow in the vector's unit.
        top = np.maximum(top, np.frexp(np.abs(less.high).max())[1] - 200)
    digits = _Digits(ldexp(vector.high, -top), ldexp(vector.low, -top), length, width)

    shape = *top.shape[:-1], matrix.shape[0]
    terms = np.empty((len(column_runs), sum(map(len, digits.tables)), *shape))
    for rows in row_runs:
        check_time()
        for each, columns in zip(terms, column_runs, strict=True):
            entries = matrix.data if sparse.issparse(matrix) else matrix[rows, columns]
            each[..., rows] = _products(matrix, _slices(entries, width), digits.tables, columns)
    terms = terms.reshape(-1, *shape)
    # As no entry of M exceeds 1, the errors and radii of a row's terms just add up.
    error = inflate(row_sums(matrix, digits.errors + ldexp(vector.radius, -top)), matrix.shape[1])
    error += 0 * peak  # Unless the peak is finite, `top` is wrong and no row's digits are exact.
    if less is not None:
        levels = (ldexp(-x, -top)[None] for x in (less.high, less.low) if x.any())
        terms = np.concatenate([terms, *levels])
        error = error + ldexp(less.radius, -top)
    return summed(terms, error, is_fine or len(terms) > 32).shifted(top)


def normal_times(matrix: Floats, high: Floats, low: Floats) -> Doubles:
    """MᵀM·(high + low), for a dense M as above, of few columns. Each slice serves both products.

    As no entry of M exceeds 1, an error in a row of M·v moves no entry of the result by more.
    """
    top, length, width = np.frexp(np.abs(high).max())[1], matrix.shape[1], 27
    across = _Digits(np.ldexp(high, -top), np.ldexp(low, -top), length, width)

    def of_rows(slices: list[Floats]) -> tuple[Floats, float]:
        check_time()
        m = summed(_products(matrix, slices, across.tables), 0.0, False)
        own = max(math.frexp(np.abs(m.high).max())[1], -500)  # Then no digit underflows.
        down = _Digits(m.high, m.low, len(m), width, own)
        terms = _products(matrix, [part.T for part in slices], down.tables)
        return terms, (down.errors + m.radius).sum()

    parts = runs(len(matrix), min(_RUN, (3 << 16) // length))
    terms, errors = zip(*(of_rows(_slices(matrix[k], width)) for k in parts), strict=True)
    error = inflate(sum(errors) + len(matrix) * across.errors.sum(), len(matrix) + length)
    return summed(np.concatenate(terms), error, True).shifted(top)


def gram(matrix: Floats) -> Doubles:
    """MᵀM, for a dense M as above.

    Three slices a, b, c of 21 bits have exact products over 2¹¹ rows. With r = M − a − b, half of
    it is aᵀa/2 + bᵀb/2 + aᵀb + aᵀc, and then aᵀ(r − c) + (b + r/2)ᵀr in floats, whose terms add up
    to less than 2⁻⁶³ for each row. The other half is the transpose.
    """
    half = Doubles.exactly(0)
    for rows in runs(len(matrix), 2048):
        check_time()
        a, b, rest = _slices(matrix[rows], 21)
        c = _rounded(rest, 63)
        exact = a.T @ a / 2, b.T @ b / 2, a.T @ b, a.T @ c
        terms = *exact, a.T @ (rest - c), (b + rest / 2).T @ rest
        half += summed(np.array(terms), gamma(len(a)) * len(a) * 2.0**-63, True)
    return half + Doubles(half.high.T, half.low.T, half.radius.T)


def in_floats(matrix: Any, vector: Floats) -> Floats:
    """M·v. A long sum goes in runs, so that no term is rounded many times."""
    if sparse.issparse(matrix) or matrix.shape[1] <= _RUN:
        return (matrix @ vector.T).T
    return reduce(np.add, (vector[..., k] @ matrix[:, k].T for k in runs(matrix.shape[1], _RUN)))


def around(matrix: Any, vector: Floats, radius: Floats, product: Floats) -> Doubles:
    """M·w, for any w within a radius and a few roundings of v, from what `in_floats` gave for v.

    That rounds a term once for each other in its run, and once for each later run.
    """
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


def _products(
    matrix: Any, slices: list[Floats], tables: list[Floats], columns: slice = slice(None)
) -> Floats:
    """Each slice with its own table, one after the other."""
    pairs = zip(slices, tables, strict=True)
    return np.concatenate([_product(matrix, part, table[..., columns]) for part, table in pairs])


def _product(matrix: Any, entries: Floats, table: Floats) -> Floats:
    """Each vector of the table, times a tile; or times a sparse matrix with these entries."""
    if not sparse.issparse(matrix):
        # For several vectors at once BLAS first copies the tile, which takes as long as five do.
        return (
            (table[:, None] @ entries.T)[:, 0]
            if table.ndim == 2 and len(table) <= 5
            else table @ entries.T
        )
    own = type(matrix)((entries, matrix.indices, matrix.indptr), matrix.shape)
    return (own @ table.reshape(-1, table.shape[-1]).T).T.reshape(*table.shape[:-1], -1)


def row_sums(matrix: Any, sizes: Floats) -> Floats:
    """For each row: the sum of the sizes at the places where it may have an entry."""
    if sparse.issparse(matrix):
        return _product(matrix, np.ones(len(matrix.data)), sizes)
    return sizes.sum(axis=-1, keepdims=True)
