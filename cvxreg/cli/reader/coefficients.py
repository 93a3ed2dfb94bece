"""Read someone else's coefficients, however their program wrote them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...errors import InputError
from ...model.names import Names, folded
from ...tables.layout import NO_DELIMITER, split, without_wrapping
from ...tables.numerals import decimal_mark, is_infinite, is_number, numeral
from ...tables.settings import DELIMITERS, ReaderOptions
from ...tables.text import read_lines, source_name
from ..output import counted, listing, note, quoted

_INTERCEPTS = {"intercept", "const", "constant", "cons", "bias", "b", "b0", "a0", "1"}
_VALUE_TITLES = {"estimate", "coef", "coefficient", "coefficients", "value"}
_NOT_A_NUMBER = {"nan", "-nan", "na", "n/a", "<na>", "null", "none"}
#: What R and pandas print around a vector, and comments. #DIV/0! is a spreadsheet's value.
_DECORATION = re.compile(
    r"\s*(#(?![A-Z/0]+[!?]|N/A)|\d+ x 1 (sparse )?Matrix of class|(Name: .*)?dtype: )"
)
_PRINTED_ARRAY = re.compile(r"\s*(\[|(np\.)?array\(|tensor\(|c\()")


@dataclass(frozen=True)
class Coefficients:
    """The numbers as printed, in a form that `float` and `Decimal` take."""

    coef_text: list[str]
    intercept_text: str | None

    @property
    def coef(self) -> list[float]:
        return [float(text) for text in self.coef_text]

    @property
    def intercept(self) -> float | None:
        return None if self.intercept_text is None else float(self.intercept_text)


class _Entry(NamedTuple):
    label: str | None
    cell: str


@dataclass(frozen=True)
class _Model:
    names: Sequence[str]
    intercept: bool
    intercept_last: bool


def read_coefficients(
    path: str,
    names: Sequence[str],
    intercept: bool,
    options: ReaderOptions | None = None,
    *,
    intercept_last: bool = False,
) -> Coefficients:
    """The coefficients of the columns `names`, and the intercept if the file has one.

    Of `options`, which describe the data file, only the decimal mark counts, and only where the
    file can be read in two ways. Among unnamed numbers, the intercept is first or last.
    """
    source, model = source_name(path), _Model(names, intercept, intercept_last)
    stated_mark = options.decimal if options else None
    lines, delimiter = without_wrapping(read_lines(path), ReaderOptions())
    readings: dict[tuple[str, ...], tuple[list[str | None], list[str]]] = {}
    failures = [(0, "found neither a row or a column of numbers, nor names with values")]
    for entries in _readings(lines, delimiter, source):
        try:
            cells, remarks = _arranged(entries, model)
            readings[tuple(cell or "" for cell in cells)] = cells, remarks
        except InputError as error:
            failures.append((sum(_is_value(entry.cell) for entry in entries), str(error)))
    if not readings:
        raise InputError(f"{source}: {max(failures, key=lambda failure: failure[0])[1]}")
    if len(readings) > 1 and stated_mark:
        wanted = stated_mark == ","
        readings = {k: v for k, v in readings.items() if ("," in "".join(k)) == wanted} or readings
    if len(readings) > 1:
        raise InputError(
            f"{source} is ambiguous: it holds {' or '.join(listing(k, 3) for k in readings)}. "
            "Name the coefficients, or give --decimal comma or --decimal point"
        )
    ((cells, remarks),) = readings.values()
    for remark in remarks:
        note(f"{source}: {remark}")
    try:
        mark = decimal_mark([[cell or "" for cell in cells]], lambda *_: source)
    except InputError:
        if stated_mark is None:
            raise
        mark = stated_mark
    *coef, constant = cells
    return Coefficients(
        [_text(cell or "", mark, source) for cell in coef],
        None if constant is None else _text(constant, mark, source),
    )


def _is_value(cell: str) -> bool:
    # glmnet prints a zero as a dot.
    return is_number(cell) or is_infinite(cell) or cell.lower() in _NOT_A_NUMBER or cell == "."


def _text(cell: str, mark: str, source: str) -> str:
    if is_infinite(cell):
        return "-inf" if cell[0] in "-−" else "inf"
    if cell.lower() in _NOT_A_NUMBER:
        return "nan"
    text = "0" if cell == "." else numeral(cell, mark)
    if text is None or len(text.partition("e")[2]) > 6:
        raise InputError(f"{source}: cannot read {quoted(cell)} as a number")
    return text


# The ways to see a file as entries.


def _readings(lines: list[str], delimiter: str | None, source: str) -> Iterator[list[_Entry]]:
    lines = ["" if _DECORATION.match(line) else line for line in lines]
    text = "\n".join(lines).strip()
    if text.startswith("{"):
        yield _from_json(text, source)
    elif _PRINTED_ARRAY.match(text):
        # R starts each line with an index, as in "[1] 0.5"; NumPy's "[1]" is the whole line.
        text = re.sub(r"(?m)^ *\[(\d+,?\] +(?=\S)|,1\])|, dtype=[\w.]+", "", text)
        cells = re.split(r'(?:np\.\w+|array|tensor|\bc\(|[][()\s,;"])+', text)
        yield [_Entry(None, cell) for cell in cells if cell]
    else:
        paired = [re.sub(r"(?<=\S)\s*[:=]\s*(?=[^\s:=]+\s*$)", "\t", line) for line in lines]
        ways = [(lines, mark) for mark in (*DELIMITERS.values(), NO_DELIMITER)] + [(paired, "\t")]
        for each, mark in [(lines, delimiter)] if delimiter else ways:
            try:
                grid = [row.cells[: row.extent] or [""] for row in split(each, mark, source)]
            except InputError:
                continue
            yield from _from_rows(grid)
            yield from _from_column(grid, mark)
            yield from _from_wrapped(grid)


def _from_json(text: str, source: str) -> list[_Entry]:
    try:
        document = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None

    def entries(value: Any, label: str | None = None) -> list[_Entry]:
        # scikit-learn's classifiers and R's jsonlite wrap things in lists of one.
        while isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict):
            return [entry for key, each in value.items() for entry in entries(each, key)]
        cells = value if isinstance(value, list) else [value]
        return [_Entry(label, str(cell)) for cell in cells]

    keys = {key.rstrip("_"): key for key in document}
    coef = next((keys[key] for key in ("coef", "coefficients") if key in keys), None)
    if coef is None:
        return entries(document)
    found, names = entries(document[coef]), document.get("names")
    if isinstance(names, list) and len(names) == len(found):
        found = [_Entry(e.label or str(name), e.cell) for name, e in zip(names, found, strict=True)]
    constant = document.get(keys.get("intercept"))
    return found + ([] if constant is None else entries(constant, "(Intercept)"))


def _from_rows(grid: list[list[str]]) -> Iterator[list[_Entry]]:
    """One row of values, under names or not; or several such pairs of rows, as R prints them."""
    while len(grid) > 1 and len(grid[0]) < len(grid[-1]) - 1 and not any(map(_is_value, grid[0])):
        grid = grid[1:]
    if len(grid) == 1 and len(grid[0]) > 1:
        titled = len(grid[0]) > 2 and _is_title(grid[0][0])
        yield [_Entry(None, cell) for cell in grid[0][titled:]]
    if not grid or len(grid) % 2:
        return
    entries: list[_Entry] = []
    for titles, cells in zip(grid[::2], grid[1::2], strict=True):
        titles = titles[1:] if not titles[0] else titles
        named = not any(is_number(title) for title in titles[1:])
        counting = len(grid) == 2 and titles == [str(k) for k in range(len(titles))]
        cells = cells[1:] if len(cells) == len(titles) + 1 else cells
        if len(cells) != len(titles) or not (named or counting) or not any(map(_is_value, cells)):
            return
        entries += map(_Entry, titles, cells)
    if len(grid[0]) > 1:
        yield entries


def _from_column(grid: list[list[str]], delimiter: str) -> Iterator[list[_Entry]]:
    """A value on each line, after a row number, a name, both or neither."""
    titles: list[str] = []
    while grid and (all(map(_is_title, grid[0])) or grid[0] == ["", "0"]):
        if len(grid[0]) <= 2 and _bare(grid[0][0]) == "intercept":
            break
        titles, *grid = grid
    if len(grid) > 1 and grid[0] == ["0"] and len(grid[1]) > 1:
        grid = grid[1:]
    if not grid:
        return
    chosen = [k - len(titles) for k, title in enumerate(titles) if folded(title) in _VALUE_TITLES]
    # Spaces may split a title, so trust them only with R's header, which is one cell short.
    extra = (1,) if delimiter == " " else (0, 1)
    aligned = all(len(row) - len(titles) in extra for row in grid)
    at = chosen[0] if chosen and aligned else -1
    entries = []
    for row in grid:
        before = row[:at]
        if len(before) > 1 and before[0].isdecimal():
            before = before[1:]
        if len(before) > 1 and any(map(is_number, before)):
            return
        entries.append(_Entry(" ".join(before) or None, row[at]))
    yield entries


def _from_wrapped(grid: list[list[str]]) -> Iterator[list[_Entry]]:
    """One row that runs over several lines. R's `write` puts five numbers on each."""
    widths, cells = [len(row) for row in grid], [cell for row in grid for cell in row]
    if len(set(widths[:-1])) != 1 or not all(map(_is_value, cells)):
        return
    if widths[-1] < widths[0] > 2 or widths[0] == widths[-1] == 5:
        yield [_Entry(None, cell) for cell in cells]


