"""A convention, and how it reads a fitted model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import InputError
from .fit import Fit, Parameters
from .reading import Reading
from .writing import Writing


class Convention(Reading, Writing):
    """What one function or class of a library minimizes. `Declaration` has the fields."""

    def fitted(self, model: Any, given: Fit) -> Fit:
        """For a model with scikit-learn's interface."""
        # A subclass may fix its parent's parameters, and then lists only the rest.
        held = [key for key in (*self.defaults, *self.required) if hasattr(model, key)]
        parameters = model.get_params() if hasattr(model, "get_params") else {}
        parameters = parameters | {key: getattr(model, key) for key in held}
        self.settings({k: v for k, v in parameters.items() if k not in self.chosen})
        if not hasattr(model, "coef_"):
            raise InputError(f"this {self.name} is not fitted; call its fit first")
        given.require_columns(getattr(model, "feature_names_in_", None))
        if hasattr(model, "classes_") and np.ndim(given.y) == 1:
            found, fitted = len(set(given.labels.tolist())), len(model.classes_)
            if found != fitted:
                raise InputError(f"y has {found} classes, but the model was fitted to {fitted}")
        coef = model.coef_.toarray() if sparse.issparse(model.coef_) else np.asarray(model.coef_)
        chosen = self.read_chosen(model)
        fit = replace(
            given,
            parameters=parameters | chosen | given.parameters,
            coef=coef,
            intercept=getattr(model, "intercept_", 0.0),
        )
        shown = " and ".join(f"{key} = {value}" for key, value in chosen.items())
        return fit.noting(f"It is judged at what it chose: {shown}.") if chosen else fit

    def read_chosen(self, model: Any) -> Parameters:
        return {key: getattr(model, attribute) for key, attribute in self.chosen.items()}

    def parts(self, fit: Fit) -> dict[str, Fit]:
        """Where each row of its answer solves a problem of its own: those, by name."""
        if not self.one_vs_rest or np.ndim(fit.coef) < 2 or len(fit.coef) < 3:
            return {}
        labels = fit.labels
        classes = np.unique(labels).tolist()
        return {f"class {c!r}": fit.row(k, (labels == c) * 1) for k, c in enumerate(classes)}
