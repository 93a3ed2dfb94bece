"""A problem's objective and constraints at someone's point, free of cancellation."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.precision import precision
from ..arithmetic.real import Number, closest, enclose
from ..arithmetic.rounding import Floats
from ..arithmetic.vectors import numbers
from ..problem import Problem
from ..program.function import Function
from ..program.reading import Reading
from ..proof.evaluation import completed, value_at
from .linearization import Linearization

#: Near a minimum the excess is the square of the error, so this is well over twice 53.
BITS = 192


def ball_at(function: Function, point: Floats) -> arb:
    """A narrow ball around its value."""
    with precision(BITS + 64):
        return enclose(value_at(function, numbers(point)), BITS)


def support_of(problem: Problem, is_used: Any) -> tuple[int, ...]:
    """The columns that L0 counts, and that have an entry in use."""
    layout = problem.loss.layout
    columns = is_used[: layout.n_coefficients].reshape(layout.n_rows, -1).any(axis=0)
    return tuple(j for j in problem.l0_columns if columns[j])


def objective_at(problem: Problem, point: Floats) -> arb:
    """A narrow ball around the objective, with any L0 penalty."""
    with precision(BITS + 64):
        price = arb(problem.l0_terms[0] * len(support_of(problem, point != 0)))
        return price + ball_at(problem.program.cost, point)


def difference(first: arb, second: arb) -> float:
    """first − second, or 0.0 where the balls cannot tell them apart.

    An exponential has no finite ball beyond about 2^BITS, and then counts as inf.
    """
    with precision(BITS + 64):
        gap = first - second
        if not gap.is_finite():
            return math.inf
        return 0.0 if gap.contains(0) else float(gap)


def exact_point(reading: Reading, point: Floats) -> list[Number]:
    """With a value for each variable that the reader added."""
    count, definitions = (
        sum(v.size for v in reading.problem.variables()),
        reading.reader.definitions,
    )
    with precision(BITS + 64):
        return completed(numbers(point[:count]), definitions, definitions)


def is_feasible(reading: Reading, point: Floats, units: Floats, allowed: Floats) -> bool:
    """Whether, to first order, a move within `allowed` would meet each constraint."""
    program, exact = reading.program, exact_point(reading, point)
    with precision(BITS + 64):
        z = np.array([closest(x) for x in exact])
        count = sum(variable.size for variable in reading.problem.variables())
        units, allowed = (
            np.append(v[:count], [v.max()] * (len(z) - count)) for v in (units, allowed)
        )
        for side, limits in ((-1, program.lower), (1, program.upper)):
            for j, limit in enumerate(limits):
                if limit is not None and side * (z[j] - closest(limit)) > allowed[j]:
                    return False
        for condition in program.conditions:
            value = value_at(condition.function, exact)
            margin = Linearization(condition.function, z, units, 0 * z).sizes @ (allowed / units)
            for side, limit in ((-1, condition.lower), (1, condition.upper)):
                if limit is not None and side * float(enclose(value - limit, BITS)) > margin:
                    return False
    return True


def violation(reading: Reading, point: list[Number], ignored: Collection[int] = ()) -> float:
    """The most by which the point is past a limit, in that limit's own units.

    `ignored` are the places of constraints that do not count.
    """
    program, gaps = reading.program, [0.0]
    with precision(BITS + 64):
        for side, limits in ((-1, program.lower), (1, program.upper)):
            for j, limit in enumerate(limits):
                if limit is not None:
                    owner = reading.limit_owners.get((j, side))
                    gaps.append(
                        closest((point[j] - limit) * (abs(owner.factor) if owner else 1) * side)
                    )
        for condition, owner in zip(program.conditions, reading.owners, strict=True):
            if owner is not None and owner.constraint not in ignored:
                gap = float(enclose(value_at(condition.function, point) - condition.upper, BITS))
                gaps.append(gap if condition.lower is None else abs(gap))
    return max(gaps)
