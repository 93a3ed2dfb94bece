"""One regularizer in its two forms, with the rest of a problem held fixed."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ..answer import Answer, solving
from ..arithmetic.deadline import OutOfTime
from ..arithmetic.real import EFFORTS, Number, Undecided, closest, sign, simplify
from ..arithmetic.rounding import nearest_float, rational
from ..errors import InputError, NotCertifiedError
from ..model.constraints import Budget, Constraint
from ..model.inputs import non_negative
from ..model.losses.base import Loss
from ..model.regularizers.base import Regularizer
from ..model.terms import Objective, Penalty
from ..problem import Problem
from ..program.function import Function
from ..program.smooth import Smooth
from ..proof.ladder import Prover
from ..saving.description import Description
from ..solver.search import Newton
from ..solving import solve_exactly


class _UnroundedBudget(Budget):
    """r(θ) ≤ C for a C that may be irrational, such as a sum of standard deviations."""

    def __init__(self, regularizer: Regularizer, C: Number) -> None:
        self.regularizer = regularizer
        self.exact_C = simplify(C, EFFORTS - 1)
        self.C = closest(self.exact_C)


@dataclass(frozen=True, kw_only=True)
class BothForms(ABC):
    """The problems `rest + lam * r` and `rest, r <= C`."""

    solver: str | None = None
    #: In seconds from `started`, for all the solves together.
    time_limit: float | None = None
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            seconds = nearest_float(non_negative(self.time_limit, "time_limit"))
            object.__setattr__(self, "time_limit", seconds)

    def restarted(self) -> Self:
        """With the whole time limit again, for work that is asked for later."""
        return replace(self, started=time.monotonic())

    def seconds_left(self) -> float | None:
        if self.time_limit is None:
            return None
        return max(0.0, self.started + self.time_limit - time.monotonic())

    @abstractmethod
    def penalized(self, lam: Any) -> Any: ...

    @abstractmethod
    def constrained(self, C: Any) -> Any: ...

    @abstractmethod
    def constrained_unrounded(self, C: Number) -> Any: ...

    @abstractmethod
    def solve(self, problem: Any, near: Answer | None = None, ranges: bool = False) -> Answer:
        """From CVXPY, or from the face of a solution `near`. `ranges` is for `lam_range`."""

    @abstractmethod
    def size(self, solved: Answer) -> Number:
        """r(θ), exactly."""

    @abstractmethod
    def least_size(self) -> Number:
        """The least value of a convex r that the constraints allow. They must allow something."""

    @property
    def feels_any_lam(self) -> bool:
        """True only if any change in λ moves a fit whose r(θ) is positive."""
        return False


@dataclass(frozen=True)
class Forms(BothForms):
    """For a problem of named terms."""

    rest: Problem
    r: Regularizer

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
        forms = Forms(Problem(objective, constraints), r, solver=solver, time_limit=time_limit)
        Description.of(forms.rest).require_version_one("a study of both forms", r)
        _ = forms.function  # Weights of the wrong length are reported now.
        return forms

    @property
    def loss(self) -> Loss:
        return self.rest.loss

    @cached_property
    def function(self) -> Function:
        """r, as it is read."""
        return self.loss.read(self.r)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "function"}

    @property
    def feels_any_lam(self) -> bool:
        """It does where no kink or limit can hold it."""
        cost, r = self.rest.program.cost, self.function
        is_smooth = not cost.absolute and all(isinstance(t.atom, Smooth) for t in cost.terms)
        return is_smooth and not r.terms and all(c.kind == "zero" for c in self.rest.constraints)

    def without_l0(self, *more: Constraint) -> Forms:
        """With only the convex part of the rest, and any `more` constraints."""
        rest = self.rest
        penalties = tuple(each for each in rest.penalties if each.regularizer.is_convex)
        kept = [c for c in rest.constraints if c.is_convex]
        return replace(self, rest=Problem(Objective(rest.loss, penalties), [*kept, *more]))

    def on(self, loss: Loss, factor: Any = 1) -> Forms:
        """The same on other data, with the other penalties times a factor."""
        penalties = tuple(
            Penalty(each.exact_lam * factor, each.regularizer) for each in self.rest.penalties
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

    def solve(self, problem: Problem, near: Answer | None = None, ranges: bool = False) -> Answer:
        start = None if near is None else near.proved.floats.tolist()
        return solve_exactly(
            problem,
            solver=self.solver,
            time_limit=self.seconds_left(),
            near=start,
            greatest_multipliers=ranges,
        )

    def least_size(self) -> Number:
        if not (self.rest.constraints or self.function.linear or self.function.terms):
            return self.function.constant
        program = replace(self.rest.program, cost=self.function, feasible=True)
        try:
            with solving(self.seconds_left()):
                return Prover(Newton()).solve(program).value
        except (Undecided, OutOfTime):
            raise NotCertifiedError("the least feasible budget could not be proved") from None

    def size(self, solved: Answer) -> Number:
        if self.r.is_convex:
            return solved.measure(self.function)
        return rational(len(support(solved)))


def support(solved: Answer) -> list[int]:
    """The non-zero coefficients. One too small for a float counts, where that can be proved."""

    def is_tiny(number: Number) -> bool:
        try:
            return sign(number) != 0
        except Undecided:
            return False

    pairs = enumerate(zip(solved.solution.coef, solved.proved.point, strict=False))
    return [j for j, (rounded, exact) in pairs if rounded or is_tiny(exact)]


def lam_range(constrained: Answer) -> tuple[float, float]:
    least, greatest = constrained.last_range
    return closest(least), closest(greatest)
