"""The exact Gram matrix of a squared loss, with the intercept taken out."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq, fmpq_mat

from ..arithmetic.rounding import power_of_two
from ..model.losses.base import Loss

#: With more columns than this, the matrix is made a column at a time, as each is needed.
_WHOLE = 300


class CentredGram:
    """G and c such that, at its best intercept, the loss is θᵀGθ − 2cᵀθ plus a constant."""

    def __init__(self, loss: Loss) -> None:
        self._count = loss.n_columns
        self._smooth = smooth = loss.on(range(loss.n_columns + loss.intercept))
        self._whole = smooth.size <= _WHOLE or not loss.has_rows
        self._scales = [*map(power_of_two, smooth.exponents), fmpq(1)]
        self._ones = self._raw(loss.n_columns) if loss.intercept else None
        self._columns: dict[int, list[fmpq]] = {}
        self.c = self.column(smooth.size)

    def _raw(self, k: int) -> list[fmpq]:
        smooth = self._smooth
        if self._whole:
            entries = [smooth.gram[j, k] for j in range(smooth.size + 1)]
        else:
            values, denominator = smooth.matrix.columns([k]).integers
            if smooth.data.weights is not None:
                weights, extra = smooth.data.weights.integers
                values, denominator = values * weights, denominator * extra
            totals, extra = smooth.matrix.transposed_times(values[:, 0].tolist())
            entries = [fmpq(total, denominator * extra) for total in totals]
        unit = smooth.factor * self._scales[k]
        return [entry * scale * unit for entry, scale in zip(entries, self._scales, strict=True)]

    def column(self, k: int) -> list[fmpq]:
        if k not in self._columns:
            entries = self._raw(k)
            if self._ones is not None:
                mean = self._ones[k] / self._ones[self._count]
                entries = [a - mean * b for a, b in zip(entries, self._ones, strict=True)]
            self._columns[k] = entries[: self._count]
        return self._columns[k]

    def block(self, rows: Sequence[int], columns: Sequence[int]) -> fmpq_mat:
        known = [self.column(k) for k in columns]
        return fmpq_mat(len(rows), len(columns), [column[j] for j in rows for column in known])
