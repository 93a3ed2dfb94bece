"""From a program to its proved answer, or to the error that says why there is none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import rough
from ..arithmetic.deadline import OutOfTime
from ..arithmetic.real import Number, Undecided, enclosed
from ..arithmetic.rounding import Floats
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..program.form import COST
from ..program.program import Program
from ..program.standard_form import Standard, standard_form
from ..proof.check import Proof
from ..search.proofs import Search
from ..search.start import solver_name
from ..search.systems import Lost
from .answer import Answer
from .minimum import Minimum, NoAnswer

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
) -> Answer:
    """Prove the program's answer, or raise an error in these names. Call it inside `solving`.

    A point `near` replaces the start, so that no solver is called. `budgets` are the conditions
    whose least multipliers are wanted.
    """
    standard = standard_form(program, budgets)
    start = None if near is None else np.pad(np.array(near, float), (0, program.size - len(near)))
    search = Search(standard.form, start, solver_name(solver))
    try:
        answer = Answer(program, standard, Minimum(search), budgets)
        if np.isfinite(answer.floats).all():
            return answer
        reason = "a coefficient is beyond the range of float64; rescale X or y"
    except NoAnswer as found:
        if found.proof.is_infeasible:
            raise _infeasible(found.proof, program, standard, names) from None
        ray: Any = found.proof.certificate.ray
        raise NoMinimizerError(
            names.descent(ray.tolist(), bool(found.proof.is_unbounded))
        ) from None
    except OutOfTime:
        reason = "the time limit was reached"
    except Undecided:
        reason = "a tie leaves the budget's multiplier undecided"
    except Lost as stop:
        reason = str(stop)
    raise NotCertifiedError(
        f"no answer is proved: {reason}", *names.candidate(rough(search.placer.guesses.point))
    )


def _infeasible(
    proof: Proof, program: Program, standard: Standard, names: Names
) -> InfeasibleError:
    """A constraint that bears no force in a stage is of no use to its proof."""
    sources, count = set[tuple[int, int]](), len(program.conditions)
    for found in proof.causes:
        owners = {found.stage.goal.owner, *np.flatnonzero(found.near.counts).tolist()} - {COST}
        sources.update(standard.origins[k - 1] for k in owners)
        for rows, slopes in zip(found.near.blocks, found.slopes(), strict=True):
            for side, has_none in ((-1, slopes >= 0), (1, slopes <= 0)):
                if rows.block.labels is not None and not has_none.all():
                    is_possible = all(piece.side != side for piece in rows.formula.pieces)
                    sources.update(
                        (label, side)
                        for label in rows.block.labels[~has_none & is_possible].tolist()
                    )
    for block, forces in (
        zip(proof.remaining.blocks, proof.certificate.clash, strict=True)
        if proof.certificate.clash
        else ()
    ):
        if forces is not None and block.labels is not None:
            sources.update(
                (label, 1 if y > 0 else -1)
                for label, y in zip(block.labels.tolist(), forces, strict=True)
                if y
            )
    conditions = sorted({source for source, _ in sources if source < count})
    limits = sorted((source - count, side) for source, side in sources if source >= count)
    message, constraints = names.clash(conditions, limits)

    if proof.causes and proof.causes[-1].stage.goal.kind == "edge":
        message += ", with every atom finite"
    if proof.certificate.clash or (last := proof.causes[-1]).stage.goal.kind != "constraint":
        return InfeasibleError(message, constraints)
    cost = last.form.rows_of({COST: COST})
    shortfall = (
        exact if (exact := last.exact_value(cost)) is not None else enclosed(last.value(cost))
    )
    budget = standard.origins[last.stage.goal.owner - 1][0]
    if not (least := names.least_budget(budget, shortfall)):
        return InfeasibleError(message, constraints)
    return InfeasibleError(f"{message}; {least[0]}", constraints, least[1])
