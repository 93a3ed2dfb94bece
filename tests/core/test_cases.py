"""Small inputs that trip up floating-point solvers, each with its right answer."""

import math
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest

import cvxreg as cr
from core.samples import (
    H_X,
    H_Y,
    SEPARABLE,
    G,
    H,
    bits,
    floats,
    linear_data,
    polynomial,
    ridge_in_fractions,
)
from cvxreg import L0, L1, L2, Bounds, Linear, Problem, SquaredLoss, Zero
from cvxreg.arithmetic.real import enclosed

TWINS = SquaredLoss(H_X[:, [0, 0]], H_Y)
DOUBLED = SquaredLoss(H_X[:, [0, 0]] * [1, 2], H_Y)
ONES = [1, 1, 1]


def log(numerator, denominator=1, times=1):
    with mpmath.workprec(200):
        return float(times * mpmath.log(mpmath.mpf(numerator) / denominator))


KNOWN = {
    # name: objective, constraints, coef, lam, unique
    "least squares": (H, [], [3, -2, 0.5], None, True),
    "one large column": (
        SquaredLoss(H_X * [2**24, 1, 1], H_Y),
        [],
        [3 / 2**24, -2, 0.5],
        None,
        True,
    ),
    "ridge": (H + 4 * L2(), [], [1.5, -1, 0.25], None, True),
    "ridge at zero": (H + 0 * L2(), [], [3, -2, 0.5], None, True),
    "ball": (H, [L2() <= 3.3125], [1.5, -1, 0.25], 4, True),
    "ball of size zero": (H, [L2() <= 0], [0, 0, 0], math.inf, True),
    "ball through the fit": (H, [L2() <= 13.25], [3, -2, 0.5], 0, True),
    "lasso": (H + 8 * L1(), [], [2, -1, 0], None, True),
    "L1 budget": (H, [L1() <= 3], [2, -1, 0], 8, True),
    "knot": (H + 4 * L1(), [], [2.5, -1.5, 0], None, True),
    "just below a knot": (H + (4 - 2**-51) * L1(), [], [2.5, -1.5, 2**-54], None, True),
    "first knot": (H + 24 * L1(), [], [0, 0, 0], None, True),
    "L1 budget of zero": (H, [L1() <= 0], [0, 0, 0], 24, True),
    "a zero weight": (H + 8 * L1([1, 1, 0]), [], [2, -1, 0.5], None, True),
    "elastic net": (H + 8 * L1() + 4 * L2(), [], [1, -0.5, 0], None, True),
    "sum to zero": (H + 8 * L1(), [Linear(ONES, 0, 0)], [1.5, -1.5, 0], None, True),
    "redundant rows": (H + 8 * L1(), [Linear([ONES, [2, 2, 2]], 0, 0)], [1.5, -1.5, 0], None, True),
    "least L1 budget": (H, [Linear(ONES, 1, 1), L1() <= 1], [1, 0, 0], 16, True),
    "L1 on a simplex": (H, [Linear(ONES, 1, 1), Bounds(0), L1() <= 1], [1, 0, 0], 0, True),
    "least ball": (H, [Linear(ONES, 3, 3), L2() <= 3], [1, 1, 1], math.inf, True),
    "least ball, at a corner": (H, [Bounds(1), L2() <= 3], [1, 1, 1], 8, True),
    "twins": (TWINS + 8 * L1(), [], [1, 1], None, False),
    "twins, unpenalized": (TWINS, [], [1.5, 1.5], None, False),
    "twins, touching a ball": (TWINS, [L2() <= 4.5], [1.5, 1.5], 0, True),
    "a doubled twin": (DOUBLED + 8 * L1(), [], [0, 1.25], None, True),
    "standardized twins": (DOUBLED + 8 * L1(standardize=True), [], [0.4, 0.8], None, False),
    "a ball that picks": (DOUBLED, [L2(standardize=True) <= 5], [1, 1], 0, False),
    "a constant column": (SquaredLoss(np.c_[H_X, [7] * 4], H_Y), [], [3, -2, 0.5, 0], None, False),
    "best one": (SquaredLoss(H_X * [2**-10, 1, 1], H_Y), [L0() <= 1], [3072, 0, 0], None, True),
    "tied sizes": (H + 16 * L0(), [], [3, 0, 0], None, False),
    "tied subsets": (TWINS, [L0() <= 1], [3, 0], None, False),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(name):
    objective, constraints, coef, lam, unique = KNOWN[name]
    solution = Problem(objective, constraints).solve()
    assert (solution.coef.tolist(), solution.intercept) == (coef, 10)
    assert (solution.status, solution.lam, solution.unique) == ("exact", lam, unique)
    assert not np.signbit(solution.coef[solution.coef == 0]).any()


def test_objective_includes_the_penalty():
    assert Problem(H + 8 * L1(), [Linear(ONES, 0, 0)]).solve().objective == 35


@pytest.mark.parametrize("power", [-1000, -100, -20, 100, 1000])
def test_scaling_all_the_data_changes_nothing(power):
    solution = Problem(SquaredLoss(H_X * 2.0**power, H_Y * 2.0**power)).solve()
    assert solution.coef.tolist() == [3, -2, 0.5]
    assert solution.intercept == 10 * 2.0**power


def test_a_coefficient_beyond_float64_is_refused():
    with pytest.raises(cr.NotCertifiedError, match="beyond the range"):
        Problem(SquaredLoss(H_X * 2.0**-1000, H_Y * 2.0**1000)).solve()


def test_a_midpoint_rounds_to_even():
    solution = Problem(SquaredLoss([-1, 1], [1, 1 + 2**-52])).solve()
    assert (solution.coef[0], solution.intercept, solution.status) == (2**-53, 1.0, "exact")


@pytest.mark.parametrize(("odd", "rounded"), [(1, 1.0), (3, 1 + 2**-51)])
def test_a_midpoint_on_a_ball_rounds_to_even(odd, rounded):
    slope = 1 + Fraction(odd, 2**53)
    solution = Problem(SquaredLoss([-1, 1], [-5, 5]), [L2() <= slope**2]).solve()
    assert (solution.coef[0], solution.status) == (rounded, "exact")
    assert solution.lam == float(10 / slope - 2)


def test_a_midpoint_that_cannot_be_decided_is_bounded():
    slope = 1 + Fraction(1, 2**53)
    solution = Problem(SEPARABLE, [L2() <= slope**2]).solve()
    assert solution.status == "bounded"
    assert "midway" in solution.reason
    assert abs(Fraction(solution.coef[0]) - slope) <= solution.error_bound < 2**-52


def test_sample_weights():
    loss = SquaredLoss([0, 1, 2, 3], [1, 3, 100, 4], sample_weight=[2, 1, 0, 3])
    solution = Problem(loss + 1 * L2()).solve()
    assert (solution.coef[0], solution.intercept) == (32 / 37, 103 / 74)


def test_shapes_mean_what_they_say():
    assert bits(Problem(SquaredLoss(H_X, H_Y[:, None])).solve()) == bits(Problem(H).solve())
    loss = SquaredLoss([[1, 2], [3, 4]], [5, 11], intercept=False)
    assert Problem(loss).solve().coef.tolist() == [1, 2]


def test_an_ill_conditioned_polynomial():
    X, y = polynomial(20, 0, 1)
    solution = Problem(SquaredLoss(X, y, intercept=False)).solve()
    assert solution.coef.tolist() == floats(ridge_in_fractions(X, y))


@pytest.mark.parametrize("interval", [(-1, 1), (0, 1), (0, 10), (0, 100)])
@pytest.mark.parametrize("rows", [20, 100])
def test_holding_high_powers_at_zero_gives_the_quadratic_fit(rows, interval):
    X, y = polynomial(rows, *interval)
    held = Problem(SquaredLoss(X, y, intercept=False), [Zero(range(3, 11))]).solve()
    plain = Problem(SquaredLoss(X[:, :3], y, intercept=False)).solve()
    assert held.coef.tolist() == plain.coef.tolist() + [0] * 8
    assert plain.coef.tolist() == floats(ridge_in_fractions(X[:, :3], y))


def test_a_slack_ball_is_least_squares():
    X, y = polynomial(20, -1, 1)
    solution = Problem(SquaredLoss(X, y, intercept=False), [L2() <= 1e12]).solve()
    assert (solution.coef.tolist(), solution.lam) == (floats(ridge_in_fractions(X, y)), 0)


def test_a_barely_tight_ball_has_the_nearest_lam():
    X, y = polynomial(20, -1, 1)
    C = 0.999 * float(sum(ridge_in_fractions(X, y) ** 2))
    lam = Problem(SquaredLoss(X, y, intercept=False), [L2() <= C]).solve().lam
    below, above = ((Fraction(lam) + Fraction(math.nextafter(lam, to))) / 2 for to in (0, 1))
    assert sum(ridge_in_fractions(X, y, above) ** 2) < C < sum(ridge_in_fractions(X, y, below) ** 2)


def test_an_infeasible_budget_names_the_clash_and_the_least_budget():
    constraints = [Bounds(upper=9), Linear(ONES, 1, 1), L1() <= 0.5]
    with pytest.raises(cr.InfeasibleError, match=r"Linear.*L1 budget.*budget is 1$") as caught:
        Problem(H, constraints).solve()
    assert caught.value.constraints == tuple(constraints[1:])
    assert caught.value.least_budget == 1


def test_logistic_closed_forms():
    for lam, odds in ((0, (3, 1)), (1 / 16, (5, 3))):
        solution = Problem(G + lam * L1()).solve()
        assert (solution.coef[0], solution.intercept) == (log(*odds, 2), log(*odds, -1))


def test_logistic_knot():
    assert Problem(G + 1 / 8 * L1()).solve().coef[0] == 0
    assert Problem(G + math.nextafter(1 / 8, 0) * L1()).solve().coef[0] > 0
    assert Problem(G, [L1() <= 0]).solve().lam == 1 / 8


@pytest.mark.parametrize("radius", [100, 10**6])
def test_separable_classes_within_a_ball(radius):
    solution = Problem(SEPARABLE, [L2() <= radius**2]).solve()
    assert (solution.coef[0], solution.intercept, solution.status) == (radius, 0, "exact")


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (Problem(SEPARABLE), "separable"),
        (Problem(SEPARABLE, [Bounds(lower=0)]), "separable"),
        (Problem(SEPARABLE + 0.1 * L0()), "separable"),
        (Problem(cr.LogisticLoss([0, 0, 1, 1], [0, 1, 1, 1])), "2 of the 4 rows"),
        (Problem(cr.LogisticLoss([0, 1, 2], ["a"] * 3) + L2()), "one class"),
    ],
)
def test_no_minimizer(problem, cause):
    with pytest.raises(cr.NoMinimizerError, match=f"{cause}.*penalty"):
        problem.solve()


