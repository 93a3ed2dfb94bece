"""`cvxreg.solve`: prove a `cvxpy.Problem`, and set its values as CVXPY's own solve does."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution

from .arithmetic.rounding import Floats
from .cvxpy_solution import Result
from .solving.clock import refusing, solving
from .solving.cvxpy_names import checked_reading
from .solving.problems import solve_exactly


def solve(
    problem: cp.Problem, *, solver: str | None = None, time_limit: float | None = None
) -> Result:
    """Solve a CVXPY problem, and prove that each value is the nearest float64 to the true one.

    As CVXPY's own `solve` does, it sets the problem's status and value, the variables' values and
    the constraints' dual values. After an error it has set nothing. Of many minimizers, it gives
    the one of least norm.

    Parameters
    ----------
    problem : cvxpy.Problem
        A problem that follows the DCP rules. docs/cvxpy.md lists the atoms that it may use.
    solver : str, optional
        The CVXPY solver that gives the starting point. The answer does not depend on it.
    time_limit : float, optional
        The most seconds to spend.

    Returns
    -------
    Result
        `result[variable]` is a variable's value, and `result.status` says what was proved.

    Raises
    ------
    InfeasibleError, NoMinimizerError
        If it proves that there is no answer.
    NotCertifiedError
        If it can prove nothing, as at the time limit.
    InputError
        If it cannot read the problem. The message names the part.

    Examples
    --------
    >>> import cvxreg as cr
    >>> import cvxpy as cp
    >>> x = cp.Variable()
    >>> result = cr.solve(cp.Problem(cp.Minimize(cp.exp(x) - 2 * x)))
    >>> result[x], result.status  # This is log 2.
    (0.6931471805599453, 'exact')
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
