"""From a program to its proved answer, or to the error that says why there is none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from ..arithmetic.real import Number
from ..arithmetic.rounding import Floats
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..program.program import Program
from ..proof.feasibility import Contradiction
from ..proof.recession import Descending
from ..solver.attempts import Unproved, prove
from ..solver.start import solver_name
from .answer import Answer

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
        proved = prove(program, solver_name(solver), near, budgets, greatest_multipliers)
    except Contradiction as found:
        raise _infeasible(found, names) from None
    except Descending as found:
        raise NoMinimizerError(names.descent(found.direction, found.is_unbounded)) from None
    except Unproved as stop:
        candidate = () if stop.point is None else names.candidate(stop.point)
        raise NotCertifiedError(str(stop), *candidate) from None
    return Answer(program, budgets, proved)


def _infeasible(found: Contradiction, names: Names) -> InfeasibleError:
    budget, shortfall = found.budget, found.shortfall
    conditions = found.conditions if budget is None else [*found.conditions, budget]
    message, constraints = names.clash(conditions, found.limits)
    if budget is None or shortfall is None or not (least := names.least_budget(budget, shortfall)):
        return InfeasibleError(message, constraints)
    sentence, C = least
    return InfeasibleError(f"{message}; {sentence}", constraints, C)
