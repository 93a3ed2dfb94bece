"""`cvxreg.export_proof`: solve a problem, and keep a proof that anyone can check."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ..direct import with_values_set
from ..errors import InputError, NotCertifiedError
from ..model.formulation import Formulation
from ..program.reading import Reading
from ..result import entry_names
from ..solving.clock import refusing, solving
from ..solving.cvxpy_names import checked_reading
from ..solving.problems import solve_exactly
from . import proof_file
from .files import File, path_of


def export_proof(
    problem: Formulation | cp.Problem,
    file: File,
    *,
    solver: str | None = None,
    time_limit: float | None = None,
) -> Any:
    """Solve a problem, and write its data, its answer and their proof to one JSON file.

    `verify(file)` checks that file with no solver, and so does examples/referee.py.

    Parameters
    ----------
    problem
        A `Problem` with no L0 term, or a `cvxpy.Problem`, of at most 1,000 variables.
    file
        The path to write. If there is an error, it is left as it was.
    solver, time_limit
        As for `solve`. The limit covers the proof too.

    Returns
    -------
    What solving the problem returns: a `Solution`, or for CVXPY a result, with its values set.
    """
    path_of(file)
    with solving(time_limit), refusing():
        reading, names = stated(problem)
        if (size := reading.program.size) > proof_file.MOST_VARIABLES:
            raise InputError(
                f"the problem has {size:,} variables, with any that its atoms add, and the limit "
                f"for a proof file is {proof_file.MOST_VARIABLES:,}"
            )
        is_named = isinstance(problem, Formulation)
        answer = solve_exactly(problem if is_named else reading, solver=solver)
        form, certificate, floats = answer.certified()
        if answer.status == "exact" and floats != answer.floats[: len(floats)].tolist():
            raise NotCertifiedError("two proofs disagree on the answer, which is a bug in cvxreg")
        duals = [] if is_named else answer.dual_values(reading)
    proof_file.write(file, proof_file.ProofFile(form, certificate, names, floats))
    return answer.closed() if is_named else with_values_set(problem, answer.closed(), duals)


def stated(problem: Any) -> tuple[Reading, list[str]]:
    """A problem of either kind as it is read, and the names of its variables' entries."""
    if isinstance(problem, cp.Problem):
        return checked_reading(problem), entry_names(problem.variables())
    if not isinstance(problem, Formulation):
        raise InputError(
            f"problem must be a Problem or a cvxpy.Problem, not {type(problem).__name__}"
        )
    if not problem.is_convex:
        raise InputError(
            "a problem with L0 has no proof file, since its proof is a search over subsets; "
            "keep its solution with save()"
        )
    return problem.reading, list(problem.loss.layout.labels)
