"""The transcripts in docs/command.md print what the page shows."""

import re
import shlex
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
#: These lines depend on the solver's version.
VARYING = ("plain CVXPY", "its verdict", "---", "...")


def essential(text):
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not any(part in line for part in VARYING)]


def test_transcripts(run, tmp_path, monkeypatch):
    (tmp_path / "examples").mkdir()
    shutil.copy(ROOT / "examples" / "polynomial.csv", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
    transcripts = re.findall(r"^\$ cvxreg (.*?)\n(.*?)(?=^\$ |^```)", page, re.M | re.S)
    assert len(transcripts) == page.count("$ cvxreg") > 0
    for command, shown in transcripts:
        outcome = run(*shlex.split(command))
        assert outcome.status == 0
        printed, expected = essential(outcome.out), essential(shown)
        assert (printed[: len(expected)] if "..." in shown else printed) == expected
