"""Where every exponential has all but vanished, as on separable classes within a large budget.

The path gains just a few units of margin at each depth. So the point is doubled instead, and the
cost is measured again by what is left of it.
"""

from __future__ import annotations

import numpy as np

from ..arithmetic.balls import Array, Field, middles
from ..program.form import COST, Form
from .scales import NOTHING, Scales, logs
from .smoothing import Path

#: No path is deep enough for a margin beyond 2 to this power.
HUGE_MARGIN = 13
#: Beyond this one, floats hardly see an exponential beside the others.
FADED = 3.5
_MOST_DOUBLINGS = 24


def may_fade(form: Form) -> bool:
    """Whether it has exponentials, whose curvature a magnified problem could not follow."""
    return any(block.formula.vanishes_below for block in form.blocks)


def greatest_margin(form: Form, point: Array) -> float:
    """The log₂ of the largest row of any exponential."""
    blocks = (block for block in form.blocks if block.formula.vanishes_below)
    rows = (block.rows.at(Field.BALLS.of(point[block.variables])) for block in blocks)
    return max((logs(each).max() for each in rows), default=NOTHING)


def far_path(form: Form, start: Array) -> Path | None:
    """One that has stopped running off, if doubling finds any."""
    point = Field.BALLS.of(start)
    for _ in range(_MOST_DOUBLINGS):
        factor = _stretch(form, point)
        if not _values(form, middles(point * factor))[COST] < _values(form, point)[COST]:
            factor = 1.0
        point = middles(point * factor)
        scales = Scales(form, point)
        size = logs(_values(form, point))[COST] + greatest_margin(form, point)
        if size > scales.functions[COST] - 8:
            return None
        scales.functions[COST], scales.is_tame = int(size), False
        path = Path(form, scales, point, Field.BALLS)
        path.descend(12 if factor == 2 else 64)
        if factor < 2:
            return path
        point = path.point
    return None


def _values(form: Form, point: Array) -> Array:
    heights = (b.formula.h(middles(b.rows.at(point[b.variables]))) for b in form.blocks)
    return form.totals(heights, Field.BALLS)


def _stretch(form: Form, point: Array) -> float:
    """The greatest factor up to 2 that keeps the point feasible. Beyond a wall the cost is NaN."""
    factor = 1.0
    for step in 0.5 ** np.arange(45):
        values = _values(form, middles(point * float(factor + step)))
        if values[COST].is_finite() and (values[1:] <= 0).all():
            factor += float(step)
        if factor == 2:
            break
    return factor
