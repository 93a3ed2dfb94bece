"""The values of λ or C at which to solve: the user's, or a default that spans the whole path."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..answer import float_at_least
from ..arithmetic.real import Number, closest
from ..arithmetic.rounding import exponent
from ..errors import InfeasibleError, InputError, NoMinimizerError, NotCertifiedError
from ..model.inputs import is_whole, non_negative, plain
from ..problem import Problem
from .forms import Forms, support
from .sizes import Sizes

MAX_POINTS = 100_000


class Grid(NamedTuple):
    #: "lam" or "budget".
    over: str
    #: Floats, or Fractions where no float holds the number that was given.
    values: list[Any]

    def problem(self, forms: Forms, index: int, factor: Any = 1) -> Problem:
        """The problem at one point. `factor` multiplies a penalty, and leaves a budget alone."""
        value = self.values[index]
        if self.over == "budget":
            return forms.constrained(value)
        return forms.penalized(non_negative(value, "lam") * factor)

    def strongest_first(self) -> list[int]:
        places = range(len(self.values))
        return sorted(places, key=self.values.__getitem__, reverse=self.over == "lam")


def choose_grid(forms: Forms, lams: Any, budgets: Any, over: Any, points: Any) -> Grid:
    if lams is not None and budgets is not None:
        raise InputError("give lams or budgets, not both")
    if not (over is None or (isinstance(over, str) and over in ("lam", "budget"))):
        raise InputError(f"over is {over!r}; it must be 'lam' or 'budget'")
    whole = is_whole(points)
    if not whole or not 2 <= points <= MAX_POINTS:
        raise InputError(
            f"points is {points!r}; it must be a whole number from 2 to {MAX_POINTS:,}"
        )
    for kind, name, given in (("lam", "lams", lams), ("budget", "budgets", budgets)):
        if given is not None:
            if over not in (None, kind):
                raise InputError(f"over is {over!r}, but {name} are given")
            return Grid(kind, _checked(given, name))
    if not forms.r.is_convex:
        return _l0_lams(forms) if over == "lam" else _l0_budgets(forms)
    forms = forms.without_l0()
    if over == "budget":
        return Grid("budget", _distinct(_default_budgets(forms, points)))
    return Grid("lam", _distinct(_default_lams(forms, points)))


def _checked(given: Any, name: str) -> list[Any]:
    is_list = isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0
    if isinstance(given, str | bytes) or not is_list:
        raise InputError(
            f"{name} must be a list of numbers, not {given!r}; for a number of values, use points"
        )
    values = [plain(non_negative(value, f"{name}[{k}]")) for k, value in enumerate(given)]
    if not values:
        raise InputError(f"{name} is empty")
    return values


def _distinct(values: Iterable[float]) -> list[float]:
    listed = list(dict.fromkeys(map(float, values)))
    if not np.isfinite(listed).all():
        raise InputError("the default grid is beyond the range of float64; rescale X or y")
    return listed


def lam_max(forms: Forms) -> Number | None:
    """The least λ beyond which the fit no longer changes. None is ∞."""
    if not forms.r.is_convex:
        ends = Sizes(forms).exact_range(_fewest_columns(forms))
        return None if ends is None else ends[0]
    forms = forms.without_l0()
    try:
        return forms.solve(forms.constrained(0)).last_range[0]
    except InfeasibleError:
        # Without the budget, constraints that contradict each other are named in their own terms.
        forms.solve(forms.penalized(1))
    return forms.solve(forms.constrained_unrounded(forms.least_size())).last_range[0]


def _default_lams(forms: Forms, points: int) -> Iterable[float]:
    try:
        # The float just below λ_max would leave one coefficient a hair from zero.
        top = float_at_least(lam_max(forms))
    except NotCertifiedError:
        top = math.inf  # As where r's set only touches a ball. Any grid gives proved points.
    if top == 0:
        return [0.0]
    if forms.r.kind == "l2":
        high, low = _ridge_span(forms)
        top = top if math.isfinite(top) else high
        bottom = min(low, top / 1000)
    else:
        if math.isinf(top):  # Only a ball among the constraints, or an overflow, does this.
            bare = replace(forms, rest=Problem(forms.rest.objective))
            top = 10 * (float_at_least(lam_max(bare)) or 1.0)
        bottom = top * (1e-4 if forms.loss.n_rows > forms.loss.n_columns else 1e-2)
    if math.isinf(top):
        return [top]
    return np.geomspace(top, max(bottom, math.ulp(0.0)), points)


def _ridge_span(forms: Forms) -> tuple[float, float]:
    """A λ well above the loss's greatest curvature, and one well below its least."""
    loss, weights = forms.loss, forms.function.square
    columns = sorted(weights)
    smooth = loss.term.atom.on(columns + [loss.n_columns] * loss.intercept)
    hessian = smooth.float_derivatives(np.zeros(smooth.size))[1] / 2
    noise = 1e-15 * np.diag(hessian)[: len(columns)]
    if loss.intercept:
        hessian = hessian[:-1, :-1] - np.outer(hessian[-1, :-1], hessian[-1, :-1]) / hessian[-1, -1]
    varying = np.flatnonzero(np.diag(hessian) > noise)
    if not len(varying):
        return 100.0, 0.01
    diagonal = np.diag(hessian)[varying]
    correlations = hessian[np.ix_(varying, varying)] / np.sqrt(np.outer(diagonal, diagonal))
    spectrum = np.linalg.eigvalsh(correlations)
    spectrum = spectrum[spectrum > spectrum[-1] * 1e-14]
    # In logarithms, since the columns' scales may be beyond the range of floats.
    units = [exponent(loss.term.weight * smooth.factor / weights[columns[k]]) for k in varying]
    curvatures = np.log2(diagonal) + 2 * smooth.exponents[varying] + units
    high = curvatures.max() + math.log2(100 * spectrum[-1])
    low = curvatures.min() + math.log2(spectrum[0] / (100 if loss.is_quadratic else 1000))
    limits = sys.float_info.min_exp, sys.float_info.max_exp - 2
    high, low = np.clip([high, low], *limits) * math.log10(2)
    return 10.0 ** math.ceil(high), 10.0 ** math.floor(low)


