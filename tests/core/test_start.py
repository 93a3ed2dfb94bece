"""CVXPY starts the search, and nothing that it says changes the answer."""

import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest

import cvxreg as cr
from core.samples import SEPARABLE, G, H, bits, linear_data, polynomial
from cvxreg.arithmetic.real import nearest
from cvxreg.program.standard_form import standard_form
from cvxreg.search.follower import widened
from cvxreg.search.steps import bent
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


def test_a_wide_start_grows_to_all_the_columns_that_are_needed():
    problem = cr.Problem(WIDE + 10 * cr.L1())
    form, coef = standard_form(problem.program).form, problem.solve().coef
    with np.errstate(all="ignore"):
        found = widened(form, np.zeros(form.size))[:-1]
    assert 10 < np.count_nonzero(found) == np.count_nonzero(coef)
    assert found == pytest.approx(coef, rel=1e-9)


def test_a_bent_step_is_best_for_the_variables_that_stay():
    """With the first at zero, (z − end)ᵀH(z − end) is least where the second is 2 − ½."""
    inverse = np.linalg.inv([[2.0, 1], [1, 2]])
    found = bent(np.array([-1.0, 2]), lambda z: np.maximum(z, 0), inverse.__matmul__)
    assert found == pytest.approx([0, 1.5])


def test_the_greatest_multiplier_counts_the_columns_outside_the_working_set():
    loss = cr.SquaredLoss(np.eye(60), np.r_[10, 5, 5, np.linspace(0.5, 1, 57)], intercept=False)
    budget = cr.L1() <= 1
    problem = cr.Problem(loss, [budget, cr.Linear({0: 1, 2: 1.5}, 1, 1)])
    exact = solve_exactly(problem, near=[1] + [0] * 60)
    assert list(map(nearest, exact.multiplier_range)) == [10, 34]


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


def test_the_proof_imports_no_search():
    code = """if True:
        import importlib, pkgutil, sys, cvxreg.proof as proof
        for module in pkgutil.walk_packages(proof.__path__, "cvxreg.proof."):
            importlib.import_module(module.name)
        sys.exit("cvxreg.search" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_time_limit_gives_the_candidate():
    with pytest.raises(cr.NotCertifiedError, match="time limit") as caught:
        PROBLEMS["ball"].solve(time_limit=0)
    assert caught.value.coef.shape == (11,)


@pytest.mark.parametrize("options", [{"solver": "NONE"}, {"solver": 3}, {"time_limit": -1}])
def test_bad_options(options):
    with pytest.raises(cr.InputError, match=next(iter(options))):
        cr.Problem(H).solve(**options)
