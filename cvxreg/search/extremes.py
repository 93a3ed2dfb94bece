"""Find the proof of a constraint's least or greatest multiplier, where it may have many.

As the constraint's limit is moved a little, the minimizer sets off in the direction that bounds the
multipliers on that side. The problem with that bound as a penalty then shows that it is nearly met.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Field, Scalar, array, middles, shifted, where
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ZERO, power_of_two
from ..program.atoms.piecewise import LINEAR
from ..program.form import COST, Block
from ..program.formula import Refuted
from ..proof.certificate import PARKED, Extreme, Goal, Stage
from ..proof.check import Proof
from ..proof.placement import Placement
from .exact_guesses import rational_middle
from .fractions import without_noise
from .guesses import Guesses
from .iterate import guessed, labelled, origin_of
from .kinks import is_ball
from .kkt import KKT, SPARE
from .placer import LEVELS, Placer
from .rays import exact_direction
from .scales import Scales, logs
from .systems import FAILURES, Lost
from .troubles import side_proof

#: The limit is moved by 2^-these of the constraint's size.
_STEPS = (16, 28, 48, 80, 140, 240)
#: A multiplier that is no greater than 2^-this rounds to zero.
_TINY = 1090
#: At the minimizer, a row within 2^-this of its kink is taken to be there.
_TIED = 60


class _Loose(Exception):
    """A direction's bound is not near the end of the multipliers."""


class Found(NamedTuple):
    #: None is ∞.
    value: Scalar | None
    extreme: Extreme


def find_extreme(proof: Proof, owner: int, is_greatest: bool, bits: int) -> Found:
    """To about so many bits, if the proof's own point has some more. Raises `Lost`."""
    assert proof.optimum is not None
    form, extreme = proof.form, Extreme(owner, is_greatest)
    others = (each for each in proof.causes if each.stage.goal.owner not in (COST, owner))
    if not all(any(block.formula.has_kink for block in each.form.cost) for each in others):
        raise Lost  # A smooth constraint with no room has no multiplier for a stage to give it.
    with np.errstate(all="ignore"), precision(proof.optimum.stage.bits):
        with suppress(Refuted, *FAILURES):
            if is_greatest:
                stage = side_proof(
                    Proof(form), Goal("constraint", owner), False
                ).certificate.stages[-1]
                return _checked(proof, extreme._replace(stage=stage))
        point, tried = without_noise(proof.optimum), set[Scalar]()
        scales, has_norms = Scales(form, point), any(is_ball(b.formula) for b in form.blocks)
        for moved, step in _moved(scales, point, owner, -1 if is_greatest else 1):
            with suppress(Refuted, _Loose, *FAILURES), precision(2 * max(step, bits) + 200):
                own, bound = _with_direction(proof, moved, scales, extreme, step)
                if bound is None:
                    return Found(None, own)
                # A norm's slopes err by the step, and lose the square of that from their room.
                if isinstance(bound, arb) and has_norms and 2 * step < bits:
                    continue
                if isinstance(bound, arb) or bound not in tried:
                    tried.add(bound if isinstance(bound, fmpq) else -ZERO - 1)
                    return _with_stage(proof, own, bound, moved, scales, bits)
    raise Lost


def _checked(proof: Proof, extreme: Extreme) -> Found:
    return Found(proof.extreme_multiplier(extreme), extreme)


def _moved(scales: Scales, point: Array, owner: int, side: int) -> Iterator[tuple[KKT, int]]:
    """The minimizers with the limit moved ever less."""
    form, last, empty = scales.form, None, np.zeros(0, dtype=int)
    for step in _STEPS:
        level = array([side * power_of_two(scales.functions[owner] - step)])
        easing = Affine.of(Entries(empty, empty, np.zeros(0)), level, 0)
        moved = replace(
            form, blocks=(*form.blocks, Block(LINEAR, empty, easing, np.array([owner])))
        )
        warm: list[KKT] = [] if last is None else [KKT(Scales(moved, point), last.it, accuracy=30)]
        last = None
        for kkt in (
            each for source in (warm, Guesses(moved, point, most_depth=4 * step)) for each in source
        ):
            with suppress(*FAILURES), precision(4 * step + 228):
                # Just the second lets go of a variable that a tiny force pulls.
                for _ in range(2):
                    kkt.settle(Field.BALLS, 2 * step + 50)
                last = kkt
                break
        if last is not None:
            yield last, step
        elif step > _STEPS[2]:
            return


def _with_direction(
    proof: Proof, moved: KKT, scales: Scales, extreme: Extreme, step: int
) -> tuple[Extreme, Scalar | None]:
    """And the bound that the direction proves."""
    found, owner = proof.optimum, extreme.owner
    assert found is not None
    near = moved.it.point - middles(Field.BALLS.of(found.stage.point))
    # Where no multiplier is finite, the constraint moves with the square of the direction.
    # On wide data even a small move can free it, and then the direction's small entries count too.
    is_free = not (moved.it.multipliers[owner] > 0 or extreme.is_greatest)
    for kept in (step / 4, step)[: 1 + is_free]:
        with suppress(Refuted, *FAILURES):
            direction = exact_direction(proof.form, scales, near, kept, [owner])
            if proof.multiplier_bound(owner, direction)[1] is None:
                return extreme._replace(direction=direction), None
    if is_free:
        return extreme, ZERO
    accuracy = moved.accuracy if found.is_exact else min(moved.accuracy, found.stage.bits - 64)
    direction = exact_direction(proof.form, scales, near, accuracy - step - 16)
    bound = proof.multiplier_bound(owner, direction)[1]
    if bound is not None and not bound > 0 and not extreme.is_greatest:
        return extreme, ZERO
    return extreme._replace(direction=direction), bound


