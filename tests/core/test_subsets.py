"""The parts of L0 besides its answers, which the property tests compare with exhaustive search."""

import itertools
import sys
from fractions import Fraction

import numpy as np
import pytest

import cvxreg as cr
from core.samples import H_X, H_Y, fractions, linear_data, polynomial, ridge_in_fractions
from cvxreg.arithmetic.precision import precision
from cvxreg.arithmetic.real import Undecided
from cvxreg.proof.subsets import fits, tree
from cvxreg.proof.subsets.bounds import Remainder
from cvxreg.proof.subsets.fits import SubsetFits

LOSS = cr.SquaredLoss(*linear_data(40, 7))


@pytest.mark.parametrize(
    "problem",
    [
        cr.Problem(LOSS, [cr.L0() <= 3]),
        cr.Problem(LOSS + 20 * cr.L0() + 5 * cr.L2()),
        cr.Problem(LOSS, [cr.L0() <= 2, cr.Bounds(upper=1), cr.Zero([0])]),
        cr.Problem(LOSS, [cr.L0() <= 2, cr.Linear(np.ones(7), 3, 3)]),
        cr.Problem(cr.SquaredLoss(*linear_data(6, 8)) + 1 * cr.L2(), [cr.L0() <= 2]),
        cr.Problem(cr.SquaredLoss(H_X * [2**-10, 1, 1], H_Y), [cr.L0() <= 1]),
    ],
)
def test_scip_finds_the_same_subset_from_the_mixed_integer_form(problem):
    solution, literal = problem.solve(), problem.to_cvxpy()
    assert literal.is_mixed_integer()
    assert literal.solve(solver="SCIP") == pytest.approx(solution.objective, rel=1e-5)
    assert (literal.var_dict["selected"].value > 0.5).tolist() == (solution.coef != 0).tolist()


def test_a_summary_has_the_best_subset_of_its_rows_within_a_ball():
    X, y = linear_data(40, 4)
    losses = cr.SquaredLoss(X, y), cr.SquaredLoss(cr.Summary(X, y))
    first, second = (cr.Problem(loss, [cr.L0() <= 2, cr.L2() <= 1]).solve() for loss in losses)
    assert (first.coef.tolist(), first.objective) == (second.coef.tolist(), second.objective)


def test_no_big_m_is_made_up():
    problem = cr.Problem(cr.SquaredLoss(*linear_data(6, 8)), [cr.L0() <= 2])
    with pytest.raises(cr.InputError, match="add Bounds"):
        problem.to_cvxpy()
    assert np.count_nonzero(problem.solve().coef) == 2


@pytest.mark.parametrize("interval", [(-1, 1), (0, 1), (10, 11)])
def test_float_bounds_are_below_the_exact_losses(interval):
    X, y = polynomial(15, *interval)
    X = X[:, :7]

    def exact(subset):
        residual = fractions(X[:, subset]) @ ridge_in_fractions(X[:, subset], y) - fractions(y)
        return residual @ residual

    with precision(128):
        root, unit, _ = Remainder.of(cr.SquaredLoss(X, y, intercept=False).term, {})
    rest = root.choose(0)
    claims = [([0, j + 1], bound) for j, bound in enumerate(rest.singles())]
    claims += [([0, *range(j + 1, 7)], bound) for j, bound in enumerate(rest.tails(7))]
    claims += [
        ([0, i + 1, j + 1], rest.pairs()[i, j]) for i, j in itertools.combinations(range(6), 2)
    ]
    ratios = [Fraction(b * float(unit)) / exact(s) for s, b in claims if not np.isnan(b)]
    assert 0.99 < max(ratios) < 1


def test_a_time_limit_gives_the_best_subset_and_a_valid_gap():
    problem = cr.Problem(cr.SquaredLoss(*linear_data(40, 20, signal=20)), [cr.L0() <= 8])
    with pytest.raises(cr.NotCertifiedError, match=r"time limit.*gap") as caught:
        problem.solve(time_limit=0)
    error, loss = caught.value, problem.loss
    assert error.support == tuple(np.flatnonzero(error.coef))
    found = ((loss.X @ error.coef + error.intercept - loss.y) ** 2).sum()
    assert found - error.gap * (1 + 1e-9) <= problem.solve().objective <= found * (1 + 1e-9)


