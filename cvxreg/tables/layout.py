"""Find the delimiter and the header of delimited text."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..inputs.names import folded
from .cells import NO_DELIMITER, Row, rows_from
from .numerals import is_number
from .settings import DELIMITERS, ReaderOptions

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 200_000


@dataclass(frozen=True)
class Layout:
    delimiter: str
    #: None if the first row looks like data.
    header: Row | None
    #: R leaves out the header's cell above the row names.
    header_is_short: bool = False


def unwrapped(text: str, options: ReaderOptions) -> tuple[str, str | None]:
    """Blank the lines that are not the table's, and give the delimiter if it is stated."""
    if options.skip_rows:
        *skipped, rest = (text + "\n").split("\n", options.skip_rows)
        text = "\n" * len(skipped) + rest
    if "`" in text:
        text = re.sub(r"^```+[\w ]*$", "", text, flags=re.MULTILINE)
    if for_excel := re.match(r'"?sep=([^"\n])"?[,;\t ]*$', text, re.MULTILINE):
        text = text[for_excel.end() :]
    return text, options.delimiter or (for_excel[1] if for_excel else None)


def detect(
    lines: Sequence[str], delimiter: str | None, options: ReaderOptions, wanted: Sequence[str]
) -> Layout:
    """The best reading of the first lines. `wanted` are names that the header should hold."""
    sample, keys = _sample(lines), {folded(name) for name in wanted if not is_number(name)}
    if not delimiter and len(set(wanted)) == 1 and _is_one_number_a_line(sample, options):
        delimiter = NO_DELIMITER
    ranked: list[tuple[tuple[int, ...], Layout]] = []
    for candidate in [delimiter] if delimiter else [*DELIMITERS.values(), NO_DELIMITER]:
        rows = _sample_rows(sample, candidate)
        body = _of_usual_width(rows)
        if not body or (len(body[0].cells) == 1 and candidate not in (delimiter, NO_DELIMITER)):
            continue
        numbers = sum(is_number(cell) for row in body for cell in row.cells)
        if candidate == NO_DELIMITER and ranked and numbers < len(body) / 2:
            continue
        layout = Layout(candidate, None)
        if not options.no_header:
            layout = _with_header(
                candidate, rows, body, sample, keys, options.skip_rows is not None
            )
        header = layout.header
        rank = (_holds(header, keys), header is not None, numbers, not layout.header_is_short)
        ranked.append((rank, layout))
    if not ranked:
        return Layout(delimiter or ",", None)
    return max(ranked, key=lambda pair: pair[0])[1]


def _is_one_number_a_line(sample: Sequence[str], options: ReaderOptions) -> bool:
    """Lines such as 1,5 or 1 200 are one cell each, if the fit's file was split in another way."""
    fitted = options.detected.delimiter
    cells = [row.cells[0] for row in _sample_rows(sample, NO_DELIMITER)][not options.no_header :]
    return bool(fitted and cells) and all(is_number(x) and str(fitted) not in x for x in cells)


def first_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """The rows that `detect` looked at."""
    return _sample_rows(_sample(lines), delimiter)


def _sample(lines: Sequence[str]) -> Sequence[str]:
    filled = size = 0
    for k, line in enumerate(lines):
        filled, size = filled + bool(line), size + len(line)
        if filled > _SAMPLE_LINES or (filled > 12 and size > _SAMPLE_CHARACTERS):
            return lines[:k]
    return lines[:]


def _sample_rows(sample: Sequence[str], delimiter: str) -> list[Row]:
    """As many rows as this delimiter can split. The sample may end inside a quoted cell."""
    attempts: list[list[Row]] = [[], []]
    for rows, strict in zip(attempts, (True, False), strict=True):
        try:
            for row in rows_from(sample, delimiter, "", range(len(sample)), strict=strict):
                rows.append(row)
            return rows
        except InputError:
            continue
    return max(attempts, key=len)


