"""Each bound on a least eigenvalue is below the truth, and not far below it."""

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat
from scipy import sparse

from core.samples import fractions
from cvxreg.arithmetic.definite import (
    gram_error,
    is_definite,
    is_semidefinite,
    least_eigenvalue,
    least_eigenvalue_in_balls,
    least_eigenvalue_of_gram,
)
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.rounding import rational

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MP = mpmath.mp.clone()
MP.prec = 300
FORMS = [np.array, sparse.csr_array]
exact = np.frompyfunc(rational, 1, 1)


def true_least(matrix):
    entries = [[MP.mpf(x.numerator) / x.denominator for x in row] for row in matrix]
    return min(MP.eigsy(MP.matrix(entries), eigvals_only=True))


@pytest.mark.parametrize("degree", [2, 5, 8, 12, 15])
def test_monomials(degree):
    rows = np.vander(np.linspace(0, 1, 20), degree + 1)
    gram = fractions(rows).T @ fractions(rows)
    truth, error = true_least(gram), gram_error(np.linalg.norm(rows), 0, 20)
    assert truth / 500 < least_eigenvalue_of_gram(rows, 0) <= truth
    for form in FORMS:
        found = least_eigenvalue(form(rows.T @ rows), error)
        assert (truth / 100 if degree <= 5 else 0) <= found <= truth
    with precision(300):
        assert truth / 100 < float(least_eigenvalue_in_balls(exact(gram) + arb(0))) <= truth


@pytest.mark.parametrize("size", [1e-3, 1e-11])
def test_wide_rows_above_a_diagonal(size):
    rows, diagonal = np.vander(np.linspace(1, 2, 3), 6), size * np.arange(6)
    whole = fractions(np.vstack([rows, np.diag(diagonal)]))
    truth = true_least(whole.T @ whole)
    assert truth / 500 < least_eigenvalue_of_gram(rows, 0, diagonal) <= truth
    assert least_eigenvalue_of_gram(rows, 6 * size, diagonal) == 0


@pytest.mark.parametrize("form", FORMS)
def test_a_pair_of_near_twins_that_the_estimate_of_the_norm_misses(form):
    gram = np.eye(50)
    gram[10, 12] = gram[12, 10] = 1 - 2.0**-20
    assert 0 < least_eigenvalue(form(gram), 0) < 2.0**-20


def test_a_long_band():
    """The second differences of n points have the least eigenvalue 4·sin²(π/2(n + 1))."""
    band = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(3000, 3000))
    truth = 4 * np.sin(np.pi / 6002) ** 2
    assert truth / 20 < least_eigenvalue(band, 0) < truth
    assert least_eigenvalue(band, truth) == 0
    assert least_eigenvalue(band - 1.001 * truth * sparse.eye_array(3000), 0) == 0


@pytest.mark.parametrize("scale", [1, 2.0**-520, 2.0**480])
def test_what_is_singular_has_no_positive_bound(scale):
    """Rounding lets about half of these have a Cholesky factor."""
    for seed in range(40):
        rows = np.random.default_rng(seed).integers(-99, 99, (6, 4)) * scale
        rows[:, 3] = rows[:, :3].sum(axis=1)
        assert [least_eigenvalue(form(rows.T @ rows), 0) for form in FORMS] == [0, 0]
        assert least_eigenvalue_of_gram(rows, 0) == 0
        with precision(64):
            assert least_eigenvalue_in_balls(exact(rows.T @ rows) / arb(3)) == 0
    assert least_eigenvalue_of_gram(np.eye(2, 3), 0) == 0


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("least", [-1, -1e-9, 1e-9, 1])
def test_an_eigenvalue_of_either_sign_is_found_among_larger_ones(form, least):
    for seed in range(5):
        turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(6, 6)))[0]
        matrix = turn * [least, 0.01, 1, 2, 3, 4] @ turn.T
        matrix = matrix + matrix.T
        found, truth = least_eigenvalue(form(matrix), 0), true_least(fractions(matrix))
        assert found == 0 if least < 0 else truth / 100 < found <= truth


@pytest.mark.parametrize("error", [0.01, 0.1, 0.24, 0.6, 0.99, 1, np.inf, np.nan])
def test_the_error_in_a_matrix_is_allowed_for(error):
    room = 1 - error if error < 1 else 0
    assert all(0 <= least_eigenvalue(form(np.eye(4)), error) <= room for form in FORMS)
    assert 0 <= least_eigenvalue_of_gram(np.eye(5, 4), error) <= room**2
    with precision(64):
        wide = np.where(np.eye(4) > 0, arb(1) + arb(0, 1) * error, arb(0))
        assert 0 <= least_eigenvalue_in_balls(wide) <= room


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [(0, 0), (2, 2), (0, 2)])
def test_an_entry_that_is_not_finite_proves_nothing(place, bad):
    matrix = np.eye(3)
    matrix[place] = matrix[place[::-1]] = bad
    assert [least_eigenvalue(form(matrix), 0) for form in FORMS] == [0, 0]
    assert least_eigenvalue_of_gram(matrix, 0) == 0


@pytest.mark.parametrize("rank", [1, 3, 6])
@pytest.mark.parametrize("shift", [0, 1, -1])
def test_definiteness_is_decided_at_the_edge(rank, shift):
    root = fmpq_mat(np.random.default_rng(rank).integers(-3, 4, (rank, 6)).tolist()) / 8
    root[0, 0] += fmpq(1, 3 << 40)
    matrix = root.transpose() * root
    for j in range(6):
        matrix[j, j] += fmpq(shift, 1 << 300)
    assert is_semidefinite(matrix) == (shift >= 0 or root.rank() == 6)
    with precision(2000):
        found = is_definite(np.array(matrix.tolist(), dtype=object))
    assert found == (shift > 0 or root.rank() == 6)
