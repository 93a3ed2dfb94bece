"""From a problem of named terms to its solution, or to the error that says why there is none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from . import refusals
from .answer import Answer, dual_values, refusing, solving, why_bounded
from .arithmetic.deadline import OutOfTime, check_time
from .arithmetic.real import Undecided, closest
from .arithmetic.rounding import ZERO
from .errors import NotCertifiedError
from .model.constraints import Budget
from .model.formulation import OF_THE_LOSS, Formulation
from .program.function import Function
from .program.program import Program
from .proof.certify import Proved
from .proof.feasibility import Contradiction
from .proof.ladder import Prover
from .proof.recession import Descending
from .proof.subsets.fits import SubsetFits
from .proof.subsets.tree import Best, Unfinished, best_subset
from .solution import Solution
from .solver.attempts import Unproved, prove
from .solver.search import Newton
from .solver.start import solver_name


def solve_exactly(
    problem: Formulation,
    *,
    solver: str | None = None,
    time_limit: float | None = None,
    near: Sequence[float] | None = None,
    greatest_multipliers: bool = False,
) -> Answer:
    """`Problem.solve`, keeping the exact numbers.

    `near` is a point in the loss's `layout`. It replaces the start, so no solver is called.
    """
    name, reading, loss = solver_name(solver), problem.reading, problem.loss
    program, layout = reading.program, loss.layout
    budgets = [
        reading.condition_of(k)
        for k, place in enumerate(problem.places)
        if place != OF_THE_LOSS and isinstance(problem.constraints[place], Budget)
    ]
    with solving(time_limit), refusing():
        verdicts: list[bool | None] = []
        surcharge, left_out = ZERO, set[int]()
        if not problem.is_convex:
            best = _search(problem)
            dropped = set(problem.l0_columns) - set(best.fit.support)
            left_out, verdicts = {k for j in dropped for k in layout.places(j)}, [best.alone]
            program = program.holding(dict.fromkeys(left_out, ZERO))
            surcharge = problem.l0_terms[0] * len(best.fit.support)
        try:
            start = None if near is None else near[: layout.size]
            proved = prove(program, name, start, budgets, greatest_multipliers)
        except Contradiction as found:
            raise refusals.infeasible(found, problem) from None
        except Descending as found:
            raise refusals.no_minimizer(found.direction, loss) from None
        except Unproved as stop:
            raise refusals.unproved(stop, loss) from None

        objective = proved.value + surcharge
        verdicts.append(proved.unique)
        coef, intercept = layout.split(proved.floats)
        solution = Solution(
            coef=coef,
            intercept=intercept,
            objective=closest(objective),
            status=proved.status,
            error_bound=proved.error_bound,
            reason=why_bounded(proved, [*layout.labels, "lam"]),
            unique=False if False in verdicts else None if None in verdicts else True,
            lam=proved.lam,
            multipliers=_multipliers(problem, proved, left_out),
            problem=problem,
        )
        return Answer(problem, solution, reading, proved, objective, budgets)


def _multipliers(problem: Formulation, proved: Proved, left_out: set[int]) -> tuple[Any, ...]:
    # A normalization's multiplier is zero, which is slow to round and is reported nowhere.
    owners = [
        None if owner is None or problem.places[owner.constraint] == OF_THE_LOSS else owner
        for owner in problem.reading.owners
    ]
    reading = replace(problem.reading, owners=owners)
    duals = list(zip(problem.places, dual_values(reading, proved, left_out), strict=True))
    return tuple(
        constraint.multipliers([dual for place, dual in duals if place == k], problem.loss)
        if proved.duals is not None or isinstance(constraint, Budget)
        else None
        for k, constraint in enumerate(problem.constraints)
    )


def subset_fits(problem: Formulation, columns: Sequence[int] | None = None) -> SubsetFits:
    """For subsets of these columns; by default, of those that the problem's L0 counts."""
    counted = problem.l0_columns if columns is None else columns
    places = {j: problem.loss.layout.places(j) for j in counted}
    return SubsetFits(problem.program, places, Prover(Newton()).solve, _prove_fit)


def _prove_fit(program: Program) -> Proved:
    try:
        return prove(program, solver_name(None))
    except Unproved:
        check_time()
        raise Undecided from None


def _search(problem: Formulation) -> Best:
    fits, (price, most) = subset_fits(problem), problem.l0_terms
    try:
        best = best_subset(fits, price, most)
    except Unfinished as stop:
        raise refusals.unfinished(stop, problem.loss) from None
    if best is None:
        raise _why_no_subset(problem, fits, most)
    if best.fit.unattained is not None:
        steps = dict(
            zip(fits.variables(best.fit.subset), best.fit.unattained.direction, strict=False)
        )
        raise refusals.no_minimizer(
            [steps.get(j, ZERO) for j in range(fits.program.size)], problem.loss
        )
    return best


def _why_no_subset(problem: Formulation, fits: SubsetFits, most: int) -> Exception:
    try:
        Prover(Newton()).solve(replace(problem.program, cost=Function()))
        sizes = range(most + 1, len(fits.columns) + 1)
        least = next(k for k in sizes if _is_feasible(fits, k))
    except Contradiction as found:
        return refusals.infeasible(found, problem)
    except (OutOfTime, Undecided, Unfinished):
        return NotCertifiedError("no subset within the L0 budget is feasible")
    return refusals.too_few_columns(least, problem)


def _is_feasible(fits: SubsetFits, most: int) -> bool:
    try:
        return best_subset(fits, ZERO, most) is not None
    except Unfinished as stop:  # Which subset is the best does not matter here.
        if stop.best is None:
            raise
        return True
