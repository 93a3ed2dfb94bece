"""What is kept, factored or left unchecked for speed still holds the true value."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from scipy import sparse

import cvxreg as cr
from core.samples import fractions
from core.test_batches import family_of, proved
from cvxreg.arithmetic import double_products
from cvxreg.arithmetic.affine import Affine
from cvxreg.arithmetic.balls import Field
from cvxreg.arithmetic.doubles import Doubles
from cvxreg.arithmetic.factored import Factored
from cvxreg.arithmetic.kept_products import Products
from cvxreg.arithmetic.matrix import ExactMatrix
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.vectors import objects as exact
from cvxreg.program.arguments import matrix_of
from cvxreg.program.atoms.piecewise import SQUARE
from cvxreg.program.combination import VARIABLES, Combination, Product
from cvxreg.program.form import Block, Form
from cvxreg.proof.placement import Placement
from cvxreg.solving.problems import solve_exactly

rng = np.random.default_rng(0)
X, Y, Z = rng.uniform(0.9, 1, (300, 8)), rng.normal(size=300), rng.uniform(0.5, 1, 20)
ONES, SIGNS, FACTORS = np.ones(8), np.sign(Y), rng.uniform(-2, 2, 300)


def holds(found, truth):
    """A ball that is not finite claims nothing."""
    known = np.isfinite(found.high + found.low + found.radius)
    error = fractions(found.high[known]) + fractions(found.low[known]) - truth[known]
    return (abs(error) <= fractions(found.radius[known])).all()


@pytest.mark.parametrize("lost", [np.inf, np.nan])
def test_an_entry_that_is_lost_does_not_spoil_the_bound_of_a_sparse_row_without_it(lost):
    row, z = np.array([0, 0.7, 0.9]), np.array([0, 1e10 / 3, 1e10 / 7])
    matrix = sparse.csr_array([[0.5, 0, 0], row])
    with np.errstate(all="ignore"):
        found = double_products.times(matrix, Doubles.exactly(np.append(lost, z[1:])))
    assert holds(found[1:], fractions([row]) @ fractions(z))


@pytest.mark.parametrize("y", [np.arange(600) + 2**60, [Fraction(1, 3)] * 600])
def test_a_large_matrix_with_a_nan_is_refused_by_its_entry_beside_rational_targets(y):
    X = np.ones((600, 20))
    X[7, 19] = np.nan
    with pytest.raises(cr.InputError, match=r"X\[7, 19\]"):
        cr.SquaredLoss(X, y)


def test_a_product_is_kept_just_for_its_own_columns_and_levels():
    products, z = Products(ExactMatrix.stack([X])), Z[:2]
    for used, levels in (([0, 2], None), ([0, 3], None), ([0, 3], Y), ([0, 3], -Y)):
        truth, less = fractions(X[:, used]) @ fractions(z), None
        if levels is not None:
            truth, less = truth - fractions(levels), Doubles.exactly(levels)
        assert holds(products.times(Doubles.exactly(z), np.array(used), False, less), truth)
        assert np.allclose(products.times(z, np.array(used), False), X[:, used] @ z)


def test_a_weighted_gram_matrix_is_kept_just_for_its_own_columns():
    A, weights = np.tile(X, (2, 20)), np.linspace(1, 2, 600)
    products = Products(ExactMatrix.stack([A]))
    for columns in (np.arange(150), np.arange(1, 151)):
        part = A[:, columns]
        assert np.allclose(products.gram(columns, weights, True), part.T * weights @ part)


def test_a_rough_product_covers_the_radius_of_its_vector():
    rows, y = Affine(ExactMatrix.stack([X, Y[:, None]])), abs(Y)
    found = rows.roughly_transposed_times(Doubles(y, 0 * y, y / 1024))
    assert holds(found, fractions(y) @ fractions(X) * Fraction(1025, 1024))


def test_no_gram_matrix_stands_for_what_its_floats_leave_out():
    A = np.random.default_rng(1).normal(size=(9000, 13))
    block = Block.of(SQUARE, range(12), rows := Affine(ExactMatrix.stack([A])))
    form = Form(12, (block,))
    assert form.gram_of(block, Field.DOUBLES)
    assert form.gram_of(replace(block, factors=abs(A[:, 0])), Field.DOUBLES) is None
    assert form.gram_of(block, Field.BALLS) is None
    constrained = Form(12, (block, other := replace(block, owners=block.owners + 1)), 2)
    assert constrained.gram_of(other, Field.DOUBLES) is None
    assert rows.less(np.full(9000, fmpq(1, 3))).gram() is None
    assert rows.gram(np.full(9000, 2.0)) is None
    assert rows.gram(np.full(9000, fmpq(1, 3))) is None
    assert Affine(Factored.of(rows.matrix, A[:, 0], A[0])).gram() is None


@pytest.mark.parametrize("weights", [None, np.append(1, np.full(8999, 1e-3))])
def test_a_tall_fit_is_enclosed_from_a_point_that_is_well_off(weights):
    """Without weights it takes a Gram matrix. With them, the first row stands for no other."""
    A = np.random.default_rng(1).normal(size=(9000, 13))
    loss = cr.SquaredLoss(A[:, 1:], A[:, 0], intercept=False, sample_weight=weights)
    answer = solve_exactly(cr.Problem(loss))
    form, (stage,) = answer.proof.form, answer.proof.certificate.stages
    point = Doubles.exactly(answer.floats + 1e-4)
    placement = Placement(form, replace(stage, point=point, radii=0 * stage.radii, unit=0))
    assert holds(placement.enclosure(), fractions(answer.floats))
    assert placement.value(form.blocks).contains(answer.solution.objective)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_batch_holds_a_variable_by_its_slope_at_the_minimizer_and_not_at_the_point(side):
    """At λ = 1 the second variable is zero just if y₂ ≤ 0. The point's own slope is below λ."""
    loss = cr.SquaredLoss(np.triu(np.ones((4, 2))), [3, side * 2.0**-70, 1, 0], intercept=False)
    point = Doubles(
        np.array([2.5, 0]), np.array([2.0 ** (-60 if side > 0 else -90), 0]), np.zeros(2)
    )
    assert bool(proved(family_of(loss, cr.L1()), [1], point, by_gram=True)) == (side < 0)


