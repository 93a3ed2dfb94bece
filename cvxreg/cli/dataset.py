"""From what a user asks of a file to its recipe and its loss."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from ..display import note, quoted, quoted_list
from ..errors import InputError
from ..model.kinds import loss_named
from ..model.losses.base import Loss
from ..saving.recipe import Recipe, target_functions
from ..tables.categories import MAX_LEVELS, Variable, category, levels, missing_marks
from ..tables.columns import MISSING, Text
from ..tables.files import read_table
from ..tables.settings import Detected, ReaderOptions
from ..tables.table import Table
from ..tables.transforms import Transform, column_name, columns_or_calls, names_in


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
        table = self.recipe.read(path, fitting=True)
        return self.loss.replace(**self.recipe.arguments(table, fitting=True))


def load(
    args: Namespace, options: ReaderOptions, parameters: dict[str, Decimal], reserved: Sequence[str]
) -> Dataset:
    """`parameters` are the loss's own, and `reserved` columns are not features."""
    table = read_table(args.file, options, names_in(args.target))
    find, make = table.lookup, loss_named(args.loss)[0]
    responses = list(dict.fromkeys(columns_or_calls(table, args.target, "--target")))
    targets = [find.named(column_name(x), "cannot tell the columns apart") for x in responses]
    if make.has_classes and target_functions(responses):
        raise InputError(f"--loss {args.loss} takes labels, so --target takes no function")
    if len(targets) > 1 and not make.takes_several_targets:
        raise InputError(f"--loss {args.loss} takes one target, and --target has {len(targets)}")
    weight = [] if args.weight is None else [find.one(args.weight, "--weight")]
    offsets = columns_or_calls(table, args.offset, "--offset")
    added = [Transform.read(text, table, "--add") for text in args.add]
    shifts = [find.named(column_name(x), "--offset") for x in offsets]
    sources = [find.named(each.column, "--add") for each in added]
    for flag, columns in (("--weight", weight), ("--offset", shifts), ("--add", sources)):
        if set(columns) & set(targets):
            raise InputError(f"{flag} and --target are the same column")
    kept_out = {name: find.one(name, "a column is named") for name in reserved}
    features = _features(table, args, targets, [*weight, *shifts, *kept_out.values()])
    for j in (*features, *weight):
        find.named(table.names[j], "cannot tell the columns apart")

    stated = find.several(args.categorical, "--categorical")
    stated += [j for j in table.categories if j in features or isinstance(table.columns[j], Text)]
    numeric = {j: j not in stated and table.columns[j].has_number() for j in (*features, *targets)}
    for j in (*shifts, *sources):
        if not numeric.get(j, True):
            raise InputError(f"{table.title(j)} is a category; --add and --offset take numbers")
    for j in () if make.has_classes else targets:
        _require_numbers(table, j, args.loss)
    numbers = [*weight, *shifts, *sources, *(() if make.has_classes else targets)]
    numeric = dict.fromkeys(kept_out.values(), False) | numeric | dict.fromkeys(numbers, True)
    marks = {j: missing_marks(table, each) for j, each in numeric.items()}
    table = table.complete(marks, options.drop_missing)

    first, *others = targets
    mark = options.decimal or table.mark or table.decimal_mark([j for j in numeric if numeric[j]])
    detected = Detected(table.delimiter, mark, table.sheet)
    # The mark is settled, and has been remarked on.
    table = replace(table, mark=table.mark or mark or ".")
    baselines = _baselines(table, args, [j for j in features if not numeric[j]])
    category_of = partial(category, table, keep_levels=args.keep_levels)
    recipe = Recipe(
        features=[
            Variable(table.names[j])
            if numeric[j]
            else category_of(j, stated=j in stated, baseline=baselines.get(j))
            for j in features
        ],
        degree=args.degree,
        bias=args.bias,
        exact_input=args.exact_input,
        add=added,
        keep_levels=args.keep_levels,
        target=Variable(table.names[first], None if numeric[first] else levels(table, first)),
        other_targets=[table.names[j] for j in others],
        target_functions=target_functions(responses),
        weight=table.names[weight[0]] if weight else None,
        offsets=offsets,
        loss=args.loss,
        parameters=parameters,
        intercept=not (args.bias or args.no_intercept),
        reader=replace(options, detected=detected),
    )
    cells: dict[str, Sequence[str]] = {}
    for name, j in kept_out.items():
        labels, places = table.columns[j].labels()
        cells[name] = [labels[k] for k in places]
    return Dataset(recipe.loss_of(table), recipe, table, cells)


def _baselines(table: Table, args: Namespace, categories: list[int]) -> dict[int, str]:
    """The level that is asked for in each column. Its name and the level may both hold a =."""
    if args.baseline and args.keep_levels:
        raise InputError("--baseline does not go with --keep-levels, which leaves no level out")
    found: dict[int, str] = {}
    for text in args.baseline:
        cuts = [k for k, character in enumerate(text) if character == "="]
        if not cuts:
            raise InputError(f"--baseline: cannot read {quoted(text)}; write COLUMN=LEVEL")
        cut = next((k for k in cuts if table.lookup.matches(text[:k])), cuts[0])
        j = table.lookup.one(text[:cut], "--baseline")
        if j not in categories:
            raise InputError(
                f"--baseline: {quoted(table.names[j])} is not a category among the features; "
                "--categorical makes one of a column of numbers"
            )
        if j in found:
            raise InputError(f"--baseline has the column {quoted(table.names[j])} twice")
        found[j] = text[cut + 1 :].strip()
    return found


def _features(table: Table, args: Namespace, targets: list[int], taken: list[int]) -> list[int]:
    dropped = set(table.lookup.several(args.drop, "--drop"))
    chosen = table.lookup.several(args.features, "--features")
    for flag, columns in (("--drop", dropped), ("--features", chosen)):
        for j in set(targets) & set(columns):
            raise InputError(f"{flag} has the target, {quoted(table.names[j])}")
    if chosen:
        return [j for j in chosen if j not in dropped]
    dropped |= {*targets, *taken, *table.blank}
    for j in set(table.row_names) - dropped:
        note(f"left out column {j}, which holds row names (--features can name it, as {j})")
    return [j for j in range(len(table.names)) if j not in dropped and j not in table.row_names]


def _require_numbers(table: Table, target: int, loss: str) -> None:
    column = table.columns[target]
    if not column.has_number() and (words := sorted(set(column.distinct()[0]) - MISSING)):
        better = "logistic" if len(words) == 2 else "multinomial"
        hint = f"; for classes give --loss {better}" if 1 < len(words) <= MAX_LEVELS else ""
        raise InputError(
            f"the target {quoted(table.names[target])} holds text ({quoted_list(words, 3)}), "
            f"and the {loss} loss needs numbers{hint}"
        )
