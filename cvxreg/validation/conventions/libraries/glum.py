"""glum's generalized linear models."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ....arithmetic.rounding import ONE, nearest_float, rational
from ....errors import InputError
from ....inputs.numbers import is_frame
from ....model.constraints import Bounds, Linear
from ....model.layout import Layout
from ....model.losses.base import Loss
from ....model.regularizers.l2 import L2
from ....model.terms import Penalty
from ...diagnosis.stationarity import limits_of
from ..convention import Convention
from ..declaration import is_same
from ..fit import OTHER_COLUMNS, Fit, Parameters, mismatch
from ..net import Net, per_column
from ..quadratic_form import matrix_of, square_root
from ..reading import Family
from ..tweedie import tweedie_family, tweedie_power

#: A column with a smaller standard deviation is not scaled.
_LEAST_DEVIATION = 1e-7


class Glum(Convention):
    """Each of its two penalties has weights of its own, and those of the second may be a matrix."""

    def settings(self, given: Mapping[str, Any]) -> Parameters:
        settings = super().settings(given)
        for key, suffix in (("family", "Distribution"), ("link", "Link")):
            value = settings[key]
            if type(value).__module__.startswith("glum."):
                name = type(value).__name__.removesuffix(suffix).lower()
                settings[key] = f"tweedie({value.power})" if name == "tweedie" else name
        return settings | ({"alpha": 0} if settings["alpha"] is None else {})

    def read_family(self, settings: Parameters) -> Family:
        if found := re.fullmatch(r"tweedie\s?\(\s*(-?\d+\.?\d*)\s*\)", str(settings["family"])):
            names, arguments = tweedie_family(self, "Tweedie power", float(found[1]))
        else:
            names, _ = super().read_family(settings)
            arguments = {"power": 1.5} if names == ["tweedie"] else {}
        link = {"squared": "identity", "logistic": "logit"}.get(names[0], "log")
        if settings["link"] not in ("auto", None, link):
            self.refuse_setting("link", settings["link"])
        return names, arguments

    def fitted(self, model: Any, given: Fit) -> Fit:
        # It has expanded any formula and categories by now, and says how.
        expanded = replace(self, required={}, ignored=" ".join([self.ignored, *self.required]))
        fit = Convention.fitted(expanded, model, replace(given, X=None))
        fit = replace(fit, X=given.X).setting(formula=None, monotonic_constraints=None)
        if getattr(model, "alpha_search", False) and not self.chosen:
            alpha = model._alphas[-1]
            fit = fit.setting(alpha=alpha, alpha_search=False)
            fit = fit.noting(f"It is judged at the end of its path: alpha = {alpha}.")
        if getattr(model, "monotonic_constraints", None) is not None:
            A, b = model._resolve_monotonic_constraints()
            fit = fit.setting(A_ineq=A, b_ineq=b)
        return _expanded(model, fit) if is_frame(given.X) else replace(fit, X=_plain(given.X))

    def read_weights(self, net: Net, settings: Parameters) -> Net:
        loss, operators = net.loss, []
        P1, P2 = (None if is_same(settings[k], "identity") else settings[k] for k in ("P1", "P2"))
        is_matrix, scales = np.ndim(settings["P2"]) == 2, [ONE] * loss.n_columns
        if net.standardize and (is_matrix or _has_unscaled(loss)):
            deviations = loss.standard_deviations
            scales = list(map(rational, np.where(deviations < _LEAST_DEVIATION, 1.0, deviations)))
            net = replace(net, standardize=False)
        if is_matrix:
            D = square_root(P2, loss.n_columns, "P2")
            D = D * np.array(scales, dtype=D.dtype)
            operators, P2 = [Penalty(net.l2[0], L2(operator=D))] if net.l2[0] else [], 0
        first, second = per_column(loss.names, P1, "P1"), per_column(loss.names, P2, "P2")
        return replace(
            net,
            l1=[net.l1[0] * w * s for w, s in zip(first, scales, strict=True)],
            l2=[net.l2[0] * w * s * s for w, s in zip(second, scales, strict=True)],
            operators=tuple(operators),
        )

    def read(self, loss: Loss, settings: Parameters) -> Net:
        net, A, b = super().read(loss, settings), settings["A_ineq"], settings["b_ineq"]
        if (A is None) != (b is None):
            raise InputError(f"{self.name} takes A_ineq and b_ineq together")
        return net if A is None else replace(net, linear=(Linear(np.asarray(A), upper=b),))

    def write_family(self, loss: Loss) -> Parameters:
        written = super().write_family(loss)
        return {"family": f"tweedie({tweedie_power(loss)})"} if loss.parameters else written

    def write(self, net: Net) -> Parameters:
        if net.operators or not net.loss.intercept or _has_unscaled(net.loss):
            net = net.unstandardized()
        return super().write(net)

    def write_penalties(self, net: Net, settings: Parameters) -> Parameters:
        if not net.operators:
            return super().write_penalties(net, settings)
        lam = max(penalty.exact_lam for penalty in net.operators)
        scalar = replace(net, l2=[lam] * len(net.l2), operators=())
        return super().write_penalties(scalar, settings) | {"P2": matrix_of(net, lam)}

    def write_strength(self, l1: list[fmpq], l2: list[fmpq]) -> Parameters:
        written = super().write_strength([max(l1)], [max(l2)])
        for key, amounts in (("P1", l1), ("P2", l2)):
            if len(set(amounts)) > 1:
                written[key] = np.array([nearest_float(x / max(amounts)) for x in amounts])
        return written

    def write_constraints(self, net: Net) -> Parameters:
        """It takes bounds or inequalities, so with both the bounds become inequalities."""
        if not net.linear:
            return super().write_constraints(net)
        if any(net.l1):
            self.refuse("a Linear constraint together with an L1 penalty")
        layout = Layout(net.loss.names, False)
        parts = [limits_of(c, layout) for c in (*net.linear, Bounds(net.lower, net.upper))]
        A = np.vstack([np.kron(A.toarray(), [[-1], [1]]) for A, _, _ in parts])
        b = np.concatenate([np.column_stack([-low, high]).ravel() for _, low, high in parts])
        return {"A_ineq": A[b < math.inf], "b_ineq": b[b < math.inf]} if b.min() < math.inf else {}


def _expanded(model: Any, fit: Fit) -> Fit:
    """With the columns that it made of a frame."""
    frame = fit.X
    convert = getattr(model, "_convert_from_df", None) or model._convert_from_pandas
    if hasattr(model, "y_model_spec_"):
        y = _converted(model.y_model_spec_.get_model_matrix, frame).toarray()
        if reason := mismatch("y", fit.y, y):
            raise InputError(f"{reason}; leave y out to use the formula's")
        fit = replace(fit, y=y)
    if hasattr(model, "X_model_spec_"):
        return replace(fit, X=_plain(_converted(convert, frame)))
    columns, terms = list(map(str, frame.columns)), list(map(str, model.term_names_))
    if terms == list(map(str, model.feature_names_)) == columns or terms[0] == "_col_0":
        return fit
    # It drops a column of text, and has a term for each level of a category.
    if [name for name in columns if name in terms] != list(dict.fromkeys(terms)):
        raise InputError(OTHER_COLUMNS)
    for key in ("P1", "P2"):  # One weight for a category stands for all its levels.
        if np.shape(value := fit.parameters[key]) == (len(columns),) != (len(terms),):
            fit = fit.setting(**{key: np.asarray(value)[list(map(columns.index, terms))]})
    return replace(fit, X=_plain(_converted(convert, frame)))


def _converted(convert: Callable[[Any], Any], frame: Any) -> Any:
    try:
        return convert(frame)
    except Exception as error:  # glum, tabmat and formulaic each have their own kinds.
        raise InputError(f"glum cannot make the model's columns from X: {error}") from error


def _plain(X: Any) -> Any:
    """From tabmat's matrices, whose categories stay sparse."""
    if not X.__class__.__module__.startswith("tabmat."):  # A formula wraps them in a proxy.
        return X
    if not hasattr(X, "matrices"):
        return X.tocsr() if hasattr(X, "tocsr") else X.toarray()
    blocks = sparse.hstack([sparse.csc_array(_plain(part)) for part in X.matrices], format="csc")
    return blocks[:, np.argsort(np.concatenate(X.indices))]


