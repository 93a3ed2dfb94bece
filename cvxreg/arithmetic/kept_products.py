"""Products with some columns of a scaled matrix, in each kind of array, and what they keep.

A search and then a proof ask for nearly the same product many times over. What is kept is locked,
and serves again only after it is compared with what is asked for.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat
from scipy import sparse

from . import double_products, doubles
from .balls import Array, Field, are_rational, array, field_of, middles
from .doubles import Doubles
from .factored import Factored
from .float_bounds import inflate
from .float_gram import float_gram
from .matrix import ExactMatrix, dense
from .pacing import paced
from .read_only import read_only
from .rounding import ZERO, Floats, Integers, ball_power_of_two, exponent

#: Up to so many entries, a matrix is quicker dense; and in python-flint's balls than in slices.
SMALL, _FEW = 10_000, 2000
#: A Gram matrix of fewer multiplications than this is not worth keeping.
_MOMENT = 10**7


def wants_fine() -> bool:
    """Whether the working precision asks `Doubles` for all their bits. Any choice is sound."""
    return ctx.prec >= 160


@dataclass(frozen=True, eq=False)
class Products:
    """Of the matrix's scaled form S, whose entries are at most 1. Its last column holds levels."""

    matrix: ExactMatrix
    _kept: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def _width(self) -> int:
        return self.matrix.shape[1] - 1

    @cached_property
    def _of_base(self) -> Products:
        assert isinstance(self.matrix, Factored)
        return Products(ExactMatrix(self.matrix.base, self.matrix.exponents))

    def columns(self, columns: Integers) -> Any:
        """These columns in floats. The last choice is kept."""
        scaled, count = self.matrix.scaled, self.matrix.shape[0]
        is_run = len(columns) and not np.count_nonzero(columns[1:] - columns[:-1] - 1)
        if is_run and not self.matrix.is_sparse:
            return scaled[:, columns[0] : columns[-1] + 1]
        name = "whole" if is_run and len(columns) == self._width else "part"
        known, part = self._kept.get(name, (None, None))
        if known is not None and np.array_equal(known, columns):
            return part
        part = scaled[:, columns]
        if self.matrix.is_sparse:
            part = sparse.csr_array(part) if count >= len(columns) else part
            part = part.toarray() if count * len(columns) <= SMALL else part
        self._kept[name] = read_only((columns.copy(), part))
        return part

    def _places(self, columns: Integers, known: Integers | None) -> Integers:
        """Theirs among those that are known, or else -1."""
        places = np.full(self._width + 1, -1)
        if known is not None:
            places[known] = np.arange(len(known))
        return places[columns]

    def covering(self, chosen: Any, kind: Field) -> Integers:
        """Columns that hold those of a mask. In floats, only a few are worth gathering."""
        used, width = chosen.nonzero()[0], self._width
        if not 0 < 2 * len(used) < width:
            return np.arange(width)
        if kind is not Field.FLOATS:
            return used
        if (self._places(used, known := self._kept.get("part", (None,))[0]) >= 0).all():
            return known
        return used if self.matrix.is_sparse or 8 * len(used) < width else np.arange(width)

    def times(
        self,
        vector: Array,
        used: Integers,
        is_transposed: bool,
        less: Array | None = None,
        is_fine: bool = False,
    ) -> Array:
        """With these columns, or their transpose; less any levels. `Doubles` may be a table."""
        kind = field_of(vector)
        if kind is Field.FLOATS:
            found = self._in_floats(vector, used, is_transposed)[1].copy()
        elif isinstance(matrix := self.matrix, Factored):
            factors = kind.of(matrix.right[used]), kind.of(matrix.left)
            first, last = factors[::-1] if is_transposed else factors
            found = self._of_base.times(vector * first, used, is_transposed, None, is_fine) * last
        elif kind is not Field.DOUBLES:
            found = self._in_objects(vector, used, is_transposed)
        elif not matrix.is_rounded:
            return self._in_doubles(vector, used, is_transposed, less, is_fine or wants_fine())
        else:
            found = kind.of(self._in_objects(vector.balls(), used, is_transposed))
        return found if less is None else found - less

    def _in_floats(
        self, vector: Floats, used: Integers, is_transposed: bool, share: float = 0.0
    ) -> tuple[Floats, Floats]:
        """A vector that differs from this one by at most a share of its 1-norm, and its product."""
        columns, last, product = self._kept.get(("floats", is_transposed), (None,) * 3)
        is_alike = columns == used.tobytes() and last.shape == vector.shape
        if is_alike and np.array_equal(vector, last):
            return last, product
        if (
            is_alike
            and share
            and (abs(vector - last).sum(-1) - share * abs(last).sum(-1) <= 0).all()
        ):
            return last, product
        scaled = self.columns(used).T if is_transposed else self.columns(used)
        product = double_products.in_floats(scaled, vector)
        self._kept["floats", is_transposed] = kept = used.tobytes(), vector.copy(), product
        return read_only(kept[1:])

    def roughly_transposed_times(self, values: Doubles) -> Doubles:
        """With all but the levels' column, in floats. `values` may be a table.

        The spare roundings in γ cover the low parts, and the floats of a matrix that `is_rounded`.
        """
        every, share = np.arange(self._width), 0.0 if self.matrix.is_sparse else 2.0**-42
        last, product = self._in_floats(values.high, every, True, share)
        radius = inflate(values.radius + abs(values.high - last))
        return double_products.around(self.columns(every).T, last, radius, product)

    def _in_doubles(
        self, vector: Doubles, used: Integers, is_transposed: bool, less: Any, is_fine: bool
    ) -> Doubles:
        """A vector near the last needs just a float product more.

        Many variables need more bits to round them all, and wide rows lose bits by cancellation.
        """
        matrix = self.matrix
        if len(used) == self._width and matrix.scaled.size > SMALL and not matrix.is_sparse:
            # With the levels' column, the matrix is in one piece in memory, which is quicker.
            used = np.arange(self._width + 1)
            if is_transposed:
                return self._in_doubles(vector, used, True, less, is_fine)[..., :-1]
            vector = doubles.joined([vector, Doubles.exactly(np.zeros_like(vector.high[..., :1]))])
        scaled, length = self.columns(used), vector.high.shape[-1]
        is_many = is_fine or len(used) > min(max(matrix.shape[0], 100), 400)
        scaled = scaled.T if is_transposed else scaled
        columns, levels, high, low, product = self._kept.get(is_transposed, (None,) * 5)
        if levels is less and np.array_equal(columns, used) and high.shape == vector.high.shape:
            first, second = vector.high - high, vector.low - low
            sizes = np.abs(first) + np.abs(second)
            if sizes.sum() < 2.0 ** (-66 if is_many else -36) * np.abs(high).sum():
                # Each of the two differences is rounded once.
                step, radius = first + second, inflate(vector.radius + 2.0**-52 * sizes)
                change = double_products.in_floats(scaled, step)
                return product + double_products.around(scaled, step, radius, change)
        product = double_products.times(
            scaled, middles(vector), less, is_fine or (is_many and length > 100)
        )
        last = used.copy(), less, vector.high.copy(), vector.low.copy(), product
        self._kept[is_transposed] = read_only(last)
        # As no entry exceeds 1, a row moves by at most the sum of its entries' radii.
        spread = inflate(double_products.row_sums(scaled, vector.radius) + product.radius, length)
        return Doubles(product.high, product.low, spread)

    def _in_objects(self, vector: Array, used: Integers, is_transposed: bool) -> Array:
        matrix, is_rational = self.matrix, are_rational(vector)
        if matrix.scaled.size <= _FEW and not (is_rational or matrix.is_sparse):
            balls, entries = self.in_balls(used), vector.tolist()
            if is_transposed:
                return array((arb_mat(1, len(vector), entries) * balls).entries())
            return array((balls * arb_mat(len(vector), 1, entries)).entries())
        if is_rational:
            integers, unit = _over_one_denominator(vector)
            error: Any = ZERO
        else:
            integers, unit, error = _in_fixed_point(Field.BALLS.of(vector))
        if len(used) < self._width and matrix.rationals is None:
            matrix = ExactMatrix(self.columns(used), matrix.exponents[used])
            used = np.arange(len(used))
        if is_transposed:
            products, denominator = matrix.transposed_times(integers)
            return array(products)[used] * (unit / denominator) + error
        padded = np.zeros(matrix.shape[1], dtype=object)
        padded[used] = integers
        products, denominator = matrix.times(padded.tolist())
        return array(products) * (unit / denominator) + error

    def in_balls(self, columns: Integers) -> arb_mat:
        exact = self.matrix.rationals
        key = columns.tobytes(), 0 if exact is None else ctx.prec
        if self._kept.get("balls", (None,))[0] != key:
            entries = dense(self.columns(columns)) if exact is None else exact[:, columns]
            self._kept["balls"] = key, arb_mat(*entries.shape, entries.ravel().tolist())
        return self._kept["balls"][1]

    def gram(self, columns: Integers, weights: Floats, may_be_less: bool = False) -> Floats:
        """SᵀWS on these columns, in floats. With even weights it is kept, and soon that of all.

        If W `may_be_less` than the weights, by 2⁻²⁷ of them, the last such matrix may serve again.
        """
        if not (weights == weights[0]).all():
            known, last, gram = self._kept.get("weighted", (None,) * 3)
            if may_be_less and np.array_equal(known, columns):
                factor = weights.sum() / last.sum() * (1 - 2.0**-28)
                is_near = (factor * last <= weights) & (weights <= factor * last * (1 + 2.0**-27))
                # A greater factor could lift what underflow lost above `TINY`.
                if 2.0**-40 < factor < 2.0**40 and is_near.all():
                    return gram * factor
            part, used = self.columns(columns), np.flatnonzero(weights)
            is_most = 2 * len(used) > len(weights)
            gram = float_gram(part, weights) if is_most else float_gram(part[used], weights[used])
            if len(weights) * len(columns) ** 2 > _MOMENT:
                self._kept["weighted"] = read_only((columns.copy(), weights.copy(), gram.copy()))
            return gram
        self._kept["work"] = work = self._kept.get("work", 0) + len(columns) ** 2
        known, gram = self._kept.get("even", (None, None))
        if ((places := self._places(columns, known)) < 0).any() or known is None:
            is_whole = 2 * work > self._width**2 and self._width <= 5000
            known = np.arange(self._width + 1) if is_whole else columns.copy()
            gram = float_gram(self.matrix.scaled if is_whole else self.columns(columns), None)
            self._kept["even"], places = read_only((known, gram)), self._places(columns, known)
        return gram.take(places, 0).take(places, 1) * weights[0]


def _in_fixed_point(balls: Array) -> tuple[list[int], arb, arb]:
    """Integers m, a unit, and a ball that holds any Σ (ballᵢ − mᵢ·unit)·aᵢ with |aᵢ| ≤ 1."""
    if not (total := abs(balls).sum()).is_finite():
        return [0] * len(balls), arb(1), arb("nan")
    shift = exponent(total) - ctx.prec + 2
    scaled, unit = balls * ball_power_of_two(-shift), ball_power_of_two(shift)
    integers = [int(x.mid().floor().unique_fmpz()) for x in paced(scaled)]
    # The radius of a sum is at least the sum of the radii, and each floor takes off less than 1.
    return integers, unit, arb(0, ((scaled.sum().rad() + len(balls)) * unit).abs_upper())


def _over_one_denominator(values: Sequence[fmpq]) -> tuple[list[int], fmpq]:
    integers, common = fmpq_mat(1, len(values), list(values)).numer_denom()
    return list(map(int, integers.entries())), fmpq(1, common)
