"""Rounded data break ties by 10⁻¹⁶. The referee, which shares no code, confirms each answer."""

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr

from .test_proof_file import referee


def concave_regression():
    """Many rows are tight, and the slopes are not unique."""
    rng, fit, slopes = np.random.default_rng(2), cp.Variable(10), cp.Variable((10, 2), nonneg=True)
    inputs = rng.uniform(1, 10, (10, 2))
    seen = inputs.prod(axis=1) ** 0.4 + 0.5 * rng.normal(size=10)
    rules = [fit <= fit[k] + (inputs - inputs[k]) @ slopes[k] for k in range(10)]
    return cp.Problem(cp.Minimize(cp.sum_squares(fit - seen)), rules)


def minimax_filter():
    """Just the rounding of sin(kπ) tilts the directions that the worst error leaves free."""
    angles, taps = np.linspace(0, np.pi, 24), cp.Variable(5)
    phase, wanted = np.outer(angles, np.arange(5)), 2.25 * angles
    errors = [each(phase) @ taps - each(wanted) for each in (np.cos, np.sin)]
    return cp.Problem(cp.Minimize(cp.max(sum(map(cp.square, errors)))))


def twin_groups():
    """The minimizers are a segment, along which the slopes are 1/√2."""
    z = cp.Variable(4)
    return cp.Problem(cp.Minimize(cp.norm(z[:2]) + cp.norm(z[2:])), [cp.sum(z) >= 0.5])


def balanced_design():
    """The second column has no effect, and the intercept is log 3."""
    X, z = np.c_[np.ones(8), np.tile([1, -1], 4)], cp.Variable(2)
    signs = np.repeat([1, 1, 1, -1], 2)
    cost = cp.sum(cp.logistic(-cp.multiply(signs, X @ z)))
    return cp.Problem(cp.Minimize(cost), [z >= 0, z[0] + z[1] <= 5])


def least_norm_at_zero():
    """Just their difference counts, so the least norm has both at zero beside an irrational."""
    z = cp.Variable(3)
    return cp.Problem(cp.Minimize(cp.abs(z[0] - z[1]) + cp.exp(z[2]) - 2 * z[2]))


@pytest.mark.parametrize(
    "make", [concave_regression, minimax_filter, twin_groups, balanced_design, least_norm_at_zero]
)
def test_the_referee_accepts_the_answer(make, tmp_path):
    cr.export_proof(make(), tmp_path / "proof.json", time_limit=60)
    assert referee.referee((tmp_path / "proof.json").read_bytes())
