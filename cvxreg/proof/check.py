"""From a program and a certificate to the floats that they prove. docs/proof.md has the argument.

Stage k looks at a slice of the ball about the point c: the variables under which null directions
are filed stay at c. Its *witness* is the feasible point of that slice with the least cost, then the
least first tie-break, and so on up to the kth. If the inequality shows that the witness is not on
the sphere, it is best among all its neighbours, and by convexity among all points.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from flint import arb, fmpq

from ..arithmetic.balls import Array, Scalar, array, greater, length, lesser, zeros
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ZERO, nearest_float
from ..program.formulas.base import Minorant, Refuted
from ..program.standard_form import StandardForm, Sum
from .certificate import Certificate, Stage
from .inequality import inequality, rises_on_sphere, value_at, value_within


class Proof(NamedTuple):
    #: For each variable that is not auxiliary, in order: the float nearest its true value.
    answer: list[float]
    #: No such variable is further than this from the certificate's point.
    distance: fmpq
    #: The least cost, or a ball that holds it.
    minimum: Scalar
    #: Whether all minimizers agree in those variables. None if neither is proved.
    unique: bool | None
    #: For each constraint that has a bracket: a ball that holds all its optimal multipliers.
    multipliers: dict[int, Scalar]


def check(form: StandardForm, certificate: Certificate) -> Proof:
    """Raises `Refuted`, with the step that failed, unless the certificate proves the answer."""
    point, stages = array(certificate.point), certificate.stages
    if len(point) != form.size or not 0 < len(stages) <= 1 + len(form.tie_breaks):
        raise Refuted("the certificate is not one for a program of this size")
    # For each stage so far, its witness is within so much of the point.
    distances: list[fmpq] = []
    with precision(certificate.bits):
        for k, stage in enumerate(stages):
            if len(stage.multipliers) != len(form.constraints) + k:
                raise Refuted("a stage has too many multipliers, or too few")
            if k and distances[-1] and not _contains(stage, stages[k - 1]):
                raise Refuted("a stage's slice does not hold that of the stage before it")
            _require_null(form, point, stage, form.counted(None if k + 1 == len(stages) else k))
            bound = inequality(form, point, stage)
            distances.append(_distance(form, point, stage, bound, distances))
            if not k:
                minimum = _minimum(form, point, bound, distances[0])
        if stages[-1].shift is None:
            raise Refuted("the last stage does not rule out other minimizers")
        multipliers = {
            k: _multiplier(form, k, [point, *map(array, points)], minimum, distances[0])
            for k, points in certificate.brackets.items()
        }
    answer = [_rounded(point[j], distances[-1]) for j in sorted(form.counted())]
    return Proof(
        answer, distances[-1], minimum, _is_unique(form, stages[0], distances[0]), multipliers
    )


def _contains(stage: Stage, earlier: Stage) -> bool:
    is_wider = stage.null_directions.keys() <= earlier.null_directions.keys()
    return is_wider and stage.radius >= earlier.radius


def _distance(
    form: StandardForm, point: Array, stage: Stage, bound: Minorant, earlier: list[fmpq]
) -> fmpq:
    """How far from the point the stage's witness may be."""
    is_exact = bound.gap == 0 and (bound.gradient == 0).all() and not any(earlier)
    if stage.shift is None:
        if earlier or not is_exact:
            raise Refuted("the point is not exactly a minimizer")
        return ZERO

    # The witness costs no more than c does, and by each tie-break it is no worse than the witness
    # of the stage before that one.
    allowance: Scalar = ZERO
    weights = stage.multipliers[len(form.constraints) :]
    for weight, function, distance in zip(weights, form.tie_breaks, earlier, strict=False):
        if distance:
            most = arb(value_within(function, point, distance)).upper()
            allowance += weight * (most - value_at(function, point))

    free = [j for j in range(form.size) if j not in stage.null_directions]
    bound = bound._replace(gap=bound.gap + allowance)
    if not (stage.shift >= 0 and rises_on_sphere(bound, stage.radius, stage.shift, free)):
        raise Refuted("the inequality does not keep the minimizer within the radius")
    # With no gap and no slope, the rise is positive at every point but c itself.
    return ZERO if is_exact else stage.radius


