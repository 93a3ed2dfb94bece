"""A Parquet file as a table, with the meaning that its types and pandas' metadata give it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from ..display import quoted
from ..errors import InputError
from ..inputs.containers import raw_array
from .columns import Column, Unreadable
from .delimited import ROW_NAMES
from .frames import column_of
from .table import Table
from .text import read_as

_NUMBERS = (pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean)


def read_parquet(data: bytes, source: str) -> Table:
    from pyarrow import parquet

    with read_as("Parquet", source):
        stored = parquet.ParquetFile(pa.BufferReader(data)).read()
        pandas = stored.schema.pandas_metadata or {}
        # An index that only counts the rows is described there, and has no column.
        index = [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]
        # Parquet's own types keep only the categories that are text.
        categorical = [
            each.get("field_name")
            for each in pandas.get("columns", ())
            if each.get("pandas_type") == "categorical"
        ]
    if not stored.num_columns or not stored.num_rows:
        raise InputError(f"{source} has no {'rows' if stored.num_columns else 'columns'}")
    names = stored.column_names
    return Table(
        source,
        names,
        [
            _column(entries, field, f"{source}, column {quoted(field.name)}")
            for field, entries in zip(stored.schema, stored.columns, strict=True)
        ],
        np.arange(1, stored.num_rows + 1),
        row_names=[j for j, name in enumerate(names) if name in index or ROW_NAMES.fullmatch(name)],
        categories=[
            j
            for j, field in enumerate(stored.schema)
            if pa.types.is_dictionary(field.type) or field.name in categorical
        ],
    )


def _column(entries: Any, field: Any, title: str) -> Column:
    """What is neither numbers nor text is taken as its text, so that dates are refused as such."""
    # Arrow knows a library's own type only once that library has registered it.
    unknown = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    kind = getattr(field.type, "extension_name", unknown)
    is_coded = pa.types.is_integer(getattr(field.type, "storage_type", field.type))
    if kind and is_coded and not kind.startswith("arrow."):
        return Unreadable(
            f"{title} has the type {quoted(kind)}, whose values are stored as codes; save it as "
            "text or numbers, or leave it out with --drop"
        )
    try:
        if pa.types.is_dictionary(entries.type):
            entries = entries.cast(entries.type.value_type)
        if pa.types.is_floating(entries.type):
            return column_of(entries.to_numpy(), title)  # It keeps its width, and nulls are NaN.
        if not any(is_kind(entries.type) for is_kind in _NUMBERS):
            entries = [None if entry is None else str(entry) for entry in entries.to_pylist()]
        return column_of(raw_array(entries, title), title)
    except (pa.ArrowException, ArithmeticError, LookupError, ValueError) as error:
        return Unreadable(
            f"{title} holds values that cannot be read ({error}); leave it out with --drop"
        )
