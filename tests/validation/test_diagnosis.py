import itertools
import re

import numpy as np
import pytest
from sklearn import linear_model as lm

import cvxreg as cr
from cvxreg.validation import gradient_descent, suite
from cvxreg.validation.diagnosis.faults import faults_of


def diagnose(problem, solved):
    wrong = solved.solve()
    return cr.check(problem, wrong.coef, wrong.intercept)


@pytest.mark.sampled(6)
@pytest.mark.parametrize("seed", range(4))  # Both losses, and both regularizers.
def test_planted_faults(example, seed):
    counts = example("planted_faults").measure([seed], "squared, logistic", ["noise of 1e-7"])
    assert len(counts) >= 17
    unnamed = {"noise": {"no name"}, "changed data": {"no name"}, "correct": {"passed"}}
    for (_, code), outcomes in counts.items():
        assert set(outcomes) <= unnamed.get(code, {"named", "named in a tie", "all zeros"}), code


def test_ties_are_listed(data):
    loss = cr.SquaredLoss(*data[:2])
    report = diagnose(cr.Problem(loss + 1.5 * cr.L0()), cr.Problem(loss + 150 * cr.L0()))
    assert [(d.factor, d.explanation) for d in report.diagnoses] == [(50, 0), (100, 1)]
    assert report.cause == "lam_scaled ×50 or lam_scaled ×100"


@pytest.mark.parametrize("lam", [8, 23.99])
@pytest.mark.parametrize(("size", "intercept"), [(0, 0), (0, 10), (0, 7), (1e-11, 10)])
def test_all_zeros_get_no_guess_at_a_cause(H, shared, lam, size, intercept):
    report = cr.check(shared(H + lam * cr.L1()), [size, -size, size], intercept)
    assert [d.code for d in report.diagnoses] == ["all_zero"] and report.cause == "all_zero"
    assert "early" not in str(report) and "solves" not in str(report)


def test_all_zeros_in_other_spellings(H):
    ones = H.replace(X=np.column_stack([H.X, np.ones(4)]), intercept=False, names=None)
    problem = cr.Problem(ones + 8 * cr.L1([1, 1, 1, 0]))
    assert cr.check(problem, [0, 0, 0, 10]).cause == "all_zero"
    assert gradient_descent(cr.Problem(H), 0.1, 1).check([0, 0, 0]).cause == "all_zero"
    written = cr.Problem(H).to_cvxpy()
    for variable in written.variables():
        variable.value = np.zeros(variable.shape)
    assert cr.check(written).cause == "all_zero"


def test_zeros_that_are_right_are_not_blamed(H):
    report = cr.check(cr.Problem(H + 99 * cr.L1()), [0, 0, 0], 7)
    assert not report and "all_zero" not in report.cause


def test_a_fit_of_collinear_columns_is_not_called_zeros(data):
    X, y = np.column_stack([data[0], data[0].sum(axis=1)]), data[1]
    problem = cr.Problem(cr.SquaredLoss(X, y, intercept=False))
    report = cr.check(problem, np.linalg.lstsq(X, y)[0])
    assert not report and not report.cause and "at zero" not in str(report)
    assert cr.check(problem, np.zeros(5)).cause == "all_zero"


def test_tiny_coefficients_still_show_their_lam(H):
    report = diagnose(cr.Problem(H + 4 * cr.L2()), cr.Problem(H + 4e9 * cr.L2()))
    assert report.cause == "lam_scaled ×1e+09"


@pytest.mark.parametrize(
    ("penalty", "limits", "coef"),
    [
        (2 * cr.L1(operator=np.diff(np.eye(3), axis=0)), [], [0.5, 0.5, 0.5]),
        (8 * cr.L1([0, 1, 1]), [], [3, 0, 0]),
        (40 * cr.L2(), [cr.Bounds(-0.25, 0.25)], [0.25, -0.25, 0.25]),
    ],
    ids=["flat", "free column", "corner"],
)
def test_an_answer_at_which_many_faults_end_gets_no_name(H, penalty, limits, coef):
    report = cr.check(cr.Problem(H + penalty, limits), coef, 10)
    assert not report and report.diagnoses == ()


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_a_column_that_is_locked_at_zero_is_named(correlation):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    X[:, 2] += correlation * X[:, 0]
    X -= X.mean(axis=0)
    # With this y, the lasso's answer is (2, −1, 0.003).
    y = X @ (np.linalg.solve(X.T @ X, [4.0, -4.0, 4.0]) + np.array([2, -1, 0.003])) + 5
    problem = cr.Problem(cr.SquaredLoss(X, y) + 8 * cr.L1())
    model = lm.Lasso(8 / 400, tol=1e-10).fit(X[:, :2], y)
    for coef in (model.coef_, problem.solve().coef[:2]):
        report = cr.check(problem, [*coef, 0], model.intercept_)
        assert report.true_coef[2] == pytest.approx(0.003) and not report.diagnoses
        assert report.hint == "holds 'x2' at zero" and "early" not in str(report)


