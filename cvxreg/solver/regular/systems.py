"""Solve (AᵀA + diag)·x = b in floats, in the way that suits A's shape and condition number.

A solution is accurate in the norm of that matrix to about 2⁻⁵³·√(condition number), or better.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from ...arithmetic.deadline import check_time
from ...arithmetic.float_gram import float_diagonal, float_gram
from ...arithmetic.rounding import Floats
from ..fields import Breakdown

#: Takes a vector, or a matrix of them side by side.
Solver = Callable[[Floats], Floats]

#: Beyond this condition number, a Gram matrix has lost too much to rounding.
_ILL = 1e10
#: No dense factor has more entries than this.
LARGEST = 100_000_000


def by_cholesky(matrix: Floats, limit: float = _ILL) -> Solver | None:
    """None if the condition number is above the limit. The matrix is overwritten."""
    scales, size = 1 / np.sqrt(matrix.diagonal()), len(matrix)
    if size > 200 and (width := linalg.bandwidth(matrix)[0]) < size / 20:
        bands = [np.pad(matrix.diagonal(k), (0, k)) for k in range(width + 1)]
        factor, failed = lapack.dpbtrf(np.array(bands), lower=True)
        if failed or not (factor[0] * scales).min() ** 2 * limit > 1:
            return None
        return lambda right: lapack.dpbtrs(factor, right, lower=True)[0]
    matrix *= scales
    matrix *= scales[:, None]
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
    if failed or not lapack.dpocon(factor, 1.0)[0] * limit > 1:
        return None
    return lambda right: _scaled(lapack.dpotrs(factor, _scaled(right, scales))[0], scales)


def by_qr(rows: Any, diagonal: Floats) -> Solver:
    """For tall A. A little damping makes a singular system step far along its null space."""
    if (rows.shape[0] + len(diagonal)) * len(diagonal) > LARGEST:
        raise Breakdown
    rows = _dense(rows)
    damped = np.maximum(diagonal, 1e-29 * (float_diagonal(rows, None) + 1e-200))
    (triangle,) = linalg.qr(
        np.vstack([rows, np.diag(np.sqrt(damped))]), mode="r", check_finite=False
    )
    factor = np.asfortranarray(triangle[: len(diagonal)])
    return lambda right: lapack.dpotrs(factor, right)[0]


def in_row_space(rows: Any, diagonal: Floats) -> Solver:
    """For wide A, where few variables have nothing on the diagonal."""
    bare = np.flatnonzero(diagonal <= 0)
    if len(bare) > rows.shape[0] or rows.shape[0] ** 2 > LARGEST:
        raise Breakdown
    scales = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    if not rows.shape[0]:  # Denoising and projections have squares of single variables alone.
        return lambda right: _scaled(right, 1 / diagonal)
    wide, given = rows * scales, _dense(rows[:, bare])
    is_sparse = sparse.issparse(wide)
    wide = wide.tocsr() if is_sparse else wide
    kernel = float_gram(wide.T, None) + np.eye(len(given))
    # Woodbury's identity cancels as many digits as the kernel is large.
    if kernel.diagonal().max() < _ILL * (100 if is_sparse else 1e-4) and (
        small := by_cholesky(kernel, 1e14)
    ):
        across = small(given)
        inverse = np.linalg.pinv(given.T @ across, 1e-15, hermitian=True)

        def by_woodbury(right: Floats) -> Floats:
            scaled = _scaled(right, scales)
            duals = small(wide @ scaled)
            own = inverse @ (right[bare] - given.T @ duals)
            solution = _scaled(scaled - wide.T @ (duals + across @ own), scales)
            solution[bare] = own
            return solution

        return by_woodbury
    if wide.shape[0] * wide.shape[1] > LARGEST and is_sparse:
        raise Breakdown
    wide, (basis, triangle) = _dense(wide), np.linalg.qr(given)
    coupling = basis.T @ wide
    inner, inverse = _with_identity(wide - basis @ coupling), np.linalg.pinv(triangle, 1e-15)

    def solve(right: Floats) -> Floats:
        first = inverse.T @ right[bare]
        rest = inner(_scaled(right, scales) - coupling.T @ first)
        solution = _scaled(rest, scales)
        solution[bare] = inverse @ (first - coupling @ rest)
        return solution

    return solve


def _with_identity(wide: Floats) -> Solver:
    """For I + AᵀA."""
    basis, triangle = linalg.qr(wide.T, mode="economic", overwrite_a=True, check_finite=False)
    within = by_qr(triangle.T, np.ones(len(triangle)))

    def solve(right: Floats) -> Floats:
        along = basis.T @ right
        across = right - basis @ along
        # Twice, or rounding would leave some of the row space in it, undamped.
        return basis @ (within(along) - basis.T @ across) + across

    return solve


def by_iteration(
    rows: Any, diagonal: Floats, otherwise: Callable[[], Solver], tolerance: float
) -> Solver:
    """By conjugate gradients; or `otherwise`, once they have proved too slow."""
    rows, columns = (rows.tocsr(), rows.T.tocsr()) if sparse.issparse(rows) else (rows, rows.T)
    weights = 1 / (diagonal + float_diagonal(rows, None) + 1e-300)
    direct = list[Solver]()
    fits = min(rows.shape) ** 2 <= LARGEST
    # Up to about the cost of a factorization.
    most = min(300 + min(rows.shape) ** 3 // (300 * (rows.size + 30_000)), 20_000)

    def solve(right: Floats) -> Floats:
        if direct:
            return direct[0](right)
        if right.ndim > 1:
            return np.column_stack([solve(each) for each in right.T])
        x, residual = np.zeros(len(right)), right.copy()
        direction = weights * residual
        size = first = residual @ direction
        for _ in range(most):
            if not size > first * tolerance**2:
                return x
            check_time()
            image = columns @ (rows @ direction) + diagonal * direction
            length = size / (direction @ image)
            x += length * direction
            residual -= length * image
            scaled = weights * residual
            size, before = residual @ scaled, size
            direction = scaled + (size / before) * direction
        if not fits and size < first / 1e8:
            return x
        direct.append(otherwise())
        return direct[0](right)

    return solve


def factored(rows: Any, diagonal: Floats) -> Solver:
    if is_wide(*rows.shape):
        return in_row_space(rows, diagonal)
    if len(diagonal) ** 2 > LARGEST:
        raise Breakdown
    return by_cholesky(float_gram(rows, None) + np.diag(diagonal)) or by_qr(rows, diagonal)


def is_wide(rows: int, columns: int) -> bool:
    return columns > 1.25 * rows + 40


def _dense(matrix: Any) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _scaled(right: Floats, scales: Floats) -> Floats:
    return (right.T * scales).T
