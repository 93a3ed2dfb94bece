"""The one place that changes python-flint's precision, which all threads share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

_LOCK = threading.RLock()


@contextmanager
def turn(seconds: float) -> Iterator[bool]:
    """Wait at most so long for other threads to finish, and keep them out. False if they do not."""
    is_won = _LOCK.acquire(timeout=min(max(seconds, 0), threading.TIMEOUT_MAX))
    try:
        yield is_won
    finally:
        if is_won:
            _LOCK.release()


class precision:  # A class, since a generator would cost more than the work that it guards.
    """Work at `bits` bits, with other threads kept out, and then restore the precision."""

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        _LOCK.acquire()
        try:
            self._before, ctx.prec = ctx.prec, self._bits
        except BaseException:
            _LOCK.release()
            raise

    def __exit__(self, *error: object) -> None:
        try:
            ctx.prec = self._before
        finally:
            _LOCK.release()
