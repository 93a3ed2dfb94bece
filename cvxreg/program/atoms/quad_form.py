"""mᵀPm for a semidefinite P: a sum of squares of which only the Gram matrix is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from flint import fmpq, fmpq_mat

from ...arithmetic import vectors
from ...arithmetic.affine import Affine
from ...arithmetic.definite import is_semidefinite
from ...arithmetic.matrix import ExactMatrix
from ...arithmetic.read_only import cached_array
from ...arithmetic.real import sign
from ...arithmetic.rounding import ONE, Floats, exponent, nearest_float, power_of_two
from .. import formulas
from ..arguments import matrix_of, rational_only
from ..atom import Rows
from ..combination import Combination, Outputs
from ..function import Function, Term
from ..rule import Context, Rule, indices, refusal
from .square import Squares, squares


@dataclass(frozen=True, eq=False)
class GramSquares(Squares):
    """`whole` is the scaled Gram matrix. The rows are empty, and give just the scales."""

    whole: fmpq_mat

    @cached_property
    def stated(self) -> tuple[formulas.Formula, Affine]:
        """The rows are the scaled variables, and last −1."""
        exponents = np.append(self.exponents + self.unit, self.unit)
        rows = ExactMatrix(np.eye(self.size + 1), exponents)
        return formulas.QuadForm(tuple(map(tuple, self.gram.tolist()))), Affine(rows)

    @property
    def has_rows(self) -> bool:
        return False

    @property
    def rows(self) -> int:
        return self.whole.nrows()

    @cached_property
    def has_offset(self) -> bool:
        return bool(self.whole[self.rows - 1, self.rows - 1])

    @cached_property
    def gram(self) -> fmpq_mat:
        kept = self._with_offset
        return fmpq_mat([[self.whole[j, k] for k in kept] for j in kept])

    @cached_array
    def float_gram(self) -> Floats:
        return np.array([list(map(nearest_float, row)) for row in self.gram.tolist()])

    def _whole_gram(self) -> None:
        return None

    def _gram_times(self, v: list[int], shared: Any) -> tuple[list[Any], int]:
        integers, denominator = (self.gram * fmpq_mat(len(v), 1, v)).numer_denom()
        return integers.entries(), denominator

    def moves(self, direction: Sequence[fmpq]) -> bool:
        v = [d * power_of_two(e) for d, e in zip(direction, self.exponents, strict=True)]
        return any((self.gram * fmpq_mat(self.size + 1, 1, [*v, 0])).entries())


def _scaled(gram: fmpq_mat, diagonal: int) -> tuple[fmpq_mat, Any]:
    """Scaled by powers of two until its diagonal is just below this; and their exponents."""
    size = gram.nrows()
    units = [(exponent(gram[j, j] / diagonal) + 1) // 2 for j in range(size)]
    scales = np.array([power_of_two(-unit) for unit in units], dtype=object)
    entries = np.array(gram.entries(), dtype=object).reshape(size, size) * scales * scales[:, None]
    return fmpq_mat(size, size, entries.ravel().tolist()), np.array(units, dtype=np.int64)


def _read(node: Any, reader: Context) -> Combination:
    size = node.args[0].size
    entries = rational_only(reader.constant(node.args[1]))
    argument, diagonal = reader.affine(node), np.diag(indices((size, size)))
    # A semidefinite matrix has the sign of its diagonal. CVXPY's own test has some slack.
    signs = set(map(sign, vectors.numbers(entries[diagonal])))
    if (-1 in signs and node.is_nonneg()) or (1 in signs and node.is_nonpos()):
        reader.misjudged(node)
    if vectors.are_non_zero(entries).sum() == vectors.are_non_zero(entries[diagonal]).sum():
        return squares(argument).times(entries[diagonal]).totals(indices((1, size)))

    given = fmpq_mat(size, size, vectors.numbers(entries))
    side = -ONE if -1 in signs else ONE
    middle = (given + given.transpose()) * (side / 2)
    if not is_semidefinite(middle):
        raise refusal(
            node,
            "taken exactly, its matrix is not semidefinite, as happens to a rank-deficient "
            "A.T @ A in floats. Write it as sum_squares(A @ x)",
        )
    matrix, variables = matrix_of(argument)
    rows = fmpq_mat(*matrix.shape, matrix.entries().ravel().tolist())
    gram, units = _scaled(rows.transpose() * middle * rows, matrix.shape[1])
    data = Rows(ExactMatrix(np.zeros((0, len(units))), units))
    form = Function(terms=(Term(side, GramSquares.of(data, gram), variables),))
    return Combination.of(Outputs.of(form), 1)


RULES: dict[type, Rule] = {QuadForm: _read}
