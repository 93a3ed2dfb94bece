"""From a program to its proved answer, or to the error that says why there is none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, rough
from ..arithmetic.real import Number, Undecided, enclosed
from ..arithmetic.rounding import Floats
from ..errors import InfeasibleError, NoMinimizerError, NotCertifiedError
from ..limits.deadline import OutOfTime
from ..program.form import COST, Block
from ..program.program import Program
from ..program.standard_form import Standard, standard_form
from ..proof.check import Proof
from ..search.proofs import Search
from ..search.start import solver_name
from ..search.systems import Lost
from .resumable_minimum import Minimum, NoAnswer
from .unrounded_answer import Answer

#: Limits on variables. Each is a variable, and -1 for its lower limit or 1 for its upper.
Limits = Sequence[tuple[int, int]]


class Names:
    """What a user calls the parts of a program. This class is for a program that no user stated."""

    def clash(self, constraints: list[int], limits: Limits) -> tuple[str, tuple[Any, ...]]:
        """A sentence that says that these cannot all hold, and the user's constraints in it."""
        return "no point satisfies the constraints", ()

    def least_budget(self, constraint: int, shortfall: Number) -> tuple[str, float] | None:
        """If the constraint is r <= C: a sentence on its least feasible C, and that float."""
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

    A point `near` replaces the start, so that no solver is called. `budgets` are the constraints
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
        message = names.descent(ray.tolist(), bool(found.proof.is_unbounded))
        raise NoMinimizerError(message) from None
    except OutOfTime:
        reason = "the time limit was reached"
    except Undecided:
        reason = "a tie leaves the budget's multiplier undecided"
    except Lost as stop:
        reason = str(stop)
    raise NotCertifiedError(
        f"no answer is proved: {reason}", *names.candidate(rough(search.placer.guesses.point))
    )


def _clashing(proof: Proof, standard: Standard) -> set[tuple[int, int]]:
    """The sources and sides of the constraints that bear a force in the proof."""
    owners, walls = {proof.certificate.positive or COST}, list[tuple[Block, Array | None]]()
    for found in proof.causes:
        owners |= {found.stage.goal.owner, *np.flatnonzero(found.near.counts).tolist()}
        walls += zip(found.form.blocks, found.slopes(), strict=True)
    if proof.certificate.clash:
        walls += zip(proof.remaining.blocks, proof.certificate.clash, strict=True)
    sources = {standard.origins[k - 1] for k in owners - {COST}}
    # What a constraint with no room leaves of the walls has lost their labels.
    if proof.causes and (proof.certificate.clash or len(proof.causes) > 1):
        for block in (each for each in proof.form.blocks if each.labels is not None):
            with (last := proof.causes[-1]).working():
                is_met = last.rows_of(block)[0].sides == 0
            is_met |= bool(proof.certificate.clash)
            for side in {-1, 1} - {piece.side for piece in block.formula.pieces}:
                walls.append((block, is_met * side))
    for block, slopes in walls:
        if block.labels is not None and slopes is not None:
            sources.update((label, -1) for label in block.labels[slopes < 0].tolist())
            sources.update((label, 1) for label in block.labels[slopes > 0].tolist())
    return sources


def _infeasible(
    proof: Proof, program: Program, standard: Standard, names: Names
) -> InfeasibleError:
    sources, count = _clashing(proof, standard), len(program.constraints)
    constraints = sorted({source for source, _ in sources if source < count})
    limits = sorted((source - count, side) for source, side in sources if source >= count)
    message, stated = names.clash(constraints, limits)

    if proof.causes and proof.causes[-1].stage.goal.kind == "edge":
        message += ", with every atom finite"
    is_by_stage = not (proof.certificate.clash or proof.certificate.positive)
    if not is_by_stage or (last := proof.causes[-1]).stage.goal.kind != "constraint":
        return InfeasibleError(message, stated)
    if (shortfall := last.exact_value(last.form.cost)) is None:
        shortfall = enclosed(last.value(last.form.cost))
    budget = standard.origins[last.stage.goal.owner - 1][0]
    if not (least := names.least_budget(budget, shortfall)):
        return InfeasibleError(message, stated)
    return InfeasibleError(f"{message}; {least[0]}", stated, least[1])
