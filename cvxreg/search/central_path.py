"""Follow the central path of a program as its parameter t falls from 1 towards 0.

With μ = μ₀·t, the point minimizes the cost, plus μ times a logarithmic barrier for every kink and
constraint, plus μ times the squared distance from the start. That problem is smooth and strictly
convex whatever ties the program has. Its *depth* is −log₂ t, and can double at each step.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from flint import arb, arb_mat

from ..arithmetic.balls import Array, array, as_balls, dot
from ..arithmetic.deadline import check_time
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ball_power_of_two, ball_powers, exponent
from ..program.formulas.piecewise import WALL
from ..program.standard_form import StandardForm, Sum
from .barriers import Pairs, barrier_of
from .products import column, middles

#: Constraints are relaxed by these powers of t, which vanish faster than the barrier's own margin.
#: A curved one with no interior lets the point stray by the square root of that.
_WALL_POWER, _CONSTRAINT_POWER = 1.25, 2
_MOST_STEPS, _MOST_FAILURES = 12, 60
#: Beyond this depth the path seldom bends, so a failed step has another cause.
_SETTLED = 140


class Lost(Exception):
    """Newton's method no longer finds the path."""


class Function:
    """The blocks of the cost, of a constraint or of a tie-break."""

    def __init__(self, blocks: Sum) -> None:
        self.blocks, self.barriers = blocks, [barrier_of(block) for block in blocks]
        #: For a constraint: its multiplier, as a room, and its slack.
        self.pair: Any = None
        #: For a constraint: how far it is relaxed at the start of the path.
        self.relaxation = arb(0)

    def measure(self, scales: Array, start: Array) -> None:
        """Note how large its rows, and so its values, are where the variables have these sizes."""
        self.size, self.row_sizes = arb(0), []
        for barrier in self.barriers:
            barrier.weigh()
            matrix, z = barrier.block.rows.matrix, barrier.variables
            powers = matrix.exponents + np.array([*map(exponent, scales[z]), 0])
            top = int(powers[matrix.has_entries].max(initial=-(1 << 20)))
            top = top if top > -(1 << 20) else 0
            sums = abs(matrix.scaled) @ np.ldexp(1.0, np.clip(powers - top, -300, 0))
            sizes = as_balls(np.where(sums > 0, sums, 1).tolist()) * ball_power_of_two(top)
            self.row_sizes.append(middles(sizes + 2 * abs(barrier.products.at(start[z]))))
            if barrier.formula != WALL:
                degree = 2 if getattr(barrier.formula, "q", 0) else 1
                self.size = (self.size + dot(barrier.weights, sizes**degree)).mid()


