"""A problem's objective and constraints at someone's point, free of cancellation."""

from __future__ import annotations

import math

import numpy as np
from flint import arb

from ..arithmetic.precision import precision
from ..arithmetic.real import Number, enclose
from ..arithmetic.rounding import ZERO, Floats, rational
from ..model.constraints import Budget, Constraint
from ..model.losses.base import Loss
from ..model.separable import Separable
from ..problem import Problem
from ..solver.answer import closest
from ..solving import l0_terms

#: Near a minimum the excess is the square of the error, so this is well over twice 53.
BITS = 192


def loss_at(loss: Loss, point: Floats) -> arb:
    """A narrow ball around the loss. An intercept that the loss does not have is left out."""
    columns = np.flatnonzero(point[: loss.n_columns + loss.intercept]).tolist() or [0]
    with precision(BITS + 64):
        smooth = loss.on(columns)
        return smooth.expand([arb(x) for x in point[columns].tolist()], BITS).value * smooth.factor


def objective_at(problem: Problem, point: Floats, loss: arb | None = None) -> arb:
    """The same for the objective. `loss` is `loss_at` the point, if that is known."""
    with precision(BITS + 64):
        cost = _value(problem.statement.cost, point)
        cost += l0_terms(problem)[0] * int(np.count_nonzero(point[:-1]))
        return (loss_at(problem.loss, point) if loss is None else loss) + enclose(cost, BITS)


def difference(first: arb, second: arb) -> float:
    """first − second, or 0.0 where the balls cannot tell them apart.

    A logistic loss has no finite ball at margins beyond about 2^BITS, and then counts as inf.
    """
    with precision(BITS + 64):
        gap = first - second
        if not gap.is_finite():
            return math.inf
        return 0.0 if gap.contains(0) else float(gap)


def violation(constraint: Constraint, loss: Loss, point: Floats) -> float:
    """How far the point is past the constraint's limits, in the constraint's own units."""
    if isinstance(constraint, Budget) and not constraint.regularizer.is_convex:
        return max(0.0, np.count_nonzero(point[:-1]) - float(constraint.C))
    with precision(BITS + 64):
        limited = [(rational(point[j]), *pair) for j, pair in constraint.limits(loss).items()]
        limited += [
            (_value(c.function, point), c.lower, c.upper) for c in constraint.conditions(loss)
        ]
        gaps = [
            closest((value - limit) * side)
            for value, lower, upper in limited
            for limit, side in ((lower, -1), (upper, 1))
            if limit is not None
        ]
    return max([0.0, *gaps])


def _value(function: Separable, point: Floats) -> Number:
    columns = np.flatnonzero(point[:-1]).tolist()
    if not columns:
        return ZERO
    values = point[columns].tolist()
    signs = [1 if x > 0 else -1 for x in values]
    return function.on(columns).value([rational(x) for x in values], signs)
