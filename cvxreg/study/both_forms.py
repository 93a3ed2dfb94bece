"""One regularizer as a penalty and as a budget, with the rest of a problem held fixed."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..answer import Answer
from ..arithmetic.real import Number, closest
from ..arithmetic.rounding import nearest_float
from ..model.inputs import non_negative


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
    def r_value(self, solved: Answer) -> Number:
        """r(θ), exactly."""

    @abstractmethod
    def least_budget(self) -> Number:
        """The least value of a convex r that the constraints allow. They must allow something."""

    @property
    def has_no_flat_stretch(self) -> bool:
        """True only if any change in λ moves a fit whose r(θ) is positive."""
        return False


def lam_range(constrained: Answer) -> tuple[float, float]:
    least, greatest = constrained.last_range
    return closest(least), closest(greatest)
