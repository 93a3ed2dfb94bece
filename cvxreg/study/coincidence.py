"""Whether a budget C and a penalty λ match, judged from solutions that were found separately.

The pairs (λ, C) that match exactly form one unbroken curve, on which C falls as λ grows. Each
penalized solution gives a point (λ, r(θ)) of it, and each constrained one gives the points
(multiplier, C). The forms coincide if the curve passes within one float of (λ, C), which two
points on either side of it prove. Rounding keeps order, so the nearest floats can be compared.
"""

from __future__ import annotations

import math
from contextlib import suppress

from flint import arb, fmpq

from ..arithmetic.real import FIRST_BITS, Number, Undecided, enclose, is_plain_zero, sign
from ..arithmetic.rounding import ZERO, nearest_float, rational
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..solver.answer import closest
from ..solving import ExactSolution
from .forms import Forms, lam_range, multipliers


def penalty_meets_budget(
    forms: Forms, constrained: ExactSolution, penalized: ExactSolution
) -> bool:
    """Whether r(θ(λ)) reaches the constrained solution's r between λ and a neighbouring float."""
    lam = nearest_float(_lam_of(penalized))
    wanted, size = closest(forms.size(constrained)), closest(forms.size(penalized))
    if size == wanted:
        return True
    if lam == 0:
        # Of many minimizers, the two forms may pick different ones, with different r.
        least = multipliers(constrained)[0]
        return least is not None and sign(least) == 0
    step = math.nextafter(lam, math.inf if size > wanted else 0.0)
    if math.isinf(step):
        return False
    try:
        beyond = closest(forms.size(forms.solve(forms.penalized(step), penalized)))
    except NoMinimizerError:
        return True  # Only at λ = 0, on the way to which r(θ) passes every size.
    return beyond <= wanted if size > wanted else beyond >= wanted


def budget_meets_penalty(
    forms: Forms, constrained: ExactSolution, penalized: ExactSolution
) -> bool:
    """Whether the budget's multiplier reaches λ between C and a neighbouring float."""
    lam = nearest_float(_lam_of(penalized))
    least, greatest = lam_range(constrained)
    if least <= lam <= greatest:
        return True
    C = nearest_float(constrained.problem.budgets[-1].exact_C)
    step = math.nextafter(C, math.inf if least > lam else 0.0)
    if math.isinf(step):
        return False
    try:
        beyond = lam_range(forms.solve(forms.constrained(step), constrained, ranges=True))
    except InfeasibleError:
        return True  # The least feasible budget lies between, and matches every large λ.
    return beyond[0] <= lam if least > lam else beyond[1] >= lam


def objectives_agree(forms: Forms, constrained: ExactSolution, penalized: ExactSolution) -> bool:
    """False if the objective values refute that both solutions are what they claim to be.

    If θc has multiplier μ, then its penalized objective exceeds the minimum, which θp attains,
    by at least 0 and at most (λ − μ)·(r(θc) − r(θp)).
    """
    lam, least = _lam_of(penalized), multipliers(constrained)[0]

    def ball(number: Number) -> arb:
        return enclose(number, FIRST_BITS)

    size = forms.size(constrained)
    excess = constrained.objective + size * lam - penalized.objective
    if ball(excess) < 0:
        return False
    if least is None:
        return True
    return not ball(excess) > ball(lam - least) * ball(size - forms.size(penalized))


def _lam_of(penalized: ExactSolution) -> fmpq:
    return penalized.problem.penalties[-1].exact_lam


def matching_lams(forms: Forms, penalized: ExactSolution) -> tuple[float, float] | None:
    """The least and the greatest λ at which this solution minimizes the penalized problem.

    None if that is not decided.
    """
    lam, size = nearest_float(_lam_of(penalized)), forms.size(penalized)
    statement = forms.rest.statement
    is_smooth = not statement.cost.absolute and all(
        c.kind == "zero" for c in forms.rest.constraints
    )

    def moves_towards(end: float) -> bool:
        step = math.nextafter(lam, end)
        if step == lam or math.isinf(step):
            return step == lam
        # Without a kink or a limit to hold it, the fit feels even the least λ.
        if is_smooth and enclose(size, FIRST_BITS) > 0:
            return True
        midway = (rational(lam) + rational(step)) / 2
        change = forms.size(forms.solve(forms.penalized(midway), penalized)) - size
        return not is_plain_zero(change) and any(
            not enclose(change, bits).contains(0) for bits in (FIRST_BITS, 160, 1400)
        )

    with suppress(NotCertifiedError):
        if moves_towards(math.inf) and moves_towards(0.0):
            return lam, lam
    with suppress(NotCertifiedError):
        # A flat stretch is a single budget, which rounding would miss.
        return lam_range(forms.solve(forms.constrained_unrounded(size), penalized, ranges=True))
    return None


def is_smallest(forms: Forms, solved: ExactSolution) -> bool:
    """Whether it is proved that the constraints allow no smaller r(θ)."""
    with suppress(NotCertifiedError, Undecided):
        least = forms.least_size() if forms.rest.constraints else ZERO
        return sign(forms.size(solved) - least, max_bits=300) == 0
    return False
