"""Slopes and multipliers that make a rational point exactly stationary."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from flint import arb, fmpq
from scipy import linalg

from ..arithmetic.balls import Array, zeros
from ..arithmetic.rounding import ONE, ZERO, rational_middle
from ..program.formulas.base import Refuted
from .barriers import Barrier
from .central_path import CentralPath
from .equations import Equations
from .points import LASTING, gradient_map

#: With a tie-break, the rooms that it holds open last too. Those of free rows follow t itself.
_HELD_OPEN = 0.9


class Duals(NamedTuple):
    """As a `Stage` takes them."""

    slopes: list[list[fmpq] | None]
    multipliers: list[fmpq]


def exact_duals(path: CentralPath, point: Array, with_tie_breaks: bool = False) -> Duals | None:
    """The path's own, corrected on a few of the rows that have room. None if some are irrational.

    Within a constraint the unknown is a row's slope times the multiplier, which keeps it linear.
    With the tie-breaks, a gradient may be left in the directions in which the cost is curved.
    """
    size, power = len(point), _HELD_OPEN if with_tie_breaks else LASTING
    multipliers = [ONE]
    multipliers += [
        rational_middle(each.multiplier) if each.pair.powers[0] < power else ZERO
        for each in path.constraints
    ]
    slopes: dict[Barrier, Array | None] = {}
    residual, columns = zeros(size), []
    unknowns: list[tuple[int, Barrier | None, int]] = []
    for k, function in enumerate([path.cost, *path.constraints]):
        gradient = zeros(size)
        for barrier in function.barriers:
            near, weights = barrier.block.near(point, ONE), barrier.block.weights
            slopes[barrier], has_room = barrier.limit_slopes(near.centre, power)
            if not multipliers[k]:
                continue
            try:
                own = barrier.formula.minorant(near, weights, slopes[barrier]).gradient
            except Refuted:
                return None
            gradient[barrier.variables] += own
            for i in _spanning(barrier, has_room):
                column = zeros(size)
                column[barrier.variables] = near.rows.matrix.rows([i]).entries()[0, :-1]
                columns.append(column * weights[i])
                unknowns.append((k, barrier, i))
        residual += gradient * multipliers[k]
        if k and multipliers[k]:
            columns.append(gradient)
            unknowns.append((k, None, 0))
    if with_tie_breaks:
        for k in range(path.tie_break_count):
            multipliers.append(rational_middle(path.tie_break_weight(k)))
        for function in path.tie_breaks.values():
            gradient = gradient_map(function, point) @ np.append(point, -1)
            residual += gradient * rational_middle(function.weight)
        # These come first, so that the rows' slopes are not asked for what the curvature gives.
        columns[:0] = list(gradient_map(path.cost, point)[:, :-1])
        unknowns[:0] = [(0, None, 0)] * size

    table = np.array([*columns, -residual], dtype=object).T
    if any(isinstance(entry, arb) for entry in table.flat):
        return None
    equations = Equations(len(columns))
    equations.add(table)
    if (changes := equations.solution(zeros(len(columns)))) is None:
        return None
    # A constraint's own multiplier comes after its rows, and must be final before they are.
    for (k, owner, i), change in reversed(list(zip(unknowns, changes, strict=True))):
        if owner is None:
            multipliers[k] += change if k else ZERO
        elif multipliers[k] and (own := slopes[owner]) is not None:
            own[i] += change / multipliers[k]
    listed = [None if own is None else own.tolist() for own in slopes.values()]
    return Duals(listed, multipliers[1:])


def _spanning(barrier: Barrier, chosen: Array) -> list[int]:
    """Those with the most room first: all of a few rows, and of many as many as span them."""
    index, matrix = np.flatnonzero(chosen), barrier.block.rows.matrix
    if not len(index):
        return []
    rooms = np.min([pairs.logs[0] for pairs in barrier.pairs], axis=0)
    rooms = np.broadcast_to(rooms, chosen.shape)[index]
    if len(index) <= 4 * matrix.shape[1]:
        return index[np.argsort(-rooms)].tolist()
    rows = matrix.rows(index).dense.scaled * np.exp2(np.maximum(rooms - rooms.max(), -30))[:, None]
    return index[linalg.qr(rows.T, mode="r", pivoting=True)[1][: matrix.shape[1]]].tolist()
