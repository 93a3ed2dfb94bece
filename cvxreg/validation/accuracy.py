"""The measure of an answer's error, for points as in `points`."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from scipy import sparse

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import Floats, Integers
from ..errors import InputError
from ..model.inputs import is_whole
from ..model.losses.base import Loss
from ..model.summary import Summary
from ..problem import Problem
from ..program.program import Program

#: What an answer with no error is credited with: all that a float64 holds.
ALL_DIGITS = 16.0

#: Entries that do not shape the fit (an intercept that absorbs a shift of y, a move from one
#: minimizer to another) raise the scale at most this much. Otherwise they could hide any error.
_MOST_LEVERAGE = 1000.0

#: Relative to the data, what rounding leaves of a zero: of the intercept once y is centred in
#: floats, and of a lasso coefficient at a largest λ that was computed in floats.
_INTERCEPT_NOISE, _LASSO_NOISE = 2.0**-30, 2.0**-46


class _Target(NamedTuple):
    """The entries that fit one y, which share a scale; and y's root mean square and deviation."""

    coefs: Integers
    intercepts: Integers
    size: float
    spread: float


def has_units_of_y(loss: Loss) -> bool:
    """Whether the margins do. A class's margin, or the argument of an exponential, has no unit."""
    return loss.classes is None and bool(loss.term.atom.degree)


class ErrorScale:
    """Measures errors against the largest true entry: as given, and times the columns' norms."""

    def __init__(self, norms: Floats, noise: Floats, targets: list[_Target]) -> None:
        """For each entry: the root mean square of its column, and its share of noise."""
        self.norms, self._noise, self._targets = norms, noise, targets

    @staticmethod
    def of(problem: Problem) -> ErrorScale:
        loss, layout = problem.loss, problem.loss.layout
        norms, sizes, spreads = _sizes(loss)
        count, rows = layout.n_coefficients, layout.n_rows
        cost, own = problem.program.cost, {term.atom.data for term in loss.function.terms}
        is_lasso = bool(cost.absolute) or any(
            term.atom.degree == 1 and term.atom.data not in own for term in cost.terms
        )
        noise = np.repeat([_LASSO_NOISE * is_lasso, _INTERCEPT_NOISE], [count, rows])
        coefs, intercepts = np.arange(count), np.arange(count, count + rows)
        targets = [_Target(coefs, intercepts, 1.0, 1.0)]
        if has_units_of_y(loss):
            parts = np.split(coefs, rows), np.split(intercepts, rows), sizes, spreads
            targets = list(map(_Target, *parts))
        return ErrorScale(np.append(np.tile(norms, rows), np.ones(rows)), noise, targets)

    @staticmethod
    def of_program(program: Program, count: int) -> ErrorScale:
        """For the first `count` variables, and an intercept of zero.

        The columns are those of the cost's longest term, if that holds all the variables.
        """
        norms, size = np.ones(count), 1.0
        terms = [
            t
            for t in program.cost.terms
            if t.atom.has_rows and set(t.variables) == set(range(count))
        ]
        if terms:
            term = max(terms, key=lambda each: each.atom.rows)
            *columns, offset = _root_mean_squares(
                term.atom.data.matrix, term.atom.data.float_weights
            )
            if all(columns):
                norms[list(term.variables)], size = columns, offset if term.atom.degree else 1.0
        # Any of the variables may be an intercept, or the coefficient of a lasso.
        target = _Target(np.arange(count), np.array([count]), size, 0.0)
        return ErrorScale(np.append(norms, norms.max()), np.full(count + 1, _LASSO_NOISE), [target])

    def units(self, truth: Floats, least: Floats | None = None) -> Floats:
        """For each entry, the error that counts as a relative error of 1.

        Where `truth` is one of many minimizers, `least` is the one of least norm.
        """
        if least is not None:
            usual = self.units(least)
            return np.clip(self.units(truth), usual, _MOST_LEVERAGE * usual)
        units = np.empty(len(truth))
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            for target in self._targets:
                places = np.append(target.coefs, target.intercepts)
                units[places] = self._units(np.abs(truth[places]), places, target)
        return np.maximum(units, math.ulp(0.0))

    def _units(self, truth: Floats, places: Integers, target: _Target) -> Floats:
        norms, size, count = self.norms[places], target.size or 1.0, len(target.coefs)
        effects = truth * norms
        if (effects <= self._noise[places] * size).all():
            return np.minimum(size / norms[norms > 0].min(), size / norms)
        scales = np.full(len(truth), effects.max())
        if shaping := max(effects[:count].max(), target.spread):
            scales[:count] = min(effects.max(), _MOST_LEVERAGE * shaping)
        return np.minimum(truth.max(), scales / norms)


