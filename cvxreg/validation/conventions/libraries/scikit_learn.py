"""scikit-learn's linear models and linear support vector machines."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import fmpq

from ....arithmetic.matrix import dense
from ....arithmetic.rounding import ONE, ZERO
from ....errors import InputError
from ....inputs.numbers import non_negative, plain, raw_array
from ....model.losses.base import Loss
from ..convention import Convention
from ..declaration import is_same
from ..fit import Fit, Parameters
from ..net import Net
from ..reading import Family
from ..tweedie import tweedie_family, tweedie_power
from ..versions import is_older


class Ridge(Convention):
    """`alpha` may have an entry for each target."""

    def parts(self, fit: Fit) -> dict[str, Fit]:
        alphas, Y = np.ravel(fit.parameters["alpha"]), raw_array(fit.y, "y")
        if len(set(alphas)) == 1 or Y.shape[1:] != alphas.shape:
            return {}
        return {f"target {k}": fit.row(k, Y[:, k]).setting(alpha=a) for k, a in enumerate(alphas)}


class BayesianRidge(Convention):
    """Its posterior mean is a ridge fit. In ARD each column has its own λ, and some are pruned."""

    def read_chosen(self, model: Any) -> Parameters:
        return {"alpha": 1 / float(model.alpha_)}

    def fitted(self, model: Any, given: Fit) -> Fit:
        fit = replace(super().fitted(model, given), notes=())
        kept = model.lambda_ < getattr(model, "threshold_lambda", math.inf)
        fit = fit.setting(weights=np.where(kept, model.lambda_, math.inf))
        return fit.noting("It is judged as a ridge fit, at the precisions that it chose.")


class Lars(Convention):
    """Least angle regression follows the lasso's path until a coefficient crosses zero."""

    def read_chosen(self, model: Any) -> Parameters:
        ends = [np.ravel(a)[-1] for a in _per_target(model, "alphas_")]
        if hasattr(model, "alpha_"):
            ends = [model.alpha_]
        elif max(np.ravel(model.n_iter_)) < model.n_nonzero_coefs:
            ends = [0.0]  # Nothing stopped it, so it is meant to reach least squares.
        if max(ends) > np.finfo(np.float32).eps:  # Its own tolerance for a zero alpha.
            paths = _per_target(model, "coef_path_") if hasattr(model, "coef_path_") else []
            if len(paths) != 1 or ((paths[0] > 0).any(axis=1) & (paths[0] < 0).any(axis=1)).any():
                raise InputError(
                    f"cannot check this {self.name}: short of least squares it minimizes nothing, "
                    "unless its one coef_path_ shows no change of sign; use LassoLars"
                )
            return {"alpha": float(ends[0])}
        return {"alpha": 0.0}


def _per_target(model: Any, attribute: str) -> list[Any]:
    value = getattr(model, attribute)
    return value if isinstance(value, list) else [value]


class Tweedie(Convention):
    """`power` selects the family."""

    def read_family(self, settings: Parameters) -> Family:
        names, arguments = tweedie_family(self, "power", settings["power"])
        if settings["link"] not in ("auto", "identity" if names == ["squared"] else "log"):
            self.refuse_setting("link", settings["link"])
        return names, arguments

    def write_family(self, loss: Loss) -> Parameters:
        return super().write_family(loss) | {"power": tweedie_power(loss)}