def test_a_constraint_can_make_the_minimizer_exist():
    assert Problem(SEPARABLE, [Bounds(upper=3)]).solve().coef[0] == 3
    assert Problem(SEPARABLE + 1 * L0()).solve().coef[0] == 0


def test_a_rare_category_separates_among_many_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 20)), rng.random(1000) < 0.5
    X[:, 7] = 0
    X[np.flatnonzero(y)[:5], 7] = 1
    with pytest.raises(cr.NoMinimizerError, match="in x7 separates 5 of the 1000 rows"):
        Problem(cr.LogisticLoss(X, y)).solve()


def test_labels_and_large_margins():
    loss = cr.LogisticLoss([-2, -1, 1, 2], ["no", "no", "yes", "yes"])
    solution = Problem(loss, [L2() <= 1e4]).solve()
    assert solution.predict([[-1e300], [0], [1e300]]).tolist() == ["no", "yes", "yes"]
    assert solution.predict_proba([[-1e300], [0]]).tolist() == [[1, 0], [0.5, 0.5]]


def test_ill_conditioned_classes_get_an_answer_or_a_proof_of_separation():
    rng = np.random.default_rng(0)
    x = rng.uniform(10, 11, (150, 2))
    score = ((x - 10.5) ** 2).sum(axis=1) - 0.1
    X = cr.polynomial_features(x, 4)
    with pytest.raises(cr.NoMinimizerError, match="all the rows"):
        Problem(cr.LogisticLoss(X, score < 0)).solve()
    y = score < 0.1 * rng.normal(size=150)
    solution = Problem(cr.LogisticLoss(X, y)).solve()
    assert solution.status == "exact"
    assert solution.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=1e-5)


