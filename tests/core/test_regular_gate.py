"""Whatever the regular search gets wrong, its proof gives the right answer or nothing."""

from dataclasses import replace

import numpy as np
import pytest
from flint import fmpq

import cvxreg as cr
from core.samples import G, H, doubled_penalty, dropped_row, linear_data
from cvxreg.arithmetic import deadline
from cvxreg.arithmetic.real import Undecided
from cvxreg.program.function import Function, squared_norm
from cvxreg.program.program import Condition
from cvxreg.solver import attempts
from cvxreg.solver.regular import candidate, structure
from cvxreg.solving import outcome

pytestmark = pytest.mark.usefixtures("active_set_alone")

X, Y = linear_data(120, 4, signal=3)
TWINS = cr.SquaredLoss(np.c_[X[:, 0], X], Y)
WIDE = cr.SquaredLoss(*linear_data(3, 7))
ALMOST_CONSTANT = np.r_[np.ones(119), 1 + 2.0**-30]
PROBLEMS = {
    "least squares": cr.Problem(H),
    "ridge": cr.Problem(H + 4 * cr.L2()),
    "lasso": cr.Problem(H + 6 * cr.L1()),
    "light lasso": cr.Problem(H + 3 * cr.L1()),
    "logistic": cr.Problem(G + cr.L1() * (1 / 16)),
    "box": cr.Problem(H, [cr.Bounds(-1, 4)]),
    "tight row": cr.Problem(H, [cr.L2() <= 3, cr.Linear([1, 1, 1], upper=0.25)]),
    "slack row": cr.Problem(H, [cr.Linear([1, 1, 1], upper=2)]),
    "slack budget": cr.Problem(H, [cr.L1() <= 6]),
    "twins": cr.Problem(TWINS),
    "twins, one dearer": cr.Problem(TWINS + cr.L1([1, 2, 1, 1, 1])),
    "twins, one with a square": cr.Problem(TWINS + cr.L2([1, 0, 1, 1, 1])),
    "twins at their limits": cr.Problem(TWINS, [cr.Bounds(upper=0.25)]),
    "almost constant": cr.Problem(cr.SquaredLoss(np.c_[ALMOST_CONSTANT, X], Y) + cr.L2()),
    "constant, with a centre": cr.Problem(
        cr.SquaredLoss(np.c_[1 + 0 * Y, X], Y) + cr.L2(center=np.ones(5))
    ),
    "two constants": cr.Problem(
        cr.SquaredLoss(np.c_[1 + 0 * Y, X, 1 + 0 * Y], Y, intercept=False) + cr.L2()
    ),
    "zero in the loss alone": cr.Problem(
        cr.SquaredLoss(np.c_[0 * Y, X], Y) + cr.L2() + cr.L2(operator=np.diff(np.eye(5), axis=0))
    ),
    "wide ridge": cr.Problem(WIDE + cr.L2()),
    "interpolant": cr.Problem(WIDE),
    "interpolant under a row": cr.Problem(WIDE, [cr.Linear(np.ones(7), upper=-3)]),
}


def answer(name):
    """None, if it is refused."""
    try:
        found = PROBLEMS[name].solve()
    except cr.NotCertifiedError as error:
        assert "no answer is proved" in str(error)
        return None
    forces = [f"{force:.8g}" for each in found.multipliers for force in np.ravel(each)]
    return found.coef.tolist(), found.intercept, found.lam, found.objective, found.unique, forces


def give_up(*_):
    raise Undecided


@pytest.fixture(scope="module")
def honest():
    """By the general route, which shares neither the search nor the enclosure."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(candidate, "applies", lambda program: False)
        return {name: answer(name) for name in PROBLEMS}


def solving_instead(change):
    """The face and its steps then agree with each other, so only the proof's checks object."""

    def corrupt(monkeypatch):
        search = candidate.RegularSearch.__init__

        def changed(self, program, *rest):
            search(self, change(program) if not searches else program, *rest)
            searches.append(self)

        searches = []
        monkeypatch.setattr(candidate.RegularSearch, "__init__", changed)

    return corrupt


def in_each_face(change):
    def corrupt(monkeypatch):
        honest = candidate.FaceSystem.face
        monkeypatch.setattr(candidate.FaceSystem, "face", lambda *given: change(honest(*given)))

    return corrupt


def both(*corruptions):
    return lambda monkeypatch: [corrupt(monkeypatch) for corrupt in corruptions]


def claiming(name, claim):
    return lambda monkeypatch: monkeypatch.setattr(structure, name, claim)


def without_penalties(program):
    return replace(program, cost=Function(program.cost.linear, terms=program.cost.terms))


def without_bounds(program):
    return replace(program, lower=[None] * program.size, upper=[None] * program.size)


def tight_rows(program):
    rows = [Condition.equality(c.function.linear, c.upper) for c in program.conditions]
    return replace(program, conditions=rows) if all(r.function.linear for r in rows) else program


