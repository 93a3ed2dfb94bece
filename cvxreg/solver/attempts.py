"""Bring candidates to the proof until it has all that it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..arithmetic.deadline import OutOfTime, check_time
from ..arithmetic.memory import TooLarge
from ..arithmetic.real import Undecided, closest
from ..arithmetic.rounding import Floats
from ..program.exponential import Exponential
from ..program.program import Program
from ..proof.certify import Proved, certify
from ..proof.degeneracy import unconstrained
from ..proof.hints import Candidate, Estimate, Refuted, WorkingSet
from ..proof.restriction import Missing
from .fields import Breakdown, working_in
from .regular import candidate as regular
from .regular.systems import is_wide
from .search import Newton
from .working_set import Guess

#: Beyond this argument, 1 plus an exponential needs more bits than the highest precision has.
_HUGE = 4000
#: Where the rows that are tied at a kink have so many entries, a certificate is the quicker proof.
_MANY_TIES = 40_000


class Unproved(Exception):
    """Nothing could be proved, for the reason that is given. `point` is the best guess."""

    def __init__(self, reason: str, point: Floats | None) -> None:
        super().__init__(f"no answer is proved: {reason}")
        self.point = point


class ManyTies(Unproved):
    """So many rows are at a kink that the active set would be slow to prove."""


def prove(
    program: Program,
    solver: str,
    near: Sequence[float] | None = None,
    budgets: Sequence[int] = (),
    greatest: bool = False,
    stops_at_ties: bool = False,
) -> Proved:
    """`certify`, from CVXPY's start or a point `near`. Raises its proofs, or `Unproved`."""
    guess, point, proved = None, np.zeros(program.size), None
    kind = Unproved
    try:
        if regular.applies(plain := _without_square_roots(program)):
            search = regular.RegularSearch(plain, solver, near)
            try:
                for find in search.candidates():
                    with suppress(Breakdown, Missing, Refuted, Undecided), working_in(53):
                        proved = certify(plain, find(), Newton(solver), budgets, greatest)
                        break
            finally:
                point = search.point
            near = point.tolist() if search.has_converged else near
        for columns in () if proved else _few_columns(program):
            with suppress(Missing, Undecided):
                few = Candidate(WorkingSet(columns), Estimate())
                proved = certify(program, few, Newton(solver), budgets, greatest)
        # The general proof may also decide a rounding that the other leaves open.
        with suppress(*([TooLarge, OutOfTime, Undecided] if proved else [])):
            many = 2 * program.size + _MANY_TIES / program.size
            most = many if stops_at_ties and not proved else np.inf
            guess = None if proved and not proved.undecided else Guess(program, solver, near, most)
            while guess and guess.tied_rows <= most:
                try:
                    proved = certify(program, guess.candidate, Newton(solver), budgets, greatest)
                    break
                except Missing as missing:
                    check_time()
                    if not guess.include(missing):
                        raise Undecided from None
        if proved is None:
            kind, reason = ManyTies, "too many rows are tied"
        elif np.isfinite(proved.floats).all():
            return proved
        else:
            reason = "a coefficient is beyond the range of float64; rescale X or y"
    except OutOfTime:
        reason = "the time limit was reached"
    except Undecided as stop:
        reason = str(stop)
    for j, value in guess.point.items() if guess else ():
        point[j] = float(value)
    raise kind(reason or _why_undecided(program, point), point)


def _without_square_roots(program: Program) -> Program:
    """With a ball written by its squared norm, which needs no matrix however large it is."""
    if not any(condition.function.terms for condition in program.conditions):
        return program
    return replace(program, conditions=[each.squared() for each in program.conditions])


def _few_columns(program: Program) -> Iterator[list[int]]:
    """Small working sets that may settle a large program."""
    yield from _separating_columns(program)
    for condition in program.conditions:
        # Some of the columns under a budget of zero show that no λ matches it.
        if condition.function.square and len(zeros := sorted(condition.forced_zeros)) > 200:
            left_out = set(zeros) - set(zeros[:: len(zeros) // 30])
            yield [j for j in range(program.size) if j not in left_out]


def _separating_columns(program: Program) -> Iterator[list[int]]:
    """Unpenalized exponentials on wide data have no minimizer, and some of the columns show it."""
    terms, is_free = program.cost.terms, unconstrained(program)
    if len(terms) == 1 and isinstance(atom := terms[0].atom, Exponential):
        if not is_wide(atom.rows, is_free.sum()):
            return
        counts = (atom.matrix.scaled != 0).sum(axis=0)[:-1]
        order = np.argsort(counts, kind="stable")
        free = (j for j in np.array(terms[0].variables)[order[counts[order] > 0]] if is_free[j])
        rarest = list(map(int, free))
        yield from (rarest[:size] for size in (20, atom.rows + 20))


def _why_undecided(program: Program, point: Floats) -> str:
    lower, upper = (
        [side * np.inf if x is None else closest(x) for x in given]
        for side, given in ((-1, program.lower), (1, program.upper))
    )
    point = np.clip(point, lower, upper)
    with np.errstate(all="ignore"):
        for term in program.terms.values():
            if isinstance(term.atom, Exponential):
                u = np.append(
                    np.ldexp(point[list(term.variables)], term.atom.exponents),
                    -np.ldexp(1.0, term.atom.offset),
                )
                if (largest := np.abs(term.atom.data.matrix.scaled @ u).max()) > _HUGE:
                    return (
                        f"the margins reach {largest:.1e}, too large for their exponentials to be "
                        "followed; rescale the data or ease the constraints"
                    )
    return "a tie could not be decided at the highest precision"
