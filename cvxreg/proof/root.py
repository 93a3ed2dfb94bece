"""The exact solution of a face's equations, as symbols, and the relations between them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from flint import arb, fmpq

from ..arithmetic.lazy_list import LazyList
from ..arithmetic.real import EFFORTS, Number, Real, Source, is_plain_zero, simplify
from ..arithmetic.relations import Relations
from ..arithmetic.rounding import ZERO, Floats, power_of_two
from ..arithmetic.surds import square_roots
from ..program.atom import Rows
from ..program.exponential import Exponential
from ..program.function import Tangent, Term
from .hints import Refuted
from .twins import shared_value

#: Above this many unknowns, exact elimination costs more than a thousand bits of accuracy.
_LARGE = 60


class Root(Source):
    """A zero of a square system, and the smooth atoms' values and gradients there.

    An entry of the point or the multipliers that is None is an unknown. The symbols are the
    unknowns, and then each atom's gradient and value. A subclass proves that the zero exists.
    """

    def __init__(
        self,
        terms: Iterable[Term],
        point: Sequence[Number | None],
        multipliers: Sequence[Number | None],
    ) -> None:
        self.terms = {term.atom.data: term for term in terms}
        known = _rational_norms(self.terms.values(), point)  # They must be the older source.
        known |= _rational_squares(self.terms.values(), point)
        super().__init__()
        self.size = 0
        self.point, self.multipliers = self._adopted(point), self._adopted(multipliers)
        self._relations: dict[int, Relations] = {}
        self.simplifies_slowly = self.size > _LARGE

        self.symbols: dict[Rows, tuple[Sequence[Real], Real]] = {}
        self._firsts: dict[Rows, int] = {}
        first = self.size
        for rows, term in self.terms.items():
            count = len(term.variables)
            self.symbols[rows] = self._symbols(first, count), self.symbol(first + count)
            self._firsts[rows] = first
            first += count + 1
        self.tangents = {
            rows: Tangent(value, gradient) for rows, (gradient, value) in self.symbols.items()
        } | known

    def _symbols(self, first: int, count: int) -> Sequence[Real]:
        return LazyList(count, lambda k: self.symbol(first + k))

    def _adopted(self, entries: Sequence[Number | None]) -> Sequence[Number]:
        counts = [0, *accumulate(entry is None for entry in entries)]
        unknowns = self._symbols(self.size, counts[-1])
        self.size += counts[-1]
        return LazyList(
            len(entries), lambda k: unknowns[counts[k]] if entries[k] is None else entries[k]
        )

    def owner(self, index: int) -> tuple[Rows, int]:
        """Of a symbol that is no unknown: its atom, and its place in the gradient and the value."""
        return next(
            (rows, index - first)
            for rows, first in self._firsts.items()
            if index <= first + len(self.terms[rows].variables)
        )

    @abstractmethod
    def equations(self) -> Sequence[Number]:
        """Polynomials in the symbols that are zero."""

    @abstractmethod
    def all_gradients(self, rows: Rows) -> tuple[Floats, Floats, arb] | None:
        """`Local.all_gradients` at the zero, or None if this atom has none to give."""

    def simplify(self, number: Real, effort: int) -> Number:
        """Effort 0 uses the equations, 1 adds dependent columns, 2 all that the atoms know."""
        terms = list(self.terms.values())
        if effort == 1:
            terms = [term for term in terms if term.atom.size <= term.atom.rows]
        effort = effort if terms else 0
        if effort not in self._relations:
            zeros = list(self.equations())
            if effort == 2:
                point = [simplify(simplify(z, 1), effort, before=self) for z in self.point]
            for _, atom, variables in terms if effort else ():
                gradient, value = self.symbols[atom.data]
                if effort == 2:
                    zeros += atom.relations([point[j] for j in variables], gradient, value)
                    if isinstance(atom, Exponential) and atom.rows <= _LARGE:
                        zeros.append(value - shared_value(atom, [point[j] for j in variables]))
                if effort == 1 or (atom.has_apex and atom.size <= _LARGE):
                    zeros += atom.dependencies(gradient)
            self._relations[effort] = Relations(
                self, [simplify(zero, effort, before=self) for zero in zeros]
            )
        rewrite = self._relations[effort].rewrite
        result = rewrite(number)
        if effort == EFFORTS - 1 and isinstance(result, Real):
            # A norm's relations are multiplied through by its value, which is not zero.
            for _, atom, _ in terms:
                if atom.has_apex and is_plain_zero(rewrite(result * self.symbols[atom.data][1])):
                    return ZERO
        return result


def _rational_squares(terms: Iterable[Term], point: Sequence[Any]) -> dict[Rows, Tangent]:
    """The tangents of the sums of short squares whose variables are all given rationals."""
    tangents = {}
    for _, atom, variables in terms:
        is_rational = all(isinstance(point[j], fmpq) for j in variables)
        if atom.is_quadratic and is_rational and atom.has_short_rows:
            value, gradient = ZERO, [ZERO] * atom.size
            unit, rows = power_of_two(atom.data.weight_exponent), atom.exact_rows(range(atom.rows))
            for (row, level), weight in zip(rows, atom.data.exact_weights, strict=True):
                residual = sum([entry * point[variables[k]] for k, entry in row.items()], -level)
                pull = unit * weight * residual
                value += pull * residual
                for k, entry in row.items():
                    gradient[k] += 2 * pull * entry
            tangents[atom.data] = Tangent(value, gradient)
    return tangents


def _rational_norms(terms: Iterable[Term], point: Sequence[Any]) -> dict[Rows, Tangent]:
    """The tangents of the norms whose variables are all given rationals, in square roots."""
    squares = {
        term.atom.data: term.atom.square_at([point[j] for j in term.variables])
        for term in terms
        if term.atom.has_apex
        and not any(point[j] is None or isinstance(point[j], Real) for j in term.variables)
    }
    if not all(square for square, _ in squares.values()):
        raise Refuted("a norm has no gradient at its apex")
    roots = square_roots([square for square, _ in squares.values()]) if squares else []
    return {
        rows: Tangent(root, [root * (half / square) for half in halves])
        for (rows, (square, halves)), root in zip(squares.items(), roots, strict=True)
    }
