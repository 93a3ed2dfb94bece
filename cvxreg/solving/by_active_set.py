"""An answer that an active set proves. No other code outside the proof looks into `Proved`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..arithmetic.real import Number, Undecided, sign
from ..errors import NotCertifiedError
from ..program.function import Function, places_of
from ..program.program import Program
from ..proof.certify import Proved
from .answer import Answer


class ActiveSetAnswer(Answer):
    def __init__(self, program: Program, budgets: Sequence[int], proved: Proved) -> None:
        super().__init__(program, budgets)
        self._proved, self.point, self.objective = proved, proved.point, proved.value
        self.floats, self.lam, self.error_bound = proved.floats, proved.lam, proved.error_bound
        self.status, self.unique, self.undecided = proved.status, proved.unique, proved.undecided
        self.has_multipliers = proved.duals is not None

    def closed(self) -> Any:
        """The exact numbers form cycles, which would keep the data alive."""
        vars(self._proved.optimum.root).clear()
        return self.solution

    def is_non_zero(self, count: int) -> Any:
        is_non_zero = self.floats[:count] != 0
        # A variable outside the restricted program is exactly zero.
        inside = np.asarray(self._proved.restriction.columns)
        inside = inside[inside < count]
        for j in inside[~is_non_zero[inside]].tolist():
            with suppress(Undecided):
                is_non_zero[j] = sign(self.point[j]) != 0
        return is_non_zero

    def measure(self, function: Function, definitions: Any = None) -> Number:
        proved, optimum = self._proved, self._proved.optimum
        if not definitions and proved.is_at_optimum:
            inside = function.on(places_of(proved.restriction.columns))
            has_tangents = all(term.atom.data in optimum.tangents for term in inside.terms)
            if has_tangents and inside.absolute.keys() <= optimum.program.kinks:
                return optimum.value_of(inside)
        known = zip(proved.restriction.columns, optimum.point, optimum.activity.signs, strict=False)
        signs = {j: own for j, z, own in known if own is not None and z is proved.point[j]}
        return self._exact_value(function, definitions, signs)

    @property
    def last_range(self) -> list[Number | None]:
        if self.budgets[-1] not in self._proved.ranges:
            raise NotCertifiedError("a tie leaves the budget's least multiplier undecided")
        return self._proved.ranges[self.budgets[-1]]

    def multiplier(self, condition: int) -> float:
        return self._proved.multiplier(condition)

    def limit_multiplier(self, variable: int, side: int) -> float:
        return self._proved.limit_multiplier(variable, side)
