"""The gamma loss, for positive amounts."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ...arithmetic.rounding import Floats
from ...inputs.numbers import refuse_where
from ..variables import Variables
from .regression import LogLink


class GammaLoss(LogLink):
    """The loss of gamma regression with a log link, for positive amounts.

    With the margin m = xᵀθ + b + offset, the fit predicts eᵐ, and the loss is the weighted mean of

        m + y·e⁻ᵐ.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        The amounts, which must be positive.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.GammaLoss([0, 0, 1, 1], [1, 3, 3, 5])
    >>> cr.Problem(loss).solve().predict([0, 1])
    array([2., 4.])
    """

    kind = "gamma"
    error_name = "mean gamma loss"

    def _check_domain(self, y: Any) -> None:
        refuse_where(y <= 0, y, "y", "be positive")

    def expression(self, variables: Variables) -> cp.Expression:
        m, y = self._predictions_less(variables, 0), variables.constant(self._exact_y)
        return self._weighted_mean(variables, m + cp.multiply(y, cp.exp(-m)))

    def row_losses(self, margins: Floats) -> Floats:
        return margins + self.y * self.predicted(-margins)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return 1 - y * self.predicted(-margins)

    def formula(self) -> str:
        return self._over_rows("mᵢ + yᵢ·exp(−mᵢ)")
