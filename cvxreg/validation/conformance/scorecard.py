"""Run a solver through the suite."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...display import Displayed, Table, counted
from ...errors import InputError, NotCertifiedError
from ...limits.deadline import no_time_limit, seconds_left
from ...problem import Problem
from ...solving.clock import clock
from ..answers.reading import Submission
from ..check_answer import judge_of, shows_keywords_of_check
from ..clock import CUT_SHORT
from ..judge import Criteria
from ..measure.points import as_point, free_columns, split_point
from ..report import Report, show_digits
from .case import FLOAT32_RTOL, TIERS, Case
from .catalogue import features, select, suite


@dataclass(frozen=True)
class Result:
    """One case's outcome. `status` is "pass", "fail", "error" or "skipped"."""

    case: Case
    status: str
    report: Report | None = None
    #: What `fit` raised, or what was wrong with the form of its answer.
    error: BaseException | None = None

    @property
    def cause(self) -> str:
        if self.report is not None:
            return self.report.cause or self.report.hint
        if self.error is None or isinstance(self.error, InputError):
            return str(self.error or "")
        return f"{type(self.error).__name__}: {self.error}"


@dataclass(frozen=True, repr=False)
class Scorecard(Displayed):
    """The `results` of all the cases. It is true if at least one ran, and all that ran passed."""

    results: tuple[Result, ...]
    rtol: float
    #: The tolerances of a verdict on the objective, where that was asked for.
    _gap: Mapping[str, Any] = field(default_factory=dict)

    @property
    def failures(self) -> tuple[Result, ...]:
        return tuple(r for r in self.results if r.status in ("fail", "error"))

    @property
    def passed(self) -> bool:
        return not self.failures and self.count("pass") > 0

    def __bool__(self) -> bool:
        return self.passed

    def count(self, status: str, tier: str | None = None) -> int:
        """Count the results with a status: "pass", "fail", "error" or "skipped"."""
        return sum(r.status == status and tier in (None, r.case.tier) for r in self.results)

    def to_dict(self) -> dict[str, Any]:
        """Give the verdict and every result as plain Python values."""
        return {
            "passed": self.passed,
            "rtol": self.rtol,
            **self._gap,
            "counts": {status: self.count(status) for status in _STATUSES},
            "results": [
                {
                    "case": r.case.name,
                    "tier": r.case.tier,
                    "status": r.status,
                    "cause": r.cause,
                    "report": None if r.report is None else r.report.to_dict(),
                }
                for r in self.results
            ],
        }

    def _blocks(self) -> Iterator[str | Table]:
        ran = counted(self.count("pass") + len(self.failures), "case")
        verdict = "PASS" if self.passed else "FAIL"
        limits = (f"{name} = {x:g}" for name, x in (self._gap or {"rtol": self.rtol}).items())
        yield f"{verdict}: {self.count('pass')} of {ran} passed at {' and '.join(limits)}."
        rows = []
        for tier in TIERS:
            results = [r for r in self.results if r.case.tier == tier]
            digits = [r.report.digits for r in results if r.report is not None]
            median = show_digits(statistics.median(digits)).rjust(4) if digits else None
            if results:
                rows.append([tier, *(self.count(status, tier) for status in _STATUSES), median])
        yield Table(["tier", *_STATUSES, "median digits"], rows)
        if self.failures:
            yield Table(["failed case", "digits", "expected", "cause"], map(_row, self.failures))
        if any(r.report is not None and CUT_SHORT in r.report.notes for r in self.results):
            yield CUT_SHORT
        if late := sum(map(_is_late, self.results)):
            yield f"The time limit was reached, and {counted(late, 'case')} had to be skipped."


_STATUSES = ("pass", "fail", "error", "skipped")


def _is_late(result: Result) -> bool:
    return result.status == "skipped" and isinstance(result.error, NotCertifiedError)


def _row(result: Result) -> list[Any]:
    cause = result.cause if len(result.cause) <= 120 else result.cause[:119] + "…"
    if (report := result.report) is None:
        return [result.case.name, None, None, cause]
    return [result.case.name, show_digits(report.digits), round(report.expected_digits or 0), cause]


