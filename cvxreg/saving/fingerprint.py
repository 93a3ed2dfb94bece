"""A hash of a loss's exact data, whatever container they came in. See docs/saved-format.md."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from ..arithmetic.rounding import rational
from ..model.inputs import plain
from ..model.losses.base import Loss

_BLOCK_ENTRIES = 1 << 18

# The solutions along a path share one loss.
_known: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def fingerprint(loss: Any) -> str:
    if loss not in _known:
        _known[loss] = _of_rows(loss) if loss.has_rows else loss.fingerprint()
    return _known[loss]


def _of_rows(loss: Loss) -> str:
    given = loss.arguments()
    # The floats of a classification's y are the places of its labels in `classes`.
    y = given["y"] if loss.classes is None else loss.y
    digest = hashlib.sha256(f"{loss.n_rows} {loss.n_columns}\n".encode())
    for array in (given["X"], y, given["sample_weight"]):
        if array is not None:
            digest.update(_of_array(array))
    if y.ndim > 1:
        digest.update(f"targets {y.shape[1]}\n".encode())
    if loss.has_offset:
        digest.update(b"offset\n" + _of_array(given["offset"]))
    return digest.hexdigest()


def _of_array(array: Any) -> bytes:
    """Only non-zero entries count, so that a sparse matrix is never made dense."""
    places, floats, fractions = hashlib.sha256(), hashlib.sha256(), hashlib.sha256()
    for positions, values in _non_zeros(array):
        if values.dtype == object:
            numbers = [plain(rational(value)) for value in values]
            for value, number in zip(values, numbers, strict=True):
                if not isinstance(number, float):
                    fractions.update(f"{rational(value)}\n".encode())
            values = [number if isinstance(number, float) else 0.0 for number in numbers]
        places.update(np.ascontiguousarray(positions, dtype="<i8").data)
        floats.update(np.ascontiguousarray(values, dtype="<f8").data)
    return places.digest() + floats.digest() + fractions.digest()


def _non_zeros(array: Any) -> Iterator[tuple[Any, Any]]:
    """Positions and values, counted along the rows, a block at a time."""
    if sparse.issparse(array):
        entries = sparse.csr_array(array).sorted_indices().tocoo()
        kept = entries.data != 0
        positions = entries.row.astype(np.int64) * array.shape[1] + entries.col
        yield positions[kept], entries.data[kept]
        return
    matrix = array.reshape(len(array), -1)
    step = max(1, _BLOCK_ENTRIES // matrix.shape[1])
    for first in range(0, len(matrix), step):
        block = matrix[first : first + step].ravel()
        kept = np.flatnonzero(block != 0)
        yield kept + first * matrix.shape[1], block[kept]