@dataclass(frozen=True)
class Classifier(Convention):
    """Classes have weights."""

    #: Whether `class_weight="balanced"` counts the sample weights, or just the rows.
    balances_weights: bool = True

    def fitted(self, model: Any, given: Fit) -> Fit:
        fit = super().fitted(model, given)
        is_balanced = is_same(fit.parameters.get("class_weight"), "balanced")
        if is_balanced and self.balances_weights and is_older("sklearn", "1.7"):
            # Until that version, every classifier balanced the numbers of rows.
            weights = self.class_weights(replace(fit, sample_weight=None), "balanced")
            return fit.setting(class_weight=dict(zip(fit.labels.tolist(), weights, strict=True)))
        return fit

    def class_weights(self, fit: Fit, class_weight: Any) -> Any:
        """For each row of y."""
        classes, places = np.unique(fit.labels, return_inverse=True)
        if is_same(class_weight, "balanced"):
            weights = fit.weights(len(places)) if self.balances_weights else np.ones(len(places))
            return (weights.sum() / (len(classes) * np.bincount(places, weights)))[places]
        if not isinstance(class_weight, Mapping):
            self.refuse_setting("class_weight", class_weight)
        keys = [c if c in class_weight else _as_integer(c) for c in classes.tolist()]
        strays = [key for key in class_weight if key not in keys]
        if strays and not all(key in class_weight for key in keys):
            raise InputError(f"class_weight has {strays[0]!r}, which is not a label in y")
        return np.array([class_weight.get(key, 1.0) for key in keys])[places]

    def read(self, loss: Loss, settings: Parameters) -> Net:
        if settings["class_weight"] and loss.classes is not None:
            rows = Fit(None, loss.arguments()["y"], loss.sample_weight)
            loss = loss.replace(sample_weight=self.weighted(rows, settings).sample_weight)
        return super().read(loss, settings)

    def weighted(self, fit: Fit, settings: Parameters, only: Any = True) -> Fit:
        """With the class weights put into the sample weights, in some of the rows."""
        if not settings["class_weight"]:
            return fit
        weights = np.where(only, self.class_weights(fit, settings["class_weight"]), 1.0)
        weights = weights * fit.weights(len(weights))
        return replace(fit, sample_weight=weights).setting(class_weight=None)

    def parts(self, fit: Fit) -> dict[str, Fit]:
        """Only the class that is set against the rest keeps its weight."""
        parts, settings = super().parts(fit), self.settings(fit.parameters)
        for name, part in parts.items():
            own = self.weighted(fit, settings, only=part.y == 1)
            parts[name] = replace(part, sample_weight=own.sample_weight, parameters=own.parameters)
        return parts


def _as_integer(label: Any) -> Any:
    with suppress(ValueError):
        return int(label)
    return label


class RidgeClassifier(Classifier):
    """A ridge fit to ±1, with a target for each class if there are more than two."""

    def read_loss(self, fit: Fit, settings: Parameters) -> Loss:
        Y = raw_array(dense(fit.y), "y")
        if Y.ndim < 2 or Y.shape[1] == 1:
            fit, classes = self.weighted(fit, settings), np.unique(fit.labels)
            Y = fit.labels[:, None] == (classes[1:] if len(classes) == 2 else classes)
        elif settings["class_weight"]:
            self.refuse_setting("class_weight", settings["class_weight"])
        return super().read_loss(replace(fit, y=np.where(Y == 1, 1.0, -1.0)), settings)

    def write_family(self, loss: Loss) -> Parameters:
        written = super().write_family(loss)
        if loss.layout.row_names or set(np.unique(loss.y)) != {-1, 1}:
            self.refuse("a y other than one column of −1 and 1")
        return written


class SVC(Classifier):
    def fitted(self, model: Any, given: Fit) -> Fit:
        if len(getattr(model, "classes_", ())) > 2:
            raise InputError(f"cannot check {self.name}'s fit for each pair of classes; fit two")
        return super().fitted(model, given)


def _as_liblinear(net: Net, settings: Parameters) -> Net:
    """It penalizes the intercept, as the coefficient of a constant column."""
    if not net.loss.intercept:
        return net
    scaling = non_negative(settings["intercept_scaling"], "intercept_scaling")
    if not scaling:
        raise InputError("intercept_scaling is 0; it must be positive")
    return net.with_penalized_intercept(net.l1[0] / scaling, net.l2[0] / scaling**2)


class _Liblinear(Convention):
    def read(self, loss: Loss, settings: Parameters) -> Net:
        return _as_liblinear(super().read(loss, settings), settings)

    def write(self, net: Net) -> Parameters:
        written = super().write(net)
        if net.loss.intercept:
            self.refuse("a free intercept, since liblinear penalizes it; use a column of ones")
        if written.get("penalty", "l2") != "l2" and written["loss"] == "hinge":
            self.refuse("an L1 penalty on the hinge loss")
        return written


