"""A rational minimizer whose slopes have square roots in them, as those of a norm do.

The gradient is then Σ √b·g, with a rational vector g for each b. If each g is a combination of the
basis's rows, then so is the gradient, and some forces on those rows cancel it exactly.
"""

from __future__ import annotations

import numpy as np

from ..arithmetic.balls import are_rational, run_sums
from ..arithmetic.rank import Rows, Span
from ..arithmetic.real import Undecided
from ..arithmetic.rounding import Integers
from .affine_sets import StraightSum, stacked
from .certificate import HELD
from .neighbourhood import NearRows, Neighbourhood
from .reach import places_of


def add_gradient(total: StraightSum, rows: NearRows, index: Integers, factor: object = 1) -> None:
    """That of these whole runs at a rational point, times a rational. Or raise `Undecided`."""
    is_root = rows.formula.is_euclidean & ~rows.is_open[index]
    slopes, m = rows.slopes(0)[index[~is_root]], rows.at_point[index[is_root]]
    if not (are_rational(slopes) and are_rational(m)):
        raise Undecided
    total.add(rows, index[~is_root], slopes * factor)
    for run in index[is_root].reshape(-1, rows.formula.length):
        m = rows.at_point[run]
        (square,) = run_sums(m * m, len(run))
        total.add(rows, run, m * factor / square, square)


def can_cancel(near: Neighbourhood) -> bool:
    """In all the variables that are not held. The stage must be rational."""
    gradient, moving = StraightSum(near.form.size), near.stage.roles != HELD
    places, basis = places_of(moving), []
    for rows in near.blocks:
        block, moves = rows.block, rows.whole_runs(rows.moves)
        for k in np.unique(block.owners[moves & near.counts[block.owners]]).tolist():
            index = np.flatnonzero(moves & (block.owners == k))
            add_gradient(gradient, rows, index, near.multipliers[k])
        if len(index := np.flatnonzero(rows.is_in_basis)):
            basis.append(Rows(block.rows.take(index), places[block.variables]))
    parts = [Rows(affine, places) for affine in stacked([gradient], moving)]
    width = int(moving.sum())
    return Span([*basis, *parts], width).rank == Span(basis, width).rank
