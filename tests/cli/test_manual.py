"""The transcripts in the manual print what their pages show."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
#: These lines depend on the solver's version.
VARYING = ("plain CVXPY", "its verdict", "---", "...")


def essential(text):
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not any(part in line for part in VARYING)]


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if "$ cvxreg" in page])
def test_transcripts(name, run, tmp_path, monkeypatch):
    """A file that a page shows with `cat` is written for the commands that follow."""
    (tmp_path / "examples").mkdir()
    shutil.copy(ROOT / "examples" / "polynomial.csv", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    steps = re.findall(r"^\$ (cat|cvxreg) (.*?)\n(.*?)(?=^\$ |^```)", PAGES[name], re.M | re.S)
    assert len(steps) == PAGES[name].count("\n$ ")
    for program, arguments, shown in steps:
        if program == "cat":
            Path(arguments).write_text(shown, encoding="utf-8")
            continue
        outcome = run(*shlex.split(arguments))
        assert outcome.status == int("FAIL" in shown)
        printed, expected = essential(outcome.err + outcome.out), essential(shown)
        assert (printed[: len(expected)] if "..." in shown else printed) == expected
