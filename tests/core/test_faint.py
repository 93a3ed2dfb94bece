"""Problems that are decided by terms too faint for floats to see."""

import itertools

import cvxpy as cp
import mpmath
import numpy as np
import pytest

import cvxreg as cr
from core.samples import floats, fractions, solve_in_fractions

MP = mpmath.mp.clone()
MP.prec = 200
LEVELS = np.eye(2)[np.arange(12) // 8]
#: The second level has no events, so its coefficient falls until a constraint stops it.
COUNTS = [2, 4] * 4 + [0] * 4


@pytest.mark.parametrize(
    ("constraint", "second"),
    [
        (cr.L2() <= 250**2, -MP.sqrt(250**2 - MP.log(3) ** 2)),
        (cr.L1() <= 250, MP.log(3) - 250),
        (cr.Bounds(lower=-250), -250),
    ],
)
def test_a_level_with_no_events_takes_what_is_left_of_the_budget(constraint, second):
    """The force of e⁻²⁵⁰ is far too small to move the first from the logarithm of its mean."""
    found = cr.Problem(cr.PoissonLoss(LEVELS, COUNTS, intercept=False), [constraint]).solve()
    assert found.coef.tolist() == [float(MP.log(3)), float(second)]
    assert (found.status, found.unique) == ("exact", True)


def test_separable_rows_share_a_budget_so_that_their_forces_are_equal():
    """At the minimum of e⁻ᵃ + e⁻²ᵇ with a + b = 900, e⁻ᵃ is 2e⁻²ᵇ."""
    loss = cr.LogisticLoss([[1, 0], [0, -2]], [1, 0], intercept=False)
    b = (900 + MP.log(2)) / 3
    assert cr.Problem(loss, [cr.L1() <= 900]).solve().coef.tolist() == [float(900 - b), float(b)]


def test_a_median_regression_on_one_length_in_two_units():
    """It passes through three of the points, so every three are tried in fractions."""
    rng = np.random.default_rng(0)
    inches = np.round(rng.normal(66, 4, size=9), 1)
    X, y = np.c_[inches, 2.54 * inches], np.round(inches + rng.normal(size=9), 1)
    A, targets, fits = fractions(np.c_[X, np.ones(9)]), fractions(y), []
    for rows in map(list, itertools.combinations(range(9), 3)):
        point = solve_in_fractions(A[rows], targets[rows])
        fits.append((abs(A @ point - targets).sum(), floats(point)))
    found = cr.Problem(cr.QuantileLoss(X, y, quantile=0.5)).solve()
    assert [*found.coef, found.intercept] == min(fits)[1]
    assert abs(found.coef[0]) > 1e12


def test_a_ray_that_only_rounding_tilts():
    """The first row adds up to a rounding error, and neither row rises along (1, …, 1)."""
    X, b = np.array([[0.3, 0.2, -1.3, 0.3, 0.5], [-0.5, -1.0, -0.1, -0.1, 0.5]]), cp.Variable(5)
    assert (fractions(X).sum(axis=1) <= 0).all()
    cost = cp.sum(cp.logistic(X @ b)) + 2 * cp.tv(b)
    with pytest.raises(cr.NoMinimizerError):
        cr.solve(cp.Problem(cp.Minimize(cost), [b >= 0]), time_limit=20)


def test_a_softmax_of_decimals_within_a_large_box():
    """Both rows fall as the first variable rises, and the second then balances their forces."""
    A, b = np.array([[0.1, 0.7], [0.3, -0.2]]), cp.Variable(2)
    cost = cp.log_sum_exp(cp.hstack([-A @ b, 0]))
    found = cr.solve(cp.Problem(cp.Minimize(cost), [b <= 300, b >= -300]))
    (p, q), (r, s) = (map(MP.mpf, row) for row in A.tolist())
    assert found[b].tolist() == [300, float((MP.log(-q / s) + 300 * (r - p)) / (q - s))]


def test_a_level_with_no_events_falls_though_no_coefficient_may():
    """The other levels' coefficients rise, and the intercept falls by as much."""
    X = np.eye(4)[np.arange(16) % 4]
    loss = cr.PoissonLoss((X - X.mean(axis=0)) / X.std(axis=0), [0, 1e5, 3e5, 2e5] * 4)
    with pytest.raises(cr.NoMinimizerError):
        cr.Problem(loss, [cr.Bounds(lower=0)]).solve(time_limit=20)