class CentralPath:
    """`tie_breaks` adds some of those to the cost, by their place, each times a power of t."""

    def __init__(
        self, form: StandardForm, start: Sequence[float], tie_breaks: Mapping[int, float]
    ) -> None:
        self.form, self.tie_break_powers = form, dict(tie_breaks)
        self.cost, self.constraints = Function(form.cost), list(map(Function, form.constraints))
        self._tie_breaks = {k: Function(form.tie_breaks[k]) for k in tie_breaks}
        self._functions = [self.cost, *self.constraints, *self._tie_breaks.values()]
        self.barriers = [barrier for each in self._functions for barrier in each.barriers]
        self.point = self._start = as_balls(start)
        self.depth, self.bits, self._jump, self._spread = 0.0, 0, 3.0, 0
        #: Whether to converge far beyond the present level, as a flat ray of a norm requires.
        self._is_careful = False
        with precision(128):
            self._scales = _scales(form, self._start)
            for function in self._functions:
                function.measure(self._scales, self._start)
        self._first_level = self.cost.size if self.cost.size > 0 else arb(1)
        self._begin()

    # The problem at the present depth.

    def _t(self, power: float = 1.0) -> arb:
        whole = math.floor(-self.depth * power)
        return arb(2.0 ** (-self.depth * power - whole)) * ball_power_of_two(whole)

    @property
    def level(self) -> arb:
        """μ."""
        return (self._first_level * self._t()).mid()

    def tie_break_weight(self, k: int) -> arb:
        if k not in self._tie_breaks:
            return arb(0)
        size = self._tie_breaks[k].size
        return (self._first_level * self._t(self.tie_break_powers[k]) / size).mid()

    @property
    def tie_break_count(self) -> int:
        """Up to the last one that it follows."""
        return max(self._tie_breaks, default=-1) + 1

    def binding(self, power: float) -> list[Function]:
        """The constraints whose slacks shrink as fast as t^power."""
        return [each for each in self.constraints if each.pair.slack_powers[0] >= power]

    def _multipliers(self) -> list[arb]:
        forces = (each.pair.rooms[0] for each in self.constraints)
        return [arb(1), *forces, *map(self.tie_break_weight, self._tie_breaks)]

    def _relax_walls(self) -> None:
        for barrier, sizes in zip(self.cost.barriers, self.cost.row_sizes, strict=True):
            if barrier.formula == WALL:
                barrier.relaxation = middles(sizes * self._t(_WALL_POWER))

    def _precision(self, jump: float) -> precision:
        """Enough to solve with the matrix, whose extremes part by at most three bits a bit."""
        growth = self._spread / self.depth if self.depth > 60 else 3
        needed = 128 + self._spread + int(jump * max(growth, 2.5))
        if needed > self.bits:
            self.bits = needed * 9 // 8
            with precision(self.bits):
                for barrier in self.barriers:
                    barrier.weigh()
        return precision(self.bits)

    # Following it.

    def _begin(self) -> None:
        """With a high enough barrier, the start is close to the path."""
        for _ in range(12):
            with self._precision(50):
                self.point, level = self._start, self.level
                self._relax_walls()
                for each in self.constraints:
                    rows = [b.products.at(self.point[b.variables]) for b in each.barriers]
                    value = sum(
                        (
                            b.formula.value(m, b.weights)
                            for b, m in zip(each.barriers, rows, strict=True)
                        ),
                        arb(0),
                    )
                    each.relaxation = (each.size + 2 * abs(value) + (each.size == 0)).mid()
                    count = 1 + 2 * sum(len(m) for m in rows)
                    each.pair = Pairs(array([(count * level / each.relaxation).mid()]), level)
                for function, multiplier in zip(self._functions, self._multipliers(), strict=True):
                    for barrier in function.barriers:
                        m = barrier.products.at(self.point[barrier.variables])
                        barrier.start(m, level / multiplier)
                if self._correct() is not None:
                    return self._settle(0)
            self._first_level, self._scales = self._first_level * 16, self._scales / 4
        raise Lost

    def descend(self, depth: float) -> None:
        failures = 0
        while self.depth < depth:
            jump, before = (
                min(self._jump, max(0.8 * self.depth, 16), depth - self.depth),
                self._state(),
            )
            with self._precision(jump):
                self._predict(jump)
                if (steps := self._correct()) is not None:
                    self._settle(jump)
                    if steps <= 5:
                        self._jump = max(self._jump, jump * (3 if steps <= 3 else 1.5))
                    continue
            for owner, state in before:
                vars(owner).update(state)
            self._jump, failures = jump / 4, failures + 1
            self._is_careful |= self.depth > _SETTLED
            if failures > _MOST_FAILURES or self._jump < 0.01:
                raise Lost

    def _pairs(self) -> list[Pairs]:
        inner = (pair for barrier in self.barriers for pair in barrier.pairs)
        return [*inner, *(each.pair for each in self.constraints)]

    def _state(self) -> list[tuple[Any, dict[str, Any]]]:
        """What a failed step must put back. Arrays are replaced and never changed in place."""
        state: list[Any] = [(pair, copy(vars(pair))) for pair in self._pairs()]
        state += [(each, {"y": each.y}) for each in self.barriers if each.pairs]
        return [*state, (self, {"point": self.point, "depth": self.depth, "_spread": self._spread})]

    def _settle(self, jump: float) -> None:
        for pair in self._pairs():
            pair.settle(jump)

    def _predict(self, jump: float) -> None:
        self.depth += jump
        level = self.level
        self._relax_walls()
        for each in self.constraints:
            each.pair.place(each.pair.predicted(jump), level)
        for function, multiplier in zip(self._functions, self._multipliers(), strict=True):
            for barrier in function.barriers:
                barrier.predict(jump, level / multiplier)

    def _correct(self) -> int | None:
        """Newton's method. Returns how many of its steps were slow, or None if it fails."""
        slow, last = 0, math.inf
        while slow < _MOST_STEPS:
            check_time()
            is_first = last == math.inf
            try:
                with np.errstate(all="ignore"):
                    change, decrement = self._step(is_first)
            except ZeroDivisionError:
                return None
            if not (decrement.is_finite() and change == change):
                return None
            size = exponent(decrement / self.level) if decrement != 0 else -99
            slow += not (size < last - 10 and change < 0.1)
            is_done = not self._is_careful or size < -self.depth or size > last - 10
            if change < 0.1 and size < -6 and is_done and not (is_first and self.constraints):
                return slow
            last = size
        return None

    def _step(self, is_first: bool) -> tuple[float, arb]:
        """One step. Returns the largest relative change in a pair, and Newton's decrement."""
        level, z, size = self.level, self.point, self.form.size
        closeness = level / (self._scales * self._scales)
        gradient, matrix = closeness * (z - self._start), np.full((size, size), arb(0))
        diagonal, tangents = np.diag_indices(size), []
        matrix[diagonal] = closeness
        multipliers = self._multipliers()
        for function, multiplier in zip(self._functions, multipliers, strict=True):
            own_level, pair = level / multiplier, function.pair
            if pair:
                # The constraint is linearized as excess + tangentᵀΔz = give·Δλ/λ.
                excess = own_level - function.relaxation * self._t(_CONSTRAINT_POWER)
                tangent, give = np.full(size, arb(0)), pair.slacks[0]
            for barrier in function.barriers:
                index, w = barrier.variables, barrier.weights
                m = barrier.products.at(z[index])
                local = barrier.linearize(m, own_level)
                forces = barrier.products.transposed_times(w * (local.slopes + local.correction))
                gradient[index] += forces * multiplier
                places = (index, index) if local.curvature.ndim == 1 else np.ix_(index, index)
                matrix[places] += local.curvature * multiplier
                if pair:
                    tangent[index] += barrier.products.transposed_times(
                        w * (local.slopes + local.give)
                    )
                    excess += barrier.value(m)
                    for each in barrier.pairs:
                        excess += own_level * len(each.rooms)
                        give += dot(w[: len(each.rooms)], each.rooms * each.slacks)
                    if barrier.pairs:
                        excess += dot(w, local.slack * local.correction)
                        give -= dot(w, local.slack * local.give)
            if pair and is_first and pair.powers[0] < -0.5:
                # With no interior, its tangent is of no use until the point has caught up with λ.
                tangents.append((0, tangent * 0, give))
            elif pair:
                gradient += tangent * (multiplier * excess / give)
                matrix += np.outer(tangent, tangent * (multiplier / give))
                tangents.append((excess, tangent, give))

        spread = max(map(exponent, matrix[diagonal] / closeness))
        self._spread = max(min(spread, 4 * int(self.depth) + 2000), int(self.depth))
        move = middles(array(_solved(matrix, -gradient)))
        growths = [
            ((excess + dot(tangent, move)) / give).mid() for excess, tangent, give in tangents
        ]
        growths = [arb(0), *growths, *[arb(0)] * len(self._tie_breaks)]
        changes = [0.0]
        for function, multiplier, growth in zip(self._functions, multipliers, growths, strict=True):
            if function.pair:
                changes.append(function.pair.step(array([multiplier * growth]), level, arb(0))[0])
            for barrier in function.barriers:
                if barrier.pairs:
                    rates = barrier.products.times(move[barrier.variables])
                    changes.append(barrier.step(rates, level / multiplier, growth))
        self.point = middles(z + move)
        return float(np.max(changes)), abs(dot(gradient, move))


def _solved(matrix: Array, right: Array) -> list[arb]:
    return arb_mat(matrix.tolist()).solve(column(right), algorithm="approx").entries()


def _scales(form: StandardForm, start: Array) -> Array:
    """For each variable, a size at which it matters to the largest block that has it."""
    powers = np.full(form.size, max((exponent(z) for z in start if z != 0), default=0))
    blocks = (block for function in (form.cost, *form.constraints) for block in function)
    for block in sorted(
        blocks, key=lambda each: (each.formula != WALL, each.rows.matrix.scaled.size)
    ):
        matrix, index = block.rows.matrix, np.array(block.variables, dtype=int)
        used = matrix.has_entries
        sizes = [
            exponent(z) + e
            for z, e, u in zip(start[index], matrix.exponents, used, strict=False)
            if z != 0 and u
        ]
        sizes += [matrix.exponents[-1]] if used[-1] else []
        powers[index[used[:-1]]] = (max(sizes, default=0) - matrix.exponents[:-1])[used[:-1]]
    return ball_powers(powers)
