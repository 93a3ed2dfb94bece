"""Long work looks at the clock, and what cannot be interrupted is foreseen."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import lapack

from cvxreg.arithmetic import factorizations
from cvxreg.arithmetic.pacing import paced
from cvxreg.limits.deadline import OutOfTime, time_limited
from cvxreg.limits.fill import stays_sparse
from cvxreg.program.reading import read
from cvxreg.search import lu


def test_factorizations_by_panels_are_lapacks(monkeypatch):
    for module in (factorizations, lu):
        monkeypatch.setattr(module, "_WHOLE", 0)
        monkeypatch.setattr(module, "_PANEL", 7)
    A = np.random.default_rng(0).normal(size=(30, 30))
    factor, pivots = lu.lu(A.copy())
    assert pivots.tolist() == lapack.dgetrf(A)[1].tolist()
    assert factor == pytest.approx(lapack.dgetrf(A)[0])
    triangle, failed = factorizations.cholesky(gram := A.T @ A)
    assert not failed
    assert triangle == pytest.approx(lapack.dpotrf(gram)[0])
    gram[-1, -1] = 0
    assert factorizations.cholesky(gram)[1]
    for factorize in (factorizations.cholesky, lu.lu):
        with time_limited(0), pytest.raises(OutOfTime):
            factorize(gram)


def test_many_items_are_paced_and_few_are_finished():
    assert list(paced(range(1234))) == list(range(1234))
    with time_limited(0):
        assert list(paced("abc")) == ["a", "b", "c"]
        with pytest.raises(OutOfTime):
            list(paced(range(1234)))


def test_reading_stops_at_the_time_limit():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(0), [np.ones((5000, 2)) @ x <= 1])
    with time_limited(0), pytest.raises(OutOfTime):
        read(problem)


def test_grids_trees_and_hubs_stay_sparse_and_random_graphs_do_not():
    size, rng = 6400, np.random.default_rng(0)
    nodes = np.arange(size)

    def graph(*neighbours):
        ends = np.tile(nodes, len(neighbours)), np.concatenate(neighbours) % size
        edges = sparse.csr_array((np.ones(len(ends[0])), ends), (size, size))
        return edges + edges.T

    assert stays_sparse(graph(nodes + 1, nodes + 80, 0 * nodes), size)
    assert stays_sparse(graph(nodes // 2), size)
    assert not stays_sparse(graph(*rng.integers(size, size=(4, size))), size)
