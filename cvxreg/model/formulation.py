"""The problem, written in CVXPY:

    minimize    loss(θ, b) + Σ λ·r(θ)
    subject to  r(θ) ≤ C,   θⱼ = 0,   lower ≤ Aθ ≤ upper

Each loss, regularizer and constraint gives its own expression.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import cvxpy as cp

from ..arithmetic.rounding import Floats, nearest_float

if TYPE_CHECKING:
    from .constraints import Constraint
    from .terms import Objective


class Variables(NamedTuple):
    coef: cp.Variable
    intercept: cp.Variable | float
    #: With L0: 1 where a coefficient may be non-zero.
    selected: cp.Variable | None


def formulate(
    objective: Objective, constraints: Sequence[Constraint], big_m: Floats | None = None
) -> cp.Problem:
    """The literal CVXPY problem. With L0, `big_m` bounds each |θⱼ| at the optimum."""
    loss = objective.loss
    variables = Variables(
        coef=cp.Variable(loss.n_columns, name="coef"),
        intercept=cp.Variable(name="intercept") if loss.intercept else 0.0,
        selected=None if big_m is None else cp.Variable(len(big_m), "selected", boolean=True),
    )

    cost = loss.expression(variables)
    for penalty in objective.penalties:
        cost += nearest_float(penalty.exact_lam) * penalty.regularizer.expression(variables, loss)

    subject_to = [row for each in constraints for row in each.expressions(variables, loss)]
    if big_m is not None:
        subject_to.append(cp.abs(variables.coef) <= cp.multiply(big_m, variables.selected))

    return cp.Problem(cp.Minimize(cost), subject_to)
