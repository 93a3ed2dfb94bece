"""What a check says and refuses when its time limit is reached."""

from __future__ import annotations

from typing import Any

from ..errors import NotCertifiedError
from ..limits.deadline import seconds_left

TOO_LATE = "the time limit was reached before the true answer was proved"
CUT_SHORT = "The time limit cut the diagnosis short."


def require_unhurried(solution: Any) -> None:
    """A solve that is short of time settles for a weaker claim, which must judge no answer."""
    if seconds_left() <= 0 and (solution.status != "exact" or solution.unique is None):
        raise NotCertifiedError(TOO_LATE)
