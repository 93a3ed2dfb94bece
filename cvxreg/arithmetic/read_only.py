"""Keep the numbers that a proof reads from being changed, by the search or by anyone else."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache, cached_property, wraps
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

_Value = TypeVar("_Value")


def read_only(value: _Value) -> _Value:
    """Lock a dense or sparse array, or each in a tuple or a dataclass. Its views are locked too."""
    kind: type = type(value)
    if not _may_hold_arrays(kind):
        return value  # Most values are such, and the other tests are slow.
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif isinstance(value, tuple):
        are_names = len(value) > 30 and type(value[0]) is type(value[-1]) is str
        for each in () if are_names else value:
            if _may_hold_arrays(each.__class__):
                read_only(each)
    elif is_dataclass(value):
        read_only(tuple([getattr(value, each.name) for each in fields(value)]))
    else:
        matrix: Any = value
        # SciPy puts the entries in order when it first needs that, and does so in place.
        matrix.sum_duplicates()
        read_only((matrix.data, matrix.indices, matrix.indptr))
    return value


@cache
def _may_hold_arrays(kind: Any) -> bool:
    holders = np.ndarray, tuple, sparse.sparray, sparse.spmatrix
    return issubclass(kind, holders) or is_dataclass(kind)


def cached_array(compute: Callable[[Any], _Value]) -> cached_property[_Value]:
    """A `cached_property` whose value is locked, since all its readers share it."""
    return cached_property(wraps(compute)(lambda owner: read_only(compute(owner))))
