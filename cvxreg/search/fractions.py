"""The exact point and forces that an iterate is close to, if those are short fractions."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, Field, array, middles, rough, shifted, where
from ..arithmetic.precision import precision
from ..arithmetic.rounding import Integers, power_of_two, rational
from ..program.form import COST, Form
from ..proof.certificate import BALANCED, FREE, HELD, PARKED, Stage
from ..proof.placement import Placement
from . import kinks
from .exact_guesses import rational_middle
from .kkt import KKT, SPARE
from .scales import NOTHING
from .stages import Draft
from .systems import FAILURES
from .ties import Ties

_RAY_BITS = 200
_MOST_MISSES = 20


def without_noise(found: Placement | None) -> Array:
    """Its point, with zero for each variable that may be zero."""
    assert found is not None
    with precision(found.stage.bits):
        balls = Field.BALLS.of(found.enclosure())
        return where((balls > 0) | (balls < 0), middles(balls), 0)


def is_quadratic(form: Form) -> bool:
    """Whether it is so piece by piece. Then its point is mostly rational, though it may be long."""
    formulas = (block.formula for block in form.blocks)
    return all(each.hessian or (each.degree and each.length == 1) for each in formulas)


def has_irrational_slopes(kkt: KKT) -> bool:
    """Whether some row of an exponential is not zero."""
    blocks, noise = enumerate(kkt.form.blocks), 2 * SPARE - kkt.accuracy
    return any(b.formula.vanishes_below and not kkt.is_zero(k, noise).all() for k, b in blocks)


def rational_stage(draft: Draft) -> Stage | None:
    """With the simplest fractions near the point, and near its forces if those have any."""
    stage, bits = draft.stage(Field.BALLS), int(draft.kkt.accuracy) - SPARE
    # Where a constraint just touches the minimizers, half of the bits are lost.
    is_faint = draft.kkt.scales.shares(stage.multipliers) < SPARE - bits / 2
    may_touch = (is_faint & draft.ties.constraints).any()
    for own in (bits, bits // 2)[: 1 + may_touch]:
        point, is_short = _fractions(stage.point, draft.roles == FREE, _units(draft), own, 0)
        if is_short[draft.roles == FREE].all():
            return _with_short_forces(draft, replace(stage, point=point), own)
        stage = replace(stage, multipliers=where(~is_faint, stage.multipliers, 0))
    return None


def partly_rational_stage(draft: Draft) -> Stage | None:
    """Variables that are short fractions are likely so by a symmetry, and are parked there."""
    stage, bits = draft.stage(Field.BALLS), int(draft.kkt.accuracy) - SPARE
    point, is_short = _fractions(stage.point, draft.roles == FREE, _units(draft), bits)
    if not is_short.any():
        return None
    own = Draft(draft.ties, draft.goal, is_short | (draft.roles == PARKED))
    own.roles[own.roles == BALANCED] = PARKED
    return _with_short_forces(own, replace(own.stage(Field.BALLS), point=point), bits)


def with_short_slopes(draft: Draft) -> Stage:
    """A row of balanced variables counts as its tangent, so its slope must be exactly right."""
    stage = draft.stage(Field.BALLS)
    slopes = _with_short_forces(draft, stage, int(draft.kkt.accuracy) - SPARE).slopes
    return replace(stage, slopes=slopes)


def _units(draft: Draft) -> Integers:
    return draft.kkt.scales.variables - np.rint(draft.diagonal / 2).astype(int)


def _with_short_forces(draft: Draft, stage: Stage, bits: int) -> Stage:
    scales, slopes = draft.kkt.scales, list(stage.slopes)
    sizes = scales.functions[COST] - scales.functions
    multipliers = _fractions(stage.multipliers, draft.ties.constraints, sizes, bits - 8)[0]
    for k, tight in draft.ties.tight.items():
        block = scales.form.blocks[k]
        moves = tight & block.rows.have((draft.roles != HELD)[block.variables])
        is_wanted = draft.basis[k] if moves.sum() > _MOST_MISSES else moves
        if block.rows.is_lone or kinks.is_ball(block.formula):
            is_wanted = is_wanted | (moves & (draft.ties.rooms[k] == NOTHING))
        slopes[k] = _fractions(slopes[k], is_wanted, scales.forces(k), bits - 8)[0]
    return replace(stage, field=Field.RATIONALS, slopes=slopes, multipliers=multipliers)


def on_rays(draft: Draft) -> Stage | None:
    """A norm is straight along its own rows, so floats may find more to park than ranks do."""
    kkt = draft.kkt
    is_in_norm = np.zeros(kkt.form.size, dtype=bool)
    for block in kkt.form.blocks:
        is_in_norm[block.variables] |= kinks.is_ball(block.formula)
    if not (is_in_norm.any() and (is_flat := kkt.flat_variables(is_in_norm)).any()):
        return None
    it = kkt.it.converted(Field.BALLS)
    is_parked, units = is_flat | (draft.roles == PARKED), kkt.scales.variables
    short = np.rint(rough(shifted(it.point, 12 - units)))
    it.point = where(~is_flat, it.point, shifted(Field.BALLS.of(short), units - 12))
    other = KKT(kkt.scales, it, accuracy=10)
    with suppress(*FAILURES), precision(_RAY_BITS + 64):
        other.freeze(draft.frozen()._replace(parked=is_parked))
        other.settle(Field.BALLS, _RAY_BITS)
        own = Draft(Ties(other), draft.goal)
        own.roles[is_parked] = PARKED
        return rational_stage(own) or partly_rational_stage(own)
    return None


def _fractions(
    values: Array, chosen: Any, units: Integers, bits: int, misses: int = _MOST_MISSES
) -> tuple[Array, Any]:
    """Rationals, and a mask of those `chosen` that have a short one within 2^-bits of their unit.

    It gives up after so many misses.
    """
    found, common = array(x if isinstance(x, fmpq) else rational_middle(x) for x in values), 1
    is_short = np.zeros(len(found), dtype=bool)
    for j in np.flatnonzero(chosen).tolist():
        unit = power_of_two(units[j])
        # Most share the denominators of those before them.
        for factor in (common, 1):
            short = short_fraction(found[j] / unit * factor, bits - factor.bit_length())
            if short is not None:
                odd = int(short.q) // (int(short.q) & -int(short.q))
                found[j], is_short[j], common = short * unit / factor, True, factor * odd
                break
        else:
            if (misses := misses - 1) < 0:
                break
    return found, is_short


def short_fraction(value: fmpq, bits: int) -> fmpq | None:
    """One within 2^-bits of the value, with too few digits for that to be chance."""
    if bits < 30:
        return None
    error, step = power_of_two(-bits), power_of_two(20 - bits)
    if abs((near := (value / step).round() * step) - value) < error:
        return near
    near = rational(Fraction(int(value.p), int(value.q)).limit_denominator(1 << (bits // 2 - 8)))
    return near if abs(near - value) < error else None
