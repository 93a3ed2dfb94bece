"""Every loss and regularizer through the command: fit, save, verify, predict and score."""

import csv
import io
import json
import math
import sys

import numpy as np
import pandas as pd
import pytest

import cvxreg as cr

OUTLIER = "x,y\n0,0\n1,1\n2,2\n3,3\n4,40\n"
COUNTS = "x,y\n0,1\n0,3\n1,4\n1,12\n"
K = "a,b,c,y\n1,1,1,17.5\n1,-1,-1,8.5\n-1,1,-1,10.5\n-1,-1,1,3.5\n"


@pytest.mark.parametrize(
    ("content", "flags", "slope", "intercept"),
    [
        (OUTLIER, "--loss huber --threshold 1 --upper 1", 1, 0.25),
        (OUTLIER, "--loss quantile --quantile 0.5", 1, 0),
        ("x,y\n-2,0\n-1,0\n1,1\n2,1\n", "--loss hinge --l2 0.125", 1, 0),
        ("x,y\n-1,no\n1,yes\n", "--loss squared-hinge --l2 1", 0.5, 0),
        (COUNTS, "--loss poisson", math.log(4), math.log(2)),
        (COUNTS, "--loss gamma", math.log(4), math.log(2)),
        (COUNTS, "--loss tweedie --power 1.5", math.log(4), math.log(2)),
        (COUNTS, "--loss poisson --l1 1.5", 0, math.log(5)),
        ("x,y\n0,0.5\n1,0.75\n", "--loss binomial", math.log(3), 0),
        ("x,o,y\n0,1,1\n1,5,7\n", "--offset o", 2, 0),
        ("x,t,y\n0,1,2\n1,1,8\n1,1,8\n", "--loss poisson --offset log(t)", *np.log([4, 2])),
    ],
)
def test_losses(fit, content, flags, slope, intercept):
    result = fit(content, *flags.split()).json
    assert (result["coef"], result["intercept"]) == ({"x": pytest.approx(slope, 3e-16)}, intercept)


@pytest.mark.parametrize(
    ("flags", "coef"),
    [
        ("--l2 4 --center 1", [2, -0.5, 0.75]),
        ("--l2 4 --center a=1", [2, -1, 0.25]),
        ("--l1 8 --differences 1", [2, -0.25, -0.25]),
        ("--l1-budget 0 --differences 1 --along a,c", [1.75, -2, 1.75]),
        ("--l2-budget 0 --differences 2", [1.75, 0.5, -0.75]),
        ("--l0-budget 1 --keep c", [3, 0, 0.5]),
    ],
)
def test_what_regularizers_measure(fit, orthogonal, flags, coef):
    assert list(fit(orthogonal, *flags.split()).json["coef"].values()) == coef


def test_groups(fit):
    assert fit(K, "--group", 20, "--groups", "a,b").json["coef"] == {"a": 1.5, "b": 2, "c": 0}
    assert fit(K, "--group-budget", 2.5, "--groups", "0-1", "--groups", "c").json["lam"] == 20


def test_a_categorys_dummies_are_one_group_and_have_its_name(fit):
    content = "g,y\na,0\nb,3\nc,4\na,0\n"
    flags = ["--no-intercept", "--keep-levels"]
    assert fit(content, *flags).json["coef"] == {"g=a": 0, "g=b": 3, "g=c": 4}
    assert fit(content, *flags, "--group", 5).json["coef"] == {"g=a": 0, "g=b": 1.5, "g=c": 2}
    assert fit(content, "--zero", "g").json["coef"] == {"g=b": 0, "g=c": 0}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--loss huber", "needs --threshold"),
        ("--quantile 0.5", "goes with --loss quantile"),
        ("--loss quantile --quantile 1", "below 1"),
        ("--loss binomial", "'y', row 1 (line 2): '11.5' is not allowed"),
        ("--loss poisson --target a", "takes one target"),
        ("--offset y", "same column"),
        ("--center 1 --l1 1", "--center needs --l2"),
        ("--keep a", "--keep needs --l0"),
        ("--groups a,b", "--groups needs --group"),
        ("--group 1 --groups a,b --groups b", "may not overlap"),
        ("--l1 1 --differences 3", "more columns"),
        ("--add tan(a)", "log, exp, sin, cos, sqrt"),
        ("--add __import__('os')", "log, exp, sin, cos, sqrt"),
        ("--add log(a+1)", "no column 'a+1'"),
        ("--add log(a)", "'a', row 3 (line 4): '-1' is not positive"),
        ("--add sqrt(b)", "'b', row 2"),
        ("--add log(y)", "same column"),
    ],
)
def test_bad_usage(fit, orthogonal, flags, cause):
    assert fit(orthogonal, *flags.split()).refuses(cause)


