"""Sparse data, data in chunks, many columns, threads and the clock."""

import gc
import pickle
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import flint
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from scipy import sparse
from scipy.linalg import hadamard

import cvxreg as cr
from core.samples import G, bits, floats, fractions, linear_data, polynomial, solve_in_fractions
from cvxreg.arithmetic.balls import Field
from cvxreg.arithmetic.precision import precision
from cvxreg.solving.problems import solve_exactly

X, Y = linear_data(600, 6)
X[:, 5] = X[:, 4] * 2.0**40
WEIGHTS = np.arange(600) % 7 / 3


def answers(loss):
    problems = [
        cr.Problem(loss),
        cr.Problem(loss + 300 * cr.L1(standardize=True)),
        cr.Problem(loss, [cr.L2() <= 0.99, cr.Bounds(upper=0.5)]),
        cr.Problem(loss, [cr.L0() <= 2]),
    ]
    return [(bits(s), s.objective, s.unique) for s in map(cr.Problem.solve, problems)]


@pytest.mark.sampled(4)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_any_chunks_in_any_order_give_the_same_bits(weighted, intercept):
    arrays = (X, Y, WEIGHTS)[: 2 + weighted]
    whole = cr.SquaredLoss(X, Y, intercept=intercept, sample_weight=WEIGHTS if weighted else None)
    pieces = np.split(np.random.default_rng(0).permutation(600), [1, 1, 250, 590])
    summary = cr.Summary.from_chunks([array[rows] for array in arrays] for rows in pieces)
    summary = pickle.loads(pickle.dumps(summary))
    assert answers(cr.SquaredLoss(summary, intercept=intercept)) == answers(whole)


def test_a_summary_has_a_cvxpy_form_and_no_rows():
    loss = cr.SquaredLoss(sum(cr.Summary(X[k::2, :4], Y[k::2]) for k in range(2)))
    problem = cr.Problem(loss + 5 * cr.L2())
    assert problem.to_cvxpy().solve() == pytest.approx(problem.solve().objective)
    with pytest.raises(cr.InputError, match="rows"):
        loss.take([0, 1])
    with pytest.raises(cr.InputError, match="4 and 6 columns"):
        _ = loss.source + cr.Summary(X, Y)


def test_dask_on_two_workers():
    expected = answers(cr.SquaredLoss(X, Y, sample_weight=WEIGHTS))
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with LocalCluster(**options) as cluster, Client(cluster):
        for chunks in ((50, 6), (333, 4)):
            loss = cr.SquaredLoss(
                da.from_array(X, chunks), da.from_array(Y, 77), sample_weight=WEIGHTS
            )
            assert answers(loss) == expected


def test_a_bad_entry_in_a_dask_array_is_placed():
    y = np.where(np.arange(600) == 205, np.inf, Y)
    with pytest.raises(cr.InputError, match=r"starts at row 200: y\[5\] is inf"):
        cr.SquaredLoss(da.from_array(X, 100), da.from_array(y))


def test_a_sparse_lasso_is_never_made_dense():
    rng = np.random.default_rng(0)
    S = sparse.random_array((10_000, 50_000), density=0.001, random_state=rng, format="csc")
    y = S[:, :8] @ np.full(8, 5.0) + 0.1 * rng.normal(size=10_000)
    tracemalloc.start()
    solution = cr.Problem(cr.SquaredLoss(S, y) + 6 * cr.L1()).solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # Dense, it is 4 GB.
    support = np.flatnonzero(solution.coef)
    dense = cr.Problem(cr.SquaredLoss(S[:, support].toarray(), y) + 6 * cr.L1()).solve()
    assert solution.status == "exact"
    assert set(support) >= {0, 1, 2}
    assert solution.coef[support].tolist() == dense.coef.tolist()
    assert abs(2 * S.T @ (S @ solution.coef + solution.intercept - y)).max() < 6 + 1e-9


def test_a_wide_lasso_meets_its_optimality_conditions_in_fractions():
    A, y = linear_data(40, 400)
    solution = cr.Problem(cr.SquaredLoss(A, y, intercept=False) + 20 * cr.L1()).solve()
    support = np.flatnonzero(solution.coef)
    A, y, signs = fractions(A), fractions(y), np.sign(solution.coef[support]).astype(int)
    coef = solve_in_fractions(
        A[:, support].T @ A[:, support], A[:, support].T @ y - 10 * signs.astype(object)
    )
    assert floats(coef) == solution.coef[support].tolist()
    assert abs(A.T @ (A[:, support] @ coef - y)).max() == 10


def test_a_thousand_non_zeros():
    """Orthogonal columns, so that the truth is soft thresholding."""
    A, y = hadamard(1024), np.random.default_rng(0).integers(-(10**6), 10**6, 1024)
    loss = cr.SquaredLoss(A, y, intercept=False)
    coef = cr.Problem(loss + 2 * cr.L1() + 5 * cr.L2()).solve().coef
    assert coef.tolist() == [(int(c) - np.sign(c).item()) / 1029 for c in A.T @ y]


