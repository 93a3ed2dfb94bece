"""Choose λ, C or a polynomial's degree by the error on rows that the fit has not seen."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.real import closest
from ..display import Displayed, Table, counted, number
from ..errors import CvxregError, InputError
from ..model.constraints import Constraint
from ..model.frozen import Frozen, read_only
from ..model.losses.base import Loss
from ..model.terms import Objective
from ..problem import Problem
from ..solution import Solution
from .degrees import checked_degrees, of_degree
from .folds import Fold, held_out_loss, make_folds
from .grids import Grid, choose_grid
from .mix import NO_REGULARIZER
from .named_forms import NamedForms
from .paths import floats, least_multiplier, locate, progress_bar
from .printing import brief, side_by_side, what_is_proved
from .scoring import Scores, mean_and_error, measure_name, score

#: Where only the degree is chosen.
_NO_GRID = Grid("lam", [0.0])


class Model(NamedTuple):
    """One set of columns: the problem without r, r or None, and any rows to validate on."""

    problem: Problem
    r: Any
    held_out: Any


class Choice(NamedTuple):
    """One point of the grid, refitted on all the rows. An L0 budget has no `lam`."""

    position: int
    lam: float | None
    C: float | None
    error: float
    standard_error: float
    solution: Solution
    degree: int | None = None


class _Scored(NamedTuple):
    degree: int | None
    forms: NamedForms
    grid: Grid
    #: For each fold.
    scores: list[Scores]


class CrossValidation(Frozen, Displayed):
    """The validation error at each point, and the fit that it chooses.

    Attributes:
        minimum: The point of least error: `lam`, `C`, `degree`, `error`, `standard_error` and
            `solution`.
        one_se: The simplest point whose error is within one standard error of that: the lowest
            degree, and then the most regularized.
        lam, C, degree, solution: Those of the choice that `rule` names.
        over: "lam" or "budget"; "degree" if there is no regularizer.
        lams, budgets, degrees: At each point, or None for what does not vary.
        errors, standard_errors, training_errors: Means over the rows, at each point.
        fold_errors: A row for each fold.
        folds: The (training, validation) rows of each fold; none for a held-out set.
        measure: The name of the error.
        notes: Sentences on anything unusual, such as a minimum at the end of the grid.
    """

    def __init__(self, models: list[_Scored], folds: list[Fold], measure: str, rule: str) -> None:
        first = models[0]
        self.r = None if first.forms.r is NO_REGULARIZER else first.forms.r
        self.over = "degree" if self.r is None else first.grid.over
        self.measure, self.rule = measure, rule
        points = [(model, k) for model in models for k in range(len(model.grid.values))]
        values = floats(model.grid.values[k] for model, k in points)
        self.lams = values if self.over == "lam" else None
        self.budgets = values if self.over == "budget" else None
        self.degrees = None if first.degree is None else np.array([m.degree for m, _ in points])
        self.folds = tuple((read_only(train), read_only(test)) for train, test in folds)

        def joined(field: str) -> Any:
            return np.hstack([[getattr(each, field) for each in model.scores] for model in models])

        self.fold_errors = joined("validation")
        weights = np.array([fold.weight for fold in first.scores])
        self.errors, spread = mean_and_error(self.fold_errors, weights, len(weights))
        self.standard_errors = spread if len(weights) > 1 else joined("spread")[0]
        self.training_errors = joined("training").mean(axis=0)

        refusals = [each for model in models for fold in model.scores for each in fold.refusals]
        if not np.isfinite(self.errors).any():
            raise refusals[0] if refusals else InputError("the errors overflow; rescale y")
        order: list[int] = []
        for model in models:
            order += [len(order) + k for k in model.grid.strongest_first()]
        best = min(order, key=self.errors.__getitem__)
        allowed = self.errors[best] + np.nan_to_num(self.standard_errors[best])
        simplest = next(k for k in order if self.errors[k] <= allowed)
        self.minimum = self._refit(best, *points[best])
        self.one_se = self.minimum if simplest == best else self._refit(simplest, *points[simplest])
        chosen = self.minimum if rule == "minimum" else self.one_se
        self.lam, self.C, self.degree = chosen.lam, chosen.C, chosen.degree
        self.solution = chosen.solution

        notes = []
        if refusals:
            lost = counted(int(np.isinf(self.errors).sum()), "point")
            notes.append(f"No error is given at {lost} where a fold has no fit: {refusals[0]}.")
        model, k = points[best]
        is_weakest = len(model.grid.values) > 1 and k == model.grid.strongest_first()[-1]
        if is_weakest and model.forms.r.is_convex and model.grid.values[k]:
            notes.append("The least error is at the grid's weak end: less regularization may help.")
        if len(models) > 1 and model is models[-1]:
            notes.append("The least error is at the highest degree: a higher one may help.")
        self.notes = tuple(notes)

    def _refit(self, position: int, model: _Scored, k: int) -> Choice:
        forms, grid = model.forms, model.grid
        with _at_degree(model.degree):
            solved = forms.solve(grid.problem(forms, k))
        lam, C, value = None, None, float(floats(grid.values)[k])
        if self.over == "lam":
            lam, C = value, closest(forms.r_value(solved))
        elif self.over == "budget":
            lam, C = least_multiplier(forms, grid, solved), value
        lam = None if lam is None or math.isnan(lam) else lam
        error, spread = float(self.errors[position]), float(self.standard_errors[position])
        return Choice(position, lam, C, error, spread, solved.solution, model.degree)

    def _blocks(self, whole: bool = False) -> list[str | Table]:
        """`whole` leaves out no coefficient."""
        method = counted(len(self.folds), "fold") if self.folds else "a held-out set"
        varied = [] if self.r is None else [f"r(θ) = {self.r.formula()}"]
        if self.degrees is not None:
            varied.append(counted(len(set(self.degrees.tolist())), "degree"))
        choices = {"minimum": self.minimum, "one standard error": self.one_se}
        fields = {} if self.degrees is None else {"degree": "degree"}
        fields |= {} if self.r is None else {"λ": "lam", "C": "C"}
        columns = fields | {self.measure: "error", "standard error": "standard_error"}
        rows = [
            [
                title,
                *(brief(getattr(choice, field)) for field in columns.values()),
                int(np.atleast_2d(choice.solution.coef).any(axis=0).sum()),
            ]
            for title, choice in choices.items()
        ]
        fits = side_by_side([choice.solution for choice in choices.values()])
        values = {symbol: getattr(self, field) for symbol, field in fields.items()}
        chosen = ", ".join(f"{k} = {number(v)}" for k, v in values.items() if v is not None)
        rule = "the minimum" if self.rule == "minimum" else "within one standard error"
        return [
            f"{' and '.join(varied)}, validated on {method} at "
            f"{counted(len(self.errors), 'point')}",
            Table(["choice", *columns, "non-zeros"], rows),
            *self.notes,
            Table(["column", *choices], fits, None if whole else 30),
            f"chosen      {chosen} ({rule})\nrefit       {what_is_proved(self.solution)}",
        ]


def cross_validate(
    loss: Loss | Objective,
    r: Any = None,
    *,
    lams: Any = None,
    budgets: Any = None,
    degrees: Any = None,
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

    With `degrees`, it also chooses the degree of a polynomial in the loss's inputs, and r may be
    left out. The chosen fit has just the columns that `polynomial_features` gives at its degree.

    `folds` is a number (default 5: shuffled by `seed`, and stratified for a classification), a
    label for each row, a list of (train, test) rows, or a scikit-learn splitter. Or `held_out`
    gives other data to validate on, as a loss or as (X, y).

    `rule` is "minimum" or "one_se". `error` is "loss", the mean loss of a row, or
    "misclassification". In a fold, each penalty on a loss that is a sum is scaled by the fold's
    share of the weight, so that it means the same for each row; `standardize` sees only the fold's
    rows.
    """
    if degrees is None and r is None:
        raise InputError("there is nothing to choose; give a regularizer r, degrees, or both")
    if degrees is None:
        models: dict[Any, Model] = {None: Model(Problem(loss, constraints), r, held_out)}
    else:
        models = dict(_polynomials(loss, r, constraints, held_out, checked_degrees(degrees)))
    return choose_among(
        models,
        lams=lams,
        budgets=budgets,
        folds=folds,
        seed=seed,
        rule=rule,
        error=error,
        over=over,
        points=points,
        solver=solver,
        time_limit=time_limit,
        progress=progress,
    )


