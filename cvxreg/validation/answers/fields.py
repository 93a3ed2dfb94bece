"""See printed output as fields: runs of numbers, each under the words before or above it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from ...display import counted
from ...errors import InputError
from .labels import Columns, has_value_title, is_intercept, numbered
from .tokens import CLOSE, NUMBER, OPEN, ROW, WORD, Token, cleaned, is_damaged, tokens_of

_R_INDEX = re.compile(r"\s*\[(\d{1,9})(,?)\] +(?=[-\"\d.NI])")
#: Where a wide array is printed in blocks, the column at which one starts: MATLAB's, and R's.
_BLOCK = re.compile(r"\s*(?:Columns? (\d+)(?: (?:through|and) \d+)?:?|\[,(\d+)\][][,\d\s]*)\s*$")
#: MATLAB's and Octave's common factor.
_SCALE = re.compile(r"\s*1(?:\.0*)?e([-+]\d{1,3})\s+\*\s*$")


class Unreadable(InputError):
    """`numbers` are the likeliest run, and `intercept` any that was found beside it."""

    def __init__(
        self, reason: str, numbers: Sequence[str] = (), intercept: list[str] | None = None
    ) -> None:
        super().__init__(reason)
        self.numbers, self.intercept = numbers, intercept


class Scaled(str):
    """A number with its common factor multiplied in. Its printed decimals are those without it."""

    exponent: int

    @classmethod
    def of(cls, printed: str, exponent: int) -> Scaled:
        number = cls(Decimal(printed).scaleb(exponent))
        number.exponent = exponent
        return number


@dataclass(eq=False)
class Field:
    label: str
    #: The numbers, line by line or bracket by bracket. A label alone has none.
    rows: list[list[str]] = field(default_factory=list)
    #: The words of the table header that it stands under.
    titles: tuple[str, ...] = ()
    #: Whether brackets or indices show where it starts and ends.
    is_array: bool = False
    #: Whether a bracket of it is never closed.
    is_cut_short: bool = False
    #: Whether its label has something that should have been a number.
    is_damaged: bool = False
    #: Whether each of its rows is known to belong to one column of the model.
    is_by_column: bool = False

    @property
    def numbers(self) -> list[str]:
        return [number for row in self.rows for number in row]


class _Line(NamedTuple):
    text: str
    tokens: list[Token]
    #: R's index of its first number, or of its row.
    position: int | None
    #: Whether that index says that it goes on with the line above.
    continues: bool

    def of_kind(self, kind: str) -> list[str]:
        return [token.text for token in self.tokens if token.kind == kind]


def fields_of(text: str, mark: str, columns: Columns) -> list[Field]:
    lines = []
    for line in map(cleaned, text.split("\n")):
        index = _R_INDEX.match(line)
        line = _name_first(line[index.end() :] if index else line, mark, columns)
        if tokens := tokens_of(line, mark, columns):
            continues = index is not None and index[1] != "1" and not index[2]
            lines.append(_Line(line, tokens, int(index[1]) if index else None, continues))
    collector, k = _Collector(columns), 0
    while k < len(lines):
        table = _by_header(lines, k, columns)
        if table is None:
            collector.add(lines[k])
        else:
            collector.add_fields(table[0])
        k += 1 if table is None else table[1]
    return [each for each in collector.fields if each.label or each.numbers]


def _name_first(line: str, mark: str, columns: Columns) -> str:
    """A line may have a number and then its name, after any index."""
    if not re.match(r"\s*[-−+\"]?[\d.].*[^\W\deE]", line):
        return line
    tokens = [each for each in tokens_of(line, mark, columns) if each.kind in (NUMBER, WORD)]
    if found := re.fullmatch("(n?n)w+", "".join(token.kind[0] for token in tokens)):
        number, word = tokens[len(found[1]) - 1 : len(found[1]) + 1]
        name = line[word.start : tokens[-1].end]
        is_name = columns.named(name) is not None or (is_intercept(name) and word is tokens[-1])
        if is_name and (len(found[1]) == 1 or tokens[0].text.isdecimal()):
            return f"{name}\t{line[number.start : number.end]}"
    return line


class _Collector:
    """A run goes on over lines, unless it began beside its label and outside any bracket."""

    def __init__(self, columns: Columns) -> None:
        self.fields: list[Field] = []
        self._columns, self._titles = columns, tuple[str, ...]()
        self._run: Field | None = None
        self._waiting: Field | None = None  # A label that has no number yet.
        self._depth = self._exponent = 0
        self._row: int | None = None  # The row that is being filled.
        self._block_row: int | None = None  # The next row, in a block that goes beside another.

    def add_fields(self, fields: list[Field]) -> None:
        self.fields += fields
        self._run = self._waiting = None

    def add(self, line: _Line) -> None:
        tokens = line.tokens
        if scale := _SCALE.match(line.text):
            self._run, self._exponent = None, int(scale[1])
            return
        if block := _BLOCK.match(line.text):
            self._block_row = None if (block[1] or block[2]) == "1" else 0
            self._run = self._run if self._block_row == 0 else None
            return
        if tokens[0].kind == WORD or line.position is not None:
            self._depth = 0
        if line.position == 1 and self._block_row is None:
            self._run = None
        if not (self._depth or line.continues):
            self._row = None
        kinds = [token.kind for token in tokens if token.kind not in (OPEN, ROW)]
        if kinds[:2] == [NUMBER, WORD] and NUMBER in kinds[2:] and tokens[0].text.isdecimal():
            tokens = tokens[1:]  # A row's index.
        titles, classes = _cells(line), set(self._columns.layout.row_names)
        if (NUMBER not in kinds and has_value_title(titles)) or (
            classes and classes <= set(titles)
        ):
            self._titles = titles
        if line.text.startswith('""') and len(tokens) == 1:  # Its name is blank.
            self._waiting = None
        if WORD in kinds:
            self._exponent, self._block_row = 0, None
        self._walk(line, tokens, is_beside=WORD in kinds)

    def _walk(self, line: _Line, tokens: list[Token], is_beside: bool) -> None:
        label: list[Token] = []
        for token in tokens:
            if token.kind == WORD:
                label.append(token)
                self._run = None
            elif token.kind == NUMBER:
                self._take_label(line, label)
                self._put(token.text, is_array=self._depth > 0 or line.position is not None)
            elif token.kind != ROW:
                is_outermost = self._depth == (token.kind == CLOSE)
                if self._run is not None and token.kind == CLOSE:
                    self._run.is_cut_short = False
                self._run, self._row = None if is_outermost else self._run, None
                self._depth = max(self._depth + (1 if token.kind == OPEN else -1), 0)
            elif self._depth:
                self._row = None
        self._take_label(line, label)
        if line.of_kind(NUMBER) and not line.text.rstrip().endswith((":", "=", "[", "(")):
            self._waiting = None
        if is_beside and not self._depth:
            self._run = None

    def _take_label(self, line: _Line, label: list[Token]) -> None:
        if not label:
            return
        start, end = label[0].start, label[-1].end
        if line.text[start - 1 : start] == "(" and line.text[end : end + 1] == ")":
            start, end = start - 1, end + 1
        text = line.text[start:end]
        is_broken = any(is_damaged(t.text) and self._columns.named(t.text) is None for t in label)
        self._waiting = Field(text, titles=self._titles, is_damaged=is_broken)
        self.fields.append(self._waiting)
        label.clear()

    def _put(self, number: str, is_array: bool) -> None:
        if self._run is None:
            self._run, self._row = self._waiting or Field("", titles=self._titles), None
            self.fields += [self._run] * (self._waiting is None)
            self._waiting, self._run.is_array = None, is_array
        rows, self._run.is_cut_short = self._run.rows, self._depth > 0
        if self._row is None and self._block_row is not None and self._block_row < len(rows):
            self._row, self._block_row = self._block_row, self._block_row + 1
        elif self._row is None:
            self._row = len(rows)
            rows.append([])
        if self._exponent and number[-1].isdigit():
            number = Scaled.of(number, self._exponent)
        rows[self._row].append(number)


def _cells(line: _Line) -> tuple[str, ...]:
    """Its words and numbers. Where it has delimiters, spaces alone do not part them."""
    tokens = [token for token in line.tokens if token.kind in (WORD, NUMBER)]
    gaps = [line.text[a.end : b.start] for a, b in pairwise(tokens)]
    joins = (":", " ", " (") if _is_delimited(line) else (":",)
    cells = [token.text for token in tokens[:1]]
    for gap, token in zip(gaps, tokens[1:], strict=True):
        cells += [f"{cells.pop()}{gap}{token.text}" if gap in joins else token.text]
    return tuple(cells)


def _is_delimited(line: _Line) -> bool:
    """P>|t| has no delimiter."""
    return bool(re.search(r"[,;\t]|\s\|\s", re.sub(r"\([^()]*\)", "", line.text).strip()))


def _by_header(lines: list[_Line], k: int, columns: Columns) -> tuple[list[Field], int] | None:
    """Where this line names the numbers below it: a field for each name, and the lines taken."""
    header, count = lines[k], columns.layout.n_rows
    numbers = header.of_kind(NUMBER)
    if header.text.rstrip().endswith((":", "=")) or not all(map(columns.names.matches, numbers)):
        return None
    rows: list[list[str]] = []
    row_names: list[str] = []
    for line in lines[k + 1 : k + count + 2]:
        kinds = "".join(token.kind[0] for token in line.tokens if token.kind != ROW)
        name, row = " ".join(line.of_kind(WORD)), line.of_kind(NUMBER)
        is_term = (
            columns.named(name) is not None or is_intercept(name) or re.search("[:=]", line.text)
        )
        if not re.fullmatch("w*n+", kinds) or is_term or (rows and len(row) != len(rows[0])):
            break
        rows.append(row)
        row_names.append(name)
    if not rows:
        return None
    labels = list(_cells(header))
    if row_names[0] and len(labels) == len(rows[0]) + 1:
        del labels[0]  # The title of the rows' names.
    known = sum(columns.named(label) is not None for label in labels)
    stems = {stem and stem[0] for stem in (numbered(x) for x in labels if not is_intercept(x))}
    is_likely = _is_delimited(header) or any(map(is_intercept, labels))
    is_likely = len(labels) > 1 and (is_likely or (len(stems) == 1 and None not in stems))
    if not labels or (2 * known < len(labels) and not (is_likely and len(rows) == count)):
        return None
    if len(rows[0]) == len(labels) + 1 and len(rows) <= count:
        first, *others = rows[0]
        is_index = first.isdecimal() and (
            first in "01" or not all(x.lstrip("-").isdecimal() for x in others)
        )
        if is_index or any(map(is_intercept, labels)):
            row_names, rows = [row[0] for row in rows], [row[1:] for row in rows]
        else:
            labels.insert(0, "(Intercept)")  # lm.ridge gives it no name.
    if len(rows[0]) != len(labels) and known >= max(len(labels) - 1, 2) and row_names == [""]:
        raise Unreadable(f"{len(labels)} names stand over {counted(len(rows[0]), 'number')}")
    if len(rows[0]) != len(labels) or (len(labels) == 1 and len(rows) != count):
        return None
    names = tuple(row_names)
    fields = [Field(label, [[*row]], names) for label, *row in zip(labels, *rows, strict=True)]
    return fields, 1 + len(rows)
