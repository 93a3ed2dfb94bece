"""The rows m = Az − c of an exact matrix, and the four things that a proof asks of them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpz_mat

from .balls import Array, array, as_balls, zeros
from .float_bounds import inflate
from .matrix import ExactMatrix
from .read_only import cached_array
from .rounding import ONE, ZERO, ball_power_of_two, ball_powers, exponent, fixed_point, power_of_two

#: Weights within a factor of 2^this share one exact product.
_BAND = 60


@dataclass(frozen=True, eq=False)
class Affine:
    """`matrix` is A and then c. A point is given by the entries that A's columns multiply."""

    matrix: ExactMatrix

    @property
    def count(self) -> int:
        return self.matrix.shape[0]

    @cached_array
    def _scales(self) -> Array:
        """The matrix is its scaled form S, whose entries are at most 1, times these."""
        return array(map(power_of_two, self.matrix.exponents))

    def at(self, point: Array, offset: fmpq = ONE) -> Array:
        """Az − offset·c, exactly, for a rational point."""
        integers, common = _over_one_denominator(np.append(point, -offset) * self._scales)
        products, denominator = self.matrix.times(integers)
        return array(map(fmpq, products)) / (denominator * common)

    def transposed_times(self, values: Array) -> Array:
        """Aᵀ·values: exactly if they are all rational, and otherwise in balls."""
        if all(isinstance(value, fmpq) for value in values):
            integers, common = _over_one_denominator(values)
            unit, error = fmpq(1, common), ZERO
        else:
            balls = as_balls(values)
            integers, shift = fixed_point(balls, ctx.prec)
            unit = ball_power_of_two(shift)
            # No entry of S exceeds 1, so the values' errors add up without growing.
            error = arb(0, abs(balls - array(integers) * unit).sum().abs_upper())
        products, denominator = self.matrix.transposed_times(integers)
        return ((array(products) * (unit / denominator) + error) * self._scales)[:-1]

    @cached_array
    def lengths(self) -> Array:
        """Upper bounds on the Euclidean norms of A's rows, which their 1-norms are."""
        exponents = self.matrix.exponents[:-1]
        top = max(exponents.tolist(), default=0)
        # Raising a small scale keeps the bound true, and keeps it from underflowing.
        scales = np.append(np.ldexp(1.0, np.maximum(exponents - top, -500)), 0.0)
        sums = inflate(abs(self.matrix.scaled) @ scales, len(scales))
        return array(map(arb, sums.tolist())) * ball_power_of_two(top)

    def gram(self, weights: Array) -> Array:
        """Balls for AᵀWA, where W holds the weights rounded down to 53 bits, and none below zero.

        The weights may differ by thousands of bits, so those of like size are taken together.
        """
        fractions, powers = _rounded_down(weights)
        total = zeros(*[self.matrix.shape[1]] * 2)
        bands = -(-powers // _BAND) * _BAND
        for band in np.unique(bands[fractions > 0]).tolist():
            index = np.flatnonzero((bands == band) & (fractions > 0))
            rows = self.matrix.rows(index)
            used = np.flatnonzero(rows.has_entries)
            column = np.ldexp(fractions[index], (powers[index] - band).astype(int))[:, None]
            if len(used):
                exact = rows.columns(used.tolist()).gram(ExactMatrix(column, np.zeros(1, int)))
                scales = ball_powers(rows.exponents[used])
                total[np.ix_(used, used)] += _balls(*exact, band) * np.outer(scales, scales)
        return total[:-1, :-1]


def _over_one_denominator(values: Array) -> tuple[list[int], int]:
    integers, common = fmpq_mat(1, len(values), values.tolist()).numer_denom()
    return list(map(int, integers.entries())), int(common)


def _rounded_down(weights: Array) -> tuple[Array, Array]:
    """Floats f in [0, 1] and integers e, with f·2^e at most each weight, or else f = 0."""
    fractions, powers = np.zeros(len(weights)), np.zeros(len(weights), dtype=object)
    for i, weight in enumerate(weights):
        if weight > 0 and (least := arb(weight).lower()) > 0 and least.is_finite():
            powers[i] = exponent(least)
            mantissa = int(least.man_exp()[0])
            spare = max(mantissa.bit_length() - 53, 0)
            fractions[i] = math.ldexp(mantissa >> spare, spare - mantissa.bit_length())
    return fractions, powers


def _balls(integers: fmpz_mat, denominator: int, power: int) -> Array:
    scaled = arb_mat(integers) * (ball_power_of_two(power) / denominator)
    return array(scaled.entries()).reshape(integers.nrows(), -1)
