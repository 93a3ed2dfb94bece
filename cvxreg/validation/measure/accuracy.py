"""The measure of an answer's error, for points as in `points`."""

from __future__ import annotations

import math
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ...arithmetic.rounding import Floats, Integers
from ...inputs.numbers import whole_number
from ...model.losses.base import Loss
from ...model.summary import Summary

#: What an answer with no error is credited with: all that a float64 holds.
ALL_DIGITS = 16.0


def has_units_of_y(loss: Loss) -> bool:
    """Whether the margins do. A class's margin, or the argument of an exponential, has no unit."""
    return loss.classes is None and bool(loss.term.atom.formula.degree)


def errors(answer: Floats, truth: Floats, units: Floats, slack: Any = 0.0) -> Floats:
    """Each entry's relative error beyond `slack`. It is inf where the answer is not finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        beyond = np.maximum(np.abs(answer - truth) - slack, 0.0) / units
    return np.where(np.isfinite(answer), beyond, np.inf)


def digits_of(error: float) -> float:
    """A relative error as a number of correct digits."""
    return min(max(0.0, -math.log10(error)), ALL_DIGITS) if error else ALL_DIGITS


def spreads_of_y(loss: Loss) -> Floats:
    """The standard deviation of each target, less its offset."""
    if isinstance(loss.source, Summary):
        moments = loss.source.gram([loss.n_columns, loss.n_columns + 1]) / loss.total_weight
        return np.array([float(arb(moments[1, 1] - moments[0, 1] ** 2).sqrt())])
    data = loss.data
    y = data.y.floats() - (0.0 if data.offset is None else data.offset.floats())
    _, exponents = np.frexp(np.abs(y).max(axis=0))
    y = np.ldexp(y, -exponents)
    y = y - y[0]  # So that a constant y has no spread at all.
    mean = partial(np.average, axis=0, weights=data.float_weights)
    return np.ldexp(np.sqrt(mean((y - mean(y)) ** 2)), exponents)


def rounding_slack(
    answer: Floats, decimals: int | None, significant: int | None, exponents: Any = 0
) -> Floats:
    """How far printing with so many decimals, or significant digits, may have moved each entry.

    `exponents` are those of any power of ten that was printed apart, as MATLAB does.
    """
    slack = np.zeros(len(answer))
    if decimals is not None:
        slack += 0.5 * 10.0 ** (exponents - min(whole_number(decimals, "decimals", 0), 400))
    if significant is not None:
        count = min(whole_number(significant, "significant", 1), 400)
        sizes = np.where(np.isfinite(answer), np.abs(answer), 0.0)
        with np.errstate(divide="ignore"):
            slack = np.maximum(slack, 5 * 10.0 ** (np.floor(np.log10(sizes)) - count))
    return slack


class Printed(NamedTuple):
    """The most digits that any of some numbers shows."""

    decimals: int
    significant: int
    #: Where each has so many decimals or else so many digits, as statsmodels prints them.
    either: int


def printed_digits(values: Floats, exponents: Integers) -> Printed:
    pairs = zip(values.tolist(), exponents.tolist(), strict=True)
    numbers = [Decimal(repr(x)).scaleb(-e).normalize().as_tuple() for x, e in pairs if x]
    counts = [(-int(number.exponent), len(number.digits)) for number in numbers]
    return Printed(*np.max([(0, 0, 0), *((d, s, min(d, s)) for d, s in counts)], axis=0).tolist())
