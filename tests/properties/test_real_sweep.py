"""The sweep over real data sets."""

from pathlib import Path

import pytest

import cvxreg as cr


@pytest.fixture
def real(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "sweep")
    import real

    return real


def test_named_fits_are_run(real, capsys):
    assert real.main(["stackloss/raw/squared/*-budget", "iris/raw/hinge/free", "--every", "2"]) == 0
    assert "Exact or a proved refusal: 3 of 3" in capsys.readouterr().out


def test_an_objective_above_clarabels_is_wrong(real):
    problem = real.real_data.Fit("stackloss", "raw", "squared", "free").problem()
    worse = cr.Problem(problem.objective, [cr.Zero([2])]).solve()
    assert real.judge(problem, worse, 15).kind == "wrong"
