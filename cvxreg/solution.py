"""A proved answer."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import expit

from .arithmetic.rounding import Floats
from .errors import InputError
from .model.frozen import Frozen, read_only
from .model.inputs import exact_matrix, to_floats


class Solution(Frozen):
    """The minimizer of a `Problem`. Only a proof makes one.

    Attributes:
        coef: θ, in the units of X.
        intercept: b, or 0.0 if the problem has none.
        objective: The minimum: the loss plus the penalties.
        status: "exact" if every coefficient, the intercept and `lam` are proved to be the floats
            nearest the true values. "bounded" if only `error_bound` is proved; `reason` says why.
        error_bound: No coefficient, nor the intercept, is further than this from the true one.
        unique: Whether there is no other minimizer; None if neither is proved. Of many, this is
            the one whose `coef` has least norm.
        lam: The least multiplier of the problem's convex budget, or None unless it has just one.
        multipliers: One entry for each constraint, positive where an upper limit binds and
            negative where a lower one does.
        names: The names of the columns.
        classes: The two labels, class 0 first; None for a regression.
    """

    def __init__(
        self,
        *,
        coef: Floats,
        intercept: float,
        objective: float,
        status: str,
        error_bound: float,
        reason: str | None,
        unique: bool | None,
        lam: float | None,
        multipliers: tuple[Any, ...],
        problem: Any,
    ) -> None:
        self.coef = coef
        self.intercept = intercept
        self.objective = objective
        self.status = status
        self.error_bound = error_bound
        self.reason = reason
        self.unique = unique
        self.lam = lam
        self.multipliers = tuple(map(read_only, multipliers))
        self.names = problem.loss.names
        self.classes = problem.loss.classes

    def _margins(self, X: Any) -> Floats:
        matrix = to_floats(exact_matrix(X, "X"))
        if matrix.shape[1] != len(self.coef):
            raise InputError(f"X has {matrix.shape[1]} columns, but the fit has {len(self.coef)}")
        return matrix @ self.coef + self.intercept

    def predict(self, X: Any) -> Any:
        """Xθ + b; or for a classification the labels, with class 1 where p ≥ 0.5."""
        margins = self._margins(X)
        return margins if self.classes is None else np.array(self.classes)[(margins >= 0) * 1]

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of the two `classes`, in two columns."""
        if self.classes is None:
            raise InputError("predict_proba needs a logistic fit; use predict")
        margins = self._margins(X)
        return np.column_stack([expit(-margins), expit(margins)])

    def __repr__(self) -> str:
        return f"Solution(status={self.status!r}, coef={self.coef!r}, intercept={self.intercept!r})"
