"""The simplest problems, on both sides of each size at which the code changes its method."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr

SIZES = [1, 2, 30, 31, 40, 41, 60, 61, 120, 121, 150, 151, 200, 201, 301, 601, 1001, 2001, 6001]


def shrunk(y, by):
    return [max(t - by, 0) + min(t + by, 0) for t in y]


def level_for(sizes, total):
    """The t with Σ max(size − t, 0) = total."""
    running = 0
    levels = [((running := running + s) - total) / k for k, s in enumerate(sorted(sizes)[::-1], 1)]
    return max(levels)


def onto_ball(y):
    """A point whose norm is rational, and so is its projection."""
    last = (sum(t * t for t in y[:-1]) - 1) / 2
    return [*y[:-1], last], last + 1


def in_ball(x, y, is_squared=True, centre=0):
    y, norm = onto_ball([Fraction(round(t * 4)) for t in y])
    ball = cp.sum_squares(x - centre) <= 0.25 if is_squared else 4 * cp.norm(x - centre) <= 2
    return [t + centre for t in y], 0, [ball], [t / (2 * norm) + centre for t in y]


#: From x and y in fractions: the target, a penalty, the constraints, and the answer.
FORMS = {
    "plain": lambda x, y: (y, 0, [], y),
    "ridge": lambda x, y: (y, 2 * cp.sum_squares(x), [], [t / 3 for t in y]),
    "soft threshold": lambda x, y: (y, 0.6 * cp.norm1(x), [], shrunk(y, Fraction(0.6) / 2)),
    "box": lambda x, y: (y, 0, [x >= -0.5, x <= 0.25], [min(max(t, -0.5), 0.25) for t in y]),
    "ball": in_ball,
    "ball, by its norm": lambda x, y: in_ball(x, y, is_squared=False),
    "ball, off centre": lambda x, y: in_ball(x, y, is_squared=False, centre=3),
    "L1 ball": lambda x, y: (
        y,
        0,
        [cp.norm1(x) <= 2**-10],
        shrunk(y, level_for(map(abs, y), Fraction(1, 2**10))),
    ),
    "simplex": lambda x, y: (
        y,
        0,
        [x >= 0, cp.sum(x) == 1],
        [max(t - level, 0) for level in [level_for(y, 1)] for t in y],
    ),
}


def assert_right(form, size):
    x, given = cp.Variable(size), np.random.default_rng(size).normal(size=size)
    y, penalty, constraints, answer = FORMS[form](x, list(map(Fraction, given)))
    error = cp.sum_squares(x - np.array(y, dtype=float))
    result = cr.solve(cp.Problem(cp.Minimize(error + penalty), constraints))
    assert (result.status, result.unique) == ("exact", True)
    assert result[x].tolist() == list(map(float, answer))


@pytest.mark.sampled(4)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("form", FORMS)
def test_denoising_and_projections(form, size):
    assert_right(form, size)


@pytest.mark.sampled(len(FORMS))
@pytest.mark.parametrize("form", sorted(FORMS, key="ridge".__ne__))
def test_a_hundred_thousand_variables(form):
    assert_right(form, 100_000)
