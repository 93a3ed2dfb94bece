"""Pictures of fits among their data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arithmetic.matrix import dense
from ..arithmetic.rounding import Floats, Integers
from ..errors import InputError
from ..inputs.dask_data import loaded_together
from ..inputs.features import named
from ..inputs.numbers import (
    exact_array,
    exact_matrix,
    exact_number,
    given_names,
    one_per_row,
    raw_array,
    to_floats,
)
from ..model.kinds import LOSSES
from ..solution import Solution
from ..study.polynomials import as_polynomial
from . import style
from .style import BLUE, COLOURS, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..model.losses.base import Loss
    from ..tables.table import Table

Function = Callable[[Any], Any]

_MOST_BARS = 40


def fitted_curves(
    x: Any,
    y: Any,
    fits: Solution | Mapping[str, Solution],
    ax: Axes | None = None,
    *,
    features: Function | None = None,
    truth: Function | None = None,
    span: tuple[float, float] | None = None,
    offset: Function | float | None = None,
) -> Axes:
    """Draw data in one input, and each fit's curve. For a classification, that is its probability.

    Parameters
    ----------
    x, y : arrays of shape (n,)
        The data.
    fits : Solution or mapping
        One fit, or a mapping from labels to fits.
    ax : matplotlib Axes, optional
        Where to draw. By default it is a new figure. The axes are returned.
    features : callable, optional
        It turns a vector of x into the model's columns. By default they are `polynomial_features`.
    truth : callable, optional
        The true curve, to draw beside the fits.
    span : (float, float), optional
        The interval that the curves cover. By default it is that of the data.
    offset : float or callable, optional
        A number or a function of x. It is needed if the fit had an offset.

    Examples
    --------
    >>> import cvxreg as cr
    >>> x, y = [0, 1, 2, 3], [1, 0, 2, 5]
    >>> fit = cr.Problem(cr.SquaredLoss(cr.polynomial_features(x, 2), y)).solve()
    >>> ax = cr.plots.fitted_curves(x, y, {"degree 2": fit})
    """
    x, y = loaded_together(x=x, y=y)
    inputs = _inputs(x, "x", 1)[:, 0]
    labelled = dict(fits) if isinstance(fits, Mapping) else {"fit": fits}
    for fit in labelled.values():
        style.expect(fit, Solution, "each of fits", "a Solution")
    first = next(iter(labelled.values()), None)
    heights, title = _heights(y, first, len(inputs))
    ends = to_floats(exact_array(_span(inputs, 0.0) if span is None else span, "span"))
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise InputError(f"span is {span!r}; it must be two numbers, the lower first")
    grid = np.linspace(ends[0], ends[1], 400)
    curves: list[tuple[str, Floats]] = []
    for label, fit in labelled.items():
        responses = _responses(fit, _margins(fit, grid, given_names(x), features, offset)).reshape(
            len(grid), -1
        )
        titles = [f"{label} for {row}" for row in fit.description.row_names] or [label]
        curves += zip(titles, responses.T, strict=True)

    ax, colours = style.axes(ax), itertools.cycle(COLOURS)
    # With a curve for each class or target, its data has the curve's colour.
    shades = ["0.25"] if heights.shape[1] == 1 else itertools.cycle(COLOURS)
    dots = [
        ax.scatter(inputs, column, 14, shade)
        for column, shade in zip(heights.T, shades, strict=False)
    ]
    entries: list[tuple[Any, str]] = [(dots[0], "data")]
    if truth is not None:
        entries.append((ax.plot(grid, truth(grid), "k--", linewidth=1.2)[0], "truth"))
    drawn: list[Any] = []
    low, high = (-0.5, 1.5) if first is not None and first.classes else _span(heights, 0.5)
    for (label, curve), colour in zip(curves, colours, strict=False):
        # Dashes let a curve show through another that lies on top of it.
        hides = any(np.abs(curve - other).max() <= (high - low) / 400 for other in drawn)
        dashes = (0, (2, 2)) if hides else "-"
        entries.append((ax.plot(grid, curve, color=colour, linestyle=dashes, lw=2)[0], label))
        drawn.append(curve)
    # An overfitted curve may leave the picture; the data must not shrink to a line.
    ax.set_ylim(max(low, ax.get_ylim()[0]), min(high, ax.get_ylim()[1]))
    style.label_axes(ax, (given_names(x) or "x")[0], title)
    style.legend(ax, entries)
    return ax


def decision_boundary(
    X: Any,
    y: Any,
    solution: Solution,
    ax: Axes | None = None,
    *,
    features: Function | None = None,
    truth: Function | None = None,
    offset: Function | float | None = None,
) -> Axes:
    """Draw labelled points in two inputs, and where the class that a fit predicts changes.

    Parameters
    ----------
    X, y : arrays of shapes (n, 2) and (n,)
        The points and their labels.
    solution : Solution
        A classification.
    ax : matplotlib Axes, optional
        Where to draw. By default it is a new figure. The axes are returned.
    features : callable, optional
        It turns rows of X into the model's columns. By default they are `polynomial_features`.
    truth : callable, optional
        The true probability of class 1, or of each class, from which the Bayes boundary is drawn.
    offset : float or callable, optional
        As for `fitted_curves`.

    Examples
    --------
    >>> import cvxreg as cr
    >>> X, y = [[0, 0], [1, 0], [0, 2], [2, 1]], [0, 0, 1, 1]
    >>> fit = cr.Problem(cr.LogisticLoss(X, y) + 0.1 * cr.L2()).solve()
    >>> ax = cr.plots.decision_boundary(X, y, fit)
    """
    X, y = loaded_together(X=X, y=y)
    points = _inputs(X, "X", 2)
    style.expect(solution, Solution, "solution", "a Solution")
    if (classes := solution.classes) is None:
        raise InputError(
            "a decision boundary needs a logistic fit or another with classes, and not the "
            f"{solution.description.loss} loss"
        )
    places = _places(y, classes, len(points))
    # Beyond the data, a logarithm may have no value.
    room = 0 if solution._design is not None and solution._design.add else 0.03
    across, up = np.meshgrid(*(np.linspace(*_span(column, room), 160) for column in points.T))
    grid = np.column_stack([across.ravel(), up.ravel()])
    fitted = _leads(_margins(solution, grid, given_names(X), features, offset), 0, across.shape)

    ax, entries = style.axes(ax), list[tuple[Any, str]]()
    looks = zip(itertools.cycle(COLOURS), itertools.cycle("o^sDvP*"))
    for k, (lead, (colour, marker)) in enumerate(zip(fitted, looks, strict=False)):
        ax.contourf(across, up, lead, [0, np.inf], colors=[colour], alpha=0.12)
        dots = ax.plot(*points[places == k].T, marker, color=colour, markersize=3)[0]
        entries.append((dots, f"y = {classes[k]}"))
    boundaries = [(fitted, "-", "fitted boundary")]
    if truth is not None:
        boundaries.append(
            (_leads(np.asarray(truth(grid)), 0.5, across.shape), "--", "Bayes boundary")
        )
    for leads, dashes, label in boundaries:
        # Class 0's edge is also another's.
        crossing = [lead for lead in leads[1:] if lead.min() < 0 < lead.max()]
        for lead in crossing:
            ax.contour(across, up, lead, [0], colors="k", linestyles=dashes)
        line = ax.plot([], [], "k" + dashes if crossing else " ")[0]
        entries.append((line, label if crossing else f"no {label} in view"))
    style.label_axes(ax, *(given_names(X) or ("x₁", "x₂")))
    style.legend(ax, entries, **style.BELOW)
    return ax


def coefficients(solution: Solution, ax: Axes | None = None) -> Axes:
    """Draw a bar for each coefficient but the intercept. Of more than 40, it draws the largest.

    A fit with `standardize` is drawn in its columns' standard deviations, as its regularizer
    measures it, so that the bars can be compared.

    Parameters
    ----------
    solution : Solution
        The fit.
    ax : matplotlib Axes, optional
        Where to draw. By default it is a new figure. The axes are returned.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, -1], intercept=False)
    >>> ax = cr.plots.coefficients(cr.Problem(loss).solve())
    """
    style.expect(solution, Solution, "solution", "a Solution")
    ax, names, units = style.axes(ax), style.entry_names(solution), solution.description.deviations
    values = (solution.coef * (units or 1)).ravel()
    shown = np.sort(np.argsort(-np.abs(values), kind="stable")[:_MOST_BARS])
    if len(shown) < len(values) and values.any():
        shown = shown[values[shown] != 0]
    places = np.arange(len(shown))
    ax.barh(places, values[shown], color=np.where(values[shown] < 0, ORANGE, BLUE))
    ax.axvline(0, color="0.3", linewidth=0.8)
    labels = [style.shortened(names[j]) for j in shown]
    size = "small" if len(shown) <= 20 else "xx-small"
    ax.set_yticks(places, labels, parse_math=False, usetex=False, fontsize=size)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    which = f"the {len(shown)} largest of {len(values):,}" if len(shown) < len(values) else ""
    style.label_axes(ax, style.STANDARDIZED if units else "coefficient", which)
    return ax


def draw_fit(solution: Solution, loss: Loss, table: Table, ax: Axes) -> Axes:
    """The curve in one input, the decision boundary in two, or else the coefficients."""
    names, recipe = _numeric_inputs(solution), solution._design
    if loss.has_offset or not 1 <= len(names) <= (1 if loss.classes is None else 2):
        return coefficients(solution, ax)
    values = recipe.values(table, recipe.inputs)
    columns = [values[name].reshape(loss.n_rows, 1) for name in names]
    X = named(np.hstack([_inputs(column, "x", 1) for column in columns]), names)
    if loss.classes is None:
        y = named(loss.y.reshape(loss.n_rows, -1), list(map(str, recipe.responses)))
    else:
        y = loss.arguments()["y"]
    return (fitted_curves if len(names) == 1 else decision_boundary)(X, y, solution, ax)


def _numeric_inputs(fit: Solution) -> list[str]:
    """The columns of a table that the fit's were made of; none if any is a category."""
    variables = [] if fit._design is None else fit._design.inputs
    if any(each.levels is not None for each in variables):
        return []
    return list(dict.fromkeys(each.name for each in variables))


