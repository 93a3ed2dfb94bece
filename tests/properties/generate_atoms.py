"""Small seeded problems in every atom, on integer data that is rich in ties."""

import math
import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

from oracle import GaveUp, Model, Row, limited_value, model_answer

from .generate import in_turn

FITS = ("squared", "huber", "deviations", "quantile", "chebyshev", "hinge", "squared-hinge")
FITS += ("poisson", "logistic", "multinomial", "square-root")
LOSSES = (*FITS, "basis-pursuit", "denoising", "lp", "qp")

EXPONENTIAL = ("poisson", "gamma", "tweedie", "binomial", "logistic", "multinomial")

REGULARIZERS = ("l2", "l1", "tv", "group", "max")
BUDGETS = tuple(f"{kind}-budget" for kind in REGULARIZERS)
FORMS = ("plain", *REGULARIZERS, *BUDGETS)

#: The usual forms of the last four are repeated, to give each about as many problems as a fit.
FAMILIES = [
    *((loss, form) for form, loss in product(FORMS, FITS)),
    *product(("basis-pursuit", "denoising"), ("l1",) * 3 + REGULARIZERS),
    *product(("lp", "qp"), ("plain",) * 7 + ("l2-budget", "l1-budget", "group-budget")),
]


def draw(loss, form, seed):
    rng = random.Random(f"{loss} {form} {seed}")
    regularizer, _, budget = form.partition("-")
    p = rng.randint(1 + (regularizer in ("tv", "group")), 3 if loss == "multinomial" else 4)
    X = draw_matrix(rng, rng.randint(2, max(2, p) if loss in ("basis-pursuit", "qp") else 8), p)
    model = _loss(rng, loss, X)
    if form != "plain":
        model = replace(model, regularizer=regularizer, role=budget or model.role)
    if regularizer == "group":
        model = replace(model, groups=draw_groups(rng, p))
    if form != "plain" and loss != "basis-pursuit":
        value = rng.choice([0, *[0.25, 0.5, 1, 1, 2, 4] * 3])
        value *= 4 if loss == "denoising" else 1 if budget or model.scale == 1 else 0.25
        model = replace(model, value=value)
    often = loss in ("lp", "qp")
    model = replace(
        model,
        bounds=draw_bounds(rng, p) if rng.random() < (0.7 if often else 0.3) else (),
        rows=model.rows
        + (draw_rows(rng, p, 4 if often else 2) if often or rng.random() < 0.25 else ()),
        maximize=rng.random() < (0.4 if often else 0.1),
        spelling=rng.randrange(1000),
    )
    movable = form != "plain" and loss != "basis-pursuit"
    return on_an_edge(rng, model) if movable and rng.random() < 0.4 else model


def draw_matrix(rng, n, p):
    entries = rng.choice([(-1, 1), (0, 1), (-1, 0, 1), (-1, 0, 1), range(-2, 4), range(-2, 4)])
    columns = [[rng.choice(entries) for _ in range(n)] for _ in range(p)]
    if rng.random() < 0.3:
        columns[-1] = rng.choice([columns[0], [-x for x in columns[0]], [1] * n, [0] * n])
        rng.shuffle(columns)
    return [list(row) for row in zip(*columns, strict=True)]


