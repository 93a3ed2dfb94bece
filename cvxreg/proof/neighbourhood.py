"""A form near the point of a stage: the balls that hold its rows, slopes and values there.

A *distance* is a Euclidean one, with each variable in its unit. Held variables do not move. A row's
*reach* bounds how far the row moves within a distance of 1.
"""

from __future__ import annotations

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.balls import (
    Array,
    Field,
    are_zero,
    array,
    run_sums,
    shifted,
    sums,
    where,
    widened,
)
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ZERO, Integers
from ..limits.deadline import check_time
from ..program.form import COST, Block, Form
from .certificate import BASIS, HELD, LOOSE, Stage
from .reach import Reach
from .shapes import require_shape

_ONE = arb(1)


class NearRows:
    """One block's rows.

    Attributes:
        given: The certificate's slopes, if it has any for this block.
        moves: Whether each row has a variable that is not held.
        is_tight: Whether each row's whole run is claimed to be zero at the centre.
    """

    def __init__(self, block: Block, stage: Stage, given: Array = None, states: Any = None) -> None:
        check_time()
        self.block, self.formula, self.kind = block, block.formula, stage.field
        self.weights, self.given = block.weights(stage.field), given
        self._point, self._bits = stage.point[block.variables], stage.bits
        is_moving = stage.roles != HELD
        self.moves, self.scaling = self.have(is_moving), Reach(block, stage.radii, is_moving)
        self.reach = self.scaling.of_rows(stage.field)
        self.is_tight = self.is_in_basis = np.zeros(block.count, dtype=bool)
        if states is not None and (block.formula.has_kink or block.formula.is_conic):
            self.is_tight = ~self.whole_runs(states == LOOSE)
            self.is_in_basis = self.is_tight & (states == BASIS)

    @cached_property
    def at_point(self) -> Array:
        """The rows, at the stage's precision. A Gram matrix may leave no need for them."""
        with precision(self._bits), np.errstate(all="ignore"):
            return self.block.rows.at(self._point)

    def with_weights_of(self, block: Block) -> NearRows:
        """For another block with the same rows and atom."""
        other = copy(self)
        other.block, other.weights = block, block.weights(self.kind)
        return other

    def have(self, variables: Any) -> Any:
        """For each row: whether it has a variable of this mask."""
        return self.block.rows.have(variables[self.block.variables])

    def of_runs(self, chosen: Any) -> Any:
        """A mask of rows, from a mask of runs."""
        return chosen if self.formula.length == 1 else np.repeat(chosen, self.formula.length)

    def whole_runs(self, chosen: Any) -> Any:
        """The rows of each run that has a row in this mask."""
        return self.of_runs(run_sums(chosen, self.formula.length).astype(bool))

    def within(self, distance: arb) -> Array:
        """Balls that hold the rows, within this distance of the point."""
        if distance == 0 or not self.moves.any():
            return self.at_point
        wider = widened(self.at_point, self.reach, None if distance is _ONE else distance)
        return where(self.moves, wider, self.at_point)

    @cached_property
    def outer(self) -> Array:
        return self.within(_ONE)

    @cached_property
    def sides(self) -> Integers:
        """For each row: the straight piece that it stays inside within a distance of 1, or 0."""
        if not self.formula.pieces:
            return self.formula.sides(self.at_point)
        return np.where(self.is_tight, 0, self.formula.sides(self.outer))

    @cached_property
    def is_open(self) -> Any:
        """For each row: whether its run may be at the kink, within a distance of 1."""
        if not self.formula.has_kink:
            # A conic run has no slope near its apex, so it must be tight if it is there.
            return self.is_tight
        if self.formula.pieces:
            return self.sides == 0
        return self.is_tight | ~self.of_runs(self.formula.is_off_kink(self.outer))

    def slopes(self, distance: arb) -> Array:
        """The gradient of h within this distance; but for an open row, the certificate's slope."""
        if self.formula.has_kink and self.formula.pieces:
            return self._slopes_of_pieces
        m = self.at_point if self.formula.is_linear else self.within(distance)
        if not self.is_open.any():
            return self.formula.slope(m)
        smooth = self.formula.slope(where(~self.is_open, m, self.kind.number(1)))
        return where(self.is_open, self.given, smooth)

    @cached_property
    def _slopes_of_pieces(self) -> Array:
        slopes = self.given
        for side, _, slope in self.formula.pieces:
            slopes = where(self.sides != side, slopes, self.kind.number(slope))
        return slopes

    def heights(self, distance: arb, zero: Any = None) -> Array:
        """h for each run within this distance, where the rows of the mask `zero` are zero."""
        m = self.within(distance)
        return self.formula.h(m if zero is None or not zero.any() else where(~zero, m, 0))


