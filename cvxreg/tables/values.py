"""From columns of text to numbers and categories."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from ..display import counted, note, quoted, quoted_list
from ..errors import InputError
from ..model.names import folded
from .numerals import MARK_NAMES, decimal_mark, is_infinite, is_number, numeral, plain_floats
from .settings import ReaderOptions
from .table import Table

MAX_LEVELS = 100
#: For --exact-input, where the cost of a number grows with its digits and its exponent.
MAX_DIGITS, MAX_EXPONENT = 1100, 400

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"}
)
#: Among words these can be categories.
_MISSING_NUMBER = MISSING | {".", "None", "na", "-nan", "missing"}
_QUANTITY = re.compile(r"([-+(]?[$€£¥]? ?)[-+]?\d[\d.,' ]*(\D{0,12})")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?")


def is_numeric(table: Table, column: int) -> bool:
    """One number makes a column numeric, so that a stray word is an error and not a category."""
    return any(map(is_number, table.columns[column]))


def complete_rows(table: Table, numeric: dict[int, bool], drop_missing: bool) -> Table:
    """The table without missing values in these columns, each numeric or not."""
    _refuse_units(table, [j for j in numeric if numeric[j]])
    gaps: dict[int, list[int]] = {}
    for j, is_numbers in numeric.items():
        cells, marks = table.columns[j], _MISSING_NUMBER if is_numbers else MISSING
        if not marks.isdisjoint(cells):
            gaps[j] = [i for i, cell in enumerate(cells) if cell in marks]
            if len(gaps[j]) == len(cells):
                raise InputError(
                    f"{table.source}, column {quoted(table.names[j])} has no values: every row "
                    "is missing. Leave it out with --drop"
                )
    if not gaps:
        return table
    incomplete, total = set().union(*gaps.values()), len(table.rows)
    if not drop_missing:
        i, j = min((rows[0], j) for j, rows in gaps.items())
        raise InputError(
            f"{table.place(j, i)}: the value is missing ({quoted(table.columns[j][i])}). "
            f"--drop-missing leaves out such rows, here {len(incomplete):,} of {total:,}"
        )
    where = quoted_list(table.names[j] for j in gaps)
    if len(incomplete) == total:
        raise InputError(f"every row of {table.source} has a missing value, in one of {where}")
    note(f"dropped {counted(len(incomplete), 'row')} of {total:,} with missing values, in {where}")
    return table.take([i for i in range(total) if i not in incomplete])


def _refuse_units(table: Table, numeric: Sequence[int]) -> None:
    words = [j for j in numeric if table.columns[j][0] not in _MISSING_NUMBER]
    if words and not any(is_number(cells[0]) for cells in table.columns):
        raise InputError(
            f"{table.place(words[0], 0)}: {quoted(table.columns[words[0]][0])} is not a number; "
            "if this line holds units or a second header, delete it"
        )


def mark_of(table: Table, columns: Sequence[int], options: ReaderOptions) -> str:
    """The decimal mark of these numeric columns."""
    return options.decimal or decimal_mark(
        [table.columns[j] for j in columns],
        lambda k, i: table.place(columns[k], i),
        suspect=table.delimiter == ";",
    )


def numbers(table: Table, column: int, mark: str, exact: bool) -> Any:
    """The nearest floats, or with `exact` Decimals."""
    texts: Sequence[Any] = table.columns[column]
    plain = plain_floats(texts) if mark == "." else None
    if plain is None:
        texts = [numeral(cell, mark) for cell in texts]
        if None in texts:
            _refuse_word(table, column, texts.index(None), mark)

    def refuse(row: int, reason: str) -> NoReturn:
        raise InputError(
            f"{table.place(column, row)}: {quoted(table.columns[column][row])} {reason}"
        )

    floats = np.array(plain or list(map(float, texts)))
    for row in np.flatnonzero(np.isinf(floats))[:1]:
        refuse(int(row), "is too large: the limit is the range of float64, about 1.8e308")
    if not exact:
        return floats
    values = np.zeros(len(texts), dtype=object)
    for row, text in enumerate(texts):
        digits, _, exponent = text.lower().partition("e")
        if len(digits) > MAX_DIGITS:
            refuse(row, f"is too long: the limit under --exact-input is {MAX_DIGITS:,} digits")
        if Decimal(digits):
            if Decimal(digits).adjusted() + float(exponent or 0) < -MAX_EXPONENT:
                refuse(row, f"is too small: the limit under --exact-input is 1e-{MAX_EXPONENT}")
            values[row] = Decimal(text)
    return values


def _refuse_word(table: Table, column: int, row: int, mark: str) -> NoReturn:
    cell = table.columns[column][row]
    if is_infinite(cell):
        reason = "is infinite; every value must be finite"
    elif is_number(cell):
        reason = f"is not a number with a decimal {MARK_NAMES[mark]}; see --decimal"
    elif re.fullmatch(r"\(.*\d\)|\d.*-", cell):
        reason = "is not a number; write a negative one with its minus sign in front"
    else:
        reason = "is not a number; correct it, or give the column to --drop or --categorical"
    raise InputError(f"{table.place(column, row)}: {quoted(cell)} {reason}")


def labels(table: Table, column: int) -> list[str]:
    """The cells of a category. 2.0 is the same level as 2."""
    return [re.sub(r"^(-?\d+)\.0$", r"\1", cell) for cell in table.columns[column]]


def levels(table: Table, column: int) -> list[str]:
    """The distinct labels, sorted: by value if all are numbers, and else by code point."""
    found = sorted(set(labels(table, column)))
    if all(map(is_number, found)):
        found.sort(key=lambda level: float(numeral(level, ".") or numeral(level, ",") or 0))
    return found


def require_category(table: Table, column: int, found: Sequence[str]) -> None:
    """Refuse text that is unlikely to be meant as a category."""
    where, rows = f"{table.source}, column {quoted(table.names[column])}", len(table.rows)
    remedy = "leave it out with --drop, or make dummies of it with --categorical"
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
    spellings: dict[str, str] = {}
    for level in found:
        other = spellings.setdefault(folded(level).rstrip("."), level)
        if other != level:
            cells = labels(table, column)
            rare, usual = sorted((level, other), key=cells.count)
            raise InputError(
                f"{table.place(column, cells.index(rare))}: {quoted(rare)} is spelled "
                f"{quoted(usual)} elsewhere; correct it, or keep them apart with --categorical"
            )


def level_numbers(table: Table, column: int, known: Sequence[str]) -> Any:
    """For each row, the position of its label among the known levels."""
    index, cells = {level: k for k, level in enumerate(known)}, labels(table, column)
    for row, cell in enumerate(cells):
        if cell not in index:
            raise InputError(
                f"{table.place(column, row)}: {quoted(cell)} is not among the levels "
                f"that were fitted: {quoted_list(known)}"
            )
    return np.array([index[cell] for cell in cells])
