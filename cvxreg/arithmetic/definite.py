"""Decide whether a symmetric rational matrix is positive semidefinite."""

import numpy as np
from flint import arb_mat, fmpq_mat
from scipy.linalg import lapack

from .float_bounds import gamma
from .matrix import echelon
from .precision import precision
from .rounding import nearest_float


def is_semidefinite(matrix: fmpq_mat) -> bool:
    """True only if it is proved. The diagonal is to be scaled to at most 1."""
    if _definite_in_floats(matrix):
        return True
    # A symmetric matrix is congruent to its block on a basis of its columns, padded with zeros.
    basis = list(echelon(matrix))
    block = fmpq_mat(len(basis), len(basis), [matrix[j, k] for j in basis for k in basis])
    return _definite_in_floats(block) or any(_definite(block, 128 << 2 * k) for k in range(5))


def _definite_in_floats(matrix: fmpq_mat) -> bool:
    """If Â − δI has a float Cholesky factor, and δ exceeds the errors, then A is definite.

    With entries at most 1, the factor's backward error is below m·γ in the 2-norm (Higham,
    Theorem 10.3), and so is ‖Â − A‖₂.
    """
    size = matrix.nrows()
    floats = np.array([nearest_float(entry) for entry in matrix.entries()]).reshape(size, size)
    if not (np.abs(floats) <= 1).all():
        return False
    return not size or not lapack.dpotrf(floats - 3 * size * gamma(size) * np.eye(size))[1]


def _definite(matrix: fmpq_mat, bits: int) -> bool:
    """A matrix is definite exactly if a leading block and its Schur complement are."""

    def holds(block: arb_mat) -> bool:
        half, rows = block.nrows() // 2, block.tolist()
        if not half:
            return bool(block[0, 0] > 0)
        first = arb_mat([row[:half] for row in rows[:half]])
        across = arb_mat([row[half:] for row in rows[:half]])
        last = arb_mat([row[half:] for row in rows[half:]])
        return holds(first) and holds(last - across.transpose() * first.solve(across, nonstop=True))

    with precision(bits):
        return holds(arb_mat(matrix))
