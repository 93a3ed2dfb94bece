"""Polynomial features."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ..arithmetic.matrix import dense
from ..arithmetic.products import two_product
from ..arithmetic.rounding import ONE, nearest_float, rational
from ..errors import InputError
from .columns import ColumnNames, column_groups, column_names, design_of
from .numbers import exact_matrix, flag, given_names, is_whole

MAX_DEGREE = 1000
MAX_COLUMNS = 1_000_000
MAX_ENTRIES = 500_000_000
#: For rationals, counted as entries times degree, since their length grows with the degree.
MAX_EXACT_SIZE = 200_000_000


class Features(np.ndarray):
    """An array whose columns have `names`. Indexing keeps them; arithmetic gives plain arrays."""

    names: tuple[str, ...] | None = None

    def __getitem__(self, key: Any) -> Any:
        result = self.view(np.ndarray)[key]
        rows, columns = key if isinstance(key, tuple) and len(key) == 2 else (key, slice(None))
        by_axis = all(isinstance(k, slice) or np.ndim(k) == 1 for k in (rows, columns))
        if self.names is None or np.ndim(result) != 2 or not by_axis:
            return result
        names, design = np.array(self.names, dtype=object)[columns], design_of(self.names)
        return named(result, names if design is None else ColumnNames(names, design))

    @property
    def groups(self) -> list[list[int]]:
        """For `GroupNorm`: a category's dummies together, and each other column alone."""
        return list(column_groups(column_names(self.names, self.shape[1])).values())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def copy(self, order: Any = "C") -> Any:
        return named(np.array(self, order=order), self.names)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __reduce__(self) -> Any:
        return named, (np.array(self), self.names)


def named(array: Any, names: Any) -> Features:
    features = array.view(Features)
    features.names = names if names is None or isinstance(names, tuple) else tuple(names)
    return features


def monomials_of(count: int, degree: int, bias: bool) -> list[tuple[int, ...]]:
    """Each is the positions of its factors."""
    return [
        monomial
        for order in range(0 if bias else 1, degree + 1)
        for monomial in itertools.combinations_with_replacement(range(count), order)
    ]


def monomial_name(monomial: tuple[int, ...], names: Sequence[str]) -> str:
    powers = (names[j] + (f"^{n}" if n > 1 else "") for j, n in Counter(monomial).items())
    return "*".join(powers) if monomial else "1"


def polynomial_features(
    x: Any,
    degree: int,
    *,
    bias: bool = False,
    exact: bool = False,
    names: Sequence[str] | None = None,
) -> Features:
    """Make a column for each monomial of the inputs, up to a degree.

    The columns come in order of degree: x1, x2, x1^2, x1*x2, x2^2, and so on.

    Parameters
    ----------
    x : array or data frame of shape (n,) or (n, p)
        The inputs.
    degree : int
        The highest total degree.
    bias : bool, default False
        Whether to put a column of ones, named "1", first. Use it with `intercept=False`.
    exact : bool, default False
        Whether the entries are exact Fractions. Otherwise each is the float nearest its true value.
    names : list of str, optional
        The inputs' names. By default they are a frame's own, or x, or x1, x2, and so on.

    Returns
    -------
    array
        The columns, with their names in its attribute `names`.

    Examples
    --------
    >>> import cvxreg as cr
    >>> X = cr.polynomial_features([2, 3], 2, bias=True)
    >>> X.names, X.tolist()
    (('1', 'x', 'x^2'), [[1.0, 2.0, 4.0], [1.0, 3.0, 9.0]])
    """
    inputs = exact_matrix(x, "x")
    rows, count = inputs.shape
    _check_size(rows, count, degree, flag(bias, "bias"), flag(exact, "exact"))
    degree = int(degree)
    inputs = dense(inputs)
    default = ["x"] if count == 1 else [f"x{j + 1}" for j in range(count)]
    labels = column_names((given_names(x) or default) if names is None else names, count)
    monomials = monomials_of(count, degree, bias)
    titles = [monomial_name(monomial, labels) for monomial in monomials]
    if exact or inputs.dtype == object:
        convert = (lambda q: Fraction(int(q.p), int(q.q))) if exact else nearest_float
        table = [[convert(value) for value in _exact_row(row, monomials)] for row in inputs]
        values = np.array(table, dtype=object if exact else float)
    else:
        values = _nearest_monomials(inputs, monomials)
    if not exact:
        for row, column in np.argwhere(np.isinf(values))[:1]:
            raise InputError(
                f"{titles[column]} overflows float64 in row {row} of x; "
                "rescale x, lower the degree, or pass exact=True"
            )
    return named(values, titles)


def check_degree(degree: Any, bias: bool) -> None:
    if not is_whole(degree) or degree < 1 - bias:
        raise InputError(f"degree must be a whole number from {1 - bias} up, not {degree!r}")
    if degree > MAX_DEGREE:
        raise InputError(f"degree is {degree}; the limit is {MAX_DEGREE}")


def _check_size(rows: int, count: int, degree: Any, bias: bool, exact: bool) -> None:
    check_degree(degree, bias)
    columns = math.comb(count + int(degree), count) - 1 + bias
    too_long = exact and rows * columns * max(int(degree), 10) > MAX_EXACT_SIZE
    if columns > MAX_COLUMNS or rows * columns > MAX_ENTRIES or too_long:
        size = f"{columns:,}" if columns < 10**15 else f"over 10^{len(str(columns)) - 1}"
        raise InputError(
            f"degree {degree} in {count} inputs gives {size} columns of {rows:,} rows, "
            "which would exhaust memory; lower the degree or use fewer inputs"
        )


def _exact_row(row: Any, monomials: list[tuple[int, ...]]) -> list[Any]:
    factors = [rational(entry) for entry in row]
    known: dict[tuple[int, ...], Any] = {(): ONE}
    for monomial in filter(None, monomials):
        known[monomial] = known[monomial[:-1]] * factors[monomial[-1]]
    return [known[monomial] for monomial in monomials]


def _nearest_monomials(inputs: Any, monomials: list[tuple[int, ...]]) -> Any:
    """Correctly rounded, so that the features have the same bits on every machine.

    A monomial is carried as (high + low)·2^power. Each factor adds a relative error below 2⁻¹⁰⁴.
    The few entries that this leaves in doubt are computed in rationals.
    """
    values = np.ones((len(inputs), len(monomials)))
    fractions, powers = np.frexp(inputs.T)
    place = {monomial: k for k, monomial in enumerate(monomials)}
    ones = np.ones(len(inputs))
    pending: list[Any] = [((), ones, 0 * ones, 0)]
    while pending:
        parent, parent_high, parent_low, parent_power = pending.pop()
        for j in range(parent[-1] if parent else 0, inputs.shape[1]):
            monomial = (*parent, j)
            if monomial not in place:
                break
            product, error = two_product(parent_high, fractions[j])
            error = error + parent_low * fractions[j]
            high = product + error
            low = error - (high - product)
            high, shift = np.frexp(high)
            low, power = np.ldexp(low, -shift), parent_power + powers[j] + shift
            with np.errstate(over="ignore", under="ignore"):
                column = np.ldexp(high, power) + 0.0
            near_a_tie = high + low * (1 + 2.0**-30) != high
            for row in np.flatnonzero(near_a_tie | ((power < -1020) & (high != 0))):
                column[row] = nearest_float(math.prod(rational(inputs[row, k]) for k in monomial))
            values[:, place[monomial]] = column
            if (*monomial, j) in place:
                pending.append((monomial, high, low, power))
    return values
