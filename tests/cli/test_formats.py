"""Workbooks, Parquet and LIBSVM give what the same table gives as CSV."""

import csv
import datetime
import io
import math
import re
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.datasets import dump_svmlight_file

from cvxreg.tables.files import read_table
from cvxreg.tables.settings import ReaderOptions

FRAME = pd.DataFrame(
    {"x": [1.234, 2.5, 0.1, 7, 3], "g": list("ababa"), "k": [1, 0, 0, 2, 5], "y": [1, 2, 4, 3, 0.5]}
)


def test_a_workbook_has_titles_totals_and_sheets(fit, workbook):
    rows = [[None, *row] for row in (list(FRAME), *FRAME.to_numpy().tolist())]
    untidy = [["Survey"], [], *rows, [None, FRAME.x.sum(), "Total", 8, 10.5], [], ["A note"]]
    content, expected = (
        workbook(cover=[["Exported"]], data=untidy, other=[["x", "y"], [0, 1], [1, 3]]),
        fit(FRAME.to_csv()),
    )
    outcome = fit(content)
    assert outcome.json == expected.json
    assert "the sheet 'data'" in outcome.err
    assert fit(content, "--sheet", "other").json["coef"] == {"x": 2}
    assert fit(content, "--sheet", "none").refuses("it has 'cover', 'data', 'other'")
    assert fit(workbook(s=[["x", "y"], [1.234, 1], ["2,5", 2]])).refuses("'2,5'", "line 3")
    assert fit(content, "--decimal", "comma").json == expected.json
    typed = [["x", "g", "y"], ["0,5", "é", 1], ["1,5", "e\u0301", 3]]
    assert fit(workbook(s=typed)).json["coef"] == {"x": 2}
    assert fit(workbook(s=[])).refuses("no rows")


def test_parquet(fit):
    expected = fit(FRAME.to_csv()).json
    named = FRAME.set_axis(list("vwxyz")).astype({"g": "category", "k": "Int8"})
    assert fit(named.to_parquet()).json == expected
    assert fit(FRAME.replace({"g": {"a": "NA"}}).to_parquet()).json["coef"] == expected["coef"]
    dated = FRAME.assign(day=[datetime.date(2020, 1, k + 1) for k in range(5)]).to_parquet()
    assert fit(dated).refuses("'day' holds dates")
    assert fit(dated, "--drop", "day").json == expected
    for gap in (np.nan, None):
        holed = FRAME.assign(k=pd.array([1, gap, 0, 2, 5], "Float64")).to_parquet()
        assert fit(holed).refuses("'k', row 2", "missing")
        assert fit(holed, "--drop-missing").json["rows"] == 4
    assert fit(FRAME.assign(k=np.inf).to_parquet()).refuses("'k', row 1", "infinite")
    assert fit(dated[:-20] + b"PAR1").refuses("as Parquet")


