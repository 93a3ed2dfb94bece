"""Say in words which optimality conditions and constraints an answer breaks. It takes no solve."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...arithmetic.rounding import Floats, nearest_float
from ...display import listing, quoted_list
from .findings import ROUNDING, UNEXPLAINED, Evidence
from .stationarity import Conditions, Stationarity

_INTERCEPT = "(intercept)"
#: A condition is said to hold only if its residual is below this, and far below the broken ones'.
_SMALL = 1e-3


class Optimality(NamedTuple):
    """As the attributes of a `Report`. The `hint` is what the sentence shows of the cause."""

    stationarity: dict[str, float] | None = None
    broken: tuple[str, ...] = ()
    sentence: str = ""
    hint: str = ""


@np.errstate(all="ignore")
def optimality(terms: Stationarity, evidence: Evidence, rtol: float, passed: bool) -> Optimality:
    """Of a finite answer. With several rows in `coef`, a column counts by its worst."""
    layout, units, slack = terms.layout, evidence.own_units, evidence.slack
    at = Conditions(terms, evidence.answer, units, slack + max(rtol, ROUNDING) * units)
    residual, weights = at.residual()
    if not np.isfinite(residual).all():
        return Optimality()
    names = np.array([*layout.names * layout.n_rows, *[_INTERCEPT] * layout.n_rows], object)
    names, sizes = names[: layout.size], np.abs(residual)
    values = dict.fromkeys(names, 0.0) | {names[j]: float(residual[j]) for j in sizes.argsort()}
    if passed:
        return Optimality(values)

    def named(chosen: Any) -> str:
        columns = [name for name in dict.fromkeys(names[chosen]) if name != _INTERCEPT]
        words = "every column" if len(columns) == len(layout.names) > 2 else quoted_list(columns, 5)
        return " and ".join(filter(None, ["the intercept" * (_INTERCEPT in names[chosen]), words]))

    noise = at.noise(residual, weights, slack + ROUNDING * units)
    ranked = np.maximum([*sorted(sizes, reverse=True), 0.0], noise)
    gaps = [a for a, b in pairwise(ranked) if b <= min(UNEXPLAINED * a, max(_SMALL, noise))]
    reason, is_meant = _in_penalty(at, residual, noise)
    is_broken = is_meant | (sizes >= gaps[0] if gaps else sizes > noise)
    failing, broken = dict.fromkeys(names[is_broken]), named(is_broken)
    is_held = np.array([name not in failing for name in names])
    # Each multiplier can be chosen to meet one condition, and a zero meets its own with ease.
    is_coef = np.arange(layout.size) < layout.n_coefficients
    witnesses = np.count_nonzero((is_held & is_coef & ~at.is_zero)[at.free]) - at.choices
    is_clear = bool(gaps) and (witnesses > 0 or not at.choices)

    hint, sentence = "", f"the optimality conditions fail for {broken}"
    if not broken:
        sentence = "every optimality condition holds, as far as the answer's digits show"
        hint = "" if terms.problem.is_convex else "is optimal for the columns that it uses"
    elif is_clear and is_held.sum() > is_broken.sum():
        sentence = f"every optimality condition holds except for {broken}"
    elif is_clear and is_held.any():
        sentence += f", and hold for {named(is_held)}"
    if reason:
        hint = f"{reason} in the gradient of {named(is_meant)}"
    elif is_clear and at.is_zero[is_broken].all():
        coef = at.point[is_coef]
        is_one_sided = (residual[is_broken] > 0).all() and (coef >= 0).all() and sum(coef > 0) > 1
        hint = f"holds {broken} at zero" + ", and has no negative coefficient" * bool(is_one_sided)
    for k in terms.budgets if broken and len(at.free) > 2 else ():
        if np.abs(at.residual([k])[0]).max() <= _SMALL * sizes.max():
            hint = f"is optimal for a budget of {at.levels[k]:.6g}"
    sentence += f": the answer {hint}." if hint else "."
    if not hint and is_clear and witnesses >= max(1, sum(is_broken & is_coef) ** 2):
        hint = f"is not optimal in {broken}"
    if breaches := sorted(_breaches(at), reverse=True):
        hint = "breaks " + listing([f"{limit} by {gap:.3g}" for gap, limit in breaches], most=3)
        sentence = f"the answer is infeasible: it {hint}. Apart from that, {sentence}"
    return Optimality(values, tuple(failing), sentence[0].upper() + sentence[1:], hint)


def _in_penalty(at: Conditions, residual: Floats, noise: float) -> tuple[str, Any]:
    """Words for a wrong multiple of the penalty's term in the worst entry, and where it recurs."""
    penalties = at.pieces[1 : 1 + len(at.terms.problem.penalties)]
    term = sum(piece.gradient for piece in penalties) / at.sizes
    is_shown = ~at.is_zero & (UNEXPLAINED * np.minimum(np.abs(term), np.abs(residual)) > noise)
    multiples = np.where(is_shown, 1 - residual / term, np.nan)
    own = multiples[np.argmax(np.abs(residual) * is_shown)]
    # Any one entry has some multiple, so the less likely ones must recur.
    for value, least, words in (
        (0, 1, "lacks the penalty's term"),
        (-1, 2, "has the penalty's term with the wrong sign"),
        (own, 3, f"has {own:.4g} times the penalty's term"),
    ):
        is_same = np.abs(multiples - value) <= _SMALL * min(abs(1 - value), max(1, abs(value)))
        if abs(own - value) <= _SMALL and is_same.sum() >= least + at.choices:
            return words, is_same
    return "", False


def _breaches(at: Conditions) -> Iterator[tuple[float, str]]:
    """By how much each limit is exceeded, where that is beyond reach, with its formula."""
    terms, point, layout = at.terms, at.point, at.terms.layout
    for constraint, A, lower, upper in terms.limits:
        gaps = np.maximum(lower - A @ point, A @ point - upper)
        gaps = np.where(gaps > abs(A) @ at.reach, gaps, 0.0).reshape(layout.n_rows, -1).max(axis=0)
        yield from ((gap, text) for text, gap in constraint.itemized(gaps, layout.names) if gap)
    for k, budget in terms.budgets.items():
        gap = at.levels[k] - nearest_float(budget.exact_C)
        if gap > at.pieces[k].sizes @ (at.reach / at.units):
            yield gap, budget.formula(layout.names)
