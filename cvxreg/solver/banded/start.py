"""CVXPY's answer to a banded program, and what it says is held and tight."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ...arithmetic.rounding import Floats, Integers, nearest_float
from ..start import is_answered, within
from .quadratic import Quadratic, Row

#: An interior point shows what is tight the more clearly, the further it has come.
_TOLERANCES = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-13)
_ACCURATE = {
    "CLARABEL": _TOLERANCES
    | {"accept_unknown": True, "max_iter": 500, "static_regularization_constant": 1e-12}
}


class Start(NamedTuple):
    point: Floats
    multipliers: Floats
    #: For each variable: 0 if it is at its kink, 1 at its lower limit, 2 at its upper; else -1.
    stops: Integers
    #: 1 where a condition is at its upper limit, -1 at its lower, and 0 where it is slack.
    row_sides: Integers


def started(quadratic: Quadratic, solver: str) -> Callable[[float], Start] | None:
    """From a bias to a face: a thing is tight where its force exceeds bias times its distance."""
    with np.errstate(all="ignore"), suppress(ValueError):  # Floats may not hold the numbers.
        instance = _Instance(quadratic)
        if found := instance.solve(solver):
            return partial(instance.start, *found)
    return None


def _floats(numbers: Sequence[Any], absent: float = 0.0) -> Floats:
    """Most are one object, many times over."""
    distinct = {id(x): x for x in numbers}
    known = {key: absent if x is None else nearest_float(x) for key, x in distinct.items()}
    return np.array([known[id(x)] for x in numbers], dtype=float)


def _matrix(columns: list[Row], height: int) -> Any:
    entries = _floats([x for column in columns for x in column.values()])
    rows, ends = np.fromiter(chain(*columns), int), np.cumsum([0, *map(len, columns)])
    return sparse.csc_array((entries, rows, ends), (height, len(columns))).tocsr()


class _Instance:
    """In floats, with z = unit·x, and with the cost and each condition divided by its size."""

    def __init__(self, quadratic: Quadratic) -> None:
        program = quadratic.program
        size, count = program.size, len(program.conditions)
        hessian, linear = _matrix(quadratic.hessian, size), _floats(quadratic.linear)
        absolute = _floats([program.cost.absolute.get(j) for j in range(size)])
        rows, kinks = _matrix(quadratic.columns, count), _matrix(quadratic.kinks, count)
        self.row_units = (abs(rows) + kinks).max(axis=1).toarray().ravel()
        self.row_units[self.row_units == 0] = 1
        self.rows, self.kinks = (sparse.diags_array(1 / self.row_units) @ m for m in (rows, kinks))
        low = _floats([c.lower for c in program.conditions], -np.inf) / self.row_units
        high = _floats([c.upper for c in program.conditions], np.inf) / self.row_units
        lower, upper = _floats(program.lower, -np.inf), _floats(program.upper, np.inf)

        # The data's size: where the squares are least, and limits that zero does not meet.
        sizes = np.concatenate([np.abs(linear) / hessian.diagonal(), lower, -upper, low, -high])
        if not (is_size := (sizes > 0) & (sizes < np.inf)).any():
            sizes = np.abs(np.append(sizes, 1))
            is_size = (sizes > 0) & (sizes < np.inf)
        self.unit = unit = np.median(sizes[is_size])
        self.low, self.high, self.lower, self.upper = (x / unit for x in (low, high, lower, upper))
        # A large weight on a kink only holds it, so the smallest kind of weight sets the scale.
        kinds = [hessian.diagonal() * unit, absolute, np.abs(linear) * (hessian.diagonal() == 0)]
        typical = [np.median(each[each > 0]) for each in kinds if each.any()] or [1.0]
        self.slope = slope = typical[0] if hessian.nnz else min(typical)
        self.hessian, self.linear = hessian * (unit / slope), linear / slope
        self.absolute = absolute / slope
        self.has_kink = np.isin(np.arange(size), list(program.kinks))

    def solve(self, solver: str) -> tuple[Floats, Floats] | None:
        x, kinked = cp.Variable(len(self.linear)), np.flatnonzero(self.has_kink)
        is_equality, links = self.low == self.high, []
        cost, constraints = self.linear @ x, []
        if self.hessian.nnz:
            cost += cp.quad_form(x, sparse.csc_array(self.hessian + self.hessian.T) / 4, True)
        if len(kinked):
            sizes = cp.Variable(len(kinked))
            cost += self.absolute[kinked] @ sizes
            constraints += [x[kinked] <= sizes, -x[kinked] <= sizes]
        for side, limit, kept in (
            (0, self.high, is_equality),
            (1, self.high, ~is_equality),
            (-1, self.low, ~is_equality),
        ):
            if len(index := np.flatnonzero(kept & np.isfinite(limit))):
                excess = self.rows[index] @ x - limit[index]
                if self.kinks[index].nnz:
                    excess += self.kinks[index][:, kinked] @ sizes
                links.append((side * excess <= 0 if side else excess == 0, index, side or 1))
        constraints += [link for link, _, _ in links] + within(x, self.lower, self.upper)
        problem = cp.Problem(cp.Minimize(cost), constraints)
        if not is_answered(problem, solver, **_ACCURATE.get(solver, {})):
            return None
        multipliers = np.zeros(len(self.low))
        for link, index, side in links:
            multipliers[index] += side * (0 if link.dual_value is None else link.dual_value)
        point = np.array(x.value, dtype=float)
        is_finite = np.isfinite([*point * self.unit, *multipliers * self.slope / self.row_units])
        return (point, multipliers) if is_finite.all() else None

    @np.errstate(all="ignore")
    def start(self, x: Floats, multipliers: Floats, bias: float) -> Start:
        smooth = self.hessian @ x + self.linear + multipliers @ self.rows
        kink = self.absolute + multipliers @ self.kinks
        kinks = np.where(self.has_kink & (self.lower < 0) & (self.upper > 0), 0, np.inf)
        stops = np.array([kinks, self.lower, self.upper])
        nearest = np.abs(stops - x).argmin(axis=0)
        at = np.choose(nearest, stops)
        right = np.where(at < self.upper, smooth + kink * np.where(at < 0, -1, 1), np.inf)
        left = np.where(at > self.lower, smooth + kink * np.where(at > 0, 1, -1), -np.inf)
        is_held = np.minimum(right, -left) > bias * np.abs(x - at)

        values = self.rows @ x + self.kinks @ np.abs(x)
        room = np.where(multipliers < 0, values - self.low, self.high - values)
        is_tight = (np.abs(multipliers) > bias * np.abs(room)) | (self.low == self.high)
        return Start(
            x * self.unit,
            multipliers * self.slope / self.row_units,
            np.where(is_held, nearest, -1),
            np.where(multipliers < 0, -1, 1) * is_tight,
        )
