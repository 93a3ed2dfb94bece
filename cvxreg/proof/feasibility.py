"""Prove that constraints contradict each other, or that a curved one leaves no room inside."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..arithmetic.real import Number, Real, sign
from ..arithmetic.rounding import ONE, ZERO
from ..program.function import Function, Weights
from ..program.program import NO_CONDITION, Condition, Program
from .flats import Flat
from .optimality import Optimum, Solve
from .recession import Descending, infimum

#: With more conditions that are not linear, all are tried at once before they are tried in turn.
_FEW = 3


@dataclass
class Contradiction(Exception):
    """These conditions and limits cannot all hold.

    A limit is a variable and a side: -1 for its lower and 1 for its upper. If `budget` is not
    None, the others force that condition to exceed its limit, by at least `shortfall`.
    """

    conditions: list[int]
    limits: list[tuple[int, int]]
    budget: int | None = None
    shortfall: Number | None = None


class _Lowest(NamedTuple):
    value: Number
    is_attained: bool
    #: None where the function is least at zero, and zero is feasible.
    optimum: Optimum | None


def require_ordered_limits(program: Program) -> None:
    for j, (lower, upper) in enumerate(zip(program.lower, program.upper, strict=True)):
        if lower is not None and upper is not None and sign(upper - lower) < 0:
            raise Contradiction([], [(j, -1), (j, 1)])


def with_interior(program: Program, solve: Solve) -> Program:
    """The same feasible set, written so that multipliers exist. Raises `Contradiction` if empty.

    Multipliers exist once each curved condition has a feasible point strictly inside it (Slater).
    One that has none holds only where its function is least. It is replaced by that.
    """
    budgets = [i for i, c in enumerate(program.conditions) if not c.function.is_linear]
    if program.feasible:
        budgets = [i for i in budgets if program.conditions[i].function.is_curved]
    elif not _allows_zero(program.without_limits(budgets)):
        _require_linear_point(program.without_limits(budgets), solve)
    if len(budgets) > _FEW and _all_have_room(program, budgets, solve):
        return program

    given, earlier = program, Contradiction([], [])
    for count, i in enumerate(budgets):
        function, budget = program.conditions[i].function, program.conditions[i].upper
        lowest = _lowest(program.without_limits(budgets[count:]), function, solve)
        room = 1 if lowest is None or budget is None else sign(budget - lowest.value)
        if lowest is None or room > 0 or (room == 0 and not function.is_curved):
            continue
        if room == 0 and lowest.is_attained:
            earlier = _cause(given, lowest, earlier, i)
            program = _at_lowest(program, i, lowest)
            continue
        if count + 1 < len(budgets) <= _FEW:
            # The least budget must also suit the later ones, unless they clash by themselves.
            with suppress(Contradiction):
                others = program.without_limits([i])
                if with_interior(others, solve) is others:
                    lowest = _lowest(others, function, solve) or lowest
        shortfall = lowest.value - budget if lowest.is_attained else None
        raise replace(_cause(given, lowest, earlier), budget=i, shortfall=shortfall)
    return program


def _lowest(program: Program, function: Function, solve: Solve) -> _Lowest | None:
    """The infimum of a function over a program's feasible set. None is −∞."""
    if not function.linear and not function.terms and _allows_zero(program):
        return _Lowest(ZERO, True, None)
    try:
        optimum, unattained = infimum(replace(program, cost=function, feasible=True), solve)
    except Descending:
        return None
    return _Lowest(optimum.value, unattained is None, optimum)


