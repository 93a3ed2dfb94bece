"""Find the proof of a constraint's least or greatest multiplier, where it may have many.

As the constraint's limit is moved a little, the minimizer sets off in the direction that bounds the
multipliers on that side. The forces there then show that the bound is nearly met.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from ..arithmetic.affine import Affine, Entries
from ..arithmetic.balls import Array, Field, Scalar, array, middles
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ZERO, power_of_two, rational_middle
from ..program.atoms.piecewise import LINEAR
from ..program.form import Block, Form
from ..program.formula import Refuted
from ..proof.certificate import Extreme, Goal, Stage
from ..proof.check import Proof
from .newton import Newton
from .placer import FAILURES, LEVELS, Placer
from .proofs import placed, side_proof
from .rays import exact_direction
from .scales import Scales
from .systems import Lost

#: A multiplier that is no greater than this rounds to zero.
_TINY = power_of_two(-1090)
#: The limit is moved by 2^-these of the constraint's size.
_STEPS = (16, 28, 48, 80, 140, 240, 400, 700)


from contextlib import contextmanager


@contextmanager
def _dbg(step):
    from . import placer

    try:
        yield
    except Exception as e:
        import traceback

        if placer.DEBUG:
            print(
                "extreme",
                step,
                repr(e),
                [f"{t.name}:{t.lineno}" for t in traceback.extract_tb(e.__traceback__)],
            )
        raise


class Found(NamedTuple):
    #: None is ∞.
    value: Scalar | None
    extreme: Extreme


def find_extreme(proof: Proof, owner: int, is_greatest: bool, bits: int) -> Found:
    """To about so many bits, if the proof's own point has some more. Raises `Lost`."""
    assert proof.optimum is not None
    form, point = proof.form, Field.BALLS.of(proof.optimum.stage.point)
    with np.errstate(all="ignore"), precision(proof.optimum.stage.bits):
        with suppress(Refuted, *FAILURES):
            if (
                is_greatest
                and (tight := side_proof(Proof(form), Goal("constraint", owner), False)).has_no_room
            ):
                extreme = Extreme(owner, True, None, ZERO, tight.certificate.stages[-1])
                return Found(proof.extreme_multiplier(extreme), extreme)
        scales = Scales(form, point)
        for newton, step in _moved(form, scales, point, owner, -1 if is_greatest else 1):
            with suppress(Refuted, *FAILURES), precision(2 * max(step, bits) + 200), _dbg(step):
                return _from_direction(
                    proof, newton, scales, Extreme(owner, is_greatest), step, bits
                )
    raise Lost("the end of the multipliers is not found")


def _moved(
    form: Form, scales: Scales, point: Array, owner: int, side: int
) -> Iterator[tuple[Newton, int]]:
    """The minimizers with the limit moved ever less."""
    newton, empty = None, np.zeros(0, dtype=int)
    for step in _STEPS:
        level = array([side * power_of_two(scales.functions[owner] - step)])
        easing = Block(
            LINEAR,
            empty,
            Affine.of(Entries(empty, empty, np.zeros(0)), level, 0),
            np.array([owner]),
        )
        moved = replace(form, blocks=(*form.blocks, easing))
        bits = 2 * step + 50
        for is_warm in (True, False) if newton else (False,):
            with suppress(*FAILURES), precision(2 * bits + 128):
                if is_warm and newton:
                    own = Newton(moved, Scales(moved, point), newton.it.converted(Field.BALLS))
                    own.accuracy = 30
                else:
                    own = Placer(moved, Goal(), point, None, most_depth=4 * step).settled()
                own.settle(Field.BALLS, bits)
                newton = own
                break
        else:
            newton = None
            if step > _STEPS[2]:
                return
            continue
        yield own, step


def _from_direction(
    proof: Proof, moved: Newton, scales: Scales, extreme: Extreme, step: int, bits: int
) -> Found:
    assert proof.optimum is not None
    form, owner, bound = proof.form, extreme.owner, ZERO
    point = middles(Field.BALLS.of(proof.optimum.stage.point))
    if moved.it.multipliers[owner] > 0 or extreme.is_greatest:
        accuracy = min(
            moved.accuracy, proof.optimum.stage.bits - 64 if proof.optimum.distance else 10**6
        )
        failure = None
        # Where no multiplier is finite, the constraint moves with the square of the direction.
        for noise, level in ((step / 4, [owner]), (accuracy - step - 16, [])):
            direction = exact_direction(form, scales, moved.it.point - point, noise, level)
            try:
                bound = proof.multiplier_bound(owner, direction)[1]
            except Refuted as refusal:
                bound, failure = ZERO, refusal
                continue
            extreme, failure = extreme._replace(direction=direction), None
            if bound is None:
                return Found(None, extreme)
        if failure is not None:
            raise failure
        if not bound > 0 and not extreme.is_greatest:
            extreme, bound = extreme._replace(direction=None), ZERO

    side = -1 if extreme.is_greatest else 1
    nudged = rational_middle(arb(bound) * (1 + side * arb(power_of_two(-bits))))
    levels = [each for each in LEVELS if each > bits + 30][:3]
    nudged = nudged or _TINY
    for lam in dict.fromkeys([bound, nudged] if isinstance(bound, fmpq) else [nudged]):

        def accept(stage: Stage, lam: fmpq = lam) -> Found:
            own = extreme._replace(lam=lam, stage=stage)
            return Found(proof.extreme_multiplier(own), own)

        with suppress(*FAILURES):
            placer = Placer(
                form.penalized(owner, lam),
                Goal(),
                point,
                None,
                most_depth=128 if step > _STEPS[1] else 0,
            )
            return placed(placer, accept, levels if lam != _TINY else LEVELS[4:5], proof.optimum.is_exact)
    raise Lost
