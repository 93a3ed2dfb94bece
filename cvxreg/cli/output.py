"""Print text, tables, JSON and CSV. Users' text stays text in each."""

from __future__ import annotations

import csv
import io
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

from ..display import LOG, Table, printable
from ..display import counted as counted
from ..display import number as number
from ..display import quoted as quoted
from ..display import quoted_list as listing  # noqa: F401
from ..saving import strict_json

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

_RESERVED: ContextVar[TextIO] = ContextVar("stdout")


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Drop what others print, such as a solver's complaints, which would spoil JSON or CSV."""
    token = _RESERVED.set(sys.stdout)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        _RESERVED.reset(token)


def stdout() -> TextIO:
    return _RESERVED.get(sys.stdout)


def say(text: object = "") -> None:
    """Write lines to standard output."""
    _write(stdout(), str(text))


def note(text: str) -> None:
    """Write to standard error, where decisions and errors go."""
    _write(sys.stderr, f"cvxreg: {text}")


@contextmanager
def decisions_noted() -> Iterator[None]:
    """Pass on what the library logs, such as how it read a file."""
    handler, level = logging.StreamHandler(sys.stderr), LOG.level
    handler.emit = lambda record: note(record.getMessage())  # type: ignore[method-assign]
    LOG.addHandler(handler)
    LOG.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
        LOG.setLevel(level)


def _write(stream: TextIO, text: str) -> None:
    print(_encodable("\n".join(map(printable, text.split("\n"))), stream), file=stream)


def _encodable(text: str, stream: TextIO) -> str:
    try:
        text.encode(stream.encoding or "utf-8")
    except UnicodeEncodeError:
        for symbol, spelling in _PLAIN.items():
            text = text.replace(symbol, spelling)
    return text


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    """Text is set flush left, and numbers on their decimal points. None is an empty cell."""

    def spelled(cells: Sequence[Any]) -> list[Any]:
        return [_encodable(c, stdout()) if isinstance(c, str) else c for c in cells]

    say(Table(header and spelled(header), list(map(spelled, rows))).text())


def print_json(document: Any) -> None:
    """Strict JSON: floats round-trip, and infinities and NaN are "inf", "-inf" and "nan"."""
    print(strict_json.dumps(document), file=stdout())


def write_csv(stream: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    """Floats round-trip, and no text can become a spreadsheet formula."""
    csv.writer(stream, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
