"""L0 with every kind of loss, with several rows in coef, and with columns that it keeps."""

from itertools import combinations

import numpy as np
import pytest

import cvxreg as cr
from core.samples import H_X, H

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 5)) + RNG.normal(size=(30, 1))
M = X @ [0.1, 0.8, -0.6, 0.2, 0] + RNG.normal(size=30) / 2
COUNTS = RNG.poisson(np.exp(M / 2))


def solve(objective, *constraints):
    return cr.Problem(objective, constraints).solve()


def used(solution):
    return np.flatnonzero(np.atleast_2d(solution.coef).any(axis=0)).tolist()


@pytest.mark.parametrize(
    ("objective", "more"),
    [
        (cr.SquaredLoss(X, M), []),
        (cr.SquaredLoss(X, M) + 9 * cr.L2(center=-1), []),
        (cr.SquaredLoss(X, np.c_[M, X[:, 4] + M**2]), [cr.Bounds(upper=0.5)]),
        (cr.QuantileLoss(X, M, quantile=0.25), [cr.L1(operator=[0, 1, -1, 0, 0]) <= 0.5]),
        (cr.PoissonLoss(X, COUNTS), []),
        (cr.MultinomialLoss(X, np.digitize(M, [-0.3, 0.3])), []),
    ],
)
def test_the_search_finds_the_best_of_all_subsets_beside_the_kept_column(objective, more):
    fits = [solve(objective, *more, cr.Zero(out)) for out in combinations(range(1, 5), 2)]
    best = min(fits, key=lambda fit: fit.objective)
    found = solve(objective, *more, cr.L0(keep=["x0"]) <= 2)
    assert (found.coef.tolist(), found.objective) == (best.coef.tolist(), best.objective)
    assert len(used(found)) == 3


def test_a_kept_column_has_no_price_and_still_obeys_its_constraints():
    priced = solve(H + 20 * cr.L0(keep=[2]))
    assert (priced.coef.tolist(), priced.objective) == ([3, 0, 0.5], 36)
    assert solve(H, cr.L0(keep=[0, 1, 2]) <= 0).coef.tolist() == [3, -2, 0.5]
    # With column 0 free, its near twin would gain nothing.
    twins = cr.SquaredLoss(np.c_[H_X, H_X[:, 0]], H.y)
    assert solve(twins, cr.L0(keep=[0]) <= 1, cr.Zero([0])).coef.tolist() == [0, 0, 0, 3]
    with pytest.raises(cr.InfeasibleError) as caught:
        solve(H, cr.L0(keep=[0]) <= 1, cr.Bounds(lower=1))
    assert caught.value.least_budget == 2


DUMMIES = np.eye(3)[[0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2]]
LEVELS = [1, 2, 3, 1, 3, 3, 2, 1, 2, 2, 1, 3, 2]


@pytest.mark.parametrize(
    "loss",
    [
        cr.PoissonLoss(DUMMIES, LEVELS),
        cr.TweedieLoss(DUMMIES, LEVELS, power=1.5),
        cr.MultinomialLoss(DUMMIES, LEVELS),
    ],
    ids=repr,
)
def test_any_two_of_three_dummies_tie(loss):
    solution = solve(loss, cr.L0() <= 2)
    assert (used(solution), solution.unique) == ([0, 1], False)


def test_columns_that_differ_only_in_a_linear_term_or_a_second_atom_are_no_twins():
    tiny = 2.0**-400
    twins = cr.PoissonLoss(X[:, [1, 1]], COUNTS)
    for r in (cr.L2(center=[0, tiny]), cr.L2(operator=[tiny**0.5, 0]) + cr.L2()):
        solution = solve(twins + r, cr.L0() <= 1)
        assert (used(solution), solution.unique) == ([1], True)


@pytest.mark.parametrize(
    "loss",
    [
        cr.PoissonLoss(np.c_[X[:, :2], COUNTS == 0], COUNTS),
        cr.BinomialLoss(np.c_[X[:, :2], COUNTS > 1], np.minimum(COUNTS, 2) / 2),
        cr.MultinomialLoss(np.c_[X[:, :2], COUNTS > 1], np.minimum(COUNTS, 2)),
    ],
    ids=repr,
)
def test_a_best_subset_without_a_minimizer_is_named(loss):
    with pytest.raises(cr.NoMinimizerError, match="direction in x2 "):
        solve(loss, cr.L0() <= 1)


@pytest.mark.parametrize(
    "problem",
    [
        cr.Problem(cr.PoissonLoss(X, 9 * COUNTS) + cr.L2(), [cr.L0(keep=[0]) <= 1]),
        cr.Problem(cr.QuantileLoss(X, M, quantile=0.9) + cr.GroupNorm([range(5)]) + cr.L0()),
        cr.Problem(cr.SquaredLoss(X, np.c_[M, -9 * M], intercept=False) + cr.L1(), [cr.L0() <= 2]),
    ],
)
def test_the_mixed_integer_form_admits_the_answer(problem):
    solution, literal = problem.solve(), problem.to_cvxpy()
    selected = np.isin(range(5), used(solution)) * 1.0
    values = {"coef": solution.coef, "intercept": solution.intercept, "selected": selected}
    for name, variable in literal.var_dict.items():
        variable.value = values[name]
    assert selected.any() and all(constraint.value() for constraint in literal.constraints)
    assert literal.objective.value == pytest.approx(solution.objective, rel=1e-13)
    literal.var_dict["selected"].value = np.zeros(5)
    assert not all(constraint.value() for constraint in literal.constraints)


def test_a_tie_among_larger_subsets_does_not_hide_that_a_budget_is_infeasible():
    loss = cr.LogisticLoss([[0, 0, 0], [0, 0, 0], [0, 1, 1], [1, 1, 0], [1, 1, 0]], [1, 1, 0, 1, 1])
    limits = [cr.L0() <= 0, cr.Bounds(-1, 1), cr.Linear([1, -1, 0], lower=0.5)]
    with pytest.raises(cr.InfeasibleError) as refusal:
        cr.Problem(loss + 0.125 * cr.L2(), limits).solve()
    assert refusal.value.least_budget == 1
