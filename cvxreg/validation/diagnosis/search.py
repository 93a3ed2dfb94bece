"""Try the explanations of an answer, the simplest first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from ...arithmetic.rounding import Floats
from ..reference import Reference
from .faults import Fault, faults_of
from .findings import NEAR, Diagnosis, Evidence, Match, diagnoses_of, is_settled
from .hypothesis import Hypothesis
from .reporting import misreported, missing_number
from .strength import Strengths, added_penalties

#: A relative error this large comes from an iteration that diverged, not from another problem.
_DIVERGED = 1e50


class Diagnostician:
    """Diagnoses any number of answers to one problem."""

    def __init__(self, reference: Reference) -> None:
        self._reference, problem = reference, reference.problem
        faults, additions = faults_of(problem), added_penalties(problem)
        self._faults = [Hypothesis(reference, fault) for fault in faults]
        self._singles = [Strengths(reference), *(Strengths(reference, added=a) for a in additions)]
        self._pairs = [Strengths(reference, fault) for fault in faults if fault.pairs]
        # As liblinear does by default.
        self._pairs += [
            Strengths(reference, fault, added=added)
            for added in additions[:1]
            if not problem.regularizers
            for fault in faults_of(added.apply(problem))
            if fault.code == "intercept_penalized"
        ]

    def explain(self, evidence: Evidence, given: Floats) -> tuple[Diagnosis, ...]:
        """`given` is the answer before it was normalized. May raise `OutOfTime`."""
        answer = evidence.answer
        coef, intercept = np.split(answer, [self._reference.solution.coef.size])
        if evidence.error > _DIVERGED or not evidence.is_beyond_printing:
            return ()
        is_centred = (np.abs(intercept) <= NEAR * np.abs(coef).max()).all()

        def applies(faults: Iterable[Fault]) -> bool:
            return bool(is_centred) or not any(fault.centres_y for fault in faults)

        def matches(hypotheses: Iterable[Hypothesis]) -> Iterator[Match]:
            for hypothesis in dict.fromkeys(hypotheses):
                is_open = not (hypothesis.fitted and is_settled(found))
                if is_open and applies(hypothesis.faults):
                    yield from filter(None, [hypothesis.match(evidence)])

        found = list(misreported(self._reference, evidence, given))
        found += matches(self._faults)
        for families in (self._singles, self._pairs):
            for family in families:
                if applies(family.faults):
                    fitted: list[Match] = []
                    for match in matches(family.hypotheses(evidence)):
                        (fitted if match.fitted else found).append(match)
                    found += sorted(fitted, key=lambda match: match.distance)[:1]
            if is_settled(found):
                break
        if not found and self._reference.problem.loss.intercept and not intercept.any():
            # What was taken for the coefficients may be an intercept, and all but one of them.
            for shift in (-1, 0):
                numbers, slack = (np.roll(each[:-1], shift) for each in (answer, evidence.slack))
                if short := missing_number(self._reference, numbers, slack):
                    return diagnoses_of([short])
        return diagnoses_of(found)
