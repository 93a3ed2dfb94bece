"""Rational points near the central path: one that is exactly feasible, and the path's limit."""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, array, zeros
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import ONE, ZERO, power_of_two, rational
from ..program.formulas import Piecewise, QuadForm
from ..program.formulas.piecewise import WALL
from ..proof.inequality import value_at
from .barriers import Barrier
from .central_path import CentralPath, Function
from .equations import Equations, exact_gram, straight_parts

#: A room or a slack that follows a lower power of t than this does not vanish.
LASTING = 0.05


def short_fraction(value: fmpq, bits: float) -> fmpq | None:
    """One within 2^-bits of the value, with too few digits for that to be chance."""
    short = rational(Fraction(int(value.p), int(value.q)).limit_denominator(1 << int(bits / 2.5)))
    return short if abs(short - value) < power_of_two(-int(bits)) else None


def feasible_point(path: CentralPath) -> Array | None:
    """The path's point, moved exactly onto the constraints that have no interior.

    Those are told by their multipliers, which grow without bound as they are relaxed less.
    """
    point = array(z.fmpq() for z in path.point)
    equations, is_needed = Equations(len(point)), False
    for barrier in path.cost.barriers:
        if barrier.formula == WALL:
            equations.hold(barrier, is_held := barrier.pairs[0].powers < -0.1)
            is_needed |= bool(is_held.any())
    held = [each for each in path.constraints if each.pair.powers[0] < -0.1]
    for barrier in (barrier for each in held for barrier in each.barriers):
        values = barrier.block.near(point, ZERO).centre
        for i in np.flatnonzero(~barrier.free_rows(0.25)).tolist():
            if (level := short_fraction(values[i], path.depth / 2)) is not None:
                row = barrier.block.rows.matrix.rows([i]).entries()
                row[0, -1] += level
                equations.add(row, barrier.variables)
    return _filling(equations, held, point, 0.25) if is_needed or held else point


def _filling(
    equations: Equations, constraints: list[Function], near: Array, power: float
) -> Array | None:
    """A solution at which these constraints are zero too, where just their straight parts move."""
    point = equations.solution(near)
    if point is None or not constraints:
        return point
    for each in constraints:
        value, parts = value_at(each.blocks, point), straight_parts(each, point, power)
        if isinstance(value, fmpq) and len(parts) == 1:
            equations.add(np.append(parts[0], parts[0] @ point - value)[None])
    return equations.solution(point)


def limit_point(path: CentralPath) -> Array | None:
    """A guess at where the path ends, if that is rational.

    The rows whose slacks vanish are put on their kinks. If just the cost's squares are curved,
    the rest is one linear system. Otherwise it is looked for among short fractions.
    """
    near = array(z.fmpq() for z in path.point)
    equations, binding = Equations(len(near)), path.binding(LASTING)
    curved = []
    for function in (path.cost, *binding):
        for barrier in function.barriers:
            is_pinned = barrier.pinned_rows(LASTING)
            equations.hold(barrier, is_pinned)
            if not (is_pinned | barrier.free_rows(LASTING)).all():
                curved.append(barrier)
    slopes = straight_parts(path.cost, near, LASTING)
    is_linear = len(slopes) < 2 and not path.tie_break_powers
    if not (
        is_linear and all(each in path.cost.barriers and _is_quadratic(each) for each in curved)
    ):
        fractions = {j: short_fraction(near[j], path.depth / 6) for j in path.form.counted()}
        if any(value is None for value in fractions.values()):
            return None
        for j, value in fractions.items():
            equations.add(array([ONE, value])[None], [j])
    elif (found := _filling(equations, binding, near, LASTING)) is not None:
        # Along each direction that is left, the gradient Hz − h is zero.
        gradient = zeros(len(near) + 1, len(near) + 1)
        gradient[:-1, -1] -= sum(slopes)
        for barrier in curved:
            index = np.append(barrier.variables, -1)
            gradient[np.ix_(index, index)] += _hessian(barrier)
        for direction in equations.null_directions().values():
            equations.add((array(direction.values()) @ gradient[list(direction)])[None])
        return equations.solution(found)
    return _filling(equations, binding, near, LASTING)


def _is_quadratic(barrier: Barrier) -> bool:
    is_rational = (barrier.block.radicands == 1).all()
    return bool(is_rational) and isinstance(barrier.formula, Piecewise | QuadForm)


def _hessian(barrier: Barrier) -> Array:
    """Of its curved rows, in the variables and then in c."""
    block = barrier.block
    if isinstance(barrier.formula, QuadForm):
        rows = block.rows.matrix.entries()
        return rows.T @ barrier.formula.times(rows) * (2 * block.factors[0])
    index = np.flatnonzero(~barrier.free_rows(LASTING))
    factors = block.factors[index]
    weights = None if (factors == factors[0]).all() else ExactMatrix.stack([factors[:, None]])
    gram = exact_gram(block.rows.matrix.rows(index), weights)
    return gram * ((factors[0] if weights is None else ONE) / barrier.formula.q)