def test_a_long_search_shows_progress_on_a_terminal(monkeypatch, capsys):
    bar = tree.tqdm
    monkeypatch.setattr(tree, "tqdm", lambda **given: bar(**given | {"delay": 0}))
    solve = cr.Problem(LOSS, [cr.L0() <= 3]).solve
    solve()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    solve()
    assert "searching subsets" in capsys.readouterr().err


def test_logistic_twins_tie_and_the_first_wins():
    X, y = linear_data(40, 3, signal=1)
    loss = cr.LogisticLoss(np.c_[X[:, 1], -X[:, 0], X[:, 0]], y > 1)
    for objective in (loss, loss + 0.1 * cr.L2()):
        solution = cr.Problem(objective, [cr.L0() <= 1]).solve()
        assert (np.sign(solution.coef).tolist(), solution.unique) == ([0, -1, 0], False)


def test_subsets_that_are_too_close_for_the_first_look_are_not_taken_for_twins():
    """The second column is better, by far less than 300 bits show."""
    x = [Fraction(k) for k in (-2, -1, 1, 2, 1, -1)]
    nearly = [x[0] - Fraction(1, 2**500), *x[1:]]
    loss = cr.LogisticLoss(list(zip(x, nearly, strict=True)), [0, 0, 1, 1, 0, 1])
    solution = cr.Problem(loss, [cr.L0() <= 1]).solve()
    assert (np.sign(solution.coef).tolist(), solution.unique) == ([0, 1], True)


def test_a_doubtful_unattained_fit_is_weighed_against_an_attained_one_that_wins_later(monkeypatch):
    """Columns 0 and 1 separate a row each, and column 2 has a minimizer. The ties are staged."""
    loss = cr.LogisticLoss([[1, 0, 1], [0, 1, 1], [0, 0, -1]], [1, 1, 1], intercept=False)
    # 1 cannot be told from 0 but beats 2; 2 is in doubt at first, and then ties with 0.
    verdicts = {(1, 0): [None, None], (2, 0): [None, 0], (1, 2): [-1]}

    def compare(self, first, second, offset):
        if (verdict := verdicts[(*first.subset, *second.subset)].pop(0)) is None:
            raise Undecided
        return verdict

    monkeypatch.setattr(SubsetFits, "compare", compare)
    monkeypatch.setattr(tree._Search, "_greedy", lambda *_: (0,))
    monkeypatch.setattr(
        tree._Search, "_explore", lambda s, *_, **__: [s._offer((j,)) for j in (1, 2)]
    )
    with pytest.raises(cr.NoMinimizerError):
        cr.Problem(loss, [cr.L0() <= 1]).solve()


@pytest.mark.parametrize("most", [3, 5, 7])
def test_dependent_dummies_leave_the_bounds_in_force(most, monkeypatch):
    rng = np.random.default_rng(most)
    dummies = [np.eye(k)[rng.integers(0, k, 60)] for k in (2, 3, 3)]
    X = np.hstack([*dummies, rng.normal(size=(60, 3))])
    problem = cr.Problem(cr.SquaredLoss(X, X @ rng.normal(size=11)), [cr.L0() <= most])
    fitted, fit = [], fits.SubsetFits._fit
    monkeypatch.setattr(fits.SubsetFits, "_fit", lambda *given: fitted.append(1) or fit(*given))
    found, count = problem.solve(), len(fitted)
    monkeypatch.setattr(fits, "_WIDEST", 0)
    expected = problem.solve()
    assert (found.coef.tolist(), found.unique) == (expected.coef.tolist(), expected.unique)
    assert count < len(fitted) - count


def test_a_zero_that_cannot_be_proved_does_not_stop_the_search():
    """A column of ones beside the intercept has a coefficient of zero among irrational ones."""
    X, y = np.vander([9.5, 4, 1.6, 5.4, 3, 5.9, 7.5], 3, increasing=True), [0, 0, 1, 1, 0, 1, 1]
    found = cr.Problem(cr.LogisticLoss(X, y), [cr.L0() <= 3]).solve()
    expected = cr.Problem(cr.LogisticLoss(X[:, 1:], y)).solve()
    assert (found.coef.tolist(), found.unique) == ([0, *expected.coef], False)
