"""How the search keeps inside the atoms' domains, and copes where a curvature has no bound."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arithmetic.balls import Array, Field, field_of, like, middles, repeated, shifted, sqrt, where
from ..arithmetic.powers import positive, power
from ..arithmetic.rounding import Integers
from ..program.form import Block, Form
from ..program.formula import Formula


def has_edges(form: Form) -> bool:
    return any(block.formula.edges for block in form.blocks)


def is_inside(form: Form, point: Array) -> bool:
    """Whether every row that has an edge is positive."""
    return all(
        (middles(block.rows.at(point[block.variables])) > 0)[block.is_edge].all()
        for block in form.blocks
        if block.formula.edges
    )


def off_edge(block: Block, m: Array, sizes: Integers) -> Array:
    """With a trace in place of each row that is at or past its edge, so that slopes are finite."""
    if not block.formula.edges or (is_kept := (m > 0) | ~block.is_edge).all():
        return m
    return where(is_kept, m, shifted(field_of(m).full(len(m), 1), sizes - 120))


def edge_owners(form: Form) -> dict[int, Integers]:
    """For blocks of walls: the owner whose edge each row repeats, or -1. The cost comes first."""
    if not has_edges(form):
        return {}
    points = np.random.default_rng(0).uniform(1, 2, (2, form.size))

    def marks(block: Block, side: int) -> Any:
        """Rows that are positive multiples of each other get the same number."""
        first, second = (block.rows.at(each[block.variables]) for each in points)
        return np.round(np.arctan2(side * first, side * second), 12)

    blocks = [block for block in form.blocks if block.formula.edges]
    known = np.concatenate([marks(block, 1)[block.is_edge] for block in blocks])
    owners = np.concatenate([block.owners[block.is_edge] for block in blocks])
    order, found = np.lexsort((owners, known)), {}
    for k, block in enumerate(form.blocks):
        if block.formula.is_constraint and block.formula.pieces:
            own = marks(block, block.formula.pieces[0].side)
            places = order[np.minimum(np.searchsorted(known[order], own), len(order) - 1)]
            found[k] = np.where(known[places] == own, owners[places], -1)
    return found


def barrier(block: Block, m: Array, exponent: int) -> tuple[Array, Array]:
    """The slopes and the curvatures of −Σ log(m) over the edges, times about 2^exponent."""
    inverse = where(block.is_edge, 1 / positive(where(block.is_edge, m, like(m, 1))), 0)
    forces = shifted(inverse, exponent - 5 - round(math.log2(block.count) / 2))
    return -forces, forces * inverse


def is_rounded(formula: Formula) -> bool:
    """Whether its curvature has no bound where a row is zero, so that the search rounds it off."""
    return formula.order is not None and (formula.has_kink or formula.order < 2)


def rounded_off(formula: Any, m: Array, exponents: Integers) -> tuple[Array, Any, Array]:
    """The slopes, bend and heights of a power or a p-norm, with √(m² + 4^exponents) for |m|."""
    sizes = sqrt(m * m + shifted(field_of(m).full(len(m), 1), 2 * exponents))
    heights, shares, p = formula.h(sizes), m / sizes, like(m, formula.order)
    slopes = formula.slope(sizes)
    d = slopes / sizes * ((p - 2) * shares * shares + 1)
    if not formula.has_kink:
        return slopes * shares, (d, None), heights
    # This is the slope times √((p − 1)/(N·d)), written so that it stays finite where d underflows.
    own = power(sizes / repeated(heights, formula.length), formula.order / 2)
    return (
        slopes * shares,
        (d, shares * own * sqrt((p - 1) / ((p - 2) * shares * shares + 1))),
        heights,
    )


def share_inside(form: Form, point: Array, step: Array, acting: Any) -> float:
    """As much of the step as leaves a little of each positive edge row of the `acting` owners."""
    share = 1.0
    for block in (each for each in form.blocks if each.formula.edges):
        m = middles(block.rows.at(point[block.variables]))
        if len(index := np.flatnonzero(block.is_edge & (m > 0) & acting[block.owners])):
            falls = Field.FLOATS.of(-block.rows.times(step[block.variables])[index] / m[index])
            share = min(share, 0.9 / max(falls.max(), 0.9))
    return share
