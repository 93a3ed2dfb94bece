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

from ..arithmetic.balls import Array, Scalar, array, zeros
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ZERO, nearest_float
from ..program.formulas.base import Refuted
from ..program.standard_form import StandardForm, Sum
from .certificate import Certificate, Stage
from .inequality import inequality, rises_on_sphere, value_at, value_within


class Proof(NamedTuple):
    #: For each variable that is not auxiliary, in order: the float nearest its true value.
    answer: list[float]
    #: No such variable is further than this from the certificate's point.
    distance: fmpq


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
            distances.append(_distance(form, point, stage, distances))
    if stages[-1].shift is None:
        raise Refuted("the last stage does not rule out other minimizers")
    answer = [_rounded(point[j], distances[-1]) for j in sorted(form.counted())]
    return Proof(answer, distances[-1])


def _contains(stage: Stage, earlier: Stage) -> bool:
    is_wider = stage.null_directions.keys() <= earlier.null_directions.keys()
    return is_wider and stage.radius >= earlier.radius


def _distance(form: StandardForm, point: Array, stage: Stage, earlier: list[fmpq]) -> fmpq:
    """How far from the point the stage's witness may be."""
    bound = inequality(form, point, stage)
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


def _rounded(centre: fmpq, distance: fmpq) -> float:
    """Rounding is monotone, so the two ends decide it."""
    low, high = nearest_float(centre - distance), nearest_float(centre + distance)
    if low != high or math.isinf(low):
        raise Refuted("a variable is not placed closely enough to round it")
    return low
