"""Large programs with short rows, against closed forms, the dense route and the oracle."""

from dataclasses import replace
from fractions import Fraction
from itertools import groupby, pairwise

import cvxpy as cp
import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from properties.generate_atoms import draw
from properties.judge_atoms import assert_right
from scipy import sparse

import cvxreg as cr
from cvxreg.arithmetic.elimination import echelon, null_vectors, reduced_rows
from cvxreg.proof import ladder
from cvxreg.solver import search
from cvxreg.solver.banded import structure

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


def test_a_budget_that_is_too_small_is_refused_without_dense_arrays(monkeypatch):
    monkeypatch.setattr(search, "settle", None)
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


def answer(name):
    result = cr.solve(problem := PROBLEMS[name])
    duals = [c.dual_value for c in problem.constraints[:1]]
    return result[z].tolist(), result.objective, result.unique, duals


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_dense_route_gives_the_same_bits(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(search, "settle", None)
        banded = answer(name)
    monkeypatch.setattr(structure, "_LARGE", 10**9)
    assert answer(name) == banded


@pytest.mark.parametrize("loss", ["squared", "huber", "quantile", "squared-hinge", "lp"])
def test_small_ties_agree_with_the_oracle(loss, monkeypatch):
    monkeypatch.setattr(structure, "_LARGE", 0)
    for form in ("l1", "tv", "tv-budget", "max"):
        assert_right(draw(loss, form, seed=1))


@pytest.mark.usefixtures("active_set_alone")
@pytest.mark.parametrize("part", ["point", "multipliers"])
def test_a_face_that_is_slightly_off_is_refuted(part, monkeypatch):
    honest = search.banded_face

    def nudged(*arguments):
        face = honest(*arguments)
        first, *rest = getattr(face, part)
        return replace(face, **{part: [first + fmpq(1, 2**200), *rest]})

    monkeypatch.setattr(search, "banded_face", nudged)
    monkeypatch.setattr(ladder, "LADDER", (53,))
    with pytest.raises(cr.NotCertifiedError):
        answer("weighted rows")


@pytest.mark.parametrize("density", [0.05, 0.15, 0.9])
def test_null_vectors_span_the_null_space(density):
    for height in (0, 12, 30, 45):
        matrix = RNG.integers(-2, 3, (height, 30)) * (RNG.random((height, 30)) < density)
        rows = [{j + 5: fmpq(int(a)) for j, a in enumerate(row)} | {99: fmpq(1)} for row in matrix]
        found = null_vectors(rows, range(5, 35))
        basis = fmpq_mat(len(found), 30, [v.get(j + 5, 0) for v in found for j in range(30)])
        whole = fmpq_mat(height, 30, matrix.ravel().tolist())
        assert basis.rank() == len(found) == 30 - whole.rank()
        short = [{j: fmpq(int(a)) for j, a in enumerate(row) if a} for row in matrix]
        assert reduced_rows(short, 30) == echelon(whole)
        assert not any((whole * basis.transpose()).entries())
