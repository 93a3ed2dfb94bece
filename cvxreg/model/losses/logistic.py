"""The logistic loss: the weighted mean of log(1 + exp(mᵢ)) − yᵢ·mᵢ."""

from __future__ import annotations

import cvxpy as cp
import numpy as np
from scipy.special import expit

from ...arithmetic.rounding import Floats
from ..variables import Variables
from .classification import TwoClasses, separation


class LogisticLoss(TwoClasses):
    """The weighted mean negative log-likelihood of P(class 1) = 1 / (1 + exp(−xᵀθ − b)).

    y has any two labels, and the greater is class 1. `classes` gives both, class 0 first, where
    y may lack one or the order should differ.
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
