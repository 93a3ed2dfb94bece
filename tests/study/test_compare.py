"""Which regularizer is compared, L0, and what `compare` refuses."""

import itertools
import math
import pickle

import numpy as np
import pytest

import cvxreg as cr


def test_the_other_terms_stay_in_both_forms(orthogonal):
    problem = cr.Problem(orthogonal + 4 * cr.L2(), [cr.L1() <= 1.5])
    lasso = cr.compare(problem, cr.L1())
    assert (lasso.lam, lasso.penalized.coef.tolist(), lasso.coincide) == (8, [1, -0.5, 0], True)
    ridge = cr.compare(problem, cr.L2())
    assert (ridge.C, ridge.constrained.coef.tolist(), ridge.coincide) == (1.25, [1, -0.5, 0], True)


def test_repeated_terms_combine(orthogonal):
    assert cr.compare(cr.Problem(orthogonal + cr.L2() + 3 * cr.L2())).C == 3.3125
    assert cr.compare(cr.Problem(orthogonal, [cr.L1() <= 4, cr.L1() <= 3])).lam == 8
    both = cr.Problem(orthogonal + cr.L2(), [cr.L2() <= 3.3125])
    assert cr.compare(both, both.budgets[0]).lam == 3


def test_l0_gives_the_range_of_each_size(orthogonal):
    result = cr.compare(cr.Problem(orthogonal, [cr.L0() <= 2]))
    assert result.lam_ranges == {0: (36, math.inf), 1: (16, 36), 2: (1, 16), 3: (0, 1)}
    assert [(size.objective, size.support) for size in result.sizes[1:3]] == [
        (17, (0,)),
        (1, (0, 1)),
    ]
    assert (result.lam, result.lam_range, result.unreachable) == (1, (1, 16), ())
    assert result.coincide and result.max_difference == 0

    back = cr.compare(cr.Problem(orthogonal + 20 * cr.L0()))
    assert (back.C, back.lam_range, back.coincide) == (1, (16, 36), True)
    assert not cr.compare(result.constrained_problem, lam=17).coincide
    assert not cr.compare(back.penalized_problem, C=2).coincide
    assert cr.compare(cr.Problem(orthogonal, [cr.L0() <= 9])).lam == 0


def test_no_penalty_reaches_a_size_off_the_convex_hull():
    # The second column alone does nothing, and the first little; their difference is y.
    loss = cr.SquaredLoss([[3, 3], [1, 0]], [0, 1], intercept=False)
    result = cr.compare(cr.Problem(loss, [cr.L0() <= 1]))
    assert result.lam_ranges == {0: (0.5, math.inf), 1: None, 2: (0, 0.5)}
    assert result.unreachable == (1,) and "No λ reaches k = 1" in result.reason
    assert (result.lam, result.penalized, result.coincide) == (None, None, False)
    for lam in (0.05, 0.5, 0.9):
        assert np.count_nonzero(cr.Problem(loss + lam * cr.L0()).solve().coef) != 1
        assert not cr.compare(result.constrained_problem, lam=lam).coincide


@pytest.mark.parametrize("kind", ["squared", "logistic"])
def test_the_l0_ranges_tile_the_axis_and_agree_with_penalized_solves(noisy, kind):
    loss = noisy(kind)
    result = cr.compare(cr.Problem(loss, [cr.L0() <= 3]))
    reached = [size for size in result.sizes if size.lam_range]
    assert len(reached) > 2 and reached[-1].lam_range[0] == 0
    for fewer, more in itertools.pairwise(reached):
        assert fewer.lam_range[0] == more.lam_range[1]
        fit = cr.Problem(loss + np.mean(more.lam_range) * cr.L0()).solve()
        assert tuple(np.flatnonzero(fit.coef)) == more.support
    assert result.coincide and result.max_difference == 0


def test_a_convex_regularizer_beside_l0():
    # Column 0 fits better with a large coefficient, and column 1 with a small one.
    loss = cr.SquaredLoss([[1, 8], [0, 4]], [4, 0], intercept=False)
    assert cr.compare(cr.Problem(loss, [cr.L0() <= 1, cr.L2() <= 0.01]), cr.L2()).coincide
    result = cr.compare(cr.Problem(loss, [cr.L0() <= 1, cr.L2() <= 9]), cr.L2())
    assert result.constrained.coef.tolist() == [3, 0] and result.penalized.coef[0] == 0
    assert not result.coincide and "different subset" in result.notes[1]


def test_a_comparison_prints_pickles_and_cannot_change(orthogonal):
    result = cr.compare(cr.Problem(orthogonal, [cr.L0() <= 2]))
    assert "the forms coincide" in repr(result) and "constrained  penalized" in repr(result)
    assert pickle.loads(pickle.dumps(result)).lam_ranges == result.lam_ranges
    with pytest.raises(AttributeError):
        result.coincide = False


def test_a_summary_of_the_rows_is_enough(orthogonal):
    loss = cr.SquaredLoss(cr.Summary(orthogonal.X, orthogonal.y))
    assert cr.compare(cr.Problem(loss, [cr.L1() <= 3])).lam == 8


def test_bad_arguments(orthogonal):
    ridge = cr.Problem(orthogonal + cr.L2())
    for problem, arguments, message in [
        (orthogonal, {}, "must be a Problem"),
        (cr.Problem(orthogonal), {}, "no penalty or budget"),
        (cr.Problem(orthogonal + cr.L2() + cr.L1()), {}, "say which"),
        (cr.Problem(orthogonal + cr.L2(), [cr.L2() <= 1]), {}, "both a penalty and a budget"),
        (ridge, {"r": cr.L1()}, "has only 1 \\* L2"),
        (ridge, {"r": "l2"}, "r must be"),
        (ridge, {"lam": 2}, "only C can be given"),
        (ridge, {"C": -1}, "must not be negative"),
        (ridge, {"time_limit": math.nan}, "time_limit"),
        (ridge, {"solver": "none"}, "installed"),
    ]:
        with pytest.raises(cr.InputError, match=message):
            cr.compare(problem, **arguments)
    with pytest.raises(cr.NotCertifiedError, match="time limit"):
        cr.compare(ridge, time_limit=0)
