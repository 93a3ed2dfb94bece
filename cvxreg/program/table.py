"""Exact weights as arrays, for work that must not cost a step of Python for each variable."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..arithmetic.float_bounds import Intervals
from ..arithmetic.precision import precision
from ..arithmetic.real import FIRST_BITS, ball_of
from ..arithmetic.rounding import Integers, ball_power_of_two, exponent
from .function import Weights, is_uniform


class Table:
    """Entry k is the weight of variable `columns[k]` in the mapping number `rows[k]`."""

    def __init__(self, parts: Sequence[Weights]) -> None:
        numbers = list(chain.from_iterable(part.values() for part in parts))
        self.rows = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        self.columns = np.fromiter(chain.from_iterable(parts), int, len(numbers))
        self._distinct, self._index = numbers[:1], np.zeros(len(numbers), dtype=int)
        if numbers and not is_uniform(numbers):
            ids = np.fromiter(map(id, numbers), int, len(numbers))
            _, first, self._index = np.unique(ids, return_index=True, return_inverse=True)
            self._distinct = [numbers[k] for k in first.tolist()]

    def __len__(self) -> int:
        return len(self.columns)

    def balls(self, bits: int) -> Any:
        """An array of balls, at the working precision."""
        balls = (ball_of(number, bits) for number in self._distinct)
        return np.fromiter(balls, object, len(self._distinct))[self._index]

    @cached_property
    def _floats(self) -> tuple[Intervals, Integers]:
        """With powers of two apart, where floats could not hold them."""
        with precision(128):
            balls = [ball_of(number, FIRST_BITS) for number in self._distinct]
            floats, powers = Intervals.of(balls), np.zeros(len(balls), dtype=int)
            sizes = np.abs(floats.middle)
            for k in np.flatnonzero(~((sizes > 1e-100) & (sizes < 1e100))).tolist():
                powers[k] = exponent(balls[k])
                one = Intervals.of([balls[k] * ball_power_of_two(-powers[k])])
                floats.middle[k], floats.radius[k] = one.middle[0], one.radius[0]
        return floats[self._index], powers[self._index]

    def times(self, exponents: Any) -> Intervals:
        """The weights times 2^exponents."""
        floats, powers = self._floats
        return floats.shifted(powers + exponents)
