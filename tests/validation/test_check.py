import gc
import json
import math
import pickle
import weakref
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cvxreg as cr
from cvxreg.model.summary import Summary

#: For tests of the verdict alone, in which the diagnosis would take most of the time.
verdict = partial(cr.check, diagnose=False)

TRUTH = np.array([3, -2, 0.5])


def test_the_exact_answer_passes_with_no_tolerance(H):
    report = cr.check(cr.Problem(H), TRUTH, 10, rtol=0)
    assert report.passed is True and report
    assert (report.digits, report.excess_objective, report.diagnoses) == (16, 0, ())


@pytest.mark.parametrize(("error", "passed"), [(2.9e-6, True), (3.1e-6, False)])
def test_the_error_is_relative_to_the_largest_coefficient(H, error, passed):
    report = cr.check(cr.Problem(H), [3, -2, 0.5 + error], 10)
    assert bool(report) is passed
    assert report.digits == pytest.approx(-math.log10(error / 3))


def test_excess_objective_survives_cancellation(H):
    report = cr.check(cr.Problem(H + 8 * cr.L1()), [2 + 2**-40, -1, 0], 10)
    assert report.excess_objective == 4 * 2.0**-80


def test_logistic_excess_objective(data):
    X, _, labels, w = data
    problem = cr.Problem(cr.LogisticLoss(X, labels, sample_weight=w) + 0.1 * cr.L2())
    margins = X.sum(axis=1) - 1
    value = np.average(np.logaddexp(0, margins) - labels * margins, weights=w) + 0.4
    excess = cr.check(problem, np.ones(4), -1, diagnose=False).excess_objective
    assert excess == pytest.approx(value - problem.solve().objective, rel=1e-12)


@pytest.mark.parametrize("power", [30, -30, 600])
def test_dropping_a_column_fails_at_any_scale(H, power):
    problem = cr.Problem(H.replace(X=H.X * [2.0**power, 1, 1]))
    assert cr.check(problem, [3 * 2.0**-power, -2, 0.5], 10)
    report = cr.check(problem, [0, -2, 0.5], 10, diagnose=False)
    assert not report and report.wrong_support == (0,)


def test_a_huge_intercept_hides_no_error(H):
    problem = cr.Problem(H.replace(y=H.y + 2**40))
    assert not cr.check(problem, [0, 0, 0], 10 + 2**40)
    assert cr.check(problem, TRUTH + 1e-6, 10 + 2**40 + 1e-3)


@pytest.mark.parametrize("unit", [1, 2.0**-60, 2.0**60])
def test_an_all_zero_truth_takes_its_scale_from_the_data(H, unit):
    problem = cr.Problem(H.replace(y=H.y * unit, intercept=False) + 100 * unit * cr.L1())
    assert verdict(problem, [1e-9 * unit, 0, 0])
    assert not verdict(problem, [1e-3 * unit, 0, 0])


def test_a_truth_that_is_only_rounding_noise_counts_as_zero(data):
    X, y, _, _ = data
    X, y = X - X.mean(axis=0), y - y.mean()
    largest = 2 * abs(X.T @ y).max() * (1 - 2**-51)
    problem = cr.Problem(cr.SquaredLoss(X, y) + largest * cr.L1())
    assert problem.solve().coef.any()
    assert cr.check(problem, np.zeros(4), 0.0)


def test_a_tiny_ridge_solution_is_not_noise(H):
    problem = cr.Problem(H.replace(intercept=False) + 1e30 * cr.L2())
    assert not verdict(problem, 2 * problem.solve().coef)


@pytest.mark.parametrize(
    ("coef", "passed"),
    [((1, 1), True), ((2, 0), True), ((0.3, 1.7 + 1e-9), True), ((3, -1), False), ((1, 0), False)],
)
def test_any_lasso_minimizer_passes(H, coef, passed):
    twins = H.replace(X=H.X[:, [0, 0]], names=None)
    report = verdict(cr.Problem(twins + 8 * cr.L1()), coef, 10)
    assert report.passed is passed
    assert not passed or report.wrong_support == ()


