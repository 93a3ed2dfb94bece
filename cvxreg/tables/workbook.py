"""A sheet of an .xlsx workbook as a table."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..display import note, quoted, quoted_list
from ..errors import InputError
from ..extras import require
from ..inputs.names import folded
from .columns import Unreadable
from .delimited import read_delimited
from .numerals import numeral
from .settings import ReaderOptions
from .table import Table
from .text import cleaned, read_as


def read_workbook(data: bytes, source: str, options: ReaderOptions, wanted: Sequence[str]) -> Table:
    """A sheet has titles, notes and totals as a text file has, so it is read as one."""
    require("openpyxl", "Reading .xlsx")
    with read_as("an .xlsx spreadsheet", source):
        sheets = _sheets(data, with_formulas=False)
        title = _sheet_title(sheets, source, options, wanted)
        cells = list(sheets[title].iter_rows())
        uncomputed = _uncomputed(data, title, cells)
    rows = [[cell.value for cell in row] for row in cells]
    for (i, j), name in uncomputed.items():
        rows[i][j] = f"(formula {name})"  # So that its row is not taken for a blank one.
    mark, text, width = _mark(rows, options), io.StringIO(), max(map(len, rows), default=0)
    csv.writer(text, lineterminator="\n").writerows(
        [_spelled(value, mark) for value in row] + [""] * (width - len(row)) for row in rows
    )
    table = read_delimited(
        cleaned(text.getvalue()), source, replace(options, delimiter=","), wanted
    )
    columns, lines = list(table.columns), set(table.lines.tolist())
    for (i, j), name in reversed(uncomputed.items()):
        if i + 1 in lines:
            columns[j] = Unreadable(
                f"{table.title(j)}: cell {name} of the sheet {quoted(title)} is a formula with no "
                "stored value. Open the file in a spreadsheet program and save it, which computes "
                "the formulas"
            )
    return replace(table, columns=columns, mark=mark, sheet=title)


def _sheets(data: bytes, *, with_formulas: bool) -> dict[str, Any]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not with_formulas)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state them wrongly.
    return {sheet.title: sheet for sheet in book.worksheets}


def _sheet_title(
    sheets: dict[str, Any], source: str, options: ReaderOptions, wanted: Sequence[str]
) -> str:
    """By default one that has a wanted name near its top: the fit's own, or else the first."""
    if options.sheet is not None:
        if options.sheet not in sheets:
            raise InputError(
                f"{source} has no sheet {quoted(options.sheet)}; it has {quoted_list(sheets)}"
            )
        return options.sheet
    keys = set(map(folded, wanted))

    def has_name(title: str) -> bool:
        rows = sheets[title].iter_rows(max_row=50, values_only=True)
        return any(isinstance(cell, str) and folded(cell) in keys for row in rows for cell in row)

    titles = sorted(sheets, key=lambda title: title != options.detected.sheet)
    title = next(filter(has_name, titles), titles[0])
    if len(sheets) > 1:
        note(f"read the sheet {quoted(title)} of {source} (--sheet overrides)")
    return title


def _uncomputed(data: bytes, title: str, cells: list[Any]) -> dict[tuple[int, int], str]:
    """The names of the formulas that no spreadsheet program has computed, by row and column.

    openpyxl stores no value for them. XlsxWriter stores 0 for all, and asks for a calculation.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        is_pending = any(re.search(rb'fullCalcOnLoad="(1|true)"', part) for part in parts)
    stand_ins = (None, 0) if is_pending else (None,)

    def is_stand_in(cell: Any) -> bool:
        return cell.value in stand_ins and cell.data_type == "n"  # Empty text is a value.

    if not any(is_stand_in(cell) for row in cells for cell in row):
        return {}
    formulas = {
        (i, j): cell.coordinate
        for i, row in enumerate(_sheets(data, with_formulas=True)[title].iter_rows())
        for j, cell in enumerate(row)
        if cell.data_type == "f"
    }
    if not all(is_stand_in(cells[i][j]) for i, j in formulas):
        stand_ins = (None,)
    return {(i, j): name for (i, j), name in formulas.items() if is_stand_in(cells[i][j])}


def _mark(rows: list[list[Any]], options: ReaderOptions) -> str | None:
    """The decimal mark that the sheet's floats get, which numbers typed as text must share."""
    values = [value for row in rows for value in row]
    if not any(isinstance(value, float) for value in values):
        return None
    typed = (value.strip() for value in values if isinstance(value, str))
    if (options.decimal or options.detected.decimal) == "," and any(
        numeral(text, ",") not in (None, numeral(text, ".")) for text in typed
    ):
        return ","
    return "."


def _spelled(value: Any, mark: str | None) -> str:
    text = "" if value is None else " ".join(str(value).split())
    return text.replace(".", mark) if mark and isinstance(value, float) else text