class Neighbourhood:
    """Raises `Refuted` unless the stage is well formed.

    Attributes:
        states, multipliers: For each owner. The cost is loose, and has the multiplier 1.
        counts: For each owner: whether its multiplier is positive.
    """

    def __init__(self, form: Form, stage: Stage) -> None:
        require_shape(form, stage)
        self.form, self.stage, self.kind = form, stage, stage.field
        given = zip(form.blocks, stage.slopes, stage.row_states, strict=True)
        self.blocks = [NearRows(block, stage, slopes, states) for block, slopes, states in given]
        self.is_cost = np.arange(form.functions) == COST
        self.states = np.where(form.is_constraint, stage.constraint_states, LOOSE)
        self.multipliers = where(
            form.is_constraint, stage.multipliers, self.kind.of(self.is_cost * 1.0)
        )
        self.counts = self.multipliers > 0

    def weighted(self, rows: NearRows, values: Array) -> Array:
        """Each row's value, times its weight and its owner's multiplier."""
        values, owners = rows.block.weighted(values), rows.block.owners
        if rows.block.is_in_cost:
            return values
        return where(self.counts[owners], values * self.multipliers[owners], 0)

    def ball(self, distance: arb) -> Array:
        """For each variable, a ball that holds it within this distance of the point."""
        spread = shifted(self.kind.full(self.form.size, distance), self.stage.radii)
        return widened(self.stage.point, spread)

    def gradient(self, slopes: list[Array | None], point: Array | None = None) -> Array:
        """Of the Lagrangian. It is zero for a held variable, whose rows' slopes may be infinite."""
        pairs, wanted = zip(self.blocks, slopes, strict=True), self.stage.roles != HELD
        forces = (y if y is None else where(x.moves, self.weighted(x, y), 0) for x, y in pairs)
        return where(wanted, self.form.gradient(forces, self.kind, wanted, point=point), 0)

    def gradient_within(self, distance: arb) -> Array:
        """The same with each block's own slopes, or from its Gram matrix."""
        grams = [self.form.gram_of(rows.block, self.kind) for rows in self.blocks]
        pairs = zip(self.blocks, grams, strict=True)
        slopes = [None if gram else rows.slopes(distance) for rows, gram in pairs]
        return self.gradient(slopes, self.ball(distance) if any(grams) else None)

    def in_units(self, gradient: Array, chosen: Any) -> Array:
        """The entries of a gradient for the variables of a mask, in the stage's units."""
        index = np.flatnonzero(chosen)
        return shifted(gradient[index], self.stage.radii[index] - self.stage.unit)

    def excesses(self, distance: arb, are_tight: bool = False) -> Array:
        """Each constraint's values within this distance; if asked, where tight rows are zero."""
        heights = (
            None if rows.block.is_in_cost else rows.heights(distance, rows.is_tight & are_tight)
            for rows in self.blocks
        )
        return self.form.totals(heights, self.kind)

    @cached_property
    def constraint_shares(self) -> list[tuple[NearRows, Array]]:
        """For the constraints' blocks: each row's weight·slope·reach, within a distance of 1."""
        return [
            (rows, where(rows.moves, rows.slopes(_ONE), 0) * rows.weights * rows.reach)
            for rows in self.blocks
            if not rows.block.is_in_cost
        ]

    @cached_property
    def constraint_reach(self) -> Array:
        """For each owner: a positive number that bounds how far any of its tangents moves."""
        total = self.kind.full(self.form.functions)
        for rows, shares in self.constraint_shares:
            total = total + sums(abs(shares), rows.block.owners, self.form.functions)
        tops = (ball.abs_upper() for ball in Field.BALLS.of(total))
        return self.kind.of(array(_ONE if top == 0 else top for top in tops))

    def exact_point(self, variables: Any) -> Array:
        return Field.RATIONALS.of(self.stage.point[variables])

    @cached_property
    def is_non_zero(self) -> Any:
        """For each variable, at the point."""
        return ~are_zero(self.stage.point)

    def exact_rows(self, block: Block, index: Integers, chosen: Any) -> Array:
        """These rows, exactly, with the variables of a mask at the point and the others at zero."""
        rows = block.rows.take(index)
        used = np.flatnonzero((chosen & self.is_non_zero)[block.variables] & rows.used_columns)
        values = np.full(len(block.variables), ZERO)
        values[used] = self.exact_point(block.variables[used])
        return rows.at(values)
