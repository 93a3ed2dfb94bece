"""Check users' numbers, and take them without rounding."""

import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from .. import display
from ..arithmetic.matrix import dense
from ..arithmetic.rounding import nearest_float, rational
from ..errors import InputError
from .containers import Frame, as_frame, is_categorical
from .containers import given_names as given_names
from .containers import is_frame as is_frame
from .containers import place as place
from .containers import raw_array as raw_array

#: A Decimal such as 1e999999999 would take all memory as a rational.
MAX_DECIMAL_EXPONENT = 10_000

#: Sums that floats do not hold make a sparse matrix dense, at about 100 bytes an entry.
MAX_DENSE_SUMS = 10_000_000

_NUMBER_TYPES = (int, float, Fraction, Decimal, fmpq, np.integer, np.floating, np.bool_)


class EntryError(InputError):
    """An entry of the argument `name`, at `index`, breaks a `rule`."""

    name: str
    index: tuple[int, ...]
    rule: str


def is_missing(entry: Any) -> bool:
    try:
        return entry is None or bool(entry != entry)
    except TypeError:  # pandas' NA has no truth value.
        return True


def holds_text(entries: Any) -> bool:
    """Of a vector from `raw_array`."""
    return entries.dtype.kind in "UT" or (
        entries.dtype == object and any(issubclass(kind, str) for kind in set(map(type, entries)))
    )


def holds_labels(column: Any, entries: Any) -> bool:
    """Whether a frame's column holds text, or categories that are not numbers, such as bins."""
    return holds_text(entries) or (
        entries.dtype == object
        and is_categorical(column)
        and not all(isinstance(x, _NUMBER_TYPES) or is_missing(x) for x in entries)
    )


def exact_number(value: Any, where: str, allow_infinite: bool = False) -> fmpq | float:
    """A rational, or ±inf as a float where that is allowed."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if not isinstance(value, _NUMBER_TYPES) or isinstance(value, np.timedelta64):
        raise InputError(
            f"{where} is {display.shortened(repr(value), 40)}, which is not a real number"
        )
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


def non_negative_float(value: Any, where: str) -> float:
    return nearest_float(non_negative(value, where))


def strictly_between(value: Any, where: str, lower: int, upper: int | None = None) -> fmpq:
    number = exact_number(value, where)
    if number <= lower or (upper is not None and number >= upper):
        below = "" if upper is None else f" and below {upper}"
        raise InputError(f"{where} is {value}; it must be above {lower}{below}")
    return number


def is_whole(value: Any) -> bool:
    """Whether this is an integer. True and False are not."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def whole_number(value: Any, name: str, least: int) -> int:
    if not is_whole(value) or value < least:
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} up")
    return int(value)


def is_list(value: Any) -> bool:
    """Whether this holds several things. Text and an array of no dimensions do not."""
    is_iterable = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    return is_iterable and not isinstance(value, str | bytes)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {display.shortened(repr(value), 40)}")
    return bool(value)


def plain(number: fmpq) -> float | Fraction:
    """A rational as users would write it: a float if one holds it, else a Fraction."""
    rounded = nearest_float(number)
    if math.isfinite(rounded) and rational(rounded) == number:
        return rounded
    return Fraction(int(number.p), int(number.q))


def show(number: fmpq | float | Fraction) -> str:
    """A number for a message: the shortest text that names its float."""
    return display.number(number if isinstance(number, float) else nearest_float(rational(number)))


def to_floats(values: Any) -> Any:
    """The nearest floats to an array from `exact_array`."""
    if values.dtype != object:
        return values
    rounded = [x if isinstance(x, float) else nearest_float(x) for x in values.flat]
    return np.array(rounded, dtype=float).reshape(values.shape)


def exact_array(value: Any, name: str, allow_infinite: bool = False) -> Any:
    """The numbers in float64 if that holds them all, else as rationals in an object array.

    The result may share memory with `value`. A sparse matrix stays sparse where it can.
    """
    if sparse.issparse(value):
        return _exact_sparse(value, name)
    if (frame := as_frame(value)) is not None:
        return _exact_frame(frame, name, allow_infinite)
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
    with np.errstate(all="ignore"):
        if np.isfinite(floats.sum()):  # This is the usual case, and takes one pass.
            return True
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


