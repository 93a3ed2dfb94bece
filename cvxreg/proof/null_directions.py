"""Directions along which nothing changes near the point, counted by an exact rank."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, Field
from ..arithmetic.rank import Rows, Span
from ..arithmetic.rounding import ONE, ZERO, Integers
from .affine_sets import StraightSum, stacked, straight_lines
from .neighbourhood import NearRows, Neighbourhood
from .reach import places_of


class FixedRows:
    """What a direction in the `chosen` variables must leave alone, for nothing to change along it.

    Those are the binding functions' rows that are not on a straight piece, and each function's sum
    of those that are. A run that only `balanced` variables move counts as its tangent at the point,
    if that is rational. And an even atom is no less than it is with one row at zero, so such a row
    is left out if it is zero there. Both lie below the atom, so the cost cannot fall.

    Attributes:
        columns: The chosen variables, without those that a row of their own fixes.
        stacks: The other rows, on those.
    """

    def __init__(
        self, near: Neighbourhood, binding: Any, chosen: Any, balanced: Any = None
    ) -> None:
        self.columns, found = chosen.copy(), []
        sums = defaultdict[int, StraightSum](lambda: StraightSum(near.form.size))
        for rows in near.blocks:
            block, formula = rows.block, rows.formula
            moves = binding[block.owners] & rows.whole_runs(rows.have(chosen))
            is_straight, slopes = moves & (rows.sides != 0), np.full(block.count, ZERO)
            slopes[is_straight] = straight_lines(rows, is_straight)[0]
            if balanced is not None and balanced.any():
                stays = moves & ~is_straight & ~rows.have(chosen & ~balanced)
                if len(index := np.flatnonzero(~rows.whole_runs(~stays))):
                    is_straight[index], slopes[index] = _tangents(near, rows, index)
                if formula.is_even and len(index := np.flatnonzero(stays & ~is_straight)):
                    moves[index] = ~(near.exact_rows(block, index, ~chosen | balanced) == 0)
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
