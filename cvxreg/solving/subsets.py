"""The step that L0 adds to a solve: choose the columns, which leaves a convex program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flint import fmpq

from ..arithmetic.real import Undecided
from ..arithmetic.rounding import ZERO
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..limits.deadline import OutOfTime
from ..model.constraints import Budget
from ..model.formulation import Formulation
from ..model.losses.base import Loss
from ..program.function import Function, squared_norm
from ..program.program import Program
from ..program.standard_form import standard_form
from ..proof.directions import asymptote
from ..proof.subsets.fits import Infimum, SubsetFits
from ..proof.subsets.tree import Best, Unfinished, best_subset
from ..search.proofs import Search
from ..search.systems import Lost
from .programs import answer_of
from .resumable_minimum import Minimum, NoAnswer
from .term_names import TermNames, cannot_all_hold


def on_best_subset(problem: Formulation) -> tuple[Program, TermNames, list[float]]:
    """With the other columns at zero and L0's price paid: the program, its names and its start."""
    fits, (price, most) = subset_fits(problem), problem.l0_terms
    best = search(fits, price, most, problem.loss)
    if best is None:
        raise _why_no_subset(problem, fits, most)
    if (ray := best.fit.unattained) is not None:
        steps = dict(zip(fits.variables(best.fit.subset), ray, strict=False))
        direction = [steps.get(j, ZERO) for j in range(fits.program.size)]
        raise NoMinimizerError(TermNames(problem).descent(direction, False))
    dropped = set(problem.l0_columns) - set(best.fit.support)
    left_out = {k for j in dropped for k in fits.columns[j]}
    program = problem.program.holding(dict.fromkeys(left_out, ZERO))
    cost = program.cost + Function(constant=price * len(best.fit.support))
    values = best.fit.floats()
    start = [values.get(j, 0.0) for j in range(program.size)]
    return replace(program, cost=cost), TermNames(problem, left_out, best.alone), start


def subset_fits(problem: Formulation, columns: Sequence[int] | None = None) -> SubsetFits:
    """For subsets of these columns; by default, of those that the problem's L0 counts."""
    counted = problem.l0_columns if columns is None else columns
    places = {j: problem.loss.layout.places(j) for j in counted}
    return SubsetFits(problem.program, places, _infimum)


def _infimum(program: Program) -> Infimum | None:
    form, first = standard_form(program).form, None
    while True:
        try:
            found = Minimum(Search(form))
            return Infimum(found.value, found.point, found.proof.unique, first)
        except NoAnswer as refusal:
            if refusal.proof.is_infeasible:
                return None
            ray: Any = refusal.proof.certificate.ray
            form, first = asymptote(form, ray), first or ray.tolist()
        except Lost:
            raise Undecided from None


def search(fits: SubsetFits, price: fmpq, most: int, loss: Loss) -> Best | None:
    """`best_subset`, which if it cannot finish gives the user the best that it has found."""
    try:
        return best_subset(fits, price, most)
    except Unfinished as stop:
        if stop.best is None:
            message = f"no answer is proved: {stop} before a subset was found"
            raise NotCertifiedError(message) from None
        values, support = stop.best.floats(), stop.best.support
        raise NotCertifiedError(
            f"no answer is proved: {stop}. The best subset so far is "
            f"{{{', '.join(loss.names[j] for j in support)}}}, and the gap to the true minimum is "
            f"at most {stop.gap:.3g}",
            *loss.layout.split([values.get(j, 0.0) for j in range(loss.layout.size)]),
            support,
            stop.gap,
        ) from None


def _why_no_subset(problem: Formulation, fits: SubsetFits, most: int) -> Exception:
    """For an L0 budget below what the other constraints need. If those clash, it raises that."""
    norm = squared_norm(range(problem.loss.layout.size))
    try:
        answer_of(replace(problem.program, cost=norm), TermNames(problem))
        least = next(k for k in range(most + 1, len(fits.columns) + 1) if _is_feasible(fits, k))
    except (NotCertifiedError, OutOfTime, Undecided, Unfinished):
        return NotCertifiedError("no subset within the L0 budget is feasible")
    owners = [*problem.reading.owners, *problem.reading.limit_owners.values()]
    needing = {problem.places[owner.constraint] for owner in owners if owner is not None}
    clashing = tuple(
        each
        for place, each in enumerate(problem.constraints)
        if place in needing or (isinstance(each, Budget) and each.exact_C < least)
    )
    message = cannot_all_hold(clashing, [each.formula(problem.loss.names) for each in clashing])
    return InfeasibleError(f"{message}; the least feasible budget is {least}", clashing, least)


def _is_feasible(fits: SubsetFits, most: int) -> bool:
    try:
        return best_subset(fits, ZERO, most) is not None
    except Unfinished as stop:  # Which subset is the best does not matter here.
        if stop.best is None:
            raise
        return True
