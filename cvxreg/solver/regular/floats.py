"""A program in float64, with zⱼ = xⱼ·2^exponentⱼ, and the cost divided by 2^unit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...arithmetic.real import approximate
from ...arithmetic.rounding import Floats, Integers, ball_power_of_two, exponent
from ...program.program import Program
from ...program.table import Table
from ..fields import Breakdown


class Loss(NamedTuple):
    """factor·ℓ(x[variables]·scales)."""

    atom: Any
    variables: Integers
    scales: Floats
    factor: float

    def at(self, x: Floats) -> Floats:
        return x[self.variables] * self.scales


@dataclass(frozen=True)
class FloatProgram:
    exponents: Integers
    unit: int
    losses: list[Loss]
    #: The linear, absolute and square weights: of the cost, and of the budget.
    cost: Floats
    budget: Floats
    lower: Floats
    upper: Floats
    #: Each condition's linear part, over 2^row_exponents, and its limits.
    rows: Any
    row_exponents: Integers
    row_lower: Floats
    row_upper: Floats
    #: Which condition is not linear, if any.
    budget_row: int | None

    @staticmethod
    def of(program: Program) -> FloatProgram:
        """Raises `Breakdown` if floats cannot hold it."""
        size, terms, tables = program.size, program.cost.terms, program.tables
        peaks = np.full(size, -(1 << 30))
        for _, atom, variables in terms:
            np.maximum.at(peaks, list(variables), atom.exponents)
        exponents = np.where(peaks > -(1 << 30), -peaks, 0)
        factors = [approximate(term.weight) * term.atom.factor for term in terms]
        unit = max(map(exponent, factors), default=0)
        losses = []
        for (_, atom, variables), factor in zip(terms, factors, strict=True):
            index = np.array(variables, dtype=int)
            scales = np.ldexp(1.0, exponents[index] + atom.exponents)
            losses.append(Loss(atom, index, scales, float(factor * ball_power_of_two(-unit))))

        count = len(program.conditions)
        units, sizes = np.append(unit, np.zeros(count, dtype=int)), np.zeros(count + 1)
        shifts = [exponents[t.columns] * power for t, power in zip(tables, (1, 1, 2), strict=True)]
        for table, shift in zip(tables, shifts, strict=True) if count else ():
            np.maximum.at(sizes, table.rows, np.abs(table.times(shift).middle))
        units[1:] = np.frexp(sizes[1:])[1]
        curved = (
            np.setdiff1d(np.append(tables[1].rows, tables[2].rows), 0).tolist() if count else []
        )
        if len(curved) > 1:
            raise Breakdown
        weights, rows = np.zeros((2, 3, size)), np.zeros((0, size))
        for part, (table, shift) in enumerate(zip(tables, shifts, strict=True)):
            if len(table):
                values = table.times(shift - units[table.rows]).middle
                if not (np.isfinite(values).all() and values.all()):
                    raise Breakdown
                for kept, row in zip(weights, [0, *curved], strict=False):
                    kept[part, table.columns[table.rows == row]] = values[table.rows == row]
            if count and not part:
                own = table.rows > 0
                entries = (
                    values[own] if len(table) else [],
                    (table.rows[own] - 1, table.columns[own]),
                )
                rows = sparse.csr_array(entries, (count, size))
                rows = rows.toarray() if count * size < max(10_000, 5 * rows.nnz) else rows

        box = _limits(program.limits, exponents)
        ends = np.zeros((2, 0))
        if count:
            sides = zip(*((c.lower, c.upper) for c in program.conditions), strict=True)
            given = [{i: x for i, x in enumerate(side) if x is not None} for side in sides]
            ends = _limits(Table(given), units[1:])
        budget_row = int(curved[0]) - 1 if len(curved) else None
        limited = box[0], box[1], rows, units[1:], ends[0], ends[1]
        return FloatProgram(exponents, unit, losses, weights[0], weights[1], *limited, budget_row)

    @property
    def size(self) -> int:
        return len(self.lower)

    @property
    def is_quadratic(self) -> bool:
        return all(loss.atom.is_quadratic for loss in self.losses)

    @property
    def has_kink(self) -> Any:
        return (self.cost[1] > 0) | (self.budget[1] > 0)

    @property
    def is_bare(self) -> Any:
        """Whether each variable has no square, and so takes a row of the proof's matrices."""
        return (self.cost[2] == 0) & (self.budget[2] == 0)

    def on(self, columns: Integers) -> FloatProgram:
        """In these variables, with the others at zero."""
        if len(columns) == self.size:
            return self
        places = np.full(self.size, -1)
        places[columns] = np.arange(len(columns))
        losses = []
        for atom, index, scales, factor in self.losses:
            kept = np.flatnonzero(places[index] >= 0)
            losses.append(Loss(atom.on(kept.tolist()), places[index[kept]], scales[kept], factor))
        names = "exponents", "cost", "budget", "lower", "upper"
        cut = {name: getattr(self, name)[..., columns] for name in names}
        return replace(self, losses=losses, rows=self.rows[:, columns], **cut)

    def value(self, x: Floats) -> float:
        smooth = sum(loss.factor * loss.atom.float_value(loss.at(x)) for loss in self.losses)
        return smooth + separable(self.cost, x)

    def gradient(self, x: Floats) -> Floats:
        """Of the losses."""
        gradient = np.zeros(self.size)
        for loss in self.losses:
            gradient[loss.variables] += (
                loss.atom.float_gradient(loss.at(x)) * loss.scales * loss.factor
            )
        return gradient

    def gradient_from(self, part: FloatProgram, x: Floats) -> Floats:
        """The same, at a point of `part`, which is this program on some columns."""
        gradient = np.zeros(self.size)
        for loss, inner in zip(self.losses, part.losses, strict=True):
            slopes = inner.atom.float_all_slopes(inner.at(x))[list(loss.atom.columns)]
            gradient[loss.variables] += slopes * loss.scales * loss.factor
        return gradient


def separable(weights: Floats, x: Floats) -> float:
    return float(weights[0] @ x + weights[1] @ np.abs(x) + weights[2] @ (x * x))


def _limits(table: Table, exponents: Integers) -> Floats:
    limits = np.repeat([[-np.inf], [np.inf]], len(exponents), axis=1)
    if len(table):
        limits[table.rows, table.columns] = table.times(-exponents[table.columns]).middle
    return limits
