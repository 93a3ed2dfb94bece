"""The rows m = Az − c of an exact matrix, and their products in each kind of array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat
from scipy import sparse

from . import double_products, doubles, vectors
from .balls import (
    Array,
    Field,
    are_rational,
    are_zero,
    array,
    field_of,
    middles,
    shifted,
    sums,
    where,
)
from .deadline import paced
from .doubles import Doubles
from .float_bounds import inflate
from .float_gram import float_gram
from .matrix import ExactMatrix, dense
from .read_only import cached_array, read_only
from .rounding import ZERO, Floats, Integers, ball_power_of_two, exponent
from .vectors import Exact

#: Up to so many entries, a matrix is quicker dense; and in python-flint's balls than in slices.
_SMALL, _FEW = 10_000, 2000
#: A Gram matrix of fewer multiplications than this is not worth keeping.
_MOMENT = 10**7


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
        if values.dtype != object and shape[0] * shape[1] > _SMALL:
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

    @property
    def count(self) -> int:
        return self.matrix.shape[0]

    @property
    def width(self) -> int:
        return self.matrix.shape[1] - 1

    def take(self, index: Integers) -> Affine:
        if len(index) == self.count and (index == np.arange(self.count)).all():
            return self
        offsets = None if self.offsets is None else self.offsets[index]
        return Affine(self._quick.rows(index), offsets)

    def mapped(self, factors: Array) -> Affine:
        """A dense rational matrix times these rows."""
        left, right = (
            fmpq_mat(*each.shape, each.ravel().tolist())
            for each in (factors, self.matrix.entries())
        )
        table = vectors.vector((left * right).entries()).reshape(len(factors), -1)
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

    def with_levels(self, levels: Floats) -> Affine:
        """The same A, with another c."""
        last, matrix = ExactMatrix.stack([levels[:, None]]), self._quick
        return Affine(matrix.beside(np.arange(self.width), last, np.ones(self.count)))

    def less(self, values: Array) -> Affine:
        """The rows less these exact numbers."""
        if not vectors.are_non_zero(values).any():
            return self
        return Affine(self._quick, values if self.offsets is None else values + self.offsets)

    @cached_property
    def _quick(self) -> ExactMatrix:
        """The same matrix, sparse if that is quicker."""
        matrix = self.matrix
        scaled, is_small = matrix.scaled, matrix.shape[0] * matrix.shape[1] <= _SMALL
        if matrix.is_sparse or is_small or matrix.rationals is not None:
            return matrix.dense if is_small else matrix
        sample = scaled[:: 1 + self.count // 50]
        is_sparse = 30 * np.count_nonzero(sample) < sample.size
        return ExactMatrix(sparse.csc_array(scaled), matrix.exponents) if is_sparse else matrix

    @property
    def is_sparse(self) -> bool:
        return self._quick.is_sparse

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
        held = self._quick.scaled if self.matrix.rationals is None else self.matrix.rationals
        index = np.flatnonzero(columns)
        found = (held[:, index[-2:]] != 0).any(axis=1)  # These columns settle most rows.
        found[~found] = (held[~found][:, index] != 0).any(axis=1)
        return found

    def scaled_columns(self, columns: Integers) -> Any:
        """These columns of the matrix's scaled form S, in floats. The last choice is kept."""
        scaled, is_run = self._quick.scaled, len(columns) and (np.diff(columns) == 1).all()
        if is_run and not self.is_sparse:
            return scaled[:, columns[0] : columns[-1] + 1]
        name = "whole" if is_run and len(columns) == self.width else "part"
        known, part = self._kept.get(name, (None, None))
        if known is not None and np.array_equal(known, columns):
            return part
        if self.is_sparse:
            part = scaled[:, columns]
            part = sparse.csr_array(part) if self.count >= len(columns) else part
            part = part.toarray() if self.count * len(columns) <= _SMALL else part
        elif (places := self._among_kept(columns)) is not None:
            part = part.take(places, 1)
        else:
            part = scaled.take(columns, 1)
        self._kept[name] = read_only((columns.copy(), part))
        return part

    def _among_kept(self, columns: Integers) -> Integers | None:
        """Their places in the last choice of a large matrix, if that has them all."""
        if "part" not in self._kept or self._quick.scaled.size <= _SMALL:
            return None
        known, places = self._kept["part"][0], np.full(self.width + 1, -1)
        places[known] = np.arange(len(known))
        return places[columns] if (places[columns] >= 0).all() else None

    def _covering(self, chosen: Any, kind: Field) -> Integers:
        """Columns that hold those of a mask. To gather them takes as long as a float product."""
        used = np.flatnonzero(chosen)
        if not 0 < 2 * len(used) < self.width:
            return np.arange(self.width)
        if kind is not Field.FLOATS:
            return used
        if self._among_kept(used) is not None:
            return self._kept["part"][0]
        return used if self.is_sparse or 32 * len(used) < self.width else np.arange(self.width)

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
        kind, used = field_of(step), np.arange(self.width)
        if self._quick.scaled.size > _SMALL and not self.is_lone:
            used = self._covering(is_used := ~are_zero(step), kind)
        if not (self.width and self.count):
            rates = kind.full(self.count)
        elif self._goes_by_entries(kind):
            rows, columns, _ = self.entries
            kept = slice(None) if len(used) == self.width else is_used[columns]
            rates = self._by_entries(step[columns[kept]], rows[kept], self.count, kept)
        else:
            vector = shifted(step[used], self.matrix.exponents[used])
            if kind is Field.DOUBLES and self.matrix.rationals is None:
                return self.in_doubles(vector, used, False, less)
            rates = self._product(vector, used, False)
        return rates if less is None else rates - less

    def transposed_times(self, values: Array, wanted: Any = None) -> Array:
        """Aᵀ·values. Outside the mask `wanted`, its entries may be left at zero."""
        kind, used = field_of(values), np.arange(self.width)
        if not (self.width and self.count) or (wanted is not None and not wanted.any()):
            return kind.full(self.width)
        if wanted is not None and self._quick.scaled.size > _SMALL and not self.is_lone:
            used = self._covering(wanted, kind)
        if self._goes_by_entries(kind):
            rows, columns, _ = self.entries
            kept = slice(None) if len(used) == self.width else wanted[columns]
            return self._by_entries(values[rows[kept]], columns[kept], self.width, kept)
        is_sliced = kind is Field.DOUBLES and self.matrix.rationals is None
        product = (self.in_doubles if is_sliced else self._product)(values, used, True)
        return sums(shifted(product, self.matrix.exponents[used]), used, self.width)

    def roughly_transposed_times(self, values: Doubles) -> Doubles:
        """Aᵀ·values in floats, or that for each row of a table."""
        product = double_products.roughly_times(self._whole.T, values.high, values.radius)
        return product.shifted(self.matrix.exponents[:-1])

    def transposed_times_mostly_rough(self, values: Array, sharp: Any) -> Array:
        """Aᵀ·values. On a large matrix, `Doubles` are as rough as floats outside the mask."""
        is_large = self._quick.scaled.size > 10 * _SMALL and not self.is_lone
        if not (isinstance(values, Doubles) and is_large and 2 * sharp.sum() < self.width):
            return self.transposed_times(values)
        return where(
            sharp, self.transposed_times(values, sharp), self.roughly_transposed_times(values)
        )

    def _product(self, vector: Array, used: Integers, is_transposed: bool) -> Array:
        """With these columns of S, whose entries are at most 1."""
        kind, matrix, is_whole = field_of(vector), self._quick, len(used) == self.width
        if kind is Field.FLOATS:
            return (
                (vector @ self.scaled_columns(used))
                if is_transposed
                else self._in_floats(vector, used)
            )
        if kind is Field.DOUBLES:
            return kind.of(self._product(vector.balls(), used, is_transposed))

        is_rational = are_rational(vector)
        if matrix.scaled.size <= _FEW and not (is_rational or matrix.is_sparse):
            if is_transposed:
                return array(
                    (arb_mat(1, len(vector), vector.tolist()) * self.in_balls(used)).entries()
                )
            return array((self.in_balls(used) * arb_mat(len(vector), 1, vector.tolist())).entries())
        if is_rational:
            integers, unit = _over_one_denominator(vector)
            error: Any = ZERO
        else:
            integers, unit, error = _in_fixed_point(Field.BALLS.of(vector))
        if is_whole or matrix.rationals is not None:
            padded = np.zeros(self.width + 1, dtype=object)
            padded[used] = 0 if is_transposed else integers
            multiply = matrix.transposed_times if is_transposed else matrix.times
            products, denominator = multiply(integers if is_transposed else padded.tolist())
            found = array(products)[used] if is_transposed else array(products)
        else:
            part = ExactMatrix(self.scaled_columns(used), matrix.exponents[used])
            products, denominator = (part.transposed_times if is_transposed else part.times)(
                integers
            )
            found = array(products)
        return found * (unit / denominator) + error

    def _in_floats(self, vector: Floats, used: Integers) -> Floats:
        """The search asks for one point's rows many times, and first for those of zero."""
        if self._kept.get("point") != (point := (used.tobytes(), vector.tobytes())):
            rows = self.scaled_columns(used) @ vector if vector.any() else np.zeros(self.count)
            self._kept.update(point=point, rows=read_only(rows))
        return self._kept["rows"].copy()

    def in_doubles(
        self,
        vector: Doubles,
        used: Integers,
        is_transposed: bool,
        less: Doubles | None = None,
        is_fine: bool = False,
    ) -> Doubles:
        """With these columns of S. A vector near the last needs just a float product more.

        Many variables need more bits to round them all, and wide rows lose bits by cancellation.
        """
        if len(used) == self.width and self._quick.scaled.size > _SMALL and not self.is_sparse:
            # With the column of c, the matrix is in one piece in memory, which is quicker.
            used = np.arange(self.width + 1)
            if is_transposed:
                return self.in_doubles(vector, used, True, less, is_fine)[..., :-1]
            vector = doubles.joined([vector, Doubles.exactly(np.zeros_like(vector.high[..., :1]))])
        scaled, length = self.scaled_columns(used), vector.high.shape[-1]
        is_many = is_fine or len(used) > min(max(self.count, 100), 400)
        scaled = scaled.T if is_transposed else scaled
        columns, levels, high, low, product = self._kept.get(is_transposed, (None,) * 5)
        if levels is less and np.array_equal(columns, used) and high.shape == vector.high.shape:
            first, second = vector.high - high, vector.low - low
            sizes = np.abs(first) + np.abs(second)
            if sizes.sum() < 2.0 ** (-66 if is_many else -36) * np.abs(high).sum():
                # Each of the two differences is rounded once.
                radius = inflate(vector.radius + 2.0**-52 * sizes)
                return product + double_products.roughly_times(scaled, first + second, radius)
        product = double_products.times(
            scaled, middles(vector), less, is_fine or (is_many and length > 100)
        )
        last = used.copy(), less, vector.high.copy(), vector.low.copy(), product
        self._kept[is_transposed] = read_only(last)
        spread = inflate(
            double_products.row_sums(scaled, vector.radius) + product.radius, vector.high.shape[-1]
        )
        return Doubles(product.high, product.low, spread)

    def gram(self, columns: Integers, weights: Floats, may_be_less: bool = False) -> Floats:
        """SᵀWS on these columns, in floats. With even weights, that of them all is soon kept.

        If W `may_be_less` than the weights, by 2⁻²⁷ of them, the last such matrix may serve again.
        """
        if not (weights == weights[0]).all():
            known, last, gram = self._kept.get("weighted", (None,) * 3)
            if may_be_less and np.array_equal(known, columns):
                factor = weights.sum() / last.sum() * (1 - 2.0**-28)
                is_near = (factor * last <= weights) & (weights <= factor * last * (1 + 2.0**-27))
                if 2.0**-40 < factor < 2.0**40 and is_near.all():
                    return gram * factor
            part, used = self.scaled_columns(columns), np.flatnonzero(weights)
            is_most = 2 * len(used) > len(weights)
            gram = float_gram(part, weights) if is_most else float_gram(part[used], weights[used])
            if self.count * len(columns) ** 2 > _MOMENT:
                self._kept["weighted"] = read_only((columns.copy(), weights.copy(), gram.copy()))
            return gram
        self._kept["work"] = work = self._kept.get("work", 0) + len(columns) ** 2
        if "gram" not in self._kept and 2 * work > self.width**2 and self.width <= 5000:
            self._kept["gram"] = read_only(float_gram(self._quick.scaled, None))
        if "gram" in self._kept:
            return self._kept["gram"].take(columns, 0).take(columns, 1) * weights[0]
        return float_gram(self.scaled_columns(columns), None) * weights[0]

    @property
    def has_short_rows(self) -> bool:
        return self.is_sparse and self._quick.scaled.nnz <= 40 * self.count

    @property
    def _whole(self) -> Any:
        return self.scaled_columns(np.arange(self.width))

    def in_balls(self, columns: Integers) -> arb_mat:
        """These columns of the scaled form S."""
        exact = self._quick.rationals
        key = columns.tobytes(), 0 if exact is None else ctx.prec
        if self._kept.get("balls", (None,))[0] != key:
            entries = dense(self.scaled_columns(columns)) if exact is None else exact[:, columns]
            self._kept["balls"] = key, arb_mat(*entries.shape, entries.ravel().tolist())
        return self._kept["balls"][1]


def _in_fixed_point(balls: Array) -> tuple[list[int], arb, arb]:
    """Integers m, a unit, and a ball that holds any Σ (ballᵢ − mᵢ·unit)·aᵢ with |aᵢ| ≤ 1."""
    if not (total := abs(balls).sum()).is_finite():
        return [0] * len(balls), arb(1), arb("nan")
    shift = exponent(total) - ctx.prec + 2
    scaled, unit = balls * ball_power_of_two(-shift), ball_power_of_two(shift)
    integers = [int(x.mid().floor().unique_fmpz()) for x in paced(scaled)]
    # The radius of a sum is at least the sum of the radii.
    return integers, unit, arb(0, ((scaled.sum().rad() + len(balls)) * unit).abs_upper())


def _over_one_denominator(values: Sequence[fmpq]) -> tuple[list[int], fmpq]:
    integers, common = fmpq_mat(1, len(values), list(values)).numer_denom()
    return list(map(int, integers.entries())), fmpq(1, common)
