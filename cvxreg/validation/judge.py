"""From an answer to a report, by one rule for named problems and for those in CVXPY."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ..arithmetic.deadline import OutOfTime, no_time_limit
from ..arithmetic.read_only import read_only
from ..arithmetic.real import enclose
from ..arithmetic.rounding import Floats, Integers, nearest_float
from ..display import quoted_list
from ..errors import CvxregError, InputError, NotCertifiedError
from ..inputs.numbers import non_negative
from .clock import CUT_SHORT, TOO_LATE
from .diagnosis.findings import Diagnosis, Evidence
from .diagnosis.optimality import Optimality, optimality
from .diagnosis.reporting import all_zero, missing_number, wrong_zeros
from .diagnosis.search import Diagnostician
from .diagnosis.stationarity import Stationarity
from .measure.accuracy import digits_of, errors, printed_digits, rounding_slack
from .measure.conditioning import expected_digits
from .measure.evaluation import BITS, difference
from .measure.points import as_floats, as_point, free_columns, split_point
from .measure.projection import nearly_tied
from .measure.reference import Reference, normalized
from .measure.statement import Statement
from .report import Report

_PRINTING = ("decimals", "significant")
_MANY = "The problem has many minimizers; the answer is compared with the nearest."
_NEARLY_TIED = (
    "The answer is compared with a point that ties with the minimizer, but for the rounding of "
    "the problem's numbers to floats."
)


def tolerance(value: Any, name: str = "rtol") -> float:
    return nearest_float(non_negative(value, name))


class Note(NamedTuple):
    text: str
    #: The same in a few words, if it says why an answer failed.
    hint: str = ""


_ILL_CONDITIONED = Note(
    "The problem is too ill-conditioned to expect this rtol of a float64 method.",
    "the problem is too ill-conditioned for this rtol",
)


class Truth(NamedTuple):
    """What one answer is compared with: a point, the units of an error from it, its objective."""

    point: Floats
    units: Floats
    objective: arb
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
        with no_time_limit():
            return Truth(point, units, enclose(reference.exact.objective, BITS), notes)

    def _normalized(self, answer: Floats, slack: Floats) -> tuple[Floats, Floats]:
        # A replay keeps the shift that it starts with.
        is_free = self.is_minimizer and self.statement.is_named
        return normalized(self.problem, answer, slack) if is_free else (answer, slack)

    def _explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        return self._diagnostician.explain(evidence, given) if self.statement.is_named else ()

    def why_short(self, coef: Any, intercept: Any, printed: Any) -> str:
        """For one coefficient too few, a further sentence on which is missing, if that is found."""
        with suppress(CvxregError, OutOfTime):
            numbers = np.append(as_floats(coef, "coef"), as_floats(intercept, "intercept"))
            is_short = len(numbers) == len(self.layout.names) and np.isfinite(numbers).all()
            if is_short and self.is_minimizer:
                match = missing_number(self.reference, numbers, rounding_slack(numbers, *printed))
                return f". {match.causes[0].message}" if match else ""
        return ""

    def check(
        self,
        coef: Any,
        intercept: Any = 0.0,
        *,
        rtol: float = 1e-6,
        decimals: int | None = None,
        significant: int | None = None,
        objective_rtol: float | None = None,
        objective_atol: float | None = None,
        diagnose: bool = True,
        exponents: Any = 0,
    ) -> Report:
        """As `cvxreg.check`. `exponents` are as for `rounding_slack`, for each entry of a point."""
        rtol, layout, count = tolerance(rtol), self.layout, self.layout.n_coefficients
        relative = tolerance(objective_rtol or 0, "objective_rtol")
        absolute = tolerance(objective_atol or 0, "objective_atol")
        try:
            given = as_point(coef, intercept, layout, self.free)
        except InputError as refusal:
            missing = self.why_short(coef, intercept, (decimals, significant)) if diagnose else ""
            raise InputError(f"{refusal}{missing}") from None
        exponents = np.broadcast_to(exponents, len(given))
        slack = rounding_slack(given, decimals, significant, exponents)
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
                excess = difference(self.statement.objective(answer), truth.objective)
                violated = self.statement.violation(answer)
            passed = passed and (not violated or self._is_feasible(evidence, rtol))
            if objective_rtol is not None or objective_atol is not None:
                allowed = absolute + relative * abs(float(truth.objective))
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
                diagnoses = self._diagnoses(evidence, given, rtol) if diagnose else ()
            except OutOfTime:
                notes.append(Note(CUT_SHORT))
            with no_time_limit():
                causes = self._on_printing(given, exponents, evidence, rtol) if error > rtol else []
                if self.is_minimizer and not (diagnoses or conditions.hint):
                    causes += self._on_entries(evidence, rtol)
                notes += causes
                if expected is not None and expected < digits_of(rtol):
                    notes.append(_ILL_CONDITIONED)
                if conditions.sentence:
                    notes.append(Note(conditions.sentence, conditions.hint * (not diagnoses)))
                if self.is_minimizer and not (diagnoses or causes or conditions.hint):
                    notes += self._on_objective(evidence, truth, rtol, excess)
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
        excess = difference(self.statement.objective(point), truth.objective)
        is_low = (excess if self.is_minimizer else abs(excess)) <= allowed and excess < math.inf
        return is_low and self._is_feasible(evidence, rtol)

    def _is_feasible(self, evidence: Evidence, rtol: float) -> bool:
        with np.errstate(all="ignore"):
            return self.statement.is_feasible(
                evidence.answer, evidence.truth, evidence.units, evidence.slack, rtol
            )

    def _diagnoses(self, evidence: Evidence, given: Floats, rtol: float) -> tuple[Diagnosis, ...]:
        zeros, coef = all_zero(self.statement, evidence, rtol), evidence.answer[: self.layout.size]
        if zeros and not coef[~self.statement.scale.is_intercept].any():
            return zeros
        # Coefficients that are tiny, and not zero, can still show how much too large λ is.
        return self._explain(evidence, given) or zeros

    def _on_entries(self, evidence: Evidence, rtol: float) -> Iterator[Note]:
        """Where most entries are right, the fault came after the fit, and no residual shows it."""
        misses = errors(evidence.answer, evidence.truth, evidence.units, evidence.slack)
        count = self.layout.n_coefficients  # An intercept is often computed from the others.
        is_wrong, is_zero = misses[:count] > rtol, wrong_zeros(evidence, rtol)
        places, right = np.flatnonzero(is_wrong), np.flatnonzero(~is_wrong)
        is_few = 0 < len(places) <= np.count_nonzero(evidence.truth[right])
        if is_few and misses[right].max() <= 1e-3 * misses[places].min():
            names = quoted_list([self.layout.labels[j] for j in places.tolist()], 4)
            hint = f"holds {names} at zero" if is_zero[places].all() else f"is off in {names}"
            yield Note(f"The answer {hint}, and its other coefficients are right.", hint)

    def _on_objective(
        self, evidence: Evidence, truth: Truth, rtol: float, excess: float
    ) -> Iterator[Note]:
        """An almost optimal answer does not show whether its solver had converged."""
        objective, size = self.statement.objective, self.layout.size
        empty = truth.point.copy()
        empty[:size] *= self.statement.scale.is_intercept
        # A minimum of zero, as where the fit is perfect, gives no scale.
        fall = difference(objective(empty), truth.objective)
        scale = max(abs(float(truth.objective)), 1e-3 * fall if fall < math.inf else 0.0)
        error = min(evidence.error, 1.0)
        is_near = 0 <= excess < max(0.01, 0.05 * error) * error * scale
        if not (is_near and self._is_feasible(evidence, rtol)):
            return
        text = (
            f"The objective is almost optimal, with a relative excess of {excess / scale:.1g}. "
            "For a solver that promises no more, give objective_rtol (--objective-rtol)."
        )
        misses = errors(evidence.answer, truth.point, truth.units)
        alone = np.where(np.arange(len(misses)) == misses.argmax(), evidence.answer, truth.point)
        is_flat = excess < 0.01 * difference(objective(alone), truth.objective)
        if is_flat and not wrong_zeros(evidence, rtol).any():
            causes = "an early stop or a slightly different problem"
            test = "Tighten the solver's tolerance, and see if the answer moves."
            flat = f"The errors almost cancel, as after {causes}."
            yield Note(f"{text} {flat} {test}", f"almost optimal: {causes}")
        else:
            yield Note(text, "almost optimal")

    def _on_printing(
        self, given: Floats, exponents: Integers, evidence: Evidence, rtol: float
    ) -> list[Note]:
        """The options that would pass an answer whose only fault is to be printed short."""
        count = self.layout.n_coefficients
        parts = [(given[run], exponents[run]) for run in (slice(count), slice(count, None))]
        whole, *own = (printed_digits(*part) for part in ((given, exponents), *parts))
        # The intercept is often printed apart, and to other digits.
        own = [digits if digits.significant > 2 else whole for digits in own]
        for names in (_PRINTING[:1], _PRINTING[1:], _PRINTING):
            for each in ([whole, whole], own) if whole.significant > 1 else ():
                counts = [d.either if len(names) > 1 else getattr(d, names[0]) for d in each]
                if not 0 < min(counts) < 15:
                    continue
                options = ([n if key in names else None for key in _PRINTING] for n in counts)
                pairs = zip(parts, options, strict=True)
                slack = np.concatenate([rounding_slack(x, a, b, e) for (x, e), (a, b) in pairs])
                slack[self.layout.size :] = 0.0
                answer, slack = self._normalized(given, slack)
                if errors(answer, evidence.truth, evidence.units, slack).max() <= rtol:
                    python = ", ".join(f"{name}={min(counts)}" for name in names)
                    flags = " ".join(f"--{name} {min(counts)}" for name in names)
                    text = f"It is right as far as it is printed, and passes with {python}"
                    return [Note(f"{text} ({flags}).", f"passes with {flags}")]
        return []
