"""A program in floating point, scaled by powers of two so that its numbers are near 1."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ..arithmetic.real import Number, approximate
from ..arithmetic.rounding import ball_power_of_two, exponent
from ..proof.program import Program
from .fields import Array, Breakdown, Field

_Balls = dict[int, arb]


class Estimate(NamedTuple):
    """An unproved point and multipliers, in the program's own units. Either may be empty."""

    point: Sequence[arb] = ()
    multipliers: Sequence[arb] = ()


class Scaled:
    """zⱼ = xⱼ·2^variable_unitsⱼ. The objective and each condition are divided by their units.

    `cost` holds the linear, absolute and square weights as three vectors, and `rows` holds the
    conditions' as three matrices.
    """

    def __init__(self, program: Program, field: Field, near: Estimate) -> None:
        self.program, self.field, self.loss = program, field, program.loss
        self.size, count = program.size, len(program.conditions)
        functions = [program.cost, *(condition.function for condition in program.conditions)]
        cost, *rows = ([self._balls(part) for part in f.parts] for f in functions)
        box = [self._limits(program.lower), self._limits(program.upper)]
        limits = [self._limits([c.lower for c in program.conditions]),
                  self._limits([c.upper for c in program.conditions])]  # fmt: skip

        self._choose_units(cost, rows, box, limits, near)
        self.cost = self._weights(cost, self.objective_unit)
        self.rows = field.full((3, count, self.size))
        for i, parts in enumerate(rows):
            self.rows[:, i] = self._weights(parts, self.row_units[i])
        self.lower, self.upper = self._ranges(box, self.variable_units)
        self.row_lower, self.row_upper = self._ranges(limits, self.row_units)
        self.is_ball = np.array([bool(parts[2]) for parts in rows], dtype=bool)
        self.has_kink = np.zeros(self.size, dtype=bool)
        self.has_kink[[j for f in functions for j in f.absolute]] = True

    def _balls(self, part: dict[int, Number]) -> _Balls:
        balls = ((j, approximate(weight, self.field.bits)) for j, weight in part.items())
        return {j: ball for j, ball in balls if not ball.is_zero()}

    def _limits(self, limits: Sequence[Number | None]) -> _Balls:
        return {j: approximate(x, self.field.bits) for j, x in enumerate(limits) if x is not None}

    def _choose_units(
        self,
        cost: list[_Balls],
        rows: list[list[_Balls]],
        box: list[_Balls],
        limits: list[_Balls],
        near: Estimate,
    ) -> None:
        # Each variable gets a curvature near 1, or failing that, entries near 1 in the rows.
        curvature = {j: exponent(weight) for j, weight in cost[2].items()}
        sizes: list[int] = []
        if self.loss is not None:
            level = exponent(self.loss.factor) + self.loss.rows.bit_length() - 4
            sizes.append(level // 2)
            for j, own in enumerate(self.loss.exponents.tolist()):
                curvature[j] = max(level + 2 * own, curvature.get(j, level + 2 * own))
        units = {j: -(e // 2) for j, e in curvature.items()}
        entries: dict[int, int] = {}
        for linear, absolute, _ in rows if len(units) < self.size else ():
            known = {j: exponent(w) for j, w in (linear | absolute).items()}
            top = max((e + units[j] for j, e in known.items() if j in units), default=0)
            for j, e in known.items():
                entries[j] = max(e - top, entries.get(j, e - top))
        self.variable_units = [units.get(j, -entries.get(j, 0)) for j in range(self.size)]

        # Then one common factor brings the likely solution near 1.
        self.row_units = [self._unit_of(parts) for parts in rows]
        for ends, own_units in ((box, self.variable_units), (limits, self.row_units)):
            for side, ends_on_side in zip((1, -1), ends, strict=True):
                sizes += [
                    exponent(x) - own_units[j] for j, x in ends_on_side.items() if side * x > 0
                ]
        if self.loss is None:
            sizes += [exponent(w) + units[j] for j, w in cost[0].items() if j in units]
            sizes += [
                exponent(z) - u
                for z, u in zip(near.point, self.variable_units, strict=False)
                if z != 0
            ]
            sizes = sizes or [
                exponent(x) - self.row_units[i] for i, x in limits[1].items() if x != 0
            ]
        common = max(sizes, default=0)
        self.variable_units = [unit + common for unit in self.variable_units]
        self.row_units = [self._unit_of(parts) for parts in rows]
        self.objective_unit = 2 * common if curvature else self._unit_of(cost)

    def _unit_of(self, parts: list[_Balls]) -> int:
        return max(
            (
                exponent(weight) + power * self.variable_units[j]
                for part, power in zip(parts, (1, 1, 2), strict=True)
                for j, weight in part.items()
            ),
            default=0,
        )

    def _weights(self, parts: list[_Balls], unit: int) -> Array:
        weights, units = self.field.full((3, self.size)), self.variable_units
        for row, part, power in zip(weights, parts, (1, 1, 2), strict=True):
            shifts = [power * units[j] - unit for j in part]
            row[list(part)] = self._shifted(list(part.values()), shifts)
        return weights

    def _ranges(self, ends: list[_Balls], units: list[int]) -> tuple[Array, Array]:
        lower, upper = (self.field.full(len(units), side * np.inf) for side in (-1, 1))
        for array, given in zip((lower, upper), ends, strict=True):
            array[list(given)] = self._shifted(list(given.values()), [-units[j] for j in given])
        return lower, upper

    def _shifted(self, balls: Sequence[arb], exponents: Sequence[int]) -> Array:
        return self.field.array(
            ball * ball_power_of_two(e) for ball, e in zip(balls, exponents, strict=True)
        )

    # To and from the program's units.

    @property
    def multiplier_units(self) -> list[int]:
        return [self.objective_unit - unit for unit in self.row_units]

    def from_estimate(self, estimate: Estimate) -> tuple[Array, Array]:
        def convert(balls: Sequence[arb], units: list[int]) -> Array:
            values = self._shifted(balls, [-unit for unit in units]) if balls else None
            usable = values is not None and self.field.is_finite(values)
            return values if usable else self.field.full(len(units))

        x = convert(estimate.point, self.variable_units)
        return np.clip(x, self.lower, self.upper), convert(
            estimate.multipliers, self.multiplier_units
        )

    def to_estimate(self, x: Array, multipliers: Array) -> Estimate:
        return Estimate(
            _unscale(x, self.variable_units), _unscale(multipliers, self.multiplier_units)
        )

    def rescale_objective(self, change: int) -> None:
        self.objective_unit += change
        self.cost = self.cost * self.field.power(-change)

    # The smooth part.

    @property
    def is_quadratic(self) -> bool:
        return self.loss is None or not self.loss.bend

    @cached_property
    def loss_scales(self) -> Array:
        """u = x·these."""
        assert self.loss is not None
        pairs = zip(self.loss.exponents.tolist(), self.variable_units, strict=True)
        return np.array([self.field.power(a + b) for a, b in pairs], dtype=self.field.dtype)

    @property
    def loss_factor(self) -> Any:
        assert self.loss is not None
        return self.field.number(arb(self.loss.factor) * ball_power_of_two(-self.objective_unit))

    def loss_value(self, x: Array) -> Any:
        assert self.loss is not None
        if self.field.dtype is float:
            return self.loss_factor * self.loss.float_value(x * self.loss_scales)
        expansion = self.loss.expand(_unscale(x, self.variable_units), self.field.bits)
        return self.loss_factor * self.field.number(expansion.value)

    def derivatives(self, x: Array) -> tuple[Array, Array]:
        """The gradient and Hessian of the objective without its absolute values."""
        field = self.field
        if self.loss is None:
            gradient, hessian = field.full(self.size), field.full((self.size, self.size))
        else:
            if field.dtype is float:
                gradient, hessian = self.loss.float_derivatives(x * self.loss_scales)
            else:
                expansion = self.loss.expand(_unscale(x, self.variable_units), field.bits)
                gradient = field.array(expansion.gradient)
                entries = (expansion.ball_gram() * expansion.curvature).entries()
                hessian = field.array(entries).reshape(self.size, self.size)
            scales = self.loss_scales * self.loss_factor
            gradient, hessian = gradient * scales, hessian * np.outer(scales, self.loss_scales)
        linear, _, square = self.cost
        hessian[np.diag_indices(self.size)] += 2 * square
        gradient = gradient + linear + 2 * square * x
        if not field.is_finite(gradient):
            raise Breakdown
        return gradient, hessian

    def cost_value(self, x: Array) -> Any:
        return self.cost[0] @ x + self.cost[1] @ np.abs(x) + self.cost[2] @ (x * x)

    def row_values(self, x: Array) -> Array:
        return self.rows[0] @ x + self.rows[1] @ np.abs(x) + self.rows[2] @ (x * x)


def _unscale(values: Array, units: Sequence[int]) -> list[arb]:
    return [
        arb(x) * ball_power_of_two(unit) for x, unit in zip(values.tolist(), units, strict=True)
    ]
