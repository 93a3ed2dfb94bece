"""A form near the point of a stage: the balls that hold its rows, slopes and values there.

A *distance* is a Euclidean one, with each variable in its unit. Held variables do not move.
"""

from __future__ import annotations

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.balls import Array, Field, are_zero, field_of, run_sums, shifted, sums, where, widened
from ..arithmetic.deadline import check_time
from ..arithmetic.rounding import ZERO, Integers
from ..program.form import COST, Block, Form
from ..program.formula import Refuted
from .certificate import BASIS, HELD, LOOSE, Stage
from .curvature import Reach

_ONE = arb(1)


class NearRows:
    """One block's rows.

    Attributes:
        is_tight: Whether each row is claimed to be zero at the centre.
        is_open: Whether its run may be at the kink, within a distance of 1.
    """

    def __init__(
        self,
        block: Block,
        stage: Stage,
        slopes: Array | None = None,
        states: Integers | None = None,
    ) -> None:
        check_time()
        self.block, self.formula, self.kind = block, block.formula, stage.field
        self.weights, moving = block.weights(stage.field), stage.roles != HELD
        self.at_point = block.rows.at(stage.point[block.variables])
        self.scaling = Reach(block, stage.radii, moving)
        self.moves = block.rows.have(moving[block.variables])
        self.reach = self.scaling.of_rows(stage.field)
        self.is_tight = self.is_open = self.is_in_basis = np.zeros(block.count, dtype=bool)
        self.given = slopes
        if block.formula.has_kink and slopes is not None and states is not None:
            _require_array(slopes, stage.field, block.count)
            self.is_tight = self.of_runs(run_sums(states == LOOSE, block.formula.length) == 0)
            self.is_in_basis = self.is_tight & (states == BASIS)
            self.is_open = self.is_tight | ~self.of_runs(block.formula.is_off_kink(self.outer))

    def as_part_of(self, block: Block) -> NearRows:
        """The same rows, under another block's atom and weights."""
        other = copy(self)
        other.block, other.formula, other.weights = block, block.formula, block.weights(self.kind)
        return other

    def of_runs(self, chosen: Any) -> Any:
        return np.repeat(chosen, self.formula.length)

    def within(self, distance: arb) -> Array:
        if distance == 0 or not self.moves.any():
            return self.at_point
        spread = self.reach if distance is _ONE else self.reach * self.kind.number(distance)
        return where(self.moves, widened(self.at_point, spread), self.at_point)

    @cached_property
    def outer(self) -> Array:
        return self.within(_ONE)

    def slopes(self, m: Array, given: Array | None = None) -> Array:
        """The gradient of h at m; and for an open row, the certificate's slope or that `given`."""
        if not self.is_open.any():
            return self.formula.slope(m)
        smooth = self.formula.slope(where(~self.is_open, m, self.kind.number(1)))
        return where(self.is_open, self.given if given is None else given, smooth)

    def heights(self, m: Array, zero: Any = None) -> Array:
        """h for each run, where the rows of the mask `zero` are known to be so."""
        return self.formula.h(m if zero is None or not zero.any() else where(~zero, m, 0))


