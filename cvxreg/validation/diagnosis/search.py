"""Try the explanations of an answer, the simplest first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from ...arithmetic.rounding import Floats
from ..measure.reference import Reference
from .faults import Fault, added_penalties, faults_of, projection, without_rows
from .findings import ROUNDING, Cause, Diagnosis, Evidence, Match, diagnoses_of, is_settled
from .hypothesis import Hypothesis
from .reporting import in_intercept, misreported, missing_number, scaled
from .strength import Strengths

#: A relative error this large comes from an iteration that diverged, not from another problem.
_DIVERGED = 1e50


class Diagnostician:
    """Diagnoses any number of answers to one problem."""

    def __init__(self, reference: Reference) -> None:
        self._reference, problem = reference, reference.problem
        faults, additions = faults_of(problem), added_penalties(problem)
        self._faults = [Hypothesis(reference, fault) for fault in faults]
        self._free = Hypothesis(reference, Fault("", "", lambda p: p._replace(constraints=())))
        self._singles = [Strengths(reference), *(Strengths(reference, a) for a in additions)]
        self._pairs = [Strengths(reference, fault) for fault in faults if fault.pairs]
        # As liblinear does by default.
        self._pairs += [
            Strengths(reference, added, fault)
            for added in additions[:1]
            if not problem.regularizers
            for fault in faults_of(added.apply(problem))
            if fault.code == "intercept_penalized"
        ]

    @np.errstate(all="ignore")
    def explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        """`given` is the answer before it was normalized. May raise `OutOfTime`."""
        if evidence.error > _DIVERGED or not evidence.is_beyond_printing:
            return ()
        found = list(misreported(self._reference, evidence, given))
        found += (match for hypothesis in self._faults for match in hypothesis.match(evidence))
        if not is_settled(found):
            found += self._projections(evidence)
        for families in (self._singles, self._pairs):
            for family in families:
                fitted: list[Match] = []
                for hypothesis in family.hypotheses(evidence):
                    if not (hypothesis.fitted and is_settled(found)):
                        (fitted if hypothesis.fitted else found).extend(hypothesis.match(evidence))
                found += sorted(fitted, key=lambda match: match.distance)[:1]
            if is_settled(found):
                break
        found += scaled(evidence, evidence.truth, len(given), "answer_scaled", "Every number is")
        return diagnoses_of(found or islice(self._last_resorts(evidence), 1))

    def _projections(self, evidence: Evidence) -> Iterator[Match]:
        reference, layout = self._reference, self._reference.statement.layout
        if reference.problem.constraints and (free := self._free.reference(evidence.truth)):
            fault = projection(reference.problem, free.solution.coef)
            yield from Hypothesis(reference, fault).match(evidence)
            own, what = evidence.of_coefficients(layout), "The fit without the constraints is"
            yield from scaled(own, free.point, layout.n_coefficients, "projected", what)

    def _last_resorts(self, evidence: Evidence) -> Iterator[Match]:
        """These fit more answers than the others do, or say less about the cause."""
        reference, layout = self._reference, self._reference.statement.layout
        message = "The coefficients are right, but not the intercept: look at how it is computed."
        yield from in_intercept(layout, evidence, Cause("intercept_wrong", message))
        own, what = evidence.of_coefficients(layout), "Every coefficient is"
        yield from scaled(own, evidence.truth, layout.n_coefficients, "answer_scaled", what)
        for count in self._spare_rows(evidence):
            fault = without_rows(reference.problem.loss, count)
            yield from Hypothesis(reference, fault, fitted=1).match(evidence)
        # What was taken for the coefficients may be an intercept, and all but one of them.
        for shift in (-1, 0) if layout.has_intercept and not evidence.answer[-1] else ():
            numbers, slack = (np.roll(z[:-1], shift) for z in (evidence.answer, evidence.slack))
            yield from filter(None, [missing_number(reference, numbers, slack)])

    def _spare_rows(self, evidence: Evidence) -> list[int]:
        """How many of the first rows, and of the last, have gradients that sum to the residual."""
        loss = self._reference.problem.loss
        if not loss.has_rows or loss.layout.row_names or sparse.issparse(loss.X):
            return []
        at = Hypothesis(self._reference).conditions(evidence, ROUNDING)
        margins = loss.margins(evidence.answer[:-1], evidence.answer[-1])
        step = 1e-6 * (np.abs(margins).max() or 1.0)
        slopes = (loss.row_losses(margins + step) - loss.row_losses(margins - step)) / (2 * step)
        weights = loss.row_weights
        rows = np.column_stack([loss.X, np.ones(loss.n_rows)])[:, : len(at.point)] * at.units
        rows *= slopes[:, None]
        if loss.is_mean:  # Each row then carries its share of the penalty.
            rows = (rows + sum(piece.gradient for piece in at.pieces[1:])) / weights.sum()
        rows *= weights[:, None] / at.sizes
        residual, counts = at.residual()[0], []
        for side in (1, -1):
            misfits = np.abs(np.cumsum(rows[::side], axis=0) - residual)[:-1, at.point != 0]
            counts += [side * (int(misfits.sum(axis=1).argmin()) + 1)] if misfits.size else []
        return counts