def _polynomials(
    objective: Any, r: Any, constraints: Any, held_out: Any, degrees: list[int]
) -> Iterator[tuple[int, Model]]:
    # The penalties and constraints may name columns that only the polynomials have.
    loss = objective.loss if isinstance(objective, Objective) else Problem(objective).loss
    penalties = getattr(objective, "penalties", ())
    constraints = tuple(constraints) if isinstance(constraints, Iterable) else constraints
    if held_out is not None:
        held_out = held_out_loss(loss, held_out).replace(names=loss.names)
    for degree in degrees:
        with _at_degree(degree):
            problem = Problem(Objective(of_degree(loss, degree), penalties), constraints)
            other = None if held_out is None else of_degree(held_out, degree)
        yield degree, Model(problem, r, other)


def choose_among(
    models: Mapping[Any, Model],
    *,
    lams: Any = None,
    budgets: Any = None,
    folds: Any,
    seed: int,
    rule: str,
    error: str,
    over: str | None,
    points: int,
    solver: str | None,
    time_limit: float | None,
    progress: bool,
) -> CrossValidation:
    """`cross_validate` for a model of each degree, in rising order, or one whose key is None."""
    first = next(iter(models.values()))
    loss, started = first.problem.loss, time.monotonic()
    if not isinstance(rule, str) or rule not in ("minimum", "one_se"):
        raise InputError(f"rule is {rule!r}; it must be 'minimum' or 'one_se'")
    measure = measure_name(loss, error)
    if first.held_out is not None and folds is not None:
        raise InputError("give folds or held_out, not both")
    if first.r is None and not (lams is None and budgets is None and over is None):
        raise InputError("lams, budgets and over need a regularizer r")
    count = min(5, max(2, loss.n_rows)) if folds is None else folds
    pairs = make_folds(loss, count, seed) if first.held_out is None else []
    # Every degree reads them.
    lams, budgets = (list(x) if isinstance(x, Iterator) else x for x in (lams, budgets))

    planned = []
    for degree, (problem, r, held_out) in models.items():
        with _at_degree(degree):
            forms = NamedForms.of(problem, NO_REGULARIZER if r is None else r, solver, time_limit)
            forms = replace(forms, started=started)
            other = None if held_out is None else held_out_loss(problem.loss, held_out)
            grid = _NO_GRID if r is None else choose_grid(forms, lams, budgets, over, points)
        planned.append((_Scored(degree, forms, grid, []), other))
    fits = sum(len(model.grid.values) for model, _ in planned) * max(1, len(pairs))
    with progress_bar(fits, "validation", progress) as bar:
        for (degree, forms, grid, scores), other in planned:
            whole = forms.loss
            splits = ((whole.take(a), whole.take(b)) for a, b in pairs)
            with _at_degree(degree):
                for train, test in splits if other is None else [(whole, other)]:
                    scores.append(score(forms, grid, train, test, error, bar))
            for refusal in (
                each for fold in scores for each in fold.refusals if degree is not None
            ):
                locate(refusal, f"degree {degree}")
    return CrossValidation([model for model, _ in planned], pairs, measure, rule)


@contextmanager
def _at_degree(degree: int | None) -> Iterator[None]:
    try:
        yield
    except CvxregError as error:
        if degree is not None:
            locate(error, f"degree {degree}")
        raise
