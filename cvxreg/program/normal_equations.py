"""A sum of squares as an exact matrix, for all that is one linear system."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from ..arithmetic.elimination import echelon
from ..arithmetic.rounding import ZERO, power_of_two
from .function import Term
from .gram import exact_gram_of, gram_column_of

#: With more columns than this, the matrix is made a column at a time, as each is needed.
_WHOLE = 300


class Minimum(NamedTuple):
    #: One minimizer, with zeros for the columns that depend on earlier ones.
    point: list[fmpq]
    value: fmpq
    #: The columns that do not.
    basis: list[int]


class NormalEquations:
    """G and c such that a quadratic term is zᵀGz − 2cᵀz plus a constant.

    Column `size` is c and then that constant. A variable that is `eliminated`, such as an
    intercept, takes its best value, and its own entries are zero.
    """

    def __init__(self, term: Term, eliminated: int | None = None) -> None:
        self._atom = atom = term.atom
        self.size, self._eliminated = atom.size, eliminated
        self._weight = term.weight
        self._scales = list(map(power_of_two, atom.rounded.exponents))
        self._pivot = None if eliminated is None else self._raw(eliminated)
        self._columns: dict[int, list[fmpq]] = {}

    def _raw(self, k: int) -> list[fmpq]:
        atom = self._atom
        if atom.size <= _WHOLE or atom.formula.hessian is not None:
            gram = exact_gram_of(atom)
            entries = [gram[j, k] for j in range(atom.size + 1)]
        else:
            entries = gram_column_of(atom, k)
        unit = self._weight * self._scales[k]
        return [entry * scale * unit for entry, scale in zip(entries, self._scales, strict=True)]

    def column(self, k: int) -> list[fmpq]:
        if k not in self._columns:
            entries = self._raw(k)
            if self._pivot is not None and self._eliminated is not None:
                share = self._pivot[k] / self._pivot[self._eliminated]
                entries = [a - share * b for a, b in zip(entries, self._pivot, strict=True)]
            self._columns[k] = entries
        return self._columns[k]

    @property
    def c(self) -> list[fmpq]:
        return self.column(self.size)

    def block(
        self, rows: Sequence[int], columns: Sequence[int], ridge: Mapping[int, fmpq] | None = None
    ) -> fmpq_mat:
        """Of G, with a ridge added to its diagonal."""
        known = [self.column(k) for k in columns]
        matrix = fmpq_mat(len(rows), len(columns), [column[j] for j in rows for column in known])
        for i, j in enumerate(rows):
            if ridge and j in ridge and j in columns:
                matrix[i, columns.index(j)] += ridge[j]
        return matrix

    def minimum(self, columns: Sequence[int], ridge: Mapping[int, fmpq]) -> Minimum:
        """Of the term plus Σ ridgeⱼ·zⱼ², with the other variables at zero."""
        rows = echelon(self.block(columns, [*columns, self.size], ridge))
        point = [rows.get(k, {}).get(len(columns), ZERO) for k in range(len(columns))]
        gain = sum((self.c[j] * z for j, z in zip(columns, point, strict=True)), ZERO)
        return Minimum(point, self.c[self.size] - gain, [columns[k] for k in rows])
