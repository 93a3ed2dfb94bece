"""A saved fit reads a later file as it read its own, where that file leaves the reading open."""

import json
from pathlib import Path

import pandas as pd
import pytest

import cvxreg as cr

HOUSES = "area;rooms;price\n1.200;2;400,5\n950;1;250,5\n1.500;4;650,5\n2.000;3;675,5\n"
#: y = 2x + 1
COMMAS, POINTS = "x;y\n0,5;2\n1.200;2.401\n3;7\n", "x\ty\n0.5\t2\n1,200\t2,401\n3\t7\n"


@pytest.fixture
def predicted(run, file):
    def predict(saved, content, *flags):
        return run("predict", saved, file(content, "new"), "--json", *flags).json["prediction"]

    return predict


@pytest.mark.parametrize(
    ("fitted", "new", "x"),
    [
        (COMMAS, "x\n1.200\n", 1200),
        (COMMAS, "x\n1,250\n", 1.25),
        (COMMAS, "x;other\n1.200;2.5\n", 1200),
        (COMMAS, "x\n1 200\n", 1200),
        (POINTS, "x\n1,200\n", 1200),
        (POINTS, "x\n1.250\n", 1.25),
        ("x,y\n0.5,2\n3,7\n", "x;other\n1,200;a\n", 1200),
        # A file that shows its own mark keeps it, whichever of the fit's columns shows it.
        (COMMAS, "x\n1.250\n0.5\n", 1.25),
        (COMMAS, "x,y\n1.250,3.5\n", 1.25),
        (POINTS, "x;y\n1,250;3,5\n", 1.25),
    ],
)
def test_the_decimal_mark(save, predicted, file, fitted, new, x):
    saved = save(fitted)
    assert predicted(saved, new)[0] == 2 * x + 1
    assert cr.Solution.load(saved).predict(file(new))[0] == 2 * x + 1


def test_score_and_a_frame_of_text_follow_the_mark_and_a_flag_overrides_it(
    save, predicted, run, file
):
    saved = save(COMMAS)
    outcome = run("score", saved, file("x;y\n1.200;2.401\n2.000;4.001\n"), "--json")
    assert outcome.json["error"] == 0
    assert "with a decimal comma, as the fit did" in outcome.err
    assert cr.Solution.load(saved).predict(pd.DataFrame({"x": ["1.200"]})).tolist() == [2401]
    assert predicted(saved, "x\n1.250\n", "--decimal", "point") == [3.5]


def test_verify_follows_the_mark(save, run, file):
    saved = save("x;y\n1.200;1\n3;2,0\n4;7\n")
    assert run("verify", saved, file("x;y\n1.200;1\n3;2\n4;7\n")).status == 0


def test_a_fit_to_whole_numbers_has_found_no_mark(save, run, file):
    assert run("predict", save("x;y\n0;1\n1;3\n"), file("x\n1,200\n")).refuses("ambiguous")


def test_one_column_is_not_split_at_its_decimal_commas(save, predicted):
    saved = save("0,5;2\n3;7\n", "--no-header", target="c1")
    assert predicted(saved, "1,5\n2,5\n") == [4, 6]


def test_a_workbook_follows_the_mark_and_the_sheet(save, predicted, run, file, workbook):
    assert predicted(save(COMMAS), workbook(s=[["x"], ["1.200"], [0.25]])) == [2401, 1.5]
    book = workbook(plan=[["x"], [7], [8]], data=[["x", "y"], [0, 1], [1, 3]])
    saved = save(book)
    assert predicted(saved, book) == [1, 3]
    assert run("verify", saved, file(book)).status == 0
    assert predicted(saved, workbook(other=[["x"], [7]])) == [15]


@pytest.mark.parametrize("version", [1, 3])
def test_a_stored_recipe_still_serves(run, file, predicted, version):
    saved = Path(__file__).with_name(f"version_{version}.json")
    assert json.loads(saved.read_text())["version"] == version
    assert run("verify", saved, file(HOUSES)).status == 0
    solution = cr.Solution.load(saved)
    expected = pytest.approx(solution.coef @ [1200, 2] + solution.intercept)
    assert predicted(saved, HOUSES)[0] == expected
    if version == 3:
        assert predicted(saved, "area;rooms\n1.200;2\n")[0] == expected


def test_the_command_takes_a_designs_columns_in_the_fits_order(predicted, tmp_path):
    frame = pd.DataFrame({"a": [0, 1, 0], "b": [0, 0, 1]})
    loss = cr.SquaredLoss(cr.design_matrix(frame)[:, [1, 0]], [0, 1, 10])
    cr.Problem(loss).solve().save(tmp_path / "fit.json")
    assert predicted(tmp_path / "fit.json", "a,b\n1,2\n") == [21]
