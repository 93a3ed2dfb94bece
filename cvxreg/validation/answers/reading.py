"""From a file to an answer."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...arithmetic.matrix import dense
from ...arithmetic.rounding import Floats, Integers
from ...display import listing, note, quoted_list
from ...model.layout import Layout
from ...model.losses.base import Loss
from ...tables.text import decoded, read_bytes, source_name
from ..measure.points import split_point
from .by_name import ByName
from .by_position import Order, by_position
from .entries import Placed, flat, is_zero
from .fields import Field, Scaled, Unreadable, fields_of
from .labels import Columns
from .tokens import ALIASED, value_of

#: An answer is far smaller than this, and a file of data would take minutes to refuse.
_MOST_CHARACTERS = 20_000_000


@dataclass(frozen=True, eq=False)
class Submission:
    """`intercept` is zero if the file has none. `other` is a second order that its lines allow."""

    coef: Floats
    intercept: Any
    #: For each entry of the point, the power of ten that MATLAB printed above it.
    exponents: Integers
    other: Submission | None = None


def read_answer(
    path: str,
    loss: Loss,
    order: Order | None = None,
    decimal: str | None = None,
    free: Sequence[str] = (),
) -> Submission:
    """`decimal` is the mark that settles it, if the file can be read with either.

    The file may leave out the columns that are not among the `free`, which are then zero.
    """
    source, layout = source_name(path), loss.layout
    read = partial(_read, read_bytes(path), source, order or Order(), decimal)
    own, zero = tuple(name for name in layout.names if name in free), ["0"] * layout.n_rows
    short = None
    with suppress(Unreadable):
        if 0 < len(own) < len(layout.names):
            short = read(layout._replace(names=own))
            entries = dict(zip(own, short.columns, strict=True))
            short.columns, short.other = [entries.get(name, zero) for name in layout.names], None
            short.remarks.append("took the numbers for the free coefficients, and the rest for 0")
    try:
        placed = read(layout)
        # With one column held, an intercept and the free coefficients look like all of them.
        held = flat(
            e for name, e in zip(layout.names, placed.columns, strict=True) if name not in own
        )
        if short and short.intercept and not (placed.intercept or is_zero(held)):
            placed = short
    except Unreadable:
        if short is None:
            raise
        placed = short
    for remark in placed.remarks if placed.other is None else ():
        note(f"{source}: {remark}")
    if placed.intercept is None and loss.intercept:
        note(f"{source}: found no intercept, and took it to be 0")
    return _in_floats(placed, loss, source)


def _read(data: bytes, source: str, order: Order, decimal: str | None, layout: Layout) -> Placed:
    columns = Columns(layout)
    is_npy = data.startswith(b"\x93NUMPY")
    text = "" if is_npy else decoded(data, source)
    if len(text) > _MOST_CHARACTERS:
        raise Unreadable(f"{source} is too long for an answer; save the numbers as .npy")
    # Each decimal mark gives a reading, unless the other one reads more of the numbers.
    readings, found, failures = dict[str, list[Field]](), dict[str, Placed](), []
    for mark in ".," if re.search(r"\d,\d", text) else ".":
        try:
            readings[mark] = _from_npy(data) if is_npy else _from_text(text, mark, columns)
        except Unreadable as failure:
            failures.append(failure)
    damage = {mark: sum(each.is_damaged for each in fields) for mark, fields in readings.items()}
    for mark in (mark for mark in readings if damage[mark] == min(damage.values())):
        try:
            found[mark] = _place(readings[mark], columns, order)
        except Unreadable as failure:
            failures.append(failure)
    if not found:
        best = max(failures, key=lambda failure: bool(failure.numbers))
        raise Unreadable(f"{source}: {best}", best.numbers, best.intercept)
    numbers = {mark: flat([*p.columns, p.intercept or []]) for mark, p in found.items()}
    if len(set(map(tuple, numbers.values()))) > 1 and decimal is None:
        either = " or ".join(f"[{listing(each, ' ', 3)}]" for each in numbers.values())
        raise Unreadable(
            f"{source} is ambiguous: it holds {either}. Name the coefficients, or give "
            "--decimal comma or --decimal point"
        )
    return found.get(decimal or ".") or next(iter(found.values()))


def _place(fields: list[Field], columns: Columns, order: Order) -> Placed:
    """By name if every column is named, and otherwise by position."""
    if fields and fields[-1].is_cut_short:
        raise Unreadable("a bracket is never closed: is the array or the JSON cut short?")
    by_name = ByName(fields, columns)
    if by_name.is_complete:
        return by_name.placed()
    try:
        return by_position(fields, columns, order, must_be_labelled=by_name.is_meant)
    except Unreadable:
        if by_name.is_meant or by_name.has_other_names:
            raise by_name.refusal() from None
        raise


def _from_text(text: str, mark: str, columns: Columns) -> list[Field]:
    try:
        document = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError):
        document = None
    return (
        list(_from_json(document)) if isinstance(document, dict) else fields_of(text, mark, columns)
    )


def _from_json(document: dict[str, Any]) -> Iterator[Field]:
    """An object with `coef` is taken at its word, since a saved solution holds much else."""
    keys = {key.rstrip("_"): key for key in document}
    coef = next((keys[key] for key in ("coef", "coefficients") if key in keys), None)
    entries = dict(document)
    if coef is not None:
        values, names = document[coef], document.get("names")
        entries = dict(values) if isinstance(values, dict) else {"coef": values}
        if isinstance(names, list) and isinstance(values, list) and (rows := _rows(values)):
            by_column = rows if len(rows[0]) == 1 < len(rows) else list(zip(*rows, strict=False))
            if len(by_column) == len(names) == len(set(map(str, names))):
                entries = dict(zip(map(str, names), map(list, by_column), strict=True))
        if document.get(keys.get("intercept", "")) is not None:
            entries["(Intercept)"] = document[keys["intercept"]]
    for label, value in entries.items():
        if isinstance(value, dict):
            yield from (Field(key, _rows(each), is_array=True) for key, each in value.items())
        else:
            yield Field(label, _rows(value), is_array=isinstance(value, list))


def _rows(value: Any) -> list[list[str]]:
    """None of them unless all are numbers."""
    is_nested = isinstance(value, list) and any(isinstance(row, list) for row in value)
    rows = [row if isinstance(row, list) else [row] for row in (value if is_nested else [value])]
    cells = [["nan" if x is None else value_of(str(x), ".") or "" for x in row] for row in rows]
    return cells if all(row and all(row) for row in cells) else []


def _from_npy(data: bytes) -> list[Field]:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # A damaged header raises all kinds.
        raise Unreadable(f"it is no .npy file of plain numbers: {error}") from None
    if array.dtype.kind not in "iuf" or array.squeeze().ndim > 2:
        raise Unreadable(f"it holds {array.dtype} in shape {array.shape}, not coefficients")
    rows = np.atleast_2d(array.squeeze()).astype(float).tolist()
    return [Field("", [list(map(repr, row)) for row in rows if row], is_array=True)]


def _in_floats(placed: Placed, loss: Loss, source: str) -> Submission:
    layout, missing = loss.layout, "nan"
    dropped = [name for name, e in zip(loss.names, placed.columns, strict=True) if ALIASED in e]
    if 0 < len(dropped) <= _spare_columns(loss, bool(dropped)):
        note(f"{source}: took the NA of {quoted_list(dropped)} for 0, as R drops an aliased column")
        missing = "0"
    rows = zip(*placed.columns, strict=True)
    numbers = flat([*map(list, rows), placed.intercept or ["0"] * layout.n_rows])
    point = np.array([float(missing if x == ALIASED else x) for x in numbers])
    exponents = np.array([x.exponent if isinstance(x, Scaled) else 0 for x in numbers])
    other = None if placed.other is None else _in_floats(placed.other, loss, source)
    return Submission(*split_point(point, layout), exponents, other)


def _spare_columns(loss: Loss, is_asked: bool) -> int:
    """How many columns R would find to depend on the others."""
    if not (is_asked and loss.has_rows):
        return 0
    X = dense(loss.X)
    X = np.column_stack([X, *[np.ones(len(X))] * loss.intercept])
    X = X / np.maximum(np.hypot.reduce(np.abs(X), axis=0), np.finfo(float).tiny)
    return X.shape[1] - int(np.linalg.matrix_rank(X, 1e-7))
