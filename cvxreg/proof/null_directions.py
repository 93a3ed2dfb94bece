"""Directions along which nothing changes near the point, counted by an exact rank."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, Field, are_zero, array
from ..arithmetic.rank import Rows, Span
from ..arithmetic.rounding import ONE, ZERO, Integers
from .affine_sets import StraightSum, stacked, straight_lines
from .neighbourhood import NearRows, Neighbourhood
from .reach import places_of

#: Rows that fall into more classes than this are left as they are.
_MOST_CLASSES = 200


class FixedRows:
    """What a direction in the `chosen` variables must leave alone, for nothing to change along it.

    Those are the binding functions' rows that are not on a straight piece, and each function's sum
    of those that are. A run that only `balanced` variables move counts as its tangent at the point,
    if that is rational. And an even atom is no less than it is with one row at zero, so such a row
    is left out if it is zero there. Rows that differ just by balanced variables count as their
    weighted mean (Jensen). All three lie below the atoms, so the cost cannot fall. The stage's
    slopes must suit that lower problem too, or they would not cancel in the balanced variables.
    So at a kink a row is left out only if its slope is zero, and no mean is taken.

    Attributes:
        columns: The chosen variables, without those that a row of their own fixes.
        stacks: The other rows, on those.
    """

    def __init__(
        self, near: Neighbourhood, binding: Any, chosen: Any, balanced: Any = None
    ) -> None:
        self.columns, found = chosen.copy(), []
        sums = defaultdict[Any, StraightSum](lambda: StraightSum(near.form.size))
        for place, rows in enumerate(near.blocks):
            block, formula = rows.block, rows.formula
            moves = binding[block.owners] & rows.whole_runs(rows.have(chosen))
            is_straight, slopes = moves & (rows.sides != 0), np.full(block.count, ZERO)
            slopes[is_straight] = straight_lines(rows, is_straight)[0]
            if balanced is not None and balanced.any():
                stays = moves & ~is_straight & ~rows.have(chosen & ~balanced)
                if len(index := np.flatnonzero(~rows.whole_runs(~stays))):
                    is_straight[index], slopes[index] = _tangents(near, rows, index)
                stays &= ~is_straight
                if formula.is_even and rows.is_open.any():
                    stays &= ~rows.is_open | are_zero(rows.given)
                if formula.is_even and len(index := np.flatnonzero(stays)):
                    moves[index] = ~(near.exact_rows(block, index, ~chosen | balanced) == 0)
                for key, index, signs in _alike(
                    near, rows, moves & ~is_straight & ~rows.is_open, chosen & ~balanced
                ):
                    sums[place, key].add(rows, index, signs)
                    moves[index], is_straight[index] = False, signs < 0
                    slopes[index] = fmpq(formula.tilt or 0)
            for k in np.unique(block.owners[is_straight]).tolist():
                index = np.flatnonzero(is_straight & (block.owners == k))
                sums[k].add(rows, index, slopes[index])
            index = np.flatnonzero(moves & ~is_straight)
            if block.rows.is_lone and formula.hessian is None:
                self.columns[rows.scaling.targets[index]] = False
            elif len(index):
                found.append((formula.bending(block.rows.take(index)), block.variables))
        places = places_of(self.columns)
        self.stacks = [Rows(affine, places[variables]) for affine, variables in found]
        self.stacks += [Rows(affine, places) for affine in stacked(sums.values(), self.columns)]

    def has_null_directions(self, count: int) -> bool:
        """At least so many independent ones. Few rows, or columns of zeros, show it at once."""
        width = int(self.columns.sum())
        if width < count:
            return False
        is_used = np.zeros(width, dtype=bool)
        for affine, places, _ in self.stacks:
            is_used[places[(places >= 0) & affine.used_columns]] = True
        most = min(sum(each.affine.count for each in self.stacks), int(is_used.sum()))
        return width - most >= count or width - Span(self.stacks, width).rank >= count


def _alike(
    near: Neighbourhood, rows: NearRows, chosen: Any, moving: Any
) -> Iterator[tuple[Any, Integers, Array]]:
    """Classes of single rows, with a sign for each, that are equal wherever just `moving` move."""
    block, index, classes = rows.block, np.flatnonzero(chosen), defaultdict[Any, list[Any]](list)
    if rows.formula.length > 1 or rows.formula.degree or not len(index):
        return
    columns = np.flatnonzero((moving | near.is_non_zero)[block.variables])
    table, levels = block.rows.matrix.columns(columns.tolist()).exact(), block.rows.levels
    for i in index[block.rows.has_rational_level[index]].tolist():
        row = [*table[i], levels[i]]
        is_turned = rows.formula.tilt is not None and next((x < 0 for x in row if x), False)
        sign = -1 if is_turned else 1
        classes[block.owners[i], *(sign * x for x in row)].append((i, fmpq(sign)))
        if len(classes) > _MOST_CLASSES:
            return
    for key, members in classes.items():
        own, signs = zip(*members, strict=True)
        yield key, np.array(own), array(signs)


def _tangents(near: Neighbourhood, rows: NearRows, index: Integers) -> tuple[Any, Array]:
    """For whole runs at the point: whether each row's run has rational slopes, and the slopes.

    The certificate's slope gives a tangent only at the kink itself.
    """
    m = near.exact_rows(rows.block, index, np.ones(near.form.size, dtype=bool))
    is_open = rows.is_open[index]
    slopes = rows.formula.slope(np.where(is_open, ONE, m))
    if is_open.any():
        slopes = np.where(is_open, Field.RATIONALS.of(rows.given[index]), slopes)
    is_rational = np.array([isinstance(slope, fmpq) for slope in slopes])
    return ~rows.whole_runs(~is_rational | (is_open & ~(m == 0))), slopes
