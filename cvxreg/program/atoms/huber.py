"""Huber's function: m² where |m| ≤ M, and 2M·|m| − M² beyond."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
from flint import fmpq

from ...arithmetic import vectors
from ..applying import applied
from ..arguments import common_factor, rational_only
from ..combination import Combination
from ..context import Context, Rule
from ..nodes import refusal
from .piecewise import huber


def threshold_of(node: Any, reader: Context) -> fmpq:
    if not node.M.is_constant():
        raise refusal(node, "its threshold has a variable")
    (M,) = vectors.numbers(rational_only(reader.constant(node.M)))
    if M < 0:
        raise refusal(node, "its threshold is negative")
    return M


def _read(node: Any, reader: Context) -> Combination:
    if (M := threshold_of(node, reader)) == 0:
        return Combination(node.size, {})
    factor, argument = common_factor(reader.affine(node))
    return applied(huber(M / factor), argument).times(vectors.filled(node.size, factor**2))


# From CVXPY 1.10, `huber` is a function, which gives another class if it has a scale.
RULES: dict[type, Rule] = {type(cp.huber(0.0)): _read}
