"""Pictures along a range of λ or C."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arithmetic.rounding import Floats
from ..errors import InputError
from ..study.cross_validation_result import CrossValidation
from ..study.paths import Path
from . import style
from .style import AXIS_TITLES, BLUE, COLOURS, GREEN, GREY, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coefficient_path(path: Path, ax: Axes | None = None, *, against: str | None = None) -> Axes:
    """Draw each coefficient along a path, and name the ten largest.

    With `standardize`, they are in their columns' standard deviations. A lasso path bends at its
    knots, whatever its grid.

    Parameters
    ----------
    path : Path
        What `cvxreg.path` returned.
    ax : matplotlib Axes, optional
        Where to draw. By default it is a new figure. The axes are returned.
    against : {"lam", "budget"}, optional
        The horizontal axis. By default it is the one that the path varied.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> ax = cr.plots.coefficient_path(cr.path(loss, cr.L1(), lams=[6, 1]))
    """
    style.expect(path, Path, "path", "the result of cvxreg.path")
    against = path.over if against is None else against
    if against not in ("lam", "budget"):
        raise InputError(f"against is {against!r}; it must be 'lam' or 'budget'")
    ax = style.axes(ax)
    own = path.lams if against == "lam" else path.budgets
    _set_x(ax, np.sort(own[np.isfinite(own)]), path.r.is_convex or against == "lam")
    x, coefs, marks = _lines(ax, path, against, lambda each: each.coefs * each.units)
    names = style.entry_names(path.solutions[0])
    heights = np.abs(coefs).max(axis=0, initial=0)
    largest = np.argsort(-heights, kind="stable")[: len(COLOURS)]
    named = sorted(largest[heights[largest] > 0].tolist())
    others = sorted(set(range(len(heights))) - set(named))

    ax.axhline(0, color="0.8", linewidth=0.8, zorder=0)
    entries = [
        (ax.plot(x, coefs[:, j], color=colour, zorder=3, **marks)[0], names[j])
        for j, colour in zip(named, COLOURS, strict=False)
    ]
    if others:
        # One line stands for all those that never leave zero, which may be thousands.
        drawn = [j for j in others if heights[j]] or others[:1]
        lines = ax.plot(x, coefs[:, drawn], color="0.7", linewidth=0.7, **marks)
        entries.append((lines[0], names[others[0]] if len(others) == 1 else _rest(others)))
    standardized = (path.units != 1).any()
    title = style.STANDARDIZED if standardized else "coefficient"
    style.label_axes(ax, AXIS_TITLES[against], title)
    style.legend(ax, entries, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def budget_curve(path: Path, ax: Axes | None = None) -> Axes:
    """Draw the budget C that matches each penalty λ.

    Parameters
    ----------
    path : Path
        What `cvxreg.path` returned.
    ax : matplotlib Axes, optional
        Where to draw. By default it is a new figure. The axes are returned.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([0, 1, 2], [1, 3, 5])
    >>> ax = cr.plots.budget_curve(cr.path(loss, cr.L2(), lams=[0.1, 1, 10]))
    """
    style.expect(path, Path, "path", "the result of cvxreg.path")
    ax = style.axes(ax)
    style.legend(ax, draw_budgets(path, ax))
    return ax


def draw_budgets(path: Path, ax: Axes) -> list[tuple[Any, str]]:
    """`budget_curve`, which gives the entries of its legend."""
    entries = []
    # A slack budget is drawn as what the fit uses of it, which is what λ = 0 matches.
    lams, sizes = path.lams, path.r_values
    order = _finite_in_order(lams)
    _set_x(ax, lams[order], True)
    if not path.r.is_convex:
        style.whole_ticks(ax.yaxis)
        for k in np.unique(sizes[np.isnan(lams)]):
            entries = [(ax.axhline(k, color=ORANGE, linestyle=":"), "no λ gives this size")]
    elif path._forms.r_is_quadratic:
        ax.set_yscale(**style.scale_for(sizes[order]))
    x, heights, marks = _lines(ax, path, "lam", lambda each: each.r_values)
    if not path.r.is_convex and path.over == "budget":
        marks["drawstyle"] = "steps-post"
    ax.plot(x, heights[:, 0], color=BLUE, **marks)
    style.label_axes(ax, AXIS_TITLES["lam"], f"matching budget C = {path.r.formula()}")
    return entries


def _lines(
    ax: Axes, path: Path, against: str, heights_of: Callable[[Path], Floats]
) -> tuple[Floats, Floats, dict[str, Any]]:
    """x, a column of heights for each line, and arguments that mark the path's own points."""
    own, full = path.lams if against == "lam" else path.budgets, path._with_knots()
    values = full.lams if against == "lam" else full.budgets
    heights = heights_of(full).reshape(len(full), -1)
    if full is not path and against == "budget":  # A slack budget lies beyond what its fit uses.
        values = np.append(values, own)
        heights = np.vstack([heights, heights_of(path).reshape(len(path), -1)])
    order = _finite_in_order(values)
    x, heights = values[order], heights[order]
    if full is not path and len(x):
        # A straight piece is curved on a logarithmic axis.
        is_curved = ax.get_xscale() != "linear"
        fine = np.union1d(x, np.geomspace(x[x > 0][0], x[-1], 400) if is_curved else x)
        places = np.interp(fine, x, np.arange(len(x)))
        below, share = places.astype(int), (places % 1)[:, None]
        above = np.minimum(below + 1, len(x) - 1)
        x, heights = fine, heights[below] * (1 - share) + heights[above] * share
    marks = _marks(np.isfinite(own).sum(), markevery=np.isin(x, own).tolist())
    if not path.r.is_convex:  # Nothing lies between two subsets.
        marks["drawstyle"] = "steps-post" if against == "budget" else "steps-mid"
    return x, heights, marks


