"""Refuse work that would need too much memory, before any of it is taken."""

import os

from ..errors import InputError, NotCertifiedError
from .deadline import OutOfTime, seconds_left

_SETTING, _DEFAULT_GB = "CVXREG_MEMORY_GB", "10"


class TooLarge(NotCertifiedError):
    pass


def require_memory(size: float, what: str, advice: str = "") -> None:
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
    if not size <= limit * 1e9:
        raise TooLarge(
            f"{what} would need about {size / 1e9:,.3g} GB, and the limit is {limit:,g} GB. "
            f"{advice}{_SETTING} sets the limit"
        )


def require_matrices(order: int) -> None:
    """A search and a proof in so many variables hold about a dozen square matrices."""
    require_memory(
        12 * 8 * order**2,
        f"a proof in {order:,} variables that may be non-zero",
        "Use fewer columns, or an L1 penalty that makes most of them zero, or an L2 penalty. ",
    )
    # Nothing interrupts the work on them, and no machine does it quicker than this.
    if 3e-8 * order**2 > max(seconds_left(), 0.1):
        raise OutOfTime


def require_dense(shape: tuple[int, ...], *, rational: bool = False) -> None:
    """For a matrix that is about to be written out in floats, or in rationals."""
    kind, each = ("in rationals", 300) if rational else ("with its zeros", 24)
    what = f"a {shape[0]:,}×{shape[1]:,} matrix {kind}"
    require_memory(each * shape[0] * shape[1], what)
