"""Σᵢ wᵢ·(aᵢᵀz − cᵢ)². Scaled, it is vᵀGv, with G the Gram matrix of the rows."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise import power
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat

from ...arithmetic import vectors
from ...arithmetic.float_bounds import Intervals, gamma, inflate, split_balls
from ...arithmetic.float_gram import float_diagonal, float_gram, float_times
from ...arithmetic.read_only import cached_array, read_only
from ...arithmetic.real import Number, Real, sign, total
from ...arithmetic.rounding import ONE, ZERO, Floats, Integers, ball_power_of_two, power_of_two
from ...arithmetic.surds import square_roots
from ...arithmetic.vectors import Exact
from .. import formulas
from ..arguments import lone_variables, rational_only, term_of, without_scales
from ..atom import Recession
from ..combination import Combination, Outputs
from ..formulas import piecewise
from ..function import Function, weights_of
from ..rule import Context, Rule, groups_of, refusal
from ..smooth import Expansion, Smooth


class Squares(Smooth):
    degree = 2
    is_quadratic = True

    @property
    def formula(self) -> formulas.Formula:
        return piecewise.SQUARE

    @property
    def _with_offset(self) -> list[int]:
        return [*self.columns, self.data.matrix.shape[1] - 1]

    def _whole_gram(self) -> tuple[fmpz_mat, int] | None:
        """The exact Gram matrix of all the columns, once enough passes have paid for it."""
        shared, (rows, columns) = self.data.shared, self.data.matrix.shape
        shared["passes"] = shared.get("passes", 0) + 1
        affordable = columns <= 200 and shared["passes"] > 2 + columns // 40
        if "gram" not in shared and (affordable or rows * columns**2 <= 20_000):
            dense = self.data.matrix.dense
            shared["float gram"] = read_only(float_gram(dense.scaled, self.data.float_weights))
            shared["gram"] = dense.gram(self.data.weights)
        return shared.get("gram")

    @cached_property
    def gram(self) -> fmpq_mat:
        if shared := self._whole_gram():
            (whole, denominator), kept = shared, self._with_offset
            integers = fmpz_mat([[whole[j, k] for k in kept] for j in kept])
        else:
            integers, denominator = self.matrix.gram(self.data.weights)
        return fmpq_mat(integers) / denominator

    @cached_array
    def float_gram(self) -> Floats:
        shared, (rows, columns) = self.data.shared, self.data.matrix.shape
        if "float gram" not in shared and columns <= min(rows, 2 * self.size):
            gram = float_gram(self.data.matrix.scaled, self.data.float_weights)
            shared["float gram"] = read_only(gram)
        if (whole := shared.get("float gram")) is not None:
            return whole.take(self._with_offset, 0).take(self._with_offset, 1)
        return float_gram(self.matrix.scaled, self.data.float_weights)

    @property
    def _has_float_gram(self) -> bool:
        return not self.has_rows or "float_gram" in vars(self) or "float gram" in self.data.shared

    def _tangent(self, v: list[int], step: arb, bits: int) -> tuple[arb, list[arb]]:
        shared, weights = self._whole_gram(), self.data.float_weights
        with np.errstate(all="ignore"):
            if not shared and (rows := self.quick_rows(v, step, bits)) is not None:
                halves = rows if weights is None else rows * weights
                if (value := (rows * halves).sum()).is_finite():
                    return value, [2 * half for half in self.quick_gradient(halves)]
        product, denominator = self._gram_times(v, shared)
        unit = step / denominator
        value = arb(sum(map(operator.mul, v, product))) * unit * step
        return value, list(map((2 * unit).__mul__, product[:-1]))

    def _gram_times(self, v: list[int], shared: Any) -> tuple[list[Any], int]:
        """G·v exactly, as integers and their denominator. `shared` is from `_whole_gram`."""
        if shared:
            padded, kept = fmpz_mat(shared[0].nrows(), 1), self._with_offset
            for j, entry in zip(kept, v, strict=True):
                padded[j, 0] = entry
            product = (shared[0] * padded).entries()
            return [product[j] for j in kept], shared[1]
        residual, first = self.matrix.times(v)
        if self.data.weights is not None:
            weights, extra = self.data.weights.integers
            residual = [r * w for r, w in zip(residual, weights[:, 0], strict=True)]
            first *= extra
        product, second = self.matrix.transposed_times(residual)
        return product, first * second

    def expand_at(self, v: list[int], shift: int, bits: int) -> Expansion:
        step, weights = ball_power_of_two(shift), self.data.float_weights
        value, gradient = self._tangent(v, step, bits)

        def block(places: Any) -> Floats:
            if self._has_float_gram or len(places) == self.size:
                return self.float_gram.take(places, 0).take(places, 1)
            return float_gram(self.matrix.scaled, weights, places)

        def times(move: Floats) -> Floats:
            if self._has_float_gram:
                return self.float_gram[:-1, :-1] @ move
            return float_times(self.matrix.scaled, weights, move)

        def row_slopes() -> Intervals:
            u, radii = split_balls([m * step for m in v[:-1]])
            # Each residual is an inner product of v with entries that are at most 1. Any zeros
            # that pad v add no rounding.
            error = inflate(gamma(len(v)) * (np.abs(u).sum() + 1) + radii.sum(), len(v))
            return Intervals(self.float_row_slopes(u) / 2, np.full(self.rows, error))

        return Expansion(
            self,
            v,
            step,
            value,
            gradient,
            curvature=arb(2),
            growth=0,
            float_diagonal=self._float_diagonal[:-1],
            float_gram=block,
            float_times=times,
            ball_gram=lambda: arb_mat(self.gram_on(range(self.size))),
            row_slopes=row_slopes,
            row_curvatures=self.float_weights if self.has_rows else None,
        )

    @cached_array
    def _float_diagonal(self) -> Floats:
        if self._has_float_gram:
            return self.float_gram.diagonal()
        return float_diagonal(self.matrix.scaled, self.data.float_weights)

    def exact_tangent(self, point: Sequence[fmpq]) -> tuple[fmpq, list[fmpq]]:
        """The atom's value and gradient in z. It needs no Gram matrix."""
        scales = list(map(power_of_two, self.exponents))
        v, common = fmpq_mat([[*map(operator.mul, point, scales), -ONE]]).numer_denom()
        integers = list(map(int, v.entries()))
        product, denominator = self._gram_times(integers, self._whole_gram())
        unit = self.factor / (common * denominator)
        gradient = [2 * unit * scale * entry for scale, entry in zip(scales, product, strict=False)]
        return sum(map(operator.mul, integers, product)) * unit / common, gradient

    def half_gradient(self, point: Sequence[Number]) -> list[Number]:
        """Polynomials in z: half the gradient, and last the h with atom = z·(those) − h."""
        scales = [*map(power_of_two, self.exponents), ONE]
        v = [z * scale for z, scale in zip([*point, -ONE], scales, strict=True)]
        moving = [k for k, entry in enumerate(v) if isinstance(entry, Real)]
        constants = fmpq_mat(len(v), 1, [0 if isinstance(x, Real) else x for x in v])
        return [
            total([constant, *(v[k] * self.gram[j, k] for k in moving)]) * (self.factor * scales[j])
            for j, constant in enumerate((self.gram * constants).entries())
        ]

    def relations(
        self, point: Sequence[Number], gradient: Sequence[Number], value: Number
    ) -> list[Number]:
        """∇ℓ = 2·Gv and ℓ = vᵀGv, which together determine both."""
        *halves, last = self.half_gradient(point)
        zeros = [g - 2 * half for g, half in zip(gradient, halves, strict=True)]
        half_slope = total(g * z for g, z in zip(gradient, point, strict=True)) * fmpq(1, 2)
        return [*zeros, value - half_slope + last]

    def recession(self, direction: Sequence[fmpq]) -> Recession:
        return Recession(None if self.moves(direction) else ZERO)

    def float_value(self, u: Floats) -> float:
        if not self._has_float_gram:
            return float(self.float_weights @ self.float_rows(u) ** 2)
        v = np.append(u, -1.0)
        return float(v @ self.float_gram @ v)

    def float_gradient(self, u: Floats) -> Floats:
        if not self._has_float_gram:
            return super().float_gradient(u)
        return 2 * (self.float_gram[:-1] @ np.append(u, -1.0))

    def float_all_slopes(self, u: Floats) -> Floats:
        if (whole := self.data.shared.get("float gram")) is None:
            return super().float_all_slopes(u)
        return 2 * (np.append(u, -1.0) @ whole[self._with_offset])[:-1]

    def float_hessian(self, u: Floats) -> Floats:
        return 2 * self.float_gram[:-1, :-1]

    def float_row_slopes(self, u: Floats) -> Floats:
        if "matrix" not in vars(self):  # Zeros cost less than a copy of the columns.
            v = np.zeros(self.data.matrix.shape[1])
            v[self._with_offset] = np.append(u, -1.0)
            residual = self.data.matrix.scaled @ v
        else:
            residual = self.float_rows(u)
        weights = self.data.float_weights
        return 2 * (residual if weights is None else weights * residual)

    def float_row_curvature(self, u: Floats) -> Floats:
        return np.sqrt(2 * self.float_weights)

    def expression(self, rows: Any) -> Any:
        return cp.sum_squares(cp.multiply(np.sqrt(self.float_weights), rows))


