"""A problem with faults in it, and the test of whether an answer solves it."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import arb

from ...arithmetic.deadline import check_time
from ...arithmetic.rounding import Floats
from ...errors import CvxregError
from ...model.losses.base import Loss
from ...problem import Problem
from ..accuracy import errors
from ..evaluation import ball_at, difference, objective_at
from ..reference import Reference
from .faults import Fault
from .findings import NEAR, ROUNDING, Evidence, Match

#: A loss's values at the points of `Hypothesis._is_ruled_out`, for one answer.
Losses = dict[Loss, list[arb]]


class Hypothesis:
    """It is solved at most once. `fitted` counts the numbers in it that come from the answer."""

    def __init__(self, original: Reference, *faults: Fault, fitted: int = 0) -> None:
        self.original, self.faults, self.fitted = original, faults, fitted
        self._solved: list[Reference | None] = []

    @cached_property
    def problem(self) -> Problem | None:
        """None if the faults make no problem, as weights do not for an operator."""
        problem = self.original.problem
        try:
            for fault in self.faults:
                problem = fault.apply(problem)
        except CvxregError:
            return None
        return problem

    @property
    def _has_ones(self) -> bool:
        """Whether the intercept has become a last column."""
        assert self.problem is not None
        return self.problem.loss.n_columns > self.original.problem.loss.n_columns

    def arranged(self, point: Floats) -> Floats:
        """A point of the original as one of this problem."""
        if not self._has_ones:
            return point
        layout = self.original.problem.loss.layout
        coef, intercepts = np.split(point, [layout.n_coefficients])
        rows = np.column_stack([coef.reshape(layout.n_rows, -1), intercepts])
        return np.append(rows, np.zeros(layout.n_rows))

    def _restored(self, point: Floats) -> Floats:
        if not self._has_ones:
            return point
        count = self.original.problem.loss.layout.n_rows
        rows = point[:-count].reshape(count, -1)
        return np.append(rows[:, :-1], rows[:, -1])

    def reference(self, near: Floats) -> Reference | None:
        """None if the problem has no answer, or none is proved in time."""
        if not self._solved and self.problem is not None:
            # It can be far harder than the original: wide data without its penalty, say.
            seconds = 10 + 10 * self.original.seconds
            try:
                self._solved.append(Reference(self.problem, self.arranged(near), seconds))
            except CvxregError:
                check_time()  # If the caller's time is up, a later check should try again.
                self._solved.append(None)
        return self._solved[0] if self._solved else None

    def match(self, evidence: Evidence, losses: Losses) -> Match | None:
        """None unless this problem's solution explains the answer closely."""
        check_time()
        if self.problem is None or self._is_ruled_out(self.problem, evidence, losses):
            return None
        # The answer is the best start for the right hypothesis, unless it is wild.
        reference = self.reference(evidence.truth if evidence.error > 1e6 else evidence.answer)
        if reference is None:
            return None
        answer, slack = self.arranged(evidence.answer), self.arranged(evidence.slack)
        try:
            point, units = reference.nearest(answer, slack + ROUNDING * reference.units)
        except CvxregError:
            check_time()
            return None
        distance = float(errors(answer, point, units, slack).max())
        if distance <= NEAR and evidence.is_explained_by(self._restored(point), self.fitted):
            return Match(distance, self.faults, self.fitted)
        return None

    def _is_ruled_out(self, problem: Problem, evidence: Evidence, losses: Losses) -> bool:
        """Whether the objective is lower a good way along the line from the truth through the
        answer than at the answer. This spares most hypotheses a solve."""
        answer, error = evidence.answer, evidence.answer / 4 - evidence.truth / 4
        with np.errstate(over="ignore"):
            points = [self.arranged(answer + step * error) for step in (0, -1, 1)]
        if not np.isfinite(points).all():
            return True
        if evidence.is_coarse or problem.constraints or not problem.is_convex:
            return False
        if problem.loss not in losses:
            losses[problem.loss] = [ball_at(problem.loss.function, point) for point in points]
        here, *others = (
            objective_at(problem, point, loss)
            for point, loss in zip(points, losses[problem.loss], strict=True)
        )
        # Along a tie the objective is level, but for the answer's own rounding.
        return any(difference(other, here) < -1e-13 * abs(float(here)) for other in others)
