"""The bounds on float products hold for a BLAS that rounds nearly as badly as it may.

A real one errs so little that it would hide a bound which leaves out the length of a sum.
"""

import numpy as np
import pytest
from flint import fmpq
from scipy import sparse

from cvxreg.arithmetic import double_products
from cvxreg.arithmetic.affine import Affine
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.factored import Factored
from cvxreg.arithmetic.kept_products import Products
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.arithmetic.vectors import objects as exact

U = 2.0**-53
#: Summed from the left, it loses every entry but the first.
LOSSY = np.append(1, np.full(5999, 0.99 * U))


def last_bits(values):
    """The greatest power of two of which each is a multiple."""
    fraction, power = np.frexp(values)
    whole = np.ldexp(fraction, 53).astype(np.int64)
    return np.where(values == 0, np.inf, np.ldexp((whole & -whole).astype(float), power - 53))


class Careless(np.ndarray):
    """Its sums of n products are off by n·u/2 of their sizes, unless no step of them can round."""

    side = 1

    def __matmul__(self, other):
        left, right = np.asarray(self), np.asarray(other)
        sizes = abs(left) @ abs(right)
        rows = last_bits(left).min(axis=-1, keepdims=True)
        units = rows @ last_bits(right).min(axis=0, keepdims=True)
        error = np.where(sizes * U <= units, 0, self.side * len(right) * U / 2 * sizes)
        return np.asarray(left @ right + error).view(Careless)

    def __rmatmul__(self, other):
        return Careless.__matmul__(np.asarray(other).view(Careless), self)


@pytest.fixture(params=[1, -1], ids=["up", "down"])
def careless(request, monkeypatch):
    einsum = np.einsum  # It would give back a plain array.
    monkeypatch.setattr(np, "einsum", lambda *given: einsum(*given).view(Careless))
    monkeypatch.setattr(Careless, "side", request.param)
    return lambda matrix: matrix.view(Careless)


def holds(found, truth):
    high, low, radius = (exact(np.asarray(x)) for x in (found.high, found.low, found.radius))
    return (abs(high + low - truth) <= radius).all()


def uniform(*shape):
    return np.random.default_rng(shape).uniform(0.5, 1, shape)


def test_the_float_product_with_a_tail(careless):
    """The matrix is too small for any slice."""
    matrix, x = uniform(2, 400) * 2.0**-54, np.round(uniform(400) * 16) / 16
    found = double_products.times(careless(matrix), Doubles.exactly(x))
    assert holds(found, exact(matrix) @ exact(x))


def test_the_float_product_with_a_second_slice():
    """The first entry sets the vector's unit, and a sparse row is not charged for it."""
    matrix, x = np.round(uniform(4, 400) * 2**22) * 2.0**-50, uniform(400)
    x = np.round(x * 2**12) * 2.0**-50 + x * 2.0**-86
    matrix[:, 0], x[0] = 0, 0.5
    found = double_products.times(sparse.csr_array(matrix), Doubles.exactly(x))
    assert holds(found, exact(matrix) @ exact(x))


def test_the_long_sums_on_the_way_back(careless):
    rows, x = uniform(8, 2) / [1, 8], uniform(2)
    found = double_products.normal_times(careless(np.tile(rows, (512, 1))), x, 0 * x)
    assert holds(found, 512 * exact(rows).T @ (exact(rows) @ exact(x)))


def test_the_float_products_in_a_gram_matrix(careless):
    rows = uniform(8, 2) * [1, 2.0**-64]
    found = double_products.gram(careless(np.tile(rows, (256, 1))))
    assert holds(found, 256 * exact(rows).T @ exact(rows))


def gram_of(rows, copies, weights, view):
    matrix = ExactMatrix(view(np.tile(rows, (copies, 1))), np.zeros(rows.shape[1], dtype=int))
    return Affine(matrix).gram(None if weights is None else np.tile(weights, copies))


