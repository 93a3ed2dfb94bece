"""Work that would not fit is refused before the memory is taken."""

import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import cvxreg as cr
from core.samples import floats, fractions, linear_data, solve_in_fractions


@pytest.fixture(autouse=True)
def the_default_limit(monkeypatch):
    monkeypatch.delenv("CVXREG_MEMORY_GB", raising=False)


def test_the_limit_can_be_set(monkeypatch):
    problem = cr.Problem(cr.SquaredLoss(*linear_data(400, 199)))
    monkeypatch.setenv("CVXREG_MEMORY_GB", "0.002")
    message = r"200 variables .* 0\.00384 GB, and the limit is 0\.002 GB\. .*CVXREG_MEMORY_GB"
    with pytest.raises(cr.NotCertifiedError, match=message):
        problem.solve()
    for typed in ("lots", "nan", "-1"):
        monkeypatch.setenv("CVXREG_MEMORY_GB", typed)
        with pytest.raises(cr.InputError, match=f"CVXREG_MEMORY_GB is '{typed}'"):
            problem.solve()
    monkeypatch.setenv("CVXREG_MEMORY_GB", "0.01")
    assert problem.solve().status == "exact"


def test_a_huge_least_squares_is_refused_at_once():
    rng = np.random.default_rng(0)
    X = sparse.random_array((50_000, 20_000), density=2e-4, random_state=rng, format="csc")
    problem = cr.Problem(cr.SquaredLoss(X, rng.normal(size=50_000)))
    started = time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(cr.NotCertifiedError, match=r"20,001 variables .* 38\.4 GB.* is 10 GB"):
            problem.solve()
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
    assert time.process_time() - started < 10


def test_a_ridge_with_as_many_columns_needs_no_square_matrix(monkeypatch):
    monkeypatch.setenv("CVXREG_MEMORY_GB", "0.05")
    X, y = np.random.default_rng(0).integers(-99, 99, (3, 20_000)), [1, 2, 4]
    found = cr.Problem(cr.SquaredLoss(X, y, intercept=False) + 7 * cr.L2()).solve()
    duals = solve_in_fractions(fractions(X @ X.T + 7 * np.eye(3, dtype=int)), y)
    assert found.coef.tolist() == floats(duals @ X.astype(object))
    assert (found.status, found.unique) == ("exact", True)


CAPPED = """
import mmap, resource
import numpy as np
import cvxreg as cr

X = np.random.default_rng(0).normal(size=(400_000, 2))
small, large = (cr.Problem(cr.LogisticLoss(X[:n, 0], X[:n, 1] > 0)) for n in (100, len(X)))
small.solve()
used = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
print(small.solve().status)
for work in (large.solve, lambda: cr.SquaredLoss(np.broadcast_to(1.0, (len(X), 200)), X[:, 0])):
    try:
        work()
    except cr.NotCertifiedError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_the_limit_of_the_process_gives_a_clear_error():
    ran = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True, check=True)
    status, foreseen, unforeseen = ran.stdout.splitlines()
    assert status == "exact"
    assert "400,000 rows" in foreseen
    assert "the limit on this process's memory" in foreseen
    assert unforeseen.startswith("the memory ran out")
