"""`cvxreg.export_proof`: solve a problem, and keep a proof that anyone can check."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ..cvxpy_problem import with_values_set
from ..errors import InputError, NotCertifiedError
from ..model.formulation import Formulation
from ..program.formula import Refuted
from ..saving.files import File, path_of, replacing
from ..solving.clock import refusing, solving
from ..solving.cvxpy_names import CvxpyNames
from ..solving.problems import names_of, solve_exactly
from ..solving.term_names import TermNames
from .proof_reading import parsed
from .proof_writing import text_of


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
        A `Problem` with no L0 term, or a `cvxpy.Problem`.
    file
        The path to write. If there is an error, it is left as it was.
    solver, time_limit
        As for `solve`. The limit covers the proof too.

    Returns
    -------
    What solving the problem returns: a `Solution`, or for CVXPY a result, with its values set.

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5]) + 1 * cr.L1())
    >>> solution = cr.export_proof(problem, "proof.json")
    >>> cr.verify("proof.json").passed
    True
    """
    path_of(file)
    with solving(time_limit), refusing():
        names, is_named = names_for_proof(problem), isinstance(problem, Formulation)
        answer = solve_exactly(problem if is_named else names.reading, solver=solver)
        proof = answer.proof
        floats = answer.floats[proof.form.is_counted].tolist()
        try:
            text = text_of(proof.form, proof.certificate.stages, names.labels, floats)
            if parsed(text, "what would be written").proved() != floats:
                raise Refuted("it gives other floats, which is a bug in cvxreg")
        except Refuted as failure:
            raise NotCertifiedError(f"no proof of the floats can be written: {failure}") from None
        duals = [] if is_named else answer.dual_values(names.reading)
    with replacing(file) as stream:
        stream.write(text)
    return answer.solution if is_named else with_values_set(problem, answer.solution, duals)


def names_for_proof(problem: Any) -> TermNames | CvxpyNames:
    """Those of a problem of either kind that a proof file can hold."""
    if not isinstance(problem, Formulation | cp.Problem):
        raise InputError(
            f"problem must be a Problem or a cvxpy.Problem, not {type(problem).__name__}"
        )
    if isinstance(problem, Formulation) and not problem.is_convex:
        raise InputError(
            "a problem with L0 has no proof file, since its proof is a search over subsets; "
            "keep its solution with save()"
        )
    return names_of(problem)
