"""Many copies of a small problem, side by side: a large problem whose answer the oracle knows."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from oracle import GaveUp, model_answer

import cvxreg as cr

from .judge import Verdict
from .judge_atoms import Claim, compare
from .spell import spelled

#: Each is just beyond a number of variables at which the code changes its method.
SIZES = (31, 41, 61, 121, 151, 201, 301, 601)


def outcome_of(model, size=None, **options):
    """A `Claim` for each copy, or the error that stands in their place."""
    size = size or SIZES[model.spelling % len(SIZES)]
    copies = [spelled(model)]
    while len(copies) * sum(variable.size for variable in copies[0][1]) < size:
        copies.append(spelled(model))
    kind = type(copies[0][0].objective)
    total = cp.sum(cp.hstack([problem.objective.expr for problem, _, _ in copies]))
    constraints = [each for problem, _, _ in copies for each in problem.constraints]
    try:
        result = cr.solve(cp.Problem(kind(total), constraints), **options)
    except (cr.InfeasibleError, cr.NoMinimizerError, cr.NotCertifiedError) as error:
        return error
    points = {
        tuple(np.hstack([np.ravel(result[x]) for x in variables]).tolist())
        for _, variables, _ in copies
    }
    facts = result.unique, result.error_bound, None
    return [Claim(result.status, list(point), 0.0, *facts) for point in points]


def judge(model, outcome, expected=None):
    """The objective and the multipliers are those of the whole, and are left out."""
    if isinstance(outcome, cr.NotCertifiedError):
        return Verdict("not certified", str(outcome))
    try:
        expected = replace(expected or model_answer(model), objective=0, lam=None)
    except GaveUp as reason:
        return Verdict("unchecked", str(reason))
    claims = outcome if isinstance(outcome, list) else [outcome]
    return max((compare(claim, expected) for claim in claims), key=lambda v: v.kind == "wrong")
