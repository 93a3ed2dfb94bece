"""Problems of many shapes, against answers that are found another way."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from oracle import Case, Model, Row, Term, answer, model_answer
from properties.judge import compare, problem_of
from scipy import sparse
from scipy.sparse.linalg import splu

import cvxreg as cr
from core.samples import H, floats, fractions, linear_data, ridge_in_fractions, solve_in_fractions

MP = mpmath.mp.clone()
MP.prec = 250
#: For a margin m and a target y: a row's loss, its slope and its curvature.
ROWS = {
    cr.SquaredLoss: lambda m, y: ((m - y) ** 2, 2 * (m - y), 2),
    cr.PoissonLoss: lambda m, y: ((e := MP.exp(m)) - y * m, e - y, e),
    cr.LogisticLoss: lambda m, y: (
        MP.log1p(e := MP.exp(m)) - y * m,
        e / (1 + e) - y,
        e / (1 + e) ** 2,
    ),
}


def by_newton(kind, X, y, weights, lam, start):
    """The coefficients and intercept under an L2 penalty, and the minimum. Slopes are in mpmath."""
    A = sparse.coo_array(sparse.hstack([sparse.csr_array(X), np.ones((len(y), 1))]))
    entries = list(zip(A.row.tolist(), A.col.tolist(), map(MP.mpf, A.data.tolist()), strict=True))
    shares = np.array(list(map(MP.mpf, weights.tolist())))
    shares /= 1 if kind is cr.SquaredLoss else shares.sum()
    z, ridge = np.array(list(map(MP.mpf, start))), np.r_[np.full(X.shape[1], lam), 0]
    factor = None
    for _ in range(8):
        margins = [0] * len(y)
        for i, j, entry in entries:
            margins[i] += entry * z[j]
        values, slopes, curvatures = np.array(list(map(ROWS[kind], margins, y.tolist()))).T * shares
        gradient = 2 * ridge * z
        for i, j, entry in entries:
            gradient[j] += entry * slopes[i]
        if factor is None:
            hessian = A.T @ (A * curvatures.astype(float)[:, None]) + sparse.diags_array(2 * ridge)
            factor = splu(hessian.tocsc())
        step = factor.solve(gradient.astype(float))
        z -= step
        if abs(step).max() < 1e-28:
            return [float(x) * (abs(x) > 1e-28) for x in z], float(values.sum() + ridge @ z**2)
    raise AssertionError("Newton's method does not converge")


def assert_ridge_is_right(kind, X, lam):
    rng = np.random.default_rng(1)
    signal = X @ rng.normal(size=X.shape[1])
    y = (signal - signal.mean()) / signal.std() + rng.normal(size=len(signal))
    y = {cr.SquaredLoss: y, cr.PoissonLoss: np.rint(np.exp(y / 2)), cr.LogisticLoss: (y > 0) * 1}
    weights = rng.uniform(0.01, 3, len(signal))
    found = cr.Problem(kind(X, y[kind], sample_weight=weights) + lam * cr.L2()).solve()
    point = [*found.coef.tolist(), found.intercept]
    assert (point, found.objective) == by_newton(kind, X, y[kind], weights, lam, point)
    assert (found.status, found.unique) == ("exact", True)


@pytest.mark.parametrize("kind", ROWS)
def test_tall_data(kind):
    assert_ridge_is_right(kind, linear_data(1000, 3)[0] * [1, 30, 0.01], 0.1)


@pytest.mark.parametrize("kind", ROWS)
def test_wide_data_with_a_zero_a_constant_and_a_twin_column(kind):
    X = linear_data(8, 320)[0]
    X[:, 3], X[:, 4], X[:, 5] = 0, 0.1, X[:, 6]
    assert_ridge_is_right(kind, X, 0.3)


@pytest.mark.parametrize("kind", [cr.SquaredLoss, cr.LogisticLoss])
def test_wide_sparse_data(kind):
    X = sparse.random_array(
        (420, 2100), density=0.0008, random_state=np.random.default_rng(0), format="lil"
    )
    X[np.arange(2050) % 420, np.arange(2050)] = 1
    assert_ridge_is_right(kind, X.tocsc(), 0.01)


def assert_agrees(case, unique):
    found, expected = problem_of(case).solve(), answer(case)
    assert compare(found, expected).kind == "exact"
    assert found.objective == float(expected.objective)
    assert found.unique is expected.unique is unique


BASE, TARGET = (np.round(each, 2) for each in linear_data(16, 3, signal=2))
LEVELS = np.eye(3)[np.arange(16) % 3]
#: More columns, and whether they leave one minimizer under an L1 penalty.
ODD = {
    "zero": (np.zeros(16), True),
    "constant": (np.full(16, 0.1), True),
    "twin": (BASE[:, 0], False),
    "opposite": (-BASE[:, 1], False),
    "multiple": (4 * BASE[:, 0], True),
    "dummies": (LEVELS, True),
}


@pytest.mark.parametrize("penalty", [None, "l1", "l2"])
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
@pytest.mark.parametrize("odd", ODD)
def test_columns_that_depend_on_others(odd, loss, penalty):
    X, counts = np.c_[BASE[:, :2], ODD[odd][0]].tolist(), np.rint(abs(TARGET)).tolist()
    unique = penalty == "l2" or (penalty == "l1" and ODD[odd][1])
    if loss == "poisson":
        model = Model(loss, X, counts, scale=Fraction(1, 16), intercept=True, named=True)
        expected = model_answer(Model(**vars(model) | {"regularizer": penalty, "value": 0.01}))
        term = {"l1": 0.01 * cr.L1(), "l2": 0.01 * cr.L2(), None: 0 * cr.L2()}[penalty]
        found = cr.Problem(cr.PoissonLoss(X, counts) + term).solve()
        assert compare(found, expected).kind == "exact"
        assert found.unique is expected.unique is unique
    else:
        y = TARGET.tolist() if loss == "squared" else [int(k % 5 < 2) for k in range(16)]
        terms = (Term(penalty, 0.01),) if penalty else ()
        assert_agrees(Case(X, y, logistic=loss == "logistic", penalties=terms), unique)


WIDE, WIDE_Y = (np.round(each, 2).tolist() for each in linear_data(3, 6, signal=2))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"intercept": False, "sample_weight": [1, 0.5, 0]},
        {"bounds": ((-0.125, None),) * 3 + ((None, 0.25),) * 3},
        {"zero": (0,)},
        {"budgets": (Term("l2", 100),)},
        {"rows": (Row([1] * 6, 3, None),)},
        {"X": [[*row, 0.1, 0] for row in WIDE]},
    ],
    ids=lambda changes: "-".join(changes),
)
def test_the_least_norm_interpolant(changes):
    assert_agrees(Case(**{"X": WIDE, "y": WIDE_Y} | changes), unique=False)


def pooled(y):
    blocks = []
    for value in y:
        blocks.append([Fraction(value)])
        while len(blocks) > 1 and np.mean(blocks[-2]) > np.mean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    return [sum(block) / len(block) for block in blocks for _ in block]


def test_isotonic_means_that_tie_and_that_lie_midway_between_floats():
    ulp = math.ulp(1)
    y = [0, -1, -0.5, 0.25, 0.25, 1.5 + ulp, 1, 1.75 + 3 * ulp, 1.5, 3, 3, 5, 4, 4.5]
    n, truth = len(y), pooled(y)
    assert sum(abs(x - Fraction(float(x))) == math.ulp(x) / 2 for x in truth) == 4
    order = cr.Linear(np.diff(np.eye(n), axis=0), lower=0)
    found = cr.Problem(cr.SquaredLoss(np.eye(n), y, intercept=False), [order]).solve()
    assert (found.coef.tolist(), found.status, found.unique) == (floats(truth), "exact", True)
    residuals = np.array(truth) - fractions(y)
    assert found.objective == float(residuals @ residuals)
    assert found.multipliers[0].tolist() == floats(2 * np.cumsum(residuals)[:-1])


@pytest.mark.parametrize("bits", [70, 400])
def test_rounding_just_beside_a_midpoint(bits):
    """At 400 bits the midpoint is a short fraction within the enclosure, and is not the answer."""
    X = fractions(np.round(10 * linear_data(9, 8)[0]))
    middles = [1 + Fraction(2 * k + 1, 2**53) for k in range(8)]
    truth = [x + Fraction((-1) ** (k // 2), 3 * 2**bits) for k, x in enumerate(middles)]
    found = cr.Problem(cr.SquaredLoss(X, X @ truth, intercept=False)).solve()
    assert (found.coef.tolist(), found.status) == (floats(truth), "exact")


def test_a_wide_hinge_meets_its_optimality_conditions_in_fractions():
    """With rows aᵢ = sᵢ·xᵢ, θ is Σ αᵢ·aᵢ. Each α is 0 beyond the margin, and greatest within."""
    X = np.round(linear_data(10, 160)[0] - 1, 1)
    X[0], X[1] = 3 * X[2], X[3] / 8
    signs, lam = np.resize([1, -1], 10), 4
    found = cr.Problem(cr.HingeLoss(X, signs) + lam * cr.L2()).solve()
    margins = signs * (X @ found.coef + found.intercept)
    on, within = abs(margins - 1) < 1e-9, margins < 1 - 1e-9
    assert on.any() and within.any() and not (on | within).all()
    rows, s, most = fractions(X * signs[:, None]), fractions(signs), Fraction(1, 2 * lam * 10)
    gram, alphas = rows @ rows.T, within.astype(int).astype(object) * most
    system = np.block([[gram[on][:, on], s[on, None]], [s[on], Fraction(0)]])
    *alphas[on], intercept = solve_in_fractions(system, [*(1 - gram[on] @ alphas), -s @ alphas])
    assert all(0 < alpha < most for alpha in alphas[on])
    assert [*found.coef, found.intercept] == floats([*(alphas @ rows), intercept])
    assert (found.status, found.unique) == ("exact", True)


@pytest.mark.parametrize("lam", [0, 1e-9])
@pytest.mark.parametrize(("low", "high", "degree"), [(0, 1, 12), (100, 200, 8)])
def test_raw_monomials(low, high, degree, lam):
    rng = np.random.default_rng(0)
    X, y = np.vander(rng.uniform(low, high, 30), degree + 1), rng.normal(size=30)
    found = cr.Problem(cr.SquaredLoss(X, y, intercept=False) + lam * cr.L2()).solve()
    assert found.coef.tolist() == floats(ridge_in_fractions(X, y, lam))
    assert (found.status, found.unique) == ("exact", True)


@pytest.mark.parametrize("constraint", [cr.Zero([0]), cr.Bounds([0] + [-np.inf] * 5)])
def test_a_limits_multiplier_survives_a_residual_that_floats_lose(constraint):
    X, y = linear_data(4, 6)
    X[:, 0] *= -1
    found = cr.Problem(
        cr.SquaredLoss(X, y, intercept=False) + 1e-10 * cr.L2(), [constraint]
    ).solve()
    residual = fractions(X[:, 1:]) @ ridge_in_fractions(X[:, 1:], y, 1e-10) - fractions(y)
    force = float(-2 * fractions(X[:, 0]) @ residual)
    assert found.multipliers[0][0] == pytest.approx(force, rel=1e-8, abs=0)


def test_a_zero_that_holds_nothing_back_has_no_multiplier():
    found = cr.Problem(cr.SquaredLoss(np.c_[BASE, BASE[:, 0]], TARGET), [cr.Zero([3])]).solve()
    assert found.multipliers[0].tolist() == [0]


@pytest.mark.parametrize("power", [-400, 0, 400])
def test_ridge_on_columns_of_any_size(power):
    X, y = linear_data(12, 3)
    X, lam = X * 2.0**power, 4.0**power
    found = cr.Problem(cr.SquaredLoss(X, y, intercept=False) + lam * cr.L2()).solve()
    truth = ridge_in_fractions(X, y, lam)
    residual = fractions(X) @ truth - fractions(y)
    assert found.coef.tolist() == floats(truth)
    assert found.objective == float(residual @ residual + Fraction(lam) * (truth @ truth))


@pytest.mark.parametrize(("rows", "lam"), [([], 4), ([cr.Linear([3, 4], upper=5)], 0)])
def test_the_nearest_point_of_a_disc(rows, lam):
    """A row that touches the circle there could bear all its force."""
    loss = cr.SquaredLoss(np.eye(2), [3, 4], intercept=False)
    found = cr.Problem(loss, [cr.L2() <= 1, *rows]).solve()
    assert (found.coef.tolist(), found.lam) == ([0.6, 0.8], lam)


def test_the_lasso_and_the_ball_on_orthogonal_columns():
    assert cr.Problem(H + 8 * cr.L1()).solve().coef.tolist() == [2, -1, 0]
    past_a_knot = cr.Problem(H + (4 - 2**-51) * cr.L1()).solve()
    assert past_a_knot.coef.tolist() == [2.5, -1.5, 2**-54]
    ball = cr.Problem(H, [cr.L2() <= 3.3125]).solve()
    assert (ball.coef.tolist(), ball.intercept, ball.lam) == ([1.5, -1, 0.25], 10, 4)


def test_a_kink_beyond_a_limit_holds_nothing():
    objective = cr.SquaredLoss([[1]], [1], intercept=False) + 8 * cr.L1()
    assert cr.Problem(objective).solve().coef.tolist() == [0]
    assert cr.Problem(objective, [cr.Bounds(lower=1)]).solve().coef.tolist() == [1]


def test_twins_that_a_kink_holds_have_one_minimizer():
    found = cr.Problem(cr.SquaredLoss([[1, 1]], [1], intercept=False) + 8 * cr.L1()).solve()
    assert (found.coef.tolist(), found.unique) == ([0, 0], True)


@pytest.mark.parametrize("constraint", [cr.Bounds(upper=1), cr.L2() <= 2, cr.Linear([1, -1], 0, 0)])
def test_an_interpolant_may_be_the_only_one(constraint):
    found = cr.Problem(cr.SquaredLoss([[1, 1]], [2], intercept=False), [constraint]).solve()
    assert (found.coef.tolist(), found.unique) == ([1, 1], True)