def test_the_name_of_the_ones_is_a_position_with_a_note(fit):
    outcome = fit("x,y\n0,-1\n1,-3\n", "--bias", "--lower", "1=0")
    assert outcome.json["coef"] == {"1": -2, "x": 0}
    assert "took 1 as a position, which is 'x'; for the column named '1', write 0" in outcome.err


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.integers(1, 40, 24) / 10,
            "g": np.tile(["east", "north", "south"], 8),
            "t": rng.integers(1, 5, 24),
            "w": rng.integers(1, 3, 24),
            "y": rng.integers(1, 9, 24) / 10,
            "two": rng.choice(["α", "β"], 24),
            "three": rng.choice(["p", "q", "r"], 24),
        }
    )
    return frame


FITS = [
    "y --degree 2 --add log(t) --exact-input --l2 0.1",
    "y,t --offset w,w2 --group 0.5 --lower 0",
    "y --loss huber --threshold 0.1 --exact-input --l1 0.1 --differences 1",
    "y --loss quantile --quantile 0.3 --l0-budget 1 --keep x",
    "t --loss poisson --offset log(w) --group-budget 0.1 --keep-levels",
    "y --loss gamma --weight w --l2 0.1 --center x=1",
    "y --loss tweedie --power 1.25 --bias",
    "y --loss binomial --weight t",
    "two --loss logistic --offset y",
    "two --loss hinge --l2 0.1",
    "two --loss squared-hinge --l1 0.01",
    "three --loss multinomial --l2 0.1 --zero x",
    "w --loss multinomial --l2-budget 0.1 --no-intercept",
]


@pytest.mark.parametrize("flags", FITS)
@pytest.mark.sampled(2)
def test_a_saved_fit_serves_the_command_and_python_alike(run, file, tmp_path, data, flags):
    data["w2"] = data["w"] / 4
    path, saved = file(data.to_csv(index=False)), tmp_path / "fit.json"
    fitted = run("fit", path, "--features", "x,g", "--save", saved, "--target", *flags.split())
    assert fitted.status == 0, fitted.err
    assert "status      exact" in fitted.out
    assert run("verify", saved, path).status == 0
    assert run("verify", saved, file(data[::-1].to_csv(index=False), "other.csv")).status == 1

    solution, predicted = cr.Solution.load(saved), run("predict", saved, path, "--json").json
    assert solution.predict(data).tolist() == predicted["prediction"]
    assert solution.predict(path).tolist() == predicted["prediction"]
    assert cr.verify(saved, data.iloc[:, ::-1]).failures == ()
    assert not cr.verify(saved, data.assign(x=data["x"] + 1))
    assert len(list(csv.reader(io.StringIO(run("predict", saved, path).out)))) == 25

    score = run("score", saved, path, "--json").json
    assert score["error"] == solution.score(data).error
    assert (score["accuracy"] is None) == (solution.classes is None)


def test_several_targets_and_classes_are_named(run, file, tmp_path):
    saved, path = tmp_path / "fit.json", file("x,u,v\n0,1,2\n1,3,1\n")
    result = run("fit", path, "--target", "u", "--target", "v", "--json", "--save", saved).json
    assert result["target"] == ["u", "v"]
    assert (result["coef"], result["intercept"]) == ({"x": [2, -1]}, [1, 2])
    assert run("predict", saved, path).out == "prediction of u,prediction of v\n1.0,2.0\n3.0,1.0\n"

    path = file("x,y\n0,a\n0,a\n0,b\n0,c\n")
    run("fit", path, "--target", "y", "--loss", "multinomial", "--save", saved)
    header, row = (line.split(",") for line in run("predict", saved, path).out.splitlines()[:2])
    assert header == ["prediction", *(f"probability of {label}" for label in "abc")]
    assert [row[0], *map(float, row[1:])] == pytest.approx(["a", 0.5, 0.25, 0.25])


def test_a_score_on_new_data(run, file, tmp_path):
    saved = tmp_path / "fit.json"
    run("fit", file("x,y\n0,0\n1,2\n"), "--target", "y", "--save", saved)
    score = run("score", saved, file("y,x\n1,0\n5,2\n"), "--json").json
    assert (score["rows"], score["error"], score["r_squared"]) == (2, 1, 0.75)


def test_a_windows_pipe_gets_labels_whole_and_a_table(run, file, tmp_path, monkeypatch):
    saved, path = tmp_path / "fit.json", file("x,y\n0,α\n1,β\n")
    run("fit", path, "--target", "y", "--loss", "logistic", "--l2", 0.1, "--save", saved)
    for job, expected in [
        (lambda: run("predict", saved, path), "\nβ,".encode()),
        (lambda: print(cr.Solution.load(saved)), b"0.1\xb7theta'theta"),
        (lambda: print(cr.Problem(cr.SquaredLoss([1], [1]))), b"(Xtheta + b - y)'"),
    ]:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
        job()
        sys.stdout.flush()
        assert expected in sys.stdout.buffer.getvalue()
    assert "θᵀθ" in json.loads(saved.read_text())["problem"]["formula"]
