"""The lasso's knots, against proved solves on either side of each."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import cvxreg as cr
from cvxreg.program import normal_equations
from cvxreg.study import knots


def knots_of(loss, r, constraints=()):
    return cr.path(loss, r, lams=[1], constraints=constraints).knots


def assert_knots_are_exact(objective, r, constraints=()):
    """The support changes as each knot says, within half a float of it, and nowhere between."""
    found = knots_of(objective, r, constraints)
    lams = list(dict.fromkeys(knot.lam for knot in found))
    assert lams == sorted(lams, reverse=True)
    halves = [
        (Fraction(lam) + Fraction(math.nextafter(lam, side))) / 2
        for lam in lams
        for side in (math.inf, 0)
    ]
    ends = [1000 * max(lams, default=1), *halves, min(lams, default=1) / 1000]
    probes = [
        lam for a, b in zip(ends[::2], ends[1::2], strict=True) for lam in (a, (a + b) / 2, b)
    ]
    coefs = cr.path(objective, r, lams=probes, constraints=constraints).coefs
    supports = [set(np.flatnonzero(coef).tolist()) for coef in coefs]
    expected = set(supports[0])
    for k, lam in enumerate([math.inf, *lams]):
        for knot in (knot for knot in found if knot.lam == lam):
            assert (knot.column in expected) != knot.enters
            expected ^= {knot.column}
        # A coefficient can touch zero at one λ and come back, so the middle may lack one.
        assert supports[3 * k] == expected == supports[3 * k + 2] >= supports[3 * k + 1]
    return found


def tied_problem(seed):
    """Small integers are full of ties; half of these are wide, or have dependent columns."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(2, 6), rng.integers(2, 7)
    X = rng.integers(-1, 2, (rows, columns)).astype(float)
    if columns > 2 and seed % 2:
        X[:, -1] = X[:, :2] @ [(1, 0), (0.5, 0.5), (-1, 0), (2, -1)][seed // 2 % 4]
    loss = cr.SquaredLoss(
        X,
        rng.integers(-3, 4, rows),
        intercept=bool(rng.random() < 0.5),
        sample_weight=rng.integers(1, 3, rows) if rng.random() < 0.2 else None,
    )
    weights = rng.integers(0, 3, columns) if rng.random() < 0.3 else None
    constraints = [[], [], [], [cr.Bounds(0)], [cr.Zero([0]), cr.Bounds(upper={1: 0})]]
    objective = loss + 0.5 * cr.L2() if rng.random() < 0.1 else loss
    return objective, cr.L1(weights, bool(rng.random() < 0.3)), constraints[rng.integers(5)]


def test_orthogonal_columns_enter_at_twice_their_product_with_y(orthogonal):
    assert knots_of(orthogonal, cr.L1()) == ((24, 0, True), (16, 1, True), (4, 2, True))
    assert knots_of(orthogonal, cr.L1([3, 1, 0])) == ((16, 1, True), (8, 0, True))
    assert knots_of(orthogonal, cr.L1(), [cr.Bounds(0)]) == ((24, 0, True), (4, 2, True))


def test_twins_enter_together_and_a_weaker_copy_never_does(orthogonal):
    twins = orthogonal.replace(X=orthogonal.X[:, [0, 0]], names=None)
    assert knots_of(twins, cr.L1()) == ((24, 0, True), (24, 1, True))
    unequal = twins.replace(X=twins.X * [1, 2])
    assert knots_of(unequal, cr.L1()) == ((48, 1, True),)
    assert knots_of(unequal, cr.L1(standardize=True)) == ((24, 0, True), (24, 1, True))


def test_a_tied_column_enters_when_least_norm_wants_it():
    # Column 2 is the mean of the others. It is tied all along, and least norm decides its share.
    loss = cr.SquaredLoss([[2, 0, 1], [0, 2, 1]], [6, 2], intercept=False)
    found = assert_knots_are_exact(loss, cr.L1())
    assert found == ((24, 0, True), (8, 2, True), (4, 1, True))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.sampled(3)
def test_problems_full_of_ties(seed):
    assert_knots_are_exact(*tied_problem(seed))


@pytest.mark.parametrize("standardize", [False, True])
def test_wide_data_with_exits(standardize, monkeypatch):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(6, 12)) + rng.normal(size=(6, 1))
    loss = cr.SquaredLoss(X, rng.normal(size=6), sample_weight=rng.uniform(1, 2, 6))
    r = cr.L1(standardize=standardize)
    found = assert_knots_are_exact(loss, r)
    assert not all(knot.enters for knot in found)

    # The same without the balls, and with the Gram matrix made a column at a time.
    monkeypatch.setattr(knots.Steps, "next", lambda *_: None)
    monkeypatch.setattr(normal_equations, "_WHOLE", 0)
    assert knots_of(loss, r) == found


