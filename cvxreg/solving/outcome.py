"""From a program to its proved answer, or to the error that says why there is none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.deadline import OutOfTime
from ..arithmetic.real import Number, Undecided
from ..arithmetic.rounding import Floats
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..program.formulas.base import Refuted
from ..program.program import Program
from ..proof.feasibility import Contradiction
from ..proof.recession import Descending
from ..solver.attempts import ManyTies, Unproved, prove
from ..solver.start import solver_name
from .answer import Answer
from .by_active_set import ActiveSetAnswer
from .by_certificate import CertificateAnswer

#: The search for a certificate takes seconds at so many variables, and is cubic in them.
_MOST_FOR_CERTIFICATE = 300

#: Limits on variables. Each is a variable, and -1 for its lower limit or 1 for its upper.
Limits = Sequence[tuple[int, int]]


class Names:
    """What a user calls the parts of a program. This class is for a program that no user stated."""

    def clash(self, conditions: list[int], limits: Limits) -> tuple[str, tuple[Any, ...]]:
        """A sentence that says that these cannot all hold, and the user's constraints in it."""
        return "no point satisfies the constraints", ()

    def least_budget(self, condition: int, shortfall: Number) -> tuple[str, float] | None:
        """If the condition is r <= C: a sentence on its least feasible C, and that float."""
        return None

    def descent(self, direction: Sequence[fmpq], is_unbounded: bool) -> str:
        """A sentence that says that the objective improves for ever along the direction."""
        return "there is no minimizer"

    def candidate(self, point: Floats) -> tuple[Any, Any]:
        """An unproved point, as the `coef` and `intercept` of a `NotCertifiedError`."""
        return point, None


def answer_of(
    program: Program,
    names: Names,
    *,
    solver: str | None = None,
    near: Sequence[float] | None = None,
    budgets: Sequence[int] = (),
    greatest_multipliers: bool = False,
) -> Answer:
    """Prove the program's answer, or raise an error in these names. Call it inside `solving`.

    A point `near` replaces the start, so that no solver is called. `budgets` are the conditions
    whose least multipliers are wanted, and with `greatest_multipliers` those too.
    """
    try:
        return _proved(program, solver_name(solver), near, budgets, greatest_multipliers)
    except Contradiction as found:
        raise _infeasible(found, names) from None
    except Descending as found:
        raise NoMinimizerError(names.descent(found.direction, found.is_unbounded)) from None
    except Unproved as stop:
        candidate = () if stop.point is None else names.candidate(stop.point)
        raise NotCertifiedError(str(stop), *candidate) from None


def _proved(
    program: Program,
    solver: str,
    near: Sequence[float] | None,
    budgets: Sequence[int],
    greatest: bool,
) -> Answer:
    """By the active set; or by a certificate, where ties make the active set slow or undecided."""
    has_choice = program.size <= _MOST_FOR_CERTIFICATE and CertificateAnswer.suits(program, budgets)
    try:
        proved = prove(program, solver, near, budgets, greatest, stops_at_ties=has_choice)
    except Unproved as stop:
        if not has_choice or stop.point is None or not np.isfinite(stop.point).all():
            raise
        try:
            return CertificateAnswer(program, budgets, stop.point.tolist())
        except (Refuted, Undecided, NotCertifiedError, OutOfTime):
            if not isinstance(stop, ManyTies):
                raise stop from None
        proved = prove(program, solver, near, budgets, greatest)
    return ActiveSetAnswer(program, budgets, proved)


def _infeasible(found: Contradiction, names: Names) -> InfeasibleError:
    budget, shortfall = found.budget, found.shortfall
    conditions = found.conditions if budget is None else [*found.conditions, budget]
    message, constraints = names.clash(conditions, found.limits)
    if budget is None or shortfall is None or not (least := names.least_budget(budget, shortfall)):
        return InfeasibleError(message, constraints)
    sentence, C = least
    return InfeasibleError(f"{message}; {sentence}", constraints, C)
