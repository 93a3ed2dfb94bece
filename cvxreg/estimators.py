"""scikit-learn estimators whose coefficients are proved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax

from .arithmetic.rounding import Floats
from .errors import InputError
from .extras import require
from .inputs.dask_data import is_dask, is_dask_table, loaded_together
from .inputs.numbers import exact_array, flag, non_negative, raw_array, to_floats
from .model.kinds import LOSSES, loss_named
from .model.losses.regression import LogLink
from .model.regularizers.l0 import L0
from .model.regularizers.l1 import L1
from .model.regularizers.l2 import L2
from .model.terms import Objective
from .problem import Problem

require("sklearn", "cvxreg.estimators")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier  # noqa: E402
from sklearn.utils.metaestimators import available_if  # noqa: E402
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


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, Iterable) else [given]


@dataclass(kw_only=True, repr=False, eq=False)
class _ExactModel(BaseEstimator):
    """Its fields are scikit-learn's parameters. The defaults also serve for older pickles."""

    loss: str
    l1: Any = 0.0
    l2: Any = 0.0
    l0: Any = 0.0
    l1_budget: Any = None
    l2_budget: Any = None
    l0_budget: Any = None
    penalties: Any = ()
    constraints: Any = ()
    penalty_weights: Any = None
    standardize: bool = False
    fit_intercept: bool = True
    solver: str | None = None
    time_limit: float | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _loss_class(self) -> Any:
        """For the tags, which must not raise: an unknown loss is reported by `fit`."""
        try:
            return loss_named(self.loss)[0]
        except InputError:
            return LOSSES["logistic" if isinstance(self, ClassifierMixin) else "squared"]

    def _loss_for(self, y: Any) -> tuple[Any, dict[str, Any]]:
        make, settings = loss_named(self.loss)
        if make.has_classes != is_classifier(self):
            other = "ExactClassifier" if make.has_classes else "ExactRegressor"
            raise InputError(f"loss is {self.loss!r}, which is a loss for {other}")
        own = (name for name in make.parameter_names if hasattr(self, name))
        return make, {name: getattr(self, name) for name in own} | settings

    def _problem_on(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Problem:
        """X and y are the caller's own: scikit-learn's copies may be rounded, and have no names."""
        (make, settings), intercept = self._loss_for(y), flag(self.fit_intercept, "fit_intercept")
        loss = make(
            X, y, intercept=intercept, sample_weight=sample_weight, offset=offset, **settings
        )
        objective, constraints = (
            sum(_listed(self.penalties), Objective(loss, ())),
            _listed(self.constraints),
        )
        units = self.penalty_weights, self.standardize
        for r in (L1(*units), L2(*units), L0()):
            lam, budget = getattr(self, r.kind), getattr(self, f"{r.kind}_budget")
            if lam is not None and non_negative(lam, r.kind):
                objective += r * lam
            if budget is not None:
                constraints.append(r <= non_negative(budget, f"{r.kind}_budget"))
        return Problem(objective, constraints)

    def _solve(self, *data: Any) -> None:
        problem = self._problem_on(*data)
        self.solution_ = problem.solve(solver=self.solver, time_limit=self.time_limit)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solution_")

    def _start_fit(self) -> None:
        """A fit that fails must not leave the last one's answer beside its own column names."""
        for name in ("solution_", "coef_", "intercept_", "classes_"):
            self.__dict__.pop(name, None)

    def _margins(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        X, offset = loaded_together(X=X, offset=offset)
        with _as_input_errors():
            validate_data(self, X, reset=False, accept_sparse=_SPARSE)
        # From `coef_`, which users may set, as in scikit-learn's linear models.
        coef = np.reshape(self.coef_, self.solution_.coef.shape)
        margins = to_floats(exact_array(X, "X")) @ coef.T + self.intercept_
        return self.solution_._offset_by(margins, offset)

    @property
    def _fitted_loss(self) -> Any:
        return LOSSES[self.solution_.description.loss]


@dataclass(kw_only=True, repr=False, eq=False)
class ExactRegressor(RegressorMixin, _ExactModel):
    """A scikit-learn regressor that minimizes loss + l1·‖θ‖₁ + l2·θᵀθ + l0·‖θ‖₀, with a proof.

    The squared loss is a sum, so `l2` is Ridge's `alpha`, and `l1` is 2n times Lasso's `alpha`.

    Parameters
    ----------
    loss : str, default "squared"
        "squared", which also takes several targets, "huber", "quantile", "poisson", "gamma",
        "tweedie" or "binomial".
    l1, l2, l0 : float, default 0
        Each penalty's λ.
    l1_budget, l2_budget, l0_budget : optional
        Upper bounds on ‖θ‖₁, θᵀθ and the number of non-zeros.
    penalties : optional
        Further penalties, such as `0.1 * GroupNorm(groups)`.
    constraints : list, optional
        Any of `Zero`, `Bounds`, `Linear` and `r <= C`. They may name columns.
    penalty_weights, standardize
        The `weights` and `standardize` of `L1` and `L2`.
    fit_intercept : bool, default True
        Whether to fit an intercept. No penalty or constraint acts on it.
    solver, time_limit
        As for `Problem.solve`.
    threshold, quantile, power : float, defaults 1, 0.5 and 1.5
        The parameter of the Huber, quantile or Tweedie loss.

    Attributes
    ----------
    coef_, intercept_
        θ and b.
    solution_ : Solution
        It has the status, and can be saved.

    Examples
    --------
    >>> from cvxreg.estimators import ExactRegressor
    >>> ExactRegressor(l2=2).fit([[0], [1], [2]], [1, 3, 5]).coef_
    array([1.])
    """

    loss: str = "squared"
    threshold: Any = 1.0
    quantile: Any = 0.5
    power: Any = 1.5

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._loss_class.takes_several_targets
        tags.target_tags.positive_only = issubclass(self._loss_class, LogLink)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Solve and prove the problem on these rows. `offset` is added to each row's margin."""
        self._start_fit()
        if is_dask(X) and X.ndim == 2:
            # scikit-learn would load it all. It gets the columns, and the loss checks the rest.
            no_rows = X._meta if is_dask_table(X) else X
            with _as_input_errors():
                validate_data(self, no_rows, y, skip_check_array=True)
        else:
            X, y, sample_weight, offset = loaded_together(
                X=X, y=y, sample_weight=sample_weight, offset=offset
            )
            with _as_input_errors():
                several = self._loss_class.takes_several_targets
                validate_data(
                    self, X, y, accept_sparse=_SPARSE, y_numeric=True, multi_output=several
                )
        self._solve(X, y, sample_weight, offset)
        self.coef_ = self.solution_.coef.copy()
        self.intercept_ = copy(self.solution_.intercept)
        return self

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """Predict y for each row. `offset` is needed if the fit had one."""
        margins = self._margins(X, offset)
        return self._fitted_loss.predicted(margins)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as in scikit-learn, which would compute Dask's X and y apart."""
        return super().score(*loaded_together(X=X, y=y, sample_weight=sample_weight))


@dataclass(kw_only=True, repr=False, eq=False)
class ExactClassifier(ClassifierMixin, _ExactModel):
    """A scikit-learn classifier that minimizes loss + l1·‖θ‖₁ + l2·θᵀθ + l0·‖θ‖₀, with a proof.

    The loss is a mean, so LogisticRegression's `C` on n rows is l2 = 1/(2nC).

    Parameters
    ----------
    loss : str, default "logistic"
        "logistic", which for more than two classes is "multinomial". For two classes it may also be
        "hinge" or "squared-hinge".
    l2 : float, default 0.01
        The λ of the L2 penalty. It is not 0 by default, since separable classes then have no fit.
    l1, l0, l1_budget, l2_budget, l0_budget, penalties, constraints
        As for `ExactRegressor`.
    penalty_weights, standardize, fit_intercept, solver, time_limit
        As for `ExactRegressor`.

    Attributes
    ----------
    classes_ : array
        The sorted labels.
    coef_, intercept_ : arrays
        θ and b. They have one row, or for the multinomial loss one for each class.
    solution_ : Solution
        It has the status, and can be saved.

    Examples
    --------
    >>> from cvxreg.estimators import ExactClassifier
    >>> model = ExactClassifier().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    loss: str = "logistic"
    l2: Any = 0.01

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._loss_class.gives_probabilities
        return tags

    def _loss_for(self, y: Any) -> tuple[Any, dict[str, Any]]:
        (make, settings), count = super()._loss_for(y), len(np.unique(y))
        if count < 2:
            raise InputError("y has one class only; a classifier needs two")
        if count > 2 and not make.gives_probabilities:
            raise InputError(
                f"Only binary classification is supported by the {self.loss} loss. y has {count} "
                "classes; wrap the estimator in OneVsRestClassifier"
            )
        return (make, settings) if count == 2 else loss_named("multinomial")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Solve and prove the problem on these rows. `offset` is added to each row's margin."""
        self._start_fit()
        X, y, sample_weight, offset = loaded_together(
            X=X, y=y, sample_weight=sample_weight, offset=offset
        )
        with _as_input_errors():
            _, labels = validate_data(self, X, y, accept_sparse=_SPARSE)
            check_classification_targets(labels)
        raw_array(y, "y")  # Refuses masked labels, whose masks scikit-learn drops.
        self._solve(X, labels, sample_weight, offset)
        self.classes_ = np.unique(labels)
        self.coef_ = np.array(self.solution_.coef, ndmin=2)
        self.intercept_ = np.array(self.solution_.intercept, ndmin=1)
        return self

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The margins of each class. Of two, how far that of `classes_[1]` is ahead."""
        margins = self._margins(X, offset)
        return margins[:, 1] - margins[:, 0] if margins.shape[1:] == (2,) else margins

    def predict(self, X: Any, offset: Any = None) -> Any:
        """Predict each row's label. `offset` is needed if the fit had one."""
        margins = self._margins(X, offset)
        return self.classes_[self._fitted_loss.predicted(margins)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, as in scikit-learn, which would compute Dask's X and y apart."""
        return super().score(*loaded_together(X=X, y=y, sample_weight=sample_weight))

    @available_if(lambda self: self._loss_class.gives_probabilities)
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Give each row's probabilities, with a column for each of `classes_`."""
        margins = self._margins(X, offset)
        return self._fitted_loss.probabilities(margins)

    @available_if(lambda self: self._loss_class.gives_probabilities)
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """Give the logarithms of `predict_proba`, without underflow."""
        margins = self._margins(X, offset)
        return log_softmax(np.outer(margins, [0, 1]) if margins.ndim == 1 else margins, axis=1)
