"""A list whose entries are made when they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any


class LazyList(Sequence[Any]):
    def __init__(self, length: int, make: Callable[[int], Any]) -> None:
        self._places, self._make, self._made = range(length), make, dict[int, Any]()

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[k] for k in self._places[index]]
        if (k := self._places[index]) not in self._made:
            self._made[k] = self._make(k)
        return self._made[k]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, self._places)
