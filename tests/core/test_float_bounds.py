"""The error bounds of float arithmetic: each holds the truth, and is not much too wide."""

import itertools
import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq
from scipy import sparse

from core.samples import fractions
from cvxreg.arithmetic import doubles
from cvxreg.arithmetic.definite import least_eigenvalue, least_eigenvalue_of_gram
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.float_bounds import Intervals, gamma, norm_above
from cvxreg.arithmetic.float_gram import float_gram
from cvxreg.arithmetic.lazy_list import LazyList
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.arithmetic.precision import precision
from cvxreg.program.function import weights_of
from cvxreg.program.table import Table

MP = mpmath.mp.clone()
MP.prec = 300
CORNERS = list(itertools.product((-1, 1), repeat=2))


def sample(high, spread=0.0, seed=0):
    low = high * 2.0**-54 * np.random.default_rng(seed).uniform(-1, 1, len(high))
    return Doubles(high, low, spread * abs(high))


def end(x, side=0):
    middle = (
        fractions(x.middle) if isinstance(x, Intervals) else fractions(x.high) + fractions(x.low)
    )
    return middle + side * fractions(x.radius)


def holds(x, truth):
    return np.all(abs(end(x) - truth) <= fractions(x.radius))


def in_mpmath(function, values):
    parts = (function(MP.mpf(x.numerator) / x.denominator).man_exp for x in values)
    return np.array([int(m) * Fraction(2) ** e for m, e in parts])  # They are positive.


@pytest.mark.parametrize("spread", [0, 2.0**-70, 2.0**-4])
@pytest.mark.parametrize("operation", [operator.add, operator.mul, operator.truediv])
def test_sums_of_two_floats(operation, spread):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 150)) * 2.0 ** rng.integers(-30, 30, (2, 150))
    second[:30] = -first[:30]
    for a, b in ((spread, 0), (0, spread), (spread, spread)):
        x, y = sample(first, a, 1), sample(second, b, 2)
        found = operation(x, y)
        assert all(holds(found, operation(end(x, s), end(y, t))) for s, t in CORNERS)
        assert (found.radius <= (2.0**-95 + 8 * spread) * operation(abs(first), abs(second))).all()


def test_underflow_is_covered_and_overflow_claims_nothing():
    x = sample(np.array([1e-160, 3e-162, 1e-200, 5e-324]))
    assert holds(x * x, end(x) ** 2)
    huge, unsure = sample(np.array([1e200, 1.7e308])), sample(np.ones(2), spread=1.0)
    with np.errstate(all="ignore"):
        for lost in (
            huge * huge,
            (huge + huge)[1:],
            huge / unsure,
            np.exp(sample(np.array([601.0, -601.0, np.nan]))),
            np.exp(unsure),
            np.log1p(unsure),
            doubles.times(np.ones((2, 2)), sample(np.array([1.0, np.inf]))),
        ):
            assert not any(ball.is_finite() for ball in lost.balls())
        assert not huge.sum().is_finite()


@pytest.mark.parametrize("spread", [0, 2.0**-45])
def test_exponentials_and_logarithms(spread):
    rng = np.random.default_rng(0)
    far_from_the_table = (rng.integers(-(2**16), 2**16, 100) + 0.5) / 2**15
    x = sample(np.r_[far_from_the_table, rng.uniform(-550, 600, 100), 600, 2.0**-16, 0], spread)
    odds = np.exp(x)
    assert all(holds(odds, in_mpmath(MP.exp, end(x, side))) for side in (-1, 1))
    assert (odds.radius < (2.0**-87 + 2000 * spread) * odds.high).all()
    x = sample(np.exp(rng.uniform(-40, 40, 200)), spread)
    logs = np.log1p(x)
    assert all(holds(logs, in_mpmath(MP.log1p, end(x, side))) for side in (-1, 1))
    assert (logs.radius < 2.0**-90 + 2 * spread).all()


@pytest.mark.parametrize("count", [15, 2000])
@pytest.mark.parametrize("spread", [0, 2.0**-70])
def test_a_long_sum(count, spread):
    rng = np.random.default_rng(0)
    x = sample(rng.uniform(0.9, 1, count) * 2.0 ** (-40 * (np.arange(count) % 3)), spread)
    with precision(400):
        ball = x.sum()
        for side in (-1, 1):
            assert ball.contains(arb(fmpq(*end(x, side).sum().as_integer_ratio())))
        assert ball.rad() < (2.0**-85 + 2 * spread) * count


