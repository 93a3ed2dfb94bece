"""A Gram matrix holds what its rows would give, and the fits that it proves have the same bits."""

from dataclasses import replace

import numpy as np
import pytest

import cvxreg as cr
from core.samples import bits, fractions
from cvxreg.arithmetic.affine import Affine
from cvxreg.arithmetic.balls import Field
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.program.formula import Refuted
from cvxreg.proof.check import Proof
from cvxreg.solving.problems import solve_exactly

rng = np.random.default_rng(0)
X = rng.uniform(0.9, 1, (24, 4)) * [1, 100, 0.01, 1]
Z, WEIGHTS = rng.uniform(0.5, 1, 4) * [1, 0.01, 100, 1], rng.uniform(size=24)


def assert_holds(gram, A, c, weights, points, sharpness):
    slopes, values = gram.around(points, gram.at(points))
    A, w = fractions(A), 1 if weights is None else fractions(weights)
    for k, side in np.ndindex(len(points), 3):
        z = fractions(points.high[k]) + fractions(points.low[k])
        m = A @ (z + (side - 1) * fractions(points.radius[k])) - fractions(c)
        for found, truth in ((slopes[k], (w * m) @ A), (values[k : k + 1], (w * m) @ m)):
            error = fractions(found.high) + fractions(found.low) - truth
            assert (abs(error) <= fractions(found.radius)).all()
    assert (values.radius < sharpness).all()


@pytest.mark.parametrize("spread", [0, 2.0**-40])
@pytest.mark.parametrize(("count", "weights"), [(1, None), (2, None), (1, WEIGHTS)])
def test_the_slopes_and_the_value_at_one_point_after_another(count, weights, spread):
    """The rows nearly cancel. All is positive, so that steps and radii count in full."""
    gram = Affine(ExactMatrix.stack([X, (X @ Z)[:, None]])).gram(weights)
    for step in (0, 2.0**-48, 2.0**-51, 0.5):
        high = np.tile(Z * (1 + step), (count, 1))
        points = Doubles(high, high * 2.0**-55, high * spread)
        sharpness = 2.0**-72 + 2000 * spread * (spread + step)
        assert_holds(gram, X, X @ Z, weights, points, sharpness)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("scales", [(-1000, -500), (500, -520), (-300, 400), (300, 300)])
def test_the_same_at_extreme_scales(scales, count):
    A, c = np.ldexp(X, scales[0]), np.ldexp(WEIGHTS, scales[1])
    gram = Affine(ExactMatrix.stack([A, c[:, None]])).gram()
    for step in (0, 2.0**-49):
        high = np.tile(np.ldexp(Z * (1 + step), scales[1] - scales[0]), (count, 1))
        assert_holds(gram, A, c, None, Doubles.exactly(high), np.inf)


def test_an_overflow_claims_nothing():
    gram = Affine(ExactMatrix.stack([X * 1e200, WEIGHTS[:, None]])).gram()
    with np.errstate(all="ignore"):
        for found in (gram.slopes(Doubles.exactly(Z)), gram.value(Doubles.exactly(Z * 1e200))):
            assert not any(ball.is_finite() for ball in found.balls())


def tall(shift=0.0):
    own = np.random.default_rng(1)
    A = own.normal(size=(9000, 12)) * 2.0 ** own.integers(-9, 9, 12) + shift
    return A, A[:, :5] @ own.normal(size=5) + own.normal(size=len(A))


@pytest.mark.parametrize("shift", [0, 0.5])
def test_a_tall_fit_has_the_bits_of_its_exact_summary(shift):
    answer = solve_exactly(cr.Problem(cr.SquaredLoss(*tall(shift)) + 3 * cr.L2()))
    form = answer.proof.form
    assert form.gram_of(form.blocks[0], Field.DOUBLES)
    exact = cr.Problem(cr.SquaredLoss(cr.Summary(*tall(shift))) + 3 * cr.L2()).solve()
    assert (bits(answer.solution), answer.solution.objective) == (bits(exact), exact.objective)


def test_a_tall_fit_that_is_one_float_off_is_not_proved():
    answer = solve_exactly(cr.Problem(cr.SquaredLoss(*tall())))
    (stage,) = answer.proof.certificate.stages
    assert stage.field is Field.DOUBLES
    high = stage.point.high.copy()
    high[3] = np.nextafter(high[3], np.inf)
    moved = replace(stage, point=Doubles(high, 0 * high, 0 * high))
    try:
        assert 3 in Proof(answer.proof.form).after(moved).answer.undecided
    except Refuted as refusal:
        assert "radius" in str(refusal)


@pytest.mark.parametrize("entry", [np.nan, -np.inf])
def test_a_large_matrix_that_is_not_finite_is_refused_by_its_entry(entry):
    A, y = tall()
    A[8000, 7] = entry
    with pytest.raises(cr.InputError, match=r"X\[8000, 7\]"):
        cr.SquaredLoss(A, y)
