"""How many digits a float64 method can expect. This is an estimate, not a bound."""

from __future__ import annotations

import numpy as np
from scipy.linalg import null_space, svdvals
from scipy.special import expit

from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats
from ..program.function import Weights
from .reference import Reference
from .yardstick import ALL_DIGITS, digits_of

_EPSILON = 2.0**-53


def expected_digits(reference: Reference) -> float:
    """The digits that survive a change of one rounding error in each entry of the data.

    Let AᵀA be the Hessian in the directions that are free at the solution z, with the columns of
    A scaled to length 1, and σ the singular values of A. As for least squares, the relative change
    in z is about ε·(σ_max/σ_min + ‖g‖/(σ_min²·‖z‖)), where g sums the gradient's terms' sizes.
    """
    program, point = reference.problem.program, reference.point
    free = [
        j
        for j in np.flatnonzero(point).tolist()
        if point[j] not in [closest(x) for x in (program.lower[j], program.upper[j])]
    ]
    if not free:
        return ALL_DIGITS

    def vector(weights: Weights) -> Floats:
        return np.array([closest(weights[j]) if j in weights else 0.0 for j in free])

    z, squares, normals = point[free], vector(program.cost.square), []
    with np.errstate(all="ignore"):
        for i, condition in enumerate(program.conditions if reference.exact.proved.duals else ()):
            if multiplier := reference.exact.proved.multiplier(i):
                linear, absolute, square = map(vector, condition.function.parts)
                squares += multiplier * square
                normals.append(linear + absolute * np.sign(z) + 2 * square * z)
        rows, terms = _curvature(reference, free)
        A = np.vstack([rows, np.diag(np.sqrt(2 * squares))[squares > 0]])
        lengths = np.hypot.reduce(A, axis=0)
        lengths[lengths == 0] = 1.0
        A /= lengths
        if not np.isfinite(A).all():
            return 0.0
        if normals:
            A = A @ null_space(np.array(normals) / lengths)
        sigma = svdvals(A) if A.size else np.zeros(0)
        if not reference.solution.unique:  # A move along the minimizers is no error.
            sigma = sigma[sigma > 8 * max(A.shape) * _EPSILON * sigma.max(initial=1.0)]
        if not len(sigma):
            return digits_of(_EPSILON)
        pull = np.hypot.reduce(terms / lengths) / np.hypot.reduce(np.abs(z) * lengths)
        error = _EPSILON * (sigma[0] / sigma[-1] + pull / sigma[-1] ** 2)
    return digits_of(error) if np.isfinite(error) else 0.0


def _curvature(reference: Reference, free: list[int]) -> tuple[Floats, Floats]:
    """A square root of the loss's Hessian; and the summed sizes of its gradient's terms."""
    loss, point = reference.problem.loss, reference.point
    if not loss.has_rows:
        gram = np.array([list(map(closest, row)) for row in loss.source.gram(free).tolist()])  # type: ignore[union-attr]
        lengths = np.sqrt(np.diag(gram))
        values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
        residual = np.sqrt(closest(reference.exact.loss))
        return np.sqrt(2 * np.abs(values))[:, None] * vectors.T * lengths, 2 * residual * lengths
    matrix, used = loss.data.matrix, np.flatnonzero(point).tolist()
    margins = matrix.columns(used).floats() @ point[used]
    X, y = matrix.columns(free).floats(), matrix.columns([matrix.shape[1] - 1]).floats()[:, 0]
    weights = np.ones(len(y)) if loss.data.weights is None else loss.data.weights.floats()[:, 0]
    if loss.is_quadratic:
        slopes, bends = 2 * weights * (margins - y), 2 * weights
    else:
        weights = weights / weights.sum()
        slopes, bends = weights * (expit(margins) - y), weights * expit(margins) * expit(-margins)
    return np.sqrt(bends)[:, None] * X, np.abs(slopes) @ np.abs(X)
