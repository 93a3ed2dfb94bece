"""The one kind of convex program that every problem, and every side question, is."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

from flint import fmpq

from ..arithmetic.real import Number, is_plain_zero, sign
from ..arithmetic.rounding import ZERO
from .atom import Rows
from .function import Function, Term, Weights, collected, places_of
from .table import Table


@dataclass(frozen=True)
class Condition:
    """lower ≤ function(z) ≤ upper. None is no limit.

    The function has no constant, and only a linear one may have a lower limit.
    """

    function: Function
    lower: Number | None
    upper: Number | None

    @staticmethod
    def of(function: Function, lower: Number | None, upper: Number | None) -> Condition:
        """From a function that may have a constant."""
        low, high = (None if x is None else x - function.constant for x in (lower, upper))
        return Condition(replace(function, constant=ZERO), low, low if lower is upper else high)

    @property
    def forced_zeros(self) -> set[int]:
        """Its variables, if it limits just their squares and absolute values to zero."""
        is_sum = not (self.function.linear or self.function.terms)
        return self.function.support if is_sum and self.upper == 0 else set()

    def squared(self) -> Condition:
        """If it is w·‖m‖ ≤ C, with C > 0 and one variable in each row: w²·‖m‖²/2C ≤ C/2.

        That is the same set, with the same gradient on its boundary, and so the same multiplier.
        Any other condition stays as it is.
        """
        function, limit = self.function, self.upper
        if len(function.terms) != 1 or any(function.parts) or not isinstance(limit, fmpq):
            return self
        (term,) = function.terms
        atom, weight = term.atom, term.weight
        if not (atom.has_apex and limit > 0 and isinstance(weight, fmpq)):
            return self
        if ((atom.matrix.scaled[:, :-1] != 0).sum(axis=1) > 1).any():
            return self
        rows = [(term.placed(row), c) for row, c in atom.exact_rows(range(atom.rows))]
        if any(len(row) != 1 for row, _ in rows):
            return self
        entries = [(j, a, c) for row, c in rows for j, a in row.items()]
        squares = Function(
            linear=collected((j, a * c * -2) for j, a, c in entries),
            square=collected((j, a * a) for j, a, _ in entries),
            constant=sum(c * c for _, c in rows),
        )
        return Condition.of(squares.times(weight * weight / (2 * limit)), None, limit / 2)

    @staticmethod
    def equality(row: Weights, level: Number) -> Condition:
        return Condition(Function(row), level, level)


NO_CONDITION = Condition(Function(), None, None)


@dataclass(frozen=True, eq=False)
class Program:
    """Minimize cost(z), subject to lower ≤ z ≤ upper and the conditions. None is no limit."""

    lower: Sequence[Number | None]
    upper: Sequence[Number | None]
    conditions: Sequence[Condition] = ()
    cost: Function = field(default_factory=Function)
    #: Of many minimizers the answer is where the first of these sums of squares is least, then the
    #: next. A variable that none of them squares is auxiliary, and no part of the answer.
    tie_break: Sequence[Function] = ()
    #: Hints, on which no proof relies: there is no contradiction to look for; and a variable
    #: that looks like zero should be proved to be zero.
    feasible: bool = False
    expects_zeros: bool = False

    def __post_init__(self) -> None:
        # The search shares this program with the proof, and must not be able to change it.
        for name in ("lower", "upper", "conditions", "tie_break"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def size(self) -> int:
        return len(self.lower)

    @property
    def functions(self) -> list[Function]:
        return [self.cost, *(condition.function for condition in self.conditions)]

    @cached_property
    def terms(self) -> Mapping[Rows, Term]:
        """One term for each atom, wherever it occurs."""
        terms = (term for function in self.functions for term in function.terms)
        return MappingProxyType({term.atom.data: term for term in terms})

    @cached_property
    def kinks(self) -> frozenset[int]:
        """The variables whose absolute value occurs."""
        return frozenset().union(*(function.absolute for function in self.functions))

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        """The linear, absolute and square weights of `functions`."""
        return tuple(map(Table, zip(*(function.parts for function in self.functions), strict=True)))

    @cached_property
    def limits(self) -> Table:
        """The lower limits, and the upper."""
        sides = self.lower, self.upper
        return Table([{j: x for j, x in enumerate(side) if x is not None} for side in sides])

    @property
    def counted(self) -> set[int]:
        """The variables that are not auxiliary."""
        return set().union(*(norm.square for norm in self.tie_break))

    def allows_zero(self, j: int) -> bool:
        lower, upper = self.lower[j], self.upper[j]
        return (lower is None or sign(lower) <= 0) and (upper is None or sign(upper) >= 0)

    def holds_at_zero(self, j: int) -> bool:
        lower, upper = self.lower[j], self.upper[j]
        return not (lower is None or upper is None) and all(map(is_plain_zero, (lower, upper)))

    def on(self, columns: Sequence[int]) -> Program:
        """The program in these variables, with the others at zero."""
        if list(columns) == list(range(self.size)):
            return self
        places = places_of(columns)
        return replace(
            self,
            lower=[self.lower[j] for j in columns],
            upper=[self.upper[j] for j in columns],
            conditions=[replace(c, function=c.function.on(places)) for c in self.conditions],
            cost=self.cost.on(places),
            tie_break=[norm.on(places) for norm in self.tie_break],
        )

    def without_limits(self, indices: Collection[int]) -> Program:
        """With these conditions lifted. They keep their places."""
        lifted = set(indices)
        conditions = [NO_CONDITION if i in lifted else c for i, c in enumerate(self.conditions)]
        return replace(self, conditions=conditions)

    def holding(self, values: dict[int, Number]) -> Program:
        """With these variables fixed."""
        return replace(
            self,
            lower=[values.get(j, limit) for j, limit in enumerate(self.lower)],
            upper=[values.get(j, limit) for j, limit in enumerate(self.upper)],
        )

    def at_apexes(self, norms: Sequence[Rows]) -> Program:
        """With these norms at zero: they leave the functions, and their rows become equalities."""
        if not norms:
            return self
        held = set(norms)

        def without(function: Function) -> Function:
            return replace(
                function, terms=tuple(t for t in function.terms if t.atom.data not in held)
            )

        conditions = [replace(c, function=without(c.function)) for c in self.conditions]
        for term in map(self.terms.__getitem__, norms):
            rows = term.atom.exact_rows(range(term.atom.rows))
            conditions += [Condition.equality(term.placed(row), level) for row, level in rows]
        return replace(self, conditions=conditions, cost=without(self.cost))
