"""Three ways to restrain a least-squares fit, in plain CVXPY. `cvxreg.solve` proves any of them.

Each problem has one variable, named `theta`.
"""

from collections.abc import Iterable
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from .dask_data import loaded_together
from .errors import InputError

__all__ = ["hard_constraints", "norm_ball", "penalized"]


def hard_constraints(X: Any, y: Any, zero: Iterable[int]) -> cp.Problem:
    """Minimize ‖Xθ − y‖² subject to θⱼ = 0 for each j in `zero`."""
    theta, error = _least_squares(X, y)
    held = list(zero)
    return cp.Problem(cp.Minimize(error), [theta[held] == 0] if held else [])


def norm_ball(X: Any, y: Any, C: Any) -> cp.Problem:
    """Minimize ‖Xθ − y‖² subject to θᵀθ ≤ C. The constraint's dual value is the matching λ."""
    theta, error = _least_squares(X, y)
    return cp.Problem(cp.Minimize(error), [cp.sum_squares(theta) <= C])


def penalized(X: Any, y: Any, lam: Any) -> cp.Problem:
    """Minimize ‖Xθ − y‖² + λ·θᵀθ."""
    theta, error = _least_squares(X, y)
    return cp.Problem(cp.Minimize(error + lam * cp.sum_squares(theta)))


def _least_squares(X: Any, y: Any) -> tuple[cp.Variable, cp.Expression]:
    X, y = loaded_together(X=X, y=y)
    X, y = (
        a if sparse.issparse(a) or isinstance(a, cp.Expression) else np.asarray(a) for a in (X, y)
    )
    if X.ndim != 2 or y.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise InputError(
            f"X must be a matrix with a row for each y, not {X.shape} beside {y.shape}"
        )
    theta = cp.Variable(X.shape[1], name="theta")
    return theta, cp.sum_squares(X @ theta - y.flatten(order="C"))
