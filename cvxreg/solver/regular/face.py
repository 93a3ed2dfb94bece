"""The face that a minimizer lies on, scaled for the proof, with a way to take Newton's steps."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from ...arithmetic.rounding import Floats, Integers
from ...proof.hints import RegularFace
from ..fields import Breakdown
from . import systems
from .floats import FloatProgram, separable
from .hessian import Hessian
from .quadratic import Point


class FaceSystem:
    """The face's equations, linearized: [H Bᵀ; B 0], on the free variables and the tight rows."""

    def __init__(
        self, program: FloatProgram, point: Point, hessian: Hessian, is_free: Any, is_tight: Any
    ) -> None:
        self._program, self._point, self._hessian = program, point, hessian
        self._free, self._tight = free, tight = np.flatnonzero(is_free), np.flatnonzero(is_tight)
        if len(tight) > len(free) or len(tight) * len(free) > systems.LARGEST // 8:
            raise Breakdown
        x, i, self._weights = point.x, program.budget_row, program.cost
        rows = program.rows[tight]
        rows = rows.toarray() if sparse.issparse(rows) else rows
        if i is not None and is_tight[i]:
            self._weights = program.cost + point.multipliers[i] * program.budget
            rows[tight == i] += program.budget[1] * np.sign(x) + 2 * program.budget[2] * x
        curvature = hessian.diagonal + 2 * self._weights[2]
        curvature = np.where(curvature > 0, curvature, np.median(curvature) or 1.0)
        #: The powers of two that bring H's diagonal, and the lengths of B's rows, near 1.
        self._shifts = -(np.frexp(curvature)[1] // 2)
        lengths = np.linalg.norm(np.ldexp(rows, self._shifts)[:, free], axis=1)
        self._row_shifts = -np.frexp(lengths)[1]
        rows = np.ldexp(rows, self._row_shifts[:, None])
        self._rows = rows[:, free]
        is_sparse = 20 * np.count_nonzero(rows) < rows.size
        given = sparse.csr_array(rows) if is_sparse else rows
        self._solve = hessian.solver(free, 2 * self._weights[2], given)
        if len(tight):
            self._across = self._solve(self._rows.T)
            schur = systems.by_cholesky(given[:, free] @ self._across, 1e13)
            if schur is None:
                raise Breakdown
            self._schur = schur
            self._polish()

    def _step(self, slopes: Floats, gaps: Floats) -> tuple[Floats, Floats]:
        """The solver is for H + BᵀB, which is definite where H need not be."""
        if not len(gaps):
            return -self._solve(slopes), gaps
        move = -self._solve(slopes + gaps @ self._rows)
        change = self._schur(self._rows @ move + gaps)
        return move - self._across @ change, change

    def _polish(self) -> None:
        """The search meets conditions only roughly."""
        program, (x, multipliers), tight = self._program, vars(self._point).values(), self._tight
        weights, i = self._weights, program.budget_row
        slopes = program.gradient(x) + weights[0] + weights[1] * np.sign(x) + 2 * weights[2] * x
        values = program.rows @ x
        slopes += np.where(np.arange(len(values)) == i, 0, multipliers) @ program.rows
        if i is not None:
            values[i] = separable(program.budget, x)
        gaps = values - np.where(multipliers < 0, program.row_lower, program.row_upper)
        move, change = self._step(slopes[self._free], np.ldexp(gaps[tight], self._row_shifts))
        x[self._free] += move
        multipliers[tight] += np.ldexp(change, self._row_shifts)

    def face(self, kept: Integers, rows: Integers, held: dict[int, Any]) -> RegularFace:
        """For the program on these variables and conditions."""
        program, free, (x, multipliers) = self._program, self._free, vars(self._point).values()
        row_shifts, row_sides = np.zeros((2, len(multipliers)), dtype=int)
        row_shifts[self._tight] = self._row_shifts
        row_sides[self._tight] = np.where(multipliers[self._tight] < 0, -1, 1)
        shifts = np.concatenate([self._shifts[kept], row_shifts[rows]])
        guess = np.ldexp(np.concatenate([x[kept], multipliers[rows]]), -shifts)
        common = int(np.frexp(np.abs(guess[: len(kept)]).max())[1])
        units = np.concatenate(
            [program.exponents[kept], program.unit - program.row_exponents[rows]]
        )
        scales = np.ldexp(1.0, -self._shifts[free])

        def step(residual: Floats) -> Floats:
            move, change = self._step(residual[: len(free)] * scales, residual[len(free) :])
            return np.concatenate([move * scales, change])

        in_block = self._hessian.is_fair | (self._weights[2, kept] == 0)
        return RegularFace(
            held,
            np.where(x[kept] < 0, -1, 1),
            row_sides[rows],
            np.ldexp(guess, -common),
            units + shifts + common,
            program.unit + 2 * common,
            step,
            np.flatnonzero(in_block),
        )
