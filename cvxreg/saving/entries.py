"""Numbers and labels in a saved file: how each is written, and read back with checks."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn, TypeVar

import numpy as np
from flint import fmpq

from ..arithmetic.rounding import rational
from ..errors import InputError

_Value = TypeVar("_Value")

_FRACTION = re.compile(r"-?[0-9]+(/[1-9][0-9]*)?")


def write_numbers(value: Any) -> Any:
    """A number, or lists and mappings of numbers. One that no float holds becomes "p/q"."""
    if isinstance(value, Mapping):  # JSON's own keys would not tell position 3 from the name "3".
        return {"by_column": [[column, write_numbers(x)] for column, x in value.items()]}
    if isinstance(value, list):
        return [write_numbers(entry) for entry in value]
    return str(rational(value)) if isinstance(value, Fraction) else value


def write_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str | int | float):
        return label
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    if isinstance(label, Fraction | Decimal):
        return {"fraction": str(rational(label))}
    raise InputError(f"the label {label!r} cannot be saved; use text, numbers or True and False")


class Entry:
    """A value from a file, and its place there. Each reading names that place if it fails."""

    def __init__(self, value: Any, place: str = "") -> None:
        self.value, self.place = value, place

    def refuse(self, wanted: str) -> NoReturn:
        text = repr(self.value)
        shown = text if len(text) <= 40 else text[:37] + "..."
        raise InputError(f"{self.place} is {shown}; it must be {wanted}")

    def _of_type(self, kind: type, wanted: str) -> Any:
        return self.value if type(self.value) is kind else self.refuse(wanted)

    def __getitem__(self, key: str) -> Entry:
        place = f"{self.place}.{key}".removeprefix(".")
        if key not in self._of_type(dict, "an object"):
            raise InputError(f"{place} is missing")
        return Entry(self.value[key], place)

    def items(self, count: int | None = None) -> list[Entry]:
        values = self._of_type(list, "a list")
        if count is not None and len(values) != count:
            self.refuse(f"a list of {count}")
        return [Entry(value, f"{self.place}[{k}]") for k, value in enumerate(values)]

    def optional(self, read: Callable[[Entry], _Value]) -> _Value | None:
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self._of_type(str, "text")

    def flag(self) -> bool:
        return self._of_type(bool, "true or false")

    def count(self) -> int:
        wanted = "a whole number from 1 up"
        return self.value if self._of_type(int, wanted) > 0 else self.refuse(wanted)

    def one_of(self, *choices: str) -> str:
        return self.value if self.value in choices else self.refuse(" or ".join(map(repr, choices)))

    def finite(self) -> float:
        if type(self.value) in (float, int, Decimal):
            number = float(Decimal(self.value))  # Of a huge int this gives inf, and no error.
            if math.isfinite(number):
                return number
        self.refuse("a finite number")

    def real(self) -> float:
        return float(self.value) if self.value in ("inf", "-inf") else self.finite()

    def fraction(self) -> Fraction:
        if not _FRACTION.fullmatch(self.text()):
            self.refuse('a number, or a fraction such as "1/3"')
        number = fmpq(self.value)  # Python's int refuses long digit strings.
        return Fraction(int(number.p), int(number.q))

    def numbers(self) -> Any:
        """What `write_numbers` was given."""
        if isinstance(self.value, dict):
            pairs = (pair.items(2) for pair in self["by_column"].items())
            return {column.column(): entry.numbers() for column, entry in pairs}
        if isinstance(self.value, list):
            return [entry.numbers() for entry in self.items()]
        is_fraction = isinstance(self.value, str) and self.value not in ("inf", "-inf")
        return self.fraction() if is_fraction else self.real()

    def column(self) -> int | str:
        return self.value if type(self.value) in (int, str) else self.refuse("a position or a name")

    def label(self) -> Any:
        """What `write_label` was given."""
        if not isinstance(self.value, dict):
            return self.value if isinstance(self.value, str | int) else self.finite()
        if "bytes" not in self.value:
            return self["fraction"].fraction()
        try:
            return bytes.fromhex(self["bytes"].text())
        except ValueError:
            self["bytes"].refuse("hexadecimal digits")
