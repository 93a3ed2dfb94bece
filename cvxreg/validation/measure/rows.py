"""A program as tables of rows aᵀz − c, in floats. The scale of an error rests on these alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from scipy import sparse

from ...arithmetic.real import approximate, closest
from ...arithmetic.rounding import Floats, ball_powers
from ...program.function import Function, Term
from ...program.gram import exact_gram_of, float_gram_of
from ...program.program import Program
from .linearization import no_rows, stacked


class Rows(NamedTuple):
    """Rows that all grow with the same power of z, so that their sizes can be compared."""

    matrix: Any
    offsets: Floats
    #: Each row counts as if it were multiplied by its factor.
    factors: Floats
    #: False for a row of a penalty, which has nothing to fit.
    is_data: Any
    #: That power; or 0 for margins that have no unit, as in a logistic loss.
    degree: int = 1
    is_constraint: bool = False

    def take(self, is_kept: Any) -> Rows:
        if is_kept.all():
            return self
        matrix = self.matrix[is_kept] if is_kept.any() else no_rows(self.matrix.shape[1])
        offsets, factors, is_data = (part[is_kept] for part in self[1:4])
        return self._replace(matrix=matrix, offsets=offsets, factors=factors, is_data=is_data)


def tables_of(program: Program, count: int, declared: Sequence[int]) -> list[Rows]:
    """In the first `count` variables, with the tables that hold data first.

    `declared` are the variables that were written as intercepts are. They settle what the numbers
    leave open, as where each row was multiplied by its label or its weight.
    """
    curved = Function.sum(c.function for c in program.constraints if not c.function.is_linear)
    limits = _linear(program, count, declared), *_pooled(curved, program.size, declared)
    tables = _pooled(program.cost, program.size, declared)
    tables += [each._replace(is_constraint=True) for each in limits]
    if count < program.size:
        tables = [each._replace(matrix=each.matrix[:, :count]) for each in tables]
    return sorted(tables, key=lambda each: not each.is_data.any())


def _linear(program: Program, count: int, declared: Sequence[int]) -> Rows:
    """The linear constraints. Each counts alike, whatever number it was multiplied by."""
    lines = [
        each for each in program.constraints if each.function.linear and each.function.is_linear
    ]
    rows = [each.function.linear for each in lines]
    entries = [[closest(x) for x in row.values()] for row in rows]
    starts, places = np.cumsum([0, *map(len, rows)]), np.fromiter(chain(*rows), int)
    shape = len(rows), program.size
    matrix = sparse.csr_array((np.fromiter(chain(*entries), float), places, starts), shape)
    limits = np.array([closest(each.lower if each.upper is None else each.upper) for each in lines])
    factors = 1 / np.array([max(map(abs, row)) for row in entries])
    # A variable that bounds every residual is in every row too, and is no intercept.
    candidates = np.setdiff1d(range(count), list(program.cost.linear))
    return _oriented(Rows(matrix, limits, factors, np.diff(starts) > 1), candidates, declared, 0.5)


def _pooled(function: Function, size: int, declared: Sequence[int]) -> list[Rows]:
    """One table for each degree, however the terms are split up."""
    found, tables = list(_pieces(function, size, declared)), []
    for degree in sorted({rows.degree for rows in found}):
        alike = [rows[:4] for rows in found if rows.degree == degree]
        matrices, *vectors = zip(*alike, strict=True)
        offsets, factors, is_data = map(np.concatenate, vectors)
        rows = Rows(stacked(matrices, size), offsets, factors, is_data, degree)
        # Terms of one row each show their intercept only when they are together.
        is_split = sum(each[3].any() for each in alike) > 1
        tables.append(_oriented(rows, np.array(declared, int), declared) if is_split else rows)
    return tables


def _pieces(function: Function, size: int, declared: Sequence[int]) -> Iterator[Rows]:
    # These are balls, since a square's weight can overflow where its root does not.
    linear, absolute, square = parts = np.full((3, size), arb(0))
    for row, weights in zip(parts, function.parts, strict=True):
        row[list(weights)] = list(map(approximate, weights.values()))
    is_held, is_fitted = np.zeros((2, size), dtype=bool)
    for term in function.terms:
        atom, places = term.atom, list(term.variables)
        gram = None if atom.formula.hessian is None else float_gram_of(atom)
        k = None if gram is None else _hidden_intercept(gram, places, declared)
        if gram is None or k is not None:
            rows = _oriented(_rows_of(term, size, k), np.array(places, int), declared)
            is_held[places] = True
            is_fitted[places] |= rows.is_data.any()
            yield rows
        else:  # Of a quadratic form, only the diagonal says how large a variable's effect is.
            weight, scales = approximate(term.weight), ball_powers(atom.rounded.exponents)
            square[places] += (gram.diagonal() * scales**2)[:-1] * weight
            linear[places] -= 2 * (gram[-1] * scales)[:-1] * scales[-1] * weight
    roots, centres = np.sqrt(square).astype(float), np.zeros(size)
    # The reader multiplies (z − c)² out, which leaves c in the linear part.
    is_centred = (roots > 0) & ~is_fitted
    centres[is_centred] = -linear[is_centred] / (2 * square[is_centred])
    slopes = np.maximum(absolute.astype(float), np.abs(linear.astype(float)))
    slopes = np.where(is_held | (roots > 0), absolute.astype(float), slopes)
    for degree, factors, offsets in ((1, slopes, np.zeros(size)), (2, roots, centres)):
        at, is_data = np.flatnonzero(factors > 0), ~is_fitted & offsets.any()
        unit_rows = np.ones(len(at)), at, np.arange(len(at) + 1)
        matrix = sparse.csr_array(unit_rows, (len(at), size)) if len(at) else no_rows(size)
        yield Rows(matrix, offsets[at], factors[at], is_data[at], degree)


def _hidden_intercept(gram: Floats, variables: list[int], declared: Sequence[int]) -> int | None:
    """Its place in a quadratic form: of several, the one that accounts for most of the offsets."""
    places = [k for k, j in enumerate(variables) if j in declared and gram[k, k]]
    shares = {k: gram[k, -1] ** 2 / (gram[k, k] * gram[-1, -1]) for k in places}
    found = [k for k in places if len(declared) == 1 or shares[k] > 0.5]
    return max(found, key=shares.__getitem__, default=None)


def _rows_of(term: Term, size: int, k: int | None) -> Rows:
    """`k` is the intercept's place in a quadratic form."""
    atom, places = term.atom, np.array(term.variables, int)
    weights: Any = closest(term.weight)
    if k is None:
        whole = sparse.csr_array(atom.rounded.floats())
        whole.eliminate_zeros()
        weights *= 1.0 if atom.float_weights is None else atom.float_weights
    else:  # Two rows, at each column's mean ± its deviation, have the sums that matter here.
        gram = exact_gram_of(atom)
        means = [gram[j, k] / gram[k, k] for j in range(len(places) + 1)]
        spreads = [arb(gram[j, j] / gram[k, k] - m * m).sqrt() for j, m in enumerate(means)]
        pair = np.array(list(map(float, means))) + np.outer([1, -1], list(map(float, spreads)))
        whole = sparse.csr_array(np.ldexp(pair, atom.rounded.exponents))
        weights *= float(gram[k, k]) / 2
    block, offsets = whole[:, :-1], whole[:, [-1]].toarray()[:, 0]
    matrix = sparse.csr_array(
        (block.data, places[block.indices], block.indptr), (len(offsets), size)
    )
    formula = atom.formula
    degree = formula.degree or int(not formula.vanishes_below)  # Just an exponent has no unit.
    factors = np.broadcast_to(weights if degree == 1 else np.sqrt(weights), len(offsets))
    is_data = np.full(len(offsets), offsets.any() or not formula.degree)
    if formula.is_rank_one:  # The second row of each run is a scale, which is fitted to nothing.
        is_data[1::2] = formula.edges != (1,)
    return Rows(matrix, offsets, factors, is_data, degree)


