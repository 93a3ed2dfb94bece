"""The matrix D of a regularizer of Dθ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ...arithmetic.matrix import ExactMatrix
from ...errors import InputError
from ...frozen import Frozen
from ...inputs.columns import position
from ...inputs.containers import as_frame
from ...inputs.numbers import exact_array, exact_matrix
from ..variables import Variables


class Operator(Frozen):
    """An exact copy of a matrix or of one row, sparse if it was given so.

    A frame's columns go by name, and it may leave some out.
    """

    def __init__(self, D: Any) -> None:
        array, frame = exact_array(D, "operator"), as_frame(D)
        array = array.reshape(1, -1) if array.ndim == 1 else array
        self.matrix = ExactMatrix.stack([exact_matrix(array, "operator")])
        self.names = None if frame is None else frame.names("operator")

    def times(
        self, values: cp.Expression, variables: Variables, names: Sequence[str]
    ) -> cp.Expression:
        """D times a vector that has an entry for each of the columns `names`."""
        if self.names is not None:
            values = values[[position(name, names, "operator") for name in self.names]]
        elif (width := self.matrix.shape[1]) != len(names):
            raise InputError(f"operator has {width} columns, but X has {len(names)} columns")
        return variables.constant(self.matrix) @ values

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Operator)
            and (self.names, self.matrix.shape) == (other.names, other.matrix.shape)
            and all(map(np.array_equal, self.matrix.non_zeros(), other.matrix.non_zeros()))
        )

    def __hash__(self) -> int:
        return hash(self.matrix.shape)

    def __repr__(self) -> str:
        return "<{}×{} matrix>".format(*self.matrix.shape)


def differences(order: int, along: Sequence[int], width: int) -> Any:
    """The sparse D whose rows are the differences of this order along some of `width` columns."""
    if order >= len(along):
        raise InputError(
            f"differences of order {order} need more columns than the {len(along)} given"
        )
    if order > 50:  # Floats hold the binomial coefficients up to here.
        raise InputError(f"the order of the differences is {order}; the limit is 50")
    D = sparse.eye_array(width, format="csr")[list(along)]
    for _ in range(order):
        D = D[1:] - D[:-1]
    return D
