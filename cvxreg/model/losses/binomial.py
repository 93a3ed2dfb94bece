"""The binomial loss, for proportions."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from scipy.special import entr, expit

from ...arithmetic.rounding import Floats
from ...inputs.numbers import refuse_where
from ..variables import Variables
from .classification import separation
from .regression import Regression


class BinomialLoss(Regression):
    """The loss of logistic regression on proportions.

    With the margin m = xᵀθ + b + offset, the fit predicts 1/(1 + e⁻ᵐ), and the loss is the
    weighted mean of

        log(1 + eᵐ) − y·m.

    Give each row's number of trials as its sample weight.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        The proportions, from 0 to 1.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.BinomialLoss([0, 1], [0.25, 0.75], sample_weight=[8, 4])
    >>> cr.Problem(loss).solve().predict([0, 1])
    array([0.25, 0.75])
    """

    kind = "binomial"
    is_mean = True
    error_name = "mean log loss"

    def _check_domain(self, y: Any) -> None:
        refuse_where((y < 0) | (y > 1), y, "y", "be a proportion, from 0 to 1")

    def expression(self, variables: Variables) -> cp.Expression:
        # Where y is 1 it is log(1 + e⁻ᵐ), so that a separated row's term falls to zero by itself.
        m, y = self._predictions_less(variables, 0), self._exact_y
        is_one = np.asarray(y == 1, dtype=bool)
        curved = cp.logistic(cp.multiply(1.0 - 2 * is_one, m))
        linear = cp.multiply(variables.constant(np.where(is_one, 0 * y, y)), m)
        return self._weighted_mean(variables, curved - linear)

    def row_losses(self, margins: Floats) -> Floats:
        return self.y * np.logaddexp(0, -margins) + (1 - self.y) * np.logaddexp(0, margins)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return self.predicted(margins) - y

    @staticmethod
    def predicted(margins: Floats) -> Floats:
        return expit(margins)

    def why_no_minimizer(self, columns: str, moved: int, rows: int) -> str:
        if columns:
            return separation(columns, moved, rows)
        return (
            f"y is {int(self._exact_y[0] == 1)} in every row, so the loss falls for ever along the "
            "intercept. Give another proportion, or drop the intercept and add an L2 or L1 penalty"
        )

    @property
    def least_row_losses(self) -> Floats:
        return entr(self.y) + entr(1 - self.y)

    @property
    def typical_curvature(self) -> float:
        return 0.25

    def formula(self) -> str:
        return self._over_rows("log(1 + exp(mᵢ)) − yᵢmᵢ")
