"""Prove that a symmetric matrix is positive semidefinite, or bound its least eigenvalue."""

from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq_mat
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from ..limits.deadline import check_time
from ..limits.fill import stays_sparse
from ..limits.memory import require_matrices
from .balls import Array, array, norm
from .elimination import echelon
from .factorizations import cholesky, triangle_of
from .float_bounds import Intervals, gamma, inflate, norm_above
from .precision import precision
from .rounding import Floats, ball_power_of_two, exponent


def is_semidefinite(matrix: fmpq_mat) -> bool:
    """True only if it is proved, of a symmetric matrix."""
    with precision(64):
        if _definite_in_floats(_scaled(np.array(matrix.tolist(), dtype=object))):
            return True
    # A symmetric matrix is congruent to its block on a basis of its columns, padded with zeros.
    basis = list(echelon(matrix))
    block = np.array(matrix.tolist(), dtype=object)[np.ix_(basis, basis)]
    for bits in (128, 512, 2048, 8192, 32768):
        with precision(bits):
            if not basis or is_definite(block):
                return True
    return False


def is_definite(matrix: Array) -> bool:
    """True only if it is proved, of the symmetric matrix that these rationals or balls hold."""
    scaled = _scaled(matrix)
    return _definite_in_floats(scaled) or _definite_in_balls(arb_mat(scaled.tolist()))


def least_eigenvalue(matrix: Any, error: float) -> float:
    """A lower bound for every symmetric matrix within `error` of this one, in the 2-norm; or 0.

    If A − sI has a float Cholesky factor R, then RᵀR is semidefinite, and differs from A − sI by at
    most γ·|Rᵀ||R|, whose 2-norm is at most γ·trace(A)/(1 − γ) (Higham, Theorem 10.3).
    """
    if sparse.issparse(matrix):
        if stays_sparse(matrix, matrix.shape[0]):
            return _least_eigenvalue_of_sparse(sparse.csc_array(matrix), error)
        require_matrices(matrix.shape[0])
        matrix = matrix.toarray()
    size = len(matrix)
    error = inflate(error + gamma(size) * np.abs(matrix.diagonal()).sum(), size)
    factor, failed = cholesky(matrix.T)
    if failed or not np.isfinite(factor.diagonal()).all():
        return 0.0
    # Any shift is sound. LAPACK's estimate of 1/‖A⁻¹‖₁ may be too high, as with twin columns.
    shift, shifted = lapack.dpocon(factor, 1.0)[0] / 2, factor
    while np.inf > shift > 2 * error:
        shifted[...] = matrix.T
        shifted[np.diag_indices(size)] -= shift
        factor, failed = cholesky(shifted, overwrite=True)
        if not failed and np.isfinite(factor.diagonal()).all():
            return shift / 2
        shift /= 16
    return 0.0


def _least_eigenvalue_of_sparse(matrix: Any, error: float) -> float:
    """For any R, A − sI is above −‖A − sI − RᵀR‖. So SuperLU, which gives R, is not trusted."""
    size, options = matrix.shape[0], {"SymmetricMode": True}
    try:
        solve, probe = (
            splu(matrix, "MMD_AT_PLUS_A", 0, options=options).solve,
            np.cos(np.arange(size)),
        )
        for _ in range(4):
            probe = solve(probe / np.linalg.norm(probe))
        shift = 0.25 / np.linalg.norm(probe)
        shifted = sparse.csc_array(matrix - shift * sparse.eye_array(size))
        factors = splu(shifted, "MMD_AT_PLUS_A", 0, options=options)
    except RuntimeError:
        return 0.0
    root = sparse.diags_array(factors.U.diagonal() ** -0.5) @ factors.U[:, factors.perm_c]
    length, sizes = int(np.diff(sparse.csc_array(root).indptr).max()), abs(root)
    rounding = gamma(length) * (sizes.T @ sizes.sum(axis=1) + abs(shifted).sum(axis=1) + shift)
    # ‖E‖₂ is at most the greatest sum of a row and a column.
    rest = abs(shifted - root.T @ root)
    error = inflate(error + (rest.sum(axis=0) + rest.sum(axis=1) + rounding).max(), size)
    return shift / 2 if np.inf > shift > 2 * error else 0.0


def least_eigenvalue_of_gram(rows: Floats, error: float, diagonal: Floats | None = None) -> float:
    """The same for AᵀA, where forming that would lose too many digits. `error` is that of A.

    For any square T, σ_min(A) ≥ σ_min(A·T)/‖T‖₂. The inverse of A's float QR triangle suits.
    A is the rows, and below them any diagonal matrix.
    """
    size = rows.shape[1]
    diagonal = np.zeros(size) if diagonal is None else diagonal
    count, whole = len(rows) + size, norm_above(np.append(rows, diagonal))
    if len(rows) + np.count_nonzero(diagonal) < size or not np.isfinite(whole):
        return 0.0
    inverse, failed = lapack.dtrtri(triangle_of(rows, diagonal))
    product = np.vstack([rows @ inverse, (inverse * diagonal[:, None])[diagonal != 0]])
    length = norm_above(inverse.ravel())
    spread = inflate((error + gamma(size) * whole) * length)
    least = least_eigenvalue(
        product.T @ product, gram_error(norm_above(product.ravel()), spread, count)
    )
    return least / length / length / 2 if least and not failed else 0.0


def gram_error(size: float, error: float, count: int) -> float:
    """Of the float AᵀA, where A has so many rows, and this size and error in the Frobenius norm."""
    return inflate(gamma(count) * size * size + error * (2 * size + error))


def least_eigenvalue_in_balls(matrix: Array) -> arb:
    """As `least_eigenvalue`, at the working precision."""
    size = len(matrix)
    check_time()
    try:
        identity = arb_mat(np.eye(size).tolist())
        inverse = arb_mat(matrix.tolist()).mid().solve(identity, algorithm="approx")
    except ZeroDivisionError:
        return arb(0)
    shift = (1 / (2 * norm(array(inverse.entries())))).mid()
    is_above = shift > 0 and is_definite(matrix - np.eye(size).astype(int).astype(object) * shift)
    return shift if is_above else arb(0)


def _scaled(matrix: Array) -> Array:
    """A congruent matrix of balls, whose diagonal is near 1."""
    halves = (-(exponent(arb(entry)) // 2) for entry in matrix.diagonal())
    scales = array(map(ball_power_of_two, halves))
    return matrix * scales * scales[:, None]


def _definite_in_floats(matrix: Array) -> bool:
    entries = Intervals.of(matrix.ravel())
    middle, radius = (each.reshape(matrix.shape) for each in (entries.middle, entries.radius))
    with np.errstate(all="ignore"):
        # LAPACK reads one triangle, so the radii are mirrored. ‖E‖₂ ≤ ‖E‖∞ for a symmetric E.
        return least_eigenvalue(middle, (radius.sum(axis=0) + radius.sum(axis=1)).max()) > 0


def _definite_in_balls(matrix: arb_mat) -> bool:
    """A matrix is definite exactly if a leading block and its Schur complement are."""
    check_time()
    half, rows = matrix.nrows() // 2, matrix.tolist()
    if not half:
        return bool(matrix[0, 0] > 0)
    first = arb_mat([row[:half] for row in rows[:half]])
    across = arb_mat([row[half:] for row in rows[:half]])
    last = arb_mat([row[half:] for row in rows[half:]])
    return _definite_in_balls(first) and _definite_in_balls(
        last - across.transpose() * first.solve(across, nonstop=True)
    )
