"""The true slopes and multipliers at a minimizer, and what their room proves.

Minimize the cost where all that is tight is zero. The inequality puts that minimizer near the
point. There the gradient that the certificate leaves lies in the span of the basis, so changing the
basis's forces by at most its length over s makes it zero. If the changed slopes are still slopes,
they are optimal. A run with room is then at its kink at every minimizer, and so is *pinned*.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.balls import Array, norm, repeated, sums, where, widened
from ..arithmetic.rounding import ball_power_of_two
from ..program.formula import Refuted
from .certificate import BASIS, FREE, HELD, LOOSE
from .inequality import Inequality
from .neighbourhood import NearRows


class Multipliers:
    """For a minimizer within `distance` of the point. Raises `Refuted` if they are not placed.

    Attributes:
        multipliers, slopes: Balls that hold one optimal set: for each owner, and for each block.
    """

    def __init__(self, inequality: Inequality, distance: arb) -> None:
        self.near = near = inequality.near
        self._centre, self._distance = inequality.centre, distance
        self.multipliers, self.slopes = near.multipliers, [rows.given for rows in near.blocks]
        if inequality.is_exact:
            return
        is_loose = near.form.is_constraint & (near.states == LOOSE)
        if is_loose.any() and (is_loose & (near.counts | ~(near.excesses(distance) < 0))).any():
            raise Refuted("a constraint is neither tight nor slack")
        for rows in near.blocks:
            if (rows.is_open & ~rows.is_tight & ~is_loose[rows.block.owners]).any():
                raise Refuted("a row is neither tight nor away from its kink")
        separation = self._centre.separation
        if self._centre.row_count or len(self._centre.curved):
            gradient = near.moving_gradient(self._slopes)
            residual = norm(near.in_units(gradient, near.stage.roles == FREE))
            self._widen(
                near.kind.number(
                    (residual / separation).abs_upper() * ball_power_of_two(near.stage.unit)
                )
            )

    @cached_property
    def _slopes(self) -> list[Array]:
        return [rows.slopes(rows.within(self._distance)) for rows in self.near.blocks]

    def _widen(self, change: Any) -> None:
        """With no dependent rows, the optimal forces are the only ones, and so need no room."""
        near, are_valid = self.near, True
        if (is_in_basis := near.states == BASIS).any():
            balls = widened(near.multipliers, change / near.constraint_reach)
            self.multipliers = where(is_in_basis, balls, near.multipliers)
            are_valid = bool((self.multipliers > 0)[is_in_basis].all())
        for k, rows in enumerate(near.blocks):
            if rows.is_in_basis.any():
                owners = self.multipliers[rows.block.owners]
                if not (owners > 0)[rows.is_in_basis].all():
                    raise Refuted("a row of the basis is in a constraint that may have no force")
                spread = change / (
                    rows.reach * rows.weights * where(rows.is_in_basis, owners, near.kind.number(1))
                )
                self.slopes[k] = where(rows.is_in_basis, widened(rows.given, spread), rows.given)
                are_valid &= bool(self._has_room(rows, self.slopes[k])[rows.is_in_basis].all())
        if self._centre.has_dependents and not are_valid:
            raise Refuted("the basis has too little room")

    @staticmethod
    def _has_room(rows: NearRows, slopes: Array) -> Any:
        room = rows.formula.room(slopes)
        return np.ones(len(slopes), dtype=bool) if room is None else rows.of_runs(room > 0)

    @cached_property
    def pinned(self) -> list[Any]:
        """For each block: the rows that are zero at every minimizer."""
        return [
            rows.is_open & (self.multipliers > 0)[rows.block.owners] & self._has_room(rows, slopes)
            if rows.is_open.any()
            else rows.is_open
            for rows, slopes in zip(self.near.blocks, self.slopes, strict=True)
        ]

    def require_held(self, is_held: Any) -> None:
        """What is left of each held variable's slope must be within the room of its own rows."""
        near = self.near
        capacity, slopes = near.kind.full(near.form.size), []
        for rows, own, given, pinned in zip(
            near.blocks, self._slopes, self.slopes, self.pinned, strict=True
        ):
            slopes.append(where(rows.is_in_basis, given, own) if rows.is_in_basis.any() else own)
            if (
                rows.block.rows.is_lone
                and pinned.any()
                and (room := rows.formula.room(given)) is not None
            ):
                length = rows.formula.length
                shares = repeated(room, length) * abs(near.kind.of(rows.block.rows.entries.values))
                shares = shares if length == 1 else shares * near.kind.number(arb(length).rsqrt())
                forces = where(pinned, near.weighted(rows, shares, self.multipliers), 0)
                capacity = capacity + sums(forces, rows.scaling.targets, near.form.size)
        gradient = near.gradient(slopes, self.multipliers)
        if not (capacity > abs(gradient))[is_held].all():
            raise Refuted("a held variable's slope may be too great for what holds it")


def needs_holding(inequality: Inequality) -> Any:
    """The held variables that no equality fixes."""
    is_held = inequality.near.stage.roles == HELD
    for rows in inequality.near.blocks:
        if rows.block.rows.is_lone and rows.formula.is_constraint and not rows.formula.pieces:
            is_held[rows.scaling.targets] = False
    return is_held
