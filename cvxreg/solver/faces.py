"""Read faces off a refined point, as square systems for the proof to solve.

Each thing that looks tight gives an equation, and each number that looks non-zero an unknown.
Ties make that system singular. So we keep an invertible part of it: the other unknowns are fixed
at rationals, and the proof has to deduce the other equations.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.deadline import check_time
from ..arithmetic.real import Number, Real
from ..arithmetic.rounding import (
    ZERO,
    ball_power_of_two,
    fixed_point,
    power_of_two,
    rational,
    rational_middle,
)
from ..proof.hints import Equation, Face, Unknown
from .fields import Array, Breakdown, Field, peak
from .refine import Refined
from .scaled import Scaled

#: Refines again, with these variables held at these values.
Hold = Callable[[list[int], Array], Refined]


def faces_near(scaled: Scaled, refined: Refined, hold: Hold) -> Iterator[Face]:
    """The face with near ties taken for ties, and then the face as the active set left it."""
    field = scaled.field
    tied = _Reading(scaled, refined, field.tolerance)
    # A rational λ makes a ball's whole solution rational, and so lets the proof decide its ties.
    is_wide = field.dtype is not float
    if is_wide and (guesses := tied.rational_multipliers(scaled.is_ball)):
        yield tied.face(guesses, {})
    yield (face := tied.face({}, {}))
    plain = _Reading(scaled, refined, 0 * field.one)
    if plain.signature() != tied.signature():
        yield plain.face({}, {})
    # Other curved things give up their ties only where the point itself is rational.
    if is_wide and not scaled.is_quadratic:
        simple = tied
        # Of many minimizers, take one whose arbitrary coordinates are short.
        if arbitrary := [j for j in tied.free if not isinstance(face.point[j], Unknown)]:
            values = field.array(arb(_shortened(refined.x[j])) for j in arbitrary)
            simple = _Reading(scaled, hold(arbitrary, values), field.tolerance)
        values, guesses = simple.rational_values(), simple.rational_multipliers(scaled.is_curved)
        if values or guesses:
            yield simple.face(guesses, values)


def _shortened(value: Any) -> float:
    fraction, power = math.frexp(float(value))
    return math.ldexp(round(fraction * 256) / 256, power)


class _Reading:
    def __init__(self, scaled: Scaled, refined: Refined, tolerance: Any) -> None:
        self.scaled, self.field, self.refined = scaled, scaled.field, refined
        x, nothing = refined.x.copy(), 0 * self.field.one
        near = tolerance * peak(x, self.field.one)

        # Variables at a limit or a kink.
        self.held: dict[int, Any] = {}
        program = scaled.program
        kinks = np.where(
            (scaled.has_kink | program.expects_zeros) & (scaled.lower < 0) & (scaled.upper > 0),
            nothing,
            self.field.infinity,
        )
        stops = np.array([kinks, scaled.lower, scaled.upper])
        gaps = np.abs(stops - x)
        nearest = gaps.argmin(axis=0)
        for j in np.flatnonzero(gaps.min(axis=0) <= near).tolist():
            self.held[j] = (ZERO, program.lower[j], program.upper[j])[nearest[j]]
            x[j] = stops[nearest[j], j]
        self.sides = np.where(x < 0, -1, 1)

        # Conditions that push, and others that are tight.
        absolute, square = scaled.rows[1], scaled.rows[2] * scaled.is_ball[:, None]
        smooth_rows = refined.slopes + 2 * square * x
        reach = (np.abs(smooth_rows) + absolute).max(axis=1)
        reach[scaled.is_curved] += self.field.one  # It may push where its slope is zero.
        forces = np.where(np.abs(refined.multipliers) * reach > near, refined.multipliers, nothing)
        self.estimate = scaled.to_estimate(refined.x, forces)
        pushing = (forces != 0) | (scaled.row_lower == scaled.row_upper)
        self.pushing = np.flatnonzero(pushing).tolist()
        values = scaled.row_values(x)
        under, over = np.abs(values - scaled.row_lower), np.abs(values - scaled.row_upper)
        slack = np.where(scaled.is_ball, tolerance * values, near)
        self.tight = np.flatnonzero(pushing | (np.minimum(under, over) <= slack)).tolist()
        self.row_sides = np.where(np.where(forces != 0, forces > 0, over <= under), 1, -1)

        # Held variables whose slope vanishes on one side.
        smooth = refined.gradient + forces @ smooth_rows
        kink = scaled.cost[1] + forces @ absolute
        noise = near + tolerance * (kink + np.abs(forces) @ np.abs(smooth_rows))
        left, right = np.where(x > 0, 1, -1), self.sides
        falls = (x > scaled.lower) & (np.abs(smooth + kink * left) < noise)
        rises = (x < scaled.upper) & (np.abs(smooth + kink * right) < noise)
        self.free = [j for j in range(scaled.size) if j not in self.held]
        self.level = [j for j in self.held if falls[j] or rises[j]]
        self.slope_sides = self.sides.copy()
        self.slope_sides[self.level] = np.where(rises, right, left)[self.level]

        self.slopes = smooth_rows + absolute * self.slope_sides
        self.added_curvature = 2 * forces @ square

    def signature(self) -> tuple[list[int], ...]:
        return self.free, self.level, self.pushing, self.tight

    def rational_multipliers(self, wanted: Array) -> dict[int, fmpq]:
        found = ((i, self._short(self.estimate.multipliers[i])) for i in self.pushing if wanted[i])
        return {i: guess for i, guess in found if guess is not None}

    def rational_values(self) -> dict[int, fmpq]:
        x, near = self.refined.x, self.field.tolerance * peak(self.refined.x, self.field.one)
        found = (
            (j, ZERO if abs(x[j]) < near else self._short(self.estimate.point[j]))
            for j in self.free
        )
        return {j: guess for j, guess in found if guess is not None}

    def _short(self, ball: arb) -> fmpq | None:
        """A short rational that matches the number far better than chance."""
        bits = self.field.bits
        (digits,), shift = fixed_point([ball], bits)
        if abs(shift) > 20_000:
            return None
        value = Fraction(digits, 1 << bits)
        guess = value.limit_denominator(1 << bits // 4)
        if abs(guess - value) * (1 << bits * 5 // 8) < 1:
            return rational(guess) * power_of_two(shift + bits)
        return None

    def face(self, known_multipliers: dict[int, fmpq], known_values: dict[int, fmpq]) -> Face:
        scaled, field = self.scaled, self.field
        free = [j for j in self.free if j not in known_values]
        variables = free + self.level + list(known_values)
        pushing = [i for i in self.pushing if i not in known_multipliers]

        # The Jacobian, with its curvatures and its rows brought near 1.
        hessian = self.refined.hessian[np.ix_(variables, variables)]
        hessian[np.diag_indices(len(variables))] += self.added_curvature[variables]
        shifts = [
            -(field.exponent(h) // 2)
            for h in (self.refined.sizes + self.added_curvature)[variables].tolist()
        ]
        scales = np.array([field.power(e) for e in shifts], dtype=field.dtype)
        slopes = self.slopes[np.ix_(self.tight, variables)] * scales
        row_shifts = [-field.exponent(peak(row, 0 * field.one)) for row in slopes]
        slopes = slopes * np.array([field.power(e) for e in row_shifts], dtype=field.dtype)[:, None]
        hessian = hessian * np.outer(scales, scales)
        size, pushed = len(free), np.searchsorted(self.tight, pushing).tolist()
        jacobian = np.block(
            [
                [hessian[:, :size], slopes[pushed].T],
                [slopes[:, :size], field.full((len(self.tight), len(pushed)))],
            ]
        )

        # Prefer the equations from which the others follow most easily.
        conditions = [scaled.program.conditions[i].function for i in self.tight]
        rows = [len(variables) + k for k in range(len(self.tight))]
        plain = [r for r, f in zip(rows, conditions, strict=True) if _is_rational_row(f)]
        order = [
            plain,
            list(range(size)),
            sorted(set(rows) - set(plain)),
            list(range(size, len(variables))),
        ]
        equations, unknowns = _invertible_part(field, jacobian, order)

        def entry(column: int, guess: arb, unit: int) -> Number | Unknown:
            if column in unknowns:
                return Unknown(guess, unit)
            (digits,), shift = fixed_point([guess], field.bits * 4 // 5)
            return rational_middle(arb(digits) * ball_power_of_two(shift))

        point: dict[int, Number | Unknown] = self.held | known_values
        for k, j in enumerate(free):
            point[j] = entry(k, self.estimate.point[j], scaled.variable_units[j] + shifts[k])
        multipliers: dict[int, Number | Unknown] = dict(known_multipliers)
        units = scaled.multiplier_units
        for k, (i, row) in enumerate(zip(pushing, pushed, strict=True), size):
            multipliers[i] = entry(k, self.estimate.multipliers[i], units[i] + row_shifts[row])
        return Face(
            point=[point[j] for j in range(scaled.size)],
            multipliers=[multipliers.get(i, ZERO) for i in range(len(units))],
            sides=self.sides.tolist(),
            stationary=[
                Equation(
                    j,
                    int(self.slope_sides[j]),
                    e + scaled.variable_units[j] - scaled.objective_unit,
                )
                for k, (j, e) in enumerate(zip(variables, shifts, strict=True))
                if k in equations
            ],
            tight=[
                Equation(i, int(self.row_sides[i]), e - scaled.row_units[i])
                for row, i, e in zip(rows, self.tight, row_shifts, strict=True)
                if row in equations
            ],
            bits=field.bits,
        )


def _is_rational_row(function: Any) -> bool:
    weights = [*function.linear.values(), *function.absolute.values()]
    return not function.is_curved and not any(isinstance(weight, Real) for weight in weights)


def _invertible_part(
    field: Field, matrix: Array, order: list[list[int]]
) -> tuple[set[int], set[int]]:
    """Rows and columns of a largest invertible submatrix, taking the groups of rows in order."""
    height, width = matrix.shape
    if height == width > 0:
        # A singular matrix magnifies almost any vector hugely, and one solve is far cheaper.
        probe = np.sin(np.arange(1, height + 1) ** 2) * field.full(height, 1)
        with suppress(Breakdown):
            if peak(field.solve(matrix, probe), field.one) * field.damping * 16 < 1:
                return set(range(height)), set(range(width))
    rows: set[int] = set()
    columns = list(range(width))
    waiting = [row for group in order for row in group]
    matrix = matrix[waiting]
    threshold = field.damping * 16
    for count in map(len, order):
        while count and columns:
            check_time()
            sizes = np.abs(matrix[:count])
            r, c = np.unravel_index(sizes.argmax(), sizes.shape)
            if not sizes[r, c] > threshold:
                break
            pivot_row = matrix[r] / matrix[r, c]
            touched = np.flatnonzero(matrix[:, c] != 0)
            matrix[touched] -= np.outer(matrix[touched, c], pivot_row)
            matrix = np.delete(np.delete(matrix, r, axis=0), c, axis=1)
            rows.add(waiting.pop(r))
            columns.pop(c)
            count -= 1
        matrix, waiting = matrix[count:], waiting[count:]
    return rows, set(range(width)) - set(columns)
