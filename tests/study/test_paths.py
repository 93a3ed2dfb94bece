import math
import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr
from cvxreg.study.named_forms import NamedForms


@pytest.mark.sampled(3)
@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize("r", [cr.L2(), cr.L1(standardize=True), cr.L0()], ids=repr)
@pytest.mark.parametrize("over", ["lam", "budget"])
def test_each_point_has_the_bits_of_a_solve_of_its_own(noisy, kind, r, over):
    loss, constraints = noisy(kind), [cr.Bounds(upper={0: 0.7})]
    result = cr.path(loss, r, over=over, points=4, constraints=constraints)
    assert len(result) >= 3 and len(np.unique(result.losses)) > 2
    for k, solution in enumerate(result.solutions):
        if over == "lam":
            own = cr.Problem(loss + result.lams[k] * r, constraints).solve()
        else:
            own = cr.Problem(loss, [*constraints, r <= result.budgets[k]]).solve()
            assert own.lam is None or own.lam == result.lams[k]
        assert solution.status == own.status == "exact"
        assert result.coefs[k].tobytes() == own.coef.tobytes()
        assert (result.intercepts[k], solution.objective) == (own.intercept, own.objective)


def test_many_minimizers_do_not_let_the_neighbour_choose():
    X = np.random.default_rng(0).integers(-1, 2, (4, 6))
    loss = cr.SquaredLoss(np.hstack([X, X[:, :3]]), [3, -1, 4, 1])
    result = cr.path(loss, cr.L1(), lams=[4, 2, 1, 0])
    assert not result.solutions[-1].unique
    for lam, coef in zip(result.lams, result.coefs, strict=True):
        assert coef.tolist() == cr.Problem(loss + lam * cr.L1()).solve().coef.tolist()


def test_what_a_path_reports_in_the_order_given(orthogonal):
    result = cr.path(orthogonal, cr.L1(), lams=[8, 30, 0, 8])
    assert result.lams.tolist() == [8, 30, 0, 8]
    assert result.coefs.tolist() == [[2, -1, 0], [0, 0, 0], [3, -2, 0.5], [2, -1, 0]]
    assert result.budgets.tolist() == result.r_values.tolist() == [3, 0, 5.5, 3]
    assert result.losses.tolist() == [9, 53, 0, 9]
    assert result.support_sizes.tolist() == [2, 0, 3, 2]
    assert (result.lam_max, result.degrees_of_freedom) == (24, None)

    result = cr.path(orthogonal, cr.L2(), budgets=[3.3125, 0, 100])
    assert result.lams.tolist() == [4, math.inf, 0]
    assert (result.budgets[2], result.r_values[2]) == (100, 13.25)
    assert result.degrees_of_freedom == pytest.approx([1.5, 0, 3], rel=1e-12)


def test_only_the_first_point_calls_cvxpy(noisy, monkeypatch):
    solve, calls = cp.Problem.solve, []
    monkeypatch.setattr(cp.Problem, "solve", lambda *a, **k: calls.append(1) or solve(*a, **k))
    cr.path(noisy(), cr.L1(), lams=[1, 3, 10, 30])
    assert len(calls) == 1


def test_each_point_of_a_loss_with_kinks_starts_from_the_last(noisy, monkeypatch):
    solve, starts, loss = NamedForms.solve, [], noisy()
    monkeypatch.setattr(
        NamedForms, "solve", lambda *given: starts.append(given[2]) or solve(*given)
    )
    cr.path(cr.QuantileLoss(loss.X, loss.y, 0.5), cr.L1(), lams=[1, 3])
    assert starts[0] is None and starts[1].problem.penalties[0].lam == 3


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize(
    ("r", "constraints"),
    [
        (cr.L1(), []),
        (cr.L1([1, 2, 0, 1]), []),
        (cr.L1(standardize=True), [cr.Bounds({1: 0.1, 2: 0.3})]),
        (cr.L1(), [cr.Linear([3, 1, 1, 1], 1, 1)]),
    ],
)
@pytest.mark.sampled(2)
def test_the_default_grid_starts_at_the_exact_lam_max(noisy, kind, r, constraints):
    loss = noisy(kind)
    result = cr.path(loss, r, constraints=constraints, points=3)
    top = result.lams[0]
    assert top in (result.lam_max, math.nextafter(result.lam_max, math.inf))
    assert result.lams[1:] == pytest.approx([top / 100, top / 10_000])
    lams = [top * 8, top * (1 - 1e-12)]
    above, below = cr.path(loss, r, constraints=constraints, lams=lams).coefs.tolist()
    assert above == result.coefs[0].tolist() != below


@pytest.mark.parametrize("power", [-100, 0, 100])
def test_the_default_ridge_grid_runs_from_no_freedom_to_nearly_all(noisy, power):
    loss = noisy()
    loss = loss.replace(X=np.ldexp(loss.X * [1, 1e4, 1, 1], power))
    result = cr.path(loss, cr.L2(), points=5)
    assert result.lam_max == math.inf
    assert result.degrees_of_freedom[0] < 0.05 and result.degrees_of_freedom[-1] > 3.95


