"""−log(m), for m > 0."""

from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.balls import Array, log
from ...arithmetic.powers import positive
from ..applying import applied, on_half_line
from ..combination import Combination
from ..context import Context, Rule
from ..formula import HalfLine


class NegLog(HalfLine):
    name, text, is_infinite_at_edge, growth = "neg_log", "−log(m)", True, 0.0

    def h(self, m: Array) -> Array:
        return -log(positive(m))

    def slope(self, m: Array) -> Array:
        return -1 / positive(m)

    def curvature(self, m: Array) -> tuple[Array, None]:
        slope = self.slope(m)
        return slope * slope, None

    def recession(self, rates: Array) -> Array | None:
        return None if (rates < 0).any() else 0 * rates

    def sinks_along(self, rates: Array) -> bool:
        return bool((rates > 0).any())

    def at_slope(self, slopes: Array) -> Array:
        return 1 / positive(-slopes)

    def expression(self, m: Any) -> Any:
        return -cp.log(m)


def _read_log1p(node: Any, reader: Context) -> Combination:
    argument = reader.affine(node) + Combination.constant(np.ones(node.size))
    return -applied(NegLog(), reader.restricted(node, argument))


RULES: dict[type, Rule] = {cp.log: on_half_line(NegLog(), is_concave=True), cp.log1p: _read_log1p}
