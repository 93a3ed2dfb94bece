"""Judge someone else's answer to a problem."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arithmetic.deadline import no_time_limit
from ..arithmetic.rounding import Floats
from ..errors import InputError
from ..problem import Problem
from .checker import Checker
from .checker import tolerance as tolerance
from .clock import clock
from .report import Report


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
    """Say whether `coef` and `intercept` minimize the problem, and if not, why.

    A coefficient's effect is its value times its column's norm. A feasible answer passes if the
    effect of each error is at most `rtol` times the largest true effect, in which no intercept
    counts. Any minimizer passes. `decimals` and `significant` allow for an answer that was printed
    with so many digits. `diagnose=False` skips the search for the cause of a failure, which solves
    further problems.

    For a solver that promises a gap and not digits, give `objective_rtol` or `objective_atol`. A
    feasible answer then also passes if its objective exceeds the minimum by at most
    objective_atol + objective_rtol·|minimum|.

    A `cvxpy.Problem` comes alone: the answer is the values that its variables hold, which stay.

    `time_limit` is in seconds, for the whole call. If it ends before there is a verdict, that is a
    `NotCertifiedError`. If it ends in the search for a cause, the report has a note.

    Raises what a solve raises, if the problem has no answer.
    """
    with clock(time_limit):
        with no_time_limit():
            checker, coef = _checker_and_answer(problem, coef, intercept)
        return checker.check(
            coef,
            intercept,
            rtol=rtol,
            decimals=decimals,
            significant=significant,
            objective_rtol=objective_rtol,
            objective_atol=objective_atol,
            diagnose=diagnose,
        )


def _checker_and_answer(problem: Any, coef: Any, intercept: Any) -> tuple[Checker, Any]:
    if isinstance(problem, cp.Problem):
        if coef is not None or not (np.isscalar(intercept) and intercept == 0):
            raise InputError("a cvxpy.Problem comes alone: set its variables' values to the answer")
        return Checker(problem), _values_of(problem)
    checker = checker_of(problem)
    if coef is None:
        raise InputError("coef is missing: give the coefficients that are to be checked")
    return checker, coef


def _values_of(problem: cp.Problem) -> Floats:
    values = []
    for variable in problem.variables():
        value = variable.value if variable.sparse_idx is None else variable.value_sparse
        if value is None:
            raise InputError(
                f"the variable {variable.name()} has no value to check; solve the problem first, "
                "or set it"
            )
        values.append(np.ravel(value.toarray() if sparse.issparse(value) else value))
    return np.concatenate(values)


def assert_optimal(
    problem: Problem | cp.Problem, coef: Any = None, intercept: Any = 0.0, **options: Any
) -> Report:
    """`check`, raising an AssertionError that holds the report if the answer fails."""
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


_CHECKERS: WeakKeyDictionary[Problem, Checker] = WeakKeyDictionary()


def checker_of(problem: Problem) -> Checker:
    """The same checker for as long as the problem lives, so that many answers share its solves."""
    if require_problem(problem) not in _CHECKERS:
        # It gets a copy: the problem itself would then never be freed.
        _CHECKERS[problem] = Checker(Problem(problem.objective, problem.constraints))
    return _CHECKERS[problem]
