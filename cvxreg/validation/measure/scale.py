"""The scale of an error: for each variable, the error that counts as a relative error of 1.

A variable's effect is its value times the norm of its column. An error is measured by its effect,
against the largest effect in the truth, so no choice of units changes it. What only adds a constant
to every row is left out of that largest effect, so no constant in y changes it either.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsqr

from ...arithmetic.rounding import Floats, Integers
from ...model.layout import Layout
from ...program.program import Program
from .linearization import at_limits
from .rows import Rows, tables_of

#: A far minimizer raises the scale at most this much. Otherwise it could hide any error.
MOST_LEVERAGE = 1000.0
#: A variable that may be an intercept in disguise raises the others' scale at most this much.
_MOST_DOMINANCE = 10.0
#: Relative to the data, what rounding leaves of a zero, as at a largest λ computed in floats.
_NOISE = 2.0**-46
#: No float64 method finds six digits of an effect that is this small a share of y's spread.
_NEGLIGIBLE = 2.0**-33
#: A unit is at least this share of its entry, so that the default rtol allows some last bits.
_LEAST_SHARE = 2.0**-26


class _Fit(NamedTuple):
    """The variables that fit one y, and so share a scale. The arrays have an entry for each."""

    places: Integers
    norms: Floats
    #: The norms of the columns less their means, where there is an intercept.
    spreads: Floats
    is_intercept: Any
    #: What may be one, though a quadratic form, or weights inside the matrix, would hide that.
    is_suspect: Any
    #: How the others can add 1 to every row together, as dummies or splines can; or zeros.
    level: Floats
    #: The variables of that move, if a penalty or a constraint resists it.
    is_tied: Any
    #: The effect that would match y's spread, and the one that would match y itself.
    spread_of_y: float
    size_of_y: float
    #: The norm that a column of ones has, or would have.
    ones: float


class Scale:
    """For points as in `points`. It reads only the program, whichever way that was written."""

    def __init__(self, program: Program, layout: Layout, declared: Sequence[int]) -> None:
        """`declared` are the variables that were written apart from the rest, as intercepts are."""
        self._program, self._layout = program, layout
        sides = zip(program.lower, program.upper, strict=True)
        is_free = np.array([low is None and high is None for low, high in sides])[: layout.size]
        with np.errstate(all="ignore"):
            tables = tables_of(program, layout.size, declared)
            self._fits = [
                (rows.is_constraint, list(_fits(rows, tables, is_free))) for rows in tables
            ]
        self.is_intercept = np.arange(layout.size) >= layout.n_coefficients
        for fit in (fit for _, fits in self._fits for fit in fits):
            self.is_intercept[fit.places] |= fit.is_intercept
        # A multinomial loss has differences of margins, in which an intercept's entries are ±1.
        for j in declared if tables and not tables[0].degree else ():
            self.is_intercept[j] |= len(np.unique(np.abs(tables[0].matrix[:, [j]].data))) == 1
        self._is_limited = np.zeros(program.size, dtype=bool)
        for constraint in program.constraints:
            self._is_limited[list(constraint.function.support)] |= constraint.upper != 0

    def units(self, truth: Floats, least: Floats | None = None) -> Floats:
        """Where `truth` is one of many minimizers, `least` is the one of least norm."""
        if least is not None:
            usual = self.units(least)
            return np.clip(self.units(truth), usual, MOST_LEVERAGE * usual)
        size = self._layout.size
        with np.errstate(all="ignore"):
            units = self._of_variables(truth[:size])
            # An intercept that the problem lacks is measured as that of a column of ones would be.
            lacking = units.copy()
            for fit in self._fits[0][1] if self._fits else ():
                lacking[fit.places] = (units[fit.places] * fit.norms).max() / fit.ones
        extra = lacking[:: len(self._layout.names)][: len(truth) - size]
        return np.clip(np.append(units, extra), math.ulp(0.0), sys.float_info.max)

    def _of_variables(self, truth: Floats) -> Floats:
        padded = np.pad(truth, (0, self._program.size - len(truth)))
        # What a limit holds away from zero is no rounding error, however small it is.
        is_held = self._is_limited | at_limits(self._program, padded, 0 * padded)
        units, lent = np.full((2, len(truth)), math.inf)
        for is_constraint, fits in self._fits:
            for fit in fits:
                at, known = fit.places, units[fit.places]
                given = truth[at], lent[at], self.is_intercept[at], is_held[at]
                # A constant that is not free still counts for the variables that carry it.
                whole, centred = fit._replace(level=0 * fit.level), _units(fit, *given)
                own = np.where(fit.is_tied, _units(whole, *given), centred)
                # Feasibility is tested apart, so a constraint only fills in what is missing.
                is_kept = np.isfinite(known) & (is_constraint | self.is_intercept[at])
                units[at] = np.where(is_kept, known, np.fmin(known, own))
                lent[at] = np.where(is_kept, lent[at], np.fmin(lent[at], centred))
        # A variable that is in no row has no effect to go by.
        largest = np.abs(truth[~self.is_intercept]).max(initial=0.0) or 1.0
        return np.where(np.isfinite(units), units, np.maximum(largest, np.abs(truth)))


def _units(fit: _Fit, truth: Floats, known: Floats, is_intercept: Any, is_held: Any) -> Floats:
    """`known` are the units that earlier tables gave, or inf."""
    shape, is_apart = truth * ~is_intercept, is_intercept.copy()
    effects = np.abs(shape * fit.norms)
    top = effects.argmax()
    most = _MOST_DOMINANCE * np.delete(effects, top).max(initial=0.0)
    if fit.is_suspect[top] and _NEGLIGIBLE * effects[top] < most < effects[top]:
        shape[top], is_apart[top] = shape[top] * (most / effects[top]), True
    if fit.level.any():
        along = fit.level * fit.spreads / np.hypot.reduce(np.abs(fit.level * fit.spreads))
        shape = shape - along * (along @ (shape * fit.spreads)) / np.where(along, fit.spreads, 1.0)
    centred, whole = (float(np.abs(shape * norms).max()) for norms in (fit.spreads, fit.norms))
    noise = max(_NOISE * fit.size_of_y, _NEGLIGIBLE * fit.spread_of_y)
    if len(earlier := np.sort((known * fit.norms)[np.isfinite(known) & ~is_intercept])):
        # A penalty on a few variables that are nearly zero must not demand more than the data do.
        floor = earlier[0 if whole > _NOISE * earlier[0] else (len(earlier) - 1) // 2]
        centred, whole = max(centred, floor), max(whole, floor)
    elif centred <= noise and not shape[is_held].any():
        # A constant y has no spread, and a larger constant must not lend any tolerance.
        centred = whole = fit.spread_of_y or min(fit.size_of_y or math.inf, fit.norms.max())
    units = np.where(
        is_intercept, whole / fit.norms, np.fmin(centred / fit.spreads, whole / fit.norms)
    )
    return np.maximum(units, np.abs(truth) * np.where(is_apart, 1.0, _LEAST_SHARE))


def _fits(rows: Rows, tables: list[Rows], is_free: Any) -> Iterator[_Fit]:
    """One for each set of variables that the data tie together, and one for all the rest."""
    if not len(rows.offsets):
        return
    data = rows.take(rows.is_data & (np.diff(rows.matrix.indptr) > 0))
    matrix, size = data.matrix, len(is_free)
    # In this graph the variables come first, and then each row points to its own.
    links = np.ones(matrix.nnz), matrix.indices, np.pad(matrix.indptr, (size, 0))
    count, labels = connected_components(sparse.csr_array(links, (size + matrix.shape[0],) * 2))
    labels, firsts = labels[:size], matrix.indices[matrix.indptr[:-1]]
    is_fit = (np.bincount(labels, minlength=count) > 1) & (
        np.bincount(labels[firsts], minlength=count) > 1
    )
    labels = np.where(is_fit[labels], labels, -1)
    is_empty = np.bincount(data.matrix.indices, minlength=len(labels)) == 0
    # A variable that only a penalty holds, as for a column of zeros, shares the first fit's scale.
    labels[is_empty] = labels[firsts[0]] if len(firsts) else -1
    penalties = _norms(rest := rows.take(~rows.is_data))
    others = [each.matrix for each in tables if each is not rows]
    is_alone = is_free & ~np.any([np.bincount(x.indices, minlength=size) for x in others], axis=0)
    others.append(rest.matrix)
    is_used, fits = (penalties > 0) | ~is_empty, []
    for label in np.unique(labels[is_used]):
        at, own = np.flatnonzero(is_used & (labels == label)), data.take(labels[firsts] == label)
        columns = own.matrix.tocsc()
        own = own._replace(matrix=columns if len(at) == size else columns[:, at])
        fit = _fit(at, own, penalties[at], others, is_free[at])
        fits.append(fit._replace(is_suspect=fit.is_suspect & is_alone[at] & bool(rows.degree)))
    if rows.degree or not fits:
        yield from fits
    else:  # The classes of a multinomial fit share one scale.
        parts = list(zip(*fits, strict=True))
        yield _Fit._make([*map(np.concatenate, parts[:7]), *map(max, parts[7:])])


def _fit(at: Integers, data: Rows, penalties: Floats, rest: list[Any], is_free: Any) -> _Fit:
    """`rest` are the program's other rows, and `penalties` the norms of those in this table."""
    norms, none = np.hypot(_norms(data), penalties), np.zeros(len(at))
    if not len(data.offsets):
        return _Fit(at, norms, norms, none > 0, none == 0, none, none > 0, 0.0, 0.0, 1.0)
    # A row with one variable may be a penalty that was stacked under the data.
    is_joint = np.bincount(data.matrix.indices, minlength=len(data.offsets)) > 1
    if is_joint.any() and not is_joint.all() and not data.offsets[~is_joint].any():
        penalties = np.hypot(penalties, _norms(data.take(~is_joint)))
        data = data.take(is_joint)
    columns, shares = data.matrix.tocsc(), (data.factors / data.factors.max()) ** 2
    counts, firsts = np.diff(columns.indptr), np.append(columns.data, 0.0)[columns.indptr[:-1]]
    is_dummy = (counts > 0) & (_by_column(columns, columns.data != np.repeat(firsts, counts)) == 0)
    is_intercept = is_dummy & (counts == len(shares)) & (len(shares) > 1)
    is_share = (counts > 0) & (_by_column(columns, np.abs(columns.data - 0.5) > 0.5) == 0)
    # Beside an intercept, the others carry a constant only if nothing at all resists it.
    is_open = (is_free & (penalties == 0) & ~is_intercept) | (not is_intercept.any())
    level = _level(columns, (is_dummy | is_share) & is_open & bool(data.degree))
    moved_rows = (each[:, at] for each in rest if level.any())
    is_resisted = any((abs(x @ level) > 1e-9 * (abs(x) @ abs(level))).any() for x in moved_rows)
    is_tied = (level != 0) & (is_resisted or level[~is_free].any())
    is_one_sign = np.abs(_by_column(columns, np.sign(columns.data))) == counts
    is_shown = is_intercept.any() or (level.any() and is_joint.any())
    is_suspect = is_one_sign & (penalties == 0) & (not is_shown)
    # Margins that have no unit are of the order of 1.
    spreads, y = norms, data.offsets if data.degree else np.ones(len(shares))
    if is_intercept.any():
        means, centred = shares / shares.sum() @ columns, columns.copy()
        centred.data -= np.repeat(means, counts)
        absent = shares.sum() - _by_column(columns, shares[columns.indices])
        absent[counts == len(shares)] = 0.0
        at_zeros = means * np.sqrt(np.abs(absent)) * data.factors.max()
        spreads = np.hypot.reduce([_norms(data._replace(matrix=centred)), at_zeros, penalties])
    is_absorbed = is_intercept.any() or (level.any() and not is_tied.all())
    moved = y - np.median(y) if data.degree and is_absorbed else y
    # This is the largest effect that one column would get from a y of size 1.
    reach = (shares @ abs(columns) / norms * data.factors.max()).max() * data.factors.max()
    spread, size = _usual(moved), _usual(y)
    sizes = reach * spread * (spread > _NOISE * size), reach * size, np.hypot.reduce(data.factors)
    return _Fit(at, norms, spreads, is_intercept, is_suspect, level, is_tied, *sizes)


