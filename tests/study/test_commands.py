"""`cvxreg path` and `cvxreg cv`."""

import json
import sys

import numpy as np
import pytest

import cvxreg as cr
from cvxreg.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch, noisy):
    """Run a command on orthogonal.csv or noisy.csv. Gives the status, and what was printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orthogonal.csv").write_text(
        "a,b,c,y\n1,1,1,11.5\n1,-1,-1,14.5\n-1,1,-1,4.5\n-1,-1,1,9.5\n"
    )
    for name, loss in (("noisy", noisy()), ("other", noisy(seed=1))):
        table = np.column_stack([loss.X, np.arange(30) % 3, loss.y])
        np.savetxt(f"{name}.csv", table, "%.17g", ",", header="a,b,c,d,fold,y", comments="")
    return lambda line: (main([*line.split(), "--target", "y"]), *capsys.readouterr())


@pytest.fixture
def document(command):
    def run(line):
        status, out, err = command(line + " --json")
        assert status == 0, err
        return json.loads(out, parse_constant=lambda word: pytest.fail(f"bare {word}"))

    return run


def test_a_lasso_path(command, document):
    result = document("path orthogonal.csv --l1 24,8")
    assert (result["budgets"], result["coefs"]) == ([0, 3], [[0, 0, 0], [2, -1, 0]])
    assert result["knots"][1] == {"lam": 16, "column": 1, "enters": True, "name": "b"}
    assert document("path orthogonal.csv --l1 24,8 --no-knots")["knots"] is None

    status, out, err = command("path orthogonal.csv --points 3")
    assert status == 0 and "this is --l1" in err and "%" not in err
    assert "+a +b +c" in out and "enters" in out and "exact at 3 points" in out
    assert "not other constraints" in command("path orthogonal.csv --l1 1,2 --upper 1")[1]


def test_budgets_and_a_second_regularizer(command, document):
    result = document("path orthogonal.csv --l2-budget 0,3.3125")
    assert (result["lams"], result["degrees_of_freedom"]) == (["inf", 4], [0, pytest.approx(1.5)])
    result = document("path orthogonal.csv --l1 8,0 --l2 4 --zero b")
    assert result["coefs"] == [[1, 0, 0], [1.5, 0, 0.25]]
    assert document("path orthogonal.csv --l0-budget")["lams"] == [36, 16, 1, 0]
    assert "degrees of freedom" in command("path orthogonal.csv --l2 --points 2")[1]


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("--drop fold --folds 3 --seed 7", {"folds": 3, "seed": 7}),
        ("--fold-column fold --one-se", {"folds": np.arange(30) % 3, "rule": "one_se"}),
        ("--drop fold --held-out other.csv", None),
    ],
)
def test_cv_gives_what_the_library_gives(document, noisy, flags, arguments):
    result = document(f"cv noisy.csv --l1 100,10,1 --standardize --upper 0.9 {flags}")
    own = cr.cross_validate(
        noisy(),
        cr.L1(standardize=True),
        lams=[100, 10, 1],
        constraints=[cr.Bounds(upper=0.9)],
        **arguments or {"held_out": noisy(seed=1)},
    )
    assert (result["errors"], result["lam"], result["C"]) == (own.errors.tolist(), own.lam, own.C)
    assert list(result["coef"].values()) == own.solution.coef.tolist()


def test_an_elastic_net_of_fixed_mix(document):
    result = document("path orthogonal.csv --l1-ratio 0.5 --l1 48,16")
    assert (result["coefs"], result["lam_max"]) == ([[0, 0, 0], [1, -0.5, 0]], 48)
    assert document("cv noisy.csv --l1-ratio 0.5 --points 2 --folds 2")["regularizer"] == "mix"


def test_cv_chooses_a_degree_and_saves_its_fit(command, document, noisy):
    line = "cv noisy.csv --features a --degrees 1-2,4 --folds 3 --save fit.json"
    result, loss = document(line), noisy()
    own = cr.cross_validate(cr.SquaredLoss(loss.X[:, 0], loss.y), degrees=[1, 2, 4], folds=3)
    assert (result["degrees"], result["errors"]) == ([1, 2, 4], own.errors.tolist())
    assert (result["degree"], result["lam"]) == (own.degree, None)
    assert cr.Solution.load("fit.json").coef.tolist() == own.solution.coef.tolist()
    assert command("verify fit.json noisy.csv")[0] == 0

    result = document("cv noisy.csv --features a --add sin(b) --degrees 2,3 --l2 1,2 --folds 2")
    assert (result["degrees"], result["lams"]) == ([2, 2, 3, 3], [1, 2, 1, 2])
    assert list(result["coef"]) == [*["a", "a^2", "a^3"][: result["degree"]], "sin(b)"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--target y --features a --add exp(a) --degree 2", ["data", "fit", "a", "y"]),
        ("--target fold --features a,b --loss multinomial --l2 0.1", ["y = 2", "a", "b"]),
        ("--target y --features a,fold --categorical fold", ["coefficient", "fold=1"]),
        (
            "--target exp(a) --features b --l1 2 --l2-budget 1000 --lower 0",
            [
                "Fit of exp(a) by the squared loss",
                "penalty 2·Σ |θⱼ|, budget θᵀθ ≤ 1000, 1 constraint",
                "exp(a)",
            ],
        ),
        ("--target y --features a --offset b", ["coefficient", "a"]),
    ],
)
def test_fit_draws_what_suits_its_inputs(command, tmp_path, pyplot, flags, words):
    with pyplot.rc_context({"svg.fonttype": "none"}):
        assert main(f"fit noisy.csv {flags} --plot fit.svg".split()) == 0
    picture = (tmp_path / "fit.svg").read_text(encoding="utf-8")
    assert all(f">{word}</text>" in picture for word in words)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--drop c --l1-budget 3", ["λ = 8 matches C = 3", "Σ |θⱼ| ≤ 3", "solution (2, -1)"]),
        ("--l1 8 --against 2", ["λ = 8 does not match C = 2", "λ = 8, C = 2"]),
        ("--l2-budget 0", ["no finite λ matches C = 0"]),
        ("--l0 100", ["λ = 100, C = 0"]),
    ],
)
def test_compare_draws_the_pair(command, tmp_path, pyplot, flags, words):
    with pyplot.rc_context({"svg.fonttype": "none"}):
        assert command(f"compare orthogonal.csv {flags} --plot both.svg")[0] == 0
    picture = (tmp_path / "both.svg").read_text(encoding="utf-8")
    assert all(f">{word}</text>" in picture for word in words)


def test_cv_chooses_among_l1_ratios(command, document, tmp_path, pyplot):
    line = "cv noisy.csv --l1 300,30 --folds 2 --l1-ratio "
    alone = {ratio: document(f"{line}{ratio}") for ratio in (1, 0.25, 0.5)}
    best = min(alone, key=lambda ratio: alone[ratio]["error"])
    result = document(line + "1,0.25,0.5")
    assert result | {"l1_ratios": None} == alone[best] and result["l1_ratio"] == best != 1
    assert [x["errors"] for x in result["l1_ratios"]] == [x["errors"] for x in alone.values()]
    assert f"at the L1 ratio {best}," in command(line + "1,0.25,0.5 --plot cv.png")[1]


def test_knots_that_would_take_long_are_left_out_with_a_word(command, monkeypatch):
    monkeypatch.setattr("cvxreg.study.knots.are_quick", lambda forms: False)
    _, out, err = command("path orthogonal.csv --l1 1,2")
    assert "enters" not in out and "--knots lists them" in err
    assert "enters" in command("path orthogonal.csv --l1 1,2 --knots")[1]


def test_pictures(command, tmp_path, pyplot):
    assert command("path orthogonal.csv --l1 24,8,1 --plot path.png")[0] == 0
    assert (tmp_path / "path.png").read_bytes().startswith(b"\x89PNG")
    status, out, _ = command("cv noisy.csv --l2 1,10 --folds 2 --plot cv.SVG")
    assert status == 0 and "chosen      λ = " in out and "<svg" in (tmp_path / "cv.SVG").read_text()


@pytest.mark.parametrize("name", ["path", "cv"])
def test_a_terminal_gets_a_progress_bar(command, monkeypatch, name):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    status, out, err = command(f"{name} orthogonal.csv --l1 1,2")
    assert status == 0 and "0%|" in err and "%" not in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("path orthogonal.csv --l1 --l2", "only one of --l2 and --l1"),
        ("path orthogonal.csv --l1 1,x", "'x' is not a number"),
        ("path orthogonal.csv --plot orthogonal.csv", "ends in .png"),
        ("cv orthogonal.csv --plot missing/cv.png", "no folder missing"),
        ("path orthogonal.csv --l1-ratio 1.5", "not from 0 to 1"),
        ("path orthogonal.csv --l1-ratio 0.5,1", "`cvxreg cv` takes several"),
        ("compare noisy.csv --degree 2 --l0 1 --plot both.png", "give --all-sizes"),
        ("path orthogonal.csv --l1-ratio 0.5 --l2", "goes with --l1"),
        ("cv orthogonal.csv --degrees 3-1", "rising range"),
        ("cv orthogonal.csv --degrees 1-2 --degree 2", "not both"),
        ("cv noisy.csv --held-out other.csv --save other.csv", "overwrite the data"),
        ("cv orthogonal.csv --folds 9", "from 2 to the number of rows"),
        ("cv orthogonal.csv --fold-column k", "'k'"),
    ],
)
def test_bad_options(command, line, message):
    status, out, err = command(line)
    assert (status, out) == (2, "") and message in err


def test_a_missing_matplotlib_is_reported_before_any_work(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = command("path orthogonal.csv --l1 --plot path.png")
    assert (status, out) == (2, "") and "pip install matplotlib" in err
    assert command("path orthogonal.csv --l1 1,2")[0] == 0
