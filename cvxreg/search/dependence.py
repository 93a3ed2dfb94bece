"""Columns that depend on the others but for rounding, such as one length in two units.

If no penalty stops it, the minimizer goes some 10¹⁶ along that direction, to fit the rounding
errors. Floats cannot follow. So what is left of each such column takes its place, and the search
solves that well-conditioned problem.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import linalg

from ..arithmetic.balls import Array, Field, middles, rough
from ..arithmetic.precision import precision
from ..arithmetic.rounding import Floats
from ..program.form import Block, Form
from .exact_guesses import floats_of, rows_of

#: A column is nearly dependent if less than the first share of it is left, but over the second.
_MOST_LEFT, _LEAST_LEFT = 2.0**-32, 2.0**-85
_MOST_SPARE = 40


def faint_directions(form: Form) -> dict[int, Array]:
    """By variable: a direction that moves it by 1, and the cost's rows by a mere trace."""
    data = [block for block in form.cost if not block.formula.is_linear]
    is_penalized = form.is_constraint.any() or any(block.rows.is_lone for block in data)
    # With squares alone, a factorization of the rows themselves has enough digits.
    is_easy = all(block.formula.is_square for block in data)
    if is_penalized or is_easy or sum(block.count for block in data) <= form.size:
        return {}
    matrix = np.vstack([floats_of(block, form.size) for block in data])
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1
    basis, triangle, order = linalg.qr(matrix / lengths, mode="economic", pivoting=True)
    rank, found = int((abs(triangle.diagonal()) > _MOST_LEFT).sum()), {}
    if form.size - rank > _MOST_SPARE:
        return {}
    for j in order[rank:].tolist():
        direction, change = Field.DOUBLES.of(np.eye(1, form.size, j)[0]), np.zeros(form.size)
        for _ in range(4):
            direction = middles(direction - Field.DOUBLES.of(change / lengths))
            rest = np.concatenate([_rates(block, direction) for block in data])
            if np.linalg.norm(rest) <= _LEAST_LEFT * lengths[j]:
                break
            change[order[:rank]] = linalg.solve_triangular(
                triangle[:rank, :rank], rest @ basis[:, :rank]
            )
        else:
            found[j] = direction
    return found


def _rates(block: Block, direction: Array) -> Floats:
    return rough(block.rows.times(direction[block.variables]))


def along(form: Form, directions: dict[int, Array]) -> Form:
    """In which each of these variables moves along its whole direction. The rows are rounded."""
    blocks = []
    for block in form.blocks:
        matrix = floats_of(block, form.size)
        for j, direction in directions.items():
            matrix[:, j] = _rates(block, direction)
        rows = rows_of(matrix, Field.FLOATS.of(block.rows.levels))
        blocks.append(replace(block, variables=np.arange(form.size), rows=rows))
    return replace(form, blocks=tuple(blocks))


def restored(point: Floats, directions: dict[int, Array]) -> Array:
    """A point of that form, in the true variables."""
    with precision(300):
        found = Field.BALLS.of(np.where(np.isin(np.arange(len(point)), [*directions]), 0, point))
        for j, direction in directions.items():
            found = found + Field.BALLS.of(direction) * float(point[j])
        return middles(found)
