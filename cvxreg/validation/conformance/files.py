"""The suite as plain files, for solvers in other languages. docs/suite.md has the format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ...arithmetic.matrix import dense
from ...display import number
from ...errors import InputError
from ...migrations import current_case
from ...saving import strict_json
from ...saving.files import write_text
from .case import FORMS, TIERS, Case
from .catalogue import suite

FORMAT, VERSION = "cvxreg suite", 2
MANIFEST = "suite.json"

_ARRAYS = ("operator", "center", "A", "b")
#: The fields of a case that are not in its name or its table of data.
_SETTINGS = (
    *("intercept", "l1", "l2", "l1_budget", "l2_budget", "l0_budget", "lower", "upper"),
    *("threshold", "quantile", "power", "groups", "group", "group_budget", *_ARRAYS, "form"),
)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_OBJECTIVE = {
    "m": "X coef + intercept + offset; coef has a column for each target or class",
    "squared": "sum(weight * (m - y)^2)",
    "huber": "sum(weight * (r^2 if r <= threshold else 2 * threshold * r - threshold^2)), "
    "r = abs(m - y)",
    "quantile": "sum(weight * max(quantile * (y - m), (1 - quantile) * (m - y)))",
    **{
        loss: f"sum(weight * ({term})) / sum(weight)"
        for loss, term in {
            "logistic": "log(1 + exp(m)) - y * m",
            "binomial": "log(1 + exp(m)) - y * m",
            "poisson": "exp(m) - y * m",
            "gamma": "m + y * exp(-m)",
            "tweedie": "exp((2 - power) * m) / (2 - power) "
            "- y * exp((1 - power) * m) / (1 - power)",
            "hinge": "max(0, 1 - (2 * y - 1) * m)",
            "squared-hinge": "max(0, 1 - (2 * y - 1) * m)^2",
            "multinomial": "log(sum over classes of exp(m)) - m[y]",
        }.items()
    },
    "minimize": "loss + l1 * L1 + l2 * L2 + group * G",
    "L1": "sum(abs(operator coef)); a null operator is the identity",
    "L2": "sum((operator (coef - center))^2); a null center is 0",
    "G": "the sum over groups of the Euclidean norm of their coefficients; columns count from 0",
    "subject to": "L1 <= l1_budget, L2 <= l2_budget, G <= group_budget, at most l0_budget "
    "non-zeros, lower <= coef <= upper, A coef <= b; null is no limit",
}


def export_suite(folder: str | os.PathLike[str], cases: Iterable[Case] | None = None) -> None:
    """Write cases and their exact answers as JSON and CSV, for a solver in another language.

    Parameters
    ----------
    folder : path
        Where to write. No file with other contents is overwritten.
    cases : list of Case, optional
        By default they are those of `suite()`.

    Examples
    --------
    >>> import cvxreg as cr
    >>> cr.validation.export_suite("exported", cr.validation.suite()[:1])
    """
    root, files, entries = Path(folder).expanduser(), {}, []
    cases = list(suite() if cases is None else cases)
    for k in (k for k, case in enumerate(cases) if not isinstance(case, Case) or case.given):
        raise InputError(f"cases[{k}] is no Case of plain data, so it cannot be exported")
    for case in cases:
        data, solution = _paths(case.name)
        if data in files:
            raise InputError(f"two cases are called {case.name!r}")
        X = dense(case.X)
        parts = {"x": X, "y": case.y, "offset": case.offset, "weight": case.sample_weight}
        given = {name: part for name, part in parts.items() if part is not None}
        header = _header({name: np.size(part) // len(X) for name, part in given.items()})
        files[data] = _csv([header, *np.column_stack(list(given.values())).tolist()])
        files[solution] = _csv(_solution_rows(case))
        entries.append(
            {"name": case.name, "tier": case.tier, "needs": sorted(case.needs), "loss": case.loss}
            | {key: _listed(getattr(case, key)) for key in _SETTINGS}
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
    """Read the cases of an exported folder, and prove each stored answer again.

    Parameters
    ----------
    folder : path
        What `export_suite` wrote, in this release or an earlier one.

    Returns
    -------
    tuple of Case

    Examples
    --------
    >>> import cvxreg as cr
    >>> cr.validation.export_suite("exported", cr.validation.suite()[:1])
    >>> len(cr.validation.load_suite("exported"))
    1
    """
    root = Path(folder).expanduser()
    path = root / MANIFEST
    if not path.is_file():
        raise InputError(f"{root} has no {MANIFEST}; `cvxreg suite export` writes one")
    manifest = strict_json.loads(path.read_bytes(), str(path))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} is not a {FORMAT}")
    if (version := manifest.get("version")) not in (1, VERSION):
        raise InputError(f"{path} has version {version!r}; this cvxreg reads versions 1 and 2")
    if not isinstance(manifest.get("cases"), list):
        raise InputError(f"{path} has no list of cases")
    cases = []
    for k, entry in enumerate(manifest["cases"]):
        try:
            cases.append(_read_case(root, current_case(entry, version)))
        except (KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
            raise InputError(f"case {k} of {path} is damaged: {cause}") from None
    return tuple(cases)


def _read_case(root: Path, entry: Any) -> Case:
    data, solution = (root / name for name in _paths(entry["name"]))
    if entry["tier"] not in TIERS:
        raise KeyError(entry["tier"])
    header, *rows = _cells(data)
    kinds = np.array([name.rstrip("0123456789") for name in header])
    widths = {kind: int((kinds == kind).sum()) for kind in ("x", "y", "offset", "weight")}
    is_whole = widths["y"] and {len(row) for row in rows} == {len(header)}
    if header != _header(widths) or not is_whole:
        raise InputError(f"{data} does not have the columns x0, x1, ..., y in every row")
    settings = {key: entry[key] for key in _SETTINGS}
    settings |= {key: np.array(settings[key], dtype=float) for key in _ARRAYS if settings[key]}
    form = settings["form"]
    if form not in (None, *FORMS):
        raise KeyError(form)
    table = np.array([list(map(float, row)) for row in rows], "f" if form == "float32" else "d")
    X, y, offset, weights = (
        np.ascontiguousarray(
            table[:, kinds == kind if width > 1 or kind == "x" else header.index(kind)]
        )
        if width
        else None
        for kind, width in widths.items()
    )
    X = sparse.csc_matrix(X) if form == "sparse" else X
    identity = entry["name"], entry["tier"], entry["loss"]
    case = Case(*identity, X, y, weights, offset=offset, **settings)  # type: ignore[arg-type]
    stored = [[term, *map(float, values)] for term, *values in _cells(solution)[1:]]
    if stored != _solution_rows(case)[1:]:
        raise InputError(f"{solution} is not the solution for {data}; one of them was changed")
    return case


def _paths(name: str) -> tuple[str, str]:
    if not _NAME.fullmatch(name):
        raise InputError(f"a case's name may hold letters, digits and -_. but this is {name!r}")
    return f"problems/{name}.csv", f"solutions/{name}.csv"


def _header(widths: dict[str, int]) -> list[str]:
    """The columns of X are numbered, and any others where there are several."""
    return [
        f"{name}{j}" if name == "x" or width > 1 else name
        for name, width in widths.items()
        for j in range(width)
    ]


def _listed(value: Any) -> Any:
    return (
        [*map(_listed, value)]
        if isinstance(value, np.ndarray | list | tuple)
        else np.asarray(value).item()
    )


def _solution_rows(case: Case) -> list[list[Any]]:
    found, labels = case.solution, case.problem.loss.layout.row_names or ["value"]
    first = [["intercept", *np.ravel(found.intercept)]] if case.intercept else []
    rest = ([f"x{j}", *values] for j, values in enumerate(np.atleast_2d(found.coef).T))
    return [["term", *(label.removesuffix(".0") for label in labels)], *first, *rest]


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    return "".join(",".join(x if isinstance(x, str) else number(x) for x in r) + "\n" for r in rows)


def _cells(path: Path) -> list[list[str]]:
    return [line.split(",") for line in path.read_text(encoding="utf-8").split()]
