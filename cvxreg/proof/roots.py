"""A rational minimizer whose slopes have square roots in them, as those of a norm do.

The gradient is then Σ √b·g, with a rational vector g for each b. If each g is a combination of the
basis's rows, then so is the gradient, and some forces on those rows cancel it exactly.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import are_rational, run_sums
from ..arithmetic.rank import Rows, Span
from ..arithmetic.real import Undecided
from ..arithmetic.rounding import ONE, Integers
from ..program.formula import Refuted
from .affine_sets import StraightSum, stacked
from .certificate import HELD
from .neighbourhood import NearRows, Neighbourhood
from .reach import places_of


def add_gradient(total: StraightSum, rows: NearRows, index: Integers, factor: Any = ONE) -> None:
    """That of these whole runs at a rational point, times a rational. Or raise `Undecided`."""
    is_root = rows.formula.is_euclidean & ~rows.is_open[index]
    slopes, m = rows.slopes(0)[index[~is_root]], rows.at_point[index[is_root]]
    if not (are_rational(slopes) and are_rational(m) and isinstance(factor, fmpq)):
        raise Undecided
    total.add(rows, index[~is_root], slopes * factor)
    for run in index[is_root].reshape(-1, rows.formula.length):
        m = rows.at_point[run]
        (square,) = run_sums(m * m, len(run))
        total.add(rows, run, m * factor / square, square)


def cancelling_rows(near: Neighbourhood) -> list[Any]:
    """For each block: its rows in the basis that have room. Or raise `Refuted` or `Undecided`.

    Other forces on just those cancel the gradient, in all the variables that are not held.
    """
    gradient, moving = StraightSum(near.form.size), near.stage.roles != HELD
    places, basis, found = places_of(moving), [], []
    for rows in near.blocks:
        block, moves = rows.block, rows.whole_runs(rows.moves)
        for k in np.unique(block.owners[moves & near.counts[block.owners]]).tolist():
            index = np.flatnonzero(moves & (block.owners == k))
            add_gradient(gradient, rows, index, near.multipliers[k])
        room = rows.formula.room(rows.given) if rows.is_in_basis.any() else None
        found.append(rows.is_in_basis & (True if room is None else rows.of_runs(room > 0)))
        if len(index := np.flatnonzero(found[-1])):
            basis.append(Rows(block.rows.take(index), places[block.variables]))
    parts = [Rows(affine, places) for affine in stacked([gradient], moving)]
    width = int(moving.sum())
    if Span([*basis, *parts], width).rank > Span(basis, width).rank:
        raise Refuted("no forces on the basis cancel the gradient")
    return found
