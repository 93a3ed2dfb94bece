"""Judge someone else's answer to a problem."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np
from flint import arb

from ..answer import Answer, solving
from ..arithmetic.deadline import OutOfTime, no_time_limit
from ..arithmetic.precision import precision
from ..arithmetic.real import enclose
from ..arithmetic.rounding import Floats, nearest_float
from ..direct import answer_of, checked_reading
from ..errors import InputError, NotCertifiedError
from ..model.formulation import OF_THE_LOSS
from ..model.frozen import read_only
from ..model.inputs import non_negative
from ..model.layout import Layout
from ..problem import Problem
from ..proof.evaluation import value_at
from ..result import entry_names
from .accuracy import ErrorScale, digits_of, errors, rounding_slack
from .clock import CUT_SHORT, TOO_LATE, clock, require_unhurried
from .conditioning import expected_digits
from .diagnosis import Diagnosis
from .diagnosis.search import Diagnostician
from .evaluation import BITS, difference, exact_point, objective_at, support_of, violation
from .points import as_point, split_point
from .reference import Reference, normalized, project
from .report import Report

_MANY = "The problem has many minimizers; the answer is compared with the nearest."


def check(
    problem: Problem | cp.Problem,
    coef: Any = None,
    intercept: Any = 0.0,
    *,
    rtol: float = 1e-6,
    decimals: int | None = None,
    significant: int | None = None,
    diagnose: bool = True,
    time_limit: float | None = None,
) -> Report:
    """Say whether `coef` and `intercept` minimize the problem, and if not, why.

    The answer passes if its error is at most `rtol` times the largest true entry, both as given
    and with each entry multiplied by its column's norm. Any minimizer passes. `decimals` and
    `significant` allow for an answer that was printed with so many digits. `diagnose=False` skips
    the search for the cause of a failure, which solves further problems.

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
            diagnose=diagnose,
        )


def _checker_and_answer(problem: Any, coef: Any, intercept: Any) -> tuple[Checker, Any]:
    if isinstance(problem, cp.Problem):
        if coef is not None or not (np.isscalar(intercept) and intercept == 0):
            raise InputError("a cvxpy.Problem comes alone: set its variables' values to the answer")
        return CvxpyChecker(problem), _values_of(problem)
    checker = checker_of(problem)
    if coef is None:
        raise InputError("coef is missing: give the coefficients that are to be checked")
    return checker, coef


def _values_of(problem: cp.Problem) -> Floats:
    for variable in problem.variables():
        if variable.value is None:
            raise InputError(
                f"the variable {variable.name()} has no value to check; solve the problem first, "
                "or set it"
            )
    return np.concatenate([np.ravel(variable.value) for variable in problem.variables()])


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


def tolerance(rtol: Any) -> float:
    return nearest_float(non_negative(rtol, "rtol"))


class Checker:
    """Reports on answers to one problem. A subclass says what they are compared with."""

    layout: Layout
    has_constraints: bool

    def _measure(self, answer: Floats) -> tuple[arb, float]:
        """A finite answer's objective, and the most by which it violates a constraint."""
        raise NotImplementedError

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> tuple[Floats, Floats, arb]:
        """The point to compare with, the units of an error from it, and its objective."""
        raise NotImplementedError

    def _normalized(self, answer: Floats, slack: Floats) -> tuple[Floats, Floats]:
        return answer, slack

    def _explain(self, *evidence: Floats) -> tuple[Diagnosis, ...]:
        return ()

    def _expected_digits(self) -> float | None:
        return None

    def _notes(self, passed: bool, rtol: float) -> Iterator[str]:
        yield from ()

    def check(
        self,
        coef: Any,
        intercept: Any = 0.0,
        *,
        rtol: float = 1e-6,
        decimals: int | None = None,
        significant: int | None = None,
        diagnose: bool = True,
    ) -> Report:
        rtol = tolerance(rtol)
        layout, count = self.layout, self.layout.n_coefficients
        given = as_point(coef, intercept, layout)
        slack = rounding_slack(given, decimals, significant)
        slack[layout.size :] = 0.0
        answer, slack = self._normalized(given, slack)
        try:
            truth, units, least = self._truth(answer, slack, rtol)
        except OutOfTime:
            raise NotCertifiedError(TOO_LATE) from None
        error = float(errors(answer, truth, units, slack).max())
        passed, raw = error <= rtol, errors(answer, truth, units)
        with no_time_limit():  # There is a verdict now, and only its diagnosis is optional.
            notes, expected = list(self._notes(passed, rtol)), self._expected_digits()
        diagnoses: tuple[Diagnosis, ...] = ()
        if np.isfinite(answer).all():
            with no_time_limit():
                objective, violated = self._measure(answer)
            excess = difference(objective, least)
            if not passed and (option := _printing(answer, truth, units, rtol)):
                notes.append(f"It is right as far as it is printed, and passes with {option}.")
            if not passed and diagnose:
                try:
                    diagnoses = self._explain(answer, slack, truth, units)
                except OutOfTime:
                    notes.append(CUT_SHORT)
            if diagnoses and not answer[:count].any():
                notes.append("Every coefficient is zero, which stopping early also causes.")
        else:
            excess, violated = math.inf, math.nan if self.has_constraints else 0.0
            notes = ["The answer holds NaN or inf."]
        if answer[layout.size :].any():
            notes.append("The problem has no intercept, so the answer's should be 0.")
        wrong = np.where(truth == 0, answer != 0, (answer == 0) & (np.abs(truth) > slack))
        shift = np.where(np.isfinite(given), np.nan_to_num(given) - np.nan_to_num(answer), 0.0)
        coef, intercept = map(read_only, split_point(given, layout))
        true_coef, true_intercept = map(read_only, split_point(truth + shift, layout))
        return Report(
            passed=passed,
            error=error,
            rtol=rtol,
            digits=digits_of(raw.max()),
            expected_digits=expected,
            excess_objective=excess,
            constraint_violation=violated,
            wrong_support=tuple(np.flatnonzero(wrong[:count]).tolist()),
            diagnoses=diagnoses,
            names=layout.names,
            coef=coef,
            intercept=intercept,
            true_coef=true_coef,
            true_intercept=true_intercept,
            _row_names=layout.row_names,
            notes=tuple(notes),
            _errors=raw,
        )


