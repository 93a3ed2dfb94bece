"""`check` on every loss and regularizer."""

from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cvxreg as cr

#: For tests of the verdict alone, in which the diagnosis would take most of the time.
verdict = partial(cr.check, diagnose=False)

DIFFERENCES = np.diff(np.eye(4), axis=0)
LOSSES = {
    "targets": lambda X, y, **k: cr.SquaredLoss(X, np.column_stack([y, np.sin(y)]), **k),
    "huber": lambda X, y, **k: cr.HuberLoss(X, y, 1, **k),
    "quantile": lambda X, y, **k: cr.QuantileLoss(X, y, 0.25, **k),
    "poisson": lambda X, y, **k: cr.PoissonLoss(X, np.exp(y / 4).round(), **k),
    "gamma": lambda X, y, **k: cr.GammaLoss(X, np.exp(y / 4), **k),
    "tweedie": lambda X, y, **k: cr.TweedieLoss(X, np.exp(y / 4).round(), 1.5, **k),
    "binomial": lambda X, y, **k: cr.BinomialLoss(X, 1 / (1 + np.exp(2 - y / 2)), **k),
    "hinge": lambda X, y, **k: cr.HingeLoss(X, y > 4, **k),
    "squared hinge": lambda X, y, **k: cr.HingeLoss(X, y > 4, True, **k),
    "multinomial": lambda X, y, **k: cr.MultinomialLoss(X, np.digitize(y, [2, 5]), **k),
}
REGULARIZERS = [
    cr.L2(),
    cr.L1(),
    cr.GroupNorm([[0, 1], [2, 3]]),
    cr.L1(operator=DIFFERENCES),
    cr.L2(center=[1, 0, 1, 0], operator=DIFFERENCES),
]


@pytest.mark.parametrize(("k", "kind"), list(enumerate(LOSSES)))
@pytest.mark.sampled(2)
def test_the_right_answer_passes_and_a_mean_for_a_sum_is_named(data, k, kind):
    X, y, _, w = data
    X = sparse.csr_array(X) if k % 3 == 0 else X
    loss = LOSSES[kind](X, y, sample_weight=w.round(1) if k % 2 else None)
    lam, r = (0.002 if loss.is_mean else 0.1), REGULARIZERS[k % 5]
    problem = cr.Problem(loss + lam * r)
    right, wrong = problem.solve(), cr.Problem(loss + 50 * lam * r).solve()
    report = cr.check(problem, right.coef, right.intercept, rtol=0)
    assert report and report.digits == 16 and report.expected_digits > 12
    assert abs(report.excess_objective) < 1e-13 and report.constraint_violation == 0
    assert report.true_coef.shape == right.coef.shape
    report = cr.check(problem, wrong.coef, wrong.intercept)
    assert not report and "lam_scaled ×50" in report.cause and "FAIL" in str(report)


@pytest.mark.parametrize(("intercept", "passed"), [(2, True), (2.4, True), (3, True), (3.1, False)])
def test_any_median_passes(intercept, passed):
    loss = cr.QuantileLoss([0, 0, 0, 0, 1], [1, 2, 3, 4, 9], 0.5)
    assert verdict(cr.Problem(loss), [9 - intercept], intercept).passed is passed


@pytest.mark.parametrize(("slope", "b", "passed"), [(1, 0, True), (5, 3, True), (2, 1.5, False)])
def test_any_separating_line_with_a_margin_passes(slope, b, passed):
    problem = cr.Problem(cr.HingeLoss([-2, -1, 1, 2], [0, 0, 1, 1]))
    assert verdict(problem, [slope], b).passed is passed


def test_a_shift_common_to_the_multinomial_intercepts_is_ignored(data):
    problem = cr.Problem(LOSSES["multinomial"](*data[:2]) + 0.01 * cr.L2())
    best = problem.solve()
    report = verdict(problem, best.coef, best.intercept + 7)
    assert report.digits > 14 and report.constraint_violation == 0
    assert report.true_intercept == pytest.approx(best.intercept + 7)
    assert verdict(problem, best.coef.round(2), (best.intercept + 0.123).round(2), decimals=2)
    assert not verdict(problem, best.coef, best.intercept + np.array([1e-3, 0, 0]))
    assert not verdict(problem, best.coef, best.intercept + 1e300)
    assert not verdict(problem, best.coef + 1, best.intercept)


