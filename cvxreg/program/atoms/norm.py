"""The Euclidean norm of each run. At zero, its slopes are the unit ball."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic import vectors
from ...arithmetic.affine import Affine
from ...arithmetic.balls import Array, Field, repeated, run_sums, sqrt
from ...arithmetic.rank import Rows, Span
from ...arithmetic.real import Number
from ...arithmetic.rounding import Integers
from ...arithmetic.surds import square_roots
from ...arithmetic.vectors import Exact
from ..applying import applied
from ..arguments import term_of
from ..combination import Combination, Outputs
from ..context import Context
from ..formula import Formula
from ..function import Function
from ..nodes import groups_of
from .kink import absolute_argument
from .square import squares


@dataclass(frozen=True)
class Norm(Formula):
    length: int

    name, text, has_kink = "norm", "‖m‖", True
    is_euclidean = is_even = is_never_negative = True

    def h(self, m: Array) -> Array:
        return sqrt(run_sums(m * m, self.length))

    def exact_h(self, m: Array) -> list[Number]:
        return square_roots(run_sums(m * m, self.length).tolist())

    def slope(self, m: Array) -> Array:
        return m / repeated(self.h(m), self.length)

    def curvature(self, m: Array) -> tuple[Array, Array]:
        inverse = repeated(1 / self.h(m), self.length)
        return inverse, m * inverse

    def recession(self, rates: Array) -> Array:
        return self.h(rates)

    def is_bent_along(self, rows: Affine, rates: Array) -> bool:
        """It is straight only on lines through zero. A run whose rows clash has none."""
        runs = np.arange(rows.count).reshape(-1, self.length)
        return any((rates[run] != 0).any() and never_all_zero(rows.take(run)) for run in runs)

    def dual(self, slopes: Array) -> Array:
        """The dual norm of each run."""
        return self.h(slopes)

    def room(self, slopes: Array) -> Array:
        return 1 - self.dual(slopes)

    def is_off_kink(self, m: Array) -> Any:
        return ((m > 0) | (m < 0)).reshape(-1, self.length).any(axis=1)

    def ray(self, slopes: Array) -> Array:
        return slopes

    def expression(self, m: Any) -> Any:
        return cp.norm(cp.reshape(m, (self.length, -1), order="F"), 2, axis=0)


def never_all_zero(rows: Affine) -> bool:
    """Whether no point makes all these rows zero, as an exact rank shows."""
    places = np.arange(rows.width)
    whole = Span([Rows(rows, places, Field.RATIONALS.of(rows.levels))], rows.width + 1)
    return whole.rank > Span([Rows(rows, places)], rows.width).rank


def read_euclidean(node: Any, reader: Context) -> Combination:
    groups = groups_of(node)
    if groups.shape[1] == 1:
        return absolute_argument(node, reader).totals(groups)
    return euclidean(reader.affine(node), groups)


def euclidean(argument: Combination, groups: Integers) -> Combination:
    """The norm of each row of `groups`, which lists every entry of an affine argument once."""
    if argument.if_constant() is not None:
        return applied(Norm(groups.shape[1]), argument, groups)

    def weighted(places: Integers, weights: Exact) -> Function:
        ones = np.ones(groups.shape[1])
        return Function.sum(
            term_of(Norm(len(group)), argument.take(group), ones).times(weight)
            for group, weight in zip(groups[places], vectors.numbers(weights), strict=True)
        )

    return Combination.of(Outputs(weighted, lambda: squares(argument).totals(groups)), len(groups))
