"""The search that the proof is handed: Newton's method, with each norm smooth or held at zero."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from flint import arb

from ..arithmetic.memory import require_matrices
from ..arithmetic.real import approximate
from ..arithmetic.rounding import exponent
from ..program.atom import Rows
from ..program.program import Program
from ..proof.hints import Estimate, Face, Offer
from ..proof.optimality import Solve
from .apexes import shortest_pulls
from .banded import banded_face, is_banded
from .directions import offer_near, seek_direction
from .faces import faces_near
from .fields import Array, Breakdown, Field, working_in
from .refine import Collapse, Refined, refine
from .scaled import Scaled
from .start import DEFAULT_SOLVER, cvxpy_start

#: With more conditions, a start from CVXPY is quicker than an active set from afar.
_MANY = 60


@dataclass(frozen=True)
class Newton:
    solver: str = DEFAULT_SOLVER

    def faces(
        self, program: Program, near: Estimate, bits: int, offer: Offer
    ) -> tuple[Estimate, Iterator[Face]]:
        """After a breakdown: a fresh start, and no faces."""
        if is_banded(program):
            if bits == 53:
                return near, filter(None, [banded_face(program, self.solver)])
            # Dense arrays come a rung late, once the proof has looked for a contradiction.
            bits = 53 if bits <= 192 else bits // 3
        require_matrices(program.size)
        if bits == 53 and not near.multipliers and _needs_start(program, near):
            near = cvxpy_start(program, self.solver) or near
        try:
            with working_in(bits) as field:
                near, scaled, refined = settle(program, near, field, offer)
                # The same norms were held and freed in turn. A better start finds the right ones.
                is_unsettled = bits == 53 and _leaving(program, near, field)
                if is_unsettled and (better := cvxpy_start(program, self.solver, effort=500)):
                    near, scaled, refined = settle(program, better, field, offer)
        except Breakdown:
            return Estimate(), iter(())

        def hold(variables: list[int], values: Array) -> Refined:
            limits, x = (scaled.lower, scaled.upper), refined.x.copy()
            scaled.lower, scaled.upper = (limit.copy() for limit in limits)
            x[variables] = scaled.lower[variables] = scaled.upper[variables] = values
            try:
                return refine(scaled, scaled.to_estimate(x, refined.multipliers), lambda _: None)
            finally:
                scaled.lower, scaled.upper = limits

        def faces() -> Iterator[Face]:
            pending = faces_near(scaled, refined, hold)
            while True:
                face = None
                with working_in(bits), suppress(Breakdown, Collapse, OverflowError):
                    face = next(pending, None)
                if face is None:
                    return
                yield replace(face, apexes=list(near.apexes))

        return near, faces()

    def seek_direction(self, program: Program, near: Estimate, offer: Offer, solve: Solve) -> None:
        seek_direction(program, near, offer, solve)


def _needs_start(program: Program, near: Estimate) -> bool:
    """Whether Newton's method may lose its way from here, or cross many vertices one by one."""
    if len(program.conditions) > _MANY and not near.point:
        return True
    conditions = (condition.function for condition in program.conditions)
    if any(f.terms or (f.square and (f.linear or f.absolute)) for f in conditions):
        return True
    return not near.point and any(term.atom.has_apex for term in program.cost.terms)


