"""Call CVXPY's solvers without losing a Ctrl-C, and with no warnings to filter out.

All threads share the warning filters and stdout, so a library must leave both alone.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cvxpy as cp

#: These take SIGINT from Python while they run, and tell of it only in their own status.
_WAS_INTERRUPTED: dict[str, Callable[[Any], bool]] = {
    "SCS": lambda raw: raw["info"]["status"] == "interrupted",
    "OSQP": lambda raw: raw.info.status == "interrupted",
    "SCIP": lambda raw: raw["scip_status"] == "userinterrupt",
}


@contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """Raise again what Ctrl-C raised, since a compiled import or a destructor may swallow it."""
    handler, raised = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def recording(number: int, frame: Any) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            raised.append(error)
            raise

    signal.signal(signal.SIGINT, recording)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if raised:
            raise raised[0]


class QuietProblem(cp.Problem):
    """Its solve stops at Ctrl-C, and does not warn of an inaccurate answer."""

    def solve(self, *arguments: Any, **options: Any) -> Any:
        with _keeping_interrupts():
            return super().solve(*arguments, **options)

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        self.solver_used = name = chain.solver.name()
        if name in _WAS_INTERRUPTED and _WAS_INTERRUPTED[name](solution):
            # Sent again, it reaches the user's own handler, in the main thread, as it should have.
            signal.raise_signal(signal.SIGINT)
        self.unpack(chain.invert(solution, inverse_data))