def _of_usual_width(rows: list[Row]) -> list[Row]:
    """The rows as wide as most of those with numbers are."""
    every = Counter(len(row.cells) for row in rows)
    numeric = Counter(len(row.cells) for row in rows if row.has_number and not row.is_comment)
    width = max(every, key=lambda width: (numeric[width], every[width], width), default=0)
    return [row for row in rows if len(row.cells) == width]


def _holds(row: Row | None, keys: set[str]) -> bool:
    return row is not None and any(folded(cell) in keys for cell in row.cells)


def _with_header(
    delimiter: str,
    rows: list[Row],
    body: list[Row],
    lines: Sequence[str],
    keys: set[str],
    is_first: bool,
) -> Layout:
    width, extent = len(body[0].cells), max(row.extent for row in body)

    def as_header(row: Row) -> Layout | None:
        row = _without_marker(row, delimiter, width)
        if len(row.cells) >= extent and (row.extent <= width or _holds(row, keys)):
            return Layout(delimiter, row)
        below = [other for other in body if other.line > row.line]
        if len(row.cells) == extent - 1 and _have_row_names(below, delimiter, lines):
            return Layout(delimiter, row, header_is_short=True)
        # The wanted names mark the header even so, and the rows that do not fit it are reported.
        return Layout(delimiter, row) if _holds(row, keys) and row.extent > 1 else None

    if is_first:
        return as_header(rows[0]) or Layout(delimiter, rows[0])

    def is_data(row: Row) -> bool:
        filled = sum(map(bool, row.cells))
        fits = len(row.cells) >= extent and row.extent <= width
        return fits and 2 * filled > extent and row.has_number and not row.is_comment

    above = list(itertools.takewhile(lambda row: not is_data(row), rows))
    data = rows[len(above) :]
    # Export details such as "Rows,100" look like data, so look for the wanted names below them.
    named = [row for row in data if not row.has_number and _holds(row, keys)][:1]
    candidates = above + named + (data[:1] if _is_partly_numeric_header(data, keys) else [])

    def merit(layout: Layout) -> tuple[int, ...]:
        assert layout.header is not None
        names = set(layout.header.cells[1:]) - {""}  # Row names have no name of their own.
        fits = extent - 1 <= len(layout.header.cells) <= width
        holds = _holds(layout.header, keys)
        return holds, fits or not holds, len(names)

    layouts = filter(None, map(as_header, candidates))
    return max(layouts, key=merit, default=Layout(delimiter, None))


def _without_marker(row: Row, delimiter: str, width: int) -> Row:
    """NumPy writes "# " before a header, and NIST "Data:"."""
    first, rest = row.cells[0], row.cells[1:]
    if delimiter == " " and len(rest) == width and (first == "#" or first.endswith(":")):
        return row._replace(cells=rest)
    return row._replace(cells=[first.removeprefix("# "), *rest])


def _have_row_names(rows: list[Row], delimiter: str, lines: Sequence[str]) -> bool:
    """Whether the first cells are row names, and not the halves of numbers such as 1,5."""
    labels = [row.cells[0] for row in rows]
    if not labels or len(set(labels)) < len(labels):
        return False
    if lines[rows[0].line - 1].lstrip().startswith('"') or not any(map(is_number, labels)):
        return True
    if delimiter == ",":
        return len(rows[0].cells) > 2 and labels == [str(k + 1) for k in range(len(labels))]
    return all(label.isdecimal() for label in labels)


def _is_partly_numeric_header(rows: list[Row], keys: set[str]) -> bool:
    """Some columns may be named by years or wavelengths, or by pandas: ",0,1,2"."""
    if len(rows) < 2:
        return False
    first = rows[0].cells
    if first == ["", *map(str, range(len(first) - 1))]:
        return True
    below = {cell for row in rows[1:] for cell in row.cells}
    return _holds(Row(0, [cell for cell in first if cell not in below]), keys)
