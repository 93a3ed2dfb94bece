"""A problem of named terms, to solve or to hand to CVXPY."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from .errors import InputError
from .model.formulation import Formulation
from .proof.subsets.big_m import big_m
from .solution import Solution
from .solving.problems import solve_exactly
from .solving.subsets import subset_fits


class Problem(Formulation):
    """Minimize `objective` subject to `constraints`.

    The objective is a loss, plus any penalties: `loss + lam * L2()`. A constraint is a budget
    such as `L2() <= C`, or `Zero`, `Bounds` or `Linear`.
    """

    def to_cvxpy(self) -> cp.Problem:
        """The literal CVXPY problem, with variables named `coef` and `intercept`."""
        loss = self.loss
        variables = loss.new_variables(is_literal=True)
        if self.is_convex:
            return self._written(variables, loss.expression(variables))[0]
        limits, counted = big_m(subset_fits(self), *self.l0_terms), self.l0_columns
        for k in np.flatnonzero(np.isinf(limits))[:1]:
            raise InputError(
                f"the mixed-integer form needs a bound on |θ[{loss.names[counted[k]]}]|, and none "
                "follows from this problem; add Bounds, an L2 penalty or an L2 budget. "
                "solve() needs no such bound"
            )
        selected = cp.Variable(loss.n_columns, "selected", boolean=True)
        problem, _ = self._written(
            variables._replace(selected=selected), loss.expression(variables)
        )
        only_selected = [
            cp.abs(row.coef[counted]) <= cp.multiply(limits, selected[counted])
            for row in variables.rows
            if counted
        ]
        return cp.Problem(problem.objective, [*problem.constraints, *only_selected])

    def solve(self, *, solver: str | None = None, time_limit: float | None = None) -> Solution:
        """Start from CVXPY, refine, and prove.

        `solver` names the CVXPY solver for the start; the answer does not depend on it.
        `time_limit` is in seconds.

        Raises `InfeasibleError` or `NoMinimizerError` where it proves that there is no answer,
        and `NotCertifiedError` where it can prove nothing.
        """
        return solve_exactly(self, solver=solver, time_limit=time_limit).closed()

    def __repr__(self) -> str:
        return f"Problem({self.objective!r}, {list(self.constraints)!r})"