def _loss(rng, loss, X):
    truth = [rng.choice([0, 0, 1, -1, 2]) for _ in X[0]]
    signal = [sum(x * t for x, t in zip(row, truth, strict=True)) for row in X]
    noise = rng.choice([(0,), (-1, 0, 1), (0, 0, 0, 5), range(-2, 4)])
    y = [m + rng.choice(noise) for m in signal]
    if loss in ("lp", "qp"):
        return (
            Model("linear", [[0] * len(truth)], truth)
            if loss == "lp"
            else Model("quadratic", X, truth)
        )
    if loss == "basis-pursuit":
        targets = signal if rng.random() < 0.7 else y
        rows = tuple(Row(x, target, target) for x, target in zip(X, targets, strict=True))
        return Model("none", [[0] * len(truth)], [], rows=rows)
    intercept = rng.random() < 0.6
    if loss == "denoising":
        loss = rng.choice(["squared", "square-root"] * 2 + ["deviations", "chebyshev"])
        return Model(loss, X, y, intercept=intercept, role="denoising")
    shapes = {"huber": [0.5, 1, 2], "quantile": [0.25, 0.5, 0.75], "multinomial": [2, 3, 3]}
    shape = rng.choice(shapes.get(loss, [None]))
    if loss in ("hinge", "squared-hinge", "logistic"):
        y = [int(m + rng.randint(-2, 2) > 0) for m in y]
    elif loss == "multinomial":
        y = rng.sample([*range(shape), *rng.choices(range(shape), k=len(X))][: len(X)], len(X))
    elif loss == "poisson":
        y = [rng.choice([0, 1, 1, 2, 3, 4]) for _ in X]
    scale = rng.choice([1, 1, Fraction(1, 2), Fraction(1, len(X))])
    return Model(loss, X, y, shape, scale, intercept)


def draw_groups(rng, p):
    """At times a column is in no group."""
    columns = rng.sample(range(p), p - (p > 2 and rng.random() < 0.2))
    cut = rng.choice([1, 2, 2, p])
    return tuple(sorted(part) for part in (columns[:cut], columns[cut:]) if part)


def draw_bounds(rng, p):
    boxes = [(0, None), (0, None), (None, 0), (-1, 1), (0, 0.5), (None, None), (0.25, None), (1, 1)]
    return (rng.choice(boxes[:4]),) * p if rng.random() < 0.6 else tuple(rng.choices(boxes, k=p))


def draw_rows(rng, p, most):
    kind = rng.choice(["sum", "order", "whole", "whole"])
    if kind == "sum" or p == 1:
        return (Row([1] * p, *rng.choice([(0, 0), (1, 1), (None, 1), (0.5, None)])),)
    if kind == "order":
        return tuple(
            Row([(k == j + 1) - (k == j) for k in range(p)], 0, None) for j in range(p - 1)
        )
    ends = [(0, 0), (1, 1), (None, 0), (None, 1), (None, 2), (-1, 1), (0.5, None)]
    pairs = rng.choices(ends, k=rng.randint(1, most))
    return tuple(Row([rng.randint(-1, 2) for _ in range(p)], *pair) for pair in pairs)


def on_an_edge(rng, model):
    """Move lam or C to a tie, if the oracle finds one that is a simple fraction."""
    try:
        edge = _knot(rng, model) if model.role == "penalty" else _limit(rng, model)
    except GaveUp:
        return model
    if edge is None or edge == math.inf:
        return model
    simple = Fraction(edge).limit_denominator(1000)
    # A large budget lets a separable fit reach margins whose losses look like ties.
    tame = simple <= (8 if model.loss in EXPONENTIAL else 1000)
    return replace(model, value=simple) if tame and abs(simple - edge) < 2**-100 else model


def _knot(rng, model):
    """A budget's multiplier: the first knot for 0, and always a knot for a polyhedral loss."""
    budget = 0 if model.regularizer != "l2" and rng.random() < 0.6 else rng.choice([0.25, 1])
    return model_answer(replace(model, role="budget", value=budget)).lam


def _limit(rng, model):
    """The least feasible budget, that at which it turns slack, or that of a penalized fit."""
    if model.role == "denoising":
        other = rng.choice([{"value": 0}, {"value": 1}, {"value": 1024}])
    else:
        other = rng.choice([{"loss": "none", "value": 1}, {"value": 0}, {"value": 0.5}])
        if model.n_classes > 1 and "loss" in other:
            other = {"X": [[0] * model.n_columns] * len(model.X), "value": 1}
    point = model_answer(replace(model, role="penalty", **other)).point
    return point and limited_value(model, point)


family_of, numbered = in_turn(FAMILIES, draw)
