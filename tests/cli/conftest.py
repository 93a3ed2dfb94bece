import io
import json
from typing import NamedTuple

import openpyxl
import pytest

from cvxreg.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"bare {word}"))

    def refuses(self, *phrases, status=2):
        assert (self.status, self.out) == (status, "")
        for phrase in phrases:
            assert phrase in self.err
        return True


@pytest.fixture
def run(capsys):
    """Run the command in this process."""

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return command


@pytest.fixture
def file(tmp_path):
    """Write text or bytes, untranslated, and give the path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.fixture
def fit(run, file):
    """`cvxreg fit --json` on this content, with the target y."""
    return lambda content, *flags: run("fit", file(content), "--target", "y", "--json", *flags)


@pytest.fixture
def save(run, file, tmp_path):
    """Fit this content, and give the path of the saved solution."""

    def saved(content, *flags, target="y"):
        path = tmp_path / "fit.json"
        assert run("fit", file(content), "--target", target, "--save", path, *flags).status == 0
        return path

    return saved


@pytest.fixture
def workbook():
    """The bytes of an .xlsx file, from each sheet's rows."""

    def write(**sheets):
        book, stream = openpyxl.Workbook(), io.BytesIO()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(stream)
        return stream.getvalue()

    return write


@pytest.fixture
def orthogonal():
    """Least squares gives a = 3, b = -2, c = 0.5 and the intercept 10."""
    return "a,b,c,y\n1,1,1,11.5\n1,-1,-1,14.5\n-1,1,-1,4.5\n-1,-1,1,9.5\n"
