"""The time limit of the solve that this thread is running."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")

#: Work on so many Python objects is over in a moment.
_STRIDE = 500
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
    if count > _STRIDE:
        check_time()


def paced(items: Iterable[T]) -> Iterator[T]:
    """The same items, with a look at the clock now and then if there are many."""

    def strides(rest: Iterator[T]) -> Iterator[Iterable[T]]:
        for first in rest:
            check_time()
            yield chain([first], islice(rest, _STRIDE))

    rest = iter(items)
    return chain(islice(rest, _STRIDE), chain.from_iterable(strides(rest)))
