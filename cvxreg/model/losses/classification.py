"""Losses whose y holds labels."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arithmetic.rounding import Floats
from ...errors import InputError
from ...inputs.numbers import is_missing, one_per_row, raw_array
from .base import REMEDY, Loss


class Classification(Loss):
    """y is kept as each label's place in `classes`."""

    classes: tuple[Any, ...]
    is_mean = True
    has_classes = True
    #: For messages: what each entry of y must be.
    _wanted = "a label"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        classes: Sequence[Any] | None = None,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self._stated_classes = None if classes is None else self._checked(classes)
        super().__init__(
            X, y, intercept=intercept, sample_weight=sample_weight, offset=offset, names=names
        )

    def _checked(self, classes: Sequence[Any]) -> tuple[Any, ...]:
        if raw_array(classes, "classes").ndim != 1 or len(classes) < 2:
            raise InputError("classes must list two labels or more, class 0 first")
        listed = tuple(classes)
        for k, label in enumerate(listed):
            if _is_missing(label):
                raise InputError(f"classes[{k}] is {label}; it must be a label")
            if label in listed[:k]:
                raise InputError(f"classes has {label!r} twice; it must be different labels")
        return listed

    @abstractmethod
    def _classes_of(self, labels: list[Any]) -> tuple[Any, ...]:
        """`classes`, where y has these sorted labels."""

    def _target(self, y: Any) -> Any:
        labels = one_per_row(raw_array(y, "y"), "y", self.n_rows).tolist()
        try:
            found = set(labels)
            for label in found:
                if _is_missing(label):
                    row = next(i for i, other in enumerate(labels) if other is label)
                    raise InputError(f"y[{row}] is {label}; it must be {self._wanted}")
            ordered = sorted(found)
        except TypeError:
            raise InputError("y mixes labels that cannot be compared, such as 1 and 'a'") from None
        self.classes = self._classes_of(ordered)
        places = {label: k for k, label in enumerate(self.classes)}
        for label in found - places.keys():
            raise InputError(f"y[{labels.index(label)}] is {label!r}, which is not in classes")
        return np.fromiter(map(places.get, labels), float, len(labels))

    def arguments(self) -> dict[str, Any]:
        labels = np.array(self.classes, dtype=object)[self.y.astype(int)]
        classes = None if self.classes[0] == self.classes[1] else self.classes
        return super().arguments() | {"y": labels, "classes": classes}


class TwoClasses(Classification):
    """A positive margin speaks for class 1."""

    most_classes = 2
    _wanted = "one of two labels"

    def _checked(self, classes: Sequence[Any]) -> tuple[Any, ...]:
        if raw_array(classes, "classes").shape != (2,):
            raise InputError("classes must be two labels, class 0 first")
        first, second = classes
        if first == second:
            raise InputError(f"classes has {first!r} twice; it must be two different labels")
        return super()._checked(classes)

    def _classes_of(self, labels: list[Any]) -> tuple[Any, ...]:
        if len(labels) > 2:
            shown = ", ".join(map(repr, labels[:4])) + (", ..." if len(labels) > 4 else "")
            raise InputError(
                f"y has {len(labels)} labels ({shown}); the {self.kind} loss takes two"
            )
        return self._stated_classes or _both_classes(labels)

    @property
    def _signs(self) -> Floats:
        """1 − 2y, in the rows that have weight."""
        return 1 - 2 * self.data.y.floats()[:, 0]

    @staticmethod
    def predicted(margins: Floats) -> Any:
        return (margins >= 0).astype(int)


def separation(columns: str, moved: int, rows: int) -> str:
    """Why a likelihood of two outcomes has no maximum."""
    extent = f"{moved} of the {rows} rows, and leaves the others on the boundary"
    return (
        f"the classes are separable. A direction in {columns} separates "
        f"{'all the rows' if moved == rows else extent}, so the loss falls for ever along it. "
        + REMEDY
    )


def _is_missing(label: Any) -> bool:
    return is_missing(label) or label in (np.inf, -np.inf)


def _both_classes(labels: list[Any]) -> tuple[Any, Any]:
    """Where y has one label: 0 and −1 are class 0, and anything else is class 1."""
    if len(labels) == 2:
        return labels[0], labels[1]
    (label,) = labels
    if label in (0, -1, 1):
        return type(label)(min(label, 0)), type(label)(1)
    return label, label
