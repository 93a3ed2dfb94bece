"""Whatever the general search gets wrong, the answer is the right one or an error."""

import itertools
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from flint import fmpq

import cvxreg as cr
from core.samples import G, H, doubled_penalty, dropped_row, linear_data
from cvxreg.program.piecewise import OPEN
from cvxreg.proof import ladder
from cvxreg.proof.hints import Unknown
from cvxreg.solver import search, units, working_set
from cvxreg.solver.regular import candidate

X, Y = linear_data(60, 40)
WIDE = cr.SquaredLoss(X, Y)
t, b = cp.Variable(4), cp.Variable()
RESIDUAL = X[:, :4] @ t + b - Y
wide = cp.Variable(40)
pytestmark = pytest.mark.usefixtures("active_set_alone")

PROBLEMS = {
    "ridge": cr.Problem(H + 4 * cr.L2()),
    "lasso": cr.Problem(WIDE + 40 * cr.L1()),
    "rows": cr.Problem(H, [cr.L1() <= 3, cr.Linear([1, 1, 1], upper=0.5)]),
    "logistic": cr.Problem(G + cr.L1() * (1 / 16)),
    "median": cp.Problem(cp.Minimize(cp.norm1(RESIDUAL) + cp.norm1(t))),
    "huber": cp.Problem(cp.Minimize(cp.sum(cp.huber(RESIDUAL))), [cp.norm(t) <= 1]),
    "chebyshev": cp.Problem(cp.Minimize(cp.norm_inf(RESIDUAL))),
    "groups": cp.Problem(
        cp.Minimize(
            cp.sum_squares(X @ wide - Y) + 80 * cp.mixed_norm(cp.reshape(wide, (8, 5), "C"), 2, 1)
        )
    ),
}


def answer(problem, time_limit=None):
    if isinstance(problem, cr.Problem):
        found = problem.solve(time_limit=time_limit)
        return found.coef.tolist(), found.intercept, found.lam, found.objective, found.unique
    found = cr.solve(problem, time_limit=time_limit)
    return [np.array(found[v]).tolist() for v in problem.variables()], found.objective, found.unique


@pytest.fixture(autouse=True)
def without_the_regular_route(monkeypatch):
    monkeypatch.setattr(candidate, "applies", lambda program: False)


@pytest.fixture(scope="module")
def honest():
    return {name: answer(problem) for name, problem in PROBLEMS.items()}


def in_the_working_set(change):
    def corrupt(monkeypatch):
        restrict = working_set.Restriction
        monkeypatch.setattr(working_set, "Restriction", lambda p, w: restrict(change(p), w))

    return corrupt


def in_newtons_method(change):
    def corrupt(monkeypatch):
        scale = search.Scaled
        monkeypatch.setattr(search, "Scaled", lambda p, *rest: scale(change(p), *rest))

    return corrupt


def wrong_scale(monkeypatch):
    choose = units.Units.__init__

    def skewed(self, *arguments):
        choose(self, *arguments)
        self.variables = [unit + 30 * (j % 2) for j, unit in enumerate(self.variables)]

    monkeypatch.setattr(units.Units, "__init__", skewed)


def in_each_face(change):
    def corrupt(monkeypatch):
        faces = search.Newton.faces

        def changed(self, *arguments):
            near, found = faces(self, *arguments)
            return near, map(change, found)

        monkeypatch.setattr(search.Newton, "faces", changed)

    return corrupt


def one_more_zero(face):
    j = next((j for j, entry in enumerate(face.point) if isinstance(entry, Unknown)), None)
    point = [fmpq(0) if k == j else entry for k, entry in enumerate(face.point)]
    return replace(face, point=point, stationary=[e for e in face.stationary if e.position != j])


def flipped_sides(face):
    return replace(face, stationary=[e._replace(side=-e.side) for e in face.stationary])


def in_the_candidate(change):
    def corrupt(monkeypatch):
        honest = working_set.Guess._working_set
        monkeypatch.setattr(working_set.Guess, "_working_set", lambda self: change(honest(self)))

    return corrupt


def wrong_pieces(chosen):
    """Every ninth row that is inside a piece is put in another."""
    return replace(
        chosen,
        pieces={
            rows: np.where((own != OPEN) & (np.arange(len(own)) % 9 == 0), own == 0, own)
            for rows, own in chosen.pieces.items()
        },
    )


CORRUPTIONS = {
    "doubled penalty in the working set": in_the_working_set(doubled_penalty),
    "doubled penalty in Newton's method": in_newtons_method(doubled_penalty),
    "dropped row in the working set": in_the_working_set(dropped_row),
    "dropped row in Newton's method": in_newtons_method(dropped_row),
    "wrong scale": wrong_scale,
    "a face with one more zero": in_each_face(one_more_zero),
    "a face with flipped sides": in_each_face(flipped_sides),
    "a column is never taken in": in_the_candidate(lambda w: replace(w, columns=w.columns[1:])),
    "no condition is ever taken in": in_the_candidate(
        lambda w: replace(w, slack=frozenset(range(200)))
    ),
    "rows in the wrong pieces": in_the_candidate(wrong_pieces),
}


@pytest.mark.parametrize(("corruption", "name"), list(itertools.product(CORRUPTIONS, PROBLEMS)))
def test_a_corrupted_search_gives_the_truth_or_nothing(monkeypatch, honest, corruption, name):
    monkeypatch.setattr(ladder, "LADDER", (53, 192))
    CORRUPTIONS[corruption](monkeypatch)
    try:
        found = answer(PROBLEMS[name], time_limit=0.5)
    except cr.NotCertifiedError as error:
        assert "no answer is proved" in str(error)
    else:
        assert found == honest[name]


def test_verify_does_not_pass_what_a_corrupted_search_would_like(monkeypatch):
    doubled = cr.Problem(WIDE + 80 * cr.L1()).solve()
    fields = [
        "objective",
        "status",
        "error_bound",
        "reason",
        "unique",
        "lam",
        "multipliers",
        "intercept",
        "coef",
    ]
    forged = cr.Solution(problem=PROBLEMS["lasso"], **{k: getattr(doubled, k) for k in fields})
    assert cr.verify(doubled, X, Y).passed
    monkeypatch.setattr(ladder, "LADDER", (53,))
    for corrupt in (in_the_working_set, in_newtons_method):
        corrupt(doubled_penalty)(monkeypatch)
        assert not cr.verify(forged, X, Y).passed
