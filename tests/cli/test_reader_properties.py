"""Whatever the style of a file, the reader gives back its numbers; and junk never crashes it."""

import contextlib
import csv
import io
import math
from decimal import Decimal
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxreg import InputError, SquaredLoss
from cvxreg.cli import building
from cvxreg.cli.app import build_parser
from cvxreg.inputs.names import folded
from cvxreg.tables.columns import Text
from cvxreg.tables.numerals import numeral
from cvxreg.validation.answers.reading import read_answer

NAMES = st.tuples(
    st.sampled_from(ascii_lowercase[:-2] + "é"),
    st.text(ascii_lowercase + "ß", min_size=2, max_size=5),
    st.sampled_from(["", '"s'])
    | st.text(ascii_lowercase, min_size=1, max_size=3).map(" ".__add__)
    | st.sampled_from([mark + letter for mark in (", ", ";") for letter in ascii_lowercase]),
).map("".join)
FLOATS = st.floats(-1e30, 1e30) | st.integers(-5000, 5000).map(lambda k: k / 8)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("reader") / "data.csv"


@pytest.fixture(scope="module")
def load(path):
    parser = build_parser()

    def read(content, *flags):
        path.write_bytes(content)
        with contextlib.redirect_stderr(io.StringIO()):
            return building.load(parser.parse_args(["fit", str(path), "--target", "y", *flags]))

    return read


@st.composite
def saved_tables(draw):
    names = [*draw(st.lists(NAMES, min_size=1, max_size=4, unique_by=folded)), "y"]
    row = st.lists(FLOATS, min_size=len(names), max_size=len(names))
    numbers = draw(st.lists(row, min_size=1, max_size=6))
    delimiter, mark = draw(st.sampled_from(",;\t |")), draw(st.sampled_from(".,"))
    rows = [names, *([repr(x).replace(".", mark) for x in row] for row in numbers)]
    if draw(st.booleans()):
        rows = [[str(k) if k else "", *row] for k, row in enumerate(rows)]
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    if delimiter == " ":
        quoting = csv.QUOTE_ALL if "" in rows[0] else quoting
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    lines = stream.getvalue().splitlines()
    lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(["", "  "])))
    title = draw(st.sampled_from([[], ["Results"], ["Results of 2020", ""], ["# a, b; c"]]))
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(title + lines)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]))
    return text.encode(encoding), names, numbers


@settings(max_examples=200)
@given(saved_tables())
def test_any_style_reads_back(load, saved):
    content, names, numbers = saved
    try:
        loss = load(content).loss
    except InputError as error:
        assert "is ambiguous" in str(error)
        loss = load(content, "--decimal", "comma").loss
    assert list(loss.names) == names[:-1]
    assert [[*x, y] for x, y in zip(loss.X.tolist(), loss.y.tolist(), strict=True)] == numbers


PIECES = ["y", "x", "1", "2.5", "1,234", "e9", "-", "NA", "#", "total", "[", "]", "{", "}", ":"]
JUNK = st.binary(max_size=60) | st.lists(
    st.sampled_from([*PIECES, *',,,;\t  "\n\n\n\n\r\0', "x,y\n", "1,2\n"]), max_size=30
).map(lambda pieces: "".join(pieces).encode())
FLAGS = [[], ["--drop-missing"], ["--exact-input"], ["--no-header"], ["--skip-rows", "1"]]


@settings(max_examples=300)
@given(JUNK, st.sampled_from([*FLAGS, ["--loss", "logistic"], ["--delimiter", "space"]]))
def test_junk_is_read_or_refused(load, path, content, flags):
    with contextlib.suppress(InputError):
        assert load(content, *flags).loss.n_rows >= 1
    with contextlib.suppress(InputError), contextlib.redirect_stderr(io.StringIO()):
        assert len(read_answer(str(path), SquaredLoss([[1, 2]], [3], names=["x", "y"])).coef) == 2


@settings(max_examples=300)
@given(st.text("0123456789+-.eE", max_size=6))
def test_the_quick_path_takes_what_the_grammar_takes(cell):
    text = numeral(cell, ".")
    assert Text([cell]).is_plain() == (text is not None and math.isfinite(float(text)))


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers(number, marks):
    text = f"{number:,}".translate(str.maketrans(",.", marks))
    assert Decimal(numeral(text, marks[1])) == number
