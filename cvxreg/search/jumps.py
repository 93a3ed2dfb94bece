"""Newton's step for a variable whose own atom has a curvature with no bound near zero.

The linear model is good for such an atom's slope and poor for its row, which may have to shrink a
billionfold. So the row goes to where it has the slope that the model gives it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, greater, lesser, middles, shifted, sums, where
from ..program.form import COST
from . import edges
from .active_set import ActiveSet
from .scales import HUGE, NOTHING, logs
from .systems import Lost

#: In floats, no row goes more than so many bits below its size.
FLOOR = 400
#: The most bits that a row's nearness to its edge may ask for, over all the variables.
_DEEPEST = 500_000


def inside_step(guess: ActiveSet, bends: Sequence[Any], step: Array) -> tuple[Array, float]:
    """Move those variables now. Returns the rest of the step, and log₂ of their slopes' change."""
    form, it, size = guess.form, guess.it, NOTHING
    if not any(b.formula.edges or edges.is_rounded(b.formula) for b in form.blocks):
        return step, size
    acting = it.binding | (np.arange(form.functions) == COST)
    for k, (block, bend) in enumerate(zip(form.blocks, bends, strict=True)):
        if bend is None or not block.rows.is_lone or (found := _jump(guess, k, step)) is None:
            continue
        targets, values, change = found
        is_moved = np.isin(np.arange(form.size), targets)
        point = where(is_moved, sums(values, targets, form.size), it.point)
        if edges.is_inside(form, point) or not edges.is_inside(form, it.point):
            it.point, step, size = point, where(~is_moved, step, 0), max(size, change)
    if (share := edges.share_inside(form, it.point, step, acting)) < 1:
        return step * share, max(size, -8)
    return step, size


def _jump(guess: ActiveSet, k: int, step: Array) -> tuple[Any, Array, float] | None:
    """The variables of lone block k that move far for their size, their values, and that log₂."""
    block, scales, it = guess.form.blocks[k], guess.scales, guess.it
    formula, kind = block.formula, Field.BALLS if it.kind is Field.BALLS else Field.FLOATS
    if formula.at_slope(kind.full(1, -1)) is None:
        return None
    m, rates = kind.of(guess.rows(k)), middles(kind.of(block.rows.times(step[block.variables])))
    is_far = (logs(rates) > logs(m) - 8) & (it.binding[block.owners] | (block.owners == COST))
    if not is_far.any():
        return None
    changes = formula.curvature(m)[0] * rates  # type: ignore[index]
    wanted = middles(formula.at_slope(formula.slope(m) + changes))
    # A row grows no further than the model says, unless it stays too small to move the others.
    most = greater(
        greater(abs(m), abs(m + rates)), shifted(kind.full(len(m), 1), scales.rows[k] - 16)
    )
    wanted = where(logs(wanted) < HUGE, wanted, most)
    wanted = greater(lesser(wanted, most), -most)
    if formula.edges and kind is Field.FLOATS:
        wanted = np.maximum(wanted, np.ldexp(1.0, scales.rows[k] - FLOOR))
        changes = np.where(wanted == m, 0, changes)
    targets, first = np.unique(scales.reaches[k].targets[is_far], return_index=True)
    index, rows = np.flatnonzero(is_far)[first], block.rows
    values = (it.kind.of(wanted[index]) + it.kind.of(rows.levels[index])) / it.kind.of(
        rows.entries.values[index]
    )
    return targets, middles(values), min((logs(changes) - scales.forces(k))[index].max(), 0)


def depth_of(guess: ActiveSet) -> int:
    """How many bits below its size the least edge row is. A stage needs about as many more."""
    acting, depth = guess.it.binding | (np.arange(guess.form.functions) == COST), 0.0
    for k, block in enumerate(guess.form.blocks):
        if block.formula.edges and (is_used := block.is_edge & acting[block.owners]).any():
            depth = max(depth, (guess.scales.rows[k] - logs(guess.rows(k)))[is_used].max())
    return int(depth)


def bits_for_edges(guess: ActiveSet) -> int:
    """The accuracy at which a stage's box stays inside the domains, unless that is too much."""
    if (depth := depth_of(guess)) > max(_DEEPEST // guess.form.size, 2500):
        raise Lost
    return depth + 40
