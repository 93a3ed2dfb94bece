"""Where a power's curvature is zero or infinite at the minimizer, Newton's method fails.

A square has the same slope at zero. So the search puts one in place of each such row, and the
checker then judges the point that it finds by the true atoms.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from flint import fmpq

from ..arithmetic.balls import Array, Field, field_of, like, where
from ..arithmetic.rounding import ZERO, power_of_two
from ..program.atoms.power import Power
from ..program.form import COST, Form
from ..proof.certificate import Stage
from .kkt import KKT
from .scales import Scales, logs
from .stages import Draft
from .ties import Ties


@dataclass(frozen=True, eq=False)
class PartlySquare(Power):
    """The rows of the mask `is_flat` have factor·(m − shift)² instead."""

    is_flat: Any
    factor: float
    shift: fmpq = ZERO

    #: It needs no rounding off, and no further squares.
    order = None

    def h(self, m: Array) -> Array:
        return where(
            self.is_flat, (rest := m - like(m, self.shift)) * rest * self.factor, super().h(m)
        )

    def slope(self, m: Array) -> Array:
        return where(self.is_flat, (m - like(m, self.shift)) * (2 * self.factor), super().slope(m))

    def curvature(self, m: Array) -> tuple[Array, None]:
        own = field_of(m).full(len(m), 2 * self.factor)
        return where(self.is_flat, own, super().curvature(m)[0]), None


def with_squares(scales: Scales, point: Array) -> Form | None:
    """For the rows of the cost that are nearly flat at the point. None if no such row matters."""
    blocks = list(scales.form.blocks)
    for k, block in enumerate(blocks):
        formula, sizes = block.formula, scales.rows[k]
        if (p := formula.order) and not formula.has_kink and block.is_in_cost and scales.is_tame:
            rows = logs(block.rows.at(point[block.variables]))
            is_flat = (rows - sizes) * float(p) < -24
            if p < 2 and block.rows.is_lone:
                continue  # `jumps` takes such a row to zero at once.
            # Among many rows a few are always small, and the others give the curvature.
            if is_flat.any() and (block.rows.is_lone or (~is_flat).sum() < 2 * block.rows.width):
                factor = 2.0 ** min(max(sizes.max() * float(p - 2), -500), 500)
                blocks[k] = replace(block, formula=PartlySquare(p, is_flat, factor))
    is_same = all(new is old for new, old in zip(blocks, scales.form.blocks, strict=True))
    return None if is_same else replace(scales.form, blocks=tuple(blocks))


def are_zero(scales: Scales, point: Array) -> bool:
    """Whether the rows that were given squares have come to zero."""
    return all(
        (logs(block.rows.at(point[block.variables])) - sizes < -36)[block.formula.is_flat].all()
        for block, sizes in zip(scales.form.blocks, scales.rows, strict=True)
        if isinstance(block.formula, PartlySquare)
    )


def stage_beside(draft: Draft) -> Stage | None:
    """With the flat rows a little off zero, where their powers have some curvature to show.

    That is so slight that the other rows need p − 1 times as many bits as these get.
    """
    kkt, blocks = draft.kkt, list(draft.kkt.form.blocks)
    places = [
        k
        for k, block in enumerate(blocks)
        if isinstance(block.formula, PartlySquare) and block.formula.p > 2
    ]
    if not places:
        return None
    scales, bits = kkt.scales, int(kkt.accuracy)
    depth = int((bits - 30) / max(blocks[k].formula.growth - 1 for k in places))
    for k in places:
        shift = power_of_two(scales.rows[k].min() - depth)
        blocks[k] = replace(blocks[k], formula=replace(blocks[k].formula, shift=shift))  # type: ignore[call-arg]
    form = replace(kkt.form, blocks=tuple(blocks))
    beside = KKT(Scales(form, kkt.it.point, scales.variables), kkt.it, accuracy=30)
    beside.settle(Field.BALLS, bits)
    radius = 12 - depth
    return replace(
        Draft(Ties(beside), draft.goal).stage(Field.BALLS),
        radii=scales.variables + radius,
        unit=int(scales.functions[COST]) + 2 * radius,
    )
