"""Put several Dask collections in one graph, so that their rows stay paired.

Left to itself, Dask optimizes each collection apart. X and y then each repeat their source's
shuffle, whose order of rows varies from run to run. A frame that is not optimized shares its
source with its kin. But an array made of a frame, as by `.values`, is optimized from the start,
and may have a copy of the source to itself. So each shuffle is given a fixed order, and the pairing
of such arrays is checked.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations, starmap, zip_longest
from typing import Any

import dask
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from scipy import sparse

from ..errors import InputError

#: Dask's names for the tasks that move a frame's rows, and for those that make an array of one.
_MOVES_ROWS = re.compile(
    r"(disk|task|simple|p2p)shuffle|(hash|broadcast)-?join|^blockwisemerge-\w+$"
)
_MAKES_ARRAY = re.compile(r"(^|-)(values|to_records)-")

_SOURCE_PARTITION = "__cvxreg_source_partition__"


def computed(given: Mapping[str, Any]) -> dict[str, Any]:
    """Each collection in memory."""
    tasks = _tasks(given)
    (parts,) = dask.compute(tasks)
    whole = {}
    for name, value in given.items():
        finalize, arguments = value.__dask_postcompute__()
        whole[name] = finalize(parts[name], *arguments)
    return whole


def row_blocks(given: Mapping[str, Any]) -> dict[str, list[Delayed]]:
    """The blocks of each frame, series, vector or matrix, with all its columns in every block."""
    tasks = _tasks({name: _with_whole_rows(value) for name, value in given.items()})
    return {name: list(flatten(each)) for name, each in tasks.items()}


def _with_whole_rows(value: Any) -> Any:
    if not hasattr(type(value), "chunks") or value.ndim != 2:
        return value
    if np.isnan(value.shape[1]):
        value = value.copy().compute_chunk_sizes()
    return value.rechunk({1: -1})


def _tasks(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of each collection, nested as they are, as delayed values of one graph."""
    graphs = {name: dict(_unfused(value.__dask_graph__())) for name, value in given.items()}
    merged = {key: _in_order(key, task) for own in graphs.values() for key, task in own.items()}
    layer = f"rows-{dask.base.tokenize(list(merged))}"
    graph = HighLevelGraph.from_collections(layer, merged, dependencies=())

    def delayed(keys: Any) -> Any:
        is_list = isinstance(keys, list)
        return list(map(delayed, keys)) if is_list else Delayed(keys, graph, layer=layer)

    tasks = {name: delayed(value.__dask_keys__()) for name, value in given.items()}
    # All frames share their sources, and an array shares with those made of the same array.
    origins, moves = {}, {}
    for name, value in given.items():
        moves[name] = _steps(graphs[name], _MOVES_ROWS)
        if hasattr(type(value), "npartitions") and hasattr(type(value), "index"):
            origins[name] = frozenset[str]()
        elif steps := _steps(graphs[name], _MAKES_ARRAY) + moves[name]:
            origins[name] = frozenset(steps)
    if len(set(origins.values())) > 1:
        _require_paired({name: list(flatten(tasks[name])) for name in origins}, moves)
    return tasks


def _unfused(graph: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """The tasks, with those that were fused taken apart, so that common steps are run once."""
    for key, task in graph.items():
        if getattr(getattr(task, "func", None), "__name__", None) == "_execute_subgraph":
            inner, last = task.args[:2]
            yield key, last
            yield from _unfused(inner)
        else:
            yield key, task


def _steps(graph: Mapping[Any, Any], pattern: re.Pattern[str]) -> Counter[str]:
    """How many tasks each step of these kinds has. Its name ends in a hash of its inputs."""
    names = Counter(str(key[0] if isinstance(key, tuple) else key) for key in graph)
    return Counter({name: count for name, count in names.items() if pattern.search(name)})


def _in_order(key: Any, task: Any) -> Any:
    """A shuffle on disk gives rows as the threads happened to write them. This sorts them back."""
    if isinstance(key, tuple) and isinstance(task, tuple):
        if str(key[0]).startswith("shuffle-partition-"):
            write, partition, *arguments = task
            return (write, (_numbered, partition, key[1]), *arguments)
        if str(key[0]).startswith("diskshuffle-"):
            return (_by_number, task)
    return task


def _numbered(partition: Any, number: int) -> Any:
    return partition.assign(**{_SOURCE_PARTITION: number})


def _by_number(partition: Any) -> Any:
    if _SOURCE_PARTITION not in partition.columns:  # It has no rows.
        return partition
    order = np.argsort(partition[_SOURCE_PARTITION].to_numpy(), kind="stable")
    return partition.drop(columns=_SOURCE_PARTITION).iloc[order]


def _require_paired(blocks: dict[str, list[Delayed]], moves: dict[str, Counter[str]]) -> None:
    """Refuse inputs that pair differently in two runs, or whose rows move in different ways."""
    # Each run has tasks of its own, or a cluster would hand back the first results again.
    pairing = dask.delayed(_pairing, pure=False)
    first, second = (
        dask.compute(*starmap(pairing, zip_longest(*blocks.values()))) for _ in range(2)
    )
    lengths = dict(zip(blocks, zip(*(own for own, _ in first), strict=True), strict=True))
    plans = {
        name: (sorted((step.rpartition("-")[0], n) for step, n in moves[name].items()), own)
        for name, own in lengths.items()
    }
    if first != second or any(
        moves[a] != moves[b] and plans[a] != plans[b] for a, b in combinations(blocks, 2)
    ):
        raise InputError(
            f"the rows of {' and '.join(blocks)} cannot be paired: Dask computes an array that is "
            "made of a frame on its own, and here the orders of the rows may differ. Pass the "
            "frame's columns, without .values or to_dask_array(); or call the frame's .persist() "
            "before taking them"
        )


def _pairing(*blocks: Any) -> tuple[tuple[int, ...], int]:
    """The blocks' lengths, and a hash that is the same if their rows are permuted together."""
    import pandas as pd

    def hashes(block: Any) -> Any:
        if sparse.issparse(block):
            block = block @ np.sqrt(np.arange(block.shape[1]) + 2)
        return pd.util.hash_pandas_object(pd.DataFrame(block), index=False, categorize=False)

    rows = [hashes([] if block is None else block).to_numpy() for block in blocks]
    lengths = tuple(map(len, rows))
    # Blocks that differ in length are paired across their edges, so their order must hold too.
    tables = [np.column_stack(rows)] if len(set(lengths)) == 1 else rows
    sums = (
        pd.util.hash_pandas_object(pd.DataFrame(each), index=len(tables) > 1).sum()
        for each in tables
    )
    return lengths, sum(map(int, sums))
