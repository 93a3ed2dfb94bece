"""The Poisson loss, for counts."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ...arithmetic.rounding import Floats
from ...inputs.numbers import require_non_negative
from ..variables import Variables
from .regression import LogLink


class PoissonLoss(LogLink):
    """The loss of Poisson regression, for counts.

    With the margin m = xᵀθ + b + offset, the fit predicts eᵐ, and the loss is the weighted mean of

        eᵐ − y·m.

    To model a rate, give the logarithm of each row's exposure as the offset.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        The counts. They may not be negative, and need not be whole.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.PoissonLoss([0, 0, 1, 1], [1, 3, 3, 5])
    >>> cr.Problem(loss).solve().coef  # The mean doubles, and this is log 2.
    array([0.69314718])
    """

    kind = "poisson"
    error_name = "mean Poisson loss"

    def _check_domain(self, y: Any) -> None:
        require_non_negative(y, "y")

    def expression(self, variables: Variables) -> cp.Expression:
        m, y = self._predictions_less(variables, 0), variables.constant(self._exact_y)
        return self._weighted_mean(variables, cp.exp(m) - cp.multiply(y, m))

    def row_losses(self, margins: Floats) -> Floats:
        return self.predicted(margins) - self.y * margins

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return self.predicted(margins) - y

    @property
    def typical_curvature(self) -> float:
        return self._mean(self.y)

    def formula(self) -> str:
        return self._over_rows("exp(mᵢ) − yᵢmᵢ")
