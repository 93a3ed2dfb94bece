"""One regularizer as a penalty and as a budget, with the rest of a problem held fixed."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..arithmetic.real import Number, closest
from ..arithmetic.rounding import ZERO
from ..errors import CvxregError, NotCertifiedError
from ..inputs.numbers import non_negative_float
from ..program.function import Function
from ..program.program import Program
from ..solving.clock import clock, refusing, solving
from ..solving.problems import solve_exactly
from ..solving.programs import Names, answer_of
from ..solving.unrounded_answer import Answer


@dataclass(frozen=True, kw_only=True)
class BothForms(ABC):
    """The problems `rest + lam * r` and `rest, r <= C`."""

    solver: str | None = None
    #: In seconds from `started`, for all the solves together.
    time_limit: float | None = None
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            seconds = non_negative_float(self.time_limit, "time_limit")
            object.__setattr__(self, "time_limit", seconds)

    def restarted(self) -> Self:
        """With the whole time limit again, for work that is asked for later."""
        return replace(self, started=time.monotonic())

    def seconds_left(self) -> float | None:
        if self.time_limit is None:
            return None
        return max(0.0, self.started + self.time_limit - time.monotonic())

    @contextmanager
    def timed(self) -> Iterator[None]:
        """The limit holds between the solves too, since rounding a number may resume one."""
        with clock(self.seconds_left()), refusing():
            yield

    @abstractmethod
    def penalized(self, lam: Any) -> Any: ...

    @abstractmethod
    def constrained(self, C: Any) -> Any:
        """C is a user's number, or an exact one that may be irrational."""

    @abstractmethod
    def _options(self, problem: Any, near: Answer | None) -> dict[str, Any]:
        """The arguments of `solve_exactly` that depend on the kind of problem."""

    @abstractmethod
    def _read_r(self, problem: Any) -> tuple[Function, Any]:
        """r in the variables of one of the forms, and the definitions of any that reading adds."""

    @abstractmethod
    def _minimizing_r(self) -> Program:
        """The constraints of the rest, with r as the cost."""

    def solve(self, problem: Any, near: Answer | None = None) -> Answer:
        """From CVXPY, or from a solution `near`."""
        return solve_exactly(
            problem,
            solver=self.solver,
            time_limit=self.seconds_left(),
            **self._options(problem, near),
        )

    def r_value(self, solved: Answer) -> Number:
        """r(θ), exactly."""
        return solved.measure(*self._read_r(solved.problem))

    def least_budget(self) -> Number:
        """The least value of a convex r that the constraints allow. They must allow something."""
        if self.r_can_vanish:
            return ZERO
        try:
            with solving(self.seconds_left()), refusing():
                return answer_of(self._minimizing_r(), Names(), solver=self.solver).objective
        except CvxregError:
            raise NotCertifiedError("the least feasible budget could not be proved") from None

    @property
    def r_can_vanish(self) -> bool:
        """True only if the least r(θ) that the constraints allow is 0."""
        return False

    @property
    def has_no_flat_stretch(self) -> bool:
        """True only if any change in λ moves a fit whose r(θ) is positive."""
        return False


def lam_range(constrained: Answer) -> tuple[float, float]:
    least, greatest = constrained.multiplier_range
    return closest(least), closest(greatest)
