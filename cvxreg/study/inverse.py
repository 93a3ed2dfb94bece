"""An approximate inverse R of a matrix, and a proved bound on ‖I − R·J‖∞ for J nearby."""

from collections.abc import Sequence

import numpy as np
from flint import arb

from ..arithmetic.float_bounds import Intervals, gamma, inflate
from ..arithmetic.rounding import Floats, ball_power_of_two, exponent, largest


class FloatInverse:
    """For matrices given as float midpoints and radii. Fast, but needs fair conditioning."""

    def __init__(self, matrix: tuple[Floats, Floats]) -> None:
        try:
            self._inverse = np.linalg.inv(matrix[0])
        except np.linalg.LinAlgError:
            self._inverse = np.full_like(matrix[0], np.nan)
        self._sizes = np.abs(self._inverse)

    def defect(self, matrix: tuple[Floats, Floats]) -> arb:
        """A bound on ‖I − R·J‖∞ for every J in the enclosure."""
        middle, radius = matrix
        size = len(middle)
        # |I − RJ| ≤ |I − fl(RM)| + |R|·(γ|M| + radius), summed along the rows.
        residual = np.abs(np.eye(size) - self._inverse @ middle).sum(axis=1)
        slack = inflate((gamma(size) * np.abs(middle) + radius).sum(axis=1), size)
        return arb(float(inflate(residual + self._sizes @ slack, size).max()))

    def times(self, vector: Sequence[arb]) -> list[arb]:
        """Balls that hold R·v."""
        top = largest(vector)
        if not top.is_finite():
            return [arb("nan")] * len(vector)
        if top == 0:
            return list(vector)
        unit = ball_power_of_two(exponent(top))
        own, size = Intervals.of([entry / unit for entry in vector]), len(vector)
        errors = inflate(self._sizes @ (own.radius + gamma(size) * np.abs(own.middle)), size)
        products = self._inverse @ own.middle
        return [arb(m, r) * unit for m, r in zip(products.tolist(), errors.tolist(), strict=True)]
