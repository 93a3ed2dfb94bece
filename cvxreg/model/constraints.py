"""Constraints on the coefficients. None of them touches the intercept."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
from flint import fmpq
from scipy import sparse

from ..arithmetic.real import as_rational
from ..arithmetic.rounding import ZERO, nearest_float
from ..errors import InputError
from .columns import PerColumn, as_column, as_mapping, position
from .frozen import Frozen
from .inputs import exact_array, is_frame, non_negative, plain, raw_array, show
from .separable import Condition, Separable, non_zero

if TYPE_CHECKING:
    from .formulation import Variables
    from .losses.base import Loss
    from .regularizers.base import Regularizer

Limits = dict[int, tuple[fmpq | None, fmpq | None]]


class Constraint(Frozen, ABC):
    """A convex set, given exactly as limits on single coefficients and conditions on several."""

    #: The name in saved files.
    kind: str

    @abstractmethod
    def expressions(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        """The constraint in CVXPY."""

    @abstractmethod
    def formula(self, names: Sequence[str]) -> str:
        """The constraint in mathematical notation."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """Constructor arguments that give this constraint again, exactly."""

    def limits(self, loss: Loss) -> Limits:
        return {}

    def conditions(self, loss: Loss) -> list[Condition]:
        return []

    def __repr__(self) -> str:
        given = (f"{k}={v!r}" for k, v in self.arguments().items() if v is not None)
        return f"{type(self).__name__}({', '.join(given)})"


class Budget(Constraint):
    """r(θ) ≤ C, written `r <= C`."""

    kind = "budget"

    def __init__(self, regularizer: Regularizer, C: Any) -> None:
        self.regularizer = regularizer
        self.exact_C = non_negative(C, "the budget C")
        self.C = plain(self.exact_C)

    def expressions(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        return [self.regularizer.expression(variables, loss) <= nearest_float(self.exact_C)]

    def conditions(self, loss: Loss) -> list[Condition]:
        if not self.regularizer.is_convex:
            return []
        return [Condition(self.regularizer.convex_part(loss), None, self.exact_C)]

    def formula(self, names: Sequence[str]) -> str:
        return f"{self.regularizer.formula()} ≤ {show(self.exact_C)}"

    def arguments(self) -> dict[str, Any]:
        return {"regularizer": self.regularizer, "C": self.C}

    def __bool__(self) -> bool:
        raise InputError("a budget has no truth value; write it as r <= C, with no lower limit")

    def __repr__(self) -> str:
        return f"{self.regularizer!r} <= {show(self.exact_C)}"


class Zero(Constraint):
    """θⱼ = 0 for each of the columns, given by position or name."""

    kind = "zero"

    def __init__(self, columns: Any) -> None:
        if isinstance(columns, np.ndarray):
            columns = columns.tolist()
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [columns]
        self.columns = tuple(as_column(column, "Zero's columns") for column in columns)

    def positions(self, names: Sequence[str]) -> list[int]:
        return [position(column, names, "Zero's columns") for column in self.columns]

    def expressions(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        return [variables.coef[self.positions(loss.names)] == 0] if self.columns else []

    def limits(self, loss: Loss) -> Limits:
        return dict.fromkeys(self.positions(loss.names), (ZERO, ZERO))

    def formula(self, names: Sequence[str]) -> str:
        spots = sorted(set(self.positions(names)))
        terms = [_theta(names[j]) for j in spots]
        if len(spots) > 3 and spots[-1] - spots[0] == len(spots) - 1:
            terms = [terms[0], "…", terms[-1]]
        return " = ".join([*terms, "0"]) if terms else "nothing held at 0"

    def arguments(self) -> dict[str, Any]:
        return {"columns": list(self.columns)}


class _Between(Constraint):
    """lower ≤ something ≤ upper."""

    def __init__(self, lower: Any, upper: Any) -> None:
        self._lower = self._limit(lower, "lower", math.inf)
        self._upper = self._limit(upper, "upper", -math.inf)

    def _limit(self, value: Any, side: str, impossible: float) -> PerColumn | None:
        if value is None:
            return None
        if isinstance(value, list | tuple):
            value = [-impossible if entry is None else entry for entry in value]
        limit = PerColumn(value, f"{type(self).__name__}'s {side}", allow_infinite=True)
        if limit.holds(impossible):
            raise InputError(f"{limit.where} has {impossible}; for no limit, use {-impossible}")
        return limit

    def arguments(self) -> dict[str, Any]:
        sides = {"lower": self._lower, "upper": self._upper}
        return {side: None if limit is None else limit.given for side, limit in sides.items()}

    def _pairs(self, names: Sequence[str]) -> list[tuple[Any, Any]]:
        lower, upper = (
            [None] * len(names) if limit is None else limit.resolve(names, None)
            for limit in (self._lower, self._upper)
        )
        return list(zip(lower, upper, strict=True))


def _between(values: cp.Expression, pairs: list[tuple[Any, Any]]) -> list[cp.Constraint]:
    def pick(rows: list[int], side: int) -> Any:
        return np.array([nearest_float(pairs[i][side]) for i in rows])

    equal = [i for i, (low, high) in enumerate(pairs) if low is not None and low == high]
    above = [i for i, (low, high) in enumerate(pairs) if low is not None and low != high]
    below = [i for i, (low, high) in enumerate(pairs) if high is not None and low != high]
    return (
        ([values[equal] == pick(equal, 0)] if equal else [])
        + ([values[above] >= pick(above, 0)] if above else [])
        + ([values[below] <= pick(below, 1)] if below else [])
    )


def _theta(name: str) -> str:
    return f"θ[{name}]"


def between_text(text: str, lower: Any, upper: Any) -> str:
    if lower is None:
        return f"{text} is free" if upper is None else f"{text} ≤ {show(upper)}"
    if upper is None or lower == upper:
        return f"{text} {'≥' if upper is None else '='} {show(lower)}"
    return f"{show(lower)} ≤ {text} ≤ {show(upper)}"


def _listing(parts: list[str], separator: str, most: int = 6) -> str:
    return separator.join(parts if len(parts) <= most else [*parts[: most - 2], "…", parts[-1]])


class Bounds(_Between):
    """lower ≤ θ ≤ upper.

    Each limit is a number, a vector, or a mapping from some of the columns. ±inf is no limit.
    """

    kind = "bounds"

    def __init__(self, lower: Any = None, upper: Any = None) -> None:
        super().__init__(lower, upper)

    def expressions(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        return _between(variables.coef, self._pairs(loss.names))

    def limits(self, loss: Loss) -> Limits:
        return dict(enumerate(self._pairs(loss.names)))

    def formula(self, names: Sequence[str]) -> str:
        pairs = self._pairs(names)
        if all(pair == pairs[0] for pair in pairs):
            return between_text("θ", *pairs[0])
        limited = [(n, pair) for n, pair in zip(names, pairs, strict=True) if pair != (None, None)]
        return _listing([between_text(_theta(name), *pair) for name, pair in limited], ", ")


class Linear(_Between):
    """lower ≤ Aθ ≤ upper.

    A is a matrix, one row, a data frame, or mappings from columns to factors such as
    `{"age": 1, "bmi": -1}`. Each limit is a number or one for each row. ±inf is no limit.
    """

    kind = "linear"

    def __init__(self, A: Any, lower: Any = None, upper: Any = None) -> None:
        self._rows = tuple(PerColumn(row, f"Linear's A[{i}]") for i, row in enumerate(_rows_of(A)))
        for side, limit in (("lower", lower), ("upper", upper)):
            shape = raw_array(limit, f"Linear's {side}").shape
            if shape not in ((), (len(self._rows),)):
                raise InputError(
                    f"Linear's {side} has shape {shape}, but A has {len(self._rows)} rows"
                )
        super().__init__(*(np.array(x) if hasattr(x, "iloc") else x for x in (lower, upper)))

    def expressions(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        rows = [row.resolve(loss.names, ZERO) for row in self._rows]
        A = np.array([[nearest_float(entry) for entry in row] for row in rows])
        return _between(A @ variables.coef, self._pairs([""] * len(rows))) if rows else []

    def conditions(self, loss: Loss) -> list[Condition]:
        return self._conditions(loss.names)

    def _conditions(self, names: Sequence[str]) -> list[Condition]:
        return [
            Condition(Separable(non_zero(enumerate(row.resolve(names, ZERO)))), *pair)
            for row, pair in zip(self._rows, self._pairs([""] * len(self._rows)), strict=True)
        ]

    def row_formulas(self, names: Sequence[str]) -> list[str]:
        texts = []
        for row in self._conditions(names):
            terms = [
                ("+ " if a > 0 else "− ") + ("" if abs(a) == 1 else f"{show(abs(a))}·") + _theta(n)
                for n, a in ((names[j], as_rational(a)) for j, a in row.function.linear.items())
            ]
            text = _listing(terms, " ").removeprefix("+ ") or "0"
            texts.append(between_text(text, row.lower, row.upper))
        return texts

    def formula(self, names: Sequence[str]) -> str:
        return _listing(self.row_formulas(names), ", ")

    def arguments(self) -> dict[str, Any]:
        return {"A": [row.given for row in self._rows]} | super().arguments()


def _rows_of(A: Any) -> Sequence[Any]:
    if as_mapping(A) is not None:
        return [A]
    if isinstance(A, list | tuple) and A and all(as_mapping(row) is not None for row in A):
        return A
    matrix = exact_array(A.toarray() if sparse.issparse(A) else A, "Linear's A")
    if matrix.ndim not in (1, 2):
        raise InputError(f"Linear's A must be a matrix or one row, but has shape {matrix.shape}")
    if is_frame(A) and all(isinstance(name, str) for name in A.columns):
        if len(set(A.columns)) < len(A.columns):
            raise InputError("Linear's A names the same column twice")
        return [dict(zip(A.columns, row, strict=True)) for row in matrix]
    return list(np.atleast_2d(matrix))
