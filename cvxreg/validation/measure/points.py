"""An answer as one vector: the coefficients row by row, and then an intercept for each row.

Where the problem has no intercept, those entries are there all the same, and should be zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arithmetic.matrix import dense
from ...arithmetic.rounding import Floats
from ...display import counted
from ...errors import InputError
from ...inputs.columns import as_mapping, position
from ...inputs.containers import as_frame
from ...inputs.numbers import raw_array
from ...model.constraints import Zero
from ...model.layout import Layout
from ...problem import Problem


def split_point(point: Floats, layout: Layout) -> tuple[Floats, Any]:
    """New `coef` and `intercept`."""
    return layout._replace(has_intercept=True).split(point)


def free_columns(problem: Problem) -> tuple[str, ...]:
    """The names of those that no `Zero` holds. An answer may give only their coefficients."""
    names, zeros = problem.loss.names, (c for c in problem.constraints if isinstance(c, Zero))
    held = {j for each in zeros for j in each.positions(names)}
    return tuple(name for j, name in enumerate(names) if j not in held)


def as_point(coef: Any, intercept: Any, layout: Layout, free: Sequence[str] = ()) -> Floats:
    """Someone's answer as floats. NaN and inf are kept: they are wrong answers, not bad input."""
    given = coef if (mapping := as_mapping(coef)) is None else list(mapping.values())
    if free and as_floats(given, "coef").size == len(free) * layout.n_rows < layout.n_coefficients:
        values, own = np.zeros(layout.coef_shape), layout._replace(names=tuple(free))
        values[..., np.isin(layout.names, free)] = _coefficients(coef, own).reshape(own.coef_shape)
    else:
        values = _coefficients(coef, layout)
    constants = as_floats(intercept, "intercept")
    if constants.size == 1 and not constants.any():
        constants = np.zeros(layout.n_rows)
    if constants.size != layout.n_rows:
        wanted = f"{layout.n_rows} numbers" if layout.row_names else "one number"
        raise InputError(f"intercept must be {wanted}, but has shape {constants.shape}")
    return np.append(values, constants)


def _coefficients(coef: Any, layout: Layout) -> Floats:
    names = layout.names
    if layout.row_names and (frame := as_frame(coef)) and set(frame.labels) == set(names):
        coef = dict(zip(frame.labels, as_floats(coef, "coef").T, strict=True))
    elif layout.row_names and frame and set(getattr(coef, "index", ())) == set(names):
        coef = dict(zip(coef.index, as_floats(coef, "coef"), strict=True))
    if (mapping := as_mapping(coef)) is not None:
        placed = {position(key, names, "coef"): value for key, value in mapping.items()}
        for j in sorted(set(range(len(names))) - set(placed))[:1]:
            raise InputError(f"coef has no entry for the column {names[j]!r}")
        values = as_floats([placed[j] for j in range(len(names))], "coef").T
    else:
        values = as_floats(coef, "coef")
    if values.size == layout.n_coefficients:
        if values.shape == layout.coef_shape or values.size == max(values.shape, default=1):
            return values
        if values.T.shape == layout.coef_shape:
            return values.T
    wanted, hint = f"X has {counted(len(names), 'column')}", ""
    if layout.row_names:
        wanted = f"it should be {layout.coef_shape}, with a row for each class or target"
    if values.size == layout.n_coefficients + layout.n_rows:
        hint = "; give the intercept on its own"
    elif layout.row_names and values.size == layout.n_coefficients - len(names):
        hint = "; for a baseline class, put in a row of zeros and an intercept of 0"
    raise InputError(f"coef has shape {values.shape}, but {wanted}{hint}")


def as_floats(value: Any, name: str) -> Floats:
    array = raw_array(dense(value), name)
    if array.dtype.kind in "biuf":
        return array.astype(float)
    entries = array.ravel().tolist()
    for entry in entries:
        if not hasattr(entry, "__float__") or isinstance(entry, str | complex):
            raise InputError(f"{name} holds {entry!r:.40}, which is not a real number")
    try:
        return np.array([float(entry) for entry in entries]).reshape(array.shape)
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{name} does not fit in floats: {error}") from None
