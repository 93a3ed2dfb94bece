"""Guess which columns, rows and conditions matter, so that the rest cost one product each."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.memory import require_matrices
from ..arithmetic.real import approximate
from ..arithmetic.rounding import Floats, Integers, ball_power_of_two
from ..program.atom import Rows
from ..program.function import Term
from ..program.piecewise import OPEN, Piecewise
from ..program.program import Program
from ..proof.hints import Candidate, Estimate, WorkingSet
from ..proof.restriction import Missing, Restriction
from .banded import is_banded
from .fields import Breakdown, working_in
from .pulls import Pulls
from .scaled import Scaled
from .search import settle
from .start import cvxpy_start

#: How many of the columns that may be zero go into the first working set. Up to so many columns,
#: rows of an atom, or conditions are all taken.
_FIRST = 30


class Guess:
    """A working set, and an estimate of the answer: CVXPY's, unless `near` gives a point."""

    def __init__(
        self,
        program: Program,
        solver: str,
        near: Sequence[float] | None = None,
        most_tied: float = np.inf,
    ) -> None:
        """With more than `most_tied` rows at a kink, it gets no further than its point."""
        self.program, self._solver, self._most_tied = program, solver, most_tied
        self.columns: set[int] = set()
        self.pieces: dict[Rows, Integers] = {}
        self.slack: set[int] = set()
        self._room = np.zeros(len(program.conditions))
        #: By variable. Those that are absent are zero.
        self.point = {} if near is None else {j: arb(float(z)) for j, z in enumerate(near) if z}
        #: By condition of the whole program, or by an atom's rows and one of those.
        self._multipliers: dict[Any, arb] = {}
        self._apexes: dict[Rows, Sequence[arb]] = {}
        self._has_point, self._grown = near is not None, False

        self._is_banded = is_banded(program)
        if self._is_banded:
            return
        self._pulls = Pulls.of(program)
        optional = self._optional()
        needed = set(range(program.size)) - optional
        if self._pulls is None:
            self._from_whole(needed)
        elif near is None:
            self._add(needed)
            if optional:
                self._refine()
                self._add(self._wanted(_FIRST, margin=np.inf))
            self._take(cvxpy_start(self._restriction.program, solver))
            self._grow()
        else:
            self._add(needed | self.point.keys())
            # A neighbour's face is nearly right, and the proof names any missing column.
            if len(likely := self._wanted(_FIRST, margin=0.1) if optional else []) < _FIRST:
                self._add(likely)
            else:
                self._grow()

    @property
    def tied_rows(self) -> int:
        """How many seem to be at a break, or have been found to matter."""
        return sum(int((pieces == OPEN).sum()) for pieces in self.pieces.values())

    def _optional(self) -> set[int]:
        program = self.program
        groups = (t.variables for t in program.terms.values() if getattr(t.atom, "is_group", False))
        limited = [j for j, limit in enumerate(program.lower) if limit is not None]
        at_zero = filter(program.holds_at_zero, limited) if self._pulls else limited
        optional = set(program.kinks).union(at_zero, *groups)
        optional.difference_update(j for j in limited if not program.allows_zero(j))
        has_rows = all(term.atom.has_rows for term in program.terms.values())
        return optional if len(optional) > _FIRST and has_rows else set()

    @property
    def candidate(self) -> Candidate:
        if self._is_banded:  # Its search needs no working set, and makes its own start.
            return Candidate(WorkingSet(range(self.program.size)), Estimate())
        return Candidate(self._working_set(), self._estimate())

    def _estimate(self) -> Estimate:
        restriction = self._restriction
        point = [self.point.get(j, arb(0)) for j in restriction.columns] if self._has_point else []
        rows = {data: self._row_values(term) for data, term in self._piecewise()} if point else {}
        for term, i in restriction.lifted if point else ():
            point += _split(term.atom, rows[term.atom.data][i])
        multipliers = (
            [self._multipliers.get(key, arb(0)) for key in self._keys()]
            if self._multipliers
            else []
        )
        return Estimate(point, multipliers, self._apexes)

    def include(self, missing: Missing) -> bool:
        """Take in what the proof could not do without. That may be much: try the likeliest first.

        False if there was nothing new in it.
        """
        if self._is_banded:
            return False
        before = self._extent()
        for data, term in self._piecewise():
            if len(index := missing.rows.get(data, ())):
                pieces = self.pieces[data]
                most = max(_FIRST, np.count_nonzero(pieces == OPEN))
                pieces[index[np.argsort(self._gaps(term)[index], kind="stable")[:most]]] = OPEN
        most = max(_FIRST, len(self.program.conditions) - len(self.slack))
        if missing.conditions:
            self.slack.difference_update(
                sorted(missing.conditions, key=self._room.__getitem__)[:most]
            )
        if self._pulls and len(missing.columns) > _FIRST and not self._grown:
            self._grow()
        else:
            self._add(missing.columns)
        return self._extent() != before

    def _extent(self) -> tuple[int, ...]:
        restriction = self._restriction
        return (
            len(restriction.columns),
            len(restriction.conditions),
            len(restriction.lifted),
            self._grown,
        )

    def _working_set(self) -> WorkingSet:
        pieces = {data: each.copy() for data, each in self.pieces.items()}
        return WorkingSet(sorted(self.columns), pieces, frozenset(self.slack))

    def _keys(self) -> list[Any]:
        lifted = self._restriction.lifted
        return [*self._restriction.conditions, *((term.atom.data, i) for term, i in lifted)]

    def _add(self, variables: Iterable[int]) -> None:
        """And with them the rest of their groups."""
        self.columns.update(variables)
        for term in self.program.terms.values():
            if getattr(term.atom, "is_group", False) and not self.columns.isdisjoint(
                term.variables
            ):
                self.columns.update(term.variables)
        require_matrices(len(self.columns) + self.tied_rows)
        self._restriction = Restriction(self.program, self._working_set())
        self.columns.update(self._restriction.columns)

    def _take(self, estimate: Estimate | None) -> None:
        if estimate is not None and estimate.point:
            self.point = dict(zip(self._restriction.columns, estimate.point, strict=False))
            self._multipliers = dict(zip(self._keys(), estimate.multipliers, strict=False))
            self._apexes, self._has_point = dict(estimate.apexes), True

    # A smooth loss: grow the columns from a few.

    def _grow(self) -> None:
        """Solve in floats and add the columns that want in, until none does."""
        self._grown = True
        while len(self.columns) < self.program.size:
            self._refine()
            if not self._wanted(1, margin=0):
                break
            # Those that nearly want in are likely to, once the others are in.
            self._add(self._wanted(max(_FIRST, len(self.columns) // 2), margin=0.2))

    def _refine(self) -> None:
        with working_in(53) as field, suppress(Breakdown):
            self._take(settle(self._restriction.program, self._estimate(), field)[0])

    def _wanted(self, most: int, margin: float) -> list[int]:
        """Variables outside whose pull is at least 1 − margin times their kink, strongest first."""
        assert self._pulls is not None
        forces = [self._multipliers.get(i, 0) for i in range(len(self.program.conditions))]
        strength = self._pulls.strengths(self._restriction.columns, self.point, forces)
        wanted = np.flatnonzero(strength > 1 - margin - 1e-9)
        return wanted[np.argsort(-strength[wanted])[:most]].tolist()

    # Anything else: start on the whole, and leave out what is far from tight.

    def _from_whole(self, needed: Collection[int]) -> None:
        program = self.program
        require_matrices(program.size)
        if not self._has_point and (start := cvxpy_start(program, self._solver)) and start.point:
            self.point = {j: z for j, z in enumerate(start.point) if z != 0}
            self._multipliers = dict(enumerate(start.multipliers))
            self._apexes, self._has_point = dict(start.apexes), True
        for data, term in self._piecewise():
            atom, gaps = term.atom, self._gaps(term)
            pieces = np.searchsorted(atom.float_breaks, self._row_values(term))
            # On tall data, enough rows to pin every variable keep the small program bounded.
            count = atom.rows if atom.rows <= _FIRST else atom.size * (atom.rows > 2 * atom.size)
            pieces[np.argsort(gaps)[:count]] = pieces[~(gaps > 1e-5)] = OPEN
            self.pieces[data] = pieces
        if self.tied_rows > self._most_tied:
            return
        if len(program.conditions) > 2 * _FIRST and self._has_point:
            with working_in(53) as field:
                near = Estimate([self.point.get(j, arb(0)) for j in range(program.size)])
                scaled = Scaled(program, field, near)
                values = scaled.row_values(scaled.from_estimate(near)[0])
                self._room = np.minimum(scaled.row_upper - values, values - scaled.row_lower)
            self.slack = set(np.flatnonzero(self._room > 1e-4).tolist())
            self.slack.difference_update(np.argsort(self._room)[:_FIRST].tolist())
        held = {
            j
            for rows in self._apexes
            if program.terms[rows].atom.is_group
            for j in program.terms[rows].variables
        }
        used = self.point.keys() - held if self._has_point else range(program.size)
        self._add({*needed, *used})

    def _piecewise(self) -> list[tuple[Rows, Term]]:
        return [pair for pair in self.program.terms.items() if isinstance(pair[1].atom, Piecewise)]

    def _scaled_point(self, term: Term) -> Floats:
        with working_in(53):
            return np.array(
                [
                    float(u)
                    for u in term.atom.scale([self.point.get(j, arb(0)) for j in term.variables])
                ]
            )

    def _row_values(self, term: Term) -> Floats:
        return term.atom.data.matrix.scaled @ np.append(self._scaled_point(term), -1.0)

    def _gaps(self, term: Term) -> Floats:
        """From each row to its nearest break, beside the size that a row may have."""
        size = max(np.abs(self._scaled_point(term)).max(initial=0), term.atom.has_offset) or 1.0
        with np.errstate(all="ignore"):
            return (
                np.abs(self._row_values(term)[:, None] - term.atom.float_breaks).min(axis=1) / size
            )


def _split(atom: Piecewise, value: float) -> list[arb]:
    """A row's value, given in its atom's units, as the best values of its parts."""
    near = np.abs(value - atom.float_breaks) < 1e-5
    value = atom.float_breaks[near][0] if near.any() else value
    with working_in(53):
        whole = arb(float(value)) * ball_power_of_two(atom.unit)
        if len(atom.parts) == 1:
            return [whole]
        piece = atom.pieces[np.searchsorted(atom.float_breaks, value)]
        first = whole if piece.square else approximate(piece.linear / 2)
        return [first, (whole - first).mid() if not near.any() else arb(0)]
