"""Prove that a classification loss has no minimizer.

Suppose that a direction d raises some rows' margins, lowers none, costs no penalty, and can be
followed for ever within the constraints. Then every feasible point is beaten by one further along
d. The search for d is a hint. The proof is the exact check of these four facts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from ..arithmetic.real import Number, as_rational, sign
from ..arithmetic.rounding import ZERO, power_of_two, rational
from ..model.losses.smooth import Smooth
from ..model.separable import Condition, Separable, non_zero
from .optimality import Lagrangian, Solve, activity_at
from .program import Program, Refuted


@dataclass
class Separated(Exception):
    """Along `direction` the margins of `rows` grow, and no margin falls."""

    direction: list[fmpq]
    rows: list[int]


def require_overlap(program: Program, hint: Sequence[fmpq], solve: Solve) -> None:
    """Raise `Separated` if a feasible program's loss falls for ever."""
    loss = program.loss
    if loss is None or loss.sides is None:
        return
    sides = loss.sides.astype(int).tolist()
    cone = _free_directions(program)
    scales = [power_of_two(exponent) for exponent in loss.exponents]

    def margins_along(direction: Sequence[fmpq]) -> list[int]:
        """Positive multiples of the margins. Raises `Separated` if they prove it."""
        scaled = [entry * scale for entry, scale in zip(direction, scales, strict=True)]
        common = math.lcm(*(int(entry.q) for entry in scaled))
        products, _ = loss.matrix.times([*(int((entry * common).p) for entry in scaled), 0])
        margins = [side * product for side, product in zip(sides, products, strict=True)]
        if min(margins) >= 0 and max(margins) > 0 and _contains(cone, direction):
            raise Separated(list(direction), [i for i, margin in enumerate(margins) if margin])
        return margins

    margins_along(hint)

    # Project the sum of the signed rows onto the cone where no margin falls. The projection is
    # zero only if no such direction raises a margin. Rows join the cone as they are violated.
    sums, denominator = loss.matrix.transposed_times(sides)
    cost = Separable(
        non_zero((j, -scale * fmpq(sums[j], denominator)) for j, scale in enumerate(scales)),
        square={j: scale * scale * loss.rows for j, scale in enumerate(scales)},
    )
    conditions = list(cone.conditions)
    near: Sequence[Number] | None = None
    while True:
        near = solve(replace(cone, conditions=conditions, cost=cost), near).point
        if not any(sign(entry) for entry in near):
            return
        margins = margins_along([as_rational(entry) for entry in near])
        worst = sorted((i for i, m in enumerate(margins) if m < 0), key=margins.__getitem__)
        if not worst:
            return
        conditions = conditions + _margin_conditions(loss, worst[: 2 * loss.size], sides)


def _free_directions(program: Program) -> Program:
    """The directions that no constraint stops and no penalty charges for."""
    limited = [c for c in program.conditions if c.lower is not None or c.upper is not None]
    functions = [program.cost, *(c.function for c in limited if not c.function.is_linear)]

    def ray(limit: Number | None) -> Number | None:
        return None if limit is None else ZERO

    cone = Program(
        list(map(ray, program.lower)),
        list(map(ray, program.upper)),
        [
            Condition(c.function, ray(c.lower), ray(c.upper))
            for c in limited
            if c.function.is_linear
        ],
        feasible=True,
    )
    return cone.holding({j: ZERO for function in functions for j in function.support})


def _contains(cone: Program, direction: Sequence[fmpq]) -> bool:
    try:
        activity_at(Lagrangian(cone, direction, [ZERO] * len(cone.conditions), direction))
    except Refuted:
        return False
    return True


def _margin_conditions(loss: Smooth, rows: list[int], sides: list[int]) -> list[Condition]:
    entries = loss.matrix.rows(np.array(rows)).entries()[:, :-1]
    return [
        Condition(Separable(non_zero(enumerate(row * rational(sides[i])))), ZERO, None)
        for i, row in zip(rows, entries, strict=True)
    ]
