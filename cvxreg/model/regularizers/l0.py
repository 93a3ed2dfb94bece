"""The number of non-zero coefficients."""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ...inputs.columns import as_columns, positions
from ..losses.base import Loss
from ..variables import Variables
from .base import Regularizer


class L0(Regularizer):
    """The number of non-zero coefficients, ‖θ‖₀. It chooses the best subset of the columns.

    Use it as a budget, `L0() <= k`, or as a penalty, `loss + lam * L0()`. It is not convex, so a
    solve searches the subsets, which suits tens of columns. If `coef` has several rows, it counts
    the columns that have a non-zero in any.

    Parameters
    ----------
    keep : list of columns, optional
        Columns that are in every subset, and are not counted.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> cr.Problem(loss, [cr.L0() <= 1]).solve().coef
    array([3., 0.])
    """

    kind = "l0"
    is_convex = False

    def __init__(self, *, keep: Any = None) -> None:
        self.keep = () if keep is None else as_columns(keep, "L0's keep")

    def counted(self, names: Sequence[str]) -> list[int]:
        kept = set(positions(self.keep, names, "L0's keep"))
        return [j for j in range(len(names)) if j not in kept]

    def expression(self, variables: Variables, loss: Loss) -> cp.Expression:
        if not self.keep:
            return cp.sum(variables.selected)
        is_counted = np.isin(range(loss.n_columns), self.counted(loss.names))
        return variables.constant(is_counted * 1.0) @ variables.selected

    def formula(self) -> str:
        return f"‖θ without {', '.join(map(repr, self.keep))}‖₀" if self.keep else "‖θ‖₀"

    def arguments(self) -> dict[str, Any]:
        return {"keep": list(self.keep)} if self.keep else {}
