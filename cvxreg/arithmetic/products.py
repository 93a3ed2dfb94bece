"""Exact products of float matrices, at the speed of BLAS.

A matrix with entries in [-1, 1] is cut into slices of small integers (Ozaki's splitting). A BLAS
product of slices is then a sum of integers that stays below 2⁵³, so no step of it can round.
Results are Python integers over a power of two.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..limits.deadline import check_time
from .rounding import Floats

Objects = NDArray[Any]

#: Factors have 40 bits between them, so 2¹³ products add up without rounding.
LONGEST_SUM = 8192
#: Entries at least this large have products whose rounding errors do not underflow.
SMALLEST_FACTOR = 2.0**-450


def row_blocks(matrix: Any, entries: int = 1 << 16) -> Iterator[slice]:
    """Blocks of rows that fit in the cache and are no longer than `LONGEST_SUM`."""
    rows, columns = matrix.shape
    return runs(rows, min(LONGEST_SUM, max(64, entries // max(columns, 1))))


def runs(count: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, count, step))


def tiles(matrix: Any, longest: int = LONGEST_SUM) -> tuple[list[slice], list[slice]]:
    """Runs of rows and of columns that cut a matrix into tiles, which suit its layout in memory."""
    rows, columns = matrix.shape
    if sparse.issparse(matrix):
        height, width = max(rows, 1), LONGEST_SUM
    elif matrix.strides[0] >= matrix.strides[1]:
        width = min(max(columns, 1), LONGEST_SUM // 4, longest)
        height = (1 << 16) // width
    else:
        height = min(max(rows, 1), max(256, (1 << 16) // max(columns, 1)))
        width = min((1 << 16) // height, longest)
    return list(runs(rows, height)), list(runs(columns, width))


def _slices(block: Any, width: int) -> Iterator[Any]:
    """Integer-valued D₁, D₂, … with block = Σ Dₛ·2^(−s·width) and |Dₛ| ≤ 2^width."""
    if sparse.issparse(block):
        for digits in _slices(block.data, width):
            yield type(block)((digits, block.indices, block.indptr), block.shape)
        return
    rest = block * 2.0**width
    while True:
        # Scaling up by a power of two, and taking off the integer part, are both exact.
        digits = np.trunc(rest)
        rest -= digits
        yield digits
        if not rest.any():
            return
        rest *= 2.0**width


class _Total:
    """An exact sum of integer-valued arrays, each below 2⁵³ and over a power of two."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._total: Objects = np.zeros(shape, dtype=object)
        self._bits = 0
        self._pending: dict[int, Any] = {}
        self._count = 0

    def add(self, term: Floats, bits: int) -> None:
        self._pending[bits] = self._pending.get(bits, 0) + term.astype(np.int64)
        self._count += 1
        if self._count == 1000:  # 2¹⁰ such terms could overflow an int64.
            self.result()

    def result(self) -> tuple[Objects, int]:
        """Integers m and a count b, with the sum equal to m / 2^b."""
        bits = max([self._bits, *self._pending])
        self._total = self._total << (bits - self._bits)
        for own, term in self._pending.items():
            check_time()
            self._total += term.astype(object) << (bits - own)
        self._bits, self._pending, self._count = bits, {}, 0
        return self._total, bits


