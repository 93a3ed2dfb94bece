"""Check users' numbers, and take them without rounding."""

import math
from collections.abc import Iterator, Mapping, Set
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from ..arithmetic.rounding import nearest_float, rational
from ..errors import InputError

#: A Decimal such as 1e999999999 would take all memory as a rational.
MAX_DECIMAL_EXPONENT = 10_000

_NUMBER_TYPES = (int, float, Fraction, Decimal, fmpq, np.integer, np.floating, np.bool_)


def place(name: str, index: tuple[int, ...]) -> str:
    """How a message names an entry: X[3, 1]."""
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def exact_number(value: Any, where: str, allow_infinite: bool = False) -> fmpq | float:
    """A rational, or ±inf as a float where that is allowed."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if not isinstance(value, _NUMBER_TYPES) or isinstance(value, np.timedelta64):
        raise InputError(f"{where} is {_shorten(value)}, which is not a real number")
    if isinstance(value, Decimal) and value and abs(value.adjusted()) > MAX_DECIMAL_EXPONENT:
        raise InputError(f"{where} is {value:.3e}; exponents end at ±{MAX_DECIMAL_EXPONENT}")
    try:
        return rational(value)
    except ValueError:
        raise InputError(f"{where} is NaN; it must be a number") from None
    except OverflowError:
        if allow_infinite:
            return float(value)
        raise InputError(f"{where} is {float(value)}; it must be finite") from None


def non_negative(value: Any, where: str) -> fmpq:
    number = exact_number(value, where)
    if number < 0:
        raise InputError(f"{where} is {value}; it must not be negative")
    return number


def is_whole(value: Any) -> bool:
    """Whether this is an integer. True and False are not."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {_shorten(value)}")
    return bool(value)


def plain(number: fmpq) -> float | Fraction:
    """A rational as users would write it: a float if one holds it, else a Fraction."""
    rounded = nearest_float(number)
    if math.isfinite(rounded) and rational(rounded) == number:
        return rounded
    return Fraction(int(number.p), int(number.q))


def show(number: fmpq | float | Fraction) -> str:
    """A number for a message: the shortest text that names its float."""
    value = number if isinstance(number, float) else nearest_float(rational(number))
    return repr(float(value)).removesuffix(".0")


def to_floats(values: Any) -> Any:
    """The nearest floats to an array from `exact_array`."""
    if values.dtype != object:
        return values
    rounded = [x if isinstance(x, float) else nearest_float(x) for x in values.flat]
    return np.array(rounded, dtype=float).reshape(values.shape)


def _shorten(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 else text[:37] + "..."


def is_frame(value: Any) -> bool:
    """Whether this is a pandas or Polars data frame, without importing either."""
    return (hasattr(value, "iloc") or hasattr(value, "to_series")) and hasattr(
        type(value), "columns"
    )


def given_names(value: Any) -> tuple[str, ...] | None:
    """The column names that a frame or a feature matrix carries."""
    if is_frame(value):
        return tuple(map(str, value.columns))
    if hasattr(value, "to_frame") and isinstance(value.name, str) and value.name:
        return (value.name,) if len(value.shape) == 1 == np.ndim(value[:1]) else None
    return getattr(value, "names", None) if isinstance(value, np.ndarray) else None


def raw_array(value: Any, name: str) -> Any:
    """An array of the entries as they are. NumPy alone would round [0.5, 2**53 + 1]."""
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        index = tuple(np.argwhere(np.ma.getmaskarray(value))[0].tolist())
        raise InputError(f"{place(name, index)} is masked; drop the row or fill it in")
    if hasattr(type(value), "collect"):
        raise InputError(f"{name} is a lazy frame; call its collect() first")
    if isinstance(value, Mapping | Iterator | Set):
        kind = type(value).__name__
        raise InputError(f"{name} must be an array, a data frame or a list, not a {kind}")
    if str(getattr(value, "dtype", "")).endswith("Int128"):
        value = value.to_list()  # Polars has it, and NumPy does not.
    if hasattr(value, "__array__"):
        return np.asarray(value)
    try:
        array = np.array(value, dtype=object)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.ndim == 1 and len(array) and isinstance(array[0], list | tuple | np.ndarray):
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in array]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), 0)
        raise InputError(
            f"the rows of {name} differ in length: row 0 has {lengths[0]} entries "
            f"and row {row} has {lengths[row]}"
        )
    return array


