"""Pictures along a range of λ or C."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..study.cross_validation import CrossValidation
from ..study.paths import Path
from . import style
from .style import AXIS_TITLES, BLUE, COLOURS, GREEN, GREY, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coefficient_path(path: Path, ax: Axes | None = None, *, against: str | None = None) -> Axes:
    """Each coefficient against "lam" or "budget"; by default, the one that the path set.

    The ten largest are named. With `standardize`, they are in their columns' standard deviations.
    """
    style.expect(path, Path, "path", "the result of cvxreg.path")
    against = path.over if against is None else against
    if against not in ("lam", "budget"):
        raise InputError(f"against is {against!r}; it must be 'lam' or 'budget'")
    ax = style.axes(ax)
    values = path.lams if against == "lam" else path.budgets
    order = _finite_in_order(values)
    x, coefs = values[order], path.coefs[order] * path.units
    heights = np.abs(coefs).max(axis=0, initial=0)
    largest = np.argsort(-heights, kind="stable")[: len(COLOURS)]
    named = sorted(largest[heights[largest] > 0].tolist())
    others = sorted(set(range(len(heights))) - set(named))
    marks: dict[str, Any] = {"marker": "o", "markersize": 3} if len(x) <= 25 else {}
    if not path.r.is_convex:  # Nothing lies between two subsets.
        marks["drawstyle"] = "steps-post" if against == "budget" else "steps-mid"

    ax.axhline(0, color="0.8", linewidth=0.8, zorder=0)
    entries = [
        (ax.plot(x, coefs[:, j], color=colour, zorder=3, **marks)[0], path.names[j])
        for j, colour in zip(named, COLOURS, strict=False)
    ]
    if others:
        # One line stands for all those that never leave zero, which may be thousands.
        drawn = [j for j in others if heights[j]] or others[:1]
        lines = ax.plot(x, coefs[:, drawn], color="0.7", linewidth=0.7, **marks)
        entries.append((lines[0], path.names[others[0]] if len(others) == 1 else _rest(others)))
    _set_x(ax, x, path.r.is_convex or against == "lam")
    standardized = (path.units != 1).any()
    title = "coefficient × its column's standard deviation" if standardized else "coefficient"
    style.label_axes(ax, AXIS_TITLES[against], title)
    style.legend(ax, entries, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def budget_curve(path: Path, ax: Axes | None = None) -> Axes:
    """The budget C that matches each penalty λ."""
    style.expect(path, Path, "path", "the result of cvxreg.path")
    ax = style.axes(ax)
    # A slack budget is drawn as what the fit uses of it, which is what λ = 0 matches.
    lams, sizes = path.lams, path.r_values
    order = _finite_in_order(lams)
    marks: dict[str, Any] = {"marker": "o", "markersize": 3} if len(order) <= 25 else {}
    if path.r.is_convex:
        ax.set_yscale(
            **style.scale_for(sizes[order]) if path.r.kind == "l2" else {"value": "linear"}
        )
    else:
        marks["drawstyle"] = "steps-post" if path.over == "budget" else "steps-mid"
        style.whole_ticks(ax.yaxis)
        for k in np.unique(sizes[np.isnan(lams)]):
            line = ax.axhline(k, color=ORANGE, linestyle=":")
            style.legend(ax, [(line, "no λ gives this size")])
    ax.plot(lams[order], sizes[order], color=BLUE, **marks)
    _set_x(ax, lams[order], True)
    style.label_axes(ax, AXIS_TITLES["lam"], f"matching budget C = {path.r.formula()}")
    return ax


def validation_curve(result: CrossValidation, ax: Axes | None = None) -> Axes:
    """Training and validation error, with one standard error on each side, and the two choices."""
    style.expect(result, CrossValidation, "result", "the result of cvxreg.cross_validate")
    ax = style.axes(ax)
    values = result.lams if result.lams is not None else result.budgets
    assert values is not None
    order = _finite_in_order(np.where(np.isfinite(result.errors), values, np.nan))
    x, errors, spread = values[order], result.errors[order], result.standard_errors[order]
    marks: dict[str, Any] = {"marker": "o", "markersize": 3} if len(x) <= 25 else {}
    band = ax.fill_between(x, errors - spread, errors + spread, color=ORANGE, alpha=0.15, lw=0)
    entries = [
        ((band, *ax.plot(x, errors, color=ORANGE, **marks)), "validation ± one standard error"),
        (ax.plot(x, result.training_errors[order], color=BLUE, **marks)[0], "training"),
    ]
    symbol = "λ" if result.over == "lam" else "C"
    for title, choice, colour, dashes in (
        ("minimum", result.minimum, GREY, "--"),
        ("within one standard error", result.one_se, GREEN, ":"),
    ):
        at = values[choice.position]
        line = ax.axvline(at, color=colour, linestyle=dashes, linewidth=1.3)
        entries.append((line, f"{title}: {symbol} = {at:.3g}"))
    _set_x(ax, x, result.r.is_convex or result.over == "lam")
    if errors.max() > 30 * errors.min() > 0:
        # An interpolating fit's training error would take up the whole picture.
        lowest = max(result.training_errors[order].min(), errors.min() / 100)
        ax.set(yscale="log", ylim=(min(lowest, errors.min()) / 1.5, errors.max() * 3))
    style.label_axes(ax, AXIS_TITLES[result.over], result.measure)
    style.legend(ax, entries, framealpha=1)
    return ax


def _rest(columns: list[int]) -> str:
    return f"{len(columns):,} others"


def _finite_in_order(values: Any) -> Any:
    order = np.argsort(values, kind="stable")
    return order[np.isfinite(values[order])]


def _set_x(ax: Axes, x: Any, continuous: bool) -> None:
    if not continuous:
        style.whole_ticks(ax.xaxis)
        return
    ax.set_xscale(**style.scale_for(x))
    if len(x) and x[0] == 0 < x[-1] and ax.get_xscale() == "symlog":
        ax.set_xlim(0, x[-1] * 1.2)
