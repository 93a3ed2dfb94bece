"""The effective degrees of freedom of ridge regression: the trace of G·(G + λW)⁺.

With the unpenalized columns projected out and the others divided by √w, that is their number plus
Σ s²/(s² + λ) over the singular values s. Where floats leave this in doubt, G itself is used.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from flint import fmpq

from ..arithmetic.rounding import ZERO, Floats, Integers, nearest_float, power_of_two, rational
from ..model.losses.base import Loss
from ..program.normal_equations import NormalEquations
from .centred import Centred, scaled_gram
from .named_forms import NamedForms
from .printing import loss_in_words

#: Floats give nine digits up to this condition number.
_CONDITION = 1e6
#: G is not made for more columns than this, unless there are as many rows.
_MOST_COLUMNS = 1000

#: The ridge on each column that is not held at zero.
Ridge = dict[int, fmpq]


def why_no_degrees_of_freedom(forms: NamedForms) -> str | None:
    cost, r, subject = forms.rest.program.cost, forms.function, "degrees of freedom are given"
    if not forms.loss.is_quadratic:
        return f"{subject} for the squared loss, and not for {loss_in_words(forms.loss)}"
    if not forms.r_is_quadratic or r.terms:
        return f"{subject} for L2 with no operator, and not for {forms.r.formula()}"
    if cost.absolute or len(cost.terms) > 1 or not forms.rest.is_convex:
        return f"{subject} beside L2 with no operator, but not other penalties"
    if not forms.only_holds_zeros:
        return f"{subject} under Zero, but not other constraints"
    return None


def degrees_of_freedom(forms: NamedForms, lams: Sequence[float]) -> Floats:
    """Without the intercept. NaN where floats cannot tell and G would be too large."""
    loss, program, weights = forms.loss, forms.rest.program, forms.function.square
    fixed = program.cost.square
    free = [j for j in range(loss.n_columns) if program.lower[j] is None]
    from_gram = cache(lambda: _from_gram(loss, free))
    # Without another penalty, one decomposition serves every λ.
    shared = cache(lambda: _from_rows(loss, {j: weights.get(j, ZERO) for j in free}))

    def at(lam: float) -> float:
        # An infinite λ holds the columns that it reaches at zero.
        factor = rational(lam) if math.isfinite(lam) else ZERO
        if factor and not fixed and (trace := shared()(lam)) is not None:
            return trace
        kept = [j for j in free if math.isfinite(lam) or j not in weights]
        ridge = {j: fixed.get(j, ZERO) + factor * weights.get(j, ZERO) for j in kept}
        if (fixed or not factor) and (trace := _from_rows(loss, ridge)(1.0)) is not None:
            return trace
        return from_gram()(ridge) if len(free) <= max(_MOST_COLUMNS, loss.n_rows) else math.nan

    return np.array([at(lam) for lam in lams])


def _from_rows(loss: Loss, ridge: Ridge) -> Callable[[float], float | None]:
    """The trace under λ times this ridge, or None where floats leave nine digits in doubt."""
    if not loss.has_rows:
        return lambda lam: None
    matrix = Centred.of(loss)
    penalized = np.array([j for j in ridge if ridge[j]], dtype=int)
    plain = _varying(loss, [j for j in ridge if not ridge[j]])
    units = matrix.raw_squares[plain] ** -0.5
    most = matrix.n_rows - loss.intercept
    if len(plain):
        own = np.linalg.svd(matrix.triangle(plain, units), compute_uv=False)[:most]
        if not len(own) or own[-1] * _CONDITION < 1:
            return lambda lam: None
    if len(plain) >= most or not len(penalized):
        return lambda lam: float(min(most, len(plain)))

    with np.errstate(over="ignore"):
        shares = [nearest_float(loss.total_weight / ridge[j]) for j in penalized.tolist()]
        scales = np.ldexp(np.sqrt(shares), matrix.exponents[penalized])
    if not ((scales > 1e-100) & (scales < 1e100)).all():
        return lambda lam: None
    if len(plain) + len(penalized) <= matrix.n_rows:
        R: Any = matrix.triangle(np.append(plain, penalized), np.append(units, scales))
    else:
        is_wide = len(penalized) > matrix.n_rows
        rest = matrix.triangle(penalized, scales).T if is_wide else matrix.block(penalized) * scales
        R = np.linalg.qr(np.hstack([matrix.block(plain), rest]), mode="r")
    values = np.linalg.svd(R[len(plain) :, len(plain) :], compute_uv=False)
    error = 2.0**-50 * math.sqrt(matrix.raw_squares[penalized] @ scales**2)
    error /= min(1, own[-1]) if len(plain) else 1

    def trace(lam: float) -> float | None:
        low, middle, high = (
            len(plain) + float((s**2 / (s**2 + lam)).sum())
            for s in (np.maximum(values - error, 0), values, values + error)
        )
        return middle if high - low <= 1e-8 * middle else None

    return trace


def _varying(loss: Loss, columns: list[int]) -> Integers:
    """Those of the columns that can add anything to the fit."""
    if columns:
        varies = loss.variances if loss.intercept else loss.data.matrix.has_entries
        columns = [j for j in columns if varies[j]]
    return np.array(columns, dtype=int)


def _from_gram(loss: Loss, columns: list[int]) -> Callable[[Ridge], float]:
    gram = loss.centred_equations()
    free = [j for j in columns if gram.column(j)[j]]
    floats, exponents = scaled_gram(gram, free)
    units = {j: power_of_two(-2 * e) for j, e in zip(free, exponents, strict=True)}

    def trace(ridge: Ridge) -> float:
        if not (ridge := {j: weight for j, weight in ridge.items() if j in units}):
            return 0.0
        places = np.searchsorted(free, list(ridge))
        plain = floats[np.ix_(places, places)]
        added = np.minimum([nearest_float(weight * units[j]) for j, weight in ridge.items()], 1e300)
        scales = 1 / np.sqrt(np.diag(plain) + added)
        plain = plain * np.outer(scales, scales)
        values, vectors = np.linalg.eigh(plain + np.diag(added * scales**2))
        if values[0] * _CONDITION <= values[-1]:
            return _exact_trace(gram, ridge)
        if not any(ridge.values()):
            return float(len(ridge))
        return float((np.einsum("ij,ij->j", vectors, plain @ vectors) / values).sum())

    return trace


def _exact_trace(gram: NormalEquations, ridge: Ridge) -> float:
    # Only columns without a ridge can be dependent, and those add nothing to the fit.
    columns = gram.minimum([j for j in ridge if not ridge[j]], {}).basis
    if not any(ridge.values()):
        return float(len(columns))
    columns += [j for j in ridge if ridge[j]]
    hat = gram.block(columns, columns, ridge).solve(gram.block(columns, columns))
    return nearest_float(sum((hat[k, k] for k in range(len(columns))), ZERO))
