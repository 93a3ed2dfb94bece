"""Each block's part in Newton's method on the central path.

At a kink, a row's slope y is an unknown of its own, which `Pairs` keep strictly inside the allowed
slopes. All other slopes are derivatives.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, array
from ..arithmetic.rounding import ZERO, rational_middle
from ..program import formulas
from ..program.formulas.piecewise import WALL
from ..program.standard_form import Block
from .numbers import converted, middles, short_fraction
from .pairs import Pairs, beside_growth
from .products import Products


class Linearization(NamedTuple):
    """After a step, the slopes are y + correction + D⁻¹·(Δm + slack·Δλ/λ), for a multiplier λ."""

    slopes: Array
    #: Aᵀ·w·D⁻¹·A, or its diagonal.
    curvature: Array
    correction: Any = 0
    slack: Any = 0
    #: D⁻¹·slack.
    give: Any = 0


class Barrier:
    """For a block with no kink, whose slopes are its derivatives."""

    def __init__(self, block: Block) -> None:
        self.block, self.products = block, Products(block.rows)
        self.formula: Any = block.formula
        self.variables = np.array(block.variables, dtype=int)
        self.pairs: list[Pairs] = []
        #: The slopes, where those are unknowns.
        self.y: Array = None
        #: Walls are moved out by this much, so that there is always a point strictly inside.
        self.relaxation: Any = 0

    def convert(self, is_long: bool) -> None:
        """For a new precision."""
        self._is_long = is_long
        self.products.convert(is_long)
        self.weights = self._number(self.block.weights)

    def _number(self, values: Any) -> Any:
        return converted(values, self._is_long)

    def start(self, m: Array, level: Any) -> None:
        """`level` is the path's μ over the function's multiplier, here and below."""

    def predict(self, jump: float, level: Any) -> None:
        pass

    def linearize(self, m: Array, level: Any) -> Linearization:
        weights = self.products.usable(self.weights * self.formula.curvature(m))
        return Linearization(self.formula.slope(m), self.products.gram(weights))

    def value(self, m: Array) -> Any:
        """Its part of a constraint, less what its pairs add."""
        return self._number(self.formula.value(converted(m, True), self.block.weights))

    def step(self, move: Array, level: Any, growth: Any) -> float:
        return 0.0

    def free_rows(self, power: float) -> Any:
        """Which rows are on a straight piece, with a slack that shrinks slower than t^power."""
        return np.zeros(self.block.rows.count, dtype=bool)

    def pinned_rows(self, power: float) -> Any:
        """Which rows are on a kink: those that are neither free nor curved."""
        return np.zeros(self.block.rows.count, dtype=bool)

    def hint(self, m: Array, power: float) -> list[fmpq] | None:
        """The slopes for a certificate, at whose point the rows are m."""
        return None

    def limit_slopes(self, m: Array, power: float) -> tuple[Array | None, Any]:
        """The same where the path ends, and the rows are m; and which of them keep some room."""
        return None, np.zeros(len(m), dtype=bool)


class _LogSumExp(Barrier):
    def linearize(self, m: Array, level: Any) -> Linearization:
        shares, _ = self.formula.probabilities(m)
        own = self.products.gram(self.weights * shares)
        shared = self.products.run_gram(shares * np.sqrt(self.weights), self.formula.length)
        return Linearization(shares, (np.diag(own) if own.ndim == 1 else own) - shared)


class _QuadForm(Barrier):
    def convert(self, is_long: bool) -> None:
        super().convert(is_long)
        self._matrix = 2 * self._number(np.array(self.formula.matrix, dtype=object))
        rows = self._number(self.block.rows.matrix.entries()[:, :-1])
        self._hessian = rows.T @ self._matrix @ rows * self.weights[0]

    def linearize(self, m: Array, level: Any) -> Linearization:
        return Linearization(self._matrix @ m, self._hessian)


class _Quadratic(Barrier):
    """A square, or a linear function."""

    def convert(self, is_long: bool) -> None:
        super().convert(is_long)
        self._hessian = None

    def linearize(self, m: Array, level: Any) -> Linearization:
        if not self.formula.q:
            slopes = np.full(len(m), self._number(self.formula.upper))
            return Linearization(slopes, np.full(len(self.variables), self._number(0)))
        if self._hessian is None:
            # Relative to the first, equal weights are ones, which no way of summing rounds.
            shares = self._number(self.block.weights / self.block.weights[0])
            self._hessian = self.products.gram(shares) * (
                self.weights[0] / self._number(self.formula.q)
            )
        return Linearization(m * self._number(1 / self.formula.q), self._hessian)

    def free_rows(self, power: float) -> Any:
        return np.full(self.block.rows.count, not self.formula.q)


class _Kinks(Barrier):
    """m = q·y + the slack beyond the upper end − the slack below the lower."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        ends = (-1, self.formula.lower), (1, self.formula.upper)
        self.ends = [(side, end) for side, end in ends if end is not None]

    def start(self, m: Array, level: Any) -> None:
        levels, q = level / self.weights, self._number(self.formula.q)
        if len(self.ends) == 2:
            self.y = np.full(len(m), self._number((self.formula.lower + self.formula.upper) / 2))
        elif self.formula == WALL:
            self.y = middles(levels / (self.relaxation - m))
        else:
            self.y = middles(np.sqrt(levels / q) + (m + abs(m)) / (2 * q))
        self.pairs = [Pairs(rooms, levels) for rooms in self._rooms()]

    def _rooms(self) -> list[Array]:
        return [middles((self._number(end) - self.y) * side) for side, end in self.ends]

    def _follow(self, rooms: list[Array], leads: Sequence[Any]) -> None:
        """Set y from the rooms where they lead."""
        for (side, end), own, lead in zip(self.ends, rooms, leads, strict=True):
            self.y = np.where(lead, middles(self._number(end) - side * own), self.y)
        for pair, own in zip(self.pairs, self._rooms(), strict=True):
            pair.rooms = own

    def predict(self, jump: float, level: Any) -> None:
        rooms = [pair.predicted(jump) for pair in self.pairs]
        leads = [np.ones(len(self.y), dtype=bool)]
        if len(rooms) == 2:
            is_lower = self.pairs[0].rooms < self.pairs[1].rooms
            half, leads = (
                self._number((self.formula.upper - self.formula.lower) / 2),
                [is_lower, ~is_lower],
            )
            rooms = [np.where(own < half, own, half) for own in rooms]
        self._follow(rooms, leads)
        for pair in self.pairs:
            pair.place(pair.rooms, level / self.weights)

    def linearize(self, m: Array, level: Any) -> Linearization:
        levels, q = level / self.weights, self._number(self.formula.q)
        residual, stiffness, slack = m - self.relaxation - self.y * q, q, 0
        for (side, _), pair in zip(self.ends, self.pairs, strict=True):
            push = levels / pair.rooms
            residual = residual - push if side > 0 else residual + push
            slack = slack + pair.slacks if side > 0 else slack - pair.slacks
            stiffness = pair.slacks / pair.rooms + stiffness
        weights = self.products.usable(self.weights / stiffness)
        self._inverse = weights / self.weights
        give, correction = self._inverse * slack, self._inverse * residual
        self._last = Linearization(self.y, self.products.gram(weights), correction, slack, give)
        return self._last

    def value(self, m: Array) -> Any:
        return (self.weights * self.y) @ (m - self.y * self._number(self.formula.q / 2))

    def step(self, move: Array, level: Any, growth: Any) -> float:
        change = self._last.correction + self._inverse * move
        if growth != 0:
            change += self._last.give * growth
        self.y, levels = middles(self.y + beside_growth(change, growth)), level / self.weights
        sizes, leads = zip(
            *(
                pair.step(-change if side > 0 else change, levels, growth)
                for (side, _), pair in zip(self.ends, self.pairs, strict=True)
            ),
            strict=True,
        )
        if np.any(leads):
            self._follow([pair.rooms for pair in self.pairs], leads)
        return max(sizes)

    def free_rows(self, power: float) -> Any:
        return np.any([pair.slack_powers < power for pair in self.pairs], axis=0)

    def pinned_rows(self, power: float) -> Any:
        return ~self.free_rows(power) & (not self.formula.q)

    def limit_slopes(self, m: Array, power: float) -> tuple[Array | None, Any]:
        if self.formula.q:
            return super().limit_slopes(m, power)
        slopes, has_room = array(map(rational_middle, self.y)), np.ones(len(m), dtype=bool)
        for (_, end), pair in zip(self.ends, self.pairs, strict=True):
            slopes[pair.powers >= power] = end
            has_room &= pair.powers < power
        return np.where(m == 0, slopes, self.formula.best_slopes(m)), has_room & (m == 0)

    def hint(self, m: Array, power: float) -> list[fmpq]:
        slopes = array(map(rational_middle, self.y))
        for (_, end), pair in zip(self.ends, self.pairs, strict=True):
            # The room of a row that is far from its kink is of no use, and long to write.
            slopes[(pair.powers > 0.97) & (pair.slack_powers < 0.03)] = end
        return slopes.tolist()


