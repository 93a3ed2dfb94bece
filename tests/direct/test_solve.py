"""`solve` on CVXPY problems with known answers."""

import math
import pickle
from fractions import Fraction

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from core.samples import H_X, H_Y, G, fractions, linear_data, ridge_in_fractions
from scipy import sparse

import cvxreg as cr

t, b, s = cp.Variable(3, name="t"), cp.Variable(name="b"), cp.Variable(name="s")
H = cp.sum_squares(H_X @ t + b - H_Y)
K = cp.sum_squares(H_X @ t + b - np.array([17.5, 8.5, 10.5, 3.5]))
GROUPS = cp.norm(t[:2]) + cp.norm(t[2:])
OUTLIER = np.arange(5) * s + b - np.array([0, 1, 2, 3, 40])
LEVELS = np.array([0, 0, 1, 1]) * s + b
MARGINS = cp.multiply([-1, -1, 1, 1], np.array([-2, -1, 1, 2]) * s + b)


def poisson(counts):
    return cp.mean(cp.exp(LEVELS) - cp.multiply(counts, LEVELS))


def exactly(function, *arguments):
    with mpmath.workprec(200):
        return float(function(*map(mpmath.mpf, arguments)))


LN2, LN4, LN5 = (exactly(mpmath.log, k) for k in (2, 4, 5))
ROOT_HALF = exactly(mpmath.sqrt, 0.5)

