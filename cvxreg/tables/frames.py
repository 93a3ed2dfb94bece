"""Data frames as tables, and the model's columns that are made of one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.columns import as_columns, position
from ..model.containers import Frame, as_frame, is_categorical, raw_array
from ..model.features import Features, check_degree, named
from ..model.inputs import exact_array, flag, holds_labels, holds_text, is_missing
from .categories import Variable, category, missing_marks
from .columns import Column, Stored, Text
from .design import Design
from .table import Table
from .text import cleaned
from .transforms import Transform


def column_of(entries: Any, name: str) -> Column:
    """From a vector that `raw_array` gave."""
    if not holds_text(entries):
        return Stored(entries, name)
    cells = ("" if is_missing(entry) else str(entry) for entry in entries.tolist())
    return Text([cleaned(cell).strip() for cell in cells])


def frame_table(frame: Frame, source: str = "X") -> Table:
    arrays, names = frame.arrays(source, raw_array), list(map(str, frame.labels))
    if not len(arrays[0]):
        raise InputError(f"{source} has no rows")
    columns = [column_of(x, f"{source}[{name!r}]") for x, name in zip(arrays, names, strict=True)]
    return Table(source, names, columns, np.arange(len(arrays[0])), is_frame=True)


def design_matrix(
    X: Any,
    *,
    categorical: Any = (),
    keep_levels: bool = False,
    degree: int = 1,
    bias: bool = False,
    add: str | Sequence[str] = (),
    exact: bool = False,
) -> Features:
    """A model's columns, made of a data frame as the command makes them of a file.

    A column of text, or one in `categorical`, gets a dummy for each level but the first, or with
    `keep_levels` for all. `degree`, `bias` and `exact` are as in `polynomial_features`. `add`
    lists columns such as "log(x)", which come last.

    The result has `.names` and `.groups`. A fit to it predicts and verifies from a frame like X.
    """
    if (frame := as_frame(X)) is None:
        raise InputError(f"X must be a data frame, not a {type(X).__name__}")
    check_degree(degree, flag(bias, "bias"))
    table, keep_levels = frame_table(frame), flag(keep_levels, "keep_levels")
    stated = {
        position(x, table.names, "categorical") for x in as_columns(categorical, "categorical")
    }
    for j, column in enumerate(table.columns):
        table.lookup.named(table.names[j], "cannot tell the columns apart")
        given = frame.column(j)
        if is_categorical(given) and holds_labels(given, raw_array(given, "X")):
            stated.add(j)
        if isinstance(column, Text) and j not in stated and column.has_number():
            _refuse_numbers_in_text(given, table.title(j))
    numeric = [j not in stated and each.has_number() for j, each in enumerate(table.columns)]
    table.complete({j: missing_marks(table, each) for j, each in enumerate(numeric)}, False)
    features = [
        Variable(name)
        if numeric[j]
        else category(table, j, stated=j in stated, keep_levels=keep_levels)
        for j, name in enumerate(table.names)
    ]
    added = [Transform.read(x, table, "add") for x in ([add] if isinstance(add, str) else add)]
    design = Design(
        features, int(degree), bool(bias), flag(exact, "exact"), add=added, keep_levels=keep_levels
    )
    return named(design.matrix(table), design.names)


def _refuse_numbers_in_text(column: Any, name: str) -> None:
    try:
        exact_array(column, name)
    except InputError as error:
        raise InputError(
            f"{error}. The column mixes text and numbers: convert it to numbers, or make dummies "
            "of it with design_matrix(categorical=)"
        ) from None
