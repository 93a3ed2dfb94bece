"""Losses whose y holds numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arithmetic.rounding import Floats
from ...errors import InputError
from ...inputs.numbers import exact_array, one_per_row
from .base import REMEDY, Loss


class Regression(Loss):
    classes = None

    def _target(self, y: Any) -> Any:
        if y is None:
            raise InputError("y is missing")
        values = one_per_row(exact_array(y, "y"), "y", self.n_rows)
        self._check_domain(values)
        return values

    def _check_domain(self, y: Any) -> None:
        """Refuse a y that the loss is not meant for."""

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.sample_weight))

    @property
    def _spread(self) -> float:
        """The mean distance of y, less any offset, from its median."""
        y = self.y - (self.offset if self.has_offset else 0.0)
        return self._mean(np.abs(y - np.median(y)))


class LogLink(Regression):
    """The mean of y is eᵐ."""

    is_mean = True

    @staticmethod
    def predicted(margins: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(margins)

    @property
    def least_row_losses(self) -> Floats:
        return np.where(self.y > 0, self.row_losses(np.log(np.where(self.y > 0, self.y, 1))), 0)

    def why_no_minimizer(self, columns: str, moved: int, rows: int) -> str:
        if not columns:
            return (
                "y is 0 in every row, so the loss falls for ever as the intercept does. Give a row "
                "with a positive y, or drop the intercept and add an L2 or L1 penalty"
            )
        return (
            f"a direction in {columns} lowers {moved} of the {rows} rows, all with y = 0, and "
            f"moves no other, so the loss falls for ever as their mean goes to 0. {REMEDY}"
        )
