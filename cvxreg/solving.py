"""From a problem to its solution, or to the error that says why there is none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb, fmpq

from .arithmetic.precision import precision
from .arithmetic.real import Number, Undecided
from .arithmetic.rounding import ZERO, nearest_float
from .errors import NotCertifiedError
from .model.inputs import non_negative
from .model.regularizers.base import Regularizer
from .proof.feasibility import Contradiction
from .proof.separation import Separated
from .proof.statement import Statement
from .solution import Solution
from .solver import refusals
from .solver.answer import Rounded, closest, multipliers_of, round_answer
from .solver.convex import Proved, proofs
from .solver.deadline import OutOfTime, time_limited
from .solver.ladder import solve
from .solver.scaled import Estimate
from .solver.start import solver_name
from .solver.subsets import Best, Unfinished, best_subset
from .solver.working_set import WorkingSet

if TYPE_CHECKING:
    from .problem import Problem


@dataclass(frozen=True, eq=False)
class ExactSolution:
    """A solution, with the unrounded numbers behind it. See `arithmetic.real` for their use."""

    problem: Problem
    solution: Solution
    proved: Proved
    objective: Number

    @property
    def coef(self) -> list[Number]:
        return self.proved.point[: self.problem.loss.n_columns]

    @property
    def loss(self) -> Number:
        return self.proved.loss

    def measure(self, regularizer: Regularizer) -> Number:
        """r(θ), for a convex r."""
        return self.proved.measure(regularizer.convex_part(self.problem.loss))

    def multiplier_range(self, budget: Any) -> list[Number | None]:
        """A convex budget's least multiplier, and its greatest if that was asked for. None is ∞."""
        owner = next(k for k, each in enumerate(self.problem.constraints) if each is budget)
        condition = self.problem.statement.condition_owners.index(owner)
        if condition not in self.proved.ranges:
            raise NotCertifiedError(f"a tie leaves the least multiplier of {budget!r} undecided")
        return self.proved.ranges[condition]


def solve_exactly(
    problem: Problem,
    *,
    solver: str | None = None,
    time_limit: float | None = None,
    near: Sequence[float] | None = None,
    greatest_multipliers: bool = False,
) -> ExactSolution:
    """`Problem.solve`, keeping the exact numbers.

    `near` holds coefficients and then an intercept. It replaces the start, so no solver is called.
    """
    name = solver_name(solver)
    seconds = None if time_limit is None else nearest_float(non_negative(time_limit, "time_limit"))
    start = None if near is None else Estimate([arb(float(value)) for value in near])
    # Holding the lock throughout also guards the losses' caches and CVXPY's own globals.
    with precision(128), time_limited(seconds):
        statement, surcharge = problem.statement, ZERO
        verdicts: list[bool | None] = []
        if not problem.is_convex:
            best = _search(problem)
            statement, verdicts = best.statement(statement), [best.alone]
            surcharge = l0_terms(problem)[0] * len(best.fit.support)
        proved, rounded = _prove(problem, statement, name, start, greatest_multipliers)
        objective = proved.optimum.value + surcharge
        verdicts.append(proved.unique)
        unique = False if False in verdicts else None if None in verdicts else True
        solution = _solution(problem, proved, rounded, objective, unique)
        return ExactSolution(problem, solution, proved, objective)


def l0_terms(problem: Problem) -> tuple[fmpq, int]:
    """The price of a non-zero coefficient, and the most that there may be."""
    prices = [p.exact_lam for p in problem.penalties if not p.regularizer.is_convex]
    limits = [int(b.exact_C.floor()) for b in problem.budgets if not b.regularizer.is_convex]
    return sum(prices, ZERO), min([*limits, problem.loss.n_columns])


def _search(problem: Problem) -> Best:
    statement, (price, most) = problem.statement, l0_terms(problem)
    try:
        best = best_subset(statement, price, most)
        if best is None:
            solve(replace(statement.on(range(statement.size)), loss=None))
            sizes = range(most + 1, problem.loss.n_columns + 1)
            least = next(k for k in sizes if best_subset(statement, ZERO, k) is not None)
            raise refusals.too_few_columns(least, statement, problem.constraints)
    except Contradiction as found:
        raise refusals.infeasible(
            found, statement, problem.constraints, range(statement.size)
        ) from None
    except Unfinished as stop:
        raise refusals.unfinished(stop, problem.loss) from None
    except (OutOfTime, Undecided):
        raise NotCertifiedError("no subset within the L0 budget is feasible") from None
    if best.fit.separated is not None:
        columns = [*best.fit.subset, *range(problem.loss.n_columns, statement.size)]
        raise refusals.no_minimizer(best.fit.separated, problem.loss, columns)
    return best


def _prove(
    problem: Problem, statement: Statement, solver: str, start: Estimate | None, greatest: bool
) -> tuple[Proved, Rounded]:
    owners = statement.condition_owners
    budgets = [i for i, owner in enumerate(owners) if problem.constraints[owner].kind == "budget"]
    working, best = None, None
    reason = "a tie could not be decided at the highest precision"
    try:
        working = WorkingSet(statement, solver, start)
        for attempt, proved in enumerate(proofs(statement, working, budgets, greatest)):
            best = proved, round_answer(proved, budgets)
            if not best[1].undecided or attempt >= 3:
                break
    except Contradiction as found:
        assert working is not None
        raise refusals.infeasible(found, statement, problem.constraints, working.columns) from None
    except Separated as found:
        assert working is not None
        raise refusals.no_minimizer(found, problem.loss, working.columns) from None
    except OutOfTime:
        reason = "the time limit was reached"
    except Undecided:
        pass
    if best is not None and np.isfinite(best[1].point).all():
        return best
    if best is not None:
        reason = "a coefficient is beyond the range of float64; rescale X or y"
    point = np.zeros(problem.loss.n_columns + 1)
    if working is not None and working.estimate.point:
        point[working.columns] = [float(value) for value in working.estimate.point]
    raise NotCertifiedError(f"no answer is proved: {reason}", point[:-1], float(point[-1]))


def _solution(
    problem: Problem, proved: Proved, rounded: Rounded, objective: Number, unique: bool | None
) -> Solution:
    loss = problem.loss
    labels = [*loss.names, "the intercept", "lam"]
    doubtful = ", ".join(labels[j] for j in rounded.undecided)
    return Solution(
        coef=rounded.point[: loss.n_columns].copy(),
        intercept=float(rounded.point[-1]) if loss.intercept else 0.0,
        objective=closest(objective),
        status="bounded" if doubtful else "exact",
        error_bound=rounded.error_bound,
        reason=f"too close to midway between two floats to round: {doubtful}" if doubtful else None,
        unique=unique,
        lam=rounded.lam,
        multipliers=multipliers_of(proved, problem.constraints),
        problem=problem,
    )
