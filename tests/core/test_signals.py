"""Large programs with short rows, against closed forms, CVXPY and the oracle."""

from fractions import Fraction
from itertools import groupby, pairwise

import cvxpy as cp
import numpy as np
import pytest
from properties.generate_atoms import draw
from properties.judge_atoms import assert_right
from scipy import sparse

import cvxreg as cr

RNG = np.random.default_rng(0)
SIGNAL = np.repeat(3 * RNG.normal(size=20), 100) + RNG.normal(size=2000)
SHORT = np.round(SIGNAL[::16], 1)


def total_variation_fit(y, lam, claimed):
    """The minimizer, from the claimed runs and the signs of their steps; checked in fractions."""
    y, lengths = list(map(Fraction, y)), [len(list(run)) for _, run in groupby(claimed)]
    ends = np.cumsum([0, *lengths]).tolist()
    steps = [0, *(1 if claimed[k] > claimed[k - 1] else -1 for k in ends[1:-1]), 0]
    levels = [
        (sum(y[a:b]) + Fraction(lam, 2) * (after - before)) / (b - a)
        for (a, b), (before, after) in zip(pairwise(ends), pairwise(steps), strict=True)
    ]
    assert [1 if b > a else -1 for a, b in pairwise(levels)] == steps[1:-1]
    fit = np.repeat(levels, lengths)
    assert np.abs(np.cumsum(2 * (fit - y))).max() <= lam
    return fit


def test_total_variation_in_every_form():
    x, size = cp.Variable(len(SIGNAL)), len(SIGNAL)
    error = cp.sum_squares(x - SIGNAL)
    result = cr.solve(cp.Problem(cp.Minimize(error + 10 * cp.tv(x))), time_limit=60)
    fit = total_variation_fit(SIGNAL, 10, result[x])
    assert (result.status, result.unique, result[x].tolist()) == ("exact", True, [*map(float, fit)])

    eye = sparse.eye_array(size, format="csr")
    loss, r = cr.SquaredLoss(eye, SIGNAL, intercept=False), cr.L1(operator=eye[1:] - eye[:-1])
    named = cr.Problem(loss, [r <= np.abs(np.diff(fit)).sum()]).solve(time_limit=60)
    assert (named.coef.tolist(), named.lam, named.unique) == (result[x].tolist(), 10, True)
    assert named.objective == float(((fit - [*map(Fraction, SIGNAL)]) ** 2).sum())


def test_an_ordering_pools_its_violators():
    pools = []
    for value in SIGNAL[:600]:
        pools.append([Fraction(value), 1])
        while len(pools) > 1 and pools[-2][0] / pools[-2][1] > pools[-1][0] / pools[-1][1]:
            pools[-2:] = [[a + b for a, b in zip(*pools[-2:], strict=True)]]
    x = cp.Variable(600)
    result = cr.solve(cp.Problem(cp.Minimize(cp.sum_squares(x - SIGNAL[:600])), [cp.diff(x) >= 0]))
    assert result[x].tolist() == [float(total / n) for total, n in pools for _ in range(n)]


def test_a_budget_that_is_too_small_is_refused():
    x = cp.Variable(300)
    constraints = [cp.tv(x) <= 1, x[0] == 0, x[-1] >= 2.5]
    with pytest.raises(cr.InfeasibleError, match=r"least feasible limit.* is 2\.5"):
        cr.solve(cp.Problem(cp.Minimize(cp.sum_squares(x - SIGNAL[:300])), constraints))


z = cp.Variable(len(SHORT))
BENDS, ERROR = cp.norm1(cp.diff(z, 2)), cp.sum_squares(z - SHORT)
SMOOTH = np.arange(1, len(SHORT)) / cp.Constant(3) @ cp.square(cp.diff(z) - 1)
PROBLEMS = {
    "trend": cp.Problem(cp.Minimize(ERROR + 30 * BENDS)),
    "trend budget": cp.Problem(cp.Minimize(ERROR), [BENDS <= 1, z >= -1]),
    "weighted rows": cp.Problem(cp.Minimize(ERROR + SMOOTH + cp.tv(z)), [cp.sum(z) == 7]),
    "many medians": cp.Problem(cp.Minimize(cp.norm1(z - SHORT) + 2 * cp.tv(z))),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_trends_have_the_minimum_that_cvxpy_finds(name):
    result = cr.solve(PROBLEMS[name])
    assert result.status == "exact"
    assert result.objective == pytest.approx(PROBLEMS[name].solve(solver="CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("loss", ["squared", "huber", "quantile", "squared-hinge", "lp"])
def test_small_ties_agree_with_the_oracle(loss):
    for form in ("l1", "tv", "tv-budget", "max"):
        assert_right(draw(loss, form, seed=1))
