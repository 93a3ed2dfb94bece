"""Refer to columns by position or by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ..arithmetic.rounding import ZERO, rational
from ..arithmetic.vectors import Exact, vector
from ..display import did_you_mean
from ..errors import InputError
from ..frozen import Frozen
from .numbers import exact_array, exact_number, is_whole, plain, require_non_negative

Column = int | str


class ColumnNames(tuple[str, ...]):
    """Names of columns that were made of a table, with the `tables.design.Design` that made them.

    The design travels with the names, from the matrix to the loss and to its solutions.
    """

    design: Any

    def __new__(cls, names: Iterable[str], design: Any = None) -> "ColumnNames":
        made = super().__new__(cls, names)
        made.design = design
        return made


def design_of(names: Any) -> Any:
    return names.design if isinstance(names, ColumnNames) else None


def column_groups(names: Sequence[str]) -> dict[str, list[int]]:
    """The positions of each term's columns: a category's dummies, or one column of its own."""
    design, spots = design_of(names), {name: j for j, name in enumerate(names)}
    if design is None:
        return {name if spots[name] == j else f"[{j}]": [j] for j, name in enumerate(names)}
    groups = {term: [spots[x] for x in own if x in spots] for term, own in design.groups.items()}
    return {term: group for term, group in groups.items() if group}


def column_names(names: Any, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple([f"x{j}" for j in range(count)])
    if (
        isinstance(names, str | set | frozenset)
        or not hasattr(names, "__len__")
        or len(names) != count
    ):
        raise InputError(f"names must list one name for each of the {count} columns, in order")
    return names if isinstance(names, ColumnNames) else tuple(map(str, names))


def as_column(value: Any, where: str) -> Column:
    if isinstance(value, str):
        return str(value)
    if is_whole(value):
        return int(value)
    raise InputError(f"{where} has {value!r}, which is neither a column's position nor its name")


def as_columns(values: Any, where: str) -> tuple[Column, ...]:
    """From one column or several."""
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    return tuple(as_column(value, where) for value in values)


def position(column: Column, names: Sequence[str], where: str) -> int:
    if isinstance(column, int):
        if not 0 <= column < len(names):
            raise InputError(
                f"{where} has column {column}, but the positions are 0 to {len(names) - 1}"
            )
        return column
    if names.count(column) > 1:
        raise InputError(f"{where} has {column!r}, the name of several columns; give a position")
    if column not in names:
        hint = did_you_mean(column, names)
        raise InputError(f"{where} has {column!r}, but no column has that name{hint}")
    return names.index(column)


def expanded(columns: Iterable[Column], names: Sequence[str]) -> list[Column]:
    """With each category's name replaced by those of its dummies."""
    columns = list(columns)
    if design_of(names) is None or all(isinstance(x, int) or x in names for x in columns):
        return columns
    groups = {term: [names[j] for j in own] for term, own in column_groups(names).items()}
    return [name for x in columns for name in (groups.get(x, [x]) if isinstance(x, str) else [x])]


def positions(columns: Iterable[Column], names: Sequence[str], where: str) -> list[int]:
    return [position(column, names, where) for column in expanded(columns, names)]


def as_mapping(value: Any) -> Mapping[Any, Any] | None:
    """A dict, or a pandas Series indexed by names, as a mapping. Anything else gives None."""
    if isinstance(value, Mapping) and not sparse.issparse(value):
        return value
    if hasattr(value, "iloc") and value.ndim == 1 and all(isinstance(k, str) for k in value.index):
        if not value.index.is_unique:
            raise InputError("a Series names the same column twice")
        return dict(value.items())
    return None


class PerColumn(Frozen):
    """A number for each column: one for all, a vector, or a mapping from some of the columns."""

    def __init__(
        self, value: Any, where: str, *, allow_infinite: bool = False, signed: bool = True
    ) -> None:
        self.where = where
        mapping = as_mapping(value)
        self._keys = None if mapping is None else tuple(as_column(key, where) for key in mapping)
        if mapping is not None:
            for key, entry in mapping.items():
                if exact_number(entry, f"{where}[{key!r}]", allow_infinite) < 0 and not signed:
                    raise InputError(f"{where}[{key!r}] is {entry}; it must not be negative")
            value = list(mapping.values())
        values = exact_array(value, where, allow_infinite)
        if values.ndim > 1:
            raise InputError(f"{where} must be a number or a vector, but has shape {values.shape}")
        if not signed:
            require_non_negative(values, where)
        self._values = values.copy()

    @property
    def given(self) -> Any:
        """The value as a plain number, list or dict, fit to be passed in again."""
        entries = [x if isinstance(x, float) else plain(x) for x in self._values.ravel().tolist()]
        if self._keys is not None:
            return dict(zip(self._keys, entries, strict=True))
        return entries if self._values.ndim else entries[0]

    def resolve(self, names: Sequence[str], default: Any) -> list[fmpq | None]:
        """One rational for each column. ±inf becomes None."""
        entries = [
            None if isinstance(x, float) and np.isinf(x) else rational(x) for x in self._values.flat
        ]
        if self._keys is not None:
            pairs = [
                (j, entry)
                for key, entry in zip(self._keys, entries, strict=True)
                for j in positions([key], names, self.where)
            ]
            if len(by_position := dict(pairs)) < len(pairs):
                raise InputError(f"{self.where} gives the same column twice")
            return [by_position.get(j, default) for j in range(len(names))]
        if self._values.ndim and len(entries) != len(names):
            raise InputError(
                f"{self.where} has {len(entries)} entries, but X has {len(names)} columns"
            )
        return entries if self._values.ndim else entries * len(names)

    def exact(self, names: Sequence[str]) -> Exact:
        """Finite numbers as an array, with zeros by default. Floats take no step of Python each."""
        if self._keys is None and self._values.shape == (len(names),):
            return self._values
        return vector(self.resolve(names, ZERO))

    def holds(self, value: float) -> bool:
        return any(isinstance(x, float) and x == value for x in self._values.flat)
