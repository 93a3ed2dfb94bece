"""Choose λ or C by the error on rows that the fit has not seen."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, nearest_float
from ..display import Displayed, Table, counted
from ..errors import InputError
from ..lazy import loaded
from ..model.constraints import Constraint
from ..model.frozen import Frozen, read_only
from ..model.losses.base import Loss
from ..model.losses.squared import SquaredLoss
from ..model.terms import Objective
from ..solution import Solution
from .folds import Fold, make_folds
from .named_forms import NamedForms
from .grids import Grid, choose_grid
from .paths import Point, Refusal, brief, floats, progress_bar, walk


class Choice(NamedTuple):
    """One point of the grid, refitted on all the rows. An L0 budget has no `lam`."""

    position: int
    lam: float | None
    C: float
    error: float
    standard_error: float
    solution: Solution


class _Scores(NamedTuple):
    """One fold's errors at each point. They are inf where the fold has no solution."""

    training: Floats
    validation: Floats
    #: The standard error of `validation`, from the spread of its rows.
    spread: Floats
    weight: float
    refusals: list[Refusal]


class CrossValidation(Frozen, Displayed):
    """The validation error at each λ or C, and the fit that it chooses.

    Attributes:
        minimum: The point of least error: `lam`, `C`, `error`, `standard_error`, `solution`.
        one_se: The most regularized point whose error is within one standard error of that.
        lam, C, solution: Those of the choice that `rule` names.
        over: "lam" or "budget". The grid is in `lams` or `budgets`, and the other is None.
        errors, standard_errors, training_errors: Means over the rows, at each point.
        fold_errors: A row for each fold.
        folds: The (training, validation) rows of each fold; none for a held-out set.
        measure: The name of the error.
        notes: Sentences on anything unusual, such as a minimum at the end of the grid.
    """

    def __init__(
        self,
        forms: NamedForms,
        grid: Grid,
        folds: list[Fold],
        scores: list[_Scores],
        measure: str,
        rule: str,
    ) -> None:
        self.r, self.over, self.measure, self.rule = forms.r, grid.over, measure, rule
        self.lams = floats(grid.values) if grid.over == "lam" else None
        self.budgets = floats(grid.values) if grid.over == "budget" else None
        self.folds = tuple((read_only(train), read_only(test)) for train, test in folds)
        self.fold_errors = np.array([fold.validation for fold in scores])
        weights = [fold.weight for fold in scores]
        self.errors, spread = _mean_and_error(self.fold_errors, weights, len(scores))
        self.standard_errors = spread if len(scores) > 1 else scores[0].spread
        self.training_errors = np.mean([fold.training for fold in scores], axis=0)

        refusals = [refusal for fold in scores for refusal in fold.refusals]
        if not np.isfinite(self.errors).any():
            raise refusals[0] if refusals else InputError("the errors overflow; rescale y")
        order = grid.strongest_first()
        best = min(order, key=self.errors.__getitem__)
        allowed = self.errors[best] + np.nan_to_num(self.standard_errors[best])
        simplest = next(k for k in order if self.errors[k] <= allowed)
        self.minimum = self._refit(forms, grid, best)
        self.one_se = self.minimum if simplest == best else self._refit(forms, grid, simplest)
        chosen = self.minimum if rule == "minimum" else self.one_se
        self.lam, self.C, self.solution = chosen.lam, chosen.C, chosen.solution

        notes = []
        if refusals:
            lost = counted(int(np.isinf(self.errors).sum()), "point")
            notes.append(f"No error is given at {lost} where a fold has no fit: {refusals[0]}.")
        if len(order) > 1 and best == order[-1] and forms.r.is_convex and grid.values[best]:
            notes.append("The least error is at the grid's weak end: less regularization may help.")
        self.notes = tuple(notes)

    def _refit(self, forms: NamedForms, grid: Grid, k: int) -> Choice:
        point = Point.of(forms, grid, forms.solve(grid.problem(forms, k)))
        value = float(floats(grid.values)[k])
        lam = None if math.isnan(point.multiplier) else point.multiplier
        lam, C = (value, point.size) if grid.over == "lam" else (lam, value)
        error, spread = float(self.errors[k]), float(self.standard_errors[k])
        return Choice(k, lam, C, error, spread, point.solution)

    def _blocks(self) -> list[str | Table]:
        method = counted(len(self.folds), "fold") if self.folds else "a held-out set"
        rows = [
            [
                title,
                *(None if x is None else brief(x) for x in choice[1:5]),
                int(np.count_nonzero(choice.solution.coef)),
            ]
            for title, choice in (("minimum", self.minimum), ("one standard error", self.one_se))
        ]
        return [
            f"r(θ) = {self.r.formula()}, validated on {method} at "
            f"{counted(len(self.errors), 'point')}",
            Table(["choice", "λ", "C", self.measure, "standard error", "non-zeros"], rows),
            *self.notes,
        ]