def two_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Floats whose sum is exactly a·b (Dekker), for factors that are 0 or in [2⁻⁴⁵⁰, 1].

    For others, underflow costs less than 2⁻¹⁰⁷² (Boldo, 2006), and overflow gives ∞ or NaN.
    """

    def halves(value: Floats) -> tuple[Floats, Floats]:
        spread = value * 134217729.0
        high = spread - (spread - value)
        return high, value - high

    product = a * b
    (a_high, a_low), (b_high, b_low) = halves(a), halves(b)
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    return product, error


def gram(matrix: Floats, weights: Floats | None, diagonal: bool = False) -> tuple[Objects, int]:
    """MᵀWM, or just its diagonal, as integers over 2^b. With weights, see `two_product`."""
    size = matrix.shape[1]
    total = _Total((size,) if diagonal else (size, size))
    for term, bits in gram_terms(matrix, weights, diagonal):
        total.add(term, bits)
    return total.result()


def gram_terms(
    matrix: Floats, weights: Floats | None, diagonal: bool = False
) -> Iterator[tuple[Floats, int]]:
    """Arrays of integers, each over its own 2^b, that add up to that."""
    size = matrix.shape[1]
    for rows in row_blocks(matrix, 1 << 16 if diagonal else max(1 << 17, 8 * size * size)):
        check_time()
        right = list(_slices(matrix[rows], 20))
        if weights is None:
            lefts = [right]
        else:
            lefts = [list(_slices(x, 20)) for x in two_product(matrix[rows], weights[rows, None])]
        for left in lefts:
            for s, a in enumerate(left, 1):
                for t, b in enumerate(right, 1):
                    if left is right and t < s:
                        continue
                    product = np.einsum("ij,ij->j", a, b) if diagonal else a.T @ b
                    yield product, 20 * (s + t)
                    if left is right and t > s:
                        yield product.T, 20 * (s + t)


def _digits(vector: Sequence[int] | Floats) -> tuple[Floats, int]:
    """In base 256 and over 2^b: a row for each entry, with its lowest digit first."""
    if isinstance(vector, np.ndarray):
        highest_first = np.array(list(_slices(vector, 8)))
        return highest_first[::-1].T.copy(), 8 * len(highest_first)
    length = max(map(int.bit_length, vector), default=0) // 8 + 1
    raw = b"".join([value.to_bytes(length, "little", signed=True) for value in vector])
    digits = np.frombuffer(raw, np.uint8).reshape(-1, length).astype(float)
    digits[:, -1] -= 256 * (digits[:, -1] > 127)  # The last digit carries the sign.
    return digits, 0


def _carry(places: NDArray[np.int64]) -> list[int]:
    """Σₖ places[k]·256ᵏ, for each column. The last eight places must be zero."""
    for k in range(len(places) - 1):
        places[k + 1] += places[k] >> 8
    length = len(places)
    raw = places.T.astype(np.uint8).tobytes()  # Keeps the low bytes: two's complement.
    read = int.from_bytes
    return [read(raw[at : at + length], "little", signed=True) for at in range(0, len(raw), length)]


def times(matrix: Any, vector: Sequence[int] | Floats) -> tuple[list[int], int]:
    """M·v as integers over 2^b. M may be sparse, and v is integers or an array in [-1, 1]."""
    # A float has at most 34 slices. So with 2¹⁶ columns, no place reaches 2⁴⁰⁺¹⁶⁺⁶.
    if len(vector) > 1 << 16:
        half = len(vector) // 2
        (a, first), (b, second) = (
            times(matrix[:, part], vector[part]) for part in (slice(half), slice(half, None))
        )
        bits = max(first, second)
        return [(x << bits - first) + (y << bits - second) for x, y in zip(a, b, strict=True)], bits
    (digits, bits), (row_runs, column_runs) = _digits(vector), tiles(matrix)
    length, sums = digits.shape[1], list[NDArray[np.int64]]()
    for rows in row_runs:
        for columns in column_runs:
            check_time()
            for s, piece in enumerate(_slices(matrix[rows, columns], 32)):
                if s == len(sums):
                    sums.append(np.zeros((matrix.shape[0], length), np.int64))
                sums[s][rows] += (piece @ digits[columns]).astype(np.int64)
    values: list[int] = []
    for rows in runs(matrix.shape[0], LONGEST_SUM):
        places = np.zeros((length + 4 * len(sums) + 8, len(range(matrix.shape[0])[rows])), np.int64)
        for s, part in enumerate(reversed(sums)):
            places[4 * s : 4 * s + length] += part[rows].T
        values += _carry(places)
    return values, 32 * len(sums) + bits
