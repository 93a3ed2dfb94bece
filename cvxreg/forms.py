"""Three ways to restrain a least-squares fit, in plain CVXPY. `cvxreg.solve` proves any of them.

Each problem has one variable, named `theta`.
"""

from collections.abc import Iterable
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from .errors import InputError
from .inputs.dask_data import loaded_together

__all__ = ["hard_constraints", "norm_ball", "penalized"]


def hard_constraints(X: Any, y: Any, zero: Iterable[int]) -> cp.Problem:
    """State the problem: minimize ‖Xθ − y‖² subject to θⱼ = 0 for some j.

    Parameters
    ----------
    X, y : arrays of shapes (n, p) and (n,)
        The data. There is no intercept, unless X has a column of ones.
    zero : iterable of int
        The positions of the coefficients to hold at zero.

    Returns
    -------
    cvxpy.Problem

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.forms.hard_constraints([[1, 0], [0, 1]], [6, 8], zero=[1])
    >>> cr.solve(problem)[problem.var_dict["theta"]]
    array([6., 0.])
    """
    theta, error = _least_squares(X, y)
    held = list(zero)
    return cp.Problem(cp.Minimize(error), [theta[held] == 0] if held else [])


def norm_ball(X: Any, y: Any, C: Any) -> cp.Problem:
    """State the problem: minimize ‖Xθ − y‖² subject to θᵀθ ≤ C.

    Parameters
    ----------
    X, y : arrays of shapes (n, p) and (n,)
        The data. There is no intercept, unless X has a column of ones.
    C : float
        The budget, which is the square of the ball's radius.

    Returns
    -------
    cvxpy.Problem
        After a solve, its constraint's dual value is the λ that gives the same fit.

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.forms.norm_ball([[1, 0], [0, 1]], [6, 8], C=25)
    >>> cr.solve(problem)[problem.var_dict["theta"]], problem.constraints[0].dual_value
    (array([3., 4.]), 1.0)
    """
    theta, error = _least_squares(X, y)
    return cp.Problem(cp.Minimize(error), [cp.sum_squares(theta) <= C])


def penalized(X: Any, y: Any, lam: Any) -> cp.Problem:
    """State the problem: minimize ‖Xθ − y‖² + λ·θᵀθ.

    Parameters
    ----------
    X, y : arrays of shapes (n, p) and (n,)
        The data. There is no intercept, unless X has a column of ones.
    lam : float
        λ, which may not be negative.

    Returns
    -------
    cvxpy.Problem

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.forms.penalized([[1, 0], [0, 1]], [6, 8], lam=1)
    >>> cr.solve(problem)[problem.var_dict["theta"]]
    array([3., 4.])
    """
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
