"""Place an answer's numbers by the names of the model's columns."""

from __future__ import annotations

from collections.abc import Iterator

from ...display import counted, quoted, quoted_list
from ...errors import InputError
from . import labels
from .entries import (
    Entry,
    Placed,
    entry_of,
    intercept_among,
    lists_joined,
    one_entry,
    with_ones_column,
)
from .fields import Field, Unreadable
from .labels import Columns


class ByName:
    def __init__(self, fields: list[Field], columns: Columns) -> None:
        self._columns, self._found = columns, dict[int, list[tuple[Field, Entry]]]()
        self._rest: list[Field] = []
        places = []
        for each in _with_numeric_names(lists_joined(fields, columns), columns):
            j, entry = columns.spoken_of(each.label), entry_of(each, columns)
            if j is not None and entry is not None:
                places += [len(self._rest)] * (j not in self._found)
                self._found.setdefault(j, []).append((each, entry))
            else:
                self._rest.append(each)
        names = columns.layout.names
        self._missing = [name for j, name in enumerate(names) if j not in self._found]
        if columns.ones is not None and any(labels.is_intercept(f.label) for f in self._rest):
            self._missing = [name for name in self._missing if name != "1"]
        stems = {stem[0] for j in self._found if (stem := labels.numbered(names[j]))} - {""}
        first, last = min(places, default=0), max(places, default=0)
        #: What looks like one more coefficient.
        self._unknown = [
            each
            for k, each in enumerate(self._rest)
            if each.label and entry_of(each, columns)
            if not (labels.is_intercept(each.label) or labels.is_other(each.label))
            if (labels.numbered(each.label) or [None])[0] in stems
            or columns.category_of(each.label)
            or ((self._missing or first <= k < last) and not labels.may_be_intercept(each.label))
        ]
        self.has_other_names = len(self._unknown) == len(names) > 1
        self.is_complete = not (self._missing or self._unknown) and bool(self._found)
        self.is_meant = any(not labels.may_be_intercept(names[j]) for j in self._found) or any(
            len(each.numbers) > 1 and each.label and not each.is_array
            for each in fields
            if (each.titles and entry_of(each, columns))
            or (columns.named(each.label) is not None and not labels.may_be_intercept(each.label))
        )

    def placed(self) -> Placed:
        columns, names = self._columns, self._columns.layout.names
        least = min(map(len, self._found.values()))
        for j, found in self._found.items():  # All may be printed twice, but not just one.
            if len(found) > least and len({(f.titles, len(f.numbers)) for f, _ in found}) == 1:
                raise Unreadable(f"{quoted(names[j])} is given twice")
        entries = {
            j: one_entry(found, quoted(names[j]), columns.layout.n_rows)
            for j, found in self._found.items()
        }
        intercept = intercept_among(self._rest, columns, columns.layout.has_intercept)
        if columns.ones is not None and columns.ones not in entries and intercept is None:
            raise Unreadable("the intercept has no value that is a number")
        zero = ["0"] * columns.layout.n_rows
        return with_ones_column(
            [entries.get(j, zero) for j in range(len(names))], intercept, columns
        )

    def refusal(self) -> Unreadable:
        columns, count = self._columns, self._columns.layout.n_rows
        for each in (f for f in self._rest if f.numbers):
            category = columns.named(each.label) is None and columns.category_of(each.label)
            if category:
                levels = [n for n in columns.layout.names if n.startswith(f"{category}=")]
                return Unreadable(
                    f"{quoted(each.label)} has no place: the answer seems to have another "
                    f"baseline level of {quoted(category)}, or none. The model has "
                    f"{quoted_list(levels, 6)}; refit with its first level as the baseline, "
                    "or see --keep-levels"
                )
            if columns.named(each.label) is not None and each.label in self._missing:
                return Unreadable(
                    f"{quoted(each.label)} has {counted(len(each.numbers), 'number')}, where the "
                    f"model has {count}" + "; title the right column 'coef'" * (count == 1)
                )
        for each in self._unknown[:1] if len(self._unknown) <= len(self._missing) + 1 else ():
            try:
                columns.names.named(each.label, "a coefficient has no place")
            except InputError as error:
                return Unreadable(str(error))
        if not self._missing:
            return Unreadable(f"the model has no column {quoted(self._unknown[0].label)}")
        return Unreadable(f"there is no coefficient for {quoted_list(self._missing)}")


def _with_numeric_names(fields: list[Field], columns: Columns) -> Iterator[Field]:
    """A name such as 2019 was taken for a number, after any index."""
    count = columns.layout.n_rows
    for each in fields:
        rows = each.rows
        is_named = not each.is_array and all(
            count < len(row) <= count + 2 and row[-count - 1] in columns.layout.names
            for row in rows
        )
        if rows and is_named and columns.named(each.label) is None:
            yield from (Field(row[-count - 1], [row[-count:]]) for row in rows)
        else:
            yield each
