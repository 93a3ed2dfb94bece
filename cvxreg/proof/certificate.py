"""What a search hands to the checker. It is plain data, and none of it is trusted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flint import fmpq


@dataclass(frozen=True)
class Stage:
    """One use of the inequality. Stage k places a minimizer that is best by k tie-breaks."""

    radius: fmpq
    #: A number below the least eigenvalue of the curvature. None, in stage 0, says that the point
    #: is exactly a minimizer, so that no curvature is needed.
    shift: fmpq | None
    #: For each block of the cost and then of the constraints: its rows' slopes, or None to take
    #: the derivative.
    slopes: Sequence[Sequence[fmpq] | None]
    #: For each constraint, and then for each of the k tie-breaks.
    multipliers: Sequence[fmpq]
    #: Directions along which nothing changes, by their non-zeros. Each is filed under a variable
    #: that it moves and the others do not.
    null_directions: Mapping[int, Mapping[int, fmpq]] = field(default_factory=dict)


@dataclass(frozen=True)
class Certificate:
    #: A feasible point, close to the answer.
    point: Sequence[fmpq]
    stages: Sequence[Stage]
    #: The precision of the balls with which to check it.
    bits: int
    #: For some constraints, by their place: points on both sides of the constraint's limit, which
    #: meet all the others and nearly minimize the Lagrangian. They place its multiplier.
    brackets: Mapping[int, Sequence[Sequence[fmpq]]] = field(default_factory=dict)
