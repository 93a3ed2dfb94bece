"""The shapes of `coef` and `intercept`, and their places in a point of the program."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.rounding import Floats


class Layout(NamedTuple):
    """A point is the coefficients, row by row, and then any intercepts."""

    names: tuple[str, ...]
    has_intercept: bool
    #: The class or target of each row of `coef`. With none, `coef` is a vector.
    row_names: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return len(self.row_names) or 1

    @property
    def intercept_shape(self) -> tuple[int, ...]:
        return (self.n_rows,) if self.row_names else ()

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (*self.intercept_shape, len(self.names))

    @property
    def n_coefficients(self) -> int:
        return self.n_rows * len(self.names)

    @property
    def size(self) -> int:
        return self.n_coefficients + self.n_rows * self.has_intercept

    def places(self, column: int) -> range:
        """Of a column's coefficients."""
        return range(column, self.n_coefficients, len(self.names))

    def split(self, point: Any) -> tuple[Floats, Any]:
        """New `coef` and `intercept`. Without an intercept, that is zero."""
        values, count = np.asarray(point, dtype=float), self.n_coefficients
        if not self.row_names:
            return values[:count].copy(), float(values[count]) if self.has_intercept else 0.0
        intercept = (
            values[count : self.size].copy() if self.has_intercept else np.zeros(self.n_rows)
        )
        return values[:count].reshape(self.coef_shape).copy(), intercept

    def join(self, coef: Any, intercept: Any) -> list[float]:
        """The point, as `near` takes it."""
        return [*np.ravel(coef).tolist(), *np.ravel(intercept).tolist()][: self.size]

    def stacked(self, rows: Iterable[Floats]) -> Floats:
        """From a vector for each row of `coef`, an array that has rows if `coef` does."""
        return np.array(list(rows))[slice(None) if self.row_names else 0]

    @property
    def labels(self) -> list[str]:
        """For messages: each entry of a point."""
        rows = [f" for {name}" for name in self.row_names] or [""]
        intercepts = [f"the intercept{row}" for row in rows if self.has_intercept]
        return [name + row for row in rows for name in self.names] + intercepts
