"""What was pickled in the first layout opens, and gives the same bits."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
from sklearn.base import clone

import cvxreg as cr

FOLDER = Path(__file__).with_name("pickles-v1")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
X = pd.DataFrame(
    [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [2, 0.5, 0.25], [0, 3, 0]],
    columns=list("abc"),
)
TARGETS = {"regressor": [11.5, 14.5, 4.5, 9.5, 12, 3], "classifier": list("baabba")}


def load(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def hexes(solution):
    values = (*solution.coef, solution.intercept, solution.objective, solution.lam)
    return [None if value is None else float(value).hex() for value in values]


@pytest.mark.parametrize("name", ["lasso", "fractions", "sparse", "logistic", "summarized"])
def test_problems_and_solutions(name, tmp_path):
    problem, kept = load("problems")[name], load("solutions")[name]
    solution = problem.solve()
    assert hexes(solution) == hexes(kept) == ANSWERS[name]
    assert hexes(pickle.loads(pickle.dumps(problem)).solve()) == ANSWERS[name]
    assert str(solution) == str(kept)
    assert solution.description.data_hash == kept.description.data_hash
    for new, old in zip(solution.multipliers, kept.multipliers, strict=True):
        assert new == pytest.approx(old, rel=1e-15)
    kept.save(tmp_path / "kept.json")
    assert cr.verify(tmp_path / "kept.json", problem.loss).passed
    assert problem.to_cvxpy().is_dcp()


def test_a_summary():
    summary = load("summary")
    assert (
        hexes(cr.Problem(cr.SquaredLoss(summary), [cr.L1() <= 2]).solve()) == ANSWERS["summarized"]
    )
    assert (summary + cr.Summary(X, TARGETS["regressor"])).n_rows == 12


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("name", TARGETS)
def test_estimators(name):
    kept = load("estimators")[name]
    refitted = clone(kept).fit(X, TARGETS[name])
    assert hexes(kept.solution_) == hexes(refitted.solution_) == ANSWERS[name]
    assert kept.predict(X).tolist() == refitted.predict(X).tolist()