def _at_lowest(program: Program, i: int, lowest: _Lowest) -> Program:
    """With condition i replaced by piecewise linear ones that hold just where it is least."""
    function, optimum, rows = program.conditions[i].function, lowest.optimum, []
    point, level = [ZERO] * program.size if optimum is None else optimum.point, ZERO
    others = [j for j in range(program.size) if j not in function.square]
    rest = function
    if optimum is not None:
        flat = Flat(optimum, [function], others)
        rest, rows = flat.remainder(function), flat.conditions
    kept = {j: j for j in others}
    rest = Function(rest.linear, rest.absolute).on(kept)
    if optimum is not None:
        level = optimum.value_of(rest)
    # A variable that is fixed outright takes the force off any other norm that is zero with it.
    fixed = [row.function.linear for row in rows if row.lower is row.upper]
    pinned = {*function.square, *(j for row in fixed if _is_lone(row) for j in row)}
    conditions = [*program.conditions, *(r for r in rows if not r.function.support <= pinned)]
    conditions[i] = Condition(rest, None, level) if rest.support else NO_CONDITION
    return replace(program, conditions=conditions).holding({j: point[j] for j in pinned})


def _is_lone(row: Weights) -> bool:
    return len(row) == 1 and not isinstance(next(iter(row.values())), Real)


def _cause(given: Program, lowest: _Lowest, earlier: Contradiction, *more: int) -> Contradiction:
    """In the given program's terms: what holds a function up, and what left others no room."""
    conditions, limits = ([], []) if lowest.optimum is None else _holding_back(lowest.optimum)
    held = given if lowest.optimum is None else lowest.optimum.program
    sides = {-1: (held.lower, given.lower), 1: (held.upper, given.upper)}
    limits = [(j, side) for j, side in limits if sides[side][0][j] is sides[side][1][j]]
    own = [i for i in conditions if i < len(given.conditions)]
    return Contradiction(
        sorted({*own, *more, *earlier.conditions}),
        sorted({*limits, *earlier.limits}),
    )


def _allows_zero(program: Program) -> bool:
    return all(map(program.allows_zero, range(program.size))) and all(
        not c.function.terms
        and (c.lower is None or sign(c.lower) <= 0)
        and (c.upper is None or sign(c.upper) >= 0)
        for c in program.conditions
    )


def _relaxed(program: Program, easing: dict[int, int], cost: Function) -> Program:
    """With new variables for the cost to weigh: condition i is eased by number `easing[i]`."""
    added = [None] * (max(easing.values()) + 1 - program.size)
    conditions = [
        replace(c, function=c.function + Function({easing[i]: -ONE})) if i in easing else c
        for i, c in enumerate(program.conditions)
    ]
    return Program(
        [*program.lower, *added], [*program.upper, *added], conditions, cost, feasible=True
    )


def _require_linear_point(program: Program, solve: Solve) -> None:
    """Minimize the squared violations. If some remain, the multipliers are a Farkas vector."""
    limited = [i for i, c in enumerate(program.conditions) if (c.lower, c.upper) != (None, None)]
    if limited:
        easing = {i: program.size + k for k, i in enumerate(limited)}
        closest = solve(
            _relaxed(program, easing, Function(square=dict.fromkeys(easing.values(), ONE)))
        )
        if any(sign(violation) for violation in closest.point[program.size :]):
            raise Contradiction(*_holding_back(closest))


def _all_have_room(program: Program, budgets: list[int], solve: Solve) -> bool:
    """Ease them all by one s, and bring that near −1. If it stays positive, they clash."""
    s = program.size
    eased = solve(
        _relaxed(program, dict.fromkeys(budgets, s), Function({s: 2 * ONE}, square={s: ONE}))
    )
    side = sign(eased.point[s])
    if side > 0:
        conditions, limits = _holding_back(eased)
        raise Contradiction([i for i in conditions if i < len(program.conditions)], limits)
    return side < 0 or not any(program.conditions[i].function.is_curved for i in budgets)


def _holding_back(optimum: Optimum) -> tuple[list[int], list[tuple[int, int]]]:
    """The conditions and limits that keep the cost from falling further."""
    limits = [
        (j, side)
        for j, (touch, own) in enumerate(
            zip(optimum.activity.variables, optimum.activity.signs, strict=True)
        )
        for side, touched in zip((-1, 1), touch, strict=True)
        if touched and sign(optimum.slope(j, own or side)) == -side
    ]
    return [i for i, multiplier in enumerate(optimum.multipliers) if sign(multiplier)], limits
