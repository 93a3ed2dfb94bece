"""Data frames as tables, and the model's columns that are made of one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs.columns import as_columns, position
from ..inputs.containers import Frame, as_frame, is_categorical, raw_array
from ..inputs.features import Features, check_degree, named
from ..inputs.numbers import exact_array, flag, holds_labels, holds_text, is_missing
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


def frame_table(frame: Frame) -> Table:
    arrays, names = frame.arrays("X", raw_array), list(map(str, frame.labels))
    if not len(arrays[0]):
        raise InputError("X has no rows")
    columns = [column_of(x, f"X[{name!r}]") for x, name in zip(arrays, names, strict=True)]
    return Table("X", names, columns, np.arange(len(arrays[0])), is_frame=True)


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
    """Make a model's columns from a data frame, as the command makes them from a file.

    A fit to the result can predict and verify from a raw frame like X.

    Parameters
    ----------
    X : data frame
        The inputs. A column of text is a category, which gets a dummy (a column of zeros and ones)
        for each of its levels but the first.
    categorical : list of columns, optional
        Further columns to treat as categories, such as numeric codes.
    keep_levels : bool, default False
        Whether a category's first level gets a dummy too.
    degree, bias, exact
        As for `polynomial_features`.
    add : str or list of str, optional
        Further columns such as "log(x)", which come last. The functions are log, exp, sin, cos and
        sqrt.

    Returns
    -------
    array
        The columns. Its `names` names them, and its `groups` lists them as `GroupNorm` takes them.

    Examples
    --------
    >>> import cvxreg as cr
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"age": [30, 40, 50, 60], "site": ["n", "s", "s", "n"]})
    >>> cr.design_matrix(frame, add="log(age)").names
    ('age', 'site=s', 'log(age)')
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
