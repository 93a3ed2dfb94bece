"""Constants in atoms, empty slices, false signs and ties: each has a known answer or a cause."""

import math
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.atoms.affine.wraps import psd_wrap

import cvxreg as cr
from cvxreg.program.reading import read

x, s, M = cp.Variable(2, name="x"), cp.Variable(name="s"), cp.Variable((2, 2), name="M")
column = cp.Variable((3, 1))
A, given = np.array([[1.0, 2], [0, -1]]), cp.Parameter(2, value=[1, -2])  # A @ given is (-3, 2).
NEAR, CUBE = cp.sum_squares(x - 5), cp.Constant(-2) ** 3
two, six, eight = (cp.Parameter(nonneg=True, value=k) for k in (2, 6, 8))

KNOWN = {
    # name: cost, constraints, the variable, its value
    "norm_inf of numbers": (NEAR, [cp.norm1(x) <= cp.norm([1, -2], "inf")], x, [1, 1]),
    "norm_inf of a Parameter": (NEAR, [x <= cp.norm_inf(given)], x, [2, 2]),
    "norm_inf of a product": (NEAR - cp.norm_inf(A @ given) * x[0], [], x, [6.5, 5]),
    "abs of a product": (NEAR, [x <= cp.abs(A @ given)], x, [3, 2]),
    "pos of a product": (NEAR, [x <= cp.pos(A @ given)], x, [0, 2]),
    "square of a product": (NEAR, [x <= cp.square(A @ given)], x, [5, 4]),
    "norm1 of a product": (NEAR, [cp.sum(x) <= cp.norm1(A @ given)], x, [2.5, 2.5]),
    "a cube in an affine argument": (cp.sum_squares(x - CUBE), [], x, [-8, -8]),
    "an even power": (cp.square(cp.pos(s) + cp.Constant(-2) ** 6) - 130 * s, [], s, 1),
    "a norm of no variable": (NEAR + cp.norm(0 * x), [], x, [5, 5]),
    "a norm of numbers alone": (NEAR, [cp.norm(0 * x + 1) <= 2], x, [5, 5]),
    "an exp of no variable": (NEAR + cp.sum(cp.exp(x - x)), [], x, [5, 5]),
    "a huber of no variable": (NEAR + cp.sum(cp.huber(0 * x + 3)), [], x, [5, 5]),
    "equal entries": (cp.log_sum_exp(cp.hstack([s, s])) + s**2, [], s, -0.5),
    "tv of a column": (cp.sum_squares(column - 1) + cp.tv(column), [], column, [[1]] * 3),
    "empty norms": (NEAR + sum(cp.norm(x[2:], p) for p in (1, 2, "inf")), [], x, [5, 5]),
    "empty sums": (NEAR + cp.sum_squares(x[:0]) + cp.sum(cp.exp(x[:0])), [], x, [5, 5]),
    "an empty product": (cp.sum_squares(x - 1 + A[:, :0] @ x[:0]), [x[:0] <= 0], x, [1, 1]),
    "an empty part": (cp.sum_squares(cp.hstack([x[:0], x - 1])), [], x, [1, 1]),
    "over a root": (cp.norm(A @ x - given) / cp.sqrt(5), [], x, [-3, 2]),
    "a weight over a root": (s**2 - 4 * s / cp.sqrt(two), [], s, 2**0.5),
    "one root twice": (-s, [s <= cp.sqrt(two), s <= cp.sqrt(two)], s, 2**0.5),
    "a root from both sides": (s, [s <= cp.sqrt(two), 2 * s >= cp.sqrt(eight)], s, 2**0.5),
    "a product of roots": (-s, [s <= cp.sqrt(six), s <= cp.sqrt(two) * cp.sqrt(3)], s, 6**0.5),
    "equal exponentials": (cp.max(cp.exp(x)), [x >= 1], x, [1, 1]),
    "equal logistics": (
        cp.maximum(cp.logistic(x[0]), cp.logistic(-x[1])),
        [x >= 1, x <= 1],
        x,
        [1, 1],
    ),
    "exponentials under one limit": (s, [cp.exp(x) <= s, x >= 1], s, math.e),
    "a norm of zero in a ball": (NEAR, [cp.norm(x) <= 0, cp.norm(x - 1) <= 2], x, [0, 0]),
    "a norm of zero at a centre": (NEAR, [cp.norm(x) <= 0, cp.norm(x) <= 1], x, [0, 0]),
    "a norm of zero in a cone": (NEAR, [cp.norm(x) <= s, cp.norm(x) <= 0], s, 0),
    "two norms of zero": (NEAR, [cp.norm(x) <= 0, cp.norm(A @ x) <= 0], x, [0, 0]),
    "a norm of zero and a ball": (
        NEAR + cp.square(s - 5),
        [cp.norm(x) <= 0, cp.norm(cp.hstack([x, s])) <= 1],
        s,
        1,
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(name):
    cost, constraints, variable, value = KNOWN[name]
    result = cr.solve(cp.Problem(cp.Minimize(cost), constraints))
    assert (result.status, np.array(result[variable]).tolist()) == ("exact", value)


@pytest.mark.parametrize(
    "cost",
    [
        cp.square(cp.pos(s) + CUBE),
        cp.square(cp.maximum(s, CUBE)) + s,
        cp.abs(cp.abs(s) + CUBE),
        CUBE * cp.max(x) + NEAR,
        cp.abs(cp.quad_form(x, -np.eye(2), assume_PSD=True)) + cp.sum(x),
        cp.abs(cp.quad_form(x, -A.T @ A, assume_PSD=True) + 1) + 9 * NEAR,
        cp.abs(cp.quad_form(x, -1e-12 * np.eye(2)) + 1) + NEAR,
        cp.square(cp.pos(s) + cp.trace(psd_wrap(M))) + cp.sum_squares(M + 1),
    ],
    ids=range(8),
)
def test_a_false_sign_is_not_relied_on(cost):
    problem = cp.Problem(cp.Minimize(cost))
    with pytest.raises(cr.InputError, match="convex"):
        cr.solve(problem)


def test_the_greatest_of_nothing_is_refused():
    with pytest.raises(cr.InputError, match="empty"):
        cr.solve(cp.Problem(cp.Minimize(NEAR + cp.log_sum_exp(x[:0]))))


def test_a_direction_is_checked_with_all_the_columns():
    z = cp.Variable(40, bounds=[0, 1e9])
    result = cr.solve(cp.Problem(cp.Minimize(cp.norm(cp.hstack([s, cp.sum(z) - 1])) - s)))
    assert (result[s], result[z].tolist(), result.objective) == (0, [1 / 40] * 40, 0)


@pytest.mark.parametrize(("limit", "lam"), [(9, 0), (1, 2)])
def test_there_are_no_finite_duals_without_an_interior(limit, lam):
    constraints = [cp.square(x) <= 0, cp.square(s) <= limit]
    cr.solve(cp.Problem(cp.Minimize(NEAR + cp.square(s - 3 + (limit > 1))), constraints))
    assert np.isnan(constraints[0].dual_value).all() and constraints[1].dual_value == lam


def test_running_sums_of_a_product_take_linear_memory():
    data = np.random.default_rng(0).integers(-3, 4, (3000, 2))
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(cp.cumsum(data @ x) - np.cumsum(data @ [2, 3])))
    )
    tracemalloc.start()
    read(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7 and cr.solve(problem)[x].tolist() == [2, 3]


def test_a_product_of_products_is_exact():
    data, z = np.random.default_rng(0).normal(size=(12, 10)), cp.Variable(10)
    target = data @ cp.Parameter(10, value=np.arange(10))
    problem = cp.Problem(cp.Minimize(cp.norm_inf(data.T @ (data @ z - target))))
    assert cr.solve(problem)[z].tolist() == list(range(10)) and problem.value == 0


def test_compare_tells_a_mask_from_positions():
    masked, picked = (cp.norm1(x[np.array([1, 0], dtype=kind)]) for kind in (bool, int))
    both = cr.compare(cp.Problem(cp.Minimize(NEAR + 2 * masked + 4 * picked)), masked)
    assert both.lam == 2 and both.penalized[x].tolist() == [2, 3]
