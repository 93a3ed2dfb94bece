"""How many digits a float64 method can expect. This is an estimate, not a bound."""

from __future__ import annotations

import numpy as np
from scipy.linalg import null_space, svdvals

from ...arithmetic.rounding import Floats
from .accuracy import ALL_DIGITS, digits_of
from .linearization import MOST_FREE, Linearization, at_limits, normals
from .reference import Reference

_EPSILON = 2.0**-53


def expected_digits(reference: Reference) -> float | None:
    """The digits that survive a change of one rounding error in each entry of the data.

    Let N hold the rows that are at a kink or a limit at the solution z, let AᵀA be the Hessian in
    the directions that those leave free, and σ the singular values of A. As for least squares, the
    relative change in z is about ε·(cond N + σ_max/σ_min + ‖g‖/(σ_min²·‖z‖)), where g sums the
    sizes of the gradient's terms. The columns are scaled to length 1.
    """
    program, exact = reference.problem.program, reference.exact
    point, units = reference.point[: program.size], reference.units[: program.size]
    free = np.flatnonzero((point != 0) & ~at_limits(program, point, 0 * point))
    if not 0 < len(free) <= MOST_FREE:
        return None if len(free) else ALL_DIGITS
    with np.errstate(all="ignore"):
        reach = 8 * _EPSILON * np.abs(point)
        pieces, weights = [Linearization(program.cost, point, units, reach)], [1.0]
        for i, constraint in enumerate(program.constraints if exact.has_multipliers else ()):
            if constraint.lower is constraint.upper or exact.multiplier(i):
                pieces.append(Linearization(constraint.function, point, units, reach))
                weights.append(0.0 if constraint.function.is_linear else exact.multiplier(i))
        A = np.vstack([np.sqrt(w) * p.root(free) for w, p in zip(weights, pieces, strict=True)])
        held = normals(pieces, [piece.gradient for piece in pieces[1:]], free)
        lengths = _lengths(A if np.abs(A).sum(axis=0).all() else np.vstack([A, held]))
        A, held = A / lengths, held / lengths
        if not (np.isfinite(A).all() and np.isfinite(held).all()):
            return None
        condition_number = 1.0
        if held.any():
            held = held / _lengths(held.T)[:, None]
            sigma = _non_zero(svdvals(held), max(held.shape))
            A, condition_number = A @ null_space(held), sigma[0] / sigma[-1]
        sigma = svdvals(A) if A.size else np.zeros(0)
        if not reference.solution.unique:  # A move along the minimizers is no error.
            sigma = _non_zero(sigma, max(reference.problem.loss.n_rows, len(free)))
        if len(sigma):
            size = np.hypot.reduce(np.abs(point / units)[free] * lengths)
            residual = np.hypot.reduce(pieces[0].sizes[free] / lengths) / size
            sensitivity = sigma[0] / sigma[-1] + residual / sigma[-1] ** 2
            condition_number = max(condition_number, sensitivity)
        # Rounding is relative to an intercept's effect too, though the error is not measured by it.
        is_intercept = reference.statement.scale.is_intercept[free]
        if not is_intercept.all():
            condition_number *= lengths.max() / lengths[~is_intercept].max()
    return digits_of(_EPSILON * condition_number) if np.isfinite(condition_number) else 0.0


def _lengths(matrix: Floats) -> Floats:
    lengths = np.hypot.reduce(matrix, axis=0, initial=0.0)
    return np.where(lengths == 0, 1.0, lengths)


def _non_zero(sigma: Floats, size: int) -> Floats:
    return sigma[sigma > 8 * size * _EPSILON * sigma.max(initial=1.0)]
