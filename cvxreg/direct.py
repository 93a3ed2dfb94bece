"""`cvxreg.solve`: prove a `cvxpy.Problem`, and set its values as CVXPY's own solve does."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution

from .arithmetic.rounding import Floats
from .result import Result
from .solving.clock import refusing, solving
from .solving.cvxpy_names import checked_reading
from .solving.problems import solve_exactly


def solve(
    problem: cp.Problem, *, solver: str | None = None, time_limit: float | None = None
) -> Result:
    """Prove a CVXPY problem, and set its status and value, and its variables' and dual values.

    Each value is the float nearest the true one. Of many minimizers it is the one of least norm.
    `solver` names the CVXPY solver for the start; the answer does not depend on it. `time_limit`
    is in seconds.

    Raises `InfeasibleError` or `NoMinimizerError` where it proves that there is no answer,
    `NotCertifiedError` where it can prove nothing, and `InputError` for a problem that it cannot
    read. It then sets nothing.
    """
    with solving(time_limit), refusing():
        reading = checked_reading(problem)
        answer = solve_exactly(reading, solver=solver)
        duals = answer.dual_values(reading)
    return with_values_set(problem, answer.closed(), duals)


def with_values_set(problem: cp.Problem, result: Result, duals: list[Floats]) -> Result:
    primal = {variable.id: np.array(result[variable]) for variable in problem.variables()}
    dual: dict[int, Any] = {}
    for constraint, values in zip(problem.constraints, duals, strict=True):
        value = values.reshape(constraint.shape) if constraint.shape else float(values[0])
        dual[constraint.id] = dual.get(constraint.id, 0.0) + value  # It may be listed twice.
    # `problem.unpack` would also evaluate the objective in floats, which rounds and can fail.
    for variable in problem.variables():
        variable.save_value(primal[variable.id])
    for constraint in problem.constraints:
        constraint.save_dual_value(dual[constraint.id])
    problem._value, problem._status = result.objective, cp.OPTIMAL
    problem._solution = Solution(cp.OPTIMAL, result.objective, primal, dual, {})
    return result
