"""The set of a form's minimizers, as the walls and constraints of another form.

Take optimal multipliers. A feasible point is a minimizer just where it leaves each function with a
positive multiplier affine on the way there, and each such constraint at its limit. So curved and
pinned rows stay as they are, and the other rows stay on their straight pieces.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, Field, array
from ..arithmetic.precision import precision
from ..arithmetic.rank import Rows, Span
from ..arithmetic.real import enclosed
from ..arithmetic.rounding import ZERO, Integers
from ..program.atoms.piecewise import AT_LEAST_ZERO, AT_MOST_ZERO, EQUAL_TO_ZERO
from ..program.form import COST, Block, Form
from ..program.formula import Refuted
from .certificate import BALANCED, HELD
from .curvature import places_of
from .flats import StraightSum, stacked, straight_lines
from .neighbourhood import NearRows
from .placement import Placement


class _Fixed(NamedTuple):
    rows: Affine
    variables: Integers
    #: Otherwise they keep the values that they have at the minimizer.
    are_zero: bool = False


def optimal_set(found: Placement) -> Form:
    """With no cost. Where the minimizer is not rational, some equalities' levels are balls."""
    near, form = found.near, found.form
    with precision(found.stage.bits), np.errstate(all="ignore"):
        if not found.is_exact and not (found.has_hull and (found.binding == near.counts).all()):
            raise Refuted("the set of minimizers is not known")
        is_fixed = np.isin(found.stage.roles, (HELD,) if found.is_exact else (HELD, BALANCED))
        fixed, walls = list[_Fixed](), list[Block]()
        sums = defaultdict[int, StraightSum](lambda: StraightSum(form.size))
        for rows, pinned in zip(near.blocks, found.pinned, strict=True):
            block = rows.block
            moves = near.counts[block.owners] & block.rows.have(~is_fixed[block.variables])
            moves = rows.of_runs(moves.reshape(-1, rows.formula.length).any(axis=1))
            sides = _sides(rows, pinned, found.is_exact)
            walls += _on_pieces(rows, np.where(moves, sides, 0))
            others = moves & (sides == 0) & ~pinned
            on_rays = others & (found.is_exact and (rows.formula.has_kink or rows.formula.is_conic))
            for run in np.flatnonzero(on_rays).reshape(-1, rows.formula.length):
                slopes = rows.slopes(rows.at_point)[run]
                across, along = _ray(rows.formula.ray(slopes) if rows.formula.has_kink else rows.formula.ray_through(rows.at_point[run]))
                fixed.append(_Fixed(block.rows.take(run).mapped(across), block.variables, True))
                walls.append(
                    Block.of(AT_LEAST_ZERO, block.variables, block.rows.take(run).mapped(along))
                )
            for chosen, are_zero in ((moves & pinned, True), (others & ~on_rays, False)):
                if chosen.any():
                    own = rows.formula.bending(block.rows.take(np.flatnonzero(chosen)))
                    fixed.append(_Fixed(own, block.variables, are_zero))
            # The cost is then affine and at its least, so it needs no row of its own if they do.
            is_straight = moves & ((sides != 0) | on_rays)
            for k in set(block.owners[is_straight].tolist()) - {COST}:
                index = np.flatnonzero(is_straight & (block.owners == k))
                slopes = (
                    rows.slopes(rows.at_point)[index]
                    if on_rays.any()
                    else straight_lines(rows, sides[index])[0]
                )
                sums[k].add(rows, index, slopes)

        everything = np.arange(form.size)
        straight = stacked(sums.values(), ~is_fixed)
        fixed += [_Fixed(rows, everything) for rows in straight]
        if is_fixed.any():
            index = np.flatnonzero(is_fixed)
            rows_at = Affine.identity(len(index)).less(near.exact_point(index))
            walls.append(Block.of(EQUAL_TO_ZERO, index, rows_at))
        slack = {k: k for k in np.flatnonzero(~near.counts).tolist()}
        blocks = [*_equalities(found, fixed, ~is_fixed), *walls, *form.rows_of(slack)]
        return replace(form, blocks=tuple(blocks))


def _sides(rows: NearRows, pinned: Any, is_exact: bool) -> Integers:
    """For each row: the piece that it stays on, or 0. An exact slope names its piece."""
    if not is_exact or rows.formula.is_linear:
        return np.where(rows.is_open, 0, rows.formula.sides(rows.outer))
    sides = np.zeros(rows.block.count, dtype=int)
    for side, _, slope in rows.formula.pieces:
        sides[(rows.slopes(rows.at_point) == slope) & ~pinned] = side
    return sides


def _on_pieces(rows: NearRows, sides: Integers) -> Iterator[Block]:
    for side, start, _ in rows.formula.pieces:
        if len(index := np.flatnonzero(sides == side)):
            own = rows.block.rows.take(index).less(np.full(len(index), start))
            yield Block.of(AT_LEAST_ZERO if side > 0 else AT_MOST_ZERO, rows.block.variables, own)


def _ray(direction: Array | None) -> tuple[Array, Array]:
    """Factors of a run: those that are zero on the line of this direction, and one that is not."""
    if direction is None or not all(isinstance(x, fmpq) for x in direction):
        raise Refuted("the set of minimizers is not known")
    k = int(np.flatnonzero(direction != 0)[0])
    across = np.diag(np.full(len(direction), direction[k]))
    across = np.where(across == 0, ZERO, across)
    across[:, k] -= direction
    return across, direction[None]


def _equalities(found: Placement, fixed: list[_Fixed], moving: Any) -> Iterator[Block]:
    """Just a basis of them, since they all hold at the minimizer. Exact levels come first."""
    fixed, places = sorted(fixed, key=lambda each: not each.are_zero), places_of(moving)
    stacks = [Rows(each.rows, places[each.variables]) for each in fixed]
    basis = [np.arange(each.rows.count) for each in fixed]
    # With a hull, their rank is the number of variables that it does not park.
    if not (
        found.has_hull and not found.is_exact and sum(map(len, basis)) <= found.centre.is_free.sum()
    ):
        basis = Span(stacks, int(moving.sum())).basis
    point = Field.RATIONALS.of(found.stage.point) if found.distance == 0 else None
    for (rows, variables, are_zero), index in zip(fixed, basis, strict=True):
        if not len(index):
            continue
        rows = rows.take(index)
        if not are_zero and point is not None:
            rows = rows.less(array(map(enclosed, rows.at(point[variables]))))
        elif not are_zero:
            balls = rows.at(Field.BALLS.of(found.enclosure())[variables])
            rows = rows.less(array(map(enclosed, balls)))
        yield Block.of(EQUAL_TO_ZERO, variables, rows)
