"""The verdict depends on the problem, and not on a constant in y, the units or the spelling."""

from functools import partial

import cvxpy as cp
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model as lm

import cvxreg as cr
from cvxreg.model.summary import Summary

#: The diagnosis comes after the verdict, and would take most of the time.
verdict = partial(cr.check, diagnose=False)


def minimize(cost, *constraints):
    return cp.Problem(cp.Minimize(cost), list(constraints))


def held(problem, values, **options):
    for variable, value in values.items():
        variable.value = np.asarray(value, dtype=float)
    return verdict(problem, **options)


@pytest.mark.parametrize(
    ("coef", "passed"), [((0, 0, 0), False), ((3, -2, 0.5), False), ((1.501, -1, 0.25), True)]
)
def test_an_intercept_does_not_set_the_scale(H, coef, passed):
    problem = cr.Problem(H.replace(y=H.y + 5000) + 4 * cr.L2())
    assert verdict(problem, coef, 5010, rtol=1e-3).passed is passed


def test_nor_does_a_variable_that_is_added_to_every_row():
    x, slope, b = np.array([-1, 0, 1]), cp.Variable(), cp.Variable()
    problem = minimize(cp.sum_squares(slope * x + b - (1e7 + 5 * x)))
    assert held(problem, {slope: -4, b: 1e7}).digits == 0
    assert held(problem, {slope: 5, b: 1e7})


def test_a_zero_column_leaves_the_other_norms_in_force():
    t = cp.Variable(3)
    problem = minimize(cp.sum_squares(np.array([[1e7, 0, 0], [0, 1, 0]]) @ t - 1))
    assert not held(problem, {t: [0, 1, 0]})
    assert held(problem, {t: [1e-7, 1, 99]})


def test_a_tiny_truth_is_not_noise():
    x, y = cp.Variable(2), np.array([1e-15, 2e-15])
    problem = minimize(cp.sum_squares(x - y))
    assert not held(problem, {x: -1e6 * y}) and not held(problem, {x: 1.001 * y})
    assert held(problem, {x: (1 + 1e-9) * y})


@pytest.mark.parametrize(
    ("value", "passed"), [(1e8, False), (0, False), (0.7, False), (0.70710678, True)]
)
def test_nor_is_one_that_a_budget_holds_far_from_the_data(value, passed):
    x = cp.Variable(2)
    problem = minimize(cp.sum_squares(np.eye(2) @ x - 1e15), cp.sum_squares(x) <= 1)
    assert held(problem, {x: [value, value]}).passed is passed


@pytest.mark.parametrize("excess", [1, 700, 800, 1e30, 1e300, np.inf])
@pytest.mark.parametrize("origin", [0, 1e4])
def test_overflow_is_not_feasible(origin, excess, recwarn):
    x = cp.Variable()
    problem = cp.Problem(cp.Maximize(x), [cp.exp(x - origin) <= 2])
    report = held(problem, {x: origin + excess}, objective_rtol=1e-5)
    assert not report and not report.constraint_violation <= 0 and not recwarn
    assert held(problem, {x: origin + np.log(2) - 1e-6}, objective_rtol=1e-5)


@pytest.mark.parametrize("limit", [cr.L2() <= 15, cr.L1() <= 6, cr.Bounds(-4, 4)])
def test_a_column_that_hardly_matters_is_still_limited(H, limit):
    problem = cr.Problem(H.replace(X=H.X * [1, 1, 1e-12]), [limit])
    best = problem.solve()
    assert verdict(problem, best.coef * (1 + 1e-8), best.intercept)
    report = verdict(problem, [*best.coef[:2], 100], best.intercept)
    assert not report and "not feasible" in str(report)


def test_a_constraint_with_large_numbers_lends_no_tolerance():
    x = cp.Variable(5)
    rows = [x[0] + x[1] >= 1, x[1] + x[2] >= 2, x[2] + x[3] >= 3, 1e9 * (x[4] + x[0]) >= 1e9]
    problem = minimize(np.array([3, 2, 5, 1, 0.5]) @ x, x >= 0, *rows)
    assert held(problem, {x: [0, 2, 1e-9, 3, 1]})
    assert not held(problem, {x: [0, 2, 0, 3.01, 1]})


@pytest.mark.parametrize("level", [0, 1e7])
def test_a_constant_y_lends_no_tolerance(data, level):
    problem = cr.Problem(cr.SquaredLoss(data[0], np.full(50, level)))
    assert verdict(problem, [1e-9, 0, 0, 0], level)
    assert not verdict(problem, [1e-3, 0, 0, 0], level)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_square_whose_weight_overflows(unit):
    x = cp.Variable(2)
    problem = minimize(cp.sum_squares(unit * x - np.array([1, 2])))
    assert held(problem, {x: [1 / unit, 2 / unit]})
    assert not held(problem, {x: [1.01 / unit, 2 / unit]})