def _with_stage(
    proof: Proof, extreme: Extreme, bound: Scalar, moved: KKT, scales: Scales, bits: int
) -> Found:
    """At the bound itself if that is rational, and otherwise just inside it."""
    assert proof.optimum is not None
    point, is_exact = without_noise(proof.optimum), proof.optimum.is_exact
    least = next(each for each in LEVELS if each > bits + 30)

    def attempt(lam: fmpq, bits: int, first: Iterator[KKT] | None = None) -> Found:
        def accept(stage: Stage) -> Found:
            own = extreme._replace(lam=lam, stage=stage)
            try:
                return _checked(proof, own)
            except Refuted:
                # If the stage holds and breaks the limit, the direction must be better.
                found, rows = (
                    Placement(guesses.form, stage),
                    proof.form.rows_of({extreme.owner: COST}),
                )
                is_alone = found.has_hull and not (stage.roles == PARKED).any()
                if (lam or is_alone) and found.sign(rows) == (-1) ** extreme.is_greatest:
                    raise _Loose from None
                if lam or is_exact or extreme.is_greatest:
                    raise
            form = proof.meeting(found)
            placer = Placer(Guesses(form, point, most_depth=0), Goal("norm"))
            return placer.find(
                lambda x: _checked(proof, own._replace(meeting=x)), LEVELS[0], False, LEVELS[1]
            )

        guesses = Guesses(proof.form.penalized(extreme.owner, lam), point, most_depth=0)
        first = first or _with_forces_of(moved, scales, point, extreme.owner, lam)
        return Placer(guesses, Goal(), first).find(
            accept, bits, is_exact, max(2 * bits, LEVELS[4] * is_exact)
        )

    if isinstance(bound, fmpq):
        with suppress(*FAILURES):
            return attempt(bound, least)
    if bound > 0:
        side = -1 if extreme.is_greatest else 1
        return attempt(rational_middle(arb(bound) * (1 + side * arb(power_of_two(-bits)))), least)
    return attempt(
        power_of_two(-_TINY), LEVELS[4], _with_tiny_penalty(scales, point, extreme.owner)
    )


def _with_forces_of(
    moved: KKT, scales: Scales, point: Array, owner: int, lam: fmpq
) -> Iterator[KKT]:
    """A guess for the penalized form: the minimizer, with the forces of one that moved a little.

    At the end of the multipliers the slopes have next to no room, and a path would not find it.
    """
    whole, it = scales.form, moved.it
    form = labelled(whole).penalized(owner, lam)
    rows, slopes, rooms = list[Array](), list[Any](), list[Any]()
    for block in form.blocks:
        k, index = origin_of(block, whole)
        rows.append(middles(block.rows.at(point[block.variables])))
        y = it.slopes[k][index] if block.formula.has_kink else None
        if y is not None and lam and it.multipliers[owner] < lam:
            is_own = whole.blocks[k].owners[index] == owner
            y = where(is_own, middles(y * it.multipliers[owner] / lam), y)
        slopes.append(y)
        rooms.append(None if y is None else np.full(block.count // block.formula.length, -_TIED))
    own = Scales(form, point, scales.variables)
    guess = guessed(own, point, rows, slopes, rooms, it.multipliers, it.binding)
    with suppress(*FAILURES):
        kkt = KKT(own, guess, accuracy=SPARE + 2)
        kkt.settle(Field.BALLS, LEVELS[1], 4)
        yield kkt


def _with_tiny_penalty(scales: Scales, point: Array, owner: int) -> Iterator[KKT]:
    """From a penalty that floats can see. The rooms that are as small as it is shrink with it."""
    small = int(scales.functions[COST] - scales.functions[owner]) - 24
    form = scales.form.penalized(owner, power_of_two(-_TINY))
    for kkt in Guesses(scales.form.penalized(owner, power_of_two(small)), point, most_depth=64):
        with suppress(*FAILURES), precision(3 * LEVELS[4]):
            kkt.settle(Field.BALLS, LEVELS[1])
            it = kkt.it
            for k in (
                k
                for k in kkt.kinked
                if kkt.scales.forces(k).max() < 12 or form.blocks[k].formula.is_constraint
            ):
                formula, y = form.blocks[k].formula, it.slopes[k]
                for _, _, end in formula.pieces:
                    is_faint = logs(y - arb(end)) - kkt.scales.forces(k) < -14
                    y = middles(
                        where(~is_faint, y, arb(end) + shifted(y - arb(end), -_TINY - small))
                    )
                it.slopes[k] = y
            tiny = KKT(Scales(form, point, kkt.scales.variables), it, accuracy=20)
            tiny.is_long = True
            tiny.settle(Field.BALLS, LEVELS[4])
            yield tiny
