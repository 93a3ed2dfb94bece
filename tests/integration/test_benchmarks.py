"""The benchmark compares like with like, and survives a contender that is too slow."""

import importlib
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore")  # The peers' tolerances are out of their reach.


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize(
    "name",
    [
        "tall",
        "constant-column",
        "words-ridge",
        "words-logistic",
        "words-l1",
        "dummies",
        "isotonic-200",
        "cv-lasso",
    ],
)
def test_the_contenders_solve_one_problem(benchmark_module, name):
    case = benchmark_module("cases").CASES[name]
    data = case.data(*case.small)
    ours, *others = (
        run(*(run.prepare(*data) if hasattr(run, "prepare") else data))
        for run in case.contenders.values()
    )
    for answer in others:
        assert np.abs(answer - ours).max() < 1e-3 * np.abs(ours).max()


def test_the_table_goes_on_after_a_timeout(benchmark_module, capsys):
    case = benchmark_module("cases").CASES["polynomial"]
    benchmark_module("run").report("polynomial", case, skipped=["plain CVXPY"], timeout=0.01)
    rows = [row.split(" | ")[1:3] for row in capsys.readouterr().out.splitlines()]
    assert rows == [[name, "stopped at 0.01 s"] for name in ("cvxreg", "cr.solve", "sklearn")]