def draw(seed):
    """In multiples of 2⁻⁸, so that adding a constant or changing the units rounds nothing."""
    rng = np.random.default_rng(seed)
    X = np.round(256 * (rng.normal(size=(12, 3)) + rng.integers(-3, 4, 3))) / 256
    y = np.round(256 * (X @ rng.normal(size=3) + rng.normal(size=12))) / 256
    return X, y, np.eye(3)[rng.integers(3)] * 10 ** rng.uniform(-5, -1)


KINDS = {
    "least squares": lambda X, y, s, w: cr.Problem(cr.SquaredLoss(X, y)),
    "ridge": lambda X, y, s, w: cr.Problem(cr.SquaredLoss(X, y) + 4 * cr.L2(w**2)),
    "lasso": lambda X, y, s, w: cr.Problem(cr.SquaredLoss(X, y) + 4 * s * cr.L1(w)),
    "empty lasso": lambda X, y, s, w: cr.Problem(cr.SquaredLoss(X, y) + 4096 * s * cr.L1(w)),
    "budget": lambda X, y, s, w: cr.Problem(cr.SquaredLoss(X, y), [cr.L1(w) <= s / 4]),
    "huber": lambda X, y, s, w: cr.Problem(cr.HuberLoss(X, y, s) + cr.L2(w**2)),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=4)
@given(
    seed=st.integers(0, 999),
    shift=st.sampled_from([0, -5000, 2**24, 2**36]),
    powers=st.lists(st.integers(-60, 60), min_size=4, max_size=4),
    zero_columns=st.integers(0, 1),
)
@pytest.mark.sampled(2)
def test_the_error_survives_a_shift_new_units_and_a_zero_column(
    kind, seed, shift, powers, zero_columns
):
    X, y, miss = draw(seed)
    problem = KINDS[kind](X, y, 1, np.ones(3))
    best = problem.solve()
    error = verdict(problem, best.coef + miss, best.intercept).error

    unit, *units = 2.0 ** np.array(powers)
    X, weights = (
        np.pad(X * units, [(0, 0), (0, zero_columns)]),
        np.array(units + [1] * zero_columns),
    )
    changed = KINDS[kind](X, (y + shift) * unit, unit, weights)
    coef = np.pad((best.coef + miss) * unit / units, (0, zero_columns))
    report = verdict(changed, coef, (best.intercept + shift) * unit)
    assert error > 0 and report.error == pytest.approx(error, rel=1e-6)


def ridges(X, y, coef, intercept):
    """The reports on one answer to many spellings of a ridge problem."""
    t, b, z, squares = cp.Variable(3), cp.Variable(), cp.Variable(4), cp.sum_squares
    n, ones, residuals = len(y), np.column_stack([X, np.ones(len(y))]), X @ t + b - y
    for data in ((X, y), (sparse.csr_array(X), y), (Summary(X, y),)):
        yield verdict(cr.Problem(cr.SquaredLoss(*data) + 4 * cr.L2()), coef, intercept)
    for data in ((ones, y), (Summary(ones, y),)):
        loss = cr.SquaredLoss(*data, intercept=False)
        yield verdict(cr.Problem(loss + 4 * cr.L2([1, 1, 1, 0])), [*coef, intercept])
    for cost in (
        squares(residuals) + 4 * squares(t),
        (4 * cp.norm(t) ** 2 + squares(y - b - X @ t)) / 7,
        sum(cp.square(X[i] @ t + b - y[i]) for i in range(n)) + cp.quad_form(t, 4 * np.eye(3)),
        squares(residuals[:5]) + squares(2 * residuals[5:]) / 4 + squares(2 * np.eye(3) @ t),
        squares(ones @ z - y) + 4 * squares(z[:3]),
        squares(np.vstack([ones, 2 * np.eye(3, 4)]) @ z - np.pad(y, (0, 3))),
    ):
        yield held(minimize(cost), {t: coef, b: intercept, z: [*coef, intercept]})


