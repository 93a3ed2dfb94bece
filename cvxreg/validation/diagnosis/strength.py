"""Hypotheses about λ, found from the answer: a penalty is scaled, or one is added."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial

from ...model.terms import Penalty
from ...problem import Problem
from ..measure.linearization import kinks_crossed
from ..measure.reference import Reference
from . import factors
from .factors import Factor, Factors
from .faults import Fault
from .findings import NEAR, Evidence
from .hypothesis import Hypothesis

#: How near a kink a solver may leave what belongs on it: a vertex method, and looser ones.
_REACHES = (1e-11, 1e-6, NEAR / 4)
#: A loss with kinks has few vertices near its minimizer, and slightly changed data lands on those
#: that some λ gives too. So an unknown λ, or a pair of faults, must take so many rows across kinks.
_LEAST_CROSSED = 6
#: Where the answer does not fix λ, as under L0, this many of the most usual factors are tried.
_USUAL = 6


class Strengths:
    """The problem with some faults, and with its λ open: that of an added penalty, or else all."""

    def __init__(self, original: Reference, *faults: Fault) -> None:
        self._base, self._known = Hypothesis(original, *faults), dict[object, Hypothesis]()
        self._is_added = any(fault.code == "penalty_added" for fault in faults)

    def hypotheses(self, evidence: Evidence) -> Iterator[Hypothesis]:
        """Those with a known cause come first, and are kept for other answers."""
        if (terms := self._base.terms) is None:
            return
        loss, penalties = self._base.original.problem.loss, terms.problem.penalties
        acting = [(k, penalty) for k, penalty in enumerate(penalties) if penalty.exact_lam]
        opened = dict(acting[-1:] if self._is_added else acting)
        crossed = kinks_crossed(loss.function, evidence.answer, evidence.truth)
        is_far = crossed is None or crossed >= _LEAST_CROSSED
        if not opened or (len(self._base.faults) > self._is_added and not is_far):
            return
        knowing = factors.default_strengths if self._is_added else factors.known_factors
        known = [knowing(terms.problem.loss, penalty) for penalty in opened.values()]
        near = (self._base.conditions(evidence, reach) for reach in _REACHES)
        distinct = {(len(at.free), at.choices): at for at in near if terms.problem.is_convex}
        most = 1.0 if evidence.is_coarse else 0.1
        estimates = [each for at in distinct.values() for each in at.multiples([*opened], most)]
        choices = [each for found in estimates for each in _nearby(found, known, evidence)]
        choices += factors.reversed_ratios(list(opened.values()))
        if evidence.is_coarse or not distinct or any(each[0].span for each in estimates):
            choices += [(factor,) for factor in known[0][:_USUAL]]
        for choice in dict.fromkeys(choices):
            yield self._known.setdefault(choice, self._scaled(opened, choice))
        for estimate in estimates if is_far else ():
            if all(factor.value > 0 for factor in estimate):
                yield self._scaled(opened, estimate, fitted=len(estimate))

    def _scaled(self, opened: dict[int, Penalty], each: Factors, fitted: int = 0) -> Hypothesis:
        """`each` has one factor for all the open penalties, or one for each."""
        value = next((factor.value for factor in each if factor.value != 1), 1.0)
        change = partial(_scale, dict(zip(opened, itertools.cycle(each))))
        faults, penalties = list(self._base.faults), list(opened.values())
        if self._is_added:
            add, message = faults[0].apply, factors.added_message(penalties[0], each[0])
            faults[0] = Fault("penalty_added", message, lambda p: change(add(p)), factor=value)
        else:
            message = factors.scaled_message(self._base.original.problem.loss, penalties, each)
            faults.append(Fault("lam_scaled", message, change, factor=value))
        return Hypothesis(self._base.original, *faults, fitted=fitted)


def _scale(chosen: dict[int, Factor], problem: Problem) -> Problem:
    scaled = (p * chosen[k].value if k in chosen else p for k, p in enumerate(problem.penalties))
    return problem._replace(penalties=scaled)


def _nearby(estimate: Factors, known: list[list[Factor]], evidence: Evidence) -> Iterator[Factors]:
    """The factors with a known cause that are near the estimate."""
    ratio, choices = 2.0 if evidence.is_coarse else 1.1, []
    # One of several penalties may be as asked, or left out.
    others = [Factor(1.0), Factor(0.0)] * (len(estimate) > 1)
    for found, own in zip(estimate, known, strict=False):
        low, high = found.value / ratio - 0.01 * bool(others), max(found.value * ratio, 0.0)
        choices.append([f for f in own + others if low <= f.value <= high and not found.span])
    return (c for c in itertools.product(*choices) if not others or min(c).value < max(c).value)
