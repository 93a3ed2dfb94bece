"""Which columns are exact combinations of others, as a category's last dummy is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from flint import fmpq_mat

from ...arithmetic.elimination import null_space
from ...program.normal_equations import NormalEquations


class Spans:
    """Of these columns of a sum of squares. No work is done until a question is asked."""

    def __init__(self, equations: NormalEquations, columns: Sequence[int]) -> None:
        self._equations, self._columns = equations, columns
        self._rank = lru_cache(maxsize=100_000)(self._rank_on)

    @cached_property
    def _null_vectors(self) -> list[dict[int, object]]:
        basis = null_space(self._equations.block(self._columns, self._columns))
        return [{self._columns[k]: entry for k, entry in vector.items()} for vector in basis]

    @cached_property
    def _involved(self) -> frozenset[int]:
        return frozenset().union(*self._null_vectors)

    def _rank_on(self, columns: frozenset[int]) -> int:
        entries = [vector.get(j, 0) for vector in self._null_vectors for j in columns]
        return fmpq_mat(len(self._null_vectors), len(columns), entries).rank()

    def contains(self, taken: Iterable[int], j: int) -> bool:
        """Whether some null vector has column j, and otherwise just columns that are `taken`."""
        if j not in self._involved:
            return False
        others = self._involved.difference(taken)
        return self._rank(others) > self._rank(others - {j})
