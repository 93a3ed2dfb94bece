"""What one stage proves about the minimizers of one form."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, shifted, where, widened
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided
from ..program.form import Block, Form
from ..program.formula import Refuted
from .centre import Centre
from .certificate import BALANCED, FREE, HELD, LOOSE, PARKED, Stage
from .flats import Flat
from .inequality import Inequality
from .multipliers import Multipliers, needs_holding
from .neighbourhood import NearRows, Neighbourhood
from .null_directions import FixedRows


class Placement:
    """Making one checks the stage, and raises `Refuted` if it fails.

    Attributes:
        distance: Some minimizer is so near the point. With `has_hull` and nothing parked, all are.
        is_exact: The point is a minimizer, and the certificate's multipliers are optimal.
        multipliers: Optimal ones, if they are placed.
        has_hull: No other minimizer has the parked variables where the point has them.
    """

    def __init__(self, form: Form, stage: Stage) -> None:
        self.form, self.stage = form, stage
        with precision(stage.bits), np.errstate(all="ignore"):
            try:
                self._check()
            except Undecided:
                raise Refuted("a number that must be exact is not") from None

    def _check(self) -> None:
        self.near = near = Neighbourhood(self.form, self.stage)
        self.centre = Centre(near)
        self._inequality = inequality = Inequality(near, self.centre)
        self.is_exact = inequality.is_exact
        self.distance = arb(0) if self.is_exact else inequality.distance()

        self.multipliers: Multipliers | None = None
        is_held = needs_holding(inequality)
        with suppress(*([] if is_held.any() else [Refuted])):
            self.multipliers = Multipliers(inequality, self.distance)
            if is_held.any():
                self.multipliers.require_held(is_held)
        self.has_hull = self._is_isolated() and self._has_null_directions()
        if not (self.has_hull or self.is_exact or np.isin(self.stage.roles, (FREE, HELD)).all()):
            raise Refuted("the parked and balanced variables are not shown to be so")

    @cached_property
    def pinned(self) -> list[Any]:
        """For each block: the rows that are zero at every minimizer."""
        if self.multipliers is not None:
            return self.multipliers.pinned
        return [
            rows.is_open & (rows.formula.is_constraint and not rows.formula.pieces)
            for rows in self.near.blocks
        ]

    def _is_isolated(self) -> bool:
        """Between two minimizers the cost is constant, and so is all that is pinned. H, which is
        definite, must then have had its curvature from nothing else."""
        near, found = self.near, self.multipliers
        if near.counts[1:].any() and (
            found is None or (near.counts & ~(found.multipliers > 0)).any()
        ):
            return False
        for rows, pinned in zip(near.blocks, self.pinned, strict=True):
            doubtful = rows.is_open & rows.moves & ~pinned & near.counts[rows.block.owners]
            if (
                doubtful.any()
                and not rows.of_runs(rows.formula.room(rows.given) <= 0)[doubtful].all()
            ):  # type: ignore[operator]
                return False
        return bool(self._inequality.least_curvature > 0)

    # Directions along which nothing changes.

    @cached_property
    def binding(self) -> Any:
        """The cost, and the constraints that may reach their limits."""
        near = self.near
        if not near.form.is_constraint.any():
            return near.is_cost
        return near.is_cost | (near.form.is_constraint & ~(near.excesses(self.distance) < 0))

    def binding_at(self, owner: int) -> bool:
        """False only if the constraint is slack at the minimizer."""
        with precision(self.stage.bits), np.errstate(all="ignore"):
            return bool(self.binding[owner])

    def has_basis(self) -> bool:
        """Whether every row that may be at a kink follows from an independent basis."""
        near = self.near
        with precision(self.stage.bits), np.errstate(all="ignore"), suppress(Refuted, Undecided):
            is_loose = any(
                (r.is_open & ~r.is_tight & self.binding[r.block.owners]).any() for r in near.blocks
            )
            if not is_loose and not (self.binding & ~near.is_cost & (near.states == LOOSE)).any():
                return bool(self.centre.separation > 0)
        return False

    def in_form(self, form: Form) -> Placement:
        """The same minimizer, with the rows of a form that has it too. No row is tight."""
        if form is self.form:
            return self
        other, kind = copy(self), self.stage.field
        slopes = [kind.full(block.count) for block in form.blocks]
        states = [np.full(block.count, LOOSE) for block in form.blocks]
        other.form, other.stage = form, replace(self.stage, slopes=slopes, row_states=states)
        with precision(self.stage.bits), np.errstate(all="ignore"):
            other.near = Neighbourhood(form, other.stage)
        vars(other).pop("binding", None)
        return other

    def _has_null_directions(self) -> bool:
        """Each parked or balanced variable has one, if the fixed rows have no more rank than the
        free variables give them. H shows that those give them their number."""
        roles = self.stage.roles
        if np.isin(roles, (FREE, HELD)).all():
            return True
        fixed = FixedRows(self.near, self.binding, roles != HELD, roles == BALANCED)
        return fixed.has_null_directions(int(np.isin(roles, (PARKED, BALANCED)).sum()))

    @cached_property
    def is_unique(self) -> bool | None:
        """Whether all minimizers agree in the variables of the answer."""
        is_parked, is_counted = self.stage.roles == PARKED, self.form.is_counted
        if not self.has_hull:
            return None
        if not is_parked.any() or (is_parked & is_counted).any():
            return not is_parked.any()
        others = ~is_counted & (self.stage.roles != HELD)
        with precision(self.stage.bits):
            return FixedRows(self.near, self.binding, others).has_null_directions(
                int(is_parked.sum())
            )

    # The numbers at the minimizer.

    @cached_property
    def is_known(self) -> Any:
        """For each variable: whether the point has its value exactly."""
        return (self.stage.roles != FREE) | bool(self.distance == 0)

    def enclosure(self) -> Array:
        stage = self.stage
        if self.is_known.all():
            return stage.point
        with precision(stage.bits):
            spread = shifted(stage.field.full(self.form.size, self.distance), stage.radii)
            return where(self.is_known, stage.point, widened(stage.point, spread))

    def slopes(self) -> list[Array]:
        """For each block: balls for its slopes at the minimizer, with the certificate's at a kink."""
        with precision(self.stage.bits), np.errstate(all="ignore"):
            return [rows.slopes(rows.within(self.distance)) for rows in self.near.blocks]

    def _rows_of(self, block: Block) -> tuple[NearRows, Any]:
        """And those of them that are pinned."""
        for rows, pinned in zip(self.near.blocks, self.pinned, strict=True):
            if rows.block.rows is block.rows and np.array_equal(
                rows.block.variables, block.variables
            ):
                return rows.as_part_of(block), pinned
        return NearRows(block, self.stage), np.zeros(block.count, dtype=bool)

    def value(self, blocks: Sequence[Block]) -> arb:
        """A ball that holds their sum, without any walls."""
        with precision(self.stage.bits), np.errstate(all="ignore"):
            value = arb(0)
            for rows, pinned in (self._rows_of(b) for b in blocks if not b.formula.is_constraint):
                heights = rows.heights(rows.within(self.distance), pinned)
                value += (heights * rows.weights[:: rows.formula.length]).sum()
            return value

    @cached_property
    def _flat(self) -> Flat:
        """That of the pinned rows whose levels are rational. The minimizer is on it."""
        pairs = zip(self.near.blocks, self.pinned, strict=True)
        zero = [pinned & rows.block.rows.has_rational_level for rows, pinned in pairs]
        return Flat(self.near, ~self.is_known, zero)

    def exact_entry(self, j: int) -> fmpq | None:
        with precision(self.stage.bits):
            return self.near.exact_point([j])[0] if self.is_known[j] else self._flat.entry(j)

    def exact_value(self, blocks: Sequence[Block]) -> Number | None:
        """The same as an exact number, if the pinned rows and the known variables decide it."""
        with precision(self.stage.bits), np.errstate(all="ignore"):
            parts = [self._rows_of(block) for block in blocks if not block.formula.is_constraint]
            has_rows = any(pinned.any() for pinned in self.pinned)
            is_known = not any(
                rows.block.rows.have(~self.is_known[rows.block.variables]).any()
                for rows, _ in parts
            )
            return (
                self._flat.value((rows, ~pinned) for rows, pinned in parts)
                if has_rows or is_known
                else None
            )
