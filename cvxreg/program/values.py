"""The exact value of a function at a given point."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpq

from ..arithmetic.balls import Array, Field, array, where
from ..arithmetic.real import Number, Real, defined, is_plain_zero, simplify, total
from ..arithmetic.rounding import ZERO
from .form import Block
from .function import Function
from .standard_form import blocks_of


def exact_sum(block: Block, chosen: np.ndarray, m: np.ndarray) -> Number | None:
    """Of the runs of a mask, whose rows are m; or None if that is not a sum of square roots."""
    index = np.flatnonzero(chosen)
    if not len(index):
        return ZERO
    weights, m = block.exact_weights(index[:: block.formula.length]), m[index]
    if not all(isinstance(x, fmpq) for x in m):
        is_constant = ~block.rows.have(np.ones(block.rows.width, dtype=bool))[index]
        if not block.formula.is_linear:
            return None
        # A row of its own holds any constant that is not rational.
        m = np.where(is_constant, -array(block.rows.exact_levels(index)), m)
        return total(weights * m) if not any(isinstance(x, arb) for x in m) else None
    if (heights := block.formula.exact_h(m)) is None:
        return None
    return total(w * x for w, x in zip(weights, heights, strict=True) if not is_plain_zero(x))


def value_at(function: Function, point: Sequence[Number]) -> Number:
    """It is enclosed when that is asked for, and worked out exactly for a tie.

    A row that is beyond the edge of its domain counts as at that edge.
    """
    parts = [
        (block, array(point[j] for j in block.variables.tolist()))
        for block in blocks_of([function])
    ]

    @cache
    def ball(bits: int) -> arb:
        value = arb(0)
        for block, own in parts:
            m = block.rows.at(Field.BALLS.of(own))
            heights = block.formula.h(
                where(~(block.is_edge & (m < 0)), m, 0) if block.formula.edges else m
            )
            value += (heights * block.weights(Field.BALLS)[:: block.formula.length]).sum()
        return value

    @cache
    def exact(effort: int) -> Number | None:
        values: list[Any] = [
            _exact_at(block, array(simplify(x, effort) for x in own)) for block, own in parts
        ]
        return None if any(value is None for value in values) else total(values)

    return defined(ball, exact) if parts else ZERO


def _exact_at(block: Block, point: Array) -> Number | None:
    """At a point that is not rational, just a linear block has an exact value."""
    if not any(isinstance(x, Real) for x in point):
        return exact_sum(block, np.ones(block.count, dtype=bool), block.rows.at(point))
    if not block.formula.is_linear:
        return None
    rows = array(total(row * point) for row in block.rows.matrix.entries()[:, :-1])
    levels = array(block.rows.exact_levels())
    return total(block.exact_weights(np.arange(block.count)) * (rows - levels))
