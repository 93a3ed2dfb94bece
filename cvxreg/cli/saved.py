"""Read a file as a saved solution needs it."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from ..errors import InputError
from ..solution import Solution
from ..tables.recipe import Recipe, Variable
from ..tables.table import Table
from .building import reader_options


def read_data(solution: Solution, args: Namespace, *, fitting: bool) -> tuple[Recipe, Table]:
    """The solution's recipe, under the reader's flags, and the usable rows of DATA."""
    if not (isinstance(solution.recipe, dict) and "reader" in solution.recipe):
        return _without_recipe(solution, args, fitting)
    recipe = Recipe.from_json(solution.recipe)
    recipe = replace(recipe, reader=reader_options(args, recipe.reader))
    if fitting:
        target = replace(recipe.target, name=args.target or recipe.target.name)
        recipe = replace(recipe, target=target, weight=args.weight or recipe.weight)
    return recipe, recipe.read(args.data, fitting=fitting)


def _without_recipe(solution: Solution, args: Namespace, fitting: bool) -> tuple[Recipe, Table]:
    """The library saves no recipe, so the file must hold the model's own columns."""
    described = solution.description
    if fitting and (args.target is None or (described.weighted and args.weight is None)):
        flags = "--target and --weight" if described.weighted else "--target"
        raise InputError(f"{args.saved} was not saved by `cvxreg fit`, so give {flags}")
    classes = solution.classes
    levels = list(classes) if classes and isinstance(classes[0], str) else None
    recipe = Recipe(
        target=Variable(args.target if fitting else "", levels),
        features=[Variable(name) for name in solution.names],
        weight=args.weight if fitting else None,
        loss=described.loss,
        degree=1,
        bias=False,
        intercept=described.intercept,
        exact_input=False,
        reader=reader_options(args),
    )
    return recipe, recipe.read(args.data, fitting=fitting)
