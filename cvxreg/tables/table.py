"""A file as named columns of text."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..display import counted, note, quoted
from ..errors import InputError
from ..model.names import Names, folded
from .layout import NO_DELIMITER, Layout, Row, detect, split, without_wrapping
from .numerals import is_number, numeral
from .settings import DELIMITERS, ReaderOptions
from .text import read_lines, source_name

#: What R, pandas and readr call a column of row names when they write it out again.
_ROW_NAMES = re.compile(r"|row\.?names|Unnamed: 0(\.\d+)?|\.\.\.1")
_SUMMARIES = dict.fromkeys(("total", "totals", "grand total", "sum"), "totals")
_SUMMARIES |= dict.fromkeys(("mean", "average"), "means")


@dataclass(frozen=True)
class Table:
    source: str
    names: Sequence[str]
    columns: Sequence[Sequence[str]]
    #: For each row: its number among the file's rows of data, and its line. Both count from 1.
    rows: Sequence[int]
    lines: Sequence[int]
    #: Positions of the columns that label the rows.
    row_names: Sequence[int]
    #: Positions of the columns that have neither a name nor a value.
    blank: Sequence[int]
    delimiter: str

    @cached_property
    def lookup(self) -> Names:
        return Names(self.names, self.source)

    def place(self, column: int, row: int) -> str:
        return (
            f"{self.source}, column {quoted(self.names[column])}, "
            f"row {self.rows[row]} (line {self.lines[row]})"
        )

    def take(self, kept: Sequence[int]) -> Table:
        return replace(
            self,
            columns=[[cells[i] for i in kept] for cells in self.columns],
            rows=[self.rows[i] for i in kept],
            lines=[self.lines[i] for i in kept],
        )


def read_table(path: str, options: ReaderOptions, wanted: Sequence[str] = ()) -> Table:
    """`wanted` are names that the header should hold, which helps to tell it from a title."""
    source = source_name(path)
    lines, stated = without_wrapping(read_lines(path, options.encoding), options)
    layout = detect(lines, stated, options, wanted)
    if not options.delimiter and layout.delimiter not in (",", NO_DELIMITER):
        words = {mark: f"{word}s" for word, mark in DELIMITERS.items()}
        note(f"{source} is separated by {words.get(layout.delimiter, repr(layout.delimiter))}")
    rows = split(lines, layout.delimiter, source)
    header, rows = _header_and_body(rows, layout, options, source)
    rows = _fitted(rows, header, lines, layout.delimiter, source)
    if not rows:
        raise InputError(f"{source} has a header, but no rows of data")
    rows = _without_summary(rows)
    columns = list(zip(*(row.cells for row in rows), strict=True))
    blank = [j for j, name in enumerate(header) if not name and not any(columns[j])]
    labels = [] if options.no_header else _row_name_columns(header, columns, blank)
    return Table(
        source=source,
        names=[" ".join(name.split()) or f"c{j}" for j, name in enumerate(header)],
        columns=columns,
        rows=range(1, len(rows) + 1),
        lines=[row.line for row in rows],
        row_names=labels,
        blank=blank,
        delimiter=layout.delimiter,
    )


def _row_name_columns(
    header: list[str], columns: Sequence[Sequence[str]], blank: list[int]
) -> list[int]:
    """An unnamed column labels the rows if it is the first, or has distinct words or counts."""
    filled, found = [j for j in range(len(header)) if j not in blank], []
    for j in (j for j in filled if _ROW_NAMES.fullmatch(header[j])):
        labels = {cell for cell in columns[j] if cell.isdecimal() or not is_number(cell)}
        if header[j] or j == filled[0] or len(labels) == len(columns[j]):
            found.append(j)
        else:
            note(f"column {j} has no name, so it is called c{j}")
    return found


def _header_and_body(
    rows: list[Row], layout: Layout, options: ReaderOptions, source: str
) -> tuple[list[str], list[Row]]:
    if not rows:
        raise InputError(
            f"{source} has no rows" + (" after --skip-rows" if options.skip_rows else "")
        )
    if options.no_header:
        return [""] * len(next((row for row in rows if not row.is_comment), rows[0]).cells), rows
    if layout.header is None:
        raise InputError(
            f"{source} has no header: no line above the numbers names each column. Give "
            "--no-header to call the columns c0, c1, ...; or --skip-rows N if the header is on "
            "line N + 1; or --delimiter if the cells are split wrongly"
        )
    line, names = layout.header
    if above := sum(row.line < line for row in rows):
        note(f"took line {line} for the header, and skipped {counted(above, 'line')} above it")
    return [""] * layout.header_is_short + names, [row for row in rows if row.line > line]


def _fitted(
    rows: list[Row], header: list[str], lines: Sequence[str], delimiter: str, source: str
) -> list[Row]:
    """Rows as wide as the header, without comments and without notes below the table."""
    width, named = len(header), Row(0, header).extent or len(header)
    end = len(rows)
    while end > 1 and width > 1 and _is_remark(rows[end - 1], named, delimiter):
        end -= 1
    # Only a gap tells a footnote from a row that was cut short.
    while end < len(rows) and lines[rows[end].line - 2].strip(delimiter + " "):
        end += 1
    kept, skipped = [], [row.line for row in rows[end:]]
    for row in rows[:end]:
        size = len(row.cells)
        if row.is_comment and (size != width or row.cells[0].partition(" ")[0] == "#"):
            skipped.append(row.line)
        elif size == width:
            kept.append(row)
        elif size >= named and row.extent <= width:
            kept.append(Row(row.line, (row.cells + [""] * width)[:width]))
        else:
            cause = ""
            if delimiter == "," and size > width:
                cause = "; a number or a text that holds a comma must be in quotes"
            raise InputError(
                f"{source}, line {row.line} has {counted(size, 'cell')}, "
                f"but the table has {counted(named, 'column')}{cause}"
            )
    if skipped:
        note(
            f"skipped {counted(len(skipped), 'line')} of remarks, the first at line {min(skipped)}"
        )
    return kept


def _is_remark(row: Row, width: int, delimiter: str) -> bool:
    if delimiter == " ":
        return len(row.cells) != width and not row.has_number
    return row.extent == 1 and not row.has_number


def _without_summary(rows: list[Row]) -> list[Row]:
    """A last row that alone is labelled as a total or a mean, and holds one, is no observation."""
    labels = [cell for cell in rows[-1].cells if folded(cell).rstrip(":") in _SUMMARIES]
    if len(rows) < 3 or not labels or any(labels[0] in row.cells for row in rows[:-1]):
        return rows
    kind = _SUMMARIES[folded(labels[0]).rstrip(":")]
    for cells in zip(*(row.cells for row in rows), strict=True):
        for mark in ".,":
            *parts, last = (float(numeral(cell, mark) or 0) for cell in cells)
            expected = sum(parts) / (len(parts) if kind == "means" else 1)
            if last and math.isclose(expected, last, rel_tol=1e-2):
                note(f"skipped line {rows[-1].line}, a row of {kind}")
                return rows[:-1]
    return rows
