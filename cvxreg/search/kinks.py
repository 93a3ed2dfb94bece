"""The slopes that a block allows at its kink: an interval for each row, or a ball for each run."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.balls import (
    Array,
    Field,
    field_of,
    like,
    log,
    middles,
    repeated,
    run_sums,
    sqrt,
    where,
)
from ..arithmetic.rounding import Integers
from ..program.form import Form
from ..program.formula import Formula
from .scales import logs

#: The barrier's weight, in units of the slopes' own size.
BARRIER = 2.0**-5


class Smoothed(NamedTuple):
    slopes: Array
    #: The derivative of the slopes, as √d·(I − qqᵀ)·√d.
    d: Array
    q: Array | None
    #: For each run: the distance to the edge of the slopes allowed, and the barrier there.
    room: Array | None = None


def softened(v: Array, barrier: Any) -> tuple[Array, Array]:
    """The y > 0 with y − barrier/y = v, which is near max(v, 0); and its derivative."""
    root = sqrt(v * v + 4 * barrier)
    large = (abs(v) + root) / 2
    y = where(v > 0, large, barrier / large)
    return y, y / root


def is_ball(formula: Formula) -> bool:
    return formula.has_kink and not (formula.pieces or formula.is_constraint)


def are_separate(form: Form) -> bool:
    """Whether each kink is in one variable, but for equalities among variables that have none."""
    kinked = [block for block in form.blocks if block.formula.has_kink]
    has_own = np.zeros(form.size, dtype=bool)
    for block in (each for each in kinked if each.rows.is_lone):
        has_own[block.variables] = True
    return all(
        block.rows.is_lone or (block.formula.is_equality and not has_own[block.variables].any())
        for block in kinked
    )


def has_shared_norms(form: Form) -> bool:
    """Norms that share variables, as in total variation, tie in ways that no rank shows."""
    return any(
        is_ball(block.formula) and not block.rows.is_lone and block.count > 4 * block.formula.length
        for block in form.blocks
    )


def is_smoothed(formula: Formula) -> bool:
    return formula.has_kink or bool(formula.pieces)


def centre_and_radius(formula: Formula) -> tuple[Any, Any] | None:
    """Of the slopes, if they are bounded."""
    if is_ball(formula):
        return 0, 1
    ends = [piece.slope for piece in formula.pieces]
    return ((ends[0] + ends[1]) / 2, (ends[1] - ends[0]) / 2) if len(ends) == 2 else None


def smoothed(formula: Formula, v: Array, barrier: Any) -> Smoothed:
    """The slopes nearest v, kept inside by a logarithmic barrier.

    Both are measured from the centre, in radii, if there is one.
    """
    if centre_and_radius(formula) is None:
        if not formula.pieces:
            return Smoothed(v, field_of(v).full(len(v), 1), None)
        side = formula.pieces[0].side
        room, rate = softened(-v if side > 0 else v, barrier)
        return Smoothed(-room if side > 0 else room, rate, None, room)
    length = formula.length
    size = abs(v) if length == 1 else sqrt(run_sums(v * v, length))
    room, rate = softened(1 - barrier - size, barrier)
    share = room / (room + barrier)
    if length == 1:
        return Smoothed(v * share, rate, None, room)
    along = sqrt(abs(1 - rate / share)) / where(size > 0, size, like(size, 1))
    shares = repeated(share, length)
    return Smoothed(v * shares, shares, v * repeated(along, length), room)


def barrier_value(formula: Formula, room: Array) -> Array:
    return log(room) if centre_and_radius(formula) is None else log(room) + (1 - room)


def projected(formula: Formula, y: Array, margin: float = 0.0) -> Array:
    """The nearest slopes, or those a little inside if they are bounded."""
    if is_ball(formula):
        sizes = middles(formula.dual(y))  # type: ignore[attr-defined]
        shares = like(y, 1 - margin) / where(sizes > 1 - margin, sizes, like(y, 1 - margin))
        return middles(y * repeated(shares, formula.length))
    bounds = centre_and_radius(formula)
    for side, _, end in formula.pieces:
        limit = like(y, end)
        limit = limit if not (bounds and margin) else limit - like(y, bounds[1] * side) * margin
        y = where(~(y > limit if side > 0 else y < limit), y, limit)
    return y


def at_ends(formula: Formula, y: Array, sides: Integers) -> Array:
    """With the slope of its piece for each row that has a side."""
    for side, _, end in formula.pieces:
        y = where(sides != side, y, like(y, end))
    return y


def nearest_sides(formula: Formula, y: Array) -> Integers:
    """For each row: the side of the piece whose slope is nearest."""
    gaps = [logs(y - like(y, piece.slope)) for piece in formula.pieces]
    return np.take([piece.side for piece in formula.pieces], np.argmin(gaps, axis=0))


def signs(values: Array) -> Integers:
    values = values.high if field_of(values) is Field.DOUBLES else values
    return np.subtract(values > 0, values < 0, dtype=int)


def by_runs(chosen: Any, length: int) -> Any:
    """The rows of the runs that have any in this mask."""
    return chosen if length == 1 else np.repeat(chosen.reshape(-1, length).any(axis=1), length)