@pytest.mark.parametrize(("copies", "weights"), [(256, None), (4000, uniform(8))])
def test_a_short_step_allows_for_the_rounding_of_the_gram_matrix(copies, weights, careless):
    """The rows cancel at the first point, so that the step's error is in view."""
    A, z = uniform(8, 1), np.array([[0.875]])
    rows = np.hstack([A, A @ z])
    gram = gram_of(rows, copies, weights, careless)
    weighted = copies * exact(rows).T * (1 if weights is None else exact(weights))
    for point in (z, z + 2.0**-47):
        m = exact(rows) @ exact(np.append(point, -1))
        assert holds(gram.at(Doubles.exactly(point))[0], weighted @ m)


def test_the_columns_lengths_allow_for_the_rounding_of_their_squares(careless):
    """With one column, the inequality of Cauchy and Schwarz has no room to spare."""
    rows = uniform(8, 2)
    found = gram_of(rows, 256, None, careless).slopes(Doubles(*np.array([[0.0], [0], [1]])))
    for z in (-1, 1):
        assert holds(found, 256 * exact(rows[:, 0]) @ (exact(rows) @ [z, -1]))


def test_the_radii_of_a_gram_matrix_count_in_its_products():
    rows, z = uniform(8, 2), uniform(2, 1)
    gram = gram_of(rows, 1, None, np.asarray)
    wide = gram._entries + 2.0**-60
    vars(gram)["_entries"] = Doubles(wide.high, wide.low, wide.radius + 2.0**-60)
    truth = exact(np.c_[z, [-1, -1]]) @ exact(rows).T @ exact(rows)
    assert holds(gram.at(Doubles.exactly(z)), truth)


@pytest.mark.parametrize("layout", ["sparse", "in runs"])
def test_a_long_sum_in_floats_that_loses_its_terms(layout, monkeypatch):
    monkeypatch.setattr(double_products, "_RUN", 8)
    matrix = (sparse.csr_array if layout == "sparse" else np.array)(np.ones((2, len(LOSSY))))
    product = double_products.in_floats(matrix, LOSSY)
    found = double_products.around(matrix, LOSSY, 0 * LOSSY, product)
    assert found.radius.shape == product.shape
    assert holds(found, exact(LOSSY).sum())


def test_a_long_sum_of_radii_that_loses_its_terms():
    matrix, zeros = sparse.csc_array(np.ones((2, len(LOSSY) + 1))), 0 * LOSSY
    x, every = Doubles(zeros, zeros, LOSSY), np.arange(len(LOSSY))
    products = Products(ExactMatrix(matrix, np.zeros(matrix.shape[1], dtype=int)))
    for found in (
        double_products.times(matrix[:, every], x),
        double_products.around(matrix[:, every], zeros, LOSSY, np.zeros(2)),
        products.times(x, every, False),
    ):
        assert holds(found, exact(LOSSY).sum())


def test_a_gram_matrix_that_underflowed_is_not_scaled_up():
    products = Products(ExactMatrix.stack([np.eye(250) * 0.9, np.ones((250, 1))]))
    every = np.arange(250)
    products.gram(every, weights := (1 + every % 2) * 5e-324)
    found = products.gram(every, weights := weights * 2.0**1000, True)
    assert found.diagonal() == pytest.approx(0.81 * weights, rel=2.0**-26, abs=0)


@pytest.mark.parametrize(
    ("entry", "left", "right"),
    [
        (0.5, 1 + fmpq(9, 10 * 2**53), 2 - fmpq(11, 10 * 2**53)),  # Its float is just below 1.
        (0.5, fmpq(1, 3 * 2**1060), fmpq(2**1000)),
        (fmpq(1, 3), fmpq(1, 7), fmpq(1)),
    ],
)
def test_factors_are_taken_just_where_the_floats_stay_near_and_the_entries_below_one(
    entry, left, right
):
    matrix = ExactMatrix.stack([np.array([[entry]])])
    if found := Factored.of(matrix, np.array([left]), np.array([right])):
        assert found.entries() == matrix.entries() * left * right
        assert found.rationals <= 1
        assert abs(exact(found.scaled) - found.rationals) <= found.rationals / 2**51
    assert (found is None) == (left < 1)
