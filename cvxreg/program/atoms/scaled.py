"""`quad_over_lin` and `huber`, whose scale s may have variables."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise import huber as nodes

from ...arithmetic import vectors
from ...arithmetic.real import sign
from ...arithmetic.rounding import ONE
from ..applying import applied, paired
from ..combination import Combination
from ..context import Context, Rule
from ..nodes import groups_of, refusal
from .huber import threshold_of
from .perspective import OverScale
from .power import LowPower, reciprocals
from .square import squared_argument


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
    return paired(OverScale(None), rows, scale.take(np.zeros(rows.size, dtype=int))).totals(groups)


def _read_huber(node: Any, reader: Context) -> Combination:
    threshold = threshold_of(node, reader)
    rows, scales = reader.affine(node, 0, node.shape), reader.non_negative(node, 1, node.shape)
    return paired(OverScale(threshold), rows, scales) if threshold else Combination(node.size, {})


RULES: dict[type, Rule] = {cp.quad_over_lin: _read_sum_of_squares}
if hasattr(nodes, "HuberPerspectiveAtom"):  # From CVXPY 1.10.
    RULES[nodes.HuberPerspectiveAtom] = _read_huber
