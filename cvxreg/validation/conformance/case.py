"""One problem of the suite, as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...arithmetic.read_only import read_only
from ...arithmetic.rounding import Floats
from ...model.constraints import Bounds, Constraint, Linear
from ...model.kinds import loss_named
from ...model.regularizers.base import Regularizer
from ...model.regularizers.group_norm import GroupNorm
from ...model.regularizers.l0 import L0
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Objective
from ...problem import Problem
from ...solution import Solution
from ..checking import checker_of

TIERS = ("ordinary", "hard", "degenerate")

#: What a case of the basic suite may need of a solver.
BASIC = (
    *("squared", "logistic", "unpenalized", "l1", "l2", "l1_budget", "l2_budget", "l0_budget"),
    *("bounds", "sample_weight", "no_intercept"),
)
FORMS = ("sparse", "float32", "large")
#: A case that needs any of the rest is given only to a solver that names it.
FEATURES = (
    *BASIC,
    *("huber", "quantile", "poisson", "gamma", "tweedie", "binomial", "hinge", "squared-hinge"),
    *("multinomial", "targets", "offset", "group", "group_budget", "operator", "center", "linear"),
    *FORMS,
)

#: Float32 arithmetic is not held to more than this.
FLOAT32_RTOL = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """Minimize loss + l1·Σ|θⱼ| + l2·θᵀθ + group·Σ‖θ_g‖₂, within the limits that are not None.

    `loss` is named as on the command line, and classes are 0, 1, …. With an `operator` D, Dθ
    stands for θ in the L1 and L2 terms, and with a `center`, θ − center does in the L2 term.
    `lower` and `upper` bound every coefficient, and Aθ ≤ b. The arrays are read-only.
    """

    name: str
    tier: str
    loss: str
    X: Any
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
    _: KW_ONLY
    offset: Floats | None = None
    threshold: float | None = None
    quantile: float | None = None
    power: float | None = None
    groups: Sequence[Sequence[int]] | None = None
    group: float = 0.0
    group_budget: float | None = None
    operator: Floats | None = None
    center: Floats | None = None
    A: Floats | None = None
    b: Floats | None = None
    #: "sparse", "float32" or "large", where that is what the case tests.
    form: str | None = None

    def __post_init__(self) -> None:
        for value in vars(self).values():
            read_only(value.data if sparse.issparse(value) else value)

    @property
    def _budgets(self) -> dict[str, Any]:
        limits = {kind: getattr(self, f"{kind}_budget") for kind in ("l1", "l2", "l0", "group")}
        return {kind: limit for kind, limit in limits.items() if limit is not None}

    @property
    def needs(self) -> frozenset[str]:
        """The features that a solver must support."""
        applies = {kind: getattr(self, kind) > 0 for kind in ("l1", "l2", "group")}
        applies["unpenalized"] = not (any(applies.values()) or self._budgets)
        for name in ("sample_weight", "offset", "operator", "center"):
            applies[name] = getattr(self, name) is not None
        applies |= {
            "bounds": self.lower is not None or self.upper is not None,
            "linear": self.A is not None,
            "no_intercept": not self.intercept,
            "targets": np.shape(self.y)[1:] > (1,),
        }
        budgets = (f"{kind}_budget" for kind in self._budgets)
        form = [self.form] if self.form else []
        return frozenset({self.loss, *budgets, *form, *filter(applies.get, applies)})

    @cached_property
    def problem(self) -> Problem:
        make, implied = loss_named(self.loss)
        given = {name: getattr(self, name) for name in make.parameter_names if hasattr(self, name)}
        loss = make(
            self.X,
            self.y,
            intercept=self.intercept,
            sample_weight=self.sample_weight,
            offset=self.offset,
            **given | implied,
        )
        penalties = tuple(
            lam * self._regularizer(kind)
            for kind in ("l1", "l2", "group")
            if (lam := getattr(self, kind))
        )
        constraints: list[Constraint] = [
            self._regularizer(k) <= C for k, C in self._budgets.items()
        ]
        if "bounds" in self.needs:
            constraints.append(Bounds(self.lower, self.upper))
        if self.A is not None:
            constraints.append(Linear(self.A, upper=self.b))
        return Problem(Objective(loss, penalties), constraints)

    def _regularizer(self, kind: str) -> Regularizer:
        if kind == "l2":
            return L2(center=self.center, operator=self.operator)
        if kind == "group":
            return GroupNorm(self.groups)
        return L1(operator=self.operator) if kind == "l1" else L0()

    @property
    def solution(self) -> Solution:
        return checker_of(self.problem).reference.solution

    def scratch_copy(self) -> Case:
        """A copy whose arrays a solver may overwrite, as many do."""
        copy = replace(self)
        copy.__dict__.update(deepcopy(self.__getstate__()), problem=self.problem)
        return copy

    def __getstate__(self) -> dict[str, Any]:
        """The keyword fields are there only if they are set, so a basic case is as it ever was."""
        return {
            each.name: value
            for each in fields(self)
            for value in [getattr(self, each.name)]
            if not each.kw_only or not (value is None or (each.name == "group" and not value))
        }

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Case {self.name}: {self.tier}, {self.X.shape[0]} rows, {self.X.shape[1]} columns>"
