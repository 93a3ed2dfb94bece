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
from ..arithmetic.balls import Array, Field, are_rational, are_zero, array
from ..arithmetic.matrix import ExactMatrix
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

    A hull shows that no run moves between minimizers, unless it is well inside a straight piece.
    Otherwise each run's exact slope says how far it may go.
    """
    near, form, roles = found.near, found.form, found.stage.roles
    by_slopes = found.is_exact or not found.has_hull
    _require(_has_exact_slopes(found) if by_slopes else (found.binding == near.counts).all())
    stays = (roles == HELD) | ((roles == BALANCED) & (not by_slopes))
    fixed, walls = list[_Fixed](), list[Block]()
    sums = defaultdict[int, StraightSum](lambda: StraightSum(form.size))
    with found.working():
        for rows, pinned in zip(near.blocks, found.pinned, strict=True):
            block, formula = rows.block, rows.formula
            moves = near.counts[block.owners] & rows.whole_runs(rows.have(~stays))
            if by_slopes:
                slopes = rows.slopes(0)
                sides = _sides_with(rows, slopes, moves & ~pinned)
            else:
                slopes, sides = straight_lines(rows, slice(None))[0], rows.sides
            sides = np.where(moves & ~pinned, sides, 0)
            walls += _on_pieces(rows, sides)

            is_bent = moves & ~pinned & (sides == 0)
            is_on_ray = is_bent & (by_slopes and (formula.has_kink or formula.is_conic))
            for run in np.flatnonzero(is_on_ray).reshape(-1, formula.length):
                if rows.is_open[run[0]]:
                    _require(formula.room(slopes[run]) == 0)
                    ray = formula.ray(slopes[run])
                else:
                    ray = formula.ray_through(rows.at_point[run])
                across, along = map(block.rows.take(run).mapped, _ray(ray))
                fixed.append(_Fixed(across, block.variables, True))
                walls.append(Block.of(AT_LEAST_ZERO, block.variables, along))
            for chosen, is_zero in ((moves & pinned, True), (is_bent & ~is_on_ray, False)):
                if chosen.any():
                    own = formula.bending(block.rows.take(np.flatnonzero(chosen)))
                    fixed.append(_Fixed(own, block.variables, is_zero))

            is_straight = (sides != 0) | is_on_ray
            for k in set(block.owners[is_straight].tolist()) - {COST}:
                index = np.flatnonzero(is_straight & (block.owners == k))
                if by_slopes:
                    add_gradient(sums[k], rows, index)
                else:
                    sums[k].add(rows, index, slopes[index])

        # Without a hull, a step might trade one root's part of a sum against another's.
        _require(not by_slopes or all(len(each.parts) <= 1 for each in sums.values()))

        fixed += [
            _Fixed(own, np.arange(form.size), False) for own in stacked(sums.values(), ~stays)
        ]
        if len(index := np.flatnonzero(stays)):
            at_point = Affine.identity(len(index)).less(near.exact_point(index))
            walls.append(Block.of(EQUAL_TO_ZERO, index, at_point))
        others = form.rows_of({k: k for k in np.flatnonzero(~near.counts).tolist()})
        return replace(form, blocks=(*_equalities(found, fixed, ~stays), *walls, *others))


def _require(fact: Any) -> None:
    if not fact:
        raise Refuted("the set of minimizers is not known")


def _has_exact_slopes(found: Placement) -> bool:
    """Whether the slopes at the point are optimal ones, for each run that could go straight on.

    That is so where the run has no free variable, or is well inside a straight piece.
    """
    near, forces = found.near, found.multipliers
    if near.kind is not Field.RATIONALS or forces is None:
        return False
    for rows, pinned in zip(near.blocks, found.pinned, strict=True):
        formula, is_unknown = rows.formula, rows.have(~found.is_known) & (rows.sides == 0) & ~pinned
        may_be_straight = formula.has_kink or formula.is_conic or formula.pieces
        if may_be_straight and (is_unknown & near.counts[rows.block.owners]).any():
            return False
    return bool(np.where(near.counts, forces.are_positive, are_zero(forces.multipliers)).all())


def _sides_with(rows: NearRows, slopes: Array, chosen: Any) -> Integers:
    """For each chosen row: the straight piece that has exactly this slope, or 0.

    A slope may be a ball, even in rationals, and then may leave that open.
    """
    sides = rows.sides.copy()
    for side, _, slope in rows.formula.pieces:
        sides[slopes == slope] = side
        _require(((sides != 0) | (slopes < slope) | (slopes > slope))[chosen].all())
    return sides


def _on_pieces(rows: NearRows, sides: Integers) -> Iterator[Block]:
    """Walls that keep each row on the piece of its side."""
    for side, start, _ in rows.formula.pieces:
        if len(index := np.flatnonzero(sides == side)):
            own = rows.block.rows.take(index).less(np.full(len(index), start))
            yield Block.of(WALLS[side], rows.block.variables, own)


def _ray(direction: Array | None) -> tuple[Array, Array]:
    """Two matrices. A run is on this ray where the first gives zero and the second no less."""
    _require(direction is not None and are_rational(direction) and (direction != 0).any())
    assert direction is not None
    k = int(np.flatnonzero(direction != 0)[0])
    across = np.where(np.eye(len(direction), dtype=bool), direction[k], ZERO)
    across[:, k] -= direction
    return across, direction[None]


def _equalities(found: Placement, fixed: list[_Fixed], moving: Any) -> Iterator[Block]:
    """A basis of them is enough, since they all hold at the minimizer. Zero levels come first."""
    if not (found.has_hull or found.is_known.all()):
        fixed = [*_among_known(found, _span(fixed, moving), moving), *fixed]
    fixed = sorted(fixed, key=lambda each: not each.are_zero)
    basis = [np.arange(each.rows.count) for each in fixed]
    # With a hull their rank is the number of free variables, so as many rows need no thinning.
    if found.is_exact or not found.has_hull or sum(map(len, basis)) > found.centre.is_free.sum():
        basis = _span(fixed, moving).basis
    point = (Field.RATIONALS if found.is_known.all() else Field.BALLS).of(found.enclosure())
    for (rows, variables, is_zero), index in zip(fixed, basis, strict=True):
        if len(index):
            rows = rows.take(index)
            if not is_zero:
                rows = rows.less(array(map(enclosed, rows.at(point[variables]))))
            yield Block.of(EQUAL_TO_ZERO, variables, rows)


def _span(fixed: list[_Fixed], moving: Any) -> Span:
    places = places_of(moving)
    return Span([Rows(each.rows, places[each.variables]) for each in fixed], int(moving.sum()))


def _among_known(found: Placement, span: Span, moving: Any) -> Iterator[_Fixed]:
    """The rows of the span that have just known variables, and so have rational levels.

    They are those that take the known part of each of its null vectors to zero.
    """
    index = np.flatnonzero(moving & found.is_known)
    steps = [_affine([vector[found.is_known[moving]]]) for vector in span.null_vectors]
    stacks = [Rows(step, np.arange(len(index))) for step in steps]
    if relations := Span(stacks, len(index)).null_vectors:
        rows = _affine(relations)
        yield _Fixed(rows.less(rows.at(found.near.exact_point(index))), index, True)


def _affine(rows: list[Array]) -> Affine:
    return Affine(ExactMatrix.stack([np.array(rows, dtype=object), np.zeros((len(rows), 1))]))
