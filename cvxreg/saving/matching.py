"""Line up new data with the columns of a fit."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from ..display import counted, quoted_list
from ..errors import InputError
from ..inputs.columns import as_mapping
from ..inputs.containers import as_frame
from ..inputs.numbers import exact_array, exact_matrix, given_names


def matched(X: Any, names: tuple[str, ...]) -> Any:
    """X as an exact matrix with the fit's columns, taken by name where both sides have names.

    A vector is one row, unless the fit has one column. A mapping goes from names to columns, or
    to the entries of one row.
    """
    # For a fit of one column, a Series is that column, whatever its rows are called.
    # A sparse matrix may be a dict too.
    is_array = sparse.issparse(X) or (len(names) == 1 and hasattr(X, "iloc"))
    mapping = None if is_array else as_mapping(X)
    if mapping is not None:
        labels = list(mapping)
        spots = positions(tuple(map(str, labels)), names)
        X = _side_by_side({labels[j]: mapping[labels[j]] for j in spots or range(len(labels))})
    elif (frame := as_frame(X)) is not None:
        spots = positions(tuple(map(str, frame.labels)), names)
        X = frame if spots is None else frame.take(spots)
    elif (given := given_names(X)) is not None and len(X.shape) == 2:
        spots = None if _are_placeholders(names) else positions(given, names)
        X = X if spots is None else X[:, spots]
    array = exact_array(X, "X")
    if array.ndim < 2 and (array.ndim == 0 or len(names) > 1):
        if array.size != len(names):
            raise InputError(
                f"X is a vector of length {array.size}, but the fit has {len(names)} columns; "
                "give one row, or a matrix"
            )
        array = array.reshape(1, -1)
    matrix = exact_matrix(array, "X")
    if matrix.shape[1] != len(names):
        raise InputError(
            f"X has {counted(matrix.shape[1], 'column')}, but the fit has {len(names)}"
        )
    # The order of a product's sums, and so its last bit, depends on the layout.
    return matrix if sparse.issparse(matrix) else np.ascontiguousarray(matrix)


def matched_targets(y: Any, names: tuple[str, ...]) -> Any:
    """Several targets go by name too, where y has just the fit's."""
    frame = as_frame(y)
    if frame is None or sorted(labels := list(map(str, frame.labels))) != sorted(set(names)):
        return y
    return frame.take([labels.index(name) for name in names])


def positions(given: tuple[str, ...], names: tuple[str, ...]) -> list[int] | None:
    """Where each of `names` stands in `given`, or None if the columns go by position."""
    if given == names:
        return None
    times, wanted = Counter(given), Counter(names)
    missing = [name for name in names if name not in times]
    if len(missing) == len(names) and (_are_placeholders(names) or _are_placeholders(given)):
        return None
    if missing:
        raise InputError(
            f"X lacks the fit's column {quoted_list(missing, 8)}; it has {quoted_list(given, 8)}"
        )
    if repeated := [name for name in wanted if times[name] > 1 or wanted[name] > 1]:
        raise InputError(
            f"several columns are named {quoted_list(repeated, 8)}, so X must have just the "
            "fit's columns, in the same order"
        )
    spot = {name: j for j, name in enumerate(given)}
    return [spot[name] for name in names]


def _are_placeholders(names: tuple[str, ...]) -> bool:
    """Whether cvxreg, pandas or Polars made these up for columns that had no names."""
    return any(
        all(name == f"{stem}{j}" for j, name in enumerate(names)) for stem in ("x", "", "column_")
    )


def _side_by_side(mapping: dict[Any, Any]) -> Any:
    columns = [np.atleast_1d(exact_array(x, f"X[{label!r}]")) for label, x in mapping.items()]
    if len({column.shape for column in columns}) != 1:
        raise InputError("X must give each name one number, or columns of one length")
    return np.column_stack(columns)
