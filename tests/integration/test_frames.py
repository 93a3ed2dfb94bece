"""Frames with categories, columns made of them, and relations in their names."""

import json
import pickle
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvxreg as cr
from cvxreg.cli import main

COLUMNS = {"x": [0, 1, 2, 3, 4, 5], "g": ["NA", "EU", "AS", "NA", "EU", "AS"]}
Y = [3, 3, 4, 9, 9, 10]  # 2x, and 1 more in EU and 3 more in NA.
FRAMES = {
    "pandas": pd.DataFrame,
    "category": lambda columns: pd.DataFrame(columns).astype({"g": "category"}),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("kind", FRAMES)
def test_text_is_a_category(kind, tmp_path):
    frame = FRAMES[kind](COLUMNS)
    solution = cr.Problem(cr.SquaredLoss(frame, Y)).solve()
    assert solution.coef_by_name == {"x": 2, "g=EU": 1, "g=NA": 3}
    assert (solution["g=NA"], solution[0]) == (3, 2)
    solution.save(tmp_path / "fit.json")
    for fit in (
        solution,
        cr.Solution.load(tmp_path / "fit.json"),
        pickle.loads(pickle.dumps(solution)),
    ):
        assert fit.predict(FRAMES[kind]({"g": ["NA"], "x": [10]})).tolist() == [23]
        assert fit.predict({"x": 1, "g": "AS"}).tolist() == fit.predict([1, 0, 0]).tolist() == [2]
        assert cr.verify(fit, frame, Y).passed
        assert fit.score(frame, Y).r_squared == 1
        with pytest.raises(cr.InputError, match=r"X\['g'\]\[0\]: 'AF' is not among the levels"):
            fit.predict({"x": [1], "g": ["AF"]})


def test_the_command_follows_a_design_from_python(tmp_path, capsys):
    frame, saved, data = pd.DataFrame(COLUMNS), tmp_path / "fit.json", tmp_path / "data.csv"
    X = cr.design_matrix(frame, degree=2, add="exp(x)", keep_levels=True)
    cr.Problem(cr.SquaredLoss(X, Y) + 1 * cr.GroupNorm(X.groups)).solve().save(saved)
    frame.assign(y=Y).to_csv(data)
    assert X.names[3:] == ("g=NA", "x^2", "x*g=AS", "x*g=EU", "x*g=NA", "exp(x)")
    assert X.groups == [[0], [1, 2, 3], [4], [5, 6, 7], [8]]
    assert main(["verify", str(saved), str(data), "--target", "y"]) == 0, capsys.readouterr()


def test_numbers_beside_a_category_are_not_rounded():
    frame = pd.DataFrame({"t": [2**53 + 1, 2**53 + 2, 2**53 + 1], "g": list("aab")})
    assert cr.Problem(cr.SquaredLoss(frame, [0, 1, 5])).solve().coef.tolist() == [1, 5]


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (["1.5", "2", "?", "2", "2", "2"], "mixes text and numbers"),
        ([1, 2, "oops", 2, 2, 2], r"\[2\] is 'oops'"),
        (list("abcdef"), "free text"),
        (["a", "A", "a", "b", "b", "b"], "spelled 'a' elsewhere"),
    ],
)
def test_doubtful_text_is_refused_unless_it_is_said_to_be_a_category(column, cause):
    frame = pd.DataFrame({"g": column})
    with pytest.raises(cr.InputError, match=cause):
        cr.SquaredLoss(frame, Y)
    assert cr.design_matrix(frame, categorical="g").shape == (6, len(set(column)) - 1)


def test_a_frame_as_pandas_reads_the_commands_file(tmp_path):
    data, saved = tmp_path / "data.csv", tmp_path / "fit.json"
    data.write_text(
        "x,on,code,y\n1,TRUE,01,1\n?,TRUE,02,2\n2,FALSE,02,\n3,FALSE,01,4\n5,TRUE,02,0\n"
    )
    flags = ["--target", "y", "--drop-missing", "--categorical", "code", "--l2", "1"]
    assert main(["fit", str(data), "--save", str(saved), *flags]) == 0
    frame, solution = pd.read_csv(data), cr.Solution.load(saved)
    assert cr.verify(saved, frame).passed
    assert cr.verify(saved, frame.drop(columns="y"), frame["y"]).passed
    assert not cr.verify(saved, frame, frame["y"] + 1)
    assert np.isnan(solution.predict(frame)).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("name", ["log", "exp", "sin", "cos", "sqrt"])
