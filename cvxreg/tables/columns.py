"""A table's column, which holds text or numbers, and can be read as numbers or as labels."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ..errors import InputError
from ..inputs.numbers import exact_array, is_missing, to_floats
from .numerals import MARK_NAMES, is_infinite, is_number, numeral

#: For --exact-input, where the cost of a number grows with its digits and its exponent.
MAX_DIGITS, MAX_EXPONENT = 1100, 400

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"}
)
#: Among words these can be categories.
MISSING_NUMBER = MISSING | {".", "None", "na", "-nan", "missing"}

#: How a number is taken: as the nearest float, as its decimal text, or as it is stored.
Rounding: TypeAlias = Literal["nearest", "decimal", "stored"]
#: Raises, given a row and what is wrong with its cell.
Refuse: TypeAlias = Callable[[int, str], NoReturn]

#: A number without grouping, in ASCII. `{}` stands for its decimal marks.
_USUAL = r"^[+-]?\d+([{}]\d+)?([eE][+-]?\d+)?$"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}([eE].*)?$"


class Column(ABC):
    @abstractmethod
    def cell(self, row: int) -> str:
        """As text."""

    @abstractmethod
    def take(self, rows: Any) -> Column: ...

    @abstractmethod
    def distinct(self) -> tuple[list[str], Any]:
        """The different cells, as text, and each row's place among them."""

    @abstractmethod
    def has_number(self) -> bool:
        """One number makes a column numeric, so that a stray word is an error and no category."""

    @abstractmethod
    def gaps(self, marks: frozenset[str]) -> Any:
        """The rows whose value is missing. In text, it is then one of the `marks`."""

    @abstractmethod
    def numbers(self, mark: str, rounding: Rounding, refuse: Refuse) -> Any:
        """A vector, or one sparse column."""

    def telling_rows(self) -> Sequence[int]:
        """Enough rows to show every way in which the column uses points and commas."""
        return ()

    def is_plain(self) -> bool:
        """Whether it is known to hold only numbers, with no comma and no grouping."""
        return True

    def has_point(self) -> bool:
        """Whether some cell is text with a point in it."""
        return False

    def labels(self) -> tuple[list[str], Any]:
        """`distinct`, for a category: 2.0 is the same label as 2, so one may be listed twice."""
        cells, places = self.distinct()
        return [re.sub(r"^(-?\d+)\.0$", r"\1", cell) for cell in cells], places


class Text(Column):
    """Cells without padding, kept in Arrow so that no loop over the rows runs in Python."""

    def __init__(self, cells: Any) -> None:
        self.cells = pa.array(cells, pa.string()) if isinstance(cells, list) else cells

    def cell(self, row: int) -> str:
        return self.cells[row].as_py()

    def take(self, rows: Any) -> Text:
        return Text(self.cells.take(rows))

    def distinct(self) -> tuple[list[str], Any]:
        found = self.cells.unique()
        return found.to_pylist(), np.asarray(pc.index_in(self.cells, found))

    def has_number(self) -> bool:
        return is_number(self.cell(0)) or any(map(is_number, self.cells.unique().to_pylist()))

    def gaps(self, marks: frozenset[str]) -> Any:
        if self.is_plain():
            return np.zeros(0, dtype=int)
        return np.flatnonzero(pc.is_in(self.cells, pa.array(marks, pa.string())))

    def is_blank(self) -> bool:
        return not pc.max(pc.binary_length(self.cells)).as_py()

    def is_plain(self) -> bool:
        return self._floats is not None

    def has_point(self) -> bool:
        return pc.any(pc.match_substring(self.cells, ".")).as_py()

    @cached_property
    def _floats(self) -> Any:
        return _nearest(self.cells)

    def telling_rows(self) -> Sequence[int]:
        usual, ambiguous = self._match(_USUAL.format(".,")), self._match(_AMBIGUOUS)
        rows = np.flatnonzero(~usual).tolist()
        for mark in ".,":
            marked = usual & np.asarray(pc.match_substring(self.cells, mark))
            for kind in (marked & ambiguous, marked & ~ambiguous):
                rows += np.flatnonzero(kind)[:1].tolist()
        return sorted(rows)

    def _match(self, pattern: str) -> Any:
        return np.asarray(pc.match_substring_regex(self.cells, pattern))

    def numbers(self, mark: str, rounding: Rounding, refuse: Refuse) -> Any:
        texts, floats = self.cells, self._floats if mark == "." else None
        if floats is None:
            texts = self._respelled(mark, refuse)
            floats = np.asarray(texts.cast(pa.float64()))
        for row in np.flatnonzero(np.isinf(floats))[:1]:
            refuse(int(row), "is too large: the limit is the range of float64, about 1.8e308")
        return _decimals(texts.to_pylist(), refuse) if rounding == "decimal" else floats

    def _respelled(self, mark: str, refuse: Refuse) -> Any:
        """With a decimal point, and nothing else that `float` would not take."""
        unusual = ~self._match(_USUAL.format(mark))
        texts = [numeral(cell, mark) for cell in self.cells.filter(unusual).to_pylist()]
        if None in texts:
            row = int(np.flatnonzero(unusual)[texts.index(None)])
            refuse(row, _why_no_number(self.cell(row), mark))
        pointed = pc.replace_substring(self.cells, ",", ".")
        return pc.replace_with_mask(pointed, unusual, pa.array(texts, pointed.type))


