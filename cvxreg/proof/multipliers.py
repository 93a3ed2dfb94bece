"""The true slopes and multipliers at a minimizer, and what their room proves.

A *force* is a row's slope, times its weight and its owner's multiplier. At a minimizer the forces
of the basis cancel the gradient that the certificate leaves, so they differ from the certificate's
by at most that gradient's length over the basis's s. This is shown in one of two ways:

- If nothing tight depends on the basis, then optimal forces exist, and there are no others.
- Otherwise, minimize where all that is tight is zero. The inequality puts that point near, and
  forces of the basis make it stationary. It is a minimizer if they are all valid, which room shows.

A run whose optimal slope has room is at its kink at every minimizer, and so is *pinned*.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.balls import Array, are_zero, norm, repeated, sums, where, widened
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ball_power_of_two
from ..program.formula import Refuted
from .certificate import BASIS, LOOSE
from .inequality import Inequality
from .neighbourhood import NearRows


class Multipliers:
    """For a minimizer within `distance` of the point. Raises `Refuted` if they are not placed.

    If `cancelling` rows are given, the forces of just those differ from the certificate's. They
    must then be valid ones, which is what makes the point a minimizer.

    Attributes:
        multipliers, slopes: Balls that hold one optimal set: for each owner, and for each block.
    """

    def __init__(
        self,
        inequality: Inequality,
        distance: arb,
        binding: Any,
        cancelling: list[Any] | None = None,
    ) -> None:
        near, centre = inequality.near, inequality.centre
        self._near, self._distance, self.multipliers = near, distance, near.multipliers
        self._basis = cancelling or [rows.is_in_basis for rows in near.blocks]
        self._curved = (near.states == BASIS) & (cancelling is None)
        if inequality.is_exact:
            return
        is_loose = near.form.is_constraint & (near.states == LOOSE)
        if (is_loose & (near.counts | binding)).any():
            raise Refuted("a constraint is neither tight nor slack")
        for rows in near.blocks:
            if (rows.is_open & ~rows.is_tight & ~is_loose[rows.block.owners]).any():
                raise Refuted("a row is neither tight nor away from its kink")
        separation = centre.least_singular_value if cancelling else centre.separation
        if centre.size:
            residual = norm(near.in_units(near.gradient(self.slopes), centre.is_free))
            change = (residual / separation).abs_upper() * ball_power_of_two(near.stage.unit)
            self._widen(near.kind.number(change))
            if (cancelling or centre.has_dependents()) and not self._are_valid():
                raise Refuted("the basis has too little room")

    @cached_property
    def slopes(self) -> list[Array]:
        with precision(self._near.stage.bits), np.errstate(all="ignore"):
            return [rows.slopes(self._distance) for rows in self._near.blocks]

    def _widen(self, change: Any) -> None:
        """No force of the basis, times its reach, is off by more than `change`."""
        near = self._near
        if self._curved.any():
            balls = widened(near.multipliers, change / near.constraint_reach)
            self.multipliers = where(self._curved, balls, near.multipliers)
        for k, (rows, basis) in enumerate(zip(near.blocks, self._basis, strict=True)):
            if basis.any():
                own = where(basis, self.multipliers[rows.block.owners], near.kind.number(1))
                if not (own > 0).all():
                    raise Refuted("a row of the basis is in a constraint that may have no force")
                balls = widened(rows.given, change / (rows.reach * rows.weights * own))
                self.slopes[k] = where(basis, balls, self.slopes[k])

    def _are_valid(self) -> bool:
        pairs = zip(self._basis, self.pinned, strict=True)
        have_room = all(pinned[basis].all() for basis, pinned in pairs)
        return have_room and self.are_positive[self._curved].all()

    @cached_property
    def are_positive(self) -> Any:
        """For each owner: whether its multiplier surely is."""
        return self.multipliers > 0

    @cached_property
    def _rooms(self) -> list[Array | None]:
        """For each run of a block that has open rows. None is ∞."""
        return [
            rows.formula.room(self.slopes[k]) if rows.is_open.any() else None
            for k, rows in enumerate(self._near.blocks)
        ]

    @cached_property
    def pinned(self) -> list[Any]:
        """For each block: the rows that are zero at every minimizer."""
        found = []
        for rows, room in zip(self._near.blocks, self._rooms, strict=True):
            has_force = rows.is_open & self.are_positive[rows.block.owners]
            found.append(has_force if room is None else has_force & rows.of_runs(room > 0))
        return found

    def _forces(self, rows: NearRows, slopes: Array) -> Array:
        forces = slopes * rows.weights
        if rows.block.is_in_cost:
            return forces
        # A constraint with no force may be at the edge of its domain, where it has no slope.
        own = self.multipliers[rows.block.owners]
        return where(~are_zero(own), forces * own, 0)

    def require_held(self, is_held: Any) -> None:
        """What is left of each held variable's slope must be less than the room of its own rows.

        Then the Lagrangian rises if the variable moves. For a run of n rows, ‖m‖ ≥ Σ|mᵢ|/√n.
        """
        near = self._near
        capacity = near.kind.full(near.form.size)
        for rows, room, pinned in zip(near.blocks, self._rooms, self.pinned, strict=True):
            affine, length = rows.block.rows, rows.formula.length
            if affine.is_lone and room is not None:
                if length > 1:
                    room = repeated(room * near.kind.number(arb(length).rsqrt()), length)
                shares = self._forces(rows, room * abs(near.kind.of(affine.entries.values)))
                capacity = capacity + sums(
                    where(pinned, shares, 0), rows.scaling.targets, near.form.size
                )
        forces, nothing = map(self._forces, near.blocks, self.slopes), np.zeros_like(is_held)
        gradient = near.form.gradient(forces, near.kind, sharp=nothing)
        if not (capacity > abs(gradient))[is_held].all():
            raise Refuted("a held variable's slope may be too great for what holds it")
