from functools import partial

import cvxpy as cp
import pytest

import cvxreg as cr

#: The diagnosis comes after the verdict, and would take most of the time.
verdict = partial(cr.check, diagnose=False)


@pytest.mark.parametrize(
    ("options", "passed"),
    [
        ({}, False),
        ({"objective_rtol": 1.3e-5}, True),
        ({"objective_rtol": 1.2e-5}, False),
        ({"objective_atol": 4.1e-4}, True),
        ({"objective_atol": 3.9e-4}, False),
        ({"objective_atol": 2e-4, "objective_rtol": 1e-5}, True),
        ({"objective_atol": 1.1e-4, "decimals": 2}, True),
    ],
)
def test_the_excess_is_held_against_the_minimum(H, options, passed):
    """The minimum is 33, and the excess 4e-4."""
    report = verdict(cr.Problem(H + 8 * cr.L1()), [2.01, -1, 0], 10, **options)
    assert report.passed is passed and report.excess_objective == pytest.approx(4e-4)
    assert ("objective" in str(report).splitlines()[0]) is bool(options)


@pytest.mark.parametrize(
    "limit",
    [cr.L2() <= 13, cr.Zero([2]), cr.Bounds(upper=2.9), cr.L0() <= 2, cr.Linear([1, 1, 1], 2)],
)
def test_an_infeasible_answer_fails_however_low_its_objective(H, limit):
    problem = cr.Problem(H, [limit])
    report = verdict(problem, [3, -2, 0.5], 10, objective_rtol=1e-3)
    assert not report and "not feasible" in str(report)
    best = problem.solve()
    assert verdict(problem, best.coef * (1 + 1e-5), 10.001, objective_rtol=1e-3)


def test_an_intercept_that_was_not_asked_for_is_infeasible(H):
    assert not verdict(cr.Problem(H.replace(intercept=False)), [3, -2, 0.5], 10, objective_rtol=1)


def test_a_minimum_of_zero_fails_no_accurate_answer(H):
    assert verdict(cr.Problem(H), [3 + 1e-12, -2, 0.5], 10, objective_rtol=1e-9)


def test_a_cvxpy_problem():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(5 - cp.sum_squares(x - 1)), [cp.norm_inf(x) <= 0.5])
    for value, passed in (([0.499, 0.5], True), ([0.4, 0.5], False), ([0.6, 0.5], False)):
        x.value = value
        assert verdict(problem, objective_rtol=1e-3).passed is passed


def test_a_bad_tolerance_is_named(H):
    with pytest.raises(cr.InputError, match="objective_atol"):
        verdict(cr.Problem(H), [3, -2, 0.5], 10, objective_atol=-1)