def _is_title(cell: str) -> bool:
    """Neither a value nor a damaged one, whose loss would pass for a missing intercept."""
    return not _is_value(cell) and not re.search(r"^[-+.]?\d|\d[.,]\d|^#", cell)


# From entries to the model's order.


def _arranged(entries: list[_Entry], model: _Model) -> tuple[list[str | None], list[str]]:
    """The cell of each column and then of the intercept, and remarks on what was assumed."""
    if all(entry.label is None for entry in entries):
        return _by_position([_checked(entry) for entry in entries], None, model)
    lookup = Names(model.names, "the model")
    bare = Names([_bare(name) for name in model.names], "the model")
    cells: dict[int | None, str] = {}
    unknown = []
    for entry in entries:
        label = entry.label
        if label is None and not _is_value(entry.cell):
            raise InputError(f"{quoted(entry.cell)} has no value")
        found = lookup.matches(label or "")
        if not found and label != "(Intercept)":
            found = bare.matches(_bare(label or ""))
        is_constant = not found and _bare(label or "") in _INTERCEPTS
        key = found[0] if found else None
        if (len(found) == 1 or is_constant) and key not in cells:
            cells[key] = _checked(entry)
        elif found or _is_value(entry.cell):  # Other text is a remark.
            unknown.append(label or "")
    constant = cells.pop(None, None)
    if constant is not None and "1" in model.names and not model.intercept:
        # Other programs call the column of ones the intercept.
        ones = model.names.index("1")
        if ones not in cells:
            cells[ones], constant = constant, None
    if not unknown and len(cells) == len(model.names):
        return [*(cells[j] for j in range(len(cells))), constant], []
    if numbered := _numbered(entries, lookup):
        ordered, remarks = _by_position(*numbered, model)
        return ordered, ["the labels only count, so took the numbers in their order", *remarks]
    for label in unknown[:1]:
        lookup.named(label, "a coefficient has no place")
        raise InputError(f"{quoted(label)} is given twice")
    absent = (name for j, name in enumerate(model.names) if j not in cells)
    raise InputError(f"there is no coefficient for {listing(absent)}")