def test_a_far_minimizer_passes_but_lends_no_tolerance(H):
    problem = cr.Problem(H.replace(X=H.X[:, [0, 0]], names=None))
    assert cr.check(problem, [2**40 + 3, -(2**40)], 10)
    assert not verdict(problem, [2**40 + 4, -(2**40)], 10)


def test_minimizers_may_trade_with_the_intercept(data):
    X, _, labels, _ = data
    dummies = np.eye(2)[np.arange(50) % 2]
    problem = cr.Problem(cr.LogisticLoss(np.column_stack([X, dummies]), labels))
    best = problem.solve()
    moved = best.coef + np.array([0, 0, 0, 0, 1, 1])
    assert cr.check(problem, moved, best.intercept - 1)
    assert not verdict(problem, moved, best.intercept)


@pytest.mark.parametrize(
    ("budget", "coef", "passed"),
    [
        (1, (3, 0, 0), True),
        (1, (0, 1e-12, 3), True),
        (1, (1.5, 0, 1.5), False),
        (1, (0, -2, 0), False),
        (3, (1, -2, 2), True),
    ],
)
def test_any_best_subset_passes(H, budget, coef, passed):
    loss = H.replace(X=H.X[:, [0, 1, 0]])
    assert verdict(cr.Problem(loss, [cr.L0() <= budget]), coef, 10).passed is passed


@pytest.mark.parametrize(
    ("constraint", "amount"),
    [
        (cr.L2() <= 13, 0.25),
        (cr.L1() <= 3, 2.5),
        (cr.L0() <= 1, 2),
        (cr.Zero([1]), 2),
        (cr.Bounds(-1.5, 2.75), 0.5),
        (cr.Linear([1, 1, 1], 2, 2), 0.5),
    ],
)
def test_constraint_violation(H, constraint, amount):
    report = verdict(cr.Problem(H, [constraint]), TRUTH, 10)
    assert not report and report.constraint_violation == amount
    assert report.excess_objective < 0


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, 1e308])
@pytest.mark.parametrize("loss", [cr.SquaredLoss, cr.LogisticLoss])
def test_a_wild_answer_fails_quietly(data, loss, bad, recwarn):
    X, _, labels, _ = data
    problem = cr.Problem(loss(X[:, [0, 0, 1]], labels) + 0.01 * cr.L1(), [cr.Bounds(-9, 9)])
    for report in (cr.check(problem, [bad, 0, 1], 0), cr.check(problem, [1, 0, 1], bad)):
        assert not report and report.digits == 0 and report.diagnoses == ()
        assert report.excess_objective > 1e300
        assert "FAIL" in str(report)
    assert not recwarn


def test_printed_digits(data):
    problem = cr.Problem(cr.SquaredLoss(*data[:2]) + 3 * cr.L2())
    best = problem.solve()
    coef, intercept = best.coef.round(3), round(best.intercept, 3)
    report = verdict(problem, coef, intercept)
    assert not report and "passes with decimals=3" in str(report)
    assert verdict(problem, coef, intercept, decimals=3)
    assert not verdict(problem, coef + 0.002, intercept, decimals=3)
    short = [float(f"{x:.3g}") for x in (*best.coef, best.intercept)]
    assert verdict(problem, short[:-1], short[-1], significant=3)
    assert not verdict(problem, short[:-1], short[-1], significant=5)


@pytest.mark.parametrize("high", [1.0, 0.3])
def test_expected_digits_predict_a_stable_method(high):
    rng = np.random.default_rng(0)
    X, y = cr.polynomial_features(rng.uniform(0.1, high, 20), 8, bias=True), rng.normal(size=20)
    problem = cr.Problem(cr.SquaredLoss(X, y, intercept=False))
    reports = []
    for _ in range(9):  # Any one order of the rows can be lucky in its rounding.
        rows = rng.permutation(20)
        Q, R = np.linalg.qr(np.asarray(X)[rows])
        reports.append(cr.check(problem, np.linalg.solve(R, Q.T @ y[rows]), diagnose=False))
    report = min(reports, key=lambda each: each.digits)
    assert report.expected_digits < 11
    assert abs(report.digits - report.expected_digits) < 2


