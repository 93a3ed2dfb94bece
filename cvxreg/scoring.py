"""How well a fit predicts some data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .display import Displayed, Table
from .model.losses.base import Loss


@dataclass(frozen=True, repr=False)
class Score(Displayed):
    """How well a fit predicts some rows, as weighted means in ordinary floating point.

    Attributes
    ----------
    error : float
        The mean loss of a row, which `measure` names. Cross-validation uses the same.
    r_squared : float or None
        1 − (squared error of the predictions)/(that of y's own mean), averaged over the targets. It
        is None for a classification, or where y is constant.
    accuracy : float or None
        The share of labels that are predicted rightly. It is None for a regression.
    """

    rows: int
    measure: str
    error: float
    r_squared: float | None
    accuracy: float | None

    @staticmethod
    def of(loss: Loss, coef: Any, intercept: Any) -> Score:
        weights = loss.row_weights

        def mean(values: Any) -> Any:
            return np.average(values[weights > 0], axis=0, weights=weights[weights > 0])

        margins, y = loss.margins(coef, intercept), loss.y
        predicted, r_squared, accuracy = loss.predicted(margins), None, None
        if loss.classes is not None:
            accuracy = float(mean(predicted == y))
        elif np.all(np.ptp(y[weights > 0], axis=0)):
            r_squared = float(np.mean(1 - mean((y - predicted) ** 2) / mean((y - mean(y)) ** 2)))
        error = float(mean(loss.row_losses(margins)))
        return Score(loss.n_rows, loss.error_name, error, r_squared, accuracy)

    def _blocks(self) -> list[str | Table]:
        facts = {self.measure: self.error, "R²": self.r_squared, "accuracy": self.accuracy}
        rows = [[name, f"{x:.6g}"] for name, x in facts.items() if x is not None]
        return [Table(None, [["rows", f"{self.rows:,}"], *rows])]
