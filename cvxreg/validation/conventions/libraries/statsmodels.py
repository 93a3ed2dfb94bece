"""statsmodels' `fit` and `fit_regularized`.

Two parameters are ours. `add_constant` says that `statsmodels.api.add_constant` is applied to X,
and `family` names the one that a GLM was made with.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from ....arithmetic.matrix import dense
from ....arithmetic.rounding import ONE, nearest_float
from ....errors import InputError
from ....inputs.numbers import exact_matrix, non_negative
from ....model.constraints import Linear
from ....model.losses.base import Loss
from ..convention import Convention
from ..declaration import is_same
from ..fit import Fit, Parameters, mismatch
from ..net import Net
from ..reading import Family
from ..tweedie import tweedie_family

_FORGOTTEN = (
    "the results of fit_regularized do not keep its parameters; give them all, as in "
    "check_fitted(results, alpha=0.1, L1_wt=0.5)"
)


class Statsmodels(Convention):
    """The intercept is a column like any other, and `alpha` may have an entry for each column."""

    def fitted(self, results: Any, given: Fit) -> Fit:
        """The model holds its data and is judged on them. Any that are given must be those."""
        if not hasattr(results, "params"):
            raise InputError(f"this {self.name} is a model; give the results of its fit")
        model = results.model
        if model.exog is None:
            raise InputError(f"the data of this {self.name} was removed; check it before that")
        if getattr(results, "regularized", False):
            self.refuse_setting("refit", True)
        own = {key: getattr(results, key) for key in ("q", "constraints") if hasattr(results, key)}
        doubt = ""
        if "alpha" in (kept := getattr(results, "mle_settings", None) or {}):
            own["alpha"] = kept["alpha"]
        elif "Regularized" in type(results).__name__:
            if "alpha" not in given.parameters:
                raise InputError(_FORGOTTEN)
            doubt = "" if "L1_wt" in given.parameters else _FORGOTTEN
        if self.family_key is not None:
            own["family"] = model.family
        weights, offsets = _weights_of(model), self._offsets_of(model)
        if reason := (
            _other_X(model, given)
            or _other_y(model, given)
            or mismatch("sample_weight", given.sample_weight, *weights)
            or mismatch("offset", given.offset, *offsets)
        ):
            raise InputError(f"{reason}; leave the data out to use the model's own")
        return Fit(
            _design(model),
            model.endog,
            weights[0] if (weights[0] != 1).any() else None,
            offsets[0] if offsets[0].any() else None,
            own | given.parameters | {"add_constant": False},
            np.asarray(results.params),
            doubt=doubt,
        )

    def _offsets_of(self, model: Any) -> list[Any]:
        """The whole offset, and then its parts. The exposure is kept as its logarithm."""
        # Logit stores an exposure, and never uses it.
        names = ("offset", "exposure") if "poisson" in self.selectors else ("offset",)
        parts = [x for name in names if (x := getattr(model, name, None)) is not None]
        return [sum(parts, np.zeros(len(model.exog))), *parts]

    def read(self, loss: Loss, settings: Parameters) -> Net:
        alpha = constant = settings.get("alpha", 0)
        is_added = np.shape(alpha) == (loss.n_columns + 1,)
        if loss.intercept and not is_added and _has_constant(loss):  # add_constant then adds none.
            loss = loss.replace(intercept=False)
        if loss.intercept and np.ndim(alpha):
            if not is_added:
                raise InputError(f"alpha needs {loss.n_columns + 1} entries, the constant's first")
            constant, *alpha = alpha
        net = super().read(loss, settings | {"alpha": alpha})
        if (held := settings.get("constraints")) is not None:
            if loss.intercept or not hasattr(held, "coefs"):
                self.refuse_setting("constraints", held)
            limits = np.ravel(held.constants)
            net = replace(net, linear=(Linear(np.asarray(held.coefs), limits, limits),))
        if not loss.intercept:
            return net
        (first, second), ratio = self.units(loss, settings), self.read_ratio(settings)
        strength = non_negative(constant, "alpha")
        return net.with_penalized_intercept(
            first * strength * ratio, second * strength * (1 - ratio)
        )

    def read_strength(self, settings: Parameters) -> fmpq:
        # `alpha` is read as the weights.
        return super().read_strength(settings) if self.weights_key is None else ONE

    def write_strength(self, l1: list[fmpq], l2: list[fmpq]) -> Parameters:
        totals = [nearest_float(a + b) for a, b in zip(l1, l2, strict=True)]
        written = super().write_strength(l1, l2)
        return written and written | {"alpha": np.array(totals)}

    def write(self, net: Net) -> Parameters:
        written = super().write(net)
        if written.pop("add_constant") and "alpha" in written:
            written["alpha"] = np.append(0.0, written["alpha"])
        return written


def _has_constant(loss: Loss) -> bool:
    if not loss.has_rows:
        return False
    low, high = (np.ravel(dense(x)) for x in (loss.X.min(0), loss.X.max(0)))
    return bool(((low == high) & (low != 0)).any())


def _design(model: Any) -> Any:
    names = list(map(str, model.exog_names))
    if len(set(names)) < len(names):
        return model.exog
    return np.rec.fromarrays(model.exog.T, dtype=[(name, float) for name in names])


def _other_X(model: Any, given: Fit) -> str:
    """X may leave out the model's constant."""
    if given.X is None:
        return ""
    X, columns = exact_matrix(given.X, "X"), list(range(model.exog.shape[1]))
    if model.data.const_idx is not None and X.shape[1] == len(columns) - 1:
        del columns[int(model.data.const_idx)]
    if X.shape[1] != len(columns):
        return f"X has {X.shape[1]} columns, but the model has {len(columns)}"
    reason = mismatch("X", X, model.exog[:, columns])
    # The same numbers may go by other names, as "const" and "Intercept" do.
    if reason and model.data.row_labels is not None:
        given.require_columns([str(model.exog_names[j]) for j in columns])
    return reason


