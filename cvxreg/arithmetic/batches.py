"""Many vectors of one length, one after the other in an array of `Doubles` or of balls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb_mat

from . import doubles
from .affine import Affine
from .balls import Array, are_zero, array, field_of, shifted, sums
from .doubles import Doubles
from .matrix import dense
from .rounding import Integers

#: With up to so many rows, a matrix is multiplied entry by entry, and may hold fractions.
_FEW = 4


def can_multiply(rows: Affine) -> bool:
    return _goes_by_entries(rows) or rows.matrix.rationals is None


def _goes_by_entries(rows: Affine) -> bool:
    return rows.is_lone or rows.count <= _FEW


@dataclass(frozen=True)
class Vectors:
    """What is done to one vector, done to each of `count`."""

    count: int

    def copies(self, vector: Array) -> Array:
        return vector[np.tile(np.arange(len(vector)), self.count)]

    def table(self, values: Any) -> Any:
        return values.reshape(self.count, -1)

    def take(self, values: Array, index: Integers) -> Array:
        return self.table(values)[:, index].reshape(-1)

    def sums(self, values: Array, targets: Integers, size: int) -> Array:
        places = (targets + size * np.arange(self.count)[:, None]).ravel()
        return sums(values, places, self.count * size)

    def times(self, rows: Affine, points: Array) -> Array:
        """A·z."""
        if _goes_by_entries(rows):
            targets, columns, _ = rows.entries
            return self.sums(self._by_entries(rows, points, columns), targets, rows.count)
        scaled = self.table(shifted(points, self.copies(rows.matrix.exponents[:-1])))
        if not isinstance(points, Doubles):
            return array((arb_mat(scaled.tolist()) * rows.in_balls().transpose()).entries())
        used = np.flatnonzero(~self.table(are_zero(points)).all(axis=0))
        used = used if len(used) else np.arange(1)
        return doubles.times(dense(rows.scaled_columns(used)), scaled[:, used]).reshape(-1)

    def transposed_times(self, rows: Affine, forces: Array, columns: Integers) -> Array:
        """Aᵀ·y. Outside these columns, its entries may be left at zero."""
        if _goes_by_entries(rows):
            sources, targets, _ = rows.entries
            return self.sums(self._by_entries(rows, forces, sources), targets, rows.width)
        if not isinstance(forces, Doubles):
            product = array((arb_mat(self.table(forces).tolist()) * rows.in_balls()).entries())
        else:
            columns = columns if len(columns) else np.arange(1)
            part = doubles.times(dense(rows.scaled_columns(columns)).T, self.table(forces))
            product = self.sums(part.reshape(-1), columns, rows.width)
        return shifted(product, self.copies(rows.matrix.exponents[:-1]))

    def _by_entries(self, rows: Affine, values: Array, index: Integers) -> Array:
        factors, chosen = rows.entries.values, self.take(values, index)
        return (
            chosen if (factors == 1).all() else chosen * self.copies(field_of(values).of(factors))
        )
