"""The constrained and the penalized form give the same fit, for matching C and λ and no others."""

import math
from fractions import Fraction

import numpy as np
import pytest

import cvxreg as cr
from cvxreg.arithmetic.real import nearest
from cvxreg.study import coincidence
from cvxreg.study.named_forms import NamedForms

SIMPLEX = [cr.Bounds(0), cr.Linear([1, 1, 1, 1], 1, 1)]


def polynomial_loss(rows, low, high, seed, degree=10):
    rng = np.random.default_rng(seed)
    x = rng.uniform(low, high, rows)
    target = np.polynomial.Legendre(rng.normal(size=11), domain=[low, high])
    y = target(x) + rng.normal(scale=0.3, size=rows)
    return cr.SquaredLoss(cr.polynomial_features(x, degree, bias=True), y, intercept=False)


def assert_same_fit(result):
    """Rounding λ or C moves a well-conditioned fit by a few units in the last place."""
    assert result.coincide
    assert result.constrained.status == result.penalized.status == "exact"
    assert result.max_difference <= 1e-13 * np.abs(result.constrained.coef).max()


@pytest.mark.sampled(5)
@pytest.mark.parametrize("interval", [(-1, 1), (0, 1), (0, 10), (0, 100)], ids=str)
@pytest.mark.parametrize("rows", [20, 100])
def test_a_polynomial_of_degree_ten_in_both_directions(rows, interval):
    for seed, shares in enumerate([(1e-9, 0.5), (0.999,)]):
        loss = polynomial_loss(rows, *interval, seed)
        whole = np.sum(cr.Problem(loss).solve().coef ** 2)
        for C in whole * np.array(shares):
            there = cr.compare(cr.Problem(loss, [cr.L2() <= C]))
            assert_same_fit(there)
            assert there.C == C and there.lam == there.constrained.lam > 0
            assert there.lam_range == (there.lam, there.lam)

            back = cr.compare(cr.Problem(loss + there.lam * cr.L2()))
            assert_same_fit(back)
            assert back.lam == there.lam and math.isclose(back.C, C, rel_tol=1e-15)
        assert not cr.compare(there.constrained_problem, lam=there.lam * (1 + 1e-9)).coincide


@pytest.mark.parametrize("rows", [20, 100])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_the_literal_cvxpy_problems_coincide_at_the_balls_own_dual_value(rows, share):
    loss = polynomial_loss(rows, -1, 1, seed=rows, degree=3)
    C = share * np.sum(cr.Problem(loss).solve().coef ** 2)

    def raw(problem):
        literal = problem.to_cvxpy()
        literal.solve(solver="CLARABEL")
        return literal, literal.var_dict["coef"].value

    ball, within = raw(cr.Problem(loss, [cr.L2() <= C]))
    lam = np.ravel(ball.constraints[0].dual_value)[0]
    _, penalized = raw(cr.Problem(loss + lam * cr.L2()))
    _, mismatched = raw(cr.Problem(loss + 2 * lam * cr.L2()))
    _, back = raw(cr.Problem(loss, [cr.L2() <= penalized @ penalized]))

    assert np.linalg.norm(within - penalized) < 1e-3 * math.sqrt(C)
    assert np.linalg.norm(back - penalized) < 1e-3 * math.sqrt(C)
    assert np.linalg.norm(within - mismatched) > 1e-1 * math.sqrt(C)
    assert lam == pytest.approx(cr.compare(cr.Problem(loss, [cr.L2() <= C])).lam, rel=1e-3)


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize("regularizer", [cr.L2, cr.L1])
@pytest.mark.parametrize(
    ("options", "constraints"),
    [
        ({}, []),
        ({"weights": [2, 1, 0, 1], "standardize": True}, [cr.Zero([3])]),
        ({}, [cr.Bounds(-0.1, 5), cr.Linear([1, 1, 1, 1], upper=0.5)]),
    ],
    ids=["plain", "weighted", "constrained"],
)
@pytest.mark.sampled(5)
def test_every_convex_loss_and_regularizer(noisy, kind, regularizer, options, constraints):
    loss, r = noisy(kind), regularizer(**options)
    there = cr.compare(cr.Problem(loss, [r <= 0.1, *constraints]))
    back = cr.compare(cr.Problem(loss + there.lam * r, constraints))
    for result in (there, back):
        assert_same_fit(result)
        assert result.lam > 0 and math.isclose(result.C, 0.1, rel_tol=1e-14)
    assert not cr.compare(there.constrained_problem, lam=there.lam * (1 - 1e-12)).coincide
    assert not cr.compare(back.penalized_problem, C=0.1 * (1 + 1e-12)).coincide


