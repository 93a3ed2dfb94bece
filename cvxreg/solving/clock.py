"""The time limit, the lock and the precision under which exact numbers are worked with."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ..arithmetic.precision import precision, turn
from ..arithmetic.real import Undecided
from ..errors import NotCertifiedError
from ..inputs.numbers import non_negative_float
from ..limits.deadline import OutOfTime, seconds_left, time_limited
from ..limits.memory import within_memory


def clock(time_limit: Any) -> AbstractContextManager[None]:
    """Start the clock, and take no lock: other threads may solve between the solves inside."""
    seconds = None if time_limit is None else non_negative_float(time_limit, "time_limit")
    return time_limited(seconds)


@contextmanager
def solving(time_limit: Any) -> Iterator[None]:
    """Start the clock and take the lock, which also guards our caches and CVXPY's globals."""
    with clock(time_limit), turn(seconds_left()) as is_won:
        if not is_won:
            raise NotCertifiedError(
                "no answer is proved: the time limit was reached while another thread was solving"
            )
        with precision(128), within_memory():
            yield


@contextmanager
def refusing(tie: str = "a number could not be rounded") -> Iterator[None]:
    """Turn the time limit, or numbers that cannot be told apart, into the error that users get."""
    try:
        yield
    except OutOfTime:
        raise NotCertifiedError("no answer is proved: the time limit was reached") from None
    except Undecided:
        raise NotCertifiedError(f"no answer is proved: {tie}") from None
