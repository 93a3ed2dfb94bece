"""From a program to a candidate whose face has no ties, if it seems to have one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arithmetic.memory import require_matrices
from ...arithmetic.rounding import ZERO
from ...program.piecewise import Piecewise
from ...program.program import Program
from ...proof.degeneracy import (
    interpolating,
    may_interpolate,
    unconstrained,
    without_null_directions,
)
from ...proof.hints import Candidate, WorkingSet
from ...proof.restriction import Restriction
from ..banded import is_banded
from ..fields import Breakdown
from . import structure
from .face import FaceSystem
from .first import start, with_strongest
from .floats import FloatProgram
from .newton import FEW, grown
from .quadratic import Point


def applies(program: Program) -> bool:
    """To losses with a continuous slope, under linear conditions and at most one budget.

    Also to kinks on wide data with squares, as in a support vector machine.
    """
    conditions = [condition.function for condition in program.conditions]
    atoms = [term.atom for term in program.cost.terms]
    return (
        bool(atoms or program.cost.square)
        and not any(atom.has_apex for atom in atoms)
        and (not _kinked_rows(program) or _is_wide_with_squares(program))
        and not any(function.terms for function in conditions)
        and sum(not function.is_linear for function in conditions) <= 1
        and not (len(conditions) + _kinked_rows(program) > FEW and is_banded(program))
    )


def _kinked_rows(program: Program) -> int:
    return sum(term.atom.rows for term in program.cost.terms if term.atom.has_kinks)


def _is_wide_with_squares(program: Program) -> bool:
    squares = len(program.cost.square)
    return squares > program.size - FEW and squares > max(5 * FEW, _kinked_rows(program))


class RegularSearch:
    """`point` is the best guess so far, and `has_converged` says whether it is a minimizer."""

    def __init__(self, program: Program, solver: str, near: Sequence[float] | None) -> None:
        self._given, self._solver = program, solver
        self._is_cold, self.has_converged = near is None, False
        self.point = np.zeros(program.size) if near is None else np.array(near, dtype=float)
        self._floats: FloatProgram | None = None

    def candidates(self) -> list[Callable[[], Candidate]]:
        """To be tried in turn. Each raises `Breakdown` if it finds none."""
        program = self._given
        if _kinked_rows(program):
            return [self._lifted]
        if not may_interpolate(program):
            return [self._plain, self._tied]
        is_free = not (program.conditions or len(program.limits))
        return [self._interpolant] if is_free else [self._plain, self._interpolant]

    def _plain(self) -> Candidate:
        program = self._given
        self._floats = floats = FloatProgram.of(program)
        among = unconstrained(program) & (not may_interpolate(program))
        return self._without(structure.null_directions(program, floats, among))

    def _interpolant(self) -> Candidate:
        program = self._given
        directions = structure.idle_directions(program, FloatProgram.of(program))
        program = interpolating(without_null_directions(program, directions))
        return self._whole(program)._replace(null_directions=directions, interpolates=True)

    def _lifted(self) -> Candidate:
        """Each row gets a variable of its own, which has the kink."""
        is_idle, multiples = structure.idle(self._given, FloatProgram.of(self._given))
        working_set = WorkingSet(np.flatnonzero(~is_idle).tolist(), multiples=multiples)
        return self._whole(Restriction(self._given, working_set).program)._replace(
            working_set=working_set
        )

    def _whole(self, program: Program) -> Candidate:
        """With no column or condition left out. Its point is not one of the given program's."""
        search = RegularSearch(program, self._solver, None if self._is_cold else [0] * program.size)
        return search._solved(program, FloatProgram.of(program), keeps_all=True)

    def _tied(self) -> Candidate:
        """For many minimizers on one face, as twin columns give a lasso."""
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

    def _solved(self, program: Program, floats: FloatProgram, keeps_all: bool = False) -> Candidate:
        is_idle, multiples = structure.idle(program, floats)
        is_idle &= not keeps_all
        x = np.clip(np.ldexp(self.point, -floats.exponents), floats.lower, floats.upper) * ~is_idle
        point = Point(x, np.zeros(len(program.conditions)))
        may_omit = not keeps_all and all(loss.atom.has_rows for loss in floats.losses)
        is_out = is_idle | ((floats.lower == 0) & (floats.upper == 0) & may_omit)
        is_optional = (floats.has_kink | (floats.lower == 0) | (floats.upper == 0)) & ~is_out
        is_optional[program.tables[0].columns[program.tables[0].rows > 0]] = False
        is_optional &= may_omit and is_optional.sum() > (FEW if self._is_cold else 5 * FEW)
        columns = np.flatnonzero(~is_out & (~is_optional | (x != 0)))
        if is_optional.any() and self._is_cold:
            columns = with_strongest(floats, columns, point, is_optional)
        if not len(columns):
            raise Breakdown
        require_matrices(int(floats.is_bare[columns].sum()))
        if self._is_cold:
            start(program, floats, columns, point, self._solver)
        columns, part, hessian = grown(floats, columns, point, is_optional)
        self.point, self.has_converged = np.ldexp(point.x, floats.exponents), True
        self._multipliers = point.multipliers.copy()

        # Zeros at a kink or a limit stay outside, where one product clears them all.
        x, multipliers = point.x[columns], point.multipliers
        is_free = (x != part.lower) & (x != part.upper) & ~(part.has_kink & (x == 0))
        if may_omit and any(isinstance(loss.atom, Piecewise) for loss in part.losses):
            # So do those whose rows all lie on flat pieces.
            is_free &= ~structure.untouched(part, x)
            x[~is_free & (x != part.lower) & (x != part.upper)] = 0
        kept = np.flatnonzero(is_free | (x != 0) | (not may_omit) | (not is_free.any()))
        # A condition that is at its limit with no force is not tight, and not left out either.
        is_tight = np.abs(multipliers) > 1e-9 * np.abs(multipliers).max(initial=0)
        is_budget = np.arange(len(multipliers)) == part.budget_row
        is_tight = np.where(is_budget, multipliers != 0, is_tight) | (
            part.row_lower == part.row_upper
        )
        multipliers[~is_tight], values = 0, part.rows @ x
        room = np.minimum(values - part.row_lower, part.row_upper - values)
        rows = np.flatnonzero(is_tight | is_budget | keeps_all | (room < 1e-8 * np.abs(x).max()))
        pieces = {
            loss.atom.data: np.searchsorted(
                loss.atom.float_breaks, loss.atom.float_rows(loss.at(x))
            )
            for loss in part.losses
            if isinstance(loss.atom, Piecewise)
        }
        slack = frozenset(np.delete(np.arange(len(is_tight)), rows).tolist())
        working_set = WorkingSet(columns[kept].tolist(), pieces, slack, multiples)
        held = {}
        for k in np.flatnonzero(~is_free[kept]).tolist():
            j, at = columns[kept[k]], x[kept[k]]
            limits = {floats.lower[j]: program.lower[j], floats.upper[j]: program.upper[j]}
            held[k] = limits.get(at, ZERO)
        system = FaceSystem(part, Point(x, multipliers), hessian, is_free, is_tight)
        return Candidate(working_set, system.face(kept, rows, held))
