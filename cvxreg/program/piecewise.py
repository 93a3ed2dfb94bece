"""Atoms that are linear or quadratic in each row's value, between some breakpoints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from ..arithmetic.float_bounds import gamma, inflate, split_balls
from ..arithmetic.read_only import cached_array
from ..arithmetic.rounding import ZERO, Floats, Integers, nearest_float, power_of_two
from .atom import Atom, Recession

#: In place of a piece's number: the row may be at a breakpoint.
OPEN = -1


class Piece(NamedTuple):
    """square·m² + linear·m + constant."""

    square: fmpq = ZERO
    linear: fmpq = ZERO
    constant: fmpq = ZERO


class Part(NamedTuple):
    """square·t² + linear·t + absolute·|t|, for t ≤ upper."""

    square: fmpq = ZERO
    linear: fmpq = ZERO
    absolute: fmpq = ZERO
    upper: fmpq | None = None


@dataclass(frozen=True, eq=False)
class Piecewise(Atom):
    """h is `pieces[k]` between `breaks[k − 1]` and `breaks[k]`.

    It is also the least sum of its `parts`, over all ways to write m as a sum of their t.
    """

    breaks: tuple[fmpq, ...]
    pieces: tuple[Piece, ...]
    parts: tuple[Part, ...]

    @cached_array
    def float_breaks(self) -> Floats:
        """In the units of S·v."""
        return np.array([nearest_float(x * power_of_two(-self.unit)) for x in self.breaks])

    def pieces_over(self, box: Sequence[arb]) -> Integers:
        """For each row, the piece that it is strictly inside throughout the box, or `OPEN`."""
        matrix = self.data.matrix.scaled
        v, spread = np.zeros((2, matrix.shape[1]))
        columns = list(self.columns)
        v[columns], spread[columns] = split_balls(self.scale(box))
        v[-1] = -1.0
        with np.errstate(all="ignore"):
            # The bound on an inner product, and one rounding each in a break and a difference.
            radius = inflate(abs(matrix) @ (spread + gamma(len(v)) * np.abs(v)), len(v))
            radius = inflate(radius + 2.0**-1000 * np.abs(v).sum())  # An entry may underflow.
            gaps = (matrix @ v)[:, None] - self.float_breaks
            clear = np.abs(gaps) > inflate(radius[:, None] + gamma(0) * np.abs(self.float_breaks))
        return np.where(clear.all(axis=1), (gaps > 0).sum(axis=1), OPEN)

    def far_pieces(self, direction: Sequence[fmpq]) -> Integers:
        """The piece that each row ends in, or `OPEN` if the direction does not move it."""
        last = len(self.breaks)
        return np.array([last if x > 0 else 0 if x else OPEN for x in self.rates(direction)[0]])

    def recession(self, direction: Sequence[fmpq]) -> Recession:
        rates, denominator = self.rates(direction)
        slope = ZERO
        for rate, weight in zip(rates, self.data.exact_weights, strict=True):
            piece = self.pieces[-1 if rate > 0 else 0]
            if rate and piece.square:
                return Recession(None)
            slope += weight * piece.linear * rate
        return Recession(slope * power_of_two(self.data.weight_exponent + self.unit) / denominator)

    @property
    def has_kinks(self) -> bool:
        pairs = zip(self.breaks, self.pieces, self.pieces[1:], strict=False)
        return any(2 * (a.square - b.square) * m != b.linear - a.linear for m, a, b in pairs)

    def _float_pieces(self, u: Floats) -> tuple[Floats, ...]:
        """Each row's value, and the three coefficients of its piece."""
        rows = self.float_rows(u)
        table = [
            [nearest_float(x * power_of_two((k - self.degree) * self.unit)) for k, x in powers]
            for powers in (zip((2, 1, 0), piece, strict=True) for piece in self.pieces)
        ]
        return rows, *np.array(table)[np.searchsorted(self.float_breaks, rows)].T

    def float_value(self, u: Floats) -> float:
        rows, square, linear, constant = self._float_pieces(u)
        return float(self.float_weights @ ((square * rows + linear) * rows + constant))

    def float_row_slopes(self, u: Floats) -> Floats:
        rows, square, linear, _ = self._float_pieces(u)
        return self.float_weights * (2 * square * rows + linear)

    def float_row_curvature(self, u: Floats) -> Floats:
        """With a trace of it on the linear pieces, so that Newton's steps stay finite."""
        return np.sqrt(self.float_weights * (2 * self._float_pieces(u)[1] + 1e-11))
