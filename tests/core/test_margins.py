"""Inputs on which a bound has no room to spare, so that a slip in it changes the result."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from flint import arb

import cvxreg as cr
from core.samples import fractions
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.rounding import round_ball
from cvxreg.proof.subsets import bounds
from cvxreg.proof.subsets.bounds import Remainder


def test_a_norm_whose_multiplier_has_no_room_leaves_a_ray_of_minimizers():
    x, centre = cp.Variable(2), np.array([3, 4])
    result = cr.solve(cp.Problem(cp.Minimize(5 * cp.norm(x - centre) + centre @ x)))
    assert (result[x].tolist(), result.unique) == ([0, 0], False)


@pytest.mark.parametrize("power", [1, -1, 2.0**-30, -(2.0**40)])
def test_a_ball_across_the_boundary_below_a_power_of_two_is_not_rounded(power):
    with precision(200):
        centre = 1 - arb(2.0**-54) + arb(2.0**-70)
        assert round_ball((centre + arb(0, 2.0**-60)) * power) is None
        assert round_ball((centre + arb(0, 2.0**-80)) * power) == power


@pytest.mark.parametrize("depth", [64, 70, 90, 150])
def test_answers_just_below_a_power_of_two(depth):
    """Each coefficient is within 2^-depth of the boundary below 1, on one side or the other."""
    rng = np.random.default_rng(depth)
    X = fractions(rng.integers(-9, 10, (12, 3)))
    for sides in ([-1, -1, -1], [-1, 1, -1], [1, -1, 1]):
        truth = [1 - Fraction(1, 2**54) + Fraction(side, 2**depth) for side in sides]
        solution = cr.Problem(cr.SquaredLoss(X, X @ truth, intercept=False)).solve()
        assert solution.coef.tolist() == list(map(float, truth))


def test_subset_bounds_allow_for_the_worst_rounding_of_the_gram_matrix(monkeypatch):
    """BLAS may add in any order, so an entry can be off by n·2⁻⁵³ of its size."""
    rows = 4096
    y = np.full(rows, 0.5)
    term = cr.SquaredLoss(np.resize([0.5, -0.5], rows), y, intercept=False).term
    worst = bounds.float_gram_of(term.atom) * (1 + (rows - 1) * 2.0**-53)
    monkeypatch.setattr(bounds, "float_gram_of", lambda _: worst)
    with precision(128):
        root, unit, _ = Remainder.of(term, {})
        assert 0.99 * y @ y < root.bound * unit <= y @ y
