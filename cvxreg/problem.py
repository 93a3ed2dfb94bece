"""A problem: an objective and constraints, to solve or to hand to CVXPY."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import cvxpy as cp

from .errors import InputError
from .model.constraints import Budget, Constraint
from .model.formulation import formulate
from .model.frozen import Frozen
from .model.inputs import show
from .model.losses.base import Loss
from .model.terms import Objective, Penalties
from .proof.statement import Statement
from .solution import Solution
from .solver.big_m import big_m
from .solving import l0_terms, solve_exactly


class Problem(Frozen):
    """Minimize `objective` subject to `constraints`.

    The objective is a loss, plus any penalties: `loss + lam * L2()`. A constraint is a budget
    such as `L2() <= C`, or `Zero`, `Bounds` or `Linear`.
    """

    def __init__(self, objective: Loss | Objective, constraints: Iterable[Constraint] = ()) -> None:
        if isinstance(objective, Loss):
            objective = Objective(objective, ())
        if not isinstance(objective, Objective):
            raise InputError(
                f"objective must be a loss plus any penalties, such as SquaredLoss(X, y) + "
                f"0.1 * L2(), not {objective!r}"
            )
        self.objective = objective
        self.loss = objective.loss
        self.penalties = objective.penalties
        self.constraints = _checked(constraints)
        _ = self.statement  # Unknown columns and wrong lengths are reported now.

    @cached_property
    def statement(self) -> Statement:
        return Statement.of(self.objective, self.constraints)

    @property
    def budgets(self) -> tuple[Budget, ...]:
        return tuple(each for each in self.constraints if isinstance(each, Budget))

    @property
    def is_convex(self) -> bool:
        """False if the problem has an L0 penalty or budget."""
        return all(p.regularizer.is_convex for p in self.penalties) and all(
            budget.regularizer.is_convex for budget in self.budgets
        )

    def to_cvxpy(self) -> cp.Problem:
        """The literal CVXPY problem, with variables named `coef` and `intercept`."""
        limits = None if self.is_convex else big_m(self.statement, *l0_terms(self))
        return formulate(self.objective, self.constraints, limits)

    def solve(self, *, solver: str | None = None, time_limit: float | None = None) -> Solution:
        """Start from CVXPY, refine, and prove.

        `solver` names the CVXPY solver for the start; the answer does not depend on it.
        `time_limit` is in seconds.

        Raises `InfeasibleError` or `NoMinimizerError` where it proves that there is no answer,
        and `NotCertifiedError` where it can prove nothing.
        """
        return solve_exactly(self, solver=solver, time_limit=time_limit).solution

    def __str__(self) -> str:
        """The problem in mathematical notation."""
        terms = [self.loss.formula()]
        terms += [f"{show(p.exact_lam)}·{p.regularizer.formula()}" for p in self.penalties]
        lines = ["minimize    " + " + ".join(terms)]
        for k, constraint in enumerate(self.constraints):
            lines.append(
                ("subject to  " if k == 0 else " " * 12) + constraint.formula(self.loss.names)
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"Problem({self.objective!r}, {list(self.constraints)!r})"


def _checked(constraints: Any) -> tuple[Constraint, ...]:
    if constraints is None:
        return ()
    listed = tuple(constraints) if isinstance(constraints, Iterable) else (constraints,)
    for k, each in enumerate(listed):
        if not isinstance(each, Constraint):
            hint = "; a penalty is added to the loss" if isinstance(each, Penalties) else ""
            raise InputError(
                f"constraints[{k}] is {each!r}; a constraint is r <= C, Zero, Bounds or "
                f"Linear{hint}"
            )
    return listed