KNOWN = {
    # name: cost, constraints, values, dual of the first constraint, unique
    "centre": (H + 4 * cp.sum_squares(t - 1), [], {t: [2, -0.5, 0.75], b: 10}, None, True),
    "differences": (H + 8 * cp.tv(t), [], {t: [2, -0.25, -0.25]}, None, True),
    "groups": (K + 20 * GROUPS, [], {t: [1.5, 2, 0]}, None, True),
    "group budget": (K, [GROUPS <= 2.5], {t: [1.5, 2, 0]}, 20, True),
    "one norm": (K, [cp.norm(t[:2]) <= 2.5], {t: [1.5, 2, 0.5]}, 20, True),
    "a norm of zero": (K, [cp.norm(t[:2]) <= 0], {t: [0, 0, 0.5]}, 40, True),
    "a group on its knot": (K + 40 * cp.norm(t[:2]), [], {t: [0, 0, 0.5]}, None, True),
    "a square of zero": (K, [cp.sum_squares(t) <= 0], {t: [0, 0, 0]}, math.inf, True),
    "a norm that only touches": (
        cp.sum_squares(t - np.array([0, 1, 0])),
        [cp.norm(t) <= 1, t[0] >= 1],
        {t: [1, 0, 0]},
        math.inf,
        True,
    ),
    "max norm": (H, [cp.norm_inf(t) <= 1], {t: [1, -1, 0.5]}, 24, True),
    "slack max norm": (H, [cp.norm_inf(t) <= 9], {t: [3, -2, 0.5]}, 0, True),
    "Huber": (cp.sum(cp.huber(OUTLIER, 1)), [s <= 1], {s: 1, b: 0.25}, 5, True),
    "median": (cp.norm1(OUTLIER) / 2, [], {s: 1, b: 0}, None, True),
    "many medians": (cp.norm1(b - np.array([1, 2, 5, 9])), [], {b: 2}, None, False),
    "Chebyshev": (cp.max(cp.abs(OUTLIER)), [], {s: 10, b: -13.5}, None, True),
    "hinge": (cp.mean(cp.pos(1 - MARGINS)) + s**2 / 8, [], {s: 1, b: 0}, None, True),
    "squared hinge": (cp.sum_squares(cp.pos(1 - MARGINS)), [], {s: 1, b: 0}, None, False),
    "insensitive": (cp.pos(cp.abs(b - 5) - 2), [], {b: 3}, None, False),
    "Poisson": (poisson([1, 3, 4, 12]), [], {s: LN4, b: LN2}, None, True),
    "Poisson knot": (poisson([1, 3, 4, 12]) + 1.5 * cp.abs(s), [], {s: 0, b: LN5}, None, True),
    "Poisson budget": (poisson([1, 3, 4, 12]), [cp.abs(s) <= 0], {s: 0, b: LN5}, 1.5, True),
    "gamma": (
        cp.mean(LEVELS + cp.multiply([1, 3, 4, 12], cp.exp(-LEVELS))),
        [],
        {s: LN4, b: LN2},
        None,
        True,
    ),
    "softmax": (
        cp.log_sum_exp(t) - np.array([1, 1, 2]) @ t / 4,
        [],
        {t: [exactly(lambda k: k * mpmath.log(2) / 3, k) for k in (-1, -1, 2)]},
        None,
        False,
    ),
    "an exponential limit": (-s, [cp.exp(s) <= 5], {s: LN5}, 0.2, True),
    "square-root lasso": (
        cp.norm(H_X @ t + b - H_Y) + cp.norm1(t),
        [],
        {t: [3, -2, 0.5]},
        None,
        True,
    ),
    "basis pursuit": (cp.norm1(t), [H_X[:2] @ t == H_Y[:2]], {t: [13, -0.75, -0.75]}, None, False),
    "denoising": (cp.norm1(t), [H <= 3], {t: [2.5, -1.5, 0]}, 0.25, True),
    "a disc": (-s - b, [cp.norm(cp.hstack([s, b])) <= 1], {s: ROOT_HALF}, 2 * ROOT_HALF, True),
    "an edge": (-s - b, [s + b <= 1, s >= 0, b >= 0], {s: 0.5, b: 0.5}, 1, False),
    "feasibility": (cp.Constant(0), [cp.sum(t) >= 3], {t: [1, 1, 1]}, 0, False),
    "no limit": (H, [t <= np.array([1, np.inf, np.inf])], {t: [1, -2, 0.5]}, None, True),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(name):
    cost, constraints, values, dual, unique = KNOWN[name]
    problem = cp.Problem(cp.Minimize(cost), constraints)
    result = cr.solve(problem)
    assert (result.status, result.unique, problem.status) == ("exact", unique, "optimal")
    for variable, value in values.items():
        assert np.array(result[variable]).tolist() == variable.value.tolist() == value
        assert not np.signbit(variable.value[variable.value == 0]).any()
    assert problem.value == result.objective == pytest.approx(problem.objective.value, abs=1e-12)
    assert dual is None or constraints[0].dual_value == dual


X, Y = linear_data(30, 4)
W = np.arange(30) % 3 + 1.0
theta = cp.Variable(4)
RESIDUAL = X @ theta - Y
LOSSES = [
    cp.sum_squares(RESIDUAL),
    cp.norm(Y - X @ theta) ** 2,
    cp.sum(cp.square(theta @ X.T - Y)),
    30 * cp.mean((sparse.csr_array(X) @ theta - Y) ** 2),
    9 * cp.sum_squares(RESIDUAL / 3),
    cp.quad_form(RESIDUAL, np.eye(30)),
    cp.quad_over_lin(cp.Parameter((30, 4), value=X) @ theta - Y, 3) * 3,
    sum((X[i] @ theta - Y[i]) ** 2 for i in range(30)),
    (W / cp.Constant(3)) @ cp.square(RESIDUAL) + (3 - W) @ cp.abs(RESIDUAL) ** 2 / 3,
]
RIDGES = [cp.sum_squares(theta), cp.norm(theta, 2) ** 2, cp.quad_form(theta, np.eye(4))]
LASSOS = [
    cp.norm1(theta),
    cp.sum(cp.pos(theta) + cp.neg(theta)),
    cp.norm(np.eye(4) @ theta, 1),
    cp.sum(cp.maximum(theta, -theta)),
    sum(cp.norm(theta[j : j + 1]) for j in range(4)),
]


@pytest.mark.parametrize("k", range(len(LOSSES)))
def test_spellings_give_the_same_bits(k):
    ridge = cr.solve(cp.Problem(cp.Minimize(LOSSES[k] + 0.3 * RIDGES[k % len(RIDGES)])))
    assert ridge[theta].tolist() == list(map(float, ridge_in_fractions(X, Y, 0.3)))
    lasso = cr.solve(cp.Problem(cp.Maximize(-LOSSES[k] - 60 * LASSOS[k % len(LASSOS)])))
    named = cr.Problem(cr.SquaredLoss(X, Y, intercept=False) + 60 * cr.L1()).solve()
    assert (lasso[theta].tolist(), -lasso.objective) == (named.coef.tolist(), named.objective)


THIRDS = fractions(np.round(X * 8)) / 3
NAMED = {
    "fractions": cr.Problem(
        cr.SquaredLoss(THIRDS, Y, sample_weight=fractions(W) / 7)
        + Fraction(1, 3) * cr.L2([1, 2, 0, 0.1]),
        [
            cr.Linear([Fraction(1, 3), 1, 0, 0], upper=Fraction(7, 10)),
            cr.Bounds(lower=Fraction(1, 7)),
        ],
    ),
    "standardize": cr.Problem(
        cr.SquaredLoss(X, Y) + 9 * cr.L1(standardize=True), [cr.L2(standardize=True) <= 1]
    ),
    "summary": cr.Problem(cr.SquaredLoss(cr.Summary(X, Y, sample_weight=W)), [cr.L1() <= 2]),
    "sparse": cr.Problem(cr.SquaredLoss(sparse.csr_array(X * (X > 1)), Y), [cr.Zero([1])]),
    "logistic": cr.Problem(cr.LogisticLoss(THIRDS, Y > 4, sample_weight=W - 1) + 0.01 * cr.L1()),
    "knot": cr.Problem(G, [cr.L1() <= 0]),
}


@pytest.mark.parametrize("name", NAMED)
def test_a_named_problem_and_its_cvxpy_form_agree_to_the_bit(name):
    named, literal = NAMED[name].solve(), NAMED[name].to_cvxpy()
    result = cr.solve(literal)
    assert result[literal.var_dict["coef"]].tolist() == named.coef.tolist()
    assert (result[literal.var_dict["intercept"]], result.objective) == (
        named.intercept,
        named.objective,
    )
    assert named.lam is None or literal.constraints[0].dual_value == named.lam
    assert literal.solve(solver="CLARABEL") == pytest.approx(named.objective, rel=1e-6)


def test_a_named_terms_expression_is_what_is_proved(monkeypatch):
    monkeypatch.setattr(cr.L2, "expression", lambda self, variables, loss: cp.norm1(variables.coef))
    loss = cr.SquaredLoss(H_X, H_Y)
    assert cr.Problem(loss + 8 * cr.L2()).solve().coef.tolist() == [2, -1, 0]
    assert cr.Problem(loss, [cr.L2() <= 3]).solve().lam == 8
    monkeypatch.setattr(cr.L2, "expression", lambda self, variables, loss: cp.tv(variables.coef))
    assert cr.Problem(loss + 8 * cr.L2()).solve().coef.tolist() == [2, -0.25, -0.25]


@pytest.mark.parametrize("goal", [cp.Minimize, lambda cost: cp.Maximize(-cost)])
def test_duals_have_cvxpys_shapes_and_signs(goal):
    rng = np.random.default_rng(0)
    M = cp.Variable((3, 2))
    constraints = [
        cp.sum(M, axis=0) == np.array([1, -1]),
        cp.Constant(0.25) == 2 * M[0, 0],
        -3 * M[1:] <= 1.2,
        cp.NonNeg(M[2:, 1] - M[1:2, 1]),
        cp.abs(M[1] - 0.1) <= 0.55,
    ]
    problem = cp.Problem(goal(cp.sum_squares(M - 3 * rng.normal(size=(3, 2)))), constraints)
    problem.solve(solver="CLARABEL")
    theirs = [constraint.dual_value for constraint in constraints]
    cr.solve(problem)
    assert sum(np.count_nonzero(c.dual_value) for c in constraints) >= 4
    for constraint, dual in zip(constraints, theirs, strict=True):
        assert np.shape(constraint.dual_value) == constraint.shape
        assert constraint.dual_value == pytest.approx(dual, abs=1e-5)
    assert type(constraints[1].dual_value) is float


def test_attributes_and_parameters():
    low = np.array([[0, -np.inf], [1, -1]])
    M, up, down = (
        cp.Variable((2, 2), bounds=[low, 2]),
        cp.Variable(nonneg=True),
        cp.Variable(2, nonpos=True),
    )
    target = cp.Parameter((2, 2))
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(M - target) + (up + 1) ** 2 + cp.norm1(down - [1, -1]))
    )
    for target.value, nearest in (
        (np.full((2, 2), -5), [[0, -5], [1, -1]]),
        (np.array([[3, 1], [0, 0.5]]), [[2, 1], [1, 0.5]]),
    ):
        result = cr.solve(problem)
        assert (result[M].tolist(), result[up], result[down].tolist()) == (nearest, 0, [0, -1])


