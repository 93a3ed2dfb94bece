"""Ways to solve Newton's one linear system in floats, H·d + Jᵀu = −g and J·d = −e.

The matrices are in the units of `Scales`. Unless they are known to be regular, they are shifted a
little, so that dependent rows and flat directions are harmless.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, qr
from scipy.sparse.linalg import splu

from ..arithmetic.balls import Array, Field, rough, shifted
from ..arithmetic.factorizations import cholesky, triangle_of
from ..arithmetic.float_gram import float_diagonal, float_gram
from ..arithmetic.matrix import dense
from ..arithmetic.real import Undecided
from ..arithmetic.rounding import Floats
from ..limits.deadline import check_time
from ..limits.fill import stays_sparse
from ..limits.memory import require_matrices
from ..proof.curvature import MANY, Curvature
from ..proof.reach import Factor
from .lu import lu
from .scales import NOTHING, logs

_SHIFT = 2.0**-36
_LEAST_SHIFT = 2.0**-60
#: Rows that may well be dependent are factorized up to so many multiplications.
_MOST_FOR_TRIAL = 1e8


class Lost(Exception):
    """Newton's method does not converge."""


#: What a step of the search may fail with, and another be tried.
FAILURES = (Lost, Undecided, OverflowError, ZeroDivisionError, np.linalg.LinAlgError)


