"""Minimize a quadratic model with the program's weights, limits and conditions.

Many variables may enter or leave the face at each step. Linear rows are met by the method of
multipliers, and a budget's multiplier is the root of an equation in one unknown.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arithmetic.rounding import Floats
from ..fields import Breakdown, Field
from ..roots import falling_root
from .floats import FloatProgram, separable
from .hessian import Hessian
from .systems import Solver


@dataclass
class Point:
    x: Floats
    multipliers: Floats


class Model:
    """The losses about `point`, which `minimize` then moves."""

    def __init__(self, program: FloatProgram, point: Point, hessian: Hessian) -> None:
        self.program, self.point, self.hessian = program, point, hessian
        self.centre, self.gradient = point.x, program.gradient(point.x)
        self._weights, self._stiffness = program.cost, 0.0
        self._has_kink = program.has_kink
        self._is_linear = np.arange(len(point.multipliers)) != program.budget_row

    def minimize(self) -> bool:
        """True, or raises `Breakdown`."""
        program, point, i = self.program, self.point, self.program.budget_row
        if i is None:
            self._meet_rows()
            return True
        # A ball's size is measured from its centre, which the reader multiplied out.
        budget = program.budget.copy()
        is_round = (budget[2] > 0) & (budget[1] == 0)
        centre = np.divide(-budget[0], 2 * budget[2], out=np.zeros(program.size), where=is_round)
        budget[0, is_round] = 0
        limit, is_ball = program.row_upper[i] + budget[2] @ centre**2, not budget[:2].any()
        if not limit > 0:
            raise Breakdown

        def excess(lam: float) -> float:
            point.multipliers[i], self._weights = lam, program.cost + lam * program.budget
            self._meet_rows()
            size = separable(budget, point.x - centre)
            gap = 1 - np.sqrt(limit / max(size, 1e-300)) if is_ball else size / limit - 1
            return 0.0 if abs(gap) < 1e-10 else max(gap, -1e10)

        squares = program.budget[2].max()
        usual = self.hessian.diagonal.max() / squares if squares else np.abs(self.gradient).max()
        # On logarithmic scales the size is nearly linear in λ, so secants bring it close.
        lam, slope, before = point.multipliers[i] or usual / 16 or 1.0, -1.0, None
        for _ in range(8):
            if not excess(lam):
                return True
            here = np.log([lam, max(separable(budget, point.x - centre) / limit, 1e-9)])
            slope = slope if before is None else (here - before)[1] / (here - before)[0]
            lam, before = lam * np.exp(np.clip(-here[1] / min(slope, -1e-3), -4, 4)), here
            if not 0 < lam < np.inf or (-20 < here[1] < -0.01 and slope > -1e-5):
                lam = 0.0  # The budget seems to be slack.
                break
        falling_root(Field(), excess, lam)
        return True

    def _meet_rows(self) -> None:
        point, linear = self.point, self._is_linear
        if not linear.any():
            return self._settle()
        usual = np.median(self.hessian.diagonal + 2 * self._weights[2]) or 1.0
        self._stiffness = self._stiffness or usual * (1e4 if point.multipliers[linear].any() else 1)
        for _ in range(25):
            self._settle()
            forces = self._forces(point.x)
            violation = np.abs(forces - point.multipliers)[linear].max() / self._stiffness
            point.multipliers[linear] = forces[linear]
            if not violation > 1e-11 * np.abs(point.x).max():
                return None
            self._stiffness = min(30 * self._stiffness, usual * 1e7)
        raise Breakdown

    def _forces(self, x: Floats) -> Floats:
        program = self.program
        if not self._stiffness:
            return np.zeros(len(self._is_linear))
        values = program.rows @ x + self.point.multipliers / self._stiffness
        excess = values - np.clip(values, program.row_lower, program.row_upper)
        return self._stiffness * excess * self._is_linear

    def _value(self, x: Floats) -> float:
        move, forces = x - self.centre, self._forces(x)
        value = move @ (self.gradient + self.hessian.times(move) / 2) + separable(self._weights, x)
        return float(value + forces @ forces / (2 * self._stiffness or 1))

    def _settle(self) -> None:
        if not self.descend(150):
            raise Breakdown

    def descend(self, steps: int) -> bool:
        """Whether the minimum is reached, with the rows' multipliers as they are."""
        program, (linear, kink, square) = self.program, self._weights
        is_equality = program.row_lower == program.row_upper
        is_settled, was_pressing, stalls = False, np.zeros(0, dtype=int), 0
        for taken in range(steps + 1):
            x = self.point.x
            forces = self._forces(x)
            pressing = np.flatnonzero((forces != 0) | is_equality)
            slopes = self.gradient + linear + 2 * square * x
            if x is not self.centre:
                slopes += self.hessian.times(x - self.centre)
            if len(pressing):
                slopes += forces @ program.rows
            inside = (x != program.lower) & (x != program.upper) & ~(self._has_kink & (x == 0))
            entering, outward = self._entering(x, slopes, inside)
            if is_settled and not len(entering) and np.array_equal(pressing, was_pressing):
                return True
            if taken == steps or stalls > 8:
                break
            sides, ways = np.sign(x), np.zeros(len(x))
            ways[entering] = outward
            sides[entering] += outward * (x[entering] == 0)
            rows = program.rows[pressing] * np.sqrt(self._stiffness)

            def solver(free: Any, rows: Any = rows, pressing: Any = pressing) -> Solver:
                key = free.tobytes(), square.tobytes(), pressing.tobytes(), self._stiffness
                if (last := self.hessian.last) is None or last[0] != key:
                    last = key, self.hessian.solver(np.flatnonzero(free), 2 * square, rows)
                self.hessian.last = last
                return last[1]

            target, is_settled = self._step(
                slopes + kink * sides, inside, ways, sides, solver, rows
            )
            if not np.isfinite(target).all():
                raise Breakdown
            if len(entering) and is_settled and np.array_equal(target[entering], x[entering]):
                self.point.x = target
                return True  # What seemed to pull was rounding.
            if self._stiffness and not is_equality[self._is_linear].all():
                level = self._value(x)
                for _ in range(40):
                    if self._value(target) <= level + 1e-14 * abs(level):
                        break
                    target, is_settled = (x + target) / 2, False
                else:  # The tiny step may still bring a row to press, but not time after time.
                    stalls += 1
            self.point.x, was_pressing = target, pressing
        return False

    def _entering(self, x: Floats, slopes: Floats, inside: Any) -> tuple[Any, Floats]:
        """The held variables along which the model falls fastest, and which way they go."""
        program, held = self.program, np.flatnonzero(~inside)
        if not len(held):
            return held, np.zeros(0)
        at, slope, kink = x[held], slopes[held], self._weights[1, held]
        up = np.where(at < program.upper[held], -slope - kink * np.where(at < 0, -1, 1), 0)
        down = np.where(at > program.lower[held], slope + kink * np.where(at > 0, 1, -1), 0)
        gain = np.maximum(up, down) - 1e-12 * kink
        wanted = np.flatnonzero(gain > 0)
        if len(wanted) > 1 and not self._weights[2, held].all():  # Twins would be singular.
            wanted = wanted[np.unique(gain[wanted], return_index=True)[1]]
        # More variables than rows would make the face singular.
        bare = np.count_nonzero(inside & (self._weights[2] == 0))
        room = len(x) if self._weights[2, held].all() else (self.hessian.rank - bare + 1) // 2
        if len(wanted) > (most := max(room, 1)):
            gain /= np.sqrt(self.hessian.diagonal[held] + 1e-300)
            wanted = wanted[np.argsort(-gain[wanted])[:most]]
        return held[wanted], np.where(up > down, 1.0, -1.0)[wanted]

    def _step(
        self,
        slopes: Floats,
        inside: Any,
        ways: Floats,
        sides: Floats,
        solver: Callable[[Any], Solver],
        rows: Any,
    ) -> tuple[Floats, bool]:
        """A better point on the closure of this face, and whether it is the face's minimum."""
        program, x, free = self.program, self.point.x, inside | (ways != 0)
        while True:  # Those that would turn the wrong way stay where they are.
            step = np.zeros(len(x))
            step[free] = -solver(free)(slopes[free])
            if not (wrong := step * ways < 0).any():
                break
            free = free & ~wrong
        low = np.where(self._has_kink & (sides > 0), np.maximum(program.lower, 0), program.lower)
        high = np.where(self._has_kink & (sides < 0), np.minimum(program.upper, 0), program.upper)
        target = np.clip(x + step, low, high)
        if not (stopped := target != x + step).any():
            return target, True

        lengths = np.where(stopped, (target - x) / step, 1)
        short = np.where(lengths == lengths.min(), target, x + lengths.min() * step)
        # Or hold all that would cross, and let the others make up for them.
        for _ in range(12):
            free = free & ~stopped
            move = np.where(free, 0, target - x)
            pull = slopes + self.hessian.times(move) + (rows @ move) @ rows
            move[free] = -solver(free)(pull[free])
            target[free] = np.clip(x + move, low, high)[free]
            if not (stopped := free & (target != x + move)).any():
                break
        return min(target, np.clip(short, low, high), key=self._value), False
