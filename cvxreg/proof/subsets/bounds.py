"""Lower bounds on the least squared loss over a subset of columns, from floats alone.

Let A be the Gram matrix of the columns and y, with any ridge added, scaled to a diagonal of at
most 1. The least loss on a subset is the last pivot of A's Cholesky factorization on it and y.

We factor Â − δI in floats instead. If that runs to the end, its factor has L·Lᵀ = Â − δI + E, with
|E| ≤ γ·|L|·|Lᵀ| in any order of summation (Higham, Theorem 10.3). So ‖E‖₂ ≤ m·γ/(1 − γ) for m
columns, and likewise ‖Â − A‖₂ ≤ m·γₙ. With δ above their sum, A ⪰ L·Lᵀ, and so the computed last
pivot is a lower bound. A pivot that is not positive gives NaN, which bounds nothing. But a column
that is proved to lie in the span of those before it changes no least loss, and is passed over.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from flint import arb
from scipy.linalg import lapack

from ...arithmetic.float_bounds import gamma, inflate
from ...arithmetic.float_gram import float_gram
from ...arithmetic.real import FIRST_BITS, enclose
from ...arithmetic.rounding import Floats, Integers, ball_power_of_two, float_above
from ...program.atom import Atom
from ...program.function import Term, Weights
from ...program.gram import float_gram_of
from .spans import Spans


@dataclass(frozen=True)
class Remainder:
    """What is left to factor, after the chosen columns: the open `columns`, and then y."""

    columns: Integers
    matrix: Floats
    spans: Spans | None = None
    chosen: tuple[int, ...] = ()

    @staticmethod
    def of(term: Term, ridge: Weights, spans: Spans | None = None) -> tuple[Remainder, arb, float]:
        """The whole matrix; the loss that a pivot of 1 stands for; and δ.

        For an atom that is not quadratic this is its model at zero, which bounds nothing.
        """
        loss, factor = term.atom, enclose(term.weight, FIRST_BITS)
        gram = float_gram_of(loss) if loss.is_quadratic else _model_at_zero(loss)
        scales = loss.rounded.exponents
        for k, j in enumerate(term.variables):
            if j in ridge:
                scaled = enclose(ridge[j], FIRST_BITS) * ball_power_of_two(-2 * scales[k])
                gram[k, k] += min(max(-float_above(-scaled / factor), 0), 2.0**500)  # No more.
        exponents = np.frexp(inflate(np.sqrt(inflate(np.diag(gram), loss.rows))))[1]
        gram = np.ldexp(gram, -np.add.outer(exponents, exponents))
        size = len(gram)
        shift = size * (gamma(loss.rows) + 2 * gamma(size))
        gram[np.diag_indices(size)] -= shift
        unit = ball_power_of_two(2 * (exponents[-1] + scales[-1])) * factor
        return Remainder(np.array(term.variables), gram, spans), unit, shift

    def select(self, places: Integers) -> Remainder:
        index = np.append(places, len(self.columns))
        matrix = self.matrix.take(index, 0).take(index, 1)
        return Remainder(self.columns[places], matrix, self.spans, self.chosen)

    def _is_spanned(self, place: int, others: Iterable[int] = ()) -> bool:
        """By the chosen columns and these others."""
        j = int(self.columns[place])
        return self.spans is not None and self.spans.contains((*self.chosen, *others), j)

    def choose(self, place: int) -> Remainder:
        """Take this column in, and leave out those before it."""
        pivot, rest = self.matrix[place, place], self.matrix[place + 1 :, place + 1 :]
        if pivot > 0 or not self._is_spanned(place):
            row = self.matrix[place, place + 1 :] / _root(pivot)
            rest = rest - np.outer(row, row)
        chosen = (*self.chosen, int(self.columns[place]))
        return Remainder(self.columns[place + 1 :], rest, self.spans, chosen)

    def bound_with(self, places: Integers) -> float:
        """With these columns more."""
        rest = self.select(places)
        for _ in places:
            rest = rest.choose(0)
        return rest.bound

    @property
    def bound(self) -> float:
        """With no more columns."""
        return float(self.matrix[-1, -1])

    def singles(self) -> Floats:
        """With each one column more."""
        targets = self.matrix[:-1, -1] / _root(self.matrix.diagonal()[:-1])
        return self.matrix[-1, -1] - targets * targets

    def pairs(self) -> Floats:
        """At [i, j], for i < j: with those two columns more."""
        pivots = self.matrix.diagonal()[:-1]
        rows = self.matrix[:-1] / _root(pivots)[:, None]
        across, first = rows[:, :-1], rows[:, -1:]
        second = (self.matrix[-1, :-1] - across * first) / _root(pivots - across * across)
        return self.matrix[-1, -1] - first * first - second * second

    def tails(self, longest: int) -> Floats:
        """At [i]: with column i and all those after it. NaN for more than `longest` columns."""
        count = len(self.columns)
        bounds = np.full(count, np.nan)
        reverse, last = self.matrix[-2::-1, -2::-1].copy(), self.matrix[-2::-1, -1].copy()
        size = min(count, longest)
        while size > 0:
            factor, failed_at = lapack.dpotrf(reverse[:size, :size], lower=True)
            if not failed_at:
                targets, _ = lapack.dtrtrs(factor, last[:size], lower=True)
                bounds[:size] = self.matrix[-1, -1] - np.cumsum(targets * targets)
                break
            k, place = failed_at - 1, count - failed_at
            if self._is_spanned(place, self.columns[place + 1 :].tolist()):
                reverse[k] = reverse[:, k] = last[k] = 0
                reverse[k, k] = 1
            else:
                size = k
        return bounds[::-1]


def _model_at_zero(atom: Atom) -> Floats:
    """Its Taylor polynomial of degree 2, laid out as a Gram matrix, with no coupling of rows."""
    (formula, rows), scaled = atom.stated, atom.rounded.scaled
    weights = np.ones(atom.rows) if atom.float_weights is None else atom.float_weights
    with np.errstate(all="ignore"):
        m = rows.at(np.zeros(atom.size))
        curvatures, _ = formula.curvature(m) or (0 * m, None)
        model = float_gram(scaled, weights * curvatures) / 2
        model[-1] = model[:, -1] = (weights * formula.slope(m)) @ scaled / -2
        model[-1, -1] = weights[:: formula.length] @ formula.h(m)
    return model


def _root(pivots: Floats) -> Floats:
    return np.sqrt(np.where(pivots > 0, pivots, np.nan))
