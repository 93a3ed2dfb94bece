"""The weighted Gram matrix MᵀWM in floats, for a dense or a sparse M."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from ..limits.deadline import check_time
from ..limits.memory import require_dense
from . import products
from .rounding import Floats

#: BLAS does so many multiplications in a fraction of a second.
_MOMENT = 2 * 10**10


def float_diagonal(matrix: Any, weights: Floats | None) -> Floats:
    """Of `float_gram`."""
    if sparse.issparse(matrix):
        return (np.ones(matrix.shape[0]) if weights is None else weights) @ matrix.power(2)
    if weights is None:
        return np.einsum("ij,ij->j", matrix, matrix)
    runs = products.runs(len(matrix), 1 + (1 << 16) // (1 + matrix.shape[1]))
    blocks = (weights[rows] @ np.square(matrix[rows]) for rows in runs)
    return sum(blocks, np.zeros(matrix.shape[1]))


def _step(width: int, is_copied: bool) -> int:
    """How many rows BLAS gets at once. A copy of them should fit in the cache."""
    rows = max((1 << 17) // (width + 1), width, 256) if is_copied else max(2048, 8 * width)
    return max(min(rows, _MOMENT // (width + 1) ** 2), 64)


def roundings(shape: tuple[int, int]) -> int:
    """The most times that `float_gram` rounds a term, if M is dense and has no weights."""
    return (step := _step(shape[1], False)) + shape[0] // step + 1


def float_gram(matrix: Any, weights: Floats | None) -> Floats:
    """MᵀWM in floats, without a dense copy of M."""
    require_dense((matrix.shape[1],) * 2)
    if sparse.issparse(matrix):
        return _sparse_gram(sparse.csr_array(matrix), weights)
    count, width = matrix.shape
    step = _step(width, weights is not None)
    if weights is None and count <= step:
        return matrix.T @ matrix
    whole = np.zeros((width, width))
    for rows in products.runs(count, step):
        block = matrix[rows]
        if weights is not None:  # This is quicker than broadcasting over short rows.
            block = np.einsum("ij,i->ij", block, np.sqrt(weights[rows]))
        whole += block.T @ block
        if rows.stop < count:
            check_time()
    return whole


def _gram_by_lengths(matrix: Any, weights: Floats | None, is_long: Any) -> Floats:
    """The long rows are made dense, and the others go to a sparse product."""
    rows = matrix[~is_long] if is_long.any() else matrix
    whole = (rows.T @ (rows if weights is None else rows * weights[~is_long, None])).toarray().T
    index = np.flatnonzero(is_long)
    for run in products.runs(len(index), 1024):
        own = None if weights is None else weights[index[run]]
        whole += float_gram(matrix[index[run]].toarray(), own)
    return whole


def _sparse_gram(matrix: Any, weights: Floats | None) -> Floats:
    """Long rows go to BLAS, in blocks that end in the same columns and so may share the others."""
    counts = np.diff(matrix.indptr).astype(float)
    blocks, work, order = [], 0, np.zeros(0, dtype=int)
    if counts @ counts > 1e6:
        order = np.lexsort([matrix.indices[matrix.indptr[1:] - k] for k in (2, 1)])
    for start in range(0, len(order), 256):
        rows = order[start : start + 256]
        block = matrix[rows]
        used = np.flatnonzero(np.bincount(block.indices))
        blocks.append((rows, block, used))
        work += len(used) ** 2 * (len(rows) + 200)
    # A sparse product takes some 300 times as long for each multiplication.
    if not 0 < work < 300 * (counts @ counts):
        return _gram_by_lengths(matrix, weights, counts > max(matrix.shape[1] / 16, 50))
    whole = np.zeros((matrix.shape[1],) * 2)
    for rows, block, used in blocks:
        own = None if weights is None else weights[rows]
        if 3 * len(used) > 2 * len(whole):
            whole += float_gram(block.toarray(), own)
        else:
            places = (used[:, None] * len(whole) + used).ravel()
            np.add.at(whole.ravel(), places, float_gram(block[:, used].toarray(), own).ravel())
    return whole
