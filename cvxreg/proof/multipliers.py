"""The least and the greatest multiplier that a budget can have.

Let D(d) and φ′(d) be the derivatives of the objective and of the budget along d, for d in the
cone that the other constraints allow. By duality in linear programming, the optimal multipliers
of "minimize D(d) with φ′(d) ≤ 1" are the program's own multipliers whose λ is least. With
φ′(d) ≤ −1, they are those whose λ is greatest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from flint import arb_mat, fmpq_mat

from ..arithmetic.matrix import null_space
from ..arithmetic.precision import precision
from ..arithmetic.real import FIRST_BITS, Number, Real, enclose, is_plain_zero, sign, total
from ..arithmetic.rounding import ONE, ZERO
from ..model.separable import Condition, Separable, non_zero
from .optimality import Activity, Lagrangian, Optimum, Solve, activity_at
from .program import Program


def extreme_multipliers(
    program: Program, optimum: Optimum, budget: int, greatest: bool, solve: Solve
) -> Sequence[Number] | None:
    """Multipliers with the least, or greatest, λ for this condition. None where that is infinite.

    `optimum` may be that of a smaller program with the same minimizers.
    """
    point, gradient = optimum.point, optimum.root.gradient
    has_multipliers = optimum.program is program
    activity = optimum.activity
    if not has_multipliers:
        activity = activity_at(Lagrangian(program, point, optimum.multipliers, gradient))
    if not activity.conditions[budget].upper:
        return optimum.multipliers  # A slack budget has λ = 0.
    if has_multipliers and not greatest and not optimum.multiplier_signs[budget]:
        return optimum.multipliers
    settled = _settled_budgets(program, point, activity) if has_multipliers else []
    if budget in settled:
        return optimum.multipliers

    def along(function: Separable) -> Separable:
        signs = activity.signs
        slopes = ((j, function.slope(j, point[j], signs[j] or 0)) for j in function.support)
        return Separable(
            non_zero(slopes), {j: w for j, w in function.absolute.items() if not signs[j]}
        )

    others = Program(
        [ZERO if touch.lower else None for touch in activity.variables],
        [ZERO if touch.upper else None for touch in activity.variables],
        [
            Condition(along(c.function), ZERO if t.lower else None, ZERO if t.upper else None)
            for c, t in zip(program.conditions, activity.conditions, strict=True)
        ],
        feasible=True,
    ).without_limits([budget, *settled])
    for i, condition in enumerate(program.conditions):
        # Another ball with no room inside is a point, and not the half-space of its tangent.
        ball = condition.function.square and others.conditions[i].upper is not None
        if ball and not _descends(others, along(condition.function), solve):
            others = others.holding(dict.fromkeys(condition.function.square, ZERO))

    objective = along(program.cost) + Separable(non_zero(enumerate(gradient)))
    for i in settled:  # Its multiplier has no choice, so it acts as a penalty.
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
    found = solve(with_growth(-ONE if greatest else ONE)).multipliers
    return [optimum.multipliers[i] if i in settled else each for i, each in enumerate(found)]


def _descends(cone: Program, function: Separable, solve: Solve) -> bool:
    """Whether a function with f(t·d) = t·f(d) is negative anywhere on the cone.

    It is, exactly if f(d) + ‖d‖² is not least at zero.
    """
    cost = function + Separable(square=dict.fromkeys(range(cone.size), ONE))
    return any(sign(entry) for entry in solve(replace(cone, cost=cost)).point)


def _settled_budgets(program: Program, point: Sequence[Number], activity: Activity) -> list[int]:
    """Budgets whose multipliers stationarity alone fixes.

    Take the directions that keep the tight linear conditions, and move only variables that are at
    no kink or limit. It fixes those that change along them, if they do so independently.
    """
    free = [
        j
        for j, (own, touch) in enumerate(zip(activity.signs, activity.variables, strict=True))
        if own != 0 and not any(touch)
    ]
    slopes = {
        i: [c.function.slope(j, point[j], activity.signs[j] or 0) for j in free]
        for i, c in enumerate(program.conditions)
        if any(activity.conditions[i])
    }
    rows = [slopes.pop(i) for i in list(slopes) if program.conditions[i].function.is_linear]
    entries = [entry for row in rows for entry in row]
    if any(isinstance(entry, Real) for entry in entries):
        return []
    directions = null_space(fmpq_mat(len(rows), len(free), entries))
    rates = {
        i: [total(row[k] * factor for k, factor in direction.items()) for direction in directions]
        for i, row in slopes.items()
    }
    changing = [i for i, row in rates.items() if not all(map(is_plain_zero, row))]
    balls = [enclose(rate, FIRST_BITS) for i in changing for rate in rates[i]]
    with precision(128):
        matrix = arb_mat(len(changing), len(directions), balls)
        return changing if changing and (matrix * matrix.transpose()).det() > 0 else []