def _nearest(cells: Any) -> Any:
    """The nearest floats, if every cell is a finite number as it stands."""
    try:
        cells[:50].cast(pa.float64())  # A failure on every row would be slow.
        floats = np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return floats if np.isfinite(floats).all() else None


def _decimals(texts: Sequence[str], refuse: Refuse) -> Any:
    values = np.zeros(len(texts), dtype=object)
    for row, text in enumerate(texts):
        digits, _, exponent = text.lower().partition("e")
        if len(digits) > MAX_DIGITS:
            refuse(row, f"is too long: the limit under --exact-input is {MAX_DIGITS:,} digits")
        if Decimal(digits):
            if Decimal(digits).adjusted() + float(exponent or 0) < -MAX_EXPONENT:
                refuse(row, f"is too small: the limit under --exact-input is 1e-{MAX_EXPONENT}")
            values[row] = Decimal(text)
    return values


def _why_no_number(cell: str, mark: str) -> str:
    if is_infinite(cell):
        return "is infinite; every value must be finite"
    if is_number(cell):
        return f"is not a number with a decimal {MARK_NAMES[mark]}; see --decimal"
    if re.fullmatch(r"\(.*\d\)|\d.*-", cell):
        return "is not a number; write a negative one with its minus sign in front"
    return "is not a number; correct it, or give the column to --drop or --categorical"


class Stored(Column):
    """The entries of a frame's column that is not text. `name` is for messages."""

    def __init__(self, entries: Any, name: str) -> None:
        self.entries, self.name = entries, name

    def cell(self, row: int) -> str:
        return str(self.entries[row])

    def take(self, rows: Any) -> Column:
        return Stored(self.entries[rows], self.name)

    def distinct(self) -> tuple[list[str], Any]:
        return Text([str(entry) for entry in self.entries.tolist()]).distinct()

    def has_number(self) -> bool:
        return True

    def gaps(self, marks: frozenset[str]) -> Any:
        if self.entries.dtype == object:
            return np.flatnonzero([is_missing(entry) for entry in self.entries])
        return np.flatnonzero(self.entries != self.entries)

    def numbers(self, mark: str, rounding: Rounding, refuse: Refuse) -> Any:
        if self.entries.dtype.kind == "f":
            for row in np.flatnonzero(np.isinf(self.entries))[:1]:
                refuse(int(row), _why_no_number("inf", mark))
        values = exact_array(self.entries, self.name)
        if rounding != "decimal":
            return values if rounding == "stored" else to_floats(values)
        # A float stands for the shortest decimal that names it in its own width, as in a file.
        shortest = (
            Decimal(np.format_float_scientific(x)) if isinstance(x, float | np.floating) else exact
            for x, exact in zip(self.entries, self.entries.tolist(), strict=True)
        )
        return np.fromiter(shortest, object)


class Sparse(Column):
    """Floats that are mostly zero, as a matrix of one column."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    def cell(self, row: int) -> str:
        return str(self.matrix[row, 0])

    def take(self, rows: Any) -> Column:
        return Sparse(self.matrix[rows])

    def distinct(self) -> tuple[list[str], Any]:
        return Stored(self.matrix.toarray()[:, 0], "").distinct()

    def has_number(self) -> bool:
        return True

    def gaps(self, marks: frozenset[str]) -> Any:
        return self.matrix.indices[np.isnan(self.matrix.data)]

    def numbers(self, mark: str, rounding: Rounding, refuse: Refuse) -> Any:
        if rounding == "decimal":
            raise InputError("--exact-input does not take a LIBSVM file; write the table as CSV")
        for row in self.matrix.indices[np.isinf(self.matrix.data)][:1]:
            refuse(int(row), _why_no_number("inf", mark))
        return self.matrix


class Unreadable(Column):
    """A column whose values cannot be had, which matters only if they are needed."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def take(self, rows: Any) -> Column:
        return self

    def cell(self, row: int) -> str:
        return ""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(self.reason)

    distinct = has_number = gaps = numbers = _refuse


def as_vector(numbers: Any) -> Any:
    """What `Column.numbers` gave, which may be sparse."""
    return numbers.toarray()[:, 0] if sparse.issparse(numbers) else numbers
