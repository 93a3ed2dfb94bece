"""The one inequality: a quadratic that lies below the objective near a feasible point c.

Each atom is bounded below within a radius ρ. Added up, for every feasible c + d with ‖d‖ ≤ ρ,

    F(c + d) ≥ F(c) − δ + gᵀd + ½·dᵀHd.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, Scalar, array, length, zeros
from ..arithmetic.deadline import check_time
from ..arithmetic.definite import is_definite
from ..arithmetic.rounding import ONE, ZERO
from ..program.formulas.base import Minorant, Refuted
from ..program.standard_form import StandardForm, Sum
from .certificate import Stage


def value_at(function: Sum, point: Array) -> Scalar:
    values = (b.formula.value(b.near(point, ZERO).centre, b.weights) for b in function)
    return sum(values, ZERO)


def value_within(function: Sum, point: Array, radius: fmpq) -> Scalar:
    """A ball that holds every value that it takes within the radius."""
    values = (b.formula.value(b.near(point, radius).values, b.weights) for b in function)
    return sum(values, ZERO)


class _Total:
    """A sum of minorants, each times a factor that is not negative, is a minorant of the sum."""

    def __init__(self, size: int) -> None:
        self.gap, self.gradient, self.curvature = ZERO, zeros(size), zeros(size, size)

    def add(self, part: Minorant, variables: Sequence[int], factor: fmpq = ONE) -> None:
        index = np.array(variables, dtype=int)
        self.gap += part.gap * factor
        self.gradient[index] += part.gradient * factor
        self.curvature[np.ix_(index, index)] += part.curvature * factor


def _minorant(
    function: Sum, point: Array, radius: fmpq, slopes: Iterator[Sequence[fmpq] | None]
) -> tuple[Minorant, list[int]]:
    """On the variables that the function has, which come second. Each block takes its slopes."""
    variables = sorted({j for block in function for j in block.variables})
    total = _Total(len(variables))
    for block in function:
        check_time()
        given = next(slopes, None)
        if given is not None and len(given) != block.rows.count:
            raise Refuted("a block has more or fewer slopes than rows")
        own = None if given is None else array(given)
        part = block.formula.minorant(block.near(point, radius), block.weights, own)
        total.add(part, np.searchsorted(variables, block.variables).tolist())
    return Minorant(total.gap, total.gradient, total.curvature), variables


def _of_constraint(value: Scalar, part: Minorant, radius: fmpq) -> Minorant:
    """A minorant of the constant 0 on the points where r ≤ 0, from r's value and its own minorant.

    There r's tangent T = gᵀd − slack is at most r, so 0 ≥ (r + T + |T|)/2. Within the radius,
    |T| ≥ T²/far ≥ ((gᵀd)²/2 − slack²)/far, and slack ≤ far.
    """
    slack = part.gap - value
    far = arb(slack + length(part.gradient) * radius).abs_upper()
    across = np.outer(part.gradient, part.gradient / far) if far > 0 else 0
    return Minorant(slack * fmpq(3, 2), part.gradient, (part.curvature + across) / 2)


def inequality(form: StandardForm, point: Array, stage: Stage) -> Minorant:
    """For the cost plus the stage's multiples of the tie-breaks. It proves the point feasible."""
    if not stage.radius > 0 or any(multiplier < 0 for multiplier in stage.multipliers):
        raise Refuted("a radius or a multiplier is negative")
    if len(stage.multipliers) < len(form.constraints):
        raise Refuted("a constraint has no multiplier")
    total, slopes = _Total(form.size), iter(stage.slopes)
    factors = [ONE, *stage.multipliers]
    for k, (function, factor) in enumerate(zip(form.functions, factors, strict=False)):
        part, variables = _minorant(function, point, stage.radius, slopes)
        if 0 < k <= len(form.constraints):
            if not (value := value_at(function, point)) <= 0:
                raise Refuted("the point breaks a constraint")
            part = _of_constraint(value, part, stage.radius)
        if factor:
            total.add(part, variables, factor)
    return Minorant(total.gap, total.gradient, total.curvature)


def rises_on_sphere(bound: Minorant, radius: fmpq, shift: fmpq, free: Sequence[int]) -> bool:
    """Whether gᵀd + ½·dᵀHd > δ wherever ‖d‖ = ρ and just the `free` variables move.

    At (d, 1), the matrix [H − σI, g; gᵀ, σρ² − 2δ] gives twice the difference, for any shift σ.
    """
    index = np.array(free, dtype=int)
    matrix = zeros(len(index) + 1, len(index) + 1)
    matrix[:-1, :-1] = bound.curvature[np.ix_(index, index)]
    matrix[np.diag_indices(len(index))] -= shift
    matrix[-1, :-1] = matrix[:-1, -1] = bound.gradient[index]
    matrix[-1, -1] = shift * radius * radius - 2 * bound.gap
    return is_definite(matrix)
