"""The effective degrees of freedom of ridge regression: the trace of G·(G + λW)⁺."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq

from ..arithmetic.rounding import ZERO, Floats, exponent, nearest_float, power_of_two, rational
from ..program.normal_equations import NormalEquations
from .forms import Forms

#: Floats give nine digits up to this condition number. Beyond it the trace is taken in rationals.
_CONDITION = 1e6


def is_linear_in_y(forms: Forms) -> bool:
    """Whether it is ridge regression, with no constraint but `Zero`."""
    rest, functions = forms.rest, [forms.rest.program.cost, forms.function]
    is_ridge = forms.r.kind == "l2" and not any(f.linear or f.absolute for f in functions)
    has_one_term = forms.loss.is_quadratic and sum(len(f.terms) for f in functions) == 1
    return (
        is_ridge
        and has_one_term
        and rest.is_convex
        and all(c.kind == "zero" for c in rest.constraints)
    )


def degrees_of_freedom(forms: Forms, lams: Sequence[float]) -> Floats:
    """Without the intercept."""
    program, r, gram = forms.rest.program, forms.function, forms.loss.centred_equations()
    free = [j for j in range(forms.loss.n_columns) if program.lower[j] is None]
    free = [j for j in free if gram.column(j)[j]]
    scales = {j: power_of_two(-exponent(gram.column(j)[j]) // 2) for j in free}
    floats = np.array(
        [[nearest_float(gram.column(j)[k] * scales[j] * scales[k]) for k in free] for j in free]
    )

    def trace(ridge: dict[int, fmpq]) -> float:
        if not ridge:
            return 0.0
        kept, places = list(ridge), np.searchsorted(free, list(ridge))
        plain = floats[np.ix_(places, places)]
        added = np.minimum([nearest_float(ridge[j] * scales[j] ** 2) for j in kept], 1e300)
        units = 1 / np.sqrt(np.diag(plain) + added)
        plain = plain * np.outer(units, units)
        values, vectors = np.linalg.eigh(plain + np.diag(added * units**2))
        if values[0] * _CONDITION > values[-1]:
            if not any(ridge.values()):
                return float(len(kept))
            return float((np.einsum("ij,ij->j", vectors, plain @ vectors) / values).sum())
        return _exact_trace(gram, ridge)

    def at(lam: float) -> float:
        # An infinite λ holds the columns that it reaches at zero.
        kept = [j for j in free if math.isfinite(lam) or j not in r.square]
        ridge = (program.cost + r.times(rational(lam) if math.isfinite(lam) else ZERO)).square
        return trace({j: ridge.get(j, ZERO) for j in kept})

    return np.array([at(lam) for lam in lams])


def _exact_trace(gram: NormalEquations, ridge: dict[int, fmpq]) -> float:
    # Only columns without a ridge can be dependent, and those add nothing to the fit.
    columns = gram.minimum([j for j in ridge if not ridge[j]], {}).basis
    if not any(ridge.values()):
        return float(len(columns))
    columns += [j for j in ridge if ridge[j]]
    hat = gram.block(columns, columns, ridge).solve(gram.block(columns, columns))
    return nearest_float(sum((hat[k, k] for k in range(len(columns))), ZERO))
