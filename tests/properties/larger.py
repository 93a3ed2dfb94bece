"""Seeded problems with more columns: best subsets, and sparse fits of hundreds."""

import math
import random

from oracle import Case, Term

from .generate import target, with_dependence

SUBSET_DATA = ("correlated", "noise", "integer", "dependent", "wide", "scaled", "polynomial")


def subset_problem(data, p, seed):
    """L0 on p columns, as a budget or a penalty, with L2 or `Zero` at times."""
    rng = random.Random(f"{data} {p} {seed}")
    n = p - 3 if data == "wide" else p + rng.randint(2, 20)
    common = [rng.gauss(0, 2) for _ in range(n)]
    made = [[round(256 * rng.gauss(mean, 1)) / 256 for mean in common] for _ in range(p)]
    if data == "integer":
        made = [[float(rng.randint(0, 1)) for _ in range(p // 2 + 2)] for _ in range(p)]
    if data == "dependent":
        made = with_dependence(rng, with_dependence(rng, made))
    if data == "polynomial":
        made = [[(i / 32) ** (d + 1) for i in range(n)] for d in range(p)]
    if data == "scaled":
        scales = [2.0 ** rng.choice([-100, 0, 100]) for _ in made]
        made = [[x * scale for x in column] for column, scale in zip(made, scales, strict=True)]
    X = [list(row) for row in zip(*made, strict=True)]
    y = [rng.gauss(0, 1) for _ in X] if data == "noise" else target(rng, X, False, whole=True)
    penalties = (Term("l2", 0.5, None, True),) * (rng.random() < 0.3)
    budgets = (Term("l0", rng.randint(2, p - 2)),) * (rng.random() < 0.6)
    if not budgets or rng.random() < 0.2:
        penalties += (Term("l0", rng.choice([0.125, 0.5, 2])),)
    zero = (rng.randrange(p),) * (rng.random() < 0.15)
    return Case(X, y, False, rng.random() < 0.7, None, penalties, budgets, zero)


SPARSE_FORMS = ("lasso", "elastic-net", "budget", "non-negative", "standardized", "weighted")


def sparse_problem(form, logistic, n, p, seed, density=1.0):
    """An L1 fit that leaves about a dozen of its p coefficients non-zero."""
    rng = random.Random(f"{form} {logistic} {n} {p} {seed}")
    X = [[rng.gauss(0.2, 1) if rng.random() < density else 0.0 for _ in range(p)] for _ in range(n)]
    y = target(rng, [row[:8] for row in X], logistic, whole=False)
    mean = math.fsum(y) / n
    pulls = [
        abs(math.fsum(row[j] * (t - mean) for row, t in zip(X, y, strict=True))) for j in range(p)
    ]
    lam = sorted(pulls)[-15] * (1 / n if logistic else 2)
    if form == "budget":
        return Case(X, y, logistic, budgets=(Term("l1", 1.0),))
    standardize = form == "standardized"
    penalties = (Term("l1", lam / math.sqrt(density) ** standardize, None, standardize),)
    return Case(
        X,
        y,
        logistic,
        sample_weight=[rng.uniform(0.5, 1.5) for _ in y] if form == "weighted" else None,
        penalties=penalties + (Term("l2", lam),) * (form == "elastic-net"),
        bounds=((0, None),) * p * (form == "non-negative"),
    )