def exact_array(value: Any, name: str, allow_infinite: bool = False) -> Any:
    """The numbers in float64 if that holds them all, else as rationals in an object array.

    The result may share memory with `value`. A sparse matrix stays sparse where it can.
    """
    if sparse.issparse(value):
        return _exact_sparse(value, name)
    if is_frame(value):
        return _exact_frame(value, name, allow_infinite)
    array = raw_array(value, name)
    if array.dtype.kind in "Mm":
        raise InputError(f"{name} holds dates or durations; convert them to numbers")
    floats = _lossless_floats(array)
    if floats is not None and _all_usable(floats, allow_infinite):
        return floats
    if floats is not None:
        unusable = np.isnan(floats) if allow_infinite else ~np.isfinite(floats)
        index = tuple(np.argwhere(unusable)[0].tolist())
        exact_number(floats[index], place(name, index))  # Raises, naming the entry.
    if array.dtype.kind in "US":
        array = array.astype(object)
    exact = np.empty(array.shape, dtype=object)
    for index, entry in np.ndenumerate(array):
        exact[index] = exact_number(entry, place(name, index), allow_infinite)
    if all(isinstance(x, float) or isinstance(plain(x), float) for x in exact.flat):
        return to_floats(exact)
    return exact


def _all_usable(floats: Any, allow_infinite: bool) -> bool:
    # NaN reaches both extremes, and inf one of them.
    ends = np.array([floats.min(initial=0), floats.max(initial=0)])
    return not np.isnan(ends).any() if allow_infinite else bool(np.isfinite(ends).all())


def _lossless_floats(array: Any) -> Any:
    kind = array.dtype.kind
    if kind == "b" or (kind == "f" and array.dtype.itemsize <= 8):
        return array.astype(float, copy=False)
    if kind in "iu" and -(2**53) <= int(array.min(initial=0)) <= int(array.max(initial=0)) <= 2**53:
        return array.astype(float)
    if kind == "O" and all(
        isinstance(x, float) or (type(x) is int and abs(x) <= 2**53) for x in array.flat
    ):
        return array.astype(float)
    return None


def _exact_frame(frame: Any, name: str, allow_infinite: bool) -> Any:
    """Column by column, since a frame's own conversion rounds large integers."""
    columns = []
    for j, label in enumerate(frame.columns):
        column = frame.iloc[:, j] if hasattr(frame, "iloc") else frame.to_series(j)
        columns.append(exact_array(column, f"{name}[{label!r}]", allow_infinite))
        if columns[-1].ndim != 1:
            raise InputError(f"{name}[{label!r}] holds lists or records, not numbers")
    if not columns:
        raise InputError(f"{name} has no columns")
    stacked = np.column_stack(columns)
    return exact_array(stacked, name, allow_infinite) if stacked.dtype == object else stacked


def _exact_sparse(matrix: Any, name: str) -> Any:
    entries = sparse.coo_array(matrix, copy=True)
    entries.sum_duplicates()
    floats = _lossless_floats(entries.data)
    if floats is None or entries.ndim != 2:
        return exact_array(entries.toarray(), name)
    for k in np.flatnonzero(~np.isfinite(floats))[:1]:
        exact_number(floats[k], place(name, (int(entries.row[k]), int(entries.col[k]))))
    return sparse.csc_array((floats, (entries.row, entries.col)), shape=entries.shape)


def exact_matrix(value: Any, name: str) -> Any:
    """`exact_array` with two dimensions. A vector is one column."""
    array = exact_array(value, name)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must be a matrix or one column, but has shape {array.shape}")
    if array.shape[0] == 0:
        raise InputError(f"{name} has no rows")
    if array.ndim == 2 and array.shape[1] == 0:
        raise InputError(f"{name} has no columns")
    return array[:, None] if array.ndim == 1 else array


def one_per_row(array: Any, name: str, rows: int) -> Any:
    """The array as a vector of `rows` entries. Shape (n, 1) is the same as (n,)."""
    if sparse.issparse(array):
        array = array.toarray()
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must have one entry for each row, but has shape {array.shape}")
    if len(array) != rows:
        raise InputError(f"{name} has {len(array)} entries, but X has {rows} rows")
    return array


def require_non_negative(array: Any, name: str) -> None:
    for index in np.argwhere(np.asarray(array < 0, dtype=bool))[:1]:
        where = tuple(index.tolist())
        raise InputError(f"{place(name, where)} is {show(array[where])}; it must not be negative")
