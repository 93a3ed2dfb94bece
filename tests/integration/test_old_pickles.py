"""What was pickled in either released layout opens, and gives the same bits."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import cvxreg as cr

FOLDERS = {layout: Path(__file__).with_name(f"pickles-v{layout}") for layout in (1, 2)}
ANSWERS = {k: json.loads((folder / "answers.json").read_text()) for k, folder in FOLDERS.items()}
X = pd.DataFrame(
    [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [2, 0.5, 0.25], [0, 3, 0]],
    columns=list("abc"),
)
Y = [11.5, 14.5, 4.5, 9.5, 12, 3]
TARGETS = {
    (1, "regressor"): Y,
    (1, "classifier"): list("baabba"),
    (2, "regressor"): Y,
    (2, "classifier"): list("bacbca"),
}
PROBLEMS = [(k, name) for k in ANSWERS for name in ANSWERS[k] if (k, name) not in TARGETS]


def load(layout, name):
    return pickle.loads((FOLDERS[layout] / f"{name}.pickle").read_bytes())


def hexes(solution):
    point = (*np.ravel(solution.coef), *np.ravel(solution.intercept))
    values = (*point, solution.objective, solution.lam)
    return [None if value is None else float(value).hex() for value in values]


@pytest.mark.parametrize(("layout", "name"), PROBLEMS)
def test_problems_and_solutions(layout, name, tmp_path):
    problem, kept = load(layout, "problems")[name], load(layout, "solutions")[name]
    solution = problem.solve()
    assert hexes(solution) == hexes(kept) == ANSWERS[layout][name]
    assert hexes(pickle.loads(pickle.dumps(problem)).solve()) == ANSWERS[layout][name]
    assert str(solution) == str(kept)
    assert solution.description.data_hash == kept.description.data_hash
    for new, old in zip(solution.multipliers, kept.multipliers, strict=True):
        assert new is old is None or new == pytest.approx(old, rel=1e-15)
    kept.save(tmp_path / "kept.json")
    assert cr.verify(tmp_path / "kept.json", problem.loss).passed
    assert problem.to_cvxpy().is_dcp()


@pytest.mark.parametrize("layout", FOLDERS)
def test_a_summary(layout):
    summary = load(layout, "summary")
    solution = cr.Problem(cr.SquaredLoss(summary), [cr.L1() <= 2]).solve()
    assert hexes(solution) == ANSWERS[layout]["summarized"]
    assert (summary + cr.Summary(X, Y)).n_rows == 12


def test_a_result_whose_module_has_moved_opens_before_cvxreg_is_imported():
    script = (
        "import pickle, sys; x, result = pickle.load(sys.stdin.buffer);"
        "assert result[x].tolist() == [1 / 3, 2 / 3] and result.status == 'exact'"
    )
    kept = (FOLDERS[2] / "cvxpy_result.pickle").read_bytes()
    subprocess.run([sys.executable, "-c", script], input=kept, check=True)


def test_a_design_still_makes_its_columns_of_a_frame():
    features, kept = load(2, "features"), load(2, "solutions")["design"]
    frame = X.assign(g=list("nsnsns"))
    made = cr.design_matrix(frame[["a", "g"]], degree=2, add="exp(a)")
    assert (features.names, features.groups) == (made.names, made.groups)
    assert features.tolist() == made.tolist()
    assert kept.predict(frame).tolist() == kept.predict(made).tolist()
    assert cr.verify(kept, frame, Y).passed


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize(("layout", "name"), TARGETS)
def test_estimators(layout, name):
    kept = load(layout, "estimators")[name]
    refitted = clone(kept).fit(X, TARGETS[layout, name])
    assert hexes(kept.solution_) == hexes(refitted.solution_) == ANSWERS[layout][name]
    assert kept.predict(X).tolist() == refitted.predict(X).tolist()


def test_a_recipe_a_verdict_and_a_function_whose_modules_have_moved():
    kept = load(2, "moved")
    assert kept["function"] is cr.polynomial_features
    assert kept["verdict"].passed and "Verified" in str(kept["verdict"])
    assert (kept["recipe"].names, kept["recipe"].target.name) == (("x", "g=b"), "y")
