"""Take the entries and names out of any container, unchanged, without importing its library.

NumPy's own conversion gives all entries one type, which rounds large integers beside floats, and
it drops masks. So tables and lists are taken apart, and NumPy gets only parts of one type.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from numbers import Number
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ..errors import InputError
from .dask_data import is_dask, is_dask_table, is_lazy, loaded

Index = tuple[int, ...]

#: NumPy's limit on dimensions. A list that holds itself ends here.
_MAX_DEPTH = 64

_SCALARS = (int, float, str, bytes, np.generic, Number, fmpq)


def place(name: str, index: Index) -> str:
    """How a message names an entry: X[3, 1]."""
    return f"{name}[{', '.join(map(str, index))}]" if index else name


@dataclass(frozen=True)
class Frame:
    """A table of any library: its labels, and the column at each position."""

    labels: Sequence[Any]
    column: Callable[[int], Any]

    def take(self, spots: Sequence[int]) -> "Frame":
        return Frame([self.labels[j] for j in spots], lambda j: self.column(spots[j]))

    def names(self, name: str) -> tuple[str, ...] | None:
        """Its labels, if they are all text, so that they stand for a model's columns."""
        if not all(isinstance(label, str) for label in self.labels):
            return None
        if len(set(self.labels)) < len(self.labels):
            raise InputError(f"{name} names the same column twice")
        return tuple(self.labels)

    def arrays(self, name: str, read: Callable[[Any, str], Any]) -> list[Any]:
        """Each column through `read`, as vectors of one length."""
        if not self.labels:
            raise InputError(f"{name} has no columns")
        arrays = []
        for j, label in enumerate(self.labels):
            where = f"{name}[{label!r}]"
            arrays.append(read(self.column(j), where))
            if arrays[j].ndim > 1:
                raise InputError(f"{where} holds lists or records, not numbers")
            if arrays[j].ndim == 0 or len(arrays[j]) != len(arrays[0]):
                raise InputError(f"{where} must have one entry for each row")
        return arrays


def _has(value: Any, *attributes: str) -> bool:
    # On the type, since a frame offers its columns as attributes.
    return all(hasattr(type(value), attribute) for attribute in attributes)


def as_frame(value: Any) -> Frame | None:
    """Anything with labelled columns as a `Frame`, and anything else as None."""
    if isinstance(value, Frame):
        return value
    if isinstance(value, np.ndarray):
        fields = value.dtype.names
        return _by_label(value, fields) if fields and value.ndim == 1 else None
    if is_dask(value):
        if not _has(value, "columns", "iloc"):
            return None
        whole = cache(lambda: loaded(value, "the frame"))  # Only if a column is read, and once.
        return Frame(list(value.columns), lambda j: whole().iloc[:, j])
    if _has(value, "columns", "iloc"):  # pandas
        return Frame(list(value.columns), lambda j: value.iloc[:, j])
    if _has(value, "columns", "to_series"):  # Polars
        return Frame(list(value.columns), value.to_series)
    if _has(value, "struct") and getattr(value.dtype, "fields", None):  # Polars' records
        return as_frame(value.struct.unnest())
    if _has(value, "column_names", "column"):  # Arrow
        return Frame(value.column_names, value.column)
    if _has(value, "data_vars"):  # xarray's Dataset
        return _by_label(value, value.data_vars)
    if _has(value, "dims", "indexes") and value.ndim == 2:  # xarray's DataArray
        labels = list(value.indexes.get(value.dims[1], ()))
        if labels and all(isinstance(label, str) for label in labels):
            return Frame(labels, lambda j: value.variable[:, j])
    if hasattr(value, "__array__") and not _has(value, "collect") and not is_lazy(value):
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            frame = _by_label(value, value.columns)
            if isinstance(frame.labels[0], str) and np.ndim(frame.column(0)) == 1:
                return frame
    return None


def _by_label(table: Any, labels: Any) -> Frame:
    listed = list(labels)
    return Frame(listed, lambda j: table[listed[j]])


def is_frame(value: Any) -> bool:
    """Whether this is a table with labelled columns."""
    return as_frame(value) is not None


def is_categorical(column: Any) -> bool:
    """Whether a frame's column has its library's type for categories."""
    kind = str(getattr(column, "dtype", getattr(column, "type", "")))
    return kind.lower().startswith(("categor", "enum", "dictionary"))


def given_names(value: Any) -> tuple[str, ...] | None:
    """The column names that a frame or a feature matrix carries."""
    if (frame := as_frame(value)) is not None:
        return tuple(map(str, frame.labels))
    is_series = _has(value, "to_frame") or _has(value, "to_series")
    if is_series and isinstance(name := getattr(value, "name", None), str) and name:
        if is_dask_table(value):
            return (name,)
        return (name,) if len(value.shape) == 1 == raw_array(value[:1], name).ndim else None
    return getattr(value, "names", None) if isinstance(value, np.ndarray) else None


