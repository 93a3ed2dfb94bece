"""From an answer to a report, by one rule for named problems and for those in CVXPY."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.read_only import read_only
from ..arithmetic.real import Number, closest
from ..arithmetic.rounding import Floats
from ..errors import CvxregError, InputError, NotCertifiedError
from ..inputs.numbers import non_negative_float
from ..limits.deadline import OutOfTime, no_time_limit
from .clock import CUT_SHORT, TOO_LATE
from .diagnosis.findings import Diagnosis, Evidence
from .diagnosis.hints import Note, on_entries, on_objective, on_printing
from .diagnosis.optimality import Optimality, optimality
from .diagnosis.reporting import all_zero, missing_number
from .diagnosis.search import Diagnostician
from .diagnosis.stationarity import Stationarity
from .measure.accuracy import digits_of, errors, rounding_slack
from .measure.conditioning import expected_digits
from .measure.evaluation import excess_over
from .measure.points import as_floats, as_point, free_columns, split_point
from .measure.projection import nearly_tied
from .measure.reference import Reference, normalized
from .measure.statement import Statement
from .report import Report

_MANY = "The problem has many minimizers; the answer is compared with the nearest."
_NEARLY_TIED = (
    "The answer is compared with a point that ties with the minimizer, but for the rounding of "
    "the problem's numbers to floats."
)


@dataclass
class Criteria:
    """The options of `check` that bear on one answer. Bad ones are refused here."""

    rtol: float = 1e-6
    decimals: int | None = None
    significant: int | None = None
    objective_rtol: float | None = None
    objective_atol: float | None = None
    diagnose: bool = True

    def __post_init__(self) -> None:
        self.rtol = non_negative_float(self.rtol, "rtol")
        vars(self).update({name: non_negative_float(x, name) for name, x in self.gap.items()})
        self.slack(np.zeros(1))

    @property
    def gap(self) -> dict[str, float]:
        """The tolerances on the objective that were given."""
        both = {"objective_rtol": self.objective_rtol, "objective_atol": self.objective_atol}
        return {name: x for name, x in both.items() if x is not None}

    def slack(self, numbers: Floats, exponents: Any = 0) -> Floats:
        return rounding_slack(numbers, self.decimals, self.significant, exponents)


_ILL_CONDITIONED = Note(
    "The problem is too ill-conditioned to expect this rtol of a float64 method.",
    "the problem is too ill-conditioned for this rtol",
)


class Truth(NamedTuple):
    """What one answer is compared with: a point, the units of an error from it, its objective."""

    point: Floats
    units: Floats
    objective: Number
    notes: tuple[Note, ...] = ()


class Judge:
    """Reports on answers to one problem, which is solved only once."""

    #: Whether the truth is a minimizer, which an iteration can stop short of.
    is_minimizer = True

    def __init__(self, problem: Any) -> None:
        self.problem, self.statement = problem, Statement(problem)
        self.layout = self.statement.layout
        self.free = free_columns(problem) if self.statement.is_named else ()

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.statement)

    @cached_property
    def _diagnostician(self) -> Diagnostician:
        return Diagnostician(self.reference)

    @cached_property
    def _stationarity(self) -> Stationarity:
        return Stationarity(self.problem)

    @cached_property
    def _expected_digits(self) -> float | None:
        is_known = self.is_minimizer and self.statement.is_named
        return expected_digits(self.reference) if is_known else None

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> Truth:
        reference, statement = self.reference, self.statement
        point, units = reference.nearest(answer, slack + rtol * reference.units)
        notes = (Note(_MANY),) * (reference.solution.unique is False)
        if statement.is_convex:
            tied = nearly_tied(answer, statement.program, point, units, slack + rtol * units)
            point, notes = (point, notes) if tied is None else (tied, (Note(_NEARLY_TIED),))
        return Truth(point, units, reference.exact.objective, notes)

    def _normalized(self, answer: Floats, slack: Floats) -> tuple[Floats, Floats]:
        # A replay keeps the shift that it starts with.
        is_free = self.is_minimizer and self.statement.is_named
        return normalized(self.problem, answer, slack) if is_free else (answer, slack)

    def _explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        return self._diagnostician.explain(evidence, given) if self.statement.is_named else ()

    def why_short(self, coef: Any, intercept: Any, criteria: Criteria) -> str:
        """For one coefficient too few, a further sentence on which is missing, if that is found."""
        with suppress(CvxregError, OutOfTime):
            numbers = np.append(as_floats(coef, "coef"), as_floats(intercept, "intercept"))
            is_short = len(numbers) == len(self.layout.names) and np.isfinite(numbers).all()
            if is_short and self.is_minimizer:
                match = missing_number(self.reference, numbers, criteria.slack(numbers))
                return f". {match.causes[0].message}" if match else ""
        return ""

    def check(self, coef: Any, intercept: Any, criteria: Criteria, exponents: Any = 0) -> Report:
        """As `cvxreg.check`. `exponents` are as for `rounding_slack`, for each entry of a point."""
        rtol, layout, count = criteria.rtol, self.layout, self.layout.n_coefficients
        try:
            given = as_point(coef, intercept, layout, self.free)
        except InputError as refusal:
            missing = self.why_short(coef, intercept, criteria) if criteria.diagnose else ""
            raise InputError(f"{refusal}{missing}") from None
        exponents = np.broadcast_to(exponents, len(given))
        slack = criteria.slack(given, exponents)
        slack[layout.size :] = 0.0
        answer, slack = self._normalized(given, slack)
        try:
            truth = self._truth(answer, slack, rtol)
        except OutOfTime:
            raise NotCertifiedError(TOO_LATE) from None
        evidence = Evidence(answer, slack, truth.point, truth.units)
        error = float(errors(answer, truth.point, truth.units, slack).max())
        passed, is_finite = error <= rtol, bool(np.isfinite(answer).all())

        excess, violated, allowed = math.inf, math.nan if self.problem.constraints else 0.0, None
        with no_time_limit():  # The truth is known now, and only the diagnosis is optional.
            expected = self._expected_digits
            if is_finite:
                excess = excess_over(truth.objective, self.statement.objective(answer))
                violated = self.statement.violation(answer)
            passed = passed and (not violated or evidence.is_feasible(self.statement, rtol))
            if criteria.gap:
                relative = criteria.objective_rtol or 0.0
                allowed = relative * abs(closest(truth.objective)) + (criteria.objective_atol or 0)
                if is_finite and not passed:
                    passed = self._is_within(allowed, evidence, truth, max(rtol, relative))
            conditions = Optimality()
            if is_finite and self.statement.is_named and self.is_minimizer:
                conditions = optimality(self._stationarity, evidence, rtol, passed)

        notes, diagnoses = list(truth.notes), tuple[Diagnosis, ...]()
        if not is_finite:
            notes = [Note("The answer holds NaN or inf.", "holds NaN or inf")]
        elif not passed:
            try:
                diagnoses = self._diagnoses(evidence, given, rtol) if criteria.diagnose else ()
            except OutOfTime:
                notes.append(Note(CUT_SHORT))
            with no_time_limit():
                causes = []
                if error > rtol:
                    causes = on_printing(layout, self._normalized, given, exponents, evidence, rtol)
                if self.is_minimizer and not (diagnoses or conditions.hint):
                    causes += on_entries(layout, evidence, rtol)
                notes += causes
                if expected is not None and expected < digits_of(rtol):
                    notes.append(_ILL_CONDITIONED)
                if conditions.sentence:
                    notes.append(Note(conditions.sentence, conditions.hint * (not diagnoses)))
                if self.is_minimizer and not (diagnoses or causes or conditions.hint):
                    notes += on_objective(self.statement, evidence, truth.objective, rtol, excess)
        if answer[layout.size :].any():
            notes.append(Note("The problem has no intercept, so the answer's should be 0."))

        true = truth.point
        wrong = np.where(true == 0, answer != 0, (answer == 0) & (np.abs(true) > slack))
        raw = errors(answer, true, truth.units)
        coef, intercept = map(read_only, split_point(given, layout))
        shift = np.nan_to_num(given) - np.nan_to_num(answer)
        true_coef, true_intercept = map(read_only, split_point(true + shift, layout))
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
            notes=tuple(note.text for note in notes),
            allowed_excess=allowed,
            hint=next((note.hint for note in notes if note.hint), ""),
            stationarity=conditions.stationarity,
            broken=conditions.broken,
            _errors=raw,
            _row_names=layout.row_names,
            _is_replay=not self.is_minimizer,
        )

    def _is_within(self, allowed: float, evidence: Evidence, truth: Truth, rtol: float) -> bool:
        """The verdict on the objective. Printing is taken to have moved each entry outwards."""
        answer, slack = evidence.answer, evidence.slack
        point = np.clip(truth.point, answer - slack, answer + slack)
        excess = excess_over(truth.objective, self.statement.objective(point))
        is_low = (excess if self.is_minimizer else abs(excess)) <= allowed and excess < math.inf
        return is_low and evidence.is_feasible(self.statement, rtol)

    def _diagnoses(self, evidence: Evidence, given: Floats, rtol: float) -> tuple[Diagnosis, ...]:
        zeros, coef = all_zero(self.statement, evidence, rtol), evidence.answer[: self.layout.size]
        if zeros and not coef[~self.statement.scale.is_intercept].any():
            return zeros
        # Coefficients that are tiny, and not zero, can still show how much too large λ is.
        return self._explain(evidence, given) or zeros