def test_an_added_column_is_the_nearest_float(name):
    values = [*np.random.default_rng(0).uniform(0, 700, 200).tolist(), 1.0, 5e-324, np.pi]
    values += {"exp": [-740.0, -1e300], "sin": [1e300, 0.0]}.get(name, [1e300])
    for column in (values, [Decimal("0.1"), Fraction(1, 3), 1]):
        found = cr.design_matrix(pd.DataFrame({"x": column}), add=f"{name}(x)")[:, 1]
        with mpmath.workprec(1200):
            ratios = (max(x, -999 if name == "exp" else x).as_integer_ratio() for x in column)
            true = [getattr(mpmath, name)(mpmath.mpf(p) / q) for p, q in ratios]
            assert found.tolist() == [float(mpmath.nstr(x, 60)) for x in true]


def test_an_overflow_names_its_row():
    with pytest.raises(cr.InputError, match=r"X\['x'\]\[1\]: '710' is too large"):
        cr.design_matrix(pd.DataFrame({"x": [709, 710]}), add=["exp(x)"])


def test_a_relation_in_the_columns_names(frame, target, tmp_path):
    loss, saved = cr.SquaredLoss(frame, target), tmp_path / "fit.json"
    solution = cr.Problem(loss, [pickle.loads(pickle.dumps(cr.Linear("a <= b <= c")))]).solve()
    assert solution.coef.tolist() == [0.5, 0.5, 0.5]
    solution.save(saved)
    assert json.loads(saved.read_text())["version"] == 4
    assert cr.verify(saved, frame, target).passed
    with pytest.raises(cr.InfeasibleError, match=r"θ\[a\] ≥ 2"):
        cr.Problem(loss, [cr.Linear("2 <= a <= 1")]).solve()
    with pytest.raises(cr.InputError, match="Linear: the model has no column 'd'"):
        cr.Problem(loss, [cr.Linear("a <= d")])
    with pytest.raises(cr.InputError, match="holds its own limits"):
        cr.Linear("a + b", upper=1)


def test_a_categorys_name_stands_for_its_dummies_even_in_a_saved_file(tmp_path):
    frame, saved = pd.DataFrame(COLUMNS), tmp_path / "fit.json"
    loss = cr.SquaredLoss(frame, Y)
    for problem, zeros in [
        (cr.Problem(loss, [cr.Zero("g")]), [False, True, True]),
        (cr.Problem(loss + 99 * cr.GroupNorm([["g"]])), [False, True, True]),
        (cr.Problem(loss, [cr.L0(keep="g") <= 0]), [True, False, False]),
        (cr.Problem(loss + 99 * cr.L1({"g": 0})), [True, False, False]),
        (cr.Problem(loss, [cr.Bounds({"g": 0}, {"g": 0})]), [False, True, True]),
        (cr.Problem(loss, [cr.Bounds(0), cr.Linear({"g": 1}, upper=0)]), [False, True, True]),
    ]:
        problem.solve().save(saved)
        assert (cr.Solution.load(saved).coef == 0).tolist() == zeros
        assert cr.verify(saved, frame, Y).failures == ()


def test_one_row_some_columns_and_bins():
    frame = pd.DataFrame(COLUMNS)
    loss = cr.SquaredLoss(frame, Y)
    assert cr.Problem(loss).solve().predict(frame.iloc[3]).tolist() == [9]
    just_x = cr.Problem(cr.SquaredLoss(cr.design_matrix(frame)[:, :1], frame["x"])).solve()
    assert just_x.predict(frame[["x"]]).tolist() == COLUMNS["x"]
    binned = frame[["x"]].assign(x=pd.cut(frame["x"], [-1, 2, 5]))
    fit = cr.Problem(cr.SquaredLoss(binned, [1, 1, 1, 3, 3, 3])).solve()
    assert fit.coef_by_name == {"x=(2, 5]": 2}
    assert fit.predict(binned["x"][2:4]).tolist() == [1, 3]
