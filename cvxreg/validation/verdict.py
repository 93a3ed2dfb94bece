"""From an answer and what it is compared with, to a report."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ..arithmetic.deadline import OutOfTime, no_time_limit
from ..arithmetic.rounding import Floats, nearest_float
from ..errors import NotCertifiedError
from ..model.frozen import read_only
from ..model.inputs import non_negative
from ..model.layout import Layout
from .accuracy import digits_of, errors, printed_digits, rounding_slack
from .clock import CUT_SHORT, TOO_LATE
from .diagnosis.findings import Diagnosis, Evidence
from .evaluation import difference
from .points import as_point, split_point
from .report import Report

_PRINTING = ("decimals", "significant")


def tolerance(value: Any, name: str = "rtol") -> float:
    return nearest_float(non_negative(value, name))


class Note(NamedTuple):
    text: str
    #: The same in a few words, if it says why an answer failed.
    hint: str = ""


class Truth(NamedTuple):
    """What one answer is compared with: a point, the units of an error from it, its objective."""

    point: Floats
    units: Floats
    objective: arb
    notes: tuple[Note, ...] = ()


class Checker:
    """Reports on answers to one problem. A subclass says what they are compared with."""

    layout: Layout
    has_constraints: bool
    #: Whether the truth is a minimizer, which an iteration can stop short of.
    is_minimizer = True

    def _truth(self, answer: Floats, slack: Floats, rtol: float) -> Truth:
        raise NotImplementedError

    def _objective(self, point: Floats) -> arb:
        raise NotImplementedError

    def _violation(self, point: Floats) -> float:
        """The most by which it is past a limit."""
        raise NotImplementedError

    def _is_feasible(self, point: Floats, units: Floats, allowed: Floats) -> bool:
        raise NotImplementedError

    @cached_property
    def _at_zero(self) -> arb:
        return self._objective(np.zeros(self.layout.n_coefficients + self.layout.n_rows))

    def _point(self, coef: Any, intercept: Any, printed: Any, diagnose: bool) -> Floats:
        return as_point(coef, intercept, self.layout)

    def _normalized(self, answer: Floats, slack: Floats) -> tuple[Floats, Floats]:
        return answer, slack

    def _explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        return ()

    def _expected_digits(self) -> float | None:
        return None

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
    ) -> Report:
        rtol, layout, count = tolerance(rtol), self.layout, self.layout.n_coefficients
        relative = tolerance(objective_rtol or 0, "objective_rtol")
        absolute = tolerance(objective_atol or 0, "objective_atol")
        given = self._point(coef, intercept, (decimals, significant), diagnose)
        slack = rounding_slack(given, decimals, significant)
        slack[layout.size :] = 0.0
        answer, slack = self._normalized(given, slack)
        try:
            truth = self._truth(answer, slack, rtol)
        except OutOfTime:
            raise NotCertifiedError(TOO_LATE) from None
        evidence = Evidence(answer, slack, truth.point, truth.units)
        error = float(errors(answer, truth.point, truth.units, slack).max())
        passed, is_finite = error <= rtol, bool(np.isfinite(answer).all())

        excess, violated, allowed = math.inf, math.nan if self.has_constraints else 0.0, None
        with no_time_limit():  # There is a verdict now, and only its diagnosis is optional.
            expected = self._expected_digits()
            if is_finite:
                excess = difference(self._objective(answer), truth.objective)
                violated = self._violation(answer)
            if objective_rtol is not None or objective_atol is not None:
                allowed = absolute + relative * abs(float(truth.objective))
                if is_finite and not passed:
                    passed = self._is_within(allowed, evidence, truth, max(rtol, relative))

        notes, diagnoses = list(truth.notes), tuple[Diagnosis, ...]()
        if not is_finite:
            notes = [Note("The answer holds NaN or inf.", "holds NaN or inf")]
        elif not passed:
            try:
                diagnoses = self._explain(evidence, given) if diagnose else ()
            except OutOfTime:
                notes.append(Note(CUT_SHORT))
            with no_time_limit():
                notes += self._on_failure(evidence, given, truth, rtol, excess, bool(diagnoses))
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
            _errors=raw,
            _row_names=layout.row_names,
            _is_replay=not self.is_minimizer,
        )

    def _is_within(self, allowed: float, evidence: Evidence, truth: Truth, rtol: float) -> bool:
        """The verdict on the objective. Printing is taken to have moved each entry outwards."""
        answer, slack = evidence.answer, evidence.slack
        point = np.clip(truth.point, answer - slack, answer + slack)
        excess = difference(self._objective(point), truth.objective)
        return (excess if self.is_minimizer else abs(excess)) <= allowed and self._is_allowed(
            evidence, rtol
        )

    def _is_allowed(self, evidence: Evidence, rtol: float) -> bool:
        """Whether the answer is feasible, as far as this tolerance and its printing can tell."""
        allowed, size = evidence.slack + rtol * evidence.units, self.layout.size
        if (np.abs(evidence.answer[size:]) > allowed[size:]).any():
            return False
        with np.errstate(all="ignore"):
            return self._is_feasible(evidence.answer, evidence.units, allowed)

    def _on_failure(
        self,
        evidence: Evidence,
        given: Floats,
        truth: Truth,
        rtol: float,
        excess: float,
        is_explained: bool,
    ) -> Iterator[Note]:
        if printed := self._printing(given, evidence, rtol):
            python = ", ".join(f"{name}={count}" for name, count in printed.items())
            flags = " ".join(f"--{name} {count}" for name, count in printed.items())
            text = f"It is right as far as it is printed, and passes with {python} ({flags})."
            yield Note(text, f"passes with {flags}")
        if (expected := self._expected_digits()) is not None and expected < digits_of(rtol):
            text = "The problem is too ill-conditioned to expect this rtol of a float64 method."
            yield Note(text, "the problem is too ill-conditioned for this rtol")
        if is_explained and not evidence.answer[: self.layout.n_coefficients].any():
            yield Note("Every coefficient is zero, which stopping early also causes.")
        if is_explained or printed or not self.is_minimizer:
            return
        # A minimum of zero, as where the fit is perfect, gives no scale.
        fall = difference(self._at_zero, truth.objective)
        scale = max(abs(float(truth.objective)), 1e-3 * fall if fall < math.inf else 0.0)
        error = min(evidence.error, 1.0)
        if 0 <= excess < max(0.01, 0.05 * error) * error * scale and self._is_allowed(
            evidence, rtol
        ):
            yield Note(
                f"The objective is nearly optimal, with a relative excess of {excess / scale:.1g}, "
                "though the answer is further off. That looks like an early stop, unless the data "
                "differ slightly: tighten the solver's tolerance, or give objective_rtol "
                "(--objective-rtol).",
                "looks like an early stop",
            )

    def _printing(self, given: Floats, evidence: Evidence, rtol: float) -> dict[str, int]:
        """The options that would pass an answer whose only fault is to be printed short."""
        parts = np.split(given, [self.layout.n_coefficients])
        whole, *own = (printed_digits(part) for part in (given, *parts))
        # The intercept is often printed apart, and to other digits.
        own = [digits if digits.significant > 2 else whole for digits in own]
        for names in (["decimals"], ["significant"], ["decimals", "significant"]):
            for each in ([whole, whole], own) if whole.significant > 1 else ():
                counts = [d.either if len(names) > 1 else getattr(d, names[0]) for d in each]
                if not 0 < min(counts) < 15:
                    continue
                slack = np.concatenate(
                    [
                        rounding_slack(part, *(count if n in names else None for n in _PRINTING))
                        for part, count in zip(parts, counts, strict=True)
                    ]
                )
                slack[self.layout.size :] = 0.0
                answer, slack = self._normalized(given, slack)
                if errors(answer, evidence.truth, evidence.units, slack).max() <= rtol:
                    return dict.fromkeys(names, min(counts))
        return {}
