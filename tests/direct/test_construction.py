"""A node means what CVXPY fixed when it was built, whatever happens to its arguments later."""

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr

TARGET = np.array([1.0, 2, 3, 4])


def nearest(x, target, *constraints):
    return cr.solve(cp.Problem(cp.Minimize(cp.sum_squares(x - target)), list(constraints)))[x]


@pytest.mark.parametrize("falsy", [np.False_, 0, None])
@pytest.mark.parametrize("name", ["nonneg", "nonpos", "pos", "integer", "boolean", "complex"])
def test_a_falsy_attribute_is_absent(name, falsy):
    x = cp.Variable(2, **{name: falsy})
    assert nearest(x, np.array([-1, 2])).tolist() == [-1, 2]
    assert nearest(x, np.array([-1, 2]), x <= -2).tolist() == [-2, -2]


@pytest.mark.parametrize("truthy", [np.True_, 1])
def test_a_truthy_attribute_holds(truthy):
    assert nearest(cp.Variable(2, nonneg=truthy), np.array([-1, 2])).tolist() == [0, 2]
    assert nearest(cp.Variable(2, nonpos=truthy), np.array([-1, 2])).tolist() == [-1, 0]
    with pytest.raises(cr.InputError, match="declared integer"):
        nearest(cp.Variable(2, integer=truthy), np.array([-1, 2]))


@pytest.mark.parametrize("key", [[0, 1], np.array([0, 1]), np.array([True, True, False, False])])
def test_a_key_that_changes_later(key):
    x, key = cp.Variable(4), key.copy()
    zeros = x[key] == 0
    key[0] = False if np.asarray(key).dtype == bool else 3
    assert nearest(x, TARGET, zeros).tolist() == [0, 0, 3, 4]


def test_a_list_that_grows_in_a_loop():
    x, chosen, cost = cp.Variable(4), [], 0
    for j in range(4):
        chosen.append(j)
        cost += cp.sum_squares(x[chosen] - j)
    assert cr.solve(cp.Problem(cp.Minimize(cost)))[x].tolist() == [1.5, 2, 2.5, 3]


def test_the_end_of_a_slice_that_changes_later():
    x, end = cp.Variable(4), np.array(2)
    zeros = x[:end] == 0
    end += 1
    assert nearest(x, TARGET, zeros).tolist() == [0, 0, 3, 4]


@pytest.mark.parametrize(
    "key",
    [
        (slice(None, None, -1), 1),
        (-1, slice(1, None, 2)),
        (slice(2, 0, -1), slice(None, None, -2)),
        ([2, 0], slice(1, 3)),
        ([[0], [2]], [1, 3]),
        (Ellipsis, 2),
        (None, 1),
        np.arange(12).reshape(3, 4) % 5 == 0,
    ],
)
def test_a_key_picks_what_numpy_picks(key):
    x, values = cp.Variable((3, 4)), np.arange(1.0, 13).reshape(3, 4)
    expected = np.zeros((3, 4))
    expected[key] = values[key]
    assert nearest(x, 0, x[key] == values[key]).tolist() == expected.tolist()


def test_a_node_that_cvxpy_cannot_evaluate_is_named():
    x, axes = cp.Variable((2, 3)), [1, 0]
    turned = cp.transpose(x, axes)
    axes[0] = 5
    with pytest.raises(cr.InputError, match=r"transpose.*cannot evaluate"):
        nearest(turned, 1)


def test_an_exponent_that_changes_later():
    x, p = cp.Variable(2), np.array(3.0)
    powers = cp.power(x - 1, p)
    p -= 1
    problem = cp.Problem(cp.Minimize(cp.sum(powers) + 2 * cp.sum(x)))
    if powers.p.value == 2:  # CVXPY 1.9 shares the array, so its node now has two exponents.
        with pytest.raises(cr.InputError, match="exponent was changed"):
            cr.solve(problem)
    else:
        # It is still a cube, whose domain keeps x from going below 1, where a square would go to 0.
        assert cr.solve(problem)[x].tolist() == [1, 1]


def test_an_empty_norm_inf_is_zero():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - 1) + cp.norm_inf(x[2:])))
    assert cr.solve(problem)[x].tolist() == [1, 1]
    assert (problem.status, problem.value) == ("optimal", 0)


def test_a_shape_that_changes_later_is_named():
    x, shape = cp.Variable(4), [2, 4]
    limit = cp.broadcast_to(x, shape) <= 1
    shape[0] = 3
    with pytest.raises(cr.InputError, match="broadcast_to"):
        cr.solve(cp.Problem(cp.Minimize(cp.sum_squares(x)), [limit]))
