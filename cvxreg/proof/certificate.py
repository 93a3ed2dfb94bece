"""What a search hands to the checker. It is plain data, and none of it is trusted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, Field
from ..arithmetic.doubles import Doubles
from ..arithmetic.read_only import read_only
from ..arithmetic.rounding import ZERO, Integers

# What a variable is, in a stage.
FREE = 0
#: It stays at the point, since a kink or a limit holds it there.
HELD = 1
#: It stays at the point, since a direction that moves it changes nothing.
PARKED = 2
#: It is free, and yet ends exactly at the point, since its slope is zero by cancellation.
BALANCED = 3

# What a row or a constraint is, at the centre of a stage.
LOOSE = 0
#: It is zero, since it follows exactly from those of the basis.
TIGHT = 1
#: It is zero. Such rows and constraints are independent, so some point near by makes them so.
BASIS = 2


class Goal(NamedTuple):
    """What a stage minimizes, over what the stages before it have left.

    | kind | minimizes | to show |
    |---|---|---|
    | "cost" | the cost | where the minimizers are |
    | "nothing" | zero | whether there are several |
    | "tie-break" | the next tie-break | which of them is the answer |
    | "constraint" | `owner`, without those `ignored` | that it has no room, or cannot hold |
    | "excess" | s² + 2s, where no constraint exceeds s | that they cannot all hold |
    | "norm" | the squared norm, and barriers | that some point is feasible, with a finite cost |
    | "edge" | minus the sum of the `rows` of `block`, without those `ignored` | that they are 0 |
    """

    kind: str = "cost"
    owner: int = 0
    ignored: tuple[int, ...] = ()
    block: int = 0
    rows: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Stage:
    """One use of the inequality. Its numbers are exact, and its arrays are of the kind `field`.

    It keeps locked copies of the arrays, so that what was checked cannot change afterwards.
    """

    goal: Goal
    field: Field
    #: The precision of the balls with which to check it.
    bits: int
    point: Array
    roles: Integers
    #: Variable j is measured in units of 2^radii[j], and the cost in units of 2^unit.
    radii: Integers
    unit: int
    #: For each block that has a kink, and otherwise None. A row's slope counts only where the row
    #: may be at the kink.
    slopes: Sequence[Array | None]
    row_states: Sequence[Integers | None]
    #: For each owner. The cost's are ignored.
    multipliers: Array
    constraint_states: Integers

    def __post_init__(self) -> None:
        for name in ("point", "roles", "radii", "multipliers", "constraint_states"):
            object.__setattr__(self, name, locked(getattr(self, name)))
        for name in ("slopes", "row_states"):
            object.__setattr__(self, name, tuple(map(locked, getattr(self, name))))


class Extreme(NamedTuple):
    """The evidence for the least or the greatest of a constraint's optimal multipliers."""

    owner: int
    is_greatest: bool
    #: A rational direction that bounds them all on that side, unless 0 or ∞ does.
    direction: Array | None = None
    #: A number near that end, and a stage for the cost plus this times the constraint. For a
    #: greatest multiplier of ∞, the stage shows that the constraint has no room.
    lam: fmpq = ZERO
    stage: Stage | None = None
    #: For a least multiplier of 0: a stage that finds a feasible point among that one's minimizers.
    meeting: Stage | None = None


class Certificate(NamedTuple):
    """All the evidence for one form. `check.check` says what it proves."""

    stages: Sequence[Stage]
    extremes: Sequence[Extreme] = ()
    #: A rational direction along which the cost falls for ever.
    ray: Array | None = None
    #: For each block of walls: rational slopes that cancel, while their levels do not (Farkas).
    clash: Sequence[Array | None] | None = None
    #: A constraint whose terms make it positive everywhere, although it may come near zero.
    positive: int | None = None


def locked(values: Array | None) -> Array:
    """A copy that cannot be written to. None stays None."""
    if isinstance(values, Doubles):
        return Doubles(locked(values.high), locked(values.low), locked(values.radius))
    return None if values is None else read_only(np.array(values))
