"""Forces that show that walls cannot all hold: first roughly, and then exactly."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..arithmetic import vectors
from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Field, array, where
from ..arithmetic.rank import Rows
from ..arithmetic.rounding import ONE, ZERO
from ..program.atoms.piecewise import Piecewise
from ..program.form import Form
from .exact_guesses import Kernel, rational_middle
from .iterate import from_duals
from .scales import Scales
from .smoothing import Path
from .start import DEFAULT_SOLVER, cvxpy_start
from .systems import Lost


def forces_on_path(form: Form, path: Path) -> list[Any]:
    """Where walls clash, their forces grow as 1/t."""
    forces: list[Any] = [None] * len(form.blocks)
    for k, index, slopes, growth in path.wall_forces():
        forces[k] = Field.BALLS.full(form.blocks[k].count) if forces[k] is None else forces[k]
        forces[k][index] = where(growth > 0.7, Field.BALLS.of(slopes), 0)
    return forces


def forces_of_least_violation(form: Form) -> list[Any]:
    """With each wall as a penalty, and nothing else. A cost can hide a clash from the path."""
    places = [k for k, block in enumerate(form.blocks) if block.formula.is_constraint]
    blocks = []
    for block in (form.blocks[k] for k in places):
        ends = {-1: -ONE, 1: ONE} | {piece.side: ZERO for piece in block.formula.pieces}
        blocks.append(replace(block, formula=Piecewise(ends[-1], ends[1])))
    eased, origin = Form(form.size, tuple(blocks)), np.zeros(form.size)
    start = blocks and cvxpy_start(eased, Scales(eased, origin), origin == 0, DEFAULT_SOLVER)
    if not (start and start.is_whole):
        raise Lost
    found = from_duals(Scales(eased, start.point), start.point, start.slopes, start.multipliers)
    if not any(np.abs(y).max() > 0.99 for y in found.slopes):
        raise Lost  # No wall is violated.
    slopes = dict(zip(places, found.slopes, strict=True))
    return [slopes.get(k) for k in range(len(form.blocks))]


def exact_clash(form: Form, rough: list[Any]) -> list[Array | None]:
    """A few of the forces that are not zero change, so that they all cancel exactly."""
    chosen = {k: np.flatnonzero(~(y == 0)) for k, y in enumerate(rough) if y is not None}
    chosen = {k: index for k, index in chosen.items() if len(index)}
    if not chosen:
        raise Lost
    parts, guesses = [], list[Any]()
    for k, index in chosen.items():
        rows, columns, values = form.blocks[k].rows.take(index).entries
        parts.append((form.blocks[k].variables[columns], rows + len(guesses), values))
        guesses += map(rational_middle, Field.BALLS.of(rough[k][index]))
    variables, places, factors = map(list, zip(*parts, strict=True))
    entries = Entries(np.concatenate(variables), np.concatenate(places), vectors.joined(factors))
    count = len(guesses)
    transposed = Rows(Affine.of(entries, np.zeros(form.size), count), np.arange(count))
    exact = Kernel([transposed], count).completed(array(guesses))
    forces: list[Any] = [None] * len(form.blocks)
    for k, index in chosen.items():
        forces[k] = np.full(form.blocks[k].count, ZERO)
        forces[k][index], exact = exact[: len(index)], exact[len(index) :]
    return forces
