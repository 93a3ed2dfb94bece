"""Zeros where the truth has none. So many faults give them that they are named without a cause."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ...arithmetic.deadline import check_time
from ...errors import CvxregError
from ...model.constraints import Zero
from ...problem import Problem
from ..accuracy import digits_of, errors
from ..evaluation import difference
from ..reference import Reference
from ..statement import Statement
from .findings import UNEXPLAINED, Diagnosis, Evidence

#: An interior-point method leaves about this share of an entry's unit in place of a zero.
_NEARLY = 1e-6
_MESSAGE = (
    "Every coefficient is zero. That does not show the cause: a λ that is far too large, a loop "
    "that never ran and a result that was never stored all give it."
)


def wrong_zeros(evidence: Evidence, rtol: float) -> Any:
    """For each entry, whether the answer fails by having a zero there."""
    answer, truth, units = evidence.answer, evidence.truth, evidence.units
    is_zero = np.abs(answer) <= np.minimum(_NEARLY * units, UNEXPLAINED * np.abs(truth))
    return is_zero & (errors(answer, truth, units, evidence.slack) > rtol)


def _act_as_zeros(statement: Statement, evidence: Evidence, places: Any) -> bool:
    """Beside the huge truth of nearly collinear columns, even a good fit looks like zeros."""
    zeroed = evidence.answer.copy()
    zeroed[places] = 0.0
    if (zeroed == evidence.answer).all():
        return True
    given, empty, least = map(statement.objective, (evidence.answer, zeroed, evidence.truth))
    return abs(difference(given, empty)) <= UNEXPLAINED * abs(difference(empty, least))


def all_zero(statement: Statement, evidence: Evidence, rtol: float) -> tuple[Diagnosis, ...]:
    """The diagnosis, if the coefficients are zero and some should not be, or everything is zero."""
    places = np.flatnonzero(~statement.scale.is_intercept)
    size = errors(evidence.answer, 0 * evidence.truth, evidence.units)[places].max(initial=0.0)
    if evidence.answer.any() and (size > _NEARLY or not wrong_zeros(evidence, rtol)[places].any()):
        return ()
    if not _act_as_zeros(statement, evidence, places):
        return ()
    return (Diagnosis("all_zero", _MESSAGE, None, digits_of(size), 0),)


def locked(reference: Reference, evidence: Evidence, rtol: float, may_solve: bool) -> list[int]:
    """The coefficients that are wrongly zero, if the rest is right, or is optimal without them."""
    layout, problem = reference.statement.layout, reference.problem
    places = np.flatnonzero(wrong_zeros(evidence, rtol)[: layout.n_coefficients]).tolist()
    answer, near = evidence.answer, max(rtol, UNEXPLAINED * min(evidence.error, 0.1))
    if not (places and _act_as_zeros(reference.statement, evidence, places)):
        return []
    if (
        np.delete(errors(answer, evidence.truth, evidence.units, evidence.slack), places).max()
        <= rtol
    ):
        return places
    if may_solve and reference.statement.is_named:
        with suppress(CvxregError):
            columns = Zero(sorted({j % len(layout.names) for j in places}))
            without = Statement(Problem(problem.objective, [*problem.constraints, columns]))
            fit = Reference(without, answer, 10 + 10 * reference.seconds)
            point, _ = fit.nearest(answer, evidence.slack + near * evidence.units)
            if errors(answer, point, evidence.units, evidence.slack).max() <= near:
                return places
        check_time()
    return []
