"""Rational directions that leave some rows exactly alone, from directions that nearly do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import lsqr

from ..arithmetic import vectors
from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Field, array, middles, shifted
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rank import Rows
from ..arithmetic.rounding import ZERO, power_of_two
from ..program import combination
from ..program.atoms.piecewise import SQUARE, WALLS
from ..program.form import COST, Block, Form
from . import kinks
from .exact_guesses import Kernel, rational_middle, with_levels
from .guesses import Guesses
from .scales import NOTHING, SMALL, Scales, logs
from .smoothing import Path
from .systems import Lost

#: With more variables than this, the search for a ray along the path is slow.
_WIDE = 200


def exact_direction(
    form: Form,
    scales: Scales,
    near: Array,
    bits: float,
    level: Sequence[int] = (),
    lets_fade: bool = False,
) -> Array:
    """Rows that move by less than 2^-bits of the direction's size come to stay still.

    So do the slopes far out of the functions in `level`, where those are as small. If it
    `lets_fade`, the rows of exponentials are left to move, since a mere rounding error may do.
    """
    near = middles(Field.BALLS.of(near))
    sizes = logs(near) - scales.variables
    top = sizes.max()
    is_used = sizes > top - bits
    direction = array(map(rational_middle, shifted(near, -int(top) if top > NOTHING / 2 else 0)))
    direction[~is_used] = ZERO
    places, stacks = np.where(is_used, np.cumsum(is_used) - 1, -1), []
    straight = {k: np.full(form.size, ZERO) for k in level}
    for block, rows in zip(form.blocks, scales.rows, strict=True):
        formula, rates = block.formula, block.rows.times(direction[block.variables])
        own = formula.bending(block.rows)
        is_still = logs(own.times(direction[block.variables])) - rows < -bits
        if kinks.is_ball(formula):
            is_still = ~kinks.by_runs(~is_still, formula.length)
        if is_still.any() and not (lets_fade and formula.vanishes_below):
            stacks.append(Rows(own.take(np.flatnonzero(is_still)), places[block.variables]))
        if formula.length > 1 and formula.vanishes_below:
            gaps = _level_rows(block.rows, rates, rows, formula.length, bits)
            stacks += [Rows(gaps, places[block.variables])] if gaps.count else []
        for k, total in straight.items():
            index = np.flatnonzero((block.owners == k) & ~is_still)
            weights = block.exact_weights(index)
            if len(index) and not formula.is_constraint and vectors.are_rational(weights):
                far = shifted(Field.BALLS.of(rates), 4 * int(bits) + 40 - rows.min())
                slopes = np.rint(Field.FLOATS.of(formula.slope(far))[index] * 2**20) / 2**20
                if not formula.softness and np.isfinite(slopes).all():
                    forces = np.full(block.count, ZERO)
                    forces[index] = vectors.objects(slopes) * weights
                    total[block.variables] += block.rows.transposed_times(forces)
    for k, total in straight.items():
        if logs(array([total @ direction]))[0] - scales.functions[k] < -bits:
            table = vectors.vector([*total, ZERO])[None]
            stacks.append(Rows(Affine(ExactMatrix.stack([table])), places))
    direction[is_used] = Kernel(stacks, int(is_used.sum())).completed(direction[is_used])
    return direction


def keeps_falling(form: Form, path: Path) -> bool:
    """Whether the cost is lower further along the trend. Straight pieces must lower it clearly."""
    values = []
    for point in (path.point, path.point + 4 * path.trend):
        blocks = (None if b.formula.is_constraint else b for b in form.blocks)
        heights = (b and b.formula.h(b.rows.at(point[b.variables])) for b in blocks)
        values.append(form.totals(heights, path.kind)[COST])
    is_straight = all(block.formula.degree and block.formula.length == 1 for block in form.blocks)
    return bool(values[1] <= values[0] - is_straight * 2.0 ** (path.scales.functions[COST] - 10))


def receding(form: Form, scales: Scales, path: Path) -> Array:
    """The direction nearest the path's trend that no wall stops, and that leaves still rows so."""
    trend = Field.FLOATS.of(shifted(path.trend, -int((logs(path.trend) - scales.variables).max())))
    index, units = np.arange(form.size), np.ldexp(1.0, -scales.variables)
    rows = Affine.of(Entries(index, index, units), trend * units, form.size)
    blocks = [Block.of(SQUARE, index, rows)]
    may_fall = np.zeros(form.functions, dtype=bool)
    for block in (each for each in form.blocks if each.formula.is_linear):
        may_fall[block.owners[block.rows.have(np.ones(block.rows.width, dtype=bool))]] = True
    for block, sizes in zip(form.blocks, scales.rows, strict=True):
        formula, own = block.formula, block.formula.bending(block.rows)
        rates, length = own.times(trend[block.variables]), formula.length
        is_still = logs(rates) - sizes < -10
        sides = np.where(is_still, 0, 2)
        if formula.is_constraint:
            sides[:] = formula.pieces[0].side if formula.pieces else 0
        elif formula.edges:
            sides[block.is_edge & ~is_still] = 1
        elif formula.vanishes_below:
            is_rising = Field.FLOATS.of(block.rows.at(path.point[block.variables])) > 5
            is_rising &= formula.recession(np.ones(length)) is not None
            sides[~kinks.by_runs(is_rising, length) & ~is_still] = -1
            if form.size <= SMALL:
                # Where a wall stops the trend, other variables may move these rows in the same way.
                squares = Block.of(SQUARE, block.variables, with_levels(own, rates))
                blocks.append(replace(squares, scale=power_of_two(-2 * int(sizes.max()))))
        elif formula.degree == 2 and not formula.pieces:
            sides[:] = 0
        elif formula.is_linear or kinks.is_ball(formula):
            sides[kinks.by_runs(~is_still, length) | formula.is_linear] = 2
        if kinks.is_smoothed(formula) and not formula.is_constraint:
            # With no term that can fall, no other may rise.
            flat = [piece.side for piece in formula.pieces if not piece.slope]
            sides[~may_fall[block.owners] & (sides != 0)] = flat[0] if flat else 0
        for side, wall in WALLS.items():
            if len(chosen := np.flatnonzero(sides == side)):
                rows = with_levels(own.take(chosen), np.zeros(len(chosen)))
                blocks.append(Block.of(wall, block.variables, rows))
    for kkt in Guesses(Form(form.size, tuple(blocks)), trend, most_depth=0):
        return kkt.it.point
    raise Lost


