"""Between a penalty θᵀPθ and our ‖Dθ‖²."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from ...arithmetic.matrix import dense
from ...arithmetic.rounding import Floats, rational
from ...errors import InputError
from ...inputs.columns import position
from ...inputs.numbers import exact_array, to_floats
from .net import Net


def square_root(P: Any, count: int, key: str) -> Any:
    """A D whose DᵀD is the symmetric part of P but for rounding, with exactly its null space.

    Rounding there would turn many minimizers into one, and so fail right answers.
    """
    given = to_floats(exact_array(dense(P), key))
    if given.shape != (count, count):
        raise InputError(f"{key} has shape {given.shape}, but X has {count} columns")
    P = (given + given.T) / 2
    # P = Rᵀ·P[pivots, pivots]·R, where R is the reduced row echelon form.
    reduced, rank = _exact(P).rref()
    rows = reduced.tolist()[:rank]
    pivots = [next(j for j, x in enumerate(row) if x) for row in rows]
    if not rank:
        return np.zeros((1, count))
    core = P[np.ix_(pivots, pivots)]
    scales = np.sqrt(np.abs(np.diag(core)))
    scales[scales == 0] = 1.0
    values, vectors = np.linalg.eigh(core / np.outer(scales, scales))
    if values[0] < -1e-8 * values[-1]:
        raise InputError(f"{key} is not positive semidefinite")
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * scales
    if rank == count:
        return root
    return np.array((_exact(root) * fmpq_mat(rows)).tolist(), dtype=object)


def _exact(matrix: Floats) -> fmpq_mat:
    return fmpq_mat([[rational(x) for x in row] for row in matrix.tolist()])


def matrix_of(net: Net, unit: fmpq) -> Floats:
    """The P of all the net's L2 terms, in this unit."""
    P, names = np.diag([float(x / unit) for x in net.l2]), net.loss.names
    for penalty in net.operators:
        operator = penalty.regularizer.arguments()["operator"]
        columns = operator.names or range(len(names))
        places = [position(column, names, "operator") for column in columns]
        D = sparse.csc_array(operator.matrix.floats())
        P[np.ix_(places, places)] += float(penalty.exact_lam / unit) * (D.T @ D).toarray()
    return P
