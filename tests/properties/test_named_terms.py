"""Every loss with every regularizer, in both forms, bit for bit against the oracle."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from oracle import Model, model_answer

import cvxreg as cr
from cvxreg.model import kinds
from properties.judge_atoms import Claim, compare

X = [[2, 1], [1, -2], [-1, 3], [0, 1], [-2, -1], [3, 0], [1, 1]]
AMOUNTS = [7, 9, 1, 2, 3, 12, 4]
LABELS = [1, 1, 0, 0, 0, 0, 1]
MEAN = Fraction(1, len(X))
PAIRS = [[y, 5 - row[1] * y % 4] for row, y in zip(X, AMOUNTS, strict=True)]
SHARES = [0.75, 1, 0, 0.25, 0.5, 0.875, 0.5]
CLASSES = [0, 1, 2, 2, 0, 1, 1]

#: The oracle's name for each, the loss, and the oracle's shape and scale.
LOSSES = {
    "squared": (cr.SquaredLoss(X, AMOUNTS), AMOUNTS, None, 1),
    "targets": (cr.SquaredLoss(X, PAIRS), PAIRS, 2, 1),
    "huber": (cr.HuberLoss(X, AMOUNTS, threshold=1.25), AMOUNTS, 1.25, 1),
    "quantile": (cr.QuantileLoss(X, AMOUNTS, quantile=0.3), AMOUNTS, 0.3, 1),
    "poisson": (cr.PoissonLoss(X, AMOUNTS), AMOUNTS, None, MEAN),
    "gamma": (cr.GammaLoss(X, AMOUNTS), AMOUNTS, None, MEAN),
    "tweedie": (cr.TweedieLoss(X, [*AMOUNTS[:6], 0], power=1.1), [*AMOUNTS[:6], 0], 1.1, MEAN),
    "binomial": (cr.BinomialLoss(X, SHARES), SHARES, None, MEAN),
    "logistic": (cr.LogisticLoss(X, LABELS), LABELS, None, MEAN),
    "hinge": (cr.HingeLoss(X, LABELS), LABELS, None, MEAN),
    "squared-hinge": (cr.HingeLoss(X, LABELS, squared=True), LABELS, None, MEAN),
    "multinomial": (cr.MultinomialLoss(X, CLASSES), CLASSES, 3, MEAN),
}
REGULARIZERS = {
    "l2": cr.L2(),
    "centered": cr.L2(center=1),
    "smooth": cr.L2(operator=[-1, 1]),
    "l1": cr.L1(),
    "tv": cr.L1(operator=[-1, 1]),
    "group": cr.GroupNorm([[0, 1]]),
}
LAM, BUDGET = Fraction(1, 32), Fraction(1, 50)


def model_of(name, **more):
    _, y, shape, scale = LOSSES[name]
    return Model(name, X, y, shape, scale, intercept=True, groups=([0, 1],), **more)


def assert_same(solution, expected):
    point = [*solution.coef.T.ravel().tolist(), *np.ravel(solution.intercept).tolist()]
    unique = solution.unique
    if solution.description.loss == "multinomial":
        unique = None  # The oracle's intercepts need not sum to 0, though its least norm does.
    claim = Claim(
        solution.status, point, solution.objective, unique, solution.error_bound, solution.lam
    )
    verdict = compare(claim, expected)
    assert verdict.kind == "exact", verdict
    assert solution.coef.any()


def test_no_term_is_left_out():
    assert {loss.kind for loss, *_ in LOSSES.values()} == set(kinds.LOSSES)
    assert {"l0", *(r.kind for r in REGULARIZERS.values())} == set(kinds.REGULARIZERS)


@pytest.mark.parametrize("regularizer", REGULARIZERS)
@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.sampled(5)
def test_a_convex_regularizer_in_both_forms(name, regularizer):
    loss, r = LOSSES[name][0], REGULARIZERS[regularizer]
    model = model_of(name, regularizer=regularizer, role="budget", value=BUDGET)
    expected = model_answer(model)
    assert expected.lam > 0  # The budget binds.
    assert_same(cr.Problem(loss, [r <= BUDGET]).solve(), expected)

    # The oracle's λ is good to far more than 53 bits, so its penalty has the same floats.
    lam = expected.lam
    expected = replace(expected, objective=expected.objective + lam * BUDGET, lam=None)
    if name in ("quantile", "hinge", "huber"):  # But there it may be a knot, with many minimizers.
        lam, expected = LAM, model_answer(replace(model, role="penalty", value=LAM))
    assert_same(cr.Problem(loss + lam * r).solve(), expected)


@pytest.mark.parametrize("name", LOSSES)
def test_l0_in_both_forms(name):
    @cache
    def on(subset):
        bounds = tuple((None, None) if j in subset else (0, 0) for j in range(2))
        return model_answer(model_of(name, regularizer="l2", value=LAM, bounds=bounds))

    objective = LOSSES[name][0] + LAM * cr.L2()
    none, one, two = (
        min(map(on, combinations(range(2), size)), key=lambda answer: answer.objective)
        for size in range(3)
    )
    assert two.objective < one.objective  # So the budget binds.
    assert_same(cr.Problem(objective, [cr.L0() <= 1]).solve(), one)

    price = Fraction(float(none.objective - two.objective)) / 2
    assert one.objective + price < none.objective
    expected = replace(one, objective=one.objective + price)
    assert_same(cr.Problem(objective + price * cr.L0()).solve(), expected)
