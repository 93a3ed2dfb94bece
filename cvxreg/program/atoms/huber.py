"""Huber's function: m² where |m| ≤ M, and 2M·|m| − M² beyond."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ...arithmetic import vectors
from ...arithmetic.rounding import ONE
from .. import formulas
from ..arguments import elementwise, rational_only
from ..combination import Combination
from ..formulas import piecewise
from ..piecewise import Part, Piece, Piecewise
from ..rule import Context, Rule, refusal


class Huber(Piecewise):
    degree = 2

    @property
    def formula(self) -> formulas.Formula:
        return piecewise.huber(self.breaks[1])

    def expression(self, rows: Any) -> Any:
        return self.float_weights @ cp.huber(rows, self.float_breaks[1])


def _read(node: Any, reader: Context) -> Combination:
    if not node.M.is_constant():
        raise refusal(node, "its threshold has a variable")
    (M,) = vectors.numbers(rational_only(reader.constant(node.M)))
    if M < 0:
        raise refusal(node, "its threshold is negative")
    if M == 0:
        return Combination(node.size, {})
    below, above = (Piece(linear=2 * end, constant=-M * M) for end in (-M, M))
    pieces, parts = (below, Piece(square=ONE), above), (Part(square=ONE), Part(absolute=2 * M))
    return elementwise(Huber, reader.affine(node), (-M, M), pieces, parts)


# From CVXPY 1.10, `huber` is a function, which gives another class if it has a scale.
RULES: dict[type, Rule] = {type(cp.huber(0.0)): _read}
