"""The affine set on which some rows are zero, in exact arithmetic, and what is constant on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic import vectors
from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, sqrt
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rank import Rows, Span
from ..arithmetic.real import Number, total
from ..arithmetic.rounding import ONE, ZERO, Integers
from ..program.values import exact_sum
from .neighbourhood import NearRows, Neighbourhood
from .reach import places_of

#: Directions with more entries than this in all are not written out.
_MOST_ENTRIES = 100_000


class AffineSet:
    """The variables of the mask `free` move, and the others are at the stage's point.

    `zero` has a mask of rows for each block. Raises `Undecided` if their levels are not rational.
    There may be further `equations`, as `equations.equations` gives them.

    Attributes:
        rank: That of the rows that move, with their constant terms.
    """

    def __init__(
        self, near: Neighbourhood, free: Any, zero: Sequence[Any], equations: Sequence[Array] = ()
    ) -> None:
        self._near, self._free = near, free
        #: The free variables that the rows have. Each other free variable is a direction by itself.
        self._used, chosen = np.zeros(len(free), dtype=bool), []
        for rows, own in zip(near.blocks, zero, strict=True):
            if own.any() and len(index := np.flatnonzero(own & rows.have(free))):
                variables, part = rows.block.variables, rows.block.rows.take(index)
                self._used[variables] |= free[variables] & part.used_columns
                chosen.append((part, variables, near.exact_rows(rows.block, index, ~free)))
        if equations:
            table = np.array(equations, dtype=object)
            part = Affine(ExactMatrix.stack([table[:, :-1], np.zeros((len(table), 1))]))
            self._used |= free & part.used_columns
            chosen.append((part, np.arange(len(free)), table[:, -1]))
        places, width = places_of(self._used), int(self._used.sum())
        stacks = [Rows(part, places[variables], last) for part, variables, last in chosen]
        self._span = Span(stacks, width + 1)
        self.rank = self._span.rank
        self._is_small = (width - self.rank) * width < _MOST_ENTRIES

    @cached_property
    def _point_and_directions(self) -> tuple[Array, Array]:
        """For a set that has a point. The directions have entries just for the used variables."""
        point, fixed = np.full(len(self._free), ZERO), np.flatnonzero(~self._free)
        point[fixed] = self._near.exact_point(fixed)
        listed = self._span.null_vectors
        first = next(vector / vector[-1] for vector in listed if vector[-1])
        point[self._used] = first[:-1]
        return point, np.array([(each - first * each[-1])[:-1] for each in listed], dtype=object)

    def entry(self, j: int) -> fmpq | None:
        """A free variable's value, if it is the same throughout."""
        if not (self._used[j] and self._is_small):
            return None
        point, directions = self._point_and_directions
        return None if (directions[:, self._used[:j].sum()] != 0).any() else point[j]

    def value(self, parts: Iterable[tuple[NearRows, Any]]) -> Number | None:
        """The sum of the runs in each mask, if that is the same throughout, near the stage's point.

        Each run must stay still, or be on a straight piece. Those that move must cancel.
        """
        if not self._is_small:
            return None
        point, directions = self._point_and_directions
        values, gradient = list[Number](), StraightSum(len(point))
        for rows, chosen in parts:
            if not chosen.any():
                continue
            block, moves = rows.block, self._moves(rows) & chosen
            if (moves & (rows.sides == 0)).any():
                return None
            m, index = block.rows.at(point[block.variables]), np.flatnonzero(moves)
            still = exact_sum(block, chosen & ~moves, m)
            if still is None or not all(isinstance(x, fmpq) for x in m[index]):
                return None
            slopes, bases = straight_lines(rows, index)
            gradient.add(rows, index, slopes)
            values += [still, *(block.exact_weights(index) * (slopes * m[index] + bases))]
        for row in gradient.parts.values():
            if (row[self._free & ~self._used] != 0).any() or (
                directions @ row[self._used] != 0
            ).any():
                return None
        return total(values)

    def _moves(self, rows: NearRows) -> Any:
        """For each row: whether it differs between points of the set."""
        moves, step = rows.have(self._free & ~self._used), np.full(len(self._free), ZERO)
        for direction in self._point_and_directions[1]:
            if moves.all():
                break
            step[self._used] = direction
            moves |= rows.block.rows.times(step[rows.block.variables]) != 0
        return moves

    def sharpened(self, rows: NearRows, balls: Array) -> Array:
        """These balls for the rows, with the exact value of each that is the same throughout."""
        if not self._is_small or not len(index := np.flatnonzero(~self._moves(rows))):
            return balls
        found, point = balls.copy(), self._point_and_directions[0]
        found[index] = rows.block.rows.take(index).at(point[rows.block.variables])
        return found


def straight_lines(rows: NearRows, chosen: Any) -> tuple[Array, Array]:
    """For rows that stay on a straight piece: the a and b with h(m) = a·m + b."""
    sides = rows.sides[chosen]
    slopes, bases = np.full(len(sides), ONE), np.full(len(sides), ZERO)
    for side, start, slope in rows.formula.pieces:
        slopes[sides == side] = slope
        bases[sides == side] = rows.formula.h(np.full(1, start))[0] - slope * start
    return slopes, bases


class StraightSum:
    """A gradient, as one rational row for each square root among the weights.

    It is zero along any direction that each of those rows takes to zero.
    """

    def __init__(self, size: int) -> None:
        self._size, self.parts = size, dict[fmpq, Array]()

    def add(self, rows: NearRows, index: Integers, slopes: Array, square: fmpq = ONE) -> None:
        """These rows, times their weights, these rational slopes and the root of `square`."""
        is_used = slopes != 0
        if not is_used.any():
            return
        block, whole = rows.block, np.full(rows.block.count, ZERO)
        whole[index] = slopes
        for radicand, own, factors in block.by_radicand(index[is_used]):
            part, ratio = self._part(radicand * square)
            taken = block.rows.take(own)
            used = np.flatnonzero(taken.used_columns)
            part[block.variables[used]] += taken.transposed_times(whole[own] * factors * ratio)[
                used
            ]

    def _part(self, radicand: fmpq) -> tuple[Array, fmpq]:
        """The row of a root that this one is a rational multiple of, and that multiple."""
        for known, part in self.parts.items():
            if isinstance(ratio := sqrt(np.full(1, radicand / known))[0], fmpq):
                return part, ratio
        return self.parts.setdefault(radicand, np.full(self._size, ZERO)), ONE


def stacked(sums: Iterable[StraightSum], chosen: Any) -> Iterator[Affine]:
    """Their rows that are not zero on the variables of a mask, with those of fractions apart."""
    kinds: dict[bool, list[tuple[Integers, Array]]] = defaultdict(list)
    for row in (row for each in sums for row in each.parts.values()):
        used = np.flatnonzero(row.astype(bool))
        if chosen[used].any():
            values = vectors.vector(row[used])
            kinds[values.dtype == object].append((used, values))
    for rows in kinds.values():
        columns, values = map(np.concatenate, zip(*rows, strict=True))
        places = np.repeat(np.arange(len(rows)), [len(used) for used, _ in rows])
        yield Affine.of(Entries(places, columns, values), np.zeros(len(rows)), len(chosen))
