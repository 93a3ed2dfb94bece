"""log(1 + exp(m))."""

import numpy as np

from ...arithmetic.balls import Array
from .base import Smooth


class Logistic(Smooth):
    name = "logistic"

    def h(self, m: Array) -> Array:
        return np.log1p(np.exp(m))

    def slope(self, m: Array) -> Array:
        return 1 / (1 + np.exp(-m))

    def curvature(self, m: Array) -> Array:
        odds = np.exp(m)
        return 1 / (2 + odds + 1 / odds)
