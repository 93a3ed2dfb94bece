"""Named columns, from a file or a frame, and their numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ..display import counted, note, quoted, quoted_list
from ..errors import InputError
from ..inputs.names import Names
from .columns import MISSING_NUMBER, Column, Rounding
from .numerals import decimal_mark, is_number


@dataclass(frozen=True, eq=False)
class Table:
    #: The file's name, or the argument's.
    source: str
    names: Sequence[str]
    columns: Sequence[Column]
    #: Each row's number among the source's rows of data: from 1 in a file, and from 0 in a frame.
    rows: Any
    #: Each row's line, from 1, if the file has lines.
    lines: Any = None
    #: Positions of the columns that label the rows.
    row_names: Sequence[int] = ()
    #: Positions of the columns that have neither a name nor a value.
    blank: Sequence[int] = ()
    #: None where the source has types of its own, and so its own way to mark a missing value.
    delimiter: str | None = None
    #: The decimal mark, where we spelled the numbers ourselves.
    mark: str | None = None
    is_frame: bool = False
    #: Positions of the columns whose type says that they are categories.
    categories: Sequence[int] = ()
    #: Its title, in a workbook.
    sheet: str | None = None

    @cached_property
    def lookup(self) -> Names:
        return Names(self.names, self.source)

    def title(self, column: int) -> str:
        """How a message names a column."""
        name = quoted(self.names[column])
        return f"{self.source}[{name}]" if self.is_frame else f"{self.source}, column {name}"

    def place(self, column: int, row: int) -> str:
        if self.is_frame:
            return f"{self.title(column)}[{self.rows[row]}]"
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"{self.title(column)}, row {self.rows[row]}{line}"

    def refuse(self, column: int, row: int, reason: str) -> NoReturn:
        cell = quoted(self.columns[column].cell(row))
        raise InputError(f"{self.place(column, row)}: {cell} {reason}")

    def take(self, kept: Any) -> Table:
        return replace(
            self,
            columns=[column.take(kept) for column in self.columns],
            rows=self.rows[kept],
            lines=None if self.lines is None else self.lines[kept],
        )

    def complete(self, marks: Mapping[int, frozenset[str]], drop_missing: bool) -> Table:
        """Without missing values in these columns. `marks` has the cells that stand for one."""
        self._refuse_units([j for j in marks if marks[j] == MISSING_NUMBER])
        total = len(self.rows)
        gaps = {j: rows for j in marks if len(rows := self.columns[j].gaps(marks[j]))}
        for j in (j for j in gaps if len(gaps[j]) == total):
            remedy = "" if self.is_frame else ". Leave it out with --drop"
            raise InputError(f"{self.title(j)} has no values: every row is missing{remedy}")
        if not gaps:
            return self
        is_whole = np.ones(total, dtype=bool)
        is_whole[np.concatenate(list(gaps.values()))] = False
        count = total - int(is_whole.sum())
        if not drop_missing:
            i, j = min((int(rows.min()), j) for j, rows in gaps.items())
            remedy = "Fill in or drop" if self.is_frame else "--drop-missing leaves out"
            raise InputError(
                f"{self.place(j, i)}: the value is missing ({quoted(self.columns[j].cell(i))}). "
                f"{remedy} such rows, here {count:,} of {total:,}"
            )
        where = quoted_list(self.names[j] for j in gaps)
        if count == total:
            raise InputError(f"every row of {self.source} has a missing value, in one of {where}")
        note(f"dropped {counted(count, 'row')} of {total:,} with missing values, in {where}")
        return self.take(np.flatnonzero(is_whole))

    def _refuse_units(self, numeric: Sequence[int]) -> None:
        if self.delimiter is None or any(is_number(each.cell(0)) for each in self.columns):
            return
        for j in (j for j in numeric if self.columns[j].cell(0) not in MISSING_NUMBER):
            reason = "is not a number; if this line holds units or a second header, delete it"
            self.refuse(j, 0, reason)

    def numbers(self, columns: Sequence[int], mark: str | None, rounding: Rounding) -> list[Any]:
        """Of these columns, which share one decimal mark. It is detected if it is not given."""
        mark = self.mark or mark or self.decimal_mark(columns) or "."

        def read(j: int) -> Any:
            return self.columns[j].numbers(mark, rounding, lambda i, why: self.refuse(j, i, why))

        return [read(j) for j in columns]

    def decimal_mark(self, columns: Sequence[int], fitted: str | None = None) -> str | None:
        """As the text in these columns shows it, or else as it was `fitted`. None for neither."""
        is_doubtful = self.delimiter == ";" or not all(self.columns[j].is_plain() for j in columns)
        if not is_doubtful and fitted != ",":
            return "." if any(self.columns[j].has_point() for j in columns) else None
        rows = [self.columns[j].telling_rows() for j in columns]
        cells = [[self.columns[j].cell(i) for i in rows[k]] for k, j in enumerate(columns)]
        return decimal_mark(
            cells, lambda k, i: self.place(columns[k], rows[k][i]), fitted, is_doubtful=is_doubtful
        )
