"""Choose λ, C or a polynomial's degree by the error on rows that the fit has not seen."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..errors import InputError
from ..model.constraints import Constraint
from ..model.losses.base import Loss
from ..model.regularizers.mix import NO_REGULARIZER
from ..model.terms import Objective
from ..problem import Problem
from .cross_validation_result import CrossValidation, Scored
from .fits import locate
from .fold_errors import measure_name, score
from .folds import held_out_loss, make_folds
from .grids import Grid, choose_grid
from .named_forms import NamedForms
from .paths import progress_bar
from .polynomials import at_degree, checked_degrees, of_degree

#: Where only the degree is chosen.
_NO_GRID = Grid("lam", [0.0])


class Terms(NamedTuple):
    """A loss, and what makes of it, at any degree, the problem without r, and r or None."""

    loss: Loss
    of: Callable[[Loss], tuple[Problem, Any]]
    #: Whether that makes each fold's too, whose penalties are then not scaled.
    restate: bool = False


def cross_validate(
    loss: Loss | Objective | Terms,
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
    """Choose λ, C or a polynomial's degree by the error on unseen rows, and refit on all rows.

    If the loss is a sum, each fold's penalties are scaled by its share of the rows' weight, so
    that λ means the same for each row. `standardize` sees only a fold's training rows.

    Parameters
    ----------
    loss, r, lams, budgets, constraints, over, points
        The problem and its grid, as for `path`. With `degrees`, r may be left out.
    degrees : list of int, optional
        Degrees of a polynomial in the loss's inputs, to choose among.
    folds : int, array, list of pairs or splitter, default 5
        A number of folds, a fold's label for each row, (train, test) lists of rows, or a
        scikit-learn splitter. Numbered folds are shuffled, and stratified for a classification.
    seed : int, default 0
        The seed of that shuffle.
    held_out : (X, y) or loss, optional
        Other rows to validate on, in place of folds. They stay out of the refit.
    rule : {"minimum", "one_se"}, default "minimum"
        Choose the least error, or the simplest fit within one standard error of it.
    error : {"loss", "misclassification", "auc"}, default "loss"
        What to measure. "loss" is the mean loss of a row, and "auc" is reported as 1 − AUC.
    solver, time_limit, progress
        As for `path`.

    Returns
    -------
    CrossValidation
        It has the chosen `lam`, `C` and `degree`, the refitted `solution`, and each point's
        `errors`.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([0, 1, 2, 3, 4, 5], [0.1, 0.9, 2.2, 2.9, 4.1, 5.0])
    >>> cr.cross_validate(loss, cr.L2(), lams=[0.01, 100], folds=2).lam
    0.01
    """
    whole, terms, restate = (
        loss if isinstance(loss, Terms) else _terms_of(loss, r, degrees, constraints)
    )
    # Every degree reads them.
    lams, budgets = (list(x) if isinstance(x, Iterator) else x for x in (lams, budgets))
    started = time.monotonic()
    if not isinstance(rule, str) or rule not in ("minimum", "one_se"):
        raise InputError(f"rule is {rule!r}; it must be 'minimum' or 'one_se'")
    measure = measure_name(whole, error)
    if held_out is not None and folds is not None:
        raise InputError("give folds or held_out, not both")
    count = min(5, max(2, whole.n_rows)) if folds is None else folds
    pairs = make_folds(whole, count, seed) if held_out is None else []
    if held_out is not None:
        held_out = held_out_loss(whole, held_out).replace(names=whole.names)

    planned: list[tuple[Scored, Loss | None]] = []
    # A degree that is too high is refused first.
    for degree in [None] if degrees is None else checked_degrees(degrees)[::-1]:
        own = of_degree(whole, degree)
        with at_degree(degree):
            rest, r = terms(own)
            if r is None and not (lams is None and budgets is None and over is None):
                raise InputError("lams, budgets and over need a regularizer r")
            forms = NamedForms.of(rest, NO_REGULARIZER if r is None else r, solver, time_limit)
            forms = replace(forms, started=started)
            grid = _NO_GRID if r is None else choose_grid(forms, lams, budgets, over, points)
            other = None if held_out is None else of_degree(held_out, degree)
        planned.insert(0, (Scored(degree, forms, grid, []), other))
    fits = sum(len(model.grid.values) for model, _ in planned) * max(1, len(pairs))
    with progress_bar(fits, "validation", progress) as bar:
        for (degree, forms, grid, scores), other in planned:
            own = forms.loss
            splits = ((own.take(a), own.take(b)) for a, b in pairs)
            with at_degree(degree):
                for train, test in splits if other is None else [(own, other)]:
                    stated = terms(train) if restate else None
                    scores.append(score(forms, grid, train, test, error, bar, stated))
            for refusal in (
                each for fold in scores for each in fold.refusals if degree is not None
            ):
                locate(refusal, f"degree {degree}")
    return CrossValidation([model for model, _ in planned], pairs, measure, rule)


def _terms_of(loss: Loss | Objective, r: Any, degrees: Any, constraints: Any) -> Terms:
    if degrees is None and r is None:
        raise InputError("there is nothing to choose; give a regularizer r, degrees, or both")
    whole = loss.loss if isinstance(loss, Objective) else Problem(loss).loss
    # They may name columns that only the polynomials have, and every degree reads them.
    penalties = getattr(loss, "penalties", ())
    listed = list(constraints) if isinstance(constraints, Iterator) else constraints
    return Terms(whole, lambda each: (Problem(Objective(each, penalties), listed), r))
