"""What every loss, regularizer and constraint must do. New ones are picked up by subclassing."""

import inspect

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr
from core.samples import H, linear_data
from cvxreg.arithmetic.real import nearest
from cvxreg.arithmetic.rounding import rational
from cvxreg.model.losses.base import Loss
from cvxreg.model.regularizers.base import Regularizer
from cvxreg.model.variables import Variables
from cvxreg.proof.evaluation import value_at


def concrete(base):
    below = [kind for child in base.__subclasses__() for kind in concrete(child)]
    return below if inspect.isabstract(base) else [base, *below]


def every(base):
    _ = cr.SquaredLoss, cr.LogisticLoss, cr.L0, cr.L1, cr.L2
    return concrete(base)


def make(kind, weighted, intercept):
    X, y = linear_data(30, 4, signal=2)
    weights = np.arange(30) % 4 / 3 if weighted else None
    return kind(X * [1, 10, 0.1, 1], y > 2, intercept=intercept, sample_weight=weights)


def variables_at(point):
    coef, selected = cp.Variable(4), cp.Variable(4)
    coef.value, selected.value = point[:4], (point[:4] != 0) * 1.0
    return Variables(coef, point[4] if len(point) > 4 else 0.0, selected)


POINT = np.array([0.5, -0.25, 0.0, 1.5, -1.0])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("kind", every(Loss))
def test_a_loss_is_read_as_its_expression(kind, weighted, intercept):
    loss = make(kind, weighted, intercept)
    point = POINT[: 4 + intercept]
    expression = loss.expression(variables_at(point))
    assert expression.is_convex()
    value = nearest(value_at(loss.function, list(map(rational, point))))
    assert value == pytest.approx(expression.value, rel=1e-13)
    weights = loss.sample_weight if weighted else np.ones(30)
    rows = weights @ loss.row_losses(loss.X @ point[:4] + point[4:].sum())
    assert value == pytest.approx(rows / weights.sum() if loss.is_mean else rows, rel=1e-13)


def variants(kind):
    if not kind.is_convex:
        return [kind()]
    return [kind(w, s) for w in (None, [1, 3, 2, 0], {"x1": 0.5}) for s in (False, True)]


@pytest.mark.parametrize(
    "regularizer", [r for kind in every(Regularizer) for r in variants(kind)], ids=repr
)
@pytest.mark.parametrize("kind", every(Loss))
def test_a_regularizer_agrees_with_its_expression(kind, regularizer):
    loss = make(kind, weighted=True, intercept=True)
    assert type(regularizer)(**regularizer.arguments()) == regularizer
    expression = regularizer.expression(variables_at(POINT), loss)
    exact = value_at(loss.read(regularizer), list(map(rational, POINT)))
    expected = nearest(exact) if regularizer.is_convex else np.count_nonzero(POINT[:4])
    assert expression.value == pytest.approx(expected, rel=1e-14)

    # At the proved optimum, the literal problem has the proved objective.
    problem = cr.Problem(loss + np.float64(0.01) * regularizer, [cr.Bounds(-50, 50)])
    solution, literal = problem.solve(), problem.to_cvxpy()
    values = {
        "coef": solution.coef,
        "intercept": solution.intercept,
        "selected": solution.coef != 0,
    }
    for name, variable in literal.var_dict.items():
        variable.value = values[name] * 1.0
    assert solution.coef.any()
    assert literal.objective.value == pytest.approx(solution.objective, rel=1e-13)
    assert all(constraint.value() for constraint in literal.constraints)


@pytest.mark.parametrize(
    "constraint",
    [
        cr.Zero(["x1", 2]),
        cr.Bounds(lower={"x1": 0}, upper=[1, np.inf, 1]),
        cr.Linear([[1, 1, 1], [1, -1, 0]], lower=[2, -np.inf], upper=[3, 1]),
        cr.Linear({"x0": 1, "x2": -1}, upper=0),
        cr.L1([1, 2, 3]) <= 2,
        cr.L2([1, 2, 3]) <= 2,
    ],
    ids=repr,
)
def test_a_constraint_agrees_with_cvxpy_and_its_multiplier_balances_the_gradient(constraint):
    problem = cr.Problem(H, [type(constraint)(**constraint.arguments())])
    solution, literal = problem.solve(), problem.to_cvxpy()
    literal.solve(solver="CLARABEL")
    assert solution.coef == pytest.approx(literal.var_dict["coef"].value, abs=1e-4)

    (multiplier,) = solution.multipliers
    if constraint.kind == "budget":
        assert (
            multiplier == solution.lam == pytest.approx(literal.constraints[0].dual_value, rel=1e-3)
        )
        return
    rows = {
        "zero": lambda: np.eye(3)[[1, 2]],
        "bounds": lambda: np.eye(3),
        "linear": lambda: np.array(
            [[1, 1, 1], [1, -1, 0]] if len(multiplier) == 2 else [[1, 0, -1]]
        ),
    }[constraint.kind]()
    gradient = 2 * H.X.T @ (H.X @ solution.coef + solution.intercept - H.y)
    assert multiplier.any()
    assert gradient + multiplier @ rows == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("constraints", "clash"),
    [
        ([cr.Bounds(lower=1), cr.L2() <= 50, cr.Zero([2])], [0, 2]),
        ([cr.Bounds(2, 1)], [0]),
        ([cr.Linear([0, 0, 0], lower=1)], [0]),
        (
            [cr.Linear([1, 1, 0], lower=3), cr.Linear([0, 0, 1], upper=0), cr.Bounds(upper=1)],
            [0, 2],
        ),
        ([cr.Linear([1, 1, 0], 1, 1), cr.Linear([1, 1, 0], lower=1 + 2**-52)], [0, 1]),
        ([cr.Bounds(lower=1), cr.L2() <= np.nextafter(3, 0)], [0, 1]),
        ([cr.Bounds(lower=[1, 1, 0]), cr.L0() <= 1], [0, 1]),
        ([cr.L2([1, 0, 0]) <= 0, cr.Linear([2, 1, 1], 1, 1), cr.L1() <= 0.75], [0, 1, 2]),
    ],
)
def test_contradictions_name_the_constraints_that_clash(constraints, clash):
    with pytest.raises(cr.InfeasibleError) as caught:
        cr.Problem(H, constraints).solve()
    assert caught.value.constraints == tuple(constraints[k] for k in clash)


def test_the_least_budget_is_feasible():
    plane = cr.Linear([1, 1, 1], 1, 1)
    with pytest.raises(cr.InfeasibleError) as caught:
        cr.Problem(H, [plane, cr.L2() <= 1 / 3]).solve()  # The float 1/3 is below a third.
    assert caught.value.least_budget == np.nextafter(1 / 3, 1)
    assert cr.Problem(H, [plane, cr.L2() <= caught.value.least_budget]).solve().lam > 1e8


def test_the_least_budget_suits_the_other_budgets():
    with pytest.raises(cr.InfeasibleError) as caught:
        cr.Problem(H, [cr.L2() <= 0.1, cr.Linear([2, 1, 1], 1, 1), cr.L1() <= 0.5]).solve()
    assert caught.value.least_budget == 0.25


def test_a_problem_prints_as_mathematics():
    problem = cr.Problem(H + 2 * cr.L1(), [cr.L2() <= 0.5, cr.Linear([1, -2, 0], upper=0)])
    assert str(problem).splitlines() == [
        "minimize    (Xθ + b − y)ᵀ(Xθ + b − y) + 2·Σ |θⱼ|",
        "subject to  θᵀθ ≤ 0.5",
        "            θ[x0] − 2·θ[x1] ≤ 0",
    ]
