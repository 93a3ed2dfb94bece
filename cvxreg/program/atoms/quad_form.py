"""mᵀPm for a positive semidefinite P, of one run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq, fmpq_mat
from scipy.linalg import lapack

from ...arithmetic import vectors
from ...arithmetic.affine import Affine
from ...arithmetic.balls import Array, run_sums
from ...arithmetic.definite import is_semidefinite
from ...arithmetic.matrix import ExactMatrix
from ...arithmetic.real import sign
from ...arithmetic.rounding import ONE, Floats, Integers, exponent, power_of_two, rational_matrix
from ...arithmetic.vectors import Exact
from ..arguments import matrix_of, rational_only
from ..atom import Atom
from ..combination import Combination, Outputs
from ..context import Context, Rule
from ..formula import Formula, Refuted
from ..function import Function, Term
from ..nodes import indices, not_affine, refusal
from .square import squares


@dataclass(frozen=True)
class QuadForm(Formula):
    matrix: tuple[tuple[fmpq, ...], ...]

    name, text, degree = "quad_form", "mᵀPm", 2

    @property
    def length(self) -> int:  # type: ignore[override]
        return len(self.matrix)

    def require_convex(self) -> None:
        if any(len(row) != self.length for row in self.matrix):
            raise Refuted("the matrix of a quad_form is not square")
        matrix = fmpq_mat(self.matrix)
        if matrix != matrix.transpose() or not is_semidefinite(matrix):
            raise Refuted("the matrix of a quad_form is not positive semidefinite")

    @cached_property
    def hessian(self) -> Affine:
        table = vectors.vector(2 * entry for row in self.matrix for entry in row)
        return Affine(
            ExactMatrix.stack([table.reshape(self.length, -1), np.zeros((self.length, 1))])
        )

    def h(self, m: Array) -> Array:
        return run_sums(m * self.slope(m), self.length) / 2

    def slope(self, m: Array) -> Array:
        return self.hessian.times(m)

    def bending(self, rows: Affine) -> Affine:
        return rows.mapped(np.array(self.matrix, dtype=object))

    def recession(self, rates: Array) -> Array | None:
        return None if (self.slope(rates) != 0).any() else self.h(rates)

    def is_bent_along(self, rows: Affine, rates: Array) -> bool:
        return False

    def expression(self, m: Any) -> Any:
        return cp.sum_squares(triangle(self.hessian.matrix.floats()[:, :-1] / 2) @ m)


def triangle(gram: Floats) -> Floats:
    """For the search: an R with RᵀR near a semidefinite matrix, by pivoted Cholesky."""
    factor, order, rank, _ = lapack.dpstrf(gram)
    return np.triu(factor)[: max(rank, 1), np.argsort(order)]


def _scaled(gram: fmpq_mat, diagonal: int) -> tuple[Array, Integers]:
    """Scaled by powers of two until its diagonal is just below this; and their exponents."""
    size = gram.nrows()
    units = [(exponent(gram[j, j] / diagonal) + 1) // 2 for j in range(size)]
    scales = np.array([power_of_two(-unit) for unit in units], dtype=object)
    entries = np.array(gram.entries(), dtype=object).reshape(size, size) * scales * scales[:, None]
    return entries, np.array(units, dtype=np.int64)


def _atom(gram: Array, units: Integers) -> Atom:
    """Its rows are the variables and last −1, each times 2 to its unit."""

    def narrow(places: Sequence[int]) -> Atom:
        kept = [*places, len(units) - 1]
        return _atom(gram[np.ix_(kept, kept)], units[kept])

    # Floats cannot hold a power of two beyond their range.
    ones = np.eye(len(units))
    rows = ExactMatrix(ones, units, vectors.objects(ones) if np.abs(units).max() > 1020 else None)
    return Atom(QuadForm(tuple(map(tuple, gram))), rows, narrow=narrow)


def _read(node: Any, reader: Context) -> Combination:
    size = node.args[0].size
    entries = rational_only(reader.constant(node.args[1]))
    argument, diagonal = reader.value(node.args[0]), np.diag(indices((size, size)))
    if not argument.is_affine:  # Its sign and its slopes depend on its matrix, so no bound serves.
        raise not_affine(node, node.args[0])
    # A semidefinite matrix has the sign of its diagonal. CVXPY's own test has some slack.
    signs = set(map(sign, vectors.numbers(entries[diagonal])))
    if (-1 in signs and node.is_nonneg()) or (1 in signs and node.is_nonpos()):
        reader.misjudged(node)
    side, table = -ONE if -1 in signs else ONE, entries.reshape(size, size)
    is_link = vectors.are_non_zero(entries).reshape(size, size) & ~np.eye(size, dtype=bool)
    if 4 * is_link.sum() < size * size and (found := _dominant(argument, table, is_link, side)):
        return found
    # Entries that no other is linked to need no place in the dense matrix.
    is_linked = is_link.any(axis=0) | is_link.any(axis=1)
    linked, lone = np.flatnonzero(is_linked), np.flatnonzero(~is_linked)
    found = _dense(node, argument.take(linked), table[np.ix_(linked, linked)], side)
    return found + _sum_of_squares(argument.take(lone), table[lone, lone]) if len(lone) else found


def _sum_of_squares(argument: Combination, weights: Exact) -> Combination:
    return squares(argument).times(weights).totals(indices((1, argument.size)))


def _dominant(argument: Combination, table: Exact, is_link: Any, side: fmpq) -> Combination | None:
    """As sparse squares, if the diagonal dominates, as it does in a graph's Laplacian.

    For any p, p·a·b is |p|/2 times (a ± b)² − a² − b², with the sign of p.
    """
    if not is_link.any():
        return _sum_of_squares(argument, table.diagonal())
    first, second = np.nonzero(np.triu(is_link | is_link.T))
    links = (vectors.objects(table[first, second]) + vectors.objects(table[second, first])) * side
    shares, own = np.abs(links) / 2, vectors.objects(table.diagonal()) * side
    for ends in (first, second):
        np.subtract.at(own, ends, shares)
    if (own < 0).any():
        return None
    pairs = argument.take(first) + argument.take(second).times(np.where(links < 0, -1.0, 1.0))
    weights, rests = vectors.vector(shares * side), vectors.vector(own * side)
    return _sum_of_squares(pairs, weights) + _sum_of_squares(argument, rests)


def _dense(node: Any, argument: Combination, table: Exact, side: fmpq) -> Combination:
    given = rational_matrix(vectors.objects(table))
    middle = (given + given.transpose()) * (side / 2)
    if not is_semidefinite(middle):
        raise refusal(
            node,
            "taken exactly, its matrix is not semidefinite, as happens to a rank-deficient "
            "A.T @ A in floats. Write it as sum_squares(A @ x)",
        )
    rational_only(argument.expanded().constants())
    matrix, variables, _ = matrix_of(argument, may_round=False)
    rows = rational_matrix(matrix.entries())
    gram, units = _scaled(rows.transpose() * middle * rows, matrix.shape[1])
    form = Function(terms=(Term(side, _atom(gram, units), variables),))
    return Combination.of(Outputs.of(form), 1)


RULES: dict[type, Rule] = {cp.QuadForm: _read}
