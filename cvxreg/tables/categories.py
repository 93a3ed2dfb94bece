"""A column as a category: its levels, and each row's place among them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..display import note, quoted, quoted_list
from ..errors import InputError
from ..inputs.names import folded
from .columns import MISSING, MISSING_NUMBER
from .numerals import is_number, numeral
from .table import Table

MAX_LEVELS = 100

_QUANTITY = re.compile(r"([-+(]?[$€£¥]? ?)[-+]?\d[\d.,' ]*(\D{0,12})")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?")


@dataclass(frozen=True)
class Variable:
    """A column of a table, as a model takes it."""

    name: str
    #: None for numbers.
    levels: list[str] | None = None

    @property
    def missing(self) -> frozenset[str]:
        """The cells that stand for no value."""
        return MISSING_NUMBER if self.levels is None else MISSING.difference(self.levels)


def missing_marks(table: Table, is_numeric: bool) -> frozenset[str]:
    """Before the levels are known. Where a table has nulls of its own, NA can be a level."""
    return MISSING_NUMBER if is_numeric else MISSING if table.delimiter else frozenset({""})


def levels(table: Table, column: int) -> list[str]:
    """The distinct labels, sorted: by value if all are numbers, and else by code point."""
    found = sorted(set(table.columns[column].labels()[0]))
    return sorted(found, key=_value) if all(map(is_number, found)) else found


def _value(label: str) -> float:
    return float(numeral(label, ".") or numeral(label, ",") or 0)


def category(
    table: Table, column: int, *, stated: bool, keep_levels: bool, baseline: str | None = None
) -> Variable:
    """Unless the user has `stated` that it is one, text that looks like none is refused.

    The `baseline` becomes the first level, which gets no dummy.
    """
    name, found = table.names[column], levels(table, column)
    if not stated:
        _require_category(table, column, found)
    if baseline is not None:
        found.insert(0, found.pop(_place(baseline, found, name)))
    if keep_levels:
        note(f"{quoted(name)} is a category: dummies for {quoted_list(found, 6)}")
    elif len(found) == 1:
        note(f"{quoted(name)} is {quoted(found[0])} in every row, so it gets no dummy")
    else:
        note(
            f"{quoted(name)} is a category: dummies for {quoted_list(found[1:], 6)}, "
            f"against {quoted(found[0])}"
        )
    return Variable(name, found)


def _place(level: str, found: Sequence[str], name: str) -> int:
    """Of a level as a user types it: exactly, or else in another spelling that fits just one."""
    for spelling in (str, _meaning, folded):
        places = [k for k, each in enumerate(found) if spelling(each) == spelling(level)]
        if len(places) == 1:
            return places[0]
    raise InputError(
        f"--baseline: {quoted(name)} has no level {quoted(level)} in the rows that are fitted; "
        f"its levels are {quoted_list(found)}"
    )


def _require_category(table: Table, column: int, found: Sequence[str]) -> None:
    where, rows = table.title(column), len(table.rows)
    option = "design_matrix(categorical=)" if table.is_frame else "--categorical"
    remedy = f"leave it out{'' if table.is_frame else ' with --drop'}, or make dummies of it with "
    remedy += option
    quantities = [_QUANTITY.fullmatch(level) for level in found]
    units = {(each[1].strip("-+() "), each[2].strip("-() ")) for each in quantities if each}
    if len(found) > 1 and all(quantities) and len(units) == 1:
        raise InputError(
            f"{where} holds numbers with a unit or a sign, such as {quoted(found[0])}; "
            f"write them as plain numbers, {remedy}"
        )
    if len(found) > 1 and all(map(_DATE.fullmatch, found)):
        raise InputError(f"{where} holds dates, such as {quoted(found[0])}; {remedy}")
    if len(found) > min(MAX_LEVELS, max(rows / 2, 5)) or len(found) == rows > 2:
        raise InputError(
            f"{where} is free text, with {len(found):,} different values in {rows:,} rows; {remedy}"
        )
    spellings: dict[str, int] = {}
    for k, level in enumerate(found):
        if (other := spellings.setdefault(folded(level).rstrip("."), k)) != k:
            places = level_places(table, column, found)
            rare, usual = sorted((k, other), key=np.bincount(places).__getitem__)
            table.refuse(
                column,
                int(np.argmax(places == rare)),
                f"is spelled {quoted(found[usual])} elsewhere; correct it, or keep them apart "
                f"with {option}",
            )


def level_places(table: Table, column: int, known: Sequence[str]) -> Any:
    """For each row, the position of its label among the known levels."""
    labels, places = table.columns[column].labels()
    exact = {level: k for k, level in enumerate(known)}
    loose = {_meaning(level): k for k, level in enumerate(known)}
    if len(loose) < len(known):
        loose = {}
    found = np.array([exact.get(x, loose.get(_meaning(x), -1)) for x in labels])[places]
    for row in np.flatnonzero(found < 0)[:1]:
        reason = f"is not among the levels that were fitted: {quoted_list(known)}"
        table.refuse(column, int(row), reason)
    return found


def _meaning(label: str) -> str:
    """Other programs read 01 as 1, 0.50 as 0.5 and TRUE as True."""
    if re.fullmatch(r"[0-9]+\.?[0-9]*", label):
        whole, _, fraction = label.partition(".")
        return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"
    return label.lower() if label.lower() in ("true", "false") else label
