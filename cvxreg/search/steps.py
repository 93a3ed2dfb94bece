"""How much of Newton's step to take, and when to stop. Sizes are logarithms to base 2."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..arithmetic.balls import Array, Field
from ..arithmetic.rounding import Floats
from ..program.form import COST
from .active_set import ActiveSet
from .systems import Lost


class Progress:
    """The active sets so far, and the steps since the last change."""

    def __init__(self, kind: Field, bits: int, most_changes: int, descends: bool) -> None:
        self._kind, self._bits, self._most_changes = kind, bits, most_changes
        self._most_repeats, self._seen = 9 if descends else 2, list[bytes]()
        self.restart()

    def change(self, key: bytes) -> None:
        """Raises `Lost` if the active sets go round in a circle, or on for too long."""
        self._seen.append(key)
        if len(self._seen) > self._most_changes or self._seen.count(key) > self._most_repeats:
            raise Lost
        self.restart()

    @property
    def is_crawling(self) -> bool:
        """Equal steps go down a flat direction, at a pace that just the system's shift sets."""
        return len(self._lengths) > 1 and abs(self._lengths[-1] - self._lengths[-2]) < 0.1

    def restart(self) -> None:
        self._sizes, self._lengths = list[float](), list[float]()

    def add(self, size: float, length: float) -> float:
        """Where the curvature fades away, steps stay long while the cost hardly changes."""
        self._sizes.append(
            max(size if self._kind is Field.FLOATS else max(size, length - 20), -1e6)
        )
        self._lengths.append(length)
        return self._sizes[-1]

    def is_done(self, was_accurate: bool, staleness: float) -> bool:
        """Whether the next step would be too small to matter, so that it need not be worked out."""
        sizes = self._sizes
        if len(sizes) > 1:
            gain = min(sizes[-2] - sizes[-1], 40)
        else:
            # Floats were as accurate as their factorization is.
            gain = min(-sizes[-1] - 6, 40, -staleness - 2) if was_accurate else 0
        return sizes[-1] - gain * (self._kind is not Field.FLOATS) < -self._bits

    def has_stalled(self, is_long: bool, is_curved: bool) -> bool:
        """Far from the solution, steps may stay long for a while. Near it they must shrink."""
        sizes, lengths = self._sizes, self._lengths
        if is_curved and len(sizes) > 12 and sizes[-1] < -12 < lengths[-12] < lengths[-1] + 0.5:
            raise Lost
        if sizes[-1] > -20:
            return (
                len(sizes) > 8 and sizes[-1] > sizes[-9] - 1 and (sizes[-1] < -8 or len(sizes) > 30)
            )
        if self._kind is Field.FLOATS:
            return len(sizes) > 1 and sizes[-1] > sizes[-2] - 0.3
        least = 4 if is_long else 6 if self._kind is Field.DOUBLES else 6 + self._bits / 30
        # A small first step may just show the way to a longer one.
        before = sizes[-4:-1] if len(sizes) < 10 else sizes[-4:-3]
        return len(sizes) > 3 and sizes[-1] > max(before) - least


def bent(whole: Floats, stopped: Callable[[Floats], Floats], solve: Callable[..., Any]) -> Floats:
    """From the end of Newton's step: fix what crosses a kink there, and solve for the rest again.

    That is much quicker than another step. `solve` multiplies a matrix by the Hessian's inverse.
    """
    point, fixed, inverse = whole, np.zeros(0, dtype=int), np.zeros((len(whole), 0))
    for _ in range(6):
        before, point = point, stopped(point)
        if not len(new := (point != before).nonzero()[0]):
            return point
        units, fixed = np.zeros((len(whole), len(new)), order="F"), np.append(fixed, new)
        units[new, np.arange(len(new))] = 1
        inverse, ends = np.hstack([inverse, solve(units)]), point[fixed]
        point = whole + inverse @ lapack.dgesv(inverse[fixed], ends - whole[fixed])[2]
        point[fixed] = ends
    return stopped(point)


def descend(
    guess: ActiveSet, step: Array, size: float, is_curved: bool, is_feasible: bool, solve: Any
) -> bool:
    """Go to a point of less cost, with each variable stopped at any kink of its own.

    Returns whether kinks cut the step to a small share. `solve` is None, or is for `bent`.
    """
    it, before, free = guess.it, None, step.nonzero()[0]
    start, slack = it.point, 2.0 ** (guess.scales.functions[COST] - 48)

    def stopped(values: Floats) -> Floats:
        (point := start.copy())[free] = values
        return guess.stopped(point)[0][free]

    for k, share in enumerate([1.0] * bool(solve) + [0.5**k for k in range(30)]):
        point, has_stopped = guess.stopped(start + share * step)
        if solve and has_stopped and not k:
            point[free] = bent((start + step)[free], stopped, solve)
        is_safe = size < -22 or not is_feasible or not (has_stopped or (is_curved and size > -10))
        if before is None and not is_safe:
            before = guess.cost()[0]
        it.point = point
        if is_safe or guess.cost()[0] <= before + slack:
            break
    return has_stopped and share < 0.5


def safe_share(guess: ActiveSet, bends: Sequence[Any], step: Array, kind: Field) -> float:
    """As much of the step as leaves the smooth atoms' slopes within twice their linear model."""
    parts, expected, share = [], 0, 1.0
    for k, (block, bend) in enumerate(zip(guess.form.blocks, bends, strict=True)):
        if bend is not None and not block.formula.degree:
            rates, m = block.rows.times(kind.of(step[block.variables])), kind.of(guess.rows(k))
            weighted = rates * kind.of(guess.weights(k))
            parts.append((block.formula, m, rates, weighted))
            expected += (weighted * rates * bend[0]).sum()
    while parts and expected > 0 and share > 2.0**-60:
        found = sum(
            ((each.slope(m + rates * share) - each.slope(m)) * w).sum()
            for each, m, rates, w in parts
        )
        if found <= 2 * expected * share:
            break
        share /= 2
    return share
