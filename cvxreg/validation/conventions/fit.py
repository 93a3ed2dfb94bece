"""One call of a library's fit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...arithmetic.rounding import Floats
from ...errors import InputError
from ...model.inputs import exact_array, given_names, one_per_row, raw_array, to_floats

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

    def setting(self, **parameters: Any) -> Fit:
        return replace(self, parameters=self.parameters | parameters)

    def noting(self, note: str) -> Fit:
        return replace(self, notes=(*self.notes, note))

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
    def labels(self) -> Any:
        """y as a vector."""
        y = raw_array(self.y, "y")
        return one_per_row(y, "y", len(y) if y.ndim else 1)

    def require_columns(self, fitted: Any) -> None:
        given = given_names(self.X)
        if fitted is not None and given is not None and tuple(fitted) != given:
            raise InputError(OTHER_COLUMNS)
