"""Split the rows of a loss into those to fit and those to validate on."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arithmetic.rounding import Integers
from ..display import counted
from ..errors import InputError
from ..inputs.columns import design_of
from ..inputs.dask_data import loaded, loaded_together
from ..inputs.numbers import is_list, is_whole
from ..model.losses.base import Loss
from ..saving.matching import matched_targets

#: The training rows and the validation rows.
Fold = tuple[Integers, Integers]


def make_folds(loss: Loss, folds: Any, seed: Any) -> list[Fold]:
    """From a number of folds, a label for each row, (train, test) pairs, or a splitter."""
    if not loss.has_rows:
        raise InputError(
            "this loss holds only a summary of its rows; give held_out, not folds. If it was made "
            "from Dask data that fits in memory, call .compute() on that first"
        )
    weights = loss.sample_weight
    counts = np.ones(loss.n_rows, dtype=bool) if weights is None else weights > 0
    if is_whole(folds):
        pairs = _by_label(_dealt(loss, counts, int(folds), seed).tolist(), skip=-1)
    else:
        pairs = _given(loss, loaded(folds, "folds"))
    for k, (train, test) in enumerate(pairs):
        for rows, purpose in ((train, "fit"), (test, "validate on")):
            if not counts[rows].any():
                raise InputError(f"fold {k} has no rows of positive weight to {purpose}")
        if len(shared := np.intersect1d(train, test)):
            raise InputError(f"fold {k} both fits and validates on row {shared[0]}")
        if loss.classes and loss.intercept:
            _require_classes(loss.classes, loss.y[train[counts[train]]], k)
    return pairs


def _require_classes(classes: tuple[Any, ...], places: Any, fold: int) -> None:
    if absent := sorted(set(range(len(classes))) - set(places.tolist())):
        fault = f"lack the class {classes[absent[0]]!r}"
        raise InputError(
            f"the rows that fold {fold} fits {fault if np.ptp(places) else 'are all of one class'}"
            "; each class needs rows in at least two folds"
        )


def _dealt(loss: Loss, counts: Any, count: int, seed: Any) -> Integers:
    """Shuffle, and deal the rows round like cards, one class after the other."""
    rows = np.flatnonzero(counts)
    if not 2 <= count <= len(rows):
        raise InputError(f"folds is {count}; it must be from 2 to the number of rows, {len(rows)}")
    if not is_whole(seed) or not 0 <= seed < 2**32:
        raise InputError(f"seed is {seed!r}; it must be a whole number from 0 to 2**32 - 1")
    # NumPy promises the same stream for ever from RandomState, but not from Generator.
    rows = np.random.RandomState(seed).permutation(rows)
    if loss.classes is not None:
        rows = rows[np.argsort(loss.y[rows], kind="stable")]
    labels = np.full(loss.n_rows, -1)
    labels[rows] = np.arange(len(rows)) % count
    return labels


def _by_label(labels: list[Any], skip: Any = None) -> list[Fold]:
    distinct = [label for label in dict.fromkeys(labels) if label != skip]
    try:
        distinct.sort()
    except TypeError:
        raise InputError("folds mixes labels that cannot be compared, such as 1 and 'a'") from None
    if len(distinct) < 2:
        raise InputError("folds gives every row the same label; it needs at least two")
    numbers = {label: k for k, label in enumerate(distinct)}
    fold = np.array([numbers.get(label, -1) for label in labels])
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in numbers.values()]


def _given(loss: Loss, folds: Any) -> list[Fold]:
    if not isinstance(folds, str | bytes) and hasattr(folds, "split"):
        folds = folds.split(loss.X, loss.y)
    if not is_list(folds) or not (listed := list(folds)):
        raise InputError(
            "folds must be a number, a label for each row, a list of (train, test) rows, or a "
            f"scikit-learn splitter, not {folds!r}"
        )
    if not any(isinstance(each, tuple | list | np.ndarray) for each in listed):
        if len(listed) != loss.n_rows:
            raise InputError(f"folds has {len(listed)} labels, but X has {loss.n_rows} rows")
        for row, label in enumerate(listed):
            if label is None or str(label) in ("nan", "<NA>", "NaT"):
                raise InputError(f"folds[{row}] is {label}; every row needs a label")
        return _by_label(listed)
    for k, pair in enumerate(listed):
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(
                f"folds[{k}] must be a pair: the rows to fit, and those to validate on"
            )
    return [
        (_rows(train, loss.n_rows, f"folds[{k}][0]"), _rows(test, loss.n_rows, f"folds[{k}][1]"))
        for k, (train, test) in enumerate(listed)
    ]


def _rows(given: Any, count: int, where: str) -> Integers:
    given = loaded(given, where)
    try:
        rows = np.asarray(given)
    except ValueError:
        rows = np.empty((0, 0))
    if rows.dtype == bool and rows.shape == (count,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise InputError(f"{where} must be row numbers, or True or False for each row")
    for row in rows[(rows < 0) | (rows >= count)][:1]:
        raise InputError(f"{where} has row {row}, but the rows are 0 to {count - 1}")
    return rows.astype(np.int64)


def held_out_loss(loss: Loss, given: Any) -> Loss:
    """The held-out rows as a loss like this one, with the same columns and the same classes."""
    shared = loss.parameters
    if loss.classes is not None:
        shared["classes"] = loss.classes
    try:
        if isinstance(given, tuple | list) and len(given) == 2:
            X, y = loaded_together(X=given[0], y=given[1])
            if loss.target_names:
                y = matched_targets(y, loss.layout.row_names)
            other = type(loss)(_columns_like(loss, X), y, **shared)
        elif isinstance(given, Loss) and given.kind == loss.kind and given.has_rows:
            if given.parameters != loss.parameters:
                raise InputError(f"it is {given!r}, whose error is not that of {loss!r}")
            other = given if loss.classes is None else given.replace(**shared)
        else:
            raise InputError(f"it must be a {loss.kind} loss with rows, or (X, y), not {given!r}")
    except InputError as fault:
        raise InputError(f"held_out: {fault}") from None
    if loss.has_offset and not other.has_offset:
        raise InputError("held_out has no offset, but the loss has; give it as a loss with its own")
    if other.n_columns != loss.n_columns:
        raise InputError(f"held_out has {other.n_columns} columns, but X has {loss.n_columns}")
    if other.layout.n_rows != loss.layout.n_rows:
        targets = counted(other.layout.n_rows, "target")
        raise InputError(f"held_out has {targets}, but y has {loss.layout.n_rows}")
    if other.names != loss.names and sorted(other.names) == sorted(loss.names):
        raise InputError("held_out has the columns of X in another order")
    if other.names != loss.names and design_of(other.names) and design_of(loss.names):
        raise InputError("held_out has other dummies than X; give it as (X, y), with the raw frame")
    return other


def _columns_like(loss: Loss, X: Any) -> Any:
    """Where the loss's columns were made of a table, another table's are made in the same way."""
    if (design := design_of(loss.names)) is None or design.names != loss.names:
        return X
    from ..saving.new_data import rows_of  # Only such fits wait for Arrow.

    rows = rows_of(design, loss.names, X, {})
    return X if rows is None else rows.arguments["X"]
