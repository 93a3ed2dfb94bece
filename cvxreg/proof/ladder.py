"""Ask the search for faces at rising precision, until something is proved."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ..arithmetic.deadline import check_time
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, approximate, sign
from ..arithmetic.rounding import ZERO
from ..program.function import dot
from ..program.program import Program
from .evaluation import tangents_at
from .feasibility import require_ordered_limits, with_interior
from .hints import Estimate, Refuted, Search
from .minimizers import minimizer_set
from .optimality import Apex, Lagrangian, Optimum, activity_at, check, prove_face
from .recession import Descending, check_direction

#: The precisions that a face is sought at, in bits.
LADDER = (53, 192, 640, 2048, 6400)


@dataclass(frozen=True)
class Prover:
    """For programs whose terms are all smooth."""

    search: Search

    def solve(self, program: Program, near: Sequence[Number] | None = None) -> Optimum:
        """The first proved optimum."""
        with precision(128):
            start = Estimate([approximate(z) for z in near or ()])
        for optimum in self.optima(program, start):
            return optimum
        raise Undecided

    def optima(self, program: Program, near: Estimate) -> Iterator[Optimum]:
        """Proved optima from ever more precise faces, for a caller who may need a second try.

        They may be those of `with_interior(program)`. Raises `Contradiction` or `Descending`
        where it proves that there is none.
        """
        require_ordered_limits(program)
        try:
            yield from self._climb(program, near)
        except Descending:
            with_interior(program, self.solve)  # A contradiction comes first.
            raise

    def _climb(self, program: Program, near: Estimate) -> Iterator[Optimum]:
        offer = partial(check_direction, program)
        for bits in LADDER:
            check_time()
            near, faces = self.search.faces(program, near, bits, offer)
            for face in faces:
                try:
                    optimum = prove_face(program, face)
                except (Refuted, Undecided):
                    continue
                yield optimum

            # Before paying for more precision, rule out that there is nothing to find.
            if bits == LADDER[0]:
                roomy = program
                with suppress(Undecided):
                    roomy = with_interior(program, self.solve)
                if roomy is not program:
                    yield from self._climb(replace(roomy, feasible=True), Estimate(near.point))
                    return
                conditions = enumerate(program.conditions)
                normed = [
                    i for i, c in conditions if any(t.atom.has_apex for t in c.function.terms)
                ]
                for i in normed[-3:]:
                    with suppress(Undecided, Refuted, Descending):
                        yield self._unforced(program, i)
            elif bits == LADDER[1]:
                with suppress(Undecided):
                    self.search.seek_direction(program, near, offer, self.solve)
                curved = [i for i, c in enumerate(program.conditions) if c.function.is_curved]
                for i in curved[-3:] if len(program.cost.square) < program.size else ():
                    with suppress(Undecided, Refuted, Descending):
                        yield self._touching(program, i)

    def _unforced(self, program: Program, i: int) -> Optimum:
        """Where a minimizer without a condition meets it anyway, so that its multiplier is zero.

        A norm in that condition then has no weight, and nothing would hold it at its apex.
        """
        others = program.without_limits([i])
        lifted = self.solve(others)
        if lifted.program is not others:
            raise Refuted("it has no multipliers")
        absent = [term for rows, term in program.terms.items() if rows not in lifted.tangents]
        tangents = {**lifted.tangents, **tangents_at(absent, lifted.point)}
        activity = activity_at(Lagrangian(program, lifted.point, lifted.multipliers, tangents))
        zeros = (term.atom for term in absent if tangents[term.atom.data].gradient is None)
        apexes = {**lifted.apexes, **{atom.data: Apex([ZERO] * atom.rows, False) for atom in zeros}}
        return replace(lifted, program=program, tangents=tangents, activity=activity, apexes=apexes)

    def _touching(self, program: Program, i: int) -> Optimum:
        """Where a curved condition holds at just one of the minimizers that there are without it.

        Its multiplier is zero, so nothing leads Newton's method to that point.
        """
        others = program.without_limits([i])
        lifted = self.solve(others)
        if lifted.isolated or lifted.program is not others:
            raise Refuted("no such case")
        inmost = self.solve(
            replace(minimizer_set(lifted), cost=program.conditions[i].function), lifted.point
        )
        if lifted.apexes or inmost.apexes:
            raise Refuted("an apex has no tangent to carry over")
        # An atom has the same tangent wherever its rows have the same values.
        for rows, term in others.terms.items():
            for row in (
                () if rows in inmost.tangents else term.atom.row_space(range(term.atom.size))
            ):
                if sign(dot(term.placed(row), inmost.point) - dot(term.placed(row), lifted.point)):
                    raise Refuted("the two points differ in an atom's rows")
        tangents = {**lifted.tangents, **inmost.tangents}
        return check(Lagrangian(program, inmost.point, lifted.multipliers, tangents), lifted.root)