def settle(
    program: Program, near: Estimate, field: Field, offer: Offer | None = None
) -> tuple[Estimate, Scaled, Refined]:
    """Refine, holding the norms that Newton's steps run into, and freeing those that pull away."""
    norms = [rows for rows, term in program.terms.items() if term.atom.has_apex]
    count = len(program.conditions)
    held = {rows: near.apexes[rows] for rows in norms if rows in near.apexes}
    if norms:
        whole = Scaled(program, field, near)
        x, threshold = whole.from_estimate(near)[0], 2.0**-44 * (field.bits == 53)
        tiny = [t.atom.data for t in whole.terms if t.atom.has_apex and t.is_tiny(x, threshold)]
        held = {rows: _no_pull(rows) for rows in tiny} | held

    def watch(direction: Array) -> None:
        balls = scaled.to_estimate(direction, field.full(len(scaled.row_units))).point
        if offer and all(z.is_finite() and abs(exponent(z)) < 10_000 for z in balls):
            offer_near(program, [z.mid().fmpq() for z in balls], scaled.variable_units, offer)

    def split(estimate: Estimate) -> Estimate:
        ends = np.cumsum([count, *(rows.matrix.shape[0] for rows in held)]).tolist()
        pulls = [estimate.multipliers[a:b] for a, b in pairwise(ends)]
        return Estimate(
            estimate.point, estimate.multipliers[:count], dict(zip(held, pulls, strict=True))
        )

    for remaining in reversed(range(8 + 2 * len(norms))):
        given = near.multipliers if len(near.multipliers) == count else [arb(0)] * count
        start = Estimate(near.point, [*given, *(xi for pull in held.values() for xi in pull)])
        scaled = Scaled(program.at_apexes(list(held)), field, start)
        try:
            refined = refine(scaled, start, watch)
            near = split(scaled.to_estimate(refined.x, refined.multipliers))
            leaving = _leaving(program, near, field) if remaining else []
            if leaving:
                with suppress(Breakdown):
                    shared = shortest_pulls(scaled, refined, _weights(program, near, field))
                    refined, near = shared, split(scaled.to_estimate(shared.x, shared.multipliers))
                    leaving = _leaving(program, near, field)
            if not leaving:
                return near, scaled, refined
            # A norm has no gradient at zero. So first move it a little way along its pull.
            first = count
            for rows in held:
                span = slice(first, first := first + rows.matrix.shape[0])
                if rows in leaving:
                    _nudge(scaled, span, near.apexes[rows])
            refined = refine(scaled, scaled.to_estimate(refined.x, refined.multipliers), watch)
            point = scaled.to_estimate(refined.x, refined.multipliers).point
            held = {rows: pull for rows, pull in near.apexes.items() if rows not in leaving}
            near = replace(near, point=point)
        except Collapse as stop:
            near = split(stop.near)
            held = {**near.apexes, **{rows: _no_pull(rows) for rows in stop.norms}}
    raise Breakdown


def _no_pull(rows: Rows) -> list[arb]:
    return [arb(0)] * rows.matrix.shape[0]


def _weights(program: Program, near: Estimate, field: Field) -> dict[Rows, arb]:
    """Of the held norms, in the Lagrangian."""
    weights = dict.fromkeys(near.apexes, arb(0))
    for function, force in zip(program.functions, [arb(1), *near.multipliers], strict=True):
        for term in function.terms if weights else ():
            if term.atom.data in weights:
                weights[term.atom.data] += force * approximate(term.weight, field.bits)
    return weights


def _leaving(program: Program, near: Estimate, field: Field) -> list[Rows]:
    """The held norms whose multipliers are longer than their weights."""
    weights = _weights(program, near, field)
    lengths = {rows: _length(pull) for rows, pull in near.apexes.items()}
    noise = arb(field.tolerance) * max(
        (x.mid() for x in (*weights.values(), *lengths.values())), default=0
    )
    return [rows for rows, length in lengths.items() if length > weights[rows] + noise]


def _length(pull: Sequence[arb]) -> arb:
    return sum((xi * xi for xi in pull), arb(0)).sqrt()


def _nudge(scaled: Scaled, span: slice, pull: Sequence[arb]) -> None:
    field, units = scaled.field, scaled.row_units[span]
    length = _length(pull) * arb((1, field.bits // 4 - min(units)))
    moves = field.array(xi / length * arb((1, -unit)) for xi, unit in zip(pull, units, strict=True))
    scaled.row_lower[span] += moves
    scaled.row_upper[span] += moves
