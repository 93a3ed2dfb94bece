"""What a diagnosis is made from, and what it gives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...arithmetic.rounding import Floats
from ...model.layout import Layout
from ..measure.accuracy import digits_of, errors
from ..measure.statement import Statement

#: An explanation must be this near the answer, and leave at most this share of its error.
NEAR, UNEXPLAINED = 2e-3, 0.01
#: In k dimensions, chance leaves a share s unexplained with a probability of about sᵏ.
_CHANCE = 1e-5
#: Distances below this are the rounding errors of any float64 method.
ROUNDING = 1e-13
#: An explanation ties with the best one if it is at most this many times as far from the answer.
_TIE = 3.0
#: One that assumes more must be this many times as near.
_BETTER = 1000.0
#: A printed answer is evidence only if it misses the truth by this many times its rounding.
_BEYOND_PRINTING = 6.0


@dataclass(frozen=True)
class Diagnosis:
    """A fault that explains an answer.

    Attributes
    ----------
    code : str
        Its name, such as "lam_scaled".
    message : str
        What went wrong, and what to change.
    factor : float or None
        For "lam_scaled", the λ that was used over the λ that was asked for. For "penalty_added",
        that penalty's λ. For "answer_scaled", the answer over the truth.
    digits : float
        To how many digits the answer solves the faulty problem.
    explanation : int
        Faults with the same number act together. Different numbers are rival explanations.
    """

    code: str
    message: str
    factor: float | None
    digits: float
    explanation: int

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


@dataclass(frozen=True, eq=False)
class Cause:
    """A mistake. Its `message` says what went wrong, and what to change."""

    code: str
    message: str
    factor: float | None = field(default=None, kw_only=True)


class Match(NamedTuple):
    """How far the answer is from what these causes give together."""

    distance: float
    causes: tuple[Cause, ...]
    #: How many of their numbers were fitted to the answer.
    fitted: int = 0


@dataclass(frozen=True, eq=False)
class Evidence:
    """A finite answer that is not the truth; how far printing may have moved it; the units."""

    answer: Floats
    slack: Floats
    truth: Floats
    units: Floats

    @cached_property
    def error(self) -> float:
        return float(errors(self.answer, self.truth, self.units).max())

    @cached_property
    def own_units(self) -> Floats:
        """A solver's error is relative to its own answer, which may be far below the truth."""
        return self.units * min(1.0, errors(self.answer, 0.0 * self.truth, self.units).max() or 1.0)

    def is_feasible(self, statement: Statement, rtol: float) -> bool:
        with np.errstate(all="ignore"):
            return statement.is_feasible(self.answer, self.truth, self.units, self.slack, rtol)

    def of_coefficients(self, layout: Layout) -> Evidence:
        """The same, with the intercept put right."""
        count = layout.n_coefficients
        return replace(self, answer=np.append(self.answer[:count], self.truth[count:]))

    @property
    def is_beyond_printing(self) -> bool:
        misses = errors(self.answer, self.truth, self.units, _BEYOND_PRINTING * self.slack)
        return bool(misses.max() > ROUNDING)

    @property
    def is_coarse(self) -> bool:
        """Whether printing can have moved it well off the bottom of its own objective."""
        return bool((self.slack > 1e-4 * self.error * self.units).any())

    def match(
        self, point: Floats, units: Floats, causes: Any, fitted: int = 0, dimensions: int = 0
    ) -> Iterator[Match]:
        """One match if the point, which has these units, explains the answer; or none."""
        distance = float(errors(self.answer, point, units, self.slack).max())
        is_near = distance <= NEAR and self.is_beyond_printing
        if is_near and self._is_explained_by(point, fitted, dimensions):
            yield Match(distance, tuple(causes), fitted)

    def _is_explained_by(self, point: Floats, fitted: int, dimensions: int) -> bool:
        """Whether the point accounts for the error better than chance would.

        By default, the evidence has a dimension for each entry that the point moves.
        """
        effects = errors(point, self.truth, self.units)
        is_moved = effects > UNEXPLAINED * effects.max()
        if (dimensions := dimensions or int(np.count_nonzero(is_moved)) - fitted) <= 0:
            return False
        left = errors(self.answer, point, self.units, self.slack).max() / self.error
        if left > min(UNEXPLAINED, _CHANCE ** (1 / dimensions)):
            return False
        # Some value of a fitted number reaches any answer that is printed coarsely enough.
        blur = left + (self.slack / self.units)[is_moved].max() / self.error
        return not fitted or (blur <= UNEXPLAINED and blur**dimensions <= 10 * _CHANCE)


def is_settled(matches: Iterable[Match]) -> bool:
    """Whether one is so near that nothing which assumes more is worth trying."""
    return any(match.distance <= 1e-6 and not match.fitted for match in matches)


def diagnoses_of(matches: Iterable[Match]) -> tuple[Diagnosis, ...]:
    """The simplest explanation that no other is far nearer than, with its ties."""

    def rank(match: Match) -> tuple[int, int]:
        return match.fitted, len(match.causes)

    def distance(match: Match) -> float:
        return max(match.distance, ROUNDING)

    ordered = sorted(matches, key=lambda match: (rank(match), distance(match)))
    nearest = min(map(distance, ordered), default=0.0)
    kept = [match for match in ordered if distance(match) <= _BETTER * nearest]
    ties: dict[tuple[object, ...], Match] = {}
    for match in kept:
        if rank(match) == rank(kept[0]) and distance(match) <= _TIE * distance(kept[0]):
            key = tuple((cause.code, cause.factor) for cause in match.causes)
            is_own = any(cause.code == "constraint_ignored" for cause in match.causes)
            ties.setdefault(match.causes if is_own else key, match)
    return tuple(
        Diagnosis(cause.code, cause.message, cause.factor, digits_of(match.distance), number)
        for number, match in enumerate(ties.values())
        for cause in match.causes
    )
