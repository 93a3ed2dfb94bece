"""Print text, tables, JSON and CSV. Users' text stays text in each."""

from __future__ import annotations

import csv
import io
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from functools import cache
from typing import Any, TextIO

from ..display import LOG, Displayed, Table, as_text, printable
from ..saving import strict_json

_RESERVED: ContextVar[TextIO] = ContextVar("stdout")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")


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


def say(*blocks: object) -> None:
    """Write passages, tables and results to standard output, with a blank line between them."""
    parts: list[str | Table] = []
    for block in blocks:
        if isinstance(block, Displayed):
            parts += block._blocks()
        else:
            parts.append(block if isinstance(block, Table) else str(block))
    print(as_text(parts, stdout()), file=stdout())


def note(text: str) -> None:
    """Write to standard error, where decisions and errors go."""
    print(as_text([f"cvxreg: {text}"], sys.stderr), file=sys.stderr)


@contextmanager
def decisions_noted() -> Iterator[None]:
    """Pass on what the library logs, such as how it read a file. Each thing is said once."""
    handler, level = logging.StreamHandler(sys.stderr), LOG.level
    note_once = cache(note)
    handler.emit = lambda record: note_once(record.getMessage())  # type: ignore[method-assign]
    LOG.addHandler(handler)
    LOG.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
        LOG.setLevel(level)


def print_json(document: Any) -> None:
    """Strict JSON: floats round-trip, and infinities and NaN are "inf", "-inf" and "nan"."""
    print(strict_json.dumps(document), file=stdout())


def print_csv(rows: Iterable[Sequence[Any]]) -> None:
    """In UTF-8, which holds any label. Floats round-trip, and no text can become a formula."""
    if isinstance(stream := stdout(), io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8")
    csv.writer(stream, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NEGATIVE.fullmatch(text)
    return "'" + text if is_formula else text
