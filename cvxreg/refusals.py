"""Turn the proofs that there is no answer into errors in the user's terms."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq

from .answer import float_at_least
from .display import listing
from .errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from .model.constraints import Budget, Constraint, between_text
from .model.formulation import OF_THE_LOSS, Formulation
from .model.inputs import show
from .model.losses.base import Loss
from .program.function import places_of
from .proof.feasibility import Contradiction
from .proof.subsets.tree import Unfinished
from .solver.attempts import Unproved


def infeasible(found: Contradiction, problem: Formulation) -> InfeasibleError:
    reading, places, names = problem.reading, problem.places, problem.loss.names
    parts: dict[int, list[str]] = {}
    least = None
    for i in found.conditions + ([] if found.budget is None else [found.budget]):
        if (owner := reading.owners[i]) is not None and places[owner.constraint] != OF_THE_LOSS:
            place = places[owner.constraint]
            constraint, expression = (
                problem.constraints[place],
                owner.constraint - places.index(place),
            )
            parts.setdefault(place, []).append(constraint.part(expression, owner.entry, names))
            if i == found.budget and found.shortfall is not None and isinstance(constraint, Budget):
                least = float_at_least(constraint.exact_C + found.shortfall)
    for j, side in found.limits:
        limits = (reading.program.lower[j], None) if side < 0 else (None, reading.program.upper[j])
        place = places[reading.limit_owners[j, side].constraint]
        parts.setdefault(place, []).append(between_text(f"θ[{names[j % len(names)]}]", *limits))

    clashing = tuple(problem.constraints[place] for place in sorted(parts))
    texts = [
        f"{_title(problem.constraints[place])} ({listing(list(dict.fromkeys(own)), most=5)})"
        for place, own in sorted(parts.items())
    ]
    message = "no coefficients satisfy " + " together with ".join(texts)
    if least is not None:
        message += f"; the least feasible budget is {show(least)}"
    return InfeasibleError(message, clashing, least)


def no_minimizer(direction: Sequence[fmpq], loss: Loss) -> NoMinimizerError:
    used = [j for j, step in enumerate(direction) if step]
    term = loss.term.on(places_of(used))
    rates, _ = term.atom.rates([direction[used[k]] for k in term.variables])
    columns = listing([loss.names[j] for j in loss.columns_moved(direction)])
    cause = loss.why_no_minimizer(columns, sum(map(bool, rates)), len(rates))
    return NoMinimizerError(f"there is no minimizer: {cause}")


def unproved(stop: Unproved, loss: Loss) -> NotCertifiedError:
    if stop.point is None:
        return NotCertifiedError(str(stop))
    return NotCertifiedError(str(stop), *loss.layout.split(stop.point))


def too_few_columns(least: int, problem: Formulation) -> InfeasibleError:
    """For an L0 budget below what the other constraints need."""
    owners = [*problem.reading.owners, *problem.reading.limit_owners.values()]
    needing = {problem.places[owner.constraint] for owner in owners if owner is not None}
    clashing = tuple(
        each
        for place, each in enumerate(problem.constraints)
        if place in needing or (isinstance(each, Budget) and each.exact_C < least)
    )
    texts = [f"{_title(each)} ({each.formula(problem.loss.names)})" for each in clashing]
    message = f"no coefficients satisfy {' together with '.join(texts)}"
    return InfeasibleError(f"{message}; the least feasible budget is {least}", clashing, least)


def unfinished(stop: Unfinished, loss: Loss) -> NotCertifiedError:
    if stop.best is None:
        return NotCertifiedError(f"no answer is proved: {stop} before a subset was found")
    values, support = stop.best.floats(), stop.best.support
    return NotCertifiedError(
        f"no answer is proved: {stop}. The best subset so far is "
        f"{{{', '.join(loss.names[j] for j in support)}}}, and the gap to the true minimum is at "
        f"most {stop.gap:.3g}",
        *loss.layout.split([values.get(j, 0.0) for j in range(loss.layout.size)]),
        support,
        stop.gap,
    )


def _title(constraint: Constraint) -> str:
    if isinstance(constraint, Budget):
        return f"the {type(constraint.regularizer).__name__} budget"
    return type(constraint).__name__
