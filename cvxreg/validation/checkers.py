"""What an answer is compared with: the proved minimizer of a named problem, or of a CVXPY one."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb

from ..answer import Answer, solving
from ..arithmetic.deadline import OutOfTime, no_time_limit
from ..arithmetic.precision import precision
from ..arithmetic.real import enclose
from ..arithmetic.rounding import Floats
from ..direct import answer_of, checked_reading
from ..errors import CvxregError, InputError
from ..model.formulation import OF_THE_LOSS
from ..model.layout import Layout
from ..problem import Problem
from ..program.program import Program
from ..proof.evaluation import value_at
from ..result import entry_names
from .accuracy import ErrorScale, rounding_slack
from .clock import require_unhurried
from .conditioning import expected_digits
from .diagnosis.findings import Diagnosis, Evidence
from .diagnosis.reporting import missing_number
from .diagnosis.search import Diagnostician
from .evaluation import BITS, exact_point, is_feasible, objective_at, support_of, violation
from .points import as_floats, as_point
from .projection import best_of, floats_of, nearly_tied, project
from .reference import Reference, normalized
from .verdict import Checker, Note, Truth

_MANY = Note("The problem has many minimizers; the answer is compared with the nearest.")
_NEARLY_TIED = Note(
    "The answer is compared with a point that ties with the minimizer, but for the rounding of "
    "the problem's numbers to floats."
)


class NamedChecker(Checker):
    """For a problem of named terms."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.layout = problem, problem.loss.layout
        self.has_constraints = bool(problem.constraints)

    def _objective(self, point: Floats) -> arb:
        return objective_at(self.problem, point)

    def _violation(self, point: Floats) -> float:
        problem, count = self.problem, len(support_of(self.problem, point != 0))
        gaps = [count - float(budget.C) for budget in problem.budgets if not budget.is_convex]
        own = [k for k, place in enumerate(problem.places) if place == OF_THE_LOSS]
        if len(problem.places) > len(own):
            gaps.append(violation(problem.reading, exact_point(problem.reading, point), own))
        return max([0.0, *gaps])

    def _is_feasible(self, point: Floats, units: Floats, allowed: Floats) -> bool:
        problem = self.problem
        is_sparse = len(support_of(problem, np.abs(point) > allowed)) <= problem.l0_terms[1]
        return is_sparse and is_feasible(problem.reading, point, units, allowed + units / 2**50)

    def _normalized(self, answer: Floats, slack: Floats) -> tuple[Floats, Floats]:
        return normalized(self.problem, answer, slack)


class ExactChecker(NamedChecker):
    """Compares with the proved minimizer. The problem is solved only once."""

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.problem)

    @cached_property
    def _diagnostician(self) -> Diagnostician:
        return Diagnostician(self.reference)

    @cached_property
    def _attainable(self) -> float | None:
        return expected_digits(self.reference)

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> Truth:
        reference = self.reference
        point, units = reference.nearest(answer, slack + rtol * reference.units)
        notes = (_MANY,) * (reference.solution.unique is False)
        truth = Truth(point, units, _minimum(reference.exact), notes)
        if not self.problem.is_convex:
            return truth
        return _or_nearly_tied(truth, answer, self.problem.program, slack + rtol * units)

    def _point(self, coef: Any, intercept: Any, printed: Any, diagnose: bool) -> Floats:
        try:
            return as_point(coef, intercept, self.layout)
        except InputError as error:
            if diagnose and (missing := self.why_short(coef, intercept, printed)):
                raise InputError(f"{error}. {missing}") from None
            raise

    def why_short(self, coef: Any, intercept: Any, printed: Any) -> str | None:
        """For one coefficient too few, a sentence on which is missing, if that can be found."""
        with suppress(CvxregError, OutOfTime):
            numbers = np.append(as_floats(coef, "coef"), as_floats(intercept, "intercept"))
            if len(numbers) == self.problem.loss.n_columns and np.isfinite(numbers).all():
                match = missing_number(self.reference, numbers, rounding_slack(numbers, *printed))
                return match and match.causes[0].message
        return None

    def _explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        return self._diagnostician.explain(evidence, given)

    def _expected_digits(self) -> float | None:
        return self._attainable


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

    def _objective(self, point: Floats) -> arb:
        exact = exact_point(self.reading, point)
        with precision(BITS + 64):
            return enclose(value_at(self.reading.program.cost, exact), BITS)

    def _violation(self, point: Floats) -> float:
        return violation(self.reading, exact_point(self.reading, point))

    def _is_feasible(self, point: Floats, units: Floats, allowed: Floats) -> bool:
        return is_feasible(self.reading, point, units, allowed)

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> Truth:
        exact, count = self.exact, self.layout.size
        scale = ErrorScale.of_program(self.reading.program, count)
        truth = np.append(exact.proved.floats[:count], 0.0)
        units = scale.units(truth)
        measured, allowed = [(truth, units)], slack + rtol * units
        if not exact.solution.unique and np.isfinite(answer).all() and (answer != truth).any():
            whole = exact.proved.program
            nearest = project(answer, whole, floats_of(exact), units, allowed)
            measured.append((nearest, scale.units(nearest, truth)))
        point, units = best_of(measured, answer, allowed)
        found = Truth(point, units, _minimum(exact), (_MANY,) * (exact.solution.unique is False))
        return _or_nearly_tied(found, answer, self.reading.program, allowed)


def _or_nearly_tied(truth: Truth, answer: Floats, program: Program, allowed: Floats) -> Truth:
    tied = nearly_tied(answer, program, truth.point, truth.units, allowed)
    return truth if tied is None else truth._replace(point=tied, notes=(_NEARLY_TIED,))


def _minimum(exact: Answer) -> arb:
    with no_time_limit():
        return enclose(exact.objective, BITS)
