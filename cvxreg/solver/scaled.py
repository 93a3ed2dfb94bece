"""A program in floating point, scaled by powers of two so that its numbers are near 1."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ..arithmetic.memory import require_dense
from ..arithmetic.rounding import ball_power_of_two
from ..program.function import Term
from ..program.program import Program
from ..proof.hints import Estimate
from .fields import Array, Breakdown, Field, peak
from .units import Balls, Numbers, Units, limits_of

#: Up to this many norm balls have their multipliers found as roots, one search inside the other.
_NESTED = 3


class Derivatives(NamedTuple):
    """At some point, and without the absolute values."""

    gradient: Array
    #: Of the objective, and of the `is_curved` conditions times their multipliers.
    hessian: Array
    #: Of each condition.
    slopes: Array
    #: The Hessian's diagonal as it would be if nothing cancelled, and no multiplier were small.
    sizes: Array
    #: Each norm, with its value and gradient in any one unit.
    norms: list[tuple[ScaledTerm, Any, Array]]


class ScaledTerm:
    """A term of condition `row`, or of the objective if that is None."""

    def __init__(self, scaled: Scaled, term: Term, factor: arb, row: int | None) -> None:
        self.atom, self.row, self.index = term.atom, row, np.array(term.variables, dtype=int)
        # A cycle would keep the data alive until the next full collection.
        self._scaled, self._factor, self._field = weakref.proxy(scaled), factor, scaled.field
        self._units = [scaled.variable_units[j] for j in term.variables]
        self._powers = np.array(self._units, dtype=int) + term.atom.exponents
        #: u = x·these.
        self.scales = np.array(
            [self._field.power(e) for e in self._powers.tolist()], self._field.dtype
        )

    @property
    def factor(self) -> Any:
        scaled = self._scaled
        unit = scaled.objective_unit if self.row is None else scaled.row_units[self.row]
        return self._field.number(self._factor * ball_power_of_two(-unit))

    def value(self, x: Array) -> Any:
        if self._field.dtype is float:
            return self.factor * self.atom.float_value(x[self.index] * self.scales)
        point = _unscale(x[self.index], self._units)
        return self.factor * self._field.number(
            self.atom.expand(point, self._field.bits).over(point)[0]
        )

    def derivatives(self, x: Array) -> tuple[Array, Array]:
        field, size = self._field, len(self.index)
        if field.dtype is float:
            gradient, hessian = self.atom.float_derivatives(x[self.index] * self.scales)
        else:
            point = _unscale(x[self.index], self._units)
            local = self.atom.expand(point, field.bits)
            gradient = field.array(local.over(point)[1])
            hessian = field.array(local.ball_hessian(point).entries()).reshape(size, size)
        scales = self.scales * self.factor
        return gradient * scales, hessian * np.outer(scales, self.scales)

    def is_tiny(self, x: Array, threshold: float) -> bool:
        """Whether its rows are all zero, beside what they could be at a point of this size."""
        u = np.ldexp(x[self.index].astype(float), self._powers)
        reach = np.ldexp(float(peak(x, self._field.one / 1024)), self._powers).max(initial=0)
        return bool(
            np.linalg.norm(self.atom.float_rows(u)) <= threshold * max(reach, self.atom.has_offset)
        )


class Scaled:
    """zⱼ = xⱼ·2^variable_unitsⱼ. The objective and each condition are divided by their units.

    `cost` holds the linear, absolute and square weights as three vectors, and `rows` holds the
    conditions' as three matrices.
    """

    def __init__(self, program: Program, field: Field, near: Estimate) -> None:
        self.program, self.field, self.size = program, field, program.size
        conditions, bits = program.conditions, field.bits
        numbers = Numbers.of(program, bits)
        box = [limits_of(side, bits) for side in (program.lower, program.upper)]
        limits = [
            limits_of([getattr(c, side) for c in conditions], bits) for side in ("lower", "upper")
        ]
        units = Units(program, numbers, box, limits, near.point)
        self.variable_units, self.row_units, self.objective_unit = (
            units.variables,
            units.rows,
            units.objective,
        )

        shifts = numbers.shifts(units.variables)
        shifts -= np.array([units.objective, *units.rows])[numbers.functions]
        require_dense((3 * len(conditions), self.size))
        weights = field.full((3, 1 + len(conditions), self.size))
        weights[numbers.kinds, numbers.functions, numbers.variables] = (
            np.ldexp(numbers.mantissas, numbers.exponents + shifts)
            if field.dtype is float
            else self._shifted(numbers.balls, shifts.tolist())
        )
        self.cost, self.rows = weights[:, 0], weights[:, 1:]
        self.terms = [
            ScaledTerm(self, term, factor, i - 1 if i else None)
            for i, terms in enumerate(numbers.terms)
            for term, factor in terms
        ]
        self.lower, self.upper = self._ranges(box, self.variable_units)
        self.row_lower, self.row_upper = self._ranges(limits, self.row_units)
        self.has_kink = np.zeros(self.size, dtype=bool)
        self.has_kink[list(program.kinks)] = True

        #: A ball is Σ wⱼxⱼ² ≤ C. Other curved conditions are followed through their tangents.
        self.is_ball = np.zeros(len(conditions), dtype=bool)
        has = np.zeros((4, 1 + len(conditions)), dtype=bool)  # Each kind of weight, and terms.
        has[numbers.kinds, numbers.functions], has[3] = True, list(map(bool, numbers.terms))
        self.is_curved = has[2, 1:] | has[3, 1:]
        if self.is_curved.sum() <= _NESTED and not (has[[0, 1, 3], 1:] & self.is_curved).any():
            self.is_ball, self.is_curved = self.is_curved, self.is_ball

    def _ranges(self, ends: list[Balls], units: list[int]) -> tuple[Array, Array]:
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
            values = (
                self._shifted(balls, [-unit for unit in units])
                if len(balls) == len(units)
                else None
            )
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

    # Values and derivatives.

    @property
    def is_quadratic(self) -> bool:
        return not self.is_curved.any() and all(term.atom.is_quadratic for term in self.terms)

    def loss_value(self, x: Array) -> Any:
        """Of the objective's terms."""
        return sum((term.value(x) for term in self.terms if term.row is None), 0 * self.field.one)

    def cost_value(self, x: Array) -> Any:
        """Of the rest of the objective."""
        return self.cost[0] @ x + self.cost[1] @ np.abs(x) + self.cost[2] @ (x * x)

    def row_values(self, x: Array) -> Array:
        values = self.rows[0] @ x + self.rows[1] @ np.abs(x) + self.rows[2] @ (x * x)
        for term in self.terms:
            if term.row is not None:
                values[term.row] += term.value(x)
        return values

    def derivatives(self, x: Array, multipliers: Array) -> Derivatives:
        field, (linear, _, square), curved = self.field, self.cost, self.is_curved
        gradient, hessian = linear + 2 * square * x, field.full((self.size, self.size))
        hessian[np.diag_indices(self.size)] = 2 * square
        slopes, norms, extra = self.rows[0], [], field.full(self.size)
        if curved.any():
            slopes = slopes.copy()
            extra += 2 * self.rows[2][curved].sum(axis=0)
            slopes[curved] += 2 * self.rows[2][curved] * x
            hessian[np.diag_indices(self.size)] += 2 * multipliers[curved] @ self.rows[2][curved]
        for term in self.terms:
            own, curvature = term.derivatives(x)
            (gradient if term.row is None else slopes[term.row])[term.index] += own
            is_whole = len(term.index) == self.size and (np.diff(term.index) == 1).all()
            block = ... if is_whole else np.ix_(term.index, term.index)
            hessian[block] += curvature if term.row is None else multipliers[term.row] * curvature
            if term.row is not None:
                extra[term.index] += curvature.diagonal()
            if term.atom.has_apex:
                norms.append((term, value := term.value(x), own))
                extra[term.index] += own * own / value
        if not field.is_finite(gradient) or (curved.any() and not field.is_finite(slopes)):
            raise Breakdown
        return Derivatives(gradient, hessian, slopes, hessian.diagonal() + extra, norms)


def _unscale(values: Array, units: Sequence[int]) -> list[arb]:
    return [
        arb(x) * ball_power_of_two(unit) for x, unit in zip(values.tolist(), units, strict=True)
    ]
