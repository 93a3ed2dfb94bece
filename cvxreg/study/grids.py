"""The values of λ or C at which to solve: the user's, or a default that spans the whole path."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.real import Number, Undecided, closest, sign
from ..arithmetic.rounding import ZERO
from ..errors import InfeasibleError, InputError, NoMinimizerError, NotCertifiedError
from ..inputs.numbers import is_list, is_whole, non_negative, plain
from ..problem import Problem
from ..solving.unrounded_answer import float_at_least
from .named_forms import NamedForms
from .ridge_span import has_squares
from .subset_sizes import SubsetSizes

MAX_POINTS = 100_000


class Grid(NamedTuple):
    #: "lam" or "budget".
    over: str
    #: Floats, or Fractions where no float holds the number that was given.
    values: list[Any]

    def problem(self, forms: NamedForms, index: int, factor: Any = 1) -> Problem:
        """The problem at one point. `factor` multiplies a penalty, and leaves a budget alone."""
        value = self.values[index]
        if self.over == "budget":
            return forms.constrained(value)
        lam = non_negative(value, "lam") * factor
        if not forms.r.is_convex:
            return forms.penalized(lam)
        # r is read once for the whole grid, so its atoms also keep what they have computed.
        return forms.rest.plus(forms.r * lam, forms.function.times(lam))

    def strongest_first(self) -> list[int]:
        places = range(len(self.values))
        return sorted(places, key=self.values.__getitem__, reverse=self.over == "lam")


def choose_grid(forms: NamedForms, lams: Any, budgets: Any, over: Any, points: Any) -> Grid:
    if lams is not None and budgets is not None:
        raise InputError("give lams or budgets, not both")
    if not (over is None or (isinstance(over, str) and over in ("lam", "budget"))):
        raise InputError(f"over is {over!r}; it must be 'lam' or 'budget'")
    if not is_whole(points) or not 2 <= points <= MAX_POINTS:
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
    if not is_list(given):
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


def lam_max(forms: NamedForms) -> Number | None:
    """The least λ beyond which the fit no longer changes. None is ∞."""
    if not forms.r.is_convex:
        ends = SubsetSizes(forms).exact_range(_fewest_columns(forms))
        return None if ends is None else ends[0]
    forms = forms.without_l0()
    if forms.r_is_quadratic and forms.r_can_vanish:
        # Such an r has no slope where it is zero. So any λ brings the fit there, or none does.
        strong = forms.solve(forms.penalized(forms.ridge_span[0]))
        with suppress(Undecided):
            return None if sign(forms.r_value(strong)) else ZERO
    try:
        return forms.solve(forms.constrained(0)).least_multiplier
    except InfeasibleError:
        # Without the budget, constraints that contradict each other are named in their own terms.
        forms.solve(forms.penalized(1))
    return forms.solve(forms.constrained(forms.least_budget())).least_multiplier


def _default_lams(forms: NamedForms, points: int) -> Iterable[float]:
    try:
        # The float just below λ_max would leave one coefficient a hair from zero.
        top = float_at_least(lam_max(forms))
    except NotCertifiedError:
        top = math.inf  # As where r's set only touches a ball. Any grid gives proved points.
    if top == 0:
        return [0.0]
    if forms.r_is_quadratic or (math.isinf(top) and has_squares(forms.function)):
        high, low = forms.ridge_span
        top = top if math.isfinite(top) else high
        bottom = min(low, top / 1000)
    else:
        if math.isinf(top):  # Only a ball among the constraints, or an overflow, does this.
            bare = replace(forms, rest=Problem(forms.rest.objective))
            top = 10 * (float_at_least(lam_max(bare)) or 1.0)
        bottom = top * _least_share(forms)
    if math.isinf(top):
        return [top]
    return np.geomspace(top, max(bottom, math.ulp(0.0)), points)


def _least_share(forms: NamedForms) -> float:
    """Of λ_max, where a default grid ends."""
    if any(term.atom.formula.pieces for term in forms.function.terms):
        return 1e-5  # Under ‖Dθ‖₁, λ_max is far above the λ at which most rows of D come in.
    return 1e-4 if forms.loss.n_rows > forms.loss.n_columns else 1e-2


def _default_budgets(forms: NamedForms, points: int) -> Iterable[float]:
    lams = list(_default_lams(forms, 2))
    first, last = lams[0], lams[-1]
    least = float_at_least(forms.least_budget())
    rest, loosest = forms.rest, None
    # Too many columns leave an unregularized fit far from unique, and it is slow to prove.
    if rest.penalties or rest.constraints or rest.loss.n_columns <= rest.loss.n_rows:
        with suppress(NoMinimizerError):
            loosest = forms.solve(forms.penalized(0))
    if loosest is None or not loosest.solution.unique:
        loosest = forms.solve(forms.penalized(last))
    most = max(least, float_at_least(forms.r_value(loosest)))
    if forms.r_is_quadratic:
        # The fit changes over many powers of ten of C.
        low = max(least, closest(forms.r_value(forms.solve(forms.penalized(first)))))
        if 0 < low < most < math.inf:
            return np.geomspace(low, most, points)
    return np.linspace(least, most, points) if math.isfinite(most) else [most]


def _fewest_columns(forms: NamedForms) -> int:
    try:
        return len(forms.selected(forms.solve(forms.constrained(0))))
    except InfeasibleError as clash:
        if clash.least_budget is None:
            raise
        return int(clash.least_budget)


def _l0_budgets(forms: NamedForms) -> Grid:
    program, loss = forms.rest.program, forms.loss
    usable = sum(not program.holds_at_zero(j) for j in forms.counted)
    fewest = _fewest_columns(forms)
    most = max(fewest, min(usable, loss.n_rows))
    return Grid("budget", [float(k) for k in range(fewest, most + 1)])


def _l0_lams(forms: NamedForms) -> Grid:
    """One λ well inside the range of each size that a penalty reaches."""
    _fewest_columns(forms)  # Reports constraints that cannot hold.
    ranges = [size.lam_range for size in SubsetSizes(forms).table() if size.lam_range is not None]
    inside = [2 * a if math.isinf(b) else math.sqrt(a) * math.sqrt(b) or b / 2 for a, b in ranges]
    return Grid("lam", _distinct(inside))