def test_a_converged_fit_of_other_data_is_not_said_to_have_stopped_early(data):
    X, y, _, _ = data
    other = cr.SquaredLoss(X.round(3), y)
    report = diagnose(cr.Problem(cr.SquaredLoss(X, y)), cr.Problem(other))
    assert report.hint == "almost optimal" and "early" not in str(report)


def test_two_faults_together(squared, shared):
    report = diagnose(
        shared(squared + 0.1 * cr.L1()), cr.Problem(squared + 10 * cr.L1(standardize=True))
    )
    assert report.cause == "standardized and lam_scaled ×100"


def test_the_total_weight_is_a_factor(data):
    X, y, _, w = data
    loss = cr.SquaredLoss(X, y, sample_weight=w)
    (found,) = diagnose(cr.Problem(loss + cr.L2()), cr.Problem(loss + w.sum() * cr.L2())).diagnoses
    assert found.factor == pytest.approx(w.sum())


def test_an_elastic_net_with_the_usual_half(data):
    loss = cr.SquaredLoss(*data[:2])
    asked = cr.Problem(loss + 0.1 * cr.L1() + 0.2 * cr.L2())
    (found,) = diagnose(asked, cr.Problem(loss + 10 * cr.L1() + 10 * cr.L2())).diagnoses
    assert "100 times its value and the L2 λ as 50" in found.message


def test_a_penalized_intercept_stays_out_of_the_constraints(data):
    X, y, _, _ = data
    asked = cr.Problem(
        cr.SquaredLoss(X, y) + cr.L2(),
        [cr.Bounds(upper=0.7), cr.Linear([1, 1, 0, 0], lower=-1), cr.Zero(["x2"])],
    )
    wide = cr.SquaredLoss(np.column_stack([X, np.ones(50)]), y, intercept=False)
    limits = [cr.Bounds(upper=[0.7] * 4 + [np.inf]), cr.Linear([1, 1, 0, 0, 0], -1), cr.Zero([2])]
    *coef, intercept = cr.Problem(wide + cr.L2(), limits).solve().coef
    assert intercept > 0.7
    assert cr.check(asked, coef, intercept).cause == "intercept_penalized"


def test_a_loosely_converged_answer_is_named(squared, shared):
    wrong = cr.Problem(squared + 50 * cr.L2()).solve()
    report = cr.check(shared(squared + cr.L2()), wrong.coef + 1e-4, wrong.intercept - 3e-4)
    assert report.cause == "lam_scaled ×50"


@pytest.mark.parametrize("factor", [1e-3, 1.9, 2.01, 3, 49, 1e5])
def test_any_factor_is_found(squared, shared, factor):
    report = diagnose(shared(squared + cr.L2()), cr.Problem(squared + factor * cr.L2()))
    (found,) = report.diagnoses
    assert found.code == "lam_scaled" and found.factor == pytest.approx(factor, rel=1e-8)


@pytest.mark.parametrize(
    ("factor", "words"),
    [(50**0.5, "√n times"), (0.3, "λ is squared"), (100, "2n times"), (1 / 0.3, "left at 1")],
)
def test_a_factor_is_told_by_its_looks(squared, shared, factor, words):
    report = diagnose(shared(squared + 0.3 * cr.L1()), cr.Problem(squared + 0.3 * factor * cr.L1()))
    assert words in report.diagnoses[0].message


def test_the_library_that_is_blamed_gives_that_factor(data):
    X, y, labels, _ = data
    counts = np.exp(y / 4).round()
    for loss, r, model in (
        (cr.SquaredLoss(X, y), cr.L1(), lm.Lasso(0.07, tol=1e-12)),
        (cr.QuantileLoss(X, y, 0.5), cr.L1(), lm.QuantileRegressor(alpha=0.07)),
        (cr.PoissonLoss(X, counts), cr.L2(), lm.PoissonRegressor(alpha=0.07, tol=1e-10)),
        (cr.LogisticLoss(X, labels), cr.L2(), lm.LogisticRegression(C=0.07, tol=1e-10)),
    ):
        model.fit(X, loss.y)
        report = cr.check(cr.Problem(loss + 0.07 * r), model.coef_, model.intercept_)
        name = "C" if loss.classes else type(model).__name__
        assert f"scikit-learn's {name}" in report.diagnoses[0].message