class FloatSystem:
    """Factorized as a dense matrix, as a sparse one, or through the few rows of wide data.

    Attributes:
        diagonal: The log₂ of each variable's curvature, with the stiffness of J's rows.
        is_flat: Whether H and J seem to leave a direction free.
        is_ill: Whether H is so near to singular that a proof in `Doubles` would round nothing.
        lost_bits: About the log₂ of its condition number, if that is known.
        is_dependent: Whether J's rows seem to depend on each other.
    """

    def __init__(
        self,
        curvature: Curvature,
        jacobian: Factor | None,
        is_regular: bool,
        residual: float = NOTHING,
    ) -> None:
        self.is_damped, self.is_ill, self._residual = False, False, residual
        self.size, self._is_regular = curvature.size, is_regular
        self._shift = _LEAST_SHIFT if is_regular else _SHIFT
        self._own, self._constant = rough(curvature.diagonal), curvature.constants(False)[0]
        self._curvature = curvature
        self._hessian: Any = dense(curvature.in_floats()[0]) if curvature.is_full else None
        self._rows = (
            np.zeros((0, self.size))
            if jacobian is None
            else jacobian.in_floats(curvature.places)[0]
        )
        self._equilibrate()
        self._basis = None
        if self._rows.shape[0] > 2 * self.size + 20 and self.size <= MANY:
            # Beyond their rank the rows are noise, which would turn any clash into great forces.
            basis, triangle = np.linalg.qr(dense(self._rows))
            turn, sizes, axes = np.linalg.svd(triangle)
            is_kept = sizes > 2.0**-40 * sizes.max(initial=0)
            self._basis, self._rows = basis @ turn[:, is_kept], (sizes[:, None] * axes)[is_kept]
        self.is_flat = self.is_dependent = False
        self._is_direct, self.lost_bits = False, 0.0
        self._solve = self._factorized(curvature) if self.size else lambda right: 0 * right
        self.is_flat = self.is_damped
        if is_regular or not (self._is_direct or self.is_damped):
            count = self.size + self._rows.shape[0]
            probe = np.abs(self._solve(np.cos(np.arange(count) ** 2.0 + 1)))
            most = 2.0**-12 / _SHIFT if not is_regular else 2.0 ** (92 if self._is_direct else 46)
            self.lost_bits = max(self.lost_bits, np.log2(probe.max(initial=1)))
            self.is_flat = not probe[: self.size].max(initial=0) < most
            self.is_dependent = not probe[self.size :].max(initial=0) < most
        self.is_dependent |= self._basis is not None or self._rows.shape[0] > self.size

    @property
    def provable(self) -> Floats:
        """As `diagonal`, but for a constant, of the share that the checker's bound will show.

        Where it forms no matrix, that is each variable's own curvature, and less for the others.
        """
        is_own = np.log2(self._own) > self.diagonal - 60
        is_many = (self.size > MANY or self.is_ill) and 2 * is_own.sum() >= self.size
        if not (is_many and self._curvature.suits_diagonal):
            return self.diagonal
        lost = (self.diagonal - np.log2(self._own))[is_own]
        found = self.diagonal - np.log2(np.exp2(lost).sum())
        found[is_own] = self.diagonal[is_own] - lost
        return found + np.median(lost)

    @property
    def _factors(self) -> list[tuple[Any, int]]:
        return [(matrix, sign) for matrix, sign, _ in self._curvature.float_factors]

    def _equilibrate(self) -> None:
        """Powers of two that bring H's diagonal and J's rows near 1."""
        if self._hessian is not None:
            # What a norm leaves along its own direction is mere noise.
            diagonal = np.maximum(self._hessian.diagonal(), self._own * 2.0**-30)
        else:
            diagonal = self._own + sum(
                float_diagonal(matrix, None) for matrix, sign in self._factors if sign > 0
            )
        if not np.isfinite(diagonal).all():
            raise Lost
        self._row_scales = np.ones(self._rows.shape[0])
        if self._rows.shape[0]:
            # A tight row is as stiff as the typical variable, so that it does not drown the others.
            curved = diagonal[diagonal > 0]
            typical = min(float(np.median(curved)), 1.0) if len(curved) else 1.0
            lengths = float_diagonal(self._rows.T, None)
            weights = typical / np.where(lengths > 0, lengths, 1)
            diagonal = diagonal + float_diagonal(self._rows, weights)
        self.diagonal = np.log2(np.where(diagonal > 2.0**-900, diagonal, 1.0))
        self._scales = np.exp2(-np.rint(self.diagonal / 2))
        if self._rows.shape[0]:
            lengths = float_diagonal(self._rows.T, self._scales**2)
            self._row_scales = np.exp2(-np.rint(np.log2(np.where(lengths > 0, lengths, 1)) / 2))
            self._rows = self._rows * self._scales * self._row_scales[:, None]

    def _factorized(self, curvature: Curvature) -> Callable[[Floats], Floats]:
        check_time()
        if self._hessian is None:
            matrices = [*(matrix for matrix, _ in self._factors), self._rows]
            count = sum(matrix.shape[0] for matrix in matrices)
            entries = sum(map(_count_entries, matrices))
            is_own = self._own * self._scales**2 > 2.0**-44
            most = min(0.7 * self.size, 200 if entries < 6 * count else np.inf)
            if count + (~is_own).sum() < most:
                return self._by_rows(is_own)
            if count < most and not (self._is_regular or self._rows.shape[0]):
                # So few rows leave most directions flat, and the shift is then their curvature.
                return self._by_rows(np.ones(self.size, dtype=bool), self._shift)
            # Many more rows than variables fill in, and their Gram matrix is small.
            is_tall = count > 3 * (order := self.size + self._rows.shape[0]) and order <= 1500
            is_thin = entries < 12 * (self.size + count)
            if is_thin and not is_tall and (solve := self._by_sparse()):
                return solve
            require_matrices(self.size)
            self._hessian = dense(curvature.in_floats()[0])
        self._hessian *= self._scales
        self._hessian *= self._scales[:, None]
        return self._by_dense()

    def _by_dense(self) -> Callable[[Floats], Floats]:
        rows, size = dense(self._rows), self.size
        if len(rows) <= 1 and (factor := self._triangle()) is not None:
            self._is_direct = True
            return _by_triangle(factor, rows)
        if len(rows) <= 1 and not self._is_regular and self._residual > -24:
            # Far from the solution, a flat direction would swamp the others (Levenberg).
            self._shift, self.is_damped = 2.0 ** min(self._residual, -4), True
        require_matrices(size + len(rows))
        matrix = np.zeros((size + len(rows),) * 2)
        matrix[:size, :size], matrix[size:, :size], matrix[:size, size:] = (
            self._hessian,
            rows,
            rows.T,
        )
        matrix[np.diag_indices(len(matrix))] += np.repeat(
            [self._shift, -min(self._shift, _SHIFT)], [size, len(rows)]
        )
        return _by_elimination(matrix)

    def _triangle(self) -> Floats | None:
        """R with H = RᵀR, if H is definite. That of the rows loses half as many digits."""
        if self._rows.shape[0] and not abs(self._rows).sum():
            return None
        factor, failed = cholesky(self._hessian.T)
        if not failed and (share := lapack.dpocon(factor, 1.0)[0]) > 2.0**-34:
            self.lost_bits = -np.log2(share)
            return factor
        count = sum(each.reach.block.count for each in self._curvature.weighted)
        is_quick = self._is_regular or (count + self.size) * self.size**2 < _MOST_FOR_TRIAL
        if not (is_quick and self._curvature.is_sum_of_squares):
            return None
        stacked = np.vstack([*(dense(matrix) for matrix, _ in self._factors), np.zeros(self.size)])
        root = triangle_of(stacked * self._scales, np.sqrt(self._own) * self._scales)
        is_sure = self._is_regular and not self._rows.shape[0]
        # A triangle is its own LU factorization. SciPy has `dtrcon` just from version 1.15.
        share = lapack.dgecon(root, np.linalg.norm(root, 1))[0]
        if not (is_sure or share > 2.0**-42):
            return None
        self.is_ill, self.lost_bits = share < 2.0**-22, -2 * np.log2(share)
        return root

    def _stacked(self) -> tuple[Any, Floats]:
        """All the rows B, without the variables' scales, and E, of the system [D, Bᵀ; B, E]."""
        matrices = [*(matrix for matrix, _ in self._factors), self._rows * (1 / self._scales)]
        ends = [*(-float(sign) for _, sign in self._factors), -self._shift]
        diagonal = np.repeat(ends, [matrix.shape[0] for matrix in matrices])
        if any(map(sparse.issparse, matrices)):
            return sparse.vstack(list(map(sparse.csr_array, matrices)), "csc"), diagonal
        matrices = [matrix for matrix in matrices if len(matrix)] or matrices[:1]
        return matrices[0] if len(matrices) == 1 else np.vstack(matrices), diagonal

    def _through(self, solve: Callable[[Floats], Floats], count: int) -> Callable[[Floats], Floats]:
        """From a solver of the stacked system, whose other unknowns are dropped."""
        padding = np.zeros(count - self._rows.shape[0])

        def solved(right: Floats) -> Floats:
            whole = solve(np.concatenate([right[: self.size], padding, right[self.size :]]))
            return np.concatenate([whole[: self.size], whole[self.size + len(padding) :]])

        return solved

    def _by_sparse(self) -> Callable[[Floats], Floats] | None:
        (rows, ends), own = self._stacked(), self._own * self._scales**2 + self._shift
        rows = sparse.csc_array(rows * self._scales)
        matrix = sparse.block_array(
            [[sparse.diags_array(own), rows.T], [rows, sparse.diags_array(ends)]], format="csc"
        )
        if not stays_sparse(matrix, self.size + self._rows.shape[0]):
            return None
        try:
            return self._through(splu(matrix).solve, len(ends))
        except RuntimeError:
            raise Lost from None

    def _by_rows(self, is_own: Any, shift: float = 0.0) -> Callable[[Floats], Floats]:
        """For wide data: the variables with a curvature of their own are eliminated."""
        (rows, ends), own = self._stacked(), self._own * self._scales**2 + shift
        inverse, others = np.where(is_own, 1 / np.where(is_own, own, 1), 0), np.flatnonzero(~is_own)
        require_matrices(len(ends) + len(others), is_by_rows=True)
        matrix, count, scales = np.zeros((len(others) + len(ends),) * 2), len(others), self._scales
        np.negative(float_gram(rows.T, inverse * scales**2), out=matrix[count:, count:])
        matrix[count:, :count] = across = dense(rows[:, others]) * scales[others]
        matrix[:count, count:] = across.T
        matrix[np.diag_indices(len(matrix))] += np.append(own[others] + self._shift, ends)
        solve = _by_elimination(matrix)

        def solved(right: Floats) -> Floats:
            first, second = right[: self.size], right[self.size :]
            second = second - rows @ (inverse * first * scales)
            small = solve(np.concatenate([first[others], second]))
            step = inverse * (first - (small[len(others) :] @ rows) * scales)
            step[others] = small[: len(others)]
            return np.concatenate([step, small[len(others) :]])

        return self._through(solved, len(ends))

    def inverse(self, units: Floats) -> Callable[[Floats], Floats] | None:
        """If it is quick: what multiplies a matrix by H⁻¹, for variables with these units."""
        if self._rows.shape[0] or not self._is_direct:
            return None
        scales = (units * self._scales)[:, None]
        return lambda right: scales * self._solve(scales * right)

    def spare_columns(self, preferred: Any) -> Any:
        """The places of the variables that H and J leave undetermined. H must be dense."""
        matrix = np.vstack([dense(self._hessian), dense(self._rows)]) / (1 + 63 * preferred)
        triangle, order = qr(matrix, mode="r", pivoting=True)
        return order[int((np.abs(triangle.diagonal()) > 2.0**-40).sum()) :]

    def _times(self, vector: Floats) -> Floats:
        step, forces = vector[: self.size], vector[self.size :]
        if (hessian := self._hessian) is not None:
            curved = hessian @ step
        else:
            whole = step * self._scales
            curved = self._own * whole + sum(
                sign * ((matrix @ whole) @ matrix) for matrix, sign in self._factors
            )
            curved *= self._scales
        return np.concatenate([curved + forces @ self._rows, self._rows @ step])

    def solve(self, gradient: Array, excesses: Array, kind: Field) -> tuple[Array, Array]:
        top = int(max(logs(gradient).max(initial=NOTHING), logs(excesses).max(initial=NOTHING)))
        top = 0 if abs(top) > 10**8 else top
        first, second = (rough(shifted(each, -top)) for each in (gradient, excesses))
        second = second * self._row_scales
        second = second if self._basis is None else second @ self._basis
        right = -np.concatenate([first * self._scales, second])
        found = self._solve(right)
        for _ in range(0 if self._is_direct or self.is_damped or not self.size else 2):
            found = found + (change := self._solve(right - self._times(found)))
            if np.abs(change).max() < 2.0**-22 * np.abs(found).max():
                break
        if not np.isfinite(found).all():
            raise Lost
        step, forces = found[: self.size] * self._scales, found[self.size :]
        forces = (forces if self._basis is None else self._basis @ forces) * self._row_scales
        return shifted(kind.of(step), top), shifted(kind.of(forces), top)


