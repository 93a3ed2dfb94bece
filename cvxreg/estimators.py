"""scikit-learn estimators whose coefficients are proved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit

from .arithmetic.rounding import Floats
from .errors import InputError
from .extras import require
from .lazy import is_dask, is_dask_table, loaded
from .model.inputs import exact_array, flag, non_negative, raw_array, to_floats
from .model.losses.base import Loss
from .model.losses.logistic import LogisticLoss
from .model.losses.squared import SquaredLoss
from .model.regularizers.l0 import L0
from .model.regularizers.l1 import L1
from .model.regularizers.l2 import L2
from .model.terms import Objective
from .problem import Problem

require("sklearn", "cvxreg.estimators")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["ExactClassifier", "ExactRegressor"]

_SPARSE = ("csr", "csc", "coo")


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """scikit-learn's own words, which its users and its checks expect, in our kind of error."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


class _ExactModel(BaseEstimator):
    def __init__(
        self,
        *,
        l1: Any = 0.0,
        l2: Any = 0.0,
        l0: Any = 0.0,
        l1_budget: Any = None,
        l2_budget: Any = None,
        l0_budget: Any = None,
        constraints: Any = (),
        penalty_weights: Any = None,
        standardize: bool = False,
        fit_intercept: bool = True,
        solver: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.l0 = l0
        self.l1_budget = l1_budget
        self.l2_budget = l2_budget
        self.l0_budget = l0_budget
        self.constraints = constraints
        self.penalty_weights = penalty_weights
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.time_limit = time_limit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _problem(self, loss: Loss) -> Problem:
        objective = Objective(loss, ())
        given = () if self.constraints is None else self.constraints
        constraints = list(given) if isinstance(given, Iterable) else [given]
        units = self.penalty_weights, self.standardize
        for r in (L1(*units), L2(*units), L0()):
            lam, budget = getattr(self, r.kind), getattr(self, f"{r.kind}_budget")
            if lam is not None and non_negative(lam, r.kind):
                objective += r * lam
            if budget is not None:
                constraints.append(r <= non_negative(budget, f"{r.kind}_budget"))
        return Problem(objective, constraints)

    def _solve(self, kind: type[Loss], X: Any, y: Any, sample_weight: Any) -> None:
        """X and y are the caller's own: scikit-learn's copies may be rounded, and have no names."""
        intercept = flag(self.fit_intercept, "fit_intercept")
        problem = self._problem(kind(X, y, intercept=intercept, sample_weight=sample_weight))
        self.solution_ = problem.solve(solver=self.solver, time_limit=self.time_limit)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solution_")

    def _start_fit(self) -> None:
        """A fit that fails must not leave the last one's answer beside its own column names."""
        for name in ("solution_", "coef_", "intercept_", "classes_"):
            self.__dict__.pop(name, None)

    def _margins(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = loaded(X, "X")
        with _as_input_errors():
            validate_data(self, X, reset=False, accept_sparse=_SPARSE)
        return to_floats(exact_array(X, "X")) @ self.coef_.ravel() + self.intercept_


class ExactRegressor(RegressorMixin, _ExactModel):
    """Minimize Σᵢ wᵢ(xᵢᵀθ + b − yᵢ)² + l1·‖θ‖₁ + l2·θᵀθ + l0·‖θ‖₀, exactly.

    The loss is a sum: `l2` is Ridge's `alpha`, and `l1` is 2n times Lasso's `alpha`.

    Parameters:
        l1, l2, l0: The penalties' λ.
        l1_budget, l2_budget, l0_budget: Upper limits on ‖θ‖₁, θᵀθ and the number of non-zeros.
        constraints: Any of `Zero`, `Bounds`, `Linear` and `r <= C`. Columns may be named.
        penalty_weights, standardize: The `weights` and `standardize` of `L1` and `L2`.
        fit_intercept: Whether there is a b. Nothing penalizes or constrains it.
        solver, time_limit: As in `Problem.solve`.

    Attributes:
        coef_, intercept_: θ and b.
        solution_: The `Solution`, which has the status and can be saved.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._start_fit()
        if is_dask(X) and X.ndim == 2:
            # scikit-learn would load it all. It gets the columns, and the loss checks the rest.
            no_rows = X._meta if is_dask_table(X) else X
            with _as_input_errors():
                validate_data(self, no_rows, y, skip_check_array=True)
        else:
            X, y = loaded(X, "X"), loaded(y, "y")
            with _as_input_errors():
                validate_data(self, X, y, accept_sparse=_SPARSE, y_numeric=True)
        self._solve(SquaredLoss, X, y, sample_weight)
        self.coef_ = self.solution_.coef.copy()
        self.intercept_ = self.solution_.intercept
        return self

    def predict(self, X: Any) -> Floats:
        return self._margins(X)


class ExactClassifier(ClassifierMixin, _ExactModel):
    """Minimize the mean logistic loss + l1·‖θ‖₁ + l2·θᵀθ + l0·‖θ‖₀, exactly, for two classes.

    The parameters are those of `ExactRegressor`, but `l2` is 0.01 unless it is set: without it,
    separable classes have no fit. LogisticRegression's `C` on n rows is l2 = 1/(2nC).

    Attributes:
        classes_: The two labels, class 0 first.
        coef_, intercept_: θ and b, with shapes (1, p) and (1,) as in LogisticRegression.
        solution_: The `Solution`, which has the status and can be saved.
    """

    def __init__(
        self,
        *,
        l1: Any = 0.0,
        l2: Any = 0.01,
        l0: Any = 0.0,
        l1_budget: Any = None,
        l2_budget: Any = None,
        l0_budget: Any = None,
        constraints: Any = (),
        penalty_weights: Any = None,
        standardize: bool = False,
        fit_intercept: bool = True,
        solver: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        super().__init__(
            l1=l1,
            l2=l2,
            l0=l0,
            l1_budget=l1_budget,
            l2_budget=l2_budget,
            l0_budget=l0_budget,
            constraints=constraints,
            penalty_weights=penalty_weights,
            standardize=standardize,
            fit_intercept=fit_intercept,
            solver=solver,
            time_limit=time_limit,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._start_fit()
        X, y = loaded(X, "X"), loaded(y, "y")
        with _as_input_errors():
            _, labels = validate_data(self, X, y, accept_sparse=_SPARSE)
            check_classification_targets(labels)
        raw_array(y, "y")  # Refuses masked labels, whose masks scikit-learn drops.
        classes = np.unique(labels)
        if len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(classes)} classes; "
                "wrap the estimator in OneVsRestClassifier"
            )
        if len(classes) < 2:
            raise InputError("y has one class only; a classifier needs two")
        self._solve(LogisticLoss, X, labels, sample_weight)
        self.classes_ = classes
        self.coef_ = self.solution_.coef[None, :].copy()
        self.intercept_ = np.array([self.solution_.intercept])
        return self

    def decision_function(self, X: Any) -> Floats:
        """Xθ + b: the log odds of `classes_[1]`."""
        return self._margins(X)

    def predict(self, X: Any) -> Any:
        """The labels, with `classes_[1]` where p ≥ 0.5."""
        margins = self._margins(X)
        return self.classes_[(margins >= 0).astype(int)]

    def predict_proba(self, X: Any) -> Floats:
        return expit(np.outer(self._margins(X), [-1, 1]))

    def predict_log_proba(self, X: Any) -> Floats:
        return log_expit(np.outer(self._margins(X), [-1, 1]))
