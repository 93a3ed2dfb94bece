"""Triangular factors. A large Cholesky factor goes by panels, so that it can be interrupted."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ..limits.deadline import check_time
from .rounding import Floats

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
