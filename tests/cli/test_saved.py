import json
from pathlib import Path

import cvxpy
import pytest

import cvxreg as cr
from cvxreg.saving.document import checksum

# y = x² + 10 in the south. The last row is incomplete, and w is a weight.
DATA = "x;g;w;y\n1,0;north;1;1\n2;south;2;14\n3;north;1;9\n4;south;1;26\n0,5;north;3;0,25\n"
DATA += "5;south;1;35\n6;NA;1;0\n"
FLAGS = ["--degree", 2, "--weight", "w", "--drop-missing"]


@pytest.mark.parametrize(
    "flags", [[], ["--exact-input", "--bias", "--l2", 0.1], ["--l1-budget", 2, "--lower", 0]]
)
def test_verify_calls_no_solver(save, run, file, monkeypatch, flags):
    saved = save(DATA, *FLAGS, *flags)
    monkeypatch.setattr(cvxpy.Problem, "solve", lambda *_, **__: pytest.fail("a solver ran"))
    assert run("verify", saved, file(DATA), "--json").json["passed"]
    restyled = DATA.replace(",", ".").replace(";", "\t").encode("utf-16")
    assert run("verify", saved, file(restyled)).status == 0


def test_verify_fails_on_changed_data(save, run, file):
    outcome = run("verify", save(DATA, *FLAGS), file(DATA.replace("26", "27")), "--json")
    assert (outcome.status, json.loads(outcome.out)["same_data"]) == (1, False)


def test_verify_fails_on_a_changed_digit(save, run, file):
    saved = save(DATA, *FLAGS)
    document = json.loads(saved.read_text())
    document["coef"][1] += 2e-15
    saved.write_text(json.dumps(document))
    outcome = run("verify", saved, file(DATA))
    assert outcome.status == 1
    assert "the coefficient of 'g=south'" in outcome.out
    assert run("predict", saved, file(DATA)).refuses("changed")


def test_verify_shows_the_problem(save, run, file):
    saved = save(DATA, *FLAGS, "--l1", 0.5, "--zero", "x^2")
    formula = "minimize    (Xθ + b − y)ᵀW(Xθ + b − y) + 0.5·Σ |θⱼ|\nsubject to  θ[x^2] = 0\n"
    assert run("verify", saved, file(DATA), "--json").json["problem"].startswith(formula)
    printed = run("verify", saved, file(DATA)).out
    assert formula in printed
    assert "'x', 'g=south', 'x^2', 'x*g=south'" in printed


@pytest.mark.parametrize("has_column_hashes", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"names": ["x", "g=south"', '"names": ["g=south", "x"', "the data differ"),
        ('"names": ["x"', '"names": ["z"', "differ in the columns' names"),
        ("minimize ", "maximize ", "the saved formula"),
        ('"squared", "intercept": true, "r', '"gamma", "intercept": true, "r', "in the loss"),
        ('"intercept": true, "reader"', '"intercept": false, "reader"', "in the intercept"),
    ],
)
def test_verify_rejects_a_false_description(save, run, file, old, new, message, has_column_hashes):
    saved = save(DATA, *FLAGS)
    text = json.dumps(json.loads(saved.read_text()))
    assert old in text
    document = json.loads(text.replace(old, new))
    if not has_column_hashes:
        del document["data"]["column_hashes"]
    saved.write_text(json.dumps(document | {"checksum": checksum(document)}))
    outcome = run("verify", saved, file(DATA))
    assert outcome.status == 1
    assert message in outcome.out


def test_predict_follows_the_recipe(save, run, file):
    new = file("G,other,x\nsouth,a,10\n,b,1\nsouth,c,0.5\n", "new.csv")
    assert run("predict", save(DATA, *FLAGS), new).out == "row,prediction\n1,110.0\n3,10.25\n"


def test_predict_from_one_column(save, run, file):
    saved = save("x,y\n0,1\n1,3\n")
    assert run("predict", saved, file("x\n1,5\n2,25\n")).out == "prediction\n4.0\n5.5\n"
    assert run("predict", saved, file("x\n7\n"), "--json").json["prediction"] == [15]
    assert run("predict", saved, file('x\n7\n""\n')).refuses("row 2", "missing")


def test_predict_refuses_what_it_does_not_know(save, run, file):
    saved = save(DATA, *FLAGS)
    assert run("predict", saved, file("x,g\n1,west\n")).refuses("'west'", "row 1")
    assert run("predict", saved, file("x,h\n1,north\n")).refuses("no column 'g'")


def test_labels_cannot_become_formulas(save, run, file):
    content = "x,y\n0,=A1\n0,=A1\n0,@b\n1,@b\n1,@b\n1,=A1\n"
    saved = save(content, "--loss", "logistic")
    assert run("verify", saved, file(content)).status == 0
    header, *rows = (line.split(",") for line in run("predict", saved, file("x\n0\n1")).out.split())
    assert header == ["prediction", "probability"]
    assert [row[0] for row in rows] == ["'=A1", "'@b"]
    assert [float(row[1]) for row in rows] == pytest.approx([1 / 3, 2 / 3])


def test_a_solution_saved_by_the_library(run, file, tmp_path):
    saved, data = tmp_path / "library.json", file("x,y\n0,1\n1,3\n")
    cr.Problem(cr.SquaredLoss([0, 1], [1, 3], names=["x"])).solve().save(saved)
    assert run("predict", saved, data).out == "prediction\n1.0\n3.0\n"
    assert run("verify", saved, data).refuses("--target")
    assert run("verify", saved, data, "--target", "y").status == 0


@pytest.mark.parametrize(
    "damage",
    [{"degree": "2"}, {"features": 3}, {"reader": {"delimiter": 5}}, {"target": {"name": None}}],
)
def test_a_damaged_recipe(save, run, file, damage):
    saved = save(DATA, *FLAGS)
    document = json.loads(saved.read_text())
    document["recipe"] |= damage
    saved.write_text(json.dumps(document))
    assert run("verify", saved, file(DATA)).refuses("damaged")


def test_files_in_the_wrong_order(save, run, file):
    assert run("verify", file(DATA, "other.csv"), save(DATA, *FLAGS)).refuses("other.csv")


def test_save_spares_the_data(fit, file, orthogonal, tmp_path):
    path = file(orthogonal)
    assert fit(orthogonal, "--save", path).refuses("overwrite")
    assert Path(path).read_text() == orthogonal
    assert fit(orthogonal, "--save", tmp_path / "absent" / "fit.json").refuses("no folder")