def _exact_frame(frame: Frame, name: str, allow_infinite: bool) -> Any:
    """Column by column, since a frame's own conversion rounds large integers."""
    columns = frame.arrays(name, lambda column, where: exact_array(column, where, allow_infinite))
    stacked = np.column_stack(columns)
    return exact_array(stacked, name, allow_infinite) if stacked.dtype == object else stacked


def _exact_sparse(matrix: Any, name: str) -> Any:
    """Entries stored at one place are added here, since SciPy's sums round and overflow."""
    is_plain = matrix.ndim == 2 and matrix.dtype == float and matrix.format in ("csr", "csc")
    if is_plain and np.isfinite(matrix.data).all():
        # A new object looks at the indices itself, and trusts no flag.
        own = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        if own.has_canonical_format:
            return sparse.csc_array(own, copy=True)
    entries = sparse.coo_array(matrix)
    order = np.lexsort(entries.coords[::-1])
    coords, data = np.array(entries.coords)[:, order], entries.data[order]
    for k in np.flatnonzero(~np.isfinite(data) | (data.dtype.kind == "c"))[:1]:
        exact_number(data[k], place(name, tuple(coords[:, k].tolist())))  # Raises.
    starts = np.flatnonzero(np.diff(coords, prepend=-1).any(axis=0))
    sums, spots = _exact_sums(exact_array(data, name), starts), tuple(coords[:, starts])
    if sums.dtype != object and entries.ndim == 2:
        return sparse.csc_array((sums, spots), shape=entries.shape)
    if sums.dtype == object and len(sums) < len(data) and math.prod(entries.shape) > MAX_DENSE_SUMS:
        raise InputError(
            f"{name} has duplicate entries whose sums floats do not hold, and is too large to "
            "keep in rationals; call its sum_duplicates() first, which rounds them"
        )
    dense = np.full(entries.shape, fmpq(0) if sums.dtype == object else 0.0, dtype=sums.dtype)
    dense[spots] = sums
    return dense


def _exact_sums(values: Any, starts: Any) -> Any:
    """The sum of each run of an array from `exact_array`, in the same form."""
    if len(starts) == len(values):
        return values
    if values.dtype != object and abs(values).max() < 2**53 // len(values) and not any(values % 1):
        return np.add.reduceat(values, starts)  # Counts, whose partial sums are all floats.
    sums, ends = values[starts].astype(object), np.append(starts[1:], len(values))
    for k in np.flatnonzero(ends - starts > 1):
        sums[k] = plain(sum(map(rational, values[starts[k] : ends[k]]), fmpq(0)))
    return exact_array(sums, "a sum")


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
    array = dense(array)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must have one entry for each row, but has shape {array.shape}")
    if len(array) != rows:
        raise InputError(f"{name} has {len(array)} entries, but X has {rows} rows")
    return array


def exact_offset(offset: Any, shape: tuple[int, ...]) -> Any:
    """An offset for margins of this shape: one for each row of X, and each row of `coef`."""
    array = exact_array(offset, "offset")
    if len(shape) == 1:
        return one_per_row(array, "offset", shape[0])
    if array.shape != shape:
        raise InputError(
            f"offset has shape {array.shape}; it must be {shape}, a column for each row of coef"
        )
    return dense(array)


def refuse_where(is_wrong: Any, array: Any, name: str, rule: str) -> None:
    """Name the first entry that breaks the rule."""
    for index in np.argwhere(np.asarray(is_wrong, dtype=bool))[:1]:
        where = tuple(index.tolist())
        error = EntryError(f"{place(name, where)} is {show(array[where])}; it must {rule}")
        error.name, error.index, error.rule = name, where, rule
        raise error


def require_non_negative(array: Any, name: str) -> None:
    refuse_where(array < 0, array, name, "not be negative")
