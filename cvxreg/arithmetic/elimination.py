"""Gaussian elimination in rationals, on dense matrices and on sparse rows."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_mat

from .deadline import OutOfTime, check_time, seconds_left
from .rounding import ONE, ZERO

Row = dict[int, fmpq]
#: A row's constant term, which is never a pivot.
CONSTANT = -1
#: Rows that are no longer than this, on average, are sparse.
SHORT = 16


class Echelon:
    """Equations Σⱼ rowⱼ·xⱼ + row[CONSTANT] = 0, reduced by row operations. It uses up the rows.

    The shortest row goes first, on its rarest column, which keeps the rows short (Markowitz).
    """

    def __init__(self, rows: list[Row]) -> None:
        #: xⱼ = Σₖ rowₖ·xₖ + row[CONSTANT], in later pivots and in columns that are no pivot.
        self.pivots: dict[int, Row] = {}
        #: The equations that the others contradict, and by how much.
        self.unmet: dict[int, fmpq] = {}
        holders: dict[int, set[int]] = defaultdict(set)
        for i, row in enumerate(rows):
            for j in row:
                holders[j].add(i)
        queue, waiting = sorted((len(row), i) for i, row in enumerate(rows)), set(range(len(rows)))
        while queue:
            length, i = heapq.heappop(queue)
            if i not in waiting or length != len(row := rows[i]):
                continue
            check_time()
            waiting.remove(i)
            column, fewest = CONSTANT, len(rows)
            for j in row:
                holders[j].remove(i)
                if j != CONSTANT and len(holders[j]) < fewest:
                    column, fewest = j, len(holders[j])
            if column == CONSTANT:
                self.unmet.update((i, gap) for gap in row.values())
                continue
            scale = -1 / row.pop(column)
            self.pivots[column] = solved = {j: entry * scale for j, entry in row.items()}
            for k in holders.pop(column):
                other = rows[k]
                factor = other.pop(column)
                for j, entry in solved.items():
                    if j not in other:
                        other[j] = factor * entry
                        holders[j].add(k)
                    elif value := other[j] + factor * entry:
                        other[j] = value
                    else:
                        del other[j]
                        holders[j].remove(k)
                heapq.heappush(queue, (len(other), k))

    def solution(self, others: Mapping[int, fmpq]) -> Row:
        """With these values for the columns that are no pivot."""
        values = {**others, CONSTANT: ONE}
        for column, row in reversed(self.pivots.items()):
            check_time()
            values[column] = sum([entry * values[j] for j, entry in row.items()], ZERO)
        return values


def reduced_rows(rows: list[Row], width: int) -> dict[int, Row]:
    """`echelon`, whose pivots are the first columns that can be. It uses up the rows."""
    if len(rows) <= 2 * SHORT or sum(map(len, rows)) > SHORT * len(rows):
        matrix = fmpq_mat(len(rows), width)
        for i, row in enumerate(rows):
            for j, entry in row.items():
                matrix[i, j] = entry
        return echelon(matrix)
    pivots: dict[int, Row] = {}

    def clear(row: Row, column: int) -> None:
        factor = row.pop(column)
        for j, entry in pivots[column].items():
            if value := row.pop(j, ZERO) - factor * entry:
                row[j] = value

    for row in sorted(rows, key=len):
        check_time()
        while row and (first := min(row)) in pivots:
            clear(row, first)
        if row:
            scale = 1 / row.pop(first)
            pivots[first] = {j: entry * scale for j, entry in row.items()}
    for first in sorted(pivots, reverse=True):
        check_time()
        for column in [j for j in pivots[first] if j in pivots]:
            clear(pivots[first], column)
    return dict(sorted(pivots.items()))


def null_vectors(rows: Iterable[Mapping[int, Any]], columns: Sequence[int]) -> list[Row]:
    """A basis of the vectors on these columns that every row, of rationals, takes to zero."""
    kept = set(columns)
    short = [row for whole in rows if (row := {j: a for j, a in whole.items() if j in kept and a})]
    if sum(map(len, short)) > SHORT * len(short):
        entries = [row.get(j, ZERO) for row in short for j in columns]
        vectors = null_space(fmpq_mat(len(short), len(columns), entries))
        return [{columns[k]: entry for k, entry in vector.items()} for vector in vectors]
    pivots = Echelon(short).pivots
    basis: dict[int, Row] = {j: {j: ONE} for j in columns if j not in pivots}
    shares = {j: {j: ONE} for j in basis}  # Each column's entries in the vectors of the basis.
    for column, row in reversed(pivots.items()):
        check_time()
        sums: Row = defaultdict(fmpq)
        for j, entry in row.items():
            for k, share in shares[j].items():
                sums[k] += entry * share
        shares[column] = {k: share for k, share in sums.items() if share}
        for k, share in shares[column].items():
            basis[k][column] = share
    return list(basis.values())


def _require_time(matrix: fmpq_mat) -> None:
    """Nothing interrupts an elimination, so under a time limit ever more rows are tried first."""
    count, width = 8, matrix.ncols()
    if math.isinf(seconds_left()) or matrix.nrows() * width < 2000:
        return
    entries, before = matrix.entries(), math.inf
    while 2 * count <= matrix.nrows():
        left = seconds_left()
        fmpq_mat(count, width, entries[: count * width]).rref()
        took = left - seconds_left()
        # Twice the rows take up to some 16 times as long, until the rank is reached.
        if took * min(max(took / before, 2), 16) > seconds_left():
            raise OutOfTime
        count, before = 2 * count, took + 1e-9


def echelon(matrix: fmpq_mat) -> dict[int, dict[int, fmpq]]:
    """The reduced row echelon form: for each pivot column, its row's other non-zero entries."""
    _require_time(matrix)
    reduced, rank = matrix.rref()
    pivots: list[int] = []
    for row in range(rank):
        after = pivots[-1] + 1 if pivots else 0
        pivots.append(next(j for j in range(after, matrix.ncols()) if reduced[row, j]))
    others = sorted(set(range(matrix.ncols())) - set(pivots))
    return {
        pivot: {j: entry for j in others if j > pivot and (entry := reduced[row, j])}
        for row, pivot in enumerate(pivots)
    }


def null_space(matrix: fmpq_mat) -> list[dict[int, fmpq]]:
    """A basis of the null space, each vector given by its non-zero entries.

    A vector's first entry is 1, in a position where all the other vectors are zero.
    """
    rows = echelon(matrix)
    basis = {j: {j: fmpq(1)} for j in range(matrix.ncols()) if j not in rows}
    for pivot, row in rows.items():
        for j, entry in row.items():
            basis[j][pivot] = -entry
    return list(basis.values())
