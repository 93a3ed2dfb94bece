"""The exact form of the squared loss, from its rows or from a summary of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat

from ...arithmetic.float_bounds import gamma, inflate, split_balls
from ...arithmetic.real import Number, total
from ...arithmetic.rounding import (
    ONE,
    Floats,
    ball_power_of_two,
    exponent,
    nearest_float,
    power_of_two,
)
from ..data import Data, float_gram
from ..summary import Summary
from .smooth import Expansion, Smooth


class SharedGram:
    """The exact Gram matrix of all the data, made once enough passes have paid for it."""

    def __init__(self, data: Data) -> None:
        self._data, self._passes = data, 0
        self.known: tuple[fmpz_mat, int] | None = None

    @cached_property
    def floats(self) -> Floats:
        matrix = self._data.matrix
        return float_gram(matrix.columns(range(matrix.shape[1])).scaled, self._data.float_weights)

    def instead_of_a_pass(self) -> tuple[fmpz_mat, int] | None:
        rows, columns = self._data.matrix.shape
        self._passes += 1
        affordable = columns <= 200 and self._passes > 2 + columns // 40
        if self.known is None and (affordable or rows * columns**2 <= 20_000):
            self.known = self._data.matrix.columns(range(columns)).gram(self._data.weights)
        return self.known


class Squares(Smooth):
    """ℓ(u) = vᵀGv, where v = (u, −1) and G is the Gram matrix of the scaled columns and y."""

    bend = 0

    def __init__(self, data: Data, columns: Sequence[int], shared: SharedGram) -> None:
        super().__init__(columns, data.matrix.shape[0])
        self.data, self._shared = data, shared
        self._with_y = [*self.columns, data.matrix.shape[1] - 1]
        exponents = data.matrix.exponents
        self.all_exponents = exponents[:-1] - exponents[-1]
        self.factor = power_of_two(data.weight_exponent + 2 * exponents[-1])

    @cached_property
    def gram(self) -> fmpq_mat:
        if shared := self._shared.instead_of_a_pass():
            whole, denominator = shared
            integers = fmpz_mat([[whole[j, k] for k in self._with_y] for j in self._with_y])
        else:
            integers, denominator = self.matrix.gram(self.data.weights)
        return fmpq_mat(integers) / denominator

    @cached_property
    def float_gram(self) -> Floats:
        if self._shared.known:
            return self._shared.floats.take(self._with_y, 0).take(self._with_y, 1)
        return float_gram(self.matrix.scaled, self.data.float_weights)

    def float_value(self, u: Floats) -> float:
        v = np.append(u, -1.0)
        return float(v @ self.float_gram @ v)

    def float_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        return 2 * (self.float_gram[:-1] @ np.append(u, -1.0)), 2 * self.float_gram[:-1, :-1]

    def float_row_slopes(self, u: Floats) -> Floats:
        if self._shared.known:  # The data is narrow, and zeros cost less than a copy of columns.
            v = np.zeros(self.data.matrix.shape[1])
            v[self._with_y] = np.append(u, -1.0)
            residual = self.data.matrix.scaled @ v
        else:
            residual = self.matrix.scaled @ np.append(u, -1.0)
        weights = self.data.float_weights
        return 2 * (residual if weights is None else weights * residual)

    def _gram_times(self, v: list[int]) -> tuple[list[Any], int]:
        """G·v exactly, as integers and their denominator."""
        if shared := self._shared.instead_of_a_pass():
            padded = fmpz_mat(shared[0].nrows(), 1)
            for j, entry in zip(self._with_y, v, strict=True):
                padded[j, 0] = entry
            product = (shared[0] * padded).entries()
            return [product[j] for j in self._with_y], shared[1]
        residual, first = self.matrix.times(v)
        if self.data.weights is not None:
            weights, extra = self.data.weights.integers
            residual = [r * w for r, w in zip(residual, weights[:, 0], strict=True)]
            first *= extra
        product, second = self.matrix.transposed_times(residual)
        return product, first * second

    def _expand_at(self, integers: list[int], shift: int) -> Expansion:
        v = [*integers, -(1 << -shift)]
        product, denominator = self._gram_times(v)
        step = ball_power_of_two(shift)
        unit = step / denominator
        centre = [arb(m) * step for m in integers]

        def row_slopes() -> tuple[Floats, Floats]:
            u, radii = split_balls(centre)
            # Each residual is an inner product of v with entries that are at most 1. Any zeros
            # that pad v add no rounding.
            error = inflate(gamma(len(v)) * (np.abs(u).sum() + 1) + radii.sum(), len(v))
            return self.float_row_slopes(u) / 2, np.full(self.rows, error)

        return Expansion(
            self,
            centre,
            value=arb(sum(a * b for a, b in zip(v, product, strict=True))) * unit * step,
            gradient=[arb(2 * entry) * unit for entry in product[:-1]],
            curvature=arb(2),
            float_diagonal=np.diag(self.float_gram)[:-1],
            float_gram=lambda: self.float_gram[:-1, :-1],
            ball_gram=lambda: arb_mat(self.gram_on(range(self.size))),
            row_slopes=row_slopes,
        )

    def relations(
        self, point: Sequence[Number], gradient: Sequence[Number], value: Number
    ) -> list[Number]:
        """∇ℓ = 2·Gv and ℓ = vᵀGv, which together determine both."""
        scales = list(map(power_of_two, self.exponents))
        v = [*(z * scale for z, scale in zip(point, scales, strict=True)), -ONE]
        moving = [k for k, entry in enumerate(v) if not isinstance(entry, fmpq)]
        constants = fmpq_mat(len(v), 1, [x if isinstance(x, fmpq) else 0 for x in v])
        product = [
            total([constant, *(v[k] * self.gram[j, k] for k in moving)]) * self.factor
            for j, constant in enumerate((self.gram * constants).entries())
        ]
        zeros = [g - 2 * s * p for g, s, p in zip(gradient, scales, product, strict=False)]
        half_slope = total(g * z for g, z in zip(gradient, point, strict=True)) * fmpq(1, 2)
        return [*zeros, value - half_slope + product[-1]]


class SummedSquares(Squares):
    """The same, from a `Summary`. Its scaled Gram matrix has a diagonal of about `rows`."""

    def __init__(self, summary: Summary, variables: int, columns: Sequence[int]) -> None:
        Smooth.__init__(self, columns, min(summary.n_rows, variables + 1))
        self._summary, self._with_y = summary, [*self.columns, summary.n_columns + 1]
        diagonal = [summary.gram([j])[0, 0] for j in [*range(variables), self._with_y[-1]]]
        self._units = np.array([exponent(entry / self.rows) // 2 for entry in diagonal], np.int64)
        self.all_exponents = self._units[:-1] - self._units[-1]
        self.factor = power_of_two(2 * self._units[-1])

    @cached_property
    def gram(self) -> fmpq_mat:
        scales = [power_of_two(-unit) for unit in self._units[[*self.columns, -1]]]
        entries = np.array(self._summary.gram(self._with_y).tolist()) * np.outer(scales, scales)
        return fmpq_mat(entries.tolist())

    @cached_property
    def float_gram(self) -> Floats:
        return np.array([list(map(nearest_float, row)) for row in self.gram.tolist()])

    def _gram_times(self, v: list[int]) -> tuple[list[Any], int]:
        integers, denominator = (self.gram * fmpq_mat(len(v), 1, v)).numer_denom()
        return integers.entries(), denominator
