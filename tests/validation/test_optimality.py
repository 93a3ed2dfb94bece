"""What a report says of any wrong answer, and the mistakes that people make on the three forms."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

import cvxreg as cr
from cvxreg.validation import gradient_descent, suite
from cvxreg.validation.diagnosis import hypothesis


@pytest.fixture
def powers():
    """The columns 1, x, …, x¹⁰, a y, and their least-squares fit."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 20)
    X, y = np.vander(x, 11, increasing=True), np.sin(3 * x) + 0.2 * rng.normal(size=20)
    return X, y, np.linalg.lstsq(X, y)[0]


def test_one_column_that_is_not_penalized(H):
    report = cr.check(cr.Problem(H + 4 * cr.L2()), [1.5, -2, 0.25], 10, diagnose=False)
    # The gradient there is 2·4·(−2). Its terms are that, and twice the residuals' sizes, 12.
    assert report.stationarity == pytest.approx(
        {"x0": 0, "x1": -16 / 28, "x2": 0, "(intercept)": 0}
    )
    assert report.broken == ("x1",)
    assert (
        "Every optimality condition holds except for 'x1': the answer lacks the penalty's term in "
        "the gradient of 'x1'."
    ) in report.notes
    assert not cr.check(cr.Problem(H + 4 * cr.L2()), [1.5, -2, 0.25], 10).diagnoses


@pytest.mark.sampled(3)
@pytest.mark.parametrize("case", suite(supports="all")[::7])
def test_the_truth_meets_every_condition(case):
    report = cr.check(case.problem, case.solution.coef, case.solution.intercept)
    assert list(report.stationarity) == [*report.names, *["(intercept)"] * case.intercept]
    assert max(map(abs, report.stationarity.values())) < 1e-7 and not report.broken


def test_a_perfect_fit_meets_its_conditions(data):
    problem = cr.Problem(cr.SquaredLoss(data[0], data[0] @ [1, 2, 3, 4] + 5))
    report = cr.check(problem, [1 + 1e-12, 2, 3, 4], 5)
    assert max(map(abs, report.stationarity.values())) < 1e-9


def test_a_replay_and_a_cvxpy_problem_have_no_stationarity(H):
    written = cr.Problem(H).to_cvxpy()
    cr.solve(written)
    assert cr.check(written).stationarity is None
    assert gradient_descent(cr.Problem(H), 0.1, 1).check([1, 2, 3]).stationarity is None


@pytest.mark.parametrize(
    "limits", [[], [cr.Bounds(lower=-0.5)], [cr.L1() <= 3], [cr.Linear([1] * 6, 1, 1)]], ids=str
)
def test_the_wrong_column_is_found_beside_a_constraint(limits):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(40, 6)) + rng.normal(size=(40, 1))
    loss = cr.SquaredLoss(X, X @ [1, -2, 1, 2, -1, 1] + rng.normal(size=40))
    wrong = cr.Problem(loss + 9 * cr.L2({3: 1.7}), limits).solve()
    report = cr.check(cr.Problem(loss + 9 * cr.L2(), limits), wrong.coef, wrong.intercept)
    assert report.broken == ("x3",) and report.hint == "is not optimal in 'x3'"


def test_a_multiplier_that_meets_one_of_two_conditions_blames_no_column(data):
    problem = cr.Problem(cr.SquaredLoss(data[0][:, :2], data[1]), [cr.L2() <= 1])
    coef = np.array([0.6, -0.8])
    report = cr.check(problem, coef, np.mean(data[1] - data[0][:, :2] @ coef))
    assert not report and not report.hint and "hold" not in str(report)


def test_a_group_at_zero_is_judged_by_its_norm(H):
    # The loss's gradient at zero is (−24, 16, −4): no entry reaches 17, but ‖(16, −4)‖ passes 16.2.
    for lam, broken in ((16.2, ("x1", "x2")), (16.6, ())):
        problem = cr.Problem(H + lam * cr.GroupNorm([[0], [1, 2]]))
        assert cr.check(problem, [3 - lam / 8, 0, 0], 10, diagnose=False).broken == broken


def test_an_infeasible_answer_is_told_each_breach(H):
    problem = cr.Problem(H, [cr.Bounds(upper=2), cr.Zero([2]), cr.L1() <= 9])
    report = cr.check(problem, [3, -2, 0.25], 10)
    assert report.hint == "breaks θ[x0] ≤ 2 by 1, θ[x2] = 0 by 0.25"
    assert "infeasible" in str(report)
    assert " by 1" in cr.check(cr.Problem(H, [cr.L0() <= 1]), [3, -2, 0], 10).hint


