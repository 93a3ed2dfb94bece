import runpy
from pathlib import Path

import cvxpy
import pytest

from cvxreg import Problem
from cvxreg.validation import plain_cvxpy

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def compare(run, file, orthogonal):
    return lambda *flags: run("compare", file(orthogonal), "--target", "y", *flags)


@pytest.mark.parametrize(
    ("flags", "C", "lam"),
    [
        (["--l2-budget", 3.3125], 3.3125, 4),
        (["--l2", 4], 3.3125, 4),
        (["--l1-budget", 3], 3, 8),
        (["--l2-budget", 100], 100, 0),
        (["--l1", 8, "--l2", 4, "--regularizer", "l1"], 1.5, 8),
    ],
)
def test_the_forms_coincide(compare, flags, C, lam):
    result = compare(*flags, "--json").json
    assert (result["C"], result["lam"], result["coincide"]) == (C, lam, True)
    assert result["constrained"]["coef"] == result["penalized"]["coef"]
    assert 2 < result["constrained"]["plain_cvxpy"]["digits"] <= 16


def test_a_mismatch_does_not_coincide(compare):
    result = compare("--l2-budget", 3.3125, "--against", 12, "--json").json
    assert (result["coincide"], result["max_difference"]) == (False, 0.75)


def test_no_finite_lam(compare):
    result = compare("--l2-budget", 0, "--json").json
    assert (result["lam"], result["penalized"]) == ("inf", None)
    assert "No finite λ" in compare("--l2-budget", 0).out


def test_l0_lists_each_size(compare):
    sizes = compare("--l0-budget", 2, "--json").json["sizes"]
    assert [size["lam_range"] for size in sizes] == [[36, "inf"], [16, 36], [1, 16], [0, 1]]
    assert "a, b" in compare("--l0-budget", 2).out


def test_the_table(compare):
    lines = [" ".join(line.split()) for line in compare("--l2", 4).out.splitlines()]
    for line in ("column constrained penalized", "0 a 1.5 1.5", "C 3.3125", "λ 4"):
        assert line in lines
    assert any(line.count("correct digits") == 2 for line in lines)


def test_it_needs_one_regularizer(compare):
    assert compare().refuses("--l2-budget")
    assert compare("--l1", 1, "--l2", 1).refuses("--regularizer")
    assert compare("--l1", 1, "--regularizer", "l0").refuses("--l0-budget")


def test_digits_measure_cvxpys_own_answer(compare, monkeypatch):
    def off_by_a_hundredth(self):
        coef, intercept = cvxpy.Variable(3, name="coef"), cvxpy.Variable(name="intercept")
        return cvxpy.Problem(cvxpy.Minimize(0), [coef == [1.51, -1, 0.25], intercept == 10])

    monkeypatch.setattr(Problem, "to_cvxpy", off_by_a_hundredth)
    plain = compare("--l2", 4, "--json").json["penalized"]["plain_cvxpy"]
    assert plain["digits"] == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ((1.5, 1.5), None),
        ((3, 3), "says optimal, but its answer has 0.8"),
        ((2, 1), "says infeasible"),
    ],
)
def test_a_solver_that_the_proof_refutes_is_said_to_be_wrong(compare, monkeypatch, limits, words):
    def misstated(self):
        coef, intercept = cvxpy.Variable(3, name="coef"), cvxpy.Variable(name="intercept")
        rest = [coef[1:] == [-1, 0.25], intercept == 10]
        return cvxpy.Problem(cvxpy.Minimize(0), [coef[0] >= limits[0], coef[0] <= limits[1], *rest])

    monkeypatch.setattr(Problem, "to_cvxpy", misstated)
    text = compare("--l2", 4).out
    assert f"is wrong: it {words}" in text if words else "is wrong" not in text


def test_it_survives_cvxpys_failure(compare, monkeypatch):
    def fail(self):
        raise cvxpy.SolverError

    monkeypatch.setattr(Problem, "to_cvxpy", fail)
    result = compare("--l2", 4, "--json").json
    assert result["coincide"]
    assert result["penalized"]["plain_cvxpy"]["status"] == "solver error"


def test_plain_cvxpy_is_spared_a_large_file(compare, monkeypatch):
    monkeypatch.setattr(plain_cvxpy, "MAX_ENTRIES", 11)
    assert "not run: too large" in compare("--l2", 4).out


def test_the_example_data_is_its_generators():
    table = runpy.run_path(EXAMPLES / "make_polynomial.py")["table"]
    assert table() == (EXAMPLES / "polynomial.csv").read_text()


def test_the_example_agrees_with_the_command(run, capsys):
    example = runpy.run_path(EXAMPLES / "three_forms.py")
    assert capsys.readouterr().out.count("exact") == 3
    flags = ["--target", "y", "--degree", "10", "--bias", "--l2-budget", "0.5", "--json"]
    result = run("compare", EXAMPLES / "polynomial.csv", *flags).json
    assert result["lam"] == example["lam"] > 0
    penalized = example["results"][2][example["theta"]]
    assert list(result["penalized"]["coef"].values()) == penalized.tolist()


@pytest.mark.shared_data
def test_diabetes(run, shared_data):
    flags = ["--target", "Y", "--l2-budget", "100", "--json"]
    assert run("compare", shared_data / "diabetes.tab.txt", *flags).json["coincide"]
