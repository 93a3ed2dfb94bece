"""A block's rows with each variable in its unit and each row over its reach, and sums of them.

No such row has a 1-norm above 1, whatever the scale of the data. So floats can usually hold what is
made from them, and an error in a row's factor is a bound on the error that it causes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb_mat
from scipy import sparse

from ..arithmetic.balls import Array, Field, intervals, shifted
from ..arithmetic.float_bounds import TINY, gamma, inflate, norm_above
from ..arithmetic.matrix import dense
from ..arithmetic.rounding import Floats, Integers, ball_powers
from ..limits.memory import require_dense
from ..program.form import Block

#: Matrices with up to so many entries are kept dense.
DENSE = 60_000
#: A dense block is not read for its rows' lengths if it has more rows, or is smooth and has more
#: entries, than this.
_TALL, _LARGE = 2000, 200_000


def places_of(chosen: Any) -> Integers:
    """For each entry of a mask: its place among those chosen, or -1."""
    places, index = np.full(len(chosen), -1), chosen.nonzero()[0]
    places[index] = np.arange(len(index))
    return places


class Reach:
    """How far a block's rows move, where the variables of the mask `moving` move by their units.

    In those units the matrix is S·diag(scales)·2^top, where no entry of S or of `scales` exceeds 1.
    A row's reach is its entry in `lengths` times 2^top. A *lone* row has just one variable, its
    entry in `targets`, so that over its reach it is 1 or −1.
    """

    def __init__(self, block: Block, units: Integers, moving: Any) -> None:
        self.block, rows = block, block.rows
        #: Whether all the rows have one reach.
        self.is_even = False
        if rows.is_lone:
            self.targets = block.variables[rows.entries.columns]
            self._units = units[self.targets]
            return
        self.columns = np.flatnonzero(moving[block.variables])
        self.variables = block.variables[self.columns]
        self._exponents = rows.matrix.exponents[self.columns] + units[self.variables]
        used = self._exponents[rows.matrix.has_entries[self.columns]]
        self.top = int(used.max()) if len(used) else 0
        self.scales = np.ldexp(1.0, np.minimum(self._exponents - self.top, 0))
        is_large = rows.count * len(self.columns) > _LARGE and not block.formula.has_kink
        self.is_even = (rows.count > _TALL or is_large) and not rows.is_sparse
        if self.is_even:
            lengths = np.full(rows.count, self.scales.sum())
        else:
            lengths = abs(rows.scaled_columns(self.columns)) @ self.scales
        # This also covers an S that is rounded from fractions, and scales that underflow.
        self.lengths = inflate(lengths, len(self.columns))

    @cached_property
    def signs(self) -> Floats:
        """Each lone row over its reach."""
        return np.where(self.block.rows.entries.values > 0, 1.0, -1.0)

    def of_rows(self, kind: Field) -> Array:
        """The reach of each row. For a lone row, it is what it would be if its variable moved."""
        if self.block.rows.is_lone:
            return shifted(abs(kind.of(self.block.rows.entries.values)), self._units)
        return shifted(kind.of(self.lengths), self.top)

    def combined(self, factors: Array, targets: Integers, count: int, places: Integers) -> Any:
        """So many rows: each is the sum of factor·row/reach, over the rows that have it as target.

        Variable j has the column places[j], unless that is -1. The factors are floats or balls.
        """
        rows, is_long = self.block.rows, factors.dtype == object
        used, width = np.flatnonzero(~(factors == 0)), int(places.max(initial=-1)) + 1
        if rows.is_lone:
            used = used[places[self.targets[used]] >= 0]
            values = factors[used] * self.signs[used]
            at = targets[used], places[self.targets[used]]
            if not is_long and count * width > DENSE:
                return sparse.csr_array((values, at), (count, width))
            table = np.zeros((count, width), dtype=factors.dtype)
            np.add.at(table, at, values)
            return table

        kept = np.flatnonzero(places[self.variables] >= 0)
        if is_long:
            require_dense((len(used), len(kept)), rational=True)
            exact = rows.take(used).matrix.columns(self.columns[kept].tolist())
            part = exact.scaled.astype(object) if exact.rationals is None else exact.rationals
            scales = ball_powers(self._exponents[kept] - self.top)
        else:
            part, scales = rows.scaled_columns(self.columns[kept]), self.scales[kept]
            part = part if len(used) == len(factors) else part[used]
        part = _added_up(part, factors[used] / self.lengths[used], targets[used], count)
        return placed(part, scales, places[self.variables[kept]], width)


def _added_up(rows: Any, shares: Array, targets: Integers, count: int) -> Any:
    """A new matrix of so many rows, to which each row, times its share, is added at its target."""
    if np.array_equal(targets, np.arange(count)):
        return rows * shares[:, None]
    if shares.dtype == object or count * len(shares) <= DENSE // 10:
        table = np.zeros((count, rows.shape[1]), dtype=shares.dtype)
        np.add.at(table, targets, dense(rows * shares[:, None]))
        return table
    at = targets, np.arange(len(shares))
    return sparse.csr_array((shares, at), (count, len(shares))) @ rows


def placed(part: Any, scales: Array, columns: Integers, width: int) -> Any:
    """A matrix of this width, with those of `part` times their scales at these columns.

    A dense `part` is overwritten.
    """
    count = part.shape[0]
    if not sparse.issparse(part):
        part *= scales
        if np.array_equal(columns, np.arange(width)):
            return part
        if part.dtype == object or count * width <= DENSE or 8 * len(columns) > width:
            table = np.zeros((count, width), dtype=part.dtype)
            table[:, columns] = part
            return table
        scales = np.ones(len(columns))
    part = sparse.csr_array(part)
    values = part.data * scales[part.indices]
    table = sparse.csr_array((values, columns[part.indices], part.indptr), (count, width))
    return table.toarray() if count * width <= DENSE else table


class Part(NamedTuple):
    """Rows of one block for `Reach.combined`. The factors are an array of any kind."""

    reach: Reach
    factors: Array
    targets: Integers


class Factor(NamedTuple):
    """A matrix B of `height` rows, which is the sum of its parts. It adds sign·BᵀB to a sum."""

    parts: Sequence[Part]
    height: int
    sign: int = 1

    def in_floats(self, places: Integers) -> tuple[Any, float]:
        """B, and a bound on the Frobenius norm of its error.

        γ covers the few roundings in each term, and the sum over a target's rows and the parts. A
        length is at least `TINY`, so a scale that underflows moves its term by far less than that.
        """
        total, errors = None, np.zeros(self.height)
        for reach, factors, targets in self.parts:
            own = intervals(factors)
            middles = np.where(np.abs(own.middle) <= TINY, 0, own.middle)
            part = reach.combined(middles, targets, self.height, places)
            total = part if total is None else total + part
            length = np.bincount(targets).max(initial=0) + len(self.parts)
            spread = own.radius + gamma(length) * np.abs(own.middle) + TINY
            errors += inflate(np.bincount(targets, spread, self.height), length)
        return total, norm_above(inflate(errors, len(self.parts)))

    def in_balls(self, places: Integers) -> arb_mat:
        table: Array = sum(
            reach.combined(Field.BALLS.of(factors), targets, self.height, places)
            for reach, factors, targets in self.parts
        )
        return arb_mat(*table.shape, table.ravel().tolist())