def test_separation_along_a_linear_constraint():
    loss = cr.LogisticLoss([[1, 0], [0, 1], [0, 0], [0, 0], [1, -3], [1, -3]], [1, 1, 0, 1, 0, 1])
    assert Problem(loss, [Linear([1, -1], 0, 0)]).solve().status == "exact"
    with pytest.raises(cr.NoMinimizerError, match="2 of the 6 rows"):
        Problem(loss, [Linear([1, -3], 0, 0)]).solve()


@pytest.mark.parametrize("regularizer", [L1(), L1(standardize=True)], ids=repr)
def test_an_ordering_meets_many_kinks_at_zero(regularizer):
    X, y = linear_data(20, 45)
    ordering = Linear(np.diff(np.eye(45), axis=0), lower=0)
    loss = SquaredLoss(X[:, np.arange(45) % 22], y)
    solution = Problem(loss, [regularizer <= 1, ordering]).solve(time_limit=60)
    assert solution.status == "exact"
    assert solution.coef.any()
    assert (np.diff(solution.coef) >= 0).all()


def test_two_budgets_that_are_each_infeasible():
    with pytest.raises(cr.InfeasibleError, match="L1 budget"):
        Problem(H, [L1() <= 0.1, L2() <= 0.01, Linear(ONES, 1, 1)]).solve()


