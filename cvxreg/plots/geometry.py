"""In two coefficients: the contour of the loss that just touches the set r(θ) ≤ C."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, nearest_float
from ..errors import InputError, NoMinimizerError
from ..model.losses.base import Loss
from ..problem import Problem
from ..program.function import Function
from ..study.comparison import split
from ..study.named_forms import NamedForms
from . import style
from .style import BLUE, GREY, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def loss_contours(problem: Problem, ax: Axes | None = None, *, r: Any = None) -> Axes:
    """The loss's contours, the L2, L1 or L0 set, and the solution where they touch.

    The problem has two columns, and a budget or a penalty; a penalty is drawn as its matching
    budget. The intercept takes its best value at each point. `r` is as for `compare`.
    """
    objective, constraints, term = split(problem, r)
    if problem.loss.n_columns != 2:
        raise InputError(f"contours need two columns, but X has {problem.loss.n_columns}")
    forms = NamedForms.of(objective, term.regularizer, constraints, None, None)
    solved = forms.solve(problem)
    best, C = solved.solution.coef, float(getattr(term, "C", closest(forms.r_value(solved))))
    try:
        free = Problem(objective).solve().coef
    except NoMinimizerError:
        free = None
    view = _view(forms, C, [best] if free is None else [best, free])
    across, up = np.meshgrid(*(np.linspace(low, high, 121) for low, high in view))
    grid = np.column_stack([across.ravel(), up.ravel()])
    values = _objective(forms.rest, np.vstack([grid, best]))
    heights, touching = values[:-1].reshape(across.shape), values[-1]

    ax = style.axes(ax)
    for line in (ax.axhline, ax.axvline):
        line(0, color="0.8", linewidth=0.8, zorder=0)
    entries = [(_draw_set(ax, forms, C, view), f"{forms.r.formula()} ≤ {C:.3g}")]
    gaps = [gap.reshape(across.shape) for gap in _gaps(forms.rest, grid) if gap.max() > 0]
    if gaps:
        ax.contourf(across, up, np.max(gaps, axis=0), [0, np.inf], colors="k", alpha=0.08)
        for gap in gaps:  # Each has its own line, since an equality leaves no area to show.
            ax.contour(across, up, gap, [0], colors="k", linewidths=0.8, linestyles=":")
        entries.append((ax.fill([], [], "k", alpha=0.08)[0], "ruled out by other constraints"))
    floor = min(heights.min(), touching)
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
    style.legend(ax, entries, **style.BELOW)
    return ax


def _reach(forms: NamedForms, C: float, directions: Floats) -> Floats:
    """How many times each direction fits in a convex r's set."""
    sizes = _values(forms.function, directions)
    ratios = np.divide(C, sizes, out=np.full(len(sizes), np.inf), where=sizes > 0)
    return np.sqrt(ratios) if forms.r.kind == "l2" else ratios


def _view(forms: NamedForms, C: float, points: list[Floats]) -> Floats:
    """The limits of each axis: square, unless the coefficients' scales are far apart."""
    reach = _reach(forms, C, np.eye(2))
    reach[np.isinf(reach)] = 0
    if not forms.r.is_convex:
        reach = np.abs(points).max(axis=0) / 3
    low, high = np.min([*points, -reach], axis=0), np.max([*points, reach], axis=0)
    widths = high - low
    if widths.min() == 0 or widths.max() < 10 * widths.min():
        widths[:] = widths.max() or 1.0
    return ((low + high) / 2)[:, None] + np.outer(widths, [-0.7, 0.7])


def _draw_set(ax: Axes, forms: NamedForms, C: float, view: Floats) -> Any:
    if not forms.r.is_convex and 1 <= C < 2:
        ax.axhline(0, color=BLUE, linewidth=3)
        return ax.axvline(0, color=BLUE, linewidth=3)
    if not forms.r.is_convex and C < 1:
        return ax.plot(0, 0, "o", color=BLUE, markersize=11)[0]
    angles = np.radians(np.arange(360))
    directions = np.column_stack([np.cos(angles), np.sin(angles)]).round(12) * np.ptp(view, axis=1)
    outline = directions * np.minimum(_reach(forms, C, directions), 100)[:, None]
    return ax.fill(*outline.T, facecolor=(BLUE, 0.25), edgecolor=BLUE, linewidth=1.5)[0]


def _values(function: Function, points: Floats) -> Floats:
    parts = zip(function.parts, (points, np.abs(points), points**2), strict=True)
    terms = [closest(w) * values[:, j] for part, values in parts for j, w in part.items()]
    return sum(terms, np.zeros(len(points)))


def _gaps(problem: Problem, points: Floats) -> list[Floats]:
    """For each side of each convex constraint: positive where it fails."""
    program = problem.program
    limited = [(_values(c.function, points), c.lower, c.upper) for c in program.conditions]
    limited += [(points[:, j], program.lower[j], program.upper[j]) for j in range(2)]
    gaps = [closest(low) - values for values, low, _ in limited if low is not None]
    gaps += [values - closest(high) for values, _, high in limited if high is not None]
    return gaps


def _objective(problem: Problem, points: Floats) -> Floats:
    """In floats, and up to a constant."""
    loss, penalties = problem.loss, _values(problem.program.cost, points)
    if not loss.is_quadratic:
        blocks = np.array_split(points, 1 + len(points) * loss.n_rows // 1_000_000)
        return np.concatenate([_log_loss(loss, block) for block in blocks]) + penalties
    gram = loss.centred_equations()
    G = np.array([[nearest_float(entry) for entry in gram.column(j)[:2]] for j in range(2)])
    c = np.array([nearest_float(entry) for entry in gram.c[:2]])
    return ((points @ G - 2 * c) * points).sum(axis=1) + penalties


def _log_loss(loss: Loss, points: Floats) -> Floats:
    weights = np.ones(loss.n_rows) if loss.sample_weight is None else loss.sample_weight
    weights, margins, y = weights / weights.sum(), (loss.X @ points.T).T, loss.y
    if loss.intercept:
        # At the best intercept, the mean probability is the share of class 1.
        low, high = -margins.max(axis=1) - 40, -margins.min(axis=1) + 40
        for _ in range(24):
            middle = (low + high) / 2
            above = expit(margins + middle[:, None]) @ weights > y @ weights
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        margins = margins + low[:, None]
    return np.logaddexp(0, (1 - 2 * y) * margins) @ weights
