"""A problem of named terms at many values of one λ, proved together where that can be done."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from flint import fmpq

from ..arithmetic.rounding import rounding_error
from ..errors import NotCertifiedError
from ..limits.deadline import OutOfTime
from ..model.formulation import Formulation
from ..program.form import Form
from ..program.formula import Refuted
from ..program.function import Function
from ..program.standard_form import blocks_of
from ..proof.batch import Family, Proved
from ..saving.description import Description
from ..search.batches import prove_in_batches
from ..search.start import solver_name
from ..search.systems import FAILURES
from ..solution import Solution
from .clock import solving


def solution_of(proved: Proved, description: Description) -> Solution:
    coef, intercept = description.layout.split(proved.floats)
    return Solution(
        coef=coef,
        intercept=intercept,
        objective=proved.objective,
        status="exact",
        error_bound=rounding_error(proved.floats),
        reason=None,
        unique=True,
        lam=None,
        multipliers=(),
        problem=description,
    )


def solve_together(
    rest: Formulation,
    r: Function,
    lams: Sequence[fmpq],
    solver: str | None,
    time_limit: float | None,
    from_zero: bool = False,
) -> dict[fmpq, Proved]:
    """`rest + lam * r`, at some of these falling λ. An error is left for a single solve.

    The solver gives the first point its start, unless that is to be zero.
    """
    solver = solver_name(solver)
    found: dict[fmpq, Proved] = {}
    with suppress(NotCertifiedError, OutOfTime, Refuted, *FAILURES), solving(time_limit):
        program = rest.program
        has_limits = any(x is not None for x in (*program.lower, *program.upper))
        if not (has_limits or program.constraints or program.domain):
            family = Family(Form(program.size, tuple(blocks_of([program.cost, r])), 2))
            found = family.proved
            with np.errstate(all="ignore"):
                prove_in_batches(family, lams, None if from_zero else solver)
    return found
