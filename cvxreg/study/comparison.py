"""Solve the constrained and the penalized form, each on its own, and say how they match."""

from __future__ import annotations

import math
from typing import Any

import cvxpy as cp

from ..arithmetic.real import Number, Undecided, closest, sign
from ..arithmetic.rounding import rational
from ..errors import InfeasibleError, InputError, NoMinimizerError
from ..inputs.numbers import exact_number, non_negative, plain, show
from ..model.constraints import Zero
from ..problem import Problem
from ..solving.unrounded_answer import float_at_least
from .both_forms import BothForms, lam_range
from .coincidence import curve_passes, is_smallest, matching_lams, objectives_agree
from .comparison_result import Comparison
from .cvxpy_forms import split_cvxpy
from .named_forms import NamedForms, split_named
from .subset_sizes import SubsetSizes


def compare(
    problem: Problem | cp.Problem,
    r: Any = None,
    *,
    lam: Any = None,
    C: Any = None,
    solver: str | None = None,
    time_limit: float | None = None,
) -> Comparison:
    """Match a budget r(θ) ≤ C with the penalty λ·r(θ) that gives the same fit, or the reverse.

    Each form is solved and proved on its own. Other penalties and constraints stay in both.

    Parameters
    ----------
    problem : Problem or cvxpy.Problem
        It holds the regularizer in one of the two forms, and is left as it is.
    r : regularizer or cvxpy.Expression, optional
        Which regularizer to compare, if the problem has several.
    lam, C : float, optional
        A number of your own to test: `lam` against a budget, or `C` against a penalty.
    solver, time_limit
        As for `Problem.solve`. The limit covers all the solves together.

    Returns
    -------
    Comparison
        It has `C` and `lam`, the solutions `constrained` and `penalized`, and whether they
        `coincide`.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> forms = cr.compare(cr.Problem(loss, [cr.L1() <= 1]))
    >>> forms.lam, forms.coincide
    (4.0, True)
    """
    split = split_cvxpy if isinstance(problem, cp.Problem) else split_named
    forms, own_C, own_lam = split(problem, r, solver, time_limit)
    C, lam = _numbers(own_C, own_lam, C, lam)
    with forms.timed():
        if isinstance(forms, NamedForms) and not (forms.r.is_convex and forms.rest.is_convex):
            with_l0 = _compare_within_subset if forms.r.is_convex else _compare_sizes
            return with_l0(forms, C, lam, own_C is not None)
        return (_from_penalty if own_C is None else _from_budget)(forms, C, lam)


def _numbers(own_C: Any, own_lam: Any, C: Any, lam: Any) -> tuple[Any, Any]:
    """C and λ: the problem's own, and the other if it is given."""
    if (lam if own_C is None else C) is not None:
        has, wants = (
            (f"penalty, λ = {show(own_lam)}", "C")
            if own_C is None
            else (f"budget, C = {show(own_C)}", "lam")
        )
        raise InputError(f"the problem already has its {has}; only {wants} can be given")
    if own_C is None:
        return None if C is None else plain(exact_number(C, "the budget C")), own_lam
    return own_C, None if lam is None else plain(non_negative(lam, "lam"))


def _may_be_zero(number: Number) -> bool:
    try:
        return not sign(number)
    except Undecided:
        return True


def _from_budget(forms: BothForms, C: Any, given: Any) -> Comparison:
    constrained = forms.solve(forms.constrained(C))
    ends, least = lam_range(constrained), constrained.least_multiplier
    lam = ends[0] if given is None else given
    known = {"C": C, "lam": lam, "lam_range": ends}
    if given is None and (
        least is None or math.isinf(lam) or (lam == 0 and not _may_be_zero(least))
    ):
        reason = (
            "No finite λ matches: C is the least feasible budget, and the penalized solution only "
            "tends to the constrained one as λ grows."
            if least is None
            else f"The matching λ {'overflows' if lam else 'underflows'} a float; rescale X or y."
        )
        return Comparison(forms, constrained, None, **known, reason=reason)

    try:
        penalized = forms.solve(forms.penalized(lam))
    except NoMinimizerError:
        if given is not None:
            raise
        reason = "Once λ is rounded to a float, the penalized problem has no minimizer."
        return Comparison(forms, constrained, None, **known, reason=reason)
    both = forms, constrained, penalized
    # With a λ of the user's own, C may be the number that was rounded.
    meets = curve_passes(forms, constrained, C, lam, C_is_rounded=given is not None)
    notes, size = [], closest(forms.r_value(constrained))
    if ends == (0, 0) and size < C:
        notes.append(f"The budget is slack: the fit uses only {show(size)} of it, so λ = 0.")
        if is_smallest(forms, constrained):
            notes += _range_notes((0, math.inf))
    notes += _range_notes(ends)
    return Comparison(*both, **known, coincide=meets and objectives_agree(*both, lam), notes=notes)


