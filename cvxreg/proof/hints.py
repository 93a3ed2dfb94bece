"""What a search may tell the proof. None of it is trusted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from flint import arb, fmpq

from ..arithmetic.real import Number
from ..arithmetic.rounding import Floats, Integers
from ..program.atom import Rows
from ..program.program import Program


class Refuted(Exception):
    """A hint fails a step of the proof."""


@dataclass(frozen=True)
class Estimate:
    """A point and multipliers, in a program's own units. Any part may be empty."""

    point: Sequence[arb] = ()
    multipliers: Sequence[arb] = ()
    #: The norms that seem to be zero, each with a multiplier for each of its rows.
    apexes: Mapping[Rows, Sequence[arb]] = field(default_factory=dict)


@dataclass(frozen=True)
class WorkingSet:
    """The part of a program that seems to matter near its answer."""

    #: The other variables are zero.
    columns: Sequence[int]
    #: For a piecewise atom: the piece that each row is inside, or `OPEN`. By default all are open.
    pieces: Mapping[Rows, Integers] = field(default_factory=dict)
    #: The conditions that hold strictly.
    slack: frozenset[int] = frozenset()
    #: For a column outside that is a multiple of one inside: that one.
    multiples: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class RegularFace:
    """A face with no ties, in arrays over the variables and then the conditions' multipliers."""

    #: The variables that are at a kink or a limit.
    held: Mapping[int, Number]
    #: The sign of each variable, and ±1 at will for a zero.
    sides: Integers
    #: 1 where a condition is at its upper limit, -1 at its lower, and 0 where it is slack.
    row_sides: Integers
    #: Each number is about guess·2^exponent. The Lagrangian is divided by 2^unit.
    guess: Floats
    exponents: Integers
    unit: int
    #: From the scaled equations' residual to Newton's step, both in the unknowns alone.
    step: Callable[[Floats], Floats]
    #: The variables whose curvature is to come from the atoms, and not just from their own squares.
    block: Integers


class Candidate(NamedTuple):
    working_set: WorkingSet
    #: For the program that is restricted to the working set.
    near: Estimate | RegularFace
    #: Directions along which nothing changes near the answer. See `degeneracy`.
    null_directions: Sequence[Mapping[int, fmpq]] = ()
    #: Whether the cost is squares that can all be zero. The rest then speaks of `interpolating`.
    interpolates: bool = False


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
class Face:
    """Which things are tight at the answer, and a point close to it.

    It speaks of `program.at_apexes(apexes)`.
    """

    point: list[Number | Unknown]
    multipliers: list[Number | Unknown]
    #: The sign of each variable, and ±1 at will for a zero.
    sides: list[int]
    stationary: list[Equation]
    tight: list[Equation]
    #: The precision that it was found at.
    bits: int
    apexes: Sequence[Rows] = ()


#: Takes a direction along which the cost may fall for ever, and raises if it does.
Offer = Callable[[Sequence[fmpq]], None]


class Search(Protocol):
    def faces(
        self, program: Program, near: Estimate, bits: int, offer: Offer
    ) -> tuple[Estimate, Iterator[Face]]:
        """A better estimate at this precision, and the faces that it may lie on."""

    def seek_direction(self, program: Program, near: Estimate, offer: Offer, solve: Any) -> None:
        """Look hard for a direction to offer. `solve` gives the optimum of any other program."""
