"""The affine argument of an atom, as the exact rows of a term."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..arithmetic import vectors
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.real import Number, terms_of
from ..arithmetic.rounding import ONE, Integers, power_of_two
from ..arithmetic.vectors import Exact
from ..errors import InputError
from .atom import Atom
from .combination import CONSTANT, VARIABLES, Combination, Entries, Product
from .formula import Formula
from .function import Function, Term

_NOTHING = Entries(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


def term_of(formula: Formula, argument: Combination, weights: Exact) -> Function:
    """The formula on these rows, with a positive weight for each."""
    first, column = ONE, None
    if weights.dtype != object and (weights == weights[0]).all():
        (first,) = vectors.numbers(weights[:1])
    elif weights.dtype == object and all(weight == weights[0] for weight in weights):
        first = weights[0]
    elif not vectors.are_rational(weights):
        alike: dict[Any, list[int]] = {}
        for row, weight in enumerate(weights):
            alike.setdefault(frozenset(terms_of(weight).items()), []).append(row)
        return Function.sum(
            term_of(formula, argument.take(np.array(rows)), weights[[rows[0]] * len(rows)])
            for rows in alike.values()
        )
    else:
        given = ExactMatrix.stack([weights[:, None]])
        first = power_of_two(given.exponents[0])
        column = ExactMatrix(given.scaled, 0 * given.exponents, given.rationals)
    matrix, variables = matrix_of(argument)
    return Function(terms=(Term(first, Atom(formula, matrix, column), variables),))


def rational_only(values: Exact) -> Exact:
    if not vectors.are_rational(values):
        raise InputError(
            "a square root of a constant may scale a whole term, but not its rows or its argument; "
            "give those as floats, as np.sqrt does"
        )
    return values


def lone_variables(argument: Combination) -> tuple[list[int], list[Number], list[Number]] | None:
    """j, a and b if each entry is written as a·zⱼ + b, where a may be zero."""
    entries = argument.tidy.get(VARIABLES, _NOTHING)
    if argument.has_products or (np.diff(entries.rows) == 0).any():
        return None
    variables = np.zeros(argument.size, dtype=int)
    variables[entries.rows] = entries.places
    factors = Combination(argument.size, {CONSTANT: entries._replace(places=0 * entries.places)})
    slopes, offsets = (vectors.numbers(x.constants()) for x in (factors, argument))
    return variables.tolist(), slopes, offsets


def without_scales(argument: Combination) -> tuple[Exact, Combination]:
    """Positive scales, and the entries divided by them, so that scaled data needs no rationals."""
    products = [entries for s, entries in argument.tidy.items() if isinstance(s, Product)]
    entries = products[0] if products else argument.tidy.get(VARIABLES, _NOTHING)
    leading = entries.take(np.flatnonzero(np.diff(entries.rows, prepend=-1)))
    scales = np.ones(argument.size)
    if vectors.are_signs(leading.values) or not (products or entries.values.dtype == object):
        return scales, argument
    scales = vectors.objects(scales) if leading.values.dtype == object else scales
    scales[leading.rows] = np.abs(rational_only(leading.values))
    return scales, argument.times(vectors.reciprocal(scales))


def matrix_of(argument: Combination) -> tuple[ExactMatrix, Sequence[int]]:
    """A and c, side by side, and the variables z such that the argument is A·z − c."""
    for source, entries in argument.tidy.items():
        if isinstance(source, Product) and (found := _from_product(argument, source, entries)):
            return found
    return _from_entries(argument.expanded())


def _from_product(
    argument: Combination, product: Product, entries: Entries
) -> tuple[ExactMatrix, Sequence[int]] | None:
    """Where each entry is ± a row of one matrix times plain variables, plus other things."""
    inner, size = product.argument.tidy, argument.size
    plain = inner.get(VARIABLES, _NOTHING)
    if not (
        np.array_equal(entries.rows, np.arange(size))
        and vectors.are_signs(entries.values)
        and inner.keys() <= {CONSTANT, VARIABLES}
        and vectors.are_signs(plain.values)
        and (plain.values == 1).all()
        and len(set(plain.rows.tolist())) == len(set(plain.places.tolist())) == len(plain.rows)
    ):
        return None
    matrix, signs, fixed = (
        product.matrix,
        entries.values,
        rational_only(product.argument.constants()),
    )
    if not np.array_equal(entries.places, np.arange(matrix.shape[0])):
        matrix = matrix.rows(entries.places)
    last = matrix.shape[1] - 1
    is_whole = np.array_equal(plain.rows, np.arange(last)) and len(argument.tidy) == 1
    if is_whole and (signs == 1).all() and not fixed[:last].any() and fixed[last] == -1:
        return matrix, tuple(plain.places.tolist())

    others = Combination(size, {s: e for s, e in argument.tidy.items() if s is not product})
    rest = others.times(signs)
    if len(used := np.flatnonzero(vectors.are_non_zero(fixed))):
        offsets = Product(matrix.columns(used.tolist()), Combination.constant(fixed[used]))
        rest += Combination.of(offsets, size)
    beside, variables = _from_entries(rest.expanded())
    if not set(variables).isdisjoint(plain.places.tolist()):
        return None
    return matrix.beside(plain.rows, beside, signs), (*plain.places.tolist(), *variables)


def _from_entries(argument: Combination) -> tuple[ExactMatrix, Sequence[int]]:
    entries, size = argument.tidy.get(VARIABLES, _NOTHING), argument.size
    variables, columns = np.unique(entries.places, return_inverse=True)
    block = _block(entries.rows, columns, rational_only(entries.values), (size, len(variables)))
    offsets = -rational_only(argument.constants())[:, None]
    matrix = ExactMatrix.stack([block, offsets] if len(variables) else [offsets])
    return matrix, tuple(variables.tolist())


def _block(rows: Integers, columns: Integers, values: Exact, shape: tuple[int, int]) -> Any:
    if values.dtype == object:
        values = vectors.vector(values)
    if values.dtype != object and shape[0] * shape[1] > max(10_000, 4 * len(values)):
        return sparse.csc_array((values, (rows, columns)), shape=shape)
    block = np.zeros(shape) if values.dtype != object else vectors.objects(np.zeros(shape))
    block[rows, columns] = values
    return block
