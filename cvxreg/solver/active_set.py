"""Minimize a quadratic model with absolute values, limits and piecewise linear conditions.

Two small proximal terms make every case regular. ε/2·‖x − x₀‖² removes flat directions, and a
penalty dist(φ(x) + ε·μ₀, limits)²/2ε stands for each condition, so that dependent rows and
infeasible starts need no care. What is left is strictly convex and piecewise quadratic. We step
towards the minimum of the current piece, stop at its edge, and go on in the next piece.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.deadline import check_time
from .fields import Array, peak
from .scaled import Scaled


class Model(NamedTuple):
    """gᵀ(x − centre) + ½·(x − centre)ᵀH(x − centre), and the multipliers at the centre."""

    centre: Array
    multipliers: Array
    gradient: Array
    hessian: Array
    #: Each condition is slopes·x + level, plus its absolute values.
    slopes: Array
    levels: Array


class ActiveSet:
    """The state of the descent. Balls are left to the caller, who passes their squares in."""

    def __init__(self, scaled: Scaled, model: Model) -> None:
        self.scaled, self.model, self.field = scaled, model, scaled.field
        self.index = np.flatnonzero(~scaled.is_ball)
        self.linear, self.absolute = model.slopes[self.index], scaled.rows[1][self.index]
        self._has_kinks = (self.absolute != 0).any(axis=1)
        shift = self.field.damping * model.multipliers[self.index] + model.levels[self.index]
        low, high = scaled.row_lower[self.index] - shift, scaled.row_upper[self.index] - shift
        self.is_equality, self.width = low == high, high - low

        self.x = x = model.centre.copy()
        self.sides = np.where(x < 0, -1, 1)
        self.free = (x != scaled.lower) & (x != scaled.upper) & ~(scaled.has_kink & (x == 0))
        values = self.linear @ x + self.absolute @ np.abs(x)
        #: 1 where a row presses on its upper limit, -1 on its lower, and otherwise 0.
        self.pressing = np.where(self.is_equality | (values > high), 1, 0)
        self.pressing[(values < low) & ~self.is_equality] = -1
        # From here on the rows' forces and slacks are updated, never recomputed from x. Rounding
        # in x, divided by ε, would be noise in the forces, and keep the descent from ending.
        self.forces = (values - np.clip(values, low, high)) / self.field.damping
        self.above_low, self.below_high = values - low, high - values

    def minimize(self, squares: Array) -> None:
        """Descend to the minimum of the model plus Σ squaresⱼ·xⱼ²."""
        model, damping = self.model, self.field.damping
        diagonal = 2 * squares + damping
        for _ in range(100 + 10 * (len(self.x) + len(self.index))):
            check_time()
            offset = self.x - model.centre
            moved = np.flatnonzero(offset != 0)
            gradient = model.gradient + offset[moved] @ model.hessian[moved]
            gradient = gradient + damping * offset + 2 * squares * self.x
            free = np.flatnonzero(self.free)
            step, forces = self._newton_step(free, gradient, diagonal)
            if self._advance(free, step, forces):
                continue
            gradient = gradient + step @ model.hessian[free]
            if not self._release(gradient, free):
                return

    def _newton_step(self, free: Array, gradient: Array, diagonal: Array) -> tuple[Array, Array]:
        """The step in the free variables to the current piece's minimum, and the forces there."""
        rows = np.flatnonzero(self.pressing)
        matrix = self.model.hessian[np.ix_(free, free)]
        right = -(gradient[free] + self.scaled.cost[1][free] * self.sides[free])
        matrix[np.diag_indices(len(free))] += diagonal[free]
        forces = self.field.full(len(self.index))
        if not len(rows):
            return self.field.solve(matrix, right), forces
        step, forces[rows] = self.field.solve_damped(
            matrix, self._row_slopes(free, rows), right, -self.field.damping * self.forces[rows]
        )
        return step, forces

    def _row_slopes(self, free: Array, rows: Array) -> Array:
        slopes, kinked = self.linear[np.ix_(rows, free)], np.flatnonzero(self._has_kinks[rows])
        slopes[kinked] += self.absolute[np.ix_(rows[kinked], free)] * self.sides[free]
        return slopes

    def _advance(self, free: Array, step: Array, forces: Array) -> bool:
        """Take the step as far as the piece goes, and say whether it ended early."""
        scaled, x = self.scaled, self.x
        rising = step > 0
        ends = np.where(rising, scaled.upper[free], scaled.lower[free])
        inward = scaled.has_kink[free] & (np.where(rising, -1, 1) == self.sides[free])
        ends[inward & (ends * self.sides[free] < 0)] = 0 * self.field.one
        variable_room = self._room(ends - x[free], step)
        idle = np.flatnonzero(self.pressing == 0)
        change = self.field.full(len(self.index))
        change[idle] += self._row_slopes(free, idle) @ step
        row_room = self._row_room(change, forces, peak(step, 0 * self.field.one))

        rooms = np.concatenate([[self.field.one], variable_room, row_room])
        first = int(np.argmin(rooms))
        length = rooms[first]
        x[free] += length * step
        self.above_low += length * change
        self.below_high -= length * change
        self.forces = self.forces + length * (forces - self.forces) if first else forces
        if 0 < first <= len(free):
            stopped = variable_room == length
            x[free[stopped]] = ends[stopped]
            self.free[free[stopped]] = False
        elif first:
            self._toggle(first - 1 - len(free), change)
        return first > 0

    def _toggle(self, row: int, change: Array) -> None:
        nothing = self.forces[row] = 0 * self.field.one
        if self.pressing[row]:
            slacks = (nothing, self.width[row])[:: -self.pressing[row]]
            self.above_low[row], self.below_high[row] = slacks
            self.pressing[row] = 0
        else:
            self.pressing[row] = 1 if change[row] > 0 else -1

    def _row_room(self, change: Array, forces: Array, step_size: Any) -> Array:
        """How far until each idle row meets a limit, or each pressing row's force runs out."""
        slack, speed = np.where(change > 0, self.below_high, self.above_low), np.abs(change)
        # Where many rows meet, rounding alone would take one in and out for ever.
        speed[speed - slack < self.field.power(6 - self.field.bits) * step_size] = (
            0 * self.field.one
        )
        easing = (self.pressing * forces < 0) & ~self.is_equality
        speed[easing] = (forces - self.forces)[easing]
        slack[easing] = -self.forces[easing]
        return self._room(slack, speed)

    def _room(self, distance: Array, change: Array) -> Array:
        room = self.field.full(len(change), np.inf)
        moving = change != 0
        room[moving] = np.maximum(distance[moving] / change[moving], 0 * self.field.one)
        return room

    def _release(self, gradient: Array, free: Array) -> bool:
        """Free the held variables along which the model falls fastest, if there are any."""
        scaled, x = self.scaled, self.x
        held = np.flatnonzero(~self.free)
        if not len(held):
            return False
        smooth = gradient[held] + self.forces @ self.linear[:, held]
        kink = scaled.cost[1][held] + self.forces @ self.absolute[:, held]
        at = x[held]
        nothing: Any = 0 * self.field.one
        up = np.where(at < scaled.upper[held], -smooth - kink * np.where(at < 0, -1, 1), nothing)
        down = np.where(at > scaled.lower[held], smooth + kink * np.where(at > 0, 1, -1), nothing)
        gain = np.maximum(up, down)
        noise = self.field.damping / 16 * peak(self.forces, peak(x, self.field.one))
        wanted = np.flatnonzero(gain > noise)
        # Any that then turn the wrong way are held again at no cost, and one always remains.
        chosen = wanted[np.argsort(-gain[wanted])[: 4 + len(free) // 4]]
        self.free[held[chosen]] = True
        outward = np.where(up[chosen] > down[chosen], 1, -1)
        self.sides[held[chosen]] = np.where(
            at[chosen] == 0, outward, np.where(at[chosen] < 0, -1, 1)
        )
        return bool(len(chosen))
