"""The logistic loss: the weighted mean of log(1 + exp(mᵢ)) − yᵢ·mᵢ, with mᵢ = xᵢᵀθ + b."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ...arithmetic.rounding import Floats
from ...errors import InputError
from ..inputs import one_per_row, raw_array
from ..variables import Variables
from .base import Loss


class LogisticLoss(Loss):
    """The weighted mean negative log-likelihood of P(class 1) = 1 / (1 + exp(−xᵀθ − b)).

    y has any two labels, and the greater is class 1. `classes` gives both, class 0 first, where
    y may lack one or the order should differ.
    """

    kind = "logistic"
    classes: tuple[Any, Any]
    is_mean = True
    error_name = "mean log loss"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        intercept: bool = True,
        sample_weight: Any = None,
        names: Sequence[str] | None = None,
        classes: Sequence[Any] | None = None,
    ) -> None:
        if classes is not None and raw_array(classes, "classes").shape != (2,):
            raise InputError("classes must be two labels, class 0 first")
        if classes is not None and classes[0] == classes[1]:
            raise InputError(f"classes has {classes[0]!r} twice; it must be two different labels")
        self._stated_classes = None if classes is None else tuple(classes)
        super().__init__(X, y, intercept=intercept, sample_weight=sample_weight, names=names)

    def expression(self, variables: Variables) -> cp.Expression:
        # log(1 + eᵐ) − y·m = log(1 + exp((1 − 2y)·m)) for y in {0, 1}.
        terms = cp.logistic(cp.multiply(self._signs, self._predictions_less(variables, 0)))
        return self._weighted_sum(variables, terms) / variables.number(self.total_weight)

    @property
    def _signs(self) -> Floats:
        """1 − 2y, in the rows that have weight."""
        return 1 - 2 * self.data.matrix.columns([self.n_columns + self.intercept]).floats()[:, 0]

    def row_losses(self, margins: Floats) -> Floats:
        return np.logaddexp(0, (1 - 2 * self.y) * margins)

    def why_no_minimizer(self, columns: str, moved: int, rows: int) -> str:
        if abs(self._signs.sum()) == rows:
            remedy = "drop the intercept and " if self.intercept else ""
            return (
                "y has only one class, so the loss falls for ever as its probability goes to 1. "
                f"Give rows of both classes, or {remedy}add an L2 or L1 penalty"
            )
        extent = f"{moved} of the {rows} rows, and leaves the others on the boundary"
        return (
            f"the classes are separable. A direction in {columns} separates "
            f"{'all the rows' if moved == rows else extent}, so the loss falls for ever along it. "
            "Put an L2 or L1 penalty, a budget or Bounds on these columns, or drop them"
        )

    def formula(self) -> str:
        margin = "xᵢᵀθ + b" if self.intercept else "xᵢᵀθ"
        mean = "weighted mean" if self.is_weighted else "mean"
        return f"{mean} of log(1 + exp({margin})) − yᵢ({margin})"

    def _target(self, y: Any) -> Any:
        labels = one_per_row(raw_array(y, "y"), "y", self.n_rows).tolist()
        try:
            found = set(labels)
            for label in found:
                if _is_missing(label):
                    row = next(i for i, other in enumerate(labels) if other is label)
                    raise InputError(f"y[{row}] is {label}; it must be one of two labels")
            ordered = sorted(found)
        except TypeError:
            raise InputError("y mixes labels that cannot be compared, such as 1 and 'a'") from None
        if len(ordered) > 2:
            shown = ", ".join(map(repr, ordered[:4])) + (", ..." if len(ordered) > 4 else "")
            raise InputError(f"y has {len(ordered)} labels ({shown}); the logistic loss takes two")
        self.classes = classes = self._stated_classes or _both_classes(ordered)
        for label in found - set(classes):
            raise InputError(f"y[{labels.index(label)}] is {label!r}, which is not in classes")
        return np.array([label == classes[1] for label in labels], dtype=float)

    def arguments(self) -> dict[str, Any]:
        labels = np.array(self.classes, dtype=object)[self.y.astype(int)]
        classes = None if self.classes[0] == self.classes[1] else self.classes
        return super().arguments() | {"y": labels, "classes": classes}


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label) or label in (np.inf, -np.inf)
    except TypeError:  # pandas' NA has no truth value.
        return True


def _both_classes(labels: list[Any]) -> tuple[Any, Any]:
    """Where y has one label: 0 and −1 are class 0, and anything else is class 1."""
    if len(labels) == 2:
        return labels[0], labels[1]
    (label,) = labels
    if label in (0, -1, 1):
        return type(label)(min(label, 0)), type(label)(1)
    return label, label
