"""Rational points near the central path: one that is exactly feasible, and the path's limit."""

from __future__ import annotations

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, array, zeros
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import ONE, ZERO, rational_middle
from ..program.formulas import Piecewise, QuadForm
from ..program.formulas.piecewise import WALL
from ..proof.inequality import value_at
from .barriers import Barrier
from .central_path import CentralPath
from .equations import Equations, exact_gram, straight_parts
from .newton import Function
from .numbers import short_fraction

#: A room or a slack that follows a lower power of t than this does not vanish.
LASTING = 0.05


def feasible_point(path: CentralPath, near: Array) -> Array | None:
    """A point near the path's, moved exactly onto the constraints that have no interior.

    Those are told by their multipliers, which grow without bound as they are relaxed less.
    """
    point = array(rational_middle(z) for z in near)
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

    The rows whose slacks vanish are put on their kinks. If nothing is curved but squares in the
    cost, each of the cost and the tie-breaks is then one linear system. Otherwise the point is
    looked for among short fractions.
    """
    near = array(rational_middle(z) for z in path.point)
    equations, binding = Equations(len(near)), path.binding(LASTING)
    for function in (path.cost, *binding):
        for barrier in function.barriers:
            equations.hold(barrier, barrier.pinned_rows(LASTING))
    if not is_quadratic(path):
        for j in sorted(path.form.counted()):
            if (value := short_fraction(near[j], path.depth / 6)) is None:
                return None
            equations.add(array([ONE, value])[None], [j])
        return _filling(equations, binding, near, LASTING)
    if _filling(equations, binding, near, LASTING) is None:
        return None
    for function in (path.cost, *path.tie_breaks.values()):
        gradient = gradient_map(function, near)
        for direction in equations.null_directions().values():
            equations.add((array(direction.values()) @ gradient[list(direction)])[None])
    return equations.solution(near)


def _curved(function: Function) -> list[Barrier]:
    barriers = function.barriers
    return [b for b in barriers if not (b.pinned_rows(LASTING) | b.free_rows(LASTING)).all()]


def is_quadratic(path: CentralPath) -> bool:
    """Whether near its end the path is that of a quadratic program with rational numbers."""
    binding = path.binding(LASTING)
    blocks = (block for function in (path.cost, *binding) for block in function.blocks)
    return (
        all((block.radicands == 1).all() for block in blocks)
        and all(isinstance(each.formula, Piecewise | QuadForm) for each in _curved(path.cost))
        and not any(map(_curved, binding))
    )


def gradient_map(function: Function, near: Array) -> Array:
    """For a quadratic function: the matrix that takes (z, −1) to its gradient, near this point."""
    matrix = zeros(len(near) + 1, len(near) + 1)
    matrix[:-1, -1] -= sum(straight_parts(function, near, LASTING))
    for barrier in _curved(function):
        index = np.append(barrier.variables, -1)
        matrix[np.ix_(index, index)] += _hessian(barrier)
    return matrix[:-1]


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
