"""What both ways of placing an answer's numbers share: a column's entry, and the intercept's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from ...display import listing, quoted
from . import labels
from .fields import Field, Unreadable
from .labels import Columns
from .tokens import ALIASED

#: For a column, or for the intercept: a number for each row of `coef`.
Entry = list[str]


@dataclass
class Placed:
    columns: list[Entry]
    intercept: Entry | None
    #: What was assumed.
    remarks: list[str] = field(default_factory=list)
    #: The same numbers in the other order that their lines allow.
    other: Placed | None = None


def entry_of(each: Field, columns: Columns) -> Entry | None:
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


def agreed(entries: Iterable[Sequence[str]]) -> int | None:
    """If they differ only in how far they are printed, the place of the longest."""

    def agree(a: str, b: str) -> bool:
        if not (a[-1].isdigit() and b[-1].isdigit()):
            return a == b
        x, y = Decimal(a), Decimal(b)
        exponent = max(int(x.as_tuple().exponent), int(y.as_tuple().exponent))
        return abs(x - y) <= (Decimal(5).scaleb(exponent - 1) if exponent < -1 else 0)

    listed = list(entries)
    best = max(range(len(listed)), key=lambda k: len("".join(listed[k])))
    is_same = all(len(e) == len(listed[best]) and all(map(agree, e, listed[best])) for e in listed)
    return best if is_same else None


def one_entry(found: list[tuple[Field, Entry]], what: str, count: int) -> Entry:
    """One column's entry, of all that have its name."""
    found = [pair for pair in found if len(pair[0].numbers) > count] or found  # A table's.
    entries = [entry for _, entry in found]
    if what == "the intercept":  # glmnet has a dot for the one that it did not fit.
        entries = [entry for entry in entries if set(entry) != {"0"}] or entries
    if (best := agreed(entries)) is None:
        raise Unreadable(
            f"{what} is given twice, as {listing([e[0] for e in entries], ' and ', 2)}"
        )
    return entries[best]


def flat(entries: Iterable[Entry]) -> list[str]:
    return [number for entry in entries for number in entry]


def is_zero(entry: Entry) -> bool:
    return all(number != ALIASED and float(number) == 0 for number in entry)


def with_ones_column(entries: list[Entry], intercept: Entry | None, columns: Columns) -> Placed:
    """A program that was given a column of ones may still report its coefficient apart."""
    ones = columns.ones
    if ones is None or intercept is None:
        return Placed(entries, intercept)
    if is_zero(entries[ones]):
        return Placed([*entries[:ones], intercept, *entries[ones + 1 :]], None)
    return Placed(entries, intercept if agreed([intercept, entries[ones]]) is None else None)


def intercept_among(fields: list[Field], columns: Columns, is_needed: bool) -> Entry | None:
    """By its label. If it is needed, also a lone number, and None only if nothing could be it."""
    count = columns.layout.n_rows
    entries = [(each, entry) for each in fields if (entry := entry_of(each, columns))]
    for test in (labels.is_intercept, labels.may_be_intercept):
        if found := [pair for pair in entries if test(pair[0].label)]:
            return one_entry(found, "the intercept", count)
    lone = [entry for each, entry in entries if not each.label]
    if not is_needed:
        return None
    if len(lone) == 1:
        return lone[0]
    for each in fields:
        shown = quoted(" ".join([each.label, *each.numbers[:3]]).strip())
        if labels.is_intercept(each.label) and not each.numbers:
            _, *others = labels.words(each.label)
            if len(others) == 1:
                raise Unreadable(f"{quoted(others[0])} for the intercept is not a number")
            if not others:
                raise Unreadable(f"{shown} has no value")
        if each.is_damaged or (each.numbers and not labels.is_other(each.label)):
            raise Unreadable(
                f"found no intercept, and cannot tell if {shown} is it; label it 'intercept'"
            )
    return None


def lists_joined(fields: list[Field], columns: Columns) -> list[Field]:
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
