"""The inequality at many values of λ at once, for a smooth cost with penalties on |θⱼ|.

At one λ, hold the variables that are zero, and keep the signs of the others. What is left is smooth
and convex. If its gradient is g, and its Hessian at least σI within a distance of 1, then its
minimizer is within 2‖g‖/σ. That is the one minimizer of the whole, if the signs stay as they are
there, and each held variable's slope is less than its weight. One σ serves the whole batch.

An array has one vector for each λ. Distances are Euclidean, with each variable in its unit.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.balls import (
    Array,
    Field,
    are_zero,
    field_of,
    intervals,
    repeated,
    shifted,
    where,
    widened,
)
from ..arithmetic.batches import Vectors, can_multiply
from ..arithmetic.deadline import check_time
from ..arithmetic.float_bounds import gamma, inflate
from ..arithmetic.rounding import Floats, Integers
from ..arithmetic.vectors import are_non_zero
from ..program.atoms.piecewise import ABS
from ..program.form import COST, Block, Form
from .curvature import Curvature
from .reach import Reach
from .spectrum import least_eigenvalue

#: In the form of a batch, this owner is no constraint. It is added to the cost, times λ.
PENALTY = 1


def suits_batch(form: Form) -> bool:
    def suits(block: Block) -> bool:
        formula, rows = block.formula, block.rows
        if formula.has_kink:
            return formula == ABS and rows.is_lone and not are_non_zero(rows.levels).any()
        is_plain = formula.length == 1 and formula.hessian is None and not formula.edges
        return is_plain and can_multiply(rows)

    return form.functions == 2 and all(map(suits, form.blocks))


class Proved(NamedTuple):
    """Where `is_proved`: the floats nearest each λ's minimizer, its minimum and its parts."""

    is_proved: Any
    points: Floats
    minima: Floats
    costs: Floats
    penalties: Floats


class Batch:
    """A point for each λ, of a form that `suits_batch`. The points have no radii."""

    def __init__(self, form: Form, lams: Array, points: Array) -> None:
        self.form, self.points, self._lams = form, points, lams
        self._kind, self._each = kind, each = field_of(points), Vectors(len(lams))
        self._rows = [
            each.times(block.rows, each.take(points, block.variables))
            - each.copies(kind.of(block.rows.levels))
            for block in form.blocks
        ]
        #: The weight of each variable's absolute value.
        self._kinks = kind.full(len(points))
        for block in (block for block in form.blocks if block.formula.has_kink):
            _, columns, values = block.rows.entries
            weights = self._weighted(block, each.copies(abs(kind.of(values))))
            self._kinks += each.sums(weights, block.variables[columns], form.size)
        self._is_held = are_zero(points) & (self._kinks > 0)
        self._is_moving = ~each.table(self._is_held).all(axis=0)

    def _weighted(self, block: Block, values: Array) -> Array:
        """Each row's value, times its weight, and times λ if it is in the penalty."""
        if not block.is_unweighted:
            values = values * self._each.copies(block.weights(self._kind))
        if block.is_in_cost:
            return values
        is_penalty = self._each.copies(block.owners == PENALTY)
        return where(is_penalty, values * repeated(self._lams, block.count), values)

    def _forces(self, rows: list[Array]) -> Iterator[tuple[Block, Array]]:
        for block, m in zip(self.form.blocks, rows, strict=True):
            check_time()
            if not block.formula.has_kink:
                yield block, self._weighted(block, block.formula.slope(m))

    @cached_property
    def gradient(self) -> Array:
        """Of what is left, and so zero for a held variable."""
        signs = self._kind.of((self.points > 0) * 1.0 - (self.points < 0))
        total, each = self._kinks * signs, self._each
        for block, forces in self._forces(self._rows):
            columns = np.flatnonzero(self._is_moving[block.variables])
            part = each.transposed_times(block.rows, forces, columns)
            total += each.sums(part, block.variables, self.form.size)
        return where(~self._is_held, total, 0)

    def check(self, radii: Integers, unit: int) -> Proved:
        """Variable j is measured in units of 2^radii[j], and the cost in units of 2^unit."""
        kind, each, size = self._kind, self._each, self.form.size
        reaches = [Reach(block, radii, self._is_moving) for block in self.form.blocks]
        sizes = each.table(intervals(shifted(self.gradient, each.copies(radii - unit))).sizes)
        lengths = inflate(np.sqrt(inflate((sizes * sizes).sum(axis=1), size)))
        distances = inflate(2 * lengths / self._least_curvature(reaches, unit))

        spread = shifted(kind.of(np.repeat(distances, size)), each.copies(radii))
        points = Field.DOUBLES.of(widened(self.points, spread))
        rows = []
        for m, reach in zip(self._rows, reaches, strict=True):
            moves = np.outer(distances, intervals(reach.of_rows(kind)).sizes)
            rows.append(widened(m, kind.of(inflate(moves).ravel())))
        # A ball that rounds to one float has one sign.
        is_settled = np.where(self._is_held, self._stays_held(rows), points.is_rounded)
        cost, penalty = self._value(COST, rows), self._value(PENALTY, rows)
        values = [Field.DOUBLES.of(x) for x in (cost + penalty * self._lams, cost, penalty)]
        is_proved = (distances < 1) & each.table(is_settled).all(axis=1)
        is_proved &= np.all([value.is_rounded for value in values], axis=0)
        floats = each.table(np.where(self._is_held, 0.0, points.high))
        return Proved(is_proved, floats, *(value.high for value in values))

    def _least_curvature(self, reaches: list[Reach], unit: int) -> float:
        """σ, or zero: that of each row's least curvature, on all the variables that ever move."""
        curvature, each = Curvature(self._is_moving, Field.DOUBLES), self._each
        for block, m, reach in zip(self.form.blocks, self._rows, reaches, strict=True):
            lengths = reach.of_rows(self._kind)
            if (found := block.formula.curvature(widened(m, each.copies(lengths)))) is not None:
                d, q = found
                own = intervals(self._weighted(block, d if q is None else d * (1 - q * q)))
                least = each.table(np.nan_to_num(own.middle - own.radius, posinf=0)).min(axis=0)
                weights = self._kind.of(np.maximum(least, 0) * (1 - gamma(0)))
                curvature.add(reach, Field.DOUBLES.of(shifted(weights * lengths, -unit) * lengths))
        return float(least_eigenvalue(curvature).lower()) * (1 - gamma(0))

    def _stays_held(self, rows: list[Array]) -> Any:
        total, each = Field.DOUBLES.full(len(self.points)), self._each
        for block, forces in self._forces(rows) if self._is_held.any() else ():
            part = block.rows.roughly_transposed_times(each.table(Field.DOUBLES.of(forces)))
            total += each.sums(part.reshape(-1), block.variables, self.form.size)
        return Field.DOUBLES.of(self._kinks) > abs(total)

    def _value(self, owner: int, rows: list[Array]) -> Array:
        """Without λ."""
        total, each = self._kind.full(self._each.count), self._each
        for block, m in zip(self.form.blocks, rows, strict=True):
            if len(index := np.flatnonzero(block.owners == owner)):
                heights = block.formula.h(each.take(m, index))
                if not block.is_unweighted:
                    heights = heights * each.copies(block.weights(self._kind)[index])
                total += each.sums(heights, 0 * index, 1)
        return total