@settings(max_examples=2)
@given(seed=st.integers(0, 999), shift=st.sampled_from([2**24, 0]))
def test_the_error_is_the_same_in_every_spelling(seed, shift):
    X, y, miss = draw(seed)
    best = cr.Problem(cr.SquaredLoss(X, y + shift) + 4 * cr.L2()).solve()
    first, *others = (r.error for r in ridges(X, y + shift, best.coef + miss, best.intercept))
    assert first > 0 and others == pytest.approx([first] * 10, rel=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        lambda X, y: cr.QuantileLoss(X, y + 2**24, 0.25),
        lambda X, y: cr.SquaredLoss(X, np.column_stack([y + 2**24, y * 2**20])),
        lambda X, y: cr.LogisticLoss(X, y > 4, offset=np.full(50, 1e4)),
        lambda X, y: cr.HingeLoss(X, y > 4, offset=np.full(50, 1e4)),
        lambda X, y: cr.TweedieLoss(X, np.exp(y / 4), 1.5, offset=np.full(50, 30)),
        lambda X, y: cr.MultinomialLoss(
            X, np.digitize(y, [2, 5]), offset=np.tile([0, 30, -30], (50, 1))
        ),
    ],
    ids=["quantile", "targets", "logistic", "hinge", "tweedie", "multinomial"],
)
def test_a_named_problem_and_its_cvxpy_form_agree(data, make):
    problem = cr.Problem(make(*data[:2]) + 0.01 * cr.L2())
    best, written = problem.solve(), problem.to_cvxpy()
    answer = {"coef": best.coef * (1 + 1e-4), "intercept": best.intercept}
    named = verdict(problem, **answer)
    report = held(written, {each: answer[each.name()] for each in written.variables()})
    assert 0.99e-4 < named.error < 1e-3 and report.error == pytest.approx(named.error, rel=1e-6)


def shifted_problems(y):
    """Where no one variable of the cost is the intercept. Each comes with a variable to spoil."""
    X, groups = draw(0)[0], np.eye(3)[np.arange(12) % 3]
    t, g, b, r = cp.Variable(3), cp.Variable(3), cp.Variable(), cp.Variable(12)
    yield t, minimize(cp.sum_squares(X @ t + groups @ g - y))
    yield t, minimize(cp.sum_squares(X @ t + groups @ g + b - y))
    yield g, minimize(cp.sum_squares(groups @ g - y))
    yield r, minimize(cp.sum_squares(r - y) + cp.tv(r))
    yield r, minimize(cp.sum_squares(r - y), cp.diff(r) >= 0)
    yield t, minimize(cp.sum_squares(r) + cp.sum_squares(t), r == X @ t + b - y)
    yield t, minimize(cp.sum_squares(r - y), r == X @ t + b)
    yield t, minimize(cp.sum(r), X @ t + b - y <= r, y - X @ t - b <= r)
    yield t, minimize(cp.max(cp.abs(X @ t + b - y)))


def test_a_constant_in_y_hides_nothing_however_it_is_absorbed():
    errors = {0: [], 2**20: []}
    for shift, found in errors.items():
        for variable, problem in shifted_problems(draw(0)[1] + shift):
            cr.solve(problem)
            found.append(
                held(problem, {variable: variable.value + 1e-3 * np.eye(variable.size)[0]}).error
            )
    assert min(errors[0]) > 1e-5 and errors[2**20] == pytest.approx(errors[0], rel=1e-4)


@pytest.mark.parametrize(
    "cost",
    [
        lambda r, w: cp.sum(cp.huber(cp.multiply(w, r))),
        lambda r, w: sum(cp.square(w[i] * r[i]) for i in range(12)),
        lambda r, w: cp.sum(cp.maximum(0.3 * r, -0.7 * r)),
        lambda r, w: cp.quad_form(r, np.diag(w) + 0.01),
        lambda r, w: cp.log_sum_exp(cp.hstack([r, -r])),
    ],
    ids=["weights", "row by row", "pinball", "correlated", "soft maximum"],
)
def test_an_intercept_is_found_in_rows_that_were_scaled(cost):
    (X, y, _), slope, b = draw(0), cp.Variable(), cp.Variable()
    problem = minimize(cost(slope * X[:, 0] + b - (y + 1e7), np.linspace(1, 2, 12)))
    cr.solve(problem)
    assert held(problem, {slope: slope.value * (1 + 1e-7), b: b.value * (1 + 1e-7)})
    assert not held(problem, {slope: slope.value * 1.001})


@pytest.mark.parametrize(
    "cost",
    [
        lambda A, y, z: cp.sum_squares(A @ z - y),
        lambda A, y, z: cp.sum(cp.huber(A @ z - y)),
        lambda A, y, z: cp.quad_form(A @ z - y, np.eye(12) + 0.01),
        lambda A, y, z: cp.quad_form(z, A.T @ A) - 2 * (y @ A) @ z + cp.norm1(z[1:]),
        lambda A, y, z: cp.sum_squares(A @ z) - 2 * (y @ A) @ z,
    ],
    ids=["squares", "huber", "correlated", "gram matrix", "multiplied out"],
)
@pytest.mark.parametrize("shift", [5000, 1e7])
def test_a_column_of_ones_that_is_weighted_or_hidden_hides_no_error(cost, shift):
    (X, y, _), z, w = draw(0), cp.Variable(4), np.linspace(1, 2, 12)
    problem = minimize(cost(sm.add_constant(X) * w[:, None], (y + shift) * w, z))
    best = cr.solve(problem)[z]
    assert held(problem, {z: best * (1 + 1e-7)})
    assert not held(problem, {z: best * [1, 1.0001, 1.0001, 1.0001]})


