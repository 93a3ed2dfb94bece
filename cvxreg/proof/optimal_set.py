"""The set of a form's minimizers, as the walls and constraints of another form.

Take optimal multipliers. A feasible point is a minimizer just where it leaves each function with a
positive multiplier affine on the way there, and each such constraint at its limit. So curved and
pinned rows stay as they are, and the other rows stay on their straight pieces. The cost needs no
row of its own, since the Lagrangian is then constant.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, Field, are_rational, array
from ..arithmetic.rank import Rows, Span
from ..arithmetic.real import enclosed
from ..arithmetic.rounding import ZERO, Integers
from ..program.atoms.piecewise import AT_LEAST_ZERO, EQUAL_TO_ZERO, WALLS
from ..program.form import COST, Block, Form
from ..program.formula import Refuted
from .affine_sets import StraightSum, stacked, straight_lines
from .certificate import BALANCED, HELD
from .neighbourhood import NearRows
from .placement import Placement
from .reach import places_of
from .roots import add_gradient


class _Fixed(NamedTuple):
    """Rows that are the same at every minimizer."""

    rows: Affine
    variables: Integers
    are_zero: bool


def optimal_set(found: Placement) -> Form:
    """With no cost. Where the minimizer is not rational, some equalities' levels are balls.

    An exact point has exact slopes, and each says how far its run may go. Otherwise the hull shows
    that no run moves between minimizers, unless it is well inside a straight piece.
    """
    near, form, roles = found.near, found.form, found.stage.roles
    if not found.is_exact and not (found.has_hull and (found.binding == near.counts).all()):
        raise Refuted("the set of minimizers is not known")
    stays = (roles == HELD) | ((roles == BALANCED) & (not found.is_exact))
    fixed, walls = list[_Fixed](), list[Block]()
    sums = defaultdict[int, StraightSum](lambda: StraightSum(form.size))
    with found.working():
        for rows, pinned in zip(near.blocks, found.pinned, strict=True):
            block, formula = rows.block, rows.formula
            moves = near.counts[block.owners] & rows.whole_runs(rows.have(~stays))
            if found.is_exact:
                slopes = rows.slopes(found.distance)
                sides = _sides_with(rows, slopes)
            else:
                slopes, sides = straight_lines(rows, slice(None))[0], rows.sides
            sides = np.where(moves & ~pinned, sides, 0)
            walls += _on_pieces(rows, sides)

            is_bent = moves & ~pinned & (sides == 0)
            is_on_ray = is_bent & (found.is_exact and (formula.has_kink or formula.is_conic))
            for run in np.flatnonzero(is_on_ray).reshape(-1, formula.length):
                if rows.is_open[run[0]]:
                    ray = formula.ray(slopes[run])
                else:
                    ray = formula.ray_through(rows.at_point[run])
                across, along = map(block.rows.take(run).mapped, _ray(ray))
                fixed.append(_Fixed(across, block.variables, True))
                walls.append(Block.of(AT_LEAST_ZERO, block.variables, along))
            for chosen, are_zero in ((moves & pinned, True), (is_bent & ~is_on_ray, False)):
                if chosen.any():
                    own = formula.bending(block.rows.take(np.flatnonzero(chosen)))
                    fixed.append(_Fixed(own, block.variables, are_zero))

            is_straight = (sides != 0) | is_on_ray
            for k in set(block.owners[is_straight].tolist()) - {COST}:
                index = np.flatnonzero(is_straight & (block.owners == k))
                if found.is_exact:
                    add_gradient(sums[k], rows, index)
                else:
                    sums[k].add(rows, index, slopes[index])

        # Without a hull, a step might trade one root's part of a sum against another's.
        if found.is_exact and any(len(each.parts) > 1 for each in sums.values()):
            raise Refuted("the set of minimizers is not known")

        fixed += [
            _Fixed(own, np.arange(form.size), False) for own in stacked(sums.values(), ~stays)
        ]
        if len(index := np.flatnonzero(stays)):
            at_point = Affine.identity(len(index)).less(near.exact_point(index))
            walls.append(Block.of(EQUAL_TO_ZERO, index, at_point))
        others = form.rows_of({k: k for k in np.flatnonzero(~near.counts).tolist()})
        return replace(form, blocks=(*_equalities(found, fixed, ~stays), *walls, *others))


def _sides_with(rows: NearRows, slopes: Array) -> Integers:
    """For each row: the straight piece that has exactly this slope, or 0."""
    sides = np.full(rows.block.count, int(rows.formula.is_linear))
    for side, _, slope in rows.formula.pieces:
        sides[slopes == slope] = side
    return sides


def _on_pieces(rows: NearRows, sides: Integers) -> Iterator[Block]:
    """Walls that keep each row on the piece of its side."""
    for side, start, _ in rows.formula.pieces:
        if len(index := np.flatnonzero(sides == side)):
            own = rows.block.rows.take(index).less(np.full(len(index), start))
            yield Block.of(WALLS[side], rows.block.variables, own)


def _ray(direction: Array | None) -> tuple[Array, Array]:
    """Two matrices. A run is on this ray where the first gives zero and the second no less."""
    if direction is None or not (are_rational(direction) and (direction != 0).any()):
        raise Refuted("the set of minimizers is not known")
    k = int(np.flatnonzero(direction != 0)[0])
    across = np.where(np.eye(len(direction), dtype=bool), direction[k], ZERO)
    across[:, k] -= direction
    return across, direction[None]


def _equalities(found: Placement, fixed: list[_Fixed], moving: Any) -> Iterator[Block]:
    """A basis of them is enough, since they all hold at the minimizer. Zero levels come first."""
    fixed, places = sorted(fixed, key=lambda each: not each.are_zero), places_of(moving)
    basis = [np.arange(each.rows.count) for each in fixed]
    # With a hull their rank is the number of free variables, so as many rows need no thinning.
    if found.is_exact or sum(map(len, basis)) > found.centre.is_free.sum():
        stacks = [Rows(each.rows, places[each.variables]) for each in fixed]
        basis = Span(stacks, int(moving.sum())).basis
    point = (Field.RATIONALS if found.is_known.all() else Field.BALLS).of(found.enclosure())
    for (rows, variables, are_zero), index in zip(fixed, basis, strict=True):
        if len(index):
            rows = rows.take(index)
            if not are_zero:
                rows = rows.less(array(map(enclosed, rows.at(point[variables]))))
            yield Block.of(EQUAL_TO_ZERO, variables, rows)
