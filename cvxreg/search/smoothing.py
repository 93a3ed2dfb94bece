"""Follow a smoothed problem as its parameter t falls towards 0, to learn the active set.

Each kink and constraint is rounded off over a share t of its size, with its slope kept inside by a
barrier and near its last value. A pull of weight t towards zero makes the sum strictly convex.
So Newton's method with a line search converges, whatever ties the problem has, and the path ends in
the middle of the minimizers and of their slopes. Its *depth* is −log₂ t.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.balls import (
    Array,
    Field,
    like,
    middles,
    repeated,
    rough,
    run_sums,
    shifted,
    sqrt,
    sums,
    where,
)
from ..arithmetic.rounding import Floats, Integers
from ..program.form import COST, Form
from ..proof.reach import Factor
from . import edges, kinks, newton
from .iterate import Iterate, curvature_of, guessed, tangents_of
from .kinks import BARRIER
from .long_system import LongSystem
from .scales import NOTHING, Scales, logs
from .systems import FloatSystem, Lost

_MOST_STEPS = 60


class _Local(NamedTuple):
    slopes: Array
    bend: tuple[Array, Array | None] | None
    #: For each run of a constraint's block.
    heights: Array | None
    #: For a smoothed block: its slopes and their rooms, in its own units.
    anchors: Array | None = None
    room: Array | None = None
    #: The forces and the curvatures of the barrier that keeps the rows inside their domain.
    barrier: tuple[Array, Array] | None = None


class _Model(NamedTuple):
    blocks: list[_Local]
    multipliers: Array
    #: For each constraint: its multiplier in its own units, the derivative of that, and its value.
    anchors: Array
    rates: Array
    excesses: Array


class Path(newton.Equations):
    """Just the variables of the mask `moving` move."""

    def __init__(
        self, form: Form, scales: Scales, start: Array, kind: Field, moving: Any = None
    ) -> None:
        self.form, self.scales, self.depth = form, scales, 0
        self.moving = np.ones(form.size, dtype=bool) if moving is None else moving
        self._is_constraint = form.is_constraint
        # Correlated columns make coefficients far larger than their units. A strong pull would let
        # them grow only when the kinks are already sharp, which takes many steps.
        kinked = (b for b in form.blocks if b.formula.pieces and not b.formula.is_constraint)
        #: Whether the cost has many more rows with pieces than there are variables.
        self.is_tall = any(b.is_in_cost and b.count > max(4 * form.size, 100) for b in kinked)
        self._weakness = 14 * self.is_tall
        self._anchors: list[Any] = [None] * len(form.blocks)
        self._multipliers = kind.full(form.functions)
        self.point = self._before = middles(kind.of(start))
        self.convert(kind)
        self._jump, self._levels = 3, list[tuple[int, _Model]]()
        #: The log₂ of the largest force on a constraint, at each depth so far.
        self.forces: list[float] = []
        #: The same of how far the point moved.
        self._moves: list[float] = []
        #: For each block: its place and its rows, in the form that this one was cut from.
        self.origins = [(k, np.arange(block.count)) for k, block in enumerate(form.blocks)]

    def convert(self, kind: Field) -> None:
        self.kind, scales = kind, self.scales
        for name in ("point", "_before", "_multipliers"):
            setattr(self, name, middles(kind.of(getattr(self, name))))
        self._anchors = [x if x is None else middles(kind.of(x)) for x in self._anchors]
        self._units: list[Any] = []
        for k, block in enumerate(self.form.blocks):
            if (bounds := kinks.centre_and_radius(block.formula)) is not None:
                self._units.append(tuple(map(kind.number, bounds)))
            elif block.formula.has_kink:
                spread = round(math.log2(block.count) / 2)
                self._units.append(
                    (kind.number(0), shifted(kind.full(block.count, 1), scales.forces(k) - spread))
                )
            else:
                self._units.append(
                    (kind.number(0), shifted(kind.full(block.count, 1), scales.rows[k]))
                )

    def resume(self, guess: Iterate, depth: int) -> None:
        """From a guess that is about as good as the path is at this depth."""
        self.depth, sizes = depth, self.scales.functions
        self._multipliers = where(
            self._is_constraint, shifted(guess.multipliers, sizes - sizes[COST]), 0
        )
        for k, (y, (centre, unit)) in enumerate(zip(guess.slopes, self._units, strict=True)):
            self._anchors[k] = y if y is None else (y - centre) / unit

    def _local(self, k: int, m: Array, with_bends: bool) -> _Local:
        block = self.form.blocks[k]
        formula = block.formula
        if edges.is_rounded(formula):
            slopes, bend, heights = edges.rounded_off(
                formula, m, self.scales.rows[k] - self.depth - 3
            )
            return _Local(
                slopes, bend, heights, None, formula.room(slopes) if formula.has_kink else None
            )
        if not kinks.is_smoothed(formula):
            heights = None if block.is_in_cost else formula.h(m)
            bend = formula.curvature(m) if with_bends else None
            weight = int(self.scales.functions[COST]) - self.depth
            barrier = edges.barrier(block, m, weight) if formula.edges else None
            return _Local(formula.slope(m), bend, heights, barrier=barrier)
        (centre, unit), sharpness = self._units[k], self.depth - self.scales.rows[k]
        anchors = 0 if self._anchors[k] is None else self._anchors[k]
        q, barrier, v = like(m, formula.softness), like(m, BARRIER), anchors + shifted(m, sharpness)
        damping: Any = 1
        if formula.softness:
            damping = 1 + shifted(unit * q + 0 * m, sharpness)
            v, barrier = (v - shifted(centre * q + 0 * m, sharpness)) / damping, barrier / damping
        own = kinks.smoothed(formula, middles(v), barrier)
        slopes, bend, heights = centre + own.slopes * unit, None, None
        if with_bends:
            bend = shifted(own.d * unit / damping, sharpness), own.q
        if not block.is_in_cost:
            change = own.slopes - anchors
            lost = change * change / 2
            if own.room is not None:
                lost = lost - repeated(kinks.barrier_value(formula, own.room), formula.length) * (
                    BARRIER / formula.length
                )
            heights = run_sums(
                slopes * (m - slopes * q / 2) - shifted(lost * unit, -sharpness), formula.length
            )
        return _Local(slopes, bend, heights, own.slopes, own.room)

    def _model(self, rows: list[Array], with_bends: bool = False) -> _Model:
        blocks = [self._local(k, m, with_bends) for k, m in enumerate(rows)]
        ones, sizes = self.kind.full(self.form.functions, 1), self.scales.functions
        if not self._is_constraint.any():
            return _Model(blocks, ones, ones, ones, ones)
        excesses = middles(self.form.totals((each.heights for each in blocks), self.kind))
        anchors, rates = kinks.softened(
            self._multipliers + shifted(excesses, self.depth - sizes), BARRIER
        )
        multipliers = where(self._is_constraint, shifted(anchors, sizes[COST] - sizes), ones)
        return _Model(blocks, middles(multipliers), anchors, rates, excesses)

    def _forces(self, model: _Model) -> list[Array]:
        return [
            own.slopes
            * block.weights(self.kind)
            * (1 if block.is_in_cost else model.multipliers[block.owners])
            + (own.barrier[0] if own.barrier else 0)
            for block, own in zip(self.form.blocks, model.blocks, strict=True)
        ]

    def _rows(self) -> list[Array]:
        return [middles(block.rows.at(self.point[block.variables])) for block in self.form.blocks]

    def _pull(self, step: Array) -> Array:
        """Its gradient, at this point."""
        return shifted(
            step, self.scales.functions[COST] - self._pull_depth - 2 * self.scales.variables
        )

    @property
    def _pull_depth(self) -> int:
        return self.depth + 2 + round(math.log2(self.form.size)) + self._weakness

    def _direction(self, rows: list[Array]) -> tuple[Array, Any]:
        """A step, and the slope of the smoothed cost along it."""
        scales, model, index = self.scales, self._model(rows, True), np.flatnonzero(self.moving)
        gradient = self.form.gradient(self._forces(model), self.kind, self.moving)
        gradient = middles(gradient + self._pull(self.point))[index]
        curvature = curvature_of(
            scales, [each.bend for each in model.blocks], model.multipliers, self.moving
        )
        curvature.diagonal = curvature.diagonal + shifted(self.kind.full(1, 1), -self._pull_depth)
        for reach, own in zip(scales.reaches, model.blocks, strict=True):
            if own.barrier:
                lengths = reach.of_rows(self.kind)
                curvature.add(
                    reach,
                    middles(shifted(own.barrier[1] * lengths, -scales.functions[COST]) * lengths),
                )
        if self._is_constraint.any():
            roots = sqrt(shifted(model.rates, self.depth))
            parts = tangents_of(
                scales, [each.slopes for each in model.blocks], self._is_constraint, roots
            )
            curvature.factors.append(Factor(parts, int(self._is_constraint.sum())))
        system = (FloatSystem if self.kind is Field.FLOATS else LongSystem)(curvature, None, True)
        relative = shifted(gradient, scales.variables[index] - scales.functions[COST])
        step = shifted(
            system.solve(relative, self.kind.full(0), self.kind)[0], scales.variables[index]
        )
        return sums(step, index, self.form.size), middles((gradient * step).sum(keepdims=True))

    def _search(self, rows: list[Array], step: Array, first: Array | None = None) -> float:
        """Go along the step until the smoothed cost is nearly flat. Returns how far that was."""
        rates = [middles(block.rows.times(step[block.variables])) for block in self.form.blocks]
        pulls = (self._pull(self.point) * step).sum(), (self._pull(step) * step).sum()

        def slope(share: float) -> Array:
            model = self._model([m + rate * share for m, rate in zip(rows, rates, strict=True)])
            total = sum(
                (force * rate).sum(keepdims=True)
                for force, rate in zip(self._forces(model), rates, strict=True)
            )
            return middles(total + pulls[0] + pulls[1] * share + self.kind.full(1))

        first = slope(0.0) if first is None else first
        share = _root(lambda x: float(rough(slope(x) / -first)[0])) if first[0] < 0 else 0.0
        self.point = middles(self.point + step * share)
        return share

    def step(self, is_crawling: bool) -> newton.Step:
        """Its size is Newton's decrement, as a share of the barrier."""
        rows = self._rows()
        step, slope = self._direction(rows)
        size = logs(slope)[0] - self.scales.functions[COST] + self.depth
        if size > 10**8:
            raise Lost
        return newton.Step(size, size, is_last=not self._search(rows, step, slope))

    def _centre(self, accuracy: int) -> int:
        """At this depth. Returns how many steps came before the last."""
        # A damped step does not show what the next will gain, just as one in floats does not.
        progress = newton.Progress(Field.FLOATS, accuracy, _MOST_STEPS)
        is_centred = newton.solve(self, progress)
        return progress.count - is_centred

    def descend(self, depth: int) -> None:
        count = sum(block.count for block in self.form.blocks if kinks.is_smoothed(block.formula))
        accuracy = 5 + round(math.log2(count + 1) / 2)
        while self.depth < depth:
            if self.forces:
                self.depth += min(self._jump, max(depth - self.depth, 3))
                trend, self._before = self.point - self._before, self.point
                self._search(self._rows(), trend * 2.0 ** -min(self._jump, 60))
            steps = self._centre(accuracy + 8 * (self.depth >= depth))
            if steps == _MOST_STEPS and self._jump == 1:
                raise Lost
            # The fewer steps a depth takes, the further down is the next.
            change = 2 if steps < 3 else -1 if steps > 8 else 0
            self._jump += change * (1 + self._jump // 8)
            self._jump = max(1, min(self._jump, max(6, self.depth // 4)))
            model = self._model(self._rows())
            self._moves.append((logs(self.trend) - self.scales.variables).max())
            self._levels = [*self._levels[-1:], (self.depth, model)]
            self._anchors = [
                own.anchors if own.anchors is None else middles(own.anchors) for own in model.blocks
            ]
            self._multipliers = where(self._is_constraint, middles(model.anchors), 0)
            walls = (
                own
                for own, b in zip(self._anchors, self.form.blocks, strict=True)
                if b.formula.is_constraint
            )
            self.forces.append(max(logs(each).max() for each in (self._multipliers, *walls)))

    @property
    def trend(self) -> Array:
        """How the point moved at the last depth."""
        return self.point - self._before

    def centred(self) -> tuple[Array, list[Array], Array]:
        """The point to many digits, each block's slopes there, and the multipliers, as balls."""
        other = copy(self)
        other.convert(Field.BALLS)
        other._centre(60)
        model = other._model(other._rows())
        return other.point, [middles(own.slopes) for own in model.blocks], model.multipliers

    def inner_slopes(self, k: int) -> Array:
        """Those of a block with edges, with what its barrier adds. At an apex they have room."""
        block, model = self.form.blocks[k], self._model(self._rows())
        weights = block.weights(self.kind) * model.multipliers[block.owners]
        return self._forces(model)[k] / weights

    def wall_forces(self) -> Iterator[tuple[int, Integers, Array, Floats]]:
        """For each block of walls: its place and rows, their slopes, and how those grew last."""
        for k, origin in enumerate(self.origins if len(self._levels) > 1 else ()):
            if self.form.blocks[k].formula.is_constraint:
                earlier, later = (model.blocks[k] for _, model in self._levels)
                growth = (logs(later.slopes) - logs(earlier.slopes)) / (
                    self.depth - self._levels[0][0]
                )
                yield (
                    *origin,
                    later.slopes,
                    np.where(logs(later.anchors) > self.forces[-1] - self.depth * 0.6, growth, 0),
                )

    @property
    def is_diverging(self) -> bool:
        """Whether the point keeps moving as t falls, as where there is no minimizer."""
        return len(self._moves) > 2 and 10**8 > self._moves[-1] > max(self._moves[-3] - 2.5, -16)

    @property
    def is_strained(self) -> bool:
        """Whether the forces grow without end, as where constraints clash or leave no room."""
        forces = self.forces
        return len(forces) < 3 or forces[-1] > max(forces[-2] + 0.2, forces[-3] + 0.8)

    def iterate(self) -> Iterate:
        # The guess does not depend on the rows of a smooth cost, and a large one is slow to read.
        is_plain = all(b.is_in_cost and not kinks.is_smoothed(b.formula) for b in self.form.blocks)
        rows = [self.kind.full(b.count, 1) for b in self.form.blocks] if is_plain else self._rows()
        model = self._levels[-1][1] if self._levels else self._model(rows)
        rooms: list[Any] = [None if own.room is None else logs(own.room) for own in model.blocks]
        if len(self._levels) > 1 and (jump := self.depth - self._levels[-2][0]) >= 3:
            # The room of a row that stays away from its kink falls as fast as t does.
            for k, earlier in enumerate(self._levels[-2][1].blocks):
                if earlier.room is not None:
                    rooms[k] = np.where(
                        logs(earlier.room) - rooms[k] < 0.8 * jump, rooms[k], 2 * NOTHING
                    )
        # A constraint with neither force nor slack is easier to solve for at its limit.
        slacks = logs(model.excesses) - self.scales.functions - self.depth / 4 * bool(self._levels)
        binding = (logs(model.anchors) > slacks) | (model.excesses > 0)
        slopes = [own.slopes for own in model.blocks]
        return guessed(self.scales, self.point, rows, slopes, rooms, model.multipliers, binding)


def _root(slope: Callable[[float], float]) -> float:
    """Near where a rising function is zero, which is -1 at 0. NaN counts as positive."""
    low, high, share = (0.0, -1.0), (math.inf, math.nan), 1.0
    for count in range(60):
        if abs(value := slope(share)) < (0.3 if value < 0 else 0.1):
            return share
        low, high = ((share, value), high) if value < 0 else (low, (share, value))
        if math.isinf(high[0]):
            share *= 3
        elif not low[0]:
            share *= min(max(1 / (1 + value) if value == value else 0, 2.0 ** -(3 + count)), 0.5)
        elif high[0] > 4 * low[0]:
            share = math.sqrt(low[0] * high[0])
        else:
            secant = low[1] / (low[1] - high[1])
            share = low[0] + (high[0] - low[0]) * (secant if 0.2 < secant < 0.8 else 0.5)
    return low[0]