@pytest.mark.parametrize(("r", "C", "lam"), [(cr.L2(), 3.3125, 4.0), (cr.L1(), 3.0, 8.0)])
def test_a_few_floats_off_is_a_mismatch(orthogonal, r, C, lam):
    budget, penalty = cr.Problem(orthogonal, [r <= C]), cr.Problem(orthogonal + lam * r)
    for steps in (-8, 0, 8):
        assert cr.compare(budget, lam=lam + steps * math.ulp(lam)).coincide == (steps == 0)
        assert cr.compare(penalty, C=C + steps * math.ulp(C)).coincide == (steps == 0)
    assert not cr.compare(budget, lam=0).coincide
    assert not cr.compare(penalty, C=100).coincide
    assert not cr.compare(penalty, C=0).coincide


def test_a_wrong_multiplier_from_the_constrained_solve_is_caught(orthogonal, monkeypatch):
    monkeypatch.setattr("cvxreg.study.comparison.lam_range", lambda solved: (4.000001, 4.000001))
    assert not cr.compare(cr.Problem(orthogonal, [cr.L2() <= 3.3125])).coincide


def test_a_fit_of_the_right_size_that_is_not_the_minimizer_is_caught(orthogonal):
    forms = NamedForms(cr.Problem(orthogonal), cr.L1())
    penalized = forms.solve(forms.penalized(8))
    worse = forms.solve(cr.Problem(orthogonal, [cr.Zero([1]), cr.L1() <= 3]))
    assert nearest(forms.r_value(worse)) == nearest(forms.r_value(penalized))
    assert not coincidence.objectives_agree(forms, worse, penalized, 8)


@pytest.mark.parametrize("form", ["budget", "penalty"])
def test_each_form_has_its_own_cvxpy_start(orthogonal, monkeypatch, form):
    import cvxpy as cp

    solve, constraints = cp.Problem.solve, []

    def spy(problem, *arguments, **options):
        constraints.append(len(problem.constraints))
        return solve(problem, *arguments, **options)

    monkeypatch.setattr(cp.Problem, "solve", spy)
    r = cr.L2()
    cr.compare(cr.Problem(orthogonal, [r <= 1]) if form == "budget" else cr.Problem(orthogonal + r))
    assert sorted(constraints) == [0, 1]


def test_a_slack_budget_is_no_penalty(noisy):
    for loss in (noisy(), noisy("logistic")):
        result = cr.compare(cr.Problem(loss, [cr.L2() <= 1e12]))
        assert (result.lam, result.lam_range, result.max_difference) == (0, (0, 0), 0)
        assert result.coincide and "slack" in result.notes[0]
        assert cr.compare(result.penalized_problem).coincide
        assert not cr.compare(result.constrained_problem, lam=1e-9).coincide


def test_a_zero_budget(orthogonal):
    for problem in (cr.Problem(orthogonal, [cr.L1() <= 0]), cr.Problem(orthogonal + 99 * cr.L1())):
        result = cr.compare(problem)
        assert (result.C, result.lam_range, result.coincide) == (0, (24, math.inf), True)

    ball = cr.compare(cr.Problem(orthogonal, [cr.L2() <= 0]))
    assert (ball.lam, ball.penalized, ball.max_difference) == (math.inf, None, None)
    assert not ball.coincide and "No finite λ" in ball.reason and not ball.constrained.coef.any()


