"""Prove that a symmetric matrix is positive semidefinite, or bound its least eigenvalue."""

import numpy as np
from flint import arb, arb_mat, fmpq_mat
from scipy.linalg import lapack

from .balls import Array, array
from .deadline import check_time
from .elimination import echelon
from .float_bounds import Intervals, gamma, inflate, norm_above
from .precision import precision
from .rounding import ball_power_of_two, exponent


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


def least_eigenvalue(matrix: Intervals) -> float:
    """A lower bound for every symmetric matrix in the intervals; or 0, which says nothing.

    If A − sI has a float Cholesky factor R, then RᵀR is semidefinite, and differs from A − sI by at
    most γ·|Rᵀ||R|, whose 2-norm is at most γ·trace(A)/(1 − γ) (Higham, Theorem 10.3).
    """
    middle, size = matrix.middle, len(matrix.middle)
    # LAPACK reads one triangle, so the radii are mirrored too. ‖E‖₂ ≤ ‖E‖∞ for a symmetric E.
    spread = (matrix.radius.sum(axis=0) + matrix.radius.sum(axis=1)).max()
    error = inflate(spread + gamma(size) * np.abs(middle.diagonal()).sum(), size)
    factor, failed = lapack.dpotrf(middle.T)
    if failed or not np.isfinite(factor.diagonal()).all():
        return 0.0
    # Any shift is sound. LAPACK's estimate of 1/‖A⁻¹‖₁ may be too high, as with twin columns.
    shift, shifted = lapack.dpocon(factor, 1.0)[0] / 2, factor
    while np.inf > shift > 2 * error:
        shifted[...] = middle.T
        shifted[np.diag_indices(size)] -= shift
        factor, failed = lapack.dpotrf(shifted, overwrite_a=True, clean=False)
        if not failed and np.isfinite(factor.diagonal()).all():
            return shift / 2
        shift /= 16
    return 0.0


def least_eigenvalue_of_gram(rows: Intervals) -> float:
    """The same for AᵀA, where forming that would lose too many digits.

    For any square T, σ_min(A) ≥ σ_min(A·T)/‖T‖₂. The inverse of A's float QR triangle suits.
    """
    count, size = rows.middle.shape
    if count < size or not np.isfinite(rows.middle).all():
        return 0.0
    inverse, failed = lapack.dtrtri(np.linalg.qr(rows.middle, mode="r"))
    least = 0.0 if failed else least_eigenvalue((rows @ inverse).gram())
    return least / norm_above(inverse.ravel()) / norm_above(inverse.ravel()) / 2 if least else 0.0


def _scaled(matrix: Array) -> Array:
    """A congruent matrix of balls, whose diagonal is near 1."""
    halves = (-(exponent(arb(entry)) // 2) for entry in matrix.diagonal())
    scales = array(map(ball_power_of_two, halves))
    return matrix * scales * scales[:, None]


def _definite_in_floats(matrix: Array) -> bool:
    entries = Intervals.of(matrix.ravel())
    middle, radius = (each.reshape(matrix.shape) for each in (entries.middle, entries.radius))
    with np.errstate(all="ignore"):
        return least_eigenvalue(Intervals(middle, radius)) > 0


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
