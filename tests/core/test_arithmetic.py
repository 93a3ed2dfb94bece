"""Each fast routine against a naive twin in fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from core.samples import fractions
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.real import Undecided, defined, enclose, enclosed, faithful, nearest, sign
from cvxreg.arithmetic.rounding import nearest_float, rational, round_ball
from cvxreg.arithmetic.surds import square_roots
from cvxreg.model.moments import column_moments
from cvxreg.search.exact_guesses import rational_middle
from cvxreg.study.inverse import FloatInverse


def fraction(value):
    return Fraction(int(value.p), int(value.q))


def sample(kind, rows, columns, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns))
    return {
        "normal": values,
        "worst": np.full_like(values, 1 - 2**-53),  # Every digit of every slice is the largest.
        "spread": values * 2.0 ** rng.integers(-200, 200, values.shape),
        "extreme": values * 2.0 ** rng.integers(-1070, 1020, values.shape),
        "thirds": np.frompyfunc(lambda x: rational(x) / 3, 1, 1)(values),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("normal", 5),
        ("normal", 300),
        ("worst", 9000),
        ("spread", 300),
        ("extreme", 40),
        ("thirds", 40),
    ],
)
def test_products_are_exact(kind, rows):
    X, w = sample(kind, rows, 2, 0), abs(sample(kind, rows, 1, 1))
    matrix, weights = ExactMatrix.stack([X]), ExactMatrix.stack([w])
    S, W = (
        np.frompyfunc(lambda x: fraction(rational(x)), 1, 1)(given)
        * [Fraction(2) ** -int(e) for e in exact.exponents]
        for given, exact in ((X, matrix), (w, weights))
    )
    assert abs(S).max() <= 1

    def over(result):
        values, denominator = result
        flat = values.entries() if hasattr(values, "entries") else values
        return [Fraction(int(value), int(denominator)) for value in flat]

    short = np.array([2**130 - 1, -(3**70)], dtype=object)
    long = np.array([(2**96 - 1) * (-1 if i % 100 == 0 else 1) for i in range(rows)], dtype=object)
    assert over(matrix.times(short.tolist())) == list(S @ short)
    assert over(matrix.transposed_times(long.tolist())) == list(S.T @ long)
    assert over(matrix.gram()) == list((S.T @ S).flat)
    assert over(matrix.gram(weights)) == list((S.T @ (W * S)).flat)
    units = [Fraction(2) ** int(e + weights.exponents[0]) for e in matrix.exponents]
    for own in [matrix] if kind == "thirds" else [matrix, ExactMatrix.stack([sparse.csc_array(X)])]:
        assert list(map(fraction, own.combined(weights))) == list((W * S).sum(axis=0) * units)
    sums, squares = column_moments(matrix, weights)
    assert list(map(fraction, sums)) == list((W * S).sum(axis=0))
    assert list(map(fraction, squares)) == list((W * S * S).sum(axis=0))


def test_sparse_moments_equal_dense_ones():
    X = sample("normal", 50, 6, 0) * (sample("normal", 50, 6, 1) > 0.5) * [1, 0, 1, 1e9, 1, 0]
    weights = ExactMatrix.stack([abs(sample("normal", 50, 1, 2))])
    dense, stored = ExactMatrix.stack([X]), ExactMatrix.stack([sparse.csc_array(X)])
    assert stored.is_sparse
    assert column_moments(stored, weights) == column_moments(dense, weights)
    assert (stored.floats().toarray() == X).all()


@given(st.floats(min_value=0, max_value=1e308))
def test_rounding_at_a_midpoint(low):
    high = math.nextafter(low, math.inf)
    middle, nudge = (rational(low) + rational(high)) / 2, (rational(high) - rational(low)) / 2**60
    even = low if np.float64(low).view(np.int64) % 2 == 0 else high
    assert [nearest_float(middle + k * nudge) for k in (-1, 0, 1)] == [low, even, high]
    with precision(300):
        radius = arb(nudge / 2)
        balls = [arb(middle + k * nudge) + arb(0, radius) for k in (-1, 0, 1)]
        assert list(map(round_ball, balls)) == [low, None, high]


def test_a_number_that_does_not_round_is_given_just_if_it_is_at_a_tie():
    with precision(200):
        assert faithful(enclosed(1 + arb(2.0**-53, 2.0**-90))) in (1, 1 + 2.0**-52)
        for rough in (arb(1, 2), arb(0, 1e-300), arb(1, 2.0**-50)):
            with pytest.raises(Undecided):
                faithful(enclosed(rough))


def test_a_ball_without_bounds_rounds_to_nothing():
    assert (
        round_ball(arb("nan")) is round_ball(arb(0, math.inf)) is round_ball(arb(0, 5e-324)) is None
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_float_inverse_bounds_hold(seed):
    rng = np.random.default_rng(seed)
    matrix = np.vander(rng.uniform(0, 1, 3 + 2 * seed))
    radius, vector = 1e-15 * abs(matrix), rng.normal(size=len(matrix))
    inverse = FloatInverse((matrix, radius))
    R, J = fractions(inverse._inverse), fractions(matrix) + fractions(radius)
    with precision(2000):
        defect = abs(np.eye(len(matrix), dtype=int) - R @ J).sum(axis=1).max()
        assert arb(rational(defect)) < inverse.defect((matrix, radius)) < 1e-2
        balls = inverse.times([arb(x) for x in vector])
        assert all(
            b.contains(arb(rational(x))) for b, x in zip(balls, R @ fractions(vector), strict=True)
        )


def test_square_roots_show_their_ties():
    two, eight, half, three, six, four = square_roots([fmpq(k, 2) for k in (4, 16, 1, 6, 12, 8)])
    assert four == 2
    assert sign(eight - two * 2) == sign(half * 2 - two) == sign(two * two - four) == 0
    assert nearest(two) == math.sqrt(2)
    assert sign(two - rational(math.sqrt(2))) == -1
    assert sign(two * three - six) == sign(square_roots([fmpq(18)])[0] - two * 3) == 0
    assert sign(two * three - six * fmpq(10**30 + 1, 10**30)) == -1
    with pytest.raises(Undecided):  # True, but not known: the answer is never a guess.
        sign(defined(lambda bits: enclose(two, bits), lambda _: None) - two)


def test_a_midpoint_that_no_fraction_can_hold():
    assert rational_middle(arb(0.75, 1)) == fmpq(3, 4)
    assert rational_middle(arb((1, -(2**70)))) == 0
    for ball in (arb((1, 2**70)), arb("nan"), arb("inf")):
        with pytest.raises(OverflowError):
            rational_middle(ball)
