"""The first working set, and CVXPY's start on a few of its columns."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...arithmetic.rounding import Integers
from ...program.function import Term
from ...program.piecewise import Piecewise
from ...program.program import Program
from ..start import cvxpy_start
from .floats import FloatProgram
from .hessian import Hessian
from .newton import FEW, grown, strengths, strongest
from .quadratic import Point


def with_strongest(
    floats: FloatProgram, columns: Integers, point: Point, optional: Any
) -> Integers:
    """And the optional columns that pull hardest."""
    part, inner = floats.on(columns), Point(point.x[columns], point.multipliers.copy())
    if 0 < len(columns) <= FEW and not len(point.multipliers):
        grown(part, np.arange(len(columns)), inner, np.zeros(len(columns)))
    strength = strengths(floats, columns, part, inner)
    return np.union1d(columns, strongest(np.where(optional, strength, -1), FEW, -0.5))


def start(
    program: Program, floats: FloatProgram, columns: Integers, point: Point, solver: str
) -> None:
    """Move the point to CVXPY's answer, if that is better."""
    is_whole = len(columns) <= 2 * FEW
    if not is_whole:
        part = floats.on(columns)
        if part.is_quadratic and Hessian(part, point.x[columns]).is_formed:
            for loss in part.losses:
                _ = loss.atom.float_gram  # The few share it, and need no copy of their own.
        pulls = np.abs(part.gradient(point.x[columns]) + part.cost[0])
        columns = np.sort(columns[strongest(pulls, FEW, -1)])
    few = program.on(columns.tolist())
    few = replace(few, cost=replace(few.cost, terms=tuple(map(_sampled, few.cost.terms))))
    if len(few.conditions) > 2 * FEW:
        few = few.without_limits(range(2 * FEW, len(few.conditions)))
    if (found := cvxpy_start(few, solver)) and found.point:
        x, part = point.x.copy(), floats.on(columns)
        x[columns] = np.ldexp([float(z) for z in found.point], -floats.exponents[columns])
        x = np.clip(x, floats.lower, floats.upper)
        if part.value(x[columns]) < part.value(point.x[columns]):
            point.x = x
            if is_whole and (i := floats.budget_row) is not None:
                lam = np.ldexp(float(found.multipliers[i]), floats.row_exponents[i] - floats.unit)
                point.multipliers[i] = lam if 0 < lam < np.inf else 0


def _sampled(term: Term) -> Term:
    """CVXPY takes variables for each row of a piecewise atom, so it gets some of the rows."""
    if not isinstance(term.atom, Piecewise) or (step := term.atom.rows // (5 * FEW)) < 2:
        return term
    atom = replace(term.atom, data=term.atom.data.take(slice(None, None, step)))
    return Term(term.weight * step, atom, term.variables)
