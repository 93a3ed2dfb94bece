"""Points inside the atoms' domains, and the rows that the walls keep from being so."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, field_of, middles
from ..program.form import Form
from . import edges
from .scales import NOTHING, Scales, logs
from .smoothing import Path
from .systems import FAILURES, Lost


def _path(walls: Form, scales: Scales) -> Path:
    """With no cost, it keeps to the middle of what the walls allow."""
    own = Scales(walls, np.zeros(walls.size), scales.variables)
    return Path(walls, own, np.zeros(walls.size), Field.FLOATS if own.is_tame else Field.BALLS)


def inner_point(form: Form, scales: Scales, point: Array, is_near: bool) -> Array:
    """This one if it is inside. If it `is_near` the minimizer it moves little. Or raise `Lost`."""
    if edges.is_inside(form, point):
        return point
    walls = tuple(block.edge_walls() for block in form.blocks if block.formula.edges)
    path = _path(Form(form.size, walls), scales)
    for depth in range(1, 48, 3):
        path.descend(depth)
        if edges.is_inside(form, path.point):
            towards = field_of(point).of(path.point) - point
            for share in 2.0 ** np.arange(-40 if is_near else 0, 1, 4):
                if edges.is_inside(form, moved := middles(point + towards * (share / 2))):
                    return middles(moved + towards * (share / 2))
            return path.point
    raise Lost("no point was found inside the atoms' domains")


def squeezed_rows(form: Form) -> tuple[Path, dict[int, Any]]:
    """The path among the form's walls; and by block, the edge rows that seem to stay at zero."""
    scales, found = Scales(form, np.zeros(form.size)), {}
    places = [k for k, block in enumerate(form.blocks) if block.formula.is_constraint]
    path = _path(Form(form.size, tuple(form.blocks[k] for k in places)), scales)
    path.origins = [(k, np.arange(form.blocks[k].count)) for k in places]
    with suppress(*FAILURES):
        for depth in (12, 24, 36):
            path.descend(depth)
            found = {}
            for k, block in enumerate(form.blocks):
                if block.formula.edges:
                    m = middles(block.rows.at(path.point[block.variables]))
                    heights = np.where(m > 0, logs(m), NOTHING) - scales.rows[k]
                    if len(index := np.flatnonzero(block.is_edge & (heights < -0.7 * depth))):
                        found[k] = index
            if not found and not path.is_strained:
                break
    return path, found
