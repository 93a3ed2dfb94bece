"""What a solve keeps of its proof. Other packages learn what was proved by asking it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ..arithmetic.balls import rough
from ..arithmetic.real import Number, Undecided, closest, faithful, rounded, sign
from ..arithmetic.rounding import ZERO, Floats, nearest_float, rational
from ..limits.deadline import seconds_left
from ..program.context import Definition
from ..program.function import Function
from ..program.program import Program
from ..program.reading import Reading
from ..program.standard_form import Standard, blocks_of
from ..program.values import value_at
from ..proof.check import Proof
from ..proof.placement import Placement
from ..search.placer import LEVELS
from .clock import refusing, solving
from .forces import wall_forces
from .resumable_minimum import Minimum


class Answer:
    """A program's minimizer, with its unrounded numbers. See `arithmetic.real` for their use.

    Attributes:
        program: The program that was proved.
        budgets: The constraints whose least multipliers were asked for.
        floats: The floats nearest the minimizer, with zero for a variable that the reader added.
        point: The minimizer itself, with those variables.
        objective: The minimum; of the negated objective, for a maximization.
        undecided: The variables whose rounding is not decided; -1 stands for `lam`.
        status, unique, error_bound, lam: As in a `Solution`.
        problem, solution: A `Problem` and its `Solution`, or a `cvxpy.Problem` and its `Result`.
            They are None for a program that no user stated.
    """

    def __init__(
        self, program: Program, standard: Standard, minimum: Minimum, budgets: Sequence[int]
    ) -> None:
        self.program, self.budgets, self._minimum = program, budgets, minimum
        self._origins = standard.origins
        self.problem: Any = None
        self.solution: Any = None
        self._owners = {i: k for k, (i, side) in enumerate(standard.origins, 1) if side > 0}
        minimum.sharpen(lambda: minimum.proof.unique is not None, LEVELS[1])
        minimum.sharpen(lambda: not minimum.proof.answer.undecided)
        self.floats, undecided, self.error_bound = minimum.proof.answer
        self.point, self.objective, unique = minimum.point, minimum.value, minimum.proof.unique
        self._least: dict[int, Number | None] = {}
        self._seconds = None if math.isinf(seconds := seconds_left()) else max(seconds, 0)
        self.lam: float | None = None
        self.undecided = list(undecided)
        if len(budgets) == 1:
            self.lam, is_decided = rounded(least := self._least_of(budgets[0]))
            if least is not None and not is_decided:
                self.lam = faithful(least)
                self.undecided.append(-1)
        # The multiplier may have taken a sharper proof, which can decide more.
        self.unique = minimum.proof.unique if unique is None else unique
        self.status = "bounded" if self.undecided else "exact"

    @property
    def proof(self) -> Proof:
        return self._minimum.proof

    def why_bounded(self, labels: Sequence[str]) -> str | None:
        """`labels` names each variable, and last the multiplier."""
        doubtful = ", ".join(labels[j] for j in self.undecided)
        return f"too close to midway between two floats to round: {doubtful}" if doubtful else None

    def is_non_zero(self, count: int) -> Any:
        """For the first `count` variables. One too small for a float counts, if that is proved."""
        balls = self._minimum.last.enclosure()[:count]
        return (self.floats[:count] != 0) | (balls > 0) | (balls < 0)

    def measure(self, function: Function, definitions: Any = None) -> Number:
        """At the minimizer. `definitions` are those of the reader that gave the function."""
        if not definitions:
            return self._minimum.measure(blocks_of([function]))
        stated = self.point[: len(self.program.counted)]
        return value_at(function, completed(stated, definitions, function.support))

    @property
    def loss(self) -> Number:
        """For a problem of named terms: its loss at the minimizer."""
        return self.measure(self.problem.loss.function)

    @property
    def least_multiplier(self) -> Number | None:
        """Of the last budget. None is ∞."""
        with refusing("a tie leaves the budget's least multiplier undecided"):
            return self._least_of(self.budgets[-1])

    def _least_of(self, budget: int) -> Number | None:
        """With several budgets there is no `lam`, so each is sought when it is asked for."""
        if budget not in self._least:
            with solving(self._seconds):
                self._least[budget] = self._minimum.multiplier(self._owners[budget])
        return self._least[budget]

    @cached_property
    def multiplier_range(self) -> tuple[Number | None, Number | None]:
        """That, and the greatest."""
        if (least := self.least_multiplier) is None:
            return None, None
        with refusing("a tie leaves the budget's greatest multiplier undecided"):
            return least, self._minimum.multiplier(self._owners[self.budgets[-1]], True)

    @cached_property
    def _forces(self) -> dict[tuple[int, int], float] | None:
        """One optimal set, by source and side. None if no finite one was found."""
        found, form = self._minimum.optimum, self.proof.form
        has_walls = any(block.labels is not None for block in form.blocks)
        least = (
            self._minimum.extreme(self._owners[self.budgets[0]]) if len(self.budgets) == 1 else None
        )
        if least is None and found.form is not form:
            return None
        stage = found.stage
        if least is not None:
            # The other forces must go with the budget's least multiplier.
            if least.extreme.stage is None:
                return None
            owner, lam, stage = least.extreme.owner, least.extreme.lam, least.extreme.stage
            found = Placement(form.penalized(owner, lam), stage) if has_walls else found
        forces: dict[tuple[int, int], float] = defaultdict(float)
        for origin, force in zip(self._origins, rough(stage.multipliers)[1:].tolist(), strict=True):
            forces[origin] = force * origin[1]
        for label, force in wall_forces(found):
            forces[label, 1 if force > 0 else -1] = force
        return forces

    @property
    def has_multipliers(self) -> bool:
        """Whether a set of finite multipliers for all the constraints was found."""
        return self._forces is not None

    def multiplier(self, constraint: int) -> float:
        """Without `has_multipliers`, this is NaN for any constraint but a budget."""
        if constraint in self.budgets and (self._forces is None or len(self.budgets) == 1):
            with suppress(Undecided):
                return closest(self._least_of(constraint))
        return self._force(constraint, 1) + self._force(constraint, -1)

    def _force(self, source: int, side: int) -> float:
        return math.nan if self._forces is None else self._forces[source, side]

    def limit_multiplier(self, variable: int, side: int) -> float:
        """The force that keeps a variable from passing its lower (-1) or upper (1) limit."""
        return self._force(len(self.program.constraints) + variable, side)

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


def completed(
    point: Sequence[Number], definitions: Mapping[int, Definition], wanted: Iterable[int]
) -> list[Number]:
    """With each `wanted` variable that the reader added at the value that it stands for."""
    values = [*point, *[ZERO] * (max(definitions, default=0) + 1 - len(point))]
    needed = set(wanted)
    for t in sorted(definitions, reverse=True):
        if t in needed:
            needed.update(*(each.support for each in definitions[t].inputs))
    for t in sorted(needed & definitions.keys()):
        inputs, meaning, _ = definitions[t]
        values[t] = meaning([value_at(each, values) for each in inputs])
    return values
