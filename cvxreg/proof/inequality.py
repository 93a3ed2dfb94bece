"""The one inequality: a quadratic that lies below the cost near a feasible centre c.

Each atom is bounded below near c. Added up, for every feasible c + d with ‖d‖ ≤ ½,

    F(c + d) ≥ F(c) − δ + gᵀd + ½·σ‖d‖².

That exceeds F(c) wherever ‖d‖ > 2‖g‖/σ + √(2δ/σ). So by convexity, of the points that have the held
and parked variables at c, the best are nearer than that. docs/proof.md teaches this.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import arb

from ..arithmetic.balls import (
    Array,
    Field,
    greater,
    intervals,
    lesser,
    norm,
    repeated,
    run_sums,
    shifted,
    sqrt,
    sums,
    where,
)
from ..arithmetic.doubles import Doubles
from ..program.formula import NotCurved, Refuted, TooRough
from .centre import Centre, tangents
from .certificate import BALANCED, LOOSE
from .curvature import Curvature
from .domains import require_inside
from .neighbourhood import NearRows, Neighbourhood
from .reach import Factor
from .spectrum import least_eigenvalue


class Inequality:
    """Making one proves that the centre is feasible. δ and σ are in the stage's units.

    A constraint r ≤ 0 is at least its tangent T = gᵀd − slack, plus its own curvature. So T ≤ 0 at
    a feasible point, and 0 ≥ (r + T + |T|)/2. That, times the multiplier, is added to the cost.

    Attributes:
        gradient, gap: g and δ.
        has_no_gap: The point is rational and is the centre, and δ is zero.
        is_exact: The point itself is a minimizer, with exactly these slopes and multipliers.
    """

    def __init__(self, near: Neighbourhood, centre: Centre) -> None:
        self.near, self.centre, blur = near, centre, centre.blur
        self._is_moving = centre.is_free | (near.stage.roles == BALANCED)
        for rows in near.blocks:
            require_inside(rows, blur)
        self.gradient = near.gradient_within(blur)

        self._slacks = near.form.totals((_gaps(rows, blur) for rows in near.blocks), near.kind)
        is_loose = near.form.is_constraint & (near.states == LOOSE)
        if is_loose.any():
            excesses = where(is_loose, near.excesses(blur, are_tight=True), 0)
            if not (excesses <= 0).all():
                raise Refuted("the point breaks a constraint")
            self._slacks = self._slacks - excesses
        self._slacks = where(near.counts, self._slacks, 0)
        # A slack counts once in T, and half as much again in |T|/2. Twice covers both.
        gaps = shifted(self._slacks * near.multipliers, -near.stage.unit)
        self.gap = 2 * arb(abs(gaps).sum()).abs_upper()
        if not self.gap.is_finite():
            raise Refuted("the point breaks a linear constraint")

        self.has_no_gap = bool(near.kind is Field.RATIONALS and blur == 0 and self.gap == 0)
        self.is_exact = self.has_no_gap and bool((self.gradient == 0).all())

    @cached_property
    def least_curvature(self) -> arb:
        """σ, or zero. It is half of the least eigenvalue, since a constraint keeps only half."""
        near = self.near
        curvature = Curvature(self._is_moving, near.kind)
        for rows in near.blocks:
            if (rows.moves & near.counts[rows.block.owners]).any() and not rows.formula.is_linear:
                self._add_smooth(curvature, rows)
                self._add_kinks(curvature, rows)
        self._add_tangents(curvature)
        return least_eigenvalue(curvature) / 2

    def _scaled(self, rows: NearRows, curvatures: Array) -> Array:
        """The weights that these curvatures give to the rows, each over its reach."""
        weighted, relative = (
            self.near.weighted(rows, curvatures),
            shifted(rows.reach, -self.near.stage.unit),
        )
        if self.near.kind is not Field.DOUBLES:
            return weighted * (relative * rows.reach)
        # H is written out in floats, so its weights need no more bits than those have.
        found = intervals(weighted) * (intervals(relative) * intervals(rows.reach))
        return Doubles(found.middle, 0 * found.middle, found.radius)

    def _of_squares(self, rows: NearRows) -> Array:
        """The same for h = m². Where its rows are all alike, the first stands for them."""
        block, kind, unit = rows.block, self.near.kind, self.near.stage.unit
        if not (rows.scaling.is_even and block.is_in_cost and block.factors is None):
            return self._scaled(rows, kind.full(block.count, 2))
        reach = rows.reach[:1]
        return repeated(rows.weights[:1] * 2 * (shifted(reach, -unit) * reach), block.count)

    def _add_smooth(self, curvature: Curvature, rows: NearRows) -> None:
        """By Taylor's theorem, with balls that hold every Hessian within reach."""
        near, formula = self.near, rows.formula
        if formula.hessian is not None:
            weight = near.weighted(rows, near.kind.full(formula.length, 1))[:1]
            curvature.add_constant(rows.scaling, rows.reach, shifted(weight, -near.stage.unit))
            return
        if formula.is_square:
            curvature.add(rows.scaling, where(rows.moves, self._of_squares(rows), 0))
            return
        is_smooth = rows.whole_runs(rows.moves & ~rows.is_open)
        if not is_smooth.any():
            return
        m = rows.outer if is_smooth.all() else where(is_smooth, rows.outer, near.kind.number(1))
        if (found := formula.curvature(m)) is not None:
            diagonal, across = found
            if (other := formula.curvature_from(rows.within(self.centre.blur))) is not None:
                diagonal = greater(diagonal, other)
            curvature.add(rows.scaling, where(is_smooth, self._scaled(rows, diagonal), 0), across)

    def _add_kinks(self, curvature: Curvature, rows: NearRows) -> None:
        """For ‖x‖ ≤ far, h(x) ≥ yᵀx + room·‖x‖²/far. And x = m + Δ has ‖x‖² ≥ ‖Δ‖²/2 − ‖m‖².

        Any lesser weight is true too, so each is capped at 1. An equality has infinite room.
        """
        is_kink, length = rows.is_open & rows.moves, rows.formula.length
        if not is_kink.any():
            return
        weights = self.near.kind.full(rows.block.count, 1)
        if (room := rows.formula.room(rows.given)) is not None:
            far = run_sums(abs(rows.at_point) + rows.reach, length)
            weights = lesser(weights, self._scaled(rows, repeated(room / far, length)))
        curvature.add(rows.scaling, where(is_kink, weights, 0))

    def _add_tangents(self, curvature: Curvature) -> None:
        """With far = reach + slack, |T| ≥ T²/far ≥ (gᵀd)²/2far − slack."""
        near = self.near
        if (chosen := near.counts & ~near.is_cost).any():
            reach = near.constraint_reach
            force = shifted(near.multipliers * reach, -near.stage.unit)
            weights = lesser(force * reach / (reach + abs(self._slacks)), near.kind.number(1))
            parts = tangents(near, chosen, sqrt(weights))
            curvature.factors.append(Factor(parts, int(chosen.sum())))

    def distance(self) -> arb:
        """How far the best points can be from the stage's point."""
        sigma = self.least_curvature
        if not sigma > 0:
            raise NotCurved("the cost is not shown to curve in every direction")
        slope = norm(self.near.in_units(self.gradient, self._is_moving))
        distance = (2 * slope / sigma + (2 * self.gap / sigma).sqrt()).abs_upper()
        if not distance < 0.25:
            raise TooRough("the inequality does not keep the minimizer within the radius")
        return (distance + self.centre.blur).abs_upper()


def _gaps(rows: NearRows, blur: arb) -> Array | None:
    """For each open run: h(m) − yᵀm + room·‖m‖₁ at the centre, which is NaN outside a wall.

    The last term covers the room·‖m‖²/far of `_add_kinks`. A tight run has no gap.
    """
    formula, length = rows.formula, rows.formula.length
    index = np.flatnonzero(rows.is_open)
    if not len(index):
        return None
    room = formula.room(rows.given[index])
    if room is not None and not (room >= 0).all():
        raise Refuted("a slope is not one of its atom's")
    is_loose = ~rows.is_tight[index]
    if not is_loose.any():
        return None
    index = index[is_loose]
    m = rows.within(blur)[index]
    gaps = formula.h(m) - run_sums(rows.given[index] * m, length)
    if room is not None:
        gaps = gaps + room[is_loose[::length]] * run_sums(abs(m), length)
    return sums(gaps, index[::length] // length, rows.block.count // length)
