"""Structure in the data that would otherwise show only as ties. All of it is checked exactly."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ..arithmetic.memory import require_memory
from ..arithmetic.real import FIRST_BITS, Number, enclose, is_plain_zero, total
from ..arithmetic.rounding import ZERO, rational
from ..program.function import Tangent, Term, non_zero, places_of
from ..program.program import Condition, Program
from ..program.table import FloatRow
from .hints import Refuted
from .optimality import Optimum


def unconstrained(program: Program) -> Any:
    """Whether each variable has no limit, and occurs in just the atoms and the linear cost."""
    linear, absolute, square = program.tables
    is_alone = np.ones(program.size, dtype=bool)
    for table in (absolute, square, program.limits):
        is_alone[table.columns] = False
    is_alone[linear.columns[linear.rows > 0]] = False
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
    is_idle[linear.columns[linear.rows > 0]] = is_idle[program.limits.columns] = False
    if not is_idle.any():
        return is_idle
    uses = np.zeros(program.size, dtype=int)
    for term in program.terms.values():
        if not term.atom.has_rows or term.atom.has_apex:
            uses[list(term.variables)] += 2
        else:
            uses[list(term.variables)] += term.atom.data.matrix.has_entries[list(term.atom.columns)]
    is_excused, is_free = uses == 0, unconstrained(program) & (uses == 1)
    is_excused[linear.columns], cost = False, program.cost.linear
    for term in program.terms.values() if multiples else ():
        places, kept = dict(zip(term.variables, term.atom.columns, strict=True)), set(inside)
        for j, k in multiples.items():
            if j in places and k in places and k in kept and uses[j] == 1 and is_free[k]:
                t = term.atom.data.matrix.ratio(places[j], places[k])
                if t:  # A column of zeros here has its one use in another atom.
                    is_excused[j] |= is_plain_zero(cost.get(j, ZERO) - cost.get(k, ZERO) * t)
    return is_idle & is_excused


def moves_an_atom(program: Program, direction: Mapping[int, fmpq]) -> bool:
    places, steps = places_of(list(direction)), list(direction.values())
    terms = (term.on(places) for term in program.terms.values())
    return any(t.variables and t.atom.moves([steps[k] for k in t.variables]) for t in terms)


def require_null(
    program: Program, directions: Sequence[Mapping[int, fmpq]], sides: Mapping[int, int]
) -> None:
    """That no function changes along these directions, near a point.

    `sides` gives the signs of its variables that are strictly within their limits and off any kink.
    """
    is_free = unconstrained(program) if directions else ()
    for direction in directions:
        if not all(j in sides or is_free[j] for j in direction):
            raise Refuted("a null direction meets a kink or a limit")
        for f in program.functions:
            slope = total(f.slope(j, ZERO, sides.get(j, 0)) * d for j, d in direction.items())
            if not (f.square.keys().isdisjoint(direction) and is_plain_zero(slope)):
                raise Refuted("a function changes along a null direction")
        if moves_an_atom(program, direction):
            raise Refuted("an atom changes along a null direction")


def without_null_directions(program: Program, directions: Sequence[Mapping[int, fmpq]]) -> Program:
    """With a condition for each direction d: the first tie-break to feel d is stationary along it.

    Suppose that the result has one minimizer, near which `require_null` holds. Then the conditions
    bear no force, so it minimizes the program. Any other minimizer nearby can be moved along the
    directions to meet them, and so to this one. It is the least nearby, and by convexity of all.
    """
    if not directions:
        return program
    is_free, rows = unconstrained(program), []
    for direction in directions:
        if not all(0 <= j < program.size for j in direction):
            raise Refuted("a null direction is that of another program")
        slopes = (
            (non_zero((j, f.square[j] * d) for j, d in direction.items() if j in f.square), f)
            for f in program.tie_break
        )
        if (felt := next((pair for pair in slopes if pair[0]), None)) is None:
            raise Refuted("no tie-break feels a null direction")
        row, norm = felt  # A distance from some other point than 0 has a linear part.
        slope: Any = total(norm.linear.get(j, ZERO) * d for j, d in direction.items())
        rows.append((row, slope / -2))
    equalities = (Condition.equality(row, level) for row, level in rows if len(row) > 1)
    conditions = [*program.conditions, *equalities]
    held = {j: level / a for row, level in rows if len(row) == 1 for j, a in row.items()}
    if not is_free[list(held)].all():
        raise Refuted("a null direction leads to a kink or a limit")
    return replace(program, conditions=conditions).holding(held)


def may_interpolate(program: Program) -> bool:
    """Whether its cost is one sum of squares, with fewer rows than variables, which all count."""
    if any(program.cost.parts) or len(program.cost.terms) != 1:
        return False
    atom = program.cost.terms[0].atom
    is_wide = atom.is_quadratic and atom.has_rows and atom.rows < program.size
    return is_wide and len(program.counted) == program.size


def interpolating(program: Program) -> Program:
    """The first tie-break, where every square is zero. Such points are the program's minimizers."""
    if not may_interpolate(program):
        raise Refuted("the cost is not one of squares alone")
    term: Term = program.cost.terms[0]
    zeros = [Condition.equality(row, level) for row, level in _rows_of(term)]
    return replace(program, cost=program.tie_break[0], conditions=[*program.conditions, *zeros])


def _rows_of(term: Term) -> Iterator[tuple[Any, fmpq]]:
    """Each row and its c. Large data takes no rational for each entry."""
    atom, variables = term.atom, np.array(term.variables, dtype=int)
    if atom.matrix.rationals is not None:
        yield from ((term.placed(row), c) for row, c in atom.exact_rows(range(atom.rows)))
        return
    order = np.argsort(variables)
    whole = sparse.csr_array(atom.matrix.floats())
    rows, levels = whole[:, order].sorted_indices(), whole[:, [-1]].toarray()[:, 0].tolist()
    rows.eliminate_zeros()
    require_memory(200 * rows.nnz, f"the least norm under {rows.nnz:,} entries of the data")
    for start, end, level in zip(rows.indptr, rows.indptr[1:], levels, strict=False):
        own = variables[order[rows.indices[start:end]]]
        yield FloatRow(own, rows.data[start:end]), rational(level)


def of_interpolant(program: Program, least: Optimum) -> Optimum:
    """The program's optimum, from the one minimizer of `interpolating(program)`.

    The cost's gradient is zero, and the conditions' are independent, so no multiplier is needed or
    possible. It is marked as isolated, since no tie remains to be broken.
    """
    count, conditions = len(program.conditions), least.activity.conditions
    # With room to move, some direction keeps the equalities and eases all else.
    if not (least.has_one_dual and sum(map(all, least.flat)) > sum(map(any, conditions))):
        raise Refuted("the interpolant may be the only one")
    tangents = {
        rows: Tangent(ZERO, [ZERO] * len(term.variables)) for rows, term in program.terms.items()
    }
    return replace(
        least,
        program=program,
        multipliers=[ZERO] * count,
        tangents=tangents,
        slope=lambda j, side: ZERO,
        activity=least.activity._replace(conditions=conditions[:count]),
        multiplier_signs=[0] * count,
    )
