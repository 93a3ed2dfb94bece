"""Kinds of problem that sweeps found to hang, crash or be refused."""

from dataclasses import replace

import numpy as np
import pytest
from oracle import Case, Row, Term

import cvxreg as cr
from properties.generate import draw
from properties.judge import assert_right

H = Case([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], [11.5, 14.5, 4.5, 9.5])


@pytest.mark.parametrize(
    "budgets",
    [
        (Term("l1", 0.1), Term("l2", 0.01)),
        (Term("l2", 0.1), Term("l1", 0.5)),
        (Term("l2", 0, [1, 0, 0]), Term("l1", 0.25)),
    ],
)
def test_two_budgets_that_leave_nothing_feasible(budgets):
    assert_right(replace(H, budgets=budgets, rows=(Row([2, 1, 1], 1, 1),)))


def test_an_l1_budget_of_zero_beside_a_binding_ball():
    budgets = (Term("l1", 0, [1, 0, 0]), Term("l2", 0.25, [1, 0.3, 1]))
    case = draw("tall", "plain", "squared", seed=3)
    assert_right(Case([[*row[:2], row[0] * row[1]] for row in case.X], case.y, budgets=budgets))


def test_an_equality_beside_a_ball_on_many_columns():
    rng = np.random.default_rng(0)
    loss = cr.SquaredLoss(rng.normal(size=(30, 120)), rng.normal(size=30))
    ball, balanced = cr.L2(standardize=True), cr.Linear(np.ones(120), 0, 0)
    constrained = cr.Problem(loss, [ball <= 0.01, balanced]).solve()
    penalized = cr.Problem(loss + constrained.lam * ball, [balanced]).solve()
    assert constrained.status == "exact"
    np.testing.assert_allclose(constrained.coef, penalized.coef, rtol=1e-12)
