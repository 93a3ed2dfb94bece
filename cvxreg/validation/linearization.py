"""The slopes, kinks and curvature of a program's functions near a point, in floats.

These serve estimates, which prove nothing. The variables are xⱼ = zⱼ/unitⱼ, so that nothing
overflows and an error of 1 means the same in each.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..arithmetic.deadline import check_time
from ..arithmetic.real import closest
from ..arithmetic.rounding import Floats, Integers, nearest_float
from ..program.function import Function, Term, Weights
from ..program.piecewise import Piecewise
from ..program.program import Program

#: Matrices in the free variables are dense, so beyond this many there is no estimate.
MOST_FREE = 2500
_BLOCK = 4_000_000


class Linearization:
    """Within `reach` of the point, a subgradient is `gradient` + `kinks`·s + `rows`ᵀ·t.

    The entries of s and t are from −1 to 1. `sizes` adds up the sizes of the gradient's terms.
    """

    def __init__(self, function: Function, point: Floats, units: Floats, reach: Floats) -> None:
        self._units, self._terms = units, list[tuple[Term, Floats, Floats, float]]()
        linear, absolute, square = (self._dense(part) * units for part in function.parts)
        at_zero = np.abs(point) <= reach
        self.kinks, self._diagonal = absolute * at_zero, 2 * square * units
        self.gradient = linear + absolute * np.sign(point) * ~at_zero + 2 * square * point
        self.sizes = np.abs(linear) + absolute + 2 * square * np.abs(point)
        held = [sparse.csr_array((0, len(point)))]
        for term in function.terms:
            atom, places = term.atom, list(term.variables)
            weight = closest(term.weight * atom.factor)
            u, rates, spread = (np.ldexp(v[places], atom.exponents) for v in (point, units, reach))
            if atom.has_apex and at_zero[places].all():
                self.kinks[places] += weight * rates * atom.data.column_norms[list(atom.columns)]
                continue
            self._terms.append((term, u, rates, weight))
            if not atom.has_rows:
                gram = atom.float_hessian(u)
                self.gradient[places] += weight * rates * atom.float_gradient(u)
                self.sizes[places] += (
                    weight * rates * np.sqrt(2 * abs(atom.float_value(u)) * gram.diagonal())
                )
                continue
            matrix, slopes = atom.matrix.scaled, atom.float_row_slopes(u)
            magnitudes = abs(matrix)
            self.sizes[places] += weight * rates * (np.abs(slopes) @ magnitudes)[:-1]
            if atom.has_kinks:
                left, right = (nearest_float(piece.linear) for piece in atom.pieces)
                index = np.abs(atom.float_rows(u)) <= magnitudes @ np.append(spread, 0.0)
                slopes[index] = atom.float_weights[index] * (left + right) / 2
                halves = weight * atom.float_weights[index] * (right - left) / 2
                rows = sparse.csr_array(matrix[np.flatnonzero(index)])[:, :-1]
                spreading = (rates, (range(len(places)), places)), (len(places), len(point))
                held.append(sparse.diags_array(halves) @ rows @ sparse.csr_array(*spreading))
            self.gradient[places] += weight * rates * (slopes @ matrix)[:-1]
        self.rows = sparse.vstack(held, format="csr")

    def _dense(self, weights: Weights) -> Floats:
        values = np.zeros(len(self._units))
        values[list(weights)] = [closest(weight) for weight in weights.values()]
        return values

    def root(self, free: Integers) -> Floats:
        """R, where RᵀR is the Hessian in these variables. Forming that would lose digits."""
        places = np.full(len(self._units), -1)
        places[free] = range(len(free))
        root = np.diag(np.sqrt(self._diagonal[free]))[self._diagonal[free] > 0]
        for term, u, rates, weight in self._terms:
            own = places[list(term.variables)]
            kept = np.flatnonzero(own >= 0)
            for block in _roots(term.atom, u, kept) if len(kept) else ():
                check_time()
                rows = np.zeros((len(block), len(free)))
                rows[:, own[kept]] = block * (np.sqrt(weight) * rates[kept])
                root = np.vstack([root, rows])
                if len(root) > 2 * len(free):
                    root = np.asarray(np.linalg.qr(root, mode="r"))
        return root


def _roots(atom: Any, u: Floats, kept: Integers) -> Iterator[Floats]:
    """Blocks of rows of a square root of the atom's Hessian, on some of its columns."""
    if not atom.has_rows or atom.has_apex:
        hessian = atom.float_hessian(u)[np.ix_(kept, kept)]
        lengths = np.sqrt(np.abs(hessian.diagonal())) + np.finfo(float).tiny ** 0.25
        values, vectors = np.linalg.eigh(np.nan_to_num(hessian / np.outer(lengths, lengths)))
        yield np.sqrt(np.abs(values))[:, None] * vectors.T * lengths
        return
    curvature = atom.float_row_curvature(u)
    if isinstance(atom, Piecewise):
        is_curved = np.array([piece.square != 0 for piece in atom.pieces])
        if not is_curved.any():
            return
        curvature = curvature * is_curved[np.searchsorted(atom.float_breaks, atom.float_rows(u))]
    mixing = (curvature if sparse.issparse(curvature) else sparse.diags_array(curvature)).tocsr()
    matrix, step = atom.matrix.scaled[:, kept], max(_BLOCK // len(kept), 2 * len(kept))
    for start in range(0, atom.rows, step):
        block = mixing[start : start + step] @ matrix
        yield block.toarray() if sparse.issparse(block) else block


def at_limits(program: Program, point: Floats, reach: Floats) -> Any:
    """For each variable, whether it is within `reach` of a bound."""
    found = np.zeros(len(point), dtype=bool)
    for limits in (program.lower, program.upper):
        for j, limit in enumerate(limits):
            if limit is not None and abs(point[j] - closest(limit)) <= reach[j]:
                found[j] = True
    return found


def normals(pieces: Sequence[Linearization], active: Sequence[Floats], free: Integers) -> Floats:
    """The pieces' rows at a kink, and the gradients of active conditions, in the free variables."""
    blocks = [piece.rows[:, free].toarray() for piece in pieces]
    return np.vstack([*blocks, *(gradient[free] for gradient in active)])


def kinks_crossed(function: Function, first: Floats, second: Floats) -> int | None:
    """How many rows are on other sides of their kinks at the two points. None if there are none."""
    counts = []
    for term in function.terms:
        atom, places = term.atom, list(term.variables)
        if atom.has_kinks:
            a, b = (atom.float_rows(np.ldexp(z[places], atom.exponents)) for z in (first, second))
            moves = np.abs(a - b)
            is_clear = np.minimum(np.abs(a), np.abs(b)) > 1e-3 * moves
            counts.append(np.count_nonzero((np.sign(a) != np.sign(b)) & is_clear))
    return int(sum(counts)) if counts else None
