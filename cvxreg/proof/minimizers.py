"""The set of all minimizers: its point of least norm, and whether it has a second point."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from flint import fmpq, fmpq_mat

from ..arithmetic.real import Number, Real, Undecided, sign, total
from ..arithmetic.rounding import ONE, ZERO
from ..model.separable import Condition, Separable, Weights, non_zero
from .optimality import Lagrangian, Optimum, Solve, activity_at
from .program import Program


def minimizer_set(optimum: Optimum) -> Program:
    """Constraints that hold exactly at the minimizers.

    Given one optimum's multipliers, z is a minimizer exactly if it is feasible, minimizes the
    Lagrangian, and keeps tight each condition whose multiplier is not zero. A sum of convex
    terms is constant on a segment only if each is affine there. So X·z stays, squared variables
    stay, and any other variable moves only where the slope is zero, and not past a kink.
    """
    program, point, signs = optimum.program, optimum.point, optimum.activity.signs
    movable, kinks = optimum.movable(), optimum.acting("absolute")
    lower: list[Number | None] = list(point)
    upper: list[Number | None] = list(point)
    for j in movable:
        falls, rises = optimum.flat[j]
        side = signs[j] if j in kinks else 0
        if falls:
            lower[j] = _nearer(program.lower[j], 1) if side == 1 else program.lower[j]
        if rises:
            upper[j] = _nearer(program.upper[j], -1) if side == -1 else program.upper[j]

    def held(row: Weights) -> Condition:
        level = total(factor * point[j] for j, factor in row.items())
        return Condition(Separable(row), level, level)

    conditions = []
    for condition, direction in zip(program.conditions, optimum.multiplier_signs, strict=True):
        if direction:  # On what is left of the box, the condition is linear.
            sides = {j: signs[j] or (1 if optimum.flat[j][1] else -1) for j in movable}
            slopes = ((j, condition.function.slope(j, point[j], sides[j])) for j in movable)
            condition = held(non_zero(slopes))
        conditions.append(condition)
    if program.loss is not None and movable:
        conditions += map(held, program.loss.row_space(movable))
    return Program(lower, upper, conditions, feasible=True)


def _nearer(limit: Number | None, side: int) -> Number:
    """The limit or zero, whichever a variable on this side of zero meets first."""
    return limit if limit is not None and sign(limit) == side else ZERO


def least_norm(
    optimum: Optimum, coefficients: int, solve: Solve
) -> tuple[Sequence[Number], bool | None]:
    """The minimizer whose first `coefficients` variables have least norm; and if it is unique."""
    movable = optimum.movable()
    if optimum.isolated or not movable:
        return optimum.point, True
    region = minimizer_set(optimum)
    norm = Separable(square={j: ONE for j in movable if j < coefficients})
    point = solve(replace(region, cost=norm), optimum.point).point
    with suppress(Undecided):
        if _differ(point, optimum.point):
            return point, False
    with suppress(Undecided):
        return point, _is_single(region, optimum.point, solve)
    return point, None


def _differ(first: Sequence[Number], second: Sequence[Number]) -> bool:
    return any(sign(a - b) for a, b in zip(first, second, strict=True))


def _is_single(region: Program, point: Sequence[Number], solve: Solve) -> bool:
    """Whether a convex region that holds the point holds no other."""
    no_forces = [ZERO] * len(region.conditions)
    activity = activity_at(Lagrangian(region, point, no_forces, [ZERO] * region.size))

    # Try to leave the limits that the point touches. The squares keep the attempt bounded.
    free = [j for j, touch in enumerate(activity.variables) if not all(touch)]
    cost = Separable(non_zero((j, point[j] * -2) for j in free), square=dict.fromkeys(free, ONE))
    functions = [Separable({j: ONE}) for j in range(region.size)]
    functions += [condition.function for condition in region.conditions]
    pairs = zip(functions, activity.variables + activity.conditions, strict=True)
    pulls = [f.times(ONE if t.upper else -ONE) for f, t in pairs if t.lower != t.upper]
    flat = [(True, True)] * region.size
    if pulls:
        attempt = solve(replace(region, cost=sum(pulls, cost)), point)
        if _differ(attempt.point, point):
            return False
        flat = attempt.flat

    # It cannot: so each touched limit holds with equality on the whole region, and the region
    # minimizes their sum. Then the slopes at `attempt` say which variables cannot move.
    touched = [
        c.function for c, t in zip(region.conditions, activity.conditions, strict=True) if any(t)
    ]
    curved = set().union(*(function.square for function in touched))
    kinks = set().union(*(function.absolute for function in touched))
    free = [j for j in free if not any(activity.variables[j]) and j not in curved]
    at_kink = [j for j in free if j in kinks and not activity.signs[j]]
    smooth = [j for j in free if j not in at_kink]
    rows = [{j: f.slope(j, point[j], activity.signs[j] or 0) for j in free} for f in touched]
    exact = [row for row in rows if not any(isinstance(entry, Real) for entry in row.values())]

    # Near the point, on the smooth variables, the region is the null space of the rows.
    if _rank(exact, smooth) + len(rows) - len(exact) < len(smooth):
        return False
    may_move = smooth + [j for j in at_kink if any(flat[j])]
    if len(may_move) > len(smooth):  # A row with a kink does not bind a move across it.
        exact = [
            row
            for row, f in zip(rows, touched, strict=True)
            if not f.absolute and any(row is other for other in exact)
        ]
    if _rank(exact, may_move) == len(may_move):
        return True
    raise Undecided


def _rank(rows: list[dict[int, fmpq]], columns: list[int]) -> int:
    return fmpq_mat(len(rows), len(columns), [row[j] for row in rows for j in columns]).rank()
