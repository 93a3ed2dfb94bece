"""Every loss, form and kind of data, bit for bit against the oracle."""

import math
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import pytest
from oracle import Case, Term, answer

import cvxreg as cr
from properties.generate import FAMILIES, draw
from properties.judge import assert_right, judge, outcome_of


@pytest.mark.sampled(5)
@pytest.mark.parametrize(("data", "form", "loss"), FAMILIES)
def test_family(data, form, loss):
    for seed in range(2 if loss == "squared" else 1):
        assert_right(draw(data, form, loss, seed))


def beside(value):
    """The number itself, its nearest float, and the float on each side of that."""
    near = float(value)
    return [value, near, math.nextafter(near, 0), math.nextafter(near, math.inf)]


CORRELATED = Case(
    [[1, 2, 0], [2, 1, 1], [0, 1, 3], [3, 3, 1], [1, 0, 2], [2, 2, 2]], [3, 1, 4, 1, 5, 9]
)


def test_lam_and_budget_on_the_first_knot_and_beside_it():
    for case in (CORRELATED, replace(CORRELATED, y=[0, 0, 1, 1, 0, 1], logistic=True)):
        knot = answer(replace(case, budgets=(Term("l1", 0),))).lam
        for lam in beside(knot.limit_denominator(1000)):
            assert_right(replace(case, penalties=(Term("l1", lam),)))
        assert_right(replace(case, budgets=(Term("l1", 2.0**-200),)))


@pytest.mark.parametrize(("kind", "power"), [("l1", 1), ("l2", 2)])
def test_budget_on_the_boundary_and_beside_it(kind, power):
    boundary = sum(abs(x) ** power for x in answer(CORRELATED).point[:-1])
    cases = [replace(CORRELATED, budgets=(Term(kind, C),)) for C in beside(boundary)]
    assert [answer(case).lam > 0 for case in cases[2:]] == [True, False]
    for case in cases:
        assert_right(case)


@pytest.mark.parametrize(
    "fault",
    [
        lambda s: {"coef": [math.nextafter(s.coef[0], 9), *s.coef[1:]]},
        lambda s: {"coef": [x or -0.0 for x in s.coef]},
        lambda s: {"intercept": math.nextafter(s.intercept, 0)},
        lambda s: {"lam": math.nextafter(s.lam, 0)},
        lambda s: {"objective": s.objective * (1 + 1e-12)},
        lambda s: {"unique": False},
        lambda s: {"error_bound": 0.0},
    ],
)
def test_the_judge_sees_the_least_fault(fault):
    case = replace(CORRELATED, budgets=(Term("l1", Fraction(1, 3)),))
    solution = outcome_of(case)
    names = ("coef", "intercept", "lam", "objective", "unique", "error_bound", "status")
    claim = {name: getattr(solution, name) for name in names}
    assert judge(case, SimpleNamespace(**claim)).kind == "exact"
    assert judge(case, SimpleNamespace(**claim | fault(solution))).kind == "wrong"


def test_the_judge_sees_a_false_refusal():
    for error in (cr.InfeasibleError(""), cr.NoMinimizerError("")):
        assert judge(CORRELATED, error).kind == "wrong"
