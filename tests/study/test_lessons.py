"""Each script in examples/ that teaches something finds what it says it does."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import cvxreg as cr

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def lesson(pyplot, tmp_path, monkeypatch, capsys):
    """Run a script, check its picture and that the manual quotes it, and give its variables."""

    def run(name, page="lessons.md"):
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
        found = runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        finding = capsys.readouterr().out.partition("Saved")[0]
        assert finding and finding in (ROOT / "docs" / page).read_text(encoding="utf-8")
        return SimpleNamespace(**found)

    return run


def test_the_true_degree_overfits_few_points_and_wins_on_many(lesson):
    found = lesson("overfitting", "tutorial.md")
    for rows in (20, 100):
        assert np.less(found.training[rows, 10], found.training[rows, 2]).all()
    assert np.median(found.true[20, 10]) > 5 * np.median(found.true[20, 2])
    assert np.median(found.true[100, 10]) < np.median(found.true[100, 2])
    assert found.wins[20] > 0.8 * found.DRAWS and found.wins[100] < 0.2 * found.DRAWS


def test_validation_picks_each_restraint_between_overfit_and_underfit(lesson):
    found = lesson("restraining_a_fit", "tutorial.md")
    assert found.forms.coincide and not found.hard.coef[3:].any()
    for chosen in found.choices.values():
        assert 0 < chosen.minimum.position < len(chosen.errors) - 1
    assert max(found.errors.values()) < min(found.overfit / 10, found.underfit / 1.5)
    by_degree = found.choices["degree"]
    held = cr.Problem(found.loss, [cr.Zero(range(by_degree.degree + 1, 11))]).solve()
    assert np.trim_zeros(held.coef).tolist() == by_degree.solution.coef.tolist()


def test_a_trend_bends_near_the_true_corners_in_both_forms(lesson):
    found = lesson("trend_filtering")
    assert found.forms.coincide and found.forms.max_difference < 1e-13
    assert np.abs(found.bends[:, None] - found.CORNERS[1:-1]).min(axis=0).max() <= 3
    assert len(found.bends) < 12


def test_a_free_intercept_and_standardizing_make_the_fit_invariant(lesson):
    found = lesson("intercept_and_scale")
    assert found.free[0].coef[0] == found.free[1].coef[0] < 0
    assert found.penalized[0].coef[1] < 0 < found.penalized[1].coef[1]
    assert len(set(found.effects[True])) == 1
    assert found.effects[False][-1] > 100 * found.effects[False][0]


def test_l2_shrinks_and_l1_and_l0_select(lesson):
    ridge, lasso, subset = (fit.coef for fit in lesson("shrink_or_select").fits.values())
    assert ridge.all()
    assert np.flatnonzero(lasso).tolist() == np.flatnonzero(subset).tolist() == [0, 1, 2]
    assert (np.abs([ridge[:3], lasso[:3]]) < np.abs(subset[:3])).all()


def test_a_circle_needs_degree_two_and_no_more(lesson):
    found = lesson("circle")
    assert (found.before, found.after) == (False, True)
    assert found.training[1] > found.training[2] > found.training[6]
    assert 0 < found.reducible[2] < 0.01 < found.reducible[6] < found.reducible[1]
    assert 0.1 < found.irreducible < 0.2
