"""The one time limit of a check, which all its solves share."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from ..arithmetic.deadline import seconds_left, time_limited
from ..arithmetic.rounding import nearest_float
from ..errors import NotCertifiedError
from ..inputs.numbers import non_negative

TOO_LATE = "the time limit was reached before the true answer was proved"
CUT_SHORT = "The time limit cut the diagnosis short."


def clock(time_limit: Any) -> AbstractContextManager[None]:
    """Unlike `solving`, it takes no lock: other threads may solve between a check's solves."""
    if time_limit is None:
        return time_limited(None)
    return time_limited(nearest_float(non_negative(time_limit, "time_limit")))


def require_unhurried(solution: Any) -> None:
    """A solve that is short of time settles for a weaker claim, which must judge no answer."""
    if seconds_left() <= 0 and (solution.status != "exact" or solution.unique is None):
        raise NotCertifiedError(TOO_LATE)
