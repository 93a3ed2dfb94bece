"""How a table's columns become a model's: dummies, then monomials, then transforms."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from ..arithmetic.matrix import dense
from ..display import counted, quoted
from ..errors import InputError
from ..inputs.columns import ColumnNames, positions
from ..inputs.features import check_degree, monomial_name, monomials_of, polynomial_features
from .categories import Variable, level_places
from .columns import Rounding, as_vector
from .table import Table
from .transforms import Transform

#: A fit of p columns can need several p × p matrices, so a slip in the degree is stopped early.
MAX_MONOMIALS = 10_000
MAX_ENTRIES = 200_000_000
#: The key of a design in a saved solution's recipe.
SAVED_AS = "cvxreg design"


@dataclass(frozen=True)
class Design:
    features: list[Variable]
    degree: int
    bias: bool
    #: Whether powers are left unrounded.
    exact_input: bool
    add: list[Transform] = field(default_factory=list, kw_only=True)
    #: Whether a category's first level gets a dummy too.
    keep_levels: bool = field(default=False, kw_only=True)

    def to_json(self) -> dict[str, Any]:
        return {SAVED_AS: msgspec.to_builtins(self)}

    @property
    def inputs(self) -> list[Variable]:
        """The table's columns that it reads."""
        return [*self.features, *(Variable(each.column) for each in self.add)]

    @property
    def drops_missing(self) -> bool:
        return False

    def _reading(self, table: Table, columns: list[int]) -> tuple[str | None, Rounding]:
        """The decimal mark of these columns, or None to detect it, and how numbers are taken."""
        return None, "stored"

    def usable(self, table: Table, variables: Sequence[Variable]) -> Table:
        """The rows that have these variables, which are matched by name, in any order."""
        marks = {position(table, each): each.missing for each in variables}
        return table.complete(marks, self.drops_missing)

    def values(self, table: Table, variables: Sequence[Variable]) -> dict[str, Any]:
        """By name: each variable's numbers, or each row's place among its levels."""
        numeric = {each.name: position(table, each) for each in variables if each.levels is None}
        columns = list(numeric.values())
        numbers = table.numbers(columns, *self._reading(table, columns))
        return dict(zip(numeric, numbers, strict=True)) | {
            each.name: level_places(table, position(table, each), each.levels)
            for each in variables
            if each.levels is not None
        }

    @cached_property
    def _factors(self) -> list[tuple[str, Variable, int | None]]:
        """The columns before any powers: the name, the feature, and a dummy's level."""
        found: list[tuple[str, Variable, int | None]] = []
        for each in self.features:
            if each.levels is None:
                found.append((each.name, each, None))
            for k in range(not self.keep_levels, len(each.levels or ())):
                found.append((f"{each.name}={(each.levels or ())[k]}", each, k))
        return found

    @cached_property
    def _monomials(self) -> list[tuple[int, ...]]:
        """Those that are of use: a dummy's square is itself, and two of a category give zero."""

        def is_useful(monomial: tuple[int, ...]) -> bool:
            owners = [self._factors[j][1] for j in monomial]
            categories = [each.name for each in owners if each.levels is not None]
            return len(set(categories)) == len(categories)

        return list(filter(is_useful, monomials_of(len(self._factors), self.degree, self.bias)))

    @property
    def names(self) -> ColumnNames:
        factors = [name for name, _, _ in self._factors]
        powers = (monomial_name(monomial, factors) for monomial in self._monomials)
        return ColumnNames([*powers, *map(str, self.add)], self)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The names of the columns of each term, such as a category or its product with x."""
        found: dict[str, list[str]] = {}
        owners = [each.name for _, each, _ in self._factors]
        terms = [monomial_name(monomial, owners) for monomial in self._monomials]
        for term, name in zip([*terms, *map(str, self.add)], self.names, strict=True):
            found.setdefault(term, []).append(name)
        return found

    def matrix(self, table: Table, values: dict[str, Any] | None = None) -> Any:
        """X, for `usable` rows. It is sparse if the table is, and there are no powers."""
        rows = len(table.rows)
        values = self.values(table, self.inputs) if values is None else values
        if not self._factors and not self.add:
            raise InputError(f"{table.source} has no column to predict from")
        is_sparse = self.degree == 1 and any(sparse.issparse(values[x.name]) for x in self.features)
        self._check_size(0 if is_sparse else rows, "degree" if table.is_frame else "--degree")
        for name, times in Counter(self.names).items():
            if times > 1:
                raise InputError(f"two of the model's columns would be {quoted(name)}; rename one")
        columns = [
            values[each.name] if level is None else 1.0 * (values[each.name] == level)
            for _, each, level in self._factors
        ]
        if self.degree != 1 and columns:
            columns = self._powers(np.column_stack(list(map(as_vector, columns))))
        elif self.bias:
            columns.insert(0, np.ones(rows))
        columns += [each.of(as_vector(values[each.column]), table) for each in self.add]
        if is_sparse:
            return sparse.hstack([sparse.csc_array(x.reshape(rows, 1)) for x in columns], "csc")
        return np.array(list(map(as_vector, columns))).T

    def select(self, X: Any, names: Sequence[str]) -> Any:
        """The columns of its matrix that a fit has, which may be fewer or in another order."""
        made = self.names
        return X if names == made else X[:, positions(names, made, "the fit")]

    def matrix_from(self, X: Any, other: Design) -> Any:
        """X, from that of a design which differs only in its degree, which is at least 1."""
        self._check_size(0 if self.degree == 1 else X.shape[0], "degree")
        added = list(range(X.shape[1] - len(self.add), X.shape[1]))
        if self.degree <= other.degree or not self._factors:
            return X[:, [*range(len(self._monomials)), *added]]
        X = dense(X)
        powers = self._powers(X[:, self.bias : self.bias + len(self._factors)])
        return np.column_stack([*powers, X[:, added]])

    def _powers(self, factors: Any) -> list[Any]:
        names = [name for name, _, _ in self._factors]
        powers = polynomial_features(
            factors, self.degree, bias=self.bias, exact=self.exact_input, names=names
        )
        useful, every = set(self._monomials), monomials_of(len(names), self.degree, self.bias)
        return list(itertools.compress(np.asarray(powers).T, (each in useful for each in every)))

    def _check_size(self, rows: int, option: str) -> None:
        inputs = len(self._factors)
        # The count only grows with the degree, so a huge one need not be counted out.
        columns = math.comb(inputs + min(max(self.degree, 0), MAX_MONOMIALS + 1), inputs) - 1
        if self.degree > 1 and (columns > MAX_MONOMIALS or not inputs):
            raise InputError(
                f"{option} {self.degree} in {counted(inputs, 'input')} makes more columns than "
                f"the limit, {MAX_MONOMIALS:,}, and could exhaust memory; lower the degree, or "
                "choose fewer features"
                if inputs
                else f"{option} needs a feature to take powers of"
            )
        check_degree(self.degree, self.bias)
        if rows * columns > MAX_ENTRIES:
            raise InputError(
                f"{columns:,} columns of {rows:,} rows are more entries than the limit, "
                f"{MAX_ENTRIES:,}; lower the {option}, or leave out a category with many levels"
            )


def position(table: Table, variable: Variable) -> int:
    return table.lookup.named(variable.name, "the fit needs a column")
