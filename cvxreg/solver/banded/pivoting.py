"""Solve a face's equations in rationals, and exchange what is wrong until nothing is.

All wrong things are exchanged at once while their number falls, and then one at a time (Júdice and
Pires, 1994). From an interior point's face there is seldom anything to exchange.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from ...arithmetic.elimination import CONSTANT, Echelon
from ...arithmetic.rounding import ZERO, rational
from ...proof.hints import Face
from .quadratic import Quadratic, Row
from .start import Start

#: The most faces that are solved, and how many may fail to be the best so far before single steps.
_ROUNDS, _PATIENCE = 40, 3


def exact_face(quadratic: Quadratic, starts: Callable[[float], Start]) -> Face | None:
    """A minimizer and its multipliers, or None."""
    low, high = -40.0, 40.0
    for _ in range(8):  # Bisect for a bias that leaves as many unknowns as equations.
        state = _State(quadratic, starts(2.0 ** (middle := (low + high) / 2)))
        if not (excess := state.solve()):
            break
        low, high = (middle, high) if excess > 0 else (low, middle)
    fewest, patience = math.inf, _PATIENCE
    for _ in range(_ROUNDS):
        if not (changes := state.variable_changes() + state.row_changes()):
            return None if excess else Face(state.point, state.multipliers, state.sides, [], [], 53)
        patience = _PATIENCE if len(changes) < fewest else patience - 1
        fewest = min(fewest, len(changes))
        for change in changes if patience >= 0 else changes[-1:]:
            change()
        excess = state.solve()
    return None


class _State:
    """The unknowns are numbered: the variables, and then the multipliers."""

    def __init__(self, quadratic: Quadratic, start: Start) -> None:
        self.quadratic, self.program = quadratic, quadratic.program
        self.lower: Any = self.program.lower
        self.upper: Any = self.program.upper
        self.guesses = [*start.point.tolist(), *start.multipliers.tolist()]
        self.held: Row = {
            j: (ZERO, self.lower[j], self.upper[j])[stop]
            for j, stop in enumerate(start.stops.tolist())
            if stop >= 0
        }
        self.sides = [-1 if x < 0 else 1 for x in start.point.tolist()]
        self.row_sides = start.row_sides.tolist()
        self.point: list[Any] = []
        self.multipliers: list[Any] = []

    def solve(self) -> int:
        """0 if the equations can all be met; 1 if too much is tight, and -1 if too little.

        What they leave open stays at its guess.
        """
        size, held = self.program.size, self.held
        free = [j for j in range(size) if j not in held]
        tight = [i for i, side in enumerate(self.row_sides) if side]
        equations = [*map(self._tightness, tight), *map(self._stationarity, free)]
        echelon = Echelon([{j: a for j, a in row.items() if a} for row in equations])
        unknowns = (k for k in [*free, *(size + i for i in tight)] if k not in echelon.pivots)
        values = echelon.solution({k: rational(self.guesses[k]) for k in unknowns}) | held
        self.point = [values[j] for j in range(size)]
        self.multipliers = [values.get(size + i, ZERO) for i in range(len(self.row_sides))]
        if not echelon.unmet:
            return 0
        return 1 if min(echelon.unmet) < len(tight) else -1

    def _in_unknowns(self, row: Row, constant: Any) -> Row:
        kept = {}
        for j, entry in row.items():
            if j not in self.held:
                kept[j] = entry
            elif self.held[j]:
                constant += entry * self.held[j]
        kept[CONSTANT] = constant
        return kept

    def _tightness(self, i: int) -> Row:
        condition: Any = self.program.conditions[i]
        row = dict(condition.function.linear)
        for j, weight in condition.function.absolute.items():
            is_negative = self.held[j] < 0 if j in self.held else self.sides[j] < 0
            row[j] = row.get(j, ZERO) + (-weight if is_negative else weight)
        return self._in_unknowns(
            row, -(condition.upper if self.row_sides[i] > 0 else condition.lower)
        )

    def _stationarity(self, j: int) -> Row:
        quadratic, size, side = self.quadratic, self.program.size, self.sides[j]
        constant = quadratic.linear[j] + self.program.cost.absolute.get(j, ZERO) * side
        row = self._in_unknowns(quadratic.hessian[j], constant)
        for i, entry in quadratic.columns[j].items():
            if self.row_sides[i]:
                row[size + i] = entry
        for i, entry in quadratic.kinks[j].items():
            if self.row_sides[i]:
                row[size + i] = row.get(size + i, ZERO) + entry * side
        return row

    def variable_changes(self) -> list[Any]:
        """Hold those that pass a kink or a limit, and free those along which the cost falls."""
        changes, quadratic = [], self.quadratic
        for j, z in enumerate(self.point):
            lower, upper = self.lower[j], self.upper[j]
            if j not in self.held:
                stop = ZERO if j in self.program.kinks and z * self.sides[j] < 0 else z
                stop = lower if lower is not None and stop < lower else stop
                stop = upper if upper is not None and stop > upper else stop
                if stop is not z:
                    changes.append(partial(self.held.__setitem__, j, stop))
                continue
            smooth, kink = quadratic.linear[j], self.program.cost.absolute.get(j, ZERO)
            for k, entry in quadratic.hessian[j].items():
                smooth += entry * self.point[k]
            for i, entry in quadratic.columns[j].items():
                smooth += entry * self.multipliers[i]
            for i, entry in quadratic.kinks[j].items():
                kink += entry * self.multipliers[i]
            if z != upper and (smooth < kink if z < 0 else smooth < -kink):
                changes.append(partial(self._free, j, -1 if z < 0 else 1))
            elif z != lower and (smooth > -kink if z > 0 else smooth > kink):
                changes.append(partial(self._free, j, 1 if z > 0 else -1))
        return changes

    def _free(self, j: int, side: int) -> None:
        del self.held[j]
        self.sides[j] = side

    def row_changes(self) -> list[Any]:
        """Tighten the conditions that are violated, and release those that pull."""
        changes = []
        for i, side in enumerate(self.row_sides):
            condition: Any = self.program.conditions[i]
            lower, upper, function = condition.lower, condition.upper, condition.function
            if side:
                new = 0 if lower != upper and self.multipliers[i] * side < 0 else side
            else:
                value = sum([w * self.point[j] for j, w in function.linear.items()], ZERO)
                value += sum([w * abs(self.point[j]) for j, w in function.absolute.items()], ZERO)
                new = (upper is not None and value > upper) - (lower is not None and value < lower)
            if new != side:
                changes.append(partial(self.row_sides.__setitem__, i, new))
        return changes
