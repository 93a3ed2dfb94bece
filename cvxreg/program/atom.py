"""What all atoms share. An atom is a convex function Σᵢ wᵢ·h(aᵢᵀz − cᵢ) of some exact rows.

Its numbers are kept scaled by powers of two, so that floats do not overflow:

    atom(z) = factor · ℓ(u),    uⱼ = zⱼ · 2^exponentⱼ,    ℓ(u) = Σᵢ Wᵢ · h(Sᵢ·v),

where v = (u, −2^offset), and the scaled rows S and weights W have entries of at most 1.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from flint import arb, fmpq

from ..arithmetic.affine import Affine
from ..arithmetic.elimination import SHORT
from ..arithmetic.float_bounds import inflate
from ..arithmetic.float_gram import float_diagonal, float_gram
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.memory import require_memory
from ..arithmetic.read_only import cached_array, read_only
from ..arithmetic.real import Number
from ..arithmetic.rounding import ONE, Floats, Integers, ball_power_of_two, power_of_two
from ..arithmetic.vectors import numbers
from .formulas import Formula


@dataclass(frozen=True, eq=False)
class Rows:
    """`matrix` is A and then c. The weights are one positive column, or None for ones."""

    matrix: ExactMatrix
    weights: ExactMatrix | None = None
    #: Work that the atoms on these rows share, whichever columns they keep.
    shared: dict[str, Any] = field(default_factory=dict)

    def take(self, index: Any) -> Rows:
        weights = None if self.weights is None else self.weights.rows(index)
        return Rows(self.matrix.rows(index), weights)

    @property
    def float_weights(self) -> Floats | None:
        """W."""
        return None if self.weights is None else self.weights.scaled[:, 0]

    @cached_property
    def exact_weights(self) -> tuple[fmpq, ...]:
        """W."""
        if self.weights is None:
            return (ONE,) * self.matrix.shape[0]
        held = self.weights.scaled if self.weights.rationals is None else self.weights.rationals
        return tuple(numbers(held[:, 0]))

    @property
    def weight_exponent(self) -> int:
        return 0 if self.weights is None else int(self.weights.exponents[0])

    @cached_array
    def column_norms(self) -> Floats:
        """Upper bounds on the Euclidean norms of S's columns."""
        scaled = self.matrix.scaled
        return inflate(np.sqrt(inflate(float_diagonal(scaled, None), scaled.shape[0])))


class Recession(NamedTuple):
    """How an atom behaves far along a direction."""

    #: The limit of its slope, which no slope on the way exceeds. None is ∞.
    slope: Number | None
    #: Whether it is strictly convex on every such line, so that this slope is never reached.
    is_strict: bool = False


