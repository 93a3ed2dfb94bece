"""The one kind of convex program that every problem, and every side question, is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from flint import fmpq

from ..arithmetic.real import Number, is_plain_zero, sign, total
from ..arithmetic.rounding import ZERO
from ..arithmetic.vectors import numbers
from .function import Function, Term, collected, places_of


@dataclass(frozen=True)
class Constraint:
    """lower ≤ function(z) ≤ upper. None is no limit.

    The function has no constant, and only a linear one may have a lower limit.
    """

    function: Function
    lower: Number | None
    upper: Number | None

    @staticmethod
    def of(function: Function, lower: Number | None, upper: Number | None) -> Constraint:
        """From a function that may have a constant."""
        low, high = (None if x is None else x - function.constant for x in (lower, upper))
        return Constraint(replace(function, constant=ZERO), low, low if lower is upper else high)

    def squared(self) -> Constraint:
        """If it is w·‖m‖ ≤ C, with C > 0 and one variable in each row: w²·‖m‖²/2C ≤ C/2.

        That is the same set, with the same gradient on its boundary, and so the same multiplier.
        Any other constraint stays as it is.
        """
        function, limit = self.function, self.upper
        if len(function.terms) != 1 or any(function.parts) or not isinstance(limit, fmpq):
            return self
        (term,) = function.terms
        weight, (_, rows) = term.weight, term.atom.stated
        if not (term.atom.is_norm and limit > 0 and isinstance(weight, fmpq) and rows.is_lone):
            return self
        variables = [term.variables[k] for k in rows.entries.columns.tolist()]
        slopes, levels = numbers(rows.entries.values), rows.exact_levels()
        entries = list(zip(variables, slopes, levels, strict=True))
        squares = Function(
            linear=collected((j, a * c * -2) for j, a, c in entries),
            square=collected((j, a * a) for j, a, _ in entries),
            constant=total(c * c for c in levels),
        )
        return Constraint.of(squares.times(weight * weight / (2 * limit)), None, limit / 2)


@dataclass(frozen=True, eq=False)
class Program:
    """Minimize cost(z), subject to lower ≤ z ≤ upper and the constraints. None is no limit."""

    lower: Sequence[Number | None]
    upper: Sequence[Number | None]
    constraints: Sequence[Constraint] = ()
    cost: Function = field(default_factory=Function)
    #: Of many minimizers the answer is where the first of these squared norms is least, then the
    #: next. A variable that none of them squares is auxiliary, and no part of the answer.
    tie_break: Sequence[Function] = ()
    #: Linear constraints that the atoms' domains add, each as a term whose formula is a wall.
    domain: Sequence[Term] = ()

    def __post_init__(self) -> None:
        # The search shares this program with the proof, and must not be able to change it.
        for name in ("lower", "upper", "constraints", "tie_break", "domain"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def size(self) -> int:
        return len(self.lower)

    @property
    def functions(self) -> list[Function]:
        return [self.cost, *(constraint.function for constraint in self.constraints)]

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
            constraints=[replace(c, function=c.function.on(places)) for c in self.constraints],
            cost=self.cost.on(places),
            tie_break=[norm.on(places) for norm in self.tie_break],
            domain=[term.on(places) for term in self.domain],
        )

    def holding(self, values: dict[int, Number]) -> Program:
        """With these variables fixed."""
        return replace(
            self,
            lower=[values.get(j, limit) for j, limit in enumerate(self.lower)],
            upper=[values.get(j, limit) for j, limit in enumerate(self.upper)],
        )
