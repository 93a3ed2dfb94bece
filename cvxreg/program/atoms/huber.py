"""Huber's function: m² where |m| ≤ M, and 2M·|m| − M² beyond."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from ...arithmetic import vectors
from ..arguments import common_factor, elementwise, rational_only
from ..combination import Combination
from ..rule import Context, Rule, refusal
from .piecewise import huber


def _read(node: Any, reader: Context) -> Combination:
    if not node.M.is_constant():
        raise refusal(node, "its threshold has a variable")
    (M,) = vectors.numbers(rational_only(reader.constant(node.M)))
    if M < 0:
        raise refusal(node, "its threshold is negative")
    if M == 0:
        return Combination(node.size, {})
    factor, argument = common_factor(reader.affine(node))
    return elementwise(huber(M / factor), argument).times(vectors.filled(node.size, factor**2))


# From CVXPY 1.10, `huber` is a function, which gives another class if it has a scale.
RULES: dict[type, Rule] = {type(cp.huber(0.0)): _read}
