"""A solve can be interrupted, and disturbs no other thread."""

import subprocess
import sys
import threading
import warnings

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain

import cvxreg as cr
from cvxreg.search import start

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(30, 5)), RNG.normal(size=30)

#: The signal comes from another process, since a solver may hold the GIL.
INTERRUPTED = """
import os, subprocess, cvxpy as cp, numpy as np, cvxreg as cr
from cvxpy.reductions.solvers.solving_chain import SolvingChain

rng, run = np.random.default_rng(0), SolvingChain.solve_via_data
X, y, x = rng.normal(size=(40, 10)), rng.normal(size=40), cp.Variable(10)
# Those that catch the signal themselves are kept at work until it comes.
unending = {"eps_abs": 1e-300, "eps_rel": 1e-300}
options = {
    "SCS": unending | {"max_iters": 10**9, "time_limit_secs": 20},
    "OSQP": unending | {"max_iter": 10**9, "time_limit": 20},
}

def signalled(chain, problem, data, warm_start, verbose, given):
    given = given | options.get(solver, {})
    delay = 0.3 if solver in options else 0
    with subprocess.Popen(["sh", "-c", f"sleep {delay}; kill -INT {os.getpid()}"]):
        return run(chain, problem, data, warm_start, verbose, given)

for solver in cp.installed_solvers():
    problem = cp.Problem(cp.Minimize(cp.norm1(X @ x - y)))
    SolvingChain.solve_via_data = signalled
    try:
        cr.solve(problem, solver=solver)
    except KeyboardInterrupt:
        print("\\nstopped", solver)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_every_solver():
    # A shell's background job inherits an ignored SIGINT.
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", restore + INTERRUPTED]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line[8:] for line in lines if line.startswith("stopped")] == cp.installed_solvers()


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_another_thread_can_print_warn_and_filter_during_a_solve(solver, monkeypatch, capsys):
    run = SolvingChain.solve_via_data

    def other():
        print("printed")
        warnings.warn("warned", stacklevel=1)
        warnings.filterwarnings("ignore", "silenced")

    def meanwhile(*arguments):
        thread = threading.Thread(target=other)
        thread.start()
        thread.join()
        return run(*arguments)

    monkeypatch.setattr(SolvingChain, "solve_via_data", meanwhile)
    with pytest.warns(UserWarning) as seen:
        cr.Problem(cr.SquaredLoss(X, Y) + cr.L1() * 1).solve(solver=solver)
        warnings.warn("silenced", stacklevel=1)
    assert {str(each.message) for each in seen} == {"warned"}
    assert "printed" in capsys.readouterr().out


def test_nothing_swaps_the_warning_filters(monkeypatch):
    def work():
        loss = cr.LogisticLoss(X, Y > 0)
        problem = cr.Problem(loss + 0.05 * cr.L1())
        cr.compare(problem)
        cr.path(loss, cr.L2(), points=3)
        cr.check(problem, np.ones(5))
        cr.solve(cr.forms.norm_ball(X, Y, 0.01))

    work()  # Imports may.
    entered, enter = [], warnings.catch_warnings.__enter__

    def spy(self):
        entered.append(sys._getframe(1).f_code)
        return enter(self)

    monkeypatch.setattr(warnings.catch_warnings, "__enter__", spy)
    work()
    assert entered == []


@pytest.mark.parametrize("solver", cp.installed_solvers())
@pytest.mark.parametrize("time_limit", [None, 600])
def test_each_solver_takes_its_options(solver, time_limit, monkeypatch):
    """A start that fails is passed over in silence, so a misspelt option would not show."""
    statuses, solve, x = [], cp.Problem.solve, cp.Variable(5)

    def watch(self, **options):
        solve(self, **options)
        statuses.append(self.status)

    monkeypatch.setattr(cp.Problem, "solve", watch)
    cr.solve(cp.Problem(cp.Minimize(cp.norm1(X @ x - Y))), solver=solver, time_limit=time_limit)
    assert statuses and statuses[0] in cp.settings.SOLUTION_PRESENT


def test_an_unfinished_start_draws_no_warning(monkeypatch, recwarn):
    monkeypatch.setattr(start, "_effort", lambda solver: {"max_iter": 1})
    assert cr.Problem(cr.SquaredLoss(X, Y) + 2 * cr.L1()).solve().status == "exact"
    assert not recwarn.list
