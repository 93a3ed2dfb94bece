"""The λ over which a quadratic penalty matters: where its curvature is near the loss's.

This only sets a default grid, so it is rough. It works in base-2 logarithms, since the columns'
scales may be beyond the range of floats.
"""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ..arithmetic.rounding import ONE, Floats, Integers, exponent, nearest_float, power_of_two
from ..model.losses.base import Loss
from ..program.function import Function
from .centred import Centred, scaled_gram

#: The eigenvalues are those of at most so many rows or columns.
_MOST = 1000


class _Curvature(NamedTuple):
    """A matrix's diagonal; and, scaled to a unit diagonal, its extreme non-zero eigenvalues."""

    diagonal: Floats
    least: float = 0.0
    greatest: float = 0.0


def has_squares(r: Function) -> bool:
    return bool(r.square) or any(term.atom.is_quadratic for term in r.terms)


def ridge_span(loss: Loss, r: Function) -> tuple[float, float]:
    """A λ well above the loss's greatest curvature, and one well below its least."""
    penalty = _of_penalty(r.times(loss.total_weight if loss.is_mean else ONE), loss.n_columns)
    columns = np.flatnonzero(np.isfinite(penalty.diagonal))
    data = _of_matrix(Centred.of(loss) if loss.has_rows else _from_summary(loss), columns)
    ratios = data.diagonal - penalty.diagonal[columns]
    if not len(ratios := ratios[np.isfinite(ratios)]):
        return 100.0, 0.01
    ratios += math.log2(np.clip(loss.typical_curvature / 2, 1e-300, 1e300))
    ratios += _log2(loss.total_weight)
    high = ratios.max() + data.greatest - penalty.least + math.log2(100)
    # Of many more columns than rows, the faintest add no direction that the others lack.
    spanning = np.sort(ratios)[-max(_MOST, len(ratios) // 2, 2 * loss.n_rows) :]
    low = spanning[0] + data.least - penalty.greatest
    low -= math.log2(100 if loss.is_quadratic else 1000)
    limits = sys.float_info.min_exp, sys.float_info.max_exp - 2
    high, low = np.clip([high, low], *limits) * math.log10(2)
    return 10.0 ** math.ceil(high), 10.0 ** math.floor(low)


def _log2(number: fmpq) -> float:
    power = exponent(number)
    return power + math.log2(nearest_float(number * power_of_two(-power)))


def _of_penalty(r: Function, count: int) -> _Curvature:
    """On the first row of `coef`, which has `count` entries. The others are alike."""
    diagonal, least, greatest = np.full(count, -np.inf), 0.0, 0.0
    squares: Any = r.square
    for j, weight in squares.items():
        if j < count:
            diagonal[j] = -exponent(1 / weight)
    for weight, atom, variables in r.terms:
        if atom.is_quadratic and max(variables) < count:
            rows = Centred(atom.rounded.scaled, atom.rounded.exponents, atom.float_weights, False)
            own = _of_matrix(rows, np.arange(atom.size))
            added = own.diagonal + _log2(weight * atom.rows)
            diagonal[list(variables)] = np.logaddexp2(diagonal[list(variables)], added)
            least, greatest = min(least, own.least), max(greatest, own.greatest)
    return _Curvature(diagonal, least, greatest)


def _of_matrix(matrix: Centred, columns: Integers) -> _Curvature:
    """Of AᵀA."""
    varies = matrix.squares[columns] > 0
    diagonal, kept, rows = np.full(len(columns), -np.inf), columns[varies], matrix.n_rows
    if not len(kept):
        return _Curvature(diagonal)
    diagonal[varies] = np.log2(matrix.squares[kept]) + 2 * matrix.exponents[kept]
    # Where only a part is looked at, the whole may reach further.
    beyond = math.log2(max(1, min(rows, len(kept)) / _MOST))
    kept, rows = (kept, min(rows, _MOST)) if len(kept) > rows else (kept[:_MOST], rows)
    parts = matrix.slices(kept, matrix.squares[kept] ** -0.5, rows)
    spectrum = np.linalg.eigvalsh(sum(part.T @ part for part in parts))
    if spectrum[-1] <= 0:
        return _Curvature(diagonal)
    spectrum = np.log2(spectrum[spectrum > spectrum[-1] * 1e-14])
    return _Curvature(diagonal, spectrum[0] - beyond, spectrum[-1] + beyond)


def _from_summary(loss: Loss) -> Centred:
    """Rows with the same centred Gram matrix."""
    gram, exponents = scaled_gram(loss.centred_equations(), range(loss.n_columns))
    values, vectors = np.linalg.eigh(gram)
    rows = (vectors * np.sqrt(np.maximum(values, 0))).T * (gram.diagonal() > 0)
    rows *= math.sqrt(len(rows)) * 2 ** (-_log2(loss.total_weight) / 2)
    return Centred(rows, exponents, None, False)
