"""Kinds of problem that sweeps found to hang, crash or be refused."""

from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from oracle import Case, Model, Row, Term, model_answer

import cvxreg as cr
from properties import family, generate_atoms, judge_atoms
from properties.generate import draw, numbered
from properties.judge import PROVED, assert_right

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


@pytest.mark.parametrize("number", [339, 719, 877, 1420, 2860, 4305, 5561, 6819, 6999, 9159])
def test_a_norm_at_zero_with_no_weight_or_with_tied_multipliers(number):
    model = family.numbered(number)
    assert judge_atoms.compare(family.outcome_of(model), model_answer(model)).kind == "exact"


def assert_decided(verdict):
    assert verdict.kind in PROVED and "open" not in verdict.detail


@pytest.mark.parametrize("number", [164, 521, 697, 795, 1207, 1569, 2092, 2408, 4478, 4789])
def test_named_ties_in_roots_or_among_equal_rows(number):
    model = family.numbered(number)
    assert_decided(judge_atoms.judge(model, family.outcome_of(model)))


@pytest.mark.parametrize("number", [70, 219, 274, 517, 816, 920, 975, 1233, 1543, 1643])
def test_written_ties_in_roots_or_among_equal_rows(number):
    model = generate_atoms.numbered(number)
    assert_decided(judge_atoms.judge(model, judge_atoms.outcome_of(model)))


def test_tied_rows_hold_every_group_from_the_least_lam_on():
    rng = np.random.default_rng(2)
    X = np.round(rng.normal(size=(40, 4)) * [1, 3, 0.5, 2])
    loss = cr.QuantileLoss(X, np.round(X @ [0.6, -0.2, 0.5, 0] + rng.normal(size=40)), 0.25)
    groups = cr.GroupNorm([[0, 1], [2, 3]])
    least = cr.Problem(loss, [groups <= 0]).solve().lam
    for lam in (np.nextafter(least, 99), least * 1.000001):
        assert not cr.Problem(loss + lam * groups).solve(time_limit=30).coef.any()
    assert cr.Problem(loss + least * 0.999 * groups).solve().coef.any()


def test_basis_pursuit_of_a_rounded_product():
    """Its minimizer has an entry for each row, and most of them are about 1e-17."""
    rng, x = np.random.default_rng(0), cp.Variable(90)
    A, truth = rng.normal(size=(30, 90)), rng.normal(size=90) * (np.arange(90) < 3)
    found = cr.solve(cp.Problem(cp.Minimize(cp.norm1(x)), [A @ x == A @ truth]), time_limit=60)[x]
    support = np.flatnonzero(found)
    with mpmath.workprec(300):
        basis = mpmath.matrix(A[:, support])
        exact = mpmath.lu_solve(basis, mpmath.matrix(A @ truth))
        dual = mpmath.lu_solve(basis.T, mpmath.matrix(np.sign(found[support])))
        assert found[support].tolist() == list(map(float, exact))
    assert np.abs(np.delete(A, support, 1).T @ np.array(list(dual), float)).max() < 1


def test_a_step_of_a_staircase_is_a_mean_midway_between_two_floats():
    y, x = np.array([0, 1.5 + 2.0**-52, 1.5, 4]), cp.Variable(4)
    result = cr.solve(
        cp.Problem(
            cp.Minimize(cp.norm1(cp.diff(x)) + cp.abs(x[1] - x[2])), [cp.sum_squares(x - y) <= 1]
        )
    )
    assert (result.status, result[x][1:3].tolist()) == ("exact", [1.5, 1.5])


def test_a_hinge_with_most_rows_at_its_kink_has_a_least_lam():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4)) * [1, 30, 900, 0.1]
    loss = cr.HingeLoss(X, X @ [1, 0.03, 0.001, 0] + rng.normal(size=120) > -0.8)
    least = cr.Problem(loss, [cr.L1() <= 0]).solve(time_limit=60).lam
    above, below = (cr.Problem(loss + np.nextafter(least, to) * cr.L1()) for to in (1e9, 0))
    assert not above.solve(time_limit=60).coef.any() and below.solve(time_limit=60).coef.any()


def test_an_equality_beside_a_ball_on_many_columns():
    rng = np.random.default_rng(0)
    loss = cr.SquaredLoss(rng.normal(size=(30, 120)), rng.normal(size=30))
    ball, balanced = cr.L2(standardize=True), cr.Linear(np.ones(120), 0, 0)
    constrained = cr.Problem(loss, [ball <= 0.01, balanced]).solve()
    penalized = cr.Problem(loss + constrained.lam * ball, [balanced]).solve()
    assert constrained.status == "exact"
    np.testing.assert_allclose(constrained.coef, penalized.coef, rtol=1e-12)


def test_a_hint_too_small_for_a_fraction_does_not_abort_the_process():
    model = family.numbered(17927)
    verdict = judge_atoms.judge(model, family.outcome_of(model, time_limit=60))
    assert verdict.kind in judge_atoms.PROVED


