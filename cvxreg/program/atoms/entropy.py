"""m·log(m) for m ≥ 0, which is zero at the edge."""

from typing import Any

import cvxpy as cp

from ...arithmetic.balls import Array, are_zero, exp, like, log, where
from ...arithmetic.powers import positive
from ..applying import on_half_line
from ..context import Rule
from ..formula import HalfLine


class NegEntropy(HalfLine):
    name, text = "neg_entropy", "m·log(m)"

    def h(self, m: Array) -> Array:
        is_inside = ~are_zero(m)
        return where(is_inside, m * log(positive(where(is_inside, m, like(m, 1)))), 0)

    def slope(self, m: Array) -> Array:
        return 1 + log(positive(m))

    def curvature(self, m: Array) -> tuple[Array, None]:
        return 1 / positive(m), None

    def recession(self, rates: Array) -> Array | None:
        return None if (rates != 0).any() else rates

    def at_slope(self, slopes: Array) -> Array:
        return exp(slopes - 1)

    def expression(self, m: Any) -> Any:
        return -cp.entr(m)


RULES: dict[type, Rule] = {cp.entr: on_half_line(NegEntropy(), is_concave=True)}
