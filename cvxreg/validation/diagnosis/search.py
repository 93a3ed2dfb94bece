"""Say which wrong problem an answer solves, by solving each suspect and comparing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb

from ...arithmetic.deadline import check_time
from ...arithmetic.rounding import Floats
from ...errors import CvxregError
from ...model.losses.base import Loss
from ...problem import Problem
from ..accuracy import digits_of, errors
from ..evaluation import ball_at, difference, objective_at
from ..reference import Reference
from .faults import Fault, faults_of

#: A suspect must be this near the answer, and leave at most this share of its error unexplained.
_NEAR, _UNEXPLAINED = 2e-3, 0.01
#: In k dimensions, chance leaves a share s unexplained with a probability of about sᵏ.
_CHANCE = 1e-5
#: A suspect ties with the best one if it is at most this many times as far from the answer.
_TIE = 3.0
#: Distances below this are the rounding errors of any float64 method.
_ROUNDING = 1e-13
#: A printed answer is evidence only if it misses the truth by this many times its rounding.
_BEYOND_PRINTING = 6.0
#: A relative error this large comes from an iteration that diverged, not from another problem.
_DIVERGED = 1e50


@dataclass(frozen=True)
class Diagnosis:
    """A fault that explains an answer.

    Attributes:
        code: Its name, such as "lam_scaled".
        message: What went wrong, and what to change.
        factor: For "lam_scaled", the λ that was used over the λ that was asked for.
        digits: To how many digits the answer solves the faulty problem.
        explanation: Faults with the same number act together. Different numbers are ties.
    """

    code: str
    message: str
    factor: float | None
    digits: float
    explanation: int

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Suspect:
    """The problem with some faults in it. It is solved at most once."""

    def __init__(self, original: Problem, *faults: Fault) -> None:
        self.original, self.faults = original, faults
        self._solved: list[Reference | None] = []

    @cached_property
    def problem(self) -> Problem:
        problem = self.original
        for fault in self.faults:
            problem = fault.apply(problem)
        return problem

    @cached_property
    def is_impossible(self) -> bool:
        try:
            return self.problem is None
        except CvxregError:
            return True

    def arrange(self, point: Floats) -> Floats:
        """A point of the original as one of this problem, whose intercept may be a column."""
        layout = self.original.loss.layout
        if self.problem.loss.n_columns == layout.coef_shape[-1]:
            return point
        coef, intercepts = np.split(point, [layout.n_coefficients])
        rows = np.column_stack([coef.reshape(layout.n_rows, -1), intercepts])
        return np.append(rows, np.zeros(layout.n_rows))

    def restore(self, point: Floats) -> Floats:
        layout = self.original.loss.layout
        if self.problem.loss.n_columns == layout.coef_shape[-1]:
            return point
        rows = point[: -layout.n_rows].reshape(layout.n_rows, -1)
        return np.append(rows[:, :-1], rows[:, -1])

    def reference(self, near: Floats, seconds: float | None) -> Reference | None:
        """None if the problem has no answer, or none is proved in time."""
        if not self._solved:
            try:
                self._solved.append(Reference(self.problem, self.arrange(near), seconds))
            except CvxregError:
                check_time()  # If the caller's time is up, a later check should try again.
                self._solved.append(None)
        return self._solved[0]


_NOT_REPORTED = Fault(
    "intercept_missing",
    "The coefficients are right, but the intercept is 0: report the fitted one.",
    lambda problem: problem,
)


class Diagnostician:
    """Diagnoses any number of answers to one problem."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        problem = reference.problem
        faults = faults_of(problem)
        scalings = [fault for fault in faults if fault.code == "lam_scaled"]
        self.singles = [Suspect(problem, fault) for fault in faults]
        self.pairs = [Suspect(problem, f, g) for f in faults if f.pairs for g in scalings]
        # A suspect can be far harder than the problem: wide data without its penalty, say.
        self._seconds = 10 + 10 * reference.seconds

    def explain(
        self, answer: Floats, slack: Floats, truth: Floats, units: Floats
    ) -> tuple[Diagnosis, ...]:
        """The faults that explain a finite answer which is not `truth`. May raise `OutOfTime`."""
        gap, count = errors(answer, truth, units).max(), self.reference.solution.coef.size
        if gap > _DIVERGED or not errors(answer, truth, units, _BEYOND_PRINTING * slack).any():
            return ()
        if gap < _NEAR and not answer[:count].any():
            return ()  # A solver that starts at zero may just have found that close enough.
        line = _Line(truth, answer)
        # So many problems give all zeros that such an answer is no evidence for two faults.
        for suspects in (self.singles, self.pairs if answer[:count].any() else []):
            found = [
                (distance, suspect.faults)
                for suspect in suspects
                if (distance := self._distance(suspect, line, slack, units)) < math.inf
            ]
            if not answer[count:].any() and truth[:count].any():
                distance = errors(answer, truth, units, slack)[:count].max()
                if distance <= min(_NEAR, _share(np.count_nonzero(truth[:count])) * gap):
                    found.append((distance, (_NOT_REPORTED,)))
            if found:
                return _ties(found)
        return ()

    def _distance(self, suspect: Suspect, line: _Line, slack: Floats, units: Floats) -> float:
        """From the answer to the suspect's solution; inf unless that explains it closely."""
        check_time()
        gap = errors(line.answer, line.truth, units).max()
        # Coarse printing can move the answer well off the bottom of its own objective.
        if suspect.is_impossible or (
            (slack <= 1e-4 * gap * units).all() and line.rules_out(suspect)
        ):
            return math.inf
        # The answer is the best start for the right suspect, unless it is wild.
        reference = suspect.reference(line.truth if gap > 1e6 else line.answer, self._seconds)
        if reference is None:
            return math.inf
        answer, slack = suspect.arrange(line.answer), suspect.arrange(slack)
        try:
            point, own_units = reference.nearest(answer, slack + _ROUNDING * reference.units)
        except CvxregError:
            check_time()
            return math.inf
        distance = errors(answer, point, own_units, slack).max()
        point = suspect.restore(point)
        unexplained = errors(line.answer, point, units, suspect.restore(slack)).max()
        effects = errors(point, line.truth, units)
        moved = np.count_nonzero(effects > _UNEXPLAINED * effects.max())
        is_close = moved and distance <= _NEAR and unexplained <= _share(moved) * gap
        return distance if is_close else math.inf


