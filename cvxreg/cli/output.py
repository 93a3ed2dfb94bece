"""Print text, tables, JSON and CSV. Users' text stays text in each."""

from __future__ import annotations

import csv
import json
import math
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TextIO

#: For a terminal or a pipe whose encoding lacks the mathematical symbols.
_PLAIN = {
    "θᵀθ": "theta'theta",
    "θ": "theta",
    "λ": "lam",
    "Σ": "sum",
    "ᵀ": "'",
    "ᵢ": "_i",
    "ⱼ": "_j",
    "²": "^2",
    "₀": "_0",
    "₁": "_1",
    "‖": "||",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "−": "-",
    "·": "*",
    "…": "...",
    "∞": "inf",
}


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey: control characters are spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(text: object = "") -> None:
    """Write lines to standard output."""
    _write(sys.stdout, str(text))


def note(text: str) -> None:
    """Write to standard error, where decisions and errors go."""
    _write(sys.stderr, f"cvxreg: {text}")


def _write(stream: TextIO, text: str) -> None:
    print(_encodable("\n".join(map(printable, text.split("\n"))), stream), file=stream)


def _encodable(text: str, stream: TextIO) -> str:
    try:
        text.encode(stream.encoding or "utf-8")
    except UnicodeEncodeError:
        for symbol, spelling in _PLAIN.items():
            text = text.replace(symbol, spelling)
    return text


def number(value: float) -> str:
    """The shortest text that names this float."""
    return repr(float(value)).removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, quoted and cut short."""
    listed = list(names)
    shown = ", ".join(map(quoted, listed[:most]))
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most:,} more"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    """Text is set flush left, and numbers on their decimal points. None is an empty cell."""
    body = [list(row) for row in rows]
    columns = [_column(cells) for cells in zip(*body, strict=True)]
    if header is not None:
        filled = columns or [[] for _ in header]
        columns = [[_cell(title), *cells] for title, cells in zip(header, filled, strict=True)]
    widths = [max(map(_width, column)) for column in columns]
    lines = [list(line) for line in zip(*columns, strict=True)]
    if header is not None:
        lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        padded = (cell + " " * (w - _width(cell)) for cell, w in zip(line, widths, strict=True))
        say("  ".join(padded).rstrip())


def _column(values: Sequence[Any]) -> list[str]:
    cells = [_cell(value) for value in values]
    points = {
        k: len(cells[k].partition(".")[0].partition("e")[0])
        for k, value in enumerate(values)
        if isinstance(value, int | float) and not isinstance(value, bool)
    }
    point = max(points.values(), default=0)
    return [" " * (point - points.get(k, point)) + cell for k, cell in enumerate(cells)]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = number(value) if isinstance(value, float) else printable(str(value))
    return _encodable(text, sys.stdout)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def print_json(document: Any) -> None:
    """Strict JSON: floats round-trip, and infinities and NaN are "inf", "-inf" and "nan"."""
    print(json.dumps(_jsonable(document), indent=2, allow_nan=False))


def _jsonable(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _jsonable(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_jsonable(entry) for entry in value]
    if isinstance(value, Fraction | Decimal):
        value = float(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def write_csv(stream: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    """Floats round-trip, and no text can become a spreadsheet formula."""
    csv.writer(stream, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
