"""The exact minimum of a problem's convex part on a subset of the columns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from flint import fmpq, fmpq_mat

from ..arithmetic.matrix import echelon
from ..arithmetic.real import Number, Undecided, approximate, sign, terms_of
from ..arithmetic.rounding import ZERO, power_of_two
from ..proof.feasibility import Contradiction
from ..proof.minimizers import least_norm
from ..proof.separation import Separated
from ..proof.statement import Statement
from .ladder import solve

Subset = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Fit:
    """The infimum on `subset`. If `separated` is not None, it is not attained."""

    subset: Subset
    value: Number
    point: dict[int, Number]
    is_unique: Callable[[], bool | None]
    separated: Separated | None = None

    @cached_property
    def support(self) -> Subset:
        """The non-zeros of one minimizer."""
        if self.separated is not None:
            return self.subset
        return tuple(j for j in self.subset if sign(self.point[j], 1000))

    def floats(self) -> dict[int, float]:
        return {j: float(approximate(value)) for j, value in self.point.items()}


class SubsetFits:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self.intercept = list(range(statement.loss.n_columns, statement.size))
        limits = zip(statement.lower, statement.upper, strict=True)
        #: Whether each fit is one linear system.
        self.is_plain = (
            statement.loss.classes is None
            and not statement.conditions
            and not statement.cost.absolute
            and all(pair in ((None, None), (ZERO, ZERO)) for pair in limits)
        )
        self.fit = lru_cache(maxsize=2000)(self._fit)

    def _fit(self, subset: Subset) -> Fit | None:
        """None if no point with these non-zeros is feasible."""
        columns = [*subset, *self.intercept]
        if self.is_plain:
            return self._least_squares(subset, columns)
        # A program needs a variable, so with none it gets one that is held at zero.
        program = (
            self.statement.on(columns) if columns else self.statement.on([0]).holding({0: ZERO})
        )
        program, separated = replace(program, expects_zeros=True), None
        while True:
            try:
                optimum = solve(program)
                break
            except Contradiction:
                return None
            except Separated as found:
                # The separated rows' terms are positive and fall to zero together: drop them.
                assert program.loss is not None
                separated = separated or found
                program = replace(program, loss=program.loss.without(found.rows))

        @cache
        def is_unique() -> bool | None:
            return least_norm(optimum, len(subset), solve)[1]

        point = dict(zip(columns, optimum.point, strict=False))
        return Fit(subset, optimum.value, point, is_unique, separated)

    def _least_squares(self, subset: Subset, columns: list[int]) -> Fit:
        loss, size = self.statement.loss.on(columns), len(columns)
        scales = [power_of_two(exponent) for exponent in loss.exponents]
        gram = loss.gram
        system = fmpq_mat(size, size + 1, gram.entries()[: size * (size + 1)])
        for k, j in enumerate(columns):
            if j in self.statement.cost.square:
                system[k, k] += self.statement.cost.square[j] / (loss.factor * scales[k] ** 2)
        rows = echelon(system)
        u = [rows.get(k, {}).get(size, ZERO) for k in range(size)]
        value = gram[size, size] - sum((gram[k, size] * u[k] for k in range(size)), ZERO)
        point = {j: u[k] / scales[k] for k, j in enumerate(columns)}
        return Fit(subset, value * loss.factor, point, lambda: len(rows) == size)

    def compare(self, first: Fit, second: Fit, offset: Number) -> int:
        """The sign of first.value + offset − second.value."""
        difference = first.value + offset - second.value
        try:
            return sign(difference, 300)
        except Undecided:
            if self._same_problem(first, second):
                return sign(offset)
        return sign(difference, 1200)

    def _binding(self, j: int, fits: tuple[Fit, ...]) -> list[fmpq | None]:
        """Column j's limits, but for any that neither fit touches: those change no minimum."""
        using = [fit for fit in fits if j in fit.support]
        return [
            limit
            if limit is not None
            and any(fit.separated or not sign(fit.point[j] - limit, 300) for fit in using)
            else None
            for limit in (self.statement.lower[j], self.statement.upper[j])
        ]

    def _same_problem(self, *fits: Fit) -> bool:
        """Whether one support's problem is the other's in other coordinates."""
        statement, (first, second) = self.statement, (fit.support for fit in fits)
        union = sorted({*first, *second})
        columns = [*union, *self.intercept]
        loss = statement.loss.on(columns)
        functions = [statement.cost, *(condition.function for condition in statement.conditions)]
        involved = set().union(*(function.support for function in functions))
        binding = {j: self._binding(j, fits) for j in columns}
        free = [j for j in columns if j not in involved and binding[j] == [None, None]]

        def rank(subset: list[int]) -> int:
            return loss.gram_on([columns.index(j) for j in subset]).rank()

        # Columns that nothing limits or charges for count only through their span.
        spans = [[j for j in free if j in side or j in self.intercept] for side in (first, second)]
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
