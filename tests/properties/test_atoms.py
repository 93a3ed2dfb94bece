"""`cr.solve` on every family of atoms, bit for bit against the oracle."""

import math
from fractions import Fraction

import pytest
from oracle import Model

import cvxreg as cr
from properties.generate_atoms import FAMILIES, draw
from properties.judge_atoms import Claim, assert_right, judge


@pytest.mark.sampled(5)
@pytest.mark.parametrize(("loss", "form"), dict.fromkeys(FAMILIES))
def test_family(loss, form):
    assert_right(draw(loss, form, seed=0))


BUDGET = Model(
    "squared", [[1, 0], [0, 1]], [1, 0], regularizer="l1", role="budget", value=Fraction(1, 3)
)
RIGHT = Claim("exact", [1 / 3, 0.0], 4 / 9, True, 2.0**-55, 4 / 3)


@pytest.mark.parametrize(
    "fault",
    [
        {"point": [math.nextafter(1 / 3, 1), 0.0], "error_bound": 1.0},
        {"point": [1 / 3, -0.0]},
        {"point": [math.nan, 0.0]},
        {"point": [0.3, 0.0], "status": "bounded"},
        {"objective": math.nextafter(4 / 9, 1)},
        {"lam": math.nextafter(4 / 3, 2)},
        {"unique": False},
        {"error_bound": 0.0},
        {"status": "optimal"},
    ],
)
def test_the_judge_sees_the_least_fault(fault):
    assert judge(BUDGET, RIGHT).kind == "exact"
    assert judge(BUDGET, RIGHT._replace(**fault)).kind == "wrong"


def test_the_judge_sees_a_false_refusal():
    for error in (cr.InfeasibleError(""), cr.NoMinimizerError("")):
        assert judge(BUDGET, error).kind == "wrong"
