"""The one kind of convex program that every problem, and every side question, is reduced to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from flint import arb

from ..arithmetic.real import Number
from ..model.losses.smooth import Smooth
from ..model.separable import Condition, Separable


@dataclass(frozen=True, eq=False)
class Program:
    """Minimize loss(z) + cost(z), subject to lower ≤ z ≤ upper and the conditions.

    None is no limit. A condition has either squares alone, or no squares.
    """

    lower: Sequence[Number | None]
    upper: Sequence[Number | None]
    conditions: Sequence[Condition] = ()
    cost: Separable = field(default_factory=Separable)
    loss: Smooth | None = None
    #: Hints, on which no proof relies: there is no contradiction to look for; and a variable
    #: that looks like zero should be proved to be zero.
    feasible: bool = False
    expects_zeros: bool = False

    @property
    def size(self) -> int:
        return len(self.lower)

    def without_limits(self, indices: Sequence[int]) -> Program:
        """With these conditions lifted. They keep their places."""
        conditions = [
            Condition(Separable(), None, None) if i in indices else condition
            for i, condition in enumerate(self.conditions)
        ]
        return replace(self, conditions=conditions)

    def holding(self, values: dict[int, Number]) -> Program:
        """With these variables fixed."""
        return replace(
            self,
            lower=[values.get(j, limit) for j, limit in enumerate(self.lower)],
            upper=[values.get(j, limit) for j, limit in enumerate(self.upper)],
        )


class Unknown(NamedTuple):
    """A number that the equations determine: a guess at it, and its scale 2^exponent."""

    guess: arb
    exponent: int


class Equation(NamedTuple):
    """One equation of a face, to be multiplied by 2^exponent.

    For a variable: its slope is zero, with |z|′ = `side`. For a condition: it is at its upper
    limit if `side` is 1, and at its lower if -1.
    """

    position: int
    side: int
    exponent: int


@dataclass(frozen=True)
class Candidate:
    """A solver's claim, of which nothing is trusted: a face, and a point close to its solution."""

    point: list[Number | Unknown]
    multipliers: list[Number | Unknown]
    #: The sign of each variable, and ±1 at will for a zero.
    sides: list[int]
    stationary: list[Equation]
    tight: list[Equation]
    #: The precision that it was found at.
    bits: int


class Refuted(Exception):
    """A candidate fails a step of the proof."""
