"""Of many variables that a penalty may hold at zero, the few that the search lets move."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field
from ..program.form import COST
from . import kinks
from .kkt import KKT
from .scales import HUGE, NOTHING, Scales, logs
from .smoothing import Path

#: With fewer variables than this in its data, a form needs no working set.
_WIDE = 60
_FEW_ENTRIES = 8000


def first_working_set(scales: Scales, point: Array, is_enough: bool) -> Any:
    """Those that are not zero at the point and, unless that `is_enough`, some that may follow."""
    form = scales.form
    is_held, width, has_walls = np.zeros(form.size, dtype=bool), 0, False
    for block, reach, levels in zip(form.blocks, scales.reaches, scales.levels, strict=True):
        if block.formula.is_constraint:
            has_walls |= block.count > 20 and not block.rows.is_lone
        elif block.rows.is_lone and block.formula.has_kink:
            is_held[reach.targets[levels == NOTHING]] = True
        elif not (block.rows.is_lone or block.formula.is_linear):
            width = max(width, block.rows.width)
    # Among kinks or under a budget, each wider set needs a new path. CVXPY may take all at once.
    entries = sum(b.count * b.rows.width for b in form.blocks if not b.rows.is_lone)
    is_small = entries < _FEW_ENTRIES and (form.is_constraint.any() or not kinks.are_separate(form))
    if min(is_held.sum(), width) < _WIDE or is_small or has_walls or not scales.is_tame:
        return np.ones(form.size, dtype=bool)
    moving = ~is_held | (logs(point) > NOTHING)
    if is_enough:
        return moving
    return moving | violators(Path(form, scales, point, Field.FLOATS, moving), True)


def violators(path: Path, is_first: bool = False) -> Any:
    """Variables outside the path's working set that should be in it, with their groups."""
    scales = path.scales
    kkt = KKT(scales, path.iterate())
    kkt.noise = -40
    kkt.look()
    gradient = kkt.gradient()
    slopes, chosen = logs(gradient) + scales.variables, np.zeros_like(path.moving)
    if not is_first:
        # Under a budget that is slack, nothing holds them.
        sizes = np.where(kkt.held, kkt.absorb(gradient)[1], slopes - scales.functions[COST])
        sizes = np.where(path.moving, -HUGE, sizes)
        best = np.argsort(-sizes)[: max(40, path.moving.sum())]
        chosen[best[sizes[best] > -30]] = True
    if is_first or chosen.any():
        # Those that nearly violate would each cost another path.
        steepest = np.argsort(np.where(path.moving, HUGE, -slopes))
        chosen[steepest[: 20 if is_first else path.moving.sum() // 2]] = True
    for k in kkt.lone:
        targets, length = scales.reaches[k].targets, path.form.blocks[k].formula.length
        chosen[targets[kinks.by_runs(chosen[targets], length)]] = True
    return chosen & ~path.moving
