"""The logistic loss: the weighted mean of log(1 + exp(mᵢ)) − yᵢ·mᵢ."""

from __future__ import annotations

import cvxpy as cp
import numpy as np
from scipy.special import expit

from ...arithmetic.rounding import Floats
from ..variables import Variables
from .classification import TwoClasses, separation


class LogisticLoss(TwoClasses):
    """The loss of logistic regression on two classes.

    With the margin m = xᵀθ + b + offset, class 1 has the probability 1/(1 + e⁻ᵐ). With y standing
    for the class, 0 or 1, the loss is the weighted mean of

        log(1 + eᵐ) − y·m.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        Any two labels. The greater is class 1.
    classes : pair of labels, optional
        Class 0 and class 1, if y lacks one or their order should differ.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.LogisticLoss([0, 1, 2, 3], ["no", "no", "yes", "yes"])
    >>> cr.Problem(loss + 0.1 * cr.L2()).solve().predict([0.5, 2.5]).tolist()
    ['no', 'yes']
    """

    kind = "logistic"
    gives_probabilities = True
    error_name = "mean log loss"

    def expression(self, variables: Variables) -> cp.Expression:
        # log(1 + eᵐ) − y·m = log(1 + exp((1 − 2y)·m)) for y in {0, 1}.
        terms = cp.logistic(cp.multiply(self._signs, self._predictions_less(variables, 0)))
        return self._weighted_mean(variables, terms)

    def row_losses(self, margins: Floats) -> Floats:
        return np.logaddexp(0, (1 - 2 * self.y) * margins)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return expit(margins) - y

    @staticmethod
    def probabilities(margins: Floats) -> Floats:
        return np.column_stack([expit(-margins), expit(margins)])

    def why_no_minimizer(self, columns: str, moved: int, rows: int) -> str:
        if abs(self._signs.sum()) == rows:
            remedy = "drop the intercept and " if self.intercept else ""
            return (
                "y has only one class, so the loss falls for ever as its probability goes to 1. "
                f"Give rows of both classes, or {remedy}add an L2 or L1 penalty"
            )
        return separation(columns, moved, rows)

    @property
    def typical_curvature(self) -> float:
        return 0.25

    def formula(self) -> str:
        mean = "weighted mean" if self.is_weighted else "mean"
        return f"{mean} of log(1 + exp({self._margin_text})) − yᵢ({self._margin_text})"
