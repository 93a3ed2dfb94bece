"""Columns such as log(x), in the floats nearest their true values, alike on every machine."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from flint import arb

from ..arithmetic.precision import precision
from ..arithmetic.rounding import rational, round_ball
from ..display import quoted
from ..errors import InputError
from .columns import as_vector
from .table import Table

Function = Literal["log", "exp", "sin", "cos", "sqrt"]
FUNCTIONS = get_args(Function)

_CALL = re.compile(r"\s*([^\s()]+)\s*\((.+)\)\s*", re.DOTALL)
_OUTER_COMMA = re.compile(r",(?![^()]*\))")


@dataclass(frozen=True)
class Transform:
    function: Function
    column: str

    @staticmethod
    def read(text: str, table: Table, asker: str) -> Transform:
        """The text is matched against `FUNCTIONS`, and never evaluated."""
        call: Any = _CALL.fullmatch(text) if isinstance(text, str) else None
        if call is None or call[1].lower() not in FUNCTIONS:
            raise InputError(
                f"{asker}: cannot read {quoted(str(text))}; write a function of one column, as in "
                f"'log(x)'. The functions are {', '.join(FUNCTIONS)}"
            )
        return Transform(call[1].lower(), table.names[table.lookup.named(call[2].strip(), asker)])

    @staticmethod
    def is_meant(text: str, table: Table) -> bool:
        """Whether the text is a call, and not a column's own name."""
        call, find = _CALL.fullmatch(text), table.lookup.matches
        if call is None or find(text.strip()):
            return False
        return call[1].lower() in FUNCTIONS or bool(find(call[2].strip()))

    def __str__(self) -> str:
        return f"{self.function}({self.column})"

    def of(self, values: Any, table: Table) -> Any:
        """`values` are the exact numbers of its column in the table."""

        def refuse_where(is_wrong: Any, reason: str) -> None:
            for row in np.flatnonzero(is_wrong)[:1]:
                table.refuse(table.lookup.named(self.column, str(self)), int(row), reason)

        if self.function == "log":
            refuse_where(values <= 0, f"is not positive, as {self} needs")
        if self.function == "sqrt":
            refuse_where(values < 0, f"is negative, and has no {self}")
        if self.function == "exp":
            values = np.clip(values, -800, 800)  # Beyond this the nearest float is 0 or ∞.
        distinct, places = np.unique(values, return_inverse=True)
        found = np.array([_nearest(self.function, x) for x in distinct.tolist()])[places]
        refuse_where(np.isinf(found), f"is too large: {self} is beyond the range of float64")
        return found


def columns_or_calls(table: Table, texts: Iterable[str], asker: str) -> list[str | Transform]:
    """Each text is COLUMNS, among which may stand functions of a column."""
    found: list[str | Transform] = []
    for text in texts:
        items = _OUTER_COMMA.split(text)
        if table.lookup.matches(text) or not any(Transform.is_meant(x, table) for x in items):
            items = [text]
        for item in items:
            if Transform.is_meant(item, table):
                found.append(Transform.read(item, table, asker))
            else:
                found += [table.names[j] for j in table.lookup.several([item], asker)]
    return found


def column_name(source: str | Transform) -> str:
    return source if isinstance(source, str) else source.column


def values_of(source: str | Transform, values: dict[str, Any], table: Table) -> Any:
    """A column or a function of one, from the table's `values` by name."""
    own = as_vector(values[column_name(source)])
    return own if isinstance(source, str) else source.of(own, table)


def names_in(texts: Iterable[str]) -> list[str]:
    """All that could be a column's name in such texts, before the header is known."""
    items = [item for text in texts for item in (text, *text.split(","))]
    return items + [call[2].strip() for call in map(_CALL.fullmatch, items) if call]


def _nearest(function: str, x: Any) -> float:
    """This ends, since a value that is midway between two floats is a square root, and exact."""
    bits = 96
    while True:
        with precision(bits):
            ball = arb(x if isinstance(x, float) else rational(x))
            if (value := round_ball(getattr(ball, function)())) is not None:
                return value
        bits *= 2
