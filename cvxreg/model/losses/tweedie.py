"""The Tweedie loss between Poisson's and the gamma, for amounts that may be zero."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp

from ...arithmetic.rounding import Floats, rational
from ...inputs.numbers import plain, require_non_negative, show, strictly_between
from ..variables import Variables
from .regression import LogLink


class TweedieLoss(LogLink):
    """The loss of Tweedie regression with a log link, for amounts that may be zero.

    With the margin m = xᵀθ + b + offset, the fit predicts eᵐ, and the loss is the weighted mean of

        exp((2 − p)·m)/(2 − p) − y·exp((1 − p)·m)/(1 − p).

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The inputs. They are copied, and never rounded.
    y : array of shape (n,)
        The amounts, which may not be negative.
    power : float
        The p in the formula, strictly between 1 (Poisson) and 2 (gamma).
    intercept : bool, default True
        Whether to fit b. No penalty or constraint acts on it.
    sample_weight, offset : array of shape (n,), optional
        Each row's weight, and a fixed amount that is added to its margin.
    names : list of str, optional
        The columns' names, if X does not have them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.TweedieLoss([0, 0, 1, 1], [0, 4, 3, 5], power=1.5)
    >>> cr.Problem(loss).solve().predict([0, 1])
    array([2., 4.])
    """

    kind = "tweedie"
    parameter_names = ("power",)
    error_name = "mean Tweedie loss"

    def __init__(
        self,
        X: Any,
        y: Any,
        power: Any,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.power = plain(strictly_between(power, "power", 1, 2))
        super().__init__(
            X, y, intercept=intercept, sample_weight=sample_weight, offset=offset, names=names
        )

    def _check_domain(self, y: Any) -> None:
        require_non_negative(y, "y")

    def expression(self, variables: Variables) -> cp.Expression:
        m, y = self._predictions_less(variables, 0), variables.constant(self._exact_y)
        up, down = (variables.number(x) for x in self._rates)
        rising = self._weighted_mean(variables, cp.exp(up * m))
        falling = self._weighted_mean(variables, cp.multiply(y, cp.exp(-(down * m))))
        return rising / up + falling / down

    @property
    def _rates(self) -> tuple[Any, Any]:
        return 2 - rational(self.power), rational(self.power) - 1

    def row_losses(self, margins: Floats) -> Floats:
        up, down = map(float, self._rates)
        return self.predicted(up * margins) / up + self.y * self.predicted(-down * margins) / down

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        up, down = map(float, self._rates)
        return self.predicted(up * margins) - y * self.predicted(-down * margins)

    @property
    def typical_curvature(self) -> float:
        return self._mean(self.y) ** float(2 - self.power)

    def formula(self) -> str:
        up, down = (f"({k} − {show(self.power)})" for k in (2, 1))
        return self._over_rows(f"exp({up}mᵢ)/{up} − yᵢ·exp({down}mᵢ)/{down}")
