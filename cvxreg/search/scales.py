"""Rough sizes for a program's variables, rows and values. A poor guess makes the path longer."""

from __future__ import annotations

import numpy as np
from flint import arb

from ..arithmetic.balls import Array, as_balls, dot
from ..arithmetic.rounding import ball_power_of_two, exponent
from ..program.formulas.piecewise import WALL
from ..program.standard_form import Block, StandardForm, Sum


def variable_exponents(form: StandardForm, start: Array) -> Array:
    """For each variable, the log₂ of a size at which it matters to its largest block."""
    own = np.array([exponent(z) if z != 0 else -np.inf for z in start], dtype=float)
    exponents = np.full(form.size, own.max() if np.isfinite(own).any() else 0)
    blocks = [block for function in (form.cost, *form.constraints) for block in function]
    blocks.sort(key=lambda block: (block.formula != WALL, block.rows.matrix.scaled.size))
    for block in blocks:
        matrix, index = block.rows.matrix, np.array(block.variables, dtype=int)
        top = (np.append(own[index], 0) + matrix.exponents)[matrix.has_entries].max(initial=-np.inf)
        used = matrix.has_entries[:-1]
        exponents[index[used]] = (top if np.isfinite(top) else 0) - matrix.exponents[:-1][used]
    return exponents.astype(int)


def row_sizes(block: Block, exponents: Array) -> Array:
    """Bounds on the rows where the variables have these sizes. None is zero."""
    matrix = block.rows.matrix
    powers = matrix.exponents + np.append(exponents[list(block.variables)], 0)
    top = max(powers[matrix.has_entries].tolist(), default=0)
    sums = abs(matrix.scaled) @ np.ldexp(1.0, np.clip(powers - top, -300, 0))
    return as_balls(np.where(sums > 0, sums, 1).tolist()) * ball_power_of_two(top)


def function_size(function: Sum, exponents: Array) -> arb:
    size = arb(0)
    for block in function:
        if block.formula != WALL:
            degree = 2 if getattr(block.formula, "q", 0) else 1
            size += dot(block.weights, row_sizes(block, exponents) ** degree)
    return size.mid() if size > 0 else arb(1)
