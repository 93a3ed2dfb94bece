"""The hinge loss of a linear support vector machine, and its square."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Floats
from ..inputs import flag
from ..variables import Variables
from .base import Options
from .classification import TwoClasses


class HingeLoss(TwoClasses):
    """The weighted mean of (1 − s·m)₊, or of its square, where s is +1 for class 1 and else −1.

    The labels and `classes` are as for `LogisticLoss`.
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
        **options: Unpack[Options],
    ) -> None:
        self.squared = flag(squared, "squared")
        self.error_name = "mean squared hinge loss" if squared else "mean hinge loss"
        super().__init__(X, y, classes=classes, **options)

    def expression(self, variables: Variables) -> cp.Expression:
        terms = cp.pos(1 + cp.multiply(self._signs, self._predictions_less(variables, 0)))
        return self._weighted_mean(variables, cp.square(terms) if self.squared else terms)

    def row_losses(self, margins: Floats) -> Floats:
        return np.maximum(1 + (1 - 2 * self.y) * margins, 0) ** (1 + self.squared)

    def formula(self) -> str:
        return self._over_rows("(1 − (2yᵢ − 1)·mᵢ)₊" + "²" * self.squared)
