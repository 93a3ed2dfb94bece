"""What is kept, factored or left unchecked for speed still holds the true value."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import cvxreg as cr
from core.samples import fractions
from cvxreg.arithmetic import double_products
from cvxreg.arithmetic.doubles import Doubles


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
