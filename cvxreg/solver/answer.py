"""Round an exact minimizer to floats."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, approximate, enclose, nearest, sign
from ..arithmetic.rounding import Floats, float_above
from ..model.constraints import Budget, Constraint, Zero
from .convex import Proved


class Rounded(NamedTuple):
    point: Floats
    lam: float | None
    error_bound: float
    #: The variables whose rounding is not decided; -1 stands for λ.
    undecided: list[int]


def closest(number: Number | None) -> float:
    """The nearest float where that can be decided, and else one of the two. None is ∞."""
    return _round(number)[0]


def _round(number: Number | None) -> tuple[float, bool]:
    if number is None:
        return math.inf, True
    try:
        return nearest(number), True
    except Undecided:
        with precision(128):
            return float(approximate(number, 1024)) + 0.0, False


def round_answer(proved: Proved, budgets: Sequence[int]) -> Rounded:
    point = np.zeros(len(proved.point))
    undecided, bound = [], 0.0
    for j in proved.columns:
        point[j], decided = _round(proved.point[j])
        if not decided:
            undecided.append(j)
            with precision(128):
                bound = max(bound, float_above(abs(enclose(proved.point[j], 1024) - arb(point[j]))))
    lam = None
    if len(budgets) == 1:
        lam, decided = _round(proved.ranges[budgets[0]][0])
        undecided += [] if decided else [-1]
    # A nearest float is within half a unit in the last place. Half the least float is no float.
    half_unit = max(math.ulp(np.abs(point).max()) / 2, math.ulp(0.0))
    return Rounded(point, lam, max(bound, half_unit), undecided)


def multipliers_of(proved: Proved, constraints: Sequence[Constraint]) -> tuple[Any, ...]:
    """For each constraint: a float for a budget, and else one for each row or column."""
    statement = proved.statement
    lagrangian = proved.lagrangian() if constraints else None
    names = statement.loss.names
    results: list[Any] = []
    for owner, constraint in enumerate(constraints):
        own = [i for i, other in enumerate(statement.condition_owners) if other == owner]
        if isinstance(constraint, Budget) and own and lagrangian is not None:
            results.append(closest(lagrangian.multipliers[own[0]]))
        elif isinstance(constraint, Budget):
            known = own and own[0] in proved.ranges
            results.append(closest(proved.ranges[own[0]][0]) if known else None)
        elif lagrangian is None:
            results.append(None)
        elif constraint.kind == "linear":
            results.append(np.array([closest(lagrangian.multipliers[i]) for i in own]))
        else:
            forces = np.zeros(len(names))
            for (j, side), other in statement.limit_owners.items():
                if other == owner:
                    forces[j] += _limit_force(proved, lagrangian, j, side)
            results.append(
                forces[constraint.positions(names)] if isinstance(constraint, Zero) else forces
            )
    return tuple(results)


def _limit_force(proved: Proved, lagrangian: Any, j: int, side: int) -> float:
    """The least force that keeps variable j from passing this limit."""
    limit = (proved.statement.upper if side > 0 else proved.statement.lower)[j]
    if j in proved.slopes_outside:
        slope = float(proved.slopes_outside[j][side > 0]) if limit == 0 else 0.0
    else:
        k, activity = proved.positions[j], proved.optimum.activity
        if not activity.variables[k][side > 0] or sign(lagrangian.point[k] - limit):
            return 0.0
        with precision(128):
            slope = float(approximate(lagrangian.slope(k, activity.signs[k] or side), 80))
    return -slope if slope * side < 0 else 0.0
