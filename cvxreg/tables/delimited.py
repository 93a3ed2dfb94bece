"""Delimited text as a table: the rows of data, without titles, remarks and totals."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..display import counted, note
from ..errors import InputError
from ..inputs.names import folded
from .body import Body, Lines, split_body
from .cells import NO_DELIMITER, Row
from .columns import MISSING_NUMBER, Text
from .layout import Layout, detect, first_rows, unwrapped
from .numerals import is_number, numeral
from .settings import DELIMITERS, ReaderOptions
from .table import Table

#: What R, pandas and readr call a column of row names when they write it out again.
ROW_NAMES = re.compile(r"|row\.?names|Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d__")
_SUMMARIES = dict.fromkeys(("total", "totals", "grand total", "sum"), "totals")
_SUMMARIES |= dict.fromkeys(("mean", "average"), "means")


def read_delimited(text: str, source: str, options: ReaderOptions, wanted: Sequence[str]) -> Table:
    text, stated = unwrapped(text, options)
    lines = Lines(text)
    del text
    layout = detect(lines, stated, options, wanted)
    if not options.delimiter and layout.delimiter not in (",", NO_DELIMITER):
        words = {mark: f"{word}s" for word, mark in DELIMITERS.items()}
        note(f"{source} is separated by {words.get(layout.delimiter, repr(layout.delimiter))}")
    header, first = _header(lines, layout, options, source)
    body = split_body(lines, first, layout.delimiter, len(header), source)
    for row in [row for row in body.others if row.more_lines][:1]:
        last = row.line + row.more_lines
        note(f"took lines {row.line} to {last} for one row, as a quoted cell runs over them")
    body = body.joined(_fitted(body, header, lines, layout.delimiter, source))
    if not len(body.lines):
        raise InputError(f"{source} has a header, but no rows of data")
    _note_empty_rows(body, lines, layout.delimiter)
    columns = list(map(Text, body.columns))
    blank = [j for j, name in enumerate(header) if not name and columns[j].is_blank()]
    table = Table(
        source=source,
        names=[" ".join(name.split()) or f"c{j}" for j, name in enumerate(header)],
        columns=columns,
        rows=np.arange(1, len(body.lines) + 1),
        lines=body.lines,
        blank=blank,
        delimiter=layout.delimiter,
    )
    if not options.no_header:
        table = replace(table, row_names=_row_name_columns(header, columns, blank))
    return _without_summary(table)


def _note_empty_rows(body: Body, lines: Lines, delimiter: str) -> None:
    """These may be observations with every value missing. A bare line is one only in one column."""
    is_one_column = len(body.columns) == 1
    empty = [
        line
        for line in body.blank
        if delimiter in lines[line - 1].strip(" ") or (is_one_column and line < body.lines[-1])
    ]
    if empty:
        note(f"skipped {counted(len(empty), 'row')} with no values, the first at line {empty[0]}")


def _row_name_columns(header: list[str], columns: list[Text], blank: list[int]) -> list[int]:
    """An unnamed column labels the rows if it is the first, or has distinct words or counts."""

    def are_labels(column: Text) -> bool:
        cells, places = column.distinct()
        return len(cells) == len(places) and all(x.isdecimal() or not is_number(x) for x in cells)

    filled, found = [j for j in range(len(header)) if j not in blank], []
    for j in (j for j in filled if ROW_NAMES.fullmatch(header[j])):
        if header[j] or j == filled[0] or are_labels(columns[j]):
            found.append(j)
        else:
            note(f"column {j} has no name, so it is called c{j}")
    return found


def _header(
    lines: Lines, layout: Layout, options: ReaderOptions, source: str
) -> tuple[list[str], int]:
    """The names, and the index of the first line below them."""
    rows = first_rows(lines, layout.delimiter)
    if not rows:
        split_body(lines, 0, layout.delimiter, 1, source)  # Names a quote that is left open.
        raise InputError(
            f"{source} has no rows" + (" after --skip-rows" if options.skip_rows else "")
        )
    if options.no_header:
        return [""] * len(next((row for row in rows if not row.is_comment), rows[0]).cells), 0
    if layout.header is None:
        raise InputError(
            f"{source} has no header: no line above the numbers names each column. Give "
            "--no-header to call the columns c0, c1, ...; or --skip-rows N if the header is on "
            "line N + 1; or --delimiter if the cells are split wrongly"
        )
    line, names, more_lines = layout.header
    if above := sum(row.line < line for row in rows):
        note(f"took line {line} for the header, and skipped {counted(above, 'line')} above it")
    return [""] * layout.header_is_short + names, line + more_lines


def _fitted(
    body: Body, header: list[str], lines: Sequence[str], delimiter: str, source: str
) -> list[Row]:
    """The other rows, as wide as the header, without comments and without notes below the table."""
    rows, width, named = body.others, len(header), Row(0, header).extent or len(header)
    end, last = len(rows), body.lines[-1] if len(body.lines) else min(rows, default=[0])[0]
    while (
        end
        and width > 1
        and rows[end - 1].line > last
        and _is_remark(rows[end - 1], named, delimiter)
    ):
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


def _without_summary(table: Table) -> Table:
    """A last row that alone is labelled as a total or a mean, and holds one, is no observation."""
    count = len(table.rows) - 1
    words = [folded(column.cell(count)).rstrip(":") for column in table.columns]
    j = next((j for j, word in enumerate(words) if word in _SUMMARIES), None)
    if count < 2 or j is None:
        return table
    above, kind = table.take(np.arange(count)), _SUMMARIES[words[j]]
    if table.columns[j].cell(count) in (labels := above.columns[j].distinct()[0]):
        return table
    numbers = [k for k, word in enumerate(words) if is_number(word)]
    held = sum(_sums_up(above, k, table.columns[k].cell(count), kind) for k in numbers)
    least: float = 1
    if j not in table.row_names and any(labels) and not above.columns[j].has_number():
        # Among words, "average" may be a level, and any one cell may be near its column's mean.
        least = max(2, len(numbers)) if kind == "means" else max(1, len(numbers) / 2)
    if held >= least:
        note(f"skipped line {table.lines[-1]}, a row of {kind}")
        return above
    if held:
        note(f"took line {table.lines[-1]} for data; if it is a row of {kind}, delete it")
    return table


def _sums_up(table: Table, column: int, cell: str, kind: str) -> bool:
    """Whether the cell is the column's total or mean, up to rounding."""
    rows = np.delete(np.arange(len(table.rows)), table.columns[column].gaps(MISSING_NUMBER))
    filled = replace(table, columns=[table.columns[column].take(rows)], names=[""])
    for mark in ".," if len(rows) else "":
        with suppress(InputError), np.errstate(all="ignore"):
            (values,), stated = (
                filled.numbers([0], mark, "nearest"),
                float(numeral(cell, mark) or 0),
            )
            expected = values.mean() if kind == "means" else values.sum()
            if stated and abs(expected - stated) <= 1e-2 * abs(expected):
                return True
    return False
