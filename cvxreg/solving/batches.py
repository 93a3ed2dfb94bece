"""A problem of named terms at many values of one λ, proved together where that can be done."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic.balls import array
from ..arithmetic.deadline import OutOfTime
from ..arithmetic.rounding import Floats, rounding_error
from ..errors import NotCertifiedError
from ..model.formulation import Formulation
from ..program.form import Form
from ..program.function import Function
from ..program.standard_form import blocks_of
from ..search.batches import proved_in_batches
from ..search.start import solver_name
from ..solution import Solution
from .clock import solving


class Batched(NamedTuple):
    """The floats nearest the one minimizer, the minimum, its loss and its r(θ)."""

    floats: Floats
    objective: float
    loss: float
    size: float

    def solution(self, problem: Formulation) -> Solution:
        coef, intercept = problem.loss.layout.split(self.floats)
        return Solution(
            coef=coef,
            intercept=intercept,
            objective=self.objective,
            status="exact",
            error_bound=rounding_error(self.floats),
            reason=None,
            unique=True,
            lam=None,
            multipliers=(),
            problem=problem,
        )


def solve_together(
    rest: Formulation,
    r: Function,
    lams: Sequence[fmpq],
    solver: str | None,
    time_limit: float | None,
) -> dict[int, Batched]:
    """`rest + lam * r`, by the places of falling λ. An error is left for a single solve."""
    solver_name(solver)
    found: dict[int, Batched] = {}
    with suppress(NotCertifiedError, OutOfTime), solving(time_limit), np.errstate(all="ignore"):
        program = rest.program
        has_limits = any(x is not None for x in (*program.lower, *program.upper))
        if has_limits or program.constraints or program.domain:
            return found
        form = Form(program.size, tuple(blocks_of([program.cost, r])), 2)
        for places, (is_proved, points, *values) in proved_in_batches(form, array(lams)):
            for k in np.flatnonzero(is_proved):
                found[places[k]] = Batched(points[k], *(float(each[k]) for each in values))
    return found
