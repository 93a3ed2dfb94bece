"""Split the rows below a header. Arrow's parser takes those that are plain, which most are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .cells import NO_DELIMITER, Row, split


class Lines(Sequence[str]):
    """A text's lines. Arrow sees them in place, each with its line feed."""

    def __init__(self, text: str) -> None:
        data = text.encode()
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
        offsets = np.concatenate([[0], ends, [len(data)]]).astype(np.int64)
        buffers = map(pa.py_buffer, (offsets, data))
        self.array = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
        self.has_quotes = '"' in text

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [line.removesuffix("\n") for line in self.array[index].to_pylist()]
        return self.array[index].as_py().removesuffix("\n")

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), 256):
            yield from self[first : first + 256]

    def matching(self, pattern: str) -> Any:
        return np.asarray(pc.match_substring_regex(self.array, pattern))


class Body(NamedTuple):
    #: Of the plain rows: each column's cells, and the rows' lines, from 1.
    columns: list[Any]
    lines: Any
    #: The rows that need a closer look, such as comments, notes and those of another width.
    others: list[Row]
    #: The lines, from 1, that start a row with nothing in it.
    blank: list[int]

    def joined(self, rows: list[Row]) -> Body:
        """With these rows, which are as wide, in their places among the plain ones."""
        if not rows:
            return self
        lines = np.append(self.lines, [row.line for row in rows])
        columns = [
            pa.concat_arrays([column, pa.array(cells, column.type)])
            for column, cells in zip(
                self.columns, zip(*(r.cells for r in rows), strict=True), strict=True
            )
        ]
        if (np.diff(lines) < 0).any():
            order = np.argsort(lines)
            columns, lines = [column.take(order) for column in columns], lines[order]
        return self._replace(columns=columns, lines=lines, others=[])


def split_body(lines: Lines, first: int, delimiter: str, width: int, source: str) -> Body:
    """The rows from the line of index `first`."""
    is_plain = _plain_lines(lines, delimiter)
    is_plain[:first] = False
    starts = np.flatnonzero(~is_plain[first:]) + first
    others = split(lines, delimiter, source, starts.tolist())
    for row in others:  # A quoted cell may run over several lines.
        is_plain[row.line : row.line + row.more_lines] = False
    filled = {line for row in others for line in range(row.line, row.line + row.more_lines + 1)}
    blank = [line for line in (starts + 1).tolist() if line not in filled]
    plain = np.flatnonzero(is_plain)
    is_one_run = len(plain) and plain[-1] - plain[0] < len(plain)  # It then needs no copy.
    kept = lines.array.slice(plain[0], len(plain)) if is_one_run else lines.array.take(plain)
    columns, misfits = _parsed(kept, delimiter, width)
    others += split(lines, delimiter, source, plain[misfits].tolist())
    return Body(columns, np.delete(plain, misfits) + 1, sorted(others), blank)


def _plain_lines(lines: Lines, delimiter: str) -> Any:
    """Those that are filled beyond the first cell, are no comment, and quote whole cells."""
    if delimiter == NO_DELIMITER:
        return lines.matching(r"^[!$-~][ !#-~]*\n?$")
    if not delimiter.isascii():
        return np.zeros(len(lines), dtype=bool)
    mark = rf"\x{ord(delimiter):02x}"
    between = r" \t" if delimiter == " " else mark
    is_plain = lines.matching(rf"[{between}][^{between}]*[0-9A-Za-z]")
    is_plain &= ~lines.matching(r'^[\s\pZ"]*#')
    if not lines.has_quotes:
        return is_plain
    if delimiter == " ":
        return is_plain & ~lines.matching('"')
    cell = rf'([^"{mark}]*|"([^"]|"")*")'
    return is_plain & lines.matching(rf"^{cell}({mark}{cell})*\n?$")


def _parsed(lines: Any, delimiter: str, width: int) -> tuple[list[Any], list[int]]:
    """The columns of the lines that are as wide as this, and the places of the other lines."""
    misfits: list[int] = []
    if not len(lines):
        return [pa.array([], pa.string())] * width, misfits
    if delimiter == NO_DELIMITER:
        return [pc.utf8_trim_whitespace(lines).cast(pa.string())], misfits
    if delimiter == " ":
        cells = pc.ascii_split_whitespace(pc.utf8_trim_whitespace(lines))
        space, nothing, end = pa.array([" ", "", "\n"], lines.type)
        lines = pc.binary_join_element_wise(pc.binary_join(cells, space), end, nothing)

    def skip(row: Any) -> str:
        misfits.append(row.number - 1)
        return "skip"

    names = list(map(str, range(width)))
    block = max(1 << 22, 2 * pc.max(pc.binary_length(lines)).as_py(), 4096 * width)
    _, offsets, data = lines.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[lines.offset, lines.offset + len(lines)]]
    table = csv.read_csv(
        pa.BufferReader(data.slice(start, end - start)),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=min(block, 1 << 30)),
        csv.ParseOptions(delimiter=delimiter, invalid_row_handler=skip),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    columns, table = table.columns, None
    for j in range(width):
        columns[j] = pc.utf8_trim_whitespace(columns[j].combine_chunks())
    return columns, misfits