class _Norm(Barrier):
    """m = s·y for one slack s, whose room is (1 − ‖y‖²)/2."""

    def start(self, m: Array, level: Any) -> None:
        self.y = np.full(len(m), self._number(0))
        self.pairs = [Pairs(np.array([self._number(0.5)]), level / self.weights[0])]

    def convert(self, is_long: bool) -> None:
        super().convert(is_long)
        self._gram: Any = None

    def _with_room(self, room: Any) -> None:
        """Rescale y, unless it is too short to have a direction."""
        square = self.y @ self.y
        if room < 0.4 and square > 0:
            self.y = middles(self.y * np.sqrt((1 - 2 * room) / square))
        elif square > 0.5:
            self.y = middles(self.y * np.sqrt(0.2 / square))
        self.pairs[0].rooms = np.array([middles((1 - self.y @ self.y) / 2)])

    def predict(self, jump: float, level: Any) -> None:
        (pair,) = self.pairs
        self._with_room(pair.predicted(jump)[0])
        pair.place(pair.rooms, level / self.weights[0])

    def _inverse(self, vector: Array) -> Array:
        """D is s·(I + yyᵀ/room)."""
        (room,), (slack,) = self.pairs[0].rooms, self.pairs[0].slacks
        return (vector - self.y * (self.y @ vector / (1 - room))) / slack

    def linearize(self, m: Array, level: Any) -> Linearization:
        (room,), (slack,), weight = self.pairs[0].rooms, self.pairs[0].slacks, self.weights[0]
        if self._gram is None:
            gram = self.products.gram(np.full(len(m), self._number(1)))
            self._gram = np.diag(gram) if gram.ndim == 1 else gram
        along = self.products.transposed_times(self.y)
        curvature = (self._gram - np.outer(along, along / (1 - room))) * (weight / slack)
        correction = self._inverse(m - self.y * (level / weight / room))
        slacks = self.y * slack
        self._last = Linearization(self.y, curvature, correction, slacks, self._inverse(slacks))
        return self._last

    def value(self, m: Array) -> Any:
        return self.weights[0] * (self.y @ m)

    def step(self, move: Array, level: Any, growth: Any) -> float:
        (pair,) = self.pairs
        change = self._last.correction + self._inverse(move) + self._last.give * growth
        size, _ = pair.step(np.array([-self.y @ change]), level / self.weights[0], growth)
        self.y = middles(self.y + beside_growth(change, growth))
        self._with_room(pair.rooms[0])
        return max(size, float(change @ change) ** 0.5)

    def pinned_rows(self, power: float) -> Any:
        return np.full(len(self.y), self.pairs[0].slack_powers[0] >= power)

    def hint(self, m: Array, power: float) -> list[fmpq] | None:
        is_smooth = m.any() and not self.pinned_rows(power).any()
        return None if is_smooth else [rational_middle(y) for y in self.y]

    def limit_slopes(self, m: Array, power: float) -> tuple[Array | None, Any]:
        if m.any():
            return super().limit_slopes(m, power)
        slopes, has_room = array(map(rational_middle, self.y)), self.pairs[0].powers[0] < power
        if not has_room:  # They must then be exactly of length 1.
            slopes = array(short_fraction(y, 60) or ZERO for y in slopes)
        return slopes, np.full(len(m), has_room)


def _of_piecewise(block: Block) -> Barrier:
    formula: Any = block.formula
    return (_Quadratic if formula.lower == formula.upper else _Kinks)(block)


_KINDS: dict[type, Callable[[Block], Barrier]] = {
    formulas.Piecewise: _of_piecewise,
    formulas.Norm: _Norm,
    formulas.LogSumExp: _LogSumExp,
    formulas.QuadForm: _QuadForm,
}


def barrier_of(block: Block) -> Barrier:
    """Any other atom is smooth in each row, and needs no code here."""
    return _KINDS.get(type(block.formula), Barrier)(block)
