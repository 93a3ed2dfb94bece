"""What every loss has: its data, and its CVXPY expression."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import cvxpy as cp
import numpy as np
from flint import fmpq

from ...arithmetic.read_only import read_only
from ...arithmetic.real import Number, nearest
from ...arithmetic.rounding import Floats
from ...arithmetic.surds import square_roots
from ...errors import InputError
from ...frozen import Frozen
from ...inputs.columns import column_names
from ...inputs.containers import Frame, as_frame, raw_array
from ...inputs.dask_data import loaded_together
from ...inputs.features import named
from ...inputs.numbers import exact_matrix, exact_offset, flag, given_names, holds_labels
from ...limits.memory import within_memory
from ...program.function import Function, Term, squared_norm
from ...program.normal_equations import NormalEquations
from ...program.reader import Reader
from ..data import Data
from ..layout import Layout
from ..summary import Summary
from ..terms import Objective, Penalties
from ..variables import Variables

REMEDY = "Put an L2 or L1 penalty, a budget or Bounds on these columns, or drop them"


class Loss(Frozen, ABC):
    """A measure of misfit between y and the margins m = Xθ + b + offset."""

    #: The name on the command line and in saved files.
    kind: str
    #: The constructor's own arguments, such as a threshold. Each is an attribute too.
    parameter_names: ClassVar[tuple[str, ...]] = ()
    #: The labels of a classification, class 0 first. None where y holds numbers.
    classes: tuple[Any, ...] | None
    #: Whether y holds labels, and how many it may have.
    has_classes: ClassVar[bool] = False
    most_classes: ClassVar[int | None] = None
    gives_probabilities: ClassVar[bool] = False
    takes_several_targets: ClassVar[bool] = False
    #: Whether it is a weighted mean over the rows, and not a weighted sum.
    is_mean: bool
    #: What the mean of `row_losses` is called.
    error_name: str
    #: The rows as they were given, or a summary of them.
    source: Data | Summary

    @within_memory()
    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.intercept = flag(intercept, "intercept")
        X, y, sample_weight, offset = loaded_together(
            X=X, y=y, sample_weight=sample_weight, offset=offset
        )
        X = _with_dummies(X)
        # The copy of plain floats finds any that is not finite, which saves a pass over them.
        is_plain = type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size > 10_000
        matrix = X if is_plain else exact_matrix(X, "X")
        self.n_rows, self.n_columns = matrix.shape
        names = given_names(X) if names is None else names
        self.names, self.is_named = column_names(names, self.n_columns), names is not None
        self.is_weighted = sample_weight is not None
        target = self._target(y)
        self._target_names = given_names(y) if target.ndim > 1 else None
        if offset is not None:
            count = len(self._row_names(target.size // self.n_rows))
            offset = exact_offset(offset, (self.n_rows, count) if count else (self.n_rows,))
        try:
            self.source = Data.of(matrix, target, self.intercept, sample_weight, offset)
        except (OverflowError, ValueError):
            exact_matrix(X, "X")  # This names the entry.
            raise
        _ = self.data  # All weights being zero is reported now.

    @property
    def has_rows(self) -> bool:
        return isinstance(self.source, Data)

    @property
    def has_offset(self) -> bool:
        return self.has_rows and self._given.n_offsets > 0

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.parameter_names}

    @cached_property
    def layout(self) -> Layout:
        n_targets = self._given.n_targets if self.has_rows else 1
        return Layout(self.names, self.intercept, self._row_names(n_targets))

    @property
    def target_names(self) -> tuple[str, ...]:
        """Of the columns of y, if it has several."""
        return self.layout.row_names if self.classes is None else ()

    def _row_names(self, n_targets: int) -> tuple[str, ...]:
        """Of the rows of `coef`, if it has several."""
        if n_targets == 1:
            return ()
        return self._target_names or tuple(f"y{k}" for k in range(n_targets))

    @property
    def _given(self) -> Data:
        if not isinstance(self.source, Data):
            raise InputError(
                "this needs the rows of the data, and the loss holds only a Summary; for Dask "
                "data that fits in memory, call .compute() on its frame first"
            )
        return self.source

    @cached_property
    def data(self) -> Data:
        """The rows that have weight."""
        return self._given.with_weight()

    @abstractmethod
    def _target(self, y: Any) -> Any:
        """Check y, set `classes`, and return y in numbers, with a column for each target."""

    @abstractmethod
    def expression(self, variables: Variables) -> cp.Expression:
        """The loss in CVXPY."""

    def normalization(self, variables: Variables) -> list[cp.Constraint]:
        """Constraints that fix what the loss cannot identify. They change no minimum."""
        return []

    @abstractmethod
    def formula(self) -> str:
        """The loss in mathematical notation."""

    @abstractmethod
    def row_losses(self, margins: Floats) -> Floats:
        """In floats and before any weights, one for each row's margins. They include any offset."""

    def row_slopes(self, margins: Floats, y: Floats) -> Floats:
        """The derivative of `row_losses` in the margins, for some rows with these y.

        Both arrays have two dimensions. At a kink it is the slope on one of the two sides.
        """
        raise InputError(f"gradient descent does not take the {self.kind} loss")

    @property
    def least_row_losses(self) -> Floats:
        """Of each row, at its own best margin: the part that no fit can change."""
        return np.zeros(self.n_rows)

    @property
    def typical_curvature(self) -> float:
        """Roughly, the second derivative of a row's loss in its margin. It sets a default grid."""
        return 1.0

    @staticmethod
    def predicted(margins: Floats) -> Any:
        """What a fit predicts at these margins. For a classification, places in `classes`."""
        return margins

    @staticmethod
    def probabilities(margins: Floats) -> Floats:
        """A column for each of `classes`."""
        raise InputError("predict_proba needs a logistic fit or a multinomial one; use predict")

    def columns_moved(self, direction: Sequence[fmpq]) -> list[int]:
        """The columns through which a direction of the program changes the margins."""
        places = map(self.layout.places, range(self.n_columns))
        return [j for j, own in enumerate(places) if any(direction[k] for k in own)]

    def why_no_minimizer(self, columns: str, moved: int, rows: int) -> str:
        """The cause and a remedy, where a direction in these columns moves so many of the rows."""
        return f"the loss falls for ever along a direction in {columns}. {REMEDY}"

    # For writing an expression and a formula.

    def _predictions_less(self, variables: Variables, y_factor: float, k: int = 0) -> cp.Expression:
        """m − y_factor·y for row k of `coef`, as one product with the data as we hold it."""
        data, row = self.data, variables.rows[k]
        intercept = [row.intercept] if self.intercept else []
        offsets, targets = (np.arange(count) == k for count in (data.n_offsets, data.n_targets))
        fixed = np.append(offsets * 1.0, np.where(targets, -y_factor, 0.0))
        return variables.constant(data.matrix) @ cp.hstack([row.coef, *intercept, fixed])

    @property
    def _exact_y(self) -> Any:
        """In the rows that have weight."""
        return _squeezed(self.data.y.exact())

    def _weighted_sum(self, variables: Variables, terms: cp.Expression) -> cp.Expression:
        weights = self.data.weights
        return (
            cp.sum(terms) if weights is None else variables.constant(weights.exact()[:, 0]) @ terms
        )

    def _weighted_mean(self, variables: Variables, terms: cp.Expression) -> cp.Expression:
        return self._weighted_sum(variables, terms) / variables.number(self.total_weight)

    @property
    def _margin_text(self) -> str:
        return "xᵢᵀθ" + " + b" * self.intercept + " + offsetᵢ" * self.has_offset

    def _over_rows(self, term: str) -> str:
        """The formula, from that of one row in its margin mᵢ."""
        how = "weighted " * self.is_weighted + ("mean" if self.is_mean else "sum")
        return f"({how} of {term}, where mᵢ = {self._margin_text})"

    # Its expression, as it is read.

    def new_variables(self, is_literal: bool) -> Variables:
        coef, shape = cp.Variable(self.layout.coef_shape, name="coef"), self.layout.intercept_shape
        intercept = cp.Variable(shape, name="intercept") if self.intercept else None
        return Variables(coef, intercept, None, is_literal)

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
        count, size = self.layout.n_coefficients, self.layout.size
        return [squared_norm(range(count)), squared_norm(range(count, size))]

    @cached_property
    def function(self) -> Function:
        _, expression, reader = self.stated
        return reader.function(expression)

    @property
    def term(self) -> Term:
        """The atom that holds the data, or the first of several."""
        return self.function.terms[0]

    @property
    def is_quadratic(self) -> bool:
        """Whether it is just one sum of squares. Several targets make several."""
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
        function = (own := reader.fork()).function(regularizer.expression(variables, self))
        if len(own.domains) > len(reader.domains):
            raise InputError("a regularizer with a domain must be stated in CVXPY, for `solve`")
        return function

    def __add__(self, penalties: Any) -> Objective:
        return Objective(self, ()) + penalties

    def __radd__(self, penalties: Penalties) -> Objective:
        return self + penalties

    def __repr__(self) -> str:
        more = ["an offset"] * self.has_offset + ["weighted"] * self.is_weighted
        more += [f"{name}={value}" for name, value in self.parameters.items()]
        return (
            f"<{type(self).__name__}: {self.n_rows} rows, {self.n_columns} columns, "
            f"{'an' if self.intercept else 'no'} intercept{''.join(f', {x}' for x in more)}>"
        )

    # The data, in floats and exactly.

    @property
    def X(self) -> Any:
        """X in the nearest floats; sparse if it was given so."""
        return read_only(self._given.matrix.floats()[:, : self.n_columns])

    @cached_property
    def y(self) -> Any:
        """y in the nearest floats. For a classification, each label's place in `classes`."""
        return read_only(_squeezed(self._given.y.floats()))

    @property
    def sample_weight(self) -> Any:
        weights = self._given.weights
        return None if weights is None else read_only(weights.floats()[:, 0])

    @property
    def row_weights(self) -> Floats:
        """The sample weights, or else ones."""
        return self.sample_weight if self.is_weighted else np.ones(self.n_rows)

    @property
    def offset(self) -> Any:
        offset = self._given.offset
        return None if offset is None else read_only(_squeezed(offset.floats()))

    def margins(self, coef: Floats, intercept: Any) -> Floats:
        """Xθ + b + offset in floats, with a column for each row of `coef` if it has several."""
        return self.X @ coef.T + intercept + (self.offset if self.has_offset else 0.0)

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
        weights, offset = self._given.weights, self._given.offset
        y = _squeezed(self._given.y.exact())
        return {
            "X": self._given.matrix.exact()[:, : self.n_columns],
            "y": y if self._target_names is None else named(y, self._target_names),
            "intercept": self.intercept,
            "sample_weight": None if weights is None else weights.exact()[:, 0],
            "offset": None if offset is None else _squeezed(offset.exact()),
            "names": self.names,
            **self.parameters,
        }

    def replace(self, **changes: Any) -> Self:
        """A copy with some constructor arguments changed."""
        return type(self)(**(self.arguments() | changes))

    def take(self, rows: Any) -> Self:
        """The same loss on some of the rows."""
        _ = self._given
        given = self.arguments()
        per_row = ("X", "y", "sample_weight", "offset")
        return type(self)(**given | {k: given[k][rows] for k in per_row if given[k] is not None})


def _with_dummies(X: Any) -> Any:
    """A frame's columns of labels are categories."""
    if (frame := as_frame(X)) is None:
        return X
    arrays = frame.arrays("X", raw_array)
    if not any(holds_labels(frame.column(j), each) for j, each in enumerate(arrays)):
        return Frame(frame.labels, arrays.__getitem__)
    from ...tables.frames import design_matrix  # Only such frames wait for Arrow.

    return design_matrix(frame)


def _squeezed(columns: Any) -> Any:
    return columns[:, 0] if columns.shape[1] == 1 else columns
