"""Products with a block's matrix at the working precision, in the way that suits its shape."""

from __future__ import annotations

import numpy as np
from flint import arb_mat

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array
from ..arithmetic.precision import precision
from .numbers import column, converted, entries, middles

#: With more multiplications than this, a long Gram matrix is made by BLAS, from short weights.
_LARGE = 100_000


class Products:
    def __init__(self, rows: Affine) -> None:
        self._rows, self._width = rows, rows.matrix.shape[1] - 1
        self._down, self._across, self._values = rows.matrix.non_zeros()
        #: Whether each row has at most one variable, as bounds and penalties do.
        self._is_lone = bool((np.diff(self._down[self._across < self._width]) > 0).all())
        self._is_long: bool | None = None

    def convert(self, is_long: bool) -> None:
        """For a new precision. Floats are exact in any, and other rationals are rounded anew."""
        if is_long is self._is_long and self._values.dtype != object:
            return
        self._is_long, self._zero = is_long, converted(0, is_long)
        down, across, values = self._down, self._across, converted(self._values, is_long)
        own = across < self._width
        self._offsets = np.full(self._rows.count, self._zero)
        self._offsets[down[~own]] = values[~own]
        self._entries = down[own], across[own], values[own]
        self._is_large = is_long and self._rows.count * self._width**2 > _LARGE
        if not self._is_lone:
            self._dense = self._written_out()
            self._matrix = arb_mat(self._dense.tolist()) if is_long else None

    def _written_out(self) -> Array:
        down, across, values = self._entries
        dense = np.full((self._rows.count, self._width), self._zero)
        dense[down, across] = values
        return dense

    def at(self, point: Array) -> Array:
        return middles(self.times(point) - self._offsets)

    def times(self, step: Array) -> Array:
        if self._is_lone:
            (down, across, values), result = self._entries, np.full(self._rows.count, self._zero)
            result[down] = values * step[across]
            return result
        return entries(self._matrix * column(step)).ravel() if self._is_long else self._dense @ step

    def transposed_times(self, slopes: Array) -> Array:
        if self._is_lone:
            (down, across, values), result = self._entries, np.full(self._width, self._zero)
            np.add.at(result, across, values * slopes[down])
            return result
        if self._is_long:
            return entries(arb_mat(1, len(slopes), slopes.tolist()) * self._matrix).ravel()
        return slopes @ self._dense

    def usable(self, weights: Array) -> Array:
        """Weights close to these, which `gram` takes without rounding them."""
        if self._is_lone or not self._is_large:
            return middles(weights)
        with precision(50):
            return middles(+weights)

    def gram(self, weights: Array) -> Array:
        """AᵀWA, or just its diagonal if there is nothing else."""
        if self._is_lone:
            (down, _, values), factors = self._entries, np.full(len(weights), self._zero)
            factors[down] = values
            return self.transposed_times(weights * factors)
        if self._is_large:
            return self._rows.gram(weights)
        return self._product(self._dense * weights[:, None], self._dense)

    def run_gram(self, slopes: Array, length: int) -> Array:
        """BᵀB, where each row of B is Aᵀ·slopes over one run of so many rows."""
        rows = (self._written_out() if self._is_lone else self._dense) * slopes[:, None]
        runs = rows.reshape(len(rows) // length, length, self._width).sum(axis=1)
        return self._product(runs, runs)

    def _product(self, left: Array, right: Array) -> Array:
        """leftᵀ·right."""
        if not self._is_long:
            return left.T @ right
        first, second = (arb_mat(*each.shape, each.ravel().tolist()) for each in (left.T, right))
        return entries(first * second)
