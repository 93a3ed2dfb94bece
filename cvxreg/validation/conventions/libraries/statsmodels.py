"""statsmodels' `fit` and `fit_regularized`.

Two parameters are ours. `add_constant` says that `statsmodels.api.add_constant` is applied to X,
and `family` names the one that a GLM was made with.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ....arithmetic.rounding import ONE, nearest_float
from ....errors import InputError
from ....model.constraints import Linear
from ....model.inputs import exact_matrix, non_negative
from ....model.losses.base import Loss
from ..convention import Convention
from ..declaration import is_same
from ..fit import Fit, Parameters
from ..net import Net
from ..reading import Family
from ..tweedie import tweedie_family


class Statsmodels(Convention):
    """The intercept is a column like any other, and `alpha` may have an entry for each column."""

    def fitted(self, results: Any, given: Fit) -> Fit:
        """The model holds its data, which stands in for any that is not given."""
        if not hasattr(results, "params"):
            raise InputError(f"this {self.name} is a model; give the results of its fit")
        model = results.model
        if model.exog is None:
            raise InputError(f"the data of this {self.name} was removed; check it before that")
        if getattr(results, "regularized", False):
            self.refuse_setting("refit", True)
        own = {key: getattr(results, key) for key in ("q", "constraints") if hasattr(results, key)}
        if "alpha" in (kept := getattr(results, "mle_settings", None) or {}):
            own["alpha"] = kept["alpha"]
        elif "Regularized" in type(results).__name__ and "alpha" not in given.parameters:
            raise InputError(
                "the results of fit_regularized do not keep its parameters; give them, as in "
                "check_fitted(results, alpha=0.1, L1_wt=0.5)"
            )
        if self.family_key is not None:
            own["family"] = model.family
        weights, offset = _weights_of(model), _offset_of(model)
        is_counts = np.shape(given.y)[1:] == (2,)  # The weights have the trials already.
        return Fit(
            _design(model, given),
            model.endog if given.y is None or is_counts else given.y,
            weights if given.sample_weight is None or is_counts else given.sample_weight,
            offset if given.offset is None else given.offset,
            own | given.parameters | {"add_constant": False},
            np.asarray(results.params),
        )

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
    low, high = (
        np.ravel(x.toarray() if sparse.issparse(x) else x) for x in (loss.X.min(0), loss.X.max(0))
    )
    return bool(((low == high) & (low != 0)).any())


def _design(model: Any, given: Fit) -> Any:
    """X may leave out the model's constant."""
    if given.X is None:
        names = list(map(str, model.exog_names))
        if len(set(names)) < len(names):
            return model.exog
        return np.rec.fromarrays(model.exog.T, dtype=[(name, float) for name in names])
    X, names, place = exact_matrix(given.X, "X"), list(model.exog_names), model.data.const_idx
    is_short = place is not None and X.shape[1] == len(names) - 1
    if X.shape[1] + is_short != len(names):
        raise InputError(
            f"X has {X.shape[1]} columns, but the model has {len(names)}; "
            "leave X and y out to use the model's own"
        )
    if model.data.row_labels is not None:
        given.require_columns([x for j, x in enumerate(names) if not (is_short and j == place)])
    if not is_short:
        return given.X
    return np.insert(
        X.toarray() if sparse.issparse(X) else X, int(place), model.exog[0, place], axis=1
    )


def _weights_of(model: Any) -> Any:
    weights = np.ones(len(model.exog))
    for name in ("iweights", "n_trials") if hasattr(model, "iweights") else ("weights",):
        weights = weights * getattr(model, name, 1.0)
    return None if (weights == 1).all() else weights


def _offset_of(model: Any) -> Any:
    """The exposure is kept as its logarithm."""
    parts = [getattr(model, name, None) for name in ("offset", "exposure")]
    offset = getattr(model, "_offset_exposure", sum(x for x in parts if x is not None))
    return offset * np.ones(len(model.exog)) if np.any(offset) else None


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
        return replace(fit, coef=np.insert(fit.coef.T, 0, 0.0, axis=0))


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
