"""Each block's part in Newton's method on the central path.

At a kink, a row's slope y is an unknown of its own. Its *room*, the distance from y to the end of
the allowed slopes, and its *slack*, the distance from the row to the kink, are both kept positive,
and the path drives their product to a level ν. One of the two stays large if the row is clearly
on or off its kink. If it is tied, both shrink, and nothing has to be decided.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, array, as_balls, dot, greater
from ..program import formulas
from ..program.formulas.piecewise import WALL
from ..program.standard_form import Block
from .products import Products, middles

#: A step may not shrink a room or a slack by more than this.
_LEAST_SHARE = 2.0**-20


class Linearization(NamedTuple):
    """After a step, the slopes are y + correction + D⁻¹·(Δm + slack·Δλ/λ), for a multiplier λ."""

    slopes: Array
    #: Aᵀ·w·D⁻¹·A, or its diagonal.
    curvature: Array
    correction: Any = 0
    slack: Any = 0
    #: D⁻¹·slack.
    give: Any = 0


def _log2(values: Array) -> Any:
    return np.log(values).astype(float) / np.log(2)


def _powers_of_two(exponents: Any) -> Array:
    whole = np.floor(exponents)
    pairs = zip(np.exp2(exponents - whole).tolist(), whole.astype(int).tolist(), strict=True)
    return array(arb(fraction) * arb((1, power)) for fraction, power in pairs)


class Pairs:
    """Rooms and slacks, with the power of the path's parameter t that each room last followed."""

    def __init__(self, rooms: Array, level: Any) -> None:
        self.rooms, self.slacks = rooms, middles(level / rooms)
        self.powers, self._logs = np.zeros(len(rooms)), _log2(rooms)
        self.slack_powers, self._slack_logs = self.powers, _log2(self.slacks)

    def settle(self, jump: float) -> None:
        """The path has been reached again, where t is 2^jump times smaller."""
        logs, slack_logs = _log2(self.rooms), _log2(self.slacks)
        if jump:
            self.powers = np.where(abs(self._logs - logs) < 0.05, 0, (self._logs - logs) / jump)
            self.slack_powers = (self._slack_logs - slack_logs) / jump
        self._logs, self._slack_logs = logs, slack_logs

    def predicted(self, jump: float) -> Array:
        """Far along the path each room is a power of t, so its logarithm is extrapolated."""
        return middles(self.rooms * _powers_of_two(-jump * np.clip(self.powers, -2, 3)))

    def place(self, rooms: Array, level: Any) -> None:
        self.rooms, self.slacks = rooms, middles(level / rooms)

    def step(self, change: Array, level: Any, growth: arb) -> tuple[float, Any]:
        """Newton's step, in which the rooms gain `change` and λ grows by a share of itself.

        Returns the largest relative change, and where a room could not take its own.
        """
        shares = change / self.rooms
        rooms = middles(self.rooms + _beside(change, growth))
        slacks = middles(level / self.rooms - self.slacks * (shares + growth))
        room_ratios, slack_ratios = (
            (a / b).astype(float) for a, b in ((rooms, self.rooms), (slacks, self.slacks))
        )
        no_room, no_slack = room_ratios < _LEAST_SHARE, slack_ratios < _LEAST_SHARE
        if no_room.any() or no_slack.any():
            rooms[no_room] = _shrunk(self.rooms[no_room], rooms[no_room])
            slacks[no_slack] = _shrunk(self.slacks[no_slack], slacks[no_slack])
        self.rooms, self.slacks = rooms, slacks
        ratios = np.concatenate([room_ratios, slack_ratios])
        return float(np.abs(ratios - 1).max(initial=0)), no_room


def _beside(change: Array, growth: arb) -> Array:
    """The change in y that keeps λ·y as the step predicts it, although λ has grown."""
    return change / (1 + growth) if growth != 0 and abs(growth) < 0.5 else change


