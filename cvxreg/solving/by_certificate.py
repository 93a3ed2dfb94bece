"""An answer that a certificate proves. `proof.check` makes each of its claims."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import array
from ..arithmetic.precision import precision
from ..arithmetic.real import Number, Undecided, enclosed, nearest
from ..arithmetic.rounding import nearest_float, round_ball, rounding_error
from ..errors import NotCertifiedError
from ..program.function import Function
from ..program.program import Program
from ..program.standard_form import StandardForm, inequalities, standard_form, sum_of
from ..proof.certificate import Certificate
from ..proof.check import Proof
from ..proof.inequality import value_within
from ..search.certificates import find_certificate
from .answer import Answer


class CertificateAnswer(Answer):
    """Its numbers are rational if the point is exactly the minimizer, and otherwise narrow balls.

    Raises `Refuted` if no certificate is found, and `Undecided` if a budget matches many λ.
    """

    def __init__(self, program: Program, budgets: Sequence[int], start: Sequence[float]) -> None:
        super().__init__(program, budgets)
        walls, curved = inequalities(program)
        places = {each.condition: k for k, each in enumerate(curved)}
        self._form = standard_form(program)
        self._certificate, self._proof, forces = find_certificate(
            self._form, start, [places[i] for i in budgets], _is_enough
        )
        proof = self._proof
        self.floats = np.zeros(program.size)
        self.floats[sorted(program.counted)] = proof.answer
        self.status, self.unique = "exact", proof.unique
        self.error_bound = rounding_error(self.floats)
        self.objective = enclosed(proof.minimum)
        self._lams = {i: enclosed(proof.multipliers[places[i]]) for i in budgets}
        self.lam = nearest(self._lams[budgets[0]]) if len(budgets) == 1 else None
        with precision(self._certificate.bits):
            spread = arb(0, proof.distance) if proof.distance else 0
            self.point = [enclosed(z + spread) for z in self._certificate.point]

        # An equality is two inequalities, whose forces may be huge and nearly cancel.
        self._forces: dict[tuple[Any, Any], fmpq] = defaultdict(fmpq)
        for each, force in zip([*walls, *curved], forces.values, strict=True):
            self._forces[each.condition, each.variable] += force * each.side
        pairs = zip([*walls, *curved], forces.values, forces.are_growing, strict=True)
        self.has_multipliers = all(
            abs(self._forces[each.condition, each.variable]) < force / 2**20
            for each, force, is_growing in pairs
            if is_growing
        )

    @staticmethod
    def suits(program: Program, budgets: Sequence[int]) -> bool:
        """Whether each multiplier that an answer reports is one that the certificate has."""
        conditions = program.conditions
        return not any(each.forced_zeros for each in conditions) and not any(
            conditions[i].function.is_linear for i in budgets
        )

    def certified(self) -> tuple[StandardForm, Certificate, list[float]]:
        return self._form, self._certificate, self._proof.answer

    def is_non_zero(self, count: int) -> Any:
        return self.floats[:count] != 0

    def measure(self, function: Function, definitions: Any = None) -> Number:
        if not self._proof.distance:
            return self._exact_value(function, definitions, {})
        if definitions:
            raise NotCertifiedError("a tie leaves the regularizer's value undecided")
        point, blocks = array(self._certificate.point), sum_of(function)
        with precision(self._certificate.bits):
            return enclosed(value_within(blocks, point, self._proof.distance))

    @property
    def last_range(self) -> list[Number | None]:
        return [self._lams[self.budgets[-1]]] * 2

    def multiplier(self, condition: int) -> float:
        if condition in self._lams:
            return nearest(self._lams[condition])
        return nearest_float(self._forces[condition, None]) if self.has_multipliers else math.nan

    def limit_multiplier(self, variable: int, side: int) -> float:
        force = nearest_float(self._forces[None, variable]) if self.has_multipliers else math.nan
        return 0.0 if force * side < 0 else force


def _is_enough(proof: Proof) -> bool:
    """Whether the minimum and the multipliers can be rounded. More bits may do that."""
    for ball in map(arb, proof.multipliers.values()):
        if not (ball.rel_accuracy_bits() > 30 or abs(ball) < 2.0**-30):
            raise Undecided
    with precision(128):
        numbers = [proof.minimum, *proof.multipliers.values()]
        return all(isinstance(x, fmpq) or round_ball(x) is not None for x in numbers)
