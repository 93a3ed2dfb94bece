"""A problem with faults in it, and the test of whether an answer solves it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...arithmetic.rounding import Floats, Integers
from ...errors import CvxregError
from ...limits.deadline import check_time
from ..measure.reference import Reference
from ..measure.statement import Statement
from .faults import Fault
from .findings import NEAR, ROUNDING, UNEXPLAINED, Evidence, Match
from .stationarity import Conditions, Stationarity


class Hypothesis:
    """It is solved at most once. `fitted` counts the numbers in it that come from the answer."""

    def __init__(self, original: Reference, *faults: Fault, fitted: int = 0) -> None:
        self.original, self.faults, self.fitted = original, faults, fitted
        self._solved: list[Reference | None] = []

    @cached_property
    def terms(self) -> Stationarity | None:
        """None if the faults make no problem, as weights do not for an operator."""
        problem = self.original.problem
        try:
            for fault in self.faults:
                problem = fault.apply(problem)
            return Stationarity(problem)
        except CvxregError:
            return None

    @cached_property
    def _order(self) -> Integers:
        """For each entry of a point of this problem, its place in one of the original, or −1."""
        layout, order = self.original.statement.layout, np.arange(len(self.original.point))
        coef, intercepts = np.split(order, [layout.n_coefficients])
        if self.terms and self.terms.layout.names != layout.names:  # The intercept is a column.
            coef = np.column_stack([coef.reshape(layout.n_rows, -1), intercepts])
        elif not any(fault.ignores_intercept for fault in self.faults):
            return order
        return np.append(coef, [-1] * layout.n_rows)

    def _arranged(self, point: Floats) -> Floats:
        return np.append(point, 0.0)[self._order]

    def conditions(self, evidence: Evidence, tolerance: float) -> Conditions:
        """This problem's, at the answer."""
        assert self.terms is not None
        at = evidence.answer, evidence.own_units, evidence.slack + tolerance * evidence.own_units
        return Conditions(self.terms, *map(self._arranged, at))

    def reference(self, near: Floats) -> Reference | None:
        """None if the problem has no answer, or none is proved in time."""
        if not self._solved and self.terms is not None:
            # It can be far harder than the original: wide data without its penalty, say.
            problem, seconds = self.terms.problem, 10 + 10 * self.original.seconds
            # Walking from one vertex to another takes longer than starting afresh.
            is_kinked = any(term.atom.formula.has_kink for term in problem.program.cost.terms)
            start = None if is_kinked else self._arranged(near)
            try:
                self._solved.append(Reference(Statement(problem), start, seconds))
            except CvxregError:
                check_time()  # If the caller's time is up, a later check should try again.
                self._solved.append(None)
        return self._solved[0] if self._solved else None

    def match(self, evidence: Evidence) -> list[Match]:
        """One match if this problem's solution explains the answer closely; or none."""
        check_time()
        if any(fault.ignores_intercept for fault in self.faults):
            evidence = evidence.of_coefficients(self.original.statement.layout)
        if not (evidence.is_beyond_printing and self.terms and self._is_stationary(evidence)):
            return []
        # The answer is the best start for the right hypothesis, unless it is wild.
        start = evidence.truth if evidence.error > 1e6 else evidence.answer
        if (fit := self.reference(start)) is None:
            return []
        allowed = self._arranged(evidence.slack) + ROUNDING * fit.units
        try:
            nearest = fit.nearest(self._arranged(evidence.answer), allowed)
        except CvxregError:
            check_time()
            return []
        restored = np.pad([evidence.answer, evidence.units], [(0, 0), (0, 1)])
        restored[:, self._order] = nearest
        point, units = restored[:, :-1]
        found = list(evidence.match(point, units, self.faults, self.fitted))
        return [] if found and self._is_dead_end(point, evidence) else found

    def _is_stationary(self, evidence: Evidence) -> bool:
        """Whether the answer meets the conditions as well as a match would. Few suspects do."""
        at = self.conditions(evidence, min(NEAR, UNEXPLAINED * evidence.error))
        residual, weights = at.residual()
        # What a solver leaves of its error lies in flat directions, and hardly shows here.
        move = np.maximum(at.reach / 10, self._arranged(evidence.slack)[: len(at.reach)])
        return not np.abs(residual).max() > at.noise(residual, weights, move)

    def _is_dead_end(self, point: Floats, evidence: Evidence) -> bool:
        """Whether many faults would end at this point, so that it speaks for none of them.

        That is so where each coefficient that moved has stopped at zero or at a bound, and where
        the penalties have nothing left to shrink.
        """
        terms, reach = Stationarity(self.original.problem), ROUNDING * evidence.units
        here, there = (Conditions(terms, z, evidence.units, reach) for z in (point, evidence.truth))
        is_moved = np.abs(here.point - there.point) > here.reach
        is_moved &= ~self.original.statement.scale.is_intercept
        if is_moved.any() and not (is_moved & ~here.is_zero)[here.free].any():
            return True
        penalties = range(1, 1 + len(terms.problem.penalties))
        left, asked = (any(at.pieces[k].gradient.any() for k in penalties) for at in (here, there))
        return asked and not left