def test_a_flat_stretch_whose_budget_no_float_holds(orthogonal):
    # θ₀ and θ₁ stay on their limits from λ = 4, where θ₂ reaches zero, to 8·(2 − 1/3).
    third = Fraction(1, 3)
    result = cr.compare(cr.Problem(orthogonal + 5 * cr.L1(), [cr.Bounds(-third, third)]))
    assert (result.C, result.lam_range, result.coincide) == (2 / 3, (4, 40 / 3), True)
    exact = cr.compare(cr.Problem(orthogonal, [cr.Bounds(-third, third), cr.L1() <= 2 * third]))
    assert (exact.lam, exact.lam_range, exact.coincide) == (4, (4, 40 / 3), True)


@pytest.mark.parametrize("kind", ["squared", "logistic"])
def test_l1_has_no_effect_on_a_simplex(noisy, kind):
    loss = noisy(kind)
    for result in (
        cr.compare(cr.Problem(loss + 3 * cr.L1(), SIMPLEX)),
        cr.compare(cr.Problem(loss, [*SIMPLEX, cr.L1() <= 1])),
    ):
        assert (result.C, result.lam_range, result.coincide) == (1, (0, math.inf), True)
        assert "no effect" in result.notes[0]
    slack = cr.compare(cr.Problem(loss, [*SIMPLEX, cr.L1() <= 2]))
    assert slack.lam == 0 and "no effect" in slack.notes[1]
    assert cr.compare(slack.constrained_problem, lam=7).coincide


def test_a_budget_that_would_round_to_below_the_least_feasible_one(orthogonal, noisy):
    assert Fraction(1 / 3) < Fraction(1, 3)
    result = cr.compare(cr.Problem(orthogonal + 100 * cr.L1(), [cr.Linear([3, 3, 3], 1, 1)]))
    assert math.nextafter(1 / 3, 1) == result.C and result.coincide
    assert result.lam_range == (56 / 3, math.inf)

    irrational = cr.compare(cr.Problem(noisy() + 1e4 * cr.L1(standardize=True), [cr.Bounds(0.1)]))
    assert irrational.coincide and 0 < irrational.lam_range[0] < 1e4 < irrational.lam_range[1]


def test_forms_may_pick_different_minimizers_and_still_coincide():
    # Any θ with θ₀ + 2θ₁ = 5 fits. The least norm is at (1, 2), whose L1 norm is 3.
    loss = cr.SquaredLoss([[1, 2], [-1, -2]], [5, -5])
    result = cr.compare(cr.Problem(loss, [cr.L1() <= 2.75]))
    assert (result.lam, result.coincide, result.max_difference) == (0, True, 0.5)
    assert "many minimizers" in result.notes[-1]
    assert cr.compare(cr.Problem(loss + 0 * cr.L1())).coincide


@pytest.mark.parametrize(("power", "word"), [(-600, "underflows"), (600, "overflows")])
def test_a_match_beyond_the_range_of_floats(orthogonal, power, word):
    scaled = cr.SquaredLoss(np.ldexp(orthogonal.X, power), np.ldexp(orthogonal.y, power))
    result = cr.compare(cr.Problem(scaled, [cr.L2() <= 3.3125]))
    assert result.penalized is None and not result.coincide and word in result.reason
    assert result.constrained.coef.tolist() == [1.5, -1, 0.25]

    scaled = cr.SquaredLoss(orthogonal.X, np.ldexp(orthogonal.y, power))
    result = cr.compare(cr.Problem(scaled + 4 * cr.L2()))
    assert result.constrained is None and not result.coincide and word in result.reason


def test_separable_classes_have_a_penalty_for_each_budget():
    loss = cr.LogisticLoss([-2, -1, 1, 2], [0, 0, 1, 1])
    result = cr.compare(cr.Problem(loss, [cr.L2() <= 1e4]))
    assert result.coincide and result.penalized.coef[0] == 100 and 0 < result.lam < 1e-40


@pytest.mark.parametrize(
    ("X", "y", "others", "C", "lam"),
    [
        (np.eye(2), [0, 1], [cr.Bounds(lower={0: 1e9})], 1e30, 1e6),
        ([[1]], [1e-170], [], 1, 1000),
    ],
)
def test_sizes_that_round_to_the_same_float_do_not_coincide(X, y, others, C, lam):
    problem = cr.Problem(cr.SquaredLoss(X, y, intercept=False), [*others, cr.L2() <= C])
    assert not cr.compare(problem, lam=lam).coincide
    assert cr.compare(problem).coincide