def test_glmnets_ridge_on_one_column():
    problem = cr.Problem(cr.SquaredLoss([1, 2, 3, 4], [2, 3, 5, 9]) + cr.L2())
    (found,) = cr.check(problem, [1.771409], 0.321478).diagnoses
    assert found.factor == pytest.approx(1.492, abs=1e-3)
    assert "n/sd(y)" in found.message and "glmnet" in found.message


def test_scikit_learns_default_penalty():
    problem = cr.Problem(cr.LogisticLoss(range(1, 9), [0, 0, 1, 0, 1, 0, 1, 1]))
    (found,) = cr.check(problem, [0.506847], -2.280813).diagnoses
    assert (found.code, found.factor) == ("penalty_added", 1 / 16)
    assert "L2" in found.message and "1/16" in found.message and "C=1" in found.message


def test_liblinears_default_penalizes_the_intercept_too(data):
    X, _, labels, _ = data
    model = lm.LogisticRegression(solver="liblinear").fit(X, labels)
    report = cr.check(cr.Problem(cr.LogisticLoss(X, labels)), model.coef_, model.intercept_)
    assert report.cause == "penalty_added λ=0.01 and intercept_penalized"


@pytest.mark.parametrize(("l1", "l2"), [(7, 0.3), (0, 1), (3, 3)])
def test_each_penalty_has_its_own_factor(squared, shared, l1, l2):
    asked, solved = (squared + a * cr.L1() + b * cr.L2() for a, b in ((2, 5), (2 * l1, 5 * l2)))
    (found,) = diagnose(shared(asked), cr.Problem(solved)).diagnoses
    assert found.code == "lam_scaled" and found.factor == pytest.approx(l1)
    assert l1 == l2 or f"the L2 λ as {l2} times" in found.message


def test_lam_is_found_under_constraints_and_from_an_ill_conditioned_print():
    x = np.linspace(0, 1, 30)
    loss = cr.SquaredLoss(cr.polynomial_features(x, 8), np.sin(7 * x))
    for limits in ([], [cr.Bounds(-6, 6), cr.Linear([1] * 8, 0, 0)]):
        wrong = cr.Problem(loss + 3.7e-4 * cr.L2(), limits).solve()
        problem = cr.Problem(loss + 1e-4 * cr.L2(), limits)
        report = cr.check(problem, wrong.coef.round(4), round(wrong.intercept, 4))
        assert report.diagnoses[0].factor == pytest.approx(3.7, rel=0.005 if limits else 1e-4)


def test_a_vertex_gives_a_range_of_lam(data):
    loss = cr.QuantileLoss(*data[:2], 0.5)
    report = diagnose(cr.Problem(loss + 0.3 * cr.L1()), cr.Problem(loss + 9.9 * cr.L1()))
    low, high = re.search(r"as (\S+) to (\S+) times", report.diagnoses[0].message).groups()
    assert float(low) <= 33 <= float(high) < 2 * float(low)


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ([3, -2, 0.5, 10], "--intercept-last"),
        ([0.5, -2, 3, 10], "--reversed"),
        ([10, 0.5, -2, 3], "--reversed --intercept-last"),
        ([10, -2, 3, 0.5], "another order"),
    ],
)
def test_reordered(H, shared, numbers, words):
    (found,) = cr.check(shared(H), numbers[1:], numbers[0]).diagnoses
    assert found.code == "reordered" and found.message.count("--") == words.count("--")
    assert words in found.message


