"""A-priori bounds on the rounding errors of float64 sums and products.

They rest on one fact (Higham, Accuracy and Stability of Numerical Algorithms, §3.1): an inner
product of length n, summed in any order, with or without fused multiply-adds, is off by at most
γₙ·|x|ᵀ|y|, where γₙ = nu/(1 − nu) and u = 2⁻⁵³, plus n·2⁻¹⁰⁷⁴ for underflow.
"""

from collections.abc import Sequence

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


def inflate(bound: Floats, length: int = 0) -> Floats:
    """An upper bound on a sum of `length` non-negative terms whose computed value is `bound`."""
    return bound * (1 + gamma(length)) + TINY


def split_balls(balls: Sequence[arb]) -> tuple[Floats, Floats]:
    """Float midpoints and radii that enclose the balls."""
    middle = np.array([float(ball) for ball in balls])
    radius = np.array([float(ball.rad()) for ball in balls])
    # Each conversion is off by less than one unit in the last place.
    return middle, inflate(radius + 2.0**-52 * np.abs(middle))
