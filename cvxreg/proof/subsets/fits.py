"""The exact minimum of a problem's convex part on a subset of the columns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from flint import fmpq_mat

from ...arithmetic.matrix import echelon
from ...arithmetic.real import Number, Undecided, approximate, sign, terms_of
from ...arithmetic.rounding import ZERO, power_of_two
from ...program.function import Term
from ...program.normal_equations import NormalEquations
from ...program.program import Program
from ...program.smooth import Smooth
from ..feasibility import Contradiction
from ..hints import WorkingSet
from ..minimizers import least_norm
from ..optimality import Solve
from ..recession import Descending, infimum
from ..restriction import Restriction

Subset = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Fit:
    """The infimum on `subset`. If it is `unattained`, that has the reason."""

    subset: Subset
    value: Number
    point: dict[int, Number]
    is_unique: Callable[[], bool | None]
    unattained: Descending | None = None

    @cached_property
    def support(self) -> Subset:
        """The non-zeros of one minimizer."""
        if self.unattained is not None:
            return self.subset
        return tuple(j for j in self.subset if sign(self.point[j], 1000))

    def floats(self) -> dict[int, float]:
        return {j: float(approximate(value)) for j, value in self.point.items()}


class SubsetFits:
    """A subset is chosen from the first `count` variables. The rest are always in."""

    def __init__(self, program: Program, count: int, solve: Solve) -> None:
        self.program, self.count, self._solve = program, count, solve
        self.uncounted = list(range(count, program.size))
        cost = program.cost
        #: The program's one atom, if it has just one, which is smooth and has every variable.
        self.loss: Term | None = None
        if len(cost.terms) == 1 and not any(c.function.terms for c in program.conditions):
            (term,) = cost.terms
            if isinstance(term.atom, Smooth) and list(term.variables) == list(range(program.size)):
                self.loss = term
        #: Whether the cost is a sum of terms, none of which is ever negative.
        self.is_non_negative = not cost.linear and cost.constant == 0
        #: The loss's, if it is a sum of squares and no other part of the cost is ever negative.
        self.equations: NormalEquations | None = None
        if self.loss and self.loss.atom.is_quadratic and self.is_non_negative:
            self.equations = NormalEquations(self.loss)
        limits = zip(program.lower, program.upper, strict=True)
        #: Whether each fit is one linear system.
        self.is_plain = (
            self.equations is not None
            and not program.conditions
            and not cost.absolute
            and all(pair in ((None, None), (ZERO, ZERO)) for pair in limits)
        )
        self.fit = lru_cache(maxsize=2000)(self._fit)

    def loss_on(self, columns: list[int]) -> Term:
        assert self.loss is not None
        return Term(self.loss.weight, self.loss.atom.on(columns), columns)

    def _fit(self, subset: Subset) -> Fit | None:
        """None if no point with these non-zeros is feasible."""
        columns = [*subset, *self.uncounted]
        if self.is_plain and self.equations:
            point, value, basis = self.equations.minimum(columns, self.program.cost.square)
            return Fit(
                subset, value, dict(zip(columns, point, strict=True)), lambda: basis == columns
            )
        # A program needs a variable, so with none it gets one that is held at zero.
        small = self.program.on(columns) if columns else self.program.on([0]).holding({0: ZERO})
        program = Restriction(small, WorkingSet(range(small.size))).program
        try:
            optimum, unattained = infimum(replace(program, expects_zeros=True), self._solve)
        except Contradiction:
            return None

        @cache
        def is_unique() -> bool | None:
            return least_norm(program, optimum, self._solve)[1]

        values = dict(zip(columns, optimum.point, strict=False))
        return Fit(subset, optimum.value, values, is_unique, unattained)

    def compare(self, first: Fit, second: Fit, offset: Number) -> int:
        """The sign of first.value + offset − second.value."""
        difference = first.value + offset - second.value
        try:
            return sign(difference, 300)
        except Undecided:
            if self._same_problem(first, second):
                return sign(offset)
        return sign(difference, 1200)

    def _binding(self, j: int, fits: tuple[Fit, ...]) -> list[Number | None]:
        """Column j's limits, but for any that neither fit touches: those change no minimum."""
        using = [fit for fit in fits if j in fit.support]
        return [
            limit
            if limit is not None
            and any(fit.unattained or not sign(fit.point[j] - limit, 300) for fit in using)
            else None
            for limit in (self.program.lower[j], self.program.upper[j])
        ]

    def _same_problem(self, *fits: Fit) -> bool:
        """Whether one support's problem is the other's in other coordinates."""
        if self.loss is None:
            return False
        first, second = (fit.support for fit in fits)
        union = sorted({*first, *second})
        columns = [*union, *self.uncounted]
        loss = self.loss_on(columns).atom
        functions = self.program.functions
        involved = set().union(*(part for function in functions for part in function.parts))
        binding = {j: self._binding(j, fits) for j in columns}
        free = [j for j in columns if j not in involved and binding[j] == [None, None]]

        def rank(subset: list[int]) -> int:
            return loss.gram_on([columns.index(j) for j in subset]).rank()

        # Columns that nothing limits or charges for count only through their span.
        spans = [[j for j in free if j in side or j in self.uncounted] for side in (first, second)]
        if not rank(spans[0]) == rank(spans[1]) == rank(free):
            return False

        # The others must pair off as twins, up to sign and that span, and be treated alike.
        order = [columns.index(j) for j in [*free, *(j for j in columns if j not in free)]]
        gram, count = loss.gram_on(order), len(free)
        pivots = list(echelon(loss.gram_on(order[:count])))
        if pivots:  # Project the span out: G − G[:, B]·G[B, B]⁻¹·G[B, :].
            basis = fmpq_mat([gram.tolist()[k] for k in pivots])
            gram -= basis.transpose() * loss.gram_on([order[k] for k in pivots]).solve(basis)

        def traits(j: int, side: int) -> list[object]:
            k, limits = columns.index(j), binding[j][::side]
            scale = power_of_two(loss.exponents[k]) * side
            return [
                # Two columns are equal if their products with all the columns are.
                [entry * scale for entry in gram.tolist()[order.index(k)]],
                [None if limit is None else side * limit for limit in limits],
                [terms_of(f.linear.get(j, ZERO) * side) for f in functions],
                [terms_of(part.get(j, ZERO)) for f in functions for part in f.parts[1:]],
            ]

        unmatched = [traits(j, 1) for j in second if j not in free]
        for j in first:
            if j not in free:
                twin = next((t for side in (1, -1) if (t := traits(j, side)) in unmatched), None)
                if twin is None:
                    return False
                unmatched.remove(twin)
        return not unmatched
