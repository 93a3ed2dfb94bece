"""Of a program's many minimizers, the one to compare an answer with."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...arithmetic.real import closest
from ...arithmetic.rounding import ONE, Floats, power_of_two, rational
from ...arithmetic.vectors import numbers
from ...errors import InfeasibleError, NotCertifiedError
from ...limits.deadline import check_time
from ...program.function import Function, Weights, non_zero, squared_norm
from ...program.program import Constraint, Program
from ...program.values import value_at
from ...solving.clock import solving
from ...solving.programs import Names, answer_of
from ...solving.unrounded_answer import Answer
from ..clock import require_unhurried
from .accuracy import errors
from .evaluation import ball_at, difference
from .linearization import Linearization

_REWEIGHTINGS = 12


def floats_of(exact: Answer) -> Floats:
    """Its point, with the variables that the reader added."""
    with solving(None):
        return np.array([closest(z) for z in exact.point])


def best_of(
    measured: list[tuple[Floats, Floats]], answer: Floats, allowed: Floats
) -> tuple[Floats, Floats]:
    """Of some points with their units, the one to compare the answer with."""
    within = [pair for pair in measured if (np.abs(answer - pair[0]) <= allowed).all()]
    return min(within or measured, key=lambda pair: errors(answer, *pair).max())


def project(
    answer: Floats, program: Program, near: Floats, units: Floats, allowed: Floats
) -> Floats:
    """The program's minimizer z with the least Σ ((zⱼ − answerⱼ) / unitⱼ)², solved exactly.

    That can be beyond `allowed` in one entry, although another minimizer is within it in all. So
    the weights are then moved towards the worst entries, as in Lawson's algorithm.
    """
    _, exponents = np.frexp(units)
    shares, first = np.ones(len(answer)), None
    # `near` has the variables that the reader added, and the answer has a place for any intercept.
    counted, known = sorted(program.counted), np.zeros(len(answer))
    known[counted] = near[counted]
    with np.errstate(all="ignore"):
        room = np.ldexp(allowed, -exponents)
        powers = np.where(answer == known, 0, np.frexp(answer / 2 - known / 2)[1] - exponents)
    if (halvings := int(powers.max()) - 30) > 30:
        # The minimizers are a convex set. So if a wild answer is near one, any point on its way is.
        nearer, reach = (
            known + np.ldexp(answer / 2 - known / 2, -halvings),
            np.ldexp(allowed, -halvings),
        )
        point = project(nearer, program, near, units, reach)
        if (np.abs(point - nearer) / units).max() > 2.0**10 + (reach / units).sum() * 4:
            return point
    for _ in range(_REWEIGHTINGS):
        scales = {
            j: rational(np.sqrt(shares[j] / shares.max()))
            * power_of_two(exponents.min() - exponents[j])
            for j in counted
        }
        point = _least_distance(answer, program, near, scales)
        first = point if first is None else first
        with np.errstate(all="ignore"):
            misses = np.abs(np.ldexp(point - answer, -exponents))
            if (misses <= room).all():
                return point
            if not (room.all() and shares @ misses**2 <= shares @ room**2 < np.inf):
                break  # No minimizer is within reach.
            shares = shares * np.maximum(misses / room, 0.1)
    assert first is not None
    return first


def _least_distance(answer: Floats, program: Program, near: Floats, scales: Weights) -> Floats:
    """The minimizer with the least Σ dⱼ², where dⱼ = scaleⱼ·(zⱼ − answerⱼ)."""
    start, levels = (
        near[: program.size].tolist(),
        {j: s * rational(answer[j]) for j, s in scales.items()},
    )
    if program.cost == Function():  # Every feasible point is a minimizer.
        linear = non_zero((j, s * levels[j] * -2) for j, s in scales.items())
        posed = replace(
            program, cost=Function(linear, square={j: s * s for j, s in scales.items()})
        )
    else:  # A tie-break is a plain norm, so each dⱼ becomes a variable.
        added, free = range(program.size, program.size + len(scales)), [None] * len(scales)
        links = [
            Constraint(Function({j: s, k: -ONE}), levels[j], levels[j])
            for k, (j, s) in zip(added, scales.items(), strict=True)
        ]
        posed = Program(
            [*program.lower, *free],
            [*program.upper, *free],
            [*program.constraints, *links],
            program.cost,
            [squared_norm(added), squared_norm(scales)],
        )
        start += [closest(s * rational(near[j]) - levels[j]) for j, s in scales.items()]
    try:
        with solving(None):
            nearest = answer_of(posed, Names(), near=start)
    except NotCertifiedError:
        check_time()
        raise NotCertifiedError(
            "the problem has many minimizers, and the nearest one could not be proved"
        ) from None
    require_unhurried(nearest)
    point = np.zeros(len(answer))
    point[list(scales)] = nearest.floats[list(scales)]
    return point


def nearly_tied(
    answer: Floats, program: Program, truth: Floats, units: Floats, allowed: Floats
) -> Floats | None:
    """A point within `allowed` of the answer that only rounding keeps from being a minimizer.

    Where a loss has kinks, ties are usual, and a quantile of 0.1 or weights of 1/3 break them
    by one rounding error. No float64 method can see that. The variables that have curvature
    stay at the truth, and the objective may rise by that rounding of its slope.
    """
    cost = program.cost
    kinked = tuple(term for term in cost.terms if term.atom.formula.has_kink)
    curved = set(cost.square).union(
        *(t.variables for t in cost.terms if not t.atom.formula.has_kink)
    )
    size, beyond = program.size, np.abs(answer - truth) > allowed
    if not (kinked and len(program.counted) == size and np.isfinite(answer).all()):
        return None
    if beyond[sorted(curved)].any() or beyond[size:].any() or not beyond.any():
        return None
    flat = Function(cost.linear, cost.absolute, terms=kinked)
    with np.errstate(all="ignore"):
        slopes = Linearization(flat, truth[:size], units[:size], 0 * truth[:size])
        sizes = (slopes.sizes + abs(slopes.rows).sum(axis=0)) / units[:size]
        rounding, noise = (
            2.0**-51 * sizes @ np.abs(answer - truth)[:size],
            sizes @ allowed[:size],
        )
    excess = difference(ball_at(flat, answer), ball_at(flat, truth))
    if not excess <= min(rounding + noise, 1e300):
        return None
    with solving(None):
        level = value_at(flat, numbers(truth)) + rational(rounding)
    region = replace(
        program.holding({j: rational(truth[j]) for j in curved}),
        cost=Function(),
        constraints=[*program.constraints, Constraint.of(flat, None, level)],
    )
    try:
        point = project(answer, region, truth, units, allowed)
    except (InfeasibleError, NotCertifiedError):
        check_time()
        return None
    return point if (np.abs(answer - point) <= allowed).all() else None
