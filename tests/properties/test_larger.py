"""Problems large enough for pruning, the working set and the sliced products."""

import numpy as np
import pytest
from oracle import answer_on_support
from scipy import sparse

from properties.judge import assert_right, compare, problem_of
from properties.larger import SPARSE_FORMS, SUBSET_DATA, sparse_problem, subset_problem


@pytest.mark.sampled(4)
@pytest.mark.parametrize("p", [8, 11, 14])
@pytest.mark.parametrize("data", SUBSET_DATA)
def test_l0_equals_exhaustive_search(data, p):
    assert_right(subset_problem(data, p, seed=0))


@pytest.mark.sampled(5)
@pytest.mark.parametrize("form", SPARSE_FORMS)
@pytest.mark.parametrize(
    ("logistic", "n", "p", "density"),
    [(False, 50, 300, 1), (False, 200, 150, 0.1), (True, 60, 200, 0.3)],
)
def test_sparse_fits_of_many_columns(form, logistic, n, p, density):
    case = sparse_problem(form, logistic, n, p, 0, density)
    solution = problem_of(case, np.array if density == 1 else sparse.csr_array).solve()
    assert 0 < np.count_nonzero(solution.coef) < 40
    expected = answer_on_support(case, [*solution.coef.tolist(), solution.intercept])
    assert expected is not None, "the support is wrong"
    assert compare(solution, expected) == ("exact", "")
