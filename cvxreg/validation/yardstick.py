"""The measure of an answer's error. A point is the coefficients, then the intercept."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from flint import arb
from scipy import sparse

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import Floats
from ..errors import InputError
from ..model.columns import as_mapping, position
from ..model.inputs import is_whole, raw_array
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


class Yardstick:
    """Measures errors against the largest true entry: as given, and times the columns' norms."""

    def __init__(self, norms: Floats, size: float, spread: float, noise: Floats) -> None:
        """The root mean squares of the columns and of y; y's deviation; each entry's noise."""
        self.norms, self._size, self._spread, self._noise = norms, size or 1.0, spread, noise

    @staticmethod
    def of(problem: Problem) -> Yardstick:
        loss = problem.loss
        norms, size, spread = _sizes(loss)
        is_lasso = any(p.regularizer.kind == "l1" for p in problem.penalties)
        noise = np.append(np.full(loss.n_columns, _LASSO_NOISE * is_lasso), _INTERCEPT_NOISE)
        # The argument of an exponential has no unit.
        return Yardstick(norms, *((size, spread) if loss.term.atom.degree else (1.0, 1.0)), noise)

    @staticmethod
    def of_program(program: Program, count: int) -> Yardstick:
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
        return Yardstick(np.append(norms, norms.max()), size, 0.0, np.full(count + 1, _LASSO_NOISE))

    def units(self, truth: Floats, least: Floats | None = None) -> Floats:
        """For each entry, the error that counts as a relative error of 1.

        Where `truth` is one of many minimizers, `least` is the one of least norm.
        """
        if least is not None:
            usual = self.units(least)
            return np.clip(self.units(truth), usual, _MOST_LEVERAGE * usual)
        with np.errstate(divide="ignore", over="ignore"):
            effects = np.abs(truth) * self.norms
            if (effects <= self._noise * self._size).all():
                widest = self._size / self.norms[self.norms > 0].min()
                return np.minimum(widest, self._size / self.norms)
            scales = np.full(len(truth), effects.max())
            if shaping := max(effects[:-1].max(), self._spread):
                scales[:-1] = min(effects.max(), _MOST_LEVERAGE * shaping)
            units = np.minimum(np.abs(truth).max(), scales / self.norms)
        return np.maximum(units, math.ulp(0.0))


def errors(answer: Floats, truth: Floats, units: Floats, slack: Any = 0.0) -> Floats:
    """Each entry's relative error beyond `slack`. It is inf where the answer is not finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        beyond = np.maximum(np.abs(answer - truth) - slack, 0.0) / units
    return np.where(np.isfinite(answer), beyond, np.inf)


def digits_of(error: float) -> float:
    """A relative error as a number of correct digits."""
    return min(max(0.0, -math.log10(error)), ALL_DIGITS) if error else ALL_DIGITS


def _sizes(loss: Loss) -> tuple[Floats, float, float]:
    """The root mean squares of a point's columns and of y, and y's standard deviation."""
    p = loss.n_columns
    if isinstance(loss.source, Summary):
        summary, total = loss.source, loss.total_weight
        squares = [summary.gram([j])[0, 0] / total for j in range(p + 2)]
        variance = squares[-1] - (summary.gram([p, p + 1])[0, 1] / total) ** 2
        *roots, size, spread = (float(arb(x).sqrt()) for x in [*squares, variance])
        return np.array(roots), size, spread
    matrix, weights = loss.data.matrix, loss.data.float_weights
    norms, share = _root_mean_squares(matrix, weights), _shares(matrix, weights)
    y = matrix.columns([matrix.shape[1] - 1]).scaled[:, 0]
    y = y - y[0]  # So that a constant y has no spread at all.
    spread = np.ldexp(np.sqrt(share @ (y - share @ y) ** 2), matrix.exponents[-1])
    return np.append(norms[:p], 1.0), float(norms[-1]), float(spread)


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


def as_point(coef: Any, intercept: Any, names: tuple[str, ...]) -> Floats:
    """Someone's answer as floats. NaN and inf are kept: they are wrong answers, not bad input."""
    if (mapping := as_mapping(coef)) is not None:
        placed = {position(key, names, "coef"): value for key, value in mapping.items()}
        for j in sorted(set(range(len(names))) - set(placed))[:1]:
            raise InputError(f"coef has no entry for the column {names[j]!r}")
        coef = [placed[j] for j in range(len(names))]
    values, constant = _floats(coef, "coef"), _floats(intercept, "intercept")
    if values.size != len(names) or values.size != max(values.shape, default=1):
        hint = "; give the intercept on its own" if values.size == len(names) + 1 else ""
        raise InputError(f"coef has shape {values.shape}, but X has {len(names)} columns{hint}")
    if constant.size != 1:
        raise InputError(f"intercept must be one number, but has shape {constant.shape}")
    return np.append(values, constant)


def _floats(value: Any, name: str) -> Floats:
    array = raw_array(value.toarray() if sparse.issparse(value) else value, name)
    if array.dtype.kind in "biuf":
        return array.astype(float)
    entries = array.ravel().tolist()
    for entry in entries:
        if not hasattr(entry, "__float__") or isinstance(entry, str | complex):
            raise InputError(f"{name} holds {entry!r:.40}, which is not a real number")
    try:
        return np.array([float(entry) for entry in entries]).reshape(array.shape)
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{name} does not fit in floats: {error}") from None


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


def whole_number(value: Any, name: str, least: int) -> int:
    if not is_whole(value) or value < least:
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} up")
    return int(value)
