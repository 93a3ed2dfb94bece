"""How scikit-learn's estimators depart from a plain `Convention`. `scikit_learn` lists them."""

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
