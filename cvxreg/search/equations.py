"""Exact linear algebra on the rows that the central path shows to be fixed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, nmod_mat

from ..arithmetic.balls import Array, array, zeros
from ..arithmetic.deadline import check_time
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import ONE, ZERO, power_of_two
from ..program.formulas import QuadForm
from ..program.formulas.piecewise import WALL
from .barriers import Barrier
from .central_path import CentralPath
from .newton import Function

_PRIME = 2**61 - 1

Directions = dict[int, dict[int, fmpq]]


def exact_gram(matrix: ExactMatrix, weights: ExactMatrix | None = None) -> Array:
    """Of the unscaled matrix, whose last column is c."""
    integers, denominator = matrix.gram(weights)
    scales = array(map(power_of_two, matrix.exponents))
    unit = power_of_two(0 if weights is None else weights.exponents[0]) / denominator
    return np.array(integers.tolist(), dtype=object) * np.outer(scales, scales * unit)


class Equations:
    """Each row holds the factors of the variables, and last the number that they add up to."""

    def __init__(self, size: int) -> None:
        self.size, self._rows = size, [zeros(1, size + 1)]

    def add(self, rows: Array, variables: Any = None) -> None:
        """The rows may be on just some variables."""
        whole = zeros(len(rows), self.size + 1)
        whole[:, slice(None) if variables is None else np.append(variables, -1)] = rows
        self._rows.append(whole)

    def hold(self, barrier: Barrier, chosen: Any) -> None:
        """These rows of a block are zero. Their Gram matrix says the same, if they are many."""
        matrix = barrier.block.rows.matrix.rows(np.flatnonzero(chosen))
        is_tall = matrix.shape[0] > matrix.shape[1]
        if chosen.any():
            self.add(exact_gram(matrix) if is_tall else matrix.entries(), barrier.variables)

    def null_directions(self, still: Collection[int] = ()) -> Directions:
        moving = np.array([j for j in range(self.size) if j not in still], dtype=int)
        rows, pivots, others = _independent(np.vstack(self._rows)[:, moving])
        steps = _solved(rows[:, pivots], -rows[:, others])
        return {
            j: {j: ONE} | {k: x for k, x in zip(moving[pivots].tolist(), own, strict=True) if x}
            for j, own in zip(moving[others].tolist(), steps.T, strict=True)
        }

    def solution(self, near: Array) -> Array | None:
        """It keeps each variable that the equations leave free at its value in `near`."""
        rows, pivots, others = _independent(np.vstack(self._rows))
        if self.size in pivots:
            return None
        point = np.append(near, -ONE)
        point[pivots] = _solved(rows[:, pivots], -rows[:, others] @ point[others, None]).ravel()
        return point[:-1]


def _matrix(entries: Array) -> fmpq_mat:
    return fmpq_mat(*entries.shape, entries.ravel().tolist())


def _independent(table: Array) -> tuple[Array, list[int], list[int]]:
    """Rows that span the table's; the first columns that span its columns; and the others.

    They are found modulo a prime. That is wrong by a negligible chance, which costs only the proof.
    """
    residues = nmod_mat(_matrix(table).numer_denom()[0], _PRIME)
    rows, columns = _pivots(residues.transpose()), _pivots(residues)
    return table[rows], columns, sorted(set(range(table.shape[1])) - set(columns))


def _pivots(matrix: nmod_mat) -> list[int]:
    (reduced, rank), columns = matrix.rref(), iter(range(matrix.ncols()))
    return [next(j for j in columns if reduced[i, j]) for i in range(rank)]


def _solved(square: Array, right: Array) -> Array:
    if not right.size:
        return right
    check_time()
    return array(_matrix(square).solve(_matrix(right)).entries()).reshape(right.shape)


def straight_parts(function: Function, point: Array, power: float) -> list[Array]:
    """The gradient of its free rows, in one part for each square root among their weights."""
    parts: dict[fmpq, Array] = defaultdict(lambda: zeros(len(point)))
    for barrier in function.barriers:
        block, is_free = barrier.block, barrier.free_rows(power)
        if is_free.any() and barrier.formula != WALL:
            slopes = barrier.formula.best_slopes(block.near(point, ZERO).centre) * block.factors
            for radicand in set(block.radicands[is_free]):
                own = np.where(is_free & (block.radicands == radicand), slopes, ZERO)
                parts[radicand][barrier.variables] += block.rows.transposed_times(own)
    return list(parts.values())


def null_directions(
    path: CentralPath, point: Array, power: float, still: Collection[int]
) -> Directions:
    """Those that move no row but the free ones, whose slacks shrink slower than t^power."""
    equations = Equations(len(point))
    for function in (path.cost, *path.binding(power)):
        for barrier in function.barriers:
            if isinstance(barrier.formula, QuadForm):
                rows = barrier.formula.times(barrier.block.rows.matrix.entries())
                equations.add(rows, barrier.variables)
            else:
                equations.hold(barrier, ~barrier.free_rows(power))
        for part in straight_parts(function, point, power):
            equations.add(np.append(part, ZERO)[None])
    return equations.null_directions(still)
