"""Gaussian elimination in rationals, on dense matrices and on sparse rows."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq, fmpq_mat, nmod_mat

from ..limits.deadline import check_time, require_time_to_reduce
from .rounding import ONE

Row = dict[int, fmpq]
#: Rows that are no longer than this, on average, are sparse.
SHORT = 16


class Echelon:
    """Equations Σⱼ rowⱼ·xⱼ = 0, reduced by row operations. It uses up the rows.

    Of the rows with the least rank, the shortest goes first, on its rarest column. That keeps the
    rows short (Markowitz).
    """

    def __init__(self, rows: list[Row], ranks: Sequence[int]) -> None:
        #: xⱼ = Σₖ rowₖ·xₖ, in later pivots and in columns that are no pivot.
        self.pivots: dict[int, Row] = {}
        #: The rows that gave those.
        self.independent: list[int] = []
        holders: dict[int, set[int]] = defaultdict(set)
        for i, row in enumerate(rows):
            for j in row:
                holders[j].add(i)
        queue = sorted((ranks[i], len(row), i) for i, row in enumerate(rows))
        waiting = set(range(len(rows)))
        while queue:
            _, length, i = heapq.heappop(queue)
            if i not in waiting or length != len(row := rows[i]) or not row:
                continue
            check_time()
            waiting.remove(i)
            self.independent.append(i)
            for j in row:
                holders[j].remove(i)
            column = min(row, key=lambda j: len(holders[j]))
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
                heapq.heappush(queue, (ranks[k], len(other), k))

    def null_vectors(self, columns: Sequence[int]) -> list[Row]:
        """A basis of the solutions."""
        basis: dict[int, Row] = {j: {j: ONE} for j in columns if j not in self.pivots}
        shares = {j: {j: ONE} for j in basis}  # Each column's entries in the vectors of the basis.
        for column, row in reversed(self.pivots.items()):
            check_time()
            sums: Row = defaultdict(fmpq)
            for j, entry in row.items():
                for k, share in shares[j].items():
                    sums[k] += entry * share
            shares[column] = {k: share for k, share in sums.items() if share}
            for k, share in shares[column].items():
                basis[k][column] = share
        return list(basis.values())


def pivots_of(reduced: fmpq_mat | nmod_mat, rank: int) -> list[int]:
    """The column where each row of an echelon form starts."""
    columns = iter(range(reduced.ncols()))
    return [next(j for j in columns if reduced[i, j]) for i in range(rank)]


def echelon(matrix: fmpq_mat) -> dict[int, dict[int, fmpq]]:
    """The reduced row echelon form: for each pivot column, its row's other non-zero entries."""
    require_time_to_reduce(matrix)
    reduced, rank = matrix.rref()
    pivots = pivots_of(reduced, rank)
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
