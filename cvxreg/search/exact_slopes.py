"""Slopes and multipliers that make a rational point exactly stationary."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from flint import arb, fmpq
from scipy import linalg

from ..arithmetic.balls import Array, array, zeros
from ..arithmetic.rounding import ONE, ZERO
from ..program.formulas.base import Refuted
from .barriers import Barrier
from .central_path import CentralPath
from .equations import Equations
from .points import LASTING


class Duals(NamedTuple):
    """As a `Stage` takes them."""

    slopes: list[list[fmpq] | None]
    multipliers: list[fmpq]


def exact_duals(path: CentralPath, point: Array) -> Duals | None:
    """The path's own, corrected on a few of the rows that have room. None if some are irrational.

    Within a constraint the unknown is a row's slope times the multiplier, which keeps it linear.
    """
    size, functions = len(point), [path.cost, *path.constraints]
    multipliers = [ONE]
    multipliers += [
        each.pair.rooms[0].fmpq() if each.pair.powers[0] < LASTING else ZERO
        for each in path.constraints
    ]
    slopes: dict[Barrier, Array | None] = {}
    residual, columns = zeros(size), []
    unknowns: list[tuple[int, Barrier | None, int]] = []
    for k, (function, multiplier) in enumerate(zip(functions, multipliers, strict=True)):
        gradient = zeros(size)
        for barrier in function.barriers:
            near = barrier.block.near(point, ONE)
            slopes[barrier], adjustable = barrier.limit_slopes(near.centre, LASTING)
            if not multiplier:
                continue
            weights = barrier.block.weights
            try:
                own = barrier.formula.minorant(near, weights, slopes[barrier]).gradient
            except Refuted:
                return None
            gradient[barrier.variables] += own
            for i in _spanning(barrier, adjustable):
                column = zeros(size)
                column[barrier.variables] = near.rows.matrix.rows([i]).entries()[0, :-1]
                columns.append(column * weights[i])
                unknowns.append((k, barrier, i))
        residual += gradient * multiplier
        if k and multiplier:
            columns.append(gradient)
            unknowns.append((k, None, 0))

    table = np.array([*columns, -residual], dtype=object).T
    if any(isinstance(entry, arb) for entry in table.flat):
        return None
    equations = Equations(len(columns))
    equations.add(table)
    if (changes := equations.solution(zeros(len(columns)))) is None:
        return None
    # A constraint's own multiplier comes after its rows.
    for (k, owner, i), change in reversed(list(zip(unknowns, changes, strict=True))):
        if owner is None:
            multipliers[k] += change
        elif multipliers[k] and (own := slopes[owner]) is not None:
            own[i] += change / multipliers[k]
    listed = [None if own is None else own.tolist() for own in slopes.values()]
    return Duals(listed, multipliers[1:])


def _spanning(barrier: Barrier, chosen: Array) -> list[int]:
    """All of a few rows; of many, enough that floats see no more in the rest."""
    index, matrix = np.flatnonzero(chosen), barrier.block.rows.matrix
    if len(index) <= 4 * matrix.shape[1]:
        return index.tolist()
    rooms = np.min([pair.rooms.astype(float) for pair in barrier.pairs], axis=0)
    rows = matrix.rows(index).dense.scaled * np.broadcast_to(rooms, chosen.shape)[index, None]
    order = linalg.qr(rows.T, mode="r", pivoting=True)[1]
    return array(index[order[: matrix.shape[1]]].tolist()).tolist()
