"""Atomic writes, strict JSON, tables, and life without the extras."""

import json
import math
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from cvxreg.display import Table
from cvxreg.saving import strict_json
from cvxreg.saving.files import replacing, write_text


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    file = tmp_path / "kept"
    file.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as stream:
        stream.write(b"half of the new")
        raise KeyboardInterrupt
    assert file.read_text() == "old"
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_a_write_keeps_the_link_and_the_mode(tmp_path):
    file, link = tmp_path / "private", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    write_text(link, "θ")
    assert link.is_symlink()
    assert file.read_bytes() == "θ".encode()
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_failed_write_names_the_users_file(tmp_path):
    for file in (tmp_path / "absent" / "fit.json", tmp_path):
        with pytest.raises(OSError) as caught:
            write_text(file, "")
        assert caught.value.filename == str(file)


def test_json_is_strict_and_floats_are_exact():
    floats = [0.1, 5e-324, 1.7976931348623157e308, math.nextafter(1, 2)]
    odd = (np.inf, -np.inf, np.nan, np.int8(3), Fraction(1, 4), Fraction(10**400))
    assert json.loads(strict_json.dumps({"a": np.array(floats), "b": odd})) == {
        "a": floats,
        "b": ["inf", "-inf", "nan", 3, 0.25, "inf"],
    }


def test_a_table_aligns_points_and_wide_letters():
    table = Table(["name", "value"], [["年齢", -12.5], ["b\tc", 0.125], [None, 3]])
    assert table.text().splitlines() == [
        "name  value",
        "----  -------",
        "年齢  -12.5",
        r"b\tc    0.125",
        "        3",
    ]


WITHOUT_EXTRAS = """
import sys

class Absent:
    def find_spec(self, name, path, target=None):
        if name in ("pandas", "polars", "sklearn", "matplotlib", "dask"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Absent())
import cvxreg as cr
from cvxreg import cli

solution = cr.Problem(cr.SquaredLoss([0, 1], [1, 3])).solve()
solution.save("fit.json")
print(cr.Solution.load("fit.json").predict([2]), cr.verify("fit.json", [0, 1], [1, 3]).passed)
open("data.csv", "w").write("x,g,y\\n0,a,1\\n1,a,3\\n0,b,2\\n")
assert cli.main(["fit", "data.csv", "--target", "y", "--save", "fit.json"]) == 0
try:
    import cvxreg.estimators
except ImportError as error:
    print(error)
"""


def test_the_library_works_without_extras_and_names_a_missing_one(tmp_path):
    command = [sys.executable, "-c", WITHOUT_EXTRAS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    fitted, *_, missing = done.stdout.splitlines()
    assert fitted == "[5.] True"
    assert missing.endswith("pip install scikit-learn")