def test_a_move_along_the_minimizers_costs_no_expected_digits(H):
    problem = cr.Problem(
        H.replace(X=H.X[:, [0, 0]], names=None, intercept=False), [cr.Linear([1, 1], 1, 1)]
    )
    assert cr.check(problem, [0.25, 0.75]).expected_digits > 15


@pytest.mark.parametrize("form", ["sparse", "summary", "fractions"])
def test_other_forms_of_data(data, form):
    X, y, _, _ = data
    loss = {
        "sparse": lambda: cr.SquaredLoss(sparse.csr_array(X), y),
        "summary": lambda: cr.SquaredLoss(Summary(X, y)),
        "fractions": lambda: cr.SquaredLoss([[Fraction(x) / 3 for x in row] for row in X], y),
    }[form]()
    problem = cr.Problem(loss + 5 * cr.L1())
    right, wrong = problem.solve(), cr.Problem(loss + 10 * cr.L1()).solve()
    assert cr.check(problem, right.coef, right.intercept).expected_digits > 13
    assert cr.check(problem, wrong.coef, wrong.intercept).cause == "lam_scaled ×2"


def test_forms_of_answer(H):
    problem = cr.Problem(H)
    by_name = {"x2": 0.5, "x0": 3, "x1": Fraction(-2)}
    for coef in (TRUTH[None], TRUTH[:, None], TRUTH.astype("f4"), by_name, pd.Series(by_name)):
        assert cr.check(problem, coef, np.array([10.0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"coef": [10, 3, -2, 0.5]}, "intercept on its own"),
        ({"coef": {"x0": 3, "x1": -2}}, "no entry for the column 'x2'"),
        ({"coef": ["3", "2", "1"]}, "not a real number"),
        ({"coef": TRUTH * 1j}, "not a real number"),
        ({"intercept": None}, "intercept holds None"),
        ({"intercept": [1, 2]}, "one number"),
        ({"rtol": -1}, "rtol"),
        ({"rtol": math.nan}, "rtol"),
        ({"decimals": 1.5}, "decimals"),
        ({"problem": "lasso"}, "must be a Problem"),
    ],
)
def test_bad_input(H, arguments, message):
    with pytest.raises(cr.InputError, match=message):
        cr.check(**{"problem": cr.Problem(H), "coef": TRUTH} | arguments)


def test_assert_optimal_shows_the_report(H):
    problem = cr.Problem(H.replace(names=["a", "b", "<c>\x1b[2J"]) + 8 * cr.L1())
    assert cr.assert_optimal(problem, [2, -1, 0], 10).passed
    with pytest.raises(AssertionError, match=r"(?s)should be zero +<c>.*no_penalty") as failure:
        cr.assert_optimal(problem, TRUTH, 10)
    assert "\x1b" not in str(failure.value)
    report = cr.check(problem, TRUTH, 10)
    assert "<c>" not in report._repr_html_()
    assert json.loads(json.dumps(report.to_dict()))["diagnoses"][0]["code"] == "no_penalty"
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_checking_does_not_keep_the_problem_alive(H):
    problem = cr.Problem(H + 8 * cr.L1())
    cr.check(problem, TRUTH, 10)
    watcher = weakref.ref(problem)
    del problem
    gc.collect()
    assert watcher() is None


def test_any_point_along_a_null_direction_passes():
    rng, levels = np.random.default_rng(0), np.arange(40) % 3
    X = np.column_stack([rng.normal(size=(40, 2)), np.eye(3)[levels], np.zeros(40)])
    dummies = cr.Problem(cr.SquaredLoss(X, rng.normal(size=40)))
    fit = dummies.solve()
    assert cr.check(dummies, fit.coef + np.array([0, 0, 1, 1, 1, 7]), fit.intercept - 1)
    classes = cr.Problem(cr.MultinomialLoss(X[:, :2], levels))
    fit = classes.solve()
    assert cr.check(classes, fit.coef - fit.coef[0], fit.intercept)