def _level(columns: Any, is_candidate: Any) -> Floats:
    """A move of the candidates that adds 1 to every row, or zeros."""
    level, ones = np.zeros(columns.shape[1]), np.ones(columns.shape[0])
    if is_candidate.sum() > 1:
        peaks = _by_column(columns, np.abs(columns.data), np.maximum)[is_candidate]
        chosen = columns[:, np.flatnonzero(is_candidate)] @ sparse.diags_array(1 / peaks)
        found = lsqr(chosen, ones, atol=1e-14, btol=1e-14, iter_lim=100)[0]
        level[is_candidate] = found * (np.abs(found) > 1e-10) / peaks
    return level * (np.abs(columns @ level - 1).max() < 1e-9)


def _usual(values: Floats) -> float:
    """The size of those that are not zero, which a few outliers do not change."""
    sizes = np.abs(values[values != 0])
    return float(np.quantile(sizes, 0.75, method="lower")) if len(sizes) else 0.0


def _norms(rows: Rows) -> Floats:
    """Of the columns, without a square that could overflow."""
    if not len(rows.offsets):
        return np.zeros(rows.matrix.shape[1])
    columns = rows.matrix.tocsc()
    sizes = np.abs(columns.data) * rows.factors[columns.indices]
    peaks = _by_column(columns, sizes, np.maximum)
    sizes /= np.repeat(np.where(peaks > 0, peaks, 1.0), np.diff(columns.indptr))
    return peaks * np.sqrt(_by_column(columns, sizes**2))


def _by_column(columns: Any, values: Any, operation: Any = np.add) -> Floats:
    """Combine, in each column, the values that stand for its stored entries."""
    totals, is_used = np.zeros(columns.shape[1]), np.diff(columns.indptr) > 0
    totals[is_used] = operation.reduceat(values, columns.indptr[:-1][is_used], dtype=float)
    return totals
