"""The squared loss, Σᵢ wᵢ·(xᵢᵀθ + b − yᵢ)²."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import nearest_float
from ...errors import InputError
from ..formulation import Variables
from ..inputs import exact_array, flag, one_per_row
from ..summary import Summary, is_dask
from .base import Loss, column_names
from .smooth import Smooth
from .squares import SharedGram, Squares, SummedSquares


class SquaredLoss(Loss):
    """Σᵢ wᵢ·(xᵢᵀθ + b − yᵢ)²: the weighted sum of squared residuals.

    The numbers are taken as they are: a float as the rational that it stores, and an int,
    Fraction or Decimal unrounded. `names` names the columns, if X does not.

    For data larger than memory, pass Dask arrays, or a `Summary` in place of X and y.
    """

    kind = "squared"
    classes = None

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        if any(map(is_dask, (X, y, sample_weight))):
            X, y, sample_weight = Summary(X, y, sample_weight=sample_weight), None, None
        if not isinstance(X, Summary):
            super().__init__(X, y, intercept=intercept, sample_weight=sample_weight, names=names)
            return
        if y is not None or sample_weight is not None:
            raise InputError("a Summary already holds y and sample_weight; pass it alone")
        if not X.total_weight:
            raise InputError("sample_weight is zero in every row")
        self.intercept = flag(intercept, "intercept")
        self.n_rows, self.n_columns, self.is_weighted = X.n_rows, X.n_columns, X.is_weighted
        self.names = column_names(X.names if names is None else names, self.n_columns)
        self.source = X

    def expression(self, variables: Variables) -> cp.Expression:
        if isinstance(self.source, Summary):
            rows = self.source.gram(range(self.n_columns + 2)).tolist()
            gram = np.array([list(map(nearest_float, row)) for row in rows])
            v = cp.hstack([variables.coef, variables.intercept, -1.0])
            return cp.quad_form(v, gram, assume_PSD=True)
        residual = self.X @ variables.coef + variables.intercept - self.y
        if self.is_weighted:
            residual = cp.multiply(np.sqrt(self.sample_weight), residual)
        return cp.sum_squares(residual)

    def formula(self) -> str:
        residual = "(Xθ + b − y)" if self.intercept else "(Xθ − y)"
        return f"{residual}ᵀ{'W' if self.is_weighted else ''}{residual}"

    def arguments(self) -> dict[str, Any]:
        if self.has_rows:
            return super().arguments()
        return {"X": self.source, "intercept": self.intercept, "names": self.names}

    def fingerprint(self) -> str:
        """A hash of the summary, for a loss that has no rows."""
        assert isinstance(self.source, Summary)
        return self.source.fingerprint()

    def _target(self, y: Any) -> Any:
        if y is None:
            raise InputError("y is missing")
        return one_per_row(exact_array(y, "y"), "y", self.n_rows)

    def _smooth(self, columns: Sequence[int]) -> Smooth:
        if isinstance(self.source, Summary):
            return SummedSquares(self.source, self.n_columns + self.intercept, columns)
        return Squares(self.data, columns, self._shared_gram)

    @cached_property
    def _shared_gram(self) -> SharedGram:
        return SharedGram(self.data)