@pytest.mark.parametrize("number", [3117, 3321, 8178, 14099, 17699, 17719, 19338])
def test_an_irrational_minimizer_with_some_variables_rational_by_symmetry(number):
    model = family.numbered(number)
    assert_decided(judge_atoms.judge(model, family.outcome_of(model, time_limit=60)))


@pytest.mark.parametrize("number", [11818, 14152, 17999, 19781])
def test_a_budget_that_just_touches_or_leaves_no_room(number):
    model = family.numbered(number)
    assert_decided(judge_atoms.judge(model, family.outcome_of(model, time_limit=60)))


@pytest.mark.parametrize("unit", [1e-10, 1e10, 1e29])
def test_one_column_separates_the_classes_in_any_unit(unit):
    loss = cr.LogisticLoss(np.c_[[0.28, -0.9, -0.62]] * unit, [1, 0, 0], intercept=False)
    with pytest.raises(cr.NoMinimizerError, match="separable"):
        cr.Problem(loss).solve(time_limit=60)


@pytest.mark.parametrize("unit", [1e5, 1e9])
def test_a_huber_threshold_far_below_the_noise(unit):
    """As many rows as variables are squares, and the others give constant slopes."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 6)), unit * rng.standard_t(3, size=400)
    fit = cr.Problem(cr.HuberLoss(X, y, 1.25, intercept=False)).solve(time_limit=60)
    residuals = X @ fit.coef - y
    is_square = np.abs(residuals) < 1.25
    with mpmath.workprec(300):
        near, far = mpmath.matrix(X[is_square]), mpmath.matrix(X[~is_square])
        pull = far.T * mpmath.matrix(1.25 * np.sign(residuals[~is_square]))
        exact = mpmath.lu_solve(near.T * near, near.T * mpmath.matrix(y[is_square]) - pull)
        assert fit.coef.tolist() == list(map(float, exact))


def test_a_huber_threshold_that_proves_narrow_just_at_the_start():
    """Its columns are nearly parallel, so their terms are far larger than y."""
    rng = np.random.default_rng(0)
    X = 2000 + rng.normal(size=(12, 2))
    y = 20 * (X[:, 0] - X[:, 1]) + rng.normal(size=12)
    model = Model("huber", X.tolist(), y.tolist(), shape=1.25, regularizer="l1", role="budget")
    model = replace(model, value=30, named=True)
    assert_decided(judge_atoms.judge(model, family.outcome_of(model, time_limit=60)))


def test_standardized_dummies_are_followed_to_the_edge_of_a_large_ball():
    """Rounding leaves them independent of the intercept, so the free fit is far outside it."""
    rng = np.random.default_rng(1)
    dummies = np.eye(3)[rng.integers(3, size=30)]
    X = np.c_[rng.normal(size=30), (dummies - dummies.mean(0)) / dummies.std(0)]
    case = Case(X.tolist(), rng.normal(size=30).tolist(), budgets=(Term("l2", 1000),))
    assert_right(case)


def test_a_column_in_two_units_under_a_hinge():
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=8), np.arange(8) % 2
    X = np.c_[x, 2.54 * x].tolist()
    model = Model("hinge", X, y.tolist(), scale=Fraction(1, 8), intercept=True, named=True)
    assert_decided(judge_atoms.judge(model, family.outcome_of(model, time_limit=60)))


def test_a_hinge_path_has_the_bits_of_its_fits_alone():
    """Its first fits have many intercepts, and the later ones walk past many kinks."""
    rng = np.random.default_rng(4)
    X = rng.normal(size=(160, 5))
    y = np.argsort(np.argsort(X @ [1, -1, 0.5, 0, 0] + rng.normal(size=160))) < 80
    loss, lams = cr.HingeLoss(X, y), [100, 3, 0.3, 0.1, 0.01]
    alone = [cr.Problem(loss + lam * cr.L2()).solve() for lam in lams]
    along = cr.path(loss, cr.L2(), lams=lams).solutions
    described = [
        sorted((fit.coef.tolist(), fit.intercept, fit.unique) for fit in fits)
        for fits in (alone, along)
    ]
    assert described[0] == described[1] and {fit.unique for fit in alone} == {True, False}


@pytest.mark.parametrize("loss", [cr.PoissonLoss, cr.SquaredLoss])
def test_a_budget_that_the_first_few_columns_do_not_use_up(loss):
    """The columns are so alike that those with the steepest slopes leave most of it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 300)) + np.cumsum(rng.normal(size=(40, 300)), axis=1) / 5
    fitted = loss(X, rng.poisson(np.exp(X[:, -1] / 8)))
    C = np.abs(cr.Problem(fitted + 0.01 * cr.L1()).solve().coef).sum()
    constrained = cr.Problem(fitted, [cr.L1() <= C]).solve(time_limit=60)
    assert constrained.lam == pytest.approx(0.01, rel=1e-9)


@pytest.mark.parametrize("number", [3486, 3974, 5158, 5288])
def test_budgets_at_a_tie_or_among_huge_numbers(number):
    assert_right(numbered(number))
