"""What every loss has: its data, and its CVXPY expression."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np
from flint import fmpq

from ...arithmetic.matrix import ExactMatrix
from ...arithmetic.real import Number, nearest
from ...arithmetic.rounding import Floats
from ...arithmetic.surds import square_roots
from ...errors import InputError
from ...program.function import Function, Term, squared_norm
from ...program.normal_equations import NormalEquations
from ...program.reader import Reader
from ..data import Data
from ..frozen import Frozen, read_only
from ..inputs import exact_matrix, flag, given_names
from ..summary import Summary
from ..terms import Objective, Penalties
from ..variables import Variables


def column_names(names: Any, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"x{j}" for j in range(count))
    if (
        isinstance(names, str | set | frozenset)
        or not hasattr(names, "__len__")
        or len(names) != count
    ):
        raise InputError(f"names must list one name for each of the {count} columns, in order")
    return tuple(map(str, names))


class Loss(Frozen, ABC):
    """A measure of misfit between the predictions Xθ + b and y."""

    #: The name on the command line and in saved files.
    kind: str
    #: The two labels of a classification, class 0 first. None for a regression.
    classes: tuple[Any, Any] | None
    #: Whether it is a weighted mean over the rows, and not a weighted sum.
    is_mean: bool
    #: What the mean of `row_losses` is called.
    error_name: str
    #: The rows as they were given, or a summary of them.
    source: Data | Summary

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.intercept = flag(intercept, "intercept")
        matrix = exact_matrix(X, "X")
        self.n_rows, self.n_columns = matrix.shape
        self.names = column_names(given_names(X) if names is None else names, self.n_columns)
        self.is_weighted = sample_weight is not None
        self.source = Data.of(matrix, self._target(y), self.intercept, sample_weight)
        _ = self.data  # All weights being zero is reported now.

    @property
    def has_rows(self) -> bool:
        return isinstance(self.source, Data)

    @property
    def _given(self) -> Data:
        if not isinstance(self.source, Data):
            raise InputError(
                "this needs the rows of the data, and the loss holds only a Summary; for Dask "
                "data that fits in memory, call .compute() first"
            )
        return self.source

    @cached_property
    def data(self) -> Data:
        """The rows that have weight."""
        return self._given.with_weight()

    @abstractmethod
    def _target(self, y: Any) -> Any:
        """Check y, set `classes`, and return y as a vector of numbers."""

    @abstractmethod
    def expression(self, variables: Variables) -> cp.Expression:
        """The loss in CVXPY."""

    @abstractmethod
    def formula(self) -> str:
        """The loss in mathematical notation."""

    @abstractmethod
    def row_losses(self, margins: Floats) -> Floats:
        """In floats and before any weights, for these values of Xθ + b."""

    def why_no_minimizer(self, columns: str, moved: int, rows: int) -> str:
        """The cause and a remedy, where a direction in these columns moves so many of the rows."""
        return (
            f"the loss falls for ever along a direction in {columns}. Put an L2 or L1 penalty, a "
            "budget or Bounds on these columns, or drop them"
        )

    def _predictions_less(self, variables: Variables, y_factor: float) -> cp.Expression:
        """Xθ + b − y_factor·y, as one product with the data as we hold it: X, any ones, and y."""
        intercept = [variables.intercept] if self.intercept else []
        return variables.constant(self.data.matrix) @ cp.hstack(
            [variables.coef, *intercept, -y_factor]
        )

    def _weighted_sum(self, variables: Variables, terms: cp.Expression) -> cp.Expression:
        weights = self.data.weights
        return (
            cp.sum(terms) if weights is None else variables.constant(weights.exact()[:, 0]) @ terms
        )

    # Its expression, as it is read.

    def new_variables(self, is_literal: bool) -> Variables:
        intercept = cp.Variable(name="intercept") if self.intercept else None
        return Variables(cp.Variable(self.n_columns, name="coef"), intercept, None, is_literal)

    @cached_property
    def stated(self) -> tuple[Variables, cp.Expression, Reader]:
        """Variables, the loss in them, and a reader that has read it once for all its problems."""
        variables = self.new_variables(is_literal=False)
        reader = Reader([variables.coef, *[variables.intercept] * self.intercept])
        expression = self.expression(variables)
        reader.value(expression)
        return variables, expression, reader

    @cached_property
    def tie_break(self) -> list[Function]:
        """The least norm of the coefficients, and then the intercept nearest zero."""
        return [
            squared_norm(range(self.n_columns)),
            squared_norm([self.n_columns] * self.intercept),
        ]

    @cached_property
    def function(self) -> Function:
        _, expression, reader = self.stated
        return reader.function(expression)

    @property
    def term(self) -> Term:
        """The atom that holds the data."""
        return self.function.terms[0]

    @property
    def is_quadratic(self) -> bool:
        """Whether it is just one sum of squares."""
        terms = self.function.terms
        return len(terms) == 1 and terms[0].atom.is_quadratic and not any(self.function.parts)

    def centred_equations(self) -> NormalEquations:
        """Of a quadratic loss, at its best intercept."""
        return NormalEquations(self.term, self.n_columns if self.intercept else None)

    def read(self, regularizer: Any) -> Function:
        """A convex regularizer's expression on these columns, exactly. For L0, nothing."""
        if not regularizer.is_convex:
            return Function()
        variables, _, reader = self.stated
        return reader.fork().function(regularizer.expression(variables, self))

    def __add__(self, penalties: Any) -> Objective:
        return Objective(self, ()) + penalties

    def __radd__(self, penalties: Penalties) -> Objective:
        return self + penalties

    def __repr__(self) -> str:
        weighted = ", weighted" if self.is_weighted else ""
        return (
            f"<{type(self).__name__}: {self.n_rows} rows, {self.n_columns} columns, "
            f"{'an' if self.intercept else 'no'} intercept{weighted}>"
        )

    # The data, in floats and exactly.

    @property
    def X(self) -> Any:
        """X in the nearest floats; sparse if it was given so."""
        return read_only(self._given.matrix.floats()[:, : self.n_columns])

    @property
    def y(self) -> Any:
        """y in the nearest floats. For a classification, 0 and 1."""
        return read_only(self._y_column.floats()[:, 0])

    @property
    def sample_weight(self) -> Any:
        weights = self._given.weights
        return None if weights is None else read_only(weights.floats()[:, 0])

    @property
    def _y_column(self) -> ExactMatrix:
        return self._given.matrix.columns([self._given.matrix.shape[1] - 1])

    @property
    def total_weight(self) -> fmpq:
        """The sum of the sample weights, or the number of rows."""
        return self.source.total_weight

    @property
    def variances(self) -> list[fmpq]:
        """Of the columns of X: weighted, and divided by the sum of the weights."""
        return self.source.variances[: self.n_columns]

    @cached_property
    def exact_deviations(self) -> list[Number]:
        return square_roots(self.variances)

    @property
    def standard_deviations(self) -> Any:
        return np.array([nearest(deviation) for deviation in self.exact_deviations])

    def arguments(self) -> dict[str, Any]:
        """Constructor arguments that give this loss again, exactly."""
        weights = self._given.weights
        return {
            "X": self._given.matrix.exact()[:, : self.n_columns],
            "y": self._y_column.exact()[:, 0],
            "intercept": self.intercept,
            "sample_weight": None if weights is None else weights.exact()[:, 0],
            "names": self.names,
        }

    def replace(self, **changes: Any) -> Self:
        """A copy with some constructor arguments changed."""
        return type(self)(**(self.arguments() | changes))

    def take(self, rows: Any) -> Self:
        """The same loss on some of the rows."""
        _ = self._given
        given = self.arguments()
        per_row = ("X", "y", "sample_weight")
        return type(self)(**given | {k: given[k][rows] for k in per_row if given[k] is not None})
