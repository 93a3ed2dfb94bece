"""A mean or a perspective may be least at its apex, where all of its rows are zero.

Newton's method cannot reach such a point. But the path shows slopes there that have some room, so
the search puts a tilted kink in place of each such run. The checker then gets those slopes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, middles, repeated, where
from ..arithmetic.rounding import ONE, Floats
from ..program.atoms.piecewise import ABS, LINEAR
from ..program.form import Block, Form
from ..proof.certificate import LOOSE, Stage
from . import kinks
from .scales import Scales, logs
from .smoothing import Path


class Apexes:
    """Of a path in floats.

    Attributes:
        form: With a stand-in for each run that the path takes to an edge. None if there is none.
    """

    def __init__(self, path: Path) -> None:
        self._whole, blocks, added = path.form, list[Block](), list[Block]()
        #: For each block that keeps some rows: its new place. And the same for its kinks, with
        #: their rows, and the middles and the radii of their slopes.
        self._places, self._kinks = dict[int, int](), dict[int, tuple[int, Any, Floats, Floats]]()
        for k, block in enumerate(path.form.blocks):
            is_gone = np.zeros(block.count, dtype=bool)
            if block.formula.is_conic:
                m = block.rows.at(path.point[block.variables])
                is_small = logs(m) - path.scales.rows[k] < -0.6 * path.depth
                is_gone = ~kinks.by_runs(block.is_edge & ~is_small, block.formula.length)
                is_apex = ~kinks.by_runs(~is_small, block.formula.length)
                slopes: Any = np.where(is_apex, path.inner_slopes(k), block.formula.slope(m))
                added += _tilted(block, slopes, is_gone)
                if is_apex.any():
                    rooms = repeated(block.formula.room(slopes), block.formula.length)
                    radii = rooms[is_apex] / (2 * block.formula.length**0.5)
                    self._kinks[k] = len(blocks), is_apex, slopes[is_apex], radii
                    blocks.append(_scaled(block, is_apex, radii, ABS))
            if not is_gone.all():
                self._places[k] = len(blocks)
                blocks.append(block.take(~is_gone))
        has_room = all((radii > 0).all() for *_, radii in self._kinks.values())
        is_new = bool(added) and has_room
        self.form: Form | None = replace(path.form, blocks=(*blocks, *added)) if is_new else None

    def restored(self, stage: Stage) -> Stage:
        """For the true form, from one for the form with the stand-ins."""
        slopes: list[Any] = [None] * len(self._whole.blocks)
        states, kind = list(slopes), stage.field
        for k, place in self._places.items():
            slopes[k], states[k] = stage.slopes[place], stage.row_states[place]
        for k, (place, is_apex, centres, radii) in self._kinks.items():
            own = middles(kind.of(centres) + kind.of(radii) * stage.slopes[place])
            slopes[k] = where(is_apex, own[np.maximum(np.cumsum(is_apex) - 1, 0)], 0)
            states[k] = np.full(len(is_apex), LOOSE)
            states[k][is_apex] = stage.row_states[place]
        return replace(stage, slopes=slopes, row_states=states)


def depth_of_apexes(scales: Scales, point: Array, bits: float) -> float | None:
    """How many bits below its size the largest run is, of those that are so many below. Or None."""
    found = []
    for block, sizes in zip(scales.form.blocks, scales.rows, strict=True):
        if block.formula.is_conic:
            depths = sizes - logs(block.rows.at(point[block.variables]))
            depths = depths.reshape(-1, block.formula.length).min(axis=1)
            found += depths[depths > bits].tolist()
    return min(found, default=None)


def _tilted(block: Block, slopes: Floats, chosen: Any) -> Iterator[Block]:
    """These rows times their slopes. A weight is positive, so some rows change their sign."""
    for sign in (1, -1):
        if (own := chosen & (sign * slopes > 0)).any():
            part = _scaled(block, own, sign * slopes[own], LINEAR)
            yield part if sign > 0 else replace(part, rows=part.rows.stretched(-ONE))


def _scaled(block: Block, chosen: Any, factors: Floats, formula: Any) -> Block:
    part = replace(block, formula=formula).take(chosen)
    own = Field.RATIONALS.of(factors)
    return replace(
        part, factors=own if part.factors is None else own * Field.RATIONALS.of(part.factors)
    )
