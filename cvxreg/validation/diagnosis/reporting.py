"""What the numbers show beside the truth: zeros, another order or units, or one left out."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...arithmetic.rounding import Floats
from ...limits.deadline import check_time
from ...model.constraints import Zero
from ...model.layout import Layout
from ...model.losses.base import Loss
from ...problem import Problem
from ..measure.accuracy import digits_of, errors, has_units_of_y, spreads_of_y
from ..measure.evaluation import difference
from ..measure.reference import Reference
from ..measure.statement import Statement
from .faults import Fault
from .findings import UNEXPLAINED, Cause, Diagnosis, Evidence, Match
from .hypothesis import Hypothesis
from .stationarity import Conditions, Stationarity

#: Finding a missing number tries each place.
_MOST_COLUMNS = 100
#: An interior-point method leaves about this share of an entry's unit in place of a zero.
_NEARLY = 1e-6
_ALL_ZERO = (
    "Every coefficient is zero. That does not show the cause: a λ that is far too large, a loop "
    "that never ran and a result that was never stored all give it."
)


def wrong_zeros(evidence: Evidence, rtol: float) -> Any:
    """For each entry, whether the answer fails by having a zero there."""
    answer, truth, units = evidence.answer, evidence.truth, evidence.units
    is_zero = np.abs(answer) <= np.minimum(_NEARLY * units, UNEXPLAINED * np.abs(truth))
    return is_zero & (errors(answer, truth, units, evidence.slack) > rtol)


def all_zero(statement: Statement, evidence: Evidence, rtol: float) -> tuple[Diagnosis, ...]:
    """The diagnosis, if the coefficients are zero and some should not be, or everything is zero."""
    places = np.flatnonzero(~statement.scale.is_intercept)
    size = errors(evidence.answer, 0 * evidence.truth, evidence.units)[places].max(initial=0.0)
    if evidence.answer.any() and (size > _NEARLY or not wrong_zeros(evidence, rtol)[places].any()):
        return ()
    # Beside the huge truth of nearly collinear columns, even a good fit looks like zeros.
    zeroed = evidence.answer.copy()
    zeroed[places] = 0.0
    given, empty, least = map(statement.objective, (evidence.answer, zeroed, evidence.truth))
    if size and abs(difference(given, empty)) > UNEXPLAINED * abs(difference(empty, least)):
        return ()
    return (Diagnosis("all_zero", _ALL_ZERO, None, digits_of(size), 0),)


def misreported(reference: Reference, evidence: Evidence, given: Floats) -> Iterator[Match]:
    """`given` is the answer before it was normalized."""
    loss, units, truth = reference.problem.loss, reference.statement.scale.units, evidence.truth
    coef, intercept = np.split(truth, [loss.layout.n_coefficients])
    if not given[len(coef) :].any():
        message = "The coefficients are right, but the intercept is 0: report the fitted one."
        yield from in_intercept(loss.layout, evidence, Cause("intercept_missing", message))
    for message, point in _orders(loss.layout, given, truth):
        cause = Cause("reordered", message)
        yield from replace(evidence, answer=given).match(point, units(point), [cause])
    if not loss.has_rows or loss.n_rows < 2:
        return
    rows = coef.reshape(-1, loss.n_columns)
    shares = loss.row_weights / loss.row_weights.sum()
    point = np.append(coef, intercept + loss.intercept * rows @ (shares @ loss.X))
    message = "The intercept is that of centred columns: subtract the columns' means times θ."
    yield from evidence.match(point, units(point), [Cause("intercept_centred", message)])
    for how, scales in _standard_units(loss):
        message = f"The coefficients are right, but in standardized units{how}: convert them back."
        point, own = np.append(rows * scales, intercept), evidence.of_coefficients(loss.layout)
        yield from own.match(point, units(point), [Cause("standardized", message)])


def in_intercept(layout: Layout, evidence: Evidence, cause: Cause) -> Iterator[Match]:
    """Where the coefficients are right. The evidence is that so many of them are."""
    coef = evidence.truth[: layout.n_coefficients]
    point = np.append(coef, evidence.answer[len(coef) :])
    return evidence.match(point, evidence.units, [cause], dimensions=int((coef != 0).sum()) or 1)


def scaled(evidence: Evidence, fit: Floats, count: int, code: str, what: str) -> Iterator[Match]:
    """Where the first `count` numbers are a multiple of the fit's, and the rest are right."""
    own, given = ((each / evidence.units)[:count] for each in (fit, evidence.answer))
    factor = float(own @ given / (own @ own)) if own.any() else math.nan
    point = np.append(factor * fit[:count], evidence.truth[count:])
    cause = Cause(code, f"{what} multiplied by {factor:.6g}.", factor=factor)
    return evidence.match(point, abs(factor) * evidence.units, [cause], fitted=1)


