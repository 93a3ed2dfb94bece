"""One symbol for the value of all the atoms that are alike in kind, weights and rows' values."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakValueDictionary

from flint import arb

from ..arithmetic.real import Number, Real, Source, enclose
from ..program.exponential import Exponential, spelled
from ..program.function import dot


class _Value(Source):
    def __init__(self, atom: Exponential, rows: list[Number]) -> None:
        super().__init__()
        self._atom, self._rows, self.number = atom, rows, self.symbol(0)

    def enclose(self, index: int, bits: int) -> arb:
        return (
            self._atom.at_balls([enclose(row, bits) for row in self._rows])[0] * self._atom.factor
        )

    def simplify(self, number: Real, effort: int) -> Number:
        return number


_VALUES: WeakValueDictionary[str, _Value] = WeakValueDictionary()


def shared_value(atom: Exponential, point: Sequence[Number]) -> Real:
    """The atom's value there. Twins give the same symbol, within one proof or across several."""
    rows = [dot(dict(row), point) - c for row, c in atom.exact_rows(range(atom.rows))]
    weights = tuple(weight * atom.factor for weight in atom.data.exact_weights)
    key = type(atom), tuple(getattr(atom, "blocks", ())), weights, tuple(map(spelled, rows))
    return _VALUES.setdefault(repr(key), _Value(atom, rows)).number
