"""Where exponentials have all but vanished, as on separable classes within a large budget.

Newton's method gains just one unit of margin in a step, and floats cannot see what it gains. But
the other rows are where they will stay. So they are fixed, and the logarithm of the sum of those
that fade is minimized instead.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from ..arithmetic.balls import Array, Field, exp, middles, rough
from ..arithmetic.rounding import Floats
from ..program.atoms.exp import Exp
from ..program.atoms.piecewise import EQUAL_TO_ZERO, LINEAR, WALLS
from ..program.form import COST, Block, Form
from .exact_guesses import floats_of, rows_of
from .iterate import Iterate, from_duals, labelled, origin_of
from .scales import NOTHING, Scales, logs
from .smoothing import Path
from .start import DEFAULT_SOLVER, cvxpy_start
from .systems import Lost

#: No precision is enough for a margin beyond 2 to this power, beside rows that do not fade.
HUGE_MARGIN = 13
#: Beyond this one, floats hardly see an exponential beside the others.
FADED = 3.5


class Far(NamedTuple):
    scales: Scales
    guess: Iterate
    #: How many bits below the cost's size its fading terms are.
    depth: int


def may_fade(form: Form) -> bool:
    """Whether it has exponentials, whose curvature a magnified problem could not follow."""
    return any(block.formula.vanishes_below for block in form.blocks)


def greatest_margin(form: Form, point: Array) -> float:
    """The log₂ of the largest row of any exponential."""
    blocks = (block for block in form.blocks if block.formula.vanishes_below)
    rows = (block.rows.at(Field.BALLS.of(point[block.variables])) for block in blocks)
    return max((logs(each).max() for each in rows), default=NOTHING)


def far_guess(path: Path) -> Far:
    """From a path in floats that keeps moving. Or raise `Lost`."""
    form, near = path.form, path.iterate()
    units, index = np.ldexp(1.0, path.scales.variables), np.arange(form.size + 1)
    rows, levels, fixed = (np.concatenate(each) for each in zip(*_parts(path, near), strict=True))
    fixed = np.vstack([fixed * units, 0 * units])  # Older SciPy takes no empty matrix.
    fixed /= np.maximum(np.linalg.norm(fixed, axis=1, keepdims=True), 2.0**-900)
    basis = linalg.orth(fixed.T, 2.0**-30).T
    # A row that the others fix would only drown those that can fall.
    rests = np.linalg.norm(rows * units - rows * units @ basis.T @ basis, axis=1)
    moves = rests > 2.0**-30 * np.linalg.norm(rows * units, axis=1)
    if not moves.any():
        raise Lost

    # The logarithm of a sum of exponentials is the least t + Σ exp(row − t), less 1.
    terms = rows_of(np.column_stack([rows[moves], -np.ones(moves.sum())]), levels[moves])
    kept = labelled(form).with_cost([]).blocks
    blocks = [*kept, Block.of(LINEAR, index[-1:])]
    if len(basis):
        still = rows_of(basis / units, basis / units @ path.point)
        blocks.append(Block.of(EQUAL_TO_ZERO, index[:-1], still))
    logged = Form(form.size + 1, (*blocks, Block.of(Exp(), index, terms)), form.functions)
    found = _minimum(logged, np.append(_farthest(path), 1))
    _restore(form, guess := near.converted(Field.BALLS), kept, found.converted(Field.BALLS), path)

    scales, size = Scales(form, guess.point), round(found.point[-1] / math.log(2))
    if scales.functions[COST] - size <= 24:
        raise Lost  # Floats can see such terms, and are quicker.
    if not len(basis) and all(block.formula.is_positive for block in form.cost):
        # Nothing else is left of the cost, so it is measured by these terms.
        size += int(greatest_margin(form, guess.point))
        scales.functions[COST], scales.is_tame = size, False
    return Far(scales, guess, int(scales.functions[COST]) - size)


def _minimum(logged: Form, sizes: Floats) -> Iterate:
    """With walls in place of the exponentials, t is the greatest row. That is near, and is easy."""
    *others, last = logged.blocks
    walled = replace(logged, blocks=(*others, replace(last, formula=WALLS[-1])))
    everything = np.ones(logged.size, dtype=bool)
    start = cvxpy_start(walled, Scales(walled, sizes), everything, DEFAULT_SOLVER)
    if start is None:
        raise Lost
    scales, bits = Scales(logged, start.point), round(math.log2(abs(start.point[-1]) + 1))
    scales.functions[COST] = bits
    path = Path(logged, scales, start.point, Field.FLOATS)
    path.resume(
        from_duals(scales, start.point, [*start.slopes[:-1], None], start.multipliers), bits
    )
    path.descend(max(bits + 10, 30))
    return path.iterate()


def _parts(path: Path, near: Iterate) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each block of the cost: the rows and levels of the exponents that fade, and other rows.

    Those others are the curved ones, and the walls that they press on.
    """
    form = path.form
    for k, block in enumerate(form.blocks):
        matrix = floats_of(block, form.size)
        is_cost, levels = block.owners == COST, np.zeros(block.count)
        fades = np.zeros(block.count, dtype=bool)
        if block.formula.is_constraint:
            is_cost = _are_pressed(path, near, k)
        elif block.formula.is_linear:
            is_cost = fades
        elif block.formula.vanishes_below:
            matrix, levels = _exponents(block, matrix, path.point)
            has_faded = matrix @ path.point - levels < -0.5 * path.depth
            fades = is_cost & (has_faded | (matrix @ path.trend < -0.25))
            levels = levels - np.log(block.weights(Field.FLOATS))
        yield matrix[fades], levels[fades], matrix[is_cost & ~fades]


