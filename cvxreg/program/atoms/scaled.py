"""`quad_over_lin` and `huber`, whose scale s may have variables.

Few rows can all be zero at once, and then so can s. There they are read as cones, since the
Euclidean norm has a kink at that point. Many rows are read as a smooth perspective.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise import huber as nodes
from flint import fmpq

from ...arithmetic import vectors
from ...arithmetic.real import Number, greater, sign, total
from ...arithmetic.rounding import ONE, ZERO, Integers
from ..applying import applied, paired
from ..combination import Combination
from ..constants import NOT_FINITE
from ..rule import Context, Rule, groups_of, indices, refusal
from .huber import threshold_of
from .kink import kinks
from .norm import euclidean
from .perspective import OverScale
from .power import LowPower, reciprocal, reciprocals
from .square import squared_argument

#: Up to so many rows are read as cones: those of a sum of squares, and those of Huber's function.
_FEW_SQUARES, _FEW_HUBERS = 200, 12


def _ratio(inputs: list[Number]) -> Number:
    *rows, scale = inputs
    squares = total(row * row for row in rows)
    if (side := sign(scale)) > 0:
        return squares * reciprocal(scale)
    return NOT_FINITE if side or sign(squares) else ZERO


def _cones(
    rows: Combination, groups: Integers, scales: Combination, reader: Context
) -> Combination:
    """For each group, a t with ‖rows‖² ≤ s·t. That is ‖(rows, (s − t)/2)‖ ≤ (s + t)/2."""
    runs = np.column_stack([groups, rows.size + np.arange(len(groups))])
    halves = np.full(len(groups), 0.5)

    def excesses(bounds: Combination) -> Combination:
        legs = Combination.stack([rows, (scales - bounds).times(halves)])
        return euclidean(legs, runs) - (scales + bounds).times(halves)

    return reader.added(Combination.stack([rows, scales]), runs, _ratio, excesses)


def _read_sum_of_squares(node: Any, reader: Context) -> Combination:
    groups, each = groups_of(node), np.zeros(node.size, dtype=int)
    if (given := reader.value(node.args[1]).if_constant()) is not None:
        if sign(vectors.numbers(given)[0]) <= 0:
            raise refusal(node, "its denominator is not positive")
        sums = squared_argument(node, reader).totals(groups)
        return sums if given[0] == 1 else reader.settled(sums).times(reciprocals(given)[each])
    rows, scale = reader.affine(node), reader.non_negative(node, 1)
    if (given := rows.if_constant()) is not None:
        sums = Combination.constant(vectors.product(given, given)).totals(groups).constants()
        return applied(LowPower(-ONE), scale).take(each).times(sums)
    if groups.shape[1] <= _FEW_SQUARES:
        return _cones(rows, groups, scale.take(each), reader)
    return paired(OverScale(None), rows, scale.take(np.zeros(rows.size, dtype=int))).totals(groups)


def _clipped(threshold: fmpq, inputs: list[Number]) -> Number:
    row, scale = inputs
    return greater(-greater(-row, scale * -threshold), scale * -threshold)


def huber_over(
    threshold: fmpq, rows: Combination, scales: Combination, reader: Context
) -> Combination:
    """It is the least of w²/s + 2M·|m − w|, where w is m clipped to ±M·s."""
    both, pairs = Combination.stack([rows, scales]), indices((2, rows.size)).T
    if rows.size > _FEW_HUBERS or both.if_constant() is not None:
        return paired(OverScale(threshold), rows, scales)
    inner = reader.added(both, pairs, partial(_clipped, threshold))
    beyond = kinks(rows - inner, -ONE).times(vectors.vector([2 * threshold] * rows.size))
    return _cones(inner, indices((rows.size, 1)), scales, reader) + beyond


def _read_huber(node: Any, reader: Context) -> Combination:
    threshold = threshold_of(node, reader)
    rows, scales = reader.affine(node, 0, node.shape), reader.non_negative(node, 1, node.shape)
    return huber_over(threshold, rows, scales, reader) if threshold else Combination(node.size, {})


RULES: dict[type, Rule] = {cp.quad_over_lin: _read_sum_of_squares}
if hasattr(nodes, "HuberPerspectiveAtom"):  # From CVXPY 1.10.
    RULES[nodes.HuberPerspectiveAtom] = _read_huber
