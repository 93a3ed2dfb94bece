"""The inequality at many values of λ at once, for a smooth cost with penalties on |θⱼ|.

At one λ, hold the variables that are zero, and keep the signs of the others. What is left is smooth
and convex. If its gradient is g, and its Hessian at least σI within a distance of 1, then its
minimizer is within 2‖g‖/σ. That is the one minimizer of the whole, if the signs stay as they are
there, and each held variable's slope is less than its weight. One σ serves the whole batch.

Squares may take their slopes from any rows near the true ones. If δ is Σ curvature·difference²,
that adds √(2δ/σ) to the distance, where an error in g would be divided by σ itself.

An array has one vector for each λ. Distances are Euclidean, with each variable in its unit.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic.balls import (
    Array,
    Field,
    are_zero,
    array,
    field_of,
    intervals,
    middles,
    repeated,
    shifted,
    where,
    widened,
)
from ..arithmetic.batches import Vectors, can_multiply
from ..arithmetic.float_bounds import Intervals, gamma, inflate
from ..arithmetic.gram import Gram
from ..arithmetic.read_only import read_only
from ..arithmetic.rounding import Floats, Integers
from ..arithmetic.vectors import are_non_zero
from ..limits.deadline import check_time
from ..program.form import COST, Block, Form
from ..program.formula import Refuted
from .curvature import Curvature
from .reach import Reach
from .shapes import require_units
from .spectrum import least_eigenvalue

#: In the form of a batch, this owner is no constraint. It is added to the cost, times λ.
PENALTY = 1


class Proved(NamedTuple):
    """The floats nearest the one minimizer, the minimum, and its two parts without λ."""

    floats: Floats
    objective: float
    cost: float
    penalty: float


def _is_own(block: Block) -> bool:
    """Whether each row is a multiple of one variable, and h is a kink or a square."""
    is_centred = block.rows.is_lone and not are_non_zero(block.rows.levels).any()
    return is_centred and (block.formula.has_kink or block.formula.is_square)


def suits(block: Block) -> bool:
    """Whether it is smooth, or is the absolute values of single variables."""
    formula = block.formula
    if formula.has_kink:
        return [piece.slope for piece in formula.pieces] == [-1, 1] and _is_own(block)
    is_plain = formula.length == 1 and formula.hessian is None and not formula.edges
    return is_plain and can_multiply(block.rows)


def _below(values: Intervals) -> Floats:
    """Lower bounds on numbers that are not negative."""
    return np.maximum(np.nan_to_num(values.middle - values.radius, posinf=0), 0) * (1 - gamma(0))


class Family:
    """The problems of a form at every λ ≥ 0. Raises `Refuted` unless they suit a batch.

    Attributes:
        proved: What its batches have proved, by λ.
    """

    def __init__(self, form: Form) -> None:
        if not (form.functions == 2 and all(map(suits, form.blocks))):
            raise Refuted("the cost is not smooth, or the penalty is not on single variables")
        self.form, self.proved = form, dict[fmpq, Proved]()

    @cached_property
    def grams(self) -> dict[Block, Gram]:
        """For the cost's tall blocks of squares, whose rows then need not be worked out."""
        squares = (each for each in self.form.blocks if each.is_in_cost and each.formula.is_square)
        return {each: gram for each in squares if (gram := each.rows.gram(each.factors))}

    @cached_property
    def is_alone(self) -> Any:
        """For each variable: whether it is in no term but squares and kinks of its own."""
        found = np.ones(self.form.size, dtype=bool)
        for block in itertools.filterfalse(_is_own, self.form.blocks):
            found[block.variables] &= ~block.rows.used_columns
        return read_only(found)


