"""Small seeded problems that cross every option, on data that is hard in several ways."""

import math
import random
from dataclasses import replace
from itertools import product

from oracle import Case, Row, Term

from .edges import on_an_edge

DATA = ("tall", "wide", "scaled", "collinear", "dependent", "integer", "polynomial")

#: The regularizers that are penalties, and those that are budgets.
FORMS = {
    "plain": ((), ()),
    "l2": (("l2",), ()),
    "l1": (("l1",), ()),
    "elastic-net": (("l1", "l2"), ()),
    "l2-budget": ((), ("l2",)),
    "l1-budget": ((), ("l1",)),
    "l2-and-l1-budget": (("l2",), ("l1",)),
    "l1-and-l2-budget": (("l1",), ("l2",)),
    "two-budgets": ((), ("l1", "l2")),
    "l0": (("l0",), ()),
    "l0-budget": ((), ("l0",)),
}

LOSSES = ("squared", "logistic")
FAMILIES = list(product(DATA, FORMS, LOSSES))


def in_turn(families, draw):
    """A number's family and its problem, in an endless list that takes the families in turn."""

    def family_of(number):
        return families[number % len(families)]

    return family_of, lambda number: draw(*family_of(number), seed=number)


def draw(data, form, loss, seed):
    rng = random.Random(f"{data} {form} {loss} {seed}")
    logistic, subsets = loss == "logistic", form.startswith("l0")
    X = columns(rng, data, most=3 if logistic and subsets else 4 if logistic else 5)
    y = target(rng, X, logistic, whole=data in ("integer", "dependent"))
    units = [1.0] * len(X[0])
    y_unit = 1.0
    if data == "scaled":
        X, y, units, y_unit = _rescaled(rng, X, y, logistic)
    case = Case(X, y, logistic, rng.random() < 0.7, _sample_weights(rng, y))
    penalties, budgets = FORMS[form]
    if subsets and rng.random() < 0.4:
        penalties = (*penalties, "l2")
    case = replace(
        case,
        penalties=tuple(_term(rng, kind, case, units, y_unit, False) for kind in penalties),
        budgets=tuple(_term(rng, kind, case, units, y_unit, True) for kind in budgets),
        **_constraints(rng, units, rows=not subsets),
    )
    return on_an_edge(rng, case) if rng.random() < 0.5 else case


def columns(rng, data, most):
    """The rows of an X of this kind, with at most `most` columns, or one more if it is wide."""
    p = rng.randint(2, most)
    n = rng.randint(p + 2, 16)
    if data == "wide":
        p += 1
        n = rng.randint(2, p)
    if data == "polynomial":
        low, high = rng.choice([(-1, 1), (0, 1), (0, 10)])
        first = rng.randint(0, 1)
        xs = [rng.uniform(low, high) for _ in range(n)]
        return [[x**d for d in range(first, first + p)] for x in xs]
    if data == "integer":
        n, p = rng.randint(2, 8), rng.randint(1, most)
        entries = rng.choice([(-1, 1), (0, 1), (-1, 0, 1), (-2, -1, 0, 1, 2, 3)])
        return [[float(rng.choice(entries)) for _ in range(p)] for _ in range(n)]
    means = [rng.choice([0, 0, 1, 5]) for _ in range(p)]
    made = [[rng.gauss(mean, 1) for _ in range(n)] for mean in means]
    if data == "collinear":
        noise = 2.0 ** -rng.choice([10, 20, 30, 45])
        made[-1] = [a + noise * b for a, b in zip(made[0], made[-1], strict=True)]
    if data == "dependent" or (data == "scaled" and rng.random() < 0.25):
        made = with_dependence(rng, made)
    return [list(row) for row in zip(*made, strict=True)]


def with_dependence(rng, made):
    n, kind = len(made[0]), rng.choice(["twin", "multiple", "sum", "dummies", "constant"])
    if kind in ("multiple", "sum") or rng.random() < 0.5:
        made = [[round(4 * x) / 4 for x in column] for column in made]
    if kind == "twin":
        made[-1] = made[0]
    elif kind == "multiple":
        factor = rng.choice([-1, 2, 3, -0.5])
        made[-1] = [factor * x for x in made[0]]
    elif kind == "sum":
        made[-1] = [(a + b) / 2 for a, b in zip(made[0], made[-2], strict=True)]
    elif kind == "constant":
        made[-1] = [rng.choice([0.0, 1.0, 0.1])] * n
    else:
        levels = min(3, len(made))
        made[:levels] = [[float(i % levels == k) for i in range(n)] for k in range(levels)]
    rng.shuffle(made)
    return made


