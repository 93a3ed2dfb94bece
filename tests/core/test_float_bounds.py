"""The error bounds of float arithmetic: each holds the truth, and is not much too wide."""

import itertools
import operator
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq
from scipy import sparse

from core.samples import fractions
from cvxreg.arithmetic.float_bounds import Intervals, gamma, norm_above
from cvxreg.arithmetic.float_gram import float_gram
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.arithmetic.precision import precision
from cvxreg.program.function import weights_of
from cvxreg.solving.lazy_list import LazyList

CORNERS = list(itertools.product((-1, 1), repeat=2))


def end(x, side=0):
    return fractions(x.middle) + side * fractions(x.radius)


def holds(x, truth):
    return np.all(abs(end(x) - truth) <= fractions(x.radius))


def test_balls_become_floats_and_back():
    with precision(200):
        balls = [arb(1) / 3, arb(2).sqrt() * 2**500, arb(7) + arb(0, 1e-9), arb((1, -1100)) / 3]
        single = Intervals.of(balls)
        assert all(map(arb.contains, map(arb, single.middle, single.radius), balls))


@pytest.mark.parametrize("spread", [0, 0.25])
def test_intervals(spread):
    rng = np.random.default_rng(0)
    x, y = (Intervals(m, spread * m) for m in rng.uniform(0.5, 1, (2, 200, 2)))
    for s, t in CORNERS:
        a, b = end(x, s), end(y, t)
        assert holds(x * y, a * b)
        assert (fractions(x.sizes) >= a).all()
    for scale in (1, 1e-170):
        for row in x.middle[:50] * scale:
            assert Fraction(norm_above(row)) ** 2 >= (fractions(row) ** 2).sum()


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