def squares(argument: Combination) -> Combination:
    """The square of each entry of an affine argument."""

    def weighted(places: Integers, weights: Exact) -> Function:
        rows = argument.take(places)
        if (lone := lone_variables(rows)) is None or (
            vectors.are_rational(weights) and _are_data(*lone)
        ):
            scales, rows = without_scales(rows)
            return term_of(Squares, rows, vectors.product(vectors.product(weights, scales), scales))
        # w·(a·z + b)², multiplied out.
        variables, columns = lone[0], (vectors.numbers(weights), *lone[1:])
        return Function(
            linear=weights_of(variables, lambda w, a, b: w * a * b * 2, *columns),
            square=weights_of(variables, lambda w, a, b: w * a * a, *columns),
            constant=total(weights_of(variables, lambda w, a, b: w * b * b, *columns).values()),
        )

    return Combination.of(Outputs(weighted), argument.size)


def _are_data(variables: list[int], slopes: list[Number], offsets: list[Number]) -> bool:
    """Whether a few variables each fit many numbers, as a mean does.

    Such rows are kept, since multiplying them out would lose the spread that scales an error.
    """
    if len(set(variables)) >= min(len(variables), 200):
        return False
    is_rational = not any(isinstance(x, Real) for x in (*slopes, *offsets))
    return is_rational and all(slopes) and any(offsets)


