"""Refuse work that would need too much memory, before any of it is taken.

Under a limit on the process, FLINT, BLAS and Clarabel abort where an allocation fails.
"""

import math
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ..errors import InputError, NotCertifiedError
from .deadline import OutOfTime, check_time_for, seconds_left

_SETTING, _DEFAULT_GB = "CVXREG_MEMORY_GB", "10"
#: Bytes that are kept for the buffers of BLAS, and for work that is too small to ask.
_SPARE = 2e8
#: In bytes, for each entry of a vector of long numbers, with the vectors that are made from it.
_PER_NUMBER = 1000
#: The same for a row in floats.
_PER_ROW = 600
_FEWER = "Use fewer rows or columns. "

# Until glibc has seen a large block freed, it gives each long vector back to the system, and the
# next one must fault its pages in again. This block is never touched.
with suppress(MemoryError):
    np.empty(33_500_000, np.uint8)


class TooLarge(NotCertifiedError):
    pass


def _room() -> float:
    """The bytes that the process's own limits leave it. Only Linux enforces and reports them."""
    if sys.platform != "linux":
        return math.inf
    import resource

    room = math.inf
    for kind, place in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            pages = int(Path("/proc/self/statm").read_text().split()[place])
            room = min(room, limit - pages * mmap.PAGESIZE - _SPARE)
    return max(room, 0)


def has_room(size: float) -> bool:
    """For so many bytes more, under the process's own limits."""
    return size < 1e6 or size <= _room()


def require_memory(size: float, what: str, advice: str = _FEWER) -> None:
    """`size` is in bytes, and `what` is the subject of the message."""
    if size < 1e6:
        return
    given = os.environ.get(_SETTING, _DEFAULT_GB)
    try:
        limit = float(given)
    except ValueError:
        limit = 0.0
    if not limit > 0:
        raise InputError(f"{_SETTING} is {given!r}, which is not a positive number")
    need = f"{what} would need about {size / 1e9:,.3g} GB"
    if (room := _room()) < min(size, limit * 1e9):
        raise TooLarge(
            f"{need}, and the limit on this process's memory leaves {room / 1e9:,.3g} GB free. "
            f"{advice}`ulimit` sets that limit"
        )
    if not size <= limit * 1e9:
        raise TooLarge(f"{need}, and the limit is {limit:,g} GB. {advice}{_SETTING} sets the limit")


@contextmanager
def within_memory() -> Iterator[None]:
    """Where an allocation fails that no guard foresaw."""
    try:
        yield
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        raise TooLarge(f"the memory ran out{cause}. {_FEWER}Or give the process more") from None


def require_matrices(order: int, is_by_rows: bool = False) -> None:
    """A solve in so many variables holds a dozen square matrices; by so many rows, five."""
    if is_by_rows:
        require_memory(5 * 8 * order**2, f"a system in {order:,} rows", "Use fewer rows. ")
    else:
        require_memory(
            12 * 8 * order**2,
            f"a proof in {order:,} variables that may be non-zero",
            "Use fewer columns, or an L1 penalty that makes most of them zero, or an L2 penalty. ",
        )
    # Nothing interrupts the work on them, and no machine does it quicker than this.
    if 3e-8 * order**2 > max(seconds_left(), 0.1):
        raise OutOfTime


def require_rows(count: int, entries: int) -> None:
    """For a search in floats: its vectors, and the copies of its matrices."""
    require_memory(_PER_ROW * count + 16 * entries, f"a search over {count:,} rows")


def require_numbers(count: int) -> None:
    """For a vector of balls or rationals. The work on one holds many such vectors."""
    check_time_for(count)
    if count > 10_000:
        require_memory(_PER_NUMBER * count, f"long arithmetic on {count:,} rows")


def require_dense(shape: tuple[int, ...], *, rational: bool = False) -> None:
    """For a matrix that is about to be written out in floats, or in rationals."""
    kind, each = ("in rationals", 300) if rational else ("with its zeros", 24)
    what = f"a {shape[0]:,}×{shape[1]:,} matrix {kind}"
    require_memory(each * shape[0] * shape[1], what)
