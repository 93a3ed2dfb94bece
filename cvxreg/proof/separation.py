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
from flint import fmpq, fmpq_mat

from ..arithmetic.matrix import null_space
from ..arithmetic.real import Number, as_rational
from ..arithmetic.rounding import ONE, ZERO, power_of_two, rational
from ..model.losses.smooth import Smooth
from ..model.separable import Condition, Separable, non_zero
from .optimality import Lagrangian, Solve, activity_at
from .program import Program, Refuted


@dataclass
class Separated(Exception):
    """Along `direction` the margins of `rows` grow, and no margin falls."""

    direction: list[fmpq]
    rows: list[int]


class Separation:
    """The search for such a direction. It speaks only of a program that is feasible."""

    def __init__(self, program: Program, loss: Smooth) -> None:
        assert loss.sides is not None
        self._loss, self._cone = loss, _free_directions(program)
        self._sides = loss.sides.astype(int).tolist()
        self._scales = [power_of_two(exponent) for exponent in loss.exponents]

    def _margins(self, direction: Sequence[fmpq]) -> list[int]:
        """Positive multiples of the margins. Raises `Separated` if they prove it."""
        scaled = [entry * scale for entry, scale in zip(direction, self._scales, strict=True)]
        common = math.lcm(*(int(entry.q) for entry in scaled))
        products, _ = self._loss.matrix.times([*(int((entry * common).p) for entry in scaled), 0])
        margins = [side * product for side, product in zip(self._sides, products, strict=True)]
        if min(margins) >= 0 and max(margins) > 0 and _contains(self._cone, direction):
            raise Separated(list(direction), [i for i, margin in enumerate(margins) if margin])
        return margins

    def try_near(self, hint: Sequence[fmpq]) -> None:
        """Try the hint, and then with all that it leaves near zero made exactly zero."""
        cone, loss, scales = self._cone, self._loss, self._scales
        u = [entry * scale for entry, scale in zip(hint, scales, strict=True)]
        # The cone's limits and conditions alike, as rows in the loss's units.
        walls = [
            ({j: ONE}, *pair) for j, pair in enumerate(zip(cone.lower, cone.upper, strict=True))
        ]
        for c in cone.conditions:
            row = {j: as_rational(a) / scales[j] for j, a in c.function.linear.items()}
            walls.append((row, c.lower, c.upper))
        walls = [wall for wall in walls if wall[0] and wall[1:] != (None, None)]

        margins = self._margins(hint)
        top, size = max(margins), max(map(abs, u))
        for bits in (10, 24):
            if top <= 0 or -min(margins) << bits >= top:
                return
            level = [i for i, margin in enumerate(margins) if margin << bits < top]
            gram, _ = loss.matrix.columns(range(loss.size)).rows(np.array(level, dtype=int)).gram()
            rows = gram.tolist()
            for row, lower, upper in walls:
                rate = sum((a * u[j] for j, a in row.items()), ZERO) * 2**bits
                near = size * max(map(abs, row.values()))
                if (lower is not None and rate < near) or (upper is not None and rate > -near):
                    rows.append([row.get(j, ZERO) for j in range(loss.size)])
            direction = [ZERO] * loss.size
            for vector in null_space(fmpq_mat(rows)):
                lead = u[next(iter(vector))]
                for j, entry in vector.items():
                    direction[j] += entry * lead / scales[j]
            self._margins(direction)

    def search(self, solve: Solve) -> None:
        """Find a direction if there is one, which can be slow.

        Project the sum of the signed rows onto the cone where no margin falls. The projection is
        zero only if no such direction raises a margin. Rows join the cone as they are violated.
        """
        loss, scales = self._loss, self._scales
        sums, denominator = loss.matrix.transposed_times(self._sides)
        cost = Separable(
            non_zero((j, -scale * fmpq(sums[j], denominator)) for j, scale in enumerate(scales)),
            square={j: scale * scale * loss.rows for j, scale in enumerate(scales)},
        )
        conditions = list(self._cone.conditions)
        near: Sequence[Number] | None = None
        while True:
            near = solve(replace(self._cone, conditions=conditions, cost=cost), near).point
            margins = self._margins([as_rational(entry) for entry in near])
            worst = sorted((i for i, m in enumerate(margins) if m < 0), key=margins.__getitem__)
            if not worst:
                return
            conditions = conditions + _margin_conditions(loss, worst[: 2 * loss.size], self._sides)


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