@shows_keywords_of_check
def validate(
    fit: Callable[[Any], Any],
    *,
    tiers: Iterable[str] | None = None,
    supports: Iterable[str] | None = None,
    cases: Iterable[Case | Problem] | None = None,
    time_limit: float | None = None,
    **options: Any,
) -> Scorecard:
    """Run a solver on the problems of the conformance suite, and `check` each answer.

    Parameters
    ----------
    fit : callable
        It takes a `Case`, and returns `(coef, intercept)`, `coef` alone, or an object with `coef`
        and `intercept` or with `coef_` and `intercept_`. If it raises NotImplementedError, that
        case is skipped. Any other exception fails that case alone.
    tiers, supports
        Which cases to run, as for `cvxreg.validation.suite`.
    cases : list of Case or Problem, optional
        Your own cases, in place of the suite.
    rtol, decimals, significant, objective_rtol, objective_atol, diagnose
        As for `check`.
    time_limit : float, optional
        The most seconds for the whole call, though a running `fit` is not interrupted. If they end
        after a case has failed, the rest are skipped. If they end before, there is no verdict, and
        that is a `NotCertifiedError`.

    Returns
    -------
    Scorecard
        It is true if some case ran, and all that ran passed.

    Examples
    --------
    >>> import cvxreg as cr
    >>> import numpy as np
    >>> def fit(case):
    ...     ones = np.ones((len(case.y), 1))
    ...     *coef, intercept = np.linalg.lstsq(np.hstack([case.X, ones]), case.y)[0]
    ...     return coef, intercept
    >>> cr.validate(fit, tiers=["ordinary"], supports=["squared", "unpenalized"]).passed
    True
    """
    if not callable(fit):
        raise InputError(f"fit must be a function of one case, not a {type(fit).__name__}")
    criteria = Criteria(**options)
    with clock(time_limit):
        with no_time_limit():
            able = None if supports is None else features(supports)
            # A wider case that is not supported is left out, and does not count as skipped.
            known = dict.fromkeys(suite() + suite(supports=able)) if cases is None else cases
            chosen = select(_as_cases(known), tiers, None)
        supported = select(chosen, None, able)
        results = [
            _run(fit, c, criteria) if c in supported else Result(c, "skipped") for c in chosen
        ]
    scorecard = Scorecard(tuple(results), criteria.rtol, criteria.gap)
    if (late := sum(map(_is_late, results))) and not scorecard.failures:
        raise NotCertifiedError(
            f"the time limit was reached with {counted(late, 'case')} to go; "
            f"{scorecard.count('pass')} passed, and none failed"
        )
    return scorecard


def _as_cases(given: Any) -> Iterator[Case]:
    """A plain problem is named by its place."""
    for k, each in enumerate(given if isinstance(given, Iterable) else [given]):
        if not isinstance(each, Case | Problem):
            raise InputError(f"cases[{k}] is a {type(each).__name__}, not a Case or a Problem")
        yield each if isinstance(each, Case) else Case.of(each, f"problem-{k}")


def _run(fit: Callable[[Any], Any], case: Case, criteria: Criteria) -> Result:
    late = Result(case, "skipped", error=NotCertifiedError("the time limit was reached"))
    if seconds_left() <= 0:
        return late
    try:
        with no_time_limit():  # A fit that calls cvxreg must not fail for our lack of time.
            answer = fit(case.scratch_copy())
            point = _point_of(answer, case)
    except NotImplementedError as reason:
        return Result(case, "skipped", error=reason)
    except (Exception, SystemExit) as error:
        return Result(case, "error", error=error)
    if "float32" in case.needs:
        criteria = replace(criteria, rtol=max(criteria.rtol, FLOAT32_RTOL))
    try:
        with no_time_limit():
            judge = judge_of(case.problem)
        exponents = answer.exponents if isinstance(answer, Submission) else 0
        report = judge.check(*split_point(point, judge.layout), criteria, exponents)
    except NotCertifiedError:
        if seconds_left() > 0:
            raise
        return late
    return Result(case, "pass" if report.passed else "fail", report)


def _point_of(answer: Any, case: Case) -> Any:
    if answer is None:
        raise InputError("fit returned None; return (coef, intercept)")
    pair = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, 0.0)
    for suffix in ("", "_"):
        if hasattr(answer, f"coef{suffix}"):
            pair = getattr(answer, f"coef{suffix}"), getattr(answer, f"intercept{suffix}", 0.0)
    return as_point(pair[0], pair[1], case.problem.loss.layout, free_columns(case.problem))
