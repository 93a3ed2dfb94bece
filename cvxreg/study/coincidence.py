"""Whether a budget C and a penalty λ match, judged from solutions that were found separately.

A solution minimizes the penalized problem exactly where λ is a multiplier of the budget that it
just fills. Such pairs (λ, C) form one unbroken curve, on which C falls as λ grows. The forms
coincide if the curve passes within one float of (λ, C). Every comparison is of exact numbers.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from flint import arb

from ..arithmetic.real import FIRST_BITS, Number, Undecided, closest, enclose, sign
from ..arithmetic.rounding import nearest_float, rational
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..solving.unrounded_answer import Answer
from .both_forms import BothForms, lam_range


def _side(constrained: Answer, lam: Any) -> int | None:
    """0 if a multiplier is within one float of λ; 1 if all are above, and -1 if all are below.

    None where that is not decided.
    """
    (least, greatest), rounded = constrained.multiplier_range, nearest_float(rational(lam))
    below, above = (math.nextafter(rounded, end) for end in (0.0, math.inf))
    try:
        if least is None or (math.isfinite(above) and sign(least - rational(above), 1200) > 0):
            return 1
        return -1 if greatest is not None and sign(greatest - rational(below), 1200) < 0 else 0
    except Undecided:
        return None


def curve_passes(
    forms: BothForms, constrained: Answer, C: Any, lam: Any, C_is_rounded: bool
) -> bool:
    """Whether the multiplier reaches λ at C or, if that is rounded, before the next float."""
    side = _side(constrained, lam)
    if side == -1 and _is_held_by_others(forms, constrained, C, lam):
        return True
    if not side or not C_is_rounded:
        return side == 0
    step = math.nextafter(nearest_float(rational(C)), side * math.inf)
    if math.isinf(step):
        return False
    try:
        beyond = forms.solve(forms.constrained(step), constrained)
    except InfeasibleError:
        return True  # The least feasible budget lies between, and matches every large λ.
    return _side(beyond, lam) in (0, -side)


def _is_held_by_others(forms: BothForms, constrained: Answer, C: Any, lam: Any) -> bool:
    """Whether the budget is slack, and yet the penalty λ leaves the fit where it is."""
    if closest(constrained.least_multiplier) > 0:  # A budget that bears a force is not slack.
        return False
    size, below = forms.r_value(constrained), math.nextafter(nearest_float(rational(lam)), 0.0)
    with suppress(NotCertifiedError, NoMinimizerError, Undecided):
        if sign(size - rational(C), 300) and not _differ(
            size, forms.r_value(forms.solve(forms.penalized(below), constrained))
        ):
            return _side(forms.solve(forms.constrained(size), constrained), lam) == 0
    return False


def _differ(first: Number, second: Number) -> bool:
    """False says only that enclosures do not tell them apart."""
    change = first - second
    return any(not enclose(change, bits).contains(0) for bits in (FIRST_BITS, 160, 1400))


def objectives_agree(forms: BothForms, constrained: Answer, penalized: Answer, lam: Any) -> bool:
    """False if the objective values refute that both solutions are what they claim to be.

    If θc has multiplier μ, then its penalized objective exceeds the minimum, which θp attains,
    by at least 0 and at most (λ − μ)·(r(θc) − r(θp)).
    """
    lam, least = rational(lam), constrained.least_multiplier

    def ball(number: Number) -> arb:
        return enclose(number, FIRST_BITS)

    size = forms.r_value(constrained)
    excess = constrained.objective + size * lam - penalized.objective
    if ball(excess) < 0:
        return False
    if least is None:
        return True
    return not ball(excess) > ball(lam - least) * ball(size - forms.r_value(penalized))


def matching_lams(forms: BothForms, penalized: Answer, given: Any) -> tuple[float, float] | None:
    """The least and the greatest λ at which this solution minimizes the penalized problem.

    None if that is not decided.
    """
    lam, size = nearest_float(rational(given)), forms.r_value(penalized)

    def moves_towards(end: float) -> bool:
        step = math.nextafter(lam, end)
        if step == lam or math.isinf(step):
            return step == lam
        if forms.has_no_flat_stretch and enclose(size, FIRST_BITS) > 0:
            return True
        midway = (rational(lam) + rational(step)) / 2
        return _differ(size, forms.r_value(forms.solve(forms.penalized(midway), penalized)))

    with suppress(NotCertifiedError, NoMinimizerError):
        if moves_towards(math.inf) and moves_towards(0.0):
            return lam, lam
    with suppress(NotCertifiedError):
        # A flat stretch is a single budget, which rounding would miss.
        return lam_range(forms.solve(forms.constrained(size), penalized))
    return None


def is_smallest(forms: BothForms, solved: Answer) -> bool:
    """Whether it is proved that the constraints allow no smaller r(θ)."""
    with suppress(NotCertifiedError, Undecided):
        return sign(forms.r_value(solved) - forms.least_budget(), max_bits=300) == 0
    return False