def _require_null(form: StandardForm, point: Array, stage: Stage, still: set[int]) -> None:
    """Within the radius, no null direction may change the cost, feasibility or these variables."""
    directions = stage.null_directions
    for own, direction in directions.items():
        moved = {j for j, step in direction.items() if step}
        if (
            moved & directions.keys() != {own}
            or moved & still
            or not moved <= set(range(form.size))
        ):
            raise Refuted("a null direction moves a variable that it may not, or not its own")
    if directions:
        radius = stage.radius
        binding = [each for each in form.constraints if not value_within(each, point, radius) < 0]
        for function in (form.cost, *binding):
            _require_constant(function, point, radius, directions)


def _require_constant(
    function: Sum, point: Array, radius: fmpq, directions: Mapping[int, Mapping[int, fmpq]]
) -> None:
    """Its slope is a sum of multiples of square roots, which is zero if each root's share is."""
    blocks = [(block, block.near(point, radius)) for block in function]
    for direction in directions.values():
        steps, shares = zeros(len(point)), defaultdict[fmpq, fmpq](fmpq)
        steps[list(direction)] = list(direction.values())
        for block, near in blocks:
            rates = block.rows.at(steps[list(block.variables)], offset=ZERO)
            slopes = block.formula.slopes_along(near, rates) * block.factors
            for radicand, slope in zip(block.radicands, slopes, strict=True):
                shares[radicand] += slope
        if any(shares.values()):
            raise Refuted("the cost or a constraint has a slope along a null direction")


def _minimum(form: StandardForm, point: Array, bound: Minorant, distance: fmpq) -> Scalar:
    """The witness of stage 0 costs at most what c does, and at least what the inequality allows."""
    value = value_at(form.cost, point)
    if not distance:
        return value
    return arb(value).union(value - bound.gap - length(bound.gradient) * distance)


def _is_unique(form: StandardForm, stage: Stage, distance: fmpq) -> bool | None:
    """A null direction leads from the witness to another minimizer. If none moves the answer,
    all minimizers are as close to c as the witness is."""
    moved = {j for steps in stage.null_directions.values() for j, step in steps.items() if step}
    if moved & form.counted():
        return False
    return True if not distance and stage.shift is not None else None


def _multiplier(
    form: StandardForm, k: int, points: list[Array], minimum: Scalar, distance: fmpq
) -> Scalar:
    """An optimal λ makes F(z) + λ·r(z) at least the minimum, wherever the other constraints hold.

    So a point with r < 0 bounds λ above, and shows that there is one (Slater). A point with r > 0
    bounds it below. The first point is c, and if r < 0 at the witness near it, then λ is zero.
    """
    function = form.constraints[k]
    if value_within(function, points[0], distance) < 0:
        return ZERO
    low, high = arb(0), arb("inf")
    for point in points:
        if not meets_all_but(form, k, point):
            raise Refuted("a point of a bracket breaks another constraint")
        cost, excess = arb(value_at(form.cost, point)), value_at(function, point)
        if excess > 0:
            low = greater(low, ((minimum - cost) / excess).lower())
        elif excess < 0:
            high = lesser(high, ((minimum - cost) / excess).upper())
    return low.union(high)


def meets_all_but(form: StandardForm, k: int, point: Array) -> bool:
    """Whether the point meets the walls, and each constraint but the kth."""
    others = form.constraints[:k] + form.constraints[k + 1 :]
    is_within_walls = arb(value_at(form.cost, point)).is_finite()
    return is_within_walls and all(value_at(each, point) <= 0 for each in others)


def _rounded(centre: fmpq, distance: fmpq) -> float:
    """Rounding is monotone, so the two ends decide it."""
    low, high = nearest_float(centre - distance), nearest_float(centre + distance)
    if low != high or math.isinf(low):
        raise Refuted("a variable is not placed closely enough to round it")
    return low
