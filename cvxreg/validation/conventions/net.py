"""The problems that libraries solve, between their parameters and our terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from ...arithmetic.rounding import ONE, ZERO, rational
from ...inputs.columns import PerColumn
from ...model.constraints import Bounds, Budget, Linear, Zero
from ...model.layout import Layout
from ...model.losses.base import Loss
from ...model.regularizers.base import ConvexRegularizer
from ...model.regularizers.group_norm import GroupNorm
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Objective, Penalty
from ...problem import Problem
from ..diagnosis.faults import with_ones
from ..diagnosis.stationarity import limits_of

#: Some columns, and λ times their weight.
Group = tuple[list[int], fmpq]


@dataclass(frozen=True)
class Net:
    """An elastic net in a box, in our units. `l1` and `l2` hold λ·wⱼ for each column."""

    loss: Loss
    l1: list[fmpq]
    l2: list[fmpq]
    lower: list[float]
    upper: list[float]
    standardize: bool = False
    groups: tuple[Group, ...] = ()
    #: The penalties on ‖Dθ‖².
    operators: tuple[Penalty, ...] = ()
    linear: tuple[Linear, ...] = ()

    @staticmethod
    def of(problem: Problem, refuse: Callable[[str], NoReturn]) -> Net:
        """A budget becomes the penalty that has the same solution."""
        loss, p = problem.loss, problem.loss.n_columns
        if not problem.is_convex:
            refuse("an L0 penalty or budget")
        sums = {"l1": [ZERO] * p, "l2": [ZERO] * p}
        groups, operators, standardized = list[Group](), [], set()
        for lam, r in _penalties(problem, refuse):
            if isinstance(r, GroupNorm):
                if r.standardize:
                    refuse("a standardized group penalty")
                roots = [math.sqrt(len(group)) for group in r.positions(loss.names)]
                given = roots if r.weights == "size" else r.weights
                weights = per_column([""] * len(r.groups), given, "weights")
                groups += zip(r.positions(loss.names), (lam * w for w in weights), strict=True)
            elif not isinstance(r, ConvexRegularizer) or "center" in r.arguments():
                refuse(f"the regularizer {r!r:.60}")
            elif r.operator is None:
                pairs = zip(sums[r.kind], r.given_weights(loss), strict=True)
                sums[r.kind] = [before + lam * weight for before, weight in pairs]
                standardized.add(r.standardize)
            elif isinstance(r, L2):
                operators.append(Penalty(lam, r))
            else:
                refuse("an L1 penalty with an operator")
        if len(standardized) > 1:
            refuse("one penalty standardized and another not")
        linear = tuple(c for c in problem.constraints if isinstance(c, Linear))
        shape = any(standardized), tuple(groups), tuple(operators), linear
        lower, upper = _box(problem)
        return Net(loss, sums["l1"], sums["l2"], lower, upper, *shape)

    def problem(self) -> Problem:
        penalties = list(self.operators)
        for kind, amounts in ((L1, self.l1), (L2, self.l2)):
            if max(amounts):
                penalties.append(Penalty(max(amounts), kind(_relative(amounts), self.standardize)))
        if acting := [group for group in self.groups if group[1]]:
            columns, amounts = map(list, zip(*acting, strict=True))
            penalties.append(Penalty(max(amounts), GroupNorm(columns, _relative(amounts))))
        box = [Bounds(self.lower, self.upper)] if self.is_bounded else []
        return Problem(Objective(self.loss, tuple(penalties)), [*box, *self.linear])

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite([self.lower, self.upper]).any())

    def unstandardized(self) -> Net:
        """The same, with the standard deviations folded into the weights."""
        if not self.standardize:
            return self
        deviations = map(rational, self.loss.standard_deviations)
        return replace(
            self,
            l1=[x * s for x, s in zip(self.l1, deviations, strict=True)],
            l2=[x * v for x, v in zip(self.l2, self.loss.variances, strict=True)],
            standardize=False,
        )

    def across_rows(self) -> Net:
        """Each L1 term becomes the norm of its column's coefficients, over the rows of `coef`."""
        net = self.unstandardized()
        groups = tuple(([j], amount) for j, amount in enumerate(net.l1))
        return replace(net, l1=[ZERO] * len(groups), groups=groups)

    def without(self, columns: Iterable[int]) -> Net:
        """These coefficients are held at zero."""
        lower, upper = list(self.lower), list(self.upper)
        for j in columns:
            lower[j] = upper[j] = 0.0
        return replace(self, lower=lower, upper=upper)

    def with_penalized_intercept(self, l1: fmpq, l2: fmpq) -> Net:
        """The intercept becomes column 0, with these penalties."""
        if not self.loss.intercept or not (l1 or l2):
            return self
        box = [-math.inf, *self.lower], [math.inf, *self.upper]
        return Net(with_ones(self.loss, first=True), [l1, *self.l1], [l2, *self.l2], *box)


def per_column(names: Any, value: Any, key: str) -> list[fmpq]:
    """A weight for each of the names. None is 1."""
    return PerColumn(1 if value is None else value, key, signed=False).resolve(names, ONE)


def _relative(amounts: list[fmpq]) -> list[fmpq] | None:
    largest = max(amounts)
    return None if len(set(amounts)) == 1 else [x / largest for x in amounts]


def _penalties(problem: Problem, refuse: Callable[[str], NoReturn]) -> list[tuple[fmpq, Any]]:
    terms = [(each.exact_lam, each.regularizer) for each in problem.penalties]
    if problem.budgets:
        for c, lam in zip(problem.constraints, problem.solve().multipliers, strict=True):
            if isinstance(c, Budget):
                if lam is None or math.isinf(lam):
                    refuse(f"the budget {c!r}, which no finite λ matches")
                terms.append((rational(lam), c.regularizer))
    return [(lam, r) for lam, r in terms if lam]


def _box(problem: Problem) -> tuple[list[float], list[float]]:
    layout = Layout(problem.loss.names, False)
    lower, upper = np.outer([-math.inf, math.inf], np.ones(layout.size))
    for each in problem.constraints:
        if isinstance(each, Bounds | Zero):
            A, low, high = limits_of(each, layout)
            np.maximum.at(lower, A.indices, low)
            np.minimum.at(upper, A.indices, high)
    return lower.tolist(), upper.tolist()
