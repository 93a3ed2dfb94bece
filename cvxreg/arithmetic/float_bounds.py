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


def norm_above(sizes: Floats) -> float:
    """An upper bound on the Euclidean norm."""
    return float(inflate(np.sqrt(inflate(sizes @ sizes, len(sizes)))))


@dataclass(frozen=True)
class Intervals:
    """Numbers that are each within `radius` of `middle`, for work in plain floats.

    An overflow gives NaN or ∞.
    """

    middle: Any
    radius: Any

    @staticmethod
    def of(balls: Sequence[arb]) -> Intervals:
        """Each conversion to a float is off by less than one unit in the last place."""
        middle = np.fromiter(map(float, balls), float, len(balls))
        return Intervals.rounded(middle, np.fromiter(map(float, map(arb.rad, balls)), float))

    @staticmethod
    def rounded(middle: Floats, radius: Floats) -> Intervals:
        """Where `middle` has been rounded once, and `radius` a few times."""
        return Intervals(middle, inflate(radius + 2.0**-52 * np.abs(middle)))

    def __mul__(self, other: Intervals) -> Intervals:
        radius = self.radius * other.sizes + np.abs(self.middle) * other.radius
        return Intervals.rounded(self.middle * other.middle, radius)

    @property
    def sizes(self) -> Floats:
        """Upper bounds on the absolute values."""
        return inflate(np.abs(self.middle) + self.radius)
