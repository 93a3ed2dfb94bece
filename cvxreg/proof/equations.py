"""Rational equations that a minimizer meets, although it may not be rational itself.

With the pinned rows, they can show that a variable is exactly midway between two floats.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, are_rational, array
from ..arithmetic.rank import Rows, Span
from ..arithmetic.real import total
from ..arithmetic.rounding import ZERO
from ..program.values import exact_sum
from .affine_sets import straight_lines
from .neighbourhood import Neighbourhood
from .null_directions import FixedRows
from .reach import places_of


def equations(
    near: Neighbourhood, free: Any, pinned: list[Any], binding: Any, owner: int
) -> Iterator[Array]:
    """For an owner whose multiplier is positive. Each has a factor for each variable, which counts
    if that is `free`, and then a constant. Their sum is zero."""
    found = [_at_limit(near, free, pinned, owner)] if not near.is_cost[owner] else []
    for equation in (*found, *_stationary(near, free, binding, owner)):
        if equation is not None and are_rational(equation):
            yield equation


def _at_limit(near: Neighbourhood, free: Any, pinned: list[Any], owner: int) -> Array | None:
    """The constraint is zero. If each of its rows that moves is straight, that is an equation."""
    factors, constants = np.full(near.form.size, ZERO), list[Any]()
    for rows, is_pinned in zip(near.blocks, pinned, strict=True):
        block, own = rows.block, (rows.block.owners == owner) & ~is_pinned
        if not own.any():
            continue
        moves = own & rows.whole_runs(rows.have(free))
        index = np.flatnonzero(moves)
        m, weights = (
            near.exact_rows(block, np.arange(block.count), ~free),
            block.exact_weights(index),
        )
        if (rows.sides[index] == 0).any() or not (are_rational(weights) and are_rational(m[index])):
            return None
        slopes, bases = straight_lines(rows, index)
        constants += [exact_sum(block, own & ~moves, m), *(weights * (slopes * m[index] + bases))]
        if len(index):
            factors[block.variables] += block.rows.take(index).transposed_times(weights * slopes)
    if any(constant is None for constant in constants):
        return None
    return array([*factors, total(constants)])


def _stationary(near: Neighbourhood, free: Any, binding: Any, owner: int) -> Iterator[Array]:
    """Along a direction that changes no other binding function, this one has no slope either.

    Otherwise the cost could fall, or a minimizer could leave a constraint that has a force. The
    direction leaves this function's other rows alone, and the slope of squares and of straight
    pieces is affine in the point.
    """
    fixed = FixedRows(near, binding & (np.arange(len(binding)) != owner), free)
    parts, stacks, places = [], list(fixed.stacks), places_of(fixed.columns)
    for rows in near.blocks:
        block, moves = rows.block, (rows.block.owners == owner) & rows.whole_runs(rows.have(free))
        is_affine = moves & ((rows.sides != 0) | rows.formula.is_square)
        if len(index := np.flatnonzero(moves & ~is_affine)):
            stacks.append(Rows(block.rows.take(index), places[block.variables]))
        if len(index := np.flatnonzero(is_affine)):
            if rows.formula.is_square:
                slopes = 2 * near.exact_rows(block, index, ~free)
            else:
                slopes = straight_lines(rows, index)[0]
            if not (are_rational(slopes) and are_rational(weights := block.exact_weights(index))):
                return
            if rows.formula.is_square or slopes.any():
                parts.append((block, block.rows.take(index), slopes, weights))
    for vector in Span(stacks, int(fixed.columns.sum())).null_vectors:
        direction, equation = np.full(near.form.size, ZERO), np.full(near.form.size + 1, ZERO)
        direction[fixed.columns] = vector
        for block, affine, slopes, weights in parts:
            rates = weights * affine.times(direction[block.variables])
            equation[-1] += rates @ slopes
            if block.formula.is_square:
                equation[block.variables] += affine.transposed_times(2 * rates)
        yield equation
