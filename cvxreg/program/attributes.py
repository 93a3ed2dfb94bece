"""What a variable's attributes ask of its entries, apart from `bounds`."""

from __future__ import annotations

from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from ..arithmetic.rounding import ONE, ZERO, Integers
from ..errors import InputError
from .function import Function
from .nodes import indices
from .program import Constraint

#: As CVXPY solves them, `pos` and `neg` allow zero.
_SIGNS = {"nonneg": -1, "pos": -1, "nonpos": 1, "neg": 1}
_KNOWN = (*_SIGNS, "bounds", "symmetric", "diag", "sparsity")


def require_known(variable: cp.Variable) -> None:
    for name, value in variable.attributes.items():
        if name not in _KNOWN and (isinstance(value, np.ndarray) or value):
            hint = ". To choose a subset of the columns, use cvxreg.L0" * (name == "boolean")
            raise InputError(
                f"the variable {variable.name()} is declared {name}; cvxreg proves problems in "
                f"real variables, with the attributes {', '.join(_KNOWN)}{hint}"
            )


def zero_limits(variable: cp.Variable) -> Iterator[tuple[int, Integers]]:
    """A side, and the entries whose limit on that side is zero."""
    for name, side in _SIGNS.items():
        if variable.attributes[name]:  # CVXPY asks only whether an attribute is truthy.
            yield side, np.arange(variable.size)
    is_absent = np.zeros(variable.shape, dtype=bool)
    if variable.sparse_idx is not None:
        is_absent = ~is_absent
        is_absent[variable.sparse_idx] = False
    if variable.attributes["diag"]:
        is_absent |= ~np.eye(variable.shape[-1], dtype=bool)
    yield from ((side, np.flatnonzero(is_absent)) for side in (-1, 1))


def symmetries(variable: cp.Variable, first: int) -> Iterator[Constraint]:
    """Every entry stays a variable, so that the least norm counts each as the user sees it."""
    if variable.attributes["symmetric"]:
        places = first + indices(variable.shape)
        pairs = zip(places.ravel().tolist(), places.swapaxes(-1, -2).ravel().tolist(), strict=True)
        yield from (Constraint(Function({i: ONE, j: -ONE}), ZERO, ZERO) for i, j in pairs if i < j)
