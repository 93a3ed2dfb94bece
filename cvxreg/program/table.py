"""Exact weights as arrays, for work that must not cost a step of Python for each variable."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np
from flint import arb
from scipy import sparse

from ..arithmetic.float_bounds import Intervals
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.precision import precision
from ..arithmetic.read_only import read_only
from ..arithmetic.real import FIRST_BITS, Number, ball_of
from ..arithmetic.rounding import Floats, Integers, ball_power_of_two, exponent, rational
from .function import is_uniform


class FloatRow(Mapping[int, Number]):
    """Weights that are floats, none zero, of increasing variables. A rational is made on demand."""

    def __init__(self, variables: Integers, floats: Floats) -> None:
        self.variables, self.floats = read_only((variables, floats))

    def __len__(self) -> int:
        return len(self.variables)

    def __iter__(self) -> Iterator[int]:
        return iter(self.variables.tolist())

    def __getitem__(self, j: int) -> Number:
        if (k := self.variables.searchsorted(j)) == len(self) or self.variables[k] != j:
            raise KeyError(j)
        return rational(float(self.floats[k]))


class Table:
    """Entry k is the weight of variable `columns[k]` in the mapping number `rows[k]`.

    The first `listed` entries are Python's numbers. The others are those of the last mappings, from
    `first_float_row` on, which are all `FloatRow`.
    """

    def __init__(self, parts: Sequence[Mapping[int, Number]]) -> None:
        end = len(parts)
        while end and isinstance(parts[end - 1], FloatRow):
            end -= 1
        self.first_float_row, self._float_rows = end, cast(Sequence[FloatRow], parts[end:])
        numbers = list(chain.from_iterable(part.values() for part in parts[:end]))
        self.listed = len(numbers)
        self.rows = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        self.columns = np.fromiter(chain.from_iterable(parts[:end]), int, len(numbers))
        self._stored = np.zeros(0)
        if self._float_rows:
            self.columns = np.concatenate([self.columns, *(r.variables for r in self._float_rows)])
            self._stored = np.concatenate([row.floats for row in self._float_rows])
        self._distinct, self._index = numbers[:1], np.zeros(len(numbers), dtype=int)
        if numbers and not is_uniform(numbers):
            ids = np.fromiter(map(id, numbers), int, len(numbers))
            _, first, self._index = np.unique(ids, return_index=True, return_inverse=True)
            self._distinct = [numbers[k] for k in first.tolist()]
        read_only((self.rows, self.columns))

    def __len__(self) -> int:
        return len(self.columns)

    def listed_balls(self, bits: int) -> Any:
        """An array of balls, at the working precision."""
        balls = (ball_of(number, bits) for number in self._distinct)
        return np.fromiter(balls, object, len(self._distinct))[self._index]

    def balls(self, bits: int) -> Any:
        """The same for all the entries."""
        return np.append(self.listed_balls(bits), np.array(list(map(arb, self._stored)), object))

    @cached_property
    def matrix(self) -> ExactMatrix:
        """The float rows, as far as the last variable that they hold."""
        places = self.rows[self.listed :] - self.first_float_row, self.columns[self.listed :]
        shape = len(self._float_rows), places[1].max() + 1
        stored = sparse.coo_array((self._stored, places), shape)
        is_dense = 8 * stored.nnz > shape[0] * shape[1]
        return ExactMatrix.stack([stored.toarray() if is_dense else stored.tocsc()])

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
        if not self._float_rows:
            return floats[self._index], powers[self._index]
        stored = Intervals(self._stored, np.zeros(len(self._stored)))
        powers = np.pad(powers[self._index], (0, len(self._stored)))
        return Intervals.joined([floats[self._index], stored]), powers

    def times(self, exponents: Any) -> Intervals:
        """The weights times 2^exponents."""
        floats, powers = self._floats
        return floats.shifted(powers + exponents)
