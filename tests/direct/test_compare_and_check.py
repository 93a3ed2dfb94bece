"""`compare` and `check` on CVXPY problems."""

import math

import cvxpy as cp
import numpy as np
import pytest
from core.samples import H_X, H_Y, linear_data

import cvxreg as cr

t, b = cp.Variable(3, name="t"), cp.Variable(name="b")
H = cp.sum_squares(H_X @ t + b - H_Y)
X, Y = linear_data(25, 3)
RESIDUAL = X @ t + b - Y
MATCHES = {
    "ridge": (lambda: cp.sum_squares(t), 3.3125, 4),
    "lasso": (lambda: cp.norm1(t), 3, 8),
    "differences": (lambda: cp.tv(t), 2.25, 8),
    "max norm": (lambda: cp.norm_inf(t), 1, 24),
    "elastic net": (lambda: cp.norm1(t) + cp.sum_squares(t) / 2, 2.125, 8),
    "negative": (lambda: cp.norm1(t) - 5, -2, 8),
}


@pytest.mark.parametrize("name", MATCHES)
@pytest.mark.sampled(2)
def test_C_to_lam_and_back(name):
    make, C, lam = MATCHES[name]
    r = make()
    t.value = np.full(3, 7.0)
    problems = [
        (cp.Problem(cp.Minimize(H), [r <= C]), r),
        (cp.Problem(cp.Minimize(H), [cp.Constant(C) >= make()]), make()),
        (cp.Problem(cp.Minimize(H + lam * r)), r),
        (cp.Problem(cp.Maximize(-H - r * cp.Parameter(nonneg=True, value=3 * lam) / 3)), make()),
    ]
    for problem, given in problems:
        both = cr.compare(problem, given)
        assert (both.C, both.lam, both.lam_range, both.coincide) == (C, lam, (lam, lam), True)
        assert both.constrained[t].tolist() == both.penalized[t].tolist()
        assert both.max_difference == 0 and "t[2]" in str(both)
        assert problem.status is None and (t.value == 7).all()
    assert not cr.compare(problems[0][0], r, lam=lam * (1 + 1e-12)).coincide
    assert not cr.compare(problems[2][0], r, C=C + 1e-12).coincide


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "loss",
    [
        cp.sum(cp.huber(RESIDUAL)),
        cp.norm1(RESIDUAL),
        cp.norm(RESIDUAL),
        cp.sum(cp.logistic(RESIDUAL) + cp.exp(-RESIDUAL)),
    ],
    ids=["huber", "median", "norm", "exponential"],
)
@pytest.mark.parametrize(
    "r", [cp.sum_squares(t), cp.norm(t[:2]) + cp.abs(t[2])], ids=["L2", "groups"]
)
def test_other_losses_coincide_too(loss, r):
    there = cr.compare(cp.Problem(cp.Minimize(loss), [r <= 0.5, t[0] >= 0]), r)
    back = cr.compare(cp.Problem(cp.Minimize(loss + there.lam * r), [t[0] >= 0]), r)
    assert there.coincide and back.coincide and there.lam > 0
    # Where both are linear along a ray, the rounding of λ moves the fit to one end of it.
    if loss.is_pwl() and not r.is_quadratic():
        assert there.max_difference > 0.1
    else:
        assert there.max_difference < 1e-13 and math.isclose(back.C, 0.5, rel_tol=1e-12)


def test_the_ends_of_a_path():
    r = cp.norm1(t)
    assert cr.compare(cp.Problem(cp.Minimize(H + 100 * r)), r).lam_range == (24, math.inf)
    slack = cr.compare(cp.Problem(cp.Minimize(H), [r <= 100]))
    assert (slack.lam, slack.coincide) == (0, True) and "slack" in slack.notes[0]
    none = cr.compare(cp.Problem(cp.Minimize(H), [cp.sum_squares(t) <= 0]))
    assert (none.lam, none.penalized, none.coincide) == (math.inf, None, False)


@pytest.mark.parametrize(
    ("problem", "r", "cause"),
    [
        (cp.Problem(cp.Minimize(H + cp.norm1(t))), cp.norm(t), "neither"),
        (cp.Problem(cp.Minimize(H + cp.norm1(t[:2]))), cp.norm1(t[1:]), "neither"),
        (cp.Problem(cp.Minimize(H + cp.norm1(t - 1))), cp.norm1(t - 2), "neither"),
        (cp.Problem(cp.Minimize(H + cp.norm1(t)), [cp.norm1(t) <= 1]), cp.norm1(t), "both"),
        (cp.Problem(cp.Minimize(H + cp.norm1(t))), None, "r must be"),
        (cp.Problem(cp.Minimize(H + cp.norm1(t))), cr.L1(), "r must be"),
    ],
    ids=range(6),
)
def test_r_must_be_in_the_problem(problem, r, cause):
    with pytest.raises(cr.InputError, match=cause):
        cr.compare(problem, r)


def test_check_counts_the_digits_of_the_values_that_are_held():
    problem = cp.Problem(cp.Minimize(H), [cp.sum_squares(t) <= 3.3125])
    t.value, b.value = np.array([1.5, -1, 0.25]), 10
    assert cr.assert_optimal(problem).digits == 16
    t.value = np.array([1.501, -1, 0.25])
    report = cr.check(problem)
    assert not report.passed and report.digits == pytest.approx(-math.log10(0.001 / 1.5))
    assert report.constraint_violation == pytest.approx(1.501**2 - 1.5**2)
    assert report.excess_objective == pytest.approx(4 * (1.499**2 - 1.5**2))
    assert report.names == ("t[0]", "t[1]", "t[2]", "b") and "t[0]" in str(report)
    assert cr.check(problem, rtol=1e-3).passed
    assert t.value.tolist() == [1.501, -1, 0.25] and problem.status is None


@pytest.mark.parametrize("count", [4, 100])
def test_check_passes_any_minimizer(count):
    problem = cp.Problem(cp.Minimize(cp.norm1(b - np.arange(count))))
    for b.value, passed in ((-1, True), (-0.25, True), (0, True), (0.01, False), (-1.5, False)):
        b.value = b.value + count / 2
        assert cr.check(problem).passed == passed


def test_check_passes_a_good_solver_and_measures_a_maximization():
    problem = cp.Problem(cp.Maximize(-cp.max(cp.abs(RESIDUAL))), [cp.norm_inf(t) <= 1])
    problem.solve(solver="HIGHS")
    assert cr.check(problem).passed
    b.value = b.value + 1
    assert cr.check(problem).excess_objective == pytest.approx(1)


def test_check_needs_values_and_nothing_else():
    problem = cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2, name="fresh"))))
    with pytest.raises(cr.InputError, match="fresh has no value"):
        cr.check(problem)
    with pytest.raises(cr.InputError, match="comes alone"):
        cr.check(problem, [0, 0])
    with pytest.raises(cr.InputError, match="coef is missing"):
        cr.check(cr.Problem(cr.SquaredLoss(X, Y)))