def _exponents(block: Block, matrix: Floats, point: Floats) -> tuple[Floats, Floats]:
    """Rows e, with their levels, such that h is nearly straight plus Σ exp(e) where e is low."""
    formula, length = block.formula, block.formula.length
    low = Field.BALLS.full(length, -(10**6))
    rate = rough(formula.curvature(low)[0] / formula.slope(low))[0]  # type: ignore[index]
    table = np.column_stack([matrix, Field.FLOATS.of(block.rows.levels)]) * rate
    if formula.recession(np.ones(length)) is not None:
        # Such an atom goes straight along its greatest row, and the others count from that.
        runs = table.reshape(-1, length, len(point) + 1)
        m, each = runs @ np.append(point, -1), np.arange(len(runs))
        tops = runs[each, m.argmax(axis=1)] * (m.max(axis=1) > 0)[:, None]
        runs[each, m.argmax(axis=1)] -= tops
        runs -= tops[:, None]
    return table[:, :-1], table[:, -1]


def _farthest(path: Path) -> Floats:
    """About where the path's trend meets a constraint, which gives the sizes of the variables."""
    form, point = path.form, path.point
    for factor in 2.0 ** np.arange(60):
        ahead = path.point + path.trend * factor
        heights = (
            None if b.is_in_cost else b.formula.h(b.rows.at(ahead[b.variables]))
            for b in form.blocks
        )
        if not (form.totals(heights, Field.FLOATS)[form.is_constraint] < 0).all():
            break
        point = ahead
    return point if factor < 2.0**59 else path.point


def _restore(form: Form, near: Iterate, kept: Sequence[Block], found: Iterate, path: Path) -> None:
    """The cost is the exponential of the one that was minimized, so its forces are as faint."""
    factor = exp(found.point[-1:])
    near.point, near.binding = found.point[:-1], found.binding
    near.multipliers[1:] = middles(found.multipliers[1:] * factor)
    for block, y, sides in zip(kept, found.slopes, found.sides, strict=False):
        if y is not None:
            (k, index), is_wall = origin_of(block, form), block.formula.is_constraint
            own = ~_are_pressed(path, near, k)[index]
            near.slopes[k][index[own]] = middles(y * factor if is_wall else y)[own]
            near.sides[k][index[own]] = sides[own]


def _are_pressed(path: Path, near: Iterate, k: int) -> Any:
    """For each row of block k: whether it is a wall, and bears a force that does not fade."""
    if not (block := path.form.blocks[k]).formula.is_constraint:
        return np.zeros(block.count, dtype=bool)
    return logs(near.slopes[k]) - path.scales.forces(k) > -path.depth / 2
