"""The time limit, the lock and the precision under which exact numbers are worked with."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..arithmetic.deadline import OutOfTime, seconds_left, time_limited
from ..arithmetic.memory import within_memory
from ..arithmetic.precision import precision, turn
from ..arithmetic.real import Undecided
from ..arithmetic.rounding import nearest_float
from ..errors import NotCertifiedError
from ..inputs.numbers import non_negative


@contextmanager
def solving(time_limit: Any) -> Iterator[None]:
    """Start the clock and take the lock, which also guards our caches and CVXPY's globals."""
    seconds = None if time_limit is None else nearest_float(non_negative(time_limit, "time_limit"))
    with time_limited(seconds), turn(seconds_left()) as is_won:
        if not is_won:
            raise NotCertifiedError(
                "no answer is proved: the time limit was reached while another thread was solving"
            )
        with precision(128), within_memory():
            yield


@contextmanager
def refusing() -> Iterator[None]:
    """Rounding the objective and the multipliers may need more steps than the proof took."""
    try:
        yield
    except OutOfTime:
        raise NotCertifiedError("no answer is proved: the time limit was reached") from None
    except Undecided:
        raise NotCertifiedError("no answer is proved: a number could not be rounded") from None
