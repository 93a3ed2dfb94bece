"""An atom: the convex function Σ w·h(m), over the runs of some exact rows m = Az − c."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..arithmetic.affine import Affine
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import Floats, power_of_two
from ..arithmetic.vectors import Exact
from .formula import Formula


@dataclass(frozen=True, eq=False)
class Atom:
    formula: Formula
    #: A and then c, without its `remainders`.
    rounded: ExactMatrix
    #: One positive column, with an exponent of 0. None is ones.
    weights: ExactMatrix | None = None
    #: Where floats cannot hold c, `rounded` may have the nearest ones. This is the rest of c.
    remainders: Exact | None = None
    #: Where the formula has a row for each variable, this makes the atom on some of them.
    narrow: Callable[[Sequence[int]], Atom] | None = None
    _recent: dict[tuple[int, ...], Atom] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def last_column(self) -> ExactMatrix:
        """c exactly, with the exponent that it has in `rounded`."""
        last = self.rounded.columns([self.size])
        if self.remainders is None:
            return last
        exact = (last.entries() + self.remainders[:, None]) * power_of_two(-last.exponents[0])
        return ExactMatrix(last.scaled, last.exponents, exact)

    @cached_property
    def stated(self) -> tuple[Formula, Affine]:
        """Its formula, and the rows that this takes. All their readers share what they cache."""
        return self.formula, Affine(self.rounded, self.remainders)

    def on(self, places: Sequence[int]) -> Atom:
        """The same on some of its variables, with the others at zero. The last choice is kept."""
        key = tuple(places)
        if key == tuple(range(self.size)):
            return self
        if key not in self._recent:
            self._recent.clear()
            if self.narrow:
                self._recent[key] = self.narrow(key)
            else:
                self._recent[key] = replace(self, rounded=self.rounded.narrowed([*key, self.size]))
        return self._recent[key]

    @property
    def size(self) -> int:
        return self.rounded.shape[1] - 1

    @property
    def rows(self) -> int:
        return self.rounded.shape[0]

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
        # A column that is not zero peaks above 1/8.
        return bool(self.rounded.columns([self.size]).scaled.any()) or self.remainders is not None

    @property
    def is_quadratic(self) -> bool:
        """Whether h is m², or has a constant Hessian."""
        return self.formula.is_square or self.formula.hessian is not None

    @property
    def is_norm(self) -> bool:
        """Whether h is the Euclidean norm, and no other."""
        return self.formula.is_euclidean
