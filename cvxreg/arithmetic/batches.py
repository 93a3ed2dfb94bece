"""Many vectors of one length, one after the other in an array of `Doubles` or of balls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb_mat

from .affine import Affine
from .balls import Array, are_zero, array, field_of, shifted, sums
from .doubles import Doubles
from .rounding import Integers

#: With up to so many rows, a matrix is multiplied entry by entry, and may hold fractions.
_FEW = 4


def can_multiply(rows: Affine) -> bool:
    return _goes_by_entries(rows) or not rows.matrix.is_rounded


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
