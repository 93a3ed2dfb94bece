"""Mistakes in writing down a right fit: its order, its units, or a number left out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...arithmetic.deadline import check_time
from ...arithmetic.rounding import Floats, Integers
from ...errors import CvxregError
from ...model.constraints import Zero
from ...model.layout import Layout
from ...model.losses.base import Loss
from ...problem import Problem
from ..accuracy import errors, has_units_of_y, spreads_of_y
from ..evaluation import difference
from ..linearization import Linearization
from ..reference import Reference, normalized
from ..statement import Statement
from .findings import NEAR, ROUNDING, UNEXPLAINED, Evidence, Match, Mistake

#: Finding a missing number tries each place.
_MOST_COLUMNS = 100


def misreported(reference: Reference, evidence: Evidence, given: Floats) -> Iterator[Match]:
    """`given` is the answer before it was normalized."""
    loss = reference.problem.loss
    count, truth, slack = loss.layout.n_coefficients, evidence.truth, evidence.slack
    if not given[count:].any() and truth[:count].any():
        point = np.append(truth[:count], given[count:])
        distance = errors(given, point, evidence.units, slack).max()
        # The evidence is that so many coefficients are right.
        if distance <= NEAR and evidence.is_explained_by(
            point, dimensions=int(np.count_nonzero(truth[:count]))
        ):
            message = "The coefficients are right, but the intercept is 0: report the fitted one."
            yield Match(distance, (Mistake("intercept_missing", message),))
    for code, message, correct in (
        *_orders(loss.layout, given, truth),
        *_units(loss, given, truth),
    ):
        check_time()
        with np.errstate(all="ignore"):
            point, allowed = correct(given), np.abs(correct(given + slack) - correct(given))
        if np.isfinite(point).all() and np.isfinite(allowed).all():
            distance = _distance(
                reference, evidence, *normalized(reference.problem, point, allowed)
            )
            if distance <= min(NEAR, UNEXPLAINED / 10 * evidence.error):
                yield Match(distance, (Mistake(code, message),))


def _distance(reference: Reference, evidence: Evidence, point: Floats, slack: Floats) -> float:
    """From the corrected answer to the nearest minimizer."""
    objective = reference.statement.objective
    if not reference.solution.unique:  # A projection is dear, so the objective must speak for it.
        least = objective(reference.point)
        now, before = (difference(objective(z), least) for z in (point, evidence.answer))
        if not abs(now) < 0.1 * abs(before):
            return math.inf
    try:
        nearest, units = reference.nearest(point, slack + ROUNDING * reference.units)
    except CvxregError:
        check_time()
        return math.inf
    return float(errors(point, nearest, units, slack).max())


Correction = tuple[str, str, Callable[[Floats], Floats]]


def _orders(layout: Layout, answer: Floats, truth: Floats) -> Iterator[Correction]:
    """Each order is that of a row as a file has it, with any intercept first."""
    count, places = layout.n_coefficients, np.arange(len(answer))
    rows = places[:count].reshape(layout.n_rows, -1)
    whole = np.column_stack([places[count:], rows]) if layout.has_intercept else rows
    by_name = np.argsort(np.argsort(layout.names, kind="stable"))
    has_constant = layout.has_intercept or layout.names[0] == "1"
    orders: list[tuple[str, Integers, Integers]] = [
        (
            "The intercept comes last. Put it first, or read a file with --intercept-last",
            whole if has_constant else rows[:, :0],
            np.roll(whole, 1, axis=1),
        ),
        (
            "The numbers run backwards, as when the highest power comes first. Reverse them, or "
            "read a file with --reversed",
            whole,
            whole[:, ::-1],
        ),
        (
            "The intercept comes first, and was taken to be last. Read a file without "
            "--intercept-last",
            whole if has_constant else rows[:, :0],
            np.roll(whole, -1, axis=1),
        ),
        (
            "The coefficients run backwards after the intercept. Reverse them, or read a file "
            "with --reversed --intercept-last",
            rows,
            rows[:, ::-1],
        ),
        ("The columns are in the order of their names. Label the numbers", rows, rows[:, by_name]),
        (
            "The rows and the columns are exchanged. Transpose coef",
            rows,
            rows.reshape(-1, len(rows)).T,
        ),
    ]
    used = places[: layout.size]
    ranked = used[np.argsort(truth[used], kind="stable")], np.argsort(answer[used], kind="stable")
    orders.append(("The numbers are right, but in another order. Label them", *ranked))
    for message, targets, sources in orders:
        if targets.size:
            order = places.copy()
            order[targets] = sources
            yield "reordered", f"{message}.", partial(np.take, indices=order)


def _units(loss: Loss, answer: Floats, truth: Floats) -> Iterator[Correction]:
    """The true fit, in terms of columns that are centred or scaled."""
    if not loss.has_rows or loss.n_rows < 2:
        return
    count, deviations = loss.layout.n_coefficients, loss.standard_deviations
    weights = np.ones(loss.n_rows) if loss.sample_weight is None else loss.sample_weight
    means = weights / weights.sum() @ loss.X * loss.intercept

    def converted(scales: Floats, centres: Floats | None, point: Floats) -> Floats:
        coef = point[:count].reshape(-1, loss.n_columns) / scales
        return np.append(coef, truth[count:] if centres is None else point[count:] - coef @ centres)

    if loss.intercept:
        message = "The intercept is that of centred columns: subtract the columns' means times θ."
        yield "intercept_centred", message, partial(converted, np.ones(loss.n_columns), means)
    message = "The coefficients are right, but in standardized units{}: convert them back."
    has_none = (np.abs(answer[count:]) <= 1e-9 * np.abs(answer).max()).all()
    for ratio, how in ((1.0, ""), (loss.n_rows / (loss.n_rows - 1), " (with n − 1)")):
        scales = np.where(deviations > 0, deviations * math.sqrt(ratio), 1.0)
        for centres in [None] if has_none else [means, 0 * means]:
            yield "standardized", message.format(how), partial(converted, scales, centres)
    if has_none and has_units_of_y(loss) and spreads_of_y(loss).all():
        scales = np.where(deviations > 0, deviations, 1.0) / spreads_of_y(loss)[:, None]
        yield "standardized", message.format(" of X and y"), partial(converted, scales, None)


def missing_number(reference: Reference, numbers: Floats, slack: Floats) -> Match | None:
    """Where the numbers are a point less one of its coefficients: which one, and why."""
    problem, truth, units = reference.problem, reference.point, reference.units
    names, size = problem.loss.names, problem.program.size
    if problem.loss.layout.row_names or len(names) > _MOST_COLUMNS or np.count_nonzero(numbers) < 2:
        return None
    allowed = [np.insert(slack, j, 0.0) for j in range(len(names))]
    nearly = 1e-4
    for j, name in enumerate(names):
        distance = errors(np.insert(numbers, j, truth[j]), truth, units, allowed[j]).max()
        if distance <= nearly:
            message = f"The numbers are right, but the coefficient of {name!r} is left out."
            return Match(distance, (Mistake("number_missing", message),))

    def misfit(j: int) -> float:
        check_time()
        point = np.insert(numbers, j, 0.0)[:size]
        with np.errstate(all="ignore"):
            slopes = Linearization(problem.program.cost, point, units[:size], nearly * units[:size])
            shares = (np.abs(slopes.gradient) / slopes.sizes)[point != 0]
        return float(np.nan_to_num(shares, nan=0.0).max())

    j = min(range(len(names)), key=misfit)
    point = np.insert(numbers, j, 0.0)
    try:
        without = Problem(problem.objective, [*problem.constraints, Zero([j])])
        fit = Reference(Statement(without), truth, 10 + 10 * reference.seconds)
        distance = errors(point, *fit.nearest(point, allowed[j]), allowed[j]).max()
    except CvxregError:
        check_time()
        return None
    message = f"The numbers are those of a fit without the column {names[j]!r}: put it in."
    return Match(distance, (Mistake("number_missing", message),)) if distance <= nearly else None
