"""Check a fitted model against the problem that its own parameters state."""

from __future__ import annotations

import copy
import inspect
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import InputError
from ...inputs.dask_data import loaded_together
from ...limits.deadline import no_time_limit
from ...problem import Problem
from ...saving.fingerprint import fingerprint
from ...solving.clock import clock
from ..check_answer import check, shows_keywords_of_check
from ..report import Report
from . import own_scale
from .convention import Convention
from .fit import Fit
from .libraries import LIBRARIES, REASONS
from .own_scale import OwnScale
from .translation import named
from .versions import require_understood

_PACKAGES = {name.partition(".")[0] for name in LIBRARIES}
_FLOAT32 = "It was fitted in float32, which holds about 7 digits; rtol=1e-4 suits that."
_OTHER_DATA = "an earlier step gives other data in a fit than afterwards, as TargetEncoder does"
_SINGULAR = (
    "the problem is singular but for rounding, as when a column is a sum of others, and each "
    "library has its own threshold for treating it as singular; leave such a column out"
)


@shows_keywords_of_check
def check_fitted(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    convention: str | Convention | None = None,
    **parameters: Any,
) -> Report:
    """Read the problem that a fitted model states in its parameters, and `check` its coefficients.

    Parameters
    ----------
    model : fitted model
        An estimator of scikit-learn, skglm, celer, glum or cvxreg, the results of a statsmodels
        fit, or anything with `coef_` that follows `convention`. Of a `Pipeline`, the last step is
        judged on the data that the earlier steps give it.
    X, y, sample_weight, offset
        The data that it was fitted to. The results of statsmodels hold their own.
    convention : str or Convention, optional
        What the model minimizes. By default this follows from its class.
    rtol, decimals, significant, objective_rtol, objective_atol, diagnose, time_limit
        As for `check`.
    **parameters
        The library's own parameters, for a model that does not keep them.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If the fit does not pass, and there is reason to doubt that the library solved this problem
        on these data. The message gives the reason.

    Examples
    --------
    >>> import cvxreg as cr
    >>> from sklearn.linear_model import Ridge
    >>> X, y = [[0], [1], [2]], [1, 3, 5]
    >>> cr.validation.check_fitted(Ridge(alpha=2).fit(X, y), X, y).passed
    True
    """
    data = loaded_together(X=X, y=y, sample_weight=sample_weight, offset=offset)
    keywords = inspect.signature(check).parameters
    options = {key: parameters.pop(key) for key in list(parameters) if key in keywords}
    with clock(options.pop("time_limit", None)):
        with no_time_limit():
            given = replace(Fit(*data), parameters=parameters)
            parts = _problems(_best(model), given, convention)
        reports = {
            name: problem.check(fit, **options)
            if isinstance(problem, OwnScale)
            else check(problem, fit.coef, fit.intercept, **options)
            for name, (problem, fit) in parts.items()
        }
    name = max(reports, key=lambda name: (not reports[name].passed, reports[name].error))
    report, fit = reports[name], parts[name][1]
    if report.expected_digits == 0:
        fit = fit.doubting(_SINGULAR)
    if fit.doubt and not report.passed:
        raise InputError(f"cannot tell what this {type(model).__name__} minimized: {fit.doubt}")
    if len(parts) > 1:
        fit = fit.noting(f"It solves {len(parts)} problems; this is the worst, that of {name}.")
    caveat = _FLOAT32 if fit.coef.dtype == np.float32 else fit.caveat
    if caveat and not report.passed:
        fit = fit.noting(caveat)
    return replace(report, notes=(*fit.notes, *report.notes))


def _best(model: Any) -> Any:
    """The estimator that a search chose, with the search's own answer if it keeps one."""
    if not hasattr(model, "best_estimator_"):
        return model
    best = copy.copy(model.best_estimator_)
    vars(best).update({k: v for k, v in vars(model).items() if k in ("coef_", "intercept_")})
    return best


