"""How close CVXPY comes by itself: the literal problem, solved once and not refined."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np

from ..cvxpy_solvers import QuietProblem
from ..problem import Problem
from ..solution import Solution
from .measure.accuracy import digits_of
from .report import show_digits

#: CVXPY compiles and factors without looking at the clock, so the size is limited too.
MAX_ENTRIES, MAX_COLUMNS = 200_000, 2_000
SECONDS = 10.0
#: Loose default tolerances give this many digits, so with fewer "optimal" is simply wrong.
_LEAST_DIGITS = 2
_TIME_LIMIT_OPTION = {
    None: "time_limit",  # CVXPY chooses OSQP or Clarabel.
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
}


class Attempt(NamedTuple):
    #: −log₁₀ of the largest error over the largest true entry. None if unknown.
    digits: float | None
    solver: str | None
    #: CVXPY's own status, or why there is no figure.
    status: str

    @property
    def contradiction(self) -> str | None:
        """A clause, if the solver claims what the proof refutes."""
        claim = self.status.removesuffix("_inaccurate")
        if "infeasible" in claim or claim == "unbounded":
            truth = "the problem is proved to have a minimizer"
        elif claim == "optimal" and self.digits is not None and self.digits < _LEAST_DIGITS:
            truth = f"its answer has {show_digits(self.digits)} correct digits"
        else:
            return None
        return f"{self.solver} is wrong: it says {self.status}, but {truth}."


def attempt(
    problem: Problem, truth: Solution, solver: str | None, seconds: float | None
) -> Attempt:
    """`solver` None leaves the choice to CVXPY."""
    loss, solver = problem.loss, solver and solver.upper()
    if not problem.is_convex:
        return Attempt(None, None, "not run: mixed-integer")
    if loss.n_rows * loss.n_columns > MAX_ENTRIES or loss.n_columns > MAX_COLUMNS:
        return Attempt(None, None, "not run: too large")
    if truth.unique is False:
        return Attempt(None, None, "not run: many minimizers")
    option = _TIME_LIMIT_OPTION.get(solver)
    limit = {option: min(SECONDS, seconds or SECONDS)} if option else {}
    try:
        with warnings.catch_warnings(action="ignore"):
            written = problem.to_cvxpy()
            literal = QuietProblem(written.objective, written.constraints)
            literal.solve(solver=solver, **limit)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # A panic in Clarabel is no Exception.
        return Attempt(None, solver, "solver error")
    found = {variable.name(): variable.value for variable in literal.variables()}
    name = literal.solver_used
    if found["coef"] is None:
        return Attempt(None, name, literal.status)
    answer = np.append(found["coef"], found.get("intercept", truth.intercept))
    return Attempt(_digits(answer, np.append(truth.coef, truth.intercept)), name, literal.status)


def _digits(answer: np.ndarray, truth: np.ndarray) -> float:
    """Where the truth is all zero, these are decimal places."""
    error = float(np.abs(answer - truth).max()) / (float(np.abs(truth).max()) or 1.0)
    return digits_of(error) if error < 1 else 0.0
