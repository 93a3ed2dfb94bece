"""exp(m), which is its own slope and curvature."""

import numpy as np

from ...arithmetic.balls import Array
from .base import Smooth


class Exp(Smooth):
    name = "exp"

    def h(self, m: Array) -> Array:
        return np.exp(m)

    slope = curvature = h
