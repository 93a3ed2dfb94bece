"""A program as nothing but weighted atoms of exact rows. This is what a certificate speaks of."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from scipy import sparse

from ..arithmetic import vectors
from ..arithmetic.affine import Affine
from ..arithmetic.balls import Array, array, square_root
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.read_only import read_only
from ..arithmetic.real import Number, Real
from ..arithmetic.rounding import ONE, ZERO, power_of_two
from ..arithmetic.surds import as_surds
from ..errors import NotCertifiedError
from .formulas.base import Formula, Neighbourhood
from .formulas.piecewise import ABS, LINEAR, SQUARE, WALL
from .function import Function, squared_norm
from .program import Program


@dataclass(frozen=True, eq=False)
class Block:
    """An atom of the rows Az − c, where z holds `variables`. Row i weighs factorᵢ·√radicandᵢ."""

    formula: Formula
    variables: tuple[int, ...]
    rows: Affine
    factors: Array
    radicands: Array

    def __post_init__(self) -> None:
        read_only((self.factors, self.radicands))

    @property
    def weights(self) -> Array:
        """Rationals, or balls at the working precision."""
        if (self.radicands == 1).all():
            return self.factors
        return self.factors * array(map(square_root, self.radicands))

    def near(self, point: Array, radius: fmpq) -> Neighbourhood:
        return Neighbourhood(self.rows, self.rows.at(point[list(self.variables)]), radius)


#: A convex function, as the sum of its blocks.
Sum = tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class StandardForm:
    """Minimize `cost` subject to each of `constraints` being at most zero.

    Linear constraints are walls in the cost. Of many minimizers, the answer is where the first of
    `tie_breaks` is least, and then the next. Each of those is a sum of squares of single
    variables. The variables that they leave out are auxiliary, and no part of the answer.
    """

    size: int
    cost: Sum
    constraints: tuple[Sum, ...]
    tie_breaks: tuple[Sum, ...]

    @property
    def functions(self) -> tuple[Sum, ...]:
        return self.cost, *self.constraints, *self.tie_breaks

    def counted(self, levels: int | None = None) -> set[int]:
        """The variables of the first tie-breaks; by default, of all."""
        return {j for each in self.tie_breaks[:levels] for block in each for j in block.variables}


#: The non-zeros of a row a, and its c.
Row = tuple[Mapping[int, fmpq], fmpq]


class Inequality(NamedTuple):
    """excess ≤ 0, from the lower (-1) or upper (1) limit of a condition or of a variable."""

    excess: Function
    side: int
    condition: int | None = None
    variable: int | None = None


def inequalities(program: Program) -> tuple[list[Inequality], list[Inequality]]:
    """Those that are linear and rational, which become walls; and the others."""
    limits: list[Any] = [
        (Function({j: ONE}), lower, upper, None, j)
        for j, (lower, upper) in enumerate(zip(program.lower, program.upper, strict=True))
    ]
    for i, each in enumerate(program.conditions):
        # A budget of zero is a linear constraint, which unlike itself always has multipliers.
        held: list[Any] = [
            (Function({j: ONE}), ZERO, ZERO, None, j) for j in sorted(each.forced_zeros)
        ]
        limits += held or [(each.function, each.lower, each.upper, i, None)]
    walls: list[Inequality] = []
    others: list[Inequality] = []
    for function, lower, upper, condition, variable in limits:
        for side, limit in ((-1, lower), (1, upper)):
            if limit is not None:
                excess = (function + Function(constant=-limit)).times(side * ONE)
                numbers = [excess.constant, *excess.linear.values()]
                is_wall = excess.is_linear and not any(isinstance(x, Real) for x in numbers)
                (walls if is_wall else others).append(Inequality(excess, side, condition, variable))
    return walls, others


def standard_form(program: Program) -> StandardForm:
    walls, others = inequalities(program)
    rows: list[Any] = [((each.excess.linear, -each.excess.constant), ONE, ONE) for each in walls]
    return StandardForm(
        program.size,
        (*sum_of(program.cost), *_block(WALL, rows)),
        tuple(sum_of(each.excess) for each in others),
        tuple(sum_of(each) for each in program.tie_break if each.square),
    )


def sum_of_squares(variables: Sequence[int]) -> Sum:
    return sum_of(squared_norm(variables))


def sum_of(function: Function) -> Sum:
    blocks = []
    for weight, atom, variables in function.terms:
        formula, matrix = atom.stated()
        own = [ONE] * matrix.shape[0] if atom.data.weights is None else atom.data.exact_weights
        for factor, radicand in _positive_surds(weight) if len(own) else ():
            factors = array(own) * (factor * power_of_two(atom.data.weight_exponent))
            radicands = array([radicand] * len(own))
            blocks.append(Block(formula, tuple(variables), Affine(matrix), factors, radicands))

    for formula, part in ((SQUARE, function.square), (ABS, function.absolute)):
        rows = [(({j: ONE}, ZERO), *surd) for j, w in part.items() for surd in _positive_surds(w)]
        blocks += _block(formula, rows)

    # What is linear makes one row for each square root that occurs in it. The constant is at -1.
    linear: dict[fmpq, dict[int, fmpq]] = {}
    for j, weight in [*function.linear.items(), (-1, function.constant)]:
        for factor, radicand in _surds(weight):
            linear.setdefault(radicand, {})[j] = factor
    rows = [((row, -row.pop(-1, ZERO)), ONE, radicand) for radicand, row in linear.items()]
    return (*blocks, *_block(LINEAR, rows))


def _surds(number: Number) -> list[tuple[fmpq, fmpq]]:
    if (surds := as_surds(number)) is None:
        raise NotCertifiedError("a constant is neither rational nor a sum of square roots")
    return surds


def _positive_surds(weight: Number) -> list[tuple[fmpq, fmpq]]:
    if any(factor < 0 for factor, _ in _surds(weight)):
        raise NotCertifiedError("an atom's weight is a difference of square roots")
    return _surds(weight)


def _block(formula: Formula, weighted: Sequence[tuple[Row, fmpq, fmpq]]) -> Iterator[Block]:
    """Of these rows, each with its factor and its radicand, unless there are none."""
    if weighted:
        rows, factors, radicands = zip(*weighted, strict=True)
        variables = tuple(sorted({j for row, _ in rows for j in row}))
        yield Block(
            formula, variables, affine_of(rows, variables), array(factors), array(radicands)
        )


def affine_of(rows: Sequence[Row], variables: Sequence[int]) -> Affine:
    places = {j: k for k, j in enumerate([*variables, -1])}
    entries = [
        (i, places[j], entry) for i, (a, c) in enumerate(rows) for j, entry in [*a.items(), (-1, c)]
    ]
    down, across, values = zip(*entries, strict=True)
    exact, shape = vectors.vector(values), (len(rows), len(places))
    if exact.dtype != object:
        return Affine(ExactMatrix.stack([sparse.csc_array((exact, (down, across)), shape)]))
    matrix = np.full(shape, ZERO)
    matrix[down, across] = exact
    return Affine(ExactMatrix.stack([matrix]))
