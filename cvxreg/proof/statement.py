"""A user's problem as one exact program, and the way from a few columns to all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flint import arb, fmpq

from ..arithmetic.precision import precision
from ..arithmetic.real import FIRST_BITS, Number, enclose, evaluate, is_plain_zero
from ..arithmetic.rounding import ball_power_of_two
from ..model.separable import Condition, Separable
from .program import Program
from .root import Root

if TYPE_CHECKING:
    from ..model.constraints import Constraint
    from ..model.losses.base import Loss
    from ..model.terms import Objective


@dataclass(frozen=True, eq=False)
class Statement:
    """The convex part of a problem. Its variables are the coefficients, then any intercept."""

    loss: Loss
    cost: Separable
    conditions: list[Condition]
    lower: list[fmpq | None]
    upper: list[fmpq | None]
    #: For each condition, its constraint's place in the problem's list.
    condition_owners: list[int]
    #: The same for each limit, keyed by variable and side: -1 for lower, 1 for upper.
    limit_owners: dict[tuple[int, int], int]

    @staticmethod
    def of(objective: Objective, constraints: Sequence[Constraint]) -> Statement:
        loss = objective.loss
        cost = Separable()
        for penalty in objective.penalties:
            cost += penalty.regularizer.convex_part(loss).times(penalty.exact_lam)
        size = loss.n_columns + loss.intercept
        statement = Statement(loss, cost, [], [None] * size, [None] * size, [], {})
        for owner, constraint in enumerate(constraints):
            for condition in constraint.conditions(loss):
                statement.conditions.append(condition)
                statement.condition_owners.append(owner)
            for j, (lower, upper) in constraint.limits(loss).items():
                for side, limit, limits in (
                    (-1, lower, statement.lower),
                    (1, upper, statement.upper),
                ):
                    if limit is not None and (limits[j] is None or side * (limit - limits[j]) < 0):
                        limits[j], statement.limit_owners[j, side] = limit, owner
        return statement

    @property
    def size(self) -> int:
        return len(self.lower)

    def allows_zero(self, j: int) -> bool:
        lower, upper = self.lower[j], self.upper[j]
        return (lower is None or lower <= 0) and (upper is None or upper >= 0)

    def holds_at_zero(self, j: int) -> bool:
        return self.lower[j] == self.upper[j] == 0

    def on(self, columns: Sequence[int]) -> Program:
        """The program in these variables, with the others at zero."""
        return Program(
            [self.lower[j] for j in columns],
            [self.upper[j] for j in columns],
            [Condition(c.function.on(columns), c.lower, c.upper) for c in self.conditions],
            self.cost.on(columns),
            self.loss.on(columns),
        )

    def slopes_outside(
        self, columns: Sequence[int], root: Root, multipliers: Sequence[Number]
    ) -> dict[int, tuple[arb, arb]]:
        """The Lagrangian's left and right slopes in each other variable, at zero."""
        outside = sorted(set(range(self.size)) - set(columns))
        if not outside:
            return {}
        middle, radius, scale = root.all_gradients()
        exponents = self.loss.on(columns).all_exponents.tolist()
        forces = [(self.cost, arb(1))] + [
            (condition.function, enclose(multiplier, FIRST_BITS))
            for condition, multiplier in zip(self.conditions, multipliers, strict=True)
            if not is_plain_zero(multiplier)
        ]

        def ball(weight: Number) -> arb:
            return evaluate(weight, lambda atom: atom.source.enclose(atom.index, FIRST_BITS))

        slopes = {}
        with precision(64):
            for j, m, r in zip(
                outside, middle[outside].tolist(), radius[outside].tolist(), strict=True
            ):
                smooth, kink = arb(m, r) * scale * ball_power_of_two(exponents[j]), arb(0)
                for function, force in forces:
                    if j in function.linear:
                        smooth += force * ball(function.linear[j])
                    if j in function.absolute:
                        kink += force * ball(function.absolute[j])
                slopes[j] = smooth - kink, smooth + kink
        return slopes

    def not_proved_zero(self, slopes: dict[int, tuple[arb, arb]]) -> list[int]:
        """The variables that these slopes do not prove to be zero in every minimizer.

        A variable is zero if the Lagrangian strictly rises in each direction that it may move.
        """
        return [
            j
            for j, (left, right) in slopes.items()
            if not (
                self.allows_zero(j)
                and (left < 0 or self.lower[j] == 0)
                and (right > 0 or self.upper[j] == 0)
            )
        ]