def _share(dimensions: int | np.integer) -> float:
    return min(_UNEXPLAINED, _CHANCE ** (1 / dimensions))


def _ties(found: list[tuple[float, tuple[Fault, ...]]]) -> tuple[Diagnosis, ...]:
    found = sorted(found, key=lambda match: max(match[0], _ROUNDING))
    return tuple(
        Diagnosis(fault.code, fault.message, fault.factor, digits_of(distance), number)
        for number, (distance, faults) in enumerate(found)
        if distance <= _TIE * max(found[0][0], _ROUNDING)
        for fault in faults
    )


class _Line:
    """The line from the truth through the answer. It spares most suspects a solve."""

    def __init__(self, truth: Floats, answer: Floats) -> None:
        self.truth, self.answer = truth, answer
        with np.errstate(over="ignore", invalid="ignore"):
            self._points = [answer + step * (answer - truth) for step in (0.0, -0.25, 0.25)]
        self._losses: dict[Loss, list[arb]] = {}

    def rules_out(self, suspect: Suspect) -> bool:
        """Whether the suspect's objective is lower a good way along the line than at the answer."""
        problem = suspect.problem
        if not np.isfinite(self._points).all():
            return True
        if problem.constraints or not problem.is_convex:
            return False
        points = [suspect.arrange(point) for point in self._points]
        if problem.loss not in self._losses:
            self._losses[problem.loss] = [ball_at(problem.loss.function, point) for point in points]
        here, *others = (
            objective_at(problem, point, loss)
            for point, loss in zip(points, self._losses[problem.loss], strict=True)
        )
        return any(difference(other, here) < 0 for other in others)
