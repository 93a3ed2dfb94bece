"""A kink at zero: |m| and max(m, 0). Also max(m, 0)², the square of the second."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
from flint import fmpq

from ...arithmetic import vectors
from ...arithmetic.real import is_plain_zero, sign, total
from ...arithmetic.rounding import ONE, ZERO, Integers, nearest_float
from ...arithmetic.vectors import Exact
from .. import formulas
from ..arguments import lone_variables, term_of, without_scales
from ..combination import CONSTANT, Combination, Outputs
from ..formulas import piecewise
from ..function import Function, is_uniform, weights_of
from ..piecewise import Part, Piece, Piecewise
from ..rule import Context, Rule, groups_of, refusal
from .square import squares


class Kink(Piecewise):
    degree = 1

    @property
    def formula(self) -> formulas.Formula:
        return piecewise.ABS if self.pieces[0].linear else piecewise.POS

    def expression(self, rows: Any) -> Any:
        (part,) = self.parts
        each = nearest_float(part.linear) * rows + nearest_float(part.absolute) * cp.abs(rows)
        return self.float_weights @ each


class SquaredKink(Piecewise):
    degree = 2

    @property
    def formula(self) -> formulas.Formula:
        return piecewise.SQUARED_POS

    def expression(self, rows: Any) -> Any:
        return self.float_weights @ cp.square(cp.pos(rows))


def kinks(argument: Combination, left: fmpq) -> Combination:
    """max(left·m, m) for each entry m of an affine argument. `left` is −1 or 0."""
    if argument.tidy.keys() <= {CONSTANT}:
        values = vectors.numbers(argument.constants())
        return Combination.constant(vectors.vector(m if sign(m) > 0 else m * left for m in values))
    part = Part(linear=(1 + left) / 2, absolute=(1 - left) / 2)

    def weighted(places: Integers, weights: Exact) -> Function:
        rows = argument.take(places)
        lone = lone_variables(rows)
        if lone is None or not (_are_zero(lone[2]) or all(map(_either_is_zero, *lone[1:]))):
            scales, rows = without_scales(rows)
            pieces = Piece(linear=left), Piece(linear=ONE)
            return term_of(Kink, rows, vectors.product(weights, scales), (ZERO,), pieces, (part,))
        variables, columns = lone[0], (vectors.numbers(weights), *lone[1:])
        levels = weights_of(
            variables, lambda w, a, b: w * b * (ONE if sign(b) > 0 else left), *columns
        )
        return Function(
            linear=weights_of(variables, lambda w, a, b: w * a * part.linear, *columns),
            absolute=weights_of(
                variables, lambda w, a, b: w * a * (part.absolute * sign(a)), *columns
            ),
            constant=total(levels.values()),
        )

    def squared() -> Combination:
        return squares(argument) if left else _squared_kinks(argument)

    def pieces() -> list[Combination]:
        return [argument, -argument if left else Combination(argument.size, {})]

    return Combination.of(Outputs(weighted, squared, pieces), argument.size)


def _are_zero(values: list[Any]) -> bool:
    return is_uniform(values) and is_plain_zero(values[0])


def _either_is_zero(slope: Any, offset: Any) -> bool:
    return is_plain_zero(offset) or is_plain_zero(slope)


def _squared_kinks(argument: Combination) -> Combination:
    def weighted(places: Integers, weights: Exact) -> Function:
        scales, rows = without_scales(argument.take(places))
        weights = vectors.product(vectors.product(weights, scales), scales)
        # The least a² with a + s = m and s ≤ 0.
        pieces, parts = (Piece(), Piece(square=ONE)), (Part(square=ONE), Part(upper=ZERO))
        return term_of(SquaredKink, rows, weights, (ZERO,), pieces, parts)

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
