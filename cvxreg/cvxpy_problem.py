"""`cvxreg.solve`: prove a `cvxpy.Problem`, and set its values as CVXPY's own solve does."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution
from scipy import sparse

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
    return with_values_set(problem, answer.solution, duals)


def with_values_set(problem: cp.Problem, result: Result, duals: list[Floats]) -> Result:
    primal = {variable.id: np.array(result[variable]) for variable in problem.variables()}
    totals: dict[int, Floats] = {}
    for constraint, values in zip(problem.constraints, duals, strict=True):
        totals[constraint.id] = totals.get(constraint.id, 0.0) + values  # It may be listed twice.
    # `problem.unpack` would also evaluate the objective in floats, which rounds and can fail.
    for variable in problem.variables():
        value = primal[variable.id]
        variable.save_value(
            sparse.diags_array(np.diag(value)) if variable.attributes["diag"] else value
        )
    dual = {each.id: _dual_value(each, totals[each.id]) for each in problem.constraints}
    for constraint in problem.constraints:
        constraint.save_dual_value(dual[constraint.id])
    problem._value, problem._status = result.objective, cp.OPTIMAL
    problem._solution = Solution(cp.OPTIMAL, result.objective, primal, dual, {})
    return result


def _dual_value(constraint: Any, values: Floats) -> Any:
    """That of a cone ‖X‖ ≤ t is λ·(1, −X/‖X‖), with NaN where X is zero and λ is not."""
    if not isinstance(constraint, cp.SOC):
        return values.reshape(constraint.shape) if constraint.shape else float(values[0])
    rows = np.asarray(constraint.args[1].value)
    rows = rows.reshape(1, -1) if rows.ndim < 2 else rows if constraint.axis else rows.T
    forces = values[: len(rows), None]
    with np.errstate(all="ignore"):
        across = -forces * rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return np.hstack([forces, np.where(forces == 0, 0, across)])