def _marks(count: int, **more: Any) -> dict[str, Any]:
    return {"marker": "o", "markersize": 3, **more} if count <= 25 else {}


def validation_curve(result: CrossValidation, ax: Axes | None = None) -> Axes:
    """Draw the training and the validation error, with one standard error, and the two choices.

    If the degree varies together with λ or C, each degree is drawn at its best λ or C.

    Parameters
    ----------
    result : CrossValidation
        What `cvxreg.cross_validate` returned.
    ax : matplotlib Axes, optional
        Where to draw. By default it is a new figure. The axes are returned.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([0, 1, 2, 3, 4, 5], [0.1, 0.9, 2.2, 2.9, 4.1, 5.0])
    >>> ax = cr.plots.validation_curve(cr.cross_validate(loss, cr.L2(), lams=[0.1, 9], folds=2))
    """
    style.expect(result, CrossValidation, "result", "the result of cvxreg.cross_validate")
    ax = style.axes(ax)
    shown, over = np.isfinite(result.errors), result.over
    values: Any = result.lams if result.lams is not None else result.budgets
    if result.degrees is not None and (values is None or np.ptp(result.degrees)):
        over, values = "degree", result.degrees
        by_error = np.argsort(result.errors, kind="stable")
        best = by_error[np.unique(values[by_error], return_index=True)[1]]
        shown &= np.isin(np.arange(len(values)), best)
    order = _finite_in_order(np.where(shown, values, np.nan))
    x, errors, spread = values[order], result.errors[order], result.standard_errors[order]
    training, marks = result.training_errors[order], _marks(len(x))
    band = ax.fill_between(x, errors - spread, errors + spread, color=ORANGE, alpha=0.15, lw=0)
    entries = [
        ((band, *ax.plot(x, errors, color=ORANGE, **marks)), "validation ± one standard error"),
        (ax.plot(x, training, color=BLUE, **marks)[0], "training"),
    ]
    for title, choice, colour, dashes in (
        ("minimum", result.minimum, GREY, "--"),
        ("within one standard error", result.one_se, GREEN, ":"),
    ):
        line = ax.axvline(values[choice.position], color=colour, linestyle=dashes, linewidth=1.3)
        where = [] if choice.degree is None else [f"degree {choice.degree}"]
        if result.r is not None:
            where.append(f"λ = {choice.lam:.3g}" if result.over == "lam" else f"C = {choice.C:.3g}")
        entries.append((line, f"{title}: {', '.join(where)}"))
    _set_x(ax, x, over == "lam" or (over == "budget" and bool(result.r and result.r.is_convex)))
    _set_error_scale(ax, errors, np.nan_to_num(spread), training)
    title = AXIS_TITLES[over]
    if over != result.over:
        title += f", at its best {AXIS_TITLES[result.over]}"
    style.label_axes(ax, title, result.measure)
    style.legend(ax, entries, framealpha=1)
    return ax


def draw_ratios(results: Mapping[float, CrossValidation], ax: Axes) -> Axes:
    """The least validation error of the elastic net at each L1 ratio."""
    ratios = sorted(results)
    errors = [results[ratio].minimum.error for ratio in ratios]
    spread = [results[ratio].minimum.standard_error for ratio in ratios]
    bars = ax.errorbar(ratios, errors, spread, fmt="o-", color=ORANGE, capsize=3, elinewidth=0.8)
    style.label_axes(ax, "L1 ratio, at its best penalty λ", results[ratios[0]].measure)
    style.legend(ax, [(bars, "validation ± one standard error")], **style.BELOW)
    return ax


def _set_error_scale(ax: Axes, errors: Floats, spread: Floats, training: Floats) -> None:
    """Logarithmic where the greatest errors would flatten the others."""
    least, top = errors.min(), (errors + spread).max()
    typical = abs(np.median(errors))
    if least > 0 and (top > 30 * least or top > 5 * typical):
        # An interpolating fit's training error would take up the whole picture.
        lowest = min(least, max(training.min(), least / 100))
        ax.set(yscale="log", ylim=(lowest / 1.5, top * 1.5))
    elif least <= 0 < typical < top / 5:  # A Poisson loss may be negative.
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)))
        lowest = min(least, training.min())
        ax.set_ylim(lowest - typical / 2, top * 1.5)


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
    if ax.get_xscale() == "symlog":
        ax.set_xlim(0, x[-1] * 1.2)
