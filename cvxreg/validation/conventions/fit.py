"""One call of a library's fit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...arithmetic.matrix import dense
from ...arithmetic.rounding import Floats
from ...display import counted
from ...errors import InputError
from ...inputs.numbers import exact_array, given_names, one_per_row, place, raw_array, to_floats

Parameters = dict[str, Any]

OTHER_COLUMNS = "X does not have the columns that the model was fitted on, in their order"


@dataclass(frozen=True)
class Fit:
    """What the library was given and, once a fitted model is read, what it found."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None
    parameters: Parameters = field(default_factory=dict)
    coef: Any = None
    intercept: Any = 0.0
    #: For the report.
    notes: tuple[str, ...] = ()
    #: For the report of a failure.
    caveat: str = ""
    #: Why this may not be what the library minimized. A failure is then refused, with this reason.
    doubt: str = ""
    #: The labels of y in the library's order, where it does not sort them as Python does.
    classes: tuple[Any, ...] | None = None

    def setting(self, **parameters: Any) -> Fit:
        return replace(self, parameters=self.parameters | parameters)

    def noting(self, note: str) -> Fit:
        return replace(self, notes=(*self.notes, note))

    def doubting(self, reason: str) -> Fit:
        return replace(self, doubt=self.doubt or reason)

    def row(self, k: int, y: Any) -> Fit:
        """Row k of the answer, as a fit of its own to this y."""
        intercepts = np.broadcast_to(np.ravel(self.intercept), len(self.coef))
        return replace(self, y=y, coef=self.coef[k], intercept=intercepts[k])

    def with_counts(self, successes: int) -> Fit:
        """From two columns of counts in y to proportions, with the trials in the weights."""
        counts = to_floats(exact_array(self.y, "y"))
        trials = counts.sum(axis=1)
        shares = counts[:, successes] / np.where(trials == 0, 1, trials)
        return replace(self, y=shares, sample_weight=trials * self.weights(len(trials)))

    def weights(self, count: int) -> Floats:
        """One float for each of the rows."""
        given = to_floats(
            exact_array(1 if self.sample_weight is None else self.sample_weight, "sample_weight")
        )
        return one_per_row(given, "sample_weight", count) if given.ndim else np.full(count, given)

    @property
    def has_one_column(self) -> bool:
        """Whether y is given, as a vector or a single column."""
        return np.ndim(self.y) == 1 or np.shape(self.y)[1:] == (1,)

    @property
    def labels(self) -> Any:
        """y as a vector."""
        y = raw_array(self.y, "y")
        return one_per_row(y, "y", len(y) if y.ndim else 1)

    @property
    def levels(self) -> tuple[Any, ...] | None:
        """The labels in the order that a pandas Categorical gives them, if y is one."""
        categories: Any = getattr(getattr(self.y, "dtype", None), "categories", None)
        if not hasattr(categories, "tolist"):
            return None
        present = set(self.labels.tolist())
        return tuple(label for label in categories.tolist() if label in present)

    def with_classes_of(self, model: Any) -> Fit:
        """Compare the labels in y with a classifier's. Other names in the same order fit alike."""
        if not (hasattr(model, "classes_") and self.has_one_column):
            return self
        found, fitted = set(self.labels.tolist()), np.ravel(model.classes_).tolist()
        if len(found) != len(fitted):
            raise InputError(
                f"y has {len(found)} classes, but the model was fitted to {len(fitted)}"
            )
        if found == set(fitted):
            return self
        return self.doubting(f"y does not have the labels that it was fitted to, {fitted!r:.60}")

    def answered_by(self, model: Any, name: str) -> Fit:
        """With the answer of a model that has scikit-learn's interface."""
        if not hasattr(model, "coef_"):
            raise InputError(f"this {name} is not fitted; call its fit first")
        self.require_columns(getattr(model, "feature_names_in_", None))
        coef, intercept = np.asarray(dense(model.coef_)), getattr(model, "intercept_", 0.0)
        return replace(self, coef=coef, intercept=intercept)

    def require_data(self, *, alone: bool = False) -> None:
        """They come `alone` for a model that takes no parameters from the caller."""
        for key in self.parameters if alone else ():
            raise InputError(f"{key!r} is not an option of check")
        if self.X is None or self.y is None:
            raise InputError("give the X and y that the model was fitted to")

    def require_width(self, columns: int) -> None:
        if columns != (fitted := self.coef.shape[-1]):
            raise InputError(f"X has {counted(columns, 'column')}, but the model has {fitted}")

    def require_columns(self, fitted: Any) -> None:
        given = given_names(self.X)
        if fitted is not None and given is not None and tuple(fitted) != given:
            raise InputError(OTHER_COLUMNS)


def mismatch(name: str, given: Any, *kept: Any) -> str:
    """How the given data differ from the model's own, unless they match one of its forms of them.

    They may differ by rounding, as when a logarithm is taken in another way.
    """
    if given is None:
        return ""
    values = to_floats(exact_array(given, name))
    values = np.squeeze(dense(values))
    reasons = []
    for own in map(np.squeeze, kept):
        if values.ndim and values.shape != own.shape:
            continue
        seen = np.broadcast_to(values, own.shape)
        rtol = 1e-7 if own.dtype == np.float32 else 1e-14
        wrong = np.argwhere(abs(seen - own) > rtol * abs(own.astype(float)).max(axis=0))
        if not len(wrong):
            return ""
        at = tuple(wrong[0].tolist())
        reasons.append(f"{place(name, at)} is {seen[at]}, but the model was fitted to {own[at]}")
    shapes = f"{name} has shape {values.shape}, but the model's has {np.squeeze(kept[0]).shape}"
    return reasons[0] if reasons else shapes
