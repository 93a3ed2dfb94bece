"""Find a model's coefficients among the fields of an answer."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from ...display import counted, listing, quoted, quoted_list
from ...errors import InputError
from . import labels
from .fields import Field
from .labels import Columns

#: For a column, or for the intercept: a number for each row of `coef`.
Entry = list[str]


class Order(NamedTuple):
    """Of numbers that have no names."""

    intercept_last: bool = False
    reversed: bool = False


@dataclass
class Placed:
    columns: list[Entry]
    intercept: Entry | None
    #: What was assumed.
    remarks: list[str] = field(default_factory=list)
    #: The same numbers in the other order that their lines allow.
    other: Placed | None = None


class Unreadable(InputError):
    """`numbers` are the likeliest run, and `intercept` any that was found beside it."""

    def __init__(
        self, reason: str, numbers: Sequence[str] = (), intercept: Entry | None = None
    ) -> None:
        super().__init__(reason)
        self.numbers, self.intercept = numbers, intercept


def place(fields: list[Field], columns: Columns, order: Order) -> Placed:
    """By name if every column is named, and otherwise by position."""
    for each in fields:
        if each.is_cut_short and each is fields[-1]:
            raise Unreadable("a bracket is never closed: is the array or the JSON cut short?")
    by_name = _ByName(fields, columns)
    if by_name.is_complete:
        return by_name.placed()
    try:
        return _by_position(fields, columns, order, must_be_labelled=by_name.is_meant)
    except Unreadable:
        if by_name.is_meant:
            raise by_name.refusal() from None
        raise


def _entry(each: Field, columns: Columns) -> Entry | None:
    """Its numbers, if they can be one column's."""
    numbers, names = each.numbers, columns.layout.row_names
    if len(numbers) == columns.layout.n_rows:
        titles = each.titles[-len(numbers) :]
        is_named = len(numbers) > 1 and sorted(titles) == sorted(names)
        return [numbers[titles.index(name)] for name in names] if is_named else numbers
    if len(each.rows) == 1 and not names and not each.is_array:
        at = labels.value_place(each.titles, len(numbers))
        return None if at is None else [numbers[at]]
    return None


def _agreed(entries: Iterable[Sequence[str]]) -> int | None:
    """If they differ only in how far they are printed, the place of the longest."""

    def agree(a: str, b: str) -> bool:
        if not (a[-1].isdigit() and b[-1].isdigit()):
            return float(a.replace("NA", "nan")) == float(b.replace("NA", "nan")) or a == b
        x, y = Decimal(a), Decimal(b)
        exponent = max(int(x.as_tuple().exponent), int(y.as_tuple().exponent))
        return abs(x - y) <= (Decimal(5).scaleb(exponent - 1) if exponent < -1 else 0)

    listed = list(entries)
    best = max(range(len(listed)), key=lambda k: len("".join(listed[k])))
    is_same = all(len(e) == len(listed[best]) and all(map(agree, e, listed[best])) for e in listed)
    return best if is_same else None


def _one(found: list[tuple[Field, Entry]], what: str, count: int) -> Entry:
    """One column's entry, of all that have its name."""
    found = [pair for pair in found if len(pair[0].numbers) > count] or found  # A table's.
    entries = [entry for _, entry in found]
    if what == "the intercept":  # glmnet has a dot for the one that it did not fit.
        entries = [entry for entry in entries if set(entry) != {"0"}] or entries
    if (best := _agreed(entries)) is None:
        raise Unreadable(f"{what} is given twice, as {listing([e[0] for e in entries], ' and ', 2)}")
    return entries[best]


def _intercept(fields: list[Field], columns: Columns) -> Entry | None:
    """Among the fields that are left. None only if nothing there could be it."""
    count, is_wanted = columns.layout.n_rows, columns.layout.has_intercept
    entries = [(each, entry) for each in fields if (entry := _entry(each, columns))]
    for test in (labels.is_intercept, labels.may_be_intercept):
        if found := [pair for pair in entries if test(pair[0].label)]:
            return _one(found, "the intercept", count)
    lone = [entry for each, entry in entries if not each.label]
    if not is_wanted:
        return None
    if len(lone) == 1:
        return lone[0]
    for each in fields:
        shown = quoted(" ".join([each.label, *each.numbers[:3]]).strip())
        if labels.is_intercept(each.label) and not each.numbers:
            if len(labels.words(each.label)) <= 2:
                raise Unreadable(f"{shown} has no value that is a number")
        elif each.is_damaged or (each.numbers and not labels.is_other(each.label)):
            raise Unreadable(
                f"found no intercept, and cannot tell if {shown} is it; label it 'intercept'"
            )
    return None