def _problems(model: Any, given: Fit, convention: Any) -> dict[str, tuple[Problem | OwnScale, Fit]]:
    """By name, or under "" if there is just one."""
    if hasattr(model, "named_steps"):
        return _problems(_best(model[-1]), _transformed(model[:-1], given), convention)
    if convention is None and hasattr(model, "_problem_on"):
        return {"": _of_our_own(model, given)}
    if hasattr(model, "label_binarizer_") and hasattr(model, "estimators_"):
        return _one_against_the_rest(model, given, convention)
    if convention is None and (name := _names_of(model)[0]) in own_scale.ESTIMATORS:
        require_understood(name.partition(".")[0])
        return {"": own_scale.ESTIMATORS[name](model, given.answered_by(model, name))}
    rules = _convention_of(model) if convention is None else named(convention)
    fit = replace(rules.fitted(model, given), caveat=rules.caveat)
    fit.require_data()
    if rules.name == "statsmodels.OLS" and fit.parameters.get("method") == "sqrt_lasso":
        return {"": own_scale.of_statsmodels(fit)}
    found: dict[str, tuple[Problem | OwnScale, Fit]] = {}
    for name, part in (rules.parts(fit) or {"": fit}).items():
        problem = rules.problem(part)
        has_ones = rules.has_intercept(rules.settings(part.parameters)) > problem.loss.intercept
        part.require_width(problem.loss.n_columns - has_ones)
        if has_ones:
            rows = np.atleast_2d(part.coef)  # The intercept is penalized, as column 0.
            part = replace(part, coef=np.insert(rows, 0, part.intercept, axis=1), intercept=0.0)
        found[name] = problem, part
    return found


def _transformed(steps: Any, given: Fit) -> Fit:
    """With X as these steps of a pipeline pass it on. Some steps overwrite what they are given."""
    given.require_data()
    if not len(steps):
        return given
    if any(hasattr(step, "fit_resample") for step in steps):
        raise InputError("the pipeline resamples its rows; check its last step on those rows")
    try:
        X, again = steps.transform(copy.deepcopy(given.X)), copy.deepcopy(steps)
        both = (
            again.fit_transform(copy.deepcopy(given.X), given.y),
            again.transform(copy.deepcopy(given.X)),
        )
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"the pipeline's earlier steps cannot transform X: {error}") from None
    seen, later = (each if sparse.issparse(each) else np.asarray(each) for each in both)
    if seen.dtype.kind == "f" and abs(seen - later).max() > 1e-9 * abs(seen).max():
        given = given.doubting(_OTHER_DATA)
    return replace(given, X=X)


def _one_against_the_rest(
    model: Any, given: Fit, convention: Any
) -> dict[str, tuple[Problem | OwnScale, Fit]]:
    """scikit-learn's OneVsRestClassifier. With two classes it has one estimator, the second's."""
    given.require_data()
    if doubt := given.with_classes_of(model).doubt:  # Its binarizer knows no other labels.
        raise InputError(doubt)
    columns = model.label_binarizer_.transform(given.y).toarray().T
    labels = model.classes_.tolist()[-len(columns) :]
    return {
        f"class {label!r}": _problems(_best(each), replace(given, y=y), convention)[""]
        for label, each, y in zip(labels, model.estimators_, columns, strict=True)
    }


def _of_our_own(model: Any, given: Fit) -> tuple[Problem, Fit]:
    fit = given.answered_by(model, type(model).__name__)
    fit.require_data(alone=True)
    problem = model._problem_on(fit.X, fit.y, fit.sample_weight, fit.offset)
    if fingerprint(problem.loss) != model.solution_.description.data_hash:
        fit = fit.doubting("X, y, sample_weight or offset is not what it was fitted to")
    return problem, fit


def _names_of(model: Any) -> tuple[str, str]:
    """That of the nearest ancestor that a known library defines, and that of its own class."""
    owner = model.model if hasattr(model, "params") and hasattr(model, "model") else model
    classes = [c for c in type(owner).__mro__ if c is type(owner) or hasattr(c, "fit")]
    names = [f"{c.__module__.partition('.')[0]}.{c.__name__}" for c in classes]
    return next((x for x in names if x.partition(".")[0] in _PACKAGES), names[0]), names[0]


def _convention_of(model: Any) -> Convention:
    """A library's own subclasses need their own."""
    name, own = _names_of(model)
    library = name.partition(".")[0]
    if name in LIBRARIES:
        require_understood(library)
        return LIBRARIES[name]
    known = [key.partition(".")[2] for key in LIBRARIES if key.startswith(f"{library}.")]
    hint = f"of {library}, the models known are {', '.join(known)}"
    if name != own or not known:
        hint = "say what it minimizes, with convention="
    raise InputError(f"cannot check a {own}: {REASONS.get(name, hint)}")