class Neighbourhood:
    def __init__(self, form: Form, stage: Stage) -> None:
        counts = len(stage.roles), len(stage.radii), len(stage.slopes), len(stage.row_states)
        if counts != (form.size, form.size, len(form.blocks), len(form.blocks)):
            raise Refuted("the certificate is not one for a program of this size")
        _require_array(stage.point, stage.field, form.size)
        _require_array(stage.multipliers, stage.field, form.functions)
        for block, slopes, states in zip(form.blocks, stage.slopes, stage.row_states, strict=True):
            if block.formula.has_kink and (slopes is None or np.shape(states) != (block.count,)):
                raise Refuted("a block has more or fewer slopes than rows")
        if len(stage.constraint_states) != form.functions or not (stage.multipliers >= 0).all():
            raise Refuted("a multiplier is missing or negative")
        self.form, self.stage, self.kind = form, stage, stage.field
        given = zip(form.blocks, stage.slopes, stage.row_states, strict=True)
        self.blocks = [NearRows(block, stage, slopes, states) for block, slopes, states in given]
        self.is_cost = np.arange(form.functions) == COST
        self.states = np.where(form.is_constraint, stage.constraint_states, LOOSE)
        own = where(form.is_constraint, stage.multipliers, 0)
        self.multipliers = where(~self.is_cost, own, self.kind.number(1))
        #: For each owner: whether its multiplier is positive.
        self.counts = self.multipliers > 0

    def weighted(self, rows: NearRows, values: Array, multipliers: Array | None = None) -> Array:
        """Each row's value, times its weight and its owner's multiplier."""
        values, owners = values * rows.weights, rows.block.owners
        if rows.block.is_in_cost:
            return values
        if multipliers is not None:
            return where(~are_zero(multipliers)[owners], values * multipliers[owners], 0)
        return where(self.counts[owners], values * self.multipliers[owners], 0)

    def gradient(self, slopes: list[Array], multipliers: Array | None = None) -> Array:
        """Of the Lagrangian, for all the variables."""
        pairs = zip(self.blocks, slopes, strict=True)
        return self.form.gradient((self.weighted(*pair, multipliers) for pair in pairs), self.kind)

    def moving_gradient(self, slopes: list[Array]) -> Array:
        """The same with zero for a held variable, whose rows' slopes may be infinite."""
        pairs, wanted = zip(self.blocks, slopes, strict=True), self.stage.roles != HELD
        forces = (where(rows.moves, self.weighted(rows, own), 0) for rows, own in pairs)
        return where(wanted, self.form.gradient(forces, self.kind, wanted), 0)

    def in_units(self, gradient: Array, chosen: Any) -> Array:
        index = np.flatnonzero(chosen)
        return shifted(gradient[index], self.stage.radii[index] - self.stage.unit)

    def excesses(self, distance: arb, are_tight: bool = False) -> Array:
        """Each constraint's values within this distance; of those where the tight rows are zero."""
        heights = (
            None
            if rows.block.is_in_cost
            else rows.heights(rows.within(distance), rows.is_tight if are_tight else None)
            for rows in self.blocks
        )
        return self.form.totals(heights, self.kind)

    @cached_property
    def outer_slopes(self) -> list[Array | None]:
        """Within a distance of 1, for the blocks of the constraints, times their weights."""
        return [
            None
            if rows.block.is_in_cost
            else where(rows.moves, rows.slopes(rows.outer), 0) * rows.weights
            for rows in self.blocks
        ]

    @cached_property
    def constraint_reach(self) -> Array:
        """For each owner: a positive number that bounds how far its tangent moves."""
        total = self.kind.full(self.form.functions)
        for rows, own in zip(self.blocks, self.outer_slopes, strict=True):
            if own is not None:
                total = total + sums(abs(own) * rows.reach, rows.block.owners, self.form.functions)
        tops = (ball.abs_upper() for ball in Field.BALLS.of(total))
        return self.kind.of(np.fromiter((top if top > 0 else _ONE for top in tops), object))

    def exact_point(self, variables: Integers) -> Array:
        return Field.RATIONALS.of(self.stage.point[variables])

    def exact_rows(self, block: Block, index: Integers, chosen: Any) -> Array:
        """These rows, exactly, with the variables of a mask at the point and the others at zero."""
        point = self.stage.point[block.variables]
        used = np.flatnonzero(chosen[block.variables] & ~((point >= 0) & (point <= 0)))
        values = np.full(len(block.variables), ZERO)
        values[used] = self.exact_point(block.variables[used])
        return block.rows.take(index).at(values)


def _require_array(values: Array, kind: Field, size: int) -> None:
    """Its numbers must be exact, since they are used both as balls and as rationals."""
    if kind is Field.DOUBLES:
        is_right = field_of(values) is kind and not values.radius.any()
        is_right = is_right and (np.abs(values.low) <= 2.0**-53 * np.abs(values.high)).all()
    else:
        is_right = kind is not Field.FLOATS and getattr(values, "dtype", None) == object
        is_right = is_right and not any(type(x) is arb and not x.is_exact() for x in values)
    if not is_right or len(values) != size:
        raise Refuted("a certificate's numbers are not exact, or are too many or too few")
