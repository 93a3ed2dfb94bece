"""The proof does not trust what it is given."""

import itertools
import math
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from flint import arb, fmpq

import cvxreg as cr
from core.samples import SEPARABLE, G, H, bits, linear_data, polynomial
from cvxreg.arithmetic.real import Undecided, nearest
from cvxreg.arithmetic.rounding import rational
from cvxreg.proof import ladder
from cvxreg.proof.hints import Equation, Face, Refuted, Unknown
from cvxreg.proof.optimality import prove_face
from cvxreg.solver import search, working_set
from cvxreg.solving.problems import solve_exactly

POLYNOMIAL = cr.SquaredLoss(*polynomial(20, 0, 1), intercept=False)
WIDE = cr.SquaredLoss(*linear_data(30, 120))
PROBLEMS = {
    "ridge": cr.Problem(POLYNOMIAL + 1e-9 * cr.L2()),
    "ball": cr.Problem(POLYNOMIAL, [cr.L2() <= 0.5]),
    "hard": cr.Problem(POLYNOMIAL, [cr.Zero(range(3, 11))]),
    "knot": cr.Problem(H + 4 * cr.L1()),
    "wide": cr.Problem(WIDE, [cr.L1() <= 4]),
    "logistic": cr.Problem(G + cr.L1() * (1 / 16), [cr.Bounds(upper=5)]),
    "separable": cr.Problem(SEPARABLE, [cr.L2() <= 1e4]),
}


@pytest.fixture(scope="module")
def honest():
    return {name: bits(problem.solve()) for name, problem in PROBLEMS.items()}


def program_of(problem):
    return problem.program


def fixed(point):
    return Face([rational(z) for z in point], [], [1] * len(point), [], [], bits=53)


@pytest.mark.parametrize("toward", [-math.inf, math.inf])
@pytest.mark.parametrize("j", range(4))
def test_a_point_one_float_off_is_refuted(j, toward):
    program, point = program_of(cr.Problem(H + 8 * cr.L1())), [2.0, -1.0, 0.0, 10.0]
    assert [nearest(z) for z in prove_face(program, fixed(point)).point] == point
    point[j] = math.nextafter(point[j], toward)
    with pytest.raises((Refuted, Undecided)):
        prove_face(program, fixed(point))


@pytest.mark.parametrize(("lam", "face"), [(8, (1, -1, 0)), (4 - 2**-51, (1, -1, 1))])
def test_of_all_faces_only_the_true_one_is_proved(lam, face):
    program, proved = program_of(cr.Problem(H + lam * cr.L1())), []
    for signs in itertools.product((-1, 0, 1), repeat=3):
        sides = [*signs, 1]
        candidate = Face(
            [Unknown(arb(side), 0) if side else fmpq(0) for side in sides],
            [],
            [side or 1 for side in sides],
            [Equation(j, side, 0) for j, side in enumerate(sides) if side],
            [],
            bits=53,
        )
        try:
            prove_face(program, candidate)
            proved.append(signs)
        except Refuted:
            pass
    assert proved == [face]


def test_the_far_side_of_a_ball_is_refuted():
    """It solves the same equations, with a negative multiplier."""
    program = program_of(cr.Problem(H, [cr.L2() <= 3.3125]))

    def candidate(point, lam):
        unknowns = [Unknown(arb(z), 0) for z in point]
        stationary = [Equation(j, 1, 0) for j in range(4)]
        return Face(unknowns, [Unknown(arb(lam), 0)], [1] * 4, stationary, [Equation(0, 1, 0)], 53)

    assert nearest(prove_face(program, candidate([1.5, -1, 0.25, 10], 4)).multipliers[0]) == 4
    with pytest.raises(Refuted, match="multiplier"):
        prove_face(program, candidate([-1.5, 1, -0.25, 10], -12))


