"""What every loss, regularizer and constraint must do. New ones are picked up by subclassing."""

import inspect

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr
from core.samples import H, linear_data
from cvxreg.arithmetic.real import nearest
from cvxreg.arithmetic.rounding import rational
from cvxreg.model.kinds import LOSSES, REGULARIZERS
from cvxreg.model.losses.base import Loss
from cvxreg.model.regularizers.base import Regularizer
from cvxreg.model.variables import Variables
from cvxreg.program.values import value_at


def concrete(base):
    below = [kind for child in base.__subclasses__() for kind in concrete(child)]
    return below if inspect.isabstract(base) else [base, *below]


def every(base):
    return [kind for kind in concrete(base) if kind.__module__.startswith("cvxreg")]


def test_every_term_is_public_and_found_by_its_kind():
    for base, kinds in ((Loss, LOSSES), (Regularizer, REGULARIZERS)):
        assert {each.kind: getattr(cr, each.__name__) for each in every(base)} == kinds


def make(kind, weighted, intercept):
    X, y = linear_data(30, 4, signal=2)
    weights = np.arange(30) % 4 / 3 if weighted else None
    y = {"gamma": 1.0 + (y > 2), "multinomial": np.digitize(y, [1.5, 2.5])}.get(kind.kind, y > 2)
    given = {"threshold": 0.3, "quantile": 0.7, "power": 1.25, "squared": weighted}
    parameters = {name: given[name] for name in kind.parameter_names}
    return kind(X * [1, 10, 0.1, 1], y, intercept=intercept, sample_weight=weights, **parameters)


def variables_at(loss):
    """Variables that hold a point, and that point exactly."""
    rows = np.arange(1.0, loss.layout.n_rows + 1)
    point = loss.layout.join(np.outer(rows, [0.5, -0.25, 0.0, 1.5]), -rows)
    coef, intercept = (cp.Variable(np.shape(x), value=x) for x in loss.layout.split(point))
    selected = cp.Variable(4, value=np.array([1.0, 1, 0, 1]))
    return Variables(coef, intercept, selected), list(map(rational, point))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("kind", every(Loss))
def test_a_loss_is_read_as_its_expression(kind, weighted, intercept):
    loss = make(kind, weighted, intercept)
    variables, point = variables_at(loss)
    expression = loss.expression(variables)
    assert expression.is_convex()
    value = nearest(value_at(loss.function, point))
    assert value == pytest.approx(expression.value, rel=1e-13)
    weights = loss.sample_weight if weighted else np.ones(30)
    rows = weights @ loss.row_losses(loss.X @ variables.coef.value.T + variables.intercept.value)
    assert value == pytest.approx(rows / weights.sum() if loss.is_mean else rows, rel=1e-13)


def variants(kind):
    if not kind.is_convex:
        return [kind()]
    if kind is cr.GroupNorm:
        return [kind([[0, "x2"], [3]], w) for w in (None, [2, 0.5])]
    return [kind(w, s) for w in (None, [1, 3, 2, 0], {"x1": 0.5}) for s in (False, True)]


@pytest.mark.parametrize(
    "regularizer",
    [
        *(r for kind in every(Regularizer) for r in variants(kind)),
        cr.L1(operator=[[1, -2, 1, 0]]),
        cr.L2([1, 3, 2, 0], True, center=[1, 0, 0.1, 2]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("kind", [cr.SquaredLoss, cr.LogisticLoss, cr.MultinomialLoss])
def test_a_regularizer_agrees_with_its_expression(kind, regularizer):
    loss = make(kind, weighted=True, intercept=True)
    assert type(regularizer)(**regularizer.arguments()) == regularizer
    variables, point = variables_at(loss)
    expression = regularizer.expression(variables, loss)
    expected = nearest(value_at(loss.read(regularizer), point)) if regularizer.is_convex else 3
    assert expression.value == pytest.approx(expected, rel=1e-14)

    # At the proved optimum, the literal problem has the proved objective.
    problem = cr.Problem(loss + np.float64(0.01) * regularizer, [cr.Bounds(-50, 50)])
    solution, literal = problem.solve(), problem.to_cvxpy()
    values = {
        "coef": solution.coef,
        "intercept": solution.intercept,
        "selected": np.atleast_2d(solution.coef).any(axis=0),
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
