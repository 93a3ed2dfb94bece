"""The affine set on which some rows are zero, in exact arithmetic, and what is constant on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic import vectors
from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array
from ..arithmetic.rank import Rows, Span
from ..arithmetic.real import Number, total
from ..arithmetic.rounding import ONE, ZERO, Integers
from ..program.values import exact_sum
from .curvature import places_of
from .neighbourhood import NearRows, Neighbourhood


class Flat:
    """The variables of the mask `free` move, and the others are at the stage's point.

    `zero` has, for each block, a mask of rows. Raises `Undecided` if their levels are not rational.
    """

    def __init__(self, near: Neighbourhood, free: Any, zero: Sequence[Any]) -> None:
        self._near, self._free = near, free
        self._used, chosen = np.zeros(len(free), dtype=bool), []
        for rows, own in zip(near.blocks, zero, strict=True):
            block = rows.block
            if own.any() and len(
                index := np.flatnonzero(own & block.rows.have(free[block.variables]))
            ):
                chosen.append((block, index, part := block.rows.take(index)))
                self._used[block.variables] |= free[block.variables] & part.matrix.has_entries[:-1]
        places = places_of(self._used)
        stacks = [
            Rows(part, places[b.variables], near.exact_rows(b, index, ~free))
            for b, index, part in chosen
        ]
        self._span = Span(stacks, int(self._used.sum()) + 1)
        #: Of the rows with their constant terms.
        self.rank = self._span.rank
        self._solved: tuple[Array, Array] | None = None

    @property
    def _is_small(self) -> bool:
        """Whether its directions are few enough to write out."""
        return bool((self._used.sum() - self.rank) * self._used.sum() < 100_000)

    def _point_and_directions(self) -> tuple[Array, Array]:
        """For a flat that has a point. Directions move just the variables that the rows have."""
        if self._solved is None:
            point, fixed = np.full(len(self._free), ZERO), np.flatnonzero(~self._free)
            point[fixed] = self._near.exact_point(fixed)
            listed = self._span.null_vectors
            first = next(vector for vector in listed if vector[-1])
            point[self._used] = (first := first / first[-1])[:-1]
            others = [(vector - first * vector[-1])[:-1] for vector in listed]
            self._solved = point, np.array(others, dtype=object)
        return self._solved

    def entry(self, j: int) -> fmpq | None:
        """A variable's value, if it is the same throughout."""
        if self._free[j] and not (self._used[j] and self._is_small):
            return None
        point, directions = self._point_and_directions()
        return (
            None if self._free[j] and (directions[:, self._used[:j].sum()] != 0).any() else point[j]
        )

    def value(self, parts: Iterable[tuple[NearRows, Any]]) -> Number | None:
        """The sum of the runs in each mask, if that is the same throughout, near the stage's point.

        Each run must stay still, or be on a straight piece. Those that move must cancel.
        """
        if not self._is_small:
            return None
        (point, directions), values = self._point_and_directions(), list[Any]()
        sums, whole = StraightSum(len(point)), np.full(len(point), ZERO)
        for rows, chosen in parts:
            block = rows.block
            if not chosen.any():
                continue
            moves = block.rows.have((self._free & ~self._used)[block.variables])
            sides = block.formula.sides(rows.outer)
            for direction in directions:
                if (chosen & moves & (sides == 0)).any():
                    return None
                whole[self._used] = direction
                moves |= block.rows.times(whole[block.variables]) != 0
            if (chosen & moves & (sides == 0)).any():
                return None
            m, index = block.rows.at(point[block.variables]), np.flatnonzero(chosen & moves)
            slopes, bases = straight_lines(rows, sides[index])
            if not all(isinstance(x, fmpq) for x in m[index]):
                return None
            sums.add(rows, index, slopes)
            values += [
                exact_sum(block, chosen & ~moves, m),
                *(block.exact_weights(index) * (slopes * m[index] + bases)),
            ]
        for row in sums.parts.values():
            if (row[self._free & ~self._used] != 0).any() or (
                directions @ row[self._used] != 0
            ).any():
                return None
        return None if any(value is None for value in values) else total(values)


def straight_lines(rows: NearRows, sides: Integers) -> tuple[Array, Array]:
    """For rows on these sides: the a and b with h(m) = a·m + b."""
    slopes, bases = np.full(len(sides), ONE), np.full(len(sides), ZERO)
    for side, start, slope in rows.formula.pieces:
        slopes[sides == side] = slope
        bases[sides == side] = rows.formula.h(np.full(1, start))[0] - slope * start
    return slopes, bases


class StraightSum:
    """A gradient, as one rational row for each square root among the weights."""

    def __init__(self, size: int) -> None:
        self._size, self.parts = size, dict[fmpq, Array]()

    def add(self, rows: NearRows, index: Integers, slopes: Array) -> None:
        block, whole = rows.block, np.full(rows.block.count, ZERO)
        whole[index] = slopes
        for radicand, own, factors in (
            block.by_radicand(index[slopes != 0]) if (slopes != 0).any() else ()
        ):
            part = self.parts.setdefault(radicand, np.full(self._size, ZERO))
            taken = block.rows.take(own)
            used = np.flatnonzero(taken.used_columns)
            part[block.variables[used]] += taken.transposed_times(whole[own] * factors)[used]


def stacked(sums: Iterable[StraightSum], chosen: Any) -> Iterator[Affine]:
    """Their rows that are not zero on the variables of a mask, with those of fractions apart."""
    kinds: dict[bool, list[tuple[Integers, Array]]] = defaultdict(list)
    for row in (row for each in sums for row in each.parts.values()):
        if chosen[used := np.flatnonzero(row.astype(bool))].any():
            values = vectors.vector(row[used])
            kinds[values.dtype == object].append((used, values))
    for rows in kinds.values():
        columns, values = map(np.concatenate, zip(*rows, strict=True))
        places = np.repeat(np.arange(len(rows)), [len(used) for used, _ in rows])
        yield Affine.of(Entries(places, columns, values), np.zeros(len(rows)), len(chosen))
