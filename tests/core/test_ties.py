"""The bounds and relations that decide ties claim nothing that is false."""

from fractions import Fraction

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from flint import arb, fmpq

from cvxreg.arithmetic.real import Source, nearest, sign
from cvxreg.arithmetic.relations import Relations
from cvxreg.program.function import Function
from cvxreg.program.program import Condition, Program
from cvxreg.program.reader import Reader
from cvxreg.proof.restriction import _slack_in_floats
from cvxreg.proof.twins import shared_value


@pytest.mark.parametrize("scale", [1, 2**-1040, 2**1020])
def test_floats_clear_only_rows_that_are_strictly_slack(scale):
    rng, conditions, truths = np.random.default_rng(0), [], []
    point = [Fraction(int(k), 7) * Fraction(scale) for k in rng.integers(-99, 99, 30)]
    for gap in [0, 1e-30, -1e-30, 1e-15, -1e-15, -1e-13, 1e-6, -1e-6] * 6:
        row, side = [Fraction(int(k), 3) for k in rng.integers(1, 99, 30)], int(rng.choice([-1, 1]))
        value = sum(a * z for a, z in zip(row, point, strict=True))
        limit = fmpq(*(value + side * Fraction(gap) * Fraction(scale)).as_integer_ratio())
        function = Function({j: fmpq(*a.as_integer_ratio()) for j, a in enumerate(row)})
        conditions.append(Condition(function, *(None, limit)[::side]))
        truths.append(gap)
    program = Program([None] * 30, [None] * 30, conditions)
    cleared = _slack_in_floats(program, [fmpq(*z.as_integer_ratio()) for z in point])
    assert (np.array(truths)[cleared] > 0).all()
    assert scale != 1 or cleared[np.array(truths) == 1e-6].all()


def test_only_twins_share_a_value():
    x = cp.Variable(2)

    def value(expression, *point):
        (term,) = Reader([x]).function(expression).terms
        return term.weight * shared_value(term.atom, [fmpq(point[j]) for j in term.variables])

    first = value(cp.exp(3 * x[0] - 1), 1, 0)
    assert sign(first - value(cp.exp(x[1] / 2), 0, 4)) == 0
    weighted = value(np.array([3, 5]) @ cp.logistic(x), 2, -1)
    with mpmath.workprec(200):
        assert nearest(first) == float(mpmath.exp(2))
        assert nearest(weighted) == float(
            3 * mpmath.log1p(mpmath.exp(2)) + 5 * mpmath.log1p(mpmath.exp(-1))
        )
    assert sign(first - value(cp.logistic(x[0]), 2, 0)) == 1
    assert sign(weighted - value(np.array([5, 3]) @ cp.logistic(x), 2, -1)) == -1


class Given(Source):
    def __init__(self, *values):
        super().__init__()
        self.values = values

    def enclose(self, index, bits):
        return arb(self.values[index])

    def simplify(self, number, effort):
        return number


@pytest.mark.parametrize(("multiplier", "value"), [(2, 3), (0, 5)])
def test_a_relation_is_divided_only_by_what_is_not_zero(multiplier, value):
    source = Given(multiplier, value)
    mu, z = source.symbol(0), source.symbol(1)
    found = Relations(source, [mu * z - mu * fmpq(3)]).rewrite(z)
    assert nearest(found) == value and isinstance(found, fmpq) == bool(multiplier)
