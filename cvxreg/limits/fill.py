"""Foresee how far a sparse factorization fills in, since nothing interrupts one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from .memory import require_matrices

#: A dense block of this order is factored in a moment, even by sparse methods.
_NARROW = 700


def stays_sparse(matrix: Any, dense_order: int) -> bool:
    """Whether a symmetric matrix is better factored as it is than as a dense one of that order."""
    if dense_order <= 2 * _NARROW:
        return True
    front = _widest_front(sparse.csr_array(matrix != 0))
    if front > _NARROW and 4 * front > dense_order:
        return False
    require_matrices(front)
    return True


def fills_in(blocks: Iterable[Any]) -> bool:
    """Whether a solver's system for these blocks of rows would have a large dense part."""
    listed = list(blocks)
    if not listed or min(listed[0].shape[1], sum(each.shape[0] for each in listed)) <= _NARROW:
        return False
    rows = sparse.vstack([sparse.csr_array(each != 0) for each in listed])
    return (
        _widest_front(sparse.block_array([[None, rows.T], [rows, None]], format="csr"))
        > 2 * _NARROW
    )


def _widest_front(graph: Any) -> int:
    """Roughly, the order of the largest dense block that elimination makes.

    Each connected set of eliminated nodes joins all of its remaining neighbours to each other.
    """
    is_hub = np.diff(graph.indptr) > 10 * graph.shape[0] ** 0.5
    hubs, others = int(is_hub.sum()), np.flatnonzero(~is_hub)
    if len(others) <= _NARROW:
        return graph.shape[0]
    graph = graph[others][:, others]
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    graph = graph[order][:, order]
    rows, columns = graph.nonzero()
    if (band := int(np.abs(rows - columns).max(initial=0))) <= _NARROW:
        return hubs + band
    widest, left = 0, len(order)
    while (left := 2 * left // 3) > max(widest, _NARROW):
        done = len(order) - left
        _, labels = connected_components(graph[:done, :done], directed=False)
        members = sparse.csr_array((np.ones(done), (labels, np.arange(done))))
        widest = max(widest, int(np.diff((members @ graph[:done, done:]).indptr).max()))
    return hubs + widest
