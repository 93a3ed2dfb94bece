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
    """A regression problem made of named terms: minimize a loss plus penalties, under constraints.

    It is immutable, and printing it shows the mathematics.

    Parameters
    ----------
    objective : loss, or loss plus penalties
        For example `SquaredLoss(X, y) + 0.1 * L1() + 0.2 * L2()`.
    constraints : list, optional
        Budgets such as `L2() <= C`, and any of `Zero`, `Bounds` and `Linear`.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [6, 8], intercept=False)
    >>> solution = cr.Problem(loss, [cr.L2() <= 25]).solve()
    >>> solution.coef, solution.lam, solution.status
    (array([3., 4.]), 1.0, 'exact')
    """

    def to_cvxpy(self) -> cp.Problem:
        """Write this problem in CVXPY. With an L0 term, the result is a mixed-integer problem.

        Returns
        -------
        cvxpy.Problem
            Its variables are named "coef" and "intercept", and its constants are exact.

        Examples
        --------
        >>> import cvxreg as cr
        >>> problem = cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5]) + 0.5 * cr.L1())
        >>> sorted(problem.to_cvxpy().var_dict)
        ['coef', 'intercept']
        """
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
        """Find the minimizer, and prove that each coefficient is the nearest float64 to it.

        Parameters
        ----------
        solver : str, optional
            The CVXPY solver that gives the starting point. The answer does not depend on it.
        time_limit : float, optional
            The most seconds to spend.

        Returns
        -------
        Solution

        Raises
        ------
        InfeasibleError, NoMinimizerError
            If it proves that there is no answer.
        NotCertifiedError
            If it can prove nothing, as at the time limit.

        Examples
        --------
        >>> import cvxreg as cr
        >>> cr.Problem(cr.SquaredLoss([3], [1], intercept=False)).solve()["x0"]
        0.3333333333333333
        """
        return solve_exactly(self, solver=solver, time_limit=time_limit).solution

    def __repr__(self) -> str:
        return f"Problem({self.objective!r}, {list(self.constraints)!r})"
