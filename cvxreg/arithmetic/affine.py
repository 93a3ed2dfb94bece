"""The rows m = Az − c of an exact matrix, and their products in each kind of array."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from flint import ctx, fmpq
from scipy import sparse

from . import vectors
from .balls import Array, Field, are_zero, field_of, shifted, sums, where
from .doubles import Doubles
from .gram import Gram
from .kept_products import SMALL, Products
from .matrix import ExactMatrix
from .read_only import cached_array, read_only
from .rounding import ZERO, Integers, rational_matrix
from .vectors import Exact

#: With more columns than this, a Gram matrix takes longer than the rows at a hundred points.
_WIDEST = 300


class Entries(NamedTuple):
    """The non-zeros of A, row by row."""

    rows: Integers
    columns: Integers
    values: Exact


@dataclass(frozen=True, eq=False)
class Affine:
    """`matrix` is A and then a column of c. What floats cannot hold of c may be in `offsets`."""

    matrix: ExactMatrix
    offsets: Exact | None = None
    _kept: dict[Any, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        read_only(self.offsets)

    @staticmethod
    def of(entries: Entries, levels: Exact, width: int) -> Affine:
        """From A's non-zeros, and c."""
        rows, columns, values = entries
        shape, is_plain = (len(levels), width), levels.dtype != object
        if values.dtype != object and shape[0] * shape[1] > SMALL:
            matrix = sparse.csc_array((values, (rows, columns)), shape)
        else:
            matrix = np.full(shape, ZERO) if values.dtype == object else np.zeros(shape)
            matrix[rows, columns] = values
        last = levels[:, None] if is_plain else np.zeros((len(levels), 1))
        return Affine(ExactMatrix.stack([matrix, last]), None if is_plain else levels)

    @staticmethod
    @lru_cache(maxsize=8)
    def identity(size: int) -> Affine:
        index = np.arange(size)
        return Affine.of(Entries(index, index, np.ones(size)), np.zeros(size), size)

    @cached_property
    def count(self) -> int:
        return self.matrix.shape[0]

    @cached_property
    def width(self) -> int:
        return self.matrix.shape[1] - 1

    def take(self, index: Integers) -> Affine:
        if len(index) == self.count and (index == np.arange(self.count)).all():
            return self
        offsets = None if self.offsets is None else self.offsets[index]
        return Affine(self._quick.rows(index), offsets)

    def mapped(self, factors: Array) -> Affine:
        """A dense rational matrix times these rows."""
        product = rational_matrix(factors) * rational_matrix(self.matrix.entries())
        table = vectors.vector(product.entries()).reshape(len(factors), -1)
        offsets = None if self.offsets is None else factors @ self.offsets
        return Affine(ExactMatrix.stack([table]), offsets)

    def stretched(self, factor: fmpq) -> Affine:
        """These rows times a factor. That takes rationals, so it is slow on a large matrix."""
        rows, columns, values = self.entries
        values, levels = (
            vectors.product(each, vectors.filled(len(each), factor))
            for each in (values, self.levels)
        )
        return Affine.of(Entries(rows, columns, values), levels, self.width)

    def less(self, values: Array) -> Affine:
        """The rows less these exact numbers."""
        if not vectors.are_non_zero(values).any():
            return self
        return Affine(self._quick, values if self.offsets is None else values + self.offsets)

    @cached_property
    def _quick(self) -> ExactMatrix:
        """The same matrix, sparse if that is quicker."""
        matrix = self.matrix
        scaled, is_small = matrix.scaled, matrix.shape[0] * matrix.shape[1] <= SMALL
        if matrix.is_sparse or is_small or matrix.is_rounded:
            return matrix.dense if is_small else matrix
        sample = scaled[:: 1 + self.count // max(5, min(50, 20_000 // matrix.shape[1]))]
        is_sparse = 30 * np.count_nonzero(sample) < sample.size
        return ExactMatrix(sparse.csc_array(scaled), matrix.exponents) if is_sparse else matrix

    @property
    def is_sparse(self) -> bool:
        return self._quick.is_sparse

    @property
    def has_short_rows(self) -> bool:
        return self.is_sparse and self._quick.scaled.nnz <= 40 * self.count

    @cached_property
    def _is_large(self) -> bool:
        """Whether a product is quicker with just the columns that it needs."""
        return self._quick.scaled.size > SMALL and not self.is_lone

    @cached_array
    def _every(self) -> Integers:
        return np.arange(self.width)

    @cached_array
    def entries(self) -> Entries:
        rows, columns, values = self._quick.non_zeros()
        kept = columns < self.width
        return Entries(rows[kept], columns[kept], values[kept])

    @cached_array
    def levels(self) -> Exact:
        """c."""
        own = self.matrix.columns([self.width]).exact()[:, 0]
        return own if self.offsets is None else vectors.objects(own) + self.offsets

    @cached_array
    def has_rational_level(self) -> Any:
        if self.levels.dtype != object:
            return np.ones(self.count, dtype=bool)
        return np.array([isinstance(level, fmpq) for level in self.levels], dtype=bool)

    def exact_levels(self, index: Any = slice(None)) -> list[Any]:
        return vectors.numbers(self.levels[index])

    @cached_property
    def is_lone(self) -> bool:
        """Whether each row has one variable, and a rational zero, as bounds and penalties do."""
        scaled = self._quick.scaled
        if scaled.nnz > 2 * self.count if self.is_sparse else (scaled[:1, :-1] != 0).sum() > 1:
            return False
        if not self.count:
            return False
        is_one_each = np.array_equal(self.entries.rows, np.arange(self.count))
        return is_one_each and bool(self.has_rational_level.all())

    @property
    def used_columns(self) -> Any:
        """For each column of A: whether it has a non-zero."""
        return self._quick.has_entries[:-1]

    def count_entries(self) -> int:
        scaled = self._quick.scaled
        return int(scaled.nnz if self.is_sparse else np.count_nonzero(scaled))

    def count_in_rows(self, columns: Any) -> Integers:
        """For each row of a sparse matrix: how many non-zeros it has in the columns of a mask."""
        part = sparse.csc_array(self._quick.scaled)[:, np.flatnonzero(columns)]
        return np.bincount(part.indices[part.data != 0], minlength=self.count)

    def have(self, columns: Any) -> Any:
        """For each row: whether it has a non-zero in a column of this mask."""
        if self.is_lone:
            return columns[self.entries.columns]
        if self.is_sparse:
            return self.count_in_rows(columns) > 0
        held, index = self._quick.pattern, np.flatnonzero(columns)
        if len(index) and self._is_full(int(index[-1])):
            return np.ones(self.count, dtype=bool)
        found = (held[:, index[-2:]] != 0).any(axis=1)  # These columns settle most rows.
        found[~found] = (held[~found][:, index] != 0).any(axis=1)
        return found

    def _is_full(self, column: int) -> bool:
        """True only if it has no zero. A column of a tall matrix is slow to read."""
        if column not in self._kept:
            self._kept[column] = bool(self._quick.scaled[:, column].all())
        return self._kept[column]

    @cached_property
    def products(self) -> Products:
        return Products(self._quick)

    def gram(self, weights: Exact | None = None) -> Gram | None:
        """That of tall rows in floats. None if they or the weights do not suit it."""
        is_plain = not self.matrix.is_rounded and self.offsets is None
        is_plain &= weights is None or (weights.dtype == float and weights.max() <= 1)
        if not is_plain or self.matrix.is_sparse or self.width > min(self.count / 2, _WIDEST):
            return None
        return self._gram if weights is None else Gram(self.products, weights)

    @cached_property
    def _gram(self) -> Gram:
        return Gram(self.products, None)

    def scaled_columns(self, columns: Integers) -> Any:
        """These columns of the matrix's scaled form S, in floats."""
        return self.products.columns(columns)

    def at(self, point: Array) -> Array:
        """Az − c."""
        return self.times(point, self.levels_in(field_of(point)))

    def levels_in(self, kind: Field) -> Array | None:
        """c, or None if it is zero."""
        return self._converted("levels", kind) if self._has_levels else None

    @cached_property
    def _has_levels(self) -> bool:
        return bool(vectors.are_non_zero(self.levels).any())

    @cached_property
    def _values(self) -> Exact:
        return self.entries.values

    @cached_property
    def _are_ones(self) -> bool:
        return self._values.dtype != object and bool((self._values == 1).all())

    @cached_property
    def _is_identity(self) -> bool:
        return self.is_lone and self._are_ones and np.array_equal(self.entries.columns, self._every)

    def _converted(self, name: str, kind: Field) -> Array:
        exact = getattr(self, name)
        bits = ctx.prec if exact.dtype == object else 0
        if self._kept.get((name, kind), (None,))[0] != bits:
            self._kept[name, kind] = bits, read_only(kind.of(exact))
        return self._kept[name, kind][1]

    def _goes_by_entries(self, kind: Field) -> bool:
        if self.is_lone or not self.is_sparse:
            return self.is_lone
        return kind is not Field.FLOATS and self._quick.scaled.nnz <= 4 * (self.count + self.width)

    def times_entries(self, values: Array) -> Array:
        """For lone rows: each row's value, times its one entry."""
        return values if self._are_ones else values * self._converted("_values", field_of(values))

    def _by_entries(self, values: Array, targets: Integers, size: int, kept: Any = None) -> Array:
        if not self._are_ones:
            factors = self._converted("_values", field_of(values))
            values = values * (factors if kept is None else factors[kept])
        return sums(values, targets, size)

    def times(self, step: Array, less: Array | None = None) -> Array:
        """A·step, less any levels."""
        kind, used = field_of(step), self._every
        if self._is_large:
            used = self.products.covering(is_used := ~are_zero(step), kind)
        if not (self.width and self.count) or (kind is Field.FLOATS and not step.any()):
            rates = kind.full(self.count)
        elif self._is_identity:
            rates = step
        elif self._goes_by_entries(kind):
            rows, columns, _ = self.entries
            kept = slice(None) if len(used) == self.width else is_used[columns]
            rates = self._by_entries(step[columns[kept]], rows[kept], self.count, kept)
        else:
            vector = shifted(step[used], self.matrix.exponents[used])
            return self.products.times(vector, used, False, less)
        return rates if less is None else rates - less

    def transposed_times(self, values: Array, wanted: Any = None) -> Array:
        """Aᵀ·values. Outside the mask `wanted`, its entries may be left at zero."""
        kind, used = field_of(values), self._every
        if not (self.width and self.count) or (wanted is not None and not wanted.any()):
            return kind.full(self.width)
        if self._is_identity:
            return values
        if wanted is not None and self._is_large:
            used = self.products.covering(wanted, kind)
        if self._goes_by_entries(kind):
            rows, columns, _ = self.entries
            kept = slice(None) if len(used) == self.width else wanted[columns]
            return self._by_entries(values[rows[kept]], columns[kept], self.width, kept)
        product = self.products.times(values, used, True)
        return sums(shifted(product, self.matrix.exponents[used]), used, self.width)

    def roughly_transposed_times(self, values: Doubles) -> Doubles:
        """Aᵀ·values in floats, or that for each row of a table."""
        return self.products.roughly_transposed_times(values).shifted(self.matrix.exponents[:-1])

    def transposed_times_mostly_rough(self, values: Array, sharp: Any) -> Array:
        """Aᵀ·values. On a large matrix, `Doubles` are as rough as floats outside the mask."""
        is_large = self._quick.scaled.size > 10 * SMALL and not self.is_lone
        if not (isinstance(values, Doubles) and is_large and 2 * sharp.sum() < self.width):
            return self.transposed_times(values)
        return where(
            sharp, self.transposed_times(values, sharp), self.roughly_transposed_times(values)
        )