def _shrunk(before: Array, after: Array) -> Array:
    """In place of values that have passed zero, or nearly. Far past it, their partners have grown
    by as much as these are divided by."""
    ratios = abs(after / before)
    return middles(before * np.where(ratios > 1, 1 / (1 + ratios), ratios / 2 + _LEAST_SHARE))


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

    def weigh(self) -> None:
        """At a new precision."""
        self.weights = middles(as_balls(self.block.weights))

    def start(self, m: Array, level: arb) -> None:
        """`level` is the path's μ over the function's multiplier, here and below."""

    def predict(self, jump: float, level: arb) -> None:
        pass

    def linearize(self, m: Array, level: arb) -> Linearization:
        weights = self.products.usable(self.weights * self.formula.curvature(m))
        return Linearization(self.formula.slope(m), self.products.gram(weights))

    def value(self, m: Array) -> arb:
        """Its part of a constraint, less what its pairs add."""
        return arb(self.formula.value(m, self.weights))

    def step(self, move: Array, level: arb, growth: arb) -> float:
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
    def linearize(self, m: Array, level: arb) -> Linearization:
        shares, _ = self.formula.probabilities(m)
        own = self.products.gram(self.weights * shares)
        shared = self.products.run_gram(shares * np.sqrt(self.weights), self.formula.length)
        return Linearization(shares, (np.diag(own) if own.ndim == 1 else own) - shared)


class _QuadForm(Barrier):
    def weigh(self) -> None:
        super().weigh()
        rows = self.block.rows.matrix.entries()[:, :-1]
        self._hessian = rows.T @ self.formula.times(rows) * (2 * self.weights[0])

    def linearize(self, m: Array, level: arb) -> Linearization:
        return Linearization(2 * self.formula.times(m), self._hessian)


class _Quadratic(Barrier):
    """A square, or a linear function."""

    def weigh(self) -> None:
        super().weigh()
        self._hessian = None

    def linearize(self, m: Array, level: arb) -> Linearization:
        if not self.formula.q:
            slopes = np.full(len(m), arb(self.formula.upper))
            return Linearization(slopes, np.full(len(self.variables), arb(0)))
        if self._hessian is None:
            # Relative to the first, equal weights are ones, which no way of summing rounds.
            shares = as_balls(self.block.weights / self.block.weights[0])
            self._hessian = self.products.gram(shares) * (self.weights[0] / self.formula.q)
        return Linearization(m * arb(1 / self.formula.q), self._hessian)

    def free_rows(self, power: float) -> Any:
        return np.full(self.block.rows.count, not self.formula.q)


