"""Newton's method. Every solve in the search runs this one loop.

What differs between problems is how their residual is worked out and their linear system solved.
That is an `Equations`. Sizes are logarithms to base 2.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from ..arithmetic.balls import Field
from ..limits.deadline import check_time
from .systems import Lost


class Step(NamedTuple):
    """One that was taken. Its `size` is by the curvature, and its `length` in the variables."""

    size: float
    length: float
    #: Whether it went all the way, on a settled active set. Then it shows how near the end is.
    is_whole: bool = True
    #: Whether another could not gain anything.
    is_last: bool = False
    #: The most bits that the matrix can gain in the next step, as far as is known beforehand.
    gain: float = 0.0


class Equations(ABC):
    """With an iterate, and perhaps with a guess at which of them are active."""

    #: Whether the matrix changes with the iterate, and whether it is solved in long floats.
    is_curved = is_long = False

    def linearize(self, has_changed: bool) -> bool:
        """Work out the residual. Returns whether the active set has changed since the last step."""
        return has_changed

    def key(self) -> bytes:
        """The same for the same active set."""
        return b""

    def are_met(self) -> bool:
        """Whether the residual alone shows that no step is needed."""
        return False

    @abstractmethod
    def step(self, is_crawling: bool) -> Step:
        """Solve the linear system and move. It `is_crawling` if the last two were equally long."""

    def review(self, step: Step, is_done: bool) -> bool:
        """Put the active set right after a step, and say whether it changed."""
        return False

    def recover(self, step: Step) -> bool:
        """The steps have stopped shrinking. Returns whether to go on, as a line search may."""
        return True


class Progress:
    """Towards so many right bits, in numbers of this kind. With no limit, a stall ends it."""

    def __init__(
        self,
        kind: Field,
        bits: int,
        most_steps: float = math.inf,
        most_changes: int = 200,
        most_repeats: int = 9,
    ) -> None:
        self._kind, self._bits, self.count, self.most_steps = kind, bits, 0, most_steps
        self._most_changes, self._most_repeats = most_changes, most_repeats
        self._seen: list[bytes] = []
        self.restart()

    def change(self, key: bytes) -> None:
        """Raises `Lost` if the active sets go round in a circle, or on for too long."""
        self._seen.append(key)
        if len(self._seen) > self._most_changes or self._seen.count(key) > self._most_repeats:
            raise Lost
        self.restart()

    def restart(self) -> None:
        self._sizes: list[float] = []
        self._lengths: list[float] = []

    @property
    def is_crawling(self) -> bool:
        """Equal steps go down a flat direction, at a pace that just the system's shift sets."""
        return len(self._lengths) > 1 and abs(self._lengths[-1] - self._lengths[-2]) < 0.1

    def add(self, step: Step) -> bool:
        """Returns whether the next would be too small to matter, and need not be worked out."""
        self.count += 1
        gain = self._sizes[-1] - step.size if self._sizes else min(-step.size - 6, step.gain)
        self._sizes.append(step.size)
        self._lengths.append(step.length)
        # In floats, the next step may be mere noise of the same size.
        gain = 0 if self._kind is Field.FLOATS else min(gain, 40)
        return step.is_last or (step.is_whole and step.size - gain < -self._bits)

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


def solve(equations: Equations, progress: Progress, has_changed: bool = False) -> bool:
    """Returns whether the bits were reached, with the same active set twice. Or raise `Lost`."""
    while progress.count < progress.most_steps:
        check_time()
        if equations.linearize(has_changed):
            progress.change(equations.key())
        elif equations.are_met():
            return True
        step = equations.step(progress.is_crawling)
        is_done = progress.add(step)
        if has_changed := equations.review(step, is_done):
            continue
        if is_done:
            return True
        if progress.has_stalled(equations.is_long, equations.is_curved):
            if not equations.recover(step):
                break
            progress.restart()
    return False
