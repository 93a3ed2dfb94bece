"""Refine and prove at rising precision, until a proof holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
from flint import arb

from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, approximate
from ..arithmetic.rounding import exponent
from ..proof.feasibility import require_ordered_limits, with_room
from ..proof.minimizers import minimizer_set
from ..proof.optimality import Lagrangian, Optimum, certify, check
from ..proof.program import Candidate, Program, Refuted
from ..proof.separation import Separated, Separation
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
    loss = program.loss
    separation = None if loss is None or loss.sides is None else Separation(program, loss)
    for bits in LADDER:
        check_time()
        try:
            near, faces = _refined(program, near, bits, separation)
        except Separated:
            with_room(program, solve)  # A contradiction comes first.
            raise
        for candidate in faces:
            try:
                optimum = certify(program, candidate)
            except (Refuted, Undecided):
                continue
            yield optimum

        # Before paying for more precision, rule out that there is nothing to find.
        if bits == LADDER[0]:
            roomy = _try_room(program)
            if roomy is not program:
                yield from optima(replace(roomy, feasible=True), Estimate(near.point))
                return
        elif bits == LADDER[1]:
            with suppress(Undecided, Refuted):
                if separation is not None:
                    with_room(program, solve)
                    separation.search(solve)
                yield from _touching_a_ball(program)


def _try_room(program: Program) -> Program:
    with suppress(Undecided):
        return with_room(program, solve)
    return program


def _refined(
    program: Program, near: Estimate, bits: int, separation: Separation | None
) -> tuple[Estimate, Iterator[Candidate]]:
    """A better estimate and its faces; or, after a breakdown, a fresh start and none."""

    def watch(direction: Sequence[arb]) -> None:
        if separation is not None and all(abs(exponent(z)) < 10_000 for z in direction):
            separation.try_near([z.mid().fmpq() for z in direction])

    try:
        with working_in(bits) as field:
            scaled = Scaled(program, field, near)
            refined = refine(scaled, near, watch)
            estimate = scaled.to_estimate(refined.x, refined.multipliers)
    except Breakdown:
        return Estimate(), iter(())

    def faces() -> Iterator[Candidate]:
        pending = candidates(scaled, refined)
        while True:
            with working_in(bits):
                candidate = next(pending, None)
            if candidate is None:
                return
            yield candidate

    return estimate, faces()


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
