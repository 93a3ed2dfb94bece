"""Go down the central path until one of its points makes a certificate that the checker accepts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq

from ..arithmetic.balls import Array, dot
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ONE, ZERO, exponent, nearest_float, power_of_two, rational
from ..program.formulas.base import Refuted
from ..program.standard_form import StandardForm
from ..proof.certificate import Certificate, Stage
from ..proof.check import Proof, check
from ..proof.inequality import inequality
from .central_path import CentralPath, Lost
from .equations import null_directions
from .exact_slopes import exact_duals
from .points import feasible_point, limit_point
from .products import column, entries


class _Plan(NamedTuple):
    """Powers of t. A tie leaves a slack of t^½, and a tie-break of weight t^a one of t^(1 − a)."""

    #: For the weight of each tie-break that is needed.
    weights: tuple[float, ...]
    #: For the radius, before those and after each. Rows with more slack than that are free.
    radii: tuple[float, ...]
    #: The last radius cannot be smaller than this.
    least: float
    #: The depth at which to give up. It is well beyond what a zero needs, which is 1075/least.
    deepest: int


#: By the number of tie-breaks that are needed.
_PLANS = (
    _Plan((), (0.1,), 0.46, 10_000),
    _Plan((0.6,), (0.45, 0.1), 0.185, 16_000),
    _Plan((0.6, 0.85), (0.45, 0.175, 0.04), 0.065, 32_000),
)
_FIRST_DEPTH = 150


class _Tied(Exception):
    """Many minimizers differ in the variables of the tie-break at this place."""

    def __init__(self, place: int) -> None:
        self.place = place


def find_certificate(form: StandardForm, start: Sequence[float]) -> tuple[Certificate, Proof]:
    """Raises `Refuted`, with the last reason, if it finds none."""
    tied: list[int] = []
    reason = "the answer is too close to midway between two floats"
    while True:
        plan = _PLANS[len(tied)]
        try:
            path = CentralPath(form, start, dict(zip(tied, plan.weights, strict=True)))
            for certificate in _candidates(path, plan):
                try:
                    return certificate, check(form, certificate)
                except Refuted as failure:
                    reason = str(failure)
            raise Refuted(reason)
        except _Tied as found:
            tied.append(found.place)
        except Lost:
            raise Refuted("Newton's method lost the central path") from None


def _candidates(path: CentralPath, plan: _Plan) -> Iterator[Certificate]:
    form, depth, count = path.form, float(_FIRST_DEPTH), path.tie_break_count
    while depth <= plan.deepest:
        path.descend(depth)
        with precision(path.bits):
            point, limit = feasible_point(path), limit_point(path)
            duals = None if limit is None else exact_duals(path, limit)
        needed = math.inf
        if point is not None:
            directions = null_directions(path, point, plan.radii[-1], form.counted(count))
            moved = {j for direction in directions.values() for j in direction}
            for k in range(count, len(form.tie_breaks)):
                if moved & form.counted(k + 1):
                    raise _Tied(k)
            needed = _depth_needed(point, form, plan)
        if limit is not None and duals is not None and not count:
            radius = power_of_two(-int(depth * plan.radii[0]))
            directions = null_directions(path, limit, plan.radii[0], form.counted())
            stage = Stage(radius, power_of_two(-int(depth)), *duals, directions)
            yield Certificate(limit.tolist(), [stage], path.bits)
        if needed <= depth:
            yield _certificate(path, plan, point, [])
        if duals is not None and (not count or _depth_needed(limit, form, plan) <= depth):
            # An exact minimizer needs no null directions, which a norm's ray does not give.
            if count:
                yield _certificate(path, plan, limit, [Stage(ONE, None, *duals)])
            if needed <= depth and count < len(form.tie_breaks):
                raise _Tied(count)
        depth = 2 * depth if needed <= depth else min(max(needed, 1.25 * depth), 2 * depth)


def _depth_needed(point: Array, form: StandardForm, plan: _Plan) -> float:
    margin = _rounding_margin(point, form)
    return (8 - exponent(margin)) / plan.least if margin else math.inf


def _rounding_margin(point: Array, form: StandardForm) -> fmpq:
    """How far the answer's entries are from rounding to other floats."""
    margins = []
    for j in form.counted():
        if math.isinf(math.nextafter(abs(value := nearest_float(point[j])), math.inf)):
            raise Refuted("a variable is beyond the range of float64")
        for end in (-math.inf, math.inf):
            boundary = (rational(value) + rational(math.nextafter(value, end))) / 2
            margins.append(abs(point[j] - boundary))
    return min(margins)


def _certificate(path: CentralPath, plan: _Plan, point: Array, stages: list[Stage]) -> Certificate:
    """Any first `stages` are given."""
    form, count, bits = path.form, path.tie_break_count, path.bits + int(path.depth)
    barriers = [barrier for each in (path.cost, *path.constraints) for barrier in each.barriers]
    forces = [each.pair.rooms[0].fmpq() for each in path.constraints]
    margin = _rounding_margin(point, form)
    with precision(bits):
        for k in range(len(stages), count + 1):
            power = plan.radii[sum(place < k for place in path.tie_break_powers)]
            stage = Stage(
                min(power_of_two(-int(path.depth * power)), power_of_two(exponent(margin) - 3)),
                None,
                [each.hint(each.block.near(point, ZERO).centre, power) for each in barriers],
                forces + [path.tie_break_weight(j).fmpq() for j in range(k)],
                null_directions(path, point, power, form.counted(k)),
            )
            stages.append(replace(stage, shift=_shift(path, point, stage)))
    return Certificate(point.tolist(), stages, bits)


def _shift(path: CentralPath, point: Array, stage: Stage) -> fmpq:
    """A little more than the least that can do, which is (2δ + gᵀH⁻¹g)/ρ².

    The path's level μ covers what the earlier stages add to the gap.
    """
    rise = path.level
    try:
        bound = inequality(path.form, point, stage)
        free = [j for j in range(len(point)) if j not in stage.null_directions]
        gradient, curvature = bound.gradient[free], bound.curvature[np.ix_(free, free)]
        matrix = arb_mat(*curvature.shape, curvature.ravel().tolist())
        step = entries(matrix.solve(column(gradient), algorithm="approx")).ravel()
        rise += abs(arb(2 * bound.gap + dot(gradient, step)))
    except (Refuted, ZeroDivisionError):
        pass  # The checker will say what is wrong.
    return power_of_two(exponent(rise) + 3) / (stage.radius * stage.radius)
