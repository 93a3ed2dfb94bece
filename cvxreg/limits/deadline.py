"""The time limit of the solve that this thread is running."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from flint import fmpq_mat

#: Work on so many Python objects is over in a moment.
STRIDE = 500
_DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    pass


def time_limited(seconds: float | None) -> AbstractContextManager[None]:
    """Add a limit. Inside another, the earlier deadline holds. None adds none."""
    own = math.inf if seconds is None else time.monotonic() + seconds
    return _until(min(own, _DEADLINE.get()))


def no_time_limit() -> AbstractContextManager[None]:
    """For work that must be finished, however late it is. The clock still runs."""
    return _until(math.inf)


@contextmanager
def _until(deadline: float) -> Iterator[None]:
    token = _DEADLINE.set(deadline)
    try:
        yield
    finally:
        _DEADLINE.reset(token)


def seconds_left() -> float:
    return _DEADLINE.get() - time.monotonic()


def check_time() -> None:
    if seconds_left() <= 0:
        raise OutOfTime


def check_time_for(count: int) -> None:
    """Before work on so many Python objects. Small work is finished, however late it is."""
    if count > STRIDE:
        check_time()


def require_time_to_reduce(matrix: fmpq_mat) -> None:
    """Nothing interrupts an elimination, so under a time limit ever more rows are tried first."""
    count, width = 8, matrix.ncols()
    if math.isinf(seconds_left()) or matrix.nrows() * width < 2000:
        return
    entries, before = matrix.entries(), math.inf
    while 2 * count <= matrix.nrows():
        left = seconds_left()
        fmpq_mat(count, width, entries[: count * width]).rref()
        took = left - seconds_left()
        # Twice the rows take up to some 16 times as long, until the rank is reached.
        if took * min(max(took / before, 2), 16) > seconds_left():
            raise OutOfTime
        count, before = 2 * count, took + 1e-9
