"""The command that tries CVXPY's own problems catches them, and tells their outcomes apart."""

import pickle
import sys
from pathlib import Path

import cvxpy as cp

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "sweep"))
import cvxpy_suite

x = cp.Variable()


def test_problems_that_differ_in_their_names_alone_are_caught_once(tmp_path):
    catcher = cvxpy_suite.Catcher(tmp_path)
    catcher.pytest_sessionstart()
    try:
        for level in (1, 1, 2):
            cp.Problem(cp.Minimize(cp.abs(cp.Variable() - level))).solve()
    finally:
        catcher.pytest_sessionfinish()
    caught = [cp.Problem(*pickle.loads(file.read_bytes())) for file in tmp_path.iterdir()]
    assert [cvxpy_suite.outcome(each, 10)[0] for each in caught] == [
        "exact, as Clarabel confirms"
    ] * 2


def test_a_refusal_has_a_kind_and_a_wrong_answer_is_a_fault(monkeypatch):
    assert cvxpy_suite.outcome(cp.Problem(cp.Maximize(x**2)), 10)[0] == "refused: not DCP"
    other = cvxpy_suite.cr.solve(cp.Problem(cp.Minimize(x**2 + 1)))
    monkeypatch.setattr(cvxpy_suite.cr, "solve", lambda *_, **__: other)
    assert cvxpy_suite.outcome(cp.Problem(cp.Minimize(x**2)), 10)[0] == "disagrees"
