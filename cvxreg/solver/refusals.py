"""Turn the proofs that there is no answer into errors in the user's terms."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..arithmetic.real import Undecided, nearest, sign
from ..arithmetic.rounding import rational
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..model.constraints import Budget, Constraint, Linear, between_text
from ..model.inputs import show
from ..model.losses.base import Loss
from ..proof.feasibility import Contradiction
from ..proof.separation import Separated
from ..proof.statement import Statement
from .subsets import Unfinished


def infeasible(
    found: Contradiction,
    statement: Statement,
    constraints: Sequence[Constraint],
    columns: Sequence[int],
) -> InfeasibleError:
    """`found` speaks of the variables in `columns`."""
    names = statement.loss.names
    parts: dict[int, list[str]] = {}
    for i in found.conditions + ([] if found.budget is None else [found.budget]):
        owner = statement.condition_owners[i]
        constraint, row = constraints[owner], i - statement.condition_owners.index(owner)
        texts = constraint.row_formulas(names) if isinstance(constraint, Linear) else None
        parts.setdefault(owner, []).append(texts[row] if texts else constraint.formula(names))
    for k, side in found.limits:
        j = columns[k]
        limits = (statement.lower[j], None) if side < 0 else (None, statement.upper[j])
        text = between_text(f"θ[{names[j]}]", *limits)
        parts.setdefault(statement.limit_owners[j, side], []).append(text)

    def describe(owner: int) -> str:
        constraint, texts = constraints[owner], parts[owner]
        more = f", and {len(texts) - 5} more" if len(texts) > 5 else ""
        return f"{_title(constraint)} ({', '.join(texts[:5])}{more})"

    owners = sorted(parts)
    message = "no coefficients satisfy " + " together with ".join(map(describe, owners))
    least = None
    if found.least is not None:
        try:
            least = nearest(found.least)
            if math.isfinite(least) and sign(found.least - rational(least)) > 0:
                least = math.nextafter(least, math.inf)
            message += f"; the least feasible budget is {show(least)}"
        except Undecided:
            least = None
    return InfeasibleError(message, tuple(constraints[owner] for owner in owners), least)


def no_minimizer(found: Separated, loss: Loss, columns: Sequence[int]) -> NoMinimizerError:
    sides = loss.on(columns).sides
    assert sides is not None
    if abs(sides.sum()) == len(sides):
        remedy = "drop the intercept and " if loss.intercept else ""
        return NoMinimizerError(
            "there is no minimizer: y has only one class, so the loss falls for ever as its "
            f"probability goes to 1. Give rows of both classes, or {remedy}add an L2 or L1 penalty"
        )
    pairs = zip(columns, found.direction, strict=True)
    used = [loss.names[j] for j, step in pairs if step and j < loss.n_columns]
    along = ", ".join(used[:8]) + (", ..." if len(used) > 8 else "")
    extent = (
        "all the rows"
        if len(found.rows) == len(sides)
        else f"{len(found.rows)} of the {len(sides)} rows, and leaves the others on the boundary"
    )
    return NoMinimizerError(
        f"there is no minimizer: the classes are separable. A direction in {along} separates "
        f"{extent}, so the loss falls for ever along it. Put an L2 or L1 penalty, a budget or "
        "Bounds on these columns, or drop them"
    )


def too_few_columns(
    least: int, statement: Statement, constraints: Sequence[Constraint]
) -> InfeasibleError:
    """For an L0 budget below what the other constraints need."""
    needing = set(statement.condition_owners)
    needing |= set(statement.limit_owners.values())
    clashing = tuple(
        each
        for owner, each in enumerate(constraints)
        if owner in needing or (isinstance(each, Budget) and each.exact_C < least)
    )
    texts = [f"{_title(each)} ({each.formula(statement.loss.names)})" for each in clashing]
    message = f"no coefficients satisfy {' together with '.join(texts)}"
    return InfeasibleError(f"{message}; the least feasible budget is {least}", clashing, least)


def unfinished(stop: Unfinished, loss: Loss) -> NotCertifiedError:
    if stop.best is None:
        return NotCertifiedError(f"no answer is proved: {stop} before a subset was found")
    point = np.zeros(loss.n_columns + 1)
    for j, value in stop.best.floats().items():
        point[j] = value
    support = stop.best.support
    return NotCertifiedError(
        f"no answer is proved: {stop}. The best subset so far is "
        f"{{{', '.join(loss.names[j] for j in support)}}}, and the gap to the true minimum is at "
        f"most {stop.gap:.3g}",
        point[:-1],
        float(point[-1]),
        support,
        stop.gap,
    )


def _title(constraint: Constraint) -> str:
    if isinstance(constraint, Budget):
        return f"the {type(constraint.regularizer).__name__} budget"
    return type(constraint).__name__
