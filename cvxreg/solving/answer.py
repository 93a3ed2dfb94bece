"""What a solve keeps of its proof. Other packages learn what was proved by asking it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..arithmetic.real import Number, Undecided, closest, sign
from ..arithmetic.rounding import Floats, nearest_float, rational
from ..errors import NotCertifiedError
from ..program.formulas.base import Refuted
from ..program.function import Function
from ..program.program import Program
from ..program.reading import Reading
from ..program.standard_form import StandardForm, standard_form
from ..proof.certificate import Certificate
from ..proof.evaluation import completed, value_at
from ..search.certificates import find_certificate


class Answer(ABC):
    """A program's minimizer, with its unrounded numbers. See `arithmetic.real` for their use.

    Attributes:
        program: The program that was proved.
        budgets: The conditions whose least multipliers were asked for.
        floats: The floats nearest the minimizer, with zero for a variable that the reader added.
        point: The minimizer itself, with those variables.
        objective: The minimum; of the negated objective, for a maximization.
        has_multipliers: Whether a set of finite multipliers for all the constraints was found.
        status, unique, error_bound, lam: As in a `Solution`.
        problem, solution: A `Problem` and its `Solution`, or a `cvxpy.Problem` and its `Result`.
            They are None for a program that no user stated.
    """

    floats: Floats
    point: Sequence[Number]
    objective: Number
    has_multipliers: bool
    status: str
    unique: bool | None
    error_bound: float
    lam: float | None
    #: The variables whose rounding is not decided; -1 stands for `lam`.
    undecided: Sequence[int] = ()

    def __init__(self, program: Program, budgets: Sequence[int]) -> None:
        self.program, self.budgets = program, budgets
        self.problem: Any = None
        self.solution: Any = None

    def closed(self) -> Any:
        """The solution alone."""
        return self.solution

    def certified(self) -> tuple[StandardForm, Certificate, list[float]]:
        """The program, a certificate for it, and the floats that the checker finds it to prove."""
        form = standard_form(self.program)
        try:
            certificate, proof, _ = find_certificate(form, self.floats.tolist())
        except Refuted as failure:
            raise NotCertifiedError(
                f"the answer is proved, but no certificate is found: {failure}"
            ) from None
        return form, certificate, proof.answer

    def why_bounded(self, labels: Sequence[str]) -> str | None:
        """`labels` names each variable, and last the multiplier."""
        doubtful = ", ".join(labels[j] for j in self.undecided)
        return f"too close to midway between two floats to round: {doubtful}" if doubtful else None

    @abstractmethod
    def is_non_zero(self, count: int) -> Any:
        """For the first `count` variables. One too small for a float counts, if that is proved."""

    @abstractmethod
    def measure(self, function: Function, definitions: Any = None) -> Number:
        """At the minimizer. `definitions` are those of the reader that gave the function."""

    def _exact_value(
        self, function: Function, definitions: Any, signs: Mapping[int, int]
    ) -> Number:
        stated = self.point[: len(self.program.counted)]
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
    @abstractmethod
    def last_range(self) -> list[Number | None]:
        """The last budget's least multiplier, and its greatest if that was asked for. None is ∞."""

    @abstractmethod
    def multiplier(self, condition: int) -> float:
        """Without `has_multipliers`, this is NaN for any condition but a budget."""

    @abstractmethod
    def limit_multiplier(self, variable: int, side: int) -> float:
        """The force that keeps a variable from passing its lower (-1) or upper (1) limit."""

    def dual_values(self, reading: Reading, ignored: Collection[int] = ()) -> list[Floats]:
        """For each CVXPY constraint, in its signs. Limits on `ignored` variables bear nothing."""
        duals = [np.zeros(constraint.size) for constraint in reading.problem.constraints]
        for i, owner in enumerate(reading.owners):
            if owner is not None:
                duals[owner.constraint][owner.entry] += self.multiplier(i)
        for (j, side), owner in reading.limit_owners.items():
            if j not in ignored and (force := self.limit_multiplier(j, side)):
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
