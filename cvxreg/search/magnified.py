"""The problem near a guess, magnified until floats can see what is wrong with the guess.

Distances are magnified by 2^p. Rows that are then far from their kinks become their tangents, and
smooth atoms become squares. Forces are magnified by 2^q, so an end of a row's slopes that is then
far away is no end at all. That leaves a small problem, whose cost is the guess's precise residual.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, Field, middles, rough, run_sums, shifted, where
from ..arithmetic.rounding import ONE, Floats
from ..program.atoms.piecewise import (
    EQUAL_TO_ZERO,
    LINEAR,
    SQUARE,
    WALLS,
)
from ..program.form import COST, Block, Form
from ..proof.reach import Factor
from . import kinks
from .active_set import ActiveSet
from .exact_guesses import rows_of, with_levels
from .iterate import Iterate, tangents_of
from .scales import HUGE, logs

#: What is over 2 to this power, once magnified, is far.
FAR = 12
#: No square is made stiffer than 2 to this power.
_STIFFEST = 16


class Magnified:
    """`slopes` are those of every block. A smooth atom's may lag behind the guess's point.

    Attributes:
        form: The small problem. Its variables are the step from the guess, times 2^p.
        origins: For each of its first blocks, which have the kinks: a block and rows of the whole.
    """

    def __init__(self, guess: ActiveSet, slopes: list[Array], p: int, q: int) -> None:
        self._guess, self._p = guess, p
        guess.weigh_constraints()
        form, it, sizes = guess.form, guess.it, guess.scales.functions
        #: For each owner: the log₂ of its magnified multiplier.
        self._forces = guess.scales.shares(it.multipliers) + q
        is_near = form.is_constraint & (it.binding | (logs(guess.excesses) - sizes + p < FAR))
        #: A constraint with a great force joins the cost, and keeps its tangent as an equality.
        self._is_strong = is_near & (self._forces > FAR)
        self._is_kept = is_near & ~self._is_strong
        self._multipliers = where(self._is_strong | ~form.is_constraint, it.multipliers, 0)

        self.origins: list[tuple[int, Any]] = []
        self._near = [self._near_rows(k) for k in range(len(form.blocks))]
        self._slopes = [self._caught_up(k, own, guess) for k, own in enumerate(slopes)]
        #: The part of each slope that the small problem does not find again.
        self._bases, places = list(self._slopes), range(len(form.blocks))
        blocks = [block for k in places if self._near[k].any() for block in self._kinks(k)]
        blocks += [*self._tangents(), *(block for k in places for block in self._squares(k))]
        self.form = Form(form.size, (*blocks, *self._box()), form.functions)

    def _box(self) -> Iterator[Block]:
        """It keeps the step short of the rows that are far."""
        size, ends = self._guess.form.size, np.ldexp(1.0, self._guess.scales.variables + FAR - 3)
        for side in (-1, 1):
            rows = with_levels(Affine.identity(size), -side * ends)
            yield Block.of(WALLS[side], np.arange(size), rows)

    def is_stopped(self, found: Iterate) -> bool:
        """Whether the cost falls all the way to the box, along a direction that is nearly flat."""
        return any((sides == 0).any() for sides in found.sides[-2:])

    def _near_rows(self, k: int) -> Any:
        guess, block = self._guess, self._guess.form.blocks[k]
        if k not in guess.kinked and not block.formula.is_conic:
            return np.zeros(block.count, dtype=bool)
        is_far = logs(guess.rows(k)) - guess.scales.rows[k] + self._p > FAR
        is_near = ~kinks.by_runs(is_far, block.formula.length) | (
            k in guess.kinked and guess.tied(k)
        )
        acts = (self._is_strong | self._is_kept)[block.owners] | (block.owners == COST)
        return is_near & acts & ~guess.scales.idle(k, guess.it.binding)

    def _caught_up(self, k: int, slopes: Array, at: ActiveSet) -> Array:
        """Moved towards the true slopes at a point, by as much as the squares would move them."""
        formula = at.form.blocks[k].formula
        if formula.has_kink and not kinks.is_ball(formula):
            return slopes
        true = formula.slope(where(~self._near[k], at.rows(k), Field.BALLS.number(1)))
        return middles(
            where(self._near[k], slopes, slopes + shifted(true - slopes, self._shares(k)))
        )

    def _shares(self, k: int) -> Any:
        """For each row: the log₂ of the share of its true curvature that its square has."""
        shares = np.clip(self._p + _STIFFEST - self._forces, -HUGE, 0).astype(int)
        return shares[self._guess.form.blocks[k].owners]

    def _part(self, k: int, chosen: Any, factors: Any = 1.0) -> Block:
        """These rows, in the cost and times their multiplier unless their constraint is kept."""
        block, owners = self._guess.form.blocks[k], self._guess.form.blocks[k].owners
        shares = np.where(self._is_kept, 1.0, rough(self._multipliers))[owners] * factors
        owners = np.where(self._is_kept[owners], owners, COST)
        factors = block.weights(Field.FLOATS) * shares
        return replace(block, owners=owners, scale=ONE, factors=factors).take(chosen)

    def _kinks(self, k: int) -> Iterator[Block]:
        """A row keeps its atom if both ends of its slopes are near, and is otherwise a wall."""
        guess, block, y = self._guess, self._guess.form.blocks[k], self._slopes[k]
        formula, most = block.formula, FAR - self._forces[block.owners] + guess.scales.forces(k)
        is_whole, sides = self._is_kept[block.owners], np.zeros(block.count, dtype=int)
        if kinks.is_ball(formula) or formula.is_conic:
            is_whole = is_whole | (most > 0) | formula.is_conic
        for side, _, end in formula.pieces:
            is_in_sight = logs(y - Field.BALLS.number(end)) < most
            is_whole, sides = is_whole | (is_in_sight & (sides != 0)), sides + side * is_in_sight
        is_whole = is_whole & self._near[k]
        self._bases[k] = where(~is_whole, kinks.at_ends(formula, y, sides * self._near[k]), 0)

        levels = -rough(shifted(where(self._near[k], guess.rows(k), 0), self._p))
        masks = {wall: (sides == side) & ~is_whole for side, wall in WALLS.items()}
        for own, chosen in (*masks.items(), (formula, is_whole)):
            if (chosen := chosen & self._near[k]).any():
                part = self._part(k, chosen)
                self.origins.append((k, np.flatnonzero(chosen)))
                yield replace(part, formula=own, rows=with_levels(part.rows, levels[chosen]))

    def _tangents(self) -> Iterator[Block]:
        guess, form, scales = self._guess, self._guess.form, self._guess.scales
        index, slopes, heights = np.arange(form.size), list[Array](), list[Any]()
        forces = (
            block.weighted(own) * self._multipliers[block.owners]
            for block, own in zip(form.blocks, self._bases, strict=True)
        )
        gradient = rough(form.gradient(forces, Field.BALLS))
        yield Block.of(LINEAR, index, rows_of(gradient[None], np.zeros(1)))

        for k, block in enumerate(form.blocks):
            m, length = guess.rows(k), block.formula.length
            slopes.append(where(self._is_kept[block.owners], self._bases[k], self._slopes[k]))
            height = None if block.is_in_cost else block.formula.h(m)
            if height is not None and self._near[k].any():
                height = where(self._near[k][::length], run_sums(slopes[k] * m, length), height)
            heights.append(height)
        for formula, chosen in ((LINEAR, self._is_kept), (EQUAL_TO_ZERO, self._is_strong)):
            if len(owners := np.flatnonzero(chosen)):
                parts = tangents_of(scales, slopes, chosen, np.ones(form.functions))
                matrix = Factor(parts, len(owners)).in_floats(index)[0]
                matrix = matrix * np.ldexp(1.0, scales.functions[owners])[:, None]
                levels = -rough(shifted(form.totals(heights, Field.BALLS)[owners], self._p))
                rows = rows_of(matrix * np.ldexp(1.0, -scales.variables), levels)
                yield Block(formula, index, rows, owners * formula.is_linear)

    def _squares(self, k: int) -> Iterator[Block]:
        block, m = self._guess.form.blocks[k], rough(self._guess.rows(k))
        formula, is_kept = block.formula, self._is_kept[block.owners]
        chosen = (is_kept | (self._multipliers > 0)[block.owners]) & ~self._near[k]
        factors = np.ldexp(1.0, self._shares(k) - self._p)
        if formula.hessian is not None and chosen.any():
            part = self._part(k, chosen, factors)
            yield replace(part, rows=with_levels(part.rows, np.zeros(part.count)))
        elif chosen.any() and (bend := formula.curvature(np.where(chosen, m, 1.0))) is not None:
            root = _root(*bend, formula.length, formula.is_rank_one)
            rows = rows_of(root @ block.rows.matrix.floats()[:, :-1], np.zeros(block.count))
            whole = self._part(k, np.ones(block.count, dtype=bool), factors / 2)
            if (chosen := chosen & (bend[0] > 0)).any():
                yield replace(whole, formula=SQUARE, rows=rows).take(chosen)

    def corrected(self, found: Iterate) -> tuple[ActiveSet, list[Array]]:
        """From a guess for the small problem: a better one for the whole, and its slopes."""
        guess, it = self._guess, self._guess.it.converted(Field.BALLS)
        it.point = middles(it.point + shifted(Field.BALLS.of(found.point), -self._p))
        slopes = [each.copy() for each in self._bases]
        it.sides = [each if each is None else each.copy() for each in it.sides]
        for (k, index), y, sides in zip(self.origins, found.slopes, found.sides, strict=False):
            if y is not None:
                slopes[k][index] += Field.BALLS.of(y)
                it.sides[k][index] = sides
        changes = np.where(self._is_kept, found.multipliers, 0.0)
        if self._is_strong.any():
            changes[self._is_strong] = found.slopes[len(self.origins) + 1 + self._is_kept.any()]
        it.multipliers = middles(self._multipliers + Field.BALLS.of(changes))
        it.binding = (self._is_strong | (self._is_kept & found.binding)) & (it.multipliers > 0)
        it.multipliers = where(it.binding | ~guess.form.is_constraint, it.multipliers, 0)
        better = ActiveSet(guess.scales, it)
        for k, block in enumerate(guess.form.blocks):
            if block.formula.has_kink:
                it.slopes[k] = slopes[k] = middles(kinks.projected(block.formula, slopes[k]))
            slopes[k] = self._caught_up(k, slopes[k], better)
        return better, slopes


def _root(d: Floats, q: Floats | None, length: int, is_rank_one: bool) -> Any:
    """A sparse R such that RᵀR is a formula's `curvature`."""
    root = sparse.diags_array(np.sqrt(np.clip(np.nan_to_num(d), 0, HUGE**20)))
    if q is None:
        return root
    runs = sparse.csr_array((q, (np.arange(len(q)) // length, np.arange(len(q)))))
    squares = run_sums(q * q, length)
    if is_rank_one:
        return runs.T @ sparse.diags_array(np.where(squares > 0, squares, 1) ** -0.5) @ runs @ root
    shares = 1 / (1 + np.sqrt(np.maximum(1 - squares, 0)))
    return root - runs.T @ sparse.diags_array(shares) @ runs @ root
