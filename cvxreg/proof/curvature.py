"""The matrix H: a sum of matrices made from blocks' rows, each row over its reach.

It is written out in floats with a bound on their error, or in balls. Rounding errors are bounded by
traces: the 2-norm of |B|ᵀ|B| is at most the trace of BᵀB.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb_mat
from scipy import sparse

from ..arithmetic.balls import Array, Field, are_zero, array, intervals, rough, sqrt, sums
from ..arithmetic.definite import gram_error
from ..arithmetic.float_bounds import TINY, gamma, inflate, norm_above
from ..arithmetic.float_gram import float_diagonal, float_gram
from ..arithmetic.matrix import dense
from ..arithmetic.rounding import Floats, Integers
from ..limits.deadline import check_time
from ..limits.memory import require_dense, require_matrices
from .reach import DENSE, Factor, Part, Reach, places_of

#: With more variables than this, a square matrix in them all is avoided where that can be done.
MANY = 400


class _Weighted(NamedTuple):
    """Σ weight·aaᵀ over the rows a of one block. No weight is negative."""

    reach: Reach
    weights: Array

    def factor(self) -> Factor:
        """Without the rows that have next to no weight, which can only lessen it."""
        if isinstance(self.weights, np.ndarray) and self.weights.dtype == object:
            is_used = ~(self.weights == 0)
        else:
            is_used = ~(np.abs(rough(self.weights)) <= TINY)
        used = np.flatnonzero(is_used)
        roots = sums(sqrt(self.weights[used]), used, len(is_used))
        return Factor([Part(self.reach, roots, np.maximum(places_of(is_used), 0))], len(used))

    def squares(self, places: Integers) -> Floats:
        """Upper bounds on its diagonal, with no copy of the rows. Short ones are as in `add_to`."""
        reach, sizes = self.reach, intervals(self.weights).sizes
        kept, is_used = np.flatnonzero(places[reach.variables] >= 0), reach.lengths > 2.0**-400
        rows = reach.block.rows.scaled_columns(reach.columns[kept])
        own = float_diagonal(rows, np.where(is_used, sizes / reach.lengths**2, 0))
        found = np.full(places.max() + 1, np.where(is_used, 2.0**-200 * sizes, sizes).sum())
        found[places[reach.variables[kept]]] += own * reach.scales[kept] ** 2
        return inflate(found, len(sizes))

    def add_to(self, total: Floats, places: Integers, may_be_less: bool) -> float:
        """With no copy of the rows. Returns a bound on the 2-norm of the error.

        A row that is left out errs by its whole weight. The others have lengths above 2⁻⁴⁰⁰, so
        what underflows is magnified by at most 2⁸⁰⁰ times the weight.
        """
        reach, own = self.reach, intervals(self.weights)
        kept = np.flatnonzero(places[reach.variables] >= 0)
        is_used = ~(own.middle <= TINY) & (reach.lengths > 2.0**-400)
        weights = np.where(is_used, own.middle / reach.lengths**2, 0)
        gram = reach.block.rows.products.gram(reach.columns[kept], weights, may_be_less)
        gram *= reach.scales[kept]
        gram *= reach.scales[kept, None]
        columns = places[reach.variables[kept]]
        if np.array_equal(columns, np.arange(len(total))):
            total += gram
        else:
            total[np.ix_(columns, columns)] += gram
        spread = np.where(is_used, own.radius + 2.0**-200 * (1 + own.middle), own.sizes).sum()
        return inflate(spread + gamma(len(weights)) * gram.trace(), len(weights) + len(kept))


class Curvature:
    """The diagonal, plus the weighted rows, the factors' products, and the products BᵀPB."""

    def __init__(self, chosen: Any, kind: Field) -> None:
        """On the variables of a mask."""
        self.size, self.kind, self.places = int(chosen.sum()), kind, places_of(chosen)
        self.diagonal = kind.full(self.size)
        self.weighted: list[_Weighted] = []
        self.factors: list[Factor] = []
        self._constants: list[tuple[Factor, Any]] = []

    def add(self, reach: Reach, weights: Array, across: Array | None = None) -> None:
        """A formula's `curvature`. `weights` are d times the square of each row's reach."""
        is_rank_one = across is not None and reach.block.formula.is_rank_one
        if reach.block.rows.is_lone and not is_rank_one:
            places = self.places[reach.targets]
            used = np.flatnonzero(places >= 0)
            self.diagonal = self.diagonal + sums(weights[used], places[used], self.size)
        elif not is_rank_one:
            self.weighted.append(_Weighted(reach, weights))
        if across is None:
            return
        length = reach.block.formula.length
        is_used = ~are_zero(weights).reshape(-1, length).all(axis=1)
        if is_used.any():
            used = np.flatnonzero(np.repeat(is_used, length))
            runs = np.repeat(np.maximum(places_of(is_used), 0), length)
            factors = sums(sqrt(weights[used]) * across[used], used, len(runs))
            sign = 1 if is_rank_one else -1
            self.factors.append(Factor([Part(reach, factors, runs)], int(is_used.sum()), sign))

    def add_constant(self, reach: Reach, lengths: Array, weight: Array) -> None:
        """A weight, in an array of one, times the formula's `hessian`. `lengths` are the reach."""
        block, each = reach.block, np.arange(len(lengths))
        used = np.flatnonzero(block.rows.have(self.places[block.variables] >= 0))
        roots = sums(lengths[used] * sqrt(weight)[0 * used], used, len(each))
        self._constants.append(
            (Factor([Part(reach, roots, each)], len(each)), block.formula.hessian)
        )

    @property
    def is_sum_of_squares(self) -> bool:
        """Whether it is the diagonal plus BᵀB, where B stacks `all_factors`."""
        return not self._constants and all(each.sign > 0 for each in self.factors)

    @property
    def is_rest_semidefinite(self) -> bool:
        """Whether `all_factors` add up to a semidefinite matrix, without the diagonal.

        Each block's curvature is one, since ‖q‖ ≤ 1. But lone rows put a part in the diagonal.
        """
        negative = (part for each in self.factors if each.sign < 0 for part in each.parts)
        return not (self._constants or any(part.reach.block.rows.is_lone for part in negative))

    @property
    def suits_diagonal(self) -> bool:
        """Whether a bound from the diagonal is likely near the truth. This is just a hint."""
        is_wide = sum(each.reach.block.count for each in self.weighted) < self.size
        return self.is_sum_of_squares or (is_wide and self.is_rest_semidefinite)

    @cached_property
    def all_factors(self) -> list[Factor]:
        """With those of the weighted rows."""
        own = (each.factor() for each in self.weighted)
        return [*(factor for factor in own if factor.height), *self.factors]

    @cached_property
    def float_factors(self) -> list[tuple[Any, int, float]]:
        """Each of those as a matrix, with its sign and its error."""
        return self._in_floats(self.all_factors)

    def squares(self) -> Iterator[tuple[Floats, float]]:
        """For each of those: upper bounds on its columns' squared lengths, but for an error."""
        yield from ((each.squares(self.places), 0.0) for each in self.weighted)
        for matrix, _, error in self._in_floats(self.factors):
            yield inflate(float_diagonal(matrix, None), matrix.shape[0]), error

    def _in_floats(self, factors: list[Factor]) -> list[tuple[Any, int, float]]:
        check_time()
        listed = ((each.in_floats(self.places), each.sign) for each in factors)
        return [(matrix, sign, error) for (matrix, error), sign in listed]

    def constants(self, is_long: bool) -> tuple[Any, float]:
        """The sum of the products BᵀPB; and in floats, a bound on its error."""
        total, error = arb_mat(self.size, self.size) if is_long else 0, 0.0
        for factor, hessian in self._constants:
            if is_long:
                rows = factor.in_balls(self.places)
                total += rows.transpose() * arb_mat(hessian.matrix.exact()[:, :-1].tolist()) * rows
                continue
            rows, spread = factor.in_floats(self.places)
            rows, middle = dense(rows), hessian.matrix.floats()[:, :-1]
            total = total + rows.T @ (middle @ rows)
            # γ covers both products, and the additions of this sum.
            length = 2 * factor.height + len(self._constants)
            error += norm_above(middle.ravel()) * gram_error(
                norm_above(rows.ravel()), spread, length
            )
        return total, error

    @property
    def is_full(self) -> bool:
        """Whether the sum is small, or has nothing but its entries to be stored by."""
        if self.size <= MANY or self._constants:
            return True
        return any(
            rows.count > 0.7 * self.size
            and rows.matrix.scaled.size > 40 * rows.count
            and not rows.has_short_rows
            for rows in (each.reach.block.rows for each in self.weighted)
        )

    @property
    def is_sparse(self) -> bool:
        """Whether the sum would have few non-zeros."""
        if self.is_full:
            return False
        entries = 0.0
        for matrix, _, _ in self.float_factors:
            if not sparse.issparse(matrix) and matrix.size > DENSE:
                return False
            entries += (np.diff(sparse.csr_array(matrix).indptr) ** 2.0).sum()
        return entries < self.size**2 / 8

    def in_floats(self) -> tuple[Any, float]:
        """The sum or a slightly lesser one, and a bound on the 2-norm of its error.

        Each term's bound covers its share of the `count` additions that make the sum.
        """
        own, count = intervals(self.diagonal), len(self.weighted) + len(self.factors) + 1
        error = (own.radius + gamma(count) * np.abs(own.middle)).max(initial=0)
        if self.is_sparse:
            total, factors = sparse.diags_array(own.middle).tocsr(), self.float_factors
        else:
            require_matrices(self.size)
            total, factors = np.diag(own.middle), self._in_floats(self.factors)
            # Where nothing is subtracted, slightly lesser weights cost as little of any eigenvalue.
            may_be_less = self.is_sum_of_squares
            error += sum(each.add_to(total, self.places, may_be_less) for each in self.weighted)
            error += gamma(count) * total.trace()
        for matrix, sign, spread in factors:
            check_time()
            if sparse.issparse(total):
                matrix = sparse.csc_array(matrix)
                gram = matrix.T @ matrix
            else:
                gram = float_gram(matrix, None)
            total = total + gram if sign > 0 else total - gram
            size = np.sqrt(inflate(gram.trace(), matrix.shape[0] + self.size))
            error += gram_error(size, spread, matrix.shape[0] + count)
        if self._constants:
            products, spread = self.constants(False)
            total, error = total + products, error + spread
        return total, inflate(error, count + len(self._constants))

    def in_balls(self) -> Array:
        require_dense((self.size, self.size), rational=True)
        total = self.constants(True)[0]
        for factor in self.all_factors:
            check_time()
            rows = factor.in_balls(self.places)
            total += rows.transpose() * rows * factor.sign
        table = array(total.entries()).reshape(self.size, self.size)
        table[np.diag_indices(self.size)] += Field.BALLS.of(self.diagonal)
        return table
