"""The Euclidean norm ‖Az − c‖: the square root of a sum of squares Q.

It is smooth except at its apex, where all the rows are zero. Its gradient is ∇Q/2√Q, and its
Hessian (∇²Q − ∇Q·∇Qᵀ/2Q)/2√Q.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.pnorm import Pnorm, PnormApprox
from flint import arb, arb_mat, fmpq, fmpq_mat

from ...arithmetic import vectors
from ...arithmetic.float_bounds import gamma, inflate, split_balls
from ...arithmetic.matrix import ExactMatrix
from ...arithmetic.real import Number, total
from ...arithmetic.rounding import ONE, Floats, Integers, power_of_two
from ...arithmetic.surds import square_roots
from ...arithmetic.vectors import Exact
from .. import formulas
from ..arguments import rational_only, term_of
from ..atom import Recession, Rows
from ..combination import Combination, Outputs
from ..function import Function
from ..rule import Context, Rule, groups_of, refusal
from ..smooth import Local, Smooth
from .kink import absolute_argument
from .square import Squares, squares


class Norm(Smooth):
    degree = 1
    has_apex = True

    @property
    def formula(self) -> formulas.Formula:
        return formulas.Norm(self.rows)

    @cached_property
    def squared(self) -> Squares:
        return Squares(self.data, self.columns)

    @cached_property
    def gram(self) -> fmpq_mat:
        return self.squared.gram

    @cached_property
    def is_group(self) -> bool:
        """Whether it is just the norm of all the variables of its rows."""
        matrix = self.data.matrix
        if matrix.shape[1] != self.rows + 1:
            return False
        rows, columns, values = matrix.non_zeros()
        each_once = np.array_equal(rows, np.arange(self.rows)) and (np.sort(columns) == rows).all()
        return bool(each_once) and vectors.are_signs(values)

    def centred(self) -> Norm:
        """Without c: the derivative along a direction from the apex."""
        if not self.has_offset:
            return self
        zeros = ExactMatrix.stack([np.zeros((self.rows, 1))])
        return Norm.of(Rows(self.matrix.beside(np.arange(self.size), zeros, np.ones(self.rows))))

    def expand_at(self, v: list[int], shift: int, bits: int) -> Local:
        return _SquareRoot(self.squared.expand_at(v, shift, bits))

    def square_at(self, point: Sequence[Number]) -> tuple[Number, list[Number]]:
        """Q and half its gradient, as polynomials in z."""
        *halves, last = self.squared.half_gradient(point)
        return total([-last, *(z * half for z, half in zip(point, halves, strict=True))]), halves

    def relations(
        self, point: Sequence[Number], gradient: Sequence[Number], value: Number
    ) -> list[Number]:
        square, halves = self.square_at(point)
        zeros = [value * g - half for g, half in zip(gradient, halves, strict=True)]
        if self.is_group:  # The gradient is a unit vector.
            zeros.append(total([-ONE, *(g * g for g in gradient)]))
        return [*zeros, value * value - square]

    def recession(self, direction: Sequence[fmpq]) -> Recession:
        rates, denominator = self.rates(direction)
        (length,) = square_roots([fmpq(sum(rate * rate for rate in rates))])
        # It is affine only on lines through the apex, and with c outside A's range there are none.
        has_no_apex = self.gram.rank() > self.gram_on(range(self.size)).rank()
        return Recession(
            length * (power_of_two(self.unit) / denominator), any(rates) and has_no_apex
        )

    def float_value(self, u: Floats) -> float:
        return float(np.linalg.norm(self.float_rows(u)))

    def float_row_slopes(self, u: Floats) -> Floats:
        rows = self.float_rows(u)
        return rows / (np.linalg.norm(rows) or 1.0)

    def float_hessian(self, u: Floats) -> Floats:
        gradient = self.float_gradient(u)
        across = self.squared.float_gram[:-1, :-1] - np.outer(gradient, gradient)
        return across / self.float_value(u)

    def expression(self, rows: Any) -> Any:
        return cp.norm(rows, 2)


@dataclass(frozen=True)
class _SquareRoot:
    """Bounds on √Q, from those on Q. Where Q may be zero they are NaN, which proves nothing."""

    square: Local

    def over(self, box: Sequence[arb]) -> tuple[arb, list[arb]]:
        square, gradient = self.square.over(box)
        half = square.rsqrt() / 2
        return square.sqrt(), [entry * half for entry in gradient]

    def float_hessian(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        square, gradient = self.square.over(box)
        middle, radius, scale = self.square.float_hessian(box)
        unit = (2 * square * scale).rsqrt()
        g, spread = split_balls([entry * unit for entry in gradient])
        sizes = np.abs(g)
        # A product of two enclosures, and the rounding of that product and of the difference.
        error = np.outer(spread, sizes + spread) + np.outer(sizes, spread + gamma(0) * sizes)
        radius = inflate(radius + error + gamma(0) * np.abs(middle))
        return middle - np.outer(g, g), radius, scale * square.rsqrt() / 2

    def ball_hessian(self, box: Sequence[arb]) -> arb_mat:
        square, gradient = self.square.over(box)
        g = arb_mat(len(gradient), 1, gradient)
        across = self.square.ball_hessian(box) - g * g.transpose() * (1 / (2 * square))
        return across * (square.rsqrt() / 2)

    def all_gradients(self, box: Sequence[arb]) -> tuple[Floats, Floats, arb]:
        middle, radius, scale = self.square.all_gradients(box)
        return middle, radius, scale * self.square.over(box)[0].rsqrt() / 2


def _read(node: Any, reader: Context) -> Combination:
    if node.original_p != 2:  # As it was stated: CVXPY solves with a nearby fraction.
        raise refusal(node, f"its p is {node.original_p}, and only 1, 2 and inf are known")
    groups = groups_of(node)
    if groups.shape[1] == 1:
        return absolute_argument(node, reader).totals(groups)
    if node.is_constant():
        entries = vectors.objects(rational_only(reader.constant(node.args[0])))[groups]
        return Combination.constant(vectors.vector(square_roots((entries * entries).sum(axis=1))))
    argument = reader.affine(node)

    def weighted(places: Integers, weights: Exact) -> Function:
        ones = np.ones(groups.shape[1])
        return Function.sum(
            term_of(Norm, argument.take(group), ones).times(weight)
            for group, weight in zip(groups[places], vectors.numbers(weights), strict=True)
        )

    return Combination.of(Outputs(weighted, lambda: squares(argument).totals(groups)), node.size)


RULES: dict[type, Rule] = {Pnorm: _read, PnormApprox: _read}
