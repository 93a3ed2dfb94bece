"""Structure in the data that would otherwise show only as ties. All of it is checked exactly."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.real import FIRST_BITS, Number, enclose, is_plain_zero
from ..arithmetic.rounding import ZERO
from ..program.function import Tangent, Term, non_zero
from ..program.program import Condition, Program
from .hints import Refuted
from .optimality import Optimum


def unconstrained(program: Program) -> Any:
    """Whether each variable occurs in the atoms alone, and has no limit."""
    is_alone = np.ones(program.size, dtype=bool)
    for table in (*program.tables, program.limits):
        is_alone[table.columns] = False
    return is_alone


def idle_columns(
    program: Program,
    inside: Sequence[int],
    multiples: Mapping[int, int],
    multipliers: Sequence[Number],
) -> Any:
    """Whether each variable, held at zero, has a square in the Lagrangian and no other slope.

    That is so for a column of zeros. It is also so for a multiple of an unconstrained column
    inside, whose slope is zero at the optimum. A variable with limits is left to the caller.
    """
    linear, _, square = program.tables
    pushes = [True, *(not is_plain_zero(m) and enclose(m, FIRST_BITS) > 0 for m in multipliers)]
    is_idle = np.zeros(program.size, dtype=bool)
    is_idle[square.columns[np.array(pushes)[square.rows]]] = True
    is_idle[linear.columns] = is_idle[program.limits.columns] = False
    if not is_idle.any():
        return is_idle
    uses = np.zeros(program.size, dtype=int)
    for term in program.terms.values():
        if not term.atom.has_rows or term.atom.has_apex:
            uses[term.variables] += 2
        else:
            uses[term.variables] += term.atom.data.matrix.has_entries[term.atom.columns]
    is_excused, is_free = uses == 0, unconstrained(program) & (uses == 1)
    for term in program.terms.values() if multiples else ():
        places, kept = dict(zip(term.variables, term.atom.columns, strict=True)), set(inside)
        for j, k in multiples.items():
            if j in places and k in places and k in kept and uses[j] == 1 and is_free[k]:
                is_excused[j] |= term.atom.data.matrix.is_multiple(places[j], places[k])
    return is_idle & is_excused


def without_null_directions(
    program: Program, directions: Sequence[Mapping[int, fmpq]]
) -> tuple[Program, bool]:
    """With a condition for each direction d along which nothing changes; and whether all is unique.

    The condition is that the first tie-break to feel d is stationary along it. Suppose that the
    result has one minimizer. Then the conditions fix a move along the directions, so any minimizer
    of the program can be moved to that one, and it is the least of them.
    """
    if not directions:
        return program, True
    is_free, rows = unconstrained(program), []
    for direction in directions:
        if not all(0 <= j < program.size and is_free[j] for j in direction):
            raise Refuted("a null direction meets a weight or a limit")
        for _, atom, variables in program.terms.values():
            if atom.moves([direction.get(j, ZERO) for j in variables]):
                raise Refuted("an atom changes along a null direction")
        slopes = (
            non_zero((j, norm.square[j] * d) for j, d in direction.items() if j in norm.square)
            for norm in program.tie_break
        )
        if (row := next(filter(None, slopes), None)) is None:
            raise Refuted("no tie-break feels a null direction")
        rows.append(row)
    conditions = [*program.conditions, *(Condition.equality(r, ZERO) for r in rows if len(r) > 1)]
    zeros: dict[int, Number] = {j: ZERO for row in rows if len(row) == 1 for j in row}
    return replace(program, conditions=conditions).holding(zeros), False


def may_interpolate(program: Program) -> bool:
    """Whether it is just one sum of squares, with fewer rows than variables, all of which count."""
    if program.conditions or len(program.cost.terms) != 1 or not unconstrained(program).all():
        return False
    atom, counted = program.cost.terms[0].atom, program.counted
    is_wide = atom.is_quadratic and atom.has_rows and atom.rows < program.size
    return is_wide and len(counted) == program.size


def interpolating(program: Program) -> Program:
    """The first tie-break, where every square is zero. Any such point minimizes the program."""
    if not may_interpolate(program):
        raise Refuted("the program is not one of squares alone")
    term: Term = program.cost.terms[0]
    rows = term.atom.exact_rows(range(term.atom.rows))
    conditions = [Condition.equality(term.placed(row), level) for row, level in rows]
    return replace(program, cost=program.tie_break[0], conditions=conditions)


def of_interpolant(program: Program, least: Optimum) -> Optimum:
    """The program's optimum, from the one minimizer of `interpolating(program)`.

    It is marked as isolated, since no tie remains to be broken.
    """
    tangents = {
        rows: Tangent(ZERO, [ZERO] * len(term.variables)) for rows, term in program.terms.items()
    }
    return replace(
        least,
        program=program,
        multipliers=[],
        tangents=tangents,
        slope=lambda j, side: ZERO,
        activity=least.activity._replace(conditions=[]),
        multiplier_signs=[],
    )
