"""The number of non-zero coefficients."""

import cvxpy as cp

from ..formulation import Variables
from ..losses.base import Loss
from ..separable import Separable
from .base import Regularizer


class L0(Regularizer):
    """‖θ‖₀, the number of non-zero coefficients. It is not convex: solving it is a search."""

    kind = "l0"
    is_convex = False

    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        return cp.sum(variables.selected)

    def convex_part(self, loss: Loss) -> Separable:
        return Separable()

    def formula(self) -> str:
        return "‖θ‖₀"
