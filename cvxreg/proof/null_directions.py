"""Directions along which nothing changes near the point, counted by an exact rank."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Field, run_sums
from ..arithmetic.rank import Rows, Span
from ..arithmetic.rounding import ZERO
from .curvature import places_of
from .flats import StraightSum, stacked, straight_lines
from .neighbourhood import NearRows, Neighbourhood


class FixedRows:
    """What a direction in the `chosen` variables must leave alone, for nothing to change along it.

    Those are the binding functions' rows that are not on a straight piece, and each function's sum
    of those that are. A row of `balanced` variables alone stays at the point, so for a zero slope
    it counts as straight, if its slope there is rational.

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
            moves = binding[block.owners] & _in_runs(rows, chosen)
            sides = np.where(rows.is_open, 0, formula.sides(rows.outer))
            is_straight, slopes = moves & (sides != 0), np.full(block.count, ZERO)
            slopes[is_straight] = straight_lines(rows, sides[is_straight])[0]
            if balanced is not None and balanced.any():
                index = np.flatnonzero(moves & ~is_straight & ~_in_runs(rows, chosen & ~balanced))
                for i, slope in zip(index, _exact_slopes(near, rows, index), strict=True):
                    is_straight[i], slopes[i] = (False, ZERO) if slope is None else (True, slope)
            for k in np.unique(block.owners[is_straight][slopes[is_straight] != 0]).tolist():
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
        is_used = np.zeros(width, dtype=bool)
        for affine, places, _ in self.stacks:
            is_used[places[(places >= 0) & affine.used_columns]] = True
        most = min(sum(each.affine.count for each in self.stacks), int(is_used.sum()))
        return width - most >= count or (
            width >= count and width - Span(self.stacks, width).rank >= count
        )


def _in_runs(rows: NearRows, variables: Any) -> Any:
    """The rows of the runs that have any of these variables."""
    found = rows.block.rows.have(variables[rows.block.variables])
    return rows.of_runs(run_sums(found, rows.formula.length) > 0)


def _exact_slopes(near: Neighbourhood, rows: NearRows, index: Any) -> list[fmpq | None]:
    """Of whole runs that stay at the point. None throughout a run where one is not rational."""
    if not len(index):
        return []
    m = near.exact_rows(rows.block, index, np.ones(near.form.size, dtype=bool))
    slopes = rows.formula.slope(np.where(rows.is_open[index], fmpq(1), m))
    if rows.is_open[index].any():
        given = np.where(m == 0, Field.RATIONALS.of(rows.given[index]), None)  # type: ignore[index]
        slopes = np.where(rows.is_open[index], given, slopes)
    is_rational = np.array([isinstance(x, fmpq) for x in slopes])
    return np.where(
        rows.of_runs(run_sums(~is_rational, rows.formula.length) == 0), slopes, None
    ).tolist()
