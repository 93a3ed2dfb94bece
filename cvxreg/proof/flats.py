"""Where some atoms are affine: the set that minimizers cannot leave.

A strictly convex atom is affine on a segment only if its rows stay as they are. A norm's rows may
also move along a ray from its apex: the one that they are on, or at the apex that of ξ.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from flint import fmpq_mat

from ..arithmetic.elimination import null_space
from ..arithmetic.real import (
    EFFORTS,
    Number,
    Real,
    Undecided,
    is_plain_zero,
    sign,
    simplify,
    terms_of,
    total,
)
from ..arithmetic.rounding import ONE, ZERO
from ..program.atom import Rows
from ..program.function import Function, Term, Weights, dot, places_of
from ..program.program import Condition
from .optimality import Optimum


class _Ray(NamedTuple):
    """rowₖ·z − offsetₖ = τ·directionₖ, for one τ ≥ 0."""

    rows: list[dict[int, Number]]
    offsets: list[Number]
    direction: Sequence[Number]


class Flat:
    """Linear `conditions` that keep the functions' terms affine, as `movable` variables move."""

    def __init__(
        self, optimum: Optimum, functions: Iterable[Function], movable: Sequence[int]
    ) -> None:
        self._optimum, self._movable = optimum, movable
        self._fixed: list[Weights] = []
        self._rays: dict[Rows, _Ray] = {}
        moving = set(movable)
        terms = {t.atom.data: t for f in functions for t in f.terms if moving & set(t.variables)}
        for rows, term in terms.items():
            apex = optimum.apexes.get(rows)
            if term.atom.has_apex and not (apex and apex.is_strict):
                self._rays[rows] = self._ray_of(term)
            else:
                self._fix(term, moving)
        pairs = zip(optimum.program.conditions, optimum.multiplier_signs, strict=True)
        #: The conditions that stay tight, on the variables that move.
        self._tight = [c.function.on(places_of(movable)) for c, own in pairs if own and self._rays]
        # Most rays are of no use, and their irrational rows would hide that from the relations.
        while useless := next((r for r in self._rays if self._is_blocked(r)), None):
            del self._rays[useless]
            self._fix(terms[useless], moving)
        self.conditions = [Condition.equality(row, dot(row, optimum.point)) for row in self._fixed]
        self.conditions += [each for ray in self._rays.values() for each in _along(ray)]

    def remainder(self, function: Function) -> Function:
        """On the flat, the function is a constant plus this, which has no terms."""
        terms = tuple(term for term in function.terms if term.atom.data in self._rays)
        rest = replace(function, terms=terms).linearized(self._optimum.tangents)
        if rest.terms:
            raise Undecided  # Its slope would be a quotient.
        return rest

    def _fix(self, term: Term, moving: set[int]) -> None:
        places = [k for k, j in enumerate(term.variables) if j in moving]
        self._fixed += map(term.placed, term.atom.row_space(places))

    def _ray_of(self, term: Term) -> _Ray:
        atom, apex = term.atom, self._optimum.apexes.get(term.atom.data)
        if apex:
            pairs = atom.exact_rows(range(atom.rows))
        else:
            pairs = [
                (row, row.pop(atom.size, ZERO)) for row in atom.row_space(range(atom.size + 1))
            ]
        rows, offsets = [term.placed(row) for row, _ in pairs], [c for _, c in pairs]
        levels = (dot(row, self._optimum.point) - c for row, c in zip(rows, offsets, strict=True))
        return _Ray(rows, offsets, apex.multipliers if apex else list(levels))

    def _is_blocked(self, norm: Rows) -> bool:
        """Whether something that cannot change would change with τ."""
        ray, rows = self._rays[norm], self._rays[norm].rows + self._fixed
        for function in self._tight:
            rays = [term.atom.data for term in function.terms if term.atom.data in self._rays]
            if rays == [norm] and not any(function.parts):
                return True
            rational = not any(isinstance(entry, Real) for entry in function.linear.values())
            if not rays and not function.absolute and rational:
                rows.append({self._movable[k]: entry for k, entry in function.linear.items()})
        entries = [row.get(j, ZERO) for j in self._movable for row in rows]
        for y in null_space(fmpq_mat(len(self._movable), len(rows), entries)):
            with suppress(Undecided):
                if sign(total(ray.direction[k] * y[k] for k in y if k < len(ray.rows)), 300):
                    return True
        return False


def _along(ray: _Ray) -> list[Condition]:
    direction = [simplify(entry, EFFORTS - 1) for entry in ray.direction]
    rows = [Function(row, constant=-c) for row, c in zip(ray.rows, ray.offsets, strict=True)]
    pivot = next(k for k, entry in enumerate(direction) if sign(entry))
    lead = direction[pivot]
    monomial, factor = next(iter(terms_of(lead).items()))
    conditions = [Condition.of(rows[pivot].times(ONE * sign(lead)), ZERO, None)]
    for k, (row, entry) in enumerate(zip(rows, direction, strict=True)):
        ratio = terms_of(entry).get(monomial, ZERO) / factor
        own, other = (ONE, ratio) if is_plain_zero(total([entry, -lead * ratio])) else (lead, entry)
        if k != pivot:
            conditions.append(Condition.of(row.times(own) + rows[pivot].times(-other), ZERO, ZERO))
    return conditions
