"""An atom: the convex function Σ w·h(m), over the runs of some exact rows m = Az − c."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..arithmetic.affine import Affine
from ..arithmetic.balls import array
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import Floats, power_of_two
from ..arithmetic.vectors import Exact
from .formula import Formula


@dataclass(frozen=True, eq=False)
class Atom:
    """`data` is A and then c. The variables outside `columns` are at zero; None keeps them all."""

    formula: Formula
    data: ExactMatrix
    #: One positive column, with an exponent of 0. None is ones.
    weights: ExactMatrix | None = None
    columns: tuple[int, ...] | None = None
    #: Where the formula has a row for each variable, this makes the atom on some of them.
    narrow: Callable[[Sequence[int]], Atom] | None = None
    #: Where floats cannot hold c, `data` may have the nearest ones. This is then the rest of c.
    remainders: Exact | None = None
    _recent: dict[tuple[int, ...], Atom] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def rounded(self) -> ExactMatrix:
        """Its own columns, and then c without its remainders."""
        if self.columns is None:
            return self.data
        return self.data.narrowed([*self.columns, self.data.shape[1] - 1])

    @cached_property
    def last_column(self) -> ExactMatrix:
        """c exactly, with the exponent that it has in `rounded`."""
        last = self.data.columns([self.data.shape[1] - 1])
        if self.remainders is None:
            return last
        exact = (last.entries() + self.remainders[:, None]) * power_of_two(-last.exponents[0])
        return ExactMatrix(last.scaled, last.exponents, exact)

    @cached_property
    def matrix(self) -> ExactMatrix:
        """Its own columns and then c, exactly. With remainders it is all rationals, and slow."""
        if self.remainders is None:
            return self.rounded
        dense, powers = self.rounded.dense, map(power_of_two, -self.rounded.exponents)
        exact = dense.entries() * array(powers)
        exact[:, -1:] = self.last_column.rationals
        return ExactMatrix(dense.scaled, dense.exponents, exact)

    @cached_property
    def stated(self) -> tuple[Formula, Affine]:
        """Its formula, and the rows that this takes. All their readers share what they cache."""
        return self.formula, Affine(self.rounded, self.remainders)

    def on(self, places: Sequence[int]) -> Atom:
        """The same on some of its variables. The last choice is kept."""
        key = tuple(places)
        if key == tuple(range(self.size)):
            return self
        if key not in self._recent:
            self._recent.clear()
            columns = key if self.columns is None else tuple(self.columns[k] for k in key)
            self._recent[key] = self.narrow(key) if self.narrow else replace(self, columns=columns)
        return self._recent[key]

    @property
    def size(self) -> int:
        return self.data.shape[1] - 1 if self.columns is None else len(self.columns)

    @property
    def rows(self) -> int:
        return self.data.shape[0]

    @property
    def float_weights(self) -> Floats | None:
        return None if self.weights is None else self.weights.scaled[:, 0]

    @cached_property
    def exact_weights(self) -> Exact | None:
        if self.weights is None or self.weights.rationals is None:
            return self.float_weights
        return self.weights.rationals[:, 0]

    @cached_property
    def has_offset(self) -> bool:
        last = self.data.columns([self.data.shape[1] - 1])
        # A column that is not zero peaks above 1/8.
        return bool(last.scaled.any()) or self.remainders is not None

    @property
    def is_quadratic(self) -> bool:
        """Whether h is m², or has a constant Hessian."""
        return self.formula.is_square or self.formula.hessian is not None

    @property
    def is_norm(self) -> bool:
        """Whether h is the Euclidean norm, and no other."""
        return self.formula.is_euclidean
