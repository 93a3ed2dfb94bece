"""A matrix of exactly known numbers, with floats for speed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat
from scipy import sparse

from ..limits.memory import require_dense
from . import products
from .float_bounds import ldexp
from .products import Objects
from .read_only import cached_array, read_only
from .rounding import ONE, Floats, Integers, exponent, nearest_float, power_of_two, rational

_to_rationals = np.frompyfunc(rational, 1, 1)
_to_floats = np.frompyfunc(nearest_float, 1, 1)

#: With up to so many entries, a matrix is quicker dense.
_SMALL = 50_000


@dataclass(frozen=True, eq=False)
class ExactMatrix:
    """The matrix S·diag(2^exponents), where each column of S peaks between 1/8 and 1.

    `scaled` is S in floats, dense or sparse by columns. Where floats cannot hold S, they are the
    nearest ones and `rationals` holds it exactly. Scaling keeps float work far from overflow.
    All products are those of S.
    """

    scaled: Any
    exponents: Integers
    rationals: Objects | None = None

    def __post_init__(self) -> None:
        read_only((self.scaled, self.exponents, self.rationals))

    @staticmethod
    def stack(blocks: Sequence[Any]) -> ExactMatrix:
        """Copy float, sparse or rational matrices, side by side."""
        if any(sparse.issparse(block) for block in blocks):
            if all(block.dtype != object for block in blocks):
                matrix = _from_sparse(sparse.hstack(list(map(sparse.csc_array, blocks)), "csc"))
                if matrix is not None:
                    return matrix
            require_dense((blocks[0].shape[0], sum(b.shape[1] for b in blocks)), rational=True)
            blocks = [block.toarray() if sparse.issparse(block) else block for block in blocks]
        if all(block.dtype != object for block in blocks):
            matrix = _from_floats(blocks)
            if matrix is not None:
                return matrix
        require_dense((len(blocks[0]), sum(b.shape[1] for b in blocks)), rational=True)
        entries = np.hstack([_to_rationals(block) for block in blocks])
        tops = (max(column, default=ONE) for column in np.abs(entries).T)
        exponents = np.array(list(map(exponent, tops)), np.int64)
        entries = entries * np.array([power_of_two(-e) for e in exponents], dtype=object)
        return ExactMatrix(_to_floats(entries).astype(float), exponents, entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return ExactMatrix, (self.scaled, self.exponents, self.rationals)  # Without the caches.

    @property
    def shape(self) -> tuple[int, int]:
        return self.scaled.shape

    @cached_property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.scaled)

    @property
    def is_rounded(self) -> bool:
        return self.rationals is not None

    @property
    def pattern(self) -> Any:
        """A matrix that has the same zeros."""
        return self.scaled if self.rationals is None else self.rationals

    def columns(self, positions: Sequence[int]) -> ExactMatrix:
        """These columns, dense."""
        index = list(positions)
        if index == list(range(self.shape[1])) and not self.is_sparse:
            return self
        if self.is_sparse:
            require_dense((self.shape[0], len(index)))
        scaled = dense(self.scaled[:, index])
        exact = None if self.rationals is None else self.rationals[:, index]
        return ExactMatrix(scaled, self.exponents[index], exact)

    def narrowed(self, positions: Sequence[int]) -> ExactMatrix:
        """These columns, still sparse if that saves much."""
        index = np.asarray(positions, dtype=int)
        if self.is_sparse and len(index) * self.shape[0] > _SMALL:
            part = self.scaled[:, index]
            if 8 * part.nnz < len(index) * self.shape[0]:
                return ExactMatrix(part, self.exponents[index])
        return self.columns(positions)

    @property
    def dense(self) -> ExactMatrix:
        return self.columns(range(self.shape[1])) if self.is_sparse else self

    def rows(self, index: Any) -> ExactMatrix:
        exact = None if self.rationals is None else self.rationals[index]
        return ExactMatrix(self.scaled[index], self.exponents, exact)

    def shifted(self, shift: int) -> ExactMatrix:
        """The matrix times 2^shift."""
        exponents, stored = (
            self.exponents + shift,
            self.scaled.data if self.is_sparse else self.scaled,
        )
        least = np.abs(stored).min(initial=1.0, where=stored != 0)
        is_normal = math.log2(least) + exponents.min() > -1020 and exponents.max() < 1020
        if is_normal or self.rationals is not None:
            return ExactMatrix(self.scaled, exponents, self.rationals)
        return ExactMatrix.stack([self.entries() * power_of_two(shift)])

    def beside(self, columns: Integers, other: ExactMatrix, signs: Floats) -> ExactMatrix:
        """A copy of these columns and then `other`, with each row times its sign."""
        is_run = len(columns) and (np.diff(columns) == 1).all()
        index = slice(columns[0], columns[-1] + 1) if is_run else columns  # A slice copies nothing.
        if self.rationals is not None or other.rationals is not None:
            whole = np.hstack([self.columns(columns.tolist()).entries(), other.entries()])
            return ExactMatrix.stack([whole * signs.astype(int).astype(object)[:, None]])
        if self.is_sparse or other.is_sparse:
            blocks = map(sparse.csc_array, (self.scaled[:, index], other.scaled))
            scaled = sparse.hstack(list(blocks), "csc")
            scaled.data *= signs[scaled.indices]
        else:
            scaled = np.empty_like(self.scaled, shape=(len(signs), len(columns) + other.shape[1]))
            np.multiply(self.scaled[:, index], signs[:, None], out=scaled[:, : len(columns)])
            np.multiply(other.scaled, signs[:, None], out=scaled[:, len(columns) :])
        return ExactMatrix(scaled, np.concatenate([self.exponents[index], other.exponents]))

    @cached_array
    def has_entries(self) -> Any:
        """Whether each column has an entry that is not zero."""
        held = self.pattern
        if self.is_sparse:
            return (held != 0).sum(axis=0) > 0
        # The first rows settle most columns.
        found = (held[: 1 + 20_000 // (1 + held.shape[1])] != 0).any(axis=0)
        found[~found] = (held[:, ~found] != 0).any(axis=0)
        return found

    def non_zeros(self) -> tuple[Integers, Integers, Any]:
        """The rows, columns and exact values of the unscaled matrix's non-zeros, row by row."""
        if self.is_sparse:
            stored = sparse.coo_array(sparse.csr_array(self.floats()))
            kept = stored.data != 0
            return stored.row[kept].astype(int), stored.col[kept].astype(int), stored.data[kept]
        values = self.exact()
        rows, columns = np.nonzero(values)
        return rows, columns, values[rows, columns]

    def floats(self) -> Any:
        """The matrix itself, unscaled, in the nearest floats."""
        if self.rationals is not None:
            return _to_floats(self.entries()).astype(float)
        if not self.is_sparse:
            return ldexp(self.scaled, self.exponents)
        matrix = self.scaled.copy()
        matrix.data = np.ldexp(matrix.data, np.repeat(self.exponents, np.diff(matrix.indptr)))
        return matrix

    def exact(self) -> Any:
        """The matrix itself, unscaled: in floats if they hold it, and otherwise in rationals."""
        return self.floats() if self.rationals is None else self.entries()

    def entries(self) -> Objects:
        """The matrix itself, unscaled, in rationals. This is slow on a large one."""
        require_dense(self.shape, rational=True)
        if self.rationals is None:
            return _to_rationals(self.dense.floats())
        return self.rationals * np.array([power_of_two(e) for e in self.exponents], dtype=object)

    @cached_array
    def integers(self) -> tuple[Objects, int]:
        """Integers m and one denominator d, with S = m / d."""
        if self.scaled.ndim == 2:
            require_dense(self.shape, rational=True)
        if self.rationals is None:
            fraction, power = np.frexp(self.dense.scaled)
            bits = 53 - int(power.min(initial=0))
            mantissas = np.ldexp(fraction, 53).astype(np.int64).astype(object)
            return mantissas << (power + (bits - 53)).astype(object), 1 << bits
        common = math.lcm(*{int(entry.q) for entry in self.rationals.flat})
        return np.frompyfunc(lambda entry: int((entry * common).p), 1, 1)(self.rationals), common

    @cached_property
    def _flint(self) -> fmpz_mat:
        return fmpz_mat(*self.shape, self.integers[0].ravel().tolist())

    @property
    def _slices_well(self) -> bool:
        """Whether BLAS can do the products. On a small matrix plain integers are quicker."""
        rows, columns = self.shape
        return self.rationals is None and rows * columns > 500

    def slices_with(self, weights: ExactMatrix | None) -> bool:
        """Whether BLAS can do the products with these weights, as `products.gram` does."""
        if weights is None or not self._slices_well:
            return self._slices_well
        return weights.rationals is None and not any(
            ((abs(block) < products.SMALLEST_FACTOR) & (block != 0)).any()
            for matrix in (self.scaled, weights.scaled)
            for block in (matrix[rows] for rows in products.row_blocks(matrix))
        )

    def times(self, vector: Sequence[int]) -> tuple[list[int], int]:
        """S·v, as integers and their denominator."""
        if self._slices_well:
            values, bits = products.times(self.scaled, vector)
            return values, 1 << bits
        product = self._flint * fmpz_mat(len(vector), 1, list(vector))
        return [int(entry) for entry in product.entries()], self.integers[1]

    def transposed_times(self, vector: Sequence[int]) -> tuple[list[int], int]:
        """Sᵀ·v, as integers and their denominator."""
        if self._slices_well:
            values, bits = products.times(self.scaled.T, vector)
            return values, 1 << bits
        product = fmpz_mat(1, len(vector), list(vector)) * self._flint
        return [int(entry) for entry in product.entries()], self.integers[1]

    def combined(self, factors: ExactMatrix) -> list[fmpq]:
        """The sum of the unscaled rows, each times its entry in a column of `factors`."""
        if self._slices_well and factors.rationals is None:
            totals, bits = products.times(self.scaled.T, factors.scaled[:, 0])
            denominator = 1 << bits
        else:
            integers, extra = factors.integers
            totals, denominator = self.transposed_times(integers[:, 0].tolist())
            denominator *= extra
        shifts = (self.exponents + factors.exponents[0]).tolist()
        pairs = zip(totals, shifts, strict=True)
        return [fmpq(total, denominator) * power_of_two(shift) for total, shift in pairs]

    def gram(self, weights: ExactMatrix | None = None) -> tuple[fmpz_mat, int]:
        """SᵀWS, as integers and their denominator. W is the scaled column `weights`."""
        size = self.shape[1]
        require_dense((size, size), rational=True)
        if self.is_sparse:
            return self.dense.gram(weights)
        if self.slices_with(weights):
            column = None if weights is None else weights.scaled[:, 0]
            values, bits = products.gram(self.scaled, column)
            return fmpz_mat(size, size, values.ravel().tolist()), 1 << bits
        values, denominator = self.integers
        if weights is None:
            return self._flint.transpose() * self._flint, denominator**2
        factors, extra = weights.integers
        weighted = fmpz_mat(*self.shape, (values * factors).ravel().tolist())
        return weighted.transpose() * self._flint, denominator**2 * extra


