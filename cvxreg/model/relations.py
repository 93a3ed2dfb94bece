"""Read limits such as `a=0,b=1`, and relations such as `a + 2*b <= 1`. Nothing is evaluated."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import NoReturn

from ..display import quoted
from ..errors import InputError
from ..inputs.names import Names

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
_LIMIT = re.compile(rf"(?:(?P<columns>.+?)=)??\s*(?P<limit>[+-]?(?:{_NUMBER}|inf))\s*(?:,|$)")
_COMPARISON = re.compile(r"<=|>=|==|=|≤|≥")
_WORD = re.compile(r"[^-+<>=≤≥]+")

#: Factors by position. The constant term is under None.
Form = dict[int | None, Fraction]
#: Takes a number as the nearest float, or as it is written.
Rounding = Callable[[Decimal], float | Decimal]


def nearest(number: Decimal) -> float:
    """The float that Python or a file would make of this text."""
    if number.is_finite() and math.isinf(float(number)):
        raise InputError(f"{number} is beyond the range of float64")
    return float(number)


def limits(texts: Iterable[str], flag: str, names: Names, value: Rounding) -> dict[int, object]:
    """The limit of each column. A bare number is for all those that have none of their own."""
    general: dict[int, object] = {}
    own: dict[int, object] = {}
    for text in texts:
        at = 0
        while at < len(text) or not at:
            found = _LIMIT.match(text, at)
            if found is None:
                raise InputError(
                    f"{flag}: cannot read {quoted(text)}; write a number, or COLUMN=NUMBER"
                )
            limit, at = value(Decimal(found["limit"])), found.end()
            if found["columns"] is not None:
                own |= dict.fromkeys(names.several([found["columns"]], flag), limit)
            elif general:
                raise InputError(
                    f"{flag} has two numbers for all the columns; write COLUMN=NUMBER for each, "
                    "with a decimal point"
                )
            else:
                general = dict.fromkeys(range(len(names.names)), limit)
    return dict(sorted((general | own).items()))


def linear_rows(
    text: str, flag: str, names: Names, value: Rounding
) -> list[tuple[dict[int, Fraction], Fraction | float, Fraction | float]]:
    """For each comparison in a chain such as `0 <= a <= b`: factors, lower and upper limit."""
    sides, comparisons = _Relation(text, flag, names, value).read()
    rows = []
    for (left, right), comparison in zip(itertools.pairwise(sides), comparisons, strict=True):
        if not any(j is not None for j in left):
            left, right = right, left
            comparison = {"<=": ">=", ">=": "<="}.get(comparison, comparison)
        difference = {j: left.get(j, Fraction(0)) - right.get(j, 0) for j in left | right}
        limit = -difference.get(None, Fraction(0))
        factors = {j: factor for j, factor in difference.items() if j is not None}
        if not factors:
            raise InputError(f"{flag} {quoted(text)} compares two numbers; write a position as [3]")
        lower = -math.inf if comparison == "<=" else limit
        rows.append((factors, lower, math.inf if comparison == ">=" else limit))
    return rows


class _Relation:
    """Sums of terms, with comparisons between them. Names may hold any of these signs."""

    def __init__(self, text: str, flag: str, names: Names, value: Rounding) -> None:
        self._text, self._flag, self._names, self._value = text, flag, names, value
        self._rest = text.strip()

    def read(self) -> tuple[list[Form], list[str]]:
        sides, comparisons = [self._sum()], []
        while found := self._take(_COMPARISON):
            comparisons.append({"≤": "<=", "≥": ">="}.get(found[0], found[0]))
            sides.append(self._sum())
        if self._rest or not comparisons:
            self._fail("<=, >= or =")
        return sides, comparisons

    def _sum(self) -> Form:
        form: Form = {}
        while (sign := self._take("[-+]")) or not form:
            factor, columns = self._term()
            for j in columns:
                form[j] = form.get(j, Fraction(0)) + (
                    -factor if sign and sign[0] == "-" else factor
                )
        return form

    def _term(self) -> tuple[Fraction, Iterable[int | None]]:
        if columns := self._columns():
            return Fraction(1), columns
        factor = Fraction(1)
        if number := self._take(_NUMBER):
            factor = Fraction(self._value(Decimal(number[0])))
            if not self._take(r"\*") and not _WORD.match(self._rest):
                return factor, [None]
            if columns := self._columns():
                return factor, columns
        if word := _WORD.match(self._rest):
            self._names.named(word[0].strip(), self._flag)  # Raises, with the nearest name.
        self._fail("a column or a number")

    def _columns(self) -> list[int]:
        """The longest name that ends where a term can; else `[COLUMNS]` or `sum`."""
        ends = [found.start() for found in re.finditer(r"[-+<>=≤≥]|$", self._rest)]
        for end in reversed(ends[:12]):
            name = self._rest[:end].strip()
            if self._names.matches(name) and not re.fullmatch(_NUMBER, name):
                self._rest = self._rest[end:]
                return [self._names.named(name, self._flag)]
        if listed := self._take(r"(?:sum|θ)?\[(.+?)\]"):
            return self._names.several([listed[1]], self._flag)
        return list(range(len(self._names.names))) if self._take(r"sum\b") else []

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.match(pattern, self._rest):
            self._rest = self._rest[found.end() :].lstrip()
        return found

    def _fail(self, expected: str) -> NoReturn:
        where = f"at {quoted(self._rest)}" if self._rest else "at its end"
        raise InputError(f"{self._flag} {quoted(self._text)}: expected {expected} {where}")
