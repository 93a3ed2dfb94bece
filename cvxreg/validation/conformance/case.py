"""One problem for a solver: of the suite, as plain data, or a user's own."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...arithmetic.read_only import read_only
from ...arithmetic.rounding import Floats
from ...model.constraints import Bounds, Budget, Constraint, Linear
from ...model.kinds import loss_name, loss_named
from ...model.regularizers.base import Regularizer
from ...model.regularizers.group_norm import GroupNorm
from ...model.regularizers.l0 import L0
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...model.terms import Objective
from ...problem import Problem
from ...solution import Solution
from ..check_answer import judge_of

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
    """One problem for a solver, as plain data. It asks to minimize

        loss + l1·‖Dθ‖₁ + l2·‖D(θ − center)‖² + group·Σ‖θ_g‖₂

    within the budgets and bounds that are not None. Its arrays are read-only. `problem` is the
    same as a `Problem`, and `solution` is its proved answer.

    Parameters
    ----------
    name, tier : str
        What the case is called, and the tier under which a scorecard counts it.
    loss : str
        The loss, as the command names it, such as "squared" or "logistic".
    X, y, sample_weight, offset : arrays
        The data. Classes are numbered from 0.
    intercept : bool, default True
        Whether there is an intercept.
    l1, l2, group : float, default 0
        Each penalty's λ.
    l1_budget, l2_budget, l0_budget, group_budget : optional
        Each budget's C.
    lower, upper : float, optional
        Bounds on every coefficient.
    threshold, quantile, power : float, optional
        The parameter of the Huber, quantile or Tweedie loss.
    groups : list of lists of int, optional
        The columns of each group.
    operator, center : arrays, optional
        D, which by default is the identity, and the center, which by default is 0.
    A, b : arrays, optional
        The constraint Aθ ≤ b.
    form : str, optional
        "sparse", "float32" or "large", if the data are so.
    given : Problem, optional
        The problem itself, which `validate` sets for a `Problem` among its cases.

    Examples
    --------
    >>> import cvxreg as cr
    >>> import numpy as np
    >>> X, y = np.eye(2), np.array([3.0, 1.0])
    >>> case = cr.validation.Case("mine", "ordinary", "squared", X, y, intercept=False, l1=4.0)
    >>> case.solution.coef
    array([1., 0.])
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
    #: A user's own problem. It stands in place of the data and the terms above.
    given: Problem | None = None

    def __post_init__(self) -> None:
        for value in vars(self).values():
            read_only(value.data if sparse.issparse(value) else value)

    @classmethod
    def of(cls, problem: Problem, name: str) -> Case:
        return cls(name, "ordinary", loss_name(problem.loss), None, np.zeros(0), given=problem)

    @cached_property
    def needs(self) -> frozenset[str]:
        """The features that a solver must support."""
        problem, loss = self.problem, self.problem.loss
        found = {self.loss, self.form, *(p.regularizer.kind for p in problem.penalties if p.lam)}
        for c in problem.constraints:
            kind = f"{c.regularizer.kind}_budget" if isinstance(c, Budget) else c.kind
            found.add("bounds" if kind == "zero" else kind)
        for r in problem.regularizers:
            found |= r.arguments().keys() & {"operator", "center"}
        applies = {
            "unpenalized": not (problem.budgets or any(p.lam for p in problem.penalties)),
            "sample_weight": loss.is_weighted,
            "offset": loss.has_offset,
            "no_intercept": not loss.intercept,
            "targets": loss.target_names,
        }
        return frozenset(filter(None, {*found, *filter(applies.get, applies)}))

    @cached_property
    def problem(self) -> Problem:
        if self.given is not None:
            return self.given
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
            self._regularizer(kind) <= C
            for kind in ("l1", "l2", "l0", "group")
            if (C := getattr(self, f"{kind}_budget")) is not None
        ]
        if self.lower is not None or self.upper is not None:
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
        return judge_of(self.problem).reference.solution

    def scratch_copy(self) -> Case | Problem:
        """What a solver gets. It may overwrite the arrays, as many do."""
        made: Case | Problem
        if self.given is None:
            made, data = replace(self), self.__getstate__()
        else:
            made, loss = copy(self.given), self.given.loss
            names = ("intercept", *("X", "y", "sample_weight", "offset") * loss.has_rows)
            data = {name: getattr(loss, name) for name in names}
        vars(made).update(deepcopy(data), name=self.name, tier=self.tier, problem=self.problem)
        return made

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def __name__(self) -> str:
        """pytest names a parametrized test by this."""
        return self.name

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        loss = self.problem.loss
        return f"<Case {self.name}: {self.tier}, {loss.n_rows} rows, {loss.n_columns} columns>"