class _ByName:
    def __init__(self, fields: list[Field], columns: Columns) -> None:
        self._columns, self._found = columns, dict[int, list[tuple[Field, Entry]]]()
        self._rest: list[Field] = []
        places = []
        for each in _with_numeric_names(_lists_joined(fields, columns), columns):
            j, entry = columns.spoken_of(each.label), _entry(each, columns)
            if j is not None and entry is not None:
                self._found.setdefault(j, []).append((each, entry))
                places.append(len(self._rest))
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
            if each.label and _entry(each, columns)
            if not (labels.is_intercept(each.label) or labels.is_other(each.label))
            if (labels.numbered(each.label) or [None])[0] in stems
            or columns.category_of(each.label)
            or ((self._missing or first <= k < last) and not labels.may_be_intercept(each.label))
        ]
        self.is_complete = not (self._missing or self._unknown) and bool(self._found)
        self.is_meant = any(not labels.may_be_intercept(names[j]) for j in self._found) or any(
            len(each.numbers) > 1 and _entry(each, columns) and each.label and each.titles
            for each in fields
        )

    def placed(self) -> Placed:
        columns, names = self._columns, self._columns.layout.names
        entries = {
            j: _one(found, quoted(names[j]), columns.layout.n_rows)
            for j, found in self._found.items()
        }
        intercept = _intercept(self._rest, columns)
        if (ones := columns.ones) is not None and (
            ones not in entries or (intercept and set(entries[ones]) == {"0"})
        ):
            if intercept is None:
                raise Unreadable("the intercept has no value that is a number")
            entries[ones], intercept = intercept, None
        return Placed([entries[j] for j in range(len(names))], intercept)

    def refusal(self) -> Unreadable:
        columns, count = self._columns, self._columns.layout.n_rows
        for each in (f for f in self._rest if f.numbers):
            category = columns.named(each.label) is None and columns.category_of(each.label)
            if category:
                levels = [n for n in columns.layout.names if n.startswith(f"{category}=")]
                return Unreadable(
                    f"{quoted(each.label)} has no place: the answer seems to have another baseline "
                    f"level of {quoted(category)}, or none. The model has {quoted_list(levels, 6)}; "
                    "refit with its first level as the baseline, or see --keep-levels"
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


def _lists_joined(fields: list[Field], columns: Columns) -> list[Field]:
    """With several rows, a label that comes once for each, as glmnet lists them, has them all."""
    count, groups = columns.layout.n_rows, dict[str, list[Field]]()
    for each in fields:
        if count > 1 and len(each.numbers) == 1:
            groups.setdefault(each.label, []).append(each)
    joined = {label: group for label, group in groups.items() if len(group) == count}
    return [
        Field(each.label, [[f.numbers[0] for f in group]]) if group else each
        for each in fields
        for group in [joined.get(each.label) if len(each.numbers) == 1 else None]
        if not group or each is group[0]
    ]


def _with_numeric_names(fields: list[Field], columns: Columns) -> Iterator[Field]:
    """A name such as 2019 was taken for a number, after any index."""
    count = columns.layout.n_rows
    for each in fields:
        rows = each.rows
        is_named = not each.is_array and all(
            count < len(row) <= count + 2 and row[-count - 1] in columns.layout.names for row in rows
        )
        if rows and is_named and columns.named(each.label) is None:
            yield from (Field(row[-count - 1], [row[-count:]]) for row in rows)
        else:
            yield each


def _by_position(
    fields: list[Field], columns: Columns, order: Order, must_be_labelled: bool
) -> Placed:
    layout = columns.layout
    runs = [run for each in _series_joined(fields, columns) for run in _runs(each, columns)]
    sizes = [len(layout.names), len(layout.names) + 1]
    if columns.ones is not None:
        sizes.append(len(layout.names) - 1)
    fitting = [(run, m) for run in runs if (m := _matrix(run, layout.n_rows, sizes))]

    def rank(run: Field) -> tuple[bool, ...]:
        is_long = run.is_array or len(run.numbers) > layout.n_rows
        return labels.is_coefficients(run.label), labels.is_final(run.label), is_long

    fitting = [
        (run, matrix)
        for run, matrix in fitting
        if labels.is_coefficients(run.label) or not must_be_labelled
        if not labels.is_other(run.label) and not run.is_damaged
        if len(matrix) > 1 or not (labels.is_intercept(run.label) or labels.may_be_intercept(run.label))
    ]
    if not fitting:
        raise _wrong_count(runs, columns)
    best = max(rank(run) for run, _ in fitting)
    fitting = [pair for pair in fitting if rank(pair[0]) == best]
    if (k := _agreed(sum(matrix, []) for _, matrix in fitting)) is None:
        shown = [f"{run.label} [{listing(run.numbers, ' ', 3)}]".strip() for run, _ in fitting]
        raise Unreadable(f"it holds several answers, {quoted_list(shown, 3)}; leave just one")
    run, matrix = fitting[k]
    rest = [each for each in runs if all(each is not other for other, _ in fitting)]
    placed = _arranged(matrix, rest, columns, order)
    if [len(row) for row in run.rows] == [len(layout.names), 1] != [1, 1] and layout.has_intercept:
        # It is a row that wraps, or the coefficients and then the intercept.
        placed.other = _arranged(matrix, rest, columns, order._replace(intercept_last=True))
    return placed


def _arranged(entries: list[Entry], rest: list[Field], columns: Columns, order: Order) -> Placed:
    layout, remarks = columns.layout, []
    count, entries = len(layout.names), entries[:: -1 if order.reversed else 1]
    end = "last" if order.intercept_last != order.reversed else "first"
    if len(entries) <= count:
        wanting = Columns(layout._replace(has_intercept=True)) if len(entries) < count else columns
        intercept = _intercept(rest, wanting)
        if len(entries) < count:
            if intercept is None:
                raise _wrong_count([Field("", [sum(entries, [])])], columns)
            entries.insert(columns.ones or 0, intercept)
            return Placed(entries, None)
        if columns.ones == 0 and order.intercept_last:
            entries = [entries[-1], *entries[:-1]]
        if columns.ones is not None and intercept and not any(map(_is_non_zero, entries[columns.ones])):
            entries[columns.ones], intercept = intercept, None
        return Placed(entries, intercept)
    intercept = entries.pop(-1 if order.intercept_last else 0)
    stated = _intercept([each for each in rest if each.label], Columns(layout._replace(has_intercept=False)))
    is_zero = not any(map(_is_non_zero, intercept))
    if stated is not None and is_zero:  # The fit had a column of ones as well.
        return Placed(entries, stated, [f"passed over the {end} number, a zero"])
    if stated is not None and _agreed([stated, intercept]) is None:
        raise Unreadable(f"found an intercept and {len(entries) + 1} more numbers, {_wanted(columns)}")
    if not (layout.has_intercept or is_zero):
        raise _wrong_count([Field("", [sum([intercept, *entries], [])])], columns)
    remarks.append(f"took the {end} number for the intercept")
    return Placed(entries, intercept, remarks)


def _is_non_zero(number: str) -> bool:
    return number == "NA" or float(number) != 0


def _series_joined(fields: list[Field], columns: Columns) -> Iterator[Field]:
    """Labels that only count, such as V1, V2, …, make one run."""

    def key(item: tuple[int, Field]) -> object:
        stem = labels.numbered(item[1].label) if _entry(item[1], columns) else None
        return item[1] if stem is None else (stem[0], stem[1] - item[0])

    listed = [each for each in _lists_joined(fields, columns) if each.numbers or each.is_damaged]
    yield from (each for each in fields if not (each.numbers or each.is_damaged))
    for _, items in itertools.groupby(enumerate(listed), key):
        group = [each for _, each in items]
        stem = labels.numbered(group[0].label) if _entry(group[0], columns) else None
        # Labels that are all the model's own names are no mere count: some are missing.
        is_own = all(columns.named(each.label) is not None for each in group)
        if stem is None or is_own or stem[1] > 1 or (stem[1] == 0 and len(group) == 1):
            yield from group
        elif labels.is_other(stem[0]):
            yield from group
        else:
            rows = [_entry(each, columns) or [] for each in group]
            yield Field(f"coefficients {stem[0]}", rows, is_array=True, titles=("by column",))


def _runs(each: Field, columns: Columns) -> Iterator[Field]:
    """Without a header or an index that only counts, and cut where the lines change in width."""
    rows, layout = each.rows, columns.layout
    size = layout.n_coefficients + layout.n_rows * layout.has_intercept

    def counts(numbers: list[str], start: int) -> bool:
        return numbers == [str(k + start) for k in range(len(numbers))]

    if len(rows) > 1 and not each.is_array:
        is_extra = len(rows[0]) > 1 or len(rows[1]) > 1 or len(rows) == size + 1
        has_header = counts(rows[0], 0) and is_extra and len(rows[1]) - len(rows[0]) in (0, 1)
        has_header &= len(rows[0]) != 2 or not counts([row[0] for row in rows], 0) or len(rows[1]) == 3
        has_index = len(rows[1]) > len(rows[0]) if has_header else len(rows[0]) > 1
        rows, index = rows[has_header:], [row[0] for row in rows[has_header:]]
        if has_index and (counts(index, 0) or counts(index, 1)) and min(map(len, rows)) > 1:
            rows = [row[1:] for row in rows]
    widths = [len(row) for row in rows]
    # R's `write` puts five numbers on a line, and its print as many as fit.
    wraps = len(set(widths[:-1])) == 1 and (widths[-1] < widths[0] > 2 or set(widths) == {5})
    is_pair = each.is_array and widths == [len(layout.names), 1]
    if wraps and not is_pair and sum(widths) in (size, layout.n_coefficients) and not layout.row_names:
        yield replace(each, rows=rows, is_array=True)
        return
    groups = [list(group) for _, group in itertools.groupby(rows, len)] or [[]]
    for group in groups:
        is_main = group is max(groups, key=lambda g: sum(map(len, g)))
        is_flat = len(group) == 1 or all(len(row) == 1 for row in group)
        yield replace(
            each,
            label=each.label if is_main else "",
            rows=group,
            is_array=each.is_array and (is_main or not is_flat),
        )


def _matrix(run: Field, count: int, sizes: list[int]) -> list[Entry] | None:
    """An entry for each column, and perhaps one for the intercept."""
    rows, numbers = run.rows, run.numbers
    if not numbers or len(numbers) % count or len(numbers) // count not in sizes:
        return None
    is_flat = len(rows) == 1 or len(rows[0]) == 1
    if is_flat or (count == 1 and run.is_array and (len(rows[0]) > 2 or len(rows) == 1)):
        width = len(numbers) // count
        return [numbers[j::width] for j in range(width)]
    if len(rows) == count and run.titles != ("by column",):
        return [list(entry) for entry in zip(*rows, strict=True)]
    return list(rows) if len(rows[0]) == count else None


def _wanted(columns: Columns) -> str:
    layout = columns.layout
    rows = f"{layout.n_rows} rows of " if layout.row_names else ""
    return (
        f"but the model has {rows}{counted(len(layout.names), 'coefficient')} and "
        f"{'an' if layout.has_intercept else 'no'} intercept"
    )


def _wrong_count(runs: list[Field], columns: Columns) -> Unreadable:
    for each in runs:
        if each.is_damaged and each.label.split()[-1] in ("...", "…"):
            return Unreadable("the print leaves out some numbers, at '...'; print or save them all")
    filled = [run for run in runs if run.numbers]
    if not filled:
        return Unreadable("found neither a row or a column of numbers, nor names with values")
    run = max(filled, key=lambda run: (labels.is_coefficients(run.label), len(run.numbers)))
    is_table = len(run.rows) > 1 and len(run.rows[0]) > 1
    found = f"{len(run.rows)} rows of {len(run.rows[0])}" if is_table else len(run.numbers)
    noun = "number" if found == 1 else "numbers"
    others = [r.label for r in runs if r.label and (r.numbers or r.is_damaged) and not labels.is_other(r.label)]
    beside = f", among {quoted_list(others, 3)}" if others and len(runs) > 1 else ""
    stated = [r.numbers for r in filled if labels.is_intercept(r.label) and r is not run]
    return Unreadable(
        f"found {found} {noun} in a run{beside}, {_wanted(columns)}".replace(" in a run,", ",", not beside),
        () if is_table else run.numbers,
        stated[0] if stated else None,
    )
