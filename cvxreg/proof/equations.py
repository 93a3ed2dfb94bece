"""Rational equations that a minimizer meets, although it may not be rational itself.

With the pinned rows, they can show that a variable is exactly midway between two floats.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.balls import Array, are_rational, array
from ..arithmetic.rank import Span
from ..arithmetic.real import total
from ..arithmetic.rounding import ZERO
from ..program.atoms.piecewise import LINEAR, SQUARE
from ..program.values import exact_sum
from .flats import straight_lines
from .neighbourhood import Neighbourhood
from .null_directions import FixedRows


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
    slope of squares and of linear terms is affine in the point.
    """
    parts = []
    for rows in near.blocks:
        if len(index := np.flatnonzero((rows.block.owners == owner) & rows.have(free))):
            m, weights = near.exact_rows(rows.block, index, ~free), rows.block.exact_weights(index)
            if rows.formula not in (SQUARE, LINEAR) or not (
                are_rational(weights) and are_rational(m)
            ):
                return
            parts.append((rows, rows.block.rows.take(index), m, weights))
    fixed = FixedRows(near, binding & (np.arange(len(binding)) != owner), free)
    for vector in Span(fixed.stacks, int(fixed.columns.sum())).null_vectors:
        direction, equation = np.full(near.form.size, ZERO), np.full(near.form.size + 1, ZERO)
        direction[fixed.columns] = vector
        for rows, affine, m, weights in parts:
            rates = weights * affine.times(direction[rows.block.variables])
            equation[-1] += rates @ rows.formula.slope(m)
            if rows.formula == SQUARE:
                equation[rows.block.variables] += affine.transposed_times(rates * fmpq(2))
        yield equation