def test_factors_are_not_multiplied_out_where_either_of_them_rounds():
    matrix, ones = ExactMatrix.stack([X[:2, :2]]), np.ones(2)
    for left, right in ((Z[:2], ones), (ones, Z[:2])):
        found = Factored.of(matrix, left, right).entries()
        assert (found == exact(X[:2, :2]) * exact(left)[:, None] * exact(right)).all()


def product(matrix, first, inner, constants):
    """matrix·(inner∘z + constants) on the variables from `first` on, and its value at Z."""
    argument = Combination.of(VARIABLES, 8, first).times(inner) + Combination.constant(constants)
    value = exact(X) @ (exact(inner) * exact(Z[first : first + 8]) + exact(constants))
    return Combination.of(Product(ExactMatrix.stack([matrix]), argument), 300), value


def assert_rows(argument, truth):
    matrix, variables, remainders = matrix_of(argument)
    assert len(set(variables)) == len(variables)
    assert Affine(matrix, remainders).at(exact(Z[list(variables)])).tolist() == truth.tolist()


@pytest.mark.parametrize("inner", [ONES, -Z[8:16]])
@pytest.mark.parametrize("factors", [SIGNS, FACTORS])
@pytest.mark.parametrize("other", [3, 12])
def test_multiples_of_rows_with_offsets_and_one_more_variable(other, factors, inner):
    argument, value = product(X, 0, inner, Z[:8])
    argument += Combination.of(VARIABLES, 1, other).take(np.zeros(300, int))
    argument = argument.times(factors) + Combination.constant(Y)
    assert_rows(argument, (value + exact(Z)[other]) * exact(factors) + exact(Y))


@pytest.mark.parametrize("layout", [np.array, sparse.csc_array])
@pytest.mark.parametrize(("first", "inner"), [(9, SIGNS[:8]), (5, ONES), (9, Z[:8])])
def test_rows_of_several_products(first, inner, layout):
    (a, u), (b, v) = product(layout(X), first, inner, 0 * ONES), product(layout(X), 0, ONES, Z[:8])
    # Neither is in every row, as with the margins of several classes.
    left, right = SIGNS * (np.arange(300) % 3 > 0), SIGNS[::-1] * (np.arange(300) % 3 < 2)
    index = np.arange(300) // 2
    argument = a.take(index).times(left) - b.times(right)
    assert_rows(argument, u[index] * exact(left) - v * exact(right))


def test_a_gradient_keeps_its_squares_if_other_code_raises_the_precision(monkeypatch):
    """Another thread may do so after a block's rows were passed over for its Gram matrix."""
    A = np.random.default_rng(1).normal(size=(9000, 13))
    answer = solve_exactly(cr.Problem(cr.SquaredLoss(A[:, 1:], A[:, 0], intercept=False)))
    form, (stage,) = answer.proof.form, answer.proof.certificate.stages
    gradient = Form.gradient

    def interrupted(*arguments, **named):
        with precision(200):
            return gradient(*arguments, **named)

    monkeypatch.setattr(Form, "gradient", interrupted)
    point = Doubles.exactly(answer.floats + 1e-4)
    placement = Placement(form, replace(stage, point=point, radii=0 * stage.radii, unit=0))
    assert holds(placement.enclosure(), fractions(answer.floats))
