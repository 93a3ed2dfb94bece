"""The losses' Hessian at a point: as a matrix where that is small, and otherwise as AᵀA."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...arithmetic.deadline import check_time
from ...arithmetic.float_gram import float_diagonal, float_gram
from ...arithmetic.memory import require_matrices
from ...arithmetic.rounding import Floats, Integers
from ..fields import Breakdown
from . import systems
from .floats import FloatProgram

#: On sparse data with more columns and rows than these, conjugate gradients beat a factorization.
_COLUMNS, _ROWS = 2000, 400
#: On dense data, they take over from here.
_DENSE = 6000


class Hessian:
    def __init__(self, program: FloatProgram, x: Floats) -> None:
        self._program, self._x, atoms = program, x, [loss.atom for loss in program.losses]
        self.rank = sum(atom.rows for atom in atoms)
        self._has_rows = all(atom.has_rows for atom in atoms)
        is_sparse = all(atom.data.matrix.is_sparse for atom in atoms)
        is_large = program.size > _COLUMNS if is_sparse else program.size > _DENSE
        self.is_formed = not self._has_rows or not (
            is_large or systems.is_wide(self.rank, program.size)
        )
        #: How closely an iterative solver is to solve, and whether the last was a Cholesky factor.
        self.tolerance, self.is_fair = 1e-14, False
        self._iterates = True
        #: For the caller's use: its last solver, and what that was for.
        self.last: tuple[Any, systems.Solver] | None = None

    @cached_property
    def matrix(self) -> Floats:
        require_matrices(size := self._program.size)
        matrix = np.zeros((size, size))
        for loss in self._program.losses:
            scales, is_whole = loss.scales, np.array_equal(loss.variables, np.arange(size))
            block = loss.atom.float_hessian(loss.at(self._x)) * (scales * loss.factor)
            if (scales != 1).any():
                block *= scales[:, None]
            if is_whole and len(self._program.losses) == 1:
                return block
            matrix[np.ix_(loss.variables, loss.variables)] += block
        return matrix

    @cached_property
    def root(self) -> Any:
        size, parts = self._program.size, []
        for loss in self._program.losses:
            weights = loss.atom.float_row_curvature(loss.at(self._x)) * np.sqrt(loss.factor)
            data = loss.atom.matrix.scaled[:, :-1]
            part = weights @ data if sparse.issparse(weights) else data * weights[:, None]
            if not np.array_equal(loss.variables, np.arange(size)) or (loss.scales != 1).any():
                placing = (loss.scales, (np.arange(len(loss.variables)), loss.variables))
                part = part @ sparse.csr_array(placing, (len(loss.variables), size))
            parts.append(part)
        return _stacked(parts, size)

    @cached_property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal() if self.is_formed else float_diagonal(self.root, None)

    def times(self, vector: Floats) -> Floats:
        return self.matrix @ vector if self.is_formed else (self.root @ vector) @ self.root

    def solver(self, free: Integers, diagonal: Floats, rows: Any) -> systems.Solver:
        """For its block on `free`, with a diagonal and rowsᵀ·rows added. Those are given whole."""
        check_time()
        if not len(free):
            return np.zeros_like
        is_all = len(free) == self._program.size
        diagonal, rows = diagonal[free], rows if is_all else rows[:, free]
        if self.is_formed:

            def block(damping: float) -> Floats:
                matrix = self.matrix.copy() if is_all else self.matrix.take(free, 0).take(free, 1)
                if sparse.issparse(rows):
                    gram = sparse.coo_array(rows.T @ rows)
                    matrix[gram.coords] += gram.data
                elif rows.shape[0]:
                    matrix += float_gram(rows, None)
                on_it = np.diag_indices(len(free))
                matrix[on_it] = (matrix[on_it] + diagonal) * (1 + damping) + 1e-300
                return matrix

            found = systems.by_cholesky(block(0))
            self.is_fair = found is not None
            if not found and not self._has_rows:
                found = systems.by_cholesky(block(1e-14), np.inf)
                if not found:
                    raise Breakdown
            if found:
                return found
        root = _stacked([self.root if is_all else self.root[:, free], rows], len(free))
        if self.is_formed:
            return systems.by_qr(root, diagonal)

        def factored() -> systems.Solver:
            self._iterates = False
            return systems.factored(root, diagonal)

        columns, rows = (_COLUMNS, _ROWS) if sparse.issparse(root) else (_DENSE, _DENSE)
        if self._iterates and len(free) > columns and root.shape[0] > rows:
            return systems.by_iteration(root, diagonal, factored, self.tolerance)
        return factored()


def _stacked(parts: list[Any], width: int) -> Any:
    parts = [part for part in parts if part.shape[0]] or [np.zeros((0, width))]
    if sparse.issparse(max(parts, key=lambda part: part.shape[0])):
        return sparse.vstack(list(map(sparse.csc_array, parts)), "csc")
    dense = [part.toarray() if sparse.issparse(part) else part for part in parts]
    return dense[0] if len(dense) == 1 else np.vstack(dense)