def _from_penalty(forms: BothForms, given: Any, lam: Any) -> Comparison:
    penalized = forms.solve(forms.penalized(lam))
    size, ends = forms.r_value(penalized), matching_lams(forms, penalized, lam)
    C = closest(size) if given is None else given
    notes = _range_notes(ends)
    if given is None and (math.isinf(C) or (C == 0 and not _may_be_zero(size))):
        reason = f"The matching C {'overflows' if C else 'underflows'} a float; rescale X or y."
        return Comparison(forms, None, penalized, C=C, lam=lam, lam_range=ends, reason=reason)
    try:
        constrained = forms.solve(forms.constrained(C))
    except InfeasibleError:
        if given is not None:
            raise
        C = math.nextafter(C, math.inf)
        constrained = forms.solve(forms.constrained(C))
        notes.append("C is rounded up, since the nearest float is below the least feasible budget.")

    both = forms, constrained, penalized
    meets = curve_passes(forms, constrained, C, lam, C_is_rounded=True)
    coincide = meets and objectives_agree(*both, lam)
    return Comparison(*both, C=C, lam=lam, lam_range=ends, coincide=coincide, notes=notes)


def _range_notes(ends: tuple[float, float] | None) -> list[str]:
    if ends is None:
        return ["Whether other λ give the same fit could not be decided."]
    least, greatest = ends
    if least == greatest:
        return []
    if ends == (0, math.inf):
        return ["The penalty has no effect: this fit is a minimizer at every λ."]
    if math.isinf(greatest):
        return [f"Every λ from {show(least)} up gives this fit: r(θ) can be no smaller."]
    return [f"The path is flat: every λ from {show(least)} to {show(greatest)} gives this fit."]


def _compare_sizes(forms: NamedForms, C: Any, lam: Any, from_budget: bool) -> Comparison:
    """L0, where a budget may match no λ at all."""
    if not forms.rest.is_convex:
        raise InputError("the problem has both an L0 penalty and an L0 budget; compare one alone")
    penalized = None if from_budget else forms.solve(forms.penalized(lam))
    C = len(forms.selected(penalized)) if penalized is not None and C is None else C
    constrained = forms.solve(forms.constrained(C))
    sizes, k = SubsetSizes(forms), len(forms.selected(constrained))
    exact, ends = sizes.exact_range(k), sizes.lam_range(k)
    known: dict[str, Any] = {"C": C, "lam_range": ends, "sizes": sizes}
    reason = None
    if exact is None:
        reason = (
            f"No λ reaches k = {k}: at every λ, fewer or more columns have a lower penalized "
            "objective."
        )
    elif lam is None:
        # Just below its least λ, a larger subset wins.
        lam = float_at_least(exact[0])
        if math.isinf(lam) or (ends is not None and ends[1] == 0):
            reason = f"The matching λ {'overflows' if lam > 1 else 'underflows'} a float."
            return Comparison(forms, constrained, None, lam=lam, reason=reason, **known)
    if lam is None:
        return Comparison(forms, constrained, None, lam=None, reason=reason, **known)

    penalized = penalized or forms.solve(forms.penalized(lam))
    rounded = closest(rational(lam))
    coincide = forms.selected(penalized) == forms.selected(constrained) or (
        ends is not None
        and math.nextafter(ends[0], 0) <= rounded <= math.nextafter(ends[1], math.inf)
    )
    notes = [f"The budget is slack: the best fit has only {k} non-zeros."] if k + 1 <= C else []
    if ends is not None and ends[0] < ends[1]:
        upto = "up" if math.isinf(ends[1]) else f"to {show(ends[1])}"
        notes.append(f"Every λ from {show(ends[0])} {upto} makes k = {k} best.")
    both = forms, constrained, penalized
    return Comparison(*both, lam=lam, coincide=coincide, reason=reason, notes=notes, **known)


def _compare_within_subset(forms: NamedForms, C: Any, lam: Any, from_budget: bool) -> Comparison:
    """A convex r beside L0. The forms match on one subset, but may not choose the same one."""
    first = forms.solve(forms.constrained(C) if from_budget else forms.penalized(lam))
    chosen = forms.selected(first)
    subset = forms.without_l0(Zero(sorted(set(forms.counted) - set(chosen))))
    inner = (_from_budget if from_budget else _from_penalty)(subset, C, lam)
    second = None
    if inner.reason is None:
        second = forms.solve(
            forms.penalized(inner.lam) if from_budget else forms.constrained(inner.C)
        )
    same = second is not None and forms.selected(second) == chosen
    notes = ["With L0, λ and C are matched on the subset that the given form chooses."]
    if second is not None and not same:
        notes.append("The other form chooses a different subset.")
    return Comparison(
        forms,
        *((first, second) if from_budget else (second, first)),
        C=inner.C,
        lam=inner.lam,
        lam_range=inner.lam_range,
        coincide=inner.coincide and same,
        reason=inner.reason,
        notes=[*notes, *inner.notes],
    )
