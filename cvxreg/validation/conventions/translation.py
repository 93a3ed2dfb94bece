"""From a library's parameters to our problem, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...errors import InputError
from ...inputs.dask_data import loaded_together
from ...problem import Problem
from ..check_answer import require_problem
from .convention import Convention
from .fit import Fit
from .libraries import LIBRARIES

#: The names that `to_problem` and `to_parameters` take. The others choose their own λ.
CONVENTIONS = tuple(name for name, convention in LIBRARIES.items() if not convention.chosen)


def matching(name: Any) -> list[Convention]:
    """The convention of this name, or all those of this library. Letter case is free."""
    if isinstance(name, Convention):
        return [name]
    wanted = str(name).lower().replace("scikit-learn", "sklearn")
    found = [LIBRARIES[key] for key in CONVENTIONS if f"{key.lower()}.".startswith(f"{wanted}.")]
    if not found:
        raise InputError(f"there is no convention {name!r}; there are {', '.join(CONVENTIONS)}")
    return found


def named(name: Any) -> Convention:
    first, *others = found = matching(name)
    if others:
        raise InputError(f"{name!r} is a library; name one of {', '.join(c.name for c in found)}")
    return first


def to_problem(
    convention: str | Convention,
    X: Any,
    y: Any,
    parameters: Mapping[str, Any] | None = None,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    **more: Any,
) -> Problem:
    """State the problem that another library solves with some parameters.

    Parameters
    ----------
    convention : str or Convention
        One of the names in `CONVENTIONS`, such as "sklearn.Lasso" or "glmnet", or your own.
    X, y, sample_weight, offset
        The data, as the library gets them.
    parameters : mapping, optional
        The library's parameters. One that is left out has the library's default.
    **more
        Further parameters, as keywords. R's `lambda` is `lambda_`.

    Returns
    -------
    Problem
        If the library penalizes its intercept, the problem has none, and its column 0 holds ones.

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.validation.to_problem("sklearn.Lasso", [0, 1, 2], [1, 3, 5], alpha=0.5)
    >>> problem.penalties[0].lam  # It is 2·n·alpha.
    3.0
    """
    rules = named(convention)
    if parameters is not None and not isinstance(parameters, Mapping):
        raise InputError(f"parameters must be a mapping from names to values, not {parameters!r}")
    data = loaded_together(X=X, y=y, sample_weight=sample_weight, offset=offset)
    return rules.problem(replace(Fit(*data), parameters={**(parameters or {}), **more}))


def to_parameters(convention: str | Convention, problem: Problem) -> dict[str, Any]:
    """Find the parameters with which another library solves a problem, given the same data.

    Parameters
    ----------
    convention : str or Convention
        As for `to_problem`.
    problem : Problem
        A budget in it is replaced by the penalty that gives the same fit.

    Returns
    -------
    dict
        Keyword arguments for the library.

    Raises
    ------
    InputError
        If the library cannot represent the problem. It is a `NotImplementedError` too.

    Examples
    --------
    >>> import cvxreg as cr
    >>> problem = cr.Problem(cr.SquaredLoss([0, 1, 2], [1, 3, 5]) + 3 * cr.L1())
    >>> cr.validation.to_parameters("sklearn.Lasso", problem)["alpha"]
    0.5
    """
    return named(convention).parameters(require_problem(problem))