def _checked(entry: _Entry) -> str:
    if not _is_value(entry.cell):
        owner = f" for {quoted(entry.label)}" if entry.label else ""
        raise InputError(f"{quoted(entry.cell)}{owner} is not a number")
    return entry.cell


def _bare(name: str) -> str:
    """Without the punctuation in which programs differ: I(x^2), sex[T.male], fixed.acidity."""
    return re.sub(r"^i\(|\[t\.|[\W_]", "", folded(name))


def _numbered(entries: list[_Entry], lookup: Names) -> tuple[list[str], str | None] | None:
    """The cells and the intercept, if the labels only count: V1, V2, ... or 0, 1, ..."""
    constants = [e for e in entries if _bare(e.label or "") in _INTERCEPTS - {"1", "b0", "a0"}]
    others = [entry for entry in entries if entry not in constants]
    labels = [_bare(entry.label or "") for entry in others]
    stem = labels[0].rstrip("01") if labels else ""
    counts = ([f"{stem}{k + start}" for k in range(len(labels))] for start in (0, 1))
    if len(constants) > 1 or (any(labels) and labels not in counts):
        return None
    # Labels that are all the model's own names are not a mere count: some are missing or moved.
    if stem and all(lookup.matches(entry.label or "") for entry in others):
        return None
    return list(map(_checked, others)), _checked(constants[0]) if constants else None


def _by_position(
    cells: list[str], constant: str | None, model: _Model
) -> tuple[list[str | None], list[str]]:
    count, remarks = len(model.names), []
    # pandas writes "0" above a series that has no name.
    if constant is None and cells[:1] == ["0"] and len(cells) == count + model.intercept + 1:
        cells, remarks = cells[1:], ["took the first 0 for a header"]
    if constant is None and model.intercept and len(cells) == count + 1:
        last = model.intercept_last
        constant, cells = (cells[-1], cells[:-1]) if last else (cells[0], cells[1:])
        remarks.append(f"took the {'last' if last else 'first'} number for the intercept")
    if len(cells) != count:
        raise InputError(
            f"found {counted(len(cells), 'number')}, but the model has "
            f"{counted(count, 'coefficient')} and {'an' if model.intercept else 'no'} intercept"
        )
    return [*cells, constant], remarks
