"""What `cross_validate` found, and the choice among its points."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.read_only import read_only
from ..arithmetic.real import closest
from ..display import Displayed, Table, counted, number, what_is_proved
from ..errors import InputError
from ..frozen import Frozen
from ..model.regularizers.mix import NO_REGULARIZER
from ..solution import Solution
from .fold_errors import Scores, mean_and_error
from .folds import Fold
from .grids import Grid
from .named_forms import NamedForms
from .paths import floats, least_multiplier
from .polynomials import at_degree
from .printing import brief, fits_table


class Choice(NamedTuple):
    """One point of the grid, refitted on all the rows. An L0 budget has no `lam`."""

    position: int
    lam: float | None
    C: float | None
    error: float
    standard_error: float
    solution: Solution
    degree: int | None = None


class Scored(NamedTuple):
    """One set of columns, along its grid."""

    degree: int | None
    forms: NamedForms
    grid: Grid
    #: For each fold.
    scores: list[Scores]


class CrossValidation(Frozen, Displayed):
    """What `cross_validate` returns: the error at each point of a grid, and the fit it chose.

    Attributes
    ----------
    minimum
        The point of least error. It has `lam`, `C`, `degree`, `error`, `standard_error` and
        `solution`.
    one_se
        The simplest point whose error is within one standard error of that. It has the lowest
        degree, and then the most regularization.
    lam, C, degree, solution
        Those of the choice that `rule` names.
    over : str
        What varies: "lam" or "budget", or "degree" if there is no regularizer.
    lams, budgets, degrees : arrays
        The grid. What does not vary is None.
    errors, standard_errors, training_errors : arrays
        Means over the rows, at each point.
    fold_errors : array
        The validation errors, with a row for each fold.
    folds
        The (training, validation) rows of each fold. A held-out set has none.
    measure : str
        The name of the error.
    notes : tuple of str
        Sentences on anything unusual, such as a minimum at the end of the grid.
    """

    def __init__(self, models: list[Scored], folds: list[Fold], measure: str, rule: str) -> None:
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
        floors = np.array([[fold.floor] for fold in first.scores])
        self.errors = mean_and_error(self.fold_errors, weights, len(weights))[0]
        spread = mean_and_error(self.fold_errors - floors, weights, len(weights))[1]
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

    def _refit(self, position: int, model: Scored, k: int) -> Choice:
        forms, grid = model.forms, model.grid
        with at_degree(model.degree):
            solved = forms.solve(grid.problem(forms, k))
        lam, C, value = None, None, float(floats(grid.values)[k])
        if self.over == "lam":
            lam, C = value, closest(forms.r_value(solved))
        elif self.over == "budget":
            lam, C = least_multiplier(forms, grid, solved), value
        lam = None if lam is None or math.isnan(lam) else lam
        error, spread = float(self.errors[position]), float(self.standard_errors[position])
        return Choice(position, lam, C, error, spread, solved.solution, model.degree)

    def _blocks(self, for_command: bool = False) -> list[str | Table]:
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
        fits = {title: choice.solution for title, choice in choices.items()}
        values = {symbol: getattr(self, field) for symbol, field in fields.items()}
        chosen = ", ".join(f"{k} = {number(v)}" for k, v in values.items() if v is not None)
        rule = "the minimum" if self.rule == "minimum" else "within one standard error"
        return [
            f"{' and '.join(varied)}, validated on {method} at "
            f"{counted(len(self.errors), 'point')}",
            Table(["choice", *columns, "non-zeros"], rows),
            *self.notes,
            fits_table(fits, for_command),
            f"chosen      {chosen} ({rule})\nrefit       {what_is_proved(self.solution)}",
        ]
