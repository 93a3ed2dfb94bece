"""The exact minimum of a problem's convex part on a subset of the columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from flint import fmpq

from ...arithmetic.real import Number, Undecided, approximate, sign
from ...arithmetic.rounding import ZERO
from ...errors import InputError
from ...program.function import Function, Term
from ...program.normal_equations import NormalEquations
from ...program.program import Program
from .equivalence import Side, are_equivalent
from .spans import Spans

#: The exact null space of more columns than this would take longer than it saves.
_WIDEST = 100

Subset = tuple[int, ...]
#: For each column that counts, its variables.
Columns = Mapping[int, Sequence[int]]


class Infimum(NamedTuple):
    """Of a convex program, as proved. If it is `unattained`, that is a ray towards it."""

    value: Number
    point: Sequence[Number]
    unique: bool | None
    unattained: Sequence[fmpq] | None


@dataclass(frozen=True, eq=False)
class Fit:
    """The infimum on `subset`. If it is `unattained`, that is a ray towards it."""

    subset: Subset
    columns: Columns
    value: Number
    point: dict[int, Number]
    is_unique: Callable[[], bool | None]
    unattained: Sequence[fmpq] | None = None

    @cached_property
    def _are_used(self) -> list[bool | None]:
        if self.unattained is not None:
            return [True] * len(self.subset)
        return [_any([self.point[k] for k in self.columns[j]]) for j in self.subset]

    @cached_property
    def support(self) -> Subset:
        """The columns in which one minimizer has a non-zero, or may have, unless `is_decided`."""
        pairs = zip(self.subset, self._are_used, strict=True)
        return tuple(j for j, is_used in pairs if is_used is not False)

    @property
    def is_decided(self) -> bool:
        return None not in self._are_used

    def floats(self) -> dict[int, float]:
        return {j: float(approximate(value)) for j, value in self.point.items()}


def _any(numbers: list[Number]) -> bool | None:
    """None if it is undecided. One that is plainly not zero decides it, whatever the others are."""
    for number in numbers if len(numbers) > 1 else ():
        with suppress(Undecided):
            if sign(number, 100):
                return True
    with suppress(Undecided):
        return any(sign(number, 1000) for number in numbers)
    return None


class SubsetFits:
    """A subset is chosen from `columns`. The variables that none of them has are always in.

    `infimum` gives None for an infeasible program, and may raise `Undecided`.
    """

    def __init__(
        self, program: Program, columns: Columns, infimum: Callable[[Program], Infimum | None]
    ) -> None:
        self.program, self.columns, self._infimum = program, columns, infimum
        others = set(range(program.size)).difference(*columns.values())
        self.uncounted = [j for j in sorted(others) if not program.holds_at_zero(j)]
        cost, terms = program.cost, (term for each in program.functions for term in each.terms)
        # The bounds take every atom to be finite everywhere, and never negative.
        if program.domain or any(term.atom.formula.edges for term in terms):
            raise InputError("L0 cannot be proved beside an atom with a domain, such as a log")
        #: The program's one atom, if it has just one, with every variable and no straight pieces.
        self.loss: Term | None = None
        if len(cost.terms) == 1 and not any(c.function.terms for c in program.constraints):
            (term,) = cost.terms
            if not term.atom.formula.pieces and list(term.variables) == list(range(program.size)):
                self.loss = term
        #: Whether the cost is a sum of terms, none of which is ever negative.
        self.is_non_negative = not cost.linear and cost.constant == 0
        #: Whether column j is just variable j, and `loss` has the cost's only slope at zero.
        self.is_one_atom = (
            self.loss is not None
            and self.is_non_negative
            and all(list(own) == [j] for j, own in columns.items())
        )
        #: The loss's, if it is a sum of squares and no other part of the cost is ever negative.
        self.equations: NormalEquations | None = None
        if self.loss and self.loss.atom.is_quadratic and self.is_one_atom:
            self.equations = NormalEquations(self.loss)
        limits = zip(program.lower, program.upper, strict=True)
        #: Whether each fit is one linear system.
        self.is_plain = (
            self.equations is not None
            and not program.constraints
            and not cost.absolute
            and all(pair in ((None, None), (ZERO, ZERO)) for pair in limits)
        )
        #: The columns that the limits keep from zero; and those that may be zero or not.
        self.forced = tuple(j for j in columns if not all(map(program.allows_zero, columns[j])))
        self.open = [
            j
            for j in columns
            if j not in self.forced and not all(map(program.holds_at_zero, columns[j]))
        ]
        #: Wide data are left out, since their columns depend on each other in too many ways.
        self.spans: Spans | None = None
        bare = [j for j in (*self.uncounted, *self.forced, *self.open) if j not in cost.square]
        if self.loss and self.equations and len(bare) <= min(self.loss.atom.rows, _WIDEST):
            self.spans = Spans(self.equations, bare)
        self.fit = lru_cache(maxsize=2000)(self._fit)

    def variables(self, subset: Subset) -> list[int]:
        """Those of a fit on the subset, in order."""
        return sorted([*(k for j in subset for k in self.columns[j]), *self.uncounted])

    def loss_on(self, columns: list[int]) -> Term:
        assert self.loss is not None
        return Term(self.loss.weight, self.loss.atom.on(columns), columns)

    def _fit(self, subset: Subset) -> Fit | None:
        """None if no point with these non-zeros is feasible."""
        variables = self.variables(subset)

        def fit(value: Number, point: Sequence[Number], *facts: Any) -> Fit:
            values = dict(zip(variables, point, strict=False))
            return Fit(subset, self.columns, value, values, *facts)

        if self.is_plain and self.equations:
            point, value, basis = self.equations.minimum(variables, self.program.cost.square)
            return fit(value, point, lambda: basis == variables)
        found = self._infimum(_restricted(self.program, variables))
        return found and fit(found.value, found.point, lambda: found.unique, found.unattained)

    def least(self, function: Function) -> Number | None:
        """The infimum of another cost under the same constraints. None if none is proved."""
        with suppress(Undecided):
            return (found := self._infimum(replace(self.program, cost=function))) and found.value
        return None

    def compare(self, first: Fit, second: Fit, offset: Number) -> int:
        """The sign of first.value + offset − second.value."""
        difference = first.value + offset - second.value
        try:
            return sign(difference, 300)
        except Undecided:
            if self._same_problem(first, second):
                return sign(offset)
        return sign(difference, 1200)

    def _same_problem(self, *fits: Fit) -> bool:
        first, second = (
            Side(self.variables(fit.support), None if fit.unattained else fit.point) for fit in fits
        )
        return are_equivalent(self.program, first, second)


def _restricted(program: Program, variables: list[int]) -> Program:
    """A program and each of its atoms need a variable. Any added for that is last, and zero."""
    kept = list(variables) or [0]
    for term in (term for function in program.functions for term in function.terms):
        if not term.atom.is_norm and set(kept).isdisjoint(term.variables):
            kept += term.variables[:1]
    return program.on(kept).holding(dict.fromkeys(range(len(variables), len(kept)), ZERO))
