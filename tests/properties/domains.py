"""Seeded fits whose atoms have domains, as CVXPY problems."""

import itertools
from contextlib import suppress

import cvxpy as cp
import numpy as np
from oracle import GaveUp
from oracle.domains import LOSSES, REGULARIZERS, SCALED, Fit, answer

import cvxreg as cr

from .judge import Verdict
from .judge_atoms import Claim, compare

ROLES = ("penalty", "budget")
#: Before CVXPY 1.10, `huber` has no scale.
KNOWN = [name for name in LOSSES if name != "huber scale" or not isinstance(cp.huber, type)]
FAMILIES = list(itertools.product(KNOWN, REGULARIZERS, ROLES))

WRITTEN_LOSSES = {
    "squares": lambda m, y, s: cp.sum_squares(m - y),
    "identity poisson": lambda m, y, s: cp.sum(m) - y @ cp.log(m),
    "log1p": lambda m, y, s: cp.sum(m) - y @ cp.log1p(m),
    "kl of the fit": lambda m, y, s: cp.sum(cp.kl_div(m, y)),
    "kl of the data": lambda m, y, s: cp.sum(cp.kl_div(y, m)),
    "hellinger": lambda m, y, s: cp.sum(m) - 2 * y @ cp.sqrt(m),
    "inverse": lambda m, y, s: cp.sum(m) + y @ cp.inv_pos(m),
    "power 1.5": lambda m, y, s: cp.sum(cp.abs(m - y) ** 1.5),
    "power 4": lambda m, y, s: cp.sum((m - y) ** 4),
    "3-norm": lambda m, y, s: cp.pnorm(m - y, 3),
    "own scale": lambda m, y, s: cp.quad_over_lin(m - y, s) + s,
    "huber scale": lambda m, y, s: cp.sum(s + cp.huber(m - y, 1.25, s)),
}
WRITTEN_REGULARIZERS = {
    "entropy": lambda z: -cp.sum(cp.entr(z)),
    "barrier": lambda z: -cp.sum(cp.log(z)),
    "roots": lambda z: -cp.sum(z**0.25),
    "bridge": lambda z: cp.sum(cp.abs(z) ** 1.25),
    "1.5-norm": lambda z: cp.pnorm(z, 1.5),
    "4-norm": lambda z: cp.pnorm(z, 4),
    "geo_mean": lambda z: -cp.geo_mean(z),
    "harmonic": lambda z: -cp.pnorm(z, -1),
}


def family_of(number):
    return FAMILIES[number * 7 % len(FAMILIES)]


def numbered(number):
    """A budget is about what a λ of 1 uses, so that it binds."""
    rng, (loss, regularizer, role) = np.random.default_rng(number), family_of(number)
    X = rng.uniform(0.05, 1, (12, 3)) ** 2
    is_on_simplex = bool(rng.integers(2))
    y = X @ rng.uniform(1, 2, 3) / (1 + 3.5 * is_on_simplex) * rng.uniform(0.7, 1.4, len(X))
    fit = Fit(
        loss,
        regularizer,
        "penalty",
        is_on_simplex,
        X.tolist(),
        (y + (loss == "log1p")).tolist(),
        1.0,
    )
    with suppress(GaveUp):
        return fit._replace(role=role, value=float(answer(fit).size)) if role == "budget" else fit
    return fit


def spelled(fit):
    """The problem, its variables in the oracle's order, and any budget."""
    z, s = cp.Variable(len(fit.X[0])), cp.Variable()
    loss = WRITTEN_LOSSES[fit.loss](np.array(fit.X) @ z, np.array(fit.y), s)
    r, constraints = WRITTEN_REGULARIZERS[fit.regularizer](z), [cp.sum(z) == 1] * fit.is_on_simplex
    variables = [z, s] if fit.loss in SCALED else [z]
    if fit.role == "penalty":
        return cp.Problem(cp.Minimize(loss + fit.value * r), constraints), variables, None
    return (
        cp.Problem(cp.Minimize(loss), [*constraints, budget := r <= fit.value]),
        variables,
        budget,
    )


def outcome_of(fit, **options):
    problem, variables, budget = spelled(fit)
    try:
        found = cr.solve(problem, **options)
    except (cr.InfeasibleError, cr.NoMinimizerError, cr.NotCertifiedError) as error:
        return error
    point = [x for variable in variables for x in np.ravel(found[variable]).tolist()]
    lam = None if budget is None else float(budget.dual_value)
    return Claim(found.status, point, found.objective, found.unique, found.error_bound, lam)


def judge(fit, outcome, expected):
    if isinstance(outcome, cr.NotCertifiedError):
        return Verdict("not certified", str(outcome))
    return (
        Verdict("unchecked", "the oracle gave up")
        if expected is None
        else compare(outcome, expected)
    )
