import hashlib
import json
import math
import pickle
import shutil
from collections import Counter
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import cvxreg as cr
from cvxreg.validation import Case, export_suite, load_suite, suite, to_parameters

VERSION_1 = Path(__file__).parent / "suite-v1"
VERSION_2 = Path(__file__).parent / "suite-v2"
RIDGE = ["squared", "l2"]


def ridge(case):
    X, y = case.X, case.y
    means, level = X.mean(axis=0), y.mean()
    X -= means  # A solver may overwrite its input.
    coef = np.linalg.solve(X.T @ X + case.l2 * np.eye(X.shape[1]), X.T @ y)
    return coef, level - means @ coef


def stated(case):
    """Its fields and their values, without the keyword ones that it leaves at their defaults."""
    for each in fields(case):
        value = getattr(case, each.name)
        if not (each.kw_only and (value is None or (each.name == "group" and not value))):
            yield each.name, value


def test_the_cases_are_many_and_named():
    assert len({case.name for case in suite()}) == len(suite()) >= 60
    assert min(Counter((case.tier, case.loss) for case in suite()).values()) >= 10


def test_the_data_has_the_same_bits_everywhere():
    digest = hashlib.sha256()
    for case in suite():
        for name, value in stated(case):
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


@pytest.mark.parametrize("case", suite()[:1])
def test_pytest_names_a_test_after_its_case(case, request):
    assert request.node.name.endswith("[squared-unpenalized]")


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


def test_version_1_still_loads_and_is_written_again_as_version_2(tmp_path):
    cases = load_suite(VERSION_1)
    assert [case.solution.coef.tolist() for case in cases][:2] == [[2, -1, 0], [32 / 37]]
    export_suite(tmp_path, cases)
    for path in VERSION_1.rglob("*.csv"):
        assert (tmp_path / path.relative_to(VERSION_1)).read_text() == path.read_text()
    old, new = (json.loads((root / "suite.json").read_text()) for root in (VERSION_1, tmp_path))
    assert new["version"] == 2
    for before, after in zip(old["cases"], new["cases"], strict=True):
        assert before.items() < after.items()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("suite.json", '"version": 1', '"version": 3', "has version 3"),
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


WIDER = suite(supports="all")[110:]


def named(*names):
    return [case for case in suite(supports="all") if case.name in names]


def test_a_wider_case_goes_only_to_a_solver_that_names_its_needs():
    assert len(suite()) == len(suite(tiers=["ordinary", "hard", "degenerate"])) == 110
    assert suite(supports="all")[:110] == suite() and len({c.name for c in WIDER}) == 129
    basic = set().union(*(case.needs for case in suite()))
    assert suite(supports=basic) == suite()
    card = cr.validate(lambda case: case.solution, supports=["poisson", "l2"], tiers="ordinary")
    assert [r.case.name for r in card.results if r.status == "pass"] == ["poisson-l2"]
    assert card.count("skipped") == 38


def test_the_wider_data_has_the_same_bits_everywhere():
    digest = hashlib.sha256()
    for case in WIDER:
        for name, value in stated(case):
            value = value.toarray() if sparse.issparse(value) else value
            is_array = isinstance(value, np.ndarray)
            digest.update(value.astype("<f8").tobytes() if is_array else f"{name}={value}".encode())
    assert digest.hexdigest() == "ebb49a21fe99cac3d33d7bb1422420956bb1cc5ad144f8f637d573f904e16356"


@pytest.mark.sampled(3)
@pytest.mark.parametrize("case", WIDER, ids=lambda case: case.name)
def test_every_wider_case_is_proved_and_not_trivial(case):
    assert case.solution.status == "exact" and case.solution.coef.any(), case
    assert all(np.any(multiplier) for multiplier in case.solution.multipliers), case


