"""`cvxreg.verify`: check a proof file, or prove a saved solution again from its data."""

from __future__ import annotations

import re
from typing import Any

import cvxpy as cp

from ..display import quoted
from ..errors import InputError
from ..problem import Problem
from ..program.formula import Refuted
from ..program.standard_form import standard_form
from ..saving.files import File
from ..solution import Solution
from ..solving.clock import refusing, solving
from ..solving.problems import budgets_of
from .export import names_for_proof
from .proof_reading import ProofFile, read
from .proof_text import program_text
from .proof_writing import written_program
from .solutions import Saved, read_unchecked, verify_solution
from .verdict import Verification


def verify(
    saved: Solution | Saved | File,
    X: Any = None,
    y: Any = None,
    *,
    problem: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    time_limit: float | None = None,
) -> Verification:
    """Prove a saved solution again from its data, or check a proof file. No solver is called.

    Parameters
    ----------
    saved : Solution or path
        A solution, a file that `Solution.save` wrote, or a file that `export_proof` wrote.
    X, y, sample_weight, offset : optional
        The data of a solution. A loss or a `Summary` may stand for them all. So may the table of a
        fit that the command saved, as a frame or a path. A proof file holds its own data.
    problem : Problem or cvxpy.Problem, optional
        The problem that a proof file must state. It may also be given as the second argument.
    time_limit : float, optional
        The most seconds to spend.

    Returns
    -------
    Verification
        `passed` is the verdict, `failures` gives the reasons against, and `problem` shows what was
        proved. Changed data, a changed digit, or names that are not the problem's all fail.

    Examples
    --------
    >>> import cvxreg as cr
    >>> cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5])).solve().save("fit.json")
    >>> cr.verify("fit.json", [0, 1, 2], [1, 3, 5]).passed
    True
    >>> cr.verify("fit.json", [0, 1, 2], [1, 3, 6]).passed
    False
    """
    if problem is None and isinstance(X, Problem | cp.Problem):
        X, problem = None, X
    has_data = any(each is not None for each in (X, y, sample_weight, offset))
    if not (has_data or isinstance(saved, Solution | Saved)):
        with solving(time_limit), refusing():
            return _verify_proof(read(saved), problem)
    if X is None or problem is not None:
        raise InputError("verify takes a solution with its data, or a proof file with no data")
    if isinstance(saved, Solution):
        saved = Saved(saved, True)
    saved = saved if isinstance(saved, Saved) else read_unchecked(saved)
    return verify_solution(saved, X, y, sample_weight, offset, time_limit)


def _verify_proof(claimed: ProofFile, problem: Any) -> Verification:
    form, failures, is_same = claimed.form, [], True
    if problem is not None:
        names = names_for_proof(problem)
        own = standard_form(names.reading.program, budgets_of(names)).form
        is_same = written_program(own) == written_program(form)
        failures += [] if is_same else ["the file states another problem than the one given"]
        # CVXPY numbers the variables that have no name afresh in each run.
        failures += [
            f"the problem's {quoted(name)} is called {quoted(given)} in the file"
            for name, given in zip(names.labels, claimed.names, strict=False)
            if is_same and name != given and not re.fullmatch(r"var\d+(\[.*\])?", name)
        ]
    try:
        proved = claimed.proved()
    except Refuted as failure:
        failures.append(f"the certificate proves nothing: {failure}")
    else:
        failures += [
            f"{quoted(name)} is given as {given!r}, but the proof gives {value!r}"
            for name, given, value in zip(claimed.names, claimed.answer, proved, strict=True)
            if repr(given) != repr(value)
        ]
    answer = None if failures else tuple(zip(claimed.names, claimed.answer, strict=True))
    return Verification(is_same, tuple(failures), program_text(form, claimed.names), answer)
