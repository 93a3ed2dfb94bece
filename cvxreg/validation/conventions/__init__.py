"""Translate between our problems and other libraries' parameters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...arithmetic.deadline import no_time_limit
from ...errors import InputError
from ...model.inputs import given_names
from ...model.losses.logistic import LogisticLoss
from ...model.losses.squared import SquaredLoss
from ...problem import Problem
from ..checking import check, require_problem
from ..clock import clock
from ..report import Report
from .base import Convention, Net, is_same
from .libraries import LIBRARIES

#: The names that `to_problem` and `to_parameters` take.
CONVENTIONS = tuple(LIBRARIES)

LOSSES = {"squared": SquaredLoss, "logistic": LogisticLoss}


def matching(name: Any) -> list[Convention]:
    """The convention of this name, or all those of this library. Letter case is free."""
    wanted = str(name).lower().replace("scikit-learn", "sklearn")
    found = [c for key, c in LIBRARIES.items() if f"{key.lower()}.".startswith(f"{wanted}.")]
    if not found:
        raise InputError(f"there is no convention {name!r}; there are {', '.join(CONVENTIONS)}")
    return found


def _named(name: Any) -> Convention:
    first, *others = found = matching(name)
    if others:
        raise InputError(f"{name!r} is a library; name one of {', '.join(c.name for c in found)}")
    return first


def to_problem(
    convention: str,
    X: Any,
    y: Any,
    parameters: Mapping[str, Any] | None = None,
    *,
    sample_weight: Any = None,
    **more: Any,
) -> Problem:
    """The problem that a library solves, given its parameters as a mapping or as keywords.

    A parameter that is left out has the library's default. Where the library penalizes its
    intercept, the problem has none, and its column 0 is a column of ones.
    """
    rules = _named(convention)
    if parameters is not None and not isinstance(parameters, Mapping):
        raise InputError(f"parameters must be a mapping from names to values, not {parameters!r}")
    settings = rules.settings({**(parameters or {}), **more})
    intercept = rules.has_intercept(settings)
    loss = LOSSES[rules.loss_kind(settings)](X, y, intercept=intercept, sample_weight=sample_weight)
    return rules.read(loss, settings).problem()


def to_parameters(convention: str, problem: Problem) -> dict[str, Any]:
    """The parameters with which a library solves the problem, given the same data and weights.

    A budget is solved for its λ. What the library cannot represent is refused by name.
    """
    rules = _named(convention)
    written = rules.write(Net.of(require_problem(problem), rules.refuse))
    for key, allowed in rules.required.items():
        if key in written and not any(is_same(written[key], value) for value in allowed):
            rules.refuse(f"a problem that needs {key}={written[key]!r}")
    return written


def check_fitted(model: Any, X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Report:
    """`check` a fitted estimator of scikit-learn, skglm, celer or glum on its training data."""
    with clock(options.pop("time_limit", None)):
        with no_time_limit():
            fitted = _problem_and_answer(model, X, y, sample_weight)
        return check(*fitted, **options)


def _problem_and_answer(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Any, Any]:
    name = f"{type(model).__module__.partition('.')[0]}.{type(model).__name__}"
    if name not in LIBRARIES:
        known = [key for key, c in LIBRARIES.items() if c.intercept_key == "fit_intercept"]
        raise InputError(f"cannot check a {name}; the estimators known are {', '.join(known)}")
    if not hasattr(model, "coef_"):
        raise InputError(f"this {name} is not fitted; call its fit first")
    if len(getattr(model, "classes_", ())) > 2:
        raise InputError(f"cannot represent {len(model.classes_)} classes; the logistic loss has 2")
    if len(model.coef_.shape) == 2 and model.coef_.shape[0] > 1:
        raise InputError(f"cannot represent {model.coef_.shape[0]} targets; fit one at a time")
    fitted, given = getattr(model, "feature_names_in_", None), given_names(X)
    if fitted is not None and given is not None and tuple(fitted) != given:
        raise InputError("X does not have the columns that the model was fitted on, in their order")
    problem = to_problem(name, X, y, model.get_params(), sample_weight=sample_weight)
    coef = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    intercept = getattr(model, "intercept_", 0.0)
    if getattr(model, "fit_intercept", False) and not problem.loss.intercept:
        coef, intercept = np.append(intercept, coef), 0.0
    return problem, coef, intercept