def _inputs(given: Any, name: str, count: int) -> Any:
    values = to_floats(exact_matrix(given, name))
    if values.shape[1] != count:
        raise InputError(
            f"{name} has {values.shape[1]} columns; it must have {count}: the inputs, before any "
            "features are made of them"
        )
    return dense(values)


def _places(y: Any, classes: tuple[Any, ...], rows: int) -> Integers:
    """Of each label in `classes`."""
    labels = one_per_row(raw_array(y, "y"), "y", rows).tolist()
    for row, label in enumerate(labels):
        if label not in classes:
            raise InputError(f"y[{row}] is {label!r}, but the fit's classes are {classes}")
    return np.array(list(map(classes.index, labels)))


def _heights(y: Any, fit: Solution | None, rows: int) -> tuple[Floats, str]:
    """The data, with a column for each of a fit's curves; and the title of their axis."""
    if fit is None or fit.classes is None:
        values = to_floats(exact_array(y, "y"))
        title = "y" if values.size > rows else (given_names(y) or "y")[0]
        is_several = fit is not None and values.shape == (rows, len(fit.description.row_names))
        return values if is_several else one_per_row(values, "y", rows)[:, None], title
    ones = _places(y, fit.classes, rows)[:, None] == np.arange(len(fit.classes))
    if fit.description.row_names:
        return np.where(ones, 1.0, np.nan), "probability"
    kind = "probability of {}" if LOSSES[fit.description.loss].gives_probabilities else "1 for {}"
    return ones[:, 1:] * 1.0, kind.format(fit.classes[1])


