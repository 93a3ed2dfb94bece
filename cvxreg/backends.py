"""Call CVXPY's solvers without losing a Ctrl-C, and with no warnings to filter out.

All threads share the warning filters and stdout, so a library must leave both alone.
"""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import Any

import cvxpy as cp

#: These take SIGINT from Python while they run, and tell of it only in their own status.
_WAS_INTERRUPTED: dict[str, Callable[[Any], bool]] = {
    "SCS": lambda raw: raw["info"]["status"] == "interrupted",
    "OSQP": lambda raw: raw.info.status == "interrupted",
    "SCIP": lambda raw: raw["scip_status"] == "userinterrupt",
}


class QuietProblem(cp.Problem):
    """Its solve stops at Ctrl-C, and does not warn of an inaccurate answer."""

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        self.solver_used = name = chain.solver.name()
        if name in _WAS_INTERRUPTED and _WAS_INTERRUPTED[name](solution):
            # Sent again, it reaches the user's own handler, in the main thread, as it should have.
            signal.raise_signal(signal.SIGINT)
        self.unpack(chain.invert(solution, inverse_data))
