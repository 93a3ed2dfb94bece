"""From the shared options to a loss and a problem."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import partial
from typing import Any

from ..errors import InputError
from ..model import relations
from ..model.constraints import Bounds, Constraint, Linear, Zero
from ..model.losses.base import Loss
from ..model.names import Names
from ..model.regularizers.base import Regularizer
from ..model.regularizers.l0 import L0
from ..model.regularizers.l1 import L1
from ..model.regularizers.l2 import L2
from ..model.terms import Objective, Penalty
from ..problem import Problem
from ..tables import values
from ..tables.recipe import Recipe, Variable, too_many_labels
from ..tables.settings import ReaderOptions
from ..tables.table import Table, read_table
from .options import REGULARIZERS
from .output import listing, note, quoted


@dataclass(frozen=True)
class Dataset:
    loss: Loss
    recipe: Recipe
    #: The rows that the loss holds.
    table: Table
    #: The cells of the columns that were kept out of the features.
    reserved: dict[str, Sequence[str]]

    def loss_of(self, path: str) -> Loss:
        """The same features and labels, made from another file."""
        loss = self.recipe.loss_of(self.recipe.read(path, fitting=True))
        return (
            loss if loss.classes == self.loss.classes else loss.replace(classes=self.loss.classes)
        )


def reader_options(args: Namespace, saved: ReaderOptions | None = None) -> ReaderOptions:
    """The flags that were given, on top of any saved ones."""
    flags = {field.name: getattr(args, field.name, None) for field in fields(ReaderOptions)}
    given = {name: flag for name, flag in flags.items() if flag is not None and flag is not False}
    return replace(saved or ReaderOptions(), **given)


def load(args: Namespace, reserved: Sequence[str] = ()) -> Dataset:
    """Read FILE as the data options say. `reserved` columns are not features."""
    options = reader_options(args)
    table = read_table(args.file, options, [args.target])
    target = table.lookup.one(args.target, "--target")
    weight = None if args.weight is None else table.lookup.one(args.weight, "--weight")
    if weight == target:
        raise InputError("--weight and --target are the same column")
    kept_out = {name: table.lookup.one(name, "a column is named") for name in reserved}
    roles = [target, *([] if weight is None else [weight])]
    features = _feature_columns(args, table, [*roles, *kept_out.values()])
    for j in (*features, *roles):
        table.lookup.named(table.names[j], "cannot tell the columns apart")

    forced = table.lookup.several(args.categorical, "--categorical")
    numeric = {j: j not in forced and values.is_numeric(table, j) for j in (*features, target)}
    numeric |= {j: True for j in roles if j == weight or args.loss == "squared"}
    if args.loss == "squared" and not values.is_numeric(table, target):
        _refuse_text_target(table, target)
    used = dict.fromkeys(kept_out.values(), False) | numeric
    table = values.complete_rows(table, used, options.drop_missing)

    recipe = Recipe(
        target=Variable(table.names[target]) if numeric[target] else _labels(table, target),
        features=[
            Variable(table.names[j]) if numeric[j] else _category(table, j, j in forced)
            for j in features
        ],
        weight=None if weight is None else table.names[weight],
        loss=args.loss,
        degree=args.degree,
        bias=args.bias,
        intercept=not (args.bias or args.no_intercept),
        exact_input=args.exact_input,
        reader=options,
    )
    cells = {name: table.columns[j] for name, j in kept_out.items()}
    return Dataset(recipe.loss_of(table), recipe, table, cells)


def _feature_columns(args: Namespace, table: Table, taken: Sequence[int]) -> list[int]:
    dropped = set(table.lookup.several(args.drop, "--drop"))
    if taken[0] in dropped:
        raise InputError(f"--drop has the target, {quoted(table.names[taken[0]])}")
    if args.features:
        chosen = table.lookup.several(args.features, "--features")
        if taken[0] in chosen:
            raise InputError(f"--features has the target, {quoted(table.names[taken[0]])}")
        return [j for j in chosen if j not in dropped]
    dropped |= {*taken, *table.blank}
    for j in set(table.row_names) - dropped:
        note(f"left out column {j}, which holds row names (--features can name it, as {j})")
    return [j for j in range(len(table.names)) if j not in dropped and j not in table.row_names]


def _refuse_text_target(table: Table, target: int) -> None:
    words = sorted(set(table.columns[target]) - values.MISSING)
    if words:
        hint = "; for two classes give --loss logistic" if len(words) == 2 else ""
        raise InputError(
            f"the target {quoted(table.names[target])} holds text ({listing(words, 3)}), "
            f"and the squared loss needs numbers{hint}"
        )


def _labels(table: Table, target: int) -> Variable:
    name, levels = table.names[target], values.levels(table, target)
    if len(levels) > 2:
        raise too_many_labels(name, levels)
    return Variable(name, levels)


def _category(table: Table, column: int, forced: bool) -> Variable:
    name, levels = table.names[column], values.levels(table, column)
    if not forced:
        values.require_category(table, column, levels)
    if len(levels) == 1:
        note(f"{quoted(name)} is {quoted(levels[0])} in every row, so it gets no dummy")
    else:
        note(
            f"{quoted(name)} is a category: dummies for {listing(levels[1:], 6)}, "
            f"against {quoted(levels[0])}"
        )
    return Variable(name, levels)


def value(args: Namespace, number: Decimal) -> float | Decimal:
    """A number of the command line, taken as the file's numbers are."""
    if number.is_finite() and math.isinf(float(number)):
        raise InputError(f"{number} is beyond the range of float64")
    return number if args.exact_input and number.is_finite() else float(number)


def regularizer(args: Namespace, kind: str) -> Regularizer:
    return L0() if kind == "l0" else {"l1": L1, "l2": L2}[kind](standardize=args.standardize)


def _amounts(args: Namespace, suffix: str) -> list[tuple[Regularizer, Any]]:
    given = {kind: getattr(args, kind + suffix, None) for kind in REGULARIZERS}
    return [(regularizer(args, k), value(args, v)) for k, v in given.items() if v is not None]


def penalties(args: Namespace) -> list[Penalty]:
    return [Penalty(lam, r) for r, lam in _amounts(args, "")]


def constraints(args: Namespace, loss: Loss) -> list[Constraint]:
    """Budgets, then Zero, Bounds, and a Linear for each --linear."""
    names, rounding = Names(loss.names, "the model", positions_first=True), partial(value, args)
    found: list[Constraint] = [r <= C for r, C in _amounts(args, "_budget")]
    if args.zero:
        found.append(Zero(names.several(args.zero, "--zero")))
    if args.lower or args.upper:
        lower = relations.limits(args.lower, "--lower", names, rounding)
        upper = relations.limits(args.upper, "--upper", names, rounding)
        found.append(Bounds(lower or None, upper or None))
    for text in args.linear:
        found.append(
            Linear(*map(list, zip(*relations.linear_rows(text, names, rounding), strict=True)))
        )
    return found


def problem(args: Namespace, loss: Loss) -> Problem:
    built = Problem(Objective(loss, tuple(penalties(args))), constraints(args, loss))
    used = [p.regularizer for p in built.penalties] + [b.regularizer for b in built.budgets]
    if args.standardize and not any(r.is_convex for r in used):
        note("--standardize changes nothing here: it only sets the units of L1 and L2")
    return built
