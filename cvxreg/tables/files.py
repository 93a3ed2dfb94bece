"""A file of any format as a table. The format shows in its content, and not in its name."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from ..display import note, quoted, quoted_list
from ..errors import InputError
from ..extras import require
from ..model.containers import Frame
from ..model.names import folded
from .columns import Column, Sparse, Stored
from .delimited import ROW_NAMES, read_delimited
from .frames import frame_table
from .settings import ReaderOptions
from .table import Table
from .text import PARQUET, ZIP, cleaned, decoded, read_bytes, source_name

#: LIBSVM's columns are made one by one, however few entries they have.
MAX_INDEX = 200_000

_LIBSVM_ROW = re.compile(r"[-+]?[\d.][-+\d.eE,]*(\s+qid:\d+)?(\s+\d+:[-+.\w]+)*")


def read_table(path: str, options: ReaderOptions, wanted: Sequence[str] = ()) -> Table:
    """`wanted` are names that the header should hold, which helps to tell it from a title."""
    source, data = source_name(path), read_bytes(path)
    if data.startswith(ZIP):
        return _workbook(data, source, options, wanted)
    if data.startswith(PARQUET) and data.endswith(PARQUET):
        return _parquet(data, source)
    text = [decoded(data, source, options.encoding)]
    del data  # It is as large as the text, which the reader frees in its turn.
    if options.delimiter is None and _is_libsvm(text[0]):
        return _libsvm(text.pop(), source, wanted)
    return read_delimited(text.pop(), source, options, wanted)


@contextmanager
def _read_as(kind: str, source: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own kinds.
        raise InputError(f"cannot read {source} as {kind}: {error}") from None


def _workbook(data: bytes, source: str, options: ReaderOptions, wanted: Sequence[str]) -> Table:
    """A sheet has titles, notes and totals as a text file has, so it is read as one."""
    openpyxl, text = require("openpyxl", "Reading .xlsx"), io.StringIO()
    with _read_as("an .xlsx spreadsheet", source):
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # Some programs state them wrongly.
        title = _sheet_title(sheets, source, options.sheet, wanted)
        rows = list(sheets[title].iter_rows(values_only=True))
    width = max(map(len, rows), default=0)
    csv.writer(text, lineterminator="\n").writerows(
        ["" if cell is None else " ".join(str(cell).split()) for cell in row]
        + [""] * (width - len(row))
        for row in rows
    )
    table = read_delimited(
        cleaned(text.getvalue()), source, replace(options, delimiter=","), wanted
    )
    has_floats = any(isinstance(cell, float) for row in rows for cell in row)
    return replace(table, mark="." if has_floats else None)


def _sheet_title(
    sheets: dict[str, Any], source: str, stated: str | None, wanted: Sequence[str]
) -> str:
    """By default the first sheet that has a wanted name near its top, or else the first."""
    if stated is not None:
        if stated not in sheets:
            raise InputError(
                f"{source} has no sheet {quoted(stated)}; it has {quoted_list(sheets)}"
            )
        return stated
    keys = set(map(folded, wanted))

    def has_name(title: str) -> bool:
        rows = sheets[title].iter_rows(max_row=50, values_only=True)
        return any(isinstance(cell, str) and folded(cell) in keys for row in rows for cell in row)

    title = next(filter(has_name, sheets), next(iter(sheets)))
    if len(sheets) > 1:
        note(f"read the sheet {quoted(title)} of {source} (--sheet overrides)")
    return title


def _parquet(data: bytes, source: str) -> Table:
    from pyarrow import parquet

    with _read_as("Parquet", source):
        stored = parquet.ParquetFile(pa.BufferReader(data)).read()
    kinds = (pa.types.is_temporal, pa.types.is_nested, pa.types.is_binary)

    def column(j: int) -> object:
        """What is neither numbers nor text is refused as text would be, if the fit needs it."""
        entries = stored.column(j)
        if not any(is_kind(entries.type) for is_kind in kinds):
            return entries
        return [None if entry is None else str(entry) for entry in entries.to_pylist()]

    table = frame_table(Frame(stored.column_names, column), source)
    labels = [j for j, name in enumerate(table.names) if ROW_NAMES.fullmatch(name)]
    return replace(table, rows=table.rows + 1, row_names=labels, is_frame=False)


def _is_libsvm(text: str) -> bool:
    lines = [line.partition("#")[0].strip() for line in text[: 1 << 20].split("\n")[:50]]
    lines = list(filter(None, lines[:-1] or lines))  # The last may be cut short.
    lines = [line if len(line) < 2000 else line[:2000].rpartition(" ")[0] for line in lines]
    return all(map(_LIBSVM_ROW.fullmatch, lines)) and any(":" in line for line in lines)


def _libsvm(text: str, source: str, wanted: Sequence[str]) -> Table:
    """The label is c0, and index k is ck, so that two files agree whatever entries they lack."""
    datasets = require("sklearn.datasets", "Reading LIBSVM's format")
    with _read_as("LIBSVM's format", source):
        X, y = datasets.load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    last = max([X.shape[1] - 1, *(int(x[1:]) for x in wanted if re.fullmatch(r"c\d{1,9}", x))])
    if last > MAX_INDEX:
        raise InputError(f"{source} has the index {last:,}; the limit is {MAX_INDEX:,}")
    X = sparse.csc_array(X)
    X.resize(len(y), last + 1)
    indices = range(0 if X.indptr[1] or "index0" in wanted else 1, last + 1)
    note(f"read {source} in LIBSVM's format: the label is c0, and index k is ck")
    columns: list[Column] = [
        Stored(y, f"{source}'s label"),
        *(Sparse(X[:, k : k + 1]) for k in indices),
    ]
    names = ["c0", *(f"c{k}" if k else "index0" for k in indices)]
    return Table(source, names, columns, np.arange(1, len(y) + 1))
