"""What the parts of a problem of named terms are called, in its solution and in its errors."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from flint import fmpq

from ..arithmetic.balls import array
from ..arithmetic.real import Number, faithful
from ..arithmetic.rounding import Floats
from ..display import listing
from ..inputs.numbers import show
from ..model.constraints import Budget, Constraint, between_text
from ..model.formulation import OF_THE_LOSS, Formulation
from ..program.reading import Reading
from ..solution import Solution
from .programs import Limits, Names
from .unrounded_answer import Answer, float_at_least


@dataclass(frozen=True)
class TermNames(Names):
    """A variable goes by its column's name, and a constraint by the term that stated it."""

    problem: Formulation
    #: With L0: the variables outside the best subset, and whether no other subset is as good.
    left_out: Collection[int] = ()
    is_only_subset: bool | None = True

    @property
    def reading(self) -> Reading:
        return self.problem.reading

    @property
    def labels(self) -> list[str]:
        return self.problem.loss.layout.labels

    @property
    def budgets(self) -> list[int]:
        """The places of the CVXPY constraints that budgets became."""
        return [k for k in range(len(self.problem.places)) if self._budget_at(k) is not None]

    def solution(self, answer: Answer) -> Solution:
        layout, verdicts = self.problem.loss.layout, (self.is_only_subset, answer.unique)
        coef, intercept = layout.split(answer.floats)
        return Solution(
            coef=coef,
            intercept=intercept,
            objective=faithful(answer.objective),
            status=answer.status,
            error_bound=answer.error_bound,
            reason=answer.why_bounded([*layout.labels, "lam"] if answer.undecided else ()),
            unique=False if False in verdicts else None if None in verdicts else True,
            lam=answer.lam,
            multipliers=self._multipliers(answer),
            problem=self.problem,
        )

    def _multipliers(self, answer: Answer) -> tuple[Any, ...]:
        problem = self.problem
        # A normalization's multiplier is zero, which is slow to round and is reported nowhere.
        owners = [
            None if owner is None or problem.places[owner.constraint] == OF_THE_LOSS else owner
            for owner in self.reading.owners
        ]
        values = answer.dual_values(replace(self.reading, owners=owners), self.left_out)
        duals = list(zip(problem.places, values, strict=True))
        return tuple(
            constraint.multipliers([dual for place, dual in duals if place == k], problem.loss)
            if answer.has_multipliers or isinstance(constraint, Budget)
            else None
            for k, constraint in enumerate(problem.constraints)
        )

    def clash(self, constraints: list[int], limits: Limits) -> tuple[str, tuple[Any, ...]]:
        problem, reading, program = self.problem, self.reading, self.problem.program
        places, names = problem.places, problem.loss.names
        parts: dict[int, list[str]] = {}
        for owner in (reading.owners[i] for i in constraints):
            if owner is not None and (place := places[owner.constraint]) != OF_THE_LOSS:
                expression = owner.constraint - places.index(place)
                text = problem.constraints[place].part(expression, owner.entry, names)
                parts.setdefault(place, []).append(text)
        for j, side in limits:
            ends = (program.lower[j], None) if side < 0 else (None, program.upper[j])
            place = places[reading.limit_owners[j, side].constraint]
            parts.setdefault(place, []).append(between_text(f"θ[{names[j % len(names)]}]", *ends))
        clashing = tuple(problem.constraints[place] for place in sorted(parts))
        texts = [listing(list(dict.fromkeys(parts[place])), most=5) for place in sorted(parts)]
        return cannot_all_hold(clashing, texts), clashing

    def least_budget(self, constraint: int, shortfall: Number) -> tuple[str, float] | None:
        owner = self.reading.owners[constraint]
        if owner is None or (budget := self._budget_at(owner.constraint)) is None:
            return None
        least = float_at_least(budget.exact_C + shortfall)
        return f"the least feasible budget is {show(least)}", least

    def _budget_at(self, k: int) -> Budget | None:
        """The budget that stated CVXPY constraint k, if a budget did."""
        place = self.problem.places[k]
        constraint = None if place == OF_THE_LOSS else self.problem.constraints[place]
        return constraint if isinstance(constraint, Budget) else None

    def descent(self, direction: Sequence[fmpq], is_unbounded: bool) -> str:
        loss = self.problem.loss
        _, rows = loss.term.atom.stated
        rates = rows.times(array(direction[j] for j in loss.term.variables))
        columns = listing([loss.names[j] for j in loss.columns_moved(direction)])
        cause = loss.why_no_minimizer(columns, sum(map(bool, rates)), len(rates))
        return f"there is no minimizer: {cause}"

    def candidate(self, point: Floats) -> tuple[Any, Any]:
        return self.problem.loss.layout.split(point)


def cannot_all_hold(constraints: Sequence[Constraint], texts: Sequence[str]) -> str:
    """The sentence for a clash. Each constraint has a text that says which part of it is meant."""
    parts = (f"{_title(each)} ({text})" for each, text in zip(constraints, texts, strict=True))
    return f"no coefficients satisfy {' together with '.join(parts)}"


def _title(constraint: Constraint) -> str:
    if isinstance(constraint, Budget):
        return f"the {type(constraint.regularizer).__name__} budget"
    return type(constraint).__name__
