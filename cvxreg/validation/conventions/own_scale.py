"""Models that fit a scale along with their coefficients: Huber's, and the square-root lasso.

The true scale is proved first. At that scale the coefficients minimize a problem of named terms,
and they are judged on it as any others are.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ...arithmetic.real import closest
from ...errors import InputError
from ...inputs.numbers import non_negative, non_negative_float
from ...model.losses.base import Loss
from ...model.losses.huber import HuberLoss
from ...model.losses.squared import SquaredLoss
from ...model.regularizers.l1 import L1
from ...model.regularizers.l2 import L2
from ...problem import Problem
from ...program.applying import paired
from ...program.atoms.perspective import OverScale
from ...program.function import squared_norm
from ...program.nodes import indices
from ...program.reader import Reader
from ...program.reading import read
from ...solving.clock import refusing, solving
from ...solving.programs import Names, answer_of
from ..check_answer import check
from ..report import Report
from .fit import Fit

#: scikit-learn keeps its scale at least so large.
_LEAST_SCALE = 10 * np.finfo(float).eps
_LOOSENING = ("objective_rtol", "objective_atol", "decimals", "significant")


class OwnScale(NamedTuple):
    """`posed` proves the scale, and gives it with the problem at that scale."""

    posed: Callable[[], tuple[float, Problem]]
    #: The model's own, if it keeps one.
    scale: float | None = None

    def check(self, fit: Fit, **options: Any) -> Report:
        with solving(None), refusing():
            scale, problem = self.posed()
        report = check(problem, fit.coef, fit.intercept, **options)
        notes = [f"It is judged at the true scale, {scale!r}."]
        # A scale that has collapsed is no unit for its own error.
        unit = scale if scale > _LEAST_SCALE else float(np.std(problem.loss.y)) or 1.0
        error = 0.0 if self.scale is None else abs(self.scale - scale) / unit
        # A verdict on the objective alone, or on printed digits, leaves the scale out.
        is_loose = any(options.get(key) is not None for key in _LOOSENING)
        if not (error <= report.rtol or is_loose):
            notes.append(f"Its own scale is {self.scale!r}, with a relative error of {error:.1e}.")
            report = replace(report, passed=False, error=max(report.error, error))
        return replace(report, notes=(*notes, *report.notes))


def _residuals(loss: Loss) -> tuple[cp.Variable, cp.Expression]:
    coef = cp.Variable(loss.n_columns)
    return coef, loss.X @ coef - loss.y + (cp.Variable() if loss.intercept else 0)


def _loss_of(model: Any, fit: Fit) -> Loss:
    """An estimator's data, as a squared loss."""
    fit.require_data(alone=True)
    if fit.offset is not None:
        raise InputError(f"{type(model).__name__} takes no offset")
    loss = SquaredLoss(fit.X, fit.y, intercept=bool(getattr(model, "fit_intercept", False)))
    fit.require_width(loss.n_columns)
    return loss


def _huber(model: Any, fit: Fit) -> tuple[OwnScale, Fit]:
    """Σ w·(σ + σ·huber(r/σ, ε)) + α·‖coef‖², which times σ is the named problem."""
    loss = _loss_of(model, fit)
    epsilon, alpha = (non_negative(getattr(model, key), key) for key in ("epsilon", "alpha"))

    def posed() -> tuple[float, Problem]:
        (coef, residuals), scale = _residuals(loss), cp.Variable(nonneg=True)
        weights = fit.weights(loss.n_rows)
        # Not every version of CVXPY has Huber's function over a scale, so that term is added here.
        rest = (
            cp.sum(cp.multiply(weights, scale))
            + float(alpha) * cp.sum_squares(coef)
            + 0 * residuals[0]
        )
        problem = cp.Problem(cp.Minimize(rest))
        reader = Reader(problem.variables())
        rows = reader.value(residuals), reader.value(scale, residuals.shape)
        norm = squared_norm(range(reader.size))
        terms = paired(OverScale(epsilon), *rows).times(weights).totals(indices((1, loss.n_rows)))
        program, (term,) = read(problem, reader, [norm]).program, reader.functions(terms)
        answer = answer_of(replace(program, cost=program.cost + term), Names())
        found = max(float(answer.floats[reader.firsts[scale.id]]), _LEAST_SCALE)
        options = {"intercept": loss.intercept, "sample_weight": fit.sample_weight}
        own = HuberLoss(fit.X, fit.y, float(epsilon) * found, **options)
        return found, Problem(own + float(alpha) * found * L2())

    return OwnScale(posed, float(model.scale_)), fit


def _root_lasso(loss: Loss, strength: float) -> OwnScale:
    """‖r‖ + strength·‖coef‖₁. Its scale is ‖r‖."""

    def posed() -> tuple[float, Problem]:
        coef, residuals = _residuals(loss)
        size = cp.norm(residuals)
        problem = cp.Problem(cp.Minimize(size + strength * cp.norm1(coef)))
        answer = answer_of(read(problem).program, Names())
        if not (found := closest(answer.measure(Reader(problem.variables()).function(size)))):
            raise InputError(
                "this square-root lasso fits y exactly, so it has no scale; write it in CVXPY, "
                "and pass that problem to check"
            )
        return found, Problem(loss + 2 * strength * found * L1())

    return OwnScale(posed)


def _of_skglm(model: Any, fit: Fit) -> tuple[OwnScale, Fit]:
    if fit.sample_weight is not None:
        raise InputError("skglm.SqrtLasso takes no sample_weight")
    return _root_lasso(_loss_of(model, fit), non_negative_float(model.alpha, "alpha")), fit


#: By each estimator's name, what reads it.
ESTIMATORS = {"sklearn.HuberRegressor": _huber, "skglm.SqrtLasso": _of_skglm}


def of_statsmodels(fit: Fit) -> tuple[OwnScale, Fit]:
    """`OLS.fit_regularized(method="sqrt_lasso")` minimizes ‖r‖/√n + α·‖coef‖₁/n."""
    if fit.parameters.get("refit") or fit.sample_weight is not None:
        raise InputError("cannot check a square-root lasso with refit=True, or with weights")
    loss = SquaredLoss(fit.X, fit.y, intercept=False)
    strength = float(non_negative(fit.parameters["alpha"], "alpha")) / math.sqrt(loss.n_rows)
    return _root_lasso(loss, strength), replace(fit, doubt="")
