"""A problem's proved answer, and of many minimizers the one nearest to someone's point."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..answer import Answer, solving
from ..arithmetic.deadline import check_time
from ..arithmetic.precision import precision
from ..arithmetic.real import Undecided, closest, sign
from ..arithmetic.rounding import ZERO, Floats, power_of_two, rational
from ..arithmetic.vectors import numbers
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..model.constraints import Zero
from ..model.formulation import OF_THE_LOSS
from ..model.terms import Objective
from ..problem import Problem
from ..program.function import Function, Weights, non_zero
from ..program.program import Condition, Program
from ..proof.evaluation import value_at
from ..proof.feasibility import Contradiction
from ..solver.attempts import Unproved, prove
from ..solver.start import DEFAULT_SOLVER
from ..solving import solve_exactly
from .accuracy import ErrorScale, errors
from .clock import require_unhurried
from .evaluation import ball_at, difference, support_of
from .linearization import Linearization, has_kinks

_REWEIGHTINGS = 12


class Reference:
    """Solves a problem once, for any number of answers to be measured against."""

    def __init__(
        self, problem: Problem, near: Floats | None = None, time_limit: float | None = None
    ) -> None:
        started = time.perf_counter()
        self.problem = problem
        start = None if near is None else near.tolist()
        self.exact = solve_exactly(problem, near=start, time_limit=time_limit)
        require_unhurried(self.exact.solution)
        self.seconds = time.perf_counter() - started
        self.solution = self.exact.solution
        self.point = np.append(self.solution.coef, self.solution.intercept)
        self.scale = ErrorScale.of(problem)
        self.units = self.scale.units(self.point)

    def nearest(self, answer: Floats, allowed: Floats) -> tuple[Floats, Floats]:
        """The minimizer nearest the answer, and the units of an error from it.

        If one is within `allowed` of it in each entry, that is preferred.
        """
        if self.solution.unique or not np.isfinite(answer).all() or (answer == self.point).all():
            return self.point, self.units
        regions = [self.exact]
        if not self.problem.is_convex:
            supports = {support_of(self.problem, np.abs(answer) > s) for s in (0, allowed)}
            regions += filter(None, map(self._tied_on, sorted(supports)))
        programs = [(each.proved.program, floats_of(each)) for each in regions]
        points = [self.point, *(project(answer, *each, self.units, allowed) for each in programs)]
        measured = [(point, self.scale.units(point, self.point)) for point in points]
        return best_of(measured, answer, allowed)

    def nearly_tied(self, answer: Floats, truth: Floats, allowed: Floats) -> Floats | None:
        """A point within `allowed` of the answer that only rounding keeps from being a minimizer.

        Where a loss has kinks, ties are usual, and a quantile of 0.1 or weights of 1/3 break them
        by one rounding error. No float64 method can see that. The variables that have curvature
        stay at the truth, and the objective may rise by that rounding of its slope.
        """
        program, cost = self.problem.program, self.problem.program.cost
        kinked = tuple(term for term in cost.terms if has_kinks(term.atom))
        curved = set(cost.square).union(*(t.variables for t in cost.terms if not has_kinks(t.atom)))
        size, beyond = program.size, np.abs(answer - truth) > allowed
        if not (kinked and self.problem.is_convex and np.isfinite(answer).all()):
            return None
        if beyond[sorted(curved)].any() or beyond[size:].any() or not beyond.any():
            return None
        flat = Function(cost.linear, cost.absolute, terms=kinked)
        with np.errstate(all="ignore"):
            slopes = Linearization(flat, truth[:size], self.units[:size], 0 * truth[:size])
            sizes = (slopes.sizes + abs(slopes.rows).sum(axis=0)) / self.units[:size]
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
            conditions=[*program.conditions, Condition.of(flat, None, level)],
        )
        try:
            point = project(answer, region, truth, self.units, allowed)
        except (Contradiction, NotCertifiedError):
            check_time()
            return None
        return point if (np.abs(answer - point) <= allowed).all() else None

    def _tied_on(self, support: tuple[int, ...]) -> Answer | None:
        """The convex fit on these columns, if it is as good as the best subset."""
        problem, (price, most) = self.problem, self.problem.l0_terms
        if len(support) > most:
            return None
        penalties = tuple(p for p in problem.penalties if p.regularizer.is_convex)
        kept = [c for c in problem.constraints if c.is_convex]
        rest = Zero(sorted(set(problem.l0_columns) - set(support)))
        try:
            fit = solve_exactly(Problem(Objective(problem.loss, penalties), [*kept, rest]))
        except (InfeasibleError, NoMinimizerError):
            return None
        require_unhurried(fit.solution)
        # Objectives that the highest precision cannot tell apart are a tie for this purpose.
        with precision(128), suppress(Undecided):
            if sign(fit.objective + price * len(support) - self.exact.objective):
                return None
        return fit


def normalized(problem: Problem, point: Floats, slack: Floats) -> tuple[Floats, Floats]:
    """The equivalent point that keeps the loss's normalization, and how far printing moves that.

    A normalization makes some entries sum to 0, because the loss ignores a shift common to them.
    """
    point, slack = point.copy(), slack.copy()
    for condition, owner in zip(problem.program.conditions, problem.reading.owners, strict=True):
        if owner is None or problem.places[owner.constraint] != OF_THE_LOSS:
            continue
        places = list(condition.function.linear)
        if np.isfinite(point[places]).all():
            mean = sum(map(rational, point[places]), ZERO) / len(places)
            # The rounded truth is a rounding error away from it too, and must still pass at rtol 0.
            if abs(closest(mean)) > np.abs(point[places]).max() / 2**52:
                point[places] = [closest(rational(x) - mean) for x in point[places]]
            slack[places] += slack[places].mean()
    return point, slack


def floats_of(exact: Answer) -> Floats:
    """Its point, with the variables that the reader added."""
    with solving(None):
        return np.array([closest(z) for z in exact.proved.point])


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
    with np.errstate(all="ignore"):
        room = np.ldexp(allowed, -exponents)
    for _ in range(_REWEIGHTINGS):
        weights = {
            j: rational(shares[j]) * power_of_two(2 * (exponents.max() - exponents[j]))
            for j in sorted(program.counted)
        }
        point = _least_distance(answer, program, near, weights)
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


def _least_distance(answer: Floats, program: Program, near: Floats, weights: Weights) -> Floats:
    distance = Function(
        non_zero((j, w * rational(answer[j]) * -2) for j, w in weights.items()), square=weights
    )
    changes: dict[str, Any] = {"tie_break": [distance]}
    if program.cost == Function():  # Every feasible point is a minimizer.
        changes["cost"] = distance
    try:
        with solving(None):
            nearest = prove(
                replace(program, **changes), DEFAULT_SOLVER, near[: program.size].tolist()
            )
    except Unproved:
        check_time()
        raise NotCertifiedError(
            "the problem has many minimizers, and the nearest one could not be proved"
        ) from None
    require_unhurried(nearest)
    point = np.zeros(len(answer))
    point[list(weights)] = nearest.floats[list(weights)]
    return point
