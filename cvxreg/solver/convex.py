"""Solve a convex problem: choose the columns that matter, prove on those, and clear the rest."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from flint import arb

from ..arithmetic.real import Number, Undecided, sign
from ..arithmetic.rounding import ZERO
from ..model.separable import Separable
from ..proof.feasibility import Contradiction
from ..proof.minimizers import least_norm
from ..proof.multipliers import extreme_multipliers
from ..proof.optimality import Lagrangian, Optimum
from ..proof.statement import Statement
from .ladder import optima, solve
from .working_set import WorkingSet


@dataclass(frozen=True, eq=False)
class Proved:
    """The exact least-norm minimizer of a statement."""

    statement: Statement
    #: The variables that were solved for. The rest are zero.
    columns: list[int]
    optimum: Optimum
    point: list[Number]
    unique: bool | None
    #: For each budget, if decided: its least multiplier, and the greatest if asked. None is ∞.
    ranges: dict[int, list[Number | None]]
    #: One set of multipliers for the conditions, or None if there is no finite one.
    multipliers: Sequence[Number] | None
    slopes_outside: dict[int, tuple[arb, arb]]

    @cached_property
    def positions(self) -> dict[int, int]:
        """Where each solved variable stands in `optimum`."""
        return {j: k for k, j in enumerate(self.columns)}

    def measure(self, function: Separable) -> Number:
        """A regularizer's exact value at the point."""
        inside = function.on(self.columns)
        point = [self.point[j] for j in self.columns]
        known = zip(point, self.optimum.point, self.optimum.activity.signs, strict=True)
        signs = {
            k: own for k, (z, other, own) in enumerate(known) if z is other and own is not None
        }
        return inside.value(point, {k: signs.get(k) or sign(point[k]) for k in inside.absolute})

    @property
    def loss(self) -> Number:
        return self.optimum.root.value

    def lagrangian(self) -> Lagrangian | None:
        if self.multipliers is None:
            return None
        optimum = self.optimum
        program = self.statement.on(self.columns)
        return Lagrangian(program, optimum.point, self.multipliers, optimum.root.gradient)


def proofs(
    statement: Statement, working: WorkingSet, budgets: Sequence[int], greatest: bool = False
) -> Iterator[Proved]:
    """Proofs of the same answer at rising precision, for a caller who may need a second try.

    `budgets` are the conditions whose multipliers are wanted. Raises `Contradiction` or
    `Separated`, which speak of the variables in `working.columns`.
    """
    while True:
        missing = yield from _proofs_on(statement, working, budgets, greatest)
        if not missing:
            return
        working.include(missing)


def _proofs_on(
    statement: Statement, working: WorkingSet, budgets: Sequence[int], greatest: bool
) -> Generator[Proved, None, list[int]]:
    """Yields proofs, or returns variables that the working set must have first."""
    columns, program = working.columns, working.program
    # Only a variable in a linear condition can make the constraints easier to meet.
    rows = (condition.function.linear for condition in statement.conditions)
    linked = sorted(set().union(*rows) - set(columns))
    try:
        for optimum in optima(program, working.estimate):
            if linked and optimum.program is not program:
                return linked  # A ball without room here may have some with more columns.
            with suppress(Undecided):
                extremes = {}
                for i in budgets:
                    # With several budgets there is no `lam`, so the answer stands without these.
                    with suppress(*([Undecided] if len(budgets) > 1 and not greatest else [])):
                        extremes[i] = [
                            extreme_multipliers(program, optimum, i, side, solve)
                            for side in ([False, True] if greatest else [False])
                        ]
                unlimited = [i for i, pair in extremes.items() if pair[-1] is None]
                if linked and any(statement.conditions[i].upper != 0 for i in unlimited):
                    return linked  # A budget that cannot shrink here may with more columns.
                multipliers = optimum.multipliers if optimum.program is program else None
                if len(budgets) == 1:
                    multipliers = extremes[budgets[0]][0]

                # Multipliers count for the whole problem only if the other variables agree.
                claimed = [m for pair in extremes.values() for m in pair if m is not None]
                claimed += [] if claimed and len(budgets) == 1 else [optimum.multipliers]
                slopes = {}
                for each in {id(m): m for m in [*claimed, multipliers] if m is not None}.values():
                    slopes[id(each)] = statement.slopes_outside(columns, optimum.root, each)
                    if missing := statement.not_proved_zero(slopes[id(each)]):
                        return missing

                coefficients = sum(j < statement.loss.n_columns for j in columns)
                inside, unique = least_norm(optimum, coefficients, solve)
                values = dict(zip(columns, inside, strict=True))
                yield Proved(
                    statement,
                    columns,
                    optimum,
                    [values.get(j, ZERO) for j in range(statement.size)],
                    unique,
                    {i: [m and m[i] for m in pair] for i, pair in extremes.items()},
                    multipliers,
                    slopes.get(id(multipliers), {}),
                )
    except Contradiction:
        if linked:
            return linked
        raise
    return []
