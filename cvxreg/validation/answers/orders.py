"""Read the order in which SGD took the rows."""

from __future__ import annotations

from typing import Any

from ...display import quoted
from ...errors import InputError
from ...tables.text import read_lines


def read_order(path: str) -> list[Any]:
    """One list for all the epochs, in a row or a column; or a line for each epoch."""
    blanks = str.maketrans(",;[]", "    ")
    lines = [cells for line in read_lines(path) if (cells := line.translate(blanks).split())]
    for cell in (cell for line in lines for cell in line):
        if not (cell.isascii() and cell.isdecimal() and len(cell) < 19):
            raise InputError(f"{path}: {quoted(cell)} is not a row's position, from 0")
    rows = [list(map(int, line)) for line in lines]
    is_one_list = len(rows) == 1 or all(len(line) == 1 for line in rows)
    return [row for line in rows for row in line] if is_one_list else rows
