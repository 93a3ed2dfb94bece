"""Solve a user's problem, whether it is made of named terms or written in CVXPY."""

from __future__ import annotations

from collections.abc import Sequence

import cvxpy as cp

from ..model.formulation import Formulation
from ..program.reading import Owner, Reading
from ..search.start import solver_name
from .clock import refusing, solving
from .cvxpy_names import CvxpyNames, checked_reading
from .programs import answer_of
from .subsets import on_best_subset
from .term_names import TermNames
from .unrounded_answer import Answer


def solve_exactly(
    problem: Formulation | Reading | cp.Problem,
    *,
    solver: str | None = None,
    time_limit: float | None = None,
    near: Sequence[float] | None = None,
    budgets: Sequence[int] | None = None,
) -> Answer:
    """The problem's answer, with its `solution` and the exact numbers. The problem is not changed.

    A CVXPY problem may be given by its `Reading`. `budgets` are the places of the CVXPY constraints
    whose λ is wanted, by default those that the solution reports. See `answer_of` for the rest.
    """
    with solving(time_limit), refusing():
        names = names_of(problem)
        program = names.reading.program
        if isinstance(problem, Formulation) and not problem.is_convex:
            solver_name(solver)  # A wrong name is reported before a search that may be long.
            program, names, near = on_best_subset(problem)
        start = None if near is None else near[: len(program.counted)]
        wanted = budgets_of(names, budgets)
        answer = answer_of(program, names, solver=solver, near=start, budgets=wanted)
        answer.problem, answer.solution = names.problem, names.solution(answer)
    return answer


def names_of(problem: Formulation | Reading | cp.Problem) -> TermNames | CvxpyNames:
    if isinstance(problem, Formulation):
        return TermNames(problem)
    return CvxpyNames(problem if isinstance(problem, Reading) else checked_reading(problem))


def budgets_of(names: TermNames | CvxpyNames, stated: Sequence[int] | None = None) -> list[int]:
    """The program's constraints that came of these CVXPY constraints, or else of the budgets."""
    owners, places = names.reading.owners, names.budgets if stated is None else stated
    # A constraint whose limit is infinite is not in the program.
    return [owners.index(Owner(k, 0)) for k in places if Owner(k, 0) in owners]