class LogisticRegression(Classifier):
    """`penalty` overrides `l1_ratio`, and y decides between the two losses."""

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        given = {key: value for key, value in given.items() if not is_same(value, "deprecated")}
        if "alpha" in given:  # From scikit-learn 1.10, where C applies only if it is given.
            alpha = non_negative(given.pop("alpha"), "alpha")
            if "C" in given and alpha != 1:
                raise InputError(f"{self.name} takes alpha or C, not both")
            given.setdefault("C", plain(1 / alpha) if alpha else math.inf)
        settings = super().settings(given)
        penalty = settings["penalty"]
        if penalty is None:
            settings["C"] = math.inf
        if penalty in ("l1", "l2") or settings["l1_ratio"] is None:
            settings["l1_ratio"] = int(penalty == "l1")
        return settings

    def doubt(self, model: Any, fit: Fit) -> str:
        settings = self.settings(fit.parameters)
        if self.chosen and settings["solver"] == "liblinear" and settings["intercept_scaling"] != 1:
            return "its last fit may leave out intercept_scaling; if so, add intercept_scaling=1"
        return super().doubt(model, fit)

    def read_chosen(self, model: Any) -> Parameters:
        """They are repeated for each class."""
        return {key: np.ravel(x)[0] for key, x in super().read_chosen(model).items()}

    def read(self, loss: Loss, settings: Parameters) -> Net:
        net = super().read(loss, settings)
        if settings["solver"] != "liblinear":
            return net
        if loss.layout.row_names:
            raise InputError(f"{self.name}'s solver='liblinear' takes two classes")
        return _as_liblinear(net, settings)

    def write_family(self, loss: Loss) -> Parameters:
        written = super().write_family(loss)
        if loss.layout.n_rows == 2:
            self.refuse("the multinomial loss of two classes, where it fits the logistic one")
        return written

    def write(self, net: Net) -> Parameters:
        written = super().write(net)
        with suppress(ImportError):
            from sklearn import linear_model

            if "alpha" in inspect.signature(linear_model.LogisticRegression).parameters:
                written["alpha"] = 1 / written.pop("C")
        # The default solver has no L1, and liblinear would penalize the intercept.
        return written | ({"solver": "saga"} if any(net.l1) else {})


class _NamedPenalty(Convention):
    """`penalty` is "l1", "l2", "elasticnet" or None."""

    def read_strength(self, settings: Parameters) -> fmpq:
        return ZERO if settings["penalty"] is None else super().read_strength(settings)

    def read_ratio(self, settings: Parameters) -> fmpq:
        if settings["penalty"] == "elasticnet":
            return super().read_ratio(settings)
        return ONE if settings["penalty"] == "l1" else ZERO

    def write_ratio(self, ratio: float) -> Parameters:
        if ratio in (0, 1):
            return {"penalty": "l1" if ratio else "l2"}
        return {"penalty": "elasticnet", "l1_ratio": ratio}


class LinearSVC(_Liblinear, _NamedPenalty, Classifier):
    pass


class Insensitive(Convention):
    """Residuals within `epsilon` cost nothing. At 0, that is twice the median's pinball loss."""

    def read_family(self, settings: Parameters) -> Family:
        names, arguments = super().read_family(settings)
        return names, {"quantile": 0.5} if names == ["quantile"] else arguments

    def read(self, loss: Loss, settings: Parameters) -> Net:
        net, name = super().read(loss, settings), settings.get("loss", "epsilon_insensitive")
        epsilon = plain(non_negative(settings["epsilon"], "epsilon"))
        if not epsilon or "insensitive" not in name:
            return net
        if name.startswith("squared"):
            raise InputError(f"cannot represent {self.name}'s loss={name!r} unless epsilon is 0")
        # (|r| − ε)₊ = ½|r − ε| + ½|r + ε| − ε, so each row comes twice, at half its weight.
        twice = loss.take(np.tile(np.arange(loss.n_rows), 2))
        offset = np.repeat([-epsilon, epsilon], loss.n_rows)
        return replace(net, loss=twice.replace(offset=offset, sample_weight=twice.row_weights / 2))

    def write_family(self, loss: Loss) -> Parameters:
        written = super().write_family(loss)
        if loss.parameters.get("quantile", 0.5) != 0.5:
            self.refuse("a quantile other than 0.5")
        return {"epsilon": 0.0} | written


class LinearSVR(_Liblinear, Insensitive):
    pass


class SGDRegressor(_NamedPenalty, Insensitive):
    pass


class SGDClassifier(_NamedPenalty, Classifier):
    pass


_SOLVER = "copy_X max_iter n_jobs precompute random_state selection tol verbose warm_start"
_CV = "alphas cv eps n_alphas"
_RIDGE_CV = "alpha_per_target alphas cv gcv_mode scoring store_cv_results store_cv_values"
_LARS_CV = "criterion cv max_n_alphas noise_variance"
_ALPHA = {"alpha": 1.0, "fit_intercept": True}
_POSITIVE = _ALPHA | {"positive": False}
_ANY_Y = "sample_weight targets"

