"""Hypotheses about λ, found from the answer: a penalty is scaled, or one is added."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...arithmetic.deadline import check_time
from ...arithmetic.rounding import rational
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Objective, Penalty
from ...problem import Problem
from ...program.function import Function
from ..linearization import Linearization, kinks_crossed
from ..reference import Reference
from .factors import Factor, added_message, default_strengths, known_factors, scaled_message
from .faults import Fault
from .findings import NEAR, Evidence
from .hypothesis import Hypothesis
from .stationarity import Estimate, Stationarity

#: How near a kink a solver may leave what belongs on it: a vertex method, and looser ones.
_REACHES = (1e-11, 1e-6, NEAR / 4)
#: An estimate that leaves more of the misfit than this is not worth a solve.
_MOST_RESIDUAL = 0.1
#: A loss with kinks has few vertices near its minimizer, and slightly changed data lands on those
#: that some λ gives too. So an unknown λ, or a pair of faults, must take so many rows across kinks.
_LEAST_CROSSED = 6
_AS_ASKED, _LEFT_OUT = Factor(1.0), Factor(0.0)


def added_penalties(problem: Problem) -> list[Fault]:
    """For each plain penalty that the problem lacks, the fault that adds it with λ = 1."""
    kinds = {p.regularizer.kind for p in problem.penalties if p.exact_lam}
    return [
        Fault("penalty_added", "", partial(_add, 1 * r))
        for r in (L2(), L1())
        if r.kind not in kinds
    ]


def _add(penalty: Penalty, problem: Problem) -> Problem:
    return Problem(problem.objective + penalty, problem.constraints)


def _scale(factors: dict[int, float], problem: Problem) -> Problem:
    penalties = tuple(
        Penalty(p.exact_lam * rational(factors.get(k, 1.0)), p.regularizer)
        for k, p in enumerate(problem.penalties)
    )
    return Problem(Objective(problem.loss, penalties), problem.constraints)


class Strengths:
    """The problem with some other faults, and with its λ open.

    `added` is one of `added_penalties`, whose λ is then the open one.
    """

    def __init__(self, original: Reference, *faults: Fault, added: Fault | None = None) -> None:
        self._original, self._faults, self._added = original, faults, added
        self._base = Hypothesis(original, *filter(None, [added]), *faults)
        self._known: dict[tuple[float, ...], Hypothesis] = {}

    @property
    def faults(self) -> tuple[Fault, ...]:
        return self._faults

    def hypotheses(self, evidence: Evidence) -> Iterator[Hypothesis]:
        """Those with a known cause come first, and are kept for other answers."""
        problem = self._base.problem
        if problem is None:
            return
        places = [k for k, penalty in enumerate(problem.penalties) if penalty.exact_lam]
        places = places[-1:] if self._added else places
        function = self._original.problem.loss.function
        crossed = kinks_crossed(function, evidence.answer, evidence.truth)
        is_far = crossed is None or crossed >= _LEAST_CROSSED
        if not places or (self._faults and not is_far):
            return
        knowing = default_strengths if self._added else known_factors
        known = [knowing(problem.loss, problem.penalties[k]) for k in places]
        estimates = self._estimates(problem, places, evidence)
        if evidence.is_coarse or not estimates or any(estimate.range for estimate in estimates):
            usual = list(self._usual(problem, places, known))
            yield from (self._kept(problem, places, factors) for factors in usual)
        estimates = [
            each for each in estimates if evidence.is_coarse or each.residual <= _MOST_RESIDUAL
        ]
        for estimate in estimates:
            for factors in _nearby(estimate, known, 2.0 if evidence.is_coarse else 1.25):
                yield self._kept(problem, places, factors)
        for estimate in estimates if is_far else ():
            if all(0 < multiple < math.inf for multiple in estimate.multiples):
                factors = [Factor(multiple) for multiple in estimate.multiples]
                yield self._new(problem, places, factors, len(factors), estimate.range)

    def _estimates(self, problem: Problem, places: list[int], evidence: Evidence) -> list[Estimate]:
        """Of one multiple for all the open penalties, and of one for each."""
        count = self._original.problem.loss.layout.n_coefficients
        if not problem.is_convex or not evidence.answer[:count].any():
            return []
        size, loss = problem.program.size, problem.loss
        point, units, slack = (
            self._base.arranged(each)[:size]
            for each in (evidence.answer, evidence.units, evidence.slack)
        )
        # A solver's error is relative to its own answer, which may be far smaller than the truth.
        units = units * min(1.0, np.abs(point / units).max())
        parts = [loss.read(p.regularizer).times(p.exact_lam) for p in problem.penalties]
        known = Function.sum([loss.function, *(f for k, f in enumerate(parts) if k not in places)])
        unknown = [parts[k] for k in places]
        groupings = [[Function.sum(unknown)], *[unknown] * (len(unknown) > 1)]
        found: dict[str, Estimate] = {}
        seen = set()
        for tolerance in _REACHES:
            check_time()
            at = point, units, slack + tolerance * units
            with np.errstate(all="ignore"):
                conditions, fixed = Stationarity(problem.program, *at), Linearization(known, *at)
                for functions in groupings:
                    pieces = [Linearization(function, *at) for function in functions]
                    if (face := conditions.face(fixed, *pieces)) in seen:
                        continue
                    seen.add(face)
                    asked = [0.0 if self._added else 1.0] * len(pieces)
                    if (estimate := conditions.estimate(fixed, pieces, asked)) is not None:
                        found.setdefault(" ".join(f"{c:.8g}" for c in estimate.multiples), estimate)
        return list(found.values())

    def _usual(
        self, problem: Problem, places: list[int], known: list[list[Factor]]
    ) -> Iterator[list[Factor]]:
        """For an answer that does not fix λ."""
        yield from ([factor] for factor in known[0] if factor.is_usual or self._added)
        kinds = [problem.penalties[k].regularizer.kind for k in places]
        if sorted(kinds) == ["l1", "l2"]:  # An elastic net is usually written with ½θᵀθ.
            names = ("1/n", "1/W") if problem.loss.is_mean else ("2n", "2W")
            for value in [1.0, 2.0, *(f.value for f in known[0] if f.name in names)]:
                yield [Factor(value / (1 + (kind == "l2"))) for kind in kinds]

    def _kept(self, problem: Problem, places: list[int], factors: Sequence[Factor]) -> Hypothesis:
        values = tuple(factor.value for factor in factors)
        key = values[:1] if len(set(values)) == 1 else values
        if key not in self._known:
            self._known[key] = self._new(problem, places, factors)
        return self._known[key]

    def _new(
        self,
        problem: Problem,
        places: list[int],
        factors: Sequence[Factor],
        fitted: int = 0,
        span: tuple[float, float] | None = None,
    ) -> Hypothesis:
        factors = list(factors) * (len(places) // len(factors))
        change = partial(_scale, {k: f.value for k, f in zip(places, factors, strict=True)})
        penalties = [problem.penalties[k] for k in places]
        faults: list[Any]
        if (added := self._added) is not None:
            message, value = added_message(penalties[0], factors[0], span), factors[0].value
            fault = Fault(added.code, message, lambda p: change(added.apply(p)), value)
            faults = [fault, *self._faults]
        else:
            message = scaled_message(problem.loss, penalties, factors, span)
            value = next((factor.value for factor in factors if factor.value != 1), 1.0)
            faults = [*self._faults, Fault("lam_scaled", message, change, value)]
        return Hypothesis(self._original, *faults, fitted=fitted)


def _nearby(estimate: Estimate, known: list[list[Factor]], ratio: float) -> Iterator[Any]:
    """The factors with a known cause that are within this ratio of the estimate."""
    if estimate.range is not None:
        return
    choices = []
    for multiple, factors in zip(estimate.multiples, known, strict=False):
        if len(estimate.multiples) > 1:
            factors = [*factors, _AS_ASKED]
        close = [f for f in factors if f.value / ratio <= multiple <= f.value * ratio]
        choices.append(close + [_LEFT_OUT] * (len(estimate.multiples) > 1 and multiple < 0.01))
    for factors_of_each in itertools.product(*choices):
        if {factor.value for factor in factors_of_each} not in ({0.0}, {1.0}):
            yield factors_of_each
