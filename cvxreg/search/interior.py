"""Points inside the atoms' domains, and the rows that the walls keep from being so."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, field_of, middles
from ..program.form import COST, Form
from . import edges
from .scales import NOTHING, Scales, logs
from .smoothing import Path
from .systems import FAILURES, Lost


def _path(walls: Form, scales: Scales) -> Path:
    """With no cost, it keeps to the middle of what the walls allow."""
    own = Scales(walls, np.zeros(walls.size), scales.variables)
    return Path(walls, own, np.zeros(walls.size), Field.FLOATS if own.is_tame else Field.BALLS)


def _level_point(form: Form) -> Array | None:
    """Where the tallest block's edge rows are nearest 1, if all edges and walls have room there.

    For data with an intercept or with positive columns, that saves following a path.
    """
    block = max((each for each in form.blocks if each.formula.edges), key=lambda each: each.count)
    rows, point = block.rows, np.zeros(form.size)
    if not 0 < rows.width <= min(rows.count // 4, 500) or np.abs(rows.matrix.exponents).max() > 100:
        return None
    columns, weights = np.arange(rows.width), block.is_edge * 1.0
    right = (weights * (1 + Field.FLOATS.of(rows.levels))) @ rows.scaled_columns(columns)
    scaled = np.linalg.lstsq(rows.products.gram(columns, weights), right, rcond=1e-10)[0]
    point[block.variables] = np.ldexp(scaled, -rows.matrix.exponents[:-1])
    for wall in (each for each in form.blocks if each.formula.is_constraint):
        side = wall.formula.pieces[0].side if wall.formula.pieces else 0
        if not (side * wall.rows.at(point[wall.variables]) > 2.0**-20).all():
            return None
    return point if edges.is_inside(form, point) else None


def inner_point(form: Form, scales: Scales, point: Array, is_near: bool) -> Array:
    """This one if it is inside. If it `is_near` the minimizer it moves little. Or raise `Lost`."""
    if edges.is_inside(form, point):
        return point
    if not is_near and (level := _level_point(form)) is not None:
        return level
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


def squeezed_rows(form: Form) -> tuple[Path | None, dict[int, Any]]:
    """The path among the form's walls; and by block, the edge rows that seem to stay at zero."""
    if _level_point(form) is not None:
        return None, {}
    scales, found = Scales(form, np.zeros(form.size)), dict[int, Any]()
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


def require_off_edges(path: Path) -> None:
    """Raises `Lost` if a long path ends at an edge of the cost, where no slope is finite.

    A row that merely ends near its edge comes to rest. A lone one of those is found before this.
    """
    for block, sizes in zip(path.form.blocks, path.scales.rows, strict=True):
        is_seen = block.formula.is_conic or block.rows.is_lone
        if block.formula.edges and path.depth >= (128 if is_seen else 1000):
            heights = logs(block.rows.at(path.point[block.variables])) - sizes
            if (heights < -0.7 * path.depth)[block.is_edge & (block.owners == COST)].any():
                raise Lost(
                    f"the minimizer seems to be at the edge of the domain of {block.formula.text}, "
                    "or too near it, and no constraint holds it there"
                )
