"""Atoms of the sorted entries, by added variables.

The sum of the k largest entries is the least of k·t + Σ pos(m − t), where t is the k-th largest.
"""

from __future__ import annotations

import math
from functools import cmp_to_key, partial
from typing import Any

import cvxpy as cp
import numpy as np
from flint import arb, fmpq

from ...arithmetic import vectors
from ...arithmetic.real import Number, Undecided, defined, enclose, sign
from ...arithmetic.rounding import ZERO, Integers, rational
from ..combination import Combination
from ..context import Context, Rule
from ..nodes import groups_of, indices
from .kink import kinks


@cmp_to_key
def _by_size(first: Number, second: Number) -> int:
    """The greater comes first."""
    return sign(second - first, 300)


def _largest(place: int, values: list[Number]) -> Number:
    """It rises with each value, so it lies between those of their lower and their upper ends."""

    def ball(bits: int) -> arb:
        balls = [enclose(value, bits) for value in values]
        if not all(each.is_finite() for each in balls):
            return arb("nan")
        low, high = (sorted(map(end, balls))[-1 - place] for end in (arb.lower, arb.upper))
        return low.union(high)

    try:
        return sorted(values, key=_by_size)[place]
    except Undecided:
        return defined(ball, lambda _: None)


def _top_sums(values: Combination, groups: Integers, k: fmpq, reader: Context) -> Combination:
    """For each row of `groups`, of affine values."""
    count, length = groups.shape
    if k >= length:
        return values.totals(groups)
    if k <= 1:
        return reader.greatest(values, groups).times(vectors.vector([k] * count))
    levels = reader.added(values, groups, partial(_largest, math.ceil(k) - 1))
    excesses = values.take(groups.ravel()) - levels.take(np.repeat(np.arange(count), length))
    above = kinks(excesses, ZERO).totals(indices(groups.shape))
    return levels.times(vectors.vector([k] * count)) + above


def _read_sum_largest(node: Any, reader: Context) -> Combination:
    return _top_sums(reader.affine(node), groups_of(node), rational(node.k), reader)


def _read_dotsort(node: Any, reader: Context) -> Combination:
    """With the weights in falling order, it is Σₖ (wₖ − wₖ₊₁) times the sum of the k largest."""
    values, given = reader.affine(node), vectors.numbers(reader.constant(node.args[1]))
    weights = [*sorted([*given, *[ZERO] * (values.size - len(given))], key=_by_size), ZERO]
    parts = (
        _top_sums(values, indices((1, values.size)), fmpq(k), reader).times(vectors.vector([step]))
        for k in range(1, len(weights))
        if sign(step := weights[k - 1] - weights[k])
    )
    return Combination.sum(1, parts)


def _read_cummax(node: Any, reader: Context) -> Combination:
    places = indices(node.shape)
    places = places.ravel() if node.axis is None or not places.ndim else places
    steps = np.moveaxis(places, node.axis or 0, 0)
    steps, values = steps.reshape(len(steps), -1), reader.value(node.args[0])
    tops = [values.take(steps[0])]
    for step in steps[1:]:
        both = Combination.stack([tops[-1], values.take(step)])
        tops.append(reader.greatest(both, indices((2, len(step))).T))
    return Combination.stack(tops).take(np.argsort(steps.ravel()))


RULES: dict[type, Rule] = {
    cp.sum_largest: _read_sum_largest,
    cp.dotsort: _read_dotsort,
    cp.cummax: _read_cummax,
}
