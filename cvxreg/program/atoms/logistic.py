"""log(1 + exp(m))."""

from typing import Any

import cvxpy as cp

from ...arithmetic.balls import Array, exp, greater, like, log1p
from ..applying import applied
from ..context import Rule
from ..formula import Formula


class Logistic(Formula):
    name, vanishes_below, is_stretchable = "logistic", True, True
    tilt, is_positive = 1, True

    def h(self, m: Array) -> Array:
        return self.recession(m) + log1p(exp(-abs(m)))

    def slope(self, m: Array) -> Array:
        return 1 / (1 + exp(-m))

    def curvature(self, m: Array) -> tuple[Array, None]:
        odds = exp(-abs(m))
        whole = 1 + odds
        return odds / (whole * whole), None

    def recession(self, rates: Array) -> Array:
        return greater(rates, like(rates, 0))

    def expression(self, m: Any) -> Any:
        return cp.logistic(m)


RULES: dict[type, Rule] = {
    cp.logistic: lambda node, reader: applied(Logistic(), reader.affine(node))
}
