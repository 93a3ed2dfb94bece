"""The slopes, kinks and curvature of a program's functions near a point, in floats.

These serve estimates, which prove nothing. The variables are xⱼ = zⱼ/unitⱼ, so that nothing
overflows and an error of 1 means the same in each.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ...arithmetic.affine import Affine
from ...arithmetic.balls import Field, repeated
from ...arithmetic.matrix import dense
from ...arithmetic.precision import precision
from ...arithmetic.real import closest
from ...arithmetic.rounding import Floats, Integers
from ...limits.deadline import check_time
from ...program.form import Block
from ...program.function import Function, Weights
from ...program.program import Program
from ...program.standard_form import blocks_of

#: Matrices in the free variables are dense, so beyond this many there is no estimate.
MOST_FREE = 2500
_BLOCK = 4_000_000


@lru_cache(16)
def no_rows(width: int) -> Any:
    """An empty matrix to share, since making one takes longer than a small gradient does."""
    return sparse.csr_array((0, width))


def stacked(matrices: Sequence[Any], width: int) -> Any:
    """The rows of these CSR matrices. Most have none, and then nothing is copied."""
    first, *others = [each for each in matrices if each.shape[0]] or [no_rows(width)]
    return sparse.vstack([first, *others], "csr") if others else first


class Linearization:
    """Within `reach` of the point, a subgradient is `gradient` + `kinks`·s + `rows`ᵀ·t.

    The entries of s and t are from −1 to 1. `sizes` adds up the sizes of the gradient's terms.
    """

    def __init__(self, function: Function, point: Floats, units: Floats, reach: Floats) -> None:
        self._units, self._blocks = units, list[tuple[Block, Floats, Floats]]()
        linear, absolute, square = (self._dense(part) * units for part in function.parts)
        at_zero = np.abs(point) <= reach
        self.kinks, self._diagonal = absolute * at_zero, 2 * square * units
        self.gradient = linear + absolute * np.sign(point) * ~at_zero + 2 * square * point
        self.sizes = np.abs(linear) + absolute + 2 * square * np.abs(point)
        with precision(64), np.errstate(all="ignore"):
            blocks = blocks_of([Function(terms=function.terms)]) if function.terms else []
            self.rows = stacked([self._add(block, point, reach) for block in blocks], len(point))

    def _add(self, block: Block, point: Floats, reach: Floats) -> Any:
        """Add its slopes, and give its rows that are at a kink."""
        formula, places, matrix = block.formula, block.variables, block.rows.matrix
        rates, spread = (np.ldexp(v[places], matrix.exponents[:-1]) for v in (self._units, reach))
        m, weights = block.rows.at(point[places]), block.weights(Field.FLOATS)
        magnitudes = abs(matrix.scaled)
        if formula.edges:  # A slope is infinite at the edge, so it is taken a little inside.
            m = np.where(block.is_edge, np.maximum(m, magnitudes @ np.append(rates, 0) / 2**30), m)
        slopes = formula.slope(m)
        sizes, at_kink = np.abs(slopes), np.zeros(len(m), dtype=bool)
        if formula.hessian is not None:  # Its slopes have cancelled. This is Cauchy–Schwarz.
            sizes = np.sqrt(2 * np.abs(formula.h(m)) * _floats(formula.hessian).diagonal())
        rows = no_rows(len(point))
        if formula.has_kink:
            is_near = np.abs(m) <= magnitudes @ np.append(spread, 0.0)
            at_kink = repeated(is_near.reshape(-1, formula.length).all(axis=1), formula.length)
            middle = np.full(len(m), sum(float(piece.slope) for piece in formula.pieces) / 2)
            halves = weights * repeated(formula.room(middle), formula.length)
            slopes, is_row = np.where(at_kink, middle, slopes), at_kink
            if not formula.pieces:  # A norm of variables that are all at zero is a kink in each.
                is_row = at_kink & block.rows.have(np.abs(point[places]) > reach[places])
                self.kinks[places] += rates * ((halves * (at_kink & ~is_row)) @ magnitudes)[:-1]
                sizes = np.abs(slopes)
            index, spreading = np.flatnonzero(is_row), (rates, (range(len(places)), places))
            if len(index):
                rows = sparse.diags_array(halves[index]) @ sparse.csr_array(matrix.scaled[index])
                rows = rows[:, :-1] @ sparse.csr_array(spreading, (len(places), len(point)))
        self.gradient[places] += rates * ((weights * slopes) @ matrix.scaled)[:-1]
        self.sizes[places] += rates * ((weights * sizes) @ magnitudes)[:-1]
        self._blocks.append((block, m, np.where(at_kink, 0.0, weights)))
        return rows

    def _dense(self, weights: Weights) -> Floats:
        values = np.zeros(len(self._units))
        values[list(weights)] = [closest(weight) for weight in weights.values()]
        return values

    def root(self, free: Integers) -> Floats:
        """R, where RᵀR is the Hessian in these variables. Forming that would lose digits."""
        places = np.full(len(self._units), -1)
        places[free] = range(len(free))
        root = np.diag(np.sqrt(self._diagonal[free]))[self._diagonal[free] > 0]
        for block, m, weights in self._blocks:
            own = places[block.variables]
            kept = np.flatnonzero(own >= 0)
            rates = np.ldexp(self._units[block.variables], block.rows.matrix.exponents[:-1])
            for part in _roots(block, m, weights, kept) if len(kept) else ():
                check_time()
                rows = np.zeros((len(part), len(free)))
                rows[:, own[kept]] = part * rates[kept]
                root = np.vstack([root, rows])
                if len(root) > 2 * len(free):
                    root = np.asarray(np.linalg.qr(root, mode="r"))
        return root


def _floats(hessian: Affine) -> Floats:
    return np.ldexp(hessian.matrix.scaled, hessian.matrix.exponents)[:, :-1]


def _roots(block: Block, m: Floats, weights: Floats, kept: Integers) -> Iterator[Floats]:
    """A square root of the block's Hessian in some of its scaled columns, a part at a time."""
    formula, matrix = block.formula, block.rows.matrix.scaled[:, kept]
    if formula.hessian is not None:
        values, vectors = np.linalg.eigh(matrix.T @ _floats(formula.hessian) @ matrix)
        yield np.sqrt(weights[0] * np.abs(values))[:, None] * vectors.T
        return
    with precision(64), np.errstate(all="ignore"):
        if (curvature := formula.curvature(m)) is None:
            return
        roots = np.where(weights > 0, np.sqrt(weights * curvature[0]), 0.0)
    index, step = np.flatnonzero(roots), max(_BLOCK // len(kept), 2 * len(kept))
    if (q := curvature[1]) is not None and formula.is_rank_one:
        at = np.arange(len(m)) // formula.length, np.arange(len(m))
        part = sparse.csr_array((q * roots, at)) @ matrix
        yield dense(part)
        return
    if q is not None:
        # I − qqᵀ is the square of I − qqᵀ/(1 + √(1 − ‖q‖²)).
        q, runs = np.where(weights > 0, q, 0.0), np.arange(len(m)) // formula.length
        means = sparse.csr_array((q * roots, (runs, np.arange(len(m))))) @ matrix
        shares = q / (1 + np.sqrt(np.maximum(1 - np.bincount(runs, q * q), 0)))[runs]
    for chosen in np.split(index, range(step, len(index), step)):
        part = sparse.diags_array(roots[chosen]) @ matrix[chosen]
        if q is not None:
            part = part - sparse.diags_array(shares[chosen]) @ means[runs[chosen]]
        yield dense(part)


def at_limits(program: Program, point: Floats, reach: Floats) -> Any:
    """For each variable, whether it is within `reach` of a bound."""
    found = np.zeros(len(point), dtype=bool)
    for limits in (program.lower, program.upper):
        for j, limit in enumerate(limits):
            if limit is not None and abs(point[j] - closest(limit)) <= reach[j]:
                found[j] = True
    return found


def normals(pieces: Sequence[Linearization], active: Sequence[Floats], free: Integers) -> Floats:
    """The pieces' rows at a kink, and the active constraints' gradients, in the free variables."""
    held = stacked([piece.rows for piece in pieces], len(pieces[0].gradient))
    return np.vstack([held[:, free].toarray(), *(gradient[free] for gradient in active)])


def kinks_crossed(function: Function, first: Floats, second: Floats) -> int | None:
    """How many rows are on other sides of their kinks at the two points. None if there are none."""
    counts = []
    for term in function.terms:
        if term.atom.formula.has_kink:
            _, rows = term.atom.stated
            with precision(64):
                a, b = (rows.at(z[list(term.variables)]) for z in (first, second))
            moves = np.abs(a - b)
            is_clear = np.minimum(np.abs(a), np.abs(b)) > 1e-3 * moves
            counts.append(np.count_nonzero((np.sign(a) != np.sign(b)) & is_clear))
    return int(sum(counts)) if counts else None
