"""The two positive numbers that the central path keeps for each kink and constraint.

A *room* is the distance from a slope to the end of the allowed slopes, or a multiplier. A *slack*
is the distance from the row to its kink or limit. The path drives their product down to a level.
One of the two stays large if the row is clearly on its kink or off it. If it is tied, both shrink,
and nothing has to be decided.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.balls import Array
from .numbers import converted, log2, middles, powers_of_two

#: A step may not shrink a room or a slack by more than this.
_LEAST_SHARE = 2.0**-20


class Pairs:
    """`powers` and `slack_powers` say which power of the path's parameter t each last followed."""

    def __init__(self, rooms: Array, level: Any) -> None:
        self.place(rooms, level)
        self.powers = self.slack_powers = np.zeros(len(rooms))
        self.settle(0)

    def place(self, rooms: Array, level: Any) -> None:
        self.rooms, self.slacks = rooms, middles(level / rooms)

    def settle(self, jump: float) -> None:
        """The path has been reached again, where t is 2^jump times smaller."""
        logs = log2(self.rooms), log2(self.slacks)
        if jump:
            falls, slack_falls = (old - new for old, new in zip(self.logs, logs, strict=True))
            # A room that has all but stopped is left alone, so that its digits are kept.
            self.powers = np.where(abs(falls) < 0.05, 0, falls / jump)
            self.slack_powers = slack_falls / jump
        self.logs: tuple[Any, Any] = logs

    def predicted(self, jump: float) -> Array:
        """Far along the path each room is a power of t, so its logarithm is extrapolated."""
        exponents = -jump * np.clip(self.powers, -2, 3)
        return middles(self.rooms * powers_of_two(exponents, self.rooms.dtype == object))

    def step(self, change: Array, level: Any, growth: Any) -> tuple[float, Any]:
        """Newton's step, in which the rooms gain `change` and λ grows by a share of itself.

        Returns the largest relative change, and where a room could not take its own.
        """
        rooms = middles(self.rooms + beside_growth(change, growth))
        slacks = middles((level - self.slacks * change) / self.rooms - self.slacks * growth)
        ratios = converted(np.array([rooms / self.rooms, slacks / self.slacks]), False)
        no_room, no_slack = ratios < _LEAST_SHARE
        rooms[no_room] = _shrunk(self.rooms[no_room], rooms[no_room])
        slacks[no_slack] = _shrunk(self.slacks[no_slack], slacks[no_slack])
        self.rooms, self.slacks = rooms, slacks
        return float(np.abs(ratios - 1).max(initial=0)), no_room


def beside_growth(change: Array, growth: Any) -> Array:
    """The change in y that keeps λ·y as the step predicts it, although λ has grown."""
    return change / (1 + growth) if growth != 0 and abs(growth) < 0.5 else change


def _shrunk(before: Array, after: Array) -> Array:
    """In place of values that have passed zero, or nearly.

    If one is far past it, its partner has grown by as much as it is now divided by.
    """
    ratios = abs(after / before)
    return middles(before * np.where(ratios > 1, 1 / (1 + ratios), ratios / 2 + _LEAST_SHARE))
