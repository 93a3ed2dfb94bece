"""The square m², and the powers that CVXPY writes it with."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise import power
from flint import fmpq

from ...arithmetic import vectors
from ...arithmetic.real import Number, Real, sign, total
from ...arithmetic.rounding import Integers
from ...arithmetic.surds import square_roots
from ...arithmetic.vectors import Exact
from ..arguments import lone_variables, rational_only, term_of, without_scales
from ..combination import Combination, Outputs
from ..function import Function, weights_of
from ..rule import Context, Rule, groups_of, refusal
from .piecewise import SQUARE


def squares(argument: Combination) -> Combination:
    """The square of each entry of an affine argument."""

    def weighted(places: Integers, weights: Exact) -> Function:
        rows = argument.take(places)
        if (lone := lone_variables(rows)) is None or (
            vectors.are_rational(weights) and _are_data(*lone)
        ):
            scales, rows = without_scales(rows)
            return term_of(SQUARE, rows, vectors.product(vectors.product(weights, scales), scales))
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
