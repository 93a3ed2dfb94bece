"""In two coefficients: the contour of the loss that just touches the set r(θ) ≤ C."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arithmetic.balls import Field, rough
from ..arithmetic.precision import precision
from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, nearest_float
from ..errors import InputError, NoMinimizerError
from ..model.losses.base import Loss
from ..model.losses.squared import SquaredLoss
from ..problem import Problem
from ..program.function import Function
from ..program.standard_form import blocks_of
from ..solution import Solution
from ..study.named_forms import NamedForms, split_named
from ..study.printing import loss_in_words
from . import style
from .style import BLUE, GREY, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AROUND = np.vstack([np.eye(2), -np.eye(2)])
_GOLDEN = (math.sqrt(5) - 1) / 2


def loss_contours(problem: Problem, ax: Axes | None = None, *, r: Any = None) -> Axes:
    """Draw the loss's contours, the set r(θ) ≤ C, and the solution where they touch.

    The intercept takes its best value at each point.

    Parameters
    ----------
    problem : Problem
        It has two columns, and a budget or a penalty. A penalty is drawn as its matching budget.
    ax : matplotlib Axes, optional
        Where to draw. By default it is a new figure. The axes are returned.
    r : regularizer, optional
        Which regularizer to draw, if the problem has several.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> ax = cr.plots.loss_contours(cr.Problem(loss, [cr.L1() <= 1]))
    """
    ax = style.axes(ax)
    style.legend(ax, draw_contours(problem, ax, r), **style.BELOW)
    return ax


def draw_contours(problem: Problem, ax: Axes, r: Any, *marked: Floats) -> list[tuple[Any, str]]:
    """`loss_contours`, with the `marked` points in view. It gives the entries of its legend."""
    forms, own_C, _ = split_named(problem, r)
    if problem.loss.n_columns != 2:
        raise InputError(f"contours need two columns, but X has {problem.loss.n_columns}")
    if problem.loss.layout.row_names:
        raise InputError(
            f"contours need two coefficients, but with {loss_in_words(problem.loss)} coef has "
            f"{problem.loss.layout.n_rows} rows"
        )
    solved = forms.solve(problem)
    best, C = (
        solved.solution.coef,
        closest(forms.r_value(solved)) if own_C is None else float(own_C),
    )
    try:
        free = Problem(forms.rest.objective).solve().coef
    except NoMinimizerError:
        free = None
    outline = partial(_outline, forms, C, _centre(forms))
    view = _view(forms, outline(_AROUND), [best, best if free is None else free, *marked])
    across, up = np.meshgrid(*(np.linspace(low, high, 121) for low, high in view))
    grid = np.column_stack([across.ravel(), up.ravel()])
    values = _objective(forms.rest, np.vstack([grid, best]), solved.solution)
    heights, touching = values[:-1].reshape(across.shape), values[-1]

    for line in (ax.axhline, ax.axvline):
        line(0, color="0.8", linewidth=0.8, zorder=0)
    entries = [(_draw_set(ax, forms, C, outline, view), f"{forms.r.formula()} ≤ {C:.3g}")]
    gaps = [gap.reshape(across.shape) for gap in _gaps(forms.rest, grid) if gap.max() > 0]
    if gaps:
        ax.contourf(across, up, np.max(gaps, axis=0), [0, np.inf], colors="k", alpha=0.08)
        for gap in gaps:  # Each has its own line, since an equality leaves no area to show.
            ax.contour(across, up, gap, [0], colors="k", linewidths=0.8, linestyles=":")
        entries.append((ax.fill([], [], "k", alpha=0.08)[0], "ruled out by other constraints"))
    floor = min(heights.min(), touching)
    heights = np.minimum(heights, floor + 1e6 * (np.median(heights) - floor))  # eᵐ may overflow.
    # Evenly spaced for a quadratic, and the one through the solution is among them.
    slack = free is not None and np.array_equal(free, best)
    step = (heights.max() - floor) / 100 if slack else (touching - floor) / 9
    levels = np.unique(floor + step * np.arange(1, 8) ** 2)
    ax.contour(across, up, heights, levels, colors="0.65", linewidths=0.7, linestyles="-")
    what = "loss and other penalties" if forms.rest.penalties else "loss"
    entries.append((ax.plot([], [], color="0.65", linewidth=0.7)[0], f"contours of the {what}"))
    if not slack:
        ax.contour(across, up, heights, [touching], colors=ORANGE, linestyles="-")
    if free is not None:
        entries.append(
            (ax.plot(*free, "+", color=GREY, markersize=9, mew=2)[0], "unconstrained minimum")
        )
    dot = ax.plot(*best, "o", color=ORANGE, markeredgecolor="k", zorder=5)[0]
    entries.append((dot, f"solution ({best[0]:.3g}, {best[1]:.3g})"))
    square = math.isclose(*np.ptp(view, axis=1))
    ax.set(xlim=view[0], ylim=view[1], aspect="equal" if square else "auto")
    style.label_axes(ax, *(f"coefficient of {name}" for name in problem.loss.names))
    return entries


def _centre(forms: NamedForms) -> Floats:
    """The nearest point to the origin at which r is zero."""
    if not forms.r.is_convex:
        return np.zeros(2)
    distance = SquaredLoss(np.eye(2), [0, 0], intercept=False, names=forms.loss.names)
    return Problem(distance, [forms.r <= 0]).solve().coef


def _outline(
    forms: NamedForms, C: float, centre: Floats, directions: Floats, most: float = np.inf
) -> Floats:
    """Where each direction leaves a convex r's set, or `most` times it if that is nearer."""
    sizes = _values(forms.function, centre + directions)
    ratios = np.divide(C, sizes, out=np.full(len(sizes), np.inf), where=sizes > 0)
    reach = np.minimum(np.sqrt(ratios) if forms.r_is_quadratic else ratios, most)
    return centre + directions * np.where(np.isfinite(reach), reach, 0)[:, None]