def dense(matrix: Any) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _divided(values: Floats, exponents: Integers) -> Floats | None:
    """Over 2^exponents, if that is exact: if it can be undone."""
    found = ldexp(values, -exponents)
    return found if np.array_equal(ldexp(found, exponents), values) else None


def _from_floats(blocks: Sequence[Floats]) -> ExactMatrix | None:
    count, width = len(blocks[0]), sum(block.shape[1] for block in blocks)
    # BLAS is quicker on a few long lines than on many short ones.
    columns = np.empty((width, count), order="C" if count > width else "F")
    exponents = np.zeros(width, np.int64)
    for rows in products.runs(count, max(256, (1 << 16) // (width + 1))):
        np.concatenate([block[rows].T for block in blocks], out=columns[:, rows])
    for some in products.runs(width, 1 + (1 << 16) // (count + 1)):
        peaks = (sizes := np.abs(part := columns[some])).max(axis=1, initial=0)
        if not (peak := peaks.max()) < np.inf:
            raise OverflowError("a matrix has an entry that is not finite")
        exponents[some] = np.frexp(peaks)[1]
        has_tiny = sizes.min(initial=1) < 2.0**-500 and ((sizes < 2.0**-500) & (sizes != 0)).any()
        if peak < 2.0**500 and not has_tiny:
            part *= np.ldexp(1.0, -exponents[some, None])  # Nothing underflows, so this is exact.
        elif (divided := _divided(part, exponents[some, None])) is None:
            return None
        else:
            part[...] = divided
    return ExactMatrix(read_only(columns).T, exponents)


def _from_sparse(values: Any) -> ExactMatrix | None:
    exponents = np.frexp(abs(values).max(axis=0).toarray().ravel())[1].astype(np.int64)
    values.data = _divided(values.data.astype(float), np.repeat(exponents, np.diff(values.indptr)))
    return None if values.data is None else ExactMatrix(values, exponents)