@pytest.mark.parametrize("spread", [0, 2.0**-70])
@pytest.mark.parametrize(
    ("shape", "order", "scale"),
    [((2, 2048), "C", 1.0), ((2, 2100), "F", 2.0**300), ((1030, 3), "C", 2.0**-300)],
)
def test_a_product_with_a_matrix(shape, order, scale, spread):
    """Entries near 1 make the sums of integers as long as they can be. Small ones have tails."""
    rng = np.random.default_rng(0)
    matrix = np.array(rng.uniform(0.9, 1, shape), order=order)
    matrix[-1] *= 2.0 ** rng.integers(-60, 0, shape[1])
    x = sample(rng.uniform(0.9, 1, shape[1]) * scale, spread)
    found = doubles.times(matrix, x)
    assert all(holds(found, fractions(matrix) @ end(x, side)) for side in (-1, 1))
    assert (found.radius < (2.0**-85 + 2 * spread) * shape[1] * scale).all()


def test_balls_become_floats_and_back():
    with precision(200):
        balls = [arb(1) / 3, arb(2).sqrt() * 2**500, arb(7) + arb(0, 1e-9), arb((1, -1100)) / 3]
        assert all(map(arb.contains, Doubles.of(balls).balls(), balls))
        single = Intervals.of(balls)
        assert all(map(arb.contains, map(arb, single.middle, single.radius), balls))


@pytest.mark.parametrize("spread", [0, 0.25])
def test_intervals(spread):
    rng = np.random.default_rng(0)
    x, y = (Intervals(m, spread * m) for m in rng.uniform(0.5, 1, (2, 200, 2)))
    vector, targets = rng.uniform(size=200), np.arange(200) % 2
    for s, t in CORNERS:
        a, b = end(x, s), end(y, t)
        assert holds(x + y, a + b) and holds(x - y, a - b) and holds(x * y, a * b)
        assert holds(x.T @ vector, a.T @ fractions(vector))
        assert holds(x.gram(), a.T @ a)
        assert holds(x[:, 0].sums(targets, 3), [a[::2, 0].sum(), a[1::2, 0].sum(), 0])
        assert holds(x.shifted(-1070), a / 2**1070)
        assert (fractions(x.sizes) >= a).all()
    for scale in (1, 1e-170):
        for row in x.middle[:50] * scale:
            assert Fraction(norm_above(row)) ** 2 >= (fractions(row) ** 2).sum()
    unsure = Intervals(np.array([1, 1, np.inf, np.nan, 1]), np.array([0.5, 1, 0, 0, np.nan]))
    assert unsure.are_positive.tolist() == [True, False, False, False, False]


def true_least_eigenvalue(matrix):
    entries = [[MP.mpf(x.numerator) / x.denominator for x in row] for row in matrix]
    return min(MP.eigsy(MP.matrix(entries), eigvals_only=True))


@pytest.mark.parametrize("degree", [2, 5, 8, 12, 15])
def test_the_least_eigenvalue_of_monomials(degree):
    rows = np.vander(np.linspace(0, 1, 20), degree + 1)
    exact = Intervals(rows, 0 * rows)
    truth = true_least_eigenvalue(fractions(rows).T @ fractions(rows))
    assert truth / 500 < least_eigenvalue_of_gram(exact) <= truth
    assert (truth / 100 if degree <= 5 else 0) <= least_eigenvalue(exact.gram()) <= truth


def test_a_pair_of_near_twins_that_the_estimate_of_the_norm_misses():
    gram = np.eye(50)
    gram[10, 12] = gram[12, 10] = 1 - 2.0**-20
    assert 0 < least_eigenvalue(Intervals(gram, 0 * gram)) < 2.0**-20


