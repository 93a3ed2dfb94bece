"""Small seeded problems in every named loss and regularizer, and their statement in those terms."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
from oracle import Model
from scipy import sparse

import cvxreg as cr

from .generate import in_turn
from .generate_atoms import (
    EXPONENTIAL,
    draw_bounds,
    draw_groups,
    draw_matrix,
    draw_rows,
    on_an_edge,
)
from .judge import limits_of
from .judge_atoms import Claim

#: By the oracle's name for each.
LOSSES = {
    "squared": lambda X, y, _, **more: cr.SquaredLoss(X, y, **more),
    "targets": lambda X, y, _, **more: cr.SquaredLoss(X, y, **more),
    "huber": cr.HuberLoss,
    "quantile": cr.QuantileLoss,
    "hinge": lambda X, y, _, **more: cr.HingeLoss(X, y, classes=(0, 1), **more),
    "squared-hinge": lambda X, y, _, **more: cr.HingeLoss(X, y, True, classes=(0, 1), **more),
    "poisson": lambda X, y, _, **more: cr.PoissonLoss(X, y, **more),
    "gamma": lambda X, y, _, **more: cr.GammaLoss(X, y, **more),
    "tweedie": cr.TweedieLoss,
    "binomial": lambda X, y, _, **more: cr.BinomialLoss(X, y, **more),
    "logistic": lambda X, y, _, **more: cr.LogisticLoss(X, y, classes=(0, 1), **more),
    "multinomial": lambda X, y, k, **more: cr.MultinomialLoss(X, y, classes=range(k), **more),
}
REGULARIZERS = {
    "l2": lambda model: cr.L2(),
    "centered": lambda model: cr.L2(center=1),
    "smooth": lambda model: cr.L2(operator=_differences(model)),
    "l1": lambda model: cr.L1(),
    "tv": lambda model: cr.L1(operator=_differences(model)),
    "group": lambda model: cr.GroupNorm(model.groups),
    "l0": lambda model: cr.L0(keep=model.keep),
}
FORMS = ("plain", *REGULARIZERS, *(f"{kind}-budget" for kind in REGULARIZERS))
FAMILIES = [(loss, form) for form, loss in product(FORMS, LOSSES)]
_SUMS = ("squared", "targets", "huber", "quantile")


def draw(loss, form, seed):
    rng = random.Random(f"named {loss} {form} {seed}")
    regularizer, _, budget = form.partition("-")
    most = 2 if loss in ("multinomial", "targets") else 3 if loss in EXPONENTIAL else 4
    p = rng.randint(1 + (regularizer in ("smooth", "tv", "group")), most)
    model = _loss(rng, loss, draw_matrix(rng, rng.randint(2, 7), p))
    step = 1 if loss in _SUMS else 0.25
    model = replace(
        model,
        groups=draw_groups(rng, p) if regularizer == "group" else (),
        bounds=draw_bounds(rng, p) if rng.random() < 0.25 else (),
        rows=draw_rows(rng, p, 2) if rng.random() < 0.2 else (),
        ridge=step / 2 * (rng.random() < 0.15),
        spelling=rng.randrange(4),
    )
    if form == "plain":
        return model
    value = rng.choice([0, *[0.25, 0.5, 1, 1, 2, 4] * 3]) * (1 if budget else step)
    model = replace(model, regularizer=regularizer, role=budget or "penalty", value=value)
    if regularizer != "l0":
        return on_an_edge(rng, model) if rng.random() < 0.25 else model
    return replace(
        model,
        value=rng.randrange(p) if budget else value / 4,
        keep=(rng.randrange(p),) if rng.random() < 0.2 else (),
        # The oracle knows no infimum that is not attained.
        ridge=step / 2 if loss in EXPONENTIAL and loss != "gamma" else model.ridge,
    )


def _loss(rng, loss, X):
    truth, noise = rng.choices([0, 0, 1, -1, 2], k=len(X[0])), rng.choice([(0, 0, 5), range(-2, 4)])
    shapes = {"huber": [0.5, 1, 2], "quantile": [0.25, 0.5, 0.75], "tweedie": [1.25, 1.5, 1.1]}
    shape = rng.choice((shapes | {"multinomial": [2, 3], "targets": [2]}).get(loss, [None]))

    def response(row):
        m = sum(x * t for x, t in zip(row, truth, strict=True)) + rng.choice(noise)
        if loss in _SUMS:
            return [m, rng.choice(noise) - row[0]] if loss == "targets" else m
        choices = {"binomial": [0, 0.25, 0.5, 0.5, 1], "gamma": [0.5, 1, 1, 2, 3]}
        choices |= dict.fromkeys(["poisson", "tweedie"], (0, 1, 1, 2, 3, 4))
        if loss == "multinomial":
            return rng.randrange(shape)
        return rng.choice(choices[loss]) if loss in choices else int(m + rng.randint(-2, 2) > 0)

    def shift():
        several = loss in ("multinomial", "targets")
        return rng.choices([0, 1, -0.5], k=shape) if several else rng.choice([0, 0, 1, -1, 0.1])

    weights = (1, *rng.choices([0, 0.5, 1, 2, 3], k=len(X) - 1)) if rng.random() < 0.3 else ()
    return Model(
        loss,
        X,
        [response(row) for row in X],
        shape,
        1 if loss in _SUMS else 1 / Fraction(sum(weights) or len(X)),
        intercept=rng.random() < 0.6,
        weights=weights,
        offset=tuple(shift() for _ in X) if rng.random() < 0.25 else (),
        named=True,
    )


def _differences(model):
    return np.diff(np.eye(model.n_columns), axis=0)


def problem_of(model):
    objective = LOSSES[model.loss](
        sparse.csr_array(model.X) if model.spelling == 1 else model.X,
        model.y,
        model.shape,
        intercept=model.intercept,
        sample_weight=model.weights or None,
        offset=model.offset or None,
    )
    constraints = [cr.Bounds(*limits_of(model.bounds))] if model.bounds else []
    if model.rows:
        factors = [row.factors for row in model.rows]
        constraints.append(cr.Linear(factors, *limits_of([row[1:] for row in model.rows])))
    if model.ridge:
        objective += model.ridge * cr.L2()
    if model.regularizer and model.role == "budget":
        constraints.append(REGULARIZERS[model.regularizer](model) <= model.value)
    elif model.regularizer:
        objective += model.value * REGULARIZERS[model.regularizer](model)
    return cr.Problem(objective, constraints)


def outcome_of(model, **options):
    """The `Claim`, or the error that stands in its place."""
    try:
        fit = problem_of(model).solve(**options)
    except (cr.InfeasibleError, cr.NoMinimizerError, cr.NotCertifiedError) as error:
        return error
    point = [*fit.coef.T.ravel().tolist(), *np.ravel(fit.intercept).tolist() * model.intercept]
    return Claim(fit.status, point, fit.objective, fit.unique, fit.error_bound, fit.lam)


family_of, numbered = in_turn(FAMILIES, draw)