def _oriented(rows: Rows, candidates: Any, declared: Sequence[int], share: float = 1.0) -> Rows:
    """With each row divided by the intercept's entry, which a label or a weight may have scaled.

    It must be in this share of the rows, and those are then the data.
    """
    if np.count_nonzero(rows.is_data) < 2 or not len(candidates):
        return rows
    columns, best = sparse.csc_array(rows.matrix), None
    counts = np.diff(columns.indptr)
    for j in candidates[counts[candidates] >= share * rows.is_data.sum()]:
        run = slice(*columns.indptr[j : j + 2])
        entries, index = columns.data[run], columns.indices[run]
        entries, index = entries[rows.is_data[index]], index[rows.is_data[index]]
        offsets = rows.offsets[index]
        if len(index) < share * rows.is_data.sum() or np.count_nonzero(counts) < 2:
            continue
        # Entries that differ are a feature's, unless their signs follow the labels or y itself.
        follows_y = offsets.all() and not np.ptp(np.sign(offsets) * np.sign(entries))
        is_sign, is_label = (not np.ptp(np.abs(each)) for each in (entries, offsets))
        is_scaled = (is_sign and (is_label or follows_y)) or (j in declared and follows_y)
        rank = not np.ptp(entries), list(declared) == [j], is_scaled
        if not any(rank):
            continue
        likeness = abs(offsets @ (entries / np.hypot.reduce(np.abs(entries))))
        if best is None or (len(index), rank, likeness) > best[0]:
            best = (len(index), rank, likeness), index, entries
    if best is None:
        return rows
    divisors, is_data = np.ones(len(rows.offsets)), np.zeros(len(rows.offsets), dtype=bool)
    divisors[best[1]], is_data[best[1]] = best[2], True
    if (divisors == 1).all():
        return rows._replace(is_data=is_data)
    matrix = rows.matrix.copy()
    matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
    factors = rows.factors * np.abs(divisors)
    return Rows(matrix, rows.offsets / divisors, factors, is_data, rows.degree)
