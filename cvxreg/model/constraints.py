"""Constraints on the coefficients. None of them touches the intercept."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq
from scipy import sparse

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import ZERO, Floats
from ..arithmetic.vectors import joined
from ..errors import InputError
from ..frozen import Frozen
from ..inputs.columns import PerColumn, as_columns, as_mapping, positions
from ..inputs.containers import as_frame
from ..inputs.names import Names
from ..inputs.numbers import exact_array, non_negative, plain, raw_array, show
from ..limits.memory import require_dense
from .losses.base import Loss
from .relations import Rounding, linear_rows, nearest
from .variables import Measure, Variables

Pair = tuple[fmpq | None, fmpq | None]


class Constraint(Frozen, ABC):
    """A set of coefficients."""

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

    @abstractmethod
    def multipliers(self, duals: list[Floats], loss: Loss) -> Any:
        """From the dual values of its `expressions`: positive where an upper limit binds."""

    @property
    def is_convex(self) -> bool:
        return True

    def resolved(self, names: Sequence[str]) -> Constraint:
        """The same constraint on these columns, in numbers."""
        return self

    def itemized(self, multipliers: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
        """Formulas with their multipliers, from those of one row of `coef`."""
        return [(self.formula(names), multipliers)]

    def part(self, expression: int, entry: int, names: Sequence[str]) -> str:
        """The formula of one entry of one of its `expressions`."""
        return self.formula(names)

    def __repr__(self) -> str:
        given = (f"{k}={v!r}" for k, v in self.arguments().items() if v is not None)
        return f"{type(self).__name__}({', '.join(given)})"


class Budget(Constraint):
    """r(θ) ≤ C, written `r <= C`."""

    kind = "budget"

    def __init__(self, regularizer: Measure, C: Any) -> None:
        self.regularizer = regularizer
        self.exact_C = non_negative(C, "the budget C")
        self.C = plain(self.exact_C)

    def expressions(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        return [self.regularizer.expression(variables, loss) <= variables.number(self.exact_C)]

    def multipliers(self, duals: list[Floats], loss: Loss) -> float | None:
        return float(duals[0][0]) if duals and not np.isnan(duals[0][0]) else None

    @property
    def is_convex(self) -> bool:
        return self.regularizer.is_convex

    def formula(self, names: Sequence[str]) -> str:
        return f"{self.regularizer.formula()} ≤ {show(self.exact_C)}"

    def arguments(self) -> dict[str, Any]:
        return {"regularizer": self.regularizer, "C": self.C}

    def __bool__(self) -> bool:
        raise InputError("a budget has no truth value; write it as r <= C, with no lower limit")

    def __repr__(self) -> str:
        return f"{self.regularizer!r} <= {show(self.exact_C)}"


class _OnEachRow(Constraint):
    """A constraint on a vector θ. With several rows in `coef` it holds for each."""

    @abstractmethod
    def _of_row(self, variables: Variables, loss: Loss) -> list[cp.Constraint]: ...

    @abstractmethod
    def _row_multipliers(self, duals: list[Floats], names: Sequence[str]) -> Floats: ...

    def expressions(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        return [each for row in variables.rows for each in self._of_row(row, loss)]

    def multipliers(self, duals: list[Floats], loss: Loss) -> Floats:
        count = len(duals) // loss.layout.n_rows
        rows = (duals[k * count : (k + 1) * count] for k in range(loss.layout.n_rows))
        return loss.layout.stacked(self._row_multipliers(row, loss.names) for row in rows)


class Zero(_OnEachRow):
    """The constraint θⱼ = 0 for each of some columns.

    Parameters
    ----------
    columns : column or list of columns
        Each is a position, counted from 0, or a name.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False)
    >>> cr.Problem(loss, [cr.Zero([0])]).solve().coef
    array([0., 1.])
    """

    kind = "zero"

    def __init__(self, columns: Any) -> None:
        self.columns = as_columns(columns, "Zero's columns")

    def positions(self, names: Sequence[str]) -> list[int]:
        return positions(self.columns, names, "Zero's columns")

    def _of_row(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        return [variables.coef[self.positions(loss.names)] == 0] if self.columns else []

    def _row_multipliers(self, duals: list[Floats], names: Sequence[str]) -> Floats:
        spots = np.array(self.positions(names), dtype=int)
        return np.bincount(spots, duals[0], len(names))[spots] if duals else np.zeros(0)

    def formula(self, names: Sequence[str]) -> str:
        spots = sorted(set(self.positions(names)))
        terms = [_theta(names[j]) for j in spots]
        if len(spots) > 3 and spots[-1] - spots[0] == len(spots) - 1:
            terms = [terms[0], "…", terms[-1]]
        return " = ".join([*terms, "0"]) if terms else "nothing held at 0"

    def itemized(self, multipliers: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
        forces = dict(zip(self.positions(names), multipliers, strict=True))
        return [(f"{_theta(names[j])} = 0", force) for j, force in forces.items()]

    def arguments(self) -> dict[str, Any]:
        return {"columns": list(self.columns)}


class _Between(_OnEachRow):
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

    @abstractmethod
    def pairs(self, names: Sequence[str]) -> list[Pair]:
        """The lower and upper limit of each thing. None is no limit."""

    def _resolved(self, names: Sequence[str]) -> list[Pair]:
        lower, upper = (
            [None] * len(names) if limit is None else limit.resolve(names, None)
            for limit in (self._lower, self._upper)
        )
        return list(zip(lower, upper, strict=True))

    def _between(
        self, values: cp.Expression, variables: Variables, loss: Loss
    ) -> list[cp.Constraint]:
        pairs, found = self.pairs(loss.names), []
        for side, index in _sides(pairs):
            limits = variables.vector(pairs[i][side > 0] for i in index)
            some = values if len(index) == len(pairs) else values[index]
            found.append(some <= limits if side > 0 else some >= limits if side else some == limits)
        return found

    def _row_multipliers(self, duals: list[Floats], names: Sequence[str]) -> Floats:
        pairs = self.pairs(names)
        forces = np.zeros(len(pairs))
        for (side, index), dual in zip(_sides(pairs), duals, strict=True):
            forces[index] += -dual if side < 0 else dual
        return forces


def _sides(pairs: list[Pair]) -> list[tuple[int, list[int]]]:
    """The things that are fixed (0), that have a lower limit (-1), and that have an upper (1)."""
    sides = {
        0: [i for i, (low, high) in enumerate(pairs) if low is not None and low == high],
        -1: [i for i, (low, high) in enumerate(pairs) if low is not None and low != high],
        1: [i for i, (low, high) in enumerate(pairs) if high is not None and low != high],
    }
    return [(side, index) for side, index in sides.items() if index]


def _theta(name: str) -> str:
    return f"θ[{name}]"


def between_text(text: str, lower: Any, upper: Any) -> str:
    if lower is None:
        return f"{text} is free" if upper is None else f"{text} ≤ {show(upper)}"
    if upper is None or lower == upper:
        return f"{text} {'≥' if upper is None else '='} {show(lower)}"
    return f"{show(lower)} ≤ {text} ≤ {show(upper)}"


def _listing(parts: list[str], separator: str) -> str:
    return separator.join(parts if len(parts) <= 6 else [*parts[:4], "…", parts[-1]])


class Bounds(_Between):
    """The constraint lower ≤ θ ≤ upper.

    Parameters
    ----------
    lower, upper : number, array or mapping, optional
        One bound for all the columns, one for each, or a mapping from some columns to theirs. None
        or an infinity leaves that side free.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, -1], intercept=False)
    >>> cr.Problem(loss, [cr.Bounds(lower=0, upper={"x0": 2})]).solve().coef
    array([2., 0.])
    """

    kind = "bounds"

    def __init__(self, lower: Any = None, upper: Any = None) -> None:
        super().__init__(lower, upper)

    def _of_row(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        return self._between(variables.coef, variables, loss)

    def pairs(self, names: Sequence[str]) -> list[Pair]:
        return self._resolved(names)

    def itemized(self, multipliers: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
        rows = zip(names, self.pairs(names), multipliers, strict=True)
        return [(between_text(_theta(name), *pair), force) for name, pair, force in rows if force]

    def formula(self, names: Sequence[str]) -> str:
        pairs = self.pairs(names)
        if all(pair == pairs[0] for pair in pairs):
            return between_text("θ", *pairs[0])
        limited = [(n, pair) for n, pair in zip(names, pairs, strict=True) if pair != (None, None)]
        return _listing([between_text(_theta(name), *pair) for name, pair in limited], ", ")


class Linear(_Between):
    """The constraint lower ≤ Aθ ≤ upper.

    Parameters
    ----------
    A : matrix, row, data frame, mapping, list of mappings or str
        A mapping such as `{"age": 1, "bmi": -1}` is one row. A string states the whole constraint
        in the columns' names, as in "a + 2*b <= 1", "a <= b <= c" or "sum = 1", and takes no
        `lower` or `upper`.
    lower, upper : number or array, optional
        One bound for all the rows of A, or one for each. None or an infinity leaves that side free.

    Examples
    --------
    >>> import cvxreg as cr
    >>> loss = cr.SquaredLoss([[1, 0], [0, 1]], [3, 1], intercept=False, names=["a", "b"])
    >>> cr.Problem(loss, [cr.Linear("a <= b")]).solve().coef
    array([2., 2.])
    """

    kind = "linear"

    def __init__(self, A: Any, lower: Any = None, upper: Any = None) -> None:
        self._text = A if isinstance(A, str) else None
        if self._text is not None:
            if lower is not None or upper is not None:
                raise InputError(f"Linear({A!r}) holds its own limits, and takes no lower or upper")
            return
        self._rows = tuple(PerColumn(row, f"Linear's A[{i}]") for i, row in enumerate(_rows_of(A)))
        for side, limit in (("lower", lower), ("upper", upper)):
            shape = raw_array(limit, f"Linear's {side}").shape
            if shape not in ((), (len(self._rows),)):
                raise InputError(
                    f"Linear's {side} has shape {shape}, but A has {len(self._rows)} rows"
                )
        super().__init__(*(np.array(x) if hasattr(x, "iloc") else x for x in (lower, upper)))

    @staticmethod
    def read(text: str, asker: str, names: Sequence[str], value: Rounding = nearest) -> Linear:
        """A relation on these columns."""
        rows = linear_rows(text, asker, Names(names, "the model", positions_first=True), value)
        return Linear(*map(list, zip(*rows, strict=True)))

    def resolved(self, names: Sequence[str]) -> Linear:
        return self if self._text is None else Linear.read(self._text, "Linear", names)

    def _of_row(self, variables: Variables, loss: Loss) -> list[cp.Constraint]:
        if not (rows := self.resolved(loss.names)._rows):
            return []
        entries = joined([row.exact(loss.names) for row in rows])
        A = ExactMatrix.stack([entries.reshape(len(rows), -1)])
        return self._between(variables.constant(A) @ variables.coef, variables, loss)

    def rows(self, names: Sequence[str]) -> list[list[fmpq]]:
        return [row.resolve(names, ZERO) for row in self.resolved(names)._rows]

    def pairs(self, names: Sequence[str]) -> list[Pair]:
        own = self.resolved(names)
        return own._resolved([""] * len(own._rows))

    def itemized(self, multipliers: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
        return list(zip(self.row_formulas(names), multipliers, strict=True))

    def part(self, expression: int, entry: int, names: Sequence[str]) -> str:
        sides = _sides(pairs := self.pairs(names))
        i = sides[expression % len(sides)][1][entry]  # They repeat for each row of `coef`.
        return _row_formula(self.resolved(names)._rows[i].resolve(names, ZERO), pairs[i], names)

    def row_formulas(self, names: Sequence[str]) -> list[str]:
        rows = zip(self.rows(names), self.pairs(names), strict=True)
        return [_row_formula(row, pair, names) for row, pair in rows]

    def formula(self, names: Sequence[str]) -> str:
        return _listing(self.row_formulas(names), ", ")

    def arguments(self) -> dict[str, Any]:
        if self._text is not None:
            return {"A": self._text}
        return {"A": [row.given for row in self._rows]} | super().arguments()


def _row_formula(row: Sequence[fmpq], pair: Pair, names: Sequence[str]) -> str:
    terms = [
        ("+ " if a > 0 else "− ") + ("" if abs(a) == 1 else f"{show(abs(a))}·") + _theta(name)
        for name, a in zip(names, row, strict=True)
        if a
    ]
    return between_text(_listing(terms, " ").removeprefix("+ ") or "0", *pair)


def _rows_of(A: Any) -> Sequence[Any]:
    frame = as_frame(A)
    if frame is None and as_mapping(A) is not None:
        return [A]
    if isinstance(A, list | tuple) and A and all(as_mapping(row) is not None for row in A):
        return A
    matrix = exact_array(A, "Linear's A")
    if sparse.issparse(matrix):
        require_dense(matrix.shape)
        matrix = matrix.toarray()
    if matrix.ndim not in (1, 2):
        raise InputError(f"Linear's A must be a matrix or one row, but has shape {matrix.shape}")
    if frame is not None and (names := frame.names("Linear's A")):
        return [dict(zip(names, row, strict=True)) for row in matrix]
    return list(np.atleast_2d(matrix))
