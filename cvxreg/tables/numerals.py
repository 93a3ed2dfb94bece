"""Numbers as people write them: with either decimal mark, and with thousands grouped or not."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence

from ..display import note, quoted
from ..errors import InputError

MARK_NAMES = {".": "point", ",": "comma"}


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{group} '’])\d{{3}}(?:(?P=group)\d{{3}})*"
    # "1." is a number, as NumPy prints it; "1," is a number and a delimiter.
    fraction = r"\.\d*" if mark == "." else r",\d+"
    digits = rf"(?:{grouped}|\d+)(?:{fraction})?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d+|[dD][+-]\d+)?", re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
# Not NFKC, which would read 10² as 102.
_TO_ASCII = {0xFF01 + k: 0x21 + k for k in range(94)} | str.maketrans("−–\xa0\u202f\u2009", "--   ")


def numeral(cell: str, mark: str) -> str | None:
    """The cell as `float` and `Decimal` take it, digit for digit; None if it is no number."""
    text = cell if cell.isascii() else cell.translate(_TO_ASCII)
    found = _GRAMMARS[mark].fullmatch(text)
    if found is None:
        return None
    if found["group"]:
        text = text.replace(found["group"], "")
    return text.replace(",", ".").lower().replace("d", "e")


def is_number(cell: str) -> bool:
    return numeral(cell, ".") is not None or numeral(cell, ",") is not None


def is_infinite(cell: str) -> bool:
    return unicodedata.normalize("NFKC", cell).lstrip("+-−").lower() in ("inf", "infinity", "∞")


def decimal_mark(
    columns: Sequence[Sequence[str]],
    place: Callable[[int, int], str],
    fitted: str | None,
    *,
    is_doubtful: bool,
) -> str | None:
    """The one decimal mark that reads all the numbers, or None if either gives the same.

    Where both read them, but differently, it is the mark that was `fitted`. Failing that, 1.234
    has a decimal point, with a remark if that `is_doubtful`, and 1,234 is refused.
    `place(column, row)` names a cell.
    """
    only: dict[str, str] = {}
    either: dict[str, str] = {}
    for j, cells in enumerate(columns):
        for i, cell in enumerate(cells):
            point, comma = numeral(cell, "."), numeral(cell, ",")
            if point == comma:
                continue
            if point is None or comma is None:
                found, mark = only, "," if point is None else "."
            else:
                found, mark = either, "." if "." in point else ","
            if mark not in found:
                found[mark] = f"{quoted(cell)} in {place(j, i)}"
    if len(only) == 2:
        raise InputError(
            f"{only['.']} needs a decimal point, but {only[',']} needs a decimal comma; "
            "write them all one way"
        )
    if either and fitted and not only:
        note(f"read {min(either.values())} with a decimal {MARK_NAMES[fitted]}, as the fit did")
        return fitted
    if not only and "," in either:
        raise InputError(
            f"{either[',']} is ambiguous: give --decimal comma if the comma is a decimal mark, "
            "or --decimal point if it separates thousands"
        )
    if "," in only:
        grouping = (
            f", and the point of {either['.']} as grouping thousands" if "." in either else ""
        )
        note(f"read the comma as the decimal mark{grouping}")
        return ","
    if "," in either:
        note(f"read the comma of {either[',']} as grouping thousands, because of {only['.']}")
    elif not only and "." in either and is_doubtful:
        note(f"read the point of {either['.']} as a decimal mark (--decimal comma overrides)")
    return "." if only or either else None