def _has_unscaled(loss: Loss) -> bool:
    return bool(loss.standard_deviations.min() < _LEAST_DEVIATION)


_GLUM = Glum(
    "glum.GeneralizedLinearRegressor",
    {
        "squared": ("normal", "gaussian"),
        "logistic": ("binomial",),
        "binomial": ("binomial",),
        "poisson": ("poisson",),
        "gamma": ("gamma",),
        "tweedie": ("tweedie",),
    },
    {"l1_ratio": 0.0, "family": "normal", "link": "auto", "P1": "identity", "P2": "identity"}
    | {"fit_intercept": True, "scale_predictors": False}
    | dict.fromkeys(("alpha", "lower_bounds", "upper_bounds", "A_ineq", "b_ineq")),
    "alphas cat_missing_method cat_missing_name categorical_format check_input copy_X "
    "drop_first expected_information force_all_finite gradient_tol hessian_approx "
    "interaction_separator max_inner_iter max_iter min_alpha min_alpha_ratio n_alphas "
    "random_state robust selection solver start_params step_size_tol verbose warm_start",
    family_key="family",
    standardize_key="scale_predictors",
    bounds_keys=("lower_bounds", "upper_bounds"),
    takes="sample_weight offset",
    required={"alpha_search": (False,), "formula": (None,), "monotonic_constraints": (None,)},
)

CONVENTIONS = [
    _GLUM,
    _GLUM.tuned(f"{_GLUM.name}CV", "cv n_jobs", alpha="alpha_", l1_ratio="l1_ratio_"),
]