class Batch:
    """A point for each λ. In `Doubles`, `by_gram` takes less time, and `is_fine` more bits."""

    def __init__(
        self,
        family: Family,
        lams: Sequence[fmpq],
        points: Array,
        by_gram: bool = False,
        is_fine: bool = False,
    ) -> None:
        self._family, self._form, self._given = family, family.form, tuple(lams)
        self._kind = kind = field_of(points)
        if not all(type(lam) is fmpq and lam >= 0 for lam in self._given):
            raise Refuted("a λ is not a rational, or is negative")
        if kind not in (Field.DOUBLES, Field.BALLS) or len(points) != len(lams) * family.form.size:
            raise Refuted("the points are not in balls, or are too many or too few")
        # Adding zero makes a copy, in which no low part is too great for its high part.
        self.points = points = read_only(middles(points + 0))
        self._each = each = Vectors(len(lams), is_fine)
        self._lams = kind.of(array(self._given))
        self._by_grams = {
            block: gram.at(each.table(each.take(points, block.variables)))
            for block, gram in (family.grams.items() if kind is Field.DOUBLES and by_gram else ())
        }
        self._rows = {
            block: each.times(
                block.rows, each.take(points, block.variables), block.rows.levels_in(kind)
            )
            for block in self._form.blocks
            if block not in self._by_grams
        }
        self._kinks = self._own_weights(lambda block: block.formula.has_kink)
        is_kept = self._kinks > 0
        if family.is_alone.any():
            # Such a variable has no slope at zero, so a square of its own holds it too.
            is_kept |= each.copies(family.is_alone) & (self._own_weights(_is_own) > 0)
        self._is_held = are_zero(points) & is_kept
        self._is_moving = ~each.table(self._is_held).all(axis=0)

    def _own_weights(self, is_chosen: Callable[[Block], bool]) -> Array:
        """For each variable: Σ weight·|entry|, over its rows in some blocks of lone rows."""
        total, each = self._kind.full(len(self.points)), self._each
        for block in filter(is_chosen, self._form.blocks):
            _, columns, values = block.rows.entries
            weights = self._weighted(block, each.copies(abs(self._kind.of(values))))
            total += each.sums(weights, block.variables[columns], self._form.size)
        return total

    def _weighted(self, block: Block, values: Array) -> Array:
        """Each row's value, times its weight, and times λ if it is in the penalty."""
        if not block.is_unweighted:
            values = values * self._each.copies(block.weights(self._kind))
        if block.is_in_cost:
            return values
        is_penalty = self._each.copies(block.owners == PENALTY)
        return where(is_penalty, values * repeated(self._lams, block.count), values)

    def _forces(self, rows: dict[Block, Array]) -> Iterator[tuple[Block, Array]]:
        for block, m in rows.items():
            check_time()
            if not block.formula.has_kink:
                yield block, self._weighted(block, block.formula.slope(m))

    def _of_gram(self, block: Block, slopes: Array) -> Array:
        """Its gradient, from AᵀWm."""
        slopes = slopes.reshape(-1) * self._kind.number(block.scale * 2)
        return self._each.sums(slopes, block.variables, self._form.size)

    def gradient(self, rows: dict[Block, Array] | None = None) -> Array:
        """Of what is left, and so zero for a held variable. By default it is the true one."""
        each, signs = self._each, (self.points > 0) * 1.0 - (self.points < 0)
        total = self._kinks * self._kind.of(signs)
        for block, found in self._by_grams.items():
            total += self._of_gram(block, found[:, :-1])
        for block, forces in self._forces(rows or self._rows):
            columns = np.flatnonzero(self._is_moving[block.variables])
            part = each.transposed_times(block.rows, forces, columns)
            total += each.sums(part, block.variables, self._form.size)
        return where(~self._is_held, total, 0)

    def _ahead(self, steps: Floats, unit: int) -> tuple[dict[Block, Array], Floats]:
        """The rows, with those of the cost's squares about a step further on; and each δ."""
        kind, each = self._kind, self._each
        rows, gaps = dict(self._rows), kind.full(each.count)
        for block, m in self._rows.items():
            if block.is_in_cost and block.formula.is_square:
                step = kind.of(each.take(steps, block.variables))
                rows[block] = middles(m + each.times(block.rows, step))
                # Scaling comes first, since a square that underflows is not magnified then.
                change = shifted(rows[block] - m, -(unit // 2))
                gaps += each.totals(self._weighted(block, change * change)) * 2
        return rows, intervals(gaps).sizes

    def check(self, radii: Integers, unit: int, steps: Floats | None = None) -> None:
        """Add to the family what this proves. The units are 2^radii, and 2^unit for the cost.

        Newton's next `steps` help where the points are as good as their kind can hold.
        """
        kind, each, size = self._kind, self._each, self._form.size
        require_units(radii, unit, size)
        reaches = {block: Reach(block, radii, self._is_moving) for block in self._form.blocks}
        rows, gaps = (dict(self._rows), 0) if steps is None else self._ahead(steps, unit)
        sizes = each.table(intervals(shifted(self.gradient(rows), each.copies(radii - unit))).sizes)
        lengths = inflate(np.sqrt(inflate((sizes * sizes).sum(axis=1), size)))
        sigma, weights = self._least_curvature(reaches, unit)
        distances = inflate(2 * lengths / sigma + np.sqrt(2 * gaps / np.float64(sigma)))

        spread = shifted(kind.of(np.repeat(distances, size)), each.copies(radii))
        points = Field.DOUBLES.of(widened(self.points, spread))
        for block, m in self._rows.items():
            # The same argument gives dᵀHd ≤ σ·distance², and so a curved row moves less.
            shares = np.fmin(inflate(np.sqrt(inflate(sigma / weights[block]))), 1)
            lengths = intervals(reaches[block].of_rows(Field.DOUBLES)).sizes
            moves = np.outer(distances, inflate(lengths * shares))
            rows[block] = widened(m, kind.of(inflate(moves).ravel()))
        slopes, cost = Field.DOUBLES.full(len(points)), self._value(COST, rows)
        for block, found in self._by_grams.items():
            near = each.table(each.take(points, block.variables))
            own, total = self._family.grams[block].around(near, found)
            slopes += self._of_gram(block, own)
            cost += total * kind.number(block.scale)
        # A ball that rounds to one float has one sign.
        is_settled = np.where(self._is_held, self._stays_held(rows, slopes), points.is_rounded)
        penalty = self._value(PENALTY, rows)
        values = [Field.DOUBLES.of(x) for x in (cost + penalty * self._lams, cost, penalty)]
        is_proved = (distances < 1) & each.table(is_settled).all(axis=1)
        is_zero = self._has_no_penalty()
        is_proved &= values[0].is_rounded & values[1].is_rounded & (values[2].is_rounded | is_zero)
        floats = read_only(each.table(np.where(self._is_held, 0.0, points.high)))
        parts = np.array([values[0].high, values[1].high, np.where(is_zero, 0.0, values[2].high)])
        for k in np.flatnonzero(is_proved):
            self._family.proved[self._given[k]] = Proved(floats[k], *parts[:, k].tolist())

    def _has_no_penalty(self) -> Any:
        """For each λ: whether the held variables make it exactly zero, which no ball can show."""
        found, is_held = np.ones(self._each.count, dtype=bool), self._each.table(self._is_held)
        for block in (block for block in self._form.blocks if not block.is_in_cost):
            found &= _is_own(block) & is_held[:, block.variables].all(axis=1)
        return found

    def _least_curvature(
        self, reaches: dict[Block, Reach], unit: int
    ) -> tuple[float, dict[Block, Floats]]:
        """σ or zero, on all the variables that ever move; and each row's least weight in H."""
        weights = {}
        curvature, each, kind = Curvature(self._is_moving, Field.DOUBLES), self._each, self._kind
        for block, reach in reaches.items():
            if block.is_in_cost and block.formula.is_square:
                own = intervals(block.weighted(Field.DOUBLES.full(block.count, 2)))
            elif not block.formula.has_kink and (
                found := block.formula.curvature(
                    widened(self._rows[block], each.copies(reach.of_rows(kind)))
                )
            ):
                d, q = found
                own = intervals(self._weighted(block, d if q is None else d * (1 - q * q)))
            else:
                weights[block] = np.zeros(block.count)
                continue
            least = Field.DOUBLES.of(_below(own).reshape(-1, block.count).min(axis=0))
            lengths = reach.of_rows(Field.DOUBLES)
            least = shifted(least * lengths, -unit) * lengths
            curvature.add(reach, least)
            weights[block] = _below(intervals(least))
        return float(least_eigenvalue(curvature).lower()) * (1 - gamma(0)), weights

    def _stays_held(self, rows: dict[Block, Array], slopes: Array) -> Any:
        total, each = slopes, self._each
        is_alone = each.copies(self._family.is_alone)
        for block, forces in self._forces(rows) if (self._is_held & ~is_alone).any() else ():
            part = block.rows.roughly_transposed_times(each.table(Field.DOUBLES.of(forces)))
            total += each.sums(part.reshape(-1), block.variables, self._form.size)
        return is_alone | (Field.DOUBLES.of(self._kinks) > abs(total))

    def _value(self, owner: int, rows: dict[Block, Array]) -> Array:
        """Without λ."""
        total, each = self._kind.full(self._each.count), self._each
        for block, m in rows.items():
            if len(index := np.flatnonzero(block.owners == owner)):
                heights = block.formula.h(each.take(m, index))
                if not block.is_unweighted:
                    heights = heights * each.copies(block.weights(self._kind)[index])
                total += each.totals(heights)
        return total
