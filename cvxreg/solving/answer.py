"""What a solve keeps of its proof. No other code outside the proof looks into `Proved`."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..arithmetic.real import Number, Undecided, closest, sign
from ..arithmetic.rounding import Floats, nearest_float, rational
from ..errors import NotCertifiedError
from ..program.formulas.base import Refuted
from ..program.function import Function, places_of
from ..program.program import Program
from ..program.reading import Reading
from ..program.standard_form import StandardForm, standard_form
from ..proof.certificate import Certificate
from ..proof.certify import Proved
from ..proof.evaluation import completed, value_at
from ..search.certificates import find_certificate


class Answer:
    """A program's minimizer, with its unrounded numbers. See `arithmetic.real` for their use.

    Attributes:
        program: The program that was proved.
        budgets: The conditions whose least multipliers were asked for.
        floats: The floats nearest the minimizer, with zero for a variable that the reader added.
        status, unique, error_bound, lam: As in a `Solution`.
        problem, solution: A `Problem` and its `Solution`, or a `cvxpy.Problem` and its `Result`.
            They are None for a program that no user stated.
    """

    def __init__(self, program: Program, budgets: Sequence[int], proved: Proved) -> None:
        self.program, self.budgets, self._proved = program, budgets, proved
        self.floats, self.lam, self.error_bound = proved.floats, proved.lam, proved.error_bound
        self.status, self.unique = proved.status, proved.unique
        self.problem: Any = None
        self.solution: Any = None

    def closed(self) -> Any:
        """The solution alone. The exact numbers form cycles, which would keep the data alive."""
        vars(self._proved.optimum.root).clear()
        return self.solution

    @property
    def point(self) -> Sequence[Number]:
        """The minimizer, with the variables that the reader added."""
        return self._proved.point

    @property
    def objective(self) -> Number:
        """The minimum; of the negated objective, for a maximization."""
        return self._proved.value

    def certified(self) -> tuple[StandardForm, Certificate, list[float]]:
        """The program, a certificate for it, and the floats that the checker finds it to prove."""
        form = standard_form(self.program)
        try:
            certificate, proof = find_certificate(form, self.floats.tolist())
        except Refuted as failure:
            raise NotCertifiedError(
                f"the answer is proved, but no certificate is found: {failure}"
            ) from None
        return form, certificate, proof.answer

    def why_bounded(self, labels: Sequence[str]) -> str | None:
        """`labels` names each variable, and last the multiplier."""
        doubtful = ", ".join(labels[j] for j in self._proved.undecided)
        return f"too close to midway between two floats to round: {doubtful}" if doubtful else None

    def is_non_zero(self, count: int) -> Any:
        """For the first `count` variables. One too small for a float counts, if that is proved."""
        is_non_zero = self.floats[:count] != 0
        # A variable outside the restricted program is exactly zero.
        inside = np.asarray(self._proved.restriction.columns)
        inside = inside[inside < count]
        for j in inside[~is_non_zero[inside]].tolist():
            with suppress(Undecided):
                is_non_zero[j] = sign(self.point[j]) != 0
        return is_non_zero

    def measure(self, function: Function, definitions: Any = None) -> Number:
        """At the minimizer. `definitions` are those of the reader that gave the function."""
        proved, optimum = self._proved, self._proved.optimum
        if not definitions and proved.is_at_optimum:
            inside = function.on(places_of(proved.restriction.columns))
            has_tangents = all(term.atom.data in optimum.tangents for term in inside.terms)
            if has_tangents and inside.absolute.keys() <= optimum.program.kinks:
                return optimum.value_of(inside)
        known = zip(proved.restriction.columns, optimum.point, optimum.activity.signs, strict=False)
        signs = {j: own for j, z, own in known if own is not None and z is proved.point[j]}
        stated = proved.point[: len(self.program.counted)]
        try:
            point = completed(stated, definitions or {}, function.support)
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
        if self.budgets[-1] not in self._proved.ranges:
            raise NotCertifiedError("a tie leaves the budget's least multiplier undecided")
        return self._proved.ranges[self.budgets[-1]]

    @property
    def has_multipliers(self) -> bool:
        """Whether a set of finite multipliers for all the constraints was found."""
        return self._proved.duals is not None

    def multiplier(self, condition: int) -> float:
        """Without `has_multipliers`, this is NaN for any condition but a budget."""
        return self._proved.multiplier(condition)

    def dual_values(self, reading: Reading, ignored: Collection[int] = ()) -> list[Floats]:
        """For each CVXPY constraint, in its signs. Limits on `ignored` variables bear nothing."""
        duals = [np.zeros(constraint.size) for constraint in reading.problem.constraints]
        for i, owner in enumerate(reading.owners):
            if owner is not None:
                duals[owner.constraint][owner.entry] += self.multiplier(i)
        for (j, side), owner in reading.limit_owners.items():
            if j not in ignored and (force := self._proved.limit_multiplier(j, side)):
                exact = rational(force) / owner.factor if math.isfinite(force) else None
                value = force * sign(owner.factor) if exact is None else nearest_float(exact)
                duals[owner.constraint][owner.entry] += value
        return duals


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
