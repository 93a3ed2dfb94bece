"""How a file becomes a loss. It is saved with a solution."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from itertools import zip_longest
from typing import Any

import msgspec
import numpy as np

from ..display import counted, quoted, quoted_list
from ..errors import InputError
from ..inputs.features import named
from ..inputs.numbers import EntryError
from ..model.kinds import loss_named
from ..model.losses.base import Loss
from ..tables.categories import MAX_LEVELS, Variable
from ..tables.columns import Rounding, as_vector
from ..tables.design import SAVED_AS, Design, position
from ..tables.files import read_table
from ..tables.settings import ReaderOptions
from ..tables.table import Table
from ..tables.transforms import Function, Transform, column_name, values_of


@dataclass(frozen=True)
class Recipe(Design):
    target: Variable
    weight: str | None
    #: As `--loss` names it.
    loss: str
    intercept: bool
    reader: ReaderOptions
    other_targets: list[str] = field(default_factory=list)
    #: One for each row of `coef`, or none.
    offsets: list[str | Transform] = field(default_factory=list)
    #: Of the loss, such as its threshold.
    parameters: dict[str, Decimal] = field(default_factory=dict)
    #: For each target, the function of it that is fitted, or None. It is empty if none has one.
    target_functions: list[Function | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.target_functions and len(self.target_functions) != len(self.targets):
            raise InputError(
                f"the fit has {counted(len(self.target_functions), 'target')}, "
                f"not {len(self.targets)}"
            )

    def to_json(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    @property
    def drops_missing(self) -> bool:
        return self.reader.drop_missing

    def _reading(self, table: Table, columns: list[int]) -> tuple[str | None, Rounding]:
        mark = self.reader.decimal or table.mark
        if mark is None:
            # The target shows the mark too, so that `predict` reads a file as `score` does.
            numeric = [x.name for x in self.variables(fitting=True) if x.levels is None]
            shown = [j for name in numeric for j in table.lookup.matches(name)]
            mark = table.decimal_mark(
                list(dict.fromkeys([*columns, *shown])), self.reader.detected.decimal
            )
        return mark or ".", "decimal" if self.exact_input else "nearest"

    @property
    def targets(self) -> list[Variable]:
        return [self.target, *map(Variable, self.other_targets)]

    @property
    def responses(self) -> list[str | Transform]:
        """What is fitted and predicted: each target, or a function of it."""
        pairs = zip_longest(self.target_functions, self.targets)
        return [Transform(function, y.name) if function else y.name for function, y in pairs]

    @property
    def scale(self) -> str | None:
        """The responses as text, if any is a function of its target."""
        return ", ".join(map(str, self.responses)) if self.target_functions else None

    def variables(self, *, fitting: bool) -> list[Variable]:
        """The inputs and any offsets; then, for fitting, the targets and any weight."""
        offsets = [Variable(column_name(each)) for each in self.offsets]
        weight = [] if self.weight is None else [Variable(self.weight)]
        return [*self.inputs, *offsets, *([*self.targets, *weight] if fitting else [])]

    def read(self, path: str, *, fitting: bool) -> Table:
        """The usable rows of a file."""
        variables = self.variables(fitting=fitting)
        table = read_table(path, self.reader, [each.name for each in variables])
        return self.usable(table, variables)

    def arguments(self, table: Table, *, fitting: bool) -> dict[str, Any]:
        """X and the offset; and for fitting, y and the sample weights."""
        values = self.values(table, self.variables(fitting=fitting))
        offsets = [values_of(each, values, table) for each in self.offsets]
        found = {
            "X": self.matrix(table, values),
            "offset": np.column_stack(offsets) if offsets else None,
        }
        if fitting:
            found["y"] = self._y([values_of(each, values, table) for each in self.responses])
            found["sample_weight"] = None if self.weight is None else as_vector(values[self.weight])
        return found

    def _y(self, columns: list[Any]) -> Any:
        if self.target.levels is not None:
            return np.array(self.target.levels, dtype=object)[columns[0]]
        if self.other_targets:
            return named(np.column_stack(columns), list(map(str, self.responses)))
        if not loss_named(self.loss)[0].has_classes:
            return columns[0]
        distinct, places = np.unique(columns[0], return_inverse=True)
        labels = [int(x) if x == int(x) else float(x) for x in distinct]
        return np.array(labels, dtype=object)[places]

    def loss_of(self, table: Table) -> Loss:
        make, settings = loss_named(self.loss)
        settings |= {k: x if self.exact_input else float(x) for k, x in self.parameters.items()}
        given = self.arguments(table, fitting=True)
        if make.has_classes:
            self._check_labels(sorted(set(given["y"])), make.most_classes or MAX_LEVELS)
            if len(self.target.levels or ()) > 1:
                settings["classes"] = self.target.levels
        try:
            return make(**given, **settings, intercept=self.intercept, names=self.names)
        except EntryError as error:
            column = Variable(self.weight or "") if error.name == "sample_weight" else self.target
            fitted = f"for --loss {self.loss} {self.scale or 'it'}"
            role = "a weight" if error.name == "sample_weight" else fitted
            reason = f"is not allowed: {role} must {error.rule}"
            table.refuse(position(table, column), error.index[0], reason)

    def _check_labels(self, labels: list[Any], most: int) -> None:
        if len(labels) > most:
            hint = "; for more give --loss multinomial" if len(labels) <= MAX_LEVELS else ""
            raise InputError(
                f"--loss {self.loss} takes {'two' if most == 2 else f'at most {most}'} labels, but "
                f"the target {quoted(self.target.name)} has {len(labels):,}: "
                f"{quoted_list(map(str, labels), 5)}{hint}"
            )


def target_functions(responses: list[str | Transform]) -> list[Function | None]:
    """As a recipe holds them."""
    functions = [None if isinstance(each, str) else each.function for each in responses]
    return functions if any(functions) else []


def design_from_json(saved: Any) -> Design | None:
    """None for a recipe of the user's own."""
    try:
        if isinstance(saved, dict) and SAVED_AS in saved:
            return msgspec.convert(saved[SAVED_AS], Design)
        if isinstance(saved, dict) and {"reader", "features", "target"} <= saved.keys():
            recipe = msgspec.convert(saved, Recipe)
            loss_named(recipe.loss)
            return recipe
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"the saved recipe is damaged: {error}") from None
    return None