def _other_y(model: Any, given: Fit) -> str:
    """A formula and MNLogit turn labels into a column for each class, in an order of their own."""
    columns = model.data.endog
    is_labels = given.has_one_column and len(given.labels) == len(columns)
    if not (is_labels and _is_one_class_each(columns)):
        return mismatch("y", given.y, model.endog, columns)
    pairs = set(zip(given.labels.tolist(), columns.argmax(axis=1), strict=True))
    if all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)):
        return ""
    return "y does not put the rows in the classes that the model was fitted to"


def _is_one_class_each(Y: Any) -> bool:
    return Y.ndim == 2 and bool(np.isin(Y, (0, 1)).all() and (Y.sum(axis=1) == 1).all())


def _weights_of(model: Any) -> list[Any]:
    """The whole weights, and then those of their factors that are not all 1."""
    ones = np.ones(len(model.exog))
    if not hasattr(model, "iweights"):
        return [ones * getattr(model, "weights", 1.0)]
    parts = model.freq_weights, model.var_weights, model.iweights, model.n_trials
    return [model.iweights * model.n_trials, *(ones * x for x in parts if np.any(x != 1))]


class GLM(Statsmodels):
    def read_family(self, settings: Parameters) -> Family:
        family = settings["family"]
        if isinstance(family, str):
            return super().read_family(settings | {"family": family.lower()})
        name, link = type(family).__name__, type(getattr(family, "link", None)).__name__.lower()
        if name == "Tweedie":
            found = tweedie_family(self, "var_power", family.var_power)
        else:
            found = super().read_family(settings | {"family": name.lower()})
        if link != {"squared": "identity", "logistic": "logit"}.get(found[0][0], "log"):
            self.refuse_setting("link", link)
        return found

    def read_loss(self, fit: Fit, settings: Parameters) -> Loss:
        is_counts = np.shape(fit.y)[1:] == (2,) and "binomial" in self.read_family(settings)[0]
        return super().read_loss(fit.with_counts(0) if is_counts else fit, settings)

    def read(self, loss: Loss, settings: Parameters) -> Net:
        net = super().read(loss, settings)
        if is_same(settings["L1_wt"], 0) and any(net.l2) and _has_scale(loss):
            raise InputError(f"cannot represent {self.name}'s L1_wt=0: {_SCALE}")
        return net

    def write(self, net: Net) -> Parameters:
        written = super().write(net)
        written = {key: written[key] for key in ("alpha", "L1_wt")}  # The rest is the model's.
        if written["L1_wt"] == 0 and any(net.l2) and _has_scale(net.loss):
            self.refuse(f"an L2 penalty alone: {_SCALE}")
        return written


