"""Prove that constraints contradict each other, or that a ball leaves no room inside."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..arithmetic.real import Number, sign
from ..arithmetic.rounding import ONE, ZERO
from ..model.separable import Condition, Separable
from .optimality import Lagrangian, Optimum, Solve
from .program import Program


@dataclass
class Contradiction(Exception):
    """These conditions and limits cannot all hold.

    A limit is a variable and a side: -1 for its lower and 1 for its upper. If `budget` is not
    None, the others force that condition up to `least`.
    """

    conditions: list[int]
    limits: list[tuple[int, int]]
    budget: int | None = None
    least: Number | None = None


def require_ordered_limits(program: Program) -> None:
    for j, (lower, upper) in enumerate(zip(program.lower, program.upper, strict=True)):
        if lower is not None and upper is not None and sign(upper - lower) < 0:
            raise Contradiction([], [(j, -1), (j, 1)])
    for i, c in enumerate(program.conditions):
        if c.lower is not None and c.upper is not None and sign(c.upper - c.lower) < 0:
            raise Contradiction([i], [])


def with_room(program: Program, solve: Solve) -> Program:
    """The same feasible set, written so that multipliers exist. Raises `Contradiction` if empty.

    Multipliers exist once each ball has a feasible point strictly inside it (Slater). A ball that
    has none fixes its variables, since squares are strictly convex. It is replaced by that.
    """
    budgets = [i for i, c in enumerate(program.conditions) if not c.function.is_linear]
    if not program.feasible and not _allows_zero(program.without_limits(budgets)):
        _require_linear_point(program.without_limits(budgets), solve)
    #: For each variable that a ball has fixed: that ball, and what left it no room.
    causes: dict[int, Contradiction] = {}
    for count, i in enumerate(budgets):
        function, budget = program.conditions[i].function, program.conditions[i].upper
        if budget is None or (program.feasible and not function.square):
            continue
        point, cause = _lowest(program.without_limits(budgets[count:]), function, causes, solve)
        room = sign(budget - cause.least)
        if room < 0:
            if count + 1 < len(budgets):
                # The least budget must also suit the later ones, unless they clash by themselves.
                with suppress(Contradiction):
                    others = with_room(program.without_limits([i]), solve)
                    if others.lower is program.lower:
                        cause = _lowest(others, function, causes, solve)[1]
            raise replace(cause, budget=i)
        if room == 0 and function.square:
            program = program.without_limits([i]).holding({j: point[j] for j in function.square})
            cause.conditions.append(i)
            causes = dict.fromkeys(function.square, cause) | causes
    return program


def _lowest(
    program: Program, function: Separable, causes: dict[int, Contradiction], solve: Solve
) -> tuple[Sequence[Number], Contradiction]:
    """Where a regularizer is least, and the clash that any smaller budget would be."""
    if _allows_zero(program):
        return [ZERO] * program.size, Contradiction([], [], least=ZERO)
    lowest = solve(replace(program, loss=None, cost=function, feasible=True))
    conditions, limits = _holding_back(lowest)
    inherited = [causes[j] for j, _ in limits if j in causes]
    return lowest.point, Contradiction(
        sorted(set(conditions).union(*(cause.conditions for cause in inherited))),
        sorted({x for x in limits if x[0] not in causes}.union(*(c.limits for c in inherited))),
        least=lowest.value,
    )


def _allows_zero(program: Program) -> bool:
    lowers = [*program.lower, *(condition.lower for condition in program.conditions)]
    uppers = [*program.upper, *(condition.upper for condition in program.conditions)]
    return all(x is None or sign(x) <= 0 for x in lowers) and all(
        x is None or sign(x) >= 0 for x in uppers
    )


def _require_linear_point(program: Program, solve: Solve) -> None:
    """Minimize the squared violations. If some remain, the multipliers are a Farkas vector."""
    size, count = program.size, len(program.conditions)
    if not any(
        condition.lower is not None or condition.upper is not None
        for condition in program.conditions
    ):
        return
    relaxed = Program(
        [*program.lower, *[None] * count],
        [*program.upper, *[None] * count],
        [
            Condition(c.function + Separable({size + i: ONE}), c.lower, c.upper)
            for i, c in enumerate(program.conditions)
        ],
        cost=Separable(square=dict.fromkeys(range(size, size + count), ONE)),
        feasible=True,
    )
    closest = solve(relaxed)
    if any(sign(violation) for violation in closest.point[size:]):
        raise Contradiction(*_holding_back(closest))


def _holding_back(optimum: Optimum) -> tuple[list[int], list[tuple[int, int]]]:
    """The conditions and limits that keep the cost from falling further."""
    program = optimum.program
    lagrangian = Lagrangian(program, optimum.point, optimum.multipliers, optimum.root.gradient)
    limits = [
        (j, side)
        for j, (touch, own) in enumerate(
            zip(optimum.activity.variables, optimum.activity.signs, strict=True)
        )
        for side, touched in zip((-1, 1), touch, strict=True)
        if touched and sign(lagrangian.slope(j, own or side)) == -side
    ]
    return [i for i, multiplier in enumerate(optimum.multipliers) if sign(multiplier)], limits
