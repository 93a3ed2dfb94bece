import hashlib
import json
import pickle
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import cvxreg as cr
from cvxreg.validation import export_suite, load_suite, suite

VERSION_1 = Path(__file__).parent / "suite-v1"
RIDGE = ["squared", "l2"]


def ridge(case):
    X, y = case.X, case.y
    means, level = X.mean(axis=0), y.mean()
    X -= means  # A solver may overwrite its input.
    coef = np.linalg.solve(X.T @ X + case.l2 * np.eye(X.shape[1]), X.T @ y)
    return coef, level - means @ coef


def test_the_cases_are_many_and_named():
    assert len({case.name for case in suite()}) == len(suite()) >= 60
    assert min(Counter((case.tier, case.loss) for case in suite()).values()) >= 10


def test_the_data_has_the_same_bits_everywhere():
    digest = hashlib.sha256()
    for case in suite():
        for name, value in case.__getstate__().items():
            text = repr(value.tolist() if isinstance(value, np.ndarray) else value)
            digest.update(f"{name}={text}".encode())
    assert digest.hexdigest() == "d4603b8210f9a9a1357f03bd4469382a091e8340773e691cdffdf901635f82af"


def test_every_case_is_proved_and_within_reach_of_float64():
    card = cr.validate(lambda case: case.solution, rtol=0)
    assert card.count("pass") == len(suite())
    assert {result.case.solution.status for result in card.results} == {"exact"}
    assert min(result.report.expected_digits for result in card.results) > 8


@pytest.mark.parametrize(
    "case", [c for c in suite() if c.name.endswith(("l1-first-knot", "a-knot"))], ids=str
)
def test_the_knots_are_exact(case):
    below = cr.Problem(case.problem.loss + np.nextafter(case.l1, 0) * cr.L1()).solve()
    assert np.count_nonzero(below.coef) == np.count_nonzero(case.solution.coef) + 1


def test_a_right_solver_passes_what_it_supports():
    card = cr.validate(ridge, supports=RIDGE, tiers="ordinary")
    assert card.passed and card.count("pass") == 3 and card.count("skipped") == 35
    assert "PASS: 3 of 3 cases" in str(card)
    assert cr.validate(ridge, supports=RIDGE, tiers="ordinary")  # The data is unharmed.


def test_one_case_fails_alone():
    def fit(case):
        if case.name.endswith("small"):
            raise ZeroDivisionError("oops")
        if case.name.endswith("tall"):
            return [1.0], 0.0
        if not case.intercept:
            raise NotImplementedError
        return ridge(case)

    card = cr.validate(fit, supports=[*RIDGE, "sample_weight", "no_intercept"], tiers=["ordinary"])
    assert not card and [card.count(s) for s in ("pass", "fail", "error")] == [1, 1, 2]
    assert [result.cause for result in card.failures] == [
        "ZeroDivisionError: oops",
        "coef has shape (1,), but X has 10 columns",
        "weights_ignored",
    ]
    assert json.loads(json.dumps(card.to_dict()))["counts"]["error"] == 2


def test_running_nothing_is_no_pass():
    assert not cr.validate(ridge, supports=["squared"])
    assert cr.validate(lambda case: None, cases=suite()[:1]).count("error") == 1
    with pytest.raises(cr.InputError, match="did you mean 'logistic'"):
        cr.validate(ridge, supports=["logistics"])


def test_a_case_pickles():
    case = suite()[1]
    assert np.array_equal(case.solution.coef, pickle.loads(pickle.dumps(case)).solution.coef)


def test_export_round_trips_every_bit(tmp_path):
    cases = [
        c for c in suite() if any(w in c.name for w in ("0-10", "tiny", "box", "uneven", "l0"))
    ]
    export_suite(tmp_path / "new", cases)
    export_suite(tmp_path / "new", cases)
    for before, after in zip(cases, load_suite(tmp_path / "new"), strict=True):
        np.testing.assert_equal(after.__getstate__(), before.__getstate__())


def test_export_overwrites_nothing(tmp_path):
    (tmp_path / "suite.json").write_text("mine")
    with pytest.raises(cr.InputError, match="other contents"):
        export_suite(tmp_path, suite()[:1])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_version_1_still_loads_and_is_what_export_writes(tmp_path):
    cases = load_suite(VERSION_1)
    assert [case.solution.coef.tolist() for case in cases][:2] == [[2, -1, 0], [32 / 37]]
    export_suite(tmp_path, cases)
    for path in VERSION_1.rglob("*.*"):
        assert (tmp_path / path.relative_to(VERSION_1)).read_text() == path.read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("suite.json", '"version": 1', '"version": 2', "has version 2"),
        ("suite.json", '"l1": 8.0', '"l1": 9.0', "not the solution"),
        ("suite.json", '"l1": 8.0', '"l1": "x"', "lam is 'x'"),
        ("suite.json", '"tier"', '"rank"', "'tier' is missing"),
        ("suite.json", '"name": "lasso"', '"name": "../lasso"', "a case's name"),
        ("problems/lasso.csv", "11.5", "11.25", "not the solution"),
        ("problems/lasso.csv", ",11.5", "", "in every row"),
        ("solutions/lasso.csv", "x0,2", "x0,2.0000000000000004", "not the solution"),
    ],
)
def test_a_damaged_export_is_refused(tmp_path, file, old, new, message):
    path = shutil.copytree(VERSION_1, tmp_path / "suite") / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(cr.InputError, match=message):
        load_suite(tmp_path / "suite")


def test_the_scorecard_confirms_their_failures_and_not_ours(example, monkeypatch):
    scorecard = example("scorecard")
    cases = suite(tiers="ordinary", supports=["squared", "l1"])

    def run():
        return cr.validate(
            lambda case: scorecard.fit_estimator("sklearn", case, False), cases=cases
        )

    assert run().failures and all(scorecard.is_confirmed("sklearn", r) for r in run().failures)
    monkeypatch.setattr(scorecard, "to_parameters", lambda name, problem: {"alpha": 0.5})
    assert [scorecard.is_confirmed("sklearn", r) for r in run().failures] == [False] * len(cases)
