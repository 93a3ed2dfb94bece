"""A problem's proved answer, and of many minimizers the one nearest to someone's point."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...arithmetic.precision import precision
from ...arithmetic.real import Undecided, closest, sign
from ...arithmetic.rounding import ZERO, Floats, rational
from ...errors import InfeasibleError, NoMinimizerError
from ...model.constraints import Zero
from ...model.formulation import OF_THE_LOSS
from ...problem import Problem
from ...program.function import squared_norm
from ...solving.problems import solve_exactly
from ...solving.unrounded_answer import Answer
from ..clock import require_unhurried
from .projection import best_of, floats_of, project
from .statement import Statement


class Reference:
    """Solves a problem once, for any number of answers to be measured against."""

    def __init__(
        self, statement: Statement, near: Floats | None = None, time_limit: float | None = None
    ) -> None:
        started = time.perf_counter()
        self.statement, self.problem, layout = statement, statement.problem, statement.layout
        self.exact = _solved(statement, near, time_limit)
        require_unhurried(self.exact.solution)
        self.seconds = time.perf_counter() - started
        self.solution = self.exact.solution
        self.point = np.zeros(layout.n_coefficients + layout.n_rows)
        self.point[: layout.size] = self.exact.floats[: layout.size]
        self.units = statement.scale.units(self.point)

    def nearest(self, answer: Floats, allowed: Floats) -> tuple[Floats, Floats]:
        """The minimizer nearest the answer, and the units of an error from it.

        If one is within `allowed` of it in each entry, that is preferred.
        """
        if self.solution.unique or not np.isfinite(answer).all() or (answer == self.point).all():
            return self.point, self.units
        regions = [self.exact]
        if not self.statement.is_convex:
            supports = {self.statement.support(np.abs(answer) > s) for s in (0, allowed)}
            regions += filter(None, map(self._tied_on, sorted(supports)))
        programs = [(each.program, floats_of(each)) for each in regions]
        points = [self.point, *(project(answer, *each, self.units, allowed) for each in programs)]
        measured = [(point, self.statement.scale.units(point, self.point)) for point in points]
        return best_of(measured, answer, allowed)

    def _tied_on(self, support: tuple[int, ...]) -> Answer | None:
        """The convex fit on these columns, if it is as good as the best subset."""
        problem, (price, most) = self.problem, self.problem.l0_terms
        if len(support) > most:
            return None
        rest = Zero(sorted(set(problem.l0_columns) - set(support)))
        try:
            fit = solve_exactly(problem._without_l0(rest))
        except (InfeasibleError, NoMinimizerError):
            return None
        require_unhurried(fit.solution)
        # Objectives that the highest precision cannot tell apart are a tie for this purpose.
        with precision(128), suppress(Undecided):
            if sign(fit.objective + price * len(support) - self.exact.objective):
                return None
        return fit


def _solved(statement: Statement, near: Floats | None, time_limit: float | None) -> Answer:
    if statement.is_named:
        start = None if near is None else near.tolist()
        return solve_exactly(statement.problem, near=start, time_limit=time_limit)
    # As named terms do, take the minimizer that leaves a constant in y to the intercepts.
    parts = (np.flatnonzero(statement.scale.is_intercept == side) for side in (False, True))
    norms = [squared_norm(part.tolist()) for part in parts if len(part)]
    reading = replace(statement.reading, program=replace(statement.program, tie_break=norms))
    return solve_exactly(reading, time_limit=time_limit, budgets=[])


def normalized(problem: Problem, point: Floats, slack: Floats) -> tuple[Floats, Floats]:
    """The equivalent point that keeps the loss's normalization, and how far printing moves that.

    A normalization makes some entries sum to 0, because the loss ignores a shift common to them.
    """
    point, slack = point.copy(), slack.copy()
    for constraint, owner in zip(problem.program.constraints, problem.reading.owners, strict=True):
        if owner is None or problem.places[owner.constraint] != OF_THE_LOSS:
            continue
        places = list(constraint.function.linear)
        if np.isfinite(point[places]).all():
            mean = sum(map(rational, point[places]), ZERO) / len(places)
            # The rounded truth is a rounding error away from it too, and must still pass at rtol 0.
            if abs(closest(mean)) > np.abs(point[places]).max() / 2**52:
                point[places] = [closest(rational(x) - mean) for x in point[places]]
            slack[places] += slack[places].mean()
    return point, slack
