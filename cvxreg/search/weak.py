"""Guesses and stages for a minimizer that rows with no room, or limits with no force, touch.

A point of the path leaves every such row a little room, and a little slack. Its offset from the
minimizer can be shrunk by any factor, and still proves a ball that is as much smaller.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from ..arithmetic.balls import (
    Array,
    Field,
    array,
    middles,
    repeated,
    rough,
    run_sums,
    shifted,
    where,
)
from ..arithmetic.precision import precision
from ..arithmetic.rounding import rational
from ..program.form import COST
from ..proof.certificate import LOOSE, Goal, Stage
from . import kinks, pivots
from .iterate import Iterate
from .kkt import KKT, SPARE
from .scales import NOTHING, Scales, logs
from .smoothing import Path
from .stages import Draft
from .systems import FAILURES
from .ties import Ties

#: A multiplier of 2^-this is too small to change a short fraction.
_FAINT = 200
#: A point that a constraint just touches is found to at least so many bits.
_ROUGH = 10


def faint(scales: Scales, guess: Iterate, bits: int) -> Any:
    """The constraints that bind with a force of less than 2^-bits."""
    return guess.binding & (scales.shares(guess.multipliers) < -bits)


def at_simple_point(scales: Scales, guess: Iterate, is_due: bool) -> Iterator[KKT]:
    """Newton's method nears a weak tie slowly. But its variables are often very short fractions.

    Unless that `is_due`, they are tried only if all are so and a constraint has a faint force.
    """
    is_faint = faint(scales, guess, _ROUGH)
    if not (is_due or is_faint.any()):
        return
    near = rough(shifted(guess.point, -scales.variables))
    simple = array(rational(Fraction(x).limit_denominator(24)) for x in near.tolist())
    is_simple = np.abs(rough(simple) - near) < 2.0**-_ROUGH
    if is_simple.any() if is_due else is_simple.all():
        with suppress(*FAILURES):
            with precision(3 * _FAINT):
                it = guess.converted(Field.BALLS)
                simple = middles(Field.BALLS.of(shifted(simple, scales.variables)))
                it.point = where(is_simple, simple, it.point)
                it.multipliers = where(~is_faint, it.multipliers, 0)
                it.binding = it.binding & ~is_faint
                kkt = KKT(scales, it, accuracy=2 * _ROUGH, is_long=True)
                kkt.settle(Field.BALLS, _FAINT // 2, 4)
            yield kkt


def just_touching(scales: Scales, guess: Iterate) -> Iterator[KKT]:
    """A constraint with no force may touch the minimizers at one point, which Newton's method nears
    slowly. A tiny fixed multiplier picks that point out, and is then lost in the noise."""
    sizes, is_faint = scales.functions[COST] - scales.functions, faint(scales, guess, 16)
    if is_faint.any() and (is_faint == guess.binding).all():
        with suppress(*FAILURES):
            with precision(6 * _FAINT):
                it, tiny = guess.converted(Field.BALLS), Field.BALLS.full(len(sizes), 1)
                it.multipliers = where(is_faint, shifted(tiny, sizes - _FAINT), it.multipliers)
                kkt = KKT(scales, it, accuracy=2 * _ROUGH, is_long=True)
                kkt.fixes_multipliers = True
                kkt.settle(Field.BALLS, 2 * _FAINT, 12)
                kkt.accuracy, it = _FAINT - SPARE, kkt.it
                # A budget that was rounded up leaves that point a little slack.
                is_clear = logs(kkt.excesses) - scales.functions > -_FAINT / 2
                if (is_slack := is_faint & is_clear & (kkt.excesses < 0)).any():
                    it.multipliers = where(~is_slack, it.multipliers, 0)
                    it.binding = it.binding & ~is_slack
                    kkt = KKT(scales, it, _FAINT // 2, is_long=True)
            yield kkt


def off_corner(kkt: KKT, bits: int) -> KKT:
    """Rows with no room may mark a corner of many minimizers, and the proof needs their inside.

    So they are let go and moved a little. If they are needed after all, they will come back.
    """
    if kkt.system is None or kkt.system.is_dependent or not kkt.equations:
        return kkt
    ties, it, sides = Ties(kkt), kkt.it.converted(Field.FLOATS), {}
    for k in kkt.equations:
        formula = kkt.form.blocks[k].formula
        is_weak = (ties.rooms[k] == NOTHING) & (it.sides[k] == 0)
        sides[k] = is_weak * (kinks.nearest_sides(formula, it.slopes[k]) if formula.pieces else 0)
    if not any(each.any() for each in sides.values()):
        return kkt
    step = kkt.inward(sides)
    ends = (pivots.crossings(kkt, k, step, 1.0)[2] for k in kkt.kinked)
    it.point = it.point + step * min(each.min(initial=2.0**-_ROUGH) for each in ends) / 2
    for k, own in sides.items():
        it.sides[k] = it.sides[k] + own
        it.slopes[k] = kinks.at_ends(kkt.form.blocks[k].formula, it.slopes[k], it.sides[k])
    inside = KKT(kkt.scales, it)
    inside.walks = True
    with suppress(*FAILURES):
        inside.settle(Field.FLOATS, bits, 8)
        return inside
    return kkt


def with_some_slack(kkt: KKT, goal: Goal) -> Stage:
    """For constraints that bind together by more than their rows show: a point just inside them."""
    scales, depth = kkt.scales, int(kkt.accuracy) - 2 * SPARE
    stage = Draft(Ties(kkt, without_weak=True), goal).stage(Field.BALLS)
    radius = SPARE - depth // 2
    return replace(
        stage,
        point=middles(kkt.it.point + shifted(kkt.inward(), -depth)),
        radii=scales.variables + radius,
        unit=int(scales.functions[COST]) + 2 * radius,
        constraint_states=np.full(kkt.form.functions, LOOSE),
    )


def drawn_inside(kkt: KKT, goal: Goal, inner: Array, bits: int) -> Stage:
    """For walls that meet by more than their rational levels show: a point just inside them.

    `inner` meets the equalities, and is well inside all the other walls.
    """
    scales, depth = kkt.scales, bits - 3 * SPARE
    ties = Ties(kkt, holds=False)
    ties.tight = {
        k: own & scales.form.blocks[k].formula.is_equality for k, own in ties.tight.items()
    }
    stage = Draft(ties, goal).stage(Field.BALLS)
    point = Field.BALLS.of(kkt.it.point)
    step, radius = shifted(Field.BALLS.of(inner) - point, -depth), 2 * SPARE - depth // 2
    return replace(
        stage,
        point=where(ties.held, stage.point, middles(point + step)),
        radii=scales.variables + radius,
        unit=int(scales.functions[COST]) + 2 * radius,
    )


def with_some_room(draft: Draft, path: Path) -> Stage:
    """`draft` is that of the path's end."""
    kkt, form = draft.kkt, path.form
    strong = Draft(Ties(kkt, without_weak=True), draft.goal, is_careful=False)
    stage, (point, slopes, multipliers) = strong.stage(Field.BALLS), path.centred()
    shrink = -max(int(kkt.accuracy) - path.depth - 20, 0)

    def blend(end: np.ndarray, near: np.ndarray) -> np.ndarray:
        return middles(end + shifted(near - end, shrink))

    is_cost, ends = np.arange(form.functions) == COST, stage.multipliers
    ends = where(~is_cost, ends, Field.BALLS.number(1))
    multipliers = where(draft.ties.constraints, multipliers, ends)
    blended, own = blend(ends, multipliers), list(stage.slopes)
    for k, tight in draft.ties.tight.items():
        owners = form.blocks[k].owners
        share = (
            shifted(multipliers, shrink)[owners]
            / where(blended > 0, blended, Field.BALLS.number(1))[owners]
        )
        own[k] = where(tight, middles(own[k] + (slopes[k] - own[k]) * share), own[k])
    point = blend(stage.point, point)
    for k in kkt.lone:
        block, targets = form.blocks[k], kkt.scales.reaches[k].targets
        if kinks.is_ball(block.formula) and (block.rows.entries.values == 1).all():
            # A norm has no gap only on the ray of its slopes.
            length = block.formula.length
            along = repeated(run_sums(own[k] * point[targets], length), length)
            point[targets] = where(draft.ties.tight[k], middles(own[k] * along), point[targets])
    radius = shrink - path.depth // 2 + 22
    return replace(
        stage,
        bits=stage.bits + path.depth,
        point=point,
        radii=kkt.scales.variables + radius,
        unit=int(kkt.scales.functions[COST]) + 2 * radius,
        slopes=own,
        multipliers=blended,
    )
