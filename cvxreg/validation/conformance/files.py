"""The suite as plain files, for solvers in other languages. docs/validation.md has the format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...display import number
from ...errors import InputError
from ...saving import strict_json
from ...saving.files import write_text
from .case import TIERS, Case
from .catalogue import suite

FORMAT, VERSION = "cvxreg suite", 1
MANIFEST = "suite.json"

_SETTINGS = ("intercept", "l1", "l2", "l1_budget", "l2_budget", "l0_budget", "lower", "upper")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_OBJECTIVE = {
    "squared": "sum(weight * (X coef + intercept - y)^2)",
    "logistic": "sum(weight * (log(1 + exp(m)) - y * m)) / sum(weight), m = X coef + intercept",
    "minimize": "loss + l1 * sum(abs(coef)) + l2 * sum(coef^2)",
    "subject to": "sum(abs(coef)) <= l1_budget, sum(coef^2) <= l2_budget, at most l0_budget "
    "non-zeros, lower <= coef <= upper; null is no limit",
}


def export_suite(folder: str | os.PathLike[str], cases: Iterable[Case] | None = None) -> None:
    """Write the cases and their exact answers. No file with other contents is overwritten."""
    root, files, entries = Path(folder).expanduser(), {}, []
    for case in suite() if cases is None else cases:
        data, solution = _paths(case.name)
        if data in files:
            raise InputError(f"two cases are called {case.name!r}")
        columns = [case.X, case.y] + ([] if case.sample_weight is None else [case.sample_weight])
        header = _header(case.X.shape[1], case.sample_weight is not None)
        files[data] = _csv([header, *np.column_stack(columns).tolist()])
        files[solution] = _csv(_solution_rows(case))
        entries.append(
            {"name": case.name, "tier": case.tier, "needs": sorted(case.needs), "loss": case.loss}
            | {key: getattr(case, key) for key in _SETTINGS}
            | {"unique": case.solution.unique, "data": data, "solution": solution}
        )
    manifest = {"format": FORMAT, "version": VERSION, "objective": _OBJECTIVE, "cases": entries}
    files[MANIFEST] = strict_json.dumps(manifest) + "\n"  # Last: it marks the export as whole.
    for name, text in files.items():
        if (root / name).exists() and (root / name).read_bytes() != text.encode():
            raise InputError(f"{root / name} exists with other contents; export to a new folder")
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_text(root / name, text)


def load_suite(folder: str | os.PathLike[str]) -> tuple[Case, ...]:
    """The cases in an exported folder. Each stored answer is proved again from the stored data."""
    root = Path(folder).expanduser()
    path = root / MANIFEST
    if not path.is_file():
        raise InputError(f"{root} has no {MANIFEST}; `cvxreg suite export` writes one")
    manifest = strict_json.loads(path.read_bytes(), str(path))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} is not a {FORMAT}")
    if manifest.get("version") != VERSION:
        found = manifest.get("version")
        raise InputError(f"{path} has version {found!r}; this cvxreg reads version {VERSION}")
    if not isinstance(manifest.get("cases"), list):
        raise InputError(f"{path} has no list of cases")
    cases = []
    for k, entry in enumerate(manifest["cases"]):
        try:
            cases.append(_read_case(root, entry))
        except (KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
            raise InputError(f"case {k} of {path} is damaged: {cause}") from None
    return tuple(cases)


def _read_case(root: Path, entry: Any) -> Case:
    data, solution = (root / name for name in _paths(entry["name"]))
    if entry["tier"] not in TIERS:
        raise KeyError(entry["tier"])
    header, *rows = _cells(data)
    is_weighted = header[-1] == "weight"
    p = len(header) - 1 - is_weighted
    if header != _header(p, is_weighted) or {len(row) for row in rows} != {len(header)}:
        raise InputError(f"{data} does not have the columns x0, x1, ..., y in every row")
    table = np.array([list(map(float, row)) for row in rows])
    case = Case(
        entry["name"],
        entry["tier"],
        entry["loss"],
        table[:, :p].copy(),
        table[:, p].copy(),
        table[:, -1].copy() if is_weighted else None,
        **{key: entry[key] for key in _SETTINGS},
    )
    if [[term, float(value)] for term, value in _cells(solution)[1:]] != _solution_rows(case)[1:]:
        raise InputError(f"{solution} is not the solution for {data}; one of them was changed")
    return case


def _paths(name: str) -> tuple[str, str]:
    if not _NAME.fullmatch(name):
        raise InputError(f"a case's name may hold letters, digits and -_. but this is {name!r}")
    return f"problems/{name}.csv", f"solutions/{name}.csv"


def _header(columns: int, is_weighted: bool) -> list[str]:
    return [*(f"x{j}" for j in range(columns)), "y", *["weight"] * is_weighted]


def _solution_rows(case: Case) -> list[list[Any]]:
    first = [["intercept", case.solution.intercept]] if case.intercept else []
    return [["term", "value"], *first, *([f"x{j}", x] for j, x in enumerate(case.solution.coef))]


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    return "".join(",".join(x if isinstance(x, str) else number(x) for x in r) + "\n" for r in rows)


def _cells(path: Path) -> list[list[str]]:
    return [line.split(",") for line in path.read_text(encoding="utf-8").split()]
