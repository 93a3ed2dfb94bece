import itertools

import numpy as np
import pytest

import cvxreg as cr
from cvxreg.validation import suite
from cvxreg.validation.diagnosis.faults import faults_of


def diagnose(problem, solved):
    wrong = solved.solve()
    return cr.check(problem, wrong.coef, wrong.intercept)


@pytest.mark.parametrize("seed", range(4))  # Both losses, and both regularizers.
def test_planted_faults(example, seed):
    counts = example("planted_faults").measure([seed], ["noise of 1e-7"])
    assert len(counts) >= 14
    for (_, code), outcomes in counts.items():
        right = {None: {"no name"}, "correct": {"passed"}}.get(code, {"named", "named in a tie"})
        assert set(outcomes) <= right, code


def test_ties_are_listed(H):
    report = cr.check(cr.Problem(H + 8 * cr.L1()), [0, 0, 0], 10)
    assert [(d.code, d.factor, d.explanation) for d in report.diagnoses] == [
        ("lam_scaled", 4, 0),
        ("lam_scaled", 8, 1),
    ]
    assert report.cause == "lam_scaled ×4 or lam_scaled ×8 (all zeros)"


def test_stopping_at_zero_just_below_the_first_knot_gets_no_name(H):
    report = cr.check(cr.Problem(H + 23.99 * cr.L1()), [0, 0, 0], 10)
    assert not report and report.diagnoses == ()


def test_two_faults_together(data):
    loss = cr.SquaredLoss(*data[:2])
    report = diagnose(
        cr.Problem(loss + 0.1 * cr.L1()), cr.Problem(loss + 10 * cr.L1(standardize=True))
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


def test_a_loosely_converged_answer_is_named(data):
    loss = cr.SquaredLoss(*data[:2])
    wrong = cr.Problem(loss + 50 * cr.L2()).solve()
    report = cr.check(cr.Problem(loss + cr.L2()), wrong.coef + 1e-4, wrong.intercept - 3e-4)
    assert report.cause == "lam_scaled ×50"


@pytest.mark.parametrize("factor", [1.9, 2.1, 3, 40])
def test_a_near_miss_gets_no_name(data, factor):
    loss = cr.SquaredLoss(*data[:2])
    report = diagnose(cr.Problem(loss + cr.L2()), cr.Problem(loss + factor * cr.L2()))
    assert not report and report.diagnoses == ()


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
    problems = [case.problem, *(fault.apply(case.problem) for fault in faults_of(case.problem))]
    size = case.X.shape[1] + 1
    points = [np.append(s.coef, s.intercept)[:size] for s in (p.solve() for p in problems)]
    assert len(points) > 6
    for first, second in itertools.combinations(points, 2):
        assert abs(first - second).max() > 1e-5 * abs(points[0]).max()
