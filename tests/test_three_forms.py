"""The three forms, on a polynomial of degree 10. Start reading the tests here."""

import numpy as np
import pytest

import cvxreg as cr
from cvxreg.forms import hard_constraints, norm_ball, penalized

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, 20)
y = np.sin(3 * x) + 0.2 * rng.normal(size=20)
X = np.vander(x, 11, increasing=True)  # 1, x, ..., x^10


def theta_of(problem):
    assert cr.solve(problem).status == "exact"
    return problem.var_dict["theta"].value


def test_holding_theta_3_to_10_at_zero_gives_the_quadratic_fit():
    theta = theta_of(hard_constraints(X, y, zero=range(3, 11)))
    quadratic = theta_of(hard_constraints(X[:, :3], y, zero=[]))
    assert theta.tolist() == quadratic.tolist() + [0.0] * 8
    assert quadratic == pytest.approx(np.polyfit(x, y, 2)[::-1], rel=1e-12)


@pytest.mark.parametrize("C", [0.1, 0.5, 10])
def test_the_ball_and_the_penalty_coincide_where_lam_is_the_balls_multiplier(C):
    ball = norm_ball(X, y, C)
    theta = theta_of(ball)
    lam = ball.constraints[0].dual_value
    assert theta @ theta == pytest.approx(C, rel=1e-15)
    # Only the rounding of lam to a float keeps them apart.
    assert theta_of(penalized(X, y, lam)) == pytest.approx(theta, abs=1e-15 * max(abs(theta)))
    assert cr.compare(ball).coincide


@pytest.mark.parametrize("lam", [0.001, 1, 50])
def test_they_coincide_where_C_is_the_size_of_the_penalized_fit(lam):
    theta = theta_of(penalized(X, y, lam))
    ball = norm_ball(X, y, C=theta @ theta)
    assert theta_of(ball) == pytest.approx(theta, abs=1e-13 * max(abs(theta)))
    assert ball.constraints[0].dual_value == pytest.approx(lam, rel=1e-13)


@pytest.mark.parametrize("factor", [0.5, 1 + 1e-9, 2])
def test_they_differ_for_any_other_lam(factor):
    ball = norm_ball(X, y, C=0.5)
    inside = theta_of(ball)
    lam = factor * ball.constraints[0].dual_value
    theta = theta_of(penalized(X, y, lam))
    # A greater lam shrinks the fit into the ball, and a smaller one lets it out.
    assert np.sign(theta @ theta - inside @ inside) == np.sign(1 - factor)
    assert not cr.compare(ball, lam=lam).coincide


def test_a_ball_that_holds_the_least_squares_fit_matches_no_penalty_at_all():
    ball = norm_ball(X, y, C=1e12)
    assert theta_of(ball).tolist() == theta_of(penalized(X, y, lam=0)).tolist()
    assert ball.constraints[0].dual_value == 0
