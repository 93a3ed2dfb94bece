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
from ..arithmetic.rounding import Integers, power_of_two, rational, rational_middle
from ..program.form import COST
from ..proof.certificate import BALANCED, FREE, HELD, PARKED, Stage
from ..proof.placement import Placement
from . import kinks
from .newton import SPARE, Newton
from .scales import NOTHING, logs
from .stages import Draft
from .systems import FAILURES
from .ties import Ties

_RAY_BITS = 200


def without_noise(found: Placement | None) -> Array:
    """Its point, with zero for each variable that may be zero."""
    assert found is not None
    with precision(found.stage.bits):
        balls = Field.BALLS.of(found.enclosure())
        return where((balls > 0) | (balls < 0), middles(balls), 0)


def rational_stage(draft: Draft) -> Stage | None:
    """With the simplest fractions near the point, and near its forces if those have any."""
    stage, bits = draft.stage(Field.BALLS), int(draft.newton.accuracy) - SPARE
    found = _snapped(draft, stage, bits)
    # Where a constraint just touches the minimizers, half of the bits are lost.
    sizes = draft.newton.scales.functions
    is_faint = logs(stage.multipliers) + sizes - sizes[COST] < SPARE - bits / 2
    if (is_faint & draft.ties.constraints).any():
        stage = replace(stage, multipliers=where(~is_faint, stage.multipliers, 0))
        return found or _snapped(draft, stage, bits // 2)
    return found


def _snapped(draft: Draft, stage: Stage, bits: int) -> Stage | None:
    scales = draft.newton.scales
    units = scales.variables - np.rint(draft.diagonal / 2).astype(int)
    if (point := _fractions(stage.point, draft.roles == FREE, units, bits)) is None:
        return None
    sizes, slopes = scales.functions[COST] - scales.functions, list(stage.slopes)
    multipliers = _fractions(stage.multipliers, draft.curved, sizes, bits - 8)
    for k, tight in draft.ties.tight.items():
        block, is_wanted = scales.form.blocks[k], draft.basis[k]
        if block.rows.is_lone or kinks.is_ball(block.formula):
            moves = block.rows.have((draft.roles != HELD)[block.variables])
            is_wanted = is_wanted | (tight & moves & (draft.ties.rooms[k] == NOTHING))
        found = _fractions(slopes[k], is_wanted, scales.forces(k), bits - 8)
        slopes[k] = Field.RATIONALS.of(slopes[k]) if found is None else found
    multipliers = Field.RATIONALS.of(stage.multipliers) if multipliers is None else multipliers
    return replace(
        stage, field=Field.RATIONALS, point=point, slopes=slopes, multipliers=multipliers
    )


def with_short_slopes(draft: Draft) -> Stage:
    """A row of balanced variables counts as its tangent, so its slope must be exactly right."""
    stage, scales = draft.stage(Field.BALLS), draft.newton.scales
    slopes, bits = list(stage.slopes), int(draft.newton.accuracy) - SPARE - 8
    for k, tight in draft.ties.tight.items():
        block = scales.form.blocks[k]
        is_wanted = tight & block.rows.have((draft.roles == BALANCED)[block.variables])
        if (found := _fractions(slopes[k], is_wanted, scales.forces(k), bits)) is not None:
            slopes[k] = found
    return replace(stage, slopes=slopes)


def on_rays(draft: Draft) -> Stage | None:
    """A norm is straight along its own rows, so floats may find more to park than ranks do."""
    newton = draft.newton
    if not any(kinks.is_ball(block.formula) for block in newton.form.blocks):
        return None
    if not (is_flat := newton.flat_variables()).any():
        return None
    it = newton.it.converted(Field.BALLS)
    is_parked, units = is_flat | (draft.roles == PARKED), newton.scales.variables
    short = np.rint(rough(shifted(it.point, 12 - units)))
    it.point = where(~is_flat, it.point, shifted(Field.BALLS.of(short), units - 12))
    other = Newton(newton.scales, it, accuracy=10)
    with suppress(*FAILURES), precision(_RAY_BITS + 64):
        other.freeze(draft.frozen()._replace(parked=is_parked))
        other.settle(Field.BALLS, _RAY_BITS)
        own = Draft(Ties(other), draft.goal)
        own.roles[is_parked] = PARKED
        return rational_stage(own)
    return None


def _fractions(values: Array, chosen: Any, units: Integers, bits: int) -> Array | None:
    """Rationals, with a short one for each of a mask, within 2^-bits of its unit. Or None."""
    found, common = array(x if isinstance(x, fmpq) else rational_middle(x) for x in values), 1
    for j in np.flatnonzero(chosen).tolist():
        unit = power_of_two(units[j])
        # Most share the denominators of those before them.
        for factor in (common, 1):
            if (
                short := short_fraction(found[j] / unit * factor, bits - factor.bit_length())
            ) is not None:
                break
        else:
            return None
        found[j], odd = short * unit / factor, int(short.q) // (int(short.q) & -int(short.q))
        common = factor * odd
    return found


def short_fraction(value: fmpq, bits: int) -> fmpq | None:
    """One within 2^-bits of the value, with too few digits for that to be chance."""
    if bits < 30:
        return None
    error, step = power_of_two(-bits), power_of_two(20 - bits)
    if abs((near := (value / step).round() * step) - value) < error:
        return near
    near = rational(Fraction(int(value.p), int(value.q)).limit_denominator(1 << (bits // 2 - 8)))
    return near if abs(near - value) < error else None
