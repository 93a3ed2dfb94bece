"""A problem of named terms, written in CVXPY:

    minimize    loss(θ, b) + Σ λ·r(θ)
    subject to  r(θ) ≤ C,   θⱼ = 0,   lower ≤ Aθ ≤ upper

Each term gives its own expression, and what is proved is read from those.
"""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
from flint import fmpq

from ..arithmetic.rounding import ZERO
from ..display import encodable
from ..errors import InputError
from ..frozen import Frozen
from ..inputs.numbers import show
from ..limits.memory import within_memory
from ..program.function import Function
from ..program.program import Program
from ..program.reading import Reading, read
from .constraints import Budget, Constraint
from .losses.base import Loss
from .regularizers.l0 import L0
from .terms import Objective, Penalties, Penalty
from .variables import Measure, Variables

#: In place of a constraint's place: it is the loss's own normalization.
OF_THE_LOSS = -1


class Formulation(Frozen):
    @within_memory()
    def __init__(self, objective: Loss | Objective, constraints: Iterable[Constraint] = ()) -> None:
        if isinstance(objective, Loss):
            objective = Objective(objective, ())
        if not isinstance(objective, Objective):
            hint = ""
            if "cvxpy" in type(objective).__module__:
                hint = "; prove a cvxpy.Problem with cvxreg.solve"
            elif isinstance(objective, Formulation):
                hint = "; give that problem's objective, and its constraints on their own"
            raise InputError(
                f"objective must be a loss plus any penalties, such as SquaredLoss(X, y) + "
                f"0.1 * L2(), not {objective!r}{hint}"
            )
        self.objective = objective
        self.loss: Loss = objective.loss
        self.penalties = objective.penalties
        self.constraints = _checked(constraints)
        _ = self.reading, self.l0_columns  # Unknown columns and wrong lengths are reported now.

    def _written(self, variables: Variables, loss: cp.Expression) -> tuple[cp.Problem, list[int]]:
        """In CVXPY; and for each constraint there, the place of its own. L0 needs `selected`."""
        has_l0, cost = variables.selected is not None, loss
        for penalty in self.penalties:
            if has_l0 or penalty.regularizer.is_convex:
                r = penalty.regularizer.expression(variables, self.loss)
                cost = cost + variables.number(penalty.exact_lam) * r
        rows = [
            (k, row)
            for k, each in enumerate(self.constraints)
            if has_l0 or each.is_convex
            for row in each.expressions(variables, self.loss)
        ]
        rows += [(OF_THE_LOSS, row) for row in self.loss.normalization(variables)]
        return cp.Problem(cp.Minimize(cost), [row for _, row in rows]), [k for k, _ in rows]

    @cached_property
    def _read(self) -> tuple[Reading, list[int]]:
        variables, expression, reader = self.loss.stated
        problem, places = self._written(variables, expression)
        return read(problem, reader, self.loss.tie_break), places

    def _replace(self, loss: Any = None, penalties: Any = None, constraints: Any = None) -> Self:
        """A new problem with these parts in place of its own. It is read when that is needed."""
        penalties = self.penalties if penalties is None else tuple(penalties)
        objective, made = Objective(loss or self.loss, penalties), copy(self)
        vars(made).update(objective=objective, loss=objective.loss, penalties=penalties)
        vars(made).update(
            constraints=tuple(self.constraints if constraints is None else constraints)
        )
        return made

    def _without_l0(self, *more: Constraint) -> Self:
        """Its convex terms, with any `more` constraints."""
        return self._replace(
            penalties=(each for each in self.penalties if each.regularizer.is_convex),
            constraints=[*(each for each in self.constraints if each.is_convex), *more],
        )

    def plus(self, penalties: Penalties, function: Function) -> Self:
        """With more convex penalties, whose sum is `function`, and with nothing read again.

        The objective in its `reading.problem` lacks them.
        """
        made = self._replace(penalties=(*self.penalties, *penalties.penalties))
        reading, places = self._read
        program = replace(reading.program, cost=reading.program.cost + function)
        vars(made).update(_read=(replace(reading, program=program), places))
        return made

    @property
    def reading(self) -> Reading:
        """Of all but L0. Its variables are in the order of the loss's `layout`."""
        return self._read[0]

    @property
    def places(self) -> list[int]:
        """For each CVXPY constraint in `reading`, the place of its own in `constraints`."""
        return self._read[1]

    @property
    def program(self) -> Program:
        return self.reading.program

    @property
    def budgets(self) -> tuple[Budget, ...]:
        return tuple(each for each in self.constraints if isinstance(each, Budget))

    @property
    def regularizers(self) -> list[Measure]:
        """Of the penalties and the budgets."""
        terms: list[Penalty | Budget] = [*self.penalties, *self.budgets]
        return [term.regularizer for term in terms]

    @property
    def is_convex(self) -> bool:
        """False if the problem has an L0 penalty or budget."""
        return all(r.is_convex for r in self.regularizers)

    @cached_property
    def l0_columns(self) -> list[int]:
        """The columns that L0 counts."""
        found = [r.counted(self.loss.names) for r in self.regularizers if isinstance(r, L0)]
        if any(counted != found[0] for counted in found):
            raise InputError("every L0 in one problem must keep the same columns")
        return found[0] if found else list(range(self.loss.n_columns))

    @property
    def l0_terms(self) -> tuple[fmpq, int]:
        """The price of a counted column, and the most that there may be."""
        prices = [p.exact_lam for p in self.penalties if not p.regularizer.is_convex]
        limits = [int(b.exact_C.floor()) for b in self.budgets if not b.is_convex]
        return sum(prices, ZERO), min([*limits, len(self.l0_columns)])

    def __str__(self) -> str:
        return encodable(self.formula())

    def formula(self) -> str:
        """The problem in mathematical notation."""
        terms = [self.loss.formula()]
        terms += [f"{show(p.exact_lam)}·{p.regularizer.formula()}" for p in self.penalties]
        lines = ["minimize    " + " + ".join(terms)]
        for k, constraint in enumerate(self.constraints):
            lines.append(
                ("subject to  " if k == 0 else " " * 12) + constraint.formula(self.loss.names)
            )
        return "\n".join(lines)


def _checked(constraints: Any) -> tuple[Constraint, ...]:
    if constraints is None:
        return ()
    listed = tuple(constraints) if isinstance(constraints, Iterable) else (constraints,)
    for k, each in enumerate(listed):
        if not isinstance(each, Constraint):
            hint = "; a penalty is added to the loss" if isinstance(each, Penalties) else ""
            raise InputError(
                f"constraints[{k}] is {each!r}; a constraint is r <= C, Zero, Bounds or "
                f"Linear{hint}"
            )
    return listed