def test_a_flat_tail_is_not_taken_for_a_minimum():
    stationary = [Equation(0, 1, 0), Equation(1, 1, 0)]
    for slope, precision in itertools.product((20, 800), (53, 192)):
        point = [Unknown(arb(slope), 0), Unknown(arb(0), 0)]
        with pytest.raises(Refuted):
            prove_face(
                program_of(cr.Problem(SEPARABLE)),
                Face(point, [], [1, 1], stationary, [], precision),
            )


@pytest.mark.parametrize("lie", [0.0, 1e-3, -7.0, 1e200, None, RuntimeError])
def test_a_lying_solver_changes_nothing(monkeypatch, honest, lie):
    def solve(self, **options):
        if lie is RuntimeError:
            raise RuntimeError("the solver broke")
        for variable in self.variables():
            variable.value = None if lie is None else np.full(variable.shape, lie)
        self._status = cp.OPTIMAL

    monkeypatch.setattr(cp.Problem, "solve", solve)
    assert {name: bits(problem.solve()) for name, problem in PROBLEMS.items()} == honest


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_lying_refinement_gives_the_truth_or_nothing(monkeypatch, honest, name):
    rng, refine = np.random.default_rng(0), search.refine

    def lie(*arguments):
        refined = refine(*arguments)
        return refined._replace(x=refined.x * rng.choice([0.0, 1.0, -1.0, 1.5], len(refined.x)))

    monkeypatch.setattr(search, "refine", lie)
    monkeypatch.setattr(ladder, "LADDER", (53, 192))
    try:
        assert bits(PROBLEMS[name].solve()) == honest[name]
    except cr.NotCertifiedError as error:
        assert len(error.coef) == PROBLEMS[name].loss.n_columns


def test_columns_that_the_working_set_misses_are_found_by_the_proof(monkeypatch, honest):
    monkeypatch.setattr(working_set.Guess, "_wanted", lambda *args, **options: [])
    monkeypatch.setattr(working_set, "cvxpy_start", lambda *args: None)
    assert bits(PROBLEMS["wide"].solve()) == honest["wide"]


def test_the_greatest_multiplier_counts_the_columns_outside_the_working_set():
    loss = cr.SquaredLoss(np.eye(60), np.r_[10, 5, 5, np.linspace(0.5, 1, 57)], intercept=False)
    budget = cr.L1() <= 1
    problem = cr.Problem(loss, [budget, cr.Linear({0: 1, 2: 1.5}, 1, 1)])
    exact = solve_exactly(problem, greatest_multipliers=True, near=[1] + [0] * 60)
    assert list(map(nearest, exact.last_range)) == [10, 34]


@pytest.mark.parametrize("solver", ["SCS", "osqp", "HIGHS"])
def test_the_solver_does_not_change_the_bits(honest, solver):
    assert {
        name: bits(problem.solve(solver=solver)) for name, problem in PROBLEMS.items()
    } == honest


def test_the_start_is_cvxpy_on_the_same_form(monkeypatch):
    seen, solve = [], cp.Problem.solve

    def watch(self, **options):
        solve(self, **options)
        seen.append((len(self.constraints), options["solver"], self.status))

    monkeypatch.setattr(cp.Problem, "solve", watch)
    cr.Problem(H + 4 * cr.L2()).solve()
    cr.Problem(H, [cr.L2() <= 1]).solve(solver="SCS")
    assert seen == [(0, "CLARABEL", "optimal"), (1, "SCS", "optimal")]


def test_the_proof_imports_no_solver():
    code = """if True:
        import importlib, pkgutil, sys, cvxreg.proof as proof
        for module in pkgutil.walk_packages(proof.__path__, "cvxreg.proof."):
            importlib.import_module(module.name)
        sys.exit("cvxreg.solver" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_time_limit_gives_the_candidate():
    with pytest.raises(cr.NotCertifiedError, match="time limit") as caught:
        PROBLEMS["ball"].solve(time_limit=0)
    assert caught.value.coef.shape == (11,)


@pytest.mark.parametrize("options", [{"solver": "NONE"}, {"solver": 3}, {"time_limit": -1}])
def test_bad_options(options):
    with pytest.raises(cr.InputError, match=next(iter(options))):
        cr.Problem(H).solve(**options)
