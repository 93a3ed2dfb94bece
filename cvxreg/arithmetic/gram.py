"""The gradient and the value of a tall sum of squares, without a pass over its rows each time."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from . import double_products, doubles, products
from .balls import Array
from .doubles import Doubles
from .float_bounds import gamma, inflate
from .float_gram import roundings
from .kept_products import Products
from .matrix import dense
from .read_only import cached_array, read_only
from .rounding import Floats


class Gram:
    """G = SᵀWS, for the scaled form S of [A c] in floats. The rows are m = Az − c.

    No weight exceeds 1, and None is ones. A *point* is a row of a table of the z.
    """

    def __init__(self, rows: Products, weights: Floats | None) -> None:
        self._matrix, self._exponents = rows.matrix.scaled, rows.matrix.exponents
        self._weights, (count, width) = weights, rows.matrix.shape
        given = np.ones(count) if weights is None else weights
        self._floats = read_only(rows.gram(np.arange(width), given))
        #: By Cauchy–Schwarz, no entry of |S|ᵀW|S| exceeds the product of its two columns' lengths.
        #: So an entry of `_floats` is off by at most that product, times the γ of `_roundings`.
        self._lengths = read_only(inflate(np.sqrt(inflate(self._floats.diagonal(), count))))
        self._is_plain = weights is None and not rows.matrix.is_sparse
        self._roundings = roundings(rows.matrix.shape) if self._is_plain else count
        self._last: tuple[Any, Any] = None, None

    @cached_property
    def is_well_conditioned(self) -> bool:
        """Whether floats keep half their digits with it. This is just a hint."""
        lengths = self._lengths[:-1]
        factor, failed = lapack.dpotrf(self._floats[:-1, :-1] / lengths / lengths[:, None])
        return not failed and lapack.dpocon(factor, 1.0)[0] > 2.0**-26

    def slopes(self, point: Array) -> Array:
        """AᵀWm at one z in floats, or throughout its `Doubles`."""
        if isinstance(point, Doubles):
            return self.around(point[None], self.at(point[None]))[0][0]
        scaled = np.ldexp(np.append(point, -1), self._exponents)
        return np.ldexp(self._floats[:-1] @ scaled, self._exponents[:-1])

    def value(self, point: Doubles) -> Doubles:
        """mᵀWm throughout one z, in an array of one."""
        return self.around(point[None], self.at(point[None]))[1]

    def at(self, points: Doubles) -> Doubles:
        """AᵀWm and then cᵀWm, at the midpoints."""
        v = _with_minus_one(Doubles(points.high, points.low, 0 * points.high))
        v = v.shifted(self._exponents)  # Its radius is then just for underflow.
        return self._widened(self._times(v), v.radius).shifted(self._exponents)

    def _times(self, v: Doubles) -> Doubles:
        """G times each midpoint. From the last ones, a short step takes just G in floats."""
        last, product = self._last
        if last is not None and len(last) == len(v):
            first, second = v.high - last.high, v.low - last.low
            sizes = np.abs(first) + np.abs(second)
            if (sizes.sum(axis=1) < 2.0**-47 * np.abs(v.high).sum(axis=1)).all():
                # γ covers the rounding of G, of the step, and of their product. The step's two
                # parts are rounded before they may cancel, so their own sizes count.
                error = inflate(gamma(self._roundings + len(self._lengths)) * sizes)
                return self._widened(product + (first + second) @ self._floats, error)
        if len(v) == 1 and self._is_plain:
            product = double_products.normal_times(self._matrix, v.high[0], v.low[0])[None]
        else:
            product = self._from_entries(v)
        self._last = read_only((v, product))
        return product

    @cached_array
    def _entries(self) -> Doubles:
        """G, over the least power of two above the number of rows. So each is less than 1."""
        whole, top = Doubles.exactly(0), self._matrix.shape[0].bit_length()
        if self._weights is None:
            return double_products.gram(dense(self._matrix)).shifted(-top)
        for term, bits in products.gram_terms(dense(self._matrix), self._weights):
            whole += np.ldexp(term, -bits - top)
        return whole

    def _from_entries(self, v: Doubles) -> Doubles:
        """The low parts of the entries are at most u, and go to a float product.

        So u·γ·‖v‖₁ covers its rounding, and the low parts of v that it leaves out.
        """
        whole, length = self._entries, len(self._lengths)
        sizes = (2.0**-53 * gamma(length) + whole.radius.max()) * np.abs(v.high)
        rest = Doubles(v.high @ whole.low.T, 0.0, inflate(sizes.sum(-1, keepdims=True), length))
        found = double_products.times(whole.high, v) + rest
        return found.shifted(self._matrix.shape[0].bit_length())

    def _widened(self, found: Doubles, moves: Floats) -> Doubles:
        """By the most that G·v changes, if each entry of v moves so far. See `_lengths`."""
        spread = inflate(moves @ self._lengths, len(self._lengths))[..., None] * self._lengths
        return Doubles(found.high, found.low, inflate(found.radius + spread))

    def around(self, points: Doubles, found: Doubles) -> tuple[Doubles, Array]:
        """AᵀWm and mᵀWm throughout these balls, from what `at` found for their midpoints.

        A step changes a quadratic by its product with the mean of the gradients at its two ends.
        """
        v, nothing = _with_minus_one(points), Doubles.exactly(np.zeros(found.high.shape))
        moves = inflate(np.ldexp(v.radius, self._exponents))
        slopes = found + self._widened(nothing, moves).shifted(self._exponents)
        change = 2 * v.radius * inflate(np.abs(slopes.high) + slopes.radius)
        terms = found * Doubles(v.high, v.low, nothing.radius)
        terms = Doubles(terms.high, terms.low, inflate(terms.radius + change))
        return slopes[:, :-1], terms.row_totals()


def _with_minus_one(points: Doubles) -> Doubles:
    return doubles.joined([points, Doubles.exactly(np.full((len(points), 1), -1.0))])