def test_float32_and_sparse_cases_come_as_such():
    def fit(case):
        seen.append(case.X.dtype if case.form == "float32" else case.X.format)
        (case.X.data if case.form == "sparse" else case.X)[0] = 0
        return case.solution.coef * (1 + 3e-5), case.solution.intercept

    seen, cases = [], named("squared-l2-sparse", "squared-l2-float32")
    card = cr.validate(fit, cases=cases, diagnose=False)
    assert seen == ["csc", np.float32] and [r.status for r in card.results] == ["fail", "pass"]
    assert cases[0].X.data[0]


def test_plain_problems_are_cases(H, tmp_path):
    def fit(case):
        case.X[0, 0] += 0  # Its own copy.
        return Ridge(**to_parameters("sklearn.Ridge", case)).fit(case.X, case.y)

    problems = [cr.Problem(H + 4 * cr.L2()), cr.Problem(H + 8 * cr.L1())]
    card = cr.validate(fit, cases=problems)
    assert card and [result.status for result in card.results] == ["pass", "skipped"]
    assert card.results[1].cause == "sklearn.Ridge cannot represent an L1 penalty"
    card = cr.validate(lambda p: p.solve(), cases=problems, supports=["squared", "l1"])
    assert [result.status for result in card.results] == ["skipped", "pass"]
    assert [type(result.case) for result in card.results] == [Case, Case]
    assert not hasattr(problems[0], "X")
    with pytest.raises(cr.InputError, match="cannot be exported"):
        export_suite(tmp_path, [card.results[0].case])
    assert "problem-0" in str(cr.validate(lambda case: [1, 2, 3], cases=problems))
    with pytest.raises(cr.InputError, match=r"cases\[1\] is a SquaredLoss"):
        cr.validate(fit, cases=[problems[0], H])


def test_a_verdict_on_the_objective():
    def fit(case):
        return case.solution.coef * (1 + 1e-5), case.solution.intercept

    assert not cr.validate(fit, cases=suite()[:2], diagnose=False)
    card = cr.validate(fit, cases=suite()[:2], objective_rtol=1e-6)
    assert card and "passed at objective_rtol = 1e-06" in str(card)


def test_version_2_round_trips_every_bit(tmp_path):
    words = ("-columns", "-center", "-rising", "-offset", "l1-sparse", "l1-float32", "tweedie-l2")
    cases = [next(case for case in WIDER if case.name.endswith(word)) for word in words]
    cases += named("multinomial-group-columns", "squared-l1-differences", "squared-l1-small")
    export_suite(tmp_path, cases)
    for before, after in zip(cases, load_suite(tmp_path), strict=True):
        assert (type(after.X), after.X.dtype, after.needs) == (
            type(before.X),
            before.X.dtype,
            before.needs,
        )
        assert after.solution.description.data_hash == before.solution.description.data_hash
        assert str(after.problem) == str(before.problem)


def test_version_2_still_loads_and_is_what_export_writes(tmp_path):
    cases = load_suite(VERSION_2)
    assert [case.solution.coef.tolist() for case in cases] == [
        [1.5, 2, 0],
        [[2, -0.25, -0.25], [-2, 0.25, 0.25]],
        [math.log(4)],
    ]
    export_suite(tmp_path, cases)
    for path in VERSION_2.rglob("*.*"):
        assert (tmp_path / path.relative_to(VERSION_2)).read_text() == path.read_text()


def test_the_scorecard_reproduces_their_failures_and_not_ours(example, monkeypatch, tmp_path):
    scorecard = example("scorecard")
    cases = named("squared-l1-small", "logistic-l2-small", "poisson-l2", "targets-group-columns")
    assert all(scorecard.attempt("sklearn", case, True)[1].status == "pass" for case in cases)
    failures = [scorecard.attempt("sklearn", case, False) for case in cases]
    monkeypatch.setattr(scorecard, "to_parameters", lambda name, problem: {"alpha": 0.5})
    failures.append((job := scorecard.job_for("sklearn.Lasso", cases[0]), failures[0][1]))
    lines = scorecard.reproduced(failures, tmp_path / "failures")
    assert ["too high" in line for line in lines] == [True] * 4 + [False]
    assert lines[-1] == f"{job.name}, by sklearn.Lasso: NOT REPRODUCED"
