"""The numbers in the leaves of a CVXPY tree, with leaves for those that its floats cannot hold."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.rounding import rational
from ..arithmetic.vectors import Exact, nearest_floats, vector
from ..errors import InputError


class ExactConstant(cp.Constant):
    """CVXPY solves with the nearest floats, and the reader takes `exact`."""

    def __init__(self, exact: Exact | ExactMatrix) -> None:
        super().__init__(
            exact.floats() if isinstance(exact, ExactMatrix) else nearest_floats(exact)
        )
        self.exact = exact


class StandIn(cp.Parameter):
    """The same without the floats, for a tree that is only read. It copies nothing."""

    def __init__(self, exact: Exact | ExactMatrix) -> None:
        super().__init__(exact.shape)
        self.exact = exact


def value_of(leaf: Any) -> Any:
    """A constant leaf's numbers: an `ExactMatrix`, or a dense or sparse array. None if unset."""
    if isinstance(leaf, ExactConstant | StandIn):
        return leaf.exact
    if isinstance(leaf, cp.Parameter) and getattr(leaf, "sparse_idx", None) is not None:
        return leaf.value_sparse
    return (
        leaf.value if leaf.value is None or hasattr(leaf.value, "nnz") else np.asarray(leaf.value)
    )


def exact_value_of(leaf: Any) -> Any:
    """The same in float64 or in rationals. Raises `InputError` unless they are real and finite."""
    value = value_of(leaf)
    name = f"the Parameter {leaf.name()}" if isinstance(leaf, cp.Parameter) else "a constant"
    if value is None:
        raise InputError(f"{name} has no value")
    if isinstance(value, ExactMatrix) or value.dtype == object:
        return value
    if sparse.issparse(value) and not getattr(value, "has_canonical_format", True):
        value = value.copy()
        value.sum_duplicates()  # As CVXPY does, in place, once it is asked for a sign.
    stored = value.data if sparse.issparse(value) else value
    if stored.dtype.kind not in "biuf":
        raise InputError(f"{name} is complex; only real problems can be proved")
    least, greatest = stored.min(initial=0), stored.max(initial=0)
    if not np.isfinite([least, greatest]).all():
        raise InputError(f"{name} of shape {leaf.shape} holds NaN or inf; it must be finite")
    # CVXPY allows a little slack here, and its rules of curvature rest on these signs.
    if (least < 0 and leaf.is_nonneg()) or (greatest > 0 and leaf.is_nonpos()):
        raise InputError(f"{name} has a value of the wrong sign")
    return _exactly(value)


def _exactly(value: Any) -> Any:
    """In float64, or in rationals where the leaf holds integers that floats cannot."""
    stored = value.data if sparse.issparse(value) else value
    wide = stored.dtype.kind in "iu" and (np.abs(stored.astype(float)) >= 2.0**53).any()
    if not wide and stored.dtype.itemsize <= 8:
        return value.astype(float, copy=False)
    dense = value.toarray() if sparse.issparse(value) else value
    return vector(map(rational, dense.flat)).reshape(dense.shape)
