"""Recognize Dask data without importing Dask, and never load it whole without a word."""

from __future__ import annotations

import inspect
import warnings
from typing import Any


def is_lazy(value: Any) -> bool:
    """Whether reading it would start a Dask computation. xarray has the method either way."""
    # On the type, since a frame offers its columns as attributes.
    has_methods = all(hasattr(type(value), name) for name in ("__dask_graph__", "compute"))
    return has_methods and (is_dask(value) or value.__dask_graph__() is not None)


def is_dask(value: Any) -> bool:
    """Whether this is a Dask array, DataFrame or Series, which can be read a block at a time."""
    return hasattr(type(value), "to_delayed") and hasattr(type(value), "ndim")


def is_dask_table(value: Any) -> bool:
    """Whether this is a Dask DataFrame or Series."""
    return is_dask(value) and not hasattr(type(value), "chunks")


def can_stream(*values: Any) -> bool:
    """Whether some of these are Dask data, and all of that can be read a block at a time."""
    lazy = list(filter(is_lazy, values))
    return bool(lazy) and all(map(is_dask, lazy))


def loaded(value: Any, name: str) -> Any:
    """Dask data in memory, with a warning. Anything else as it is."""
    return loaded_together(**{name: value})[0] if is_lazy(value) else value


def loaded_together(**given: Any) -> list[Any]:
    """`loaded`, for inputs whose rows are paired. They come from one computation."""
    if lazy := {name: value for name, value in given.items() if is_lazy(value)}:
        from .dask_graphs import computed

        names, verb = " and ".join(lazy), "is" if len(lazy) == 1 else "are"
        warnings.warn(
            f"{names} {verb} Dask data, and {verb} being loaded whole into memory. If it fits, "
            "call .compute() yourself, once, on the frame that holds all the columns. Only "
            "SquaredLoss, Summary and ExactRegressor.fit work in blocks, on a plain Dask array or "
            "frame and without an offset",
            stacklevel=_level_of_the_user(),
        )
        given |= computed(lazy)
    return list(given.values())


def _level_of_the_user() -> int:
    frame, level = inspect.currentframe(), 0
    ours = ("cvxreg", "contextlib")
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] in ours:
        frame, level = frame.f_back, level + 1
    return level
