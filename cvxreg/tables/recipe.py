"""How a file's columns become X, y and the weights. It is saved with a solution."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from ..display import counted, quoted, quoted_list
from ..errors import InputError
from ..model.features import polynomial_features
from ..model.losses.base import Loss
from ..model.losses.logistic import LogisticLoss
from ..model.losses.squared import SquaredLoss
from . import values
from .settings import ReaderOptions
from .table import Table, read_table

#: A fit of p columns can need several p × p matrices, so a slip in --degree is stopped early.
MAX_MONOMIALS = 10_000
MAX_ENTRIES = 200_000_000


@dataclass(frozen=True)
class Variable:
    """A column of the file."""

    name: str
    #: None for numbers. Each level but the first gets a dummy.
    levels: list[str] | None = None


class Arrays(NamedTuple):
    X: Any
    names: list[str]
    y: Any
    weights: Any


@dataclass(frozen=True)
class Recipe:
    target: Variable
    features: list[Variable]
    weight: str | None
    loss: str
    degree: int
    bias: bool
    intercept: bool
    exact_input: bool
    reader: ReaderOptions

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(saved: Any) -> Recipe:
        try:
            parts = {
                "target": Variable(**saved["target"]),
                "features": [Variable(**each) for each in saved["features"]],
                "reader": ReaderOptions(**saved["reader"]),
            }
            recipe = Recipe(**saved | parts)
            if recipe._is_well_formed():
                return recipe
        except (KeyError, TypeError):
            pass
        raise InputError("the saved feature recipe is damaged, or was not written by `cvxreg fit`")

    def _is_well_formed(self) -> bool:
        variables = [self.target, *self.features]
        texts = [text for each in variables for text in (each.name, *(each.levels or ()))]
        kinds = {"skip_rows": int, "no_header": bool, "drop_missing": bool}
        reader = [
            (getattr(self.reader, f.name), kinds.get(f.name, str)) for f in fields(self.reader)
        ]
        return (
            all(isinstance(text, str) for text in texts)
            and all(isinstance(each.levels, list | None) for each in variables)
            and all(value is None or isinstance(value, kind) for value, kind in reader)
            and all(
                isinstance(flag, bool) for flag in (self.bias, self.intercept, self.exact_input)
            )
            and isinstance(self.weight, str | None)
            and isinstance(self.degree, int)
            and self.loss in ("squared", "logistic")
        )

    def variables(self, *, fitting: bool) -> list[Variable]:
        """The features; then, for fitting, the target and any weight."""
        weight = [] if self.weight is None else [Variable(self.weight)]
        return [*self.features, self.target, *weight] if fitting else self.features

    def read(self, path: str, *, fitting: bool) -> Table:
        """The usable rows of another file. Its columns are matched by name, in any order."""
        variables = self.variables(fitting=fitting)
        table = read_table(path, self.reader, [each.name for each in variables])
        numeric = {_position(table, each): each.levels is None for each in variables}
        return values.complete_rows(table, numeric, self.reader.drop_missing)

    def arrays(self, table: Table, *, fitting: bool) -> Arrays:
        variables = self.variables(fitting=fitting)
        spots = [_position(table, each) for each in variables]
        numeric = [j for j, each in zip(spots, variables, strict=True) if each.levels is None]
        mark = values.mark_of(table, numeric, self.reader)
        columns = [
            values.numbers(table, j, mark, self.exact_input)
            if each.levels is None
            else values.level_numbers(table, j, each.levels)
            for j, each in zip(spots, variables, strict=True)
        ]
        count = len(self.features)
        X, names = self._design(columns[:count], len(table.rows))
        y, weights = [*columns[count:], None, None][:2]
        if weights is not None:
            for row in np.flatnonzero(weights < 0)[:1]:
                raise InputError(f"{table.place(spots[-1], int(row))}: the weight is negative")
        return Arrays(X, names, y, weights)

    def loss_of(self, table: Table) -> Loss:
        X, names, y, weights = self.arrays(table, fitting=True)
        shared = {"intercept": self.intercept, "sample_weight": weights, "names": names}
        if self.loss == "squared":
            return SquaredLoss(X, y, **shared)
        if self.target.levels is not None:
            labels = [self.target.levels[k] for k in y]
            both = self.target.levels if len(self.target.levels) == 2 else None
            return LogisticLoss(X, labels, classes=both, **shared)
        labels = [int(label) if label == int(label) else float(label) for label in y]
        if len(found := sorted(set(labels))) > 2:
            raise too_many_labels(self.target.name, [str(label) for label in found])
        return LogisticLoss(X, labels, **shared)

    def _design(self, columns: Sequence[Any], rows: int) -> tuple[Any, list[str]]:
        """Dummies, then monomials."""
        names: list[str] = []
        owners: list[int] = []
        for k, each in enumerate(self.features):
            dummies = [f"{each.name}={level}" for level in (each.levels or ())[1:]]
            names += [each.name] if each.levels is None else dummies
            owners += [k] * (len(names) - len(owners))
        if not names:
            raise InputError(f"there is no column to predict {quoted(self.target.name)} from")
        self._check_size(rows, len(names))
        blocks = [
            column if each.levels is None else 1.0 * (column[:, None] == range(1, len(each.levels)))
            for each, column in zip(self.features, columns, strict=True)
        ]
        X = np.column_stack(blocks)
        if self.degree != 1 or self.bias:
            X = polynomial_features(
                X, self.degree, bias=self.bias, exact=self.exact_input, names=names
            )
            if any(each.levels for each in self.features):
                X = X[:, self._useful_monomials(owners)]
            names = list(X.names or ())
        for name, times in Counter(names).items():
            if times > 1:
                raise InputError(f"two of the model's columns would be {quoted(name)}; rename one")
        return np.asarray(X), names

    def _check_size(self, rows: int, inputs: int) -> None:
        # The count only grows with the degree, so a huge one need not be counted out.
        columns = math.comb(inputs + min(max(self.degree, 0), MAX_MONOMIALS + 1), inputs) - 1
        if self.degree > 1 and columns > MAX_MONOMIALS:
            raise InputError(
                f"--degree {self.degree} in {counted(inputs, 'input')} makes more columns than "
                f"the limit, {MAX_MONOMIALS:,}, and could exhaust memory; lower the degree, or "
                "choose fewer --features"
            )
        if rows * columns > MAX_ENTRIES:
            raise InputError(
                f"{columns:,} columns of {rows:,} rows are more entries than the limit, "
                f"{MAX_ENTRIES:,}; lower the --degree, or --drop a category with many levels"
            )

    def _useful_monomials(self, owners: Sequence[int]) -> list[bool]:
        """A dummy's square is the dummy again, and two of one category multiply to zero."""
        useful = []
        for order in range(0 if self.bias else 1, self.degree + 1):
            for monomial in itertools.combinations_with_replacement(owners, order):
                categories = [k for k in monomial if self.features[k].levels]
                useful.append(len(set(categories)) == len(categories))
        return useful


def too_many_labels(target: str, labels: Sequence[str]) -> InputError:
    return InputError(
        f"--loss logistic takes two labels, but the target {quoted(target)} has "
        f"{len(labels):,}: {quoted_list(labels, 5)}"
    )


def _position(table: Table, variable: Variable) -> int:
    return table.lookup.named(variable.name, "the fit needs a column")
