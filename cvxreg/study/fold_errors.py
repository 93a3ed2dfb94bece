"""The errors of the fits along a grid, on the rows that they saw and on others. In floats."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from tqdm import tqdm

from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, nearest_float, rational
from ..errors import InputError
from ..model.losses.base import Loss
from ..problem import Problem
from ..proof.batch import Proved
from .fits import Refusal, walk
from .grids import Grid
from .named_forms import NamedForms


class Scores(NamedTuple):
    """One fold's errors at each point. They are inf where the fold has no solution."""

    training: Floats
    validation: Floats
    #: The standard error of `validation`, from the spread of its rows.
    spread: Floats
    #: The part of `validation` that no fit can change. It is no part of any standard error.
    floor: float
    weight: float
    refusals: list[Refusal]


def measure_name(loss: Loss, error: Any) -> str:
    if not isinstance(error, str) or error not in ("loss", "misclassification", "auc"):
        raise InputError(f"error is {error!r}; it must be 'loss', 'misclassification' or 'auc'")
    if error == "loss":
        return loss.error_name
    if loss.classes is None:
        raise InputError(
            f"error is {error!r}, which needs the logistic loss or another with classes, "
            f"and not the {loss.kind} loss"
        )
    if error == "auc" and len(loss.classes) > 2:
        raise InputError(f"error is 'auc', which needs two classes, and not {len(loss.classes)}")
    return "1 − AUC" if error == "auc" else "misclassification rate"


def score(
    forms: NamedForms,
    grid: Grid,
    train: Loss,
    test: Loss,
    error: str,
    bar: tqdm,
    stated: tuple[Problem, Any] | None = None,
) -> Scores:
    """`stated` is the fold's own problem without r, and r, in place of the whole's scaled to it."""
    factor = 1 if train.is_mean or stated else train.total_weight / forms.loss.total_weight
    own = replace(forms, rest=stated[0], r=stated[1]) if stated else forms.on(train, factor)
    fits, refusals, training = {}, [], np.full(len(grid.values), np.inf)
    for index, solved in walk(own, grid, factor, is_fold=True):
        if isinstance(solved, Exception):
            refusals.append(solved)
        else:
            fits[index] = train.layout.split(solved.floats)
            if not train.has_rows:
                loss = rational(solved.cost) if isinstance(solved, Proved) else solved.loss
                training[index] = closest(loss * (1 / train.total_weight))
        bar.update()
    if train.has_rows:
        training = _errors(train, fits, len(training), error)[0]
    share = nearest_float(test.total_weight / forms.loss.total_weight)
    return Scores(training, *_errors(test, fits, len(training), error), share, refusals)


def _errors(
    rows: Loss, fits: dict[int, tuple[Floats, Any]], size: int, error: str
) -> tuple[Floats, Floats, float]:
    """The mean error of each fit on these rows, its standard error, and their floor."""
    X, y, offset = rows.X, rows.y, rows.offset if rows.has_offset else 0.0
    weights = np.ones(len(y)) if rows.sample_weight is None else rows.sample_weight
    weights = weights / weights.max()
    count = weights.sum() ** 2 / (weights**2).sum()  # As many equal weights would be as precise.
    results, kept = np.full((size, 2), [np.inf, np.nan]), weights > 0
    floors = rows.least_row_losses[kept] if error == "loss" else np.zeros(kept.sum())
    if error == "auc":
        # A sparse product adds up each row in the same order, so that equal rows tie.
        X = sparse.csr_array(X)

    def errors_of(coef: Floats, intercept: Any) -> Any:
        margins = X @ coef.T + intercept + offset
        if error == "auc":
            return _misrankings(margins, y, weights)
        return rows.row_losses(margins) if error == "loss" else rows.predicted(margins) != y

    places, step = list(fits), 1 + 10**6 // len(y)
    for some in (places[first : first + step] for first in range(0, len(places), step)):
        with np.errstate(over="ignore", invalid="ignore"):
            table = np.array([errors_of(*fits[k]) for k in some])[:, kept] - floors
        results[some] = np.transpose(mean_and_error(table.T, weights[kept], count))
    floor = float(np.average(floors, weights=weights[kept]))
    return results[:, 0] + floor, results[:, 1], floor


def _misrankings(margins: Floats, y: Floats, weights: Floats) -> Floats:
    """A number for each row. Their weighted mean is 1 − AUC, and their spread gives DeLong's error.

    1 − AUC is the share of pairs of one row from each class that are ranked the wrong way round,
    with a tie counting half.
    """
    is_one = y == 1
    totals = np.array([weights[~is_one].sum(), weights[is_one].sum()])
    if not totals.all():
        raise InputError(
            "error is 'auc', but some fold's rows, or the held-out ones, are all of one class; "
            "use fewer folds, or another error"
        )
    scores = margins if margins.ndim == 1 else margins[:, 1] - margins[:, 0]
    ranks = np.unique(scores, return_inverse=True)[1]
    zeros, ones = (np.bincount(ranks, weights * rows) for rows in (~is_one, is_one))
    zeros_above = (np.cumsum(zeros[::-1])[::-1] - zeros / 2) / totals[0]
    ones_below = (np.cumsum(ones) - ones / 2) / totals[1]
    shares = np.where(is_one, zeros_above[ranks], ones_below[ranks])
    mean = np.average(shares, weights=weights)
    return mean + (shares - mean) * totals.sum() / totals[is_one * 1]


def mean_and_error(values: Floats, weights: Floats, count: float) -> tuple[Floats, Floats]:
    """The weighted mean down the first axis, and its standard error; NaN for one value."""
    with np.errstate(all="ignore"):
        mean = np.average(values, axis=0, weights=weights)
        unit = np.where(mean != 0, abs(mean), 1.0)  # The squares of the errors could overflow.
        variance = np.average((values / unit - mean / unit) ** 2, axis=0, weights=weights)
        error = unit * np.sqrt(variance / (count - 1 if count > 1 else np.nan))
    return np.where(np.isnan(mean), np.inf, mean), error
