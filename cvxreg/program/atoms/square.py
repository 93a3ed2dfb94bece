"""The square m²."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arithmetic import vectors
from ...arithmetic.real import Number, Real, total
from ...arithmetic.rounding import Integers
from ...arithmetic.vectors import Exact
from ..arguments import lone_variables, term_of, without_scales
from ..combination import Combination, Outputs
from ..context import Context
from ..function import Function, weights_of
from .piecewise import SQUARE


def squares(argument: Combination) -> Combination:
    """The square of each entry of an affine argument."""
    if (values := argument.if_constant()) is not None:
        return Combination.constant(vectors.product(values, values))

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


def squared_argument(node: Any, reader: Context) -> Combination:
    value = reader.value(node.args[0])
    for source, entries in value.tidy.items():
        is_alone = len(value.tidy) == 1 and (np.diff(entries.rows) > 0).all()
        if is_alone and isinstance(source, Outputs) and source.squared:
            factors = vectors.product(entries.values, entries.values)
            return source.squared().mapped(value.size, entries.rows, entries.places, factors)
    return squares(reader.affine(node))
