"""A guess at the minimizer and its forces, and the linear model of the problem there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, field_of, middles, shifted, where
from ..arithmetic.rounding import Integers
from ..program.form import COST
from ..proof.curvature import Curvature, Part, places_of
from .scales import Scales


@dataclass
class Iterate:
    """Its arrays are replaced and never changed in place, so a copy is quick."""

    point: Array
    #: For each block with a kink, and otherwise None. A side of 0 says that the row is *tied* to it.
    slopes: list[Any]
    sides: list[Any]
    #: For each owner, with 1 for the cost; and whether it is a constraint that is at its limit.
    multipliers: Array
    binding: Any

    @property
    def kind(self) -> Field:
        return field_of(self.point)

    def converted(self, kind: Field) -> Iterate:
        def own(values: Array) -> Array:
            return values if values is None else middles(kind.of(values))

        slopes, sides = list(map(own, self.slopes)), list(self.sides)
        return replace(
            self,
            point=own(self.point),
            slopes=slopes,
            sides=sides,
            multipliers=own(self.multipliers),
        )


def curvature_of(
    scales: Scales,
    bends: Sequence[tuple[Array, Array | None] | None],
    multipliers: Array,
    free: Any,
) -> Curvature:
    """The Lagrangian's Hessian, from each block's d and q."""
    kind, unit = field_of(multipliers), int(scales.functions[COST])
    curvature = Curvature(free, kind)
    for reach, bend in zip(scales.reaches, bends, strict=True):
        block = reach.block
        if bend is None and block.formula.hessian is None:
            continue
        weights, lengths = block.weights(kind) * multipliers[block.owners], reach.of_rows(kind)
        if bend is None:
            curvature.add_constant(reach, lengths, shifted(weights[:1], -unit))
        else:
            curvature.add(
                reach, middles(shifted(bend[0] * weights * lengths, -unit) * lengths), bend[1]
            )
    return curvature


def tangents_of(
    scales: Scales, slopes: Sequence[Array], chosen: Any, factors: Array, first: int = 0
) -> list[Part]:
    """A row for each constraint of a mask, from number `first`: factor·gradient/size."""
    parts, targets, kind = [], first + np.maximum(places_of(chosen), 0), field_of(factors)
    factors = shifted(factors, -scales.functions)
    for reach, own in zip(scales.reaches, slopes, strict=True):
        owners: Integers = reach.block.owners
        if not reach.block.is_in_cost and chosen[owners].any():
            shares = (
                kind.of(own) * reach.block.weights(kind) * reach.of_rows(kind) * factors[owners]
            )
            parts.append(Part(reach, where(chosen[owners], middles(shares), 0), targets[owners]))
    return parts
