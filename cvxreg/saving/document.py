"""The saved file. docs/saved-format.md is its specification."""

from __future__ import annotations

import hashlib
import json
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np

from .._version import __version__
from ..errors import InputError
from ..migrations import current_document
from ..model.kinds import LOSSES
from ..model.terms import Penalty
from . import schema, strict_json
from .description import Deferred, Description
from .files import File, path_of, write_text
from .terms import restored, restored_label, written, written_label, written_term

FORMAT = "cvxreg solution"
VERSION = 4


def write(file: File, solution: Any, recipe: Any) -> None:
    problem = solution.description
    document: dict[str, Any] = {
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
            "parameters": {name: written(value) for name, value in problem.parameters},
            "intercept": problem.intercept,
            "classes": problem.classes and [written_label(label) for label in problem.classes],
            "coef_rows": problem.row_names,
            "penalties": [
                {
                    "lam": written(each.lam),
                    "regularizer": written_term(each.regularizer, problem.names),
                }
                for each in problem.penalties
            ],
            "constraints": [written_term(each, problem.names) for each in problem.constraints],
        },
        "data": {
            "rows": problem.n_rows,
            "weighted": problem.weighted,
            "offset": problem.has_offset,
            "hashed": "rows" if problem.has_rows else "summary",
            "hash": problem.data_hash,
            "column_hashes": problem.column_hashes,
            "deviations": problem.deviations,
        },
        "recipe": _as_json(recipe),
    }
    plain = json.loads(strict_json.dumps(document))
    write_text(path_of(file), strict_json.dumps(plain | {"checksum": checksum(plain)}) + "\n")


def _as_json(recipe: Any) -> Any:
    try:
        return json.loads(json.dumps(recipe, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"recipe must hold only JSON values: {error}") from None


def checksum(document: dict[str, Any]) -> str:
    """Of everything else in the file. Spacing and the order of keys do not count."""
    rest = {key: value for key, value in document.items() if key != "checksum"}
    text = json.dumps(rest, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def _float_as_written(text: str) -> float | Decimal:
    """A changed 17th digit may name the same float. As a Decimal, it still changes the checksum."""
    number, written = float(text), Decimal(text)
    return number if Decimal(repr(number)) == written else written


def read(file: File) -> tuple[dict[str, Any], bool]:
    """The arguments of `Solution`, and whether the file is as it was saved."""
    text = strict_json.object_text(path_of(file))
    document = strict_json.loads(text, str(file), _float_as_written)
    if document.get("format") != FORMAT:
        raise InputError(f"{file} is not a solution saved by Solution.save or --save")
    try:
        if (version := msgspec.convert(document, schema.Versioned).version) <= VERSION:
            saved = msgspec.convert(current_document(json.loads(text)), schema.Document)
            return _solution(saved), saved.checksum == checksum(document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}") from None
    raise InputError(
        f"{file} has format version {version}, and cvxreg {__version__} reads up to version "
        f"{VERSION}; use a newer cvxreg"
    )


def _solution(saved: schema.Document) -> dict[str, Any]:
    problem = _description(saved)
    layout = problem.layout
    if len(saved.multipliers) != len(problem.constraints):
        raise InputError("multipliers must have one entry for each constraint")
    return {
        "coef": _floats(saved.coef, "coef", layout.coef_shape),
        "intercept": _floats(saved.intercept, "intercept", layout.intercept_shape),
        "objective": float(saved.objective),
        "status": saved.status,
        "error_bound": float(saved.error_bound),
        "reason": saved.reason,
        "unique": saved.unique,
        "lam": restored(saved.lam),
        "multipliers": tuple(None if x is None else _floats(x) for x in saved.multipliers),
        "problem": problem,
        "recipe": saved.recipe,
    }


def _floats(saved: Any, key: str = "", shape: tuple[int, ...] | None = None) -> Any:
    array = np.array(saved, dtype=float)
    if shape not in (None, array.shape):
        raise InputError(f"{key} has the shape {array.shape}; it must have {shape}")
    return array if array.ndim else float(array)


def _description(saved: schema.Document) -> Description:
    problem, data = saved.problem, saved.data
    if (loss := LOSSES.get(problem.loss)) is None:
        raise InputError(f"problem.loss is {problem.loss!r}; the losses are {', '.join(LOSSES)}")
    if problem.parameters.keys() != set(loss.parameter_names):
        raise InputError(f"problem.parameters must have just {list(loss.parameter_names)}")
    count = (loss.most_classes or max(len(problem.coef_rows), 2)) if loss.has_classes else 0
    if len(problem.classes or ()) != count:
        raise InputError(f"problem.classes must have {count} labels")
    has_rows = loss.has_classes and not loss.most_classes
    if bool(problem.coef_rows) != has_rows and not loss.takes_several_targets:
        raise InputError(f"problem.coef_rows does not fit the {problem.loss} loss")
    targets = 1 if loss.has_classes else max(len(problem.coef_rows), 1)
    if len(data.column_hashes) not in (0, len(saved.names) + targets):
        raise InputError("data.column_hashes must have one for each column of X and of y")
    if len(data.deviations) not in (0, len(saved.names)):
        raise InputError("data.deviations must have one for each column")
    return Description(
        loss=problem.loss,
        intercept=problem.intercept,
        weighted=data.weighted,
        n_rows=data.rows,
        has_rows=data.hashed == "rows",
        names=tuple(saved.names),
        classes=tuple(map(restored_label, problem.classes or ())) or None,
        penalties=tuple(
            Penalty(restored(x.lam), restored(x.regularizer)) for x in problem.penalties
        ),
        constraints=tuple(restored(problem.constraints)),
        _formula=Deferred(problem.formula),
        _data_hash=Deferred(data.hash),
        _column_hashes=Deferred(" ".join(data.column_hashes)),
        _deviations=Deferred(" ".join(map(repr, data.deviations))),
        parameters=tuple((name, restored(x)) for name, x in problem.parameters.items()),
        has_offset=data.offset,
        row_names=tuple(problem.coef_rows),
    )
