"""What a solve of either kind of problem keeps of its proof."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arithmetic.deadline import OutOfTime, seconds_left, time_limited
from .arithmetic.precision import precision, turn
from .arithmetic.real import Number, Undecided, closest, sign
from .arithmetic.rounding import Floats, nearest_float, rational
from .errors import NotCertifiedError
from .model.inputs import non_negative
from .program.function import Function, places_of
from .program.reading import Reading
from .proof.certify import Proved
from .proof.evaluation import completed, value_at


@dataclass(frozen=True, eq=False)
class Answer:
    """A solution, with the unrounded numbers behind it. See `arithmetic.real` for their use."""

    #: A `Problem` and its `Solution`, or a `cvxpy.Problem` and its `Result`.
    problem: Any
    solution: Any
    reading: Reading
    proved: Proved
    #: The minimum; of the negated objective, for a maximization.
    objective: Number
    #: The conditions whose least multipliers were asked for.
    budgets: Sequence[int]

    def closed(self) -> Any:
        """The solution alone. The exact numbers form cycles, which would keep the data alive."""
        vars(self.proved.optimum.root).clear()
        return self.solution

    def measure(self, function: Function, definitions: Any = None) -> Number:
        """At the minimizer. `definitions` are those of the reader that gave the function."""
        proved, optimum = self.proved, self.proved.optimum
        if not definitions and proved.is_at_optimum:
            inside = function.on(places_of(proved.restriction.columns))
            has_tangents = all(term.atom.data in optimum.tangents for term in inside.terms)
            if has_tangents and inside.absolute.keys() <= optimum.program.kinks:
                return optimum.value_of(inside)
        count = sum(variable.size for variable in self.reading.problem.variables())
        known = zip(proved.restriction.columns, optimum.point, optimum.activity.signs, strict=False)
        signs = {j: own for j, z, own in known if own is not None and z is proved.point[j]}
        try:
            point = completed(proved.point[:count], definitions or {}, function.support)
            return value_at(function, point, signs=signs)
        except Undecided:
            raise NotCertifiedError("a tie leaves the regularizer's value undecided") from None

    @property
    def loss(self) -> Number:
        """For a problem of named terms: its loss at the minimizer."""
        return self.measure(self.problem.loss.function)

    @property
    def last_range(self) -> list[Number | None]:
        """The last budget's least multiplier, and its greatest if that was asked for. None is ∞."""
        if self.budgets[-1] not in self.proved.ranges:
            raise NotCertifiedError("a tie leaves the budget's least multiplier undecided")
        return self.proved.ranges[self.budgets[-1]]


@contextmanager
def solving(time_limit: Any) -> Iterator[None]:
    """Start the clock and take the lock, which also guards our caches and CVXPY's globals."""
    seconds = None if time_limit is None else nearest_float(non_negative(time_limit, "time_limit"))
    with time_limited(seconds), turn(seconds_left()) as is_won:
        if not is_won:
            raise NotCertifiedError(
                "no answer is proved: the time limit was reached while another thread was solving"
            )
        with precision(128):
            yield


@contextmanager
def refusing() -> Iterator[None]:
    """Rounding the objective and the multipliers may need more steps than the proof took."""
    try:
        yield
    except OutOfTime:
        raise NotCertifiedError("no answer is proved: the time limit was reached") from None
    except Undecided:
        raise NotCertifiedError("no answer is proved: a number could not be rounded") from None


def dual_values(reading: Reading, proved: Proved, ignored: Collection[int] = ()) -> list[Floats]:
    """For each CVXPY constraint, in its signs. The limits of `ignored` variables bear nothing."""
    duals = [np.zeros(constraint.size) for constraint in reading.problem.constraints]
    for i, owner in enumerate(reading.owners):
        if owner is not None:
            duals[owner.constraint][owner.entry] += proved.multiplier(i)
    for (j, side), owner in reading.limit_owners.items():
        if j not in ignored and (force := proved.limit_multiplier(j, side)):
            exact = rational(force) / owner.factor if math.isfinite(force) else None
            value = force * sign(owner.factor) if exact is None else nearest_float(exact)
            duals[owner.constraint][owner.entry] += value
    return duals


def why_bounded(proved: Proved, labels: Sequence[str]) -> str | None:
    """`labels` names each variable, and last the multiplier."""
    doubtful = ", ".join(labels[j] for j in proved.undecided)
    return f"too close to midway between two floats to round: {doubtful}" if doubtful else None


def float_at_least(number: Number | None) -> float:
    """The least float that is not below the number. None is ∞."""
    value = closest(number)
    if number is None or math.isinf(value):
        return value
    try:
        below = sign(number - rational(value)) > 0
    except Undecided:
        below = True
    return math.nextafter(value, math.inf) if below else value
