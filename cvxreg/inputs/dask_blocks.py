"""Cut Dask data, and any data in memory beside it, into blocks that hold the same rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..arithmetic.matrix import dense
from ..errors import InputError
from .dask_data import is_dask, is_dask_table
from .numbers import exact_array, raw_array


def aligned_blocks(given: Mapping[str, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each block's first row, and for each input the delayed pieces that `joined` takes.

    Rows are paired by position, whatever the partitions. The first Dask input sets the blocks.
    """
    import dask

    parts = _partitions(given)
    # Lengths that are not known take a pass over the data, which all the inputs share.
    (lengths,) = dask.compute({name: each.lengths for name, each in parts.items()})
    edges = {name: np.cumsum([0, *each]).tolist() for name, each in lengths.items()}
    for name, own in edges.items():
        if own[-1] != edges["X"][-1]:
            raise InputError(f"{name} has {own[-1]} entries, but X has {edges['X'][-1]} rows")

    def pieces(name: str, start: int, stop: int) -> Iterator[Any]:
        own, blocks = edges[name], parts[name].blocks
        if not is_dask(given[name]):  # Cut here, so that no task carries all of it.
            yield blocks[0][start:stop]
            return
        for k in range(np.searchsorted(own, start, "right") - 1, np.searchsorted(own, stop)):
            rows = slice(max(start - own[k], 0), stop - own[k])
            if length := lengths[name][k]:
                yield dask.delayed(_cut)(blocks[k], rows, length, name)

    leader = next(name for name, value in given.items() if is_dask(value))
    for start, stop in pairwise(edges[leader]):
        if start < stop:
            yield start, {name: list(pieces(name, start, stop)) for name in given}


class _Partitions(NamedTuple):
    blocks: list[Any]
    #: Each is a number, or a delayed one.
    lengths: list[Any]


def _partitions(given: Mapping[str, Any]) -> dict[str, _Partitions]:
    import dask

    from .dask_graphs import row_blocks

    given = {name: x if is_dask(x) else exact_array(x, name) for name, x in given.items()}
    for name, value in given.items():
        if value.ndim not in (1, 2):
            raise InputError(f"{name} must be a matrix or one column, but has shape {value.shape}")
    blocks = row_blocks({name: value for name, value in given.items() if is_dask(value)})

    def of(name: str, value: Any) -> _Partitions:
        if not is_dask(value):
            whole = value.tocsr() if sparse.issparse(value) else value
            return _Partitions([whole], [value.shape[0]])
        if is_dask_table(value) or np.isnan(value.shape[0]):
            return _Partitions(blocks[name], list(map(dask.delayed(_length), blocks[name])))
        return _Partitions(blocks[name], list(value.chunks[0]))

    return {name: of(name, value) for name, value in given.items()}


def _length(block: Any) -> int:
    return block.shape[0]


def _cut(block: Any, rows: slice, length: int, name: str) -> Any:
    if _length(block) != length:
        raise InputError(
            f"a partition of {name} has {_length(block)} rows, where {length} were expected; "
            "if it changes between passes, call .persist() on its source first"
        )
    if rows.start == 0 and rows.stop >= length:
        return block
    return block.tocsr()[rows] if sparse.issparse(block) else getattr(block, "iloc", block)[rows]


def joined(pieces: list[Any], name: str) -> Any:
    """Consecutive rows as one container, with no entry rounded and no mask lost."""
    if len(pieces) == 1:
        return pieces[0]
    arrays = [x if isinstance(x, np.ndarray) else raw_array(x, name) for x in map(dense, pieces)]
    if len({array.dtype for array in arrays}) > 1:
        arrays = [array.astype(object) for array in arrays]
    return np.ma.concatenate(arrays)
