"""Products with a block's matrix at the working precision, in the way that suits its shape."""

from __future__ import annotations

import numpy as np
from flint import arb, arb_mat, ctx

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, array, as_balls
from ..arithmetic.precision import precision

#: With more multiplications than this, a Gram matrix is made by BLAS, from weights of 50 bits.
_LARGE = 100_000

middles = np.frompyfunc(arb.mid, 1, 1)


def column(values: Array) -> arb_mat:
    return arb_mat(len(values), 1, values.tolist())


def entries(matrix: arb_mat) -> Array:
    return array(matrix.entries()).reshape(matrix.nrows(), matrix.ncols())


class Products:
    def __init__(self, rows: Affine) -> None:
        self._rows, self.width = rows, rows.matrix.shape[1] - 1
        down, across, self._values = rows.matrix.non_zeros()
        self._places, own = (down, across), across < self.width
        #: Whether each row has at most one variable, as bounds and penalties do.
        self._is_lone = bool((np.diff(down[own]) > 0).all())
        self._is_large = not self._is_lone and rows.count * self.width**2 > _LARGE
        self._bits = 0

    def _convert(self) -> None:
        """Floats are exact at any precision, and other rationals are rounded anew."""
        if self._bits and (self._values.dtype != object or self._bits == ctx.prec):
            return
        self._bits, (down, across) = ctx.prec, self._places
        values, own = as_balls(self._values.tolist()), across < self.width
        self._offsets = np.full(self._rows.count, arb(0))
        self._offsets[down[~own]] = values[~own]
        if self._is_lone:
            self._lone = down[own], across[own], values[own]
        else:
            self._dense = np.full((self._rows.count, self.width), arb(0))
            self._dense[down[own], across[own]] = values[own]
            self._matrix = arb_mat(self._dense.tolist())
            self._transposed = self._matrix.transpose()

    def at(self, point: Array) -> Array:
        return middles(self.times(point) - self._offsets)

    def times(self, step: Array) -> Array:
        self._convert()
        if not self._is_lone:
            return array((self._matrix * column(step)).entries())
        (down, across, values), result = self._lone, np.full(self._rows.count, arb(0))
        result[down] = values * step[across]
        return result

    def transposed_times(self, slopes: Array) -> Array:
        if not self._is_lone:
            return array((self._transposed * column(slopes)).entries())
        (down, across, values), result = self._lone, np.full(self.width, arb(0))
        np.add.at(result, across, values * slopes[down])
        return result

    def usable(self, weights: Array) -> Array:
        """Weights close to these, which `gram` takes without rounding them."""
        if not self._is_large:
            return middles(weights)
        with precision(50):
            return middles(+weights)

    def gram(self, weights: Array) -> Array:
        """AᵀWA, or just its diagonal if there is nothing else."""
        if self._is_lone:
            (down, _, values), factors = self._lone, np.full(len(weights), arb(0))
            factors[down] = values
            return self.transposed_times(weights * factors)
        if self._is_large:
            return self._rows.gram(weights)
        return entries(self._transposed * arb_mat((self._dense * weights[:, None]).tolist()))

    def run_gram(self, slopes: Array, length: int) -> Array:
        """BᵀB, where each row of B is Aᵀ·slopes over one run of so many rows."""
        if self._is_lone:
            down, across, values = self._lone
            rows = np.full((len(slopes), self.width), arb(0))
            rows[down, across] = values
        else:
            rows = self._dense
        runs = (rows * slopes[:, None]).reshape(-1, length, self.width).sum(axis=1)
        matrix = arb_mat(*runs.shape, runs.ravel().tolist())
        return entries(matrix.transpose() * matrix)