def test_an_l1_budget_of_zero_beside_a_tight_ball():
    loss = SquaredLoss(*linear_data(20, 4))
    both = Problem(loss, [L1([1, 1, 0, 0]) <= 0, L2() <= 0.1]).solve()
    assert both.coef.tolist() == Problem(loss, [Zero([0, 1]), L2() <= 0.1]).solve().coef.tolist()


def test_complementary_dummies_tie_under_logistic_l0():
    x = np.arange(12) % 2
    loss = cr.LogisticLoss(np.c_[x, 1 - x], np.isin(np.arange(12), [0, 1, 3, 5, 7]))
    solution = Problem(loss + 0.01 * L2(), [L0() <= 1]).solve()
    assert (np.sign(solution.coef).tolist(), solution.unique) == ([1, 0], False)


def test_logistic_twins_whose_least_norm_minimizer_is_zero():
    solution = Problem(cr.LogisticLoss([[1, 1], [1, 1]], [0, 1], intercept=False)).solve()
    assert (solution.coef.tolist(), solution.status, solution.unique) == ([0, 0], "exact", False)


def test_verify_passes_multipliers_that_two_budgets_may_share_in_many_ways():
    loss = SquaredLoss(np.eye(2), [3, 1], intercept=False)
    for solver in (None, "SCS"):
        solution = Problem(loss, [L1() <= 1, L2() <= 1]).solve(solver=solver)
        assert solution.coef.tolist() == [1, 0]
        assert cr.verify(solution, loss).passed


@pytest.mark.parametrize("bound", [1e3, 1e6, 1e200])
def test_a_bound_that_forces_huge_margins(bound):
    try:
        solution = Problem(G + L2(), [Bounds(lower=bound)]).solve(time_limit=60)
    except cr.NotCertifiedError as error:
        assert bound > 1e3 and "the margins reach" in str(error)
    else:
        assert (solution.coef[0], solution.intercept) == (bound, -bound / 2)


@pytest.mark.parametrize(("width", "status"), [(2.0**-90, "bounded"), (2.0**-30, None)])
def test_a_lam_is_bounded_only_if_it_is_known_to_a_float(monkeypatch, width, status):
    def rough(*given):
        return enclosed(1 + flint.arb(2.0**-53, width))

    monkeypatch.setattr("cvxreg.solving.resumable_minimum.Minimum.multiplier", rough)
    problem = Problem(H, [L2() <= 1])
    if status:
        assert problem.solve().status == status
    else:
        with pytest.raises(cr.NotCertifiedError, match="multiplier"):
            problem.solve()
