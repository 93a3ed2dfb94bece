"""Split lines of delimited text into rows of cells."""

import csv
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import InputError
from .numerals import is_number

#: A file of one column is split on a character that `cleaned` has removed.
NO_DELIMITER = "\0"


class Row(NamedTuple):
    line: int
    cells: list[str]
    #: How many further lines a quoted cell runs over.
    more_lines: int = 0

    @property
    def extent(self) -> int:
        """The number of cells, without the empty ones at the end."""
        size = len(self.cells)
        while size and not self.cells[size - 1]:
            size -= 1
        return size

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))


def split(lines: Sequence[str], delimiter: str, source: str, starts: Sequence[int]) -> list[Row]:
    """The rows that start at these lines' indices and are not blank, with their cells unpadded."""
    try:
        return list(rows_from(lines, delimiter, source, starts, strict=True))
    except InputError:
        # Padding after a closing quote is harmless. A quote left open swallows rows.
        return list(rows_from(lines, delimiter, source, starts, strict=False))


def rows_from(
    lines: Sequence[str], delimiter: str, source: str, starts: Sequence[int], *, strict: bool
) -> Iterator[Row]:
    at = 0

    def following() -> str:
        nonlocal at
        if at == len(lines):
            return ""
        line, at = lines[at], at + 1
        return (line.replace("\t", " ").strip() if delimiter == " " else line) + "\n"

    reader = csv.reader(
        iter(following, ""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    for start in starts:
        if start < at:
            continue
        at = start
        try:
            cells = next(reader)
        except csv.Error:
            raise InputError(
                f"{source}, line {start + 1}: a field is longer than the limit, "
                f"{csv.field_size_limit():,} characters, or a quote is not closed"
            ) from None
        if not strict and any("\n" in cell for cell in cells):
            raise InputError(f"{source}, line {start + 1}: a quote is opened and not closed")
        cells = list(map(str.strip, cells))
        # In a file of one column, "" is a missing value and not a blank row.
        if any(cells) or (delimiter == NO_DELIMITER and '"' in lines[start]):
            yield Row(start + 1, cells, at - start - 1)