def target(rng, X, logistic, whole):
    sizes = [max(map(abs, column)) or 1 for column in zip(*X, strict=True)]
    truth = [rng.choice([0, 1, -1, 2, -3]) / size for size in sizes]
    signal = [math.fsum(x * t for x, t in zip(row, truth, strict=True)) for row in X]
    if logistic:
        middle = math.fsum(signal) / len(signal)
        y = [int(value - middle + rng.gauss(0, 1.5) > 0) for value in signal]
        return y if len(set(y)) == 2 else [1 - y[0], *y[1:]]
    noisy = [value + rng.gauss(1, 1) for value in signal]
    return [float(round(value)) for value in noisy] if whole else noisy


def _rescaled(rng, X, y, logistic):
    """X and y times powers of two, the natural size of each coefficient, and that of y."""
    shared = rng.choice([None, None, 100, -100])
    scales = [2.0 ** (shared or rng.choice([-100, -30, 0, 30, 100])) for _ in X[0]]
    y_unit = 1 if logistic else 2.0 ** rng.choice([-100, 0, 100])
    X = [[x * scale for x, scale in zip(row, scales, strict=True)] for row in X]
    return X, [value * y_unit for value in y], [y_unit / scale for scale in scales], y_unit


def _sample_weights(rng, y):
    kind = rng.random()
    if kind < 0.65:
        return None
    if kind < 0.8:
        return [rng.uniform(0.1, 3) for _ in y]
    return [1, *(rng.choice([0, 1, 1, 2, 3]) for _ in y[1:])]


def _term(rng, kind, case, units, y_unit, is_budget):
    size = rng.choice([0.25, 0.5, 1, 2, 4]) if rng.random() < 0.5 else 10 ** rng.uniform(-2, 1)
    price = 1 / 16 if case.logistic else y_unit**2
    if kind == "l0":
        return Term(kind, rng.randint(0, len(units)) if is_budget else size * price)
    size *= rng.random() > 0.06
    weights = None
    if rng.random() < 0.35:
        weights = [rng.choice([0, 1, 1, 2, 0.5, 0.3]) for _ in units]
    standardize = rng.random() < 0.3
    # A logistic budget of the largest unit would allow margins of 2^200.
    unit = y_unit if standardize else min(units) if case.logistic else rng.choice(units)
    unit **= 1 if kind == "l1" else 2
    return Term(kind, size * unit if is_budget else size * price / unit, weights, standardize)


def _constraints(rng, units, rows):
    p, chosen = len(units), {}
    if rng.random() < 0.35:
        return chosen
    if rng.random() < 0.25:
        chosen["zero"] = tuple(sorted(rng.sample(range(p), rng.randint(1, max(1, p // 2)))))
    if rng.random() < 0.55:
        boxes = [(0, None), (None, 0), (-1, 1), (0, 0.5), (None, None), (None, None)]
        boxes += [(0.25, None), (-0.3, 0.7), (0.5, 0.5)]
        pairs = [rng.choice(boxes[:3])] * p if rng.random() < 0.4 else rng.choices(boxes, k=p)
        chosen["bounds"] = tuple(
            tuple(end and end * unit for end in pair)
            for pair, unit in zip(pairs, units, strict=True)
        )
    if rows and rng.random() < 0.55:
        chosen["rows"] = tuple(
            Row([a / unit for a, unit in zip(factors, units, strict=True)], lower, upper)
            for factors, lower, upper in _rows(rng, p)
        )
    return chosen


def _rows(rng, p):
    kind = rng.choice(["sum", "sum", "order", "whole", "real", "redundant"])
    if kind == "sum" or p == 1:
        return [([1] * p, *rng.choice([(0, 0), (1, 1), (None, 1), (0.5, None)]))]
    if kind == "order":
        return [([(k == j + 1) - (k == j) for k in range(p)], 0, None) for j in range(p - 1)]
    ends = [(0, 0), (1, 1), (None, 0), (-1, 1), (0.5, None), (None, -0.1)]
    made = [
        ([rng.gauss(0, 1) if kind == "real" else rng.randint(-1, 2) for _ in range(p)], *pair)
        for pair in rng.choices(ends, k=rng.randint(1, 2))
    ]
    if kind == "redundant":
        factors, lower, upper = made[0]
        made.append(([2 * a for a in factors], lower and 2 * lower, upper and 2 * upper))
    return made


family_of, numbered = in_turn(FAMILIES, draw)