@dataclass(frozen=True, eq=False)
class Atom(ABC):
    """The atom on some `columns` of its rows, with the other variables at zero."""

    data: Rows
    columns: Sequence[int]

    #: A d with h(t·m) = tᵈ·h(m), if h's own parameters are scaled too. 0 if there is none.
    degree: ClassVar[int] = 0
    is_quadratic: ClassVar[bool] = False
    #: Whether it has a kink where all its rows are zero, and is affine on rays from there.
    has_apex: ClassVar[bool] = False

    @classmethod
    def of(cls, data: Rows, *parameters: Any) -> Self:
        return cls(data, range(data.matrix.shape[1] - 1), *parameters)

    @property
    @abstractmethod
    def formula(self) -> Formula: ...

    @cached_property
    def stated(self) -> tuple[Formula, Affine]:
        """Its formula, and the rows that this takes."""
        is_whole = self.size + 1 == self.data.matrix.shape[1] and isinstance(self.columns, range)
        return self.formula, Affine(self.data.matrix if is_whole else self.matrix)

    @property
    def has_kinks(self) -> bool:
        """Whether each row's slope jumps at a break."""
        return False

    def on(self, places: Sequence[int]) -> Self:
        """The same on some of its variables."""
        key = tuple(places)
        if key == tuple(range(self.size)):
            return self
        if key not in self._recent:
            self._recent.clear()
            self._recent[key] = replace(self, columns=tuple(self.columns[k] for k in key))
        return self._recent[key]

    @cached_property
    def _recent(self) -> dict[tuple[int, ...], Any]:
        return {}

    @property
    def size(self) -> int:
        return len(self.columns)

    @property
    def has_rows(self) -> bool:
        """False if only their Gram matrix is known."""
        return True

    @cached_property
    def has_short_rows(self) -> bool:
        """Whether it is quicker to take its rows one by one than to form their Gram matrix."""
        scaled, most = self.data.matrix.scaled, SHORT * self.rows
        if not self.has_rows or self.size <= 2 * SHORT:
            return False
        if self.data.matrix.is_sparse:
            return bool(scaled.nnz <= most)
        return bool(np.count_nonzero(scaled[:8]) <= 16 * SHORT and np.count_nonzero(scaled) <= most)

    @property
    def rows(self) -> int:
        """No float sum is longer than this, and no rank is greater."""
        return self.data.matrix.shape[0]

    @cached_property
    def matrix(self) -> ExactMatrix:
        """S: the columns and then c."""
        return self.data.matrix.narrowed([*self.columns, self.data.matrix.shape[1] - 1])

    @cached_property
    def has_offset(self) -> bool:
        last = self.data.matrix.columns([self.data.matrix.shape[1] - 1])
        return bool(last.scaled.any())  # A column that is not zero peaks above 1/8.

    # Scaling.

    @cached_property
    def unit(self) -> int:
        """The rows' values are 2^unit times S·v. Where h allows it, that brings c near 1."""
        return int(self.data.matrix.exponents[-1]) if self.degree else 0

    @cached_property
    def offset(self) -> int:
        return int(self.data.matrix.exponents[-1]) - self.unit

    @cached_property
    def factor(self) -> fmpq:
        return power_of_two(self.data.weight_exponent + self.degree * self.unit)

    @cached_array
    def all_exponents(self) -> Integers:
        """For every column of the rows, and not just for `columns`."""
        return self.data.matrix.exponents[:-1] - self.unit

    @cached_array
    def exponents(self) -> Integers:
        return self.all_exponents[list(self.columns)]

    @cached_property
    def _scales(self) -> tuple[arb, ...]:
        return tuple(map(ball_power_of_two, self.exponents.tolist()))

    def scale(self, values: Sequence[arb]) -> list[arb]:
        """Multiply by 2^exponents: this takes z to u, and a gradient in u to one in z."""
        return [value * scale for value, scale in zip(values, self._scales, strict=True)]

    # Exactly.

    def rates(self, direction: Sequence[fmpq]) -> tuple[list[int], int]:
        """S·v for the direction, without the offset: integers, and their denominator."""
        pairs = zip(direction, self.exponents.tolist(), strict=True)
        scaled = [entry * power_of_two(exponent) for entry, exponent in pairs]
        common = math.lcm(*(int(entry.q) for entry in scaled))
        products, denominator = self.matrix.times([*(int((x * common).p) for x in scaled), 0])
        return products, denominator * common

    def moves(self, direction: Sequence[fmpq]) -> bool:
        return any(self.rates(direction)[0])

    def exact_rows(self, index: Sequence[int]) -> list[tuple[dict[int, fmpq], fmpq]]:
        """The non-zeros of aᵢ, and cᵢ, for these rows."""
        found: list[dict[int, fmpq]] = [{} for _ in index]
        places = {j: k for k, j in enumerate([*self.columns, self.data.matrix.shape[1] - 1])}
        rows, columns, values = self.data.matrix.rows(np.array(index, dtype=int)).non_zeros()
        require_memory(400 * len(values), f"{len(values):,} entries of the data in rationals")
        for i, j, value in zip(rows.tolist(), columns.tolist(), numbers(values), strict=True):
            if j in places:
                found[i][places[j]] = value
        return [(row, row.pop(self.size, fmpq(0))) for row in found]

    @abstractmethod
    def recession(self, direction: Sequence[fmpq]) -> Recession: ...

    # In floats, for the search. Nothing from here on is trusted.

    def float_rows(self, u: Floats) -> Floats:
        """S·v. The value, the slopes and the curvature all ask at one point."""
        last = vars(self).get("_last_rows")
        if last is None or last[0] != u.tobytes():
            rows = self.matrix.scaled @ np.append(u, -np.ldexp(1.0, self.offset))
            last = u.tobytes(), read_only(rows)
            vars(self)["_last_rows"] = last
        return last[1].copy()

    @cached_array
    def float_weights(self) -> Floats:
        weights = self.data.float_weights
        return np.ones(self.rows) if weights is None else weights

    @abstractmethod
    def float_value(self, u: Floats) -> float:
        """ℓ(u)."""

    @abstractmethod
    def float_row_slopes(self, u: Floats) -> Floats:
        """The derivative of ℓ in each row's value."""

    def float_row_curvature(self, u: Floats) -> Any:
        """R, where RᵀR is the Hessian of ℓ in the rows' values: sparse, or its diagonal."""
        raise NotImplementedError

    def float_gradient(self, u: Floats) -> Floats:
        return (self.float_row_slopes(u) @ self.matrix.scaled)[:-1]

    def float_all_slopes(self, u: Floats) -> Floats:
        """The same for every column of the rows."""
        return (self.float_row_slopes(u) @ self.data.matrix.scaled)[:-1]

    def float_hessian(self, u: Floats) -> Floats:
        return float_gram(self.matrix.scaled, self.float_row_curvature(u) ** 2)[:-1, :-1]

    def float_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        return self.float_gradient(u), self.float_hessian(u)

    @abstractmethod
    def expression(self, rows: Any) -> Any:
        """ℓ in CVXPY, given S·v."""