@pytest.mark.parametrize(
    ("cost", "constraints", "error", "cause"),
    [
        (t[0], [t[1] >= t[0]], cr.NoMinimizerError, r"unbounded.*t\[0\]"),
        (cp.norm(t) - 2 * t[1], [], cr.NoMinimizerError, r"unbounded.*t\[1\]"),
        (poisson([1, 3, 0, 0]), [], cr.NoMinimizerError, "not attained.*in s"),
        (cp.sum(cp.logistic(-MARGINS)), [], cr.NoMinimizerError, "not attained"),
        (cp.norm(cp.hstack([s, 1])) - s, [], cr.NoMinimizerError, "not attained"),
        (cp.log_sum_exp(t) - t[0] / 2 - t[1] / 2, [], cr.NoMinimizerError, "not attained"),
        (s, [t >= 1, s >= 0, cp.sum(t) <= 2], cr.InfeasibleError, r"\[0\].*with constraints\[2\]"),
        (-s, [t >= 1, cp.norm(t) <= 1], cr.InfeasibleError, "limit.* is 1.7320508075688774"),
        (s, [cp.exp(s) <= 0], cr.InfeasibleError, "exp"),
        (s, [cp.Variable(name="p", nonneg=True) <= -1], cr.InfeasibleError, "bounds of p"),
        (s, [cp.square(s) <= b], cr.NotCertifiedError, "no answer is proved.*runs off"),
    ],
    ids=range(11),
)
def test_an_error_names_its_cause_and_sets_nothing(cost, constraints, error, cause):
    problem = cp.Problem(cp.Minimize(cost), constraints)
    for variable in problem.variables():
        variable.value = np.full(variable.shape, 7.0)
    with pytest.raises(error, match=cause):
        cr.solve(problem)
    assert problem.status is problem.value is None
    assert all((variable.value == 7).all() for variable in problem.variables())
    assert all(constraint.dual_value is None for constraint in constraints)