_RIDGE = Ridge(
    "sklearn.Ridge",
    "squared",
    _POSITIVE,
    f"{_SOLVER} solver",
    reduction="sum",
    ratio=0,
    takes=_ANY_Y,
)
_LASSO = Convention("sklearn.Lasso", "squared", _POSITIVE, _SOLVER, ratio=1, takes=_ANY_Y)
_NET = Convention(
    "sklearn.ElasticNet", "squared", _POSITIVE | {"l1_ratio": 0.5}, _SOLVER, takes=_ANY_Y
)
_TASKS_LASSO = replace(_LASSO, name="sklearn.MultiTaskLasso", defaults=_ALPHA, multi_task=True)
_TASKS_NET = replace(
    _NET, name="sklearn.MultiTaskElasticNet", defaults=_ALPHA | {"l1_ratio": 0.5}, multi_task=True
)
_LASSO_LARS = replace(
    _LASSO,
    name="sklearn.LassoLars",
    ignored=f"{_SOLVER} eps fit_path",
    takes="targets",
    required={"jitter": (None,)},
)
_LARS = Lars(**vars(_LASSO_LARS)).tuned("sklearn.Lars", "n_nonzero_coefs", alpha="alphas_")
_BAYES = BayesianRidge(
    "sklearn.BayesianRidge",
    "squared",
    _ALPHA | {"weights": None},
    f"{_SOLVER} alpha_1 alpha_2 alpha_init compute_score lambda_1 lambda_2 lambda_init",
    reduction="sum",
    ratio=0,
    weights_key="weights",
    chosen={"alpha": "alpha_"},
)
_RIDGE_CLASSIFIER = replace(
    RidgeClassifier(**vars(_RIDGE), balances_weights=False),
    name="sklearn.RidgeClassifier",
    defaults=_POSITIVE | {"class_weight": None},
)
_C = {"C": 1.0, "fit_intercept": True, "intercept_scaling": 1}
_LOGISTIC = LogisticRegression(
    "sklearn.LogisticRegression",
    "logistic multinomial",
    _C | {"l1_ratio": 0.0, "class_weight": None, "solver": "lbfgs", "penalty": "deprecated"},
    f"{_SOLVER} dual",
    reduction="sum",
    strength_key="C",
    # Without a refit, LogisticRegressionCV gives the mean of its folds' answers.
    required={"penalty": ("deprecated", "l1", "l2", "elasticnet", None), "refit": (True,)},
)
_SVM: Parameters = {"reduction": "sum", "strength_key": "C", "strictly_positive": "C"}
_LIBSVM = "cache_size coef0 degree gamma max_iter shrinking tol verbose"
_KERNEL: Parameters = _SVM | {
    "ratio": 0,
    "intercept": True,
    "required": {"kernel": ("linear",)},
    "written": {"kernel": "linear"},
    "caveat": "libsvm keeps its kernel in float32, so it seldom reaches more than 5 or 6 digits.",
}
_ABSOLUTE = {"quantile": 2}
_SGD: Parameters = {
    "ignored": f"{_SOLVER} average eta0 n_iter_no_change power_t shuffle validation_fraction",
    "reduction": "rows",
    "family_key": "loss",
    "strictly_positive": "alpha",
    "caveat": "Stochastic gradient descent seldom reaches more than 1 or 2 digits.",
    "required": {
        "penalty": ("l1", "l2", "elasticnet", None),
        "learning_rate": ("constant", "optimal", "invscaling", "adaptive"),
        "early_stopping": (False,),  # It holds some rows out.
    },
}
_SGD_DEFAULTS = _ALPHA | {"alpha": 1e-4, "penalty": "l2", "l1_ratio": 0.15, "epsilon": 0.1}

