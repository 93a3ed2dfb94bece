"""The oracle on problems whose answers are known in closed form."""

import math
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import mpmath
import pytest

from oracle import Case, Row, Term, answer, answer_on_support

# Orthogonal columns: least squares gives (3, -2, 0.5), and the intercept is 10.
H = Case([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], [11.5, 14.5, 4.5, 9.5])
TWINS = replace(H, X=[[row[0], row[0]] for row in H.X])
GROUPS = Case([[0]] * 4 + [[1]] * 4, [1, 0, 0, 0, 1, 1, 1, 0], logistic=True)
SEPARABLE = Case([[-2], [-1], [1], [2]], [0, 0, 1, 1], logistic=True)


def log(numerator, denominator=1):
    with mpmath.workprec(200):
        return float(mpmath.log(mpmath.mpf(numerator) / denominator))


def penalty(case, *term, **changes):
    return replace(case, penalties=(Term(*term),), **changes)


def budget(case, *term, **changes):
    return replace(case, budgets=(Term(*term),), **changes)


@pytest.mark.parametrize(
    ("case", "point", "lam", "unique"),
    [
        (H, [3, -2, 0.5, 10], None, True),
        (penalty(H, "l2", 4), [1.5, -1, 0.25, 10], None, True),
        (budget(H, "l2", 3.3125), [1.5, -1, 0.25, 10], 4, True),
        (budget(H, "l2", 0), [0, 0, 0, 10], math.inf, True),
        (budget(H, "l2", 100), [3, -2, 0.5, 10], 0, True),
        (penalty(H, "l1", 4), [2.5, -1.5, 0, 10], None, True),
        (budget(H, "l1", 3), [2, -1, 0, 10], 8, True),
        (budget(H, "l1", 0), [0, 0, 0, 10], 24, True),
        (penalty(H, "l1", 8, [1, 1, 0]), [2, -1, 0.5, 10], None, True),
        (penalty(H, "l1", 8, rows=(Row([1, 1, 1], 0, 0),)), [1.5, -1.5, 0, 10], None, True),
        (replace(H, bounds=((-1, 1),) * 3), [1, -1, 0.5, 10], None, True),
        (penalty(TWINS, "l1", 8), [1, 1, 10], None, False),
        (budget(TWINS, "l2", 4.5), [1.5, 1.5, 10], 0, True),
        (budget(TWINS, "l0", 1), [3, 0, 10], None, False),
        (penalty(H, "l0", 1), [3, -2, 0, 10], None, False),
        (penalty(H, "l0", 2), [3, -2, 0, 10], None, True),
        (Case([[-1], [1]], [1, 1 + 2**-52]), [2**-53, 1], None, True),
        (GROUPS, [2 * log(3), -log(3)], None, True),
        (penalty(GROUPS, "l1", 1 / 16), [2 * log(5, 3), -log(5, 3)], None, True),
        (penalty(GROUPS, "l1", 1 / 8, None, True), [2 * log(5, 3), -log(5, 3)], None, True),
        (budget(GROUPS, "l1", 0), [0, 0], 1 / 8, True),
    ],
)
def test_closed_forms(case, point, lam, unique):
    found = answer(case)
    assert ([float(x) for x in found.point], found.lam, found.unique) == (point, lam, unique)


def test_rational_answers_are_not_rounded():
    case = Case([[0], [1], [2], [3]], [1, 3, 100, 4], sample_weight=[2, 1, 0, 3])
    assert answer(penalty(case, "l2", 1)).point == [Fraction(32, 37), Fraction(103, 74)]


def test_refusals():
    clash = answer(budget(H, "l1", 0.5, rows=(Row([1, 1, 1], 1, 1),)))
    assert (clash.outcome, clash.least_budget) == ("infeasible", 1)
    assert answer(SEPARABLE).outcome == "no minimizer"
    assert answer(replace(SEPARABLE, X=[[-1], [0], [0], [1]])).outcome == "no minimizer"
    assert answer(budget(SEPARABLE, "l2", 1e4)).point == [100, 0]


def test_a_support_is_confirmed_only_if_it_is_right():
    case = penalty(H, "l1", 8)
    assert answer_on_support(case, [1, -1, 0, 1]) == answer(case)
    assert answer_on_support(case, [1, 0, 0, 1]) is None


def test_it_shares_no_code_with_what_it_judges():
    sources = [path for path in Path(__file__).parent.glob("*.py") if path != Path(__file__)]
    text = "\n".join(path.read_text(encoding="utf-8") for path in sources)
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", text, re.MULTILINE))
    assert "mpmath" in imported
    assert not imported & {"cvxreg", "flint", "cvxpy", "numpy", "scipy"}
