"""A hash of a loss's exact data, whatever container they came in. See docs/saved-format.md."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from ..arithmetic.rounding import rational
from ..inputs.numbers import plain
from ..model.layout import Layout
from ..model.losses.base import Loss
from ..model.summary import Summary

_BLOCK_ENTRIES = 1 << 18

# The solutions along a path share one loss.
_known: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
_known_columns: WeakKeyDictionary[Any, list[bytes]] = WeakKeyDictionary()


def fingerprint(loss: Any) -> str:
    if loss not in _known:
        _known[loss] = _of_rows(loss) if loss.has_rows else loss.source.fingerprint()
    return _known[loss]


def column_hashes(loss: Loss, layout: Layout) -> list[str]:
    """For each column of X and then of y: a hash of its values, and of its name in `layout`."""
    if loss not in _known_columns:
        _known_columns[loss] = list(_of_columns(loss))
    targets = layout.row_names if loss.classes is None and layout.row_names else ("",)
    return [
        hashlib.sha256(values + name.encode(errors="surrogatepass")).hexdigest()[:16]
        for name, values in zip((*layout.names, *targets), _known_columns[loss], strict=True)
    ]


def _of_columns(loss: Loss) -> Iterator[bytes]:
    if isinstance(loss.source, Summary):
        for j in (*range(loss.n_columns), loss.n_columns + 1):
            squares, total, *_ = loss.source.gram([j, loss.n_columns]).entries()
            yield "".join(f"{int(x.p):x}/{int(x.q):x} " for x in (squares, total)).encode()
        return
    given = _numbers(loss)
    for array in (given["X"], given["y"].reshape(loss.n_rows, -1)):
        if sparse.issparse(array):
            held = sparse.csc_array(array).sorted_indices()
            held.eliminate_zeros()
            for start, stop in pairwise(held.indptr):
                yield _of_entries([(held.indices[start:stop], held.data[start:stop])])
        else:
            yield from map(_of_array, np.asarray(array).T)


def _numbers(loss: Loss) -> dict[str, Any]:
    """The loss's data. A classification's y is the places of its labels in `classes`."""
    return loss.arguments() | ({} if loss.classes is None else {"y": loss.y})


def _of_rows(loss: Loss) -> str:
    given = _numbers(loss)
    y = given["y"]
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
    return _of_entries(_non_zeros(array))


def _of_entries(blocks: Iterable[tuple[Any, Any]]) -> bytes:
    places, floats, fractions = hashlib.sha256(), hashlib.sha256(), hashlib.sha256()
    for positions, values in blocks:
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
