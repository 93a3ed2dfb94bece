"""Running out of time gives no verdict, or a verdict with no diagnosis, but never a wrong one."""

from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import Ridge

import cvxreg as cr
from cvxreg.limits import deadline
from cvxreg.validation import check_fitted, suite
from cvxreg.validation.clock import CUT_SHORT
from cvxreg.validation.measure import reference

RIGHT, HALF_LAM = ([2, -1, 0], 10), ([2.5, -1.5, 0], 10)


@pytest.fixture
def clock(monkeypatch):
    """It stands still, but for `tick` seconds at each look."""
    state = SimpleNamespace(now=0.0, tick=0.0)

    def monotonic():
        state.now += state.tick
        return state.now

    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=monotonic))
    return state


def test_the_earlier_of_two_deadlines_holds(clock):
    with deadline.time_limited(5):
        for inner, left in ((None, 5), (9, 5), (2, 2)):
            with deadline.time_limited(inner):
                assert deadline.seconds_left() == left
        with deadline.no_time_limit():
            assert deadline.seconds_left() == np.inf
        assert deadline.seconds_left() == 5


def twins_named():
    return cr.Problem(cr.SquaredLoss([[1, 1], [2, 2]], [2, 4], intercept=False)), [3, -1]


def twins_in_cvxpy():
    x = cp.Variable(2, value=[3, -1])
    return (cp.Problem(cp.Minimize(cp.square(cp.sum(x) - 2))),)


def tied_subsets():
    loss = cr.SquaredLoss(np.eye(2), [1, 1], intercept=False)
    return cr.Problem(loss, [cr.L0() <= 1]), [0, 1]


@pytest.mark.parametrize("make", [twins_named, twins_in_cvxpy, tied_subsets])
def test_a_right_answer_never_fails_whenever_the_time_ends(clock, make, request):
    clock.tick = 1.0
    for limit in range(0, 1000, 1 if request.config.getoption("every_case") else 4):
        arguments = make()
        try:
            report = cr.check(*arguments, time_limit=limit)
            break
        except cr.NotCertifiedError as error:
            assert "time limit" in str(error)
    assert limit > 0 and report.passed


def test_a_hurried_proof_judges_nothing(clock, H, monkeypatch):
    def hurried(*args, **options):
        clock.now += 10
        return SimpleNamespace(solution=SimpleNamespace(status="bounded", unique=True))

    problem = cr.Problem(H + 8 * cr.L1())
    with monkeypatch.context() as patch, pytest.raises(cr.NotCertifiedError, match="time limit"):
        patch.setattr(reference, "solve_exactly", hurried)
        cr.check(problem, *RIGHT, time_limit=5)
    assert cr.check(problem, *RIGHT).passed


def test_a_diagnosis_that_is_cut_short_is_noted_and_can_be_resumed(clock, H):
    problem, clock.tick = cr.Problem(H + 8 * cr.L1()), 1e-3
    assert cr.check(problem, *RIGHT).passed
    assert cr.check(problem, *RIGHT, time_limit=0).notes == ()
    for looks in range(1000):
        report = cr.check(problem, *HALF_LAM, time_limit=looks * clock.tick)
        assert not report.passed
        if CUT_SHORT not in report.notes:
            break
        assert not report.diagnoses
    assert looks > 0 and report.cause == "lam_scaled ×0.5"


def test_the_clock_of_check_fitted_starts_at_the_call(clock, data, monkeypatch):
    model = Ridge().fit(*data[:2])
    parameters = model.get_params()

    def slowly():
        clock.now += 10
        return parameters

    monkeypatch.setattr(model, "get_params", slowly)
    assert check_fitted(model, *data[:2], time_limit=11).passed
    with pytest.raises(cr.NotCertifiedError, match="time limit"):
        check_fitted(model, *data[:2], time_limit=9)


def test_a_suite_that_is_cut_short_never_passes(clock):
    cases, wrong = suite(tiers=["ordinary"], supports=["squared", "l1"]), []

    def fit(case):
        clock.now += 10
        solution = case.problem.solve()  # This is not held to the limit of `validate`.
        return solution.coef * (3 if wrong else 1), solution.intercept

    assert cr.validate(fit, cases=cases, time_limit=31).count("pass") == 3
    with pytest.raises(cr.NotCertifiedError, match="1 case to go; 2 passed"):
        cr.validate(fit, cases=cases, time_limit=15)
    wrong.append(True)
    scorecard = cr.validate(fit, cases=cases, time_limit=5)
    assert [result.status for result in scorecard.results] == ["fail", "skipped", "skipped"]
    assert CUT_SHORT in str(scorecard) and "2 cases had to be skipped" in str(scorecard)


@pytest.mark.parametrize("limit", [-1, "1", np.nan])
def test_a_bad_limit_is_refused(H, limit):
    with pytest.raises(cr.InputError, match="time_limit"):
        cr.check(cr.Problem(H), *RIGHT, time_limit=limit)
    with pytest.raises(cr.InputError, match="time_limit"):
        cr.validate(pytest.fail, time_limit=limit)