def separating(form: Form) -> Iterator[Array]:
    """Directions that lower all the rows of a wide block, in ever more of its own variables."""
    uses = np.zeros(form.size, dtype=int)
    for block in form.blocks:
        uses[block.variables] += 1
    for block in (each for each in form.blocks if each.formula.vanishes_below and each.is_in_cost):
        own, count = np.flatnonzero(uses[block.variables] == 1), 2 * block.count
        while len(own) > max(block.count, _WIDE):
            columns, count = own[:count], 4 * count
            matrix = block.rows.scaled_columns(columns)
            steps = lsqr(matrix, -np.ones(block.count), iter_lim=200)[0]
            if (matrix @ steps < 0).all():
                direction, shifts = np.full(form.size, ZERO), block.rows.matrix.exponents[columns]
                direction[block.variables[columns]] = shifted(vectors.objects(steps), -shifts)
                yield direction
            if len(columns) == len(own):
                break


def _level_rows(rows: Affine, rates: Array, sizes: Array, length: int, bits: float) -> Affine:
    """In each run that rises, the differences between the rows that rise fastest."""
    speeds = Field.FLOATS.of(shifted(rates, -sizes)).reshape(-1, length)
    best = np.repeat(speeds.argmax(axis=1) + np.arange(0, rows.count, length), length)
    is_tied = (logs(rates - rates[best]) - sizes < -bits) & (rates[best] > 0)
    tied = np.flatnonzero(is_tied & (best != np.arange(rows.count)))
    own, other = rows.take(tied).entries, rows.take(best[tied]).entries
    places = np.append(own.rows, other.rows), np.append(own.columns, other.columns)
    summed = combination.Entries(*places, vectors.joined([own.values, -other.values])).summed()
    return Affine.of(Entries(*summed), np.zeros(len(tied)), rows.width)