def raw_array(value: Any, name: str) -> Any:
    """An array of the entries as they are. NumPy alone would round [0.5, 2**53 + 1]."""
    if not is_frame(value):
        if _has(value, "collect"):
            raise InputError(f"{name} is a lazy frame; call its collect() first")
        if isinstance(value, Mapping | Iterator | Set):
            kind = type(value).__name__
            raise InputError(f"{name} must be an array, a data frame or a list, not a {kind}")
    entries = _entries(value, name, ())
    if isinstance(entries, np.ndarray):
        return entries
    try:
        array = np.array(entries, dtype=object)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.ndim == 1 and len(array) and isinstance(array[0], list | tuple | np.ndarray):
        lengths = [len(row) if isinstance(row, list | tuple | np.ndarray) else 1 for row in array]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), 0)
        raise InputError(
            f"the rows of {name} differ in length: row 0 has {lengths[0]} entries "
            f"and row {row} has {lengths[row]}"
        )
    return array


def _entries(value: Any, name: str, index: Index) -> Any:
    """A plain array, a single entry, or nested lists that NumPy can join without changing them."""
    if isinstance(value, list | tuple):
        if all(issubclass(kind, _SCALARS) for kind in set(map(type, value))):
            return value
        if len(index) > _MAX_DEPTH:
            raise InputError(f"{name} is nested too deeply")
        parts = (_entries(part, name, (*index, i)) for i, part in enumerate(value))
        return [_objects(part)[()] if isinstance(part, np.ndarray) else part for part in parts]
    if isinstance(value, _SCALARS):
        return np.asarray(value) if isinstance(value, np.generic) and not index else value
    if (frame := as_frame(value)) is not None:
        columns = frame.arrays(place(name, index), raw_array)
        is_mixed = len({column.dtype for column in columns}) > 1
        return np.column_stack(list(map(_objects, columns)) if is_mixed else columns)
    try:
        opened = _opened(loaded(value, place(name, index)))  # Dask's own conversion drops masks.
    except (MemoryError, Warning):
        raise
    except Exception as error:  # Each library has its own kinds.
        where, kind = place(name, index), type(value).__name__
        raise InputError(f"{where} is a {kind} that cannot be read: {error}") from error
    if not isinstance(opened, np.ndarray):
        return value if opened is None else _entries(opened, name, index)
    if opened.dtype.names is None and np.ma.is_masked(opened):
        index += tuple(np.argwhere(np.ma.getmaskarray(opened))[0].tolist())
        raise InputError(f"{place(name, index)} is masked; drop the row or fill it in")
    return np.asarray(opened)


def _objects(array: Any) -> Any:
    if array.dtype.kind in "MmV":  # astype would turn dates into integers, and records into rows.
        return np.fromiter(array.flat, dtype=object).reshape(array.shape)
    return array.astype(object, copy=False)


def _opened(value: Any) -> Any:
    """A container as an array, with its mask, or as a list. None for anything else."""
    if isinstance(value, np.ndarray):
        return value
    kind = str(getattr(value, "dtype", getattr(value, "type", "")))
    if _has(value, "to_pylist", "null_count") and (
        value.null_count or not re.fullmatch(r"u?int\d+|float|double|bool", kind)
    ):
        return value.to_pylist()  # Arrow's conversion can put a number in the place of a null.
    if "Int128" in kind:
        return value.to_list()  # Polars has it, and NumPy does not.
    if any(hasattr(value, f"__array{way}__") for way in ("", "_interface", "_struct")):
        return _converted(value, kind)
    with suppress(TypeError):
        return np.asarray(memoryview(value))
    is_list = _has(value, "__len__", "__getitem__") and not isinstance(value, Mapping)
    return list(value) if is_list and not sparse.issparse(value) else None


def _converted(value: Any, kind: str) -> Any:
    """The container's own conversion, unless it may have rounded entries to make floats."""
    array = np.asanyarray(value)
    if (
        array.dtype.kind != "f"
        or (kind and not re.search("int|decimal", kind, re.IGNORECASE))
        or np.ma.is_masked(array)
        or np.isnan(array).any()  # Integers with gaps, which the caller names.
        or np.may_share_memory(array, np.asanyarray(value))  # These floats are what it stores.
    ):
        return array
    try:
        entries = np.asarray(value, dtype=object)
    except (TypeError, ValueError):
        entries = array.astype(object)
    large = np.isfinite(array) & (abs(array) >= 2 ** (np.finfo(array.dtype).nmant + 1))
    if any(isinstance(entry, float | np.floating) for entry in entries[large]):
        raise ValueError("its floats may be rounded integers; pass a NumPy array or a list")
    return entries
