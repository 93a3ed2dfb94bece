"""Follow the central path of a program as its parameter t falls from 1 towards 0.

With μ = μ₀·t, the point minimizes the cost, plus μ times a logarithmic barrier for every kink and
constraint, plus μ times the squared distance from the start. That problem is smooth and strictly
convex whatever ties the program has. Its *depth* is −log₂ t, and can nearly double at each step.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import arb

from ..arithmetic.balls import as_balls
from ..arithmetic.deadline import check_time
from ..arithmetic.precision import precision
from ..arithmetic.rounding import ball_powers
from ..program.formulas.piecewise import WALL
from ..program.standard_form import StandardForm
from .newton import Function, Step, newton_step
from .numbers import converted, middles, powers_of_two
from .pairs import Pairs
from .scales import function_size, row_sizes, variable_exponents

#: Constraints are relaxed by these powers of t, which vanish faster than the barrier's own margin.
#: A curved one with no interior lets the point stray by the square root of that.
_WALL_POWER, _CONSTRAINT_POWER = 1.25, 2
_MOST_STEPS, _MOST_FAILURES = 12, 60
#: Beyond this depth the path seldom bends, so a failed step has another cause.
_SETTLED = 140
#: Floats serve until the matrix's diagonal spreads over so many bits.
_FLOAT_SPREAD = 90


class Lost(Exception):
    """Newton's method no longer finds the path."""