_SCALE = "it then divides this family's loss by a scale that it keeps estimating"


def _has_scale(loss: Loss) -> bool:
    return loss.kind in ("squared", "gamma", "tweedie")


class Logit(Statsmodels):
    """For proportions its gradient is the binomial loss's and its value is not. L1 uses both."""

    def read(self, loss: Loss, settings: Parameters) -> Net:
        return self._without_proportions(super().read(loss, settings))

    def write(self, net: Net) -> Parameters:
        return super().write(self._without_proportions(net))

    def _without_proportions(self, net: Net) -> Net:
        if any(net.l1) and net.loss.kind == "binomial":
            self.refuse("a penalty with proportions in y; use GLM")
        return net


class MNLogit(Statsmodels):
    """The first class has coefficients of 0, and each of the others a column in `params`."""

    def fitted(self, results: Any, given: Fit) -> Fit:
        fit = super().fitted(results, given)
        if not _is_one_class_each(results.model.wendog):
            raise InputError(f"cannot check a {self.name} whose y holds proportions or counts")
        classes = tuple(results.model._ynames_map.values())
        coef = np.insert(fit.coef.T, 0, 0.0, axis=0)
        return replace(fit, y=[classes[k] for k in fit.y], classes=classes, coef=coef)

    def read_loss(self, fit: Fit, settings: Parameters) -> Loss:
        return super().read_loss(replace(fit, classes=fit.classes or fit.levels), settings)


_NET = {"alpha": 0.0, "L1_wt": 1.0, "add_constant": False, "constraints": None}
_L1 = {"alpha": 0.0, "add_constant": False, "constraints": None}
_SLSQP = "acc auto_trim_tol disp maxiter qc_tol qc_verbose size_trim_tol start_params trim_mode"
_SOLVER = f"{_SLSQP} check_step cnvrg_tol opt_method zero_tol"

_OLS = Statsmodels(
    "statsmodels.OLS",
    "squared",
    _NET,
    _SOLVER,
    ratio="L1_wt",
    intercept="add_constant",
    weights_key="alpha",
    takes="",
    required={"method": ("elastic_net",), "refit": (False,), "profile_scale": (False,)},
)
_POISSON = Statsmodels(
    "statsmodels.Poisson",
    "poisson",
    _L1,
    _SLSQP,
    reduction="sum",
    ratio=1,
    intercept="add_constant",
    weights_key="alpha",
    takes="offset",
    required={"method": ("l1", "l1_cvxopt_cp")},
)
_UNPENALIZED: Parameters = {
    "strength_key": None,
    "ratio": 0,
    "intercept": "add_constant",
    "takes": "",
}

CONVENTIONS = [
    _OLS,
    replace(_OLS, name="statsmodels.WLS", takes="sample_weight"),
    Logit(**vars(replace(_POISSON, name="statsmodels.Logit", losses="logistic binomial"))),
    _POISSON,
    GLM(
        "statsmodels.GLM",
        {"logistic": ("binomial",), "squared": ("gaussian",)}
        | {name: (name,) for name in ("binomial", "poisson", "gamma")}
        | {"tweedie": ("tweedie",)},
        _NET | {"family": "binomial", "var_power": 1.5},
        _SOLVER,
        reduction="rows",
        ratio="L1_wt",
        intercept="add_constant",
        family_key="family",
        loss_keys={"power": "var_power"},
        weights_key="alpha",
        takes="sample_weight offset",
        required={"method": ("elastic_net", "l1_slsqp"), "refit": (False,)},
    ),
    Statsmodels(
        "statsmodels.QuantReg",
        "quantile",
        {"q": 0.5, "add_constant": False},
        "bandwidth kernel max_iter p_tol vcov",
        loss_keys={"quantile": "q"},
        caveat="QuantReg smooths residuals below 1e-6, and so only comes near the minimizer.",
        **_UNPENALIZED,
    ),
    MNLogit(
        "statsmodels.MNLogit",
        "multinomial",
        {"add_constant": False},
        "disp maxiter method start_params tol",
        required={"alpha": (0,)},  # A penalty would leave the first class out.
        **_UNPENALIZED,
    ),
]

REASONS = {
    "statsmodels.RLM": "it fits a scale too; at that scale, HuberT's problem is HuberLoss(X, y, "
    "threshold=t * scale)",
}
