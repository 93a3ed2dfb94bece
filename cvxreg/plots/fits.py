"""Pictures of fits among their data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..model.features import polynomial_features
from ..model.inputs import exact_array, exact_matrix, given_names, one_per_row, raw_array, to_floats
from ..solution import Solution
from . import style
from .style import BLUE, COLOURS, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Function = Callable[[Any], Any]


def fitted_curves(
    x: Any,
    y: Any,
    fits: Solution | Mapping[str, Solution],
    ax: Axes | None = None,
    *,
    features: Function | None = None,
    truth: Function | None = None,
    span: tuple[float, float] | None = None,
) -> Axes:
    """The data in one input x, and the curve of each fit. For a classification, its probability.

    `fits` is a solution, or a mapping from labels to solutions. `features` turns a vector of x
    into the model's columns; by default they are `polynomial_features`. `truth` is the true curve.
    The curves cover the data, or else the interval `span`.
    """
    inputs = _inputs(x, "x", 1)[:, 0]
    labelled = dict(fits) if isinstance(fits, Mapping) else {"fit": fits}
    for fit in labelled.values():
        style.expect(fit, Solution, "each of fits", "a Solution")
        fit.description.require_version_one("fitted_curves")
    classes = next((fit.classes for fit in labelled.values()), None)
    if classes is None:
        heights = to_floats(one_per_row(exact_array(y, "y"), "y", len(inputs)))
    else:
        heights = _is_class_one(y, classes, len(inputs)) * 1.0
    ends = to_floats(exact_array(_span(inputs, 0.0) if span is None else span, "span"))
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise InputError(f"span is {span!r}; it must be two numbers, the lower first")
    grid = np.linspace(ends[0], ends[1], 400)
    curves = {label: _response(fit, grid, features) for label, fit in labelled.items()}

    ax = style.axes(ax)
    entries: list[tuple[Any, str]] = [(ax.scatter(inputs, heights, 14, "0.25", zorder=3), "data")]
    if truth is not None:
        entries.append((ax.plot(grid, truth(grid), "k--", linewidth=1.2)[0], "truth"))
    drawn: list[Any] = []
    for (label, curve), colour in zip(curves.items(), itertools.cycle(COLOURS)):
        # Dashes let a curve show through another that lies on top of it.
        hides = any(np.abs(curve - other).max() <= np.ptp(heights) / 200 for other in drawn)
        dashes = (0, (2, 2)) if hides else "-"
        entries.append((ax.plot(grid, curve, color=colour, linestyle=dashes, lw=2)[0], label))
        drawn.append(curve)
    # An overfitted curve may leave the picture; the data must not shrink to a line.
    low, high = _span(heights, 0.5)
    ax.set_ylim(max(low, ax.get_ylim()[0]), min(high, ax.get_ylim()[1]))
    height = "y" if classes is None else f"probability of {classes[1]}"
    style.label_axes(ax, (given_names(x) or "x")[0], height)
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
) -> Axes:
    """Labelled points in two inputs, and where a logistic fit's probability is one half.

    `features` turns rows of the two inputs into the model's columns; by default they are
    `polynomial_features`. `truth` gives the true probability of class 1, for the Bayes boundary.
    """
    points = _inputs(X, "X", 2)
    style.expect(solution, Solution, "solution", "a Solution")
    solution.description.require_version_one("decision_boundary")
    if solution.classes is None:
        raise InputError("a decision boundary needs a logistic fit")
    ones = _is_class_one(y, solution.classes, len(points))
    across, up = np.meshgrid(*(np.linspace(*_span(column, 0.03), 160) for column in points.T))
    grid = np.column_stack([across.ravel(), up.ravel()])
    fitted = _response(solution, grid, features).reshape(across.shape)

    ax = style.axes(ax)
    ax.contourf(across, up, fitted, [-1, 0.5, 2], colors=[BLUE, ORANGE], alpha=0.12)
    entries: list[tuple[Any, str]] = [
        (ax.plot(*points[rows].T, marker, color=colour, markersize=3)[0], f"y = {label}")
        for rows, colour, marker, label in zip(
            (~ones, ones), (BLUE, ORANGE), "o^", solution.classes, strict=True
        )
    ]
    boundaries = [(fitted, "-", "fitted boundary")]
    if truth is not None:
        boundaries.append((np.reshape(truth(grid), across.shape), "--", "Bayes boundary"))
    for probability, dashes, label in boundaries:
        if probability.min() < 0.5 < probability.max():
            ax.contour(across, up, probability, [0.5], colors="k", linestyles=dashes)
            entries.append((ax.plot([], [], "k" + dashes)[0], label))
        else:
            entries.append((ax.plot([], [], " ")[0], f"no {label} in view"))
    style.label_axes(ax, *(given_names(X) or ("x₁", "x₂")))
    style.legend(ax, entries, **style.BELOW)
    return ax


def _inputs(given: Any, name: str, count: int) -> Any:
    values = to_floats(exact_matrix(given, name))
    if values.shape[1] != count:
        raise InputError(
            f"{name} has {values.shape[1]} columns; it must have {count}: the inputs, before any "
            "features are made of them"
        )
    return values.toarray() if sparse.issparse(values) else values


def _is_class_one(y: Any, classes: tuple[Any, Any], rows: int) -> Any:
    labels = one_per_row(raw_array(y, "y"), "y", rows).tolist()
    for row, label in enumerate(labels):
        if label not in classes:
            raise InputError(f"y[{row}] is {label!r}, but the fit's classes are {classes}")
    return np.array([label == classes[1] for label in labels])


def _span(values: Any, margin: float) -> tuple[float, float]:
    low, high = values.min(), values.max()
    room = (high - low) * margin if high > low else abs(high) / 2 or 1.0
    return low - room, high + room


def _response(fit: Solution, inputs: Any, features: Function | None) -> Any:
    columns = np.asarray(features(inputs) if features else _polynomial(fit, inputs))
    return fit.predict(columns) if fit.classes is None else fit.predict_proba(columns)[:, 1]


def _polynomial(fit: Solution, inputs: Any) -> Any:
    """The monomials that the fit's columns are. Their names say so, and nothing is guessed."""
    count, bias = 1 if inputs.ndim == 1 else inputs.shape[1], fit.names[0] == "1"
    variables = fit.names[bias : bias + count]
    if len(fit.names) == count and not bias:
        return inputs.reshape(len(inputs), count)
    degree = 1
    while math.comb(count + degree, count) - 1 + bias < len(fit.names):
        degree += 1
    if len(variables) == count:
        columns = polynomial_features(inputs, degree, bias=bias, names=variables)
        if columns.names == tuple(fit.names):
            return columns
    raise InputError(
        "the fit's columns are not named as polynomial_features names them; give features, the "
        "function that makes them from the inputs"
    )
