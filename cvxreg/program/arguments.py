"""The affine argument of an atom, as the exact rows of a term."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from scipy import sparse

from ..arithmetic import vectors
from ..arithmetic.factored import Factored
from ..arithmetic.matrix import ExactMatrix
from ..arithmetic.real import Number, Real, closest, is_plain_zero, sign, terms_of
from ..arithmetic.rounding import ONE, ZERO, Integers, exponent, power_of_two
from ..arithmetic.vectors import Exact
from ..errors import InputError
from ..limits.memory import require_memory
from .atom import Atom
from .combination import CONSTANT, FEW, VARIABLES, Combination, Entries, Product
from .formula import Formula
from .function import Function, Term
from .stretched import Stretched

#: Each product that is joined to others takes a pass over all the rows.
_MOST_PRODUCTS = 100
_NOTHING = Entries(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


class Rows(NamedTuple):
    """An argument as A·z − c, where z holds the `variables`. See `Atom` for the other two."""

    matrix: ExactMatrix
    variables: Sequence[int]
    remainders: Exact | None = None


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
    if formula.is_stretchable and (found := _irrational_factor(argument)) is not None:
        formula, argument = Stretched(formula, found[0]), found[1]
    if formula.has_kink and not formula.is_constraint:
        scale, argument = common_factor(argument)
        first = first * scale
    factor, argument = common_factor(argument) if formula.is_stretchable else (ONE, argument)
    # The rows take the power of two in the factor, so that they keep the size that h gives them.
    shift = exponent(factor) - 1
    matrix, variables, remainders = matrix_of(argument)
    if shift:
        matrix, factor = matrix.shifted(shift), factor * power_of_two(-shift)
        remainders = None if remainders is None else remainders * power_of_two(shift)
    formula = formula if factor == 1 else Stretched(formula, factor)
    return Function(terms=(Term(first, Atom(formula, matrix, column, remainders), variables),))


def rational_only(values: Exact) -> Exact:
    if not vectors.are_rational(values):
        raise InputError(
            "a constant that is not rational, such as cp.sqrt(2), may scale a whole term or be "
            "added to its argument, but may not multiply a variable inside this atom; "
            "give it as a float"
        )
    return values


def lone_variables(argument: Combination) -> tuple[list[int], list[Number], list[Number]] | None:
    """j, a and b if each entry is written as a·zⱼ + b, where a may be zero."""
    entries = argument.tidy.get(VARIABLES, _NOTHING)
    if argument.has_products or len(entries.starts) < len(entries.rows):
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
    scales = np.ones(argument.size)
    if vectors.are_signs(entries.values):
        return scales, argument
    leading = entries.take(entries.starts)
    if vectors.are_signs(leading.values) or not (products or entries.values.dtype == object):
        return scales, argument
    scales = vectors.objects(scales) if leading.values.dtype == object else scales
    scales[leading.rows] = np.abs(rational_only(leading.values))
    return scales, argument.times(vectors.reciprocal(scales))


def common_factor(argument: Combination) -> tuple[fmpq, Combination]:
    """A positive number that multiplies all of a large matrix, or 1; and the argument over it."""
    for source, (_, _, values) in argument.tidy.items():
        if isinstance(source, Product) and _is_large(argument) and vectors.are_rational(values):
            sizes = np.abs(values)
            if (sizes == sizes[0]).all():
                (factor,) = vectors.numbers(sizes[:1])
                inverse = vectors.filled(argument.size, 1 / factor)
                return factor, argument if factor == 1 else argument.times(inverse)
    return ONE, argument


def _irrational_factor(argument: Combination) -> tuple[Number, Combination] | None:
    """A positive number, as log(2) is in 2ᵐ, that leaves rational factors once taken out."""
    parts = argument.tidy
    first = next((x for each in parts.values() for x in each.values[:1]), None)
    if not isinstance(first, Real):
        return None
    first = first * sign(first)
    monomial, own = next(iter(terms_of(first).items()))
    divided = {}
    for source, entries in parts.items():
        values = vectors.numbers(entries.values)
        ratios = [terms_of(x).get(monomial, ZERO) / own for x in values]
        if not all(
            is_plain_zero(x - first * ratio) for x, ratio in zip(values, ratios, strict=True)
        ):
            return None
        divided[source] = entries._replace(values=vectors.vector(ratios))
    return first, Combination(argument.size, divided)


def _is_large(argument: Combination) -> bool:
    """Whether its matrix would be slow in rationals."""
    width = sum(s.matrix.shape[1] for s in argument.tidy if isinstance(s, Product))
    width += len(np.unique(argument.tidy.get(VARIABLES, _NOTHING).places))
    return argument.size * width > FEW


def matrix_of(argument: Combination, may_round: bool = True) -> Rows:
    may_round = may_round and _is_large(argument)
    plain = {s: e for s in argument.tidy if (e := _plain_variables(argument, s)) is not None}
    for source, entries in plain.items():
        if found := _from_product(argument, source, entries, may_round):
            return found
    is_several = 1 < len(plain) <= _MOST_PRODUCTS and _is_large(argument)
    found = _from_products(argument, plain, may_round) if is_several else None
    return found or _from_entries(argument.expanded(), may_round)


def _plain_variables(argument: Combination, source: Any) -> Entries | None:
    """Those of a product, if each has a column to itself, and no entry has two of its rows."""
    if not isinstance(source, Product) or source.argument.tidy.keys() - {CONSTANT, VARIABLES}:
        return None
    outer, inner = argument.tidy[source], source.argument.tidy
    plain = inner.get(VARIABLES, _NOTHING)
    is_plain = all(len(each.starts) == len(each.rows) for each in (outer, plain))
    is_plain &= all(vectors.are_rational(each.values) for each in (outer, *inner.values()))
    return plain if is_plain and np.diff(np.sort(plain.places)).all() else None


def _without_variables(argument: Combination, products: Collection[Product]) -> Combination:
    """Without those of these products, multiplied out."""
    parts = {s: e for s, e in argument.tidy.items() if s not in products}
    for product in products:
        fixed = product.argument.constants()
        if used := np.flatnonzero(vectors.are_non_zero(fixed)).tolist():
            offsets = Product(product.matrix.columns(used), Combination.constant(fixed[used]))
            parts[offsets] = argument.tidy[product]
    return Combination(argument.size, parts)


def _from_product(
    argument: Combination, product: Product, plain: Entries, may_round: bool
) -> Rows | None:
    """Where each entry is a multiple of a row of one matrix, plus other things."""
    (rows, places, factors), matrix = argument.tidy[product], product.matrix
    if len(rows) < argument.size:
        return None
    is_bare = vectors.are_signs(factors) and plain.values.dtype != object
    is_bare = is_bare and (plain.values == 1).all()
    if not is_bare and (matrix.is_sparse or matrix.is_rounded or not _is_large(argument)):
        return None
    if not np.array_equal(places, np.arange(matrix.shape[0])):
        matrix = matrix.rows(places)
    last, fixed = matrix.shape[1] - 1, product.argument.constants()
    is_whole = is_bare and np.array_equal(plain.rows, np.arange(last)) and len(argument.tidy) == 1
    if is_whole and (factors == 1).all() and not fixed[:last].any() and fixed[last] == -1:
        return Rows(matrix, tuple(plain.places.tolist()))

    rest = _without_variables(argument, [product]).times(vectors.reciprocal(factors))
    beside, variables, remainders = _from_entries(rest.expanded(), may_round)
    if not set(variables).isdisjoint(plain.places.tolist()) or (beside.is_rounded and not is_bare):
        return None
    whole: Any = matrix.beside(plain.rows, beside, factors if is_bare else np.ones(len(rows)))
    if not is_bare:
        right = vectors.joined([plain.values, np.ones(beside.shape[1])])
        whole = Factored.of(whole, factors, right)
    remainders = None if remainders is None else remainders * vectors.objects(factors)
    return whole and Rows(whole, (*plain.places.tolist(), *variables), remainders)


def _from_products(
    argument: Combination, products: dict[Product, Entries], may_round: bool
) -> Rows | None:
    """Where each entry has ± a row of some of these, as the margins of several classes do."""
    factors = [each.values for s, e in products.items() for each in (e, argument.tidy[s])]
    if any(s.matrix.is_rounded for s in products) or not all(map(vectors.are_signs, factors)):
        return None
    rest = _without_variables(argument, products).expanded()
    beside, others, remainders = _from_entries(rest, may_round)
    variables = np.concatenate([*(plain.places for plain in products.values()), others]).astype(int)
    if beside.is_rounded or len(np.unique(variables)) < len(variables):
        return None
    blocks, count = [], sum(len(argument.tidy[product].rows) for product in products)
    entries = count * max(s.matrix.scaled.size // s.matrix.shape[0] for s in products)
    require_memory(64 * entries, f"multiplying out a product to {entries:,} entries")
    for product, plain in products.items():
        (rows, places, signs), matrix = argument.tidy[product], product.matrix
        part = matrix.floats()[:, plain.rows] * plain.values
        part = sparse.csr_array(part) if 4 * count < len(products) * argument.size else part
        chosen = sparse.csr_array((signs, (rows, places)), (argument.size, part.shape[0]))
        blocks.append(chosen @ part)  # No row has two terms, so this rounds nothing.
    whole, order = ExactMatrix.stack([*blocks, beside.floats()]), np.argsort(variables)
    if whole.is_sparse:  # Its Gram matrix is quicker with the variables in their own order.
        index, variables = np.append(order, len(order)), variables[order]
        whole = ExactMatrix(whole.scaled[:, index], whole.exponents[index])
    return Rows(whole, tuple(variables.tolist()), remainders)


def _from_entries(argument: Combination, may_round: bool) -> Rows:
    entries, size = argument.tidy.get(VARIABLES, _NOTHING), argument.size
    variables, columns = np.unique(entries.places, return_inverse=True)
    block = _block(entries.rows, columns, rational_only(entries.values), (size, len(variables)))
    levels, remainders = -argument.constants(), None
    if not vectors.are_rational(levels):
        nearest = np.nan_to_num(np.array(list(map(closest, levels))))
        levels, remainders = nearest, levels - vectors.objects(nearest)
    elif may_round and levels.dtype == object:
        # Only in the normal range is the nearest float within a relative error.
        nearest = vectors.nearest_floats(levels)
        is_normal = np.isfinite(nearest) & (np.abs(nearest) > 2.0**-1022)
        if (levels[~is_normal] == 0).all():
            levels, remainders = nearest, levels - vectors.objects(nearest)
    last = levels[:, None]
    matrix = ExactMatrix.stack([block, last] if len(variables) else [last])
    return Rows(matrix, tuple(variables.tolist()), remainders)


def _block(rows: Integers, columns: Integers, values: Exact, shape: tuple[int, int]) -> Any:
    if values.dtype == object:
        values = vectors.vector(values)
    if values.dtype != object and shape[0] * shape[1] > max(10_000, 4 * len(values)):
        return sparse.csc_array((values, (rows, columns)), shape=shape)
    block = np.zeros(shape) if values.dtype != object else vectors.objects(np.zeros(shape))
    block[rows, columns] = values
    return block
