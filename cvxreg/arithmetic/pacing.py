"""A loop over many exact numbers, which the time limit can end."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from ..limits.deadline import STRIDE, check_time

T = TypeVar("T")


def paced(items: Iterable[T]) -> Iterator[T]:
    """The same items, with a look at the clock now and then if there are many."""

    def strides(rest: Iterator[T]) -> Iterator[Iterable[T]]:
        for first in rest:
            check_time()
            yield chain([first], islice(rest, STRIDE))

    rest = iter(items)
    return chain(islice(rest, STRIDE), chain.from_iterable(strides(rest)))
