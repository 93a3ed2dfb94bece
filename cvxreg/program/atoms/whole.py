"""`floor` and `ceil`. They are not convex, so a DCP problem has them only of constants."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
from flint import fmpq

from ...arithmetic import vectors
from ...arithmetic.real import Number, closest, sign
from ...arithmetic.rounding import rational
from ..combination import Combination
from ..rule import Context, Rule, refusal


def _floor(number: Number, node: Any) -> fmpq:
    if isinstance(number, fmpq):
        return fmpq(number.floor())
    if not abs(near := closest(number)) < 2**52:
        raise refusal(node, "its argument is too great to round; give it as a number")
    whole = rational(round(near))
    return whole if sign(number - whole) >= 0 else whole - 1


def _read(node: Any, reader: Context) -> Combination:
    side, values = 1 if type(node) is cp.floor else -1, reader.constant(node.args[0])
    rounded = (_floor(x * side, node) * side for x in vectors.numbers(values))
    return Combination.constant(vectors.vector(rounded))


RULES: dict[type, Rule] = {cp.floor: _read, cp.ceil: _read}
