"""A guess at the minimizer and its forces, and the linear model of the problem there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, field_of, middles, repeated, shifted, where
from ..arithmetic.rounding import Floats, Integers
from ..program.form import COST, Block, Form
from ..proof.curvature import Curvature
from ..proof.reach import Part, places_of
from . import kinks
from .scales import NOTHING, Scales, logs


@dataclass
class Iterate:
    """Its arrays are replaced and never changed in place, so a copy is quick."""

    point: Array
    #: For each block with a kink, and otherwise None. A row with the side 0 is *tied* to it.
    #: A stiff block has sides too, and a row with the side 0 counts as a square wherever it is.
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


def guessed(
    scales: Scales,
    point: Array,
    rows: list[Array],
    slopes: list[Any],
    rooms: list[Any],
    multipliers: Array,
    binding: Any,
) -> Iterate:
    """A run is tied where it has more room than distance from its kink. Rooms are logarithms."""
    form, kept, sides = scales.form, list[Any](), list[Any]()
    for block, m, y, room, sizes in zip(form.blocks, rows, slopes, rooms, scales.rows, strict=True):
        formula = block.formula
        side: Any = None
        if formula.has_kink or len(sides) in scales.stiff:
            side = np.ones(block.count, dtype=int) if kinks.is_ball(formula) else kinks.signs(m)
            if room is not None:
                distances, length = np.maximum(logs(m) - sizes, NOTHING), formula.length
                distances = distances if length == 1 else distances.reshape(-1, length).max(axis=1)
                side[repeated(room >= distances, length)] = 0
            for other in (
                () if kinks.is_ball(formula) else {-1, 1} - {x.side for x in formula.pieces}
            ):
                side[side == other] = 0
            if (idle := scales.idle(len(sides), binding)).any():
                side[idle] = formula.pieces[0].side
            if formula.softness:
                side *= formula.sides(m) != 0
        kept.append(middles(kinks.at_ends(formula, y, side)) if formula.has_kink else None)
        sides.append(side)
    binding = binding & form.is_constraint
    return Iterate(
        point,
        kept,
        sides,
        where(binding | (np.arange(form.functions) == COST), multipliers, 0),
        binding,
    )


def from_duals(scales: Scales, point: Floats, slopes: list[Any], multipliers: Floats) -> Iterate:
    """From a solver's answer. An interior-point method leaves each slope as much room as it can."""
    form, rooms = scales.form, list[Any]()
    rows = [
        None if b.is_in_cost and not kinks.is_smoothed(b.formula) else b.rows.at(point[b.variables])
        for b in form.blocks
    ]
    for k, (block, y) in enumerate(zip(form.blocks, slopes, strict=True)):
        room = None if y is None else block.formula.room(kinks.projected(block.formula, y))
        unit = scales.forces(k) if block.formula.is_constraint else 0
        rooms.append(None if room is None else logs(room) - unit)
    heights = (
        None if b.is_in_cost else b.formula.h(m) for b, m in zip(form.blocks, rows, strict=True)
    )
    excesses, sizes = form.totals(heights, Field.FLOATS), scales.functions
    binding = (scales.shares(multipliers) > logs(excesses) - sizes) | (excesses > 0)
    slopes = [
        y if y is None else kinks.projected(b.formula, y)
        for b, y in zip(form.blocks, slopes, strict=True)
    ]
    return guessed(scales, point, rows, slopes, rooms, multipliers, binding)


def labelled(form: Form) -> Form:
    """So that `origin_of` can trace the rows of any form that is cut from it."""
    count = len(form.blocks)
    blocks = (replace(b, labels=np.arange(b.count) * count + k) for k, b in enumerate(form.blocks))
    return replace(form, blocks=tuple(blocks))


def origin_of(part: Block, whole: Form) -> tuple[int, Integers]:
    """The place of the block that it was cut from, and its rows there."""
    assert part.labels is not None
    index, places = np.divmod(part.labels, len(whole.blocks))
    return int(places[0]), index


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
