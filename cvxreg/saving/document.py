"""The saved file. docs/saved-format.md is its specification."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .._version import __version__
from ..errors import InputError
from ..model.constraints import Bounds, Budget, Constraint, Linear, Zero
from ..model.losses.logistic import LogisticLoss
from ..model.losses.squared import SquaredLoss
from ..model.regularizers.base import Regularizer
from ..model.regularizers.l0 import L0
from ..model.regularizers.l1 import L1
from ..model.regularizers.l2 import L2
from ..model.terms import Penalty
from ..model.variables import Measure
from . import strict_json
from .description import Deferred, Description
from .entries import Entry, write_label, write_numbers
from .files import write_text

File: TypeAlias = str | os.PathLike[str]

FORMAT = "cvxreg solution"
VERSION = 1

LOSSES: dict[str, Any] = {each.kind: each for each in (SquaredLoss, LogisticLoss)}
_REGULARIZERS: dict[str, Any] = {each.kind: each for each in (L2, L1, L0)}
_CONSTRAINTS: dict[str, Any] = {each.kind: each for each in (Budget, Zero, Bounds, Linear)}


def write(file: File, solution: Any, recipe: Any) -> None:
    problem = solution.description
    problem.require_version_one("save")
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"cvxreg {__version__}",
        "status": solution.status,
        "names": problem.names,
        "coef": solution.coef,
        "intercept": solution.intercept,
        "objective": solution.objective,
        "lam": solution.lam,
        "unique": solution.unique,
        "error_bound": solution.error_bound,
        "reason": solution.reason,
        "multipliers": solution.multipliers,
        "problem": {
            "formula": problem.formula,
            "loss": problem.loss,
            "intercept": problem.intercept,
            "classes": problem.classes and [write_label(label) for label in problem.classes],
            "penalties": [
                {"lam": write_numbers(each.lam), "regularizer": _write_term(each.regularizer)}
                for each in problem.penalties
            ],
            "constraints": [_write_term(each) for each in problem.constraints],
        },
        "data": {
            "rows": problem.n_rows,
            "weighted": problem.weighted,
            "hashed": "rows" if problem.has_rows else "summary",
            "hash": problem.data_hash,
        },
        "recipe": _as_json(recipe),
    }
    plain = json.loads(strict_json.dumps(document))
    write_text(_path(file), strict_json.dumps(plain | {"checksum": checksum(plain)}) + "\n")


def _as_json(recipe: Any) -> Any:
    try:
        return json.loads(json.dumps(recipe, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"recipe must hold only JSON values: {error}") from None


def _write_term(term: Measure | Constraint) -> dict[str, Any]:
    return {"kind": term.kind} | {
        name: _write_term(value) if isinstance(value, Regularizer) else write_numbers(value)
        for name, value in term.arguments().items()
    }


def checksum(document: dict[str, Any]) -> str:
    """Of everything else in the file. Spacing and the order of keys do not count."""
    rest = {key: value for key, value in document.items() if key != "checksum"}
    text = json.dumps(rest, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def _float_as_written(text: str) -> float | Decimal:
    """A changed 17th digit may name the same float. As a Decimal, it still changes the checksum."""
    number, written = float(text), Decimal(text)
    return number if Decimal(repr(number)) == written else written


def _path(file: Any) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"file must be a path, not {type(file).__name__}")
    return Path(file).expanduser()


def read(file: File) -> tuple[dict[str, Any], bool]:
    """The arguments of `Solution`, and whether the file is as it was saved."""
    with _path(file).open("rb") as stream:
        start = stream.read(4096)
        # A data file given by mistake may be huge.
        is_object = start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
        text = start + stream.read() if is_object else "null"
    document = strict_json.loads(text, str(file), _float_as_written)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{file} is not a solution saved by Solution.save or --save")
    top = Entry(document)
    try:
        if (version := top["version"].count()) <= VERSION:
            return _read_solution(top), top["checksum"].text() == checksum(document)
    except (InputError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}") from None
    raise InputError(
        f"{file} has format version {version}, and cvxreg {__version__} reads up to version "
        f"{VERSION}; use a newer cvxreg"
    )


def _read_solution(top: Entry) -> dict[str, Any]:
    problem = _read_description(top)
    return {
        "coef": np.array([each.finite() for each in top["coef"].items(len(problem.names))]),
        "intercept": top["intercept"].finite(),
        "objective": top["objective"].real(),
        "status": top["status"].one_of("exact", "bounded"),
        "error_bound": top["error_bound"].real(),
        "reason": top["reason"].optional(Entry.text),
        "unique": top["unique"].optional(Entry.flag),
        "lam": top["lam"].optional(Entry.real),
        "multipliers": tuple(
            each.optional(_read_multiplier)
            for each in top["multipliers"].items(len(problem.constraints))
        ),
        "problem": problem,
        "recipe": top["recipe"].value,
    }


def _read_multiplier(entry: Entry) -> Any:
    if isinstance(entry.value, list):
        return np.array([each.real() for each in entry.items()])
    return entry.real()


def _read_description(top: Entry) -> Description:
    problem, data = top["problem"], top["data"]
    loss, classes = problem["loss"].one_of(*LOSSES), None
    if loss == LogisticLoss.kind:
        first, second = problem["classes"].items(2)
        classes = first.label(), second.label()
    return Description(
        loss=loss,
        intercept=problem["intercept"].flag(),
        weighted=data["weighted"].flag(),
        n_rows=data["rows"].count(),
        has_rows=data["hashed"].one_of("rows", "summary") == "rows",
        names=tuple(each.text() for each in top["names"].items()),
        classes=classes,
        penalties=tuple(
            Penalty(each["lam"].numbers(), _read_term(each["regularizer"], _REGULARIZERS))
            for each in problem["penalties"].items()
        ),
        constraints=tuple(
            _read_term(each, _CONSTRAINTS) for each in problem["constraints"].items()
        ),
        _formula=Deferred(problem["formula"].text()),
        _data_hash=Deferred(data["hash"].text()),
    )


#: How to read the arguments that are not numbers.
_READERS: dict[str, Callable[[Entry], Any]] = {
    "columns": lambda entry: [each.column() for each in entry.items()],
    "regularizer": lambda entry: _read_term(entry, _REGULARIZERS),
    "standardize": Entry.flag,
}


def _read_term(entry: Entry, kinds: dict[str, Any]) -> Any:
    make = kinds[entry["kind"].one_of(*kinds)]
    names = [name for name in entry.value if name != "kind"]
    arguments = {name: entry[name].optional(_READERS.get(name, Entry.numbers)) for name in names}
    try:
        return make(**arguments)
    except TypeError:
        entry.refuse(f"the arguments of {make.__name__}")