def _view(forms: NamedForms, ends: Floats, points: list[Floats]) -> Floats:
    """The limits of each axis: square, unless the coefficients' scales are far apart."""
    if not forms.r.is_convex:
        ends = _AROUND * np.abs(points).max(axis=0) / 3
    low, high = np.min([*points, *ends], axis=0), np.max([*points, *ends], axis=0)
    widths = high - low
    if widths.min() == 0 or widths.max() < 10 * widths.min():
        widths[:] = widths.max() or 1.0
    return ((low + high) / 2)[:, None] + np.outer(widths, [-0.7, 0.7])


def _draw_set(
    ax: Axes, forms: NamedForms, C: float, outline: Callable[..., Floats], view: Floats
) -> Any:
    if not forms.r.is_convex and len(counted := forms.counted) > math.floor(C):
        if len(counted) - math.floor(C) == 2:
            return ax.plot(0, 0, "o", color=BLUE, markersize=11)[0]
        return [(ax.axvline, ax.axhline)[j](0, color=BLUE, linewidth=3) for j in counted][-1]
    angles = np.radians(np.arange(360))
    directions = np.column_stack([np.cos(angles), np.sin(angles)]).round(12) * np.ptp(view, axis=1)
    edge = outline(directions, 100)
    return ax.fill(*edge.T, facecolor=(BLUE, 0.25), edgecolor=BLUE, linewidth=1.5)[0]


def _values(function: Function, points: Floats) -> Floats:
    values = np.zeros(len(points))
    with precision(64):
        for block in blocks_of([function]):
            formula, rows = block.formula, block.rows
            m = points[:, block.variables] @ rows.matrix.floats()[:, :-1].T - rough(rows.levels)
            # A formula with a constant Hessian takes one run at a time.
            runs = [m.ravel()] if formula.hessian is None else m
            heights = np.reshape([formula.h(each) for each in runs], (len(points), -1))
            values += heights @ block.weights(Field.FLOATS)[:: formula.length]
    return values


def _gaps(problem: Problem, points: Floats) -> list[Floats]:
    """For each side of each convex constraint: positive where it fails."""
    program = problem.program
    limited = [(_values(c.function, points), c.lower, c.upper) for c in program.constraints]
    limited += [(points[:, j], program.lower[j], program.upper[j]) for j in range(2)]
    gaps = [closest(low) - values for values, low, _ in limited if low is not None]
    gaps += [values - closest(high) for values, _, high in limited if high is not None]
    return gaps


def _objective(problem: Problem, points: Floats, fit: Solution) -> Floats:
    """In floats, and up to a constant."""
    loss = problem.loss
    penalties = sum(
        float(p.lam) * _values(loss.read(p.regularizer), points) for p in problem.penalties
    )
    if not loss.is_quadratic:
        blocks = np.array_split(points, 1 + len(points) * loss.n_rows // 1_000_000)
        return np.concatenate([_profile(loss, block, fit) for block in blocks]) + penalties
    gram = loss.centred_equations()
    G = np.array([[nearest_float(entry) for entry in gram.column(j)[:2]] for j in range(2)])
    c = np.array([nearest_float(entry) for entry in gram.c[:2]])
    return ((points @ G - 2 * c) * points).sum(axis=1) + penalties


def _profile(loss: Loss, points: Floats, fit: Solution) -> Floats:
    """The loss at each point's best intercept, by golden-section search."""
    weights = loss.row_weights / (loss.row_weights.sum() if loss.is_mean else 1)
    moves, kept = (loss.X @ (points - fit.coef).T).T, weights > 0
    margins = loss.margins(fit.coef, fit.intercept) + moves

    def at(shifts: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return loss.row_losses(margins + shifts[:, None])[:, kept] @ weights[kept]

    if not loss.intercept:
        return at(np.zeros(len(points)))
    # The best intercept moves against the margins, and no further than some row's does.
    near, far = -moves[:, kept].max(axis=1), -moves[:, kept].min(axis=1)
    inner = far + _GOLDEN * (near - far)
    least = at(inner)
    for _ in range(24):
        trial = near + far - inner
        is_better = (values := at(trial)) < least
        near, far = np.where(is_better, inner, trial), np.where(is_better, far, near)
        inner, least = np.where(is_better, trial, inner), np.minimum(values, least)
    return least
