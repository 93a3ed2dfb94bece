"""One problem of the suite, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...arithmetic.rounding import Floats
from ...model.constraints import Bounds, Constraint
from ...model.frozen import read_only
from ...model.regularizers.l0 import L0
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Objective
from ...problem import Problem
from ...solution import Solution
from ..checking import checker_of
from ..conventions import LOSSES

TIERS = ("ordinary", "hard", "degenerate")

#: What a case may need of a solver.
FEATURES = (
    "squared",
    "logistic",
    "unpenalized",
    "l1",
    "l2",
    "l1_budget",
    "l2_budget",
    "l0_budget",
    "bounds",
    "sample_weight",
    "no_intercept",
)


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """Minimize loss + l1·Σ|θⱼ| + l2·θᵀθ, within the budgets and bounds that are not None.

    `loss` is "squared" or "logistic", in the sense of `SquaredLoss` and `LogisticLoss`; for the
    second, y holds 0 and 1. `lower` and `upper` bound every coefficient. The arrays are read-only.
    """

    name: str
    tier: str
    loss: str
    X: Floats
    y: Floats
    sample_weight: Floats | None = None
    intercept: bool = True
    l1: float = 0.0
    l2: float = 0.0
    l1_budget: float | None = None
    l2_budget: float | None = None
    l0_budget: int | None = None
    lower: float | None = None
    upper: float | None = None

    def __post_init__(self) -> None:
        for array in (self.X, self.y, self.sample_weight):
            read_only(array)

    @property
    def _budgets(self) -> dict[str, Any]:
        limits = {"l1": self.l1_budget, "l2": self.l2_budget, "l0": self.l0_budget}
        return {kind: limit for kind, limit in limits.items() if limit is not None}

    @property
    def needs(self) -> frozenset[str]:
        """The features that a solver must support."""
        applies = {
            "unpenalized": not (self.l1 or self.l2 or self._budgets),
            "l1": self.l1 > 0,
            "l2": self.l2 > 0,
            "bounds": self.lower is not None or self.upper is not None,
            "sample_weight": self.sample_weight is not None,
            "no_intercept": not self.intercept,
        }
        budgets = (f"{kind}_budget" for kind in self._budgets)
        return frozenset({self.loss, *budgets, *filter(applies.get, applies)})

    @cached_property
    def problem(self) -> Problem:
        make = LOSSES[self.loss]
        loss = make(self.X, self.y, intercept=self.intercept, sample_weight=self.sample_weight)
        penalties = tuple(lam * r for lam, r in ((self.l1, L1()), (self.l2, L2())) if lam)
        regularizers = {"l1": L1(), "l2": L2(), "l0": L0()}
        constraints: list[Constraint] = [regularizers[k] <= C for k, C in self._budgets.items()]
        if "bounds" in self.needs:
            constraints.append(Bounds(self.lower, self.upper))
        return Problem(Objective(loss, penalties), constraints)

    @property
    def solution(self) -> Solution:
        return checker_of(self.problem).reference.solution

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Case {self.name}: {self.tier}, {self.X.shape[0]} rows, {self.X.shape[1]} columns>"
