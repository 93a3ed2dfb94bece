"""One regularizer in its two forms, with the rest of a problem held fixed."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ..arithmetic.precision import precision
from ..arithmetic.real import EFFORTS, Number, Undecided, sign, simplify
from ..arithmetic.rounding import nearest_float, rational
from ..errors import InputError, NotCertifiedError
from ..model.constraints import Budget, Constraint
from ..model.inputs import non_negative
from ..model.losses.base import Loss
from ..model.regularizers.base import Regularizer
from ..model.terms import Objective
from ..problem import Problem
from ..solver.answer import closest
from ..solver.deadline import OutOfTime, time_limited
from ..solver.ladder import solve
from ..solving import ExactSolution, solve_exactly


class _UnroundedBudget(Budget):
    """r(θ) ≤ C for a C that may be irrational, such as a sum of standard deviations."""

    def __init__(self, regularizer: Regularizer, C: Number) -> None:
        self.regularizer = regularizer
        self.exact_C = simplify(C, EFFORTS - 1)
        self.C = closest(self.exact_C)


@dataclass(frozen=True)
class Forms:
    """The problems `rest + lam * r` and `rest, r <= C`."""

    rest: Problem
    r: Regularizer
    solver: str | None = None
    #: In seconds from `started`, for all the solves together.
    time_limit: float | None = None
    started: float = field(default_factory=time.monotonic)

    @staticmethod
    def of(
        objective: Loss | Objective,
        r: Any,
        constraints: Iterable[Constraint],
        solver: str | None,
        time_limit: Any,
    ) -> Forms:
        if not isinstance(r, Regularizer):
            raise InputError(
                f"r must be a regularizer without its number, such as L1() or L2(), not {r!r}"
            )
        if time_limit is not None:
            time_limit = nearest_float(non_negative(time_limit, "time_limit"))
        forms = Forms(Problem(objective, constraints), r, solver, time_limit)
        r.convex_part(forms.loss)  # Weights of the wrong length are reported now.
        return forms

    @property
    def loss(self) -> Loss:
        return self.rest.loss

    def restarted(self) -> Forms:
        """With the whole time limit again, for work that is asked for later."""
        return replace(self, started=time.monotonic())

    def seconds_left(self) -> float | None:
        if self.time_limit is None:
            return None
        return max(0.0, self.started + self.time_limit - time.monotonic())

    def without_l0(self, *more: Constraint) -> Forms:
        """With only the convex part of the rest, and any `more` constraints."""
        rest = self.rest
        penalties = tuple(each for each in rest.penalties if each.regularizer.is_convex)
        kept = [c for c in rest.constraints if not isinstance(c, Budget) or c.regularizer.is_convex]
        return replace(self, rest=Problem(Objective(rest.loss, penalties), [*kept, *more]))

    def on(self, loss: Loss, factor: Any = 1) -> Forms:
        """The same on other data, with the other penalties times a factor."""
        penalties = tuple(
            (each.exact_lam * factor) * each.regularizer.as_penalty()
            for each in self.rest.penalties
        )
        return replace(self, rest=Problem(Objective(loss, penalties), self.rest.constraints))

    def penalized(self, lam: Any) -> Problem:
        return Problem(self.rest.objective + self.r * lam, self.rest.constraints)

    def constrained(self, C: Any) -> Problem:
        return self._within(self.r <= C)

    def constrained_unrounded(self, C: Number) -> Problem:
        return self._within(_UnroundedBudget(self.r, C))

    def _within(self, budget: Budget) -> Problem:
        return Problem(self.rest.objective, (*self.rest.constraints, budget))

    def solve(
        self, problem: Problem, near: ExactSolution | None = None, ranges: bool = False
    ) -> ExactSolution:
        """From CVXPY, or from the face of a solution `near`. `ranges` is for `lam_range`."""
        start = None if near is None else [*near.solution.coef, near.solution.intercept]
        if start is not None and not self.loss.intercept:
            start.pop()
        return solve_exactly(
            problem,
            solver=self.solver,
            time_limit=self.seconds_left(),
            near=start,
            greatest_multipliers=ranges,
        )

    def least_size(self) -> Number:
        """The least value of a convex r that the constraints allow. They must allow something."""
        statement, r = self.rest.statement, self.r.convex_part(self.loss)
        program = replace(statement.on(range(statement.size)), loss=None, cost=r, feasible=True)
        try:
            with precision(128), time_limited(self.seconds_left()):
                return solve(program).value
        except (Undecided, OutOfTime):
            raise NotCertifiedError("the least feasible budget could not be proved") from None

    def size(self, solved: ExactSolution) -> Number:
        """r(θ), exactly."""
        if self.r.is_convex:
            return solved.measure(self.r)
        return rational(len(support(solved)))


def support(solved: ExactSolution) -> list[int]:
    """The non-zero coefficients. One too small for a float counts, where that can be proved."""

    def is_tiny(number: Number) -> bool:
        try:
            return sign(number) != 0
        except Undecided:
            return False

    pairs = enumerate(zip(solved.solution.coef, solved.coef, strict=True))
    return [j for j, (rounded, exact) in pairs if rounded or is_tiny(exact)]


def multipliers(constrained: ExactSolution) -> list[Number | None]:
    """The least multiplier of r's budget, then the greatest if it was asked for. None is ∞."""
    return constrained.multiplier_range(constrained.problem.constraints[-1])


def lam_range(constrained: ExactSolution) -> tuple[float, float]:
    least, greatest = multipliers(constrained)
    return closest(least), closest(greatest)


def float_at_least(number: Number | None) -> float:
    """The least float that is not below the number. None is ∞."""
    value = closest(number)
    if number is None or math.isinf(value):
        return value
    try:
        below = sign(number - rational(value)) > 0
    except Undecided:
        below = True
    return math.nextafter(value, math.inf) if below else value