@pytest.mark.parametrize("limits", [[], [cr.Bounds(-9)], [cr.L2() <= 1e20]], ids=range(3))
@pytest.mark.parametrize("blur", [0, 0.3], ids=["dummies", "shares"])
def test_columns_that_add_up_to_one_hide_no_error_in_another(blur, limits):
    X, y, _ = draw(0)
    shares = (np.eye(3) * (1 - blur) + np.roll(np.eye(3), 1, 0) * blur)[np.arange(12) % 3]
    loss = cr.SquaredLoss(np.column_stack([shares, X]), y + 1e7, intercept=False)
    problem = cr.Problem(loss, limits)
    coef = np.linalg.lstsq(loss.X, loss.y)[0]
    assert verdict(problem, coef)
    assert not verdict(problem, coef + 1e-3 * np.eye(6)[3])


def test_a_fit_of_residuals_or_of_a_rounded_constant_passes(data):
    X, y = data[0], data[1] + 1e5
    for target in (y - lm.LinearRegression().fit(X, y).predict(X), (y + 0.3) * 0.3 / (y + 0.3)):
        model = lm.LinearRegression().fit(X, target)
        cr.assert_optimal(cr.Problem(cr.SquaredLoss(X, target)), model.coef_, model.intercept_)


def test_a_column_far_from_zero_hides_no_error_in_another(data):
    X, y, _, _ = data
    problem = cr.Problem(cr.SquaredLoss(X + np.array([1e7, 0, 0, 0]), y))
    best = problem.solve()
    assert not verdict(problem, best.coef * [1, 0.99, 1, 1], best.intercept)


def test_an_outlier_hides_no_error_in_an_empty_fit():
    problem = cr.Problem(cr.QuantileLoss(range(7), [1, 2, 3, 4, 5, 6, 1e12], 0.5) + 99 * cr.L1())
    assert verdict(problem, [1e-9], 4)
    assert not verdict(problem, [0.01], 4) and not verdict(problem, [0], 4.01)


def test_a_slope_that_is_only_rounding_noise_counts_as_zero():
    x = np.arange(-3, 4) * 0.1 + 0.3
    problem = cr.Problem(cr.SquaredLoss(x, np.arange(-3, 4) ** 2))
    assert problem.solve().coef[0] != 0 and verdict(problem, [0], 4)


@pytest.mark.parametrize("mean", [0, 1e4, 1e8])
def test_real_solvers_pass_when_y_has_a_large_mean(data, mean):
    X, y = data[0], data[1] + mean
    loss, ones = cr.SquaredLoss(X, y), np.column_stack([X, np.ones(50)])
    for penalty, model in (
        (0 * cr.L2(), lm.LinearRegression()),
        (4 * cr.L2(), lm.Ridge(4)),
        (40 * cr.L1(), lm.Lasso(0.4, tol=1e-10)),
        (4000 * cr.L1(), lm.Lasso(40)),
    ):
        cr.assert_optimal(cr.Problem(loss + penalty), model.fit(X, y).coef_, model.intercept_)
    for z in (np.linalg.lstsq(ones, y)[0], sm.OLS(y, ones).fit().params):
        cr.assert_optimal(cr.Problem(loss), z[:-1], z[-1])
        cr.assert_optimal(cr.Problem(cr.SquaredLoss(ones, y, intercept=False)), z)


@pytest.mark.parametrize("mean", [0, 1e4, 1e6])
@pytest.mark.parametrize("penalty", [4 * cr.L2(), 40 * cr.L1(), 4000 * cr.L1()], ids=range(3))
def test_so_does_clarabel(data, mean, penalty):
    written = cr.Problem(cr.SquaredLoss(data[0], data[1] + mean) + penalty).to_cvxpy()
    written.solve(solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
    cr.assert_optimal(written)


def test_a_mean_too_large_for_floats_is_said_to_be_so(data):
    X, y = data[0], data[1] + 1e13
    *coef, intercept = np.linalg.lstsq(np.column_stack([X, np.ones(50)]), y)[0]
    report = verdict(cr.Problem(cr.SquaredLoss(X, y)), coef, intercept)
    assert abs(report.digits - report.expected_digits) < 2 and "ill-conditioned" in report.hint


@pytest.mark.parametrize("shape", [(), (3,)])
def test_the_mean_of_centred_data_is_judged_by_their_spread(shape):
    y = np.random.default_rng(0).normal(size=(50, *shape))
    y -= y.mean(axis=0)
    mean = cp.Variable(shape)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(mean - y)))
    for error, passes in ((0, True), (1e-3, False)):
        mean.value = y.mean(axis=0) + error
        assert verdict(problem).passed is passes
