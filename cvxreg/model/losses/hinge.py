"""The hinge loss of a linear support vector machine, and its square."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Floats
from ...inputs.numbers import flag
from ..variables import Variables
from .classification import TwoClasses


class HingeLoss(TwoClasses):
    """The loss of a linear support vector machine.

    With the margin m = xᵀθ + b + offset, and the sign s = 1 for class 1 and −1 for class 0, it is
    the weighted mean of

        max(1 − s·m, 0).

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        Any two labels. The greater is class 1.
    squared : bool, default False
        Whether each row's term is squared.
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
    >>> loss = cr.HingeLoss([0, 1, 3, 4], ["a", "a", "b", "b"])
    >>> fit = cr.Problem(loss + 0.01 * cr.L2()).solve()
    >>> fit.coef, fit.intercept
    (array([1.]), -2.0)
    """

    kind = "hinge"
    parameter_names = ("squared",)

    def __init__(
        self,
        X: Any,
        y: Any,
        squared: bool = False,
        *,
        classes: Sequence[Any] | None = None,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.squared = flag(squared, "squared")
        self.error_name = "mean squared hinge loss" if squared else "mean hinge loss"
        super().__init__(
            X,
            y,
            classes=classes,
            intercept=intercept,
            sample_weight=sample_weight,
            offset=offset,
            names=names,
        )

    def expression(self, variables: Variables) -> cp.Expression:
        terms = cp.pos(1 + cp.multiply(self._signs, self._predictions_less(variables, 0)))
        return self._weighted_mean(variables, cp.square(terms) if self.squared else terms)

    def row_losses(self, margins: Floats) -> Floats:
        return np.maximum(1 + (1 - 2 * self.y) * margins, 0) ** (1 + self.squared)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        shortfall = np.maximum(1 + (1 - 2 * y) * margins, 0)
        return (1 - 2 * y) * (2 * shortfall if self.squared else shortfall > 0)

    def formula(self) -> str:
        return self._over_rows("(1 − (2yᵢ − 1)·mᵢ)₊" + "²" * self.squared)
