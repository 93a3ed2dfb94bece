"""The one inequality: a quadratic that lies below the cost near a feasible centre c.

Each atom is bounded below near c. Added up, for every feasible c + d with ‖d‖ ≤ ½,

    F(c + d) ≥ F(c) − δ + gᵀd + ½·dᵀHd.

If H ⪰ σI, that exceeds F(c) wherever ‖d‖ > 4‖g‖/σ + 2√(δ/σ). So by convexity every minimizer
with the held and parked variables at c is nearer than that. docs/proof.md teaches this.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import arb

from ..arithmetic.balls import (
    Array,
    Field,
    lesser,
    norm,
    repeated,
    run_sums,
    shifted,
    sqrt,
    sums,
    where,
)
from ..program.formula import Refuted, TooRough
from .centre import Centre, tangents
from .certificate import BALANCED, FREE, LOOSE
from .curvature import Curvature, Factor
from .domains import require_inside
from .neighbourhood import NearRows, Neighbourhood


class Inequality:
    """Making one proves that the centre is feasible. All is in the stage's units."""

    def __init__(self, near: Neighbourhood, centre: Centre) -> None:
        self.near, self.centre, kind = near, centre, near.kind
        self.is_moving = np.isin(near.stage.roles, (FREE, BALANCED))
        for rows in near.blocks:
            require_inside(rows, centre.blur)
        at_centre = [rows.within(centre.blur) for rows in near.blocks]
        pairs = list(zip(near.blocks, at_centre, strict=True))
        self.gradient = near.moving_gradient([rows.slopes(m) for rows, m in pairs])
        self._gaps = near.form.totals((_gaps(rows, m) for rows, m in pairs), kind)

        #: A constraint is at least its tangent, which at the centre is so far below zero.
        self._slacks = self._gaps
        if near.form.is_constraint.any():
            is_loose = near.form.is_constraint & (near.states == LOOSE)
            excesses = where(is_loose, near.excesses(centre.blur, are_tight=True), 0)
            if not (excesses <= 0).all():
                raise Refuted("the point breaks a constraint")
            self._slacks = where(near.counts, self._gaps - excesses, 0)
        # Where r ≤ 0, its tangent T is too, so 0 ≥ (r + T + |T|)/2. See `_add_constraints`.
        gaps = shifted(self._slacks * near.multipliers, -near.stage.unit)
        self.gap = 2 * arb(abs(gaps).sum()).abs_upper()
        if not self.gap.is_finite():
            raise Refuted("the point breaks a linear constraint")

    @property
    def is_exact(self) -> bool:
        """Whether the point itself is a minimizer, with exactly these slopes and multipliers."""
        is_rational = self.near.kind is Field.RATIONALS and self.centre.blur == 0
        return is_rational and self.gap == 0 and bool((self.gradient == 0).all())

    @cached_property
    def least_curvature(self) -> arb:
        """σ, or zero. Half of each atom's curvature is used, since a constraint keeps only that."""
        near = self.near
        curvature = Curvature(self.is_moving, near.kind)
        for rows in near.blocks:
            if (rows.moves & near.counts[rows.block.owners]).any():
                self._add_rows(curvature, rows)
        self._add_constraints(curvature)
        return curvature.least_eigenvalue() / 2

    def _add_rows(self, curvature: Curvature, rows: NearRows) -> None:
        near, formula, unit = self.near, rows.formula, self.near.stage.unit
        relative = shifted(rows.reach, -unit) * rows.reach
        if formula.hessian is not None:
            weight = shifted(near.weighted(rows, near.kind.full(formula.length, 1))[:1], -unit)
            curvature.add_constant(rows.scaling, rows.reach, weight)
        # Taylor's theorem, with every curvature within reach.
        is_smooth = rows.of_runs(run_sums(rows.moves & ~rows.is_open, formula.length) > 0)
        m = rows.outer if is_smooth.all() else where(is_smooth, rows.outer, near.kind.number(1))
        if is_smooth.any() and (found := formula.curvature(m)) is not None:
            weights = where(is_smooth, near.weighted(rows, found[0]) * relative, 0)
            curvature.add(rows.scaling, weights, found[1])
        # At a kink h(x) ≥ yᵀx + room·‖x‖²/far, and ‖m + Δ‖² ≥ ‖Δ‖²/2 − ‖m‖². Less is true too.
        if (is_kink := rows.is_open & rows.moves).any():
            weights = near.kind.full(len(m), 1)
            if (room := formula.room(rows.given)) is not None:
                far = run_sums(abs(rows.at_point) + rows.reach, formula.length)
                own = near.weighted(rows, repeated(room / far, formula.length)) * relative
                weights = lesser(weights, own)
            curvature.add(rows.scaling, where(is_kink, weights, 0))

    def _add_constraints(self, curvature: Curvature) -> None:
        """For a tangent T = gᵀd − slack, |T| ≥ T²/far ≥ ((gᵀd)²/2 − slack²)/far, and slack ≤ far."""
        near = self.near
        if (chosen := near.counts & ~near.is_cost).any():
            reach = near.constraint_reach
            force = shifted(near.multipliers * reach, -near.stage.unit)
            weights = lesser(force * reach / (reach + abs(self._slacks)), near.kind.number(1))
            curvature.factors.append(
                Factor(tangents(near, chosen, sqrt(weights)), int(chosen.sum()))
            )

    def distance(self) -> arb:
        """From the point."""
        if not self.least_curvature > 0:
            raise Refuted("the cost is not shown to curve in every direction")
        slope = norm(self.near.in_units(self.gradient, self.is_moving)) / self.least_curvature
        distance = (5 * slope + 3 * (self.gap / self.least_curvature).sqrt()).abs_upper()
        if not distance < 0.25:
            raise TooRough("the inequality does not keep the minimizer within the radius")
        return (distance + self.centre.blur).abs_upper()


def _gaps(rows: NearRows, m: Array) -> Array | None:
    """For each open run: h(m) − yᵀm + room·‖m‖₁, at the centre. It is NaN outside a wall."""
    formula, length = rows.formula, rows.formula.length
    if not rows.is_open.any():
        return None
    index = np.flatnonzero(rows.is_open)
    room = formula.room(rows.given[index])  # type: ignore[index]
    if room is not None and not (room >= 0).all():
        raise Refuted("a slope is not one of its atom's")
    if not (is_loose := ~rows.is_tight[index]).any():
        return None
    index = index[is_loose]
    gaps = formula.h(m[index]) - run_sums(rows.given[index] * m[index], length)  # type: ignore[index]
    if room is not None:
        gaps = gaps + room[is_loose[::length]] * run_sums(abs(m[index]), length)
    return sums(gaps, index[::length] // length, len(m) // length)
