"""Refine and prove at rising precision, until a proof holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, approximate
from ..arithmetic.rounding import ZERO, exponent
from ..proof.feasibility import require_ordered_limits, with_room
from ..proof.minimizers import minimizer_set
from ..proof.optimality import Lagrangian, Optimum, certify, check
from ..proof.program import Program, Refuted
from ..proof.separation import Separated, require_overlap
from .deadline import check_time
from .faces import candidates
from .fields import Breakdown, Field, WideField
from .refine import refine
from .scaled import Estimate, Scaled

#: The precisions that a face is sought at, in bits.
LADDER = (53, 192, 640, 2048, 6400)


@contextmanager
def working_in(bits: int) -> Iterator[Field]:
    # Balls need a few bits more than a float, and the loss's large margins need more still.
    with precision(bits + 64), np.errstate(all="ignore"):
        yield Field() if bits == 53 else WideField(bits)


def optima(program: Program, near: Estimate) -> Iterator[Optimum]:
    """Proved optima from ever more precise faces, for a caller who may need a second try.

    Raises `Contradiction` or `Separated` where it proves that there is no optimum.
    """
    require_ordered_limits(program)
    for bits in LADDER:
        check_time()
        faces = []
        with working_in(bits) as field, suppress(Breakdown):
            scaled = Scaled(program, field, near)
            refined = refine(scaled, near)
            near = scaled.to_estimate(refined.x, refined.multipliers)
            faces = [candidates(scaled, refined)]
        for pending in faces:
            while True:
                with working_in(bits):
                    candidate = next(pending, None)
                if candidate is None:
                    break
                try:
                    optimum = certify(program, candidate)
                except (Refuted, Undecided):
                    continue
                yield optimum

        # Before paying for precision, rule out that there is nothing to find.
        with suppress(Undecided, Refuted):
            if bits == LADDER[0]:
                roomy = with_room(program, solve)
                if roomy is not program:
                    yield from optima(replace(roomy, feasible=True), Estimate(near.point))
                    return
                usable = near.point and all(abs(exponent(z)) < 10_000 for z in near.point)
                hint = [z.mid().fmpq() for z in near.point] if usable else [ZERO] * program.size
                require_overlap(program, hint, solve)
                if program.loss is not None and program.loss.bend:
                    near = Estimate()  # Floats may have left it far out on a flat tail.
            elif bits == LADDER[1]:
                yield from _touching_a_ball(program)


def solve(program: Program, near: Sequence[Number] | None = None) -> Optimum:
    """The first proved optimum."""
    with precision(128):
        start = Estimate([approximate(z) for z in near or ()])
    for optimum in optima(program, start):
        return optimum
    raise Undecided


def _touching_a_ball(program: Program) -> Iterator[Optimum]:
    """The case where a ball holds exactly one of the many minimizers that there are without it.

    Its multiplier is zero, so nothing leads Newton's method to that point.
    """
    for i, condition in enumerate(program.conditions):
        if not condition.function.square or program.loss is None:
            continue
        with suppress(Separated):
            lifted = solve(program.without_limits([i]))
            if lifted.isolated or lifted.program.lower is not program.lower:
                continue
            inmost = solve(replace(minimizer_set(lifted), cost=condition.function), lifted.point)
            gradient = lifted.root.gradient
            yield check(
                Lagrangian(program, inmost.point, lifted.multipliers, gradient), lifted.root
            )
