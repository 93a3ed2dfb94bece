"""The public `check` and `assert_optimal`, which hand an answer to the `Judge` of its problem."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np

from ..arithmetic.matrix import dense
from ..arithmetic.rounding import Floats
from ..errors import InputError
from ..limits.deadline import no_time_limit
from ..problem import Problem
from ..solving.clock import clock
from .judge import Criteria, Judge
from .report import Report

Function = TypeVar("Function", bound=Callable[..., Any])


def check(
    problem: Problem | cp.Problem,
    coef: Any = None,
    intercept: Any = 0.0,
    *,
    rtol: float = 1e-6,
    decimals: int | None = None,
    significant: int | None = None,
    objective_rtol: float | None = None,
    objective_atol: float | None = None,
    diagnose: bool = True,
    time_limit: float | None = None,
) -> Report:
    """Say whether an answer minimizes a problem, and if it does not, why.

    A coefficient's effect is its value times its column's norm. A feasible answer passes if the
    effect of each error is at most `rtol` times the largest true effect, in which no intercept
    counts. If there are many minimizers, any of them passes.

    Parameters
    ----------
    problem : Problem or cvxpy.Problem
        A CVXPY problem comes alone, and the answer is the values that its variables hold.
    coef : array or mapping
        The coefficients to judge, in order or by their columns' names.
    intercept : float or array, default 0.0
        The intercept to judge.
    rtol : float, default 1e-6
        The relative error that passes.
    decimals, significant : int, optional
        Allow for an answer that was printed with so many decimals or significant digits.
    objective_rtol, objective_atol : float, optional
        For a solver that promises a gap and not digits. A feasible answer then also passes if its
        objective exceeds the minimum by at most objective_atol + objective_rtol·|minimum|.
    diagnose : bool, default True
        Whether to look for the cause of a failure, which solves further problems.
    time_limit : float, optional
        The most seconds to spend. If they end during the diagnosis, the report has a note.

    Returns
    -------
    Report
        It is true if the answer passed, and printing it explains the verdict.

    Raises
    ------
    NotCertifiedError
        If the true answer could not be proved, as at the time limit.
    InfeasibleError, NoMinimizerError
        If the problem has no answer.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> ridge = cr.Problem(loss + 1 * cr.L2())
    >>> cr.check(ridge, [1.5, 0.5]).passed
    True
    >>> cr.check(ridge, [3, 1]).cause
    'no_penalty'
    """
    criteria = Criteria(rtol, decimals, significant, objective_rtol, objective_atol, diagnose)
    with clock(time_limit):
        with no_time_limit():
            judge, coef = _judge_and_answer(problem, coef, intercept)
        return judge.check(coef, intercept, criteria)


def _judge_and_answer(problem: Any, coef: Any, intercept: Any) -> tuple[Judge, Any]:
    if isinstance(problem, cp.Problem):
        if coef is not None or not (np.isscalar(intercept) and intercept == 0):
            raise InputError("a cvxpy.Problem comes alone: set its variables' values to the answer")
        return Judge(problem), _values_of(problem)
    judge = judge_of(problem)
    if coef is None:
        raise InputError("coef is missing: give the coefficients that are to be checked")
    return judge, coef


def _values_of(problem: cp.Problem) -> Floats:
    values = []
    for variable in problem.variables():
        value = variable.value if variable.sparse_idx is None else variable.value_sparse
        if value is None:
            raise InputError(
                f"the variable {variable.name()} has no value to check; solve the problem first, "
                "or set it"
            )
        values.append(np.ravel(dense(value)))
    return np.concatenate(values)


def shows_keywords_of_check(function: Function) -> Function:
    """Make `help` list the keywords of `check` for a function that passes them on to it.

    A function that also takes other keywords calls its catch-all `**parameters`, which stays.
    """
    signature = inspect.signature(function)
    shown = {name: each for name, each in signature.parameters.items() if name != "options"}
    for name, each in inspect.signature(check).parameters.items():
        if each.kind is each.KEYWORD_ONLY:
            shown.setdefault(name, each)
    in_order = sorted(shown.values(), key=lambda each: each.kind)
    vars(function)["__signature__"] = signature.replace(parameters=in_order)
    return function


@shows_keywords_of_check
def assert_optimal(
    problem: Problem | cp.Problem, coef: Any = None, intercept: Any = 0.0, **options: Any
) -> Report:
    """Run `check` in a test, and raise an AssertionError with the report if the answer fails.

    Parameters
    ----------
    problem, coef, intercept
        As for `check`.
    rtol, decimals, significant, objective_rtol, objective_atol, diagnose, time_limit
        As for `check`.

    Returns
    -------
    Report

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> report = cr.assert_optimal(cr.Problem(loss + 4 * cr.L1()), [1, 0])
    """
    __tracebackhide__ = True  # pytest then points at the caller.
    report = check(problem, coef, intercept, **options)
    if not report.passed:
        raise AssertionError(f"the answer is not optimal\n{report}")
    return report


def require_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        hint = "; for a fitted model use check_fitted" if hasattr(problem, "fit") else ""
        raise InputError(f"problem must be a Problem, not a {type(problem).__name__}{hint}")
    return problem


_JUDGES: WeakKeyDictionary[Problem, Judge] = WeakKeyDictionary()


def judge_of(problem: Problem) -> Judge:
    """The same judge for as long as the problem lives, so that many answers share its solves."""
    if require_problem(problem) not in _JUDGES:
        # It gets a copy: the problem itself would then never be freed.
        _JUDGES[problem] = Judge(problem._replace())
    return _JUDGES[problem]