@pytest.mark.parametrize("y_too", [False, True])
def test_coefficients_left_in_standardized_units(data, squared, shared, y_too):
    X, y, _, _ = data
    problem = shared(squared + 0.1 * cr.L1())
    scale = y.std() if y_too else 1
    assert cr.check(problem, problem.solve().coef * X.std(axis=0) / scale).cause == "standardized"
    model = lm.Lasso(0.1, tol=1e-12).fit(
        (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / scale
    )
    report = cr.check(problem, model.coef_, model.intercept_)
    assert report.cause == "standardized and lam_scaled ×100"


def test_other_slips_with_scikit_learn(data):
    X, y, _, _ = data
    problem = cr.Problem(cr.SquaredLoss(X, y) + 0.1 * cr.L2())
    for model, cause in (
        (lm.Lasso(0.1).fit(X, y), "other_regularizer and lam_scaled ×100"),
        (lm.Ridge(0.1).fit(X - X.mean(axis=0), y), "intercept_centred"),
        (lm.Ridge(0.1).fit((X - X.min(axis=0)) / np.ptp(X, axis=0), y), "standardized"),
    ):
        assert cr.check(problem, model.coef_, model.intercept_).cause == cause


def test_an_answer_that_is_one_number_short(data, squared, shared):
    X, y, _, _ = data
    problem = shared(squared + cr.L2())
    best, fewer = problem.solve(), cr.Problem(cr.SquaredLoss(X[:, 1:], y) + cr.L2()).solve()
    for coef, b, words in (
        (best.coef[:-1], best.intercept, "'x3' is left out"),
        (fewer.coef, fewer.intercept, "without the column 'x0'"),
    ):
        (found,) = cr.check(problem, [b, *coef]).diagnoses
        assert found.code == "number_missing" and words in found.message
        with pytest.raises(cr.InputError, match=words):
            cr.check(problem, coef, b)


def test_faults_of_the_wider_family(data):
    X, y, _, w = data
    counts, groups = np.exp(y / 4).round(), [[0, 1, 2], [3]]
    poisson, squared = cr.PoissonLoss(X, counts), cr.SquaredLoss(X, y)
    for asked, solved, code in (
        (poisson.replace(offset=np.log(w)), poisson, "offset_ignored"),
        (cr.QuantileLoss(X, y, 0.25), cr.QuantileLoss(X, y, 0.75), "other_loss"),
        (squared + 9 * cr.L2(center=1), squared + 9 * cr.L2(), "other_regularizer"),
        (
            squared + 9 * cr.GroupNorm(groups),
            squared + 9 * cr.GroupNorm(groups, [3**0.5, 1]),
            "group_size_weights",
        ),
    ):
        assert diagnose(cr.Problem(asked), cr.Problem(solved)).cause == code


def test_an_early_stop_gets_a_note_and_no_name():
    x = np.linspace(0, 1, 30)
    y = 2 * x + np.random.default_rng(0).normal(size=30)
    problem = cr.Problem(cr.SquaredLoss(np.column_stack([x, x + np.sin(99 * x) / 1e3, x**2]), y))
    run = gradient_descent(problem, 0.4, 3000)
    report = cr.check(problem, run.coef, run.intercept)
    assert report.error > 0.5 and not report.diagnoses and "early stop" in report.hint
    assert "early" not in str(cr.check(problem, run.coef, run.intercept + 1))


def test_one_coefficient_is_weak_evidence():
    problem = cr.Problem(cr.SquaredLoss([1, 2, 3], [1, 3, 2], intercept=False) + cr.L2())
    assert cr.check(problem, [13 / 14]).cause == "no_penalty"
    assert cr.check(problem, [13 / 14 + 1e-4]).diagnoses == ()


def test_a_suspect_without_a_minimizer_is_passed_over():
    loss = cr.LogisticLoss([-2, -1, 1, 2], [0, 0, 1, 1])
    report = cr.check(cr.Problem(loss + 0.1 * cr.L2()), [19.6], 0.0, decimals=1)
    assert not report and report.diagnoses == ()


@pytest.mark.parametrize("case", suite(tiers="ordinary")[3::5], ids=str)
def test_every_fault_gives_its_own_answer_on_the_suite(case):
    faults = [fault for fault in faults_of(case.problem) if not fault.ignores_intercept]
    problems = [case.problem, *(fault.apply(case.problem) for fault in faults)]
    for factor in (2, 0.5, len(case.y), 0.5 / len(case.y)) if case.problem.penalties else ():
        scaled = sum(factor * penalty for penalty in case.problem.penalties)
        problems.append(cr.Problem(case.problem.loss + scaled, case.problem.constraints))
    size = case.X.shape[1] + 1
    points = [np.append(s.coef, s.intercept)[:size] for s in (p.solve() for p in problems)]
    assert len(points) > 6
    for first, second in itertools.combinations(points, 2):
        assert abs(first - second).max() > 1e-5 * abs(points[0]).max()
