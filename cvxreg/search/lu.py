"""An LU factorization. A large one goes by panels, so that it can be interrupted."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ..arithmetic.rounding import Floats, Integers
from ..limits.deadline import check_time

#: LAPACK factors a matrix of this order in a moment.
_WHOLE = 2500
_PANEL = 256


def lu(matrix: Floats) -> tuple[Floats, Integers]:
    """The factors and the pivots, as `dgetrs` takes them. It may overwrite the matrix."""
    if len(matrix) <= _WHOLE:
        return lapack.dgetrf(matrix, overwrite_a=True)[:2]
    factor, pivots = np.asfortranarray(matrix), np.zeros(len(matrix), dtype=int)
    for first in range(0, len(factor), _PANEL):
        check_time()
        own, later = slice(first, first + _PANEL), slice(first + _PANEL, None)
        panel = factor[first:, own] - factor[first:, :first] @ factor[:first, own]
        panel, swaps, _ = lapack.dgetrf(panel, overwrite_a=True)
        pivots[own] = swaps + first
        last = first + len(swaps) - 1
        factor = lapack.dlaswp(factor, pivots, first, last, overwrite_a=True)
        factor[first:, own] = panel
        rows = factor[own, later] - factor[own, :first] @ factor[:first, later]
        factor[own, later] = solve_triangular(
            factor[own, own], rows, lower=True, unit_diagonal=True, check_finite=False
        )
    return factor, pivots
