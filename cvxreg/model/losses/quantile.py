"""The quantile, or pinball, loss."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Floats, rational
from ...inputs.numbers import plain, show, strictly_between
from ..variables import Variables
from .regression import Regression


class QuantileLoss(Regression):
    """The pinball loss, whose fit estimates a quantile of y.

    With the margin m = xᵀθ + b + offset and the quantile q, it is the weighted sum of

        q·max(y − m, 0) + (1 − q)·max(m − y, 0).

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        The targets.
    quantile : float
        q, strictly between 0 and 1. With 0.5 the fit estimates the median.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.QuantileLoss([0, 1, 2, 3, 4], [0, 1, 2, 3, 40], quantile=0.5)
    >>> cr.Problem(loss).solve().coef
    array([1.])
    """

    kind = "quantile"
    parameter_names = ("quantile",)
    is_mean = False
    error_name = "mean pinball loss"

    def __init__(
        self,
        X: Any,
        y: Any,
        quantile: Any,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.quantile = plain(strictly_between(quantile, "quantile", 0, 1))
        super().__init__(
            X, y, intercept=intercept, sample_weight=sample_weight, offset=offset, names=names
        )

    def expression(self, variables: Variables) -> cp.Expression:
        # It is r₊ − q·r for r = m − y, which has one kink a row.
        r, q = self._predictions_less(variables, 1), variables.number(rational(self.quantile))
        return self._weighted_sum(variables, cp.pos(r)) - q * self._weighted_sum(variables, r)

    def row_losses(self, margins: Floats) -> Floats:
        r = margins - self.y
        return np.maximum(-float(self.quantile) * r, float(1 - self.quantile) * r)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return np.where(margins > y, 1.0, 0.0) - float(self.quantile)

    @property
    def typical_curvature(self) -> float:
        return 1 / (self._spread or 1.0)

    def formula(self) -> str:
        q = show(self.quantile)
        return self._over_rows(f"{q}·(yᵢ − mᵢ)₊ + (1 − {q})·(mᵢ − yᵢ)₊")