def test_what_may_be_singular_has_no_positive_bound():
    """Rounding lets about half of these have a Cholesky factor."""
    for seed in range(100):
        rows = np.random.default_rng(seed).integers(-99, 99, (6, 4)) * 1.0
        rows[:, 3] = rows[:, :3].sum(axis=1)
        assert least_eigenvalue(Intervals(rows.T @ rows, np.zeros((4, 4)))) == 0
        assert least_eigenvalue_of_gram(Intervals(rows, 0 * rows)) == 0
    for radius in (np.full((4, 4), 0.25), np.eye(4), np.full((4, 4), np.nan)):
        assert least_eigenvalue(Intervals(np.eye(4), radius)) == 0
        assert least_eigenvalue_of_gram(Intervals(np.eye(4), radius)) == 0
    assert least_eigenvalue_of_gram(Intervals(np.eye(2, 3), np.zeros((2, 3)))) == 0


@pytest.mark.parametrize("weighted", [False, True])
def test_the_gram_matrix_of_long_sparse_rows(weighted):
    """Integers, so that floats are exact but for the weights' roots. Some rows are empty."""
    rng = np.random.default_rng(0)
    matrix = rng.integers(-9, 9, (900, 150)) * (np.arange(900) % 7 > 0)[:, None]
    matrix[::2, 75:] = matrix[1::2, :60] = 0
    weights = rng.integers(1, 9, 900) if weighted else np.ones(900, int)
    truth = matrix.T @ (matrix * weights[:, None])
    found = float_gram(sparse.csc_array(matrix * 1.0), weights * 1.0 if weighted else None)
    norms = np.sqrt(truth.diagonal())
    assert (abs(found - truth) <= gamma(900) * np.outer(norms, norms)).all()


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
@pytest.mark.parametrize(
    "column", [[1e300, 3e-20], [3.0, 5e-324], [1.7e308, 1.1], [5e-324, 1.5e-323], [1e200, 1e-200]]
)
def test_scaling_loses_no_bit(form, column):
    given = np.zeros((300, 2))
    given[[0, 299], 0] = column
    matrix = ExactMatrix.stack([form(given)])
    assert matrix.entries()[[0, 299], 0].tolist() == [fmpq(*x.as_integer_ratio()) for x in column]
    assert abs(matrix.scaled).max() <= 1
    assert matrix.rows(np.arange(1, 300)).has_entries.tolist() == [True, False]


@pytest.mark.parametrize("form", [np.array, sparse.csc_array, lambda x: fractions(x) / 3])
def test_a_ratio_of_columns_is_exact(form):
    signs = np.resize([0.0, -1, 1], 300)
    nearly, longer = 3 * signs, 3 * signs
    nearly[-1], longer[-3] = np.nextafter(3, 4), 1e-300
    matrix = ExactMatrix.stack([form(np.c_[7 * signs, -3 * signs, nearly, longer, 0 * signs])])
    assert [matrix.ratio(j, 0) for j in range(5)] == [1, fmpq(-3, 7), None, None, 0]
    assert [matrix.ratio(0, k) for k in range(5)] == [1, fmpq(-7, 3), None, None, None]


def test_a_table_holds_weights_beyond_the_range_of_floats():
    third, powers = fmpq(1, 3), np.array([0, -2000, 2000, 1])
    table = Table([{2: third, 0: third * 2**2000}, {}, {1: -third / 2**2000, 2: third}])
    assert (table.rows.tolist(), table.columns.tolist()) == ([0, 0, 2, 2], [2, 0, 1, 2])
    with precision(128):
        found = table.times(powers)
    assert holds(found, np.array([1, 1, -1, 2]) * Fraction(1, 3))
    assert (found.radius < 1e-15).all()


def test_weights_that_only_look_uniform():
    one, two = fmpq(1), fmpq(2)
    assert weights_of([0, 1, 2], operator.neg, [one, two, one]) == {0: -1, 1: -2, 2: -1}
    assert weights_of([0, 1, 0], operator.neg, [one] * 3) == {0: -2, 1: -1}
    assert weights_of([0, 1], operator.sub, [one] * 2, [one] * 2) == {}


def test_a_lazy_list_makes_each_entry_once():
    entries = LazyList(3, lambda k: [k])
    assert list(entries) == [[0], [1], [2]]
    assert entries[-1] is entries[2] is entries[1:][1]
    with pytest.raises(IndexError):
        entries[3]
