"""Lower bounds on a least eigenvalue or singular value, by the cheapest way that gives one.

Each way is sound by itself, and gives zero if it fails.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import arb
from scipy import sparse

from ..arithmetic import definite
from ..arithmetic.balls import Field, array, intervals
from ..arithmetic.float_bounds import gamma, inflate, norm_above
from ..arithmetic.float_gram import float_gram
from ..arithmetic.matrix import dense
from ..arithmetic.rounding import Floats
from ..limits.memory import require_dense
from .curvature import MANY, Curvature
from .reach import Factor, places_of


def least_eigenvalue(curvature: Curvature) -> arb:
    if not curvature.size:
        return arb(1)
    is_plain = curvature.is_sum_of_squares and not (curvature.factors or curvature.weighted)
    ways = [_by_cholesky, _by_diagonal]
    if is_plain or (curvature.size > MANY and curvature.suits_diagonal):
        ways.reverse()
    for way in (*ways, _by_rows):
        if (least := way(curvature)) > 0:
            return arb(least)
    if curvature.kind is Field.DOUBLES or curvature.size > 2 * MANY:
        return arb(0)
    return definite.least_eigenvalue_in_balls(curvature.in_balls())


def _by_cholesky(curvature: Curvature) -> float:
    return definite.least_eigenvalue(*curvature.in_floats())


def _lower_diagonal(curvature: Curvature) -> Floats:
    own = intervals(curvature.diagonal)
    return np.maximum(own.middle * (1 - gamma(0)) - inflate(own.radius), 0)


def _by_diagonal(curvature: Curvature) -> float:
    """Where most variables y have a curvature D of their own, just the others x need a matrix.

    For θ ≤ 1, ‖B(x + y)‖² ≥ θ·(‖Bx‖²/2 − ‖By‖²). And ‖By‖² ≤ K·yᵀDy, where K is the sum of
    ‖Bⱼ‖²/Dⱼ over y's columns (Cauchy–Schwarz). If θK ≤ 1/2, then y keeps D/2. Here BᵀB is all
    but the diagonal, which must be semidefinite. Its negative factors only lessen ‖By‖.
    """
    if not curvature.is_rest_semidefinite:
        return 0.0
    diagonal = _lower_diagonal(curvature)
    is_own = diagonal > max(diagonal.max() * 2.0**-40, 2.0**-400)
    if 2 * is_own.sum() < curvature.size or not np.isfinite(diagonal).all():
        return 0.0
    least = diagonal[is_own].min()
    if is_own.all():
        return least / 2
    chosen = curvature.places >= 0
    chosen[chosen] = ~is_own
    rest, own = Curvature(chosen, curvature.kind), diagonal[is_own]
    rest.factors, squares = curvature.all_factors, curvature.squares()
    root = np.array([norm_above(np.sqrt(x[is_own] / own)) + e / np.sqrt(least) for x, e in squares])
    # NumPy's `minimum` keeps a NaN, where Python's `min` may drop it.
    theta = np.minimum(1.0, 0.5 / inflate(root @ root, len(root)))
    return float(np.minimum(least / 2, theta * definite.least_eigenvalue(*rest.in_floats()) / 4))


def _by_rows(curvature: Curvature) -> float:
    """From the stacked rows themselves, which lose half as many digits as their product."""
    if not curvature.is_sum_of_squares or curvature.is_sparse:
        return 0.0
    factors = curvature.float_factors
    require_dense((sum(matrix.shape[0] for matrix, _, _ in factors), curvature.size))
    roots = np.sqrt(_lower_diagonal(curvature)) * (1 - gamma(0))
    rows = np.vstack([*(dense(matrix) for matrix, _, _ in factors), np.zeros(curvature.size)])
    error = inflate(sum(spread for _, _, spread in factors), len(factors))
    return definite.least_eigenvalue_of_gram(rows, error, roots)


def least_singular_value(rows: Factor, chosen: Any, kind: Field) -> arb:
    """Of these rows on the variables of a mask. It is positive only if they are independent."""
    places = places_of(chosen)
    matrix, error = rows.in_floats(places)
    height, width = matrix.shape
    if height > width:
        return arb(0)
    if sparse.issparse(matrix) and height > MANY:
        gram, length = matrix @ matrix.T, int(np.diff(sparse.csr_array(matrix).indptr).max())
    else:
        gram, length = float_gram(matrix.T, None), width
    size = np.sqrt(inflate(gram.trace(), height + width))
    least = arb(definite.least_eigenvalue(gram, definite.gram_error(size, error, length)))
    if not least > 0 and height * width < 10**7:
        least = arb(definite.least_eigenvalue_of_gram(dense(matrix).T, error))
    if not least > 0 and kind is not Field.DOUBLES and height <= MANY:
        balls = rows.in_balls(places)
        table = array((balls * balls.transpose()).entries()).reshape(height, height)
        least = definite.least_eigenvalue_in_balls(table)
    return least.sqrt().lower()
