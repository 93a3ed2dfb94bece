"""A sum of semidefinite matrices made from blocks' rows, and a bound on its least eigenvalue.

Variables are measured in their units, and each row is divided by its reach. All that is left is
then near 1, whatever the scale of the data, and floats can usually hold it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat
from scipy import sparse

from ..arithmetic import definite
from ..arithmetic.balls import Array, Field, array, intervals, rough, shifted, sqrt, sums
from ..arithmetic.deadline import check_time
from ..arithmetic.float_bounds import TINY, gamma, inflate, norm_above
from ..arithmetic.float_gram import float_gram
from ..arithmetic.memory import require_dense, require_matrices
from ..arithmetic.rounding import Floats, Integers, ball_powers
from ..program.form import Block

#: Matrices with up to so many entries are kept dense.
_DENSE = 60_000
#: With more variables than this, a square matrix in them all is avoided where that can be done.
MANY = 400


def places_of(chosen: Any) -> Integers:
    """For each entry of a mask: its place among those chosen, or -1."""
    return np.where(chosen, np.cumsum(chosen) - 1, -1)


class Reach:
    """How far a block's rows move, where the variables of the mask `moving` move by their units.

    The matrix in those units is S·diag(scales)·2^top, and no row of S·diag(scales) has a 1-norm
    above its entry in `lengths`.
    """

    def __init__(self, block: Block, units: Integers, moving: Any) -> None:
        self.block, rows = block, block.rows
        self.columns = np.flatnonzero(moving[block.variables])
        self.variables = block.variables[self.columns]
        self._exponents = rows.matrix.exponents[self.columns] + units[self.variables]
        if rows.is_lone:
            _, columns, values = rows.entries
            self.targets = block.variables[columns]
            self.signs = np.where(moving[self.targets], np.where(values > 0, 1.0, -1.0), 0.0)
            self._units = units[self.targets]
            return
        used = self._exponents[rows.matrix.has_entries[self.columns]]
        self.top = int(used.max()) if len(used) else 0
        self.scales = np.ldexp(1.0, np.minimum(self._exponents - self.top, 0))
        if rows.count > 2000 and not rows.is_sparse:
            lengths = np.full(rows.count, self.scales.sum())  # No entry of S exceeds 1.
        else:
            lengths = abs(rows.scaled_columns(self.columns)) @ self.scales
        self.lengths = inflate(lengths, len(self.columns))

    def of_rows(self, kind: Field) -> Array:
        """The reach of each row. For a lone row, it is what it would be if its variable moved."""
        if self.block.rows.is_lone:
            return shifted(abs(kind.of(self.block.rows.entries.values)), self._units)
        return shifted(kind.of(self.lengths), self.top)

    def combined(self, factors: Array, targets: Integers, count: int, places: Integers) -> Any:
        """So many rows: each is the sum of factor·row/reach, over the rows that have it as target.

        Variable j has the column places[j], unless that is -1. The factors are floats or balls.
        """
        is_long, width = factors.dtype == object, int(places.max(initial=-1)) + 1
        used = np.flatnonzero(~(factors == 0))
        if self.block.rows.is_lone:
            used = used[places[self.targets[used]] >= 0]
            values, at = (
                factors[used] * self.signs[used],
                (targets[used], places[self.targets[used]]),
            )
            if not is_long and count * width > _DENSE:
                return sparse.csr_array((values, at), (count, width))
            table = np.zeros((count, width), dtype=factors.dtype)
            np.add.at(table, at, values)
            return table

        kept = np.flatnonzero(places[self.variables] >= 0)
        if is_long:
            require_dense((len(used), len(kept)), rational=True)
            exact = self.block.rows.take(used).matrix.columns(self.columns[kept].tolist())
            part = exact.scaled.astype(object) if exact.rationals is None else exact.rationals
            scales = ball_powers(self._exponents[kept] - self.top)
        else:
            part, scales = self.block.rows.scaled_columns(self.columns[kept]), self.scales[kept]
            part = part if len(used) == len(factors) else part[used]
        shares, columns = factors[used] / self.lengths[used], places[self.variables[kept]]
        if len(used) == count and (targets[used] == np.arange(count)).all():
            part = part * shares[:, None]
        elif is_long or count * len(used) <= _DENSE // 10:
            part, rows = np.zeros((count, len(kept)), dtype=factors.dtype), part * shares[:, None]
            np.add.at(part, targets[used], rows.toarray() if sparse.issparse(rows) else rows)
        else:
            at = targets[used], np.arange(len(used))
            part = sparse.csr_array((shares, at), (count, len(used))) @ part
        return placed(part, scales, columns, width)


def placed(part: Any, scales: Array, columns: Integers, width: int) -> Any:
    count = part.shape[0]
    if not sparse.issparse(part):
        part *= scales
        if len(columns) == width and (columns == np.arange(width)).all():
            return part
        if part.dtype == object or count * width <= _DENSE or 8 * len(columns) > width:
            table = np.zeros((count, width), dtype=part.dtype)
            table[:, columns] = part
            return table
        part, scales = sparse.csr_array(part), np.ones(len(columns))
    part = sparse.csr_array(part)
    values = part.data * scales[part.indices]
    table = sparse.csr_array((values, columns[part.indices], part.indptr), (count, width))
    return table.toarray() if count * width <= _DENSE else table


class Part(NamedTuple):
    """Rows of one block for `Reach.combined`. The factors are an array of any kind."""

    reach: Reach
    factors: Array
    targets: Integers


class Factor(NamedTuple):
    """A matrix B of so many rows, which is the sum of its parts. It adds sign·BᵀB."""

    parts: Sequence[Part]
    count: int
    sign: int = 1

    def in_floats(self, places: Integers) -> tuple[Any, float]:
        """B, and a bound on the Frobenius norm of its error. No row over its reach exceeds 1."""
        total, errors = None, np.zeros(self.count)
        for reach, factors, targets in self.parts:
            own = intervals(factors)
            is_used = ~(np.abs(own.middle) <= TINY)
            part = reach.combined(np.where(is_used, own.middle, 0), targets, self.count, places)
            total = part if total is None else total + part
            length = np.bincount(targets).max(initial=0) + len(self.parts)
            spread = own.radius + gamma(length) * np.abs(own.middle) + TINY
            errors += inflate(np.bincount(targets, spread, self.count), length)
        return total, norm_above(inflate(errors, len(self.parts)))

    def in_balls(self, places: Integers) -> arb_mat:
        table = sum(
            reach.combined(Field.BALLS.of(factors), targets, self.count, places)
            for reach, factors, targets in self.parts
        )
        return arb_mat(*table.shape, table.ravel().tolist())  # type: ignore[attr-defined]


class Weighted(NamedTuple):
    """Σ weight·aaᵀ over the rows a of one block, each over its reach."""

    reach: Reach
    weights: Array

    def factor(self) -> Factor:
        """Without the rows that have no weight, which can only lessen it."""
        used = (
            np.flatnonzero(~(np.abs(rough(self.weights)) <= TINY))
            if self.weights.__class__ is not np.ndarray or self.weights.dtype != object
            else np.flatnonzero(~(self.weights == 0))
        )
        targets = np.zeros(len(self.weights), dtype=int)
        targets[used] = np.arange(len(used))
        return Factor(
            [Part(self.reach, sums(sqrt(self.weights[used]), used, len(targets)), targets)],
            len(used),
        )

    def add_to(self, total: Floats, places: Integers) -> float:
        """With no copy of the rows. Returns a bound on the 2-norm of the error."""
        reach, own = self.reach, intervals(self.weights)
        kept = np.flatnonzero(places[reach.variables] >= 0)
        is_used = ~(own.middle <= TINY) & (reach.lengths > 2.0**-400)
        gram = reach.block.rows.gram(
            reach.columns[kept], np.where(is_used, own.middle / reach.lengths**2, 0)
        )
        gram = gram * reach.scales[kept] * reach.scales[kept, None]
        columns = places[reach.variables[kept]]
        total[
            (slice(None),)
            if np.array_equal(columns, np.arange(len(total)))
            else np.ix_(columns, columns)
        ] += gram
        spread = np.where(is_used, own.radius, own.sizes).sum()
        return inflate(
            spread + gamma(len(is_used)) * gram.diagonal().sum() + len(is_used) * 2.0**-200,
            len(is_used) + len(kept),
        )


class Curvature:
    """The diagonal, plus the weighted rows, the factors' products, and any constant matrices."""

    def __init__(self, chosen: Any, kind: Field) -> None:
        """On the variables of a mask."""
        self.size, self._kind = int(chosen.sum()), kind
        self.places = places_of(chosen)
        self.diagonal = kind.full(self.size)
        self.weighted: list[Weighted] = []
        self.factors: list[Factor] = []
        self._constants: list[tuple[Reach, Array, Array]] = []

    def add(self, reach: Reach, weights: Array, across: Array | None = None) -> None:
        """√d·(I − qqᵀ)·√d for each run. `weights` are d times the square of each row's reach."""
        is_rank_one = across is not None and reach.block.formula.is_rank_one
        if is_rank_one:
            pass
        elif reach.block.rows.is_lone:
            places = self.places[reach.targets]
            used = np.flatnonzero(places >= 0)
            self.diagonal = self.diagonal + sums(weights[used], places[used], self.size)
        else:
            self.weighted.append(Weighted(reach, weights))
        if across is not None:
            is_used = ~((weights <= 0) & (weights >= 0)).reshape(
                -1, length := reach.block.formula.length
            ).all(axis=1)
            used, runs = (
                np.flatnonzero(np.repeat(is_used, length)),
                np.repeat(np.maximum(places_of(is_used), 0), length),
            )
            if len(used):
                factors = sums(sqrt(weights[used]) * across[used], used, len(runs))
                self.factors.append(Factor([Part(reach, factors, runs)], int(is_used.sum()), 1 if is_rank_one else -1))

    @cached_property
    def _all_factors(self) -> list[Factor]:
        return [
            *(factor for each in self.weighted if (factor := each.factor()).count),
            *self.factors,
        ]

    def add_constant(self, reach: Reach, scales: Array, weight: Array) -> None:
        """A weight, in an array of one, times the formula's `hessian`. `scales` is the reach."""
        self._constants.append((reach, scales, weight))

    @cached_property
    def float_factors(self) -> list[tuple[Any, int, float]]:
        """Each matrix, with its sign and its error."""
        check_time()
        listed = ((each.in_floats(self.places), each.sign) for each in self._all_factors)
        return [(matrix, sign, error) for (matrix, error), sign in listed]

    def constants(self, is_long: bool) -> tuple[Any, float]:
        """The sum of the constant matrices; and in floats, a bound on its error."""
        total, error = arb_mat(self.size, self.size) if is_long else 0, 0.0
        for reach, scales, weight in self._constants:
            hessian, each = reach.block.formula.hessian.matrix, np.arange(len(scales))  # type: ignore[union-attr]
            moves = reach.block.rows.have(self.places[reach.block.variables] >= 0)
            roots = _only(scales * sqrt(weight)[each * 0], np.flatnonzero(moves))
            factor = Factor([Part(reach, roots, each)], len(each))
            if is_long:
                rows = factor.in_balls(self.places)
                total = rows.transpose() * arb_mat(hessian.exact()[:, :-1].tolist()) * rows + total
                continue
            # The diagonal of P is near 1, since the reader scales it so.
            (rows, spread), middle = factor.in_floats(self.places), hessian.floats()[:, :-1]
            rows = rows.toarray() if sparse.issparse(rows) else rows
            total = total + rows.T @ (middle @ rows)
            size = norm_above(rows.ravel())
            error += norm_above(middle.ravel()) * definite.gram_error(size, spread, 2 * len(each))
        return total, error

    @property
    def has_constants(self) -> bool:
        return bool(self._constants)

    @property
    def is_full(self) -> bool:
        """Whether the sum is small, or has nothing but its entries to be stored by."""
        blocks = (each.reach.block for each in self.weighted)
        return (
            self.size <= MANY
            or bool(self._constants)
            or any(
                block.count > 0.7 * self.size
                and block.rows.matrix.scaled.size > 40 * block.count
                and not block.rows.has_short_rows
                for block in blocks
            )
        )

    @property
    def is_sparse(self) -> bool:
        """Whether the sum would have few non-zeros."""
        if self.is_full or not all(
            sparse.issparse(matrix) or len(matrix) * self.size <= _DENSE
            for matrix, _, _ in self.float_factors
        ):
            return False
        lengths = np.concatenate(
            [[0.0], *(np.diff(sparse.csr_array(m).indptr) for m, _, _ in self.float_factors)]
        )
        return bool(lengths @ lengths < self.size**2 / 8)

    def in_floats(self) -> tuple[Any, float]:
        """The sum, and a bound on the 2-norm of its error."""
        own, count = intervals(self.diagonal), len(self.weighted) + len(self.factors) + 1
        extra, error = self.constants(False)
        error += (own.radius + gamma(count) * np.abs(own.middle)).max(initial=0)
        if self.is_sparse:
            total, factors = sparse.diags_array(own.middle).tocsr(), self.float_factors
        else:
            require_matrices(self.size)
            total = np.diag(own.middle)
            error += sum(each.add_to(total, self.places) for each in self.weighted)
            error += gamma(count) * total.diagonal().sum()
            listed = ((each.in_floats(self.places), each.sign) for each in self.factors)
            factors = [(matrix, sign, spread) for (matrix, spread), sign in listed]
        for matrix, sign, spread in factors:
            check_time()
            gram = (
                (rows := sparse.csc_array(matrix)).T @ rows
                if sparse.issparse(total)
                else float_gram(matrix, None)
            )
            total = total + gram if sign > 0 else total - gram
            size = np.sqrt(inflate(gram.diagonal().sum(), matrix.shape[0] + self.size))
            error += definite.gram_error(size, spread, matrix.shape[0] + count)
        return total + extra if self._constants else total, inflate(error)

    def in_balls(self) -> Array:
        require_dense((self.size, self.size), rational=True)
        total = self.constants(True)[0]
        for factor in self._all_factors:
            check_time()
            rows = factor.in_balls(self.places)
            total += rows.transpose() * rows * factor.sign
        table = array(total.entries()).reshape(self.size, self.size)
        table[np.diag_indices(self.size)] += Field.BALLS.of(self.diagonal)
        return table

    def least_eigenvalue(self) -> arb:
        """A lower bound, or zero."""
        if not self.size:
            return arb(1)
        is_positive = not self._constants and all(each.sign > 0 for each in self.factors)
        if (
            is_positive
            and (self.size > MANY or not (self.factors or self.weighted))
            and (least := self._by_diagonal())
        ):
            return arb(least)
        if least := definite.least_eigenvalue(*self.in_floats()):
            return arb(least)
        if is_positive and not self.is_sparse and (least := self._by_rows()):
            return arb(least)
        if self._kind is Field.DOUBLES or self.size > 2 * MANY:
            return arb(0)
        return definite.least_eigenvalue_in_balls(self.in_balls())

    def _lower_diagonal(self) -> Floats:
        own = intervals(self.diagonal)
        return np.maximum(own.middle * (1 - gamma(0)) - inflate(own.radius), 0)

    def _by_diagonal(self) -> float:
        """Where most variables have a curvature D of their own, the others need a small matrix.

        For θ ≤ 1, ‖B(x + y)‖² ≥ θ·(‖Bx‖²/2 − ‖B‖²·‖y‖²). With θ‖B‖² ≤ D/2, y keeps half of its own.
        """
        diagonal = self._lower_diagonal()
        is_own = diagonal > diagonal.max() * 2.0**-40
        if 2 * is_own.sum() < self.size or not np.isfinite(diagonal).all():
            return 0.0
        least = diagonal[is_own].min() / 2
        if is_own.all():
            return least
        chosen = self.places >= 0
        chosen[chosen] = ~is_own
        rest = Curvature(chosen, self._kind)
        rest.factors = self._all_factors
        sizes = [
            norm_above(matrix.data if sparse.issparse(matrix) else matrix.ravel()) + error
            for matrix, _, error in self.float_factors
        ]
        share = min(1.0, least / inflate(2 * sum(size * size for size in sizes), len(sizes)))
        return min(least, share * definite.least_eigenvalue(*rest.in_floats()) / 4)

    def _by_rows(self) -> float:
        matrices = [matrix for matrix, _, _ in self.float_factors]
        require_dense((sum(matrix.shape[0] for matrix in matrices), self.size))
        dense = [matrix.toarray() if sparse.issparse(matrix) else matrix for matrix in matrices]
        roots = np.diag(np.sqrt(self._lower_diagonal()) * (1 - gamma(0)))
        error = inflate(sum(spread for _, _, spread in self.float_factors), len(matrices))
        return definite.least_eigenvalue_of_gram(np.vstack([*dense, roots]), error)


