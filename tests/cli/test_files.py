"""Files as people save them give the result of a clean one, or a message that names the cause."""

import gzip
import io
import sys
from fractions import Fraction

import pytest

from cvxreg.tables import text

# y = 1 + 2·x − 3·z, exactly.
CLEAN = "x,z,y\n0.5,1,-1\n1.5,0,4\n1200.25,2,2395.5\n-2,0.25,-3.75\n"
TRUTH = {"x": 2, "z": -3}
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, *ROWS = CLEAN.splitlines()


def numbered(header, form="{},{}"):
    return "\n".join([header, *(form.format(k + 1, row) for k, row in enumerate(ROWS))])


SAME = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": "  " + CLEAN.replace(",", "   "),
    "aligned with tabs": CLEAN.replace(",", "\t").replace("\t1", "\t\t1"),
    "padding": CLEAN.replace(",", " , "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{c.replace(".", ",")}"' for c in row.split(",")) for row in [HEADER, *ROWS]
    ),
    "padding after a quote": CLEAN.replace("0.5,", '"0.5" ,'),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1200", "1\u202f200"),
    "typographic minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("4", "４"),
    "exponents": CLEAN.replace("0.5", "5E-01").replace("1.5", "1.5D+00"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian, unmarked": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": ("Größe in €\n" + CLEAN).encode("cp1252"),
    "gzip": gzip.compress(SEMICOLONS.encode("utf-16")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n \n,,\n"),
    "title": "Survey of 2020, second wave\n\n" + CLEAN,
    "padded title": "Survey,,\nRows,4,\n,,\n" + CLEAN,
    "comments": "# made, by, hand\n" + CLEAN.replace("-2,", "# an outlier\n-2,"),
    "footnote": CLEAN + "\nSource: a survey\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "excel's sep line": "sep=;\n" + SEMICOLONS,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": HEADER + "\n" + ",\n".join(ROWS) + ",",
    "empty first column": "\n".join("," + row for row in [HEADER, *ROWS]),
    "pandas' index": numbered("," + HEADER),
    "pandas' index, twice": numbered(",Unnamed: 0," + HEADER, "{0},{0},{1}"),
    "row numbers last": numbered(HEADER + ",", "{1},{0}"),
    "R's write.csv": numbered('"","x","z","y"', '"{}",{}'),
    "R's write.table": numbered('"x" "z" "y"', '"{}",{}').replace(",", " "),
    "R's write.table with commas": numbered(HEADER),
    "numpy's savetxt": "# " + CLEAN.replace(",", " "),
    "numpy's savetxt with commas": "# " + CLEAN,
    "totals": numbered("," + HEADER) + "\nTotal,1200.25,3.25,2394.75",
    "means": numbered("," + HEADER) + "\nAverage:,300.06,0.81,598.69",
    "target in capitals": CLEAN.replace("y", "Y"),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_result_as_a_clean_file(fit, form):
    result = fit(SAME[form]).json
    assert (result["coef"], result["intercept"], result["rows"]) == (TRUTH, 1, 4)


@pytest.mark.parametrize(
    ("form", "decision"),
    [
        ("semicolons", "separated by semicolons"),
        ("decimal commas", "the comma as the decimal mark"),
        ("windows-1252", "Windows-1252"),
        ("utf-16", "UTF-16"),
        ("title", "took line 3 for the header"),
        ("pandas' index", "row names"),
        ("totals", "line 6, a row of totals"),
        ("footnote", "line 7"),
    ],
)
def test_decisions_are_said(fit, form, decision):
    assert decision in fit(SAME[form]).err


def test_valid_utf_8_is_never_taken_for_another_encoding():
    for content in ("1.5\n", "y\n" + "7.0,é\n-0.0,≤\n" * 99, "-2.0,é\n-3.0,£\n" * 20):
        assert text.decoded(content.encode(), "a file") == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_few_bytes_are_enough_to_read_right(encoding):
    for content in ("1", "1.5\n", "é 1", "£;y\né;9.1\n", "±\ty\n-19\t16.3", "prix €\ty\n-3.25\t2"):
        assert text.decoded(content.encode(encoding), "a file") == content


def test_a_clean_file_needs_no_remark(fit):
    assert fit(CLEAN).err == ""


REFUSED = {
    "empty": ("", "is empty"),
    "header only": ("x,y\n", "no rows"),
    "no header": ("1,2\n3,4\n5,7\n", "--no-header"),
    "only the target": ("y\n1\n2\n", "no column to predict"),
    "ambiguous comma": ("x;y\n1,234;1\n2,500;2\n", "'1,234'", "line 2", "--decimal"),
    "both marks": ("x;y\n1,5;1\n2.5;2\n", "'1,5'", "'2.5'"),
    "unquoted decimal commas": ("x,y\n1,5,3\n7,5,4\n9,25,1\n", "line 2", "quotes"),
    "short row": (CLEAN + "7,8\n", "line 6 has 2 cells"),
    "row cut short": (CLEAN + "7", "line 6 has 1 cell,"),
    "long row": (CLEAN.replace(",4\n", ",4,4\n"), "line 3 has 4 cells"),
    "open quote": ('x,y,g\n1,2,a\n2,3,"b\n3,5,a\n4,4,b\n', "line 3", "quote"),
    "stray word": (CLEAN.replace("1.5", "oops"), "'x', row 2 (line 3)", "'oops'"),
    "stray word in the first row": (CLEAN.replace("0.5", "oops"), "'x', row 1", "'oops'"),
    "stray word in the target": (CLEAN.replace(",4\n", ",four\n"), "'y', row 2", "'four'"),
    "python's underscores": (CLEAN.replace("1200", "1_200"), "'1_200.25'"),
    "superscript": (CLEAN.replace("1.5", "10²"), "'10²'"),
    "units row": (CLEAN.replace("y\n", "y\nm,,kg\n"), "line 2", "units"),
    "units": ("x,y\n" + "1 m,1\n2 m,2\n" * 4, "'x'", "unit"),
    "prices": ("x,y\n" + "$1.50,1\n$2,2\n" * 4, "'x'", "unit"),
    "dates": ("x,y\n" + "2020-01-01,1\n2020-01-02,2\n" * 4, "'x'", "dates"),
    "accountant's minus": (CLEAN.replace("-2", "(2)"), "'(2)'", "minus sign"),
    "infinity": (CLEAN.replace("1.5", "-Inf"), "row 2", "infinite"),
    "overflow": (CLEAN.replace("1.5", "1e999999999"), "row 2", "too large"),
    "free text": ("x,who,y\n" + "".join(f"{k},p{k}q,1\n" for k in range(9)), "'who'", "free text"),
    "two spellings": ("g,y\nnorth,1\nNorth,2\nnorth,3\n", "'North'", "row 2"),
    "twin names": ("x,x,y\n1,2,3\n4,5,7\n", "several columns named 'x'"),
    "text target": ("x,y\n1,no\n2,yes\n", "--loss logistic"),
    "empty column": ("x,z,y\n1,,2\n2,,3\n", "'z' has no values"),
    "long field": ("x,y\n1," + "1" * 200_000, "limit"),
    "gzip, cut short": (gzip.compress(CLEAN.encode())[:-9], "cannot read", "ended"),
    "workbook": (b"PK\x03\x04" + bytes(50), "spreadsheet"),
    "binary": (bytes(range(256)) * 4, "not text"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_refusal_names_the_cause(fit, form):
    content, *phrases = REFUSED[form]
    assert fit(content).refuses(*phrases)


@pytest.mark.parametrize(("mark", "slope"), [("comma", 4), ("point", 0.004)])
def test_the_flag_settles_an_ambiguous_comma(fit, mark, slope):
    assert fit("x;y\n1,250;1\n1,500;2\n", "--decimal", mark).json["coef"] == {"x": slope}


def test_another_cell_settles_an_ambiguous_comma(fit):
    assert fit("x;y\n1,250;0,5\n1,500;1,5\n").json["coef"] == {"x": 4}
    outcome = fit("x;y\n1,250;0.5\n1,500;1.5\n")
    assert outcome.json["coef"] == {"x": 0.004}
    assert "grouping thousands" in outcome.err


def test_flags_override_detection(fit, run, file):
    assert fit(CLEAN.replace(",", ":"), "--delimiter", ":").json["coef"] == TRUTH
    assert fit("x,z,y\n9,9,9\n" + CLEAN, "--skip-rows", 2).json["coef"] == TRUTH
    cyrillic = CLEAN.replace("x", "ж").encode("cp1251")
    assert fit(cyrillic, "--encoding", "cp1251").json["coef"] == {"ж": 2, "z": -3}
    assert fit(CLEAN, "--encoding", "klingon").refuses("klingon")
    bare = run("fit", file("\n".join(ROWS)), "--no-header", "--target", 2, "--json")
    assert bare.json["coef"] == {"c0": 2, "c1": -3}


def test_a_level_called_total_is_no_summary(fit):
    assert fit("g,y\ntotal,1\npartial,2\ntotal,3\n").json["rows"] == 3


def test_a_label_like_the_target_is_no_header(fit):
    content = ",g,y\nAl,a,y\nBo,a,n\nCy,b,y\nDi,b,n\n"
    assert fit(content, "--loss", "logistic").json["rows"] == 4


def test_an_unnamed_column_of_measurements_is_kept(fit):
    outcome = fit(CLEAN.replace("z", ""))
    assert outcome.json["coef"] == {"x": 2, "c1": -3}
    assert "column 1 has no name" in outcome.err


def test_a_header_may_hold_numbers(fit):
    assert fit(CLEAN.replace("x,z", "2019,2020")).json["coef"] == {"2019": 2, "2020": -3}


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert run("fit", "-", "--target", "y", "--json").json["coef"] == TRUTH


@pytest.mark.parametrize(("pattern", "cause"), [(b"1", "a line longer"), (b"1,2\n", "larger")])
def test_an_endless_stream_is_refused(run, monkeypatch, pattern, cause):
    class Endless:
        buffer = property(lambda self: self)

        def read(self, size):
            return pattern * (size // len(pattern))

    monkeypatch.setattr(sys, "stdin", Endless())
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 2 * text.MAX_LINE_BYTES)
    assert run("fit", "-", "--target", "y").refuses(cause, "limit")


@pytest.mark.parametrize("gap", ["", "NA", "?", "NaN", "n/a", "None"])
def test_missing_values(fit, gap):
    content = CLEAN + f"7,{gap},100\n"
    assert fit(content).refuses("'z', row 5 (line 6)", "--drop-missing")
    dropped = fit(content, "--drop-missing")
    assert dropped.json["coef"] == TRUTH
    assert "dropped 1 row of 5" in dropped.err
    assert fit(content, "--drop", "z").json["rows"] == 5


def test_categories_drop_their_first_level(fit):
    result = fit("g,y\nsouth,5\n east ,1\nNone,0\nsouth,7\neast,3\nNone,2\n").json
    assert (result["coef"], result["intercept"]) == ({"g=east": 1, "g=south": 5}, 1)


def test_levels_come_from_the_rows_that_stay(fit):
    result = fit("g,y\na,NA\nb,1\nc,3\nb,1\n", "--drop-missing").json
    assert (result["coef"], result["unique"]) == ({"g=c": 2}, True)


def test_numbers_as_categories_sort_by_value(fit):
    result = fit("g,y\n10,5\n9,1\n9.0,1\n", "--categorical", "g").json
    assert result["coef"] == {"g=10": 4}


def test_powers_of_dummies_are_left_out(fit):
    rows = "".join(f"{x},{g},{x * x + k}\n" for x in range(4) for k, g in enumerate("abc"))
    result = fit("x,g,y\n" + rows, "--degree", 2).json
    assert result["coef"] == {"x": 0, "g=b": 1, "g=c": 2, "x^2": 1, "x*g=b": 0, "x*g=c": 0}
    assert result["unique"]


def test_choosing_columns(fit):
    content = CLEAN.replace("x", '"x, in m"')
    assert list(fit(content, "--features", "Z,x, in m").json["coef"]) == ["z", "x, in m"]
    assert list(fit(content, "--features", "0-1", "--drop", 0).json["coef"]) == ["z"]
    assert fit(content, "--drop", "x in m").refuses("did you mean 'x, in m'?")
    assert fit(content, "--features", "z,y").refuses("the target")
    assert fit(content, "--drop", "1-999999999999").refuses("0 to 2")


def test_weights(fit):
    content = "x,w,y\n0,2,1\n1,1,3\n2,0,100\n3,3,4\n"
    result = fit(content, "--weight", "w", "--l2", 1).json
    assert (result["coef"], result["intercept"]) == ({"x": 32 / 37}, 103 / 74)
    assert fit(content.replace("1,1,3", "1,-1,3"), "--weight", "w").refuses("row 2", "negative")


def test_exact_input_leaves_decimals_and_powers_unrounded(fit):
    content = "x,y\n" + "".join(f"0.{k},0.{k**3:03}\n" for k in range(1, 8))
    cubic = {"x": 0, "x^2": 0, "x^3": 1}
    assert fit(content, "--degree", 3, "--exact-input").json["coef"] == cubic
    assert fit(content, "--degree", 3).json["coef"] != cubic


def test_exact_input_reaches_the_flags(fit):
    flags = ("--no-intercept", "--l1", "0.2")
    assert fit("x,y\n1,0.1\n", *flags, "--exact-input").json["coef"] == {"x": 0}
    slope = fit("x,y\n1,0.3\n", *flags, "--exact-input").json["coef"]["x"]
    assert slope == 0.2 != float(Fraction(0.3) - Fraction(0.1))


@pytest.mark.parametrize(
    "cell", ["1e999999999", "1e-999999999", "1e-" + "9" * 30, "." + "1" * 9999]
)
def test_exact_input_has_limits(fit, cell):
    assert fit(CLEAN.replace("1.5", cell), "--exact-input").refuses("row 2", "limit")


@pytest.mark.parametrize("degree", [20, 999, 10**17])
def test_a_degree_has_limits(fit, degree):
    assert fit("a,b,c,d,y\n1,2,3,4,5\n", "--degree", degree).refuses("--degree", "limit")


@pytest.mark.shared_data
@pytest.mark.parametrize(
    ("name", "flags", "rows", "columns"),
    [
        ("untidy/winequality-red.csv", "--target quality", 1599, 11),
        ("untidy/Auto.csv", "--target mpg --drop name --drop-missing", 392, 7),
        ("untidy/Hitters.csv", "--target Salary --drop-missing", 263, 19),
        ("untidy/Credit.csv", "--target Balance", 400, 11),
        ("prostate.data", "--target lpsa", 97, 9),
        ("SAheart.data", "--target chd", 462, 9),
    ],
)
def test_public_files_agree_with_pandas(run, shared_data, name, flags, rows, columns):
    import numpy as np
    import pandas as pd

    result = run("fit", shared_data / name, *flags.split(), "--json").json
    assert (result["rows"], len(result["coef"])) == (rows, columns)
    frame = pd.read_csv(shared_data / name, sep=None, engine="python", na_values="?").dropna()
    frame = frame.drop(columns=["Unnamed: 0", "row.names", "name"], errors="ignore")
    y = frame.pop(result["target"])
    X = pd.get_dummies(frame, drop_first=True).assign(one=1).astype(float)
    predicted = X.to_numpy() @ np.linalg.lstsq(X, y)[0]
    assert result["objective"] == pytest.approx(((y - predicted) ** 2).sum(), rel=1e-9)


@pytest.mark.shared_data
def test_heart_disease_as_published(run, shared_data):
    flags = ["--target", "chd", "--loss", "logistic", "--drop", "adiposity,typea", "--json"]
    result = run("fit", shared_data / "SAheart.data", *flags).json
    assert result["intercept"] == pytest.approx(-4.1295997, abs=5e-8)
    assert result["coef"]["famhist=Present"] == pytest.approx(0.9391855, abs=5e-8)


@pytest.mark.shared_data
def test_filip_to_its_certified_digits(run, shared_data):
    path = shared_data / "nist" / "Filip.dat"
    lines = path.read_text().splitlines()
    certified = [float(line.split()[1]) for line in lines[30:41]]
    flags = [
        "--skip-rows",
        "59",
        "--target",
        "y",
        "--degree",
        "10",
        "--bias",
        "--exact-input",
        "--json",
    ]
    coef = run("fit", path, *flags).json["coef"]
    assert list(coef.values()) == pytest.approx(certified, rel=5e-15, abs=0)