def test_a_baseline_class_is_a_minimizer_too():
    x, y = [0] * 4 + [1] * 6, [0, 1, 2, 2, 0, 1, 1, 1, 2, 2]
    problem = cr.Problem(cr.MultinomialLoss(x, y))
    assert cr.check(problem, np.log([[1], [3], [1]]), np.log([1, 1, 2])).digits > 14
    assert not verdict(problem, np.log([[1], [3], [2]]), np.log([1, 1, 2]))
    with pytest.raises(cr.InputError, match="baseline class"):
        cr.check(problem, np.log([[3], [1]]), np.log([1, 2]))


def test_each_target_has_its_own_scale(H):
    problem = cr.Problem(H.replace(y=np.column_stack([H.y * 2**40, H.y])))
    coef, intercept = np.outer([2**40, 1], [3, -2, 0.5]), [10 * 2**40, 10]
    frame = pd.DataFrame(coef, columns=H.names).iloc[:, ::-1]
    for form in (coef, coef.T, coef.ravel(), frame, frame.T, frame.to_dict("list")):
        assert cr.check(problem, form, intercept)
    report = cr.check(problem, coef * [[1, 1, 1], [1, 1, 0]], intercept)
    assert not report and report.wrong_support == (5,) and "x2 for y1" in str(report)


def test_an_offset_is_no_part_of_the_scale(H):
    offset = np.array([1, -1, 3, 0]) * 2.0**40
    problem = cr.Problem(H.replace(y=H.y + offset, offset=offset, intercept=False) + 99 * cr.L1())
    assert cr.check(problem, [0, 0, 0]) and not verdict(problem, [0.01, 0, 0])


def test_best_subsets_with_kept_columns_and_several_rows(H):
    loss = H.replace(X=H.X[:, [0, 1, 0]], y=np.column_stack([H.y, -H.y]))
    problem = cr.Problem(loss, [cr.L0(keep=[1]) <= 1])
    for row, passed in (([3, -2, 0], True), ([0, -2, 3], True), ([1, -2, 2], False)):
        report = verdict(problem, np.outer([1, -1], row), [10, -10])
        assert (report.passed, report.constraint_violation) == (passed, not passed)


@pytest.mark.parametrize("penalty", [0, 1e4])
def test_a_tie_that_only_rounding_breaks_still_passes(penalty):
    """As a float, 0.1 is a little more than a tenth, which alone makes 2 the only minimizer."""
    loss = cr.QuantileLoss(np.zeros(10), range(1, 11), 0.1)
    problem = cr.Problem(loss + (penalty * cr.L2() if penalty else cr.L1()))
    assert problem.solve().intercept == 2 and problem.solve().unique
    assert verdict(problem, [0], 1) and "rounding" in str(verdict(problem, [1e-9], 1.5))
    assert not verdict(problem, [0], 0.99)
    nearby = cr.Problem(loss.replace(quantile=0.1 + 1e-12) + cr.L1())
    assert not verdict(nearby, [0], 1)


def test_the_same_in_plain_cvxpy():
    b = cp.Variable()
    residuals = np.arange(1, 11) - b
    problem = cp.Problem(cp.Minimize(0.1 * cp.sum(residuals) + cp.sum(cp.pos(-residuals))))
    for b.value, passed in ((1, True), (1.5, True), (2.01, False)):
        assert cr.check(problem).passed is passed


def test_printing_is_allowed_for_in_each_entry_of_any_minimizer():
    """The nearest minimizer is 0.008 away in the first entry, but another is within 0.005."""
    X = np.outer([1, 2], [1, 0.25, 0.25, 0.25, 0.25])
    problem = cr.Problem(cr.SquaredLoss(X, np.array([1, 2]) * 2.0098, intercept=False))
    assert cr.check(problem, [1] * 5, decimals=2)
    problem = cr.Problem(cr.SquaredLoss(X, np.array([1, 2]) * 2.0102, intercept=False))
    assert not cr.check(problem, [1] * 5, decimals=2)
