"""Read a file as a saved solution needs it."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import fields, replace
from typing import Any, NamedTuple

from ..errors import InputError
from ..saving.recipe import Recipe, design_from_json, target_functions
from ..solution import Solution
from ..tables.categories import Variable
from ..tables.design import Design
from ..tables.files import read_table
from ..tables.settings import ReaderOptions
from ..tables.table import Table
from ..tables.transforms import column_name, columns_or_calls, names_in
from .building import reader_options


class Data(NamedTuple):
    recipe: Recipe
    table: Table
    arguments: dict[str, Any]


def read_data(solution: Solution, args: Namespace, *, fitting: bool) -> Data:
    """The recipe under the flags, DATA's usable rows, and the arguments that those give."""
    recipe = _recipe(solution, args, fitting)
    recipe = replace(recipe, reader=reader_options(args, recipe.reader))
    wanted = [each.name for each in recipe.variables(fitting=fitting)]
    table = read_table(args.data, recipe.reader, [*wanted, *names_in(getattr(args, "target", ()))])
    if args.offset:
        recipe = replace(recipe, offsets=columns_or_calls(table, args.offset, "--offset"))
    if fitting and args.target:
        responses = list(dict.fromkeys(columns_or_calls(table, args.target, "--target")))
        first, *others = map(column_name, responses)
        recipe = replace(
            recipe,
            target=replace(recipe.target, name=first),
            other_targets=others,
            # A bare name says where the target is, and the fit is still of the same function.
            target_functions=target_functions(responses) or recipe.target_functions,
        )
    if fitting and args.weight:
        recipe = replace(recipe, weight=args.weight)
    table = recipe.usable(table, recipe.variables(fitting=fitting))
    given = recipe.arguments(table, fitting=fitting)
    # `verify` has its own verdict on names that the recipe does not make.
    if set(solution.names) <= set(recipe.names):
        given["X"] = recipe.select(given["X"], solution.names)
    return Data(recipe, table, given)


def _recipe(solution: Solution, args: Namespace, fitting: bool) -> Recipe:
    """Python does not know the columns of y, the weights and the offset, so flags name them."""
    design, fitted = design_from_json(solution.recipe), solution.description
    if isinstance(design, Recipe):
        return design
    needed = {"target": fitting, "weight": fitting and fitted.weighted, "offset": fitted.has_offset}
    if missing := [f"--{flag}" for flag in needed if needed[flag] and not getattr(args, flag)]:
        raise InputError(
            f"{args.saved} was not saved by `cvxreg fit`, so give {' and '.join(missing)}"
        )
    design = design or Design([Variable(name) for name in solution.names], 1, False, False)
    classes = solution.classes
    return Recipe(
        **{each.name: getattr(design, each.name) for each in fields(Design)},
        target=Variable("", list(classes) if classes and isinstance(classes[0], str) else None),
        weight=None,
        loss=fitted.loss,
        intercept=fitted.intercept,
        reader=ReaderOptions(),
    )