def with_stored_values(book, value, *, is_calculated):
    """What a program other than openpyxl leaves in each formula's cell."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            part = re.sub(rb"><f>([^<]*)</f><v ?(/>|></v>)", value, old.read(name))
            new.writestr(name, part.replace(b'fullCalcOnLoad="1"', b"") if is_calculated else part)
    return stream.getvalue()


def test_a_formula_needs_its_stored_value(fit, workbook):
    rows = [["x", "y"], [0, 1], [1, 3]]
    whole = workbook(s=[*rows, ["=A3+1", "=B3+2"], [3, 7]])
    zeros = with_stored_values(whole, rb"><f>\1</f><v>0</v>", is_calculated=False)
    for book in (whole, zeros):
        assert fit(book, "--drop-missing").refuses("cell A4", "formula with no stored value")
    computed = with_stored_values(whole, rb"><f>\1</f><v>0</v>", is_calculated=True)
    assert fit(computed).json["rows"] == 4
    empty = with_stored_values(whole, rb' t="str"><f>\1</f><v></v>', is_calculated=True)
    assert "skipped 1 row with no values, the first at line 4" in fit(empty).err
    unused = workbook(s=[["=NOW()"], ["x", "y", "z"], [0, 1, "=A3"], [1, 3, "=A4"]])
    assert fit(unused).refuses("cell C3")
    assert fit(unused, "--drop", "z").json["coef"] == {"x": 2}


def parquet_of(frame, **columns):
    table, stream = pa.table(frame.to_dict("list") | columns), io.BytesIO()
    parquet.write_table(table, stream)
    return stream.getvalue()


@pytest.mark.parametrize("index", [["subject"], ["subject", "visit"]])
def test_parquets_index_is_row_names(fit, index):
    indexed = FRAME.assign(**dict.fromkeys(index, (5, 3, 9, 1, 2))).set_index(index).to_parquet()
    outcome = fit(indexed)
    assert outcome.json == fit(FRAME.to_csv()).json
    assert "row names" in outcome.err
    assert list(fit(indexed, "--features", "subject").json["coef"]) == ["subject"]


@pytest.mark.parametrize("kind", [str, int])
def test_parquets_categories_are_categories(fit, kind):
    frame = FRAME[["y"]].assign(dose=pd.Categorical(map(kind, [10, 20, 75, 10, 75])))
    result = fit(frame.to_parquet()).json
    assert result["coef"] == {"dose=20": 0, "dose=75": 0.25}
    assert result == fit(frame.to_csv(), "--categorical", "dose").json


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([3_000_000] * 5, pa.date32()),
        pa.array([2**62] * 5, pa.timestamp("ms")),
        pa.array([2**62] * 5, pa.duration("s")),
        pa.array([0] * 5, pa.timestamp("ms", "No/Where")),
        pa.array([b"\xff"] * 5).view(pa.string()),
        pa.array([[3_000_000]] * 5, pa.list_(pa.date32())),
        pa.array(pd.Series(pd.period_range("2020-01", periods=5, freq="M"))),
    ],
    ids=lambda odd: str(odd.type),
)
def test_an_odd_column_of_parquet_matters_only_if_it_is_used(fit, odd):
    content = parquet_of(FRAME, odd=odd)
    assert fit(content, "--drop", "odd").json == fit(FRAME.to_csv()).json
    assert fit(content).refuses("'odd'", "--drop")


def test_a_type_that_arrow_does_not_know_is_not_fitted_as_its_codes(fit):
    field = pa.field("odd", pa.int64(), metadata={"ARROW:extension:name": "some.calendar"})
    table, stream = pa.table(FRAME).append_column(field, [[1, 2, 3, 5, 8]]), io.BytesIO()
    parquet.write_table(table, stream)
    assert fit(stream.getvalue()).refuses("'odd'", "'some.calendar'")


def test_a_float32_stands_for_its_own_shortest_decimal(fit):
    content = parquet_of(FRAME[["y"]], x=pa.array([0.1, 0.2, 0.7, None, 1e-7], pa.float32()))
    flags = "--exact-input", "--drop-missing"
    assert fit(content, *flags).json == fit("y,x\n1,.1\n2,.2\n4,.7\n3,\n.5,1e-7\n", *flags).json


@pytest.mark.parametrize(
    ("content", "remark", "rows"),
    [
        ("x,y\n0,1\n,\n1,3\n", "skipped 1 row with no values, the first at line 3", 2),
        ('x,y\n0,1\n1,3\n"",""\n', "skipped 1 row with no values, the first at line 4", 2),
        ("y\n1\n\n3\n\n", "skipped 1 row with no values, the first at line 3", 2),
        ('x,y,z\n0,1,"a\n1,2,b"\n1,3,c\n', "took lines 2 to 3 for one row", 2),
        ("z,x,y\n```,0,1\na,1,3\nb,2,4\n", "", 3),
    ],
)
def test_no_row_is_dropped_without_a_word(file, caplog, content, remark, rows):
    with caplog.at_level("INFO", "cvxreg"):
        assert len(read_table(file(content), ReaderOptions(), ["y"]).rows) == rows
    assert remark in caplog.text


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("flags", [[], ["--no-header", "--bias"], ["--degree", 2]])
def test_libsvm(run, file, fit, tmp_path, zero_based, flags):
    stream, saved = io.BytesIO(), tmp_path / "fit.json"
    dump_svmlight_file(
        FRAME[["x", "k"]].to_numpy(), FRAME.y, stream, zero_based=zero_based, comment="c"
    )
    path, flags = file(stream.getvalue(), "train"), [*flags, "--l2", 1]
    result = run("fit", path, "--target", "c0", "--json", "--save", saved, *flags).json
    same = fit(FRAME.to_csv(), "--drop", "g", *(x for x in flags if x != "--no-header")).json
    assert list(result["coef"].values()) == list(same["coef"].values())
    assert run("verify", saved, path).status == 0
    # A file need not mention every index.
    name, index = ("c1", 1) if "c1" in result["coef"] else ("index0", 0)
    predicted = run("predict", saved, file(f"0 {index}:1\n"), "--json").json["prediction"]
    terms = [result["coef"].get(key, 0) for key in (name, f"{name}^2", "1")]
    assert predicted == pytest.approx([sum(terms) + result["intercept"]])


def test_bad_libsvm_is_refused_by_name(run, file):
    assert run("fit", file("1 2:1 1:3\n0 1:1\n"), "--target", 0).refuses("LIBSVM", "sorted")
    assert run("fit", file("1 99999999:1\n"), "--target", 0).refuses("limit")


def test_a_missing_extra_is_named(fit, monkeypatch, workbook):
    content = workbook(s=[["x", "y"], [0, 1]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert fit(content).refuses("pip install openpyxl")


@pytest.mark.parametrize("mark", ".,")
def test_every_number_is_the_nearest_float(file, mark):
    """Midway between two floats, and just either side, where a quick parser goes wrong."""
    texts = []
    for x in np.random.default_rng(0).normal(size=300) * 10.0 ** np.arange(-150, 150):
        digits, _, exponent = f"{Decimal(x) + Decimal(math.ulp(x)) / 2:.27e}".partition("e")
        texts += [f"{digits}e{exponent}", f"{digits[:19]}e{exponent}", repr(float(x))]
    texts += ["9007199254740993", "9007199254740993.0000000000000001", "2.4703282292062328e-324"]
    content = "x;y\n" + "".join(f"{text};1\n" for text in texts).replace(".", mark)
    (found,) = read_table(file(content), ReaderOptions()).numbers([0], None, "nearest")
    assert found.tolist() == list(map(float, texts))


@pytest.mark.parametrize("delimiter", ",;\t §")
def test_plain_and_odd_rows_keep_their_order_and_lines(file, delimiter):
    rng = np.random.default_rng(1)
    odd = ["a", "b c", 'say "hi"', f"u{delimiter}v", f"two\n1{delimiter}w{delimiter}2\nlines", "é"]
    rows = [[str(k), odd[rng.integers(6) * (k > 9)], str(-k)] for k in range(400)]
    stream, lines = io.StringIO(), []
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerow(["x", "g", "y"])
    for row in rows:
        stream.write(["", "", "", "\n", "# a remark\n"][rng.integers(5)])
        lines.append(stream.getvalue().count("\n") + 1)
        writer.writerow(row)
    table = read_table(file(stream.getvalue()), ReaderOptions(delimiter=delimiter), ["y"])
    found = [[column.cell(i) for column in table.columns] for i in range(len(table.rows))]
    expected = [[" ".join(c.split("\t")) if delimiter == " " else c for c in row] for row in rows]
    assert (found, table.lines.tolist()) == (expected, lines)


def test_a_grade_called_average_is_data(fit):
    content = "x,grade,y\n1,good,2\n2,poor,9\n3,good,4\n4,poor,1\n2.5,average,7\n"
    assert fit(content).json["rows"] == 5
    assert fit("grade,y\ngood,2\npoor,9\ngood,4\npoor,1\naverage,4\n").json["rows"] == 5
    assert fit(content.replace(",7", ",4")).json["rows"] == 4
