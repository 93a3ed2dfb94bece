"""exp(m), which is its own slope and curvature."""

from typing import Any

import cvxpy as cp

from ...arithmetic.balls import Array, exp
from ..applying import applied
from ..context import Rule
from ..formula import Formula


class Exp(Formula):
    name, vanishes_below, is_stretchable = "exp", True, True
    is_positive = True

    def h(self, m: Array) -> Array:
        return exp(m)

    slope = h

    def curvature(self, m: Array) -> tuple[Array, None]:
        return exp(m), None

    def recession(self, rates: Array) -> Array | None:
        return None if (rates > 0).any() else 0 * rates

    def expression(self, m: Any) -> Any:
        return cp.exp(m)


RULES: dict[type, Rule] = {cp.exp: lambda node, reader: applied(Exp(), reader.affine(node))}
