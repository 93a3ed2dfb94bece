"""Many vectors of one length, one after the other in an array of `Doubles` or of balls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb_mat

from . import double_products, doubles, products
from .affine import Affine
from .balls import Array, are_zero, array, field_of, shifted, sums
from .doubles import Doubles
from .float_bounds import gamma, inflate
from .read_only import read_only
from .rounding import Floats, Integers

#: With up to so many rows, a matrix is multiplied entry by entry, and may hold fractions.
_FEW = 4
#: With more columns than this, a Gram matrix takes longer than the rows at a hundred points.
_WIDEST = 300


def can_multiply(rows: Affine) -> bool:
    return _goes_by_entries(rows) or rows.matrix.rationals is None


def _goes_by_entries(rows: Affine) -> bool:
    return rows.is_lone or rows.count <= _FEW


@dataclass(frozen=True)
class Vectors:
    """What is done to one vector, done to each of `count`. `is_fine` takes more bits."""

    count: int
    is_fine: bool = False

    def copies(self, vector: Array) -> Array:
        return vector[np.tile(np.arange(len(vector)), self.count)]

    def table(self, values: Any) -> Any:
        return values.reshape(self.count, -1)

    def take(self, values: Array, index: Integers) -> Array:
        is_all = np.array_equal(index, np.arange(len(values) // self.count))
        return values if is_all else self.table(values)[:, index].reshape(-1)

    def sums(self, values: Array, targets: Integers, size: int) -> Array:
        places = (targets + size * np.arange(self.count)[:, None]).ravel()
        return sums(values, places, self.count * size)

    def totals(self, values: Array) -> Array:
        table = self.table(values)
        return table.row_totals() if isinstance(table, Doubles) else table.sum(axis=1)

    def times(self, rows: Affine, points: Array, levels: Array | None = None) -> Array:
        """A·z, less any levels."""
        if _goes_by_entries(rows):
            targets, columns, _ = rows.entries
            rates = self.sums(self._by_entries(rows, points, columns), targets, rows.count)
        else:
            used = _some(np.flatnonzero(~self.table(are_zero(points)).all(axis=0)))
            scaled = shifted(self.take(points, used), self.copies(rows.matrix.exponents[used]))
            if isinstance(points, Doubles):
                table = self.table(scaled)
                return rows.products.times(table, used, False, levels, self.is_fine).reshape(-1)
            rates = self._in_balls(scaled, rows.products.in_balls(used).transpose())
        return rates if levels is None else rates - self.copies(levels)

    def transposed_times(self, rows: Affine, forces: Array, columns: Integers) -> Array:
        """Aᵀ·y. Outside these columns, its entries may be left at zero."""
        if _goes_by_entries(rows):
            sources, targets, _ = rows.entries
            return self.sums(self._by_entries(rows, forces, sources), targets, rows.width)
        used = _some(columns)
        if isinstance(forces, Doubles):
            part = rows.products.times(self.table(forces), used, True, None, self.is_fine)
            part = part.reshape(-1)
        else:
            part = self._in_balls(forces, rows.products.in_balls(used))
        return self.sums(shifted(part, self.copies(rows.matrix.exponents[used])), used, rows.width)

    def _in_balls(self, values: Array, matrix: arb_mat) -> Array:
        return array((arb_mat(self.table(values).tolist()) * matrix).entries())

    def _by_entries(self, rows: Affine, values: Array, index: Integers) -> Array:
        factors, chosen = rows.entries.values, self.take(values, index)
        return (
            chosen if (factors == 1).all() else chosen * self.copies(field_of(values).of(factors))
        )


def _some(columns: Integers) -> Integers:
    return columns if len(columns) else np.arange(1)


class Gram:
    """The matrix [A c]ᵀW[A c], from rows m = Az − c that it `suits`. No weights are ones."""

    @staticmethod
    def suits(rows: Affine, weights: Any) -> bool:
        is_plain = (
            rows.matrix.rationals is None and rows.offsets is None and not rows.matrix.is_sparse
        )
        is_plain &= weights is None or (weights.dtype == float and weights.max() <= 1)
        return is_plain and rows.width <= min(rows.count / 2, _WIDEST)

    def __init__(self, rows: Affine, weights: Floats | None) -> None:
        self._exponents, self._top = rows.matrix.exponents, rows.count.bit_length()
        # No entry exceeds the number of rows, so over 2^top each is less than 1.
        whole = Doubles.exactly(0)
        for term, bits in products.gram_terms(rows.matrix.scaled, weights):
            whole += np.ldexp(term, -bits - self._top)
        self._high, self._low = read_only((whole.high, whole.low))
        self._radius = whole.radius.max()

    def at(self, points: Doubles) -> Doubles:
        """AᵀWm and then cᵀWm, for each row of a table of points."""
        v, length = _with_minus_one(points).shifted(self._exponents), len(self._low)
        # The matrix's low parts are at most u, and go to a float product.
        sizes = (2.0**-53 * gamma(length) + self._radius) * np.abs(v.high) + v.radius
        rest = Doubles(v.high @ self._low.T, 0.0, inflate(sizes.sum(-1, keepdims=True), length))
        return (double_products.times(self._high, v) + rest).shifted(self._exponents + self._top)

    def around(self, points: Doubles, found: Doubles) -> tuple[Doubles, Doubles]:
        """AᵀWm and mᵀWm throughout these balls, from what `at` found for their midpoints."""
        v = _with_minus_one(points)
        moves = inflate(np.ldexp(v.radius, self._exponents)) @ inflate(
            np.abs(self._high.T) + self._radius
        )
        spread = np.ldexp(inflate(moves, len(self._low)), self._exponents + self._top)
        found = Doubles(found.high, found.low, inflate(found.radius + spread))
        return found[:, :-1], (found * v).row_totals()


def _with_minus_one(points: Doubles) -> Doubles:
    return doubles.joined([points, Doubles.exactly(np.full((len(points), 1), -1.0))])
