"""The number of non-zero coefficients."""

import cvxpy as cp

from ..variables import Columns, Variables
from .base import Regularizer


class L0(Regularizer):
    """‖θ‖₀, the number of non-zero coefficients. It is not convex: solving it is a search."""

    kind = "l0"
    is_convex = False

    def expression(self, variables: Variables, loss: Columns) -> cp.Expression:
        return cp.sum(variables.selected)

    def formula(self) -> str:
        return "‖θ‖₀"