CONVENTIONS = [
    Convention(
        "sklearn.LinearRegression",
        "squared",
        {"fit_intercept": True, "positive": False},
        _SOLVER,
        strength_key=None,
        ratio=0,
        takes=_ANY_Y,
    ),
    _RIDGE,
    _LASSO,
    _NET,
    _LOGISTIC,
    Convention("sklearn.PoissonRegressor", "poisson", _ALPHA, f"{_SOLVER} solver", ratio=0),
    Convention("sklearn.GammaRegressor", "gamma", _ALPHA, f"{_SOLVER} solver", ratio=0),
    Tweedie(
        "sklearn.TweedieRegressor",
        "squared poisson tweedie gamma",
        _ALPHA | {"power": 0.0, "link": "auto"},
        f"{_SOLVER} solver",
        ratio=0,
    ),
    Convention(
        "sklearn.QuantileRegressor",
        "quantile",
        _ALPHA | {"quantile": 0.5},
        "solver solver_options",
        ratio=1,
        loss_keys={"quantile": "quantile"},
    ),
    LinearSVC(
        "sklearn.LinearSVC",
        {"hinge": ("hinge",), "squared-hinge": ("squared_hinge",)},
        _C | {"penalty": "l2", "l1_ratio": 0, "loss": "squared_hinge", "class_weight": None},
        f"{_SOLVER} dual",
        family_key="loss",
        one_vs_rest=True,
        required={"penalty": ("l1", "l2"), "multi_class": ("ovr",)},
        **_SVM,
    ),
    SVC(
        "sklearn.SVC",
        "hinge",
        {"C": 1.0, "kernel": "rbf", "class_weight": None},
        f"{_LIBSVM} break_ties decision_function_shape probability random_state",
        balances_weights=False,
        **_KERNEL,
    ),
    LinearSVR(
        "sklearn.LinearSVR",
        {"quantile": ("epsilon_insensitive",), "squared": ("squared_epsilon_insensitive",)},
        _C | {"epsilon": 0.0, "loss": "epsilon_insensitive"},
        f"{_SOLVER} dual",
        factors=_ABSOLUTE,
        ratio=0,
        family_key="loss",
        **_SVM,
    ),
    Insensitive(
        "sklearn.SVR",
        "quantile",
        {"C": 1.0, "kernel": "rbf", "epsilon": 0.1},
        _LIBSVM,
        factors=_ABSOLUTE,
        **_KERNEL,
    ),
    _TASKS_LASSO,
    _TASKS_NET,
    _LASSO_LARS,
    _RIDGE_CLASSIFIER,
    SGDRegressor(
        "sklearn.SGDRegressor",
        {"squared": ("squared_error",), "huber": ("huber",), "quantile": ("epsilon_insensitive",)},
        _SGD_DEFAULTS | {"loss": "squared_error"},
        factors={"squared": 0.5, "huber": 0.5} | _ABSOLUTE,
        loss_keys={"threshold": "epsilon"},
        **_SGD,
    ),
    SGDClassifier(
        "sklearn.SGDClassifier",
        {"hinge": ("hinge",), "squared-hinge": ("squared_hinge",), "logistic": ("log_loss",)},
        _SGD_DEFAULTS | {"loss": "hinge", "class_weight": None},
        one_vs_rest=True,
        balances_weights=False,
        **_SGD,
    ),
    _RIDGE.tuned("sklearn.RidgeCV", _RIDGE_CV, alpha="alpha_"),
    _RIDGE_CLASSIFIER.tuned("sklearn.RidgeClassifierCV", _RIDGE_CV, alpha="alpha_"),
    _LASSO.tuned("sklearn.LassoCV", _CV, alpha="alpha_"),
    _NET.tuned("sklearn.ElasticNetCV", _CV, alpha="alpha_", l1_ratio="l1_ratio_"),
    _TASKS_LASSO.tuned("sklearn.MultiTaskLassoCV", _CV, alpha="alpha_"),
    _TASKS_NET.tuned("sklearn.MultiTaskElasticNetCV", _CV, alpha="alpha_", l1_ratio="l1_ratio_"),
    _LASSO_LARS.tuned("sklearn.LassoLarsCV", _LARS_CV, alpha="alpha_"),
    _LASSO_LARS.tuned("sklearn.LassoLarsIC", _LARS_CV, alpha="alpha_"),
    _LARS,
    _LARS.tuned("sklearn.LarsCV", _LARS_CV, alpha="alpha_"),
    _LOGISTIC.tuned(
        "sklearn.LogisticRegressionCV",
        "Cs cv l1_ratios scoring use_legacy_attributes",
        C="C_",
        l1_ratio="l1_ratio_",
    ),
    _BAYES,
    _BAYES.tuned("sklearn.ARDRegression", "threshold_lambda", alpha="alpha_"),
]

_GREEDY = "it picks columns greedily; to compare it with the best subset, check it under L0() <= k"
REASONS = {
    "sklearn.OrthogonalMatchingPursuit": _GREEDY,
    "sklearn.OrthogonalMatchingPursuitCV": _GREEDY,
}