def _only(values: Array, index: Integers) -> Array:
    """With zeros in the other places."""
    return sums(values[index], index, len(values))


def least_singular_value(rows: Factor, places: Integers, kind: Field) -> arb:
    """A lower bound on that of a matrix with no more rows than columns, or zero."""
    matrix, error = rows.in_floats(places)
    if not 0 < rows.count <= matrix.shape[1]:
        return arb(0)
    is_sparse = sparse.issparse(matrix) and rows.count > MANY
    gram = matrix @ matrix.T if is_sparse else float_gram(matrix.T, None)
    size = np.sqrt(inflate(gram.diagonal().sum(), sum(matrix.shape)))
    length = int(np.diff(sparse.csr_array(matrix).indptr).max()) if is_sparse else matrix.shape[1]
    least = arb(definite.least_eigenvalue(gram, definite.gram_error(size, error, length)))
    if not least > 0 and matrix.shape[0] * matrix.shape[1] < 10**7:
        dense = matrix.toarray() if sparse.issparse(matrix) else matrix
        least = arb(definite.least_eigenvalue_of_gram(dense.T, error))
    if not least > 0 and kind is not Field.DOUBLES and rows.count <= MANY:
        balls = rows.in_balls(places)
        table = array((balls * balls.transpose()).entries()).reshape(rows.count, -1)
        least = definite.least_eigenvalue_in_balls(table)
    return least.sqrt().lower()
