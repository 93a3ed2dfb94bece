"""A-priori bounds on the rounding errors of float64 sums and products.

They rest on one fact (Higham, Accuracy and Stability of Numerical Algorithms, §3.1): an inner
product of length n, summed in any order, with or without fused multiply-adds, is off by at most
γₙ·|x|ᵀ|y|, where γₙ = nu/(1 − nu) and u = 2⁻⁵³, plus n·2⁻¹⁰⁷⁴ for underflow.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from .rounding import Floats

#: Covers underflow. The floats that we multiply are scaled to about 1.
TINY = 2.0**-900


def gamma(length: int) -> float:
    """More than twice γ of `length` + 16.

    The 16 cover a few roundings in forming each factor. The doubling covers the rounding in
    computing the bound itself, which is a sum of non-negative terms.
    """
    return (length + 16) * 2.0**-52 * 1.01


def inflate(bound: Any, length: int = 0) -> Any:
    """An upper bound on a sum of `length` non-negative terms whose computed value is `bound`."""
    return bound * (1 + gamma(length)) + TINY


def ldexp(values: Any, exponents: Any) -> Any:
    """As NumPy's, which is slow. A product with a power of two is rounded in the same way."""
    if values.size < 1000 or np.abs(exponents).max() > 1000:
        return np.ldexp(values, exponents)
    return values * ((np.int64(1023) + exponents) << 52).view(float)


def split_balls(balls: Sequence[arb]) -> tuple[Floats, Floats]:
    """Float midpoints and radii that enclose the balls."""
    middle = np.fromiter(map(float, balls), float, len(balls))
    radius = np.fromiter(map(float, map(arb.rad, balls)), float, len(balls))
    # Each conversion is off by less than one unit in the last place.
    return middle, inflate(radius + 2.0**-52 * np.abs(middle))


def norm_above(sizes: Floats) -> float:
    """An upper bound on the Euclidean norm."""
    return float(inflate(np.sqrt(inflate(sizes @ sizes, len(sizes)))))


@dataclass(frozen=True)
class Intervals:
    """An array of numbers, each within `radius` of `middle`. An overflow gives NaN or ∞."""

    middle: Any
    radius: Any

    @staticmethod
    def of(balls: Sequence[arb]) -> Intervals:
        return Intervals(*split_balls(balls))

    @staticmethod
    def rounded(middle: Floats, radius: Floats) -> Intervals:
        """Where `middle` has been rounded once, and `radius` a few times."""
        return Intervals(middle, inflate(radius + 2.0**-52 * np.abs(middle)))

    def __getitem__(self, index: Any) -> Intervals:
        return Intervals(self.middle[index], self.radius[index])

    def __add__(self, other: Intervals) -> Intervals:
        return Intervals.rounded(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: Intervals) -> Intervals:
        return Intervals.rounded(self.middle - other.middle, self.radius + other.radius)

    def __mul__(self, other: Intervals) -> Intervals:
        radius = self.radius * other.sizes + np.abs(self.middle) * other.radius
        return Intervals.rounded(self.middle * other.middle, radius)

    def __matmul__(self, vector: Floats) -> Intervals:
        slack = (self.radius + gamma(len(vector)) * np.abs(self.middle)) @ np.abs(vector)
        return Intervals(self.middle @ vector, inflate(slack, len(vector)))

    def shifted(self, exponents: Any) -> Intervals:
        """Times 2^exponents, which is exact but for underflow."""
        return Intervals(ldexp(self.middle, exponents), ldexp(self.radius, exponents) + TINY)

    @property
    def sizes(self) -> Floats:
        """Upper bounds on the absolute values."""
        return inflate(np.abs(self.middle) + self.radius)

    @property
    def are_positive(self) -> Any:
        return (self.middle > self.radius) & (self.middle < np.inf)
