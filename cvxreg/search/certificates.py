"""Go down the central path until one of its points makes a certificate that the checker accepts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, dot
from ..arithmetic.precision import precision
from ..arithmetic.rounding import (
    ONE,
    ZERO,
    exponent,
    nearest_float,
    power_of_two,
    rational,
    rational_middle,
)
from ..program.formulas.base import Refuted
from ..program.formulas.piecewise import WALL
from ..program.standard_form import StandardForm
from ..proof.certificate import Certificate, Stage
from ..proof.check import Proof, check, meets_all_but
from ..proof.inequality import inequality
from .central_path import CentralPath, Lost
from .equations import null_directions
from .exact_slopes import Duals, exact_duals
from .exact_ties import nudged
from .numbers import solved
from .points import LASTING, feasible_point, is_quadratic, limit_point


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
_FIRST_DEPTH = 256
#: The radius is this far below the largest entry, so that functions of the answer can be rounded.
_ACCURACY = power_of_two(-80)


class Forces(NamedTuple):
    """The multipliers of the walls and then of the constraints, which nothing proves."""

    values: list[fmpq]
    #: Where constraints leave no interior between them, their multipliers grow without bound.
    are_growing: list[bool]


class _Tied(Exception):
    """Many minimizers differ in the variables of the tie-break at this place."""

    def __init__(self, place: int, inner: Certificate | None) -> None:
        self.place, self.inner = place, inner


def find_certificate(
    form: StandardForm,
    start: Sequence[float],
    budgets: Sequence[int] = (),
    is_enough: Callable[[Proof], bool] | None = None,
) -> tuple[Certificate, Proof, Forces]:
    """Raises `Refuted` if it finds none.

    It has brackets for the constraints in `budgets`. `is_enough` is for a caller who needs more
    than the answer's floats. An exact minimizer is then tried first, since it proves the most.
    """
    # A program that is merely being tried may have no minimizer, and then a path with no end.
    most_steps = 10_000 if is_enough is None else 500
    tied: list[int] = []
    inner = None
    reason = "the answer is too close to midway between two floats"
    while True:
        plan = _PLANS[len(tied)]
        try:
            path = CentralPath(form, start, dict(zip(tied, plan.weights, strict=True)), most_steps)
            for certificate in _candidates(path, plan, inner, is_enough is not None):
                certificate = replace(certificate, brackets={k: _bracket(path, k) for k in budgets})
                try:
                    proof = check(form, certificate)
                except Refuted as failure:
                    reason = str(failure)
                    continue
                if is_enough is None or is_enough(proof):
                    return certificate, proof, _forces(path)
            raise Refuted(reason)
        except _Tied as found:
            tied, inner = [*tied, found.place], found.inner
        except (Lost, OverflowError, ZeroDivisionError):
            raise Refuted("Newton's method lost the central path") from None


def _bracket(path: CentralPath, k: int) -> list[list[fmpq]]:
    """At a kink of the budget's curve a side may have no point, and the multiplier stays open."""
    form, sides = path.form, (-1, 1) if path.constraints[k] in path.binding(LASTING) else ()
    with precision(path.bits):
        points = (feasible_point(path, path.eased(k, side)) for side in sides)
        return [z.tolist() for z in points if z is not None and meets_all_but(form, k, z)]


def _forces(path: CentralPath) -> Forces:
    pairs = [each.pairs[0] for each in path.cost.barriers if each.formula == WALL]
    pairs += [each.pair for each in path.constraints]
    rooms = [pair for each in pairs for pair in zip(each.rooms, each.powers.tolist(), strict=True)]
    values = [rational_middle(room) if power < LASTING else ZERO for room, power in rooms]
    return Forces(values, [power < -LASTING for _, power in rooms])