class _Kinks(Barrier):
    """m = q·y + the slack beyond the upper end − the slack below the lower."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        ends = (-1, self.formula.lower), (1, self.formula.upper)
        self.ends = [(side, end) for side, end in ends if end is not None]

    def start(self, m: Array, level: arb) -> None:
        levels, q = level / self.weights, self.formula.q
        if len(self.ends) == 2:
            self.y = np.full(len(m), arb((self.formula.lower + self.formula.upper) / 2).mid())
        elif self.formula == WALL:
            self.y = middles(levels / (self.relaxation - m))
        else:
            self.y = middles(np.sqrt(levels / q) + greater(m, arb(0)) / q)
        self.pairs = [Pairs(rooms, levels) for rooms in self._rooms()]

    def _rooms(self) -> list[Array]:
        return [middles(end - self.y if side > 0 else self.y - end) for side, end in self.ends]

    def _follow(self, rooms: list[Array], leads: Sequence[Any]) -> None:
        """Set y from the rooms where they lead."""
        for (side, end), own, lead in zip(self.ends, rooms, leads, strict=True):
            self.y = np.where(lead, middles(end - side * own), self.y)
        for pair, own in zip(self.pairs, self._rooms(), strict=True):
            pair.rooms = own

    def predict(self, jump: float, level: arb) -> None:
        rooms = [pair.predicted(jump) for pair in self.pairs]
        leads = [np.ones(len(self.y), dtype=bool)]
        if len(rooms) == 2:
            is_lower = self.pairs[0].rooms < self.pairs[1].rooms
            half, leads = arb((self.formula.upper - self.formula.lower) / 2), [is_lower, ~is_lower]
            rooms = [np.where(own < half, own, half) for own in rooms]
        self._follow(rooms, leads)
        for pair in self.pairs:
            pair.place(pair.rooms, level / self.weights)

    def linearize(self, m: Array, level: arb) -> Linearization:
        levels, q = level / self.weights, arb(self.formula.q)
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

    def value(self, m: Array) -> arb:
        return dot(self.weights * self.y, m - self.y * arb(self.formula.q / 2))

    def step(self, move: Array, level: arb, growth: arb) -> float:
        change = self._last.correction + self._inverse * move
        if growth != 0:
            change += self._last.give * growth
        self.y, levels = middles(self.y + _beside(change, growth)), level / self.weights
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
        slopes, has_room = array(y.fmpq() for y in self.y), np.ones(len(m), dtype=bool)
        for (_, end), pair in zip(self.ends, self.pairs, strict=True):
            slopes[pair.powers >= power] = end
            has_room &= pair.powers < power
        return np.where(m == 0, slopes, self.formula.best_slopes(m)), has_room & (m == 0)

    def hint(self, m: Array, power: float) -> list[fmpq]:
        slopes = array(y.fmpq() for y in self.y)
        for (_, end), pair in zip(self.ends, self.pairs, strict=True):
            # The room of a row that is far from its kink is of no use, and long to write.
            slopes[(pair.powers > 0.97) & (pair.slack_powers < 0.03)] = end
        return slopes.tolist()


class _Norm(Barrier):
    """m = s·y for one slack s, whose room is (1 − ‖y‖²)/2."""

    def start(self, m: Array, level: arb) -> None:
        self.y = np.full(len(m), arb(0))
        self.pairs = [Pairs(array([arb(0.5)]), level / self.weights[0])]

    def weigh(self) -> None:
        super().weigh()
        self._gram: Any = None

    def _with_room(self, room: arb) -> None:
        """Rescale y, unless it is too short to have a direction."""
        square = dot(self.y, self.y)
        if room < 0.4 and square > 0:
            self.y = middles(self.y * ((1 - 2 * room) / square).sqrt())
        elif square > 0.5:
            self.y = middles(self.y * (0.2 / square).sqrt())
        self.pairs[0].rooms = array([((1 - dot(self.y, self.y)) / 2).mid()])

    def predict(self, jump: float, level: arb) -> None:
        (pair,) = self.pairs
        self._with_room(pair.predicted(jump)[0])
        pair.place(pair.rooms, level / self.weights[0])

    def _inverse(self, vector: Array) -> Array:
        """D is s·(I + yyᵀ/room)."""
        (room,), (slack,) = self.pairs[0].rooms, self.pairs[0].slacks
        return (vector - self.y * (dot(self.y, vector) / (1 - room))) / slack

    def linearize(self, m: Array, level: arb) -> Linearization:
        (room,), (slack,), weight = self.pairs[0].rooms, self.pairs[0].slacks, self.weights[0]
        if self._gram is None:
            gram = self.products.gram(np.full(len(m), arb(1)))
            self._gram = np.diag(gram) if gram.ndim == 1 else gram
        along = self.products.transposed_times(self.y)
        curvature = (self._gram - np.outer(along, along / (1 - room))) * (weight / slack)
        correction = self._inverse(m - self.y * (level / weight / room))
        slacks = self.y * slack
        self._last = Linearization(self.y, curvature, correction, slacks, self._inverse(slacks))
        return self._last

    def value(self, m: Array) -> arb:
        return self.weights[0] * dot(self.y, m)

    def step(self, move: Array, level: arb, growth: arb) -> float:
        (pair,) = self.pairs
        change = self._last.correction + self._inverse(move) + self._last.give * growth
        size, _ = pair.step(array([-dot(self.y, change)]), level / self.weights[0], growth)
        self.y = middles(self.y + _beside(change, growth))
        self._with_room(pair.rooms[0])
        return max(size, float(dot(change, change)) ** 0.5)

    def pinned_rows(self, power: float) -> Any:
        return np.full(len(self.y), self.pairs[0].slack_powers[0] >= power)

    def hint(self, m: Array, power: float) -> list[fmpq] | None:
        is_smooth = m.any() and not self.pinned_rows(power).any()
        return None if is_smooth else [y.fmpq() for y in self.y]

    def limit_slopes(self, m: Array, power: float) -> tuple[Array | None, Any]:
        if m.any():
            return super().limit_slopes(m, power)
        return array(y.fmpq() for y in self.y), np.ones(len(m), dtype=bool)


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
