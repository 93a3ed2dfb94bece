"""Whatever the search gets wrong, the answer is the right one or an error."""

import itertools
from dataclasses import replace
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from flint import fmpq

import cvxreg as cr
from core.samples import G, H, linear_data
from cvxreg.limits import deadline
from cvxreg.search.guesses import Guesses
from cvxreg.solving import problems

X, Y = linear_data(20, 4, signal=3)
TWINS = cr.SquaredLoss(np.c_[X[:, 0], X], Y)
WIDE = cr.SquaredLoss(*linear_data(3, 7))
t, b = cp.Variable(4), cp.Variable()
RESIDUAL = X @ t + b - Y

PROBLEMS = {
    "ridge": cr.Problem(H + 4 * cr.L2()),
    "lasso": cr.Problem(H + 3 * cr.L1()),
    "rows": cr.Problem(H, [cr.L1() <= 3, cr.Linear([1, 1, 1], upper=0.5)]),
    "ball": cr.Problem(H, [cr.L2() <= 3, cr.Linear([1, 1, 1], upper=0.25)]),
    "box": cr.Problem(H, [cr.Bounds(-1, 4)]),
    "logistic": cr.Problem(G + cr.L1() * (1 / 16)),
    "twins, one dearer": cr.Problem(TWINS + cr.L1([1, 2, 1, 1, 1])),
    "twins at their limits": cr.Problem(TWINS, [cr.Bounds(upper=0.25)]),
    "interpolant under a row": cr.Problem(WIDE, [cr.Linear(np.ones(7), upper=-3)]),
    "median": cp.Problem(cp.Minimize(cp.norm1(RESIDUAL) + cp.norm1(t))),
    "huber": cp.Problem(cp.Minimize(cp.sum(cp.huber(RESIDUAL))), [cp.norm(t) <= 1]),
    "chebyshev": cp.Problem(cp.Minimize(cp.norm_inf(RESIDUAL))),
    "groups": cp.Problem(
        cp.Minimize(cp.sum_squares(RESIDUAL) + 20 * (cp.norm(t[:2]) + cp.norm(t[2:])))
    ),
}


def answer(name, time_limit=None):
    if isinstance(problem := PROBLEMS[name], cr.Problem):
        found = problem.solve(time_limit=time_limit)
        return found.coef.tolist(), found.intercept, found.lam, found.objective, found.unique
    found = cr.solve(problem, time_limit=time_limit)
    return [np.array(found[v]).tolist() for v in problem.variables()], found.objective, found.unique


honest = cache(answer)


def heavier(factor):
    return lambda block: replace(block, scale=block.scale * factor)


def moved(distance):
    return lambda block: replace(block, rows=block.rows.less(np.full(block.count, distance)))


def mislead(monkeypatch, change):
    """The search changes the last block. Its steps then agree, so only the proof can object."""
    start = Guesses.__init__

    def misled(self, form, *rest, **options):
        blocks = (*form.blocks[:-1], *map(change, form.blocks[-1:]))
        start(self, replace(form, blocks=blocks), *rest, **options)

    monkeypatch.setattr(Guesses, "__init__", misled)


CORRUPTIONS = {
    "a doubled weight": heavier(fmpq(2)),
    "a weight that is barely off": heavier(1 + fmpq(1, 2**48)),
    "moved rows": moved(fmpq(1, 4)),
    "rows that are barely moved": moved(fmpq(-1, 2**48)),
}


@pytest.mark.sampled(3)
@pytest.mark.parametrize(("corruption", "name"), list(itertools.product(CORRUPTIONS, PROBLEMS)))
def test_a_corrupted_search_gives_the_truth_or_nothing(monkeypatch, corruption, name):
    expected = honest(name)
    mislead(monkeypatch, CORRUPTIONS[corruption])
    try:
        found = answer(name, time_limit=0.2)
    except cr.NotCertifiedError as error:
        assert "no answer is proved" in str(error)
    else:
        assert found == expected


def test_verify_does_not_pass_what_a_corrupted_search_would_like(monkeypatch):
    doubled = cr.Problem(H + 6 * cr.L1()).solve()
    fields = "objective", "status", "error_bound", "reason", "unique", "lam", "multipliers"
    claims = {name: getattr(doubled, name) for name in (*fields, "intercept", "coef")}
    forged = cr.Solution(problem=PROBLEMS["lasso"], **claims)
    assert cr.verify(doubled, H.X, H.y).passed
    mislead(monkeypatch, heavier(fmpq(2)))
    with deadline.time_limited(0.5):
        assert not cr.verify(forged, H.X, H.y).passed


def test_time_may_run_out_while_the_objective_is_rounded(monkeypatch):
    """An exact fit's objective takes a thousand bits to round, long after the proof."""
    answer_of = problems.answer_of

    def late(*given, **options):
        proved = answer_of(*given, **options)
        monkeypatch.setattr(deadline, "seconds_left", lambda: 0)
        return proved

    monkeypatch.setattr(problems, "answer_of", late)
    with pytest.raises(cr.NotCertifiedError, match="the time limit was reached"):
        cr.Problem(cr.SquaredLoss(*(np.r_[x, x] for x in linear_data(5, 4)))).solve(time_limit=100)