def _candidates(
    path: CentralPath, plan: _Plan, inner: Certificate | None, prefers_exact: bool
) -> Iterator[Certificate]:
    """Ever deeper ones. `inner` proves an exact minimizer that is inside the optimal set."""
    form, depth, count = path.form, float(_FIRST_DEPTH), path.tie_break_count
    while depth <= plan.deepest:
        path.descend(depth)
        with precision(path.bits):
            point = feasible_point(path, path.point)
        tied = None if point is None else _next_tie_break(path, plan, point)
        needed = math.inf if point is None else _depth_needed(point, form, plan)
        if needed <= depth and tied is None and not prefers_exact:
            yield _certificate(path, plan, point, [])

        with precision(path.bits):
            limit = limit_point(path)
            duals = None if limit is None else exact_duals(path, limit)
        exact = None if duals is None or count else _exact(path, plan, limit, duals)
        if tied is not None:
            raise _Tied(tied, exact)
        if exact:
            yield exact
        elif duals is not None and inner and is_quadratic(path):
            yield from _nudged(path, plan, limit, inner)
        if needed <= depth and prefers_exact:
            yield _certificate(path, plan, point, [])
        # An exact minimizer needs no null directions, which the ray of a norm does not give.
        if duals is not None and count and _depth_needed(limit, form, plan) <= depth:
            yield _certificate(path, plan, limit, [Stage(ONE, None, *duals)])
        if duals is not None and needed <= depth and count < len(form.tie_breaks):
            raise _Tied(count, None)
        depth = 2 * depth if needed <= depth else min(max(needed, 1.25 * depth), 2 * depth)


def _next_tie_break(path: CentralPath, plan: _Plan, point: Array) -> int | None:
    """The first that a null direction concerns, beyond those that the path follows."""
    form, count = path.form, path.tie_break_count
    directions = null_directions(path, point, plan.radii[-1], form.counted(count))
    moved = {j for direction in directions.values() for j in direction}
    return next(
        (k for k in range(count, len(form.tie_breaks)) if moved & form.counted(k + 1)), None
    )


def _exact(path: CentralPath, plan: _Plan, point: Array, duals: Duals) -> Certificate:
    """With no gap and no gradient, any small radius and shift will do."""
    radius, shift = power_of_two(-int(path.depth * plan.radii[0])), power_of_two(-int(path.depth))
    stage = Stage(radius, shift, *duals, null_directions(path, point, plan.radii[0], ()))
    return Certificate(point.tolist(), [stage], path.bits)


def _nudged(
    path: CentralPath, plan: _Plan, best: Array, inner: Certificate
) -> Iterator[Certificate]:
    with precision(path.bits):
        duals = exact_duals(path, best, with_tie_breaks=True)
    if duals is not None and (margin := _rounding_margin(best, path.form)):
        yield nudged(path, inner, best, duals, power_of_two(exponent(margin)), plan.radii[-1])


def _depth_needed(point: Array, form: StandardForm, plan: _Plan) -> float:
    margin = _rounding_margin(point, form)
    return (8 - exponent(margin)) / plan.least if margin else math.inf


def _rounding_margin(point: Array, form: StandardForm) -> fmpq:
    """How far the answer's entries are from rounding to other floats."""
    margins = [max(abs(point).max() * _ACCURACY, power_of_two(-1075))]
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
    forces = [rational_middle(each.pair.rooms[0]) for each in path.constraints]
    margin = _rounding_margin(point, form)
    with precision(bits):
        for k in range(len(stages), count + 1):
            power = plan.radii[sum(place < k for place in path.tie_break_powers)]
            stage = Stage(
                min(power_of_two(-int(path.depth * power)), power_of_two(exponent(margin) - 3)),
                None,
                [each.hint(each.block.near(point, ZERO).centre, power) for each in barriers],
                forces + [rational_middle(path.tie_break_weight(j)) for j in range(k)],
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
        rise += abs(arb(2 * bound.gap + dot(gradient, solved(curvature, gradient))))
    except (Refuted, ZeroDivisionError):
        pass  # The checker will say what is wrong.
    return power_of_two(exponent(rise) + 3) / (stage.radius * stage.radius)
