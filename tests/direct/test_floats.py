"""Offsets, factors and shared sums leave large data in floats, and change no answer."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import cvxreg as cr
from cvxreg.program import affine, arguments, context
from cvxreg.program.reading import read
from cvxreg.program.standard_form import standard_form

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
Y, OFFSET = X @ [1, 0, -0.5] + RNG.normal(size=40), RNG.normal(size=40) / 3
GAPS = {
    "mean": lambda gap: gap - cp.sum(gap) / gap.size,
    "ones": lambda gap: gap - np.ones((gap.size, 1)) @ (np.ones((1, gap.size)) @ gap / gap.size),
}


def fit(cost, inner=lambda w: w):
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cost(X @ inner(w)) + cp.sum_squares(w)), [w >= -0.25])


def wide(cost):
    w = cp.Variable(12)
    margins = X.reshape(10, 12) @ (w / OFFSET[:12])
    return cp.Problem(cp.Minimize(cost(margins) + cp.norm1(w)), [w >= -0.25])


PROBLEMS = {
    "squared": lambda: cr.Problem(
        cr.SquaredLoss(X, Y, offset=OFFSET, sample_weight=np.abs(Y)) + 3 * cr.L1()
    ),
    "subset": lambda: cr.Problem(cr.SquaredLoss(X, Y, offset=OFFSET), [cr.L0() <= 2]),
    "hinge": lambda: cr.Problem(cr.HingeLoss(X, Y > 0, offset=OFFSET) + 0.1 * cr.L2()),
    "quantile": lambda: cr.Problem(cr.QuantileLoss(X, Y, 0.3, offset=OFFSET)),
    "tweedie": lambda: cr.Problem(cr.TweedieLoss(X, np.maximum(Y, 0), 1.3, offset=OFFSET)),
    "halves": lambda: cr.Problem(cr.TweedieLoss(X, np.maximum(Y, 0), 1.5), [cr.L1() <= 0.5]),
    "huber": lambda: fit(lambda m: cp.sum(cp.huber((m - Y - OFFSET) / 0.7))),
    "logistic": lambda: fit(lambda m: cp.sum(cp.logistic((Y - m - OFFSET) / 30))),
    "thirds": lambda: fit(lambda m: cp.sum_squares(m - Y), lambda w: w / -3),
    "tenths": lambda: fit(lambda m: cp.sum(cp.logistic(m - Y)), lambda w: 0.1 * w),
    "norm": lambda: fit(lambda m: 9 * cp.norm(m - Y), lambda w: w / 3),
    "scales": lambda: fit(lambda m: cp.norm1(m - Y), lambda w: w / [1, 3, 0.7] + 1),
    "rows": lambda: fit(lambda m: cp.sum(cp.huber(cp.multiply(OFFSET, m - Y) - 0.1))),
    "both": lambda: fit(lambda m: 9 * cp.norm((m - Y)[:12] / OFFSET[:12]), lambda w: -w),
    "columns": lambda: wide(lambda m: cp.sum_squares(m - Y[:10])),
    "kinks": lambda: wide(lambda m: cp.sum(cp.maximum(m - Y[:10], 0)) + cp.norm1(m - 1)),
    "classes": lambda: cr.Problem(
        cr.MultinomialLoss(X, np.arange(40) % 3, offset=X[::-1] / 3) + 0.1 * cr.L2()
    ),
    "sparse classes": lambda: cr.Problem(
        cr.MultinomialLoss(sparse.csr_array(X[:, :1]), np.arange(40) % 9) + 0.1 * cr.L2()
    ),
    "mean": lambda: fit(lambda m: cp.sum_squares(GAPS["mean"](m - Y))),
    "ones": lambda: fit(lambda m: cp.norm1(GAPS["ones"](m - Y))),
}


def answer(problem):
    if isinstance(problem, cr.Problem):
        found = problem.solve()
        point = np.append(found.coef, found.intercept).tolist()
        return found.status, found.unique, found.objective, point
    found = cr.solve(problem)
    duals = problem.constraints[0].dual_value.tolist()
    return found.status, found.unique, found.objective, problem.variables()[0].value.tolist(), duals


def data_blocks(problem):
    program = problem.program if isinstance(problem, cr.Problem) else read(problem).program
    return [block.rows.matrix for block in standard_form(program).form.blocks if block.count >= 10]


@pytest.fixture
def all_is_large(monkeypatch):
    def apply():
        for module in (affine, arguments, context):
            monkeypatch.setattr(module, "FEW", 0)

    return apply


@pytest.mark.parametrize("name", PROBLEMS)
def test_floats_give_the_answer_that_rationals_do(name, all_is_large):
    expected = answer(PROBLEMS[name]())
    all_is_large()
    problem = PROBLEMS[name]()
    assert {vars(matrix).get("rationals") is None for matrix in data_blocks(problem)} == {True}
    assert answer(problem) == expected
    assert expected[0] == "exact"


@pytest.mark.parametrize("name", ["quantile", "tweedie", "mean", "scales", "rows", "columns"])
def test_such_a_proof_is_exported(name, all_is_large, tmp_path):
    all_is_large()
    cr.export_proof(problem := PROBLEMS[name](), tmp_path / "proof.json")
    assert cr.verify(tmp_path / "proof.json", problem)


def test_an_answer_is_checked_where_a_sum_is_shared(all_is_large):
    all_is_large()
    cr.solve(problem := PROBLEMS["mean"]())
    assert cr.check(problem).passed
    problem.variables()[0].value += 0.01
    assert not cr.check(problem).passed


@pytest.mark.parametrize("centred", GAPS.values(), ids=GAPS)
def test_a_centred_variable_makes_no_square_matrix(centred):
    x = cp.Variable(1000)
    (matrix,) = data_blocks(cp.Problem(cp.Minimize(cp.sum_squares(centred(x)))))
    assert (matrix.is_sparse, matrix.scaled.nnz) == (True, 2000)


def test_sparse_data_stay_sparse():
    S = sparse.random_array((500, 100), density=0.02, random_state=np.random.default_rng(0))
    y, offset = np.arange(500) % 3 / 7, np.arange(500) / 999
    for loss in (cr.SquaredLoss(S, y, offset=offset), cr.TweedieLoss(S, y, 1.3, offset=offset)):
        assert {matrix.is_sparse for matrix in data_blocks(cr.Problem(loss))} == {True}