def cross_validate(
    loss: Loss | Objective,
    r: Any,
    *,
    lams: Any = None,
    budgets: Any = None,
    constraints: Iterable[Constraint] = (),
    folds: Any = None,
    seed: int = 0,
    held_out: Any = None,
    rule: str = "minimum",
    error: str = "loss",
    over: str | None = None,
    points: int = 50,
    solver: str | None = None,
    time_limit: float | None = None,
    progress: bool = False,
) -> CrossValidation:
    """Choose λ or C for r, and refit on all the rows of `loss`. The grid is as for `path`.

    `folds` is a number (default 5: shuffled by `seed`, and stratified for a classification), a
    label for each row, a list of (train, test) rows, or a scikit-learn splitter. Or `held_out`
    gives other data to validate on, as a loss or as (X, y).

    `rule` is "minimum" or "one_se". `error` is "loss", the mean loss of a row, or
    "misclassification". In a fold, each penalty on a squared loss is scaled by the fold's share
    of the weight, so that it means the same for each row; `standardize` sees only the fold's rows.
    """
    forms = NamedForms.of(loss, r, constraints, solver, time_limit)
    whole = forms.loss
    if not isinstance(rule, str) or rule not in ("minimum", "one_se"):
        raise InputError(f"rule is {rule!r}; it must be 'minimum' or 'one_se'")
    measure = _measure(whole, error)
    if held_out is not None and folds is not None:
        raise InputError("give folds or held_out, not both")
    if held_out is None:
        pairs = make_folds(whole, min(5, max(2, whole.n_rows)) if folds is None else folds, seed)
        splits: Iterable[tuple[Loss, Loss]] = ((whole.take(a), whole.take(b)) for a, b in pairs)
    else:
        pairs, splits = [], [(whole, _held_out(whole, held_out))]
    grid = choose_grid(forms, lams, budgets, over, points)
    with progress_bar(len(grid.values) * max(1, len(pairs)), "validation", progress) as bar:
        scores = [_score(forms, grid, train, test, error, bar) for train, test in splits]
    return CrossValidation(forms, grid, pairs, scores, measure, rule)


def _measure(loss: Loss, error: Any) -> str:
    if not isinstance(error, str) or error not in ("loss", "misclassification"):
        raise InputError(f"error is {error!r}; it must be 'loss' or 'misclassification'")
    if error == "loss":
        return loss.error_name
    if loss.classes is None:
        raise InputError("error is 'misclassification', which needs the logistic loss")
    return "misclassification rate"


def _held_out(loss: Loss, given: Any) -> Loss:
    """The held-out rows as a loss with the same columns and the same classes."""
    classes: dict[str, Any] = {} if loss.classes is None else {"classes": loss.classes}
    try:
        if isinstance(given, tuple | list) and len(given) == 2:
            given = [loaded(each, "held_out") for each in given]
            other = (type(loss) if loss.has_rows else SquaredLoss)(*given, **classes)
        elif isinstance(given, Loss) and given.kind == loss.kind and given.has_rows:
            other = given.replace(**classes) if classes else given
        else:
            raise InputError(f"it must be a {loss.kind} loss with rows, or (X, y), not {given!r}")
    except InputError as fault:
        raise InputError(f"held_out: {fault}") from None
    if other.n_columns != loss.n_columns:
        raise InputError(f"held_out has {other.n_columns} columns, but X has {loss.n_columns}")
    if other.names != loss.names and sorted(other.names) == sorted(loss.names):
        raise InputError("held_out has the columns of X in another order")
    return other


def _score(forms: NamedForms, grid: Grid, train: Loss, test: Loss, error: str, bar: tqdm) -> _Scores:
    factor = 1 if train.is_mean else train.total_weight / forms.loss.total_weight
    points, refusals = np.full((len(grid.values), train.n_columns + 1), np.nan), []
    training = np.full(len(grid.values), np.inf)
    for index, solved in walk(forms.on(train, factor), grid, factor):
        if isinstance(solved, Exception):
            refusals.append(solved)
        else:
            points[index] = [*solved.solution.coef, solved.solution.intercept]
            per_row = 1 if train.is_mean else 1 / train.total_weight
            training[index] = closest(solved.loss * per_row)
        bar.update()
    if error != "loss":
        training = _errors(train, points, error)[0]
    share = nearest_float(test.total_weight / forms.loss.total_weight)
    return _Scores(training, *_errors(test, points, error), share, refusals)


def _errors(rows: Loss, points: Floats, error: str) -> tuple[Floats, Floats]:
    """The mean error of each fit on these rows, and its standard error."""
    X, y = rows.X, rows.y
    weights = np.ones(len(y)) if rows.sample_weight is None else rows.sample_weight
    weights = weights / weights.max()
    count = weights.sum() ** 2 / (weights**2).sum()  # As many equal weights would be as precise.
    results = np.full((len(points), 2), [np.inf, np.nan])
    with np.errstate(over="ignore", invalid="ignore"):
        for k in np.flatnonzero(~np.isnan(points[:, -1])):
            margins = X @ points[k, :-1] + points[k, -1]
            each = rows.row_losses(margins) if error == "loss" else ((margins >= 0) != y) * 1.0
            results[k] = _mean_and_error(each[weights > 0], weights[weights > 0], count)
    return results[:, 0], results[:, 1]


def _mean_and_error(values: Floats, weights: Any, count: float) -> tuple[Floats, Floats]:
    """The weighted mean down the first axis, and its standard error; NaN for one value."""
    with np.errstate(all="ignore"):
        mean = np.average(values, axis=0, weights=weights)
        unit = np.where(mean > 0, mean, 1.0)  # The squares of the errors could overflow.
        variance = np.average((values / unit - mean / unit) ** 2, axis=0, weights=weights)
        error = unit * np.sqrt(variance / (count - 1 if count > 1 else np.nan))
    return np.where(np.isnan(mean), np.inf, mean), error
