"""Problems where many rows are tied, or nearly so."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr
from core.samples import linear_data
from cvxreg.program.reading import read
from cvxreg.program.standard_form import standard_form


def test_a_hinge_fit_to_a_rare_class():
    """No column helps, so every row of the common class lies on the kink."""
    rng = np.random.default_rng(0)
    X, y = rng.poisson(1.0, size=(1600, 30)), np.arange(1600) % 16 == 0
    fit = cr.Problem(cr.HingeLoss(X, y) + 0.01 * cr.L2()).solve()
    assert (fit.coef.tolist(), fit.intercept) == ([0] * 30, -1)
    assert (fit.status, fit.unique, fit.objective) == ("exact", True, 2 / 16)


def test_the_least_norm_among_every_dummy():
    """The groups' medians are 1, 2 and 4, and the least norm takes their mean as the intercept."""
    levels = np.repeat(np.arange(3), 40)
    y = 2.0**levels + np.resize([0, 0, 0, 5, 0, -1, 0, 0], 120)
    fit = cr.Problem(cr.QuantileLoss(np.eye(3)[levels], y, quantile=0.5)).solve()
    assert fit.coef.tolist() == [float(2**k - Fraction(7, 3)) for k in range(3)]
    assert (fit.intercept, fit.unique) == (7 / 3, False)


def test_a_norm_of_residuals_far_from_zero():
    X, Y = linear_data(30, 3)
    y = np.round(Y * 2**20) / 2**20
    theta, b = cp.Variable(3), cp.Variable()
    result = cr.solve(cp.Problem(cp.Minimize(cp.norm(X @ theta + b - (y + 2**24)))))
    assert result[theta].tolist() == cr.Problem(cr.SquaredLoss(X, y)).solve().coef.tolist()


def test_a_quantile_that_rounding_tilts_goes_to_the_end_of_its_flat_stretch():
    """The float 0.1 is above a tenth, so of ten values the second is best and not the first."""
    loss = cr.QuantileLoss(np.ones((10, 1)), np.arange(10), quantile=0.1, intercept=False)
    found = cr.Problem(loss).solve()
    assert (found.coef.tolist(), found.unique) == ([1], True)


def test_identical_rows_may_hold_one_variable():
    found = cr.Problem(cr.HingeLoss([[0], [0]], [1, 1], classes=[0, 1])).solve(time_limit=20)
    assert (found.coef.tolist(), found.intercept, found.unique) == ([0], 1, False)


def test_large_counts_do_not_overflow_the_start():
    x = np.arange(400) % 2
    found = cr.Problem(cr.PoissonLoss(np.c_[x] * np.ones(5), np.full(400, 8192))).solve(
        time_limit=20
    )
    assert found.coef.tolist() == [0] * 5 and found.intercept == pytest.approx(np.log(8192))


def test_a_column_of_zeros_inside_a_group():
    X, y = linear_data(700, 3)
    groups = 30 * cr.GroupNorm([[0, 1], [2]]), 30 * cr.GroupNorm([[0, 1, 3], [2]])
    without = cr.Problem(cr.SquaredLoss(X, y) + groups[0]).solve()
    found = cr.Problem(cr.SquaredLoss(np.c_[X, 0 * y], y) + groups[1]).solve()
    assert found.coef.tolist() == [*without.coef, 0] and without.coef[:2].all()


def test_total_variation_says_when_it_cannot_decide_a_tie():
    rng, guess = np.random.default_rng(1), cp.Variable((10, 10))
    image, mask = rng.integers(0, 256, (10, 10)), rng.random((10, 10)) < 0.3
    problem = cp.Problem(cp.Minimize(cp.tv(guess)), [cp.multiply(mask, guess) == mask * image])
    with pytest.raises(cr.NotCertifiedError, match="a tie could not be decided"):
        cr.solve(problem, time_limit=60)


@pytest.mark.parametrize("extra", [0, 1.5])
def test_a_sparse_quad_form_is_its_sum_of_squares(extra):
    """With a dominant diagonal, and with a block that has none."""
    y, x = np.round(np.random.default_rng(0).normal(size=40) * 8), cp.Variable(40)
    rows = np.vstack([np.diff(np.eye(40), axis=0)[: 3 if extra else 39], np.eye(40)])
    rows[0, :3] += extra * np.array([1, 2, 4])
    by_rows = cr.solve(cp.Problem(cp.Minimize(cp.sum_squares(rows @ x) - y @ x)))
    whole = cr.solve(cp.Problem(cp.Maximize(cp.quad_form(x, -rows.T @ rows) + y @ x)))
    assert whole[x].tolist() == by_rows[x].tolist()


def test_inputs_that_are_too_weak_to_steer_a_system():
    """The cost is large, and hides the clash from the path."""
    rng, state, push = np.random.default_rng(0), cp.Variable((8, 31)), cp.Variable((2, 30))
    move, kick = np.eye(8) - 0.2 * rng.random((8, 8)), rng.normal(size=(8, 2))
    rules = [state[:, 1:] == move @ state[:, :-1] + kick @ push, cp.abs(push) <= 0.01]
    rules += [state[:, 0] == 2, state[:, -1] == 0]
    with pytest.raises(cr.InfeasibleError):
        cr.solve(cp.Problem(cp.Minimize(cp.sum_squares(state)), rules), time_limit=60)


def test_a_norm_that_is_straight_along_a_bound():
    """Up the second axis, the residuals fall as fast as the norm rises, from ½ until 1."""
    X, b = np.array([[-2, -2], [0, 0], [-1, 1], [1, 2], [0, 2], [2, 2]]), cp.Variable(2)
    cost = cp.norm1(X @ b - [-1, 3, 1, 2, 0, 3]) + cp.norm(b)
    found = cr.solve(cp.Problem(cp.Minimize(cost), [b >= 0]), time_limit=20)
    assert (found[b].tolist(), found.unique) == ([0, 0.5], False)


def test_a_huber_lasso_whose_budget_just_touches():
    X, b = np.array([[2, 1, 2, -2, 2], [-2, 2, 2, -2, 1], [-1, 0, 0, -1, 2]]), cp.Variable(5)
    cost = cp.sum(cp.huber(X @ b + [2, 3, 1])) + cp.norm1(b)
    found = cr.solve(cp.Problem(cp.Minimize(cost), [cp.norm1(b) <= 1]), time_limit=20)
    assert (found[b].tolist(), found.objective) == ([0, 0, 0, 1, 0], 2)


def test_an_insensitive_loss_is_read_as_walls():
    """The two residuals leave their band together, and 2·(3 − b − 1) + b² is least at 1."""
    b = cp.Variable()
    cost = cp.sum(cp.pos(cp.abs(b - np.array([3, 3, 0.5])) - 1)) + b**2
    problem = cp.Problem(cp.Minimize(cost))
    assert cr.solve(problem)[b] == 1
    assert not standard_form(read(problem).program).form.is_constraint.any()
