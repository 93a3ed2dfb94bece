"""From a program to a candidate whose face has no ties, if it seems to have one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ...arithmetic.rounding import ZERO, Floats, Integers
from ...program.piecewise import Piecewise
from ...program.program import Program
from ...proof.degeneracy import (
    interpolating,
    may_interpolate,
    unconstrained,
    without_null_directions,
)
from ...proof.hints import Candidate, RegularFace, WorkingSet
from ..fields import Breakdown
from ..start import cvxpy_start
from . import structure, systems
from .floats import FloatProgram, separable
from .hessian import Hessian
from .newton import FEW, grown, strengths, strongest
from .quadratic import Point


def applies(program: Program) -> bool:
    """To losses with a continuous slope, under linear conditions and at most one budget."""
    conditions = [condition.function for condition in program.conditions]
    atoms = [term.atom for term in program.cost.terms]
    return (
        bool(atoms or program.cost.square)
        and all(a.is_differentiable if isinstance(a, Piecewise) else not a.has_apex for a in atoms)
        and not any(function.terms for function in conditions)
        and sum(not function.is_linear for function in conditions) <= 1
    )


class RegularSearch:
    """`point` is the best guess so far, and `has_converged` says whether it is a minimizer."""

    def __init__(self, program: Program, solver: str, near: Sequence[float] | None) -> None:
        self._given, self._solver = program, solver
        self._is_cold, self.has_converged = near is None, False
        self.point = np.zeros(program.size) if near is None else np.array(near, dtype=float)
        self._floats: FloatProgram | None = None

    def candidate(self) -> Candidate:
        """Raises `Breakdown` if it finds none."""
        if may_interpolate(program := self._given):
            program = interpolating(program)
            return self._solved(program, FloatProgram.of(program))._replace(interpolates=True)
        self._floats = floats = FloatProgram.of(program)
        return self._without(structure.null_directions(program, floats, unconstrained(program)))

    def tied_candidate(self) -> Candidate:
        """After that has failed: for many minimizers on one face, as twin columns give a lasso."""
        if self._floats is None or not (self.has_converged and self._floats.has_kink.any()):
            raise Breakdown
        x, count = np.ldexp(self.point, -self._floats.exponents), len(self._given.conditions)
        among = structure.on_flat_face(self._floats, Point(x, self._multipliers[:count]))
        if not (directions := structure.null_directions(self._given, self._floats, among)):
            raise Breakdown
        self._is_cold, minimizer = False, self.point
        try:
            return self._without(directions)
        finally:
            self.point = minimizer  # Those conditions may bear a force.

    def _without(self, directions: list[dict[int, Any]]) -> Candidate:
        program = without_null_directions(self._given, directions)
        floats = FloatProgram.of(program) if directions or not self._floats else self._floats
        return self._solved(program, floats)._replace(null_directions=directions)

    def _solved(self, program: Program, floats: FloatProgram) -> Candidate:
        is_idle, multiples = structure.idle(program, floats)

        x = np.clip(np.ldexp(self.point, -floats.exponents), floats.lower, floats.upper) * ~is_idle
        point = Point(x, np.zeros(len(program.conditions)))
        has_rows = all(loss.atom.has_rows for loss in floats.losses)
        is_out = is_idle | ((floats.lower == 0) & (floats.upper == 0) & has_rows)
        is_optional = (floats.has_kink | (floats.lower == 0) | (floats.upper == 0)) & ~is_out
        is_optional[program.tables[0].columns[program.tables[0].rows > 0]] = False
        is_optional &= has_rows and is_optional.sum() > (FEW if self._is_cold else 5 * FEW)
        columns = np.flatnonzero(~is_out & (~is_optional | (x != 0)))
        if is_optional.any() and self._is_cold:
            columns = _with_strongest(floats, columns, point, is_optional)
        if not len(columns):
            raise Breakdown
        if self._is_cold:
            self._start(program, floats, columns, point)
        columns, part, hessian = grown(floats, columns, point, is_optional)
        self.point, self.has_converged = np.ldexp(point.x, floats.exponents), True
        self._multipliers = point.multipliers.copy()

        # Zeros at a kink or a limit stay outside, where one product clears them all.
        x, multipliers = point.x[columns], point.multipliers
        is_free = (x != part.lower) & (x != part.upper) & ~(part.has_kink & (x == 0))
        kept = np.flatnonzero(is_free | (x != 0) | (not has_rows) | (not is_free.any()))
        # A condition that is at its limit with no force is not tight, and not left out either.
        is_tight = np.abs(multipliers) > 1e-9 * np.abs(multipliers).max(initial=0)
        is_budget = np.arange(len(multipliers)) == part.budget_row
        is_tight = np.where(is_budget, multipliers != 0, is_tight) | (
            part.row_lower == part.row_upper
        )
        multipliers[~is_tight], values = 0, part.rows @ x
        room = np.minimum(values - part.row_lower, part.row_upper - values)
        rows = np.flatnonzero(is_tight | is_budget | (room < 1e-8 * np.abs(x).max()))
        pieces = {
            loss.atom.data: np.searchsorted(
                loss.atom.float_breaks, loss.atom.float_rows(loss.at(x))
            )
            for loss in part.losses
            if isinstance(loss.atom, Piecewise)
        }
        slack = frozenset(np.delete(np.arange(len(is_tight)), rows).tolist())
        working_set = WorkingSet(columns[kept].tolist(), pieces, slack, multiples)
        held = {
            k: program.lower[j] if at == low else program.upper[j] if at == high else ZERO
            for k in np.flatnonzero(~is_free[kept]).tolist()
            for j, at, low, high in [
                [each[kept[k]] for each in (columns, x, part.lower, part.upper)]
            ]
        }
        system = _System(part, Point(x, multipliers), hessian, is_free, is_tight)
        return Candidate(working_set, system.face(kept, rows, held))

    def _start(
        self, program: Program, floats: FloatProgram, columns: Integers, point: Point
    ) -> None:
        """CVXPY solves it on a few columns."""
        if len(columns) > 2 * FEW:
            part = floats.on(columns)
            if part.is_quadratic and Hessian(part, point.x[columns]).is_formed:
                for loss in part.losses:
                    _ = loss.atom.float_gram  # The few share it, and need no copy of their own.
            pulls = np.abs(part.gradient(point.x[columns]) + part.cost[0])
            columns = np.sort(columns[strongest(pulls, FEW, -1)])
        few = program.on(columns.tolist())
        if len(few.conditions) > 2 * FEW:
            few = few.without_limits(range(2 * FEW, len(few.conditions)))
        if (start := cvxpy_start(few, self._solver)) and start.point:
            x, before = point.x.copy(), floats.on(columns).value(point.x[columns])
            x[columns] = np.ldexp([float(z) for z in start.point], -floats.exponents[columns])
            x = np.clip(x, floats.lower, floats.upper)
            if floats.on(columns).value(x[columns]) < before:
                point.x = x
                if (i := floats.budget_row) is not None:
                    lam = np.ldexp(
                        float(start.multipliers[i]), floats.row_exponents[i] - floats.unit
                    )
                    point.multipliers[i] = lam if 0 < lam < np.inf else 0


def _with_strongest(
    floats: FloatProgram, columns: Integers, point: Point, optional: Any
) -> Integers:
    part, inner = floats.on(columns), Point(point.x[columns], point.multipliers.copy())
    if 0 < len(columns) <= FEW and not len(point.multipliers):
        grown(part, np.arange(len(columns)), inner, np.zeros(len(columns)))
    strength = strengths(floats, columns, part, inner)
    return np.union1d(columns, strongest(np.where(optional, strength, -1), FEW, -0.5))


class _System:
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