def test_a_fit_for_another_budget_or_subset(data):
    loss = cr.SquaredLoss(*data[:2])
    for asked, solved, hint in (
        (cr.L2() <= 2, cr.L2() <= 1.3, "is optimal for a budget of 1.3"),
        (cr.L0() <= 2, cr.Zero([0, 1]), "is optimal for the columns that it uses"),
    ):
        wrong = cr.Problem(loss, [solved]).solve()
        report = cr.check(cr.Problem(loss, [asked]), wrong.coef, wrong.intercept)
        assert (report.cause, report.hint) == ("", hint)


def test_only_suspects_whose_conditions_hold_are_solved(data, monkeypatch):
    solved, solve = [], hypothesis.Reference
    monkeypatch.setattr(hypothesis, "Reference", lambda *given: solved.append(1) or solve(*given))
    loss, limits = cr.SquaredLoss(*data[:2]), [cr.Bounds(lower=-1)]
    wrong = cr.Problem(loss + 50 * cr.L2(), limits).solve()
    report = cr.check(cr.Problem(loss + cr.L2(), limits), wrong.coef, wrong.intercept)
    assert report.cause == "lam_scaled ×50" and len(solved) <= 3


def test_a_wrong_intercept_and_a_scaled_answer(H, data):
    problem = cr.Problem(H + 4 * cr.L2())
    assert cr.check(problem, [1.5, -1, 0.25], 7).cause == "intercept_wrong"
    (found,) = cr.check(problem, [0.75, -0.5, 0.125], 5).diagnoses
    assert (found.code, found.factor) == ("answer_scaled", pytest.approx(0.5))
    problem = cr.Problem(cr.SquaredLoss(*data[:2]) + 4 * cr.L1())
    assert cr.check(problem, 3 * problem.solve().coef, 1).cause == "answer_scaled ×3"


@pytest.mark.parametrize(
    ("limit", "project", "word"),
    [
        (cr.L2() <= 2, lambda z: z * (2 / (z @ z)) ** 0.5, "rescaled"),
        (cr.Zero(range(3, 11)), lambda z: z * (np.arange(11) < 3), "truncated"),
        (cr.Bounds(lower=0), lambda z: np.maximum(z, 0), "clipped"),
        (cr.L1() <= 2, lambda z: z * 2 / abs(z).sum(), "multiplied by"),
        (cr.L0() <= 2, lambda z: z * (abs(z) >= np.sort(abs(z))[-2]), "truncated"),
    ],
    ids=["ball", "zero", "bounds", "l1", "l0"],
)
def test_the_free_fit_is_projected(powers, limit, project, word):
    X, y, free = powers
    problem = cr.Problem(cr.SquaredLoss(X, y, intercept=False), [limit])
    (found,) = cr.check(problem, project(free)).diagnoses
    assert found.code == "projected" and word in found.message


def test_the_budget_is_used_as_lam_or_lam_lacks_its_identity(powers):
    X, y, _ = powers
    loss = cr.SquaredLoss(X, y, intercept=False)
    ridge = np.linalg.solve(X.T @ X + 2 * np.eye(11), X.T @ y)
    assert cr.check(cr.Problem(loss, [cr.L2() <= 2]), ridge).cause == "budget_as_penalty"
    theta = np.linalg.solve(X.T @ X + 2, X.T @ y)
    assert cr.check(cr.Problem(loss + 2 * cr.L2()), theta).cause == "identity_missing"
    with_intercept = cr.Problem(cr.SquaredLoss(X[:, 1:], y) + 2 * cr.L2())
    assert cr.check(with_intercept, theta[1:], theta[0]).cause == "identity_missing"


def test_l1_ratio_is_reversed(H):
    # scikit-learn's alpha=1 and l1_ratio=0.8 on four rows.
    problem = cr.Problem(H + 6.4 * cr.L1() + 0.8 * cr.L2())
    model = ElasticNet(1, l1_ratio=0.2, tol=1e-12).fit(H.X, H.y)
    (found,) = cr.check(problem, model.coef_, model.intercept_).diagnoses
    assert found.code == "lam_scaled" and "1 − l1_ratio" in found.message
    assert "L1 λ acts as 0.25 times its value and the L2 λ as 4 times" in found.message


def test_an_answer_may_give_only_the_free_coefficients(H):
    problem = cr.Problem(H, [cr.Zero(["x1"])])
    assert cr.check(problem, [3, 0.5], 10) and cr.check(problem, {"x2": 0.5, "x0": 3}, 10)
    assert not cr.check(problem, [0.5, 3], 10, diagnose=False)
    with pytest.raises(cr.InputError, match="X has 3 columns"):
        cr.check(problem, [3], 10)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("k", range(30))
def test_the_solvers_with_a_bug(example, k):
    measure = example("diagnoses")
    name = list(measure.SOLVERS)[k]
    unexplained = ("ridge_by_svd", "ridge_few_steps", "ista_threshold_without_step")
    found = measure.outcome(name, measure.report_on(name, 0))
    assert found == "neither" if name in unexplained else found.startswith("true")
