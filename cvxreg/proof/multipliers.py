"""The least and the greatest multiplier that a budget can have.

Let D(d) and r′(d) be the derivatives of the objective and of the budget along d, for d in the
cone that the other constraints allow. By duality, the optimal multipliers of "minimize D(d) with
r′(d) ≤ 1" are the program's own multipliers whose λ is least. With r′(d) ≤ −1, they are those
whose λ is greatest.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from flint import arb_mat

from ..arithmetic.elimination import null_vectors
from ..arithmetic.precision import precision
from ..arithmetic.real import (
    FIRST_BITS,
    Number,
    Real,
    Undecided,
    enclose,
    is_plain_zero,
    sign,
    total,
)
from ..arithmetic.rounding import ONE, ZERO
from ..program.function import Function, non_zero
from ..program.program import Condition, Program
from .evaluation import tangents_at
from .optimality import Activity, Lagrangian, Optimum, Solve, activity_at


class Duals(NamedTuple):
    """One valid set of multipliers for the conditions, and the Lagrangian's slopes with them."""

    multipliers: Sequence[Number]
    slope: Callable[[int, int], Number]
    #: False where just the budget's is the program's own: another condition had no interior.
    are_joint: bool = True

    @staticmethod
    def of(optimum: Optimum) -> Duals:
        return Duals(optimum.multipliers, optimum.slope)


def extreme_duals(
    program: Program, optimum: Optimum, budget: int, greatest: bool, solve: Solve
) -> Duals | None:
    """With the least, or greatest, λ for this condition. None where that is infinite.

    `optimum` may be that of `with_interior(program)`.
    """
    point, tangents, activity = optimum.point, optimum.tangents, optimum.activity
    has_multipliers = optimum.program is program
    if has_multipliers and optimum.has_one_dual:
        return Duals.of(optimum)
    if not has_multipliers:
        absent = [term for rows, term in program.terms.items() if rows not in tangents]
        tangents = {**tangents, **tangents_at(absent, point)}
        activity = activity_at(
            Lagrangian(program, point, [ZERO] * len(program.conditions), tangents)
        )
    if not activity.conditions[budget].upper:
        return Duals.of(optimum)._replace(are_joint=has_multipliers)  # A slack budget has λ = 0.
    if has_multipliers and not greatest and not optimum.multiplier_signs[budget]:
        return Duals.of(optimum)
    settled = _settled(optimum, budget) if has_multipliers else []
    if budget in settled:
        return Duals.of(optimum)

    centred = cache(lambda atom: atom.centred())

    def along(whole: Function) -> Function:
        function, signs = whole.linearized(tangents), activity.signs
        moving = set().union(*function.parts)
        return Function(
            non_zero((j, function.slope(j, point[j], signs[j] or 0)) for j in sorted(moving)),
            {j: w for j, w in function.absolute.items() if not signs[j]},
            terms=tuple(term._replace(atom=centred(term.atom)) for term in function.terms),
        )

    others = Program(
        [ZERO if touch.lower else None for touch in activity.variables],
        [ZERO if touch.upper else None for touch in activity.variables],
        [
            Condition(along(c.function), ZERO if t.lower else None, ZERO if t.upper else None)
            for c, t in zip(program.conditions, activity.conditions, strict=True)
        ],
        feasible=True,
    ).without_limits(
        [budget, *settled, *(i for i, t in enumerate(activity.conditions) if not any(t))]
    )
    tangent_cone = others
    for condition, cone in zip(program.conditions, others.conditions, strict=True):
        function = condition.function
        # A curved set with no room inside is flat, and not the half-space of its tangent.
        if (
            function.is_curved
            and cone.upper is not None
            and not _descends(others, cone.function, solve)
        ):
            others = _keeping_flat(others, function)

    objective = along(program.cost)
    for i in settled:  # Its multiplier has no choice, so it acts as a penalty.
        if optimum.multiplier_signs[i]:
            objective += along(program.conditions[i].function).times(optimum.multipliers[i])
    growth = along(program.conditions[budget].function)

    def with_growth(limit: Number) -> Program:
        conditions = list(others.conditions)
        conditions[budget] = Condition(growth, None, limit)
        return replace(others, conditions=conditions, cost=objective)

    if not has_multipliers and _descends(with_growth(ZERO), objective, solve):
        return None  # The objective falls faster than any multiple of the budget grows.
    if greatest and not _descends(others, growth, solve):
        return None  # The budget cannot shrink, so no λ is too large.
    limited = with_growth(-ONE if greatest else ONE)
    found = solve(limited)
    if found.program.conditions[budget] is not limited.conditions[budget]:
        raise Undecided
    multipliers = [
        optimum.multipliers[i] if i in settled else m for i, m in enumerate(found.multipliers)
    ]
    return Duals(multipliers, found.slope, others is tangent_cone and found.program is limited)


def _keeping_flat(cone: Program, function: Function) -> Program:
    is_alone = len(function.terms) == 1 and not any(function.parts)
    if not is_alone and any(term.atom.has_apex for term in function.terms):
        raise Undecided  # It may be level along a norm's ray.
    rows = [t.placed(row) for t in function.terms for row in t.atom.row_space(range(t.atom.size))]
    conditions = [*cone.conditions, *(Condition.equality(row, ZERO) for row in rows)]
    return replace(cone, conditions=conditions).holding(dict.fromkeys(function.square, ZERO))


def _descends(cone: Program, function: Function, solve: Solve) -> bool:
    """Whether a function with f(t·d) = t·f(d) is negative anywhere on the cone.

    It is, exactly if f(d) + ‖d‖² is not least at zero.
    """
    cost = function + Function(square=dict.fromkeys(range(cone.size), ONE))
    return any(sign(entry) for entry in solve(replace(cone, cost=cost)).point)


def _settled(optimum: Optimum, budget: int) -> list[int]:
    """Of the budget and the conditions that are not linear, those whose multipliers have no choice.

    Take the directions that keep the other tight conditions and the apexes, and move only variables
    at no kink or limit. Stationarity fixes those that change independently along them.
    """
    program, point = optimum.program.at_apexes(list(optimum.apexes)), optimum.point
    activity: Activity = optimum.activity
    free = [
        j
        for j, (own, touch) in enumerate(zip(activity.signs, activity.variables, strict=True))
        if own != 0 and not any(touch)
    ]
    rows, is_free = [], set(free)
    slopes = {}
    for i, condition in enumerate(program.conditions):
        is_given = i < len(activity.conditions)
        if not is_given or any(activity.conditions[i]):
            function = condition.function.linearized(optimum.tangents)
            moving = sorted(is_free.intersection(set().union(*function.parts)))
            row = {j: function.slope(j, point[j], activity.signs[j] or 0) for j in moving}
            if i == budget or (is_given and not optimum.program.conditions[i].function.is_linear):
                slopes[i] = row
            else:
                rows.append(row)
    if any(isinstance(entry, Real) for row in rows for entry in row.values()):
        return []
    directions = null_vectors(rows, free)
    rates = {
        i: [total(row[j] * step for j, step in each.items() if j in row) for each in directions]
        for i, row in slopes.items()
    }
    changing = [i for i, row in rates.items() if not all(map(is_plain_zero, row))]
    balls = [enclose(rate, FIRST_BITS) for i in changing for rate in rates[i]]
    with precision(128):
        matrix = arb_mat(len(changing), len(directions), balls)
        return changing if changing and (matrix * matrix.transpose()).det() > 0 else []