def _span(values: Any, margin: float) -> tuple[float, float]:
    low, high = values.min(), values.max()
    room = (high - low) * margin if high > low else abs(high) / 2 or 1.0
    return low - room, high + room


def _leads(scores: Floats, even: float, shape: tuple[int, ...]) -> list[Floats]:
    """By how much each class beats the others. One column is class 1's, and is `even` at a tie."""
    scores = scores.reshape(math.prod(shape), -1)
    if scores.shape[1] == 1:
        scores = np.hstack([np.full_like(scores, even), scores])
    best_other = (np.delete(scores, k, axis=1).max(axis=1) for k in range(scores.shape[1]))
    return [(own - other).reshape(shape) for own, other in zip(scores.T, best_other, strict=True)]


def _responses(fit: Solution, margins: Floats) -> Floats:
    loss = LOSSES[fit.description.loss]
    if not loss.gives_probabilities:
        return loss.predicted(margins)
    return loss.probabilities(margins)[:, 0 if fit.description.row_names else 1 :]


def _margins(
    fit: Solution, inputs: Floats, names: Any, features: Function | None, offset: Any
) -> Floats:
    columns = np.asarray(features(inputs)) if features else _columns(fit, inputs, names)
    if offset is None and fit.description.has_offset:
        raise InputError("the fit had an offset; give offset, as a number or a function of x")
    if offset is not None and not callable(offset):
        shape = (len(inputs), *np.shape(fit.intercept))
        return fit._margins(columns, np.full(shape, float(exact_number(offset, "offset"))))
    return fit._margins(columns, None if offset is None else offset(inputs))


def _columns(fit: Solution, inputs: Floats, names: Any) -> Any:
    """What the fit predicts from: a table of the inputs, if its columns were made of one."""
    inputs, own = inputs.reshape(len(inputs), -1), _numeric_inputs(fit)
    if len(own) == inputs.shape[1]:
        return dict(zip(names if set(names or ()) == set(own) else own, inputs.T, strict=True))
    polynomial = as_polynomial(fit.names)
    if polynomial is None or len(polynomial.inputs) != inputs.shape[1]:
        raise InputError(
            "the fit's columns are not named as polynomial_features names them; give features, the "
            "function that makes them from the inputs"
        )
    return polynomial.at(inputs)