def test_scale_and_a_summary_change_nothing_but_the_units(noisy):
    loss = noisy()
    found = knots_of(loss, cr.L1())
    scaled = cr.SquaredLoss(np.ldexp(loss.X, 100), np.ldexp(loss.y, -300))
    assert knots_of(scaled, cr.L1()) == tuple((math.ldexp(a, -200), *b) for a, *b in found)
    assert knots_of(cr.SquaredLoss(cr.Summary(loss.X, loss.y)), cr.L1()) == found


def test_where_there_are_no_knots_the_path_says_why(orthogonal, noisy):
    for loss, r, constraints, reason in [
        (orthogonal, cr.L2(), [], "squared loss with L1"),
        (noisy("logistic"), cr.L1(), [], "squared loss with L1"),
        (orthogonal, cr.L1(), [cr.Bounds(upper=1)], "other constraints"),
        (orthogonal, cr.L1(), [cr.Linear([1, 1, 1], 0, 0)], "other constraints"),
        (orthogonal + cr.L0(), cr.L1(), [], "L0"),
    ]:
        result = cr.path(loss, r, lams=[1], constraints=constraints)
        assert result.knots is None and reason in result.why_no_knots


def test_knots_wait_until_they_are_asked_for(orthogonal, monkeypatch):
    monkeypatch.setattr(knots, "_Lasso", None)
    result = cr.path(orthogonal, cr.L1(), points=2)
    with pytest.raises(TypeError):
        _ = result.knots


@pytest.mark.shared_data
def test_the_diabetes_path_of_least_angle_regression(shared_data):
    table = np.loadtxt(shared_data / "diabetes.tab.txt", skiprows=1)
    X = table[:, :10] - table[:, :10].mean(axis=0)
    loss = cr.SquaredLoss(X / np.linalg.norm(X, axis=0), table[:, 10])
    result = cr.path(loss, cr.L1(), budgets=[1000, 1e4])

    steps = [(knot.column + 1) * (1 if knot.enters else -1) for knot in result.knots]
    assert steps == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1, -7, 7]
    assert all(a.lam > b.lam for a, b in itertools.pairwise(result.knots))
    assert (np.flatnonzero(result.coefs[0]) + 1).tolist() == [3, 4, 7, 9]
    assert round(result.r_values[1], 3) == 3459.978

    raw = knots_of(cr.SquaredLoss(table[:, :10], table[:, 10]), cr.L1(standardize=True))
    assert [knot[1:] for knot in raw] == [knot[1:] for knot in result.knots]


@pytest.mark.parametrize("shape", [(12, 60), (40, 15)])
def test_bounds_in_floats_pass_over_no_knot(shape, monkeypatch):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=shape) + rng.normal(size=(shape[0], 1))) * 10.0 ** rng.integers(
        -3, 3, shape[1]
    )
    loss = cr.SquaredLoss(X, rng.normal(size=shape[0]))
    with monkeypatch.context() as patch:
        patch.delattr(knots._Lasso, "_piece")
        found = knots_of(loss, cr.L1())
    monkeypatch.setattr(knots.Steps, "next", lambda *_: None)
    assert found == knots_of(loss, cr.L1()) and len(found) >= min(shape) - 1
