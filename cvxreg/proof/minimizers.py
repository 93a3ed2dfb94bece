"""The set of all minimizers: its point of least norm, and whether it has a second point."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ..arithmetic.elimination import null_vectors
from ..arithmetic.real import Number, Real, Undecided, sign
from ..arithmetic.rounding import ONE, ZERO
from ..program.function import Function, Tangents, Weights, dot, non_zero
from ..program.program import Condition, Program
from .flats import Flat
from .optimality import Lagrangian, Optimum, Solve, activity_at


def minimizer_set(optimum: Optimum) -> Program:
    """Constraints that hold exactly at the minimizers.

    Given one optimum's multipliers, z is a minimizer exactly if it is feasible, minimizes the
    Lagrangian, and keeps tight each condition whose multiplier is not zero. A sum of convex
    terms is constant on a segment only if each is affine there. So z stays on the atoms' `Flat`,
    squared variables stay, and any other moves only where the slope is zero, and not past a kink.
    """
    program, point, signs = optimum.program, optimum.point, optimum.activity.signs
    movable, kinks = optimum.movable(), set().union(*(f.absolute for f in optimum.acting))
    lower: list[Number | None] = list(point)
    upper: list[Number | None] = list(point)
    sides = {}
    for j in movable:
        falls, rises = optimum.flat[j]
        side, sides[j] = signs[j] if j in kinks else 0, signs[j] or (1 if rises else -1)
        if falls:
            lower[j] = _nearer(program.lower[j], 1) if side == 1 else program.lower[j]
        if rises:
            upper[j] = _nearer(program.upper[j], -1) if side == -1 else program.upper[j]

    flat, conditions = Flat(optimum, optimum.acting, movable), []
    for condition, direction in zip(program.conditions, optimum.multiplier_signs, strict=True):
        if direction:  # On what is left, the condition is linear.
            function = flat.remainder(condition.function)
            moving = sorted(sides.keys() & function.support)
            row = non_zero((j, function.slope(j, point[j], sides[j])) for j in moving)
            condition = Condition.equality(row, dot(row, point))
        conditions.append(condition)
    return Program(lower, upper, conditions + flat.conditions, feasible=True)


def _nearer(limit: Number | None, side: int) -> Number:
    """The limit or zero, whichever a variable on this side of zero meets first."""
    return limit if limit is not None and sign(limit) == side else ZERO


def least_norm(
    program: Program, optimum: Optimum, solve: Solve
) -> tuple[Sequence[Number], bool | None]:
    """The minimizer that the program's tie-break picks; and whether it is the only one."""
    if optimum.isolated or (counted := program.counted).isdisjoint(optimum.movable()):
        return optimum.point, True
    region, chosen = minimizer_set(optimum), optimum
    equalities = [c.function.linear for c in region.conditions if c.lower is c.upper is not None]
    if not _freedom(list(filter(_is_rational, equalities)), optimum.movable(), counted):
        return optimum.point, True
    for norm in program.tie_break:
        moving = {} if chosen.isolated else {j: j for j in chosen.movable() if j in norm.square}
        if moving:
            within = region if chosen is optimum else minimizer_set(chosen)
            chosen = solve(replace(within, cost=norm.on(moving)), chosen.point)
    with suppress(Undecided):
        if _differ(chosen.point, optimum.point, counted):
            return chosen.point, False
    with suppress(Undecided):
        return chosen.point, _is_single(region, optimum.point, optimum.tangents, counted, solve)
    return chosen.point, None


def _differ(first: Sequence[Number], second: Sequence[Number], counted: Collection[int]) -> bool:
    return any(sign(first[j] - second[j]) for j in sorted(counted))