def test_a_result_stays_as_it_is_and_prints():
    result = cr.solve(cp.Problem(cp.Minimize(H + 8 * cp.norm1(t))))
    t.value[0] = 99
    assert result[t].tolist() == [2, -1, 0] and type(result[b]) is float
    assert result.error_bound == math.ulp(10) / 2
    assert "t[1]      -1" in str(result) == str(pickle.loads(pickle.dumps(result)))
    with pytest.raises(cr.InputError, match="variables: t, b"):
        result[s]
    with pytest.raises(cr.InputError, match="its own solve"):
        cr.solve(NAMED["knot"])


@pytest.mark.parametrize("shape", ["median", "quantile", "huber", "hinge", "chebyshev"])
def test_rows_that_are_left_out_change_nothing(monkeypatch, shape):
    rng = np.random.default_rng(1)
    A, y = rng.integers(-2, 3, (70, 3)), rng.integers(-4, 5, 70)
    r = A @ t + b - y
    cost = {
        "median": cp.norm1(r),
        "quantile": cp.sum(cp.maximum(r / 4, -3 * r / 4)) + cp.norm1(t),
        "huber": cp.sum(cp.huber(r, 2)),
        "hinge": cp.sum_squares(cp.pos(r)) + cp.sum_squares(t) - b,
        "chebyshev": cp.norm_inf(r),
    }[shape]

    def answer():
        result = cr.solve(cp.Problem(cp.Minimize(cost)))
        return result[t].tolist(), result[b], result.objective, result.unique

    monkeypatch.setattr("cvxreg.search.working_set._FEW_ENTRIES", 0)
    screened = answer()
    monkeypatch.setattr("cvxreg.search.working_set._WIDE", np.inf)
    assert answer() == screened
