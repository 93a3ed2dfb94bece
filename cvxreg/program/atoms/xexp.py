"""m·exp(m) for m ≥ 0. Below zero it goes on as m + m², so that a wall alone marks the edge."""

from typing import Any

import cvxpy as cp

from ...arithmetic.balls import Array, exp, greater, lesser, like
from ..applying import on_half_line
from ..context import Rule
from ..formula import Formula


class XExp(Formula):
    name, text = "xexp", "m·exp(m)"

    def h(self, m: Array) -> Array:
        above, below = greater(m, like(m, 0)), lesser(m, like(m, 0))
        return above * exp(above) + below * (1 + below)

    def slope(self, m: Array) -> Array:
        above, below = greater(m, like(m, 0)), lesser(m, like(m, 0))
        return (1 + above) * exp(above) + 2 * below

    def curvature(self, m: Array) -> tuple[Array, None]:
        above = greater(m, like(m, 0))
        return (2 + above) * exp(above), None

    def recession(self, rates: Array) -> Array | None:
        return None if (rates != 0).any() else rates

    def expression(self, m: Any) -> Any:
        return cp.xexp(cp.pos(m))


RULES: dict[type, Rule] = {cp.xexp: on_half_line(XExp())}