def test_threads_give_the_same_bits_and_leave_the_precision_alone():
    loss = cr.SquaredLoss(*polynomial(20, 0, 1))
    problems = [cr.Problem(loss, [cr.L2() <= 10.0**k]) for k in range(6)]
    problems += [cr.Problem(G + k / 32 * cr.L1()) for k in range(6)]
    before, flint.ctx.prec = flint.ctx.prec, 17
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(lambda problem: bits(problem.solve()), problems * 2))
        assert flint.ctx.prec == 17
    finally:
        flint.ctx.prec = before
    assert together == [bits(problem.solve()) for problem in problems] * 2


@pytest.mark.parametrize(
    "constraints",
    [
        [cr.L2([1] * 40 + [0] * 40) <= 0],
        [cr.L2() <= 0.5, cr.Linear({78: 1, 79: 1}, 1, 1)],
        [cr.L2() <= 1, cr.Linear({0: 1, 79: 1}, 1, 1)],
    ],
)
def test_a_working_set_changes_nothing_where_a_ball_has_little_room(monkeypatch, constraints):
    problem = cr.Problem(cr.SquaredLoss(*linear_data(30, 80)) + 10 * cr.L1(), constraints)
    monkeypatch.setattr("cvxreg.search.working_set._FEW_ENTRIES", 0)
    screened = bits(problem.solve())
    monkeypatch.setattr("cvxreg.search.working_set._WIDE", np.inf)
    assert bits(problem.solve()) == screened


def test_a_clash_on_a_working_set_names_the_right_columns(monkeypatch):
    monkeypatch.setattr("cvxreg.search.working_set._FEW_ENTRIES", 0)
    constraints = [cr.Linear({70: 1, 75: 1}, lower=3), cr.Bounds(upper=1)]
    with pytest.raises(cr.InfeasibleError, match=r"Bounds \(θ\[x70\] ≤ 1, θ\[x75\] ≤ 1\)"):
        cr.Problem(cr.SquaredLoss(*linear_data(30, 80)) + 10 * cr.L1(), constraints).solve()


def test_the_clock_runs_while_another_thread_has_its_turn():
    problem, errors = cr.Problem(cr.SquaredLoss(*linear_data(20, 3))), []

    def solve():
        with pytest.raises(cr.NotCertifiedError, match="another thread") as caught:
            problem.solve(time_limit=0.05)
        errors.append(caught.value)

    with precision(128):
        thread = threading.Thread(target=solve)
        thread.start()
        thread.join(30)
        assert len(errors) == 1


def test_separable_wide_data_is_shown_on_a_few_columns(monkeypatch):
    monkeypatch.setenv("CVXREG_MEMORY_GB", "0.05")
    rng = np.random.default_rng(0)
    X = sparse.random_array((400, 20_000), density=0.002, random_state=rng)
    for data in (X, rng.normal(size=(40, 5000))):
        labels = np.arange(data.shape[0]) % 2
        with pytest.raises(cr.NoMinimizerError, match="separable"):
            cr.Problem(cr.LogisticLoss(data, labels)).solve()


def test_work_that_cannot_end_in_time_is_not_begun():
    X = sparse.random_array((20_000, 9000), density=0.001, random_state=np.random.default_rng(0))
    problem, start = cr.Problem(cr.SquaredLoss(X, np.arange(20_000) % 7)), time.process_time()
    with pytest.raises(cr.NotCertifiedError, match="time limit"):
        problem.solve(time_limit=2)
    assert time.process_time() - start < 1


def test_a_budget_of_zero_needs_few_of_its_columns():
    X, y = linear_data(8, 20_000)
    y = np.round(y)
    solution = cr.Problem(cr.SquaredLoss(X, y), [cr.L2() <= 0]).solve()
    assert not solution.coef.any()
    assert (solution.intercept, solution.lam, solution.unique) == (y.mean(), np.inf, True)
    spared = cr.Problem(cr.SquaredLoss(X, y), [cr.L2({1: 0}) <= 0]).solve()
    assert spared.coef[1] == cr.Problem(cr.SquaredLoss(X[:, 1], y)).solve().coef[0]


def _wide(density):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3500)) * (rng.random((30, 3500)) < density)
    return cr.SquaredLoss(X if density == 1 else sparse.csr_array(X), rng.normal(size=30))


@pytest.mark.parametrize("density", [1, 0.5])
def test_thousands_of_free_variables_need_no_long_numbers(density):
    answer = solve_exactly(cr.Problem(_wide(density) + cr.L2()))
    assert (answer.status, answer.proof.last.stage.field) == ("exact", Field.DOUBLES)


def test_a_solve_frees_its_data_without_the_collector():
    X = np.random.default_rng(0).normal(size=(700, 3))
    gc.disable()
    try:
        answer = solve_exactly(cr.Problem(cr.LogisticLoss(X, np.arange(700) % 2) + cr.L2()))
        form = weakref.ref(answer.proof.form)
        del answer
        assert form() is None
    finally:
        gc.enable()


def test_tall_sparse_data_are_not_factored_as_sparse(monkeypatch):
    """That would fill in, and take seconds."""
    monkeypatch.setattr("cvxreg.search.systems.splu", None)
    X = sparse.random_array((2000, 450), density=0.01, random_state=np.random.default_rng(0))
    assert cr.Problem(cr.PoissonLoss(X, np.arange(2000) % 3) + cr.L2()).solve().status == "exact"
