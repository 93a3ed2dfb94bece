"""A problem with faults in it, and the test of whether an answer solves it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...arithmetic.deadline import check_time
from ...arithmetic.rounding import Floats
from ...errors import CvxregError
from ...problem import Problem
from ...program.function import Function
from ..accuracy import errors
from ..evaluation import ball_at
from ..linearization import Linearization, at_limits
from ..reference import Reference
from ..statement import Statement
from .faults import Fault
from .findings import NEAR, ROUNDING, Evidence, Match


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
            # Walking from one vertex to another takes longer than starting afresh.
            is_kinked = any(term.atom.has_kinks for term in self.problem.program.cost.terms)
            start = None if is_kinked else self.arranged(near)
            try:
                self._solved.append(Reference(Statement(self.problem), start, seconds))
            except CvxregError:
                check_time()  # If the caller's time is up, a later check should try again.
                self._solved.append(None)
        return self._solved[0] if self._solved else None

    def match(self, evidence: Evidence) -> Match | None:
        """None unless this problem's solution explains the answer closely."""
        check_time()
        if self.problem is None or self._is_ruled_out(self.problem, evidence):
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
        point = self._restored(point)
        if distance > NEAR or not evidence.is_explained_by(point, self.fitted):
            return None
        return (
            None
            if self._is_dead_end(point, evidence)
            else Match(distance, self.faults, self.fitted)
        )

    def _is_dead_end(self, point: Floats, evidence: Evidence) -> bool:
        """Whether many faults would end at this point, so that it speaks for none of them.

        That is so where each coefficient that moved has stopped at zero or at a bound, and where
        the penalties have nothing left to shrink.
        """
        statement, problem = self.original.statement, self.original.problem
        size, reach = statement.layout.size, ROUNDING * evidence.units
        is_moved = (np.abs(point - evidence.truth) > reach)[:size] & ~statement.scale.is_intercept
        is_stopped = (point[:size] == 0) | at_limits(statement.program, point[:size], reach)
        if is_moved.any() and is_stopped[is_moved].all():
            return True
        penalty = Function.sum(problem.loss.read(p.regularizer) for p in problem.penalties)
        if penalty.square or any(term.atom.formula.degree == 2 for term in penalty.terms):
            return False  # No λ brings a square to zero, so its size always shows λ.
        left, asked = (float(ball_at(penalty, z)) for z in (point, evidence.truth))
        return left < ROUNDING * asked

    def _is_ruled_out(self, problem: Problem, evidence: Evidence) -> bool:
        """Whether, on the line from the truth through the answer, the objective still falls a
        good way from the answer. This spares most hypotheses a solve."""
        if evidence.is_coarse or problem.constraints or not problem.is_convex:
            return False
        answer, truth, units = (
            self.arranged(each)[: problem.program.size]
            for each in (evidence.answer, evidence.truth, evidence.units)
        )
        with np.errstate(all="ignore"):
            for step in ((answer - truth) / 8, (truth - answer) / 8):
                there = Linearization(problem.program.cost, answer + step, units, 0 * units)
                if there.gradient @ (step / units) < -1e-11 * there.sizes @ np.abs(step / units):
                    return True
        return False
