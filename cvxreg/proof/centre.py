"""The centre of a stage: a point near the given one, at which all that is tight is exactly zero.

If the Jacobian of some equations has no singular value below s throughout a ball, then they have a
solution within ‖residual‖/s of its middle (Graves). Just the free variables move to reach it.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic import vectors
from ..arithmetic.balls import Array, Field, norm, run_sums, where
from ..arithmetic.real import sign, total
from ..program.formula import Refuted, TooRough
from ..program.values import exact_sum
from .certificate import BASIS, FREE, LOOSE, TIGHT
from .curvature import Factor, Part, least_singular_value, places_of
from .flats import Flat
from .neighbourhood import NearRows, Neighbourhood


class Centre:
    """`blur` bounds its distance from the point."""

    def __init__(self, near: Neighbourhood) -> None:
        self.near, self.is_free = near, near.stage.roles == FREE
        self.places = places_of(self.is_free)
        self.row_count = sum(int(rows.is_in_basis.sum()) for rows in near.blocks)
        self.curved = np.flatnonzero(near.states == BASIS)
        #: Whether anything that moves is tight without being in the basis. None until that is known.
        self.has_dependents = False
        self.blur = arb(0)
        if not self._is_at_point():
            self.blur = (self._residual() / self.separation).upper()
            if not self.blur < 0.25:
                raise TooRough("the point is too far from the rows that it calls tight")

    def _is_at_point(self) -> bool:
        near = self.near
        if near.kind is not Field.RATIONALS:
            return False
        if not all((rows.at_point[rows.is_tight] == 0).all() for rows in near.blocks):
            return False
        return all(self._is_zero(k) for k in np.flatnonzero(near.states != LOOSE).tolist())

    def _is_zero(self, owner: int) -> bool:
        values = [
            exact_sum(rows.block, rows.block.owners == owner, rows.at_point)
            for rows in self.near.blocks
        ]
        return not any(value is None for value in values) and not sign(total(values))  # type: ignore[arg-type]

    def _residual(self) -> arb:
        """Of the basis, with each equation over its reach."""
        near, size = self.near, arb(0)
        for rows in near.blocks:
            index = np.flatnonzero(rows.is_in_basis)
            size += norm(rows.at_point[index] / rows.reach[index]) if len(index) else 0
        if len(self.curved):
            heights = (None if r.block.is_in_cost else _smoothed(r) for r in near.blocks)
            excesses = near.form.totals(heights, near.kind)[self.curved]
            size += norm(excesses / near.constraint_reach[self.curved])
        return size

    @cached_property
    def separation(self) -> arb:
        """The s of the basis. It also proves that all else that is tight follows from the basis."""
        near, parts, count = self.near, [], 0
        for rows in near.blocks:
            if (rows.is_open & ~rows.is_tight & (near.states[rows.block.owners] != LOOSE)).any():
                raise Refuted("a tight constraint has a row that may be at a kink")
            if rows.is_in_basis.any():
                targets = count + np.maximum(np.cumsum(rows.is_in_basis) - 1, 0)
                parts.append(Part(rows.scaling, near.kind.of(rows.is_in_basis * 1.0), targets))
                count += int(rows.is_in_basis.sum())
        parts += tangents(near, near.states == BASIS, near.kind.full(near.form.functions, 1), count)
        jacobian = Factor(parts, count + len(self.curved))
        least = least_singular_value(jacobian, self.places, near.kind) if parts else arb(1)
        if not least > 0:
            raise Refuted("the basis is not independent")
        self._require_dependents()
        return least

    def _require_dependents(self) -> None:
        """With their constant terms, the tight rows have no greater rank than the basis has."""
        near, others = self.near, np.flatnonzero(self.near.states == TIGHT).tolist()
        for rows in (each for each in near.blocks if each.is_tight.any()):
            is_free = rows.block.rows.have(self.is_free[rows.block.variables])
            if (rows.is_in_basis & ~is_free).any() or not self._are_zero(
                rows, rows.is_tight & ~is_free
            ):
                raise Refuted("a row that no free variable moves is not tight")
            in_free_run = rows.of_runs(run_sums(is_free, rows.formula.length) > 0)
            self.has_dependents |= bool((rows.is_tight & in_free_run & ~rows.is_in_basis).any())
        if not (self.has_dependents or others):
            return
        # A row whose level is a mere ball can be in the basis, but nothing can follow from it.
        exact = [
            rows.is_tight & (~rows.is_in_basis | rows.block.rows.has_rational_level)
            for rows in near.blocks
        ]
        flat = Flat(near, self.is_free, exact)
        if flat.rank > sum(
            (own & rows.is_in_basis).sum() for rows, own in zip(near.blocks, exact, strict=True)
        ):
            raise Refuted("the tight rows do not all follow from the basis")
        for k in others:
            parts = [(rows, (rows.block.owners == k) & ~rows.is_tight) for rows in near.blocks]
            if (value := flat.value(parts)) is None or sign(value):
                raise Refuted("a tight constraint does not follow from the rows of the basis")
            self.has_dependents |= any(
                (b.owners == k)[b.rows.have(self.is_free[b.variables])].any()
                for b in near.form.blocks
            )

    def _are_zero(self, rows: NearRows, chosen: Any) -> bool:
        if not chosen.any():
            return True
        block, point = rows.block, self.near.stage.point[rows.block.variables]
        has_terms = block.rows.have(~((point >= 0) & (point <= 0))) | vectors.are_non_zero(
            block.rows.levels
        )
        index = np.flatnonzero(chosen & has_terms)
        return not len(index) or bool(
            (self.near.exact_rows(block, index, ~self.is_free) == 0).all()
        )


def _smoothed(rows: NearRows) -> Array:
    """h at the point, with each tight run on its tangent. That is the same where it is zero."""
    heights, length = rows.heights(rows.at_point), rows.formula.length
    if not rows.is_tight.any():
        return heights
    return where(~rows.is_tight[::length], heights, run_sums(rows.given * rows.at_point, length))


def tangents(near: Neighbourhood, chosen: Any, factors: Array, first: int = 0) -> list[Part]:
    """A row for each constraint of a mask, from number `first`: factor·gradient/reach."""
    parts, targets = [], first + np.maximum(places_of(chosen), 0)
    for rows, own in zip(near.blocks, near.outer_slopes if chosen.any() else (), strict=False):
        owners = rows.block.owners
        if own is not None and chosen[owners].any():
            shares = own * rows.reach * (factors / near.constraint_reach)[owners]
            parts.append(Part(rows.scaling, where(chosen[owners], shares, 0), targets[owners]))
    return parts
