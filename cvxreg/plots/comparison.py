"""The picture of a budget and its matching penalty."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..problem import Problem
from ..study.comparison_result import Comparison
from ..study.grids import choose_grid
from ..study.named_forms import split_named
from ..study.paths import path
from . import style
from .curves import draw_budgets
from .geometry import draw_contours
from .style import BLUE, GREEN, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def verdict(result: Comparison) -> str:
    budget = f"C = {float(result.C):g}"
    if result.lam is None or math.isinf(result.lam):
        return f"no finite λ matches {budget}"
    relation = "matches" if result.coincide else "does not match"
    return f"λ = {float(result.lam):g} {relation} {budget}"


def draw_comparison(result: Comparison, ax: Axes, **solving: Any) -> Axes:
    """For two coefficients, the contour that touches the budget's set; else the curve of pairs."""
    problem = result.constrained_problem or result.penalized_problem
    assert problem is not None
    if problem.loss.layout.coef_shape != (2,):
        style.legend(ax, _draw_pair(result, problem, ax, solving))
        return ax
    points = [] if result.penalized is None else [result.penalized.coef]
    entries = draw_contours(problem, ax, result.r, *points)
    for point in points:
        ring = ax.plot(*point, "o", color=GREEN, fillstyle="none", ms=12, mew=1.5, zorder=5)[0]
        entries.append((ring, f"solution with the penalty λ = {float(result.lam):g}"))
    style.legend(ax, entries, **style.BELOW)
    return ax


def _draw_pair(
    result: Comparison, problem: Problem, ax: Axes, solving: dict[str, Any]
) -> list[tuple[Any, str]]:
    """The curve from λ to C, with the compared pair marked. It gives the entries of its legend."""
    forms = split_named(problem, result.r, **solving)[0]
    rest, C, lams = forms.rest, float(result.C), None
    own = [] if result.penalized is None else [result.lam]
    if result.r.is_convex:
        # With the pair's own λ on the grid, the curve is exact where it is marked.
        lams = [*choose_grid(forms, None, None, None, 30).values, *own]
    curve = path(rest.objective, result.r, lams=lams, constraints=rest.constraints, **solving)
    entries = draw_budgets(curve, ax)
    for lam in map(float, own):
        if lam == 0 and result.coincide:  # Every slack budget matches λ = 0.
            ax.plot([0, 0], [curve.r_values[-1], C], color=BLUE, lw=3, zorder=4, clip_on=False)
        if lam > (last := np.nanmax(curve.lams)):  # L0's least size holds for every greater λ.
            ax.plot([last, lam], [curve.r_values.min()] * 2, color=BLUE)
            ax.set_xlim(right=1.2 * lam)
        mark = ax.plot(lam, C, "o", color=ORANGE, mec="k", zorder=5, clip_on=False)[0]
        entries.append((mark, f"λ = {lam:g}, C = {C:g}"))
    return entries
