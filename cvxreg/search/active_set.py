"""A guess at which rows are at their kinks and which constraints bind, at an iterate.

A row that has crossed its kink is tied, and one whose slope has left its range is let go. A
variable that one of its own rows ties is *held* there, and those rows take up its gradient.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.balls import (
    Array,
    Field,
    are_zero,
    middles,
    repeated,
    rough,
    run_sums,
    shifted,
    sums,
    where,
)
from ..program.form import COST
from . import edges, kinks
from .iterate import Iterate
from .scales import NOTHING, Scales, logs
from .systems import Lost

#: A kink that shares a variable with another leaves it this share of its range, so both have room.
_MARGIN = 2.0**-16


class ActiveSet:
    """An iterate, with the means to put its guess right.

    Attributes:
        noise: The log₂ of the relative size below which a number says nothing of its sign.
        kinked, lone: The places of the blocks with kinks, and of those with one variable in a row.
        slopes, excesses, held: As of the last `look`. The cost's smooth blocks have no slopes.
    """

    def __init__(self, scales: Scales, iterate: Iterate) -> None:
        self.form, self.scales, self.it, self.noise = scales.form, scales, iterate, 0.0
        blocks = self.form.blocks
        self.kinked = [k for k, block in enumerate(blocks) if block.formula.has_kink]
        self.kinked = [k for k in self.kinked if not scales.idle(k).all()]
        # A ball takes what the intervals leave, and a wall decides where a variable is.
        self.lone = sorted(
            (k for k in self.kinked if blocks[k].rows.is_lone),
            key=lambda k: (kinks.is_ball(blocks[k].formula), blocks[k].formula.is_constraint),
        )
        targets = np.concatenate(
            [np.zeros(0, int), *(scales.reaches[k].targets for k in self.lone)]
        )
        self._is_shared = len(self.lone) > 1 or np.bincount(targets).max(initial=0) > 1
        self.held = np.zeros(self.form.size, dtype=bool)
        #: If so, the constraints are mere penalties, with the multipliers that they have.
        self.fixes_multipliers = False
        self._cost: tuple[Array, Array] = None, None
        self._rows: dict[int, tuple[Array, Array]] = {}

    def rows(self, k: int) -> Array:
        """Of block k, at the iterate."""
        block, (point, m) = self.form.blocks[k], self._rows.get(k, (None, None))
        if point is not self.it.point:
            m = middles(block.rows.at(self.it.point[block.variables]))
            m = edges.off_edge(block, m, self.scales.rows[k])
            self._rows[k] = self.it.point, m
        return m

    def key(self) -> bytes:
        sides = (self.it.sides[k] for k in (*self.kinked, *self.scales.stiff))
        return b"".join(x.tobytes() for x in (self.it.binding, *sides))

    def acts(self, k: int) -> Any:
        """For each row of block k: whether its owner is the cost, or binds."""
        block = self.form.blocks[k]
        return (
            np.True_ if block.is_in_cost else self.it.binding[block.owners] | (block.owners == COST)
        )

    def tied(self, k: int) -> Any:
        return (self.it.sides[k] == 0) & self.acts(k)

    def weights(self, k: int) -> Array:
        """Each row's weight, times its owner's multiplier or else a trace of force."""
        block, it, sizes = self.form.blocks[k], self.it, self.scales.functions
        if block.is_in_cost:
            return block.weights(it.kind)
        least = shifted(it.kind.full(len(sizes), 1), sizes[COST] - sizes + int(self.noise) - 4)
        return (
            block.weights(it.kind)
            * where(it.multipliers > least, it.multipliers, least)[block.owners]
        )

    def is_zero(self, k: int, noise: float) -> Any:
        """A held variable is exact, so its own rows have no error but that of their levels."""
        own, sizes = logs(self.rows(k)), self.scales.rows[k]
        if self._is_shared and k in self.lone:
            sizes = np.where(
                self.held[self.scales.reaches[k].targets], self.scales.levels[k], sizes
            )
        return ~kinks.by_runs(
            (own > NOTHING) & (own - sizes > noise), self.form.blocks[k].formula.length
        )

    def clash(self) -> float:
        """The log₂ of how far any tied row or binding constraint is from zero."""
        scales = self.scales
        sizes = [
            (logs(self.rows(k)) - scales.rows[k])[self.tied(k)].max(initial=NOTHING)
            for k in self.kinked
        ]
        if self.it.binding.any() and not self.fixes_multipliers:
            sizes.append((logs(self.excesses) - scales.functions)[self.it.binding].max())
        return max(sizes, default=NOTHING)

    def look(self, ties_zeros: bool = False) -> bool:
        """Put the guess right at the iterate, and say whether it changed."""
        changes = [self._tie(k, ties_zeros) for k in self.kinked]
        has_changed = self._hold() | any([*changes, *map(self._tie_stiff, self.scales.stiff)])
        self.slopes = [
            self.slopes_of(k) if block.formula.has_kink or not block.is_in_cost else None
            for k, block in enumerate(self.form.blocks)
        ]
        return (self.form.is_constraint.any() and self._bind()) or has_changed

    def _tie(self, k: int, ties_zeros: bool) -> bool:
        it, block, m = self.it, self.form.blocks[k], self.rows(k)
        formula, sides, y, acts = block.formula, it.sides[k], it.slopes[k], self.acts(k)
        is_ball = kinks.is_ball(formula)
        own = np.ones(len(sides), dtype=int) if is_ball else kinks.signs(m)
        has_crossed = (
            np.repeat(run_sums(y * m, formula.length) < 0, formula.length)
            if is_ball
            else (own != sides) & (sides != 0)
        )
        new = sides
        if has_crossed.any() or not block.is_in_cost or (is_ball and ties_zeros):
            is_zero = self.is_zero(k, self.noise)
            has_crossed = (has_crossed & ~is_zero) | (
                ties_zeros & ~kinks.by_runs(~are_zero(m), formula.length)
            )
            new = np.where(acts, np.where(has_crossed, 0, sides), np.where(is_zero, 0, own))
        if not (block.rows.is_lone or self._have_room(k)):
            beyond, sizes = middles(y - kinks.projected(formula, y)), self.scales.functions
            shares = np.maximum(logs(it.multipliers) + sizes - sizes[COST], self.noise - 4)[
                block.owners
            ]
            is_out = kinks.by_runs(
                logs(beyond) + shares - self.scales.forces(k) > self.noise, formula.length
            )
            new = np.where((sides == 0) & is_out & acts, 1 if is_ball else kinks.signs(beyond), new)
            y = y if block.is_in_cost else where(shares > self.noise, y, y - beyond)
        if (idle := self.scales.idle(k, it.binding) & (new == 0)).any():
            new = np.where(idle, formula.pieces[0].side, new)
        it.sides[k], it.slopes[k] = new, y if new is sides else kinks.at_ends(formula, y, new)
        return bool(((new != sides) & acts).any())

    def _have_room(self, k: int) -> bool:
        """Whether floats show that no tied row's slope is near the end of its range."""
        slopes = rough(self.it.slopes[k][self.it.sides[k] == 0])
        room = self.form.blocks[k].formula.room(slopes)
        return room is None or bool((room > 2.0**-40 * np.abs(slopes).max(initial=0)).all())

    def _tie_stiff(self, k: int) -> bool:
        """A step would mostly jump over the square, so a row that has passed it is put there."""
        own = self.form.blocks[k].formula.sides(self.rows(k))
        sides = own if self.it.sides[k] is None else self.it.sides[k]
        self.it.sides[k] = np.where((sides == 0) | (sides == own), own, 0)
        return bool((self.it.sides[k] != sides).any())

    def _hold(self) -> bool:
        """Put each variable that a row of its own ties exactly there. Returns whether any moved."""
        it, size = self.it, self.form.size
        self.held, has_moved = np.zeros(size, dtype=bool), False
        for k in self.lone:
            rows, targets, m = (
                self.form.blocks[k].rows,
                self.scales.reaches[k].targets,
                self.rows(k),
            )
            index = np.flatnonzero(self.tied(k))
            self.held[targets[index]] = True
            if not len(index := index[~are_zero(m[index])]):
                continue
            variables, first = np.unique(targets[index], return_index=True)
            index = index[first]
            has_moved |= bool((logs(m[index]) - self.scales.rows[k][index] > self.noise).any())
            zeros = middles(it.kind.of(rows.levels[index]) / it.kind.of(rows.entries.values[index]))
            it.point = where(
                np.isin(np.arange(size), variables), sums(zeros, variables, size), it.point
            )
        for k in self.lone if self._is_shared else ():
            formula, m = self.form.blocks[k].formula, self.rows(k)
            if (is_elsewhere := (it.sides[k] == 0) & ~self.is_zero(k, self.noise)).any():
                own = np.ones(len(m), dtype=int) if kinks.is_ball(formula) else kinks.signs(m)
                if (
                    formula.is_constraint
                    and not np.isin(own[is_elsewhere], [p.side for p in formula.pieces]).all()
                ):
                    raise Lost
                it.sides[k] = np.where(is_elsewhere, own, it.sides[k])
                it.slopes[k] = kinks.at_ends(formula, it.slopes[k], it.sides[k])
        return has_moved

    def slopes_of(self, k: int) -> Array:
        formula, m, it = self.form.blocks[k].formula, self.rows(k), self.it
        if k in self.scales.stiff and it.sides[k] is not None:
            return kinks.at_ends(formula, m * it.kind.number(1 / formula.softness), it.sides[k])
        if not formula.has_kink:
            return formula.slope(m)
        if kinks.is_ball(formula):
            is_off = (it.sides[k] != 0) & ~self.is_zero(k, self.noise)
            kept = where(it.sides[k] == 0, it.slopes[k], kinks.projected(formula, it.slopes[k]))
            it.slopes[k] = middles(
                where(is_off, formula.slope(where(is_off, m, it.kind.number(1))), kept)
            )
        return it.slopes[k]

    def weigh_constraints(self) -> None:
        """Set `excesses`, with each kink on the tangent that its slopes give."""
        heights = list[Any]()
        for k, block in enumerate(self.form.blocks):
            if block.is_in_cost:
                heights.append(None)
            elif block.formula.has_kink:
                heights.append(run_sums(self.slopes_of(k) * self.rows(k), block.formula.length))
            else:
                heights.append(block.formula.h(self.rows(k)))
        self.excesses = middles(self.form.totals(heights, self.it.kind))

    def _bind(self) -> bool:
        it, form, sizes = self.it, self.form, self.scales.functions
        self.weigh_constraints()
        if self.fixes_multipliers:
            return False
        is_over = (
            form.is_constraint & (self.excesses > 0) & (logs(self.excesses) - sizes > self.noise)
        )
        is_pulling = (it.multipliers < 0) & (
            logs(it.multipliers) + sizes - sizes[COST] > self.noise
        )
        before, it.binding = it.binding, (it.binding | is_over) & ~is_pulling
        it.multipliers = where(it.binding | (np.arange(form.functions) == COST), it.multipliers, 0)
        return bool((before != it.binding).any())

    def absorb(self, gradient: Array) -> tuple[Array, Any]:
        """What the held variables' own rows leave of it; and for each, the log₂ of that."""
        it, kind, size, shares = self.it, self.it.kind, self.form.size, {}
        for k in self.lone:
            if (tied := self.tied(k)).any():
                block, targets = self.form.blocks[k], self.scales.reaches[k].targets
                factors = where(tied, block.rows.times_entries(self.weights(k)), 0)
                if not self._is_shared:
                    inverse = 1 / where(tied, factors, kind.number(1))
                else:
                    inverse = factors / where(
                        tied, sums(factors * factors, targets, size)[targets], kind.number(1)
                    )
                shares[k] = factors, inverse, targets, tied
                if len(self.lone) > 1 and kinks.is_ball(block.formula):
                    gradient = gradient - sums(it.slopes[k] * factors, targets, size)
                    it.slopes[k] = where(~tied, it.slopes[k], 0)
        sizes = np.full(size, NOTHING)
        for margin in (_MARGIN, 0.0) if len(self.lone) > 1 else (0.0,):
            for k, (factors, inverse, targets, tied) in shares.items():
                wanted = middles(it.slopes[k] - gradient[targets] * inverse)
                y = where(
                    tied, kinks.projected(self.form.blocks[k].formula, wanted, margin), it.slopes[k]
                )
                gradient = middles(gradient + sums((y - it.slopes[k]) * factors, targets, size))
                it.slopes[k] = self.slopes[k] = y
            sizes = logs(gradient) + self.scales.variables - self.scales.functions[COST]
            sizes = np.where(self.held, sizes, NOTHING)
            if not (sizes > self.noise).any():
                break
        return gradient, sizes

    def let_go(self, gradient: Array, sizes: Any) -> bool:
        """Of held variables whose rows leave more than noise. Returns whether there were any."""
        if not (is_loose := sizes > self.noise).any():
            return False
        # Letting all go at once could free more variables than the data can determine.
        free, blocks = self.form.size - int(self.held.sum()), self.form.blocks
        rows = sum(b.count for b in blocks if not (b.rows.is_lone and b.formula.pieces))
        most = max(8, min(2 * free, (rows - free) // 2))
        is_loose &= sizes >= np.sort(sizes[is_loose])[-most:][0]
        self.held, pushes = np.zeros(self.form.size, dtype=bool), -kinks.signs(gradient)
        for k in self.lone:
            formula, reach, tied = self.form.blocks[k].formula, self.scales.reaches[k], self.tied(k)
            going = kinks.by_runs(tied & is_loose[reach.targets], formula.length)
            own = 1 if kinks.is_ball(formula) else pushes[reach.targets] * reach.signs.astype(int)
            self.it.sides[k] = np.where(going, own, self.it.sides[k])
            self.held[reach.targets[tied & ~going]] = True
        return True

    def cost(self) -> Array:
        """In an array of one."""
        if self._cost[0] is not self.it.point:
            self._cost = self.it.point, self._total()
        return self._cost[1]

    def _total(self) -> Array:
        blocks = enumerate(self.form.blocks)
        heights = (
            None if b.formula.is_constraint else b.formula.h(self.rows(k)) for k, b in blocks
        )
        return middles(self.form.totals(heights, self.it.kind)[:1])

    def stopped(self, point: Array) -> Array:
        """A point in floats, with each variable stopped at a kink of its own that it crossed."""
        for k in self.lone:
            block, sides = self.form.blocks[k], self.it.sides[k]
            m, length = block.rows.at(point[block.variables]), block.formula.length
            along = run_sums(m * (self.it.slopes[k] if length > 1 else sides), length)
            if len(index := (repeated(along < 0, length) & (sides != 0)).nonzero()[0]):
                levels, factors = (
                    Field.FLOATS.of(x[index])
                    for x in (block.rows.levels, block.rows.entries.values)
                )
                point[self.scales.reaches[k].targets[index]] = levels / factors
        return point
