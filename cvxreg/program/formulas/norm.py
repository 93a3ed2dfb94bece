"""The Euclidean norm of all its rows, which share one weight."""

import numpy as np
from flint import arb

from ...arithmetic.balls import Array, Scalar, array, dot, length
from ...arithmetic.rounding import ONE, ZERO
from .base import Formula, Minorant, Neighbourhood, Refuted


class Norm(Formula):
    name, text = "norm", "‖m‖"

    def require_convex(self, weights: Array) -> None:
        if (weights != weights[0]).any():
            raise Refuted("the rows of a norm differ in weight")

    def value(self, m: Array, w: Array) -> Scalar:
        return w[0] * length(m)

    def minorant(self, near: Neighbourhood, w: Array, slopes: Array | None) -> Minorant:
        m, rows = near.centre, near.rows
        size = length(m)
        far = arb(size + length(near.reach))
        gram = rows.gram(array([ONE] * len(m)))
        if slopes is None:
            # With u = m/‖m‖, ‖x‖ − uᵀx = (‖x‖² − (uᵀx)²)/(‖x‖ + uᵀx), and x − m has the same
            # part across u as x has.
            if not size > 0:
                raise Refuted("a norm at zero needs slopes")
            along = rows.transposed_times(m) / size
            return Minorant(ZERO, along * w[0], (gram - np.outer(along, along)) * (w[0] / far))
        # ‖x‖ ≥ yᵀx + (1 − ‖y‖)·‖x‖²/far by Cauchy–Schwarz, and ‖m + Δ‖² ≥ ‖Δ‖²/2 − ‖m‖².
        if dot(slopes, slopes) > 1:
            raise Refuted("the slopes are not a norm's")
        kappa = (1 - length(slopes)) / far
        gap = size - dot(slopes, m) + kappa * dot(m, m)
        return Minorant(w[0] * gap, rows.transposed_times(slopes) * w[0], gram * (w[0] * kappa))
