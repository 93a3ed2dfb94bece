"""Tell the programs whose rows exact elimination keeps short."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ...arithmetic.elimination import SHORT
from ...arithmetic.real import Real
from ...program.atom import Atom
from ...program.piecewise import Piecewise
from ...program.program import Program

#: With fewer variables, dense arrays are as quick.
_LARGE = 120
#: So many rows may be long, as a budget is; and so many columns, as an intercept is.
_BORDER = 4


def is_banded(program: Program) -> bool:
    """Whether it is large, rational and piecewise quadratic, with a narrow band of short rows."""
    conditions = [condition.function for condition in program.conditions]
    if program.size < _LARGE or any(f.square for f in conditions):
        return False
    for term in program.cost.terms:
        if not (term.atom.is_quadratic or isinstance(term.atom, Piecewise)):
            return False
    if not all(
        isinstance(t.atom, Piecewise) and t.atom.degree == 1 for f in conditions for t in f.terms
    ):
        return False
    atoms = list(program.terms.values())
    if not all(_is_short(term.atom) for term in atoms):
        return False
    numbers = chain(
        program.lower,
        program.upper,
        (limit for c in program.conditions for limit in (c.lower, c.upper)),
        (term.weight for f in program.functions for term in f.terms),
        *(part.values() for f in program.functions for part in f.parts),
    )
    if Real in set(map(type, numbers)):
        return False

    lists = [[*f.linear, *f.absolute] for f in conditions]
    ends = np.cumsum([0, *map(len, lists)])
    blocks = [_pattern(np.fromiter(chain(*lists), int), ends, program.size)]
    may_merge = [True] * len(lists)
    for _, atom, variables in atoms:
        rows = sparse.csr_array(atom.data.matrix.scaled[:, list(atom.columns)])
        blocks.append(_pattern(np.array(variables, int)[rows.indices], rows.indptr, program.size))
        may_merge += [atom.degree == 1] * atom.rows
    return _is_narrow(sparse.vstack(blocks, "csr"), np.array(may_merge, dtype=bool))


def _is_short(atom: Atom) -> bool:
    return atom.has_short_rows or (atom.has_rows and atom.rows <= SHORT)


def _pattern(columns: Any, ends: Any, size: int) -> Any:
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(ends) - 1, size))


def _is_narrow(pattern: Any, may_merge: Any) -> bool:
    """A column with one entry fills nothing in, and a tight row of two just merges its columns."""
    counts = pattern.sum(axis=0)
    long = np.argsort(-counts)[:_BORDER]
    counts[long[counts[long] > SHORT]] = 0
    pattern = pattern[:, counts > 1]
    lengths = pattern.sum(axis=1)
    if np.count_nonzero(lengths > SHORT) > _BORDER:
        return False
    pattern = pattern[(lengths <= SHORT) & ~(may_merge & (lengths <= 2))]
    if not pattern.nnz:
        return True
    graph = sparse.csr_array(pattern.T @ pattern)
    places, edges = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True)), graph.tocoo()
    return bool(np.abs(places[edges.row] - places[edges.col]).max() <= SHORT)