def _by_triangle(factor: Floats, rows: Floats) -> Callable[[Floats], Floats]:
    """With at most one row, which is eliminated."""
    if not len(rows):
        return lambda right: lapack.dpotrs(factor, right)[0]
    along = lapack.dpotrs(factor, rows[0])[0]

    def solved(right: Floats) -> Floats:
        step = lapack.dpotrs(factor, right[:-1])[0]
        force = (rows[0] @ step - right[-1]) / (rows[0] @ along)
        return np.append(step - force * along, force)

    return solved


def in_row_space(rows: Floats, own: Floats) -> Any:
    """For a wide A: the diagonal of AᵀA, and a solver of AᵀA + c·diag(own) for any c."""
    is_bare = own == 0
    if is_bare.sum() > len(rows) or not np.isfinite(rows).all():
        raise Lost
    basis, triangle = np.linalg.qr(rows[:, is_bare])
    inverse, coupling = np.linalg.pinv(triangle), basis.T @ rows
    scales = np.where(is_bare, 0, own**-0.5)
    wide = (rows - basis @ coupling) * scales
    # The rows' own Gram matrix is much quicker, and will do unless they are nearly dependent.
    squares, turns = (each[..., is_bare.sum() :] for each in np.linalg.eigh(wide @ wide.T))
    if len(squares) and squares[0] > 2.0**-16 * squares[-1]:
        axes, sizes = wide.T @ (turns / squares**0.5), squares**0.5
    else:
        axes, sizes, _ = np.linalg.svd(wide.T, full_matrices=False)

    def solve(c: float, right: Floats) -> Floats:
        first = right[is_bare] @ inverse
        along = (scaled := (right - first @ coupling) * scales) @ axes
        across = scaled - axes @ along
        # Twice, or rounding would leave some of the row space in it, undamped.
        step = (axes @ (along / (c + sizes**2) - across @ axes / c) + across / c) * scales
        step[is_bare] = inverse @ (first - coupling @ step)
        return step

    return (rows * rows).sum(axis=0), solve


def _count_entries(matrix: Any) -> float:
    """Of a dense matrix, as its first rows suggest."""
    if sparse.issparse(matrix):
        return matrix.nnz
    return int(np.count_nonzero(matrix[:20])) * max(len(matrix) / 20, 1)


def _by_elimination(matrix: Floats) -> Callable[[Floats], Floats]:
    if not len(matrix):
        return lambda right: right
    factor, order = lu(matrix.T)
    return lambda right: lapack.dgetrs(factor, order, right)[0]