def _is_single(
    region: Program, point: Sequence[Number], tangents: Tangents, counted: set[int], solve: Solve
) -> bool:
    """Whether a convex region that holds the point holds none that differs in `counted`."""
    activity = activity_at(Lagrangian(region, point, [ZERO] * len(region.conditions), tangents))

    # Try to leave the limits that the point touches. The squares keep the attempt bounded.
    free = [j for j, touch in enumerate(activity.variables) if not all(touch)]
    cost = Function(non_zero((j, point[j] * -2) for j in free), square=dict.fromkeys(free, ONE))
    functions = [Function({j: ONE}) for j in range(region.size)] + region.functions[1:]
    touches = activity.variables + activity.conditions
    one_sided = [k for k, touch in enumerate(touches) if touch.lower != touch.upper]
    flat = [(True, True)] * region.size
    if one_sided:
        pulls = [functions[k].times(ONE if touches[k].upper else -ONE) for k in one_sided]
        attempt = solve(replace(region, cost=Function.sum([cost, *pulls])), point)
        if _differ(attempt.point, point, counted):
            return False
        if _differ(attempt.point, point, set(free) - counted):
            # Auxiliary variables alone can leave some limits. Then those bind no other variable.
            if attempt.program.conditions is not region.conditions:
                raise Undecided
            after = attempt.activity.variables + attempt.activity.conditions
            left = {k for k in one_sided if after[k] != touches[k]}
            if not left:
                raise Undecided
            return _is_single(_without(region, left), point, tangents, counted, solve)
        flat = attempt.flat

    # It cannot: so each touched limit holds with equality on the whole region, and the region
    # minimizes their sum. Then the slopes at `attempt` say which variables cannot move.
    touched = [f for f, t in zip(region.functions[1:], activity.conditions, strict=True) if any(t)]
    curved = set().union(*(function.square for function in touched))
    kinks = set().union(*(function.absolute for function in touched))
    free = [j for j in free if not any(activity.variables[j]) and j not in curved]
    at_kink = [j for j in free if j in kinks and not activity.signs[j]]
    smooth = [j for j in free if j not in at_kink]

    def slopes(function: Function) -> Weights:
        inside = function.support.intersection(free)
        return {j: function.slope(j, point[j], activity.signs[j] or 0) for j in inside}

    def fixing(has_apex: bool) -> list[Weights]:
        terms = [term for f in touched for term in f.terms if term.atom.has_apex == has_apex]
        return [
            term.placed(row) for term in terms for row in term.atom.row_space(range(term.atom.size))
        ]

    # Near the point, a move of the smooth variables that changes none of these rows is feasible.
    rows = [*map(slopes, touched), *fixing(False), *fixing(True)]
    exact = list(filter(_is_rational, rows))
    if _freedom(exact, smooth, counted) > len(rows) - len(exact):
        return False

    # And no move changes these. A row with a kink or a norm does not bind a move across it.
    may_move = smooth + [j for j in at_kink if any(flat[j])]
    binding = [
        function
        for function in touched
        if not any(term.atom.has_apex for term in function.terms)
        and not (function.absolute and len(may_move) > len(smooth))
    ]
    exact = list(filter(_is_rational, [*map(slopes, binding), *fixing(False)]))
    if not _freedom(exact, may_move, counted):
        return True
    raise Undecided


def _without(region: Program, limits: set[int]) -> Program:
    """Without the limits of these variables and conditions, which are counted in turn."""
    lower, upper = (
        [None if j in limits else x for j, x in enumerate(side)]
        for side in (region.lower, region.upper)
    )
    return replace(
        region.without_limits([k - region.size for k in limits]), lower=lower, upper=upper
    )


def _is_rational(row: Weights) -> bool:
    return not any(isinstance(entry, Real) for entry in row.values())


def _freedom(rows: list[Weights], columns: list[int], counted: set[int]) -> int:
    """The dimension of the rows' null space on these columns, as the counted ones show it."""
    auxiliary = [j for j in columns if j not in counted]
    return len(null_vectors(rows, columns)) - len(null_vectors(rows, auxiliary))
