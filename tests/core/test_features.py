import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import cvxreg as cr
from core.samples import fractions


def test_order_and_names():
    X = cr.polynomial_features([[2, 3]], 2, bias=True)
    assert X.names == ("1", "x1", "x2", "x1^2", "x1*x2", "x2^2")
    assert X.tolist() == [[1, 2, 3, 4, 6, 9]]
    assert cr.polynomial_features([2, 3], 3).names == ("x", "x^2", "x^3")


@pytest.mark.parametrize("degree", [1, 2, 5, 10])
def test_two_inputs(degree):
    assert cr.polynomial_features(np.ones((4, 2)), degree).shape == (4, degree * (degree + 3) // 2)


@pytest.mark.parametrize("scale", [1, 1e-40, 1e30])
def test_each_entry_is_the_nearest_float(scale):
    rng = np.random.default_rng(0)
    # Short numbers make exact ties, and tiny ones underflow.
    x = np.r_[rng.normal(size=(60, 2)), rng.integers(-200, 200, (60, 2)) / 64] * scale
    a, b = fractions(x).T
    truth = np.array([a ** (d - k) * b**k for d in range(1, 10) for k in range(d + 1)]).T
    assert (cr.polynomial_features(x, 9, exact=True) == truth).all()
    assert (cr.polynomial_features(x, 9) == truth.astype(float)).all()


def test_decimals_stay_unrounded():
    X = cr.polynomial_features([Decimal("0.1")], 2, exact=True)
    assert X.tolist() == [[Fraction(1, 10), Fraction(1, 100)]]


def test_names_follow_the_columns():
    X = cr.polynomial_features([1, 2, 3, 5], 3)
    assert X[:2].names == X.copy().names == pickle.loads(pickle.dumps(X)).names == X.names
    assert X[:, [2, 0]].names == ("x^3", "x")
    assert type(X * 2) is type(X[0]) is type(X @ X.T) is np.ndarray
    solution = cr.Problem(cr.SquaredLoss(X, [1, 4, 9, 25]), [cr.Zero("x^3")]).solve()
    assert dict(zip(solution.names, solution.coef, strict=True)) == {"x": 0, "x^2": 1, "x^3": 0}


@pytest.mark.parametrize(
    ("x", "degree", "message"),
    [
        ([1, 2], 0, "degree"),
        ([1, 2], 2.5, "degree"),
        ([1, np.nan], 2, r"x\[1\]"),
        ([1, 1e200], 2, r"x\^2 overflows.*row 1"),
        (np.ones((5, 50)), 40, "memory"),
    ],
)
def test_refusals(x, degree, message):
    with pytest.raises(cr.InputError, match=message):
        cr.polynomial_features(x, degree)