class NamedChecker(Checker):
    def __init__(self, problem: Problem) -> None:
        self.problem = require_problem(problem)
        self.layout = problem.loss.layout
        self.has_constraints = bool(problem.constraints)

    def _measure(self, answer: Floats) -> tuple[arb, float]:
        problem, count = self.problem, len(support_of(self.problem, answer != 0))
        gaps = [count - float(budget.C) for budget in problem.budgets if not budget.is_convex]
        own = [k for k, place in enumerate(problem.places) if place == OF_THE_LOSS]
        if len(problem.places) > len(own):
            gaps.append(violation(problem.reading, exact_point(problem.reading, answer), own))
        return objective_at(problem, answer), max([0.0, *gaps])

    def _normalized(self, answer: Floats, slack: Floats) -> tuple[Floats, Floats]:
        return normalized(self.problem, answer, slack)


class CvxpyChecker(Checker):
    """A point is the entries of all the variables. The excess is a shortfall in a maximization."""

    def __init__(self, problem: cp.Problem) -> None:
        self.problem, self.reading = problem, checked_reading(problem)
        self.layout = Layout(tuple(entry_names(problem.variables())), False)
        self.has_constraints = bool(problem.constraints)

    @cached_property
    def exact(self) -> Answer:
        with solving(None):
            exact = answer_of(self.problem, None, reading=self.reading, budgets=[])
        require_unhurried(exact.solution)
        return exact

    def _measure(self, answer: Floats) -> tuple[arb, float]:
        point = exact_point(self.reading, answer)
        with precision(BITS + 64):
            objective = enclose(value_at(self.reading.program.cost, point), BITS)
        return objective, violation(self.reading, point)

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> tuple[Floats, Floats, arb]:
        exact, count = self.exact, self.layout.size
        scale = ErrorScale.of_program(self.reading.program, count)
        truth = np.append(exact.proved.floats[:count], 0.0)
        measured = [(truth, scale.units(truth))]
        if not exact.solution.unique and np.isfinite(answer).all() and (answer != truth).any():
            nearest = project(answer, exact, measured[0][1])
            measured.append((nearest, scale.units(nearest, truth)))
        point, units = min(measured, key=lambda pair: errors(answer, *pair).max())
        return point, units, _minimum(exact)

    def _notes(self, passed: bool, rtol: float) -> Iterator[str]:
        if self.exact.solution.unique is False:
            yield _MANY


class ExactChecker(NamedChecker):
    """Compares with the proved minimizer. The problem, and each suspect, is solved only once."""

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.problem)

    @cached_property
    def diagnostician(self) -> Diagnostician:
        return Diagnostician(self.reference)

    @cached_property
    def attainable(self) -> float | None:
        return expected_digits(self.reference)

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> tuple[Floats, Floats, arb]:
        reference = self.reference
        point, units = reference.nearest(answer, slack + rtol * reference.units)
        return point, units, _minimum(reference.exact)

    def _explain(self, *evidence: Floats) -> tuple[Diagnosis, ...]:
        return self.diagnostician.explain(*evidence)

    def _expected_digits(self) -> float | None:
        return self.attainable

    def _notes(self, passed: bool, rtol: float) -> Iterator[str]:
        if self.reference.solution.unique is False:
            yield _MANY
        if not passed and self.attainable is not None and self.attainable < digits_of(rtol):
            yield "The problem is too ill-conditioned to expect this rtol of a float64 method."


_CHECKERS: WeakKeyDictionary[Problem, ExactChecker] = WeakKeyDictionary()


def checker_of(problem: Problem) -> ExactChecker:
    """The same checker for as long as the problem lives, so that many answers share its solves."""
    if require_problem(problem) not in _CHECKERS:
        # It gets a copy: the problem itself would then never be freed.
        _CHECKERS[problem] = ExactChecker(Problem(problem.objective, problem.constraints))
    return _CHECKERS[problem]


def _minimum(exact: Answer) -> arb:
    with no_time_limit():
        return enclose(exact.objective, BITS)


def _printing(answer: Floats, truth: Floats, units: Floats, rtol: float) -> str | None:
    """The option that would pass an answer whose only fault is to be printed short."""
    printed = [Decimal(repr(x)).normalize().as_tuple() for x in answer.tolist() if x]
    decimals = max((-int(number.exponent) for number in printed), default=0)
    significant = max((len(number.digits) for number in printed), default=0)
    if significant < 2:
        return None
    for name, count, slack in (
        ("decimals", decimals, rounding_slack(answer, max(decimals, 0), None)),
        ("significant", significant, rounding_slack(answer, None, significant)),
    ):
        if count > 0 and errors(answer, truth, units, slack).max() <= rtol:
            return f"{name}={count}"
    return None