def errors(answer: Floats, truth: Floats, units: Floats, slack: Any = 0.0) -> Floats:
    """Each entry's relative error beyond `slack`. It is inf where the answer is not finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        beyond = np.maximum(np.abs(answer - truth) - slack, 0.0) / units
    return np.where(np.isfinite(answer), beyond, np.inf)


def digits_of(error: float) -> float:
    """A relative error as a number of correct digits."""
    return min(max(0.0, -math.log10(error)), ALL_DIGITS) if error else ALL_DIGITS


def spreads_of_y(loss: Loss) -> Floats:
    """The standard deviation of each target."""
    return _sizes(loss)[2]


def _sizes(loss: Loss) -> tuple[Floats, Floats, Floats]:
    """The columns' root mean squares; and for each target less its offset, that and its spread."""
    p = loss.n_columns
    if isinstance(loss.source, Summary):
        summary, total = loss.source, loss.total_weight
        squares = [summary.gram([j])[0, 0] / total for j in range(p + 2)]
        variance = squares[-1] - (summary.gram([p, p + 1])[0, 1] / total) ** 2
        roots = np.array([float(arb(x).sqrt()) for x in [*squares, variance]])
        return roots[:p], roots[-2:-1], roots[-1:]
    data = loss.data
    y, share = data.y.floats(), _shares(data.matrix, data.float_weights)
    if data.offset is not None and has_units_of_y(loss):
        y = y - data.offset.floats()
    _, exponents = np.frexp(np.abs(y).max(axis=0))
    y = np.ldexp(y, -exponents)
    moved = y - y[0]  # So that a constant y has no spread at all.
    size, spread = (np.ldexp(np.sqrt(share @ v**2), exponents) for v in (y, moved - share @ moved))
    return _root_mean_squares(data.matrix, data.float_weights)[:p], size, spread


def _shares(matrix: ExactMatrix, weights: Floats | None) -> Floats:
    return (
        np.full(matrix.shape[0], 1 / matrix.shape[0])
        if weights is None
        else weights / weights.sum()
    )


def _root_mean_squares(matrix: ExactMatrix, weights: Floats | None) -> Floats:
    # The scaled entries are at most 1, so their squares cannot overflow.
    scaled, share = matrix.scaled, _shares(matrix, weights)
    if sparse.issparse(scaled):
        means = scaled.multiply(scaled).T @ share
    else:
        means = np.einsum("i,ij,ij->j", share, scaled, scaled)
    return np.ldexp(np.sqrt(means), matrix.exponents)


def rounding_slack(answer: Floats, decimals: int | None, significant: int | None) -> Floats:
    """How far printing with so many decimals, or significant digits, may have moved each entry."""
    slack = np.zeros(len(answer))
    if decimals is not None:
        slack += 0.5 * 10.0 ** -min(whole_number(decimals, "decimals", 0), 400)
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


def printed_digits(values: Floats) -> Printed:
    numbers = [Decimal(repr(x)).normalize().as_tuple() for x in values.tolist() if x]
    counts = [(-int(number.exponent), len(number.digits)) for number in numbers]
    return Printed(*np.max([(0, 0, 0), *((d, s, min(d, s)) for d, s in counts)], axis=0).tolist())


def whole_number(value: Any, name: str, least: int) -> int:
    if not is_whole(value) or value < least:
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} up")
    return int(value)
