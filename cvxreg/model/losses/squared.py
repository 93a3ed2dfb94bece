"""The squared loss, Σᵢ wᵢ·(xᵢᵀθ + b − yᵢ)²."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp

from ...arithmetic.matrix import dense
from ...arithmetic.rounding import Floats
from ...arithmetic.vectors import vector
from ...errors import InputError
from ...inputs.columns import column_names
from ...inputs.dask_data import can_stream
from ...inputs.numbers import exact_array, flag
from ..summary import Summary
from ..variables import Variables, total
from .regression import Regression


class SquaredLoss(Regression):
    """The sum of squared residuals, which is the loss of least squares, ridge and the lasso.

    With the margin mᵢ = xᵢᵀθ + b + offsetᵢ and the weight wᵢ of each row, it is

        Σᵢ wᵢ·(mᵢ − yᵢ)².

    It is a sum and not a mean, and it has no factor ½.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
        For data larger than memory, pass Dask data, or a `Summary` in place of X and y.
    y : array of shape (n,) or (n, k)
        The targets. With k columns, the solution's `coef` has a row for each.
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> fit = cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5])).solve()
    >>> fit.coef, fit.intercept
    (array([2.]), 1.0)
    """

    kind = "squared"
    is_mean = False
    takes_several_targets = True
    error_name = "mean squared error"

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        if offset is not None and isinstance(X, Summary):
            raise InputError("an offset needs the rows in memory; take it from y beforehand")
        if offset is None and can_stream(X, y, sample_weight):
            X, y, sample_weight = Summary(X, y, sample_weight=sample_weight), None, None
        if not isinstance(X, Summary):
            super().__init__(
                X, y, intercept=intercept, sample_weight=sample_weight, offset=offset, names=names
            )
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
            columns = [*range(self.n_columns + self.intercept), self.n_columns + 1]
            gram = vector(self.source.gram(columns).entries()).reshape(len(columns), -1)
            v = cp.hstack([variables.coef, *[variables.intercept] * self.intercept, -1.0])
            return cp.quad_form(v, variables.constant(gram), assume_PSD=True)
        return total(self._of_target(variables, k) for k in range(self.layout.n_rows))

    def _of_target(self, variables: Variables, k: int) -> cp.Expression:
        residuals = self._predictions_less(variables, 1, k)
        if self.is_weighted:
            return self._weighted_sum(variables, cp.square(residuals))
        return cp.sum_squares(residuals)

    def row_losses(self, margins: Floats) -> Floats:
        return ((margins - self.y) ** 2).reshape(self.n_rows, -1).sum(axis=1)

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        return 2 * (margins - y)

    @property
    def typical_curvature(self) -> float:
        return 2.0

    def formula(self) -> str:
        if self.layout.row_names:
            return self._over_rows("‖mᵢ − yᵢ‖²")
        residual = f"(Xθ{' + b' * self.intercept}{' + offset' * self.has_offset} − y)"
        return f"{residual}ᵀ{'W' if self.is_weighted else ''}{residual}"

    def arguments(self) -> dict[str, Any]:
        if self.has_rows:
            return super().arguments()
        return {"X": self.source, "intercept": self.intercept, "names": self.names}

    def _target(self, y: Any) -> Any:
        values: Any = None if y is None else exact_array(y, "y")
        if y is None or values.ndim != 2 or values.shape[1] < 2:
            return super()._target(values)
        if values.shape[0] != self.n_rows:
            raise InputError(f"y has {values.shape[0]} rows, but X has {self.n_rows} rows")
        return dense(values)
