"""From a library's parameters to our problem, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...dask_data import loaded_together
from ...errors import InputError
from ...problem import Problem
from ..checking import require_problem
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
    """The problem that a library solves, given its parameters as a mapping or as keywords.

    A parameter that is left out has the library's default. Where the library penalizes its
    intercept, the problem has none, and its column 0 is a column of ones.
    """
    rules = named(convention)
    if parameters is not None and not isinstance(parameters, Mapping):
        raise InputError(f"parameters must be a mapping from names to values, not {parameters!r}")
    X, y, sample_weight, offset = loaded_together(
        X=X, y=y, sample_weight=sample_weight, offset=offset
    )
    return rules.problem(Fit(X, y, sample_weight, offset, {**(parameters or {}), **more}))


def to_parameters(convention: str | Convention, problem: Problem) -> dict[str, Any]:
    """The parameters with which a library solves the problem, given the same data.

    A budget is solved for its λ. What the library cannot represent is refused by name, with an
    `InputError` that is a `NotImplementedError` too.
    """
    return named(convention).parameters(require_problem(problem))