def test_a_constant_column_does_not_stretch_the_ridge_grid(noisy):
    loss = noisy(rows=400)
    padded = loss.replace(X=np.column_stack([loss.X, [0.1] * 400]), names=None)
    summary = cr.SquaredLoss(cr.Summary(padded.X, padded.y))
    for each in (loss, padded, summary):
        assert cr.path(each, cr.L2(), points=2).lams.tolist() == [1e6, 1]


def test_the_least_budget_of_an_operator_under_a_constraint():
    loss, apart = cr.SquaredLoss(np.eye(2), [0, 5], intercept=False), cr.Linear({0: -1, 1: 1}, 2)
    result = cr.path(loss, cr.L1(operator=[[-1, 1]]), constraints=[apart], over="budget", points=4)
    assert result.budgets.tolist() == [2, 3, 4, 5]


def test_default_budgets_run_from_the_least_feasible_to_the_unregularized_fit(orthogonal):
    result = cr.path(
        orthogonal, cr.L1(), over="budget", points=3, constraints=[cr.Bounds({2: 0.5})]
    )
    assert result.budgets.tolist() == [0.5, 3, 5.5]
    separable = cr.LogisticLoss([-2, -1, 1, 2], [0, 0, 1, 1])
    assert cr.path(separable, cr.L1(), over="budget", points=3).losses[-1] < 1e-3


def test_a_penalty_with_no_effect_has_a_grid_of_one_point(orthogonal):
    simplex = [cr.Bounds(0), cr.Linear([1, 1, 1], 1, 1)]
    assert cr.path(orthogonal, cr.L1(), constraints=simplex).lams.tolist() == [0]
    assert cr.path(orthogonal.replace(y=[1, 1, 1, 1]), cr.L2()).lams.tolist() == [0]


def test_an_l0_path_marks_the_sizes_that_no_penalty_gives():
    result = cr.path(cr.SquaredLoss([[3, 3], [1, 0]], [0, 1], intercept=False), cr.L0())
    assert result.budgets.tolist() == [0, 1, 2] and result.lam_max == 0.5
    np.testing.assert_array_equal(result.lams, [0.5, np.nan, 0])


def test_degrees_of_freedom_are_the_trace_of_the_hat_matrix():
    # Ridge is linear in y, so the fits to the unit vectors are the columns of the hat matrix.
    x = [Fraction(k * k) for k in range(10)]
    X = cr.polynomial_features(x, 8, exact=True)
    X = np.column_stack([X, X[:, 0], X[:, 0]])
    r, weights = cr.L2({0: 0, 8: 0, 3: 5}), [1, 2] * 5
    lams, hat = [0, 1e-3, 1e12], np.zeros(3)
    for i, unit in enumerate(np.eye(10)):
        loss = cr.SquaredLoss(X, unit, sample_weight=weights)
        result = cr.path(loss + 0 * cr.L2(), r, lams=lams, constraints=[cr.Zero([1])])
        hat += result.coefs @ X[i].astype(float) + result.intercepts
    assert result.degrees_of_freedom[0] == 7
    assert result.degrees_of_freedom + 1 == pytest.approx(hat, rel=1e-7)


def test_a_point_without_a_solution_is_named(orthogonal):
    with pytest.raises(cr.InfeasibleError, match=r"at C = 0\.5, no coef") as caught:
        cr.path(orthogonal, cr.L1(), budgets=[2, 0.5], constraints=[cr.Linear([1, 1, 1], 1, 1)])
    assert caught.value.least_budget == 1
    with pytest.raises(cr.NoMinimizerError, match="at λ = 0, there"):
        cr.path(cr.LogisticLoss([-1, 1], [0, 1]), cr.L2(), lams=[1, 0])
    with pytest.raises(cr.InfeasibleError, match="Bounds"):
        cr.path(orthogonal, cr.L1(), constraints=[cr.Bounds(1), cr.Zero([0])])


def test_a_path_prints_pickles_and_cannot_change(orthogonal):
    result = cr.path(orthogonal, cr.L1(), lams=(lam for lam in (8, 4)))
    assert "2 values of λ" in repr(result)
    assert pickle.loads(pickle.dumps(result)).knots == result.knots
    for array in (result.coefs, result.lams, result.budgets):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"r": 2 * cr.L1()}, "without its number"),
        ({"r": cr.L1([1, 1])}, "2 entries"),
        ({"lams": [1], "budgets": [1]}, "not both"),
        ({"lams": []}, "empty"),
        ({"lams": 5}, "use points"),
        ({"lams": [1, math.nan]}, r"lams\[1\] is NaN"),
        ({"budgets": [-1]}, r"budgets\[0\] is -1"),
        ({"lams": [1], "over": "budget"}, "lams are given"),
        ({"over": "C"}, "'lam' or 'budget'"),
        ({"points": 1}, "points is 1"),
        ({"progress": "yes"}, "True or False"),
    ],
)
def test_bad_arguments(orthogonal, arguments, message):
    with pytest.raises(cr.InputError, match=message):
        cr.path(orthogonal, **{"r": cr.L1()} | arguments)


def test_a_whole_problem_or_a_bare_class_is_told_what_to_pass(orthogonal):
    with pytest.raises(cr.InputError, match="give that problem's objective"):
        cr.path(cr.Problem(orthogonal), cr.L1())
    with pytest.raises(cr.InputError, match=r"call it, as in L1\(\)"):
        cr.cross_validate(orthogonal, cr.L1, folds=2)
