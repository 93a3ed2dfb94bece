"""The errors of the fits along a grid, on the rows that they saw and on others. In floats."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, nearest_float
from ..errors import InputError
from ..model.losses.base import Loss
from ..solution import Solution
from .grids import Grid
from .named_forms import NamedForms
from .paths import Refusal, walk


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
    if not isinstance(error, str) or error not in ("loss", "misclassification"):
        raise InputError(f"error is {error!r}; it must be 'loss' or 'misclassification'")
    if error == "loss":
        return loss.error_name
    if loss.classes is None:
        raise InputError(
            "error is 'misclassification', which needs the logistic loss or another with classes, "
            f"and not the {loss.kind} loss"
        )
    return "misclassification rate"


def score(forms: NamedForms, grid: Grid, train: Loss, test: Loss, error: str, bar: tqdm) -> Scores:
    factor = 1 if train.is_mean else train.total_weight / forms.loss.total_weight
    fits, refusals, training = {}, [], np.full(len(grid.values), np.inf)
    for index, solved in walk(forms.on(train, factor), grid, factor):
        if isinstance(solved, Exception):
            refusals.append(solved)
        else:
            fits[index] = solved.solution
            if not train.has_rows:
                training[index] = closest(solved.loss * (1 / train.total_weight))
        bar.update()
    if train.has_rows:
        training = _errors(train, fits, len(training), error)[0]
    share = nearest_float(test.total_weight / forms.loss.total_weight)
    return Scores(training, *_errors(test, fits, len(training), error), share, refusals)


def _errors(
    rows: Loss, fits: dict[int, Solution], size: int, error: str
) -> tuple[Floats, Floats, float]:
    """The mean error of each fit on these rows, its standard error, and their floor."""
    X, y, offset = rows.X, rows.y, rows.offset if rows.has_offset else 0.0
    weights = np.ones(len(y)) if rows.sample_weight is None else rows.sample_weight
    weights = weights / weights.max()
    count = weights.sum() ** 2 / (weights**2).sum()  # As many equal weights would be as precise.
    results, kept = np.full((size, 2), [np.inf, np.nan]), weights > 0
    floors = rows.least_row_losses[kept] if error == "loss" else np.zeros(kept.sum())
    with np.errstate(over="ignore", invalid="ignore"):
        for k, fit in fits.items():
            margins = X @ fit.coef.T + fit.intercept + offset
            each = rows.row_losses(margins) if error == "loss" else rows.predicted(margins) != y
            results[k] = mean_and_error(each[kept] - floors, weights[kept], count)
    floor = float(np.average(floors, weights=weights[kept]))
    return results[:, 0] + floor, results[:, 1], floor


def mean_and_error(values: Floats, weights: Floats, count: float) -> tuple[Floats, Floats]:
    """The weighted mean down the first axis, and its standard error; NaN for one value."""
    with np.errstate(all="ignore"):
        mean = np.average(values, axis=0, weights=weights)
        unit = np.where(mean != 0, abs(mean), 1.0)  # The squares of the errors could overflow.
        variance = np.average((values / unit - mean / unit) ** 2, axis=0, weights=weights)
        error = unit * np.sqrt(variance / (count - 1 if count > 1 else np.nan))
    return np.where(np.isnan(mean), np.inf, mean), error
