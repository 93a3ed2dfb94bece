"""The centre of a stage: a point near the given one, at which all that is tight is exactly zero.

If the Jacobian of some equations has no singular value below s throughout a ball, then they have a
solution within ‖residual‖/s of its middle (Graves). The equations are those of the basis, each over
its reach, and just the free variables move. All else that is tight must follow from them exactly.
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
from .affine_sets import AffineSet
from .certificate import BASIS, FREE, LOOSE, TIGHT
from .neighbourhood import NearRows, Neighbourhood
from .reach import Factor, Part, places_of
from .spectrum import least_singular_value


class Centre:
    """Making one proves that it exists.

    Attributes:
        blur: A bound on its distance from the point.
        size: The number of rows and constraints in the basis.
    """

    def __init__(self, near: Neighbourhood) -> None:
        self.near, self.is_free = near, near.stage.roles == FREE
        self._curved = near.states == BASIS
        self.size = int(self._curved.sum() + sum(rows.is_in_basis.sum() for rows in near.blocks))
        self.blur = arb(0)
        if not self._is_at_point():
            self.blur = (self._residual() / self.separation).upper()
            if not self.blur < 0.25:
                raise TooRough("the point is too far from the rows that it calls tight")

    def _is_at_point(self) -> bool:
        near = self.near
        return (
            near.kind is Field.RATIONALS
            and all((rows.at_point[rows.is_tight] == 0).all() for rows in near.blocks)
            and all(map(self._is_at_limit, np.flatnonzero(near.states != LOOSE).tolist()))
        )

    def _is_at_limit(self, owner: int) -> bool:
        values = []
        for rows in self.near.blocks:
            value = exact_sum(rows.block, rows.block.owners == owner, rows.at_point)
            if value is None:
                return False
            values.append(value)
        return sign(total(values)) == 0

    def _residual(self) -> arb:
        near, size = self.near, arb(0)
        for rows in near.blocks:
            if rows.is_in_basis.any():
                size += norm(rows.at_point[rows.is_in_basis] / rows.reach[rows.is_in_basis])
        if self._curved.any():
            heights = (None if rows.block.is_in_cost else _smoothed(rows) for rows in near.blocks)
            excesses = near.form.totals(heights, near.kind)
            size += norm(excesses[self._curved] / near.constraint_reach[self._curved])
        return size

    @cached_property
    def separation(self) -> arb:
        """The s of the basis. It also proves that all else that is tight follows from the basis."""
        least = self.least_singular_value
        self._require_others_to_follow()
        return least

    @cached_property
    def least_singular_value(self) -> arb:
        near, parts, count = self.near, [], 0
        for rows in near.blocks:
            if (rows.is_open & ~rows.is_tight & (near.states[rows.block.owners] != LOOSE)).any():
                raise TooRough("a tight constraint has a row that may be at a kink")
            if rows.is_in_basis.any():
                targets = count + np.maximum(places_of(rows.is_in_basis), 0)
                parts.append(Part(rows.scaling, near.kind.of(rows.is_in_basis * 1.0), targets))
                count += int(rows.is_in_basis.sum())
        if self._curved.any():
            parts += tangents(near, self._curved, near.kind.full(near.form.functions, 1), count)
        least = arb(1)
        if parts:
            least = least_singular_value(Factor(parts, self.size), self.is_free, near.kind)
        if not least > 0:
            raise Refuted("the basis is not independent")
        return least

    def _require_others_to_follow(self) -> None:
        near, others = self.near, np.flatnonzero(self.near.states == TIGHT).tolist()
        has_spare_rows = False
        for rows in near.blocks:
            if rows.is_tight.any():
                is_free = rows.have(self.is_free)
                if not self._are_zero(rows, rows.is_tight & ~is_free):
                    raise Refuted("a row that no free variable moves is not tight")
                has_spare_rows |= (rows.is_tight & is_free & ~rows.is_in_basis).any()
        if not (has_spare_rows or others):
            return
        # With their constant terms, the tight rows may have no more rank than the basis has. A row
        # whose level is not rational can be in the basis, but nothing can follow from it.
        zero, rank = [], 0
        for rows in near.blocks:
            is_rational = rows.is_in_basis & rows.block.rows.has_rational_level
            zero.append(is_rational | (rows.is_tight & ~rows.is_in_basis))
            rank += is_rational.sum()
        solutions = AffineSet(near, self.is_free, zero)
        if solutions.rank > rank:
            raise Refuted("the tight rows do not all follow from the basis")
        for k in others:
            value = solutions.value(
                (rows, (rows.block.owners == k) & ~rows.is_tight) for rows in near.blocks
            )
            if value is None or sign(value) != 0:
                raise Refuted("a tight constraint does not follow from the rows of the basis")

    def _are_zero(self, rows: NearRows, chosen: Any) -> bool:
        """Of rows that have no free variable. Most have no term that is not zero."""
        if not chosen.any():
            return True
        near, block = self.near, rows.block
        has_terms = rows.have(near.is_non_zero) | vectors.are_non_zero(block.rows.levels)
        index = np.flatnonzero(chosen & has_terms)
        return not len(index) or (near.exact_rows(block, index, ~self.is_free) == 0).all()

    def has_dependents(self) -> bool:
        """Whether a run or a constraint that a free variable moves is tight outside the basis."""
        for rows in self.near.blocks:
            is_outside = rows.is_tight & ~rows.is_in_basis
            is_outside |= self.near.states[rows.block.owners] == TIGHT
            if is_outside.any() and (is_outside & rows.whole_runs(rows.have(self.is_free))).any():
                return True
        return False


def _smoothed(rows: NearRows) -> Array:
    """h at the point, with each tight run on its tangent. That is smooth, and h at the centre."""
    heights, length = rows.formula.h(rows.at_point), rows.formula.length
    if not rows.is_tight.any():
        return heights
    return where(~rows.is_tight[::length], heights, run_sums(rows.given * rows.at_point, length))


def tangents(near: Neighbourhood, chosen: Any, factors: Array, first: int = 0) -> list[Part]:
    """A row for each constraint of a mask, from number `first`: factor·gradient/reach."""
    targets, factors = first + np.maximum(places_of(chosen), 0), factors / near.constraint_reach
    parts = []
    for rows, shares in near.constraint_shares:
        owners = rows.block.owners
        if chosen[owners].any():
            own = where(chosen[owners], shares * factors[owners], 0)
            parts.append(Part(rows.scaling, own, targets[owners]))
    return parts