class CentralPath:
    """`tie_breaks` adds some of those to the cost, by their place, each times a power of t."""

    #: The working precision, once floats no longer serve.
    bits: int
    _spread: float
    _first_level: arb
    _first_closeness: Any

    def __init__(
        self,
        form: StandardForm,
        start: Sequence[float],
        tie_breaks: Mapping[int, float],
        most_steps: int,
    ) -> None:
        self.form, self.tie_break_powers = form, dict(tie_breaks)
        self.cost, self.constraints = Function(form.cost), list(map(Function, form.constraints))
        self.tie_breaks = {k: Function(form.tie_breaks[k]) for k in tie_breaks}
        self._functions = [self.cost, *self.constraints, *self.tie_breaks.values()]
        self.barriers = [barrier for each in self._functions for barrier in each.barriers]
        self._start, self._steps_left = as_balls(start), most_steps
        with precision(128):
            self._exponents = variable_exponents(form, self._start)
            self._sizes = {f: function_size(f.blocks, self._exponents) for f in self._functions}
            walls = (each for each in self.cost.barriers if each.formula == WALL)
            self._row_sizes = {each: row_sizes(each.block, self._exponents) for each in walls}
        try:
            self._begin(is_long=False)
            self._descend_in_floats()
        except Lost:
            self._begin(is_long=True)

    @property
    def tie_break_count(self) -> int:
        """Up to the last one that it follows."""
        return max(self.tie_breaks, default=-1) + 1

    def tie_break_weight(self, k: int) -> arb:
        return self.tie_breaks[k].weight if k in self.tie_breaks else arb(0)

    def binding(self, power: float) -> list[Function]:
        """The constraints whose slacks shrink as fast as t^power."""
        return [each for each in self.constraints if each.pair.slack_powers[0] >= power]

    def descend(self, depth: float) -> None:
        failures = 0
        while self.depth < depth:
            failures += not self._advance(depth)
            if failures > _MOST_FAILURES or self._jump < 0.01 or self._steps_left < 0:
                raise Lost

    def eased(self, k: int, side: int) -> Any:
        """The point, if constraint k could exceed its limit a little, or had to stay short of it.

        That is by far more than the level, and by so little that one step of Newton's suffices.
        """
        before, function = self._saved(), self.constraints[k]
        with self._precision(0), np.errstate(all="ignore"):
            (share,) = powers_of_two(np.array([-0.6 * self.depth]), True)
            function.relaxation = converted(side * share * self._sizes[function], True)
            point = self._step().point
            self._restore(before, self.depth)
        return point

    # The problem at the present depth.

    def _set_depth(self, depth: float) -> None:
        def following(size: Any, power: float) -> Any:
            (factor,) = powers_of_two(np.array([-depth * power]), True)
            return converted(size * factor, self._is_long)

        self.depth, self.level = depth, following(self._first_level, 1)
        self._closeness = following(self._first_closeness, 1)
        for k, function in self.tie_breaks.items():
            size = self._first_level / self._sizes[function]
            function.weight = following(size, self.tie_break_powers[k])
        for owner, size in self._relaxations.items():
            owner.relaxation = following(
                size, _CONSTRAINT_POWER if owner in self._sizes else _WALL_POWER
            )

    def _precision(self, jump: float) -> precision:
        """Enough to solve with the matrix, whose extremes part by at most three bits a bit."""
        growth = self._spread / self.depth if self.depth > 60 else 3
        needed = 128 + self._spread + jump * max(growth, 2.5)
        if needed > self.bits:
            self.bits = int(needed * 1.125)
            with precision(self.bits):
                for barrier in self.barriers:
                    barrier.convert(self._is_long)
        return precision(self.bits)

    # Following it.

    def _begin(self, is_long: bool) -> None:
        """With a high enough barrier and a strong enough pull, the start is close to the path."""
        self._is_long, self.depth, self.bits, self._jump, self._spread = is_long, 0.0, 0, 3.0, 0.0
        #: Whether to converge far beyond the present level, as a flat ray of a norm requires.
        self._is_careful = False
        for effort in range(12 if is_long else 3):
            with self._precision(50), np.errstate(all="ignore"):
                self._first_level = self._sizes[self.cost] * 16**effort
                self._first_closeness = ball_powers(
                    4 * effort - 2 * self._exponents, self._first_level
                )
                self._start_pairs()
                if self._correct() is not None:
                    return self._settle(0)
        raise Lost

    def _start_pairs(self) -> None:
        self.point = self._centre = converted(self._start, self._is_long)
        rows = {each: each.products.at(self.point[each.variables]) for each in self.barriers}
        self._relaxations: dict[Any, Any] = {
            wall: sizes + 2 * abs(rows[wall]) for wall, sizes in self._row_sizes.items()
        }
        for each in self.constraints:
            values = (
                b.formula.value(converted(rows[b], True), b.block.weights) for b in each.barriers
            )
            self._relaxations[each] = self._sizes[each] + 2 * abs(sum(values, arb(0)))
        self._set_depth(0)
        for each in self.constraints:
            count = 1 + 2 * sum(len(rows[barrier]) for barrier in each.barriers)
            multiplier = converted(count * self.level / each.relaxation, self._is_long)
            each.pair = Pairs(np.array([multiplier]), self.level)
        for function in self._functions:
            for barrier in function.barriers:
                barrier.start(rows[barrier], self.level / function.multiplier)

    def _descend_in_floats(self) -> None:
        """Most of the path's bends come early, where steps in floats are far quicker."""
        failures = 0
        while self._spread < _FLOAT_SPREAD and self._jump > 0.2 and failures < 12:
            failures += not self._advance(self.depth + 8)
        self._is_long, self.bits, self._jump = True, 0, max(self._jump, 2)
        with self._precision(0):
            for owner, names in self._unknowns():
                vars(owner).update({name: converted(vars(owner)[name], True) for name in names})
            self._centre = self._start
            self._predict(0)
            if self._correct() is None:
                raise Lost

    def _advance(self, most: float) -> bool:
        """Try one jump, to a depth of at most this, and adjust the length of the next."""
        depth, spread = self.depth, self._spread
        jump = min(self._jump, max(0.8 * depth, 16), most - depth)
        before = self._saved()
        with self._precision(jump), np.errstate(all="ignore"):
            self._predict(jump)
            if (steps := self._correct()) is not None:
                self._settle(jump)
                if steps <= 5 or self._is_damped:
                    self._jump = max(self._jump, jump * (3 if steps <= 3 else 1.5))
                return True
            self._restore(before, depth)
        self._jump, self._spread = jump / 4, spread
        self._is_careful |= depth > _SETTLED
        return False

    def _pairs(self) -> list[Pairs]:
        inner = (pairs for barrier in self.barriers for pairs in barrier.pairs)
        return [*inner, *(each.pair for each in self.constraints)]

    def _unknowns(self) -> list[tuple[Any, tuple[str, ...]]]:
        """Each object that Newton's method changes, with the names of its arrays."""
        found: list[Any] = [(pairs, ("rooms", "slacks")) for pairs in self._pairs()]
        return [(self, ("point",)), *found, *((b, ("y",)) for b in self.barriers if b.pairs)]

    def _saved(self) -> list[tuple[Any, dict[str, Any]]]:
        """Arrays are replaced and never changed in place, so they need no copies."""
        return [(each, {n: vars(each)[n] for n in names}) for each, names in self._unknowns()]

    def _restore(self, saved: list[tuple[Any, dict[str, Any]]], depth: float) -> None:
        for owner, values in saved:
            vars(owner).update(values)
        for function in self.constraints:
            function.is_ahead = False
        self._set_depth(depth)

    def _settle(self, jump: float) -> None:
        for pairs in self._pairs():
            pairs.settle(jump)

    def _predict(self, jump: float) -> None:
        self._set_depth(self.depth + jump)
        for function in self._functions:
            if function.pair:
                function.pair.place(function.pair.predicted(jump), self.level)
                function.is_ahead = function.pair.powers[0] < -0.5
            for barrier in function.barriers:
                barrier.predict(jump, self.level / function.multiplier)

    def _step(self) -> Step:
        check_time()
        self._steps_left -= 1
        pull = self._closeness * (self.point - self._centre)
        return newton_step(self._functions, self.point, self.level, pull, self._closeness)

    def _correct(self) -> int | None:
        """Newton's method. Returns how many of its steps were slow, or None if it fails."""
        slow, last, share = 0, math.inf, 1.0
        with suppress(ZeroDivisionError):
            while slow < _MOST_STEPS * (4 if self._is_damped else 1):
                is_whole, before = not any(f.is_ahead for f in self.constraints), self._saved()
                self.point, change, size, spread = self._step()
                if not (size < math.inf and change == change and math.isfinite(spread)):
                    break
                self._spread = min(max(spread, self.depth), 4 * self.depth + 2000)
                is_quick = size < last - 10
                slow += not (is_quick and change < 0.1)
                goes_on = self._is_careful and is_quick and size > -self.depth
                if change < 0.1 and size < -6 and is_whole and not goes_on:
                    return slow
                if not is_whole:
                    continue
                share = min(1.0, share * 1.5) if size < last - 0.1 else share / 3
                if self._is_damped and share < 1 and not any(f.is_ahead for f in self.constraints):
                    self._shorten(before, share)
                last = size
        return None

    @property
    def _is_damped(self) -> bool:
        """Where even short jumps fail, full steps are going round in a circle."""
        return self._is_long and self._jump < 0.5

    def _shorten(self, before: list[tuple[Any, dict[str, Any]]], share: float) -> None:
        for owner, values in before:
            for name, old in values.items():
                setattr(owner, name, middles(old + (getattr(owner, name) - old) * share))