def _squared_argument(node: Any, reader: Context) -> Combination:
    value = reader.value(node.args[0])
    for source, entries in value.tidy.items():
        is_alone = len(value.tidy) == 1 and (np.diff(entries.rows) > 0).all()
        if is_alone and isinstance(source, Outputs) and source.squared:
            factors = vectors.product(entries.values, entries.values)
            return source.squared().mapped(value.size, entries.rows, entries.places, factors)
    return squares(reader.affine(node))


def _read_sum_of_squares(node: Any, reader: Context) -> Combination:
    if not node.args[1].is_constant():
        raise refusal(node, "its denominator has a variable")
    denominator = rational_only(reader.constant(node.args[1]))
    if sign(vectors.numbers(denominator)[0]) <= 0:
        raise refusal(node, "its denominator is not positive")
    sums = _squared_argument(node, reader).totals(groups_of(node))
    if denominator[0] == 1:
        return sums
    return reader.settled(sums).times(np.repeat(vectors.reciprocal(denominator), node.size))


def _read_power(node: Any, reader: Context) -> Combination:
    exponent = reader.number(node.p)  # As it was stated: CVXPY solves with a nearby fraction.
    if exponent in (1, 2) and node.p_used not in (None, int(exponent)):
        raise refusal(node, "its exponent was changed after it was built")
    if exponent == 1:
        return reader.value(node.args[0])
    if exponent == 2:
        return _squared_argument(node, reader)
    if node.is_constant() and not isinstance(exponent, Real) and abs(exponent) <= 1000:
        bases = vectors.numbers(rational_only(reader.constant(node.args[0])))
        if exponent == fmpq(1, 2) and min(bases) >= 0:
            return Combination.constant(vectors.vector(square_roots(bases)))
        if exponent.q == 1 and (exponent >= 0 or all(bases)):
            return Combination.constant(vectors.vector(x ** int(exponent.p) for x in bases))
    raise refusal(node, f"its exponent is {float(node.p.value)!r}, and only 1 and 2 are known")


RULES: dict[type, Rule] = {
    cp.quad_over_lin: _read_sum_of_squares,
    power.Power: _read_power,
    power.PowerApprox: _read_power,
}
