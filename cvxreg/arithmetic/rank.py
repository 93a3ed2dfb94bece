"""The exact rank of many rows, with rows and columns that attain it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import nmod_mat

from ..limits.deadline import check_time
from ..limits.memory import require_dense
from . import vectors
from .affine import Affine
from .balls import Array, are_rational
from .elimination import SHORT, Echelon, Row, null_space, pivots_of
from .real import Undecided
from .rounding import ZERO, Integers, rational_matrix

_PRIME = 2**61 - 1


class Rows(NamedTuple):
    """Column k of `affine` is column `places[k]` of the whole, or is left out where that is -1."""

    affine: Affine
    places: Integers
    #: Rational entries for the last column of the whole.
    last: Array | None = None

    def written_out(self, index: Integers, width: int) -> Array:
        table, kept = np.full((len(index), width), ZERO), np.flatnonzero(self.places >= 0)
        if len(index) and len(kept):
            part = self.affine.take(index).matrix.columns(kept.tolist())
            table[:, self.places[kept]] = part.entries()
        if self.last is not None:
            table[:, -1] = self.last[index]
        return table

    def listed(self, width: int) -> list[Row]:
        found: list[Row] = [{} for _ in range(self.affine.count)]
        rows, columns, values = self.affine.entries
        kept = self.places[columns] >= 0
        places, numbers = self.places[columns[kept]].tolist(), vectors.numbers(values[kept])
        for i, j, value in zip(rows[kept].tolist(), places, numbers, strict=True):
            found[i][j] = value
        for i in () if self.last is None else np.flatnonzero(self.last != 0).tolist():
            found[i][width - 1] = self.last[i]  # type: ignore[index]
        return found

    def are_moved_by(self, vector: Array) -> Array:
        rates = self.affine.times(np.where(self.places >= 0, vector[self.places], ZERO))
        return (rates if self.last is None else rates + self.last * vector[-1]) != 0


class Span:
    """Of some stacks of rows. Earlier stacks are preferred for its basis.

    Attributes:
        basis: For each stack, its rows in one basis of the span.
        pivots: As many columns, on which those rows are independent.
    """

    def __init__(self, stacks: Sequence[Rows], width: int) -> None:
        if not all(each.last is None or are_rational(each.last) for each in stacks):
            raise Undecided
        self._stacks, self._width = stacks, width
        counts = [each.affine.count for each in stacks]
        self._owners = np.repeat(np.arange(len(stacks)), counts)
        self._starts = np.cumsum([0, *counts])
        self._echelon: Echelon | None = None
        entries = sum(each.affine.count_entries() for each in stacks)
        is_sparse = width > 4 * SHORT and entries < 0.1 * width * len(self._owners)
        self.basis = self._split(self._sparse_basis() if is_sparse else self._dense_basis())

    @property
    def rank(self) -> int:
        return len(self.pivots)

    def _split(self, chosen: Integers) -> list[Integers]:
        starts = enumerate(self._starts[:-1])
        return [chosen[self._owners[chosen] == k] - start for k, start in starts]

    def _sparse_basis(self) -> Integers:
        rows = [row for each in self._stacks for row in each.listed(self._width)]
        self._echelon = Echelon(rows, self._owners.tolist())
        self.pivots = list(self._echelon.pivots)
        return np.array(sorted(self._echelon.independent), dtype=int)

    def _dense_basis(self) -> Integers:
        """Rows that are independent modulo a prime are independent.

        They span all the rows once their null space moves none, which is checked exactly.
        """
        width, chosen = self._width, np.zeros(0, dtype=int)
        self._table, self.pivots = np.full((0, width), ZERO), []
        waiting, are_outside = np.arange(len(self._owners) if width else 0), False
        while len(waiting):
            check_time()
            new = waiting[:: -(-len(waiting) // (2 * width + 8))]
            new = np.union1d(waiting[: width + 8], new)
            require_dense((len(new), width), rational=True)
            pairs = zip(self._stacks, self._split(new), strict=True)
            table = np.vstack([self._table, *(each.written_out(i, width) for each, i in pairs)])
            residues = nmod_mat(rational_matrix(table).numer_denom()[0], _PRIME)
            kept = pivots_of(*residues.transpose().rref())
            if are_outside and len(kept) == len(chosen):
                raise Undecided  # The prime divides a minor.
            chosen, self._table = np.append(chosen, new)[kept], table[kept]
            self.pivots = pivots_of(*residues.rref())
            vars(self).pop("null_vectors", None)
            if len(chosen) in (width, len(self._owners)):
                break
            if len(new) == len(self._owners) < width and _follow(table, self.pivots):
                break
            is_moved = np.zeros(len(self._owners), dtype=bool)
            for vector in self.null_vectors:
                is_moved |= np.concatenate([each.are_moved_by(vector) for each in self._stacks])
            waiting, are_outside = np.flatnonzero(is_moved), True
        return np.sort(chosen)

    @cached_property
    def null_vectors(self) -> list[Array]:
        """A basis of the vectors that every row takes to zero."""
        if self._echelon is None:
            listed = null_space(rational_matrix(self._table))
        else:
            listed = self._echelon.null_vectors(range(self._width))
        return list(_table_of(listed, self._width))


def _follow(table: Array, pivots: list[int]) -> bool:
    """Whether each dependence among the rows on these columns holds on all. So that is their rank.

    For wide rows, this is much quicker than their null space.
    """
    factors = _table_of(null_space(rational_matrix(table[:, pivots].T)), len(table))
    return not any((rational_matrix(factors) * rational_matrix(table)).entries())


def _table_of(rows: Sequence[Row], width: int) -> Array:
    table = np.full((len(rows), width), ZERO)
    for row, entries in zip(table, rows, strict=True):
        row[list(entries)] = list(entries.values())
    return table