def _default_budgets(forms: Forms, points: int) -> Iterable[float]:
    lams = list(_default_lams(forms, 2))
    first, last = lams[0], lams[-1]
    least = float_at_least(forms.least_size()) if forms.rest.constraints else 0.0
    try:
        loosest = forms.solve(forms.penalized(0))
    except NoMinimizerError:
        loosest = None
    if loosest is None or not loosest.solution.unique:
        loosest = forms.solve(forms.penalized(last))
    most = max(least, float_at_least(forms.size(loosest)))
    if forms.r.kind == "l2":
        # The fit changes over many powers of ten of C.
        low = max(least, closest(forms.size(forms.solve(forms.penalized(first)))))
        if 0 < low < most < math.inf:
            return np.geomspace(low, most, points)
    return np.linspace(least, most, points) if math.isfinite(most) else [most]


def _fewest_columns(forms: Forms) -> int:
    try:
        return len(support(forms.solve(forms.constrained(0))))
    except InfeasibleError as clash:
        if clash.least_budget is None:
            raise
        return int(clash.least_budget)


def _l0_budgets(forms: Forms) -> Grid:
    program, loss = forms.rest.program, forms.loss
    usable = sum(not program.holds_at_zero(j) for j in range(loss.n_columns))
    fewest = _fewest_columns(forms)
    most = max(fewest, min(usable, loss.n_rows))
    return Grid("budget", [float(k) for k in range(fewest, most + 1)])


def _l0_lams(forms: Forms) -> Grid:
    """One λ well inside the range of each size that a penalty reaches."""
    _fewest_columns(forms)  # Reports constraints that cannot hold.
    ranges = [size.lam_range for size in Sizes(forms).table() if size.lam_range is not None]
    inside = [2 * a if math.isinf(b) else math.sqrt(a) * math.sqrt(b) or b / 2 for a, b in ranges]
    return Grid("lam", _distinct(inside))