def with_a_faint_ridge(program):
    ridge = squared_norm(range(program.size)).times(fmpq(1, 2**20))
    return replace(program, cost=program.cost + ridge)


def first_is_a_multiple(program, floats):
    return np.arange(program.size) == 0, {0: program.size - 1}


def looser_rows(program):
    rows = [replace(c, upper=c.upper + 100) for c in program.conditions]
    return replace(program, conditions=rows)


TWIN_DIRECTION = claiming("null_directions", lambda *_: [{0: fmpq(1), 1: fmpq(-1)}])
#: Each corruption, and the problems that it leads astray.
CORRUPTIONS = {
    "a doubled penalty": (solving_instead(doubled_penalty), ["light lasso", "logistic"]),
    "no penalty, or a false claim to interpolate": (
        solving_instead(without_penalties),
        ["lasso", "wide ridge"],
    ),
    "a dropped row": (solving_instead(dropped_row), ["tight row"]),
    "a looser row": (solving_instead(looser_rows), ["tight row", "interpolant under a row"]),
    "a tight row": (solving_instead(tight_rows), ["slack row"]),
    "a tight budget": (
        solving_instead(lambda p: replace(p, conditions=[replace(p.conditions[0], upper=fmpq(5))])),
        ["slack budget"],
    ),
    "no bounds": (solving_instead(without_bounds), ["box"]),
    "held at zero": (solving_instead(lambda p: p.holding({0: fmpq(0)})), ["ridge", "lasso", "box"]),
    "held too low": (solving_instead(lambda p: p.holding({0: fmpq(-1)})), ["lasso", "box"]),
    "held too high": (solving_instead(lambda p: p.holding({0: fmpq(4)})), ["ridge", "box"]),
    "held beyond a bound": (solving_instead(lambda p: p.holding({1: fmpq(-3, 2)})), ["box"]),
    "wrong sides": (in_each_face(lambda f: replace(f, sides=-f.sides)), ["lasso", "logistic"]),
    "a wrong scale": (
        in_each_face(lambda f: replace(f, exponents=f.exponents + 30)),
        ["ridge", "logistic", "tight row", "interpolant"],
    ),
    "a wrong block": (
        in_each_face(lambda f: replace(f, block=f.block[:0])),
        ["least squares", "wide ridge", "interpolant"],
    ),
    "a bad step": (
        in_each_face(lambda f: replace(f, guess=f.guess * 1.001, step=lambda r: f.step(r) / 2**70)),
        ["ridge", "logistic", "tight row", "interpolant"],
    ),
    "a missed null direction": (solving_instead(with_a_faint_ridge), ["twins", "interpolant"]),
    "a missed null direction, with no block": (
        both(
            solving_instead(with_a_faint_ridge),
            in_each_face(lambda f: replace(f, block=f.block[:0])),
        ),
        ["twins"],
    ),
    "a false null direction": (
        TWIN_DIRECTION,
        ["least squares", "twins, one dearer", "twins, one with a square", "twins at their limits"],
    ),
    "a false multiple": (
        claiming("idle", first_is_a_multiple),
        ["almost constant", "constant, with a centre", "two constants", "zero in the loss alone"],
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_two_routes_agree(honest, name):
    assert honest[name] is not None
    assert answer(name) == honest[name]


@pytest.mark.parametrize(
    ("corruption", "name"), [(key, name) for key, pair in CORRUPTIONS.items() for name in pair[1]]
)
def test_a_corrupted_search_is_refused(monkeypatch, honest, corruption, name):
    CORRUPTIONS[corruption][0](monkeypatch)
    with monkeypatch.context() as patch:
        patch.setattr(attempts, "Guess", give_up)
        assert answer(name) is None
    assert answer(name) == honest[name]


@pytest.mark.parametrize("constraint", [cr.Bounds(upper=1), cr.L2() <= 2, cr.Linear([1, -1], 0, 0)])
def test_an_interpolant_may_be_the_only_one(monkeypatch, constraint):
    monkeypatch.setattr(candidate.RegularSearch, "candidates", lambda self: [self._interpolant])
    found = cr.Problem(cr.SquaredLoss([[1, 1]], [2], intercept=False), [constraint]).solve()
    assert (found.coef.tolist(), found.unique) == ([1, 1], True)


def test_time_may_run_out_while_the_objective_is_rounded(monkeypatch):
    """An exact fit's objective takes a thousand bits to round, long after the proof."""

    def late(*given, **options):
        proved = attempts.prove(*given, **options)
        monkeypatch.setattr(deadline, "seconds_left", lambda: 0)
        return proved

    monkeypatch.setattr(outcome, "prove", late)
    with pytest.raises(cr.NotCertifiedError, match="the time limit was reached"):
        cr.Problem(cr.SquaredLoss(*linear_data(5, 4))).solve(time_limit=100)
