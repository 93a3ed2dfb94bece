"""The greatest of several values: a kink if they are two and affine, or else one more variable."""

from __future__ import annotations

from functools import partial
from typing import Any

import cvxpy as cp

from ...arithmetic.rounding import ZERO
from ..combination import Combination
from ..context import Context, Rule
from ..nodes import groups_of, indices
from .kink import absolute_argument, kinks


def _read_elementwise(is_minimum: bool, node: Any, reader: Context) -> Combination:
    args = sorted(node.args, key=lambda arg: arg.is_constant())
    values = [reader.value(arg, node.shape) for arg in args]
    values = [-value for value in values] if is_minimum else values
    if len(values) == 2 and all(value.is_affine for value in values):
        greatest = values[1] + kinks(values[0] - values[1], ZERO)
    else:
        greatest = reader.greatest(Combination.stack(values), indices((len(args), node.size)).T)
    return -greatest if is_minimum else greatest


def _read_max(node: Any, reader: Context) -> Combination:
    return reader.greatest(reader.value(node.args[0]), groups_of(node))


def _read_min(node: Any, reader: Context) -> Combination:
    return -reader.greatest(-reader.value(node.args[0]), groups_of(node))


def _read_norm_inf(node: Any, reader: Context) -> Combination:
    return reader.greatest(absolute_argument(node, reader), groups_of(node))


RULES: dict[type, Rule] = {
    cp.maximum: partial(_read_elementwise, False),
    cp.minimum: partial(_read_elementwise, True),
    cp.max: _read_max,
    cp.min: _read_min,
    cp.norm_inf: _read_norm_inf,
}
