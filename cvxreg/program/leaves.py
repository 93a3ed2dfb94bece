"""Leaves of a CVXPY tree that carry numbers which its floats cannot hold."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np

from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.vectors import Exact, nearest_floats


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