def _orders(layout: Layout, answer: Floats, truth: Floats) -> Iterator[tuple[str, Floats]]:
    """The truth in other orders of a row as a file has it, with any intercept first."""
    count, places = layout.n_coefficients, np.arange(len(answer))
    rows, used = places[:count].reshape(layout.n_rows, -1), places[: layout.size]
    whole = np.column_stack([places[count:], rows]) if layout.has_intercept else rows
    by_name = np.argsort(np.argsort(layout.names, kind="stable"))
    shift = int(layout.has_intercept or layout.names[0] == "1")
    last, back = "--intercept-last", "Reverse them, or read a file with --reversed"
    for sources, targets, message in (
        (whole, np.roll(whole, shift, 1), f"The intercept comes last. Put it first, or use {last}"),
        (whole, whole[:, ::-1], f"The numbers run backwards, as from the highest power. {back}"),
        (whole, np.roll(whole, -shift, 1), f"The intercept comes first. Read it without {last}"),
        (rows, rows[:, ::-1], f"The coefficients run backwards after the intercept. {back} {last}"),
        (rows, rows[:, by_name], "The columns are in the order of their names. Label the numbers"),
        (rows, rows.reshape(-1, len(rows)).T, "The rows and the columns are exchanged. Transpose"),
        (truth[used].argsort(), answer[used].argsort(), "They are in another order. Label them"),
    ):
        point = truth.copy()
        point[targets] = truth[sources]
        yield f"{message}.", point


def _standard_units(loss: Loss) -> Iterator[tuple[str, Floats]]:
    """What multiplies the coefficients when the columns are standardized."""
    deviations, n = loss.standard_deviations, loss.n_rows
    for ratio, how in ((1.0, ""), (n / (n - 1), " (with n − 1)")):
        yield how, np.where(deviations > 0, deviations * math.sqrt(ratio), 1.0)
    if has_units_of_y(loss) and spreads_of_y(loss).all():
        yield " of X and y", np.where(deviations > 0, deviations, 1.0) / spreads_of_y(loss)[:, None]


@np.errstate(all="ignore")
def missing_number(reference: Reference, numbers: Floats, slack: Floats) -> Match | None:
    """Where the numbers are a point less one of its coefficients: which one, and why."""
    problem, truth, units = reference.problem, reference.point, reference.units
    names, nearly = problem.loss.names, 1e-4
    if problem.loss.layout.row_names or len(names) > _MOST_COLUMNS or np.count_nonzero(numbers) < 2:
        return None

    def match(j: int, fit: Reference, cause: Cause) -> Match | None:
        distance = errors(numbers, np.delete(fit.point, j), np.delete(fit.units, j), slack).max()
        return Match(distance, (cause,)) if distance <= nearly else None

    terms, misfits = Stationarity(problem), []
    for j, name in enumerate(names):
        check_time()
        message = f"The numbers are right, but the coefficient of {name!r} is left out."
        if near := match(j, reference, Cause("number_missing", message)):
            return near
        residual, _ = Conditions(
            terms, np.insert(numbers, j, 0.0), units, nearly * units
        ).residual()
        misfits.append(np.abs(np.delete(residual, j)).max())
    j = int(np.argmin(misfits))
    message = f"The numbers are those of a fit without the column {names[j]!r}: put it in."
    without = Problem(problem.objective, [*problem.constraints, Zero([j])])
    fit = Hypothesis(reference, fault := Fault("number_missing", message, lambda _: without))
    return match(j, found, fault) if (found := fit.reference(truth)) else None
