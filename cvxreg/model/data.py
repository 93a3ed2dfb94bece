"""The rows of a problem: our own exact copy of X, y and the sample weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import Floats, power_of_two
from ..errors import InputError
from .inputs import exact_array, one_per_row, require_non_negative


@dataclass(frozen=True, eq=False)
class Data:
    """`matrix` is X, then a column of ones if there is an intercept, then y."""

    matrix: ExactMatrix
    weights: ExactMatrix | None

    @staticmethod
    def of(X: Any, y: Any, intercept: bool, sample_weight: Any) -> Data:
        """From X and y that are already checked."""
        ones = [np.ones((len(y), 1))] if intercept else []
        weights = None
        if sample_weight is not None:
            given = one_per_row(
                exact_array(sample_weight, "sample_weight"), "sample_weight", len(y)
            )
            require_non_negative(given, "sample_weight")
            weights = ExactMatrix.stack([given[:, None]])
        return Data(ExactMatrix.stack([X, *ones, y[:, None]]), weights)

    def rows(self, index: Any) -> Data:
        weights = None if self.weights is None else self.weights.rows(index)
        return Data(self.matrix.rows(index), weights)

    def with_weight(self) -> Data:
        """Without the rows of weight zero, which must not count towards the rank."""
        if self.weights is None:
            return self
        held = self.weights.scaled if self.weights.rationals is None else self.weights.rationals
        kept = np.flatnonzero(held[:, 0] != 0)
        if not len(kept):
            raise InputError("sample_weight is zero in every row")
        return self if len(kept) == len(held) else self.rows(kept)

    @property
    def float_weights(self) -> Floats | None:
        """The scaled weights."""
        return None if self.weights is None else self.weights.scaled[:, 0]

    @property
    def weight_exponent(self) -> int:
        return 0 if self.weights is None else int(self.weights.exponents[0])

    @cached_property
    def scaled_total_weight(self) -> fmpq:
        if self.weights is None:
            return fmpq(self.matrix.shape[0])
        return self.weights.column_moments(None)[0][0]

    @property
    def total_weight(self) -> fmpq:
        return self.scaled_total_weight * power_of_two(self.weight_exponent)

    @cached_property
    def variances(self) -> list[fmpq]:
        """Of each column: weighted, and divided by the sum of the weights."""
        total = self.scaled_total_weight
        sums, squares = self.matrix.column_moments(self.weights)
        return [
            (square / total - (first / total) ** 2) * power_of_two(2 * exponent)
            for first, square, exponent in zip(sums, squares, self.matrix.exponents, strict=True)
        ]
