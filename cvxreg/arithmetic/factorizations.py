"""Cholesky and LU factorizations. Large ones go by panels, so that they can be interrupted."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack, solve_triangular

from .deadline import check_time
from .rounding import Floats, Integers

#: LAPACK factors a matrix of this order in a moment.
_WHOLE = 2500
_PANEL = 256


def cholesky(matrix: Floats, overwrite: bool = False) -> tuple[Floats, bool]:
    """The upper triangle R with RᵀR = A, from that of A; and whether that failed."""
    if len(matrix) <= _WHOLE:
        factor, failed = lapack.dpotrf(matrix, overwrite_a=overwrite)
        return factor, bool(failed)
    factor = np.asfortranarray(matrix) if overwrite else np.array(matrix, order="F")
    for first in range(0, len(factor), _PANEL):
        check_time()
        own, later = slice(first, first + _PANEL), slice(first + _PANEL, None)
        factor[own, first:] -= factor[:first, own].T @ factor[:first, first:]
        corner, failed = lapack.dpotrf(factor[own, own])
        if failed:
            return factor, True
        factor[own, own], factor[later, own] = corner, 0
        factor[own, later] = solve_triangular(corner, factor[own, later], "T", check_finite=False)
    return factor, False


def triangle_of(rows: Floats, diagonal: Floats) -> Floats:
    """An upper triangle R with RᵀR = AᵀA + diag(d)², from a QR factorization."""
    return lapack.dtpqrt(0, min(len(diagonal), 32), np.diag(diagonal).T, rows, True)[0]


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
