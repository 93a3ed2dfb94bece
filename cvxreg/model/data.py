"""The rows of a problem: our own exact copy of X, y, any offset and the sample weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import Floats, power_of_two
from ..errors import InputError
from ..inputs.numbers import exact_array, one_per_row, require_non_negative
from .moments import column_moments


@dataclass(frozen=True, eq=False)
class Data:
    """`matrix` is X, then a column of ones if there is an intercept, then any offset, then y."""

    matrix: ExactMatrix
    weights: ExactMatrix | None
    #: How many columns the offset has, and y.
    n_offsets: int = 0
    n_targets: int = 1

    @staticmethod
    def of(X: Any, y: Any, intercept: bool, sample_weight: Any, offset: Any = None) -> Data:
        """From X, y and an offset that are already checked."""
        ones = [np.ones((len(y), 1))] if intercept else []
        weights = None
        if sample_weight is not None:
            given = one_per_row(
                exact_array(sample_weight, "sample_weight"), "sample_weight", len(y)
            )
            require_non_negative(given, "sample_weight")
            weights = ExactMatrix.stack([given[:, None]])
        offsets = [] if offset is None else [offset.reshape(len(y), -1)]
        targets = y.reshape(len(y), -1)
        matrix = ExactMatrix.stack([X, *ones, *offsets, targets])
        return Data(matrix, weights, sum(each.shape[1] for each in offsets), targets.shape[1])

    @property
    def y(self) -> ExactMatrix:
        end = self.matrix.shape[1]
        return self.matrix.columns(range(end - self.n_targets, end))

    @property
    def offset(self) -> ExactMatrix | None:
        end = self.matrix.shape[1] - self.n_targets
        return self.matrix.columns(range(end - self.n_offsets, end)) if self.n_offsets else None

    def rows(self, index: Any) -> Data:
        weights = None if self.weights is None else self.weights.rows(index)
        return replace(self, matrix=self.matrix.rows(index), weights=weights)

    def with_weight(self) -> Data:
        """Without the rows of weight zero, which must not count towards the rank."""
        if self.weights is None:
            return self
        kept = np.flatnonzero(self.weights.pattern[:, 0] != 0)
        if not len(kept):
            raise InputError("sample_weight is zero in every row")
        return self if len(kept) == self.weights.shape[0] else self.rows(kept)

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
        return column_moments(self.weights, None)[0][0]

    @property
    def total_weight(self) -> fmpq:
        return self.scaled_total_weight * power_of_two(self.weight_exponent)

    @cached_property
    def variances(self) -> list[fmpq]:
        """Of each column: weighted, and divided by the sum of the weights."""
        total = self.scaled_total_weight
        sums, squares = column_moments(self.matrix, self.weights)
        return [
            (square / total - (first / total) ** 2) * power_of_two(2 * exponent)
            for first, square, exponent in zip(sums, squares, self.matrix.exponents, strict=True)
        ]
