"""Make a fit's columns again, of a table like the one that it was fitted to."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..inputs.columns import as_mapping
from ..inputs.containers import Frame, as_frame, given_names, raw_array
from ..inputs.names import Names
from ..tables.categories import Variable
from ..tables.design import Design
from ..tables.files import read_table
from ..tables.frames import column_of, frame_table
from ..tables.settings import ReaderOptions
from ..tables.table import Table
from .recipe import Recipe


class Rows(NamedTuple):
    #: X, `offset`, and for fitting y and `sample_weight`.
    arguments: dict[str, Any]
    #: Which of the table's rows they hold. A recipe may drop those with a missing value.
    is_kept: Any = None


def rows_of(design: Design, names: Sequence[str], X: Any, given: dict[str, Any]) -> Rows | None:
    """For a fit whose columns are `names`. None if X is no such table.

    What is `given` stands in for the table's own offset; and if it has the key y, for its y and
    weights.
    """
    fitting = "y" in given
    if not isinstance(design, Recipe):
        if (table := _table(X, ReaderOptions(), design.inputs, design, names)) is None:
            return None
        return Rows(given | {"X": design.matrix(design.usable(table, design.inputs))})
    if (
        table := _table(X, design.reader, design.variables(fitting=fitting), design, names)
    ) is None:
        return None
    for role, value in given.items():
        if value is not None:
            table, design = _with(table, design, role, value)
    usable = design.usable(table, design.variables(fitting=fitting))
    return Rows(design.arguments(usable, fitting=fitting), np.isin(table.rows, usable.rows))


def _table(
    X: Any, reader: ReaderOptions, wanted: list[Variable], design: Design, names: Sequence[str]
) -> Table | None:
    if isinstance(X, str | os.PathLike):
        return read_table(os.fspath(X), reader, [each.name for each in wanted])
    if len(design.inputs) == 1 and len(getattr(X, "shape", ())) == 1 and (own := given_names(X)):
        X = {own[0]: X}  # A Series is the one column, whatever its rows are called.
    if (mapping := as_mapping(X)) is not None:
        columns = [[x] if np.isscalar(x) else x for x in mapping.values()]
        X = Frame(list(mapping), columns.__getitem__)
    if (frame := as_frame(X)) is None:
        return None
    labels = list(map(str, frame.labels))
    if reader.no_header and labels == list(map(str, range(len(labels)))):
        labels = [f"c{label}" for label in labels]
    find = Names(labels, "X")
    found = [bool(find.matches(each.name)) for each in design.inputs]
    # X may hold the model's own columns instead, under their names or under none.
    if not any(found) or (not all(found) and set(names) <= set(labels)):
        return None
    for each in design.inputs:
        find.named(each.name, "the fit needs a column")
    spots = sorted({j for each in wanted for j in find.matches(each.name)})
    return frame_table(Frame(labels, frame.column).take(spots))


def _with(table: Table, recipe: Recipe, role: str, value: Any) -> tuple[Table, Recipe]:
    """The argument as columns of the table, so that the same rows are dropped from it."""
    frame, array = as_frame(value), raw_array(value, role)
    if array.shape[:1] != (len(table.rows),):
        raise InputError(f"{role} has shape {array.shape}, but X has {len(table.rows)} rows")
    array = array.reshape(len(array), -1)
    names = [f"{role}, column {k}" for k in range(array.shape[1])]
    if role == "y":
        own = [each.name for each in recipe.targets]
        if frame is not None and sorted(own) == sorted(labels := list(map(str, frame.labels))):
            array = array[:, [labels.index(name) for name in own]]
        recipe = replace(
            recipe, target=replace(recipe.target, name=names[0]), other_targets=names[1:]
        )
    elif role == "offset":
        recipe = replace(recipe, offsets=list(names))
    else:
        recipe = replace(recipe, weight=names[0])
    columns = [*table.columns, *(column_of(entries, role) for entries in array.T)]
    return replace(table, names=[*table.names, *names], columns=columns), recipe
