"""A kink at zero: |m| and max(m, 0). Also max(m, 0)², the square of the second."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
from flint import fmpq

from ...arithmetic import vectors
from ...arithmetic.real import greater, is_plain_zero, sign, total
from ...arithmetic.rounding import ONE, Integers
from ...arithmetic.vectors import Exact
from ..arguments import lone_variables, term_of, without_scales
from ..combination import CONSTANT, Combination, Outputs
from ..context import Context, Rule
from ..function import Function, is_uniform, weights_of
from ..nodes import groups_of, indices, refusal
from .piecewise import ABS, POS, SQUARED_POS
from .square import squares


def kinks(argument: Combination, left: fmpq) -> Combination:
    """max(left·m, m) for each entry m of an affine argument. `left` is −1 or 0."""
    if argument.tidy.keys() <= {CONSTANT}:
        values = vectors.numbers(argument.constants())
        return Combination.constant(vectors.vector(greater(m, m * left) for m in values))
    linear, absolute = (1 + left) / 2, (1 - left) / 2

    def weighted(places: Integers, weights: Exact) -> Function:
        rows = argument.take(places)
        lone = lone_variables(rows)
        if lone is None or not (_are_zero(lone[2]) or all(map(_either_is_zero, *lone[1:]))):
            scales, rows = without_scales(rows)
            return term_of(ABS if left else POS, rows, vectors.product(weights, scales))
        variables, columns = lone[0], (vectors.numbers(weights), *lone[1:])
        levels = weights_of(
            variables, lambda w, a, b: w * b * (ONE if sign(b) > 0 else left), *columns
        )
        return Function(
            linear=weights_of(variables, lambda w, a, b: w * a * linear, *columns),
            absolute=weights_of(variables, lambda w, a, b: w * a * (absolute * sign(a)), *columns),
            constant=total(levels.values()),
        )

    def squared() -> Combination:
        return squares(argument) if left else _squared_kinks(argument)

    def pieces() -> list[Combination]:
        return [argument, -argument if left else Combination(argument.size, {})]

    norm_of = (ONE, argument, indices((argument.size, 1))) if left else None
    return Combination.of(Outputs(weighted, squared, pieces, norm_of), argument.size)


def _are_zero(values: list[Any]) -> bool:
    return is_uniform(values) and is_plain_zero(values[0])


def _either_is_zero(slope: Any, offset: Any) -> bool:
    return is_plain_zero(offset) or is_plain_zero(slope)


def _squared_kinks(argument: Combination) -> Combination:
    def weighted(places: Integers, weights: Exact) -> Function:
        scales, rows = without_scales(argument.take(places))
        weights = vectors.product(vectors.product(weights, scales), scales)
        return term_of(SQUARED_POS, rows, weights)

    return Combination.of(Outputs(weighted), argument.size)


def absolute_argument(node: Any, reader: Context) -> Combination:
    (arg,) = node.args
    value = reader.value(arg)
    if value.is_affine:
        return kinks(value, -ONE)
    if side := reader.sign(arg):
        return value if side > 0 else -value
    raise refusal(node, "its argument is neither affine nor of one sign")


def _read_norm1(node: Any, reader: Context) -> Combination:
    return absolute_argument(node, reader).totals(groups_of(node))


RULES: dict[type, Rule] = {cp.abs: absolute_argument, cp.norm1: _read_norm1}
