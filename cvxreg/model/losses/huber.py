"""Huber's loss: squares near zero, and absolute values beyond a threshold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Floats, rational
from ...inputs.numbers import plain, show, strictly_between
from ..variables import Variables
from .regression import Regression


class HuberLoss(Regression):
    """Huber's loss, which squares small residuals and grows only linearly for outliers.

    With the residual r = xᵀθ + b + offset − y and the threshold M, it is the weighted sum of

        r² where |r| ≤ M, and 2M·|r| − M² elsewhere.

    This is CVXPY's `huber`, which is twice SciPy's.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        The targets.
    threshold : float
        M, which is positive and in the units of y.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.HuberLoss([0, 0, 0, 1], [1, 2, 90, 5], threshold=1)
    >>> cr.Problem(loss).solve().intercept  # The outlier does not drag it away.
    2.0
    """

    kind = "huber"
    parameter_names = ("threshold",)
    is_mean = False
    error_name = "mean Huber loss"

    def __init__(
        self,
        X: Any,
        y: Any,
        threshold: Any,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.threshold = plain(strictly_between(threshold, "threshold", 0))
        super().__init__(
            X, y, intercept=intercept, sample_weight=sample_weight, offset=offset, names=names
        )

    def expression(self, variables: Variables) -> cp.Expression:
        # CVXPY asks for the threshold's sign, which only a literal has.
        threshold = variables._replace(is_literal=True).number(rational(self.threshold))
        terms = cp.huber(self._predictions_less(variables, 1), threshold)
        return self._weighted_sum(variables, terms)

    def row_losses(self, margins: Floats) -> Floats:
        sizes = np.abs(margins - self.y)
        inside = np.minimum(sizes, float(self.threshold))
        return inside * (2 * sizes - inside)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return 2 * np.clip(margins - y, -float(self.threshold), float(self.threshold))

    @property
    def typical_curvature(self) -> float:
        return 2 / max(1.0, self._spread / float(self.threshold))

    def formula(self) -> str:
        return self._over_rows(f"huber(mᵢ − yᵢ, {show(self.threshold)})")
