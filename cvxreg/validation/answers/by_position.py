"""Place numbers that have no names: find the one run of the right length."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...display import counted, listing, quoted, quoted_list
from . import labels
from .entries import (
    Entry,
    Placed,
    agreed,
    entry_of,
    flat,
    intercept_among,
    is_zero,
    lists_joined,
    with_ones_column,
)
from .fields import Field, Unreadable
from .labels import Columns


class Order(NamedTuple):
    """Of numbers that have no names."""

    intercept_last: bool = False
    reversed: bool = False


def by_position(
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
        return is_long or labels.is_coefficients(run.label), "final" in labels.words(run.label)

    excluded = [run.label for run, m in fitting if labels.is_other(run.label) and len(m) > 1]
    fitting = [
        (run, matrix)
        for run, matrix in fitting
        if labels.is_coefficients(run.label) or not must_be_labelled
        if not labels.is_other(run.label)
        if len(matrix) > 1
        or not (labels.is_intercept(run.label) or labels.may_be_intercept(run.label))
    ]
    if excluded and not fitting:
        raise Unreadable(f"found numbers for {quoted(excluded[0])}, but none labelled 'coef'")
    if not fitting:
        raise _wrong_count(runs, columns)
    best = max(rank(run) for run, _ in fitting)
    fitting = [pair for pair in fitting if rank(pair[0]) == best]
    if (k := agreed(flat(matrix) for _, matrix in fitting)) is None:
        shown = [f"{run.label} [{listing(run.numbers, ' ', 3)}]".strip() for run, _ in fitting]
        raise Unreadable(f"it holds several answers, {quoted_list(shown, 3)}; leave just one")
    run, matrix = fitting[k]
    taken = {each for each, _ in fitting}
    rest = [each for each in runs if each not in taken]
    rest += [Field(run.label, is_damaged=True)] * run.is_damaged
    placed = _arranged(matrix, rest, columns, order)
    if [len(row) for row in run.rows] == [len(layout.names), 1] != [1, 1] and layout.has_intercept:
        # It is the coefficients and then the intercept, or a row that wraps as R's `write` does.
        apart = _arranged(matrix, rest, columns, order._replace(intercept_last=True))
        placed, other = (placed, apart) if len(layout.names) == 5 else (apart, placed)
        placed.other = other
    return placed


def _arranged(entries: list[Entry], rest: list[Field], columns: Columns, order: Order) -> Placed:
    """The intercept is among the entries if they have one to spare, and otherwise in the rest."""
    layout, ones = columns.layout, columns.ones
    spare, entries = len(entries) - len(layout.names), entries[:: -1 if order.reversed else 1]
    mismatch = _wrong_count([Field("", [flat(entries)])], columns)
    if spare < 0:  # The column of ones has its coefficient apart.
        if (intercept := intercept_among(rest, columns, is_needed=True)) is None:
            raise mismatch
        return Placed([*entries[:ones], intercept, *entries[ones:]], None)
    if not spare:
        if ones == 0 and order.intercept_last:
            entries = [entries[-1], *entries[:-1]]
        return with_ones_column(
            entries, intercept_among(rest, columns, layout.has_intercept), columns
        )
    end = "last" if order.intercept_last != order.reversed else "first"
    intercept = entries.pop(-1 if order.intercept_last else 0)
    stated = intercept_among(rest, columns, is_needed=False)
    lone = [entry for each in rest if not each.label and (entry := entry_of(each, columns))]
    if is_zero(intercept) and (stated or len(lone) == 1):  # The fit had a column of ones too.
        return Placed(entries, stated or lone[0], [f"passed over the {end} number, a zero"])
    if stated is not None and agreed([stated, intercept]) is None:
        more = len(entries) + 1
        raise Unreadable(f"found an intercept and {more} more numbers, {_wanted(columns)}")
    if not (layout.has_intercept or is_zero(intercept)):
        raise mismatch
    return Placed(entries, intercept, [f"took the {end} number for the intercept"])


def _series_joined(fields: list[Field], columns: Columns) -> Iterator[Field]:
    """Labels that only count, such as V1, V2, …, make one run."""

    def key(item: tuple[int, Field]) -> object:
        stem = labels.numbered(item[1].label) if entry_of(item[1], columns) else None
        return item[1] if stem is None else (stem[0], stem[1] - item[0])

    listed = [each for each in lists_joined(fields, columns) if each.numbers or each.is_damaged]
    yield from (each for each in fields if not (each.numbers or each.is_damaged))
    for _, items in itertools.groupby(enumerate(listed), key):
        group = [each for _, each in items]
        stem = labels.numbered(group[0].label) if entry_of(group[0], columns) else None
        # Labels that are all the model's own names are no mere count: some are missing.
        is_own = all(columns.named(each.label) is not None for each in group)
        if (
            stem is None
            or is_own
            or stem[1] > 1
            or (stem[1] == 0 and len(group) == 1)
            or labels.is_other(stem[0])
        ):
            yield from group
        else:
            rows = [entry_of(each, columns) or [] for each in group]
            yield Field(f"coefficients {stem[0]}", rows, is_array=True, is_by_column=True)


def _runs(each: Field, columns: Columns) -> Iterator[Field]:
    """Without a header or an index that only counts, and cut where the lines change in width."""
    rows, layout = each.rows, columns.layout
    size = layout.n_coefficients + layout.n_rows * layout.has_intercept

    def counts(numbers: list[str], start: int) -> bool:
        return numbers == [str(k + start) for k in range(len(numbers))]

    if len(rows) > 1 and not each.is_array:
        is_extra = len(rows[0]) > 1 or len(rows[1]) > 1 or len(rows) == size + 1
        has_header = counts(rows[0], 0) and is_extra and len(rows[1]) - len(rows[0]) in (0, 1)
        has_header &= (
            len(rows[0]) != 2 or not counts([row[0] for row in rows], 0) or len(rows[1]) == 3
        )
        has_index = len(rows[1]) > len(rows[0]) if has_header else len(rows[0]) > 1
        rows, index = rows[has_header:], [row[0] for row in rows[has_header:]]
        is_counted = (counts(index, 0) or counts(index, 1)) and min(map(len, rows)) > 1
        if (
            has_index
            and is_counted
            and sum(map(len, rows)) - len(rows) >= layout.n_coefficients - 1
        ):
            rows = [row[1:] for row in rows]
    widths = [len(row) for row in rows]
    # R's `write` puts five numbers on a line, and its print as many as fit.
    wraps = len(set(widths[:-1])) == 1 and (widths[-1] < widths[0] > 2 or set(widths) == {5})
    is_pair = each.is_array and widths == [len(layout.names), 1]
    if (
        wraps
        and not is_pair
        and sum(widths) in (size, layout.n_coefficients)
        and not layout.row_names
    ):
        yield replace(each, rows=rows, is_array=True)
        return
    groups = [list(group) for _, group in itertools.groupby(rows, len)] or [[]]
    longest = max(groups, key=lambda group: len(flat(group)))
    for group in groups:
        is_main = group is longest
        yield replace(each, rows=group) if is_main else Field("", group)


def _matrix(run: Field, count: int, sizes: list[int]) -> list[Entry] | None:
    """An entry for each column, and perhaps one for the intercept."""
    rows, numbers = run.rows, run.numbers
    if not numbers or len(numbers) % count or len(numbers) // count not in sizes:
        return None
    is_flat = len(rows) == 1 or len(rows[0]) == 1
    if is_flat or (count == 1 and run.is_array and (len(rows[0]) > 2 or len(rows) == 1)):
        width = len(numbers) // count
        return [numbers[j::width] for j in range(width)]
    if len(rows) == count and not run.is_by_column:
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
        if each.is_damaged and each.label.endswith(("...", "…")):
            return Unreadable("the print leaves out some numbers, at '...'; print or save them all")
    filled = [run for run in runs if run.numbers]
    if not filled:
        return Unreadable("found neither a row or a column of numbers, nor names with values")
    run = max(filled, key=lambda run: (labels.is_coefficients(run.label), len(run.numbers)))
    is_table = len(run.rows) > 1 and len(run.rows[0]) > 1
    found = f"{len(run.rows)} rows of {len(run.rows[0])}" if is_table else len(run.numbers)
    noun = "number" if found == 1 else "numbers"
    others = [
        r.label
        for r in runs
        if r.label and (r.numbers or r.is_damaged) and not labels.is_other(r.label)
    ]
    beside = f" in a run, among {quoted_list(others, 3)}" if others and len(runs) > 1 else ""
    stated = [r.numbers for r in filled if labels.is_intercept(r.label) and r is not run]
    return Unreadable(
        f"found {found} {noun}{beside}, {_wanted(columns)}",
        () if is_table else run.numbers,
        stated[0] if stated else None,
    )
